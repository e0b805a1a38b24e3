"""The messages of a chat completion request."""

from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from formwork.api.wire import Many, Wire
from formwork.job import Message
from formwork.parts import ToolCall

MAX_MESSAGES = 20_000


class TextPart(Wire):
    """Models here read text only."""

    type: Literal["text", "input_text", "output_text", "reasoning_text", "summary_text", "refusal"]
    text: str = Field(validation_alias=AliasChoices("text", "refusal"))
    # Hints for other servers' caches, and what clients send back of an earlier reply.
    cache_control: Any = None
    prompt_cache_breakpoint: Any = None
    annotations: Any = None
    logprobs: Any = None
    parsed: Any = None


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


Content = Annotated[Many[TextPart], BeforeValidator(_as_parts, json_schema_input_type=str | list[TextPart])]


def text_of(content: list[TextPart] | None) -> str:
    return "\n".join(part.text for part in content or ())


class CalledFunction(Wire):
    name: str
    arguments: str = "{}"
    parsed_arguments: Any = None


class EarlierCall(Wire):
    id: str = ""
    type: Literal["function"] = "function"
    function: CalledFunction
    index: int | None = None


class ChatMessage(Wire):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Content | None = None
    name: str | None = None
    tool_calls: Many[EarlierCall] = Field([])
    tool_call_id: str | None = None
    reasoning_content: str = ""
    reasoning: str = ""
    refusal: str = ""
    # Hints for other servers' caches, and what clients send back of an earlier reply.
    cache_control: Any = None
    annotations: Any = None
    parsed: Any = None
    provider_specific_fields: Any = None

    @model_validator(mode="after")
    def _fields_fit_role(self) -> Self:
        if self.role != "assistant" and self.content is None:
            raise ValueError(f"a {self.role} message needs content")
        if self.role != "assistant" and self.tool_calls:
            raise ValueError("only an assistant's message has tool_calls")
        if (self.role == "tool") != (self.tool_call_id is not None):
            raise ValueError("the role `tool` and the field `tool_call_id` go together")
        return self

    def message(self) -> Message:
        text = text_of(self.content) or self.refusal
        return Message(
            "system" if self.role == "developer" else self.role,
            f"{self.name}: {text}" if self.name and text and self.role != "tool" else text,
            tuple(ToolCall(call.function.name, call.function.arguments, id=call.id) for call in self.tool_calls),
            self.tool_call_id or "",
            self.reasoning_content or self.reasoning,
        )


Messages = Annotated[Many[ChatMessage], Field(min_length=1, max_length=MAX_MESSAGES)]


def conversation(messages: list[ChatMessage]) -> tuple[Message, ...]:
    return tuple(message.message() for message in messages)
