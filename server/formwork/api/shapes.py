"""The shapes of replies, for the OpenAPI description. A test holds real replies to them."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from formwork.ask import Level

FinishReason = Literal["stop", "length", "tool_calls"]
Status = Literal["completed", "incomplete"]


class Adjusted(TypedDict):
    pointer: str
    reason: str


class Called(TypedDict):
    name: str
    arguments: str


class Facts(TypedDict):
    """How the answer came about."""

    level: Level
    degraded: bool
    attempts: int
    forward_passes: int
    adjusted: list[Adjusted]
    grammar: NotRequired[str]
    warning: NotRequired[str]
    trimmed_messages: NotRequired[int]
    parse_failed: NotRequired[bool]
    raw_text: NotRequired[str]
    cut_calls: NotRequired[list[Called]]


class Rival(TypedDict):
    token: str
    logprob: float
    bytes: list[int]


class TokenLogprob(Rival):
    top_logprobs: list[Rival]


class ChatLogprobs(TypedDict):
    content: list[TokenLogprob]
    refusal: None


class MadeCall(TypedDict):
    id: str
    type: Literal["function"]
    function: Called


class AssistantMessage(TypedDict):
    role: Literal["assistant"]
    content: str | None
    refusal: None
    tool_calls: NotRequired[list[MadeCall]]
    reasoning: NotRequired[str]
    reasoning_content: NotRequired[str]


class Choice(TypedDict):
    index: int
    finish_reason: FinishReason
    formwork: NotRequired[Facts]


class ChatChoice(Choice):
    message: AssistantMessage
    logprobs: ChatLogprobs | None


class CompletionLogprobs(TypedDict):
    tokens: list[str]
    token_logprobs: list[float]
    top_logprobs: list[dict[str, float]]
    text_offset: list[int]


class CompletionChoice(Choice):
    text: str
    logprobs: CompletionLogprobs | None


class PromptDetails(TypedDict):
    cached_tokens: int
    cache_write_tokens: NotRequired[int]


class OutputDetails(TypedDict):
    reasoning_tokens: int


class ChoicesUsage(TypedDict):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: PromptDetails
    completion_tokens_details: OutputDetails


class Answered(TypedDict):
    id: str
    model: str
    formwork: Facts


class ChatCompletion(Answered):
    object: Literal["chat.completion"]
    created: int
    choices: list[ChatChoice]
    usage: ChoicesUsage


class Completion(Answered):
    object: Literal["text_completion"]
    created: int
    choices: list[CompletionChoice]
    usage: ChoicesUsage


class OutputItem(TypedDict):
    id: str
    status: Status


class OutputText(TypedDict):
    type: Literal["output_text"]
    text: str
    annotations: list[Any]
    logprobs: list[TokenLogprob]


class OutputMessage(OutputItem):
    type: Literal["message"]
    role: Literal["assistant"]
    content: list[OutputText]


class OutputCall(OutputItem, Called):
    type: Literal["function_call"]
    call_id: str


class ReasoningText(TypedDict):
    type: Literal["reasoning_text"]
    text: str


class OutputReasoning(OutputItem):
    type: Literal["reasoning"]
    summary: list[Any]
    content: list[ReasoningText]


class ResponseUsage(TypedDict):
    input_tokens: int
    input_tokens_details: PromptDetails
    output_tokens: int
    output_tokens_details: OutputDetails
    total_tokens: int


class IncompleteDetails(TypedDict):
    reason: Literal["max_output_tokens"]


class ModelResponse(Answered):
    """From `instructions` on, the fields repeat the request's."""

    object: Literal["response"]
    created_at: int
    status: Status
    output: list[OutputReasoning | OutputMessage | OutputCall]
    usage: ResponseUsage
    error: None
    incomplete_details: IncompleteDetails | None
    instructions: NotRequired[str]
    max_output_tokens: NotRequired[int]
    metadata: NotRequired[dict[str, Any]]
    parallel_tool_calls: bool
    reasoning: dict[str, Any]
    store: bool
    temperature: float
    text: dict[str, Any]
    tool_choice: str | dict[str, Any]
    tools: list[dict[str, Any]]
    top_p: float
    truncation: Literal["disabled"]


class ModelCard(TypedDict):
    id: str
    object: Literal["model"]
    created: int
    owned_by: str


class ModelList(TypedDict):
    object: Literal["list"]
    data: list[ModelCard]


class Cause(TypedDict):
    message: str
    type: Literal["invalid_request_error", "rate_limit_error", "server_error"]
    param: str | None
    code: str


class Failure(TypedDict):
    error: Cause


FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "The request, its key or its rate is at fault, or the server is full."},
    "5XX": {"model": Failure, "description": "No level had a valid answer, or a part of the server is down."},
}
