"""Masks from llguidance."""

import os
from functools import cache
from typing import Self

from llguidance import LLExecutor, LLMatcher
from llguidance.numpy import fill_next_token_bitmask_par

from formwork.errors import ConstraintError
from formwork.guide.matcher import Matcher
from formwork.guide.vocabulary import Mask, Vocabulary, allow_only
from formwork.verdict.notations import matcher_of, problem_of

# Below this many masks, waking other threads takes longer than computing them here.
PARALLEL_FROM = 16
MAX_THREADS = 16


class LLGuidanceMatcher:
    def __init__(self, vocabulary: Vocabulary, matcher: LLMatcher) -> None:
        self._vocabulary = vocabulary
        self._matcher = matcher
        self._raise_if_failed()

    @classmethod
    def compile(cls, vocabulary: Vocabulary, grammar: str) -> Self:
        return cls(vocabulary, matcher_of(grammar, vocabulary.tokenizer))

    def fill_mask(self, mask: Mask) -> None:
        if not self._fill_if_forced(mask):
            self._compute(mask)
            self._raise_if_failed()

    def accept(self, token: int) -> bool:
        if self._matcher.try_consume_tokens([token]):
            return True
        self._raise_if_failed()
        return False

    def rollback(self, count: int) -> None:
        self._matcher.rollback(count)

    def forced_tokens(self) -> list[int]:
        forced = self._matcher.compute_ff_tokens()
        return forced and self._vocabulary.spelled_out(forced)

    def is_accepting(self) -> bool:
        return self._matcher.is_accepting()

    def is_finished(self) -> bool:
        return self._matcher.is_stopped() and not self._matcher.is_error()

    def copy(self) -> Self:
        return type(self)(self._vocabulary, self._matcher.deep_copy())

    def _fill_if_forced(self, mask: Mask) -> bool:
        # llguidance's own mask would force the control token for the constant "<|im_end|>", and then refuse it.
        if forced := self.forced_tokens():
            allow_only(mask, forced[:1])
        return bool(forced)

    def _compute(self, mask: Mask) -> None:
        self._matcher.unsafe_compute_mask_ptr(mask.ctypes.data, mask.nbytes)

    def _raise_if_failed(self) -> None:
        # llguidance never raises: it enters an error state, and from then on allows only the end token.
        if self._matcher.is_error():
            raise self._failure()

    def _failure(self) -> ConstraintError:
        return ConstraintError(f"The constraint cannot be enforced: {problem_of(self._matcher)}")


class MaskQueue:
    """Rows of `masks` that are computed together. No matcher may move until they are."""

    def __init__(self, masks: Mask) -> None:
        self.masks = masks
        self._waiting: dict[int, LLGuidanceMatcher] = {}

    def add(self, matcher: Matcher, row: int) -> None:
        if not isinstance(matcher, LLGuidanceMatcher):
            matcher.fill_mask(self.masks[row])
        elif not matcher._fill_if_forced(self.masks[row]):
            self._waiting[row] = matcher

    def compute(self) -> dict[int, ConstraintError]:
        """Returns the rows that failed."""
        waiting = self._waiting.items()
        if len(waiting) >= PARALLEL_FROM:
            fill_next_token_bitmask_par(_executor(), [(matcher._matcher, row) for row, matcher in waiting], self.masks)
        else:
            for row, matcher in waiting:
                matcher._compute(self.masks[row])
        return {row: matcher._failure() for row, matcher in waiting if matcher._matcher.is_error()}


@cache
def _executor() -> LLExecutor:
    return LLExecutor(min(os.cpu_count() or 1, MAX_THREADS))
