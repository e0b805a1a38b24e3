"""What an engine is asked to do, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from formwork.constraint import Constraint
from formwork.parts import Parts, ToolCall, transcript

OnLength: TypeAlias = Literal["report", "close"]
# `runaway` is a cycle that was stopped; `stuck` is a constraint that the model could not be steered to meet.
Finish: TypeAlias = Literal["stop", "length", "runaway", "stuck"]
Effort: TypeAlias = Literal["low", "medium", "high", "xhigh"]


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: tuple[ToolCall, ...] = ()  # that an assistant made
    call_id: str = ""  # of the call that a tool's message answers
    thinking: str = ""  # that led an assistant to this message

    def spelled(self) -> dict[str, Any]:
        """As OpenAI's protocol has it."""
        said: dict[str, Any] = {"role": self.role, "content": self.content}
        if self.calls:
            said["tool_calls"] = [call.spelled() for call in self.calls]
        return said | ({"tool_call_id": self.call_id} if self.role == "tool" else {})


def last_user_text(messages: Sequence[Message]) -> str:
    return next((message.content for message in reversed(messages) if message.role == "user"), "")


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Constraint

    def declaration(self) -> dict[str, Any]:
        """As OpenAI's protocol spells it, and so as chat templates read it."""
        function = {"name": self.name, "description": self.description, "parameters": self.parameters.schema}
        return {"type": "function", "function": function}


@dataclass(frozen=True)
class Toolbox:
    """The tools that an answer may call."""

    tools: tuple[Tool, ...]
    required: bool = False
    parallel: bool = True

    def spelled(self) -> dict[str, Any]:
        """As the fields of a chat completion request."""
        tools, choice = [tool.declaration() for tool in self.tools], "required" if self.required else "auto"
        return {"tools": tools, "tool_choice": choice} | ({} if self.parallel else {"parallel_tool_calls": False})

    def named(self, name: str) -> Tool | None:
        return next((tool for tool in self.tools if tool.name == name), None)


@dataclass(frozen=True)
class Thinking:
    on: bool | None = None  # None is off under a constraint or with tools, and otherwise the model's own habit
    effort: Effort | None = None
    budget: int | None = None  # tokens
    if_able: bool = False  # a model that cannot think answers without, and does not refuse


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = 0
    min_p: float = 0.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    repetition_penalty: float = 1.0
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    seed: int | None = None


@dataclass(frozen=True)
class Job:
    """One attempt on one model. The messages are final: an engine adds nothing but the chat template."""

    messages: tuple[Message, ...]
    sampling: Sampling = field(default_factory=Sampling)
    constraint: Constraint | None = None
    max_tokens: int | None = None  # None runs to the end of the context
    stop: tuple[str, ...] = ()
    tenant: str = ""  # jobs share caches and draft memory only within a tenant
    grounding: str = ""  # the caller's last user message, which grounded strings must quote
    on_length: OnLength = "report"
    mask_backend: Literal["llguidance", "outlines"] | None = None  # None leaves it to the model's settings
    stock_outlines: bool = False  # Outlines' masks and nothing else of the guide
    background: bool = False  # yields its place in the queue to other jobs
    toolbox: Toolbox | None = None  # `constraint` then holds for an answer that calls no tool
    thinking: Thinking = field(default_factory=Thinking)
    template_options: Mapping[str, str | float | bool] = field(default_factory=dict)
    raw: bool = False  # the only message is the whole prompt, and gets no chat template
    logprobs: int | None = None  # how many rivals to list with each token's own; None asks for none at all
    prediction: str = ""  # what the caller expects the answer to be, as a source of drafts

    @property
    def characters(self) -> int:
        """About how long its prompt is."""
        tools = self.toolbox.tools if self.toolbox else ()
        said = sum(len(transcript(turn.content, turn.calls)) + len(turn.thinking) for turn in self.messages)
        said += sum(len(str(value)) for value in self.template_options.values())
        return said + sum(len(tool.description) + len(tool.parameters.source) for tool in tools)

    @property
    def must_call(self) -> bool:
        return self.toolbox is not None and self.toolbox.required

    @property
    def thinks(self) -> bool | None:
        """None leaves it to the model."""
        return False if self.thinking.on is None and (self.constraint or self.toolbox) else self.thinking.on


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    forward_passes: int = 0
    drafted_tokens: int = 0
    accepted_tokens: int = 0  # of those drafted
    discarded_tokens: int = 0  # written, then gone back over
    reasoning_tokens: int = 0  # of the completion's


@dataclass(frozen=True)
class Adjustment:
    """A value that closing or a repair touched."""

    pointer: str
    reason: str

    def inside_call(self, index: int) -> "Adjustment":
        return Adjustment(f"/tool_calls/{index}/arguments{self.pointer}", self.reason)


@dataclass(frozen=True)
class Chunk:
    """A step of an answer. `text` is new and may be empty; `usage` is the total so far."""

    text: str
    usage: Usage
    finish: Finish | None = None
    detail: str = ""  # why a runaway or stuck attempt ended
    adjusted: tuple[Adjustment, ...] = ()
    parts: Parts = field(default_factory=Parts)  # new, like `text`
