"""One request's guide, in the shape of a vLLM grammar."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile

from torch import Tensor
from vllm.v1.structured_output.backend_types import StructuredOutputGrammar

from formwork.engine.decoder import Update
from formwork.engine.process.link import reportable
from formwork.engine.vllm.messages import Failure, Receipt, Ticket
from formwork.errors import EngineError
from formwork.guide.batch import Walk
from formwork.guide.factory import GuideFactory
from formwork.guide.vocabulary import Mask
from formwork.job import Usage

PADDING = -1  # vLLM's mark for an empty position in a draft


class GuideGrammar(StructuredOutputGrammar):
    """No method raises, as that would kill vLLM for everyone.

    After an error it lets everything through, until the end of the step, when the scheduler ends the request.
    """

    def __init__(self, guides: GuideFactory, ticket: Ticket, prompt: list[int], max_tokens: int) -> None:
        self._failure: Failure | None = None
        self._prompt_tokens = len(prompt)
        self._max_tokens = max_tokens
        self._written = self._passes = self._drafted = self._accepted = 0
        self._masks: Mask | None = None
        self._depth = 0
        self._script = ticket.script
        with self._guarded():
            self._guide = guides.build(ticket.guide, prompt)

    def walk(self, draft: Sequence[int]) -> Walk | None:
        return None if self._failure else Walk(self._guide, list(takewhile(lambda token: token != PADDING, draft)))

    @contextmanager
    def walked(self, walk: Walk, masks: Mask) -> Iterator[None]:
        """Inside, vLLM's own walk through the draft, one request after another, only copies these masks."""
        with self._guarded():
            if walk.error:
                raise walk.error
        self._masks, self._depth = masks, 0
        try:
            yield
        finally:
            self._masks = None

    def fill_bitmask(self, bitmask: Tensor, batch_index: int) -> None:
        row = bitmask.numpy()[batch_index]
        if not self._failure:
            with self._guarded():
                if self._masks is None:
                    raise EngineError("vLLM asked for a mask outside a step.")
                row[:] = self._masks[self._depth, : len(row)]  # a tokenizer may have tokens that its model lacks
        if self._failure:
            row.fill(-1)

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        """vLLM offers only what the guide drafted or its masks allowed, so a refusal is a failure."""
        if self._masks is not None:
            self._depth += len(tokens)
        elif not self._failure:
            with self._guarded():
                if not all(map(self._guide.accept, tokens)):
                    raise EngineError("vLLM sampled a token that the guide's mask had barred.")
        return True

    def rollback(self, num_tokens: int) -> None:
        if self._masks is not None:
            self._depth -= num_tokens
        elif not self._failure:
            with self._guarded():
                self._guide.rollback(num_tokens)

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        legal: list[int] = []
        if not self._failure:
            with self._guarded():
                legal = list(takewhile(self._guide.accept, tokens))
                self._guide.rollback(len(legal))
        return legal

    def is_terminated(self) -> bool:
        """vLLM masks nothing for a terminated grammar. The scheduler ends a finished answer instead."""
        return False

    def reset(self) -> None:
        self.rollback(self._written)
        self._written = 0

    def note_pass(self) -> None:
        self._passes += 1

    def settle(self, draft: Sequence[int], tokens: list[int]) -> None:
        """Account for a step that checked `draft` and gave `tokens`."""
        self._written += len(tokens)
        self._drafted += sum(token != PADDING for token in draft)
        accepted = tokens[:-1]
        self._accepted += len(accepted)
        if not self._failure and accepted != list(draft[: len(accepted)]):
            self._failure = Failure.of(EngineError("vLLM checked other tokens than those that the guide drafted."))

    def draft(self, slots: int, threshold: float) -> list[int]:
        limit = min(slots, self._max_tokens - self._written - 1)
        if self._failure or limit < 1:
            return []
        if script := self._script:
            return self.validate_tokens(script[self._written :][:limit])
        with self._guarded():
            return self._guide.draft(limit, threshold)
        return []

    def receipt(self) -> Receipt:
        if not self._failure:
            with self._guarded():
                return Receipt(update=self._update())
        return Receipt(failure=self._failure)

    def _update(self) -> Update:
        usage = Usage(self._prompt_tokens, self._written, 0, self._passes, self._drafted, self._accepted)
        if finish := self._guide.finish or ("length" if self._written >= self._max_tokens else None):
            self._guide.learn()
            return Update([], usage, finish)
        return Update([], usage)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in a Rust library is no `Exception`
            self._failure = Failure.of(reportable(error))
