"""A reply with choices, whole and in chunks: what chat and completions share."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from formwork.api.errors import error_body
from formwork.api.reply import Json, facts, overall, passed_calls
from formwork.api.request import ChoicesRequest
from formwork.api.streaming import DONE, event
from formwork.ask import Ask
from formwork.job import Usage
from formwork.outcome import Answer, Delta


class ChoicesReply(ABC):
    whole_kind: str
    chunk_kind: str

    def __init__(self, request: ChoicesRequest, asks: Sequence[Ask]) -> None:
        self._id = asks[0].id
        self._created = int(time.time())
        self._count, self._per_prompt = len(asks), request.n
        self._include_usage = request.stream_options.include_usage
        self._scored = asks[0].job.logprobs is not None
        self._answers: dict[int, Answer] = {}

    @abstractmethod
    def _said(self, answer: Answer) -> Json:
        """A choice's own fields."""

    @abstractmethod
    def _pieces(self, choice: int, delta: Delta) -> Iterator[Json]:
        """The own fields of a choice in each chunk that the delta makes. An empty delta makes one or more too."""

    def whole(self, answers: Sequence[Answer]) -> Json:
        total = self._total(answers)
        choices = [self._said(answer) | self._ending(index, answer) for index, answer in enumerate(answers)]
        head = self._head(self.whole_kind, total.model)
        return {**head, "choices": choices, "usage": _usage(total.usage), "formwork": facts(total)}

    def events(self, choice: int, item: Delta | Answer) -> Iterator[bytes]:
        delta = Delta("", item.model, item.level) if isinstance(item, Answer) else item
        chunks = [
            self._chunk(item.model, [{"index": choice, **piece, "finish_reason": None}])
            for piece in self._pieces(choice, delta)
        ]
        if isinstance(item, Answer):
            self._answers[choice] = item
            total = self._total([answer for _, answer in sorted(self._answers.items())])
            chunks[-1]["choices"][0] |= self._ending(choice, item)
            chunks[-1]["formwork"] = facts(total)
            if self._include_usage and len(self._answers) == self._count:
                chunks.append(self._chunk(total.model, []) | {"usage": _usage(total.usage), "formwork": facts(total)})
        yield from map(event, chunks)
        if len(self._answers) == self._count:
            yield DONE

    def failure(self, error: Exception) -> bytes:
        return event(error_body(error))

    def _total(self, answers: Sequence[Answer]) -> Answer:
        return answers[0] if len(answers) == 1 else overall(answers, self._per_prompt)

    def _ending(self, choice: int, answer: Answer) -> Json:
        ending = {"index": choice, "finish_reason": "tool_calls" if passed_calls(answer) else answer.finish_reason}
        return ending | ({"formwork": facts(answer)} if self._count > 1 else {})

    def _chunk(self, model: str, choices: list[Json]) -> Json:
        chunk = {**self._head(self.chunk_kind, model), "choices": choices}
        return {**chunk, "usage": None} if self._include_usage else chunk

    def _head(self, kind: str, model: str) -> Json:
        return {"id": self._id, "object": kind, "created": self._created, "model": model}


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
    }
