"""The body of a chat completion request."""

from typing import Literal

from pydantic import Field

from formwork.api.messages import Content, Messages, conversation, text_of
from formwork.api.request import ChoicesRequest, Rivals
from formwork.api.thinking import ReasoningEffort, ThinkingFields
from formwork.api.tools import MAX_TOOLS, ChatTool, ToolFields
from formwork.api.wire import Many, Wire
from formwork.errors import RequestError
from formwork.job import Job

PREDICTED = 100_000  # characters; the rest of a prediction gives no drafts


class Prediction(Wire):
    type: Literal["content"]
    content: Content


class ChatRequest(ChoicesRequest, ToolFields, ThinkingFields):
    messages: Messages
    tools: Many[ChatTool] = Field([], max_length=MAX_TOOLS)
    reasoning_effort: ReasoningEffort | None = None
    logprobs: bool = False
    top_logprobs: Rivals = 0
    prediction: Prediction | None = None
    # Accepted only at the value that asks for nothing.
    modalities: Many[Literal["text"]] = Field(["text"])
    verbosity: Literal["medium"] = "medium"
    add_generation_prompt: Literal[True] = True
    continue_final_message: Literal[False] = False
    include_reasoning: Literal[True] = True

    def jobs(self) -> list[Job]:
        if self.top_logprobs and not self.logprobs:
            raise RequestError("top_logprobs needs `logprobs: true`.", "top_logprobs")
        return self._choices(
            conversation(self.messages),
            toolbox=self.toolbox([tool.function for tool in self.tools]),
            thinking=self.thinking(self.reasoning_effort),
            template_options=self.template_options(),
            logprobs=self.top_logprobs if self.logprobs else None,
            prediction=text_of(self.prediction.content)[:PREDICTED] if self.prediction else "",
        )
