"""The ways in which a request asks for thinking, or for none."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, StrictBool, StrictFloat, StrictInt, StrictStr

from formwork.api.wire import Wire, agreed, at_most
from formwork.errors import RequestError
from formwork.job import Effort, Thinking

ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
_EFFORTS: dict[str, Effort] = {"low": "low", "medium": "medium", "high": "high", "xhigh": "xhigh", "max": "xhigh"}
_SWITCHES = ("enable_thinking", "thinking")


class ThinkingFields(Wire):
    chat_template_kwargs: Annotated[dict[str, StrictBool | StrictInt | StrictFloat | StrictStr], at_most(32)] = Field(
        {}
    )
    thinking_token_budget: NonNegativeInt | None = None

    def thinking(self, effort: ReasoningEffort | None) -> Thinking:
        switches = {f"chat_template_kwargs.{name}": self._switch(name) for name in _SWITCHES}
        on = agreed({"reasoning_effort": None if effort is None else effort in _EFFORTS, **switches})
        if on is None and self.thinking_token_budget is not None:
            on = self.thinking_token_budget > 0
        return Thinking(on, _EFFORTS.get(effort or ""), self.thinking_token_budget)

    def template_options(self) -> dict[str, str | float | bool]:
        return {name: value for name, value in self.chat_template_kwargs.items() if name not in _SWITCHES}

    def _switch(self, name: str) -> bool | None:
        value = self.chat_template_kwargs.get(name)
        if not isinstance(value, bool | None):
            raise RequestError(f"chat_template_kwargs.{name} is true or false.", f"chat_template_kwargs.{name}")
        return value
