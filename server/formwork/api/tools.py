"""Tools and the choice among them. Chat wraps each in a `function` object, and responses do not."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from formwork.api.wire import Many, Wire
from formwork.constraint import NO_ARGUMENTS, Constraint
from formwork.errors import ConstraintError, RequestError
from formwork.job import Tool, Toolbox

MAX_TOOLS = 512
Mode = Literal["none", "auto", "required"]
_SAYS_NOTHING_OF_ARGUMENTS = {"type", "properties", "required", "title", "description", "$schema"}


class Function(Wire):
    name: str = Field(pattern=r"^[A-Za-z0-9_.:/-]{1,128}$")
    description: str = ""
    parameters: dict[str, Any] = Field({})
    strict: bool = Field(True, description="The arguments are enforced either way.")

    def tool(self) -> Tool:
        schema = self.parameters
        if not schema or _lists_no_arguments(schema):
            return Tool(self.name, self.description, NO_ARGUMENTS)
        if schema.get("type", "object") not in ("object", ["object"]):
            raise ConstraintError(f"The parameters of the tool {self.name} must have `type` object at #/type.", "tools")
        return Tool(self.name, self.description, Constraint.from_schema({"type": "object"} | schema))


def _lists_no_arguments(schema: dict[str, Any]) -> bool:
    """An empty `properties` allows any key, but whoever writes it means a function that takes none."""
    if schema.get("additionalProperties") is False:
        schema = {keyword: value for keyword, value in schema.items() if keyword != "additionalProperties"}
    is_bare = schema.keys() <= _SAYS_NOTHING_OF_ARGUMENTS and schema.get("type", "object") == "object"
    return is_bare and schema.get("properties") == {} and not schema.get("required")


class ChatTool(Wire):
    type: Literal["function"]
    function: Function
    cache_control: Any = None


class ResponsesTool(Function):
    type: Literal["function"]


class FunctionName(Wire):
    name: str


class NamedTool(Wire):
    type: Literal["function"]
    function: FunctionName | None = None
    name: str = ""

    @property
    def chosen(self) -> str:
        return self.function.name if self.function else self.name


class Allowed(Wire):
    mode: Literal["auto", "required"] = "auto"
    tools: Many[NamedTool] = Field([])


class AllowedTools(Allowed):
    type: Literal["allowed_tools"]
    allowed_tools: Allowed | None = None


class ToolFields(Wire):
    tool_choice: Mode | Annotated[NamedTool | AllowedTools, Field(discriminator="type")] = "auto"
    parallel_tool_calls: bool = True

    def toolbox(self, functions: Sequence[Function]) -> Toolbox | None:
        """Only the tools that may be called are shown to the model."""
        if twice := [name for name, count in Counter(function.name for function in functions).items() if count > 1]:
            raise RequestError(f"Two tools are named {twice[0]}.", "tools")
        tools = {function.name: function.tool() for function in functions}
        mode, names = self._chosen(list(tools))
        if unknown := [name for name in names if name not in tools]:
            raise RequestError(f"tool_choice names {unknown[0]!r}, which is not among the tools.", "tool_choice")
        if mode == "required" and not names:
            raise RequestError("tool_choice requires a call, and there is no tool to call.", "tool_choice")
        if mode == "none" or not names:
            return None
        parallel = self.parallel_tool_calls and not isinstance(self.tool_choice, NamedTool)
        return Toolbox(tuple(tools[name] for name in dict.fromkeys(names)), mode == "required", parallel)

    def _chosen(self, every: list[str]) -> tuple[Mode, list[str]]:
        choice = self.tool_choice
        if isinstance(choice, NamedTool):
            return "required", [choice.chosen]
        if isinstance(choice, AllowedTools):
            allowed = choice.allowed_tools or choice
            return allowed.mode, [tool.chosen for tool in allowed.tools]
        return choice, every
