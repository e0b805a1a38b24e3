"""The body of a request for completions of raw prompts."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from formwork.api.request import MAX_CHOICES, ChoicesRequest, Rivals
from formwork.api.wire import Many, one_or_more
from formwork.errors import RequestError
from formwork.job import Job, Message

Prompt = Annotated[str, Field(min_length=1)]


class CompletionRequest(ChoicesRequest):
    prompt: Annotated[Many[Prompt], Field(min_length=1), one_or_more(Prompt)]
    logprobs: Rivals | None = None
    # Accepted only at the value that asks for nothing.
    best_of: Literal[1] = 1
    suffix: Literal[""] = ""

    def jobs(self) -> list[Job]:
        if len(self.prompt) * self.n > MAX_CHOICES:
            raise RequestError(f"The number of prompts times n may be {MAX_CHOICES} at most.", "prompt")
        if self.formwork.fallback_messages and len(self.formwork.fallback_messages) * len(self.prompt) > 1:
            raise RequestError("Here it is one message, which stands for one prompt.", "formwork.fallback_messages")
        choices = self._choices((), raw=True, logprobs=self.logprobs)
        return [
            replace(job, messages=(Message("user", prompt),), grounding=prompt)
            for prompt in self.prompt
            for job in choices
        ]
