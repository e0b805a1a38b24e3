"""The body of a request for a response. Nothing is kept between requests, so each brings its whole conversation."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, PositiveInt, Tag, field_validator

from formwork.api.constraints import JsonSchemaFormat
from formwork.api.messages import MAX_MESSAGES, Content, text_of
from formwork.api.request import ModelRequest, Rivals
from formwork.api.thinking import ReasoningEffort, ThinkingFields
from formwork.api.tools import MAX_TOOLS, ResponsesTool, ToolFields
from formwork.api.wire import Many, Wire
from formwork.constraint import ANY_OBJECT, Constraint
from formwork.job import Job, Message
from formwork.parts import ToolCall


class Item(Wire):
    """Clients send back the items of earlier replies whole."""

    id: str | None = None
    status: str | None = None


class MessageItem(Item):
    type: Literal["message"] = "message"
    role: Literal["system", "developer", "user", "assistant"]
    content: Content
    phase: str | None = None

    def message(self) -> Message:
        return Message("system" if self.role == "developer" else self.role, text_of(self.content))


class CallItem(Item):
    type: Literal["function_call"]
    call_id: str
    name: str
    arguments: str
    parsed_arguments: Any = None

    def message(self) -> Message:
        return Message("assistant", "", (ToolCall(self.name, self.arguments, id=self.call_id),))


class ResultItem(Item):
    type: Literal["function_call_output"]
    call_id: str
    output: Content
    name: str | None = None  # the call has it

    def message(self) -> Message:
        return Message("tool", text_of(self.output), call_id=self.call_id)


class ReasoningItem(Item):
    type: Literal["reasoning"]
    content: Content | None = None
    summary: Content | None = None
    encrypted_content: str | None = None

    def message(self) -> Message:
        return Message("assistant", "", thinking=text_of(self.content or self.summary))


def _type_of(item: object) -> object:
    return (item.get("type") or "message") if isinstance(item, dict) else getattr(item, "type", None)


def _as_items(value: object) -> object:
    return [{"role": "user", "content": value}] if isinstance(value, str) else value


InputItem = Annotated[
    Annotated[MessageItem, Tag("message")]
    | Annotated[CallItem, Tag("function_call")]
    | Annotated[ResultItem, Tag("function_call_output")]
    | Annotated[ReasoningItem, Tag("reasoning")],
    Discriminator(_type_of),
]


class SchemaFormat(JsonSchemaFormat):
    type: Literal["json_schema"]


class PlainFormat(Wire):
    type: Literal["text", "json_object"]

    def constraint(self) -> Constraint | None:
        return ANY_OBJECT if self.type == "json_object" else None


class TextOptions(Wire):
    format: SchemaFormat | PlainFormat = Field(default=PlainFormat(type="text"), discriminator="type")
    verbosity: Literal["medium"] = "medium"


class Reasoning(Wire):
    effort: ReasoningEffort | None = None
    summary: str | None = Field(default=None, description="Thinking comes whole, and is not summarised.")


class ResponsesRequest(ModelRequest, ToolFields, ThinkingFields):
    input: Annotated[
        Many[InputItem],
        Field(min_length=1, max_length=MAX_MESSAGES),
        BeforeValidator(_as_items, json_schema_input_type=str | list[InputItem]),
    ]
    instructions: str | None = None
    text: TextOptions = TextOptions()
    tools: Many[ResponsesTool] = Field([], max_length=MAX_TOOLS)
    reasoning: Reasoning = Reasoning()
    max_output_tokens: PositiveInt | None = None
    include: Many[Literal["message.output_text.logprobs", "reasoning.encrypted_content"]] = Field([])
    top_logprobs: Rivals | None = None
    # Accepted only at the value that asks for nothing.
    previous_response_id: None = None
    conversation: None = None
    background: Literal[False] = False
    truncation: Literal["disabled"] = "disabled"

    @field_validator("previous_response_id", "conversation", mode="before")
    @classmethod
    def _is_stateless(cls, _: object) -> None:
        raise ValueError("this server keeps no responses, so send the whole conversation as `input`")

    def jobs(self) -> list[Job]:
        constraint = self.text.format.constraint()
        scored = self.top_logprobs or "message.output_text.logprobs" in self.include
        job = self._job(
            self._messages(),
            self.constraint({"text.format": [constraint] if constraint else []}),
            max_tokens=self.max_output_tokens,
            toolbox=self.toolbox(self.tools),
            thinking=self.thinking(self.reasoning.effort),
            template_options=self.template_options(),
            logprobs=(self.top_logprobs or 0) if scored else None,
        )
        return [job]

    def _messages(self) -> tuple[Message, ...]:
        """An assistant's thinking, text and calls are items of their own here, and one message to a template."""
        messages = [Message("system", self.instructions)] if self.instructions else []
        for message in (item.message() for item in self.input):
            last = messages[-1] if messages else None
            if last and last.role == message.role == "assistant" and not (last.content and message.content):
                text, thinking = last.content + message.content, last.thinking + message.thinking
                messages[-1] = replace(last, content=text, calls=last.calls + message.calls, thinking=thinking)
            else:
                messages.append(message)
        return tuple(messages)
