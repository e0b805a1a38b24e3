"""Masks from llguidance."""

from typing import Self

from llguidance import LLMatcher

from formwork.errors import ConstraintError
from formwork.guide.vocabulary import Mask, Vocabulary, allow_only
from formwork.verdict.notations import matcher_of, problem_of


class LLGuidanceMatcher:
    def __init__(self, vocabulary: Vocabulary, matcher: LLMatcher) -> None:
        self._vocabulary = vocabulary
        self._matcher = matcher
        self._raise_if_failed()

    @classmethod
    def compile(cls, vocabulary: Vocabulary, grammar: str) -> Self:
        return cls(vocabulary, matcher_of(grammar, vocabulary.tokenizer))

    def fill_mask(self, mask: Mask) -> None:
        # llguidance's own mask would force the control token for the constant "<|im_end|>", and then refuse it.
        if forced := self.forced_tokens():
            allow_only(mask, forced[:1])
        else:
            self._matcher.unsafe_compute_mask_ptr(mask.ctypes.data, mask.nbytes)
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

    def _raise_if_failed(self) -> None:
        # llguidance never raises: it enters an error state, and from then on allows only the end token.
        if self._matcher.is_error():
            raise ConstraintError(f"The constraint cannot be enforced: {problem_of(self._matcher)}")
