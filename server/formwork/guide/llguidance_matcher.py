"""Masks from llguidance."""

from functools import cache

from llguidance import LLExecutor
from llguidance.numpy import fill_next_token_bitmask_par

from formwork.errors import ConstraintError
from formwork.guide.lexers import MASK_THREADS, Lexers
from formwork.guide.matcher import Matcher
from formwork.guide.vocabulary import Mask, Vocabulary, allow_only
from formwork.verdict.notations import problem_of

# Below this many masks, waking other threads takes longer than computing them here.
PARALLEL_FROM = 16


class LLGuidanceMatcher:
    """A failure may be the doing of the answers that share its lexer, so it first tries again on another."""

    def __init__(self, vocabulary: Vocabulary, lexers: Lexers) -> None:
        self._vocabulary = vocabulary
        self._lexers = lexers
        self._tokens: list[int] = []
        self._restart()
        self._raise_if_failed()

    def fill_mask(self, mask: Mask) -> None:
        self._fill(mask)
        self._refill_if_failed(mask)

    def accept(self, token: int) -> bool:
        if self._undone and token != self._undone[0]:
            self._forget_last_mask()
        if not self._matcher.try_consume_tokens([token]) and not self._accepts_afresh(token):
            return False
        self._tokens.append(token)
        del self._undone[:1]
        return True

    def rollback(self, count: int) -> None:
        self._matcher.rollback(count)
        kept = len(self._tokens) - count
        self._undone[:0] = self._tokens[kept : self._masked_at]
        del self._tokens[kept:]

    def forced_tokens(self) -> list[int]:
        forced = self._matcher.compute_ff_tokens()
        return forced and self._vocabulary.spelled_out(forced)

    def is_accepting(self) -> bool:
        return self._matcher.is_accepting()

    def is_finished(self) -> bool:
        return self._matcher.is_stopped() and not self._matcher.is_error()

    def _restart(self) -> None:
        self._lexer = self._lexers.lend(self)
        self._matcher = self._lexer.start.deep_copy()
        self._masked_at = 0  # the number of tokens before the furthest mask that llguidance may still hold
        self._undone: list[int] = []  # those of them that have been rolled back
        if self._tokens:
            self._matcher.consume_tokens(self._tokens)

    def _forget_last_mask(self) -> None:
        """llguidance keeps its last mask through a rollback, and takes it for that of any branch of the same shape.

        Under `"a" N "x" | "b" N "y"`, it would allow `x` after `b1`. Only a mask with no forced byte replaces it.
        """
        kept = len(self._tokens)
        while kept and self._matcher.compute_ff_bytes():
            self._matcher.rollback(1)
            kept -= 1
        if not kept:
            self._lexer.users.discard(self)
            self._restart()
            return
        self._matcher.compute_bitmask()
        self._matcher.try_consume_tokens(self._tokens[kept:])
        self._masked_at, self._undone = kept, []

    def _fill(self, mask: Mask) -> None:
        if not self._fill_if_forced(mask):
            self._compute(mask)

    def _fill_if_forced(self, mask: Mask) -> bool:
        """If it is not, the caller has to compute it."""
        # llguidance's own mask would force the control token for the constant "<|im_end|>", and then refuse it.
        if forced := self.forced_tokens():
            allow_only(mask, forced[:1])
        else:
            self._masked_at = len(self._tokens) + len(self._undone)
        return bool(forced)

    def _compute(self, mask: Mask) -> None:
        self._matcher.unsafe_compute_mask_ptr(mask.ctypes.data, mask.nbytes)

    def _refill_if_failed(self, mask: Mask) -> None:
        if self._matcher.is_error():
            self._change_lexer()
            self._fill(mask)
            self._raise_if_failed()

    def _accepts_afresh(self, token: int) -> bool:
        """A ruined lexer refuses every token in silence, the answer's first one included."""
        lexer, first = self._lexer, self._tokens[:1]
        if not (lexer.is_spent or self._matcher.is_error() or lexer.start.validate_tokens(first) < len(first)):
            return False
        self._change_lexer()
        taken = self._matcher.try_consume_tokens([token])
        self._raise_if_failed()
        return bool(taken)

    def _change_lexer(self) -> None:
        self._lexer.is_spent = True
        self._restart()

    def _raise_if_failed(self) -> None:
        # llguidance never raises: it enters an error state, and from then on allows only the end token.
        if self._matcher.is_error():
            self._lexer.is_spent = True
            raise ConstraintError(f"The constraint cannot be enforced: {problem_of(self._matcher)}")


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
        waiting, failures = self._waiting.items(), {}
        if len(waiting) >= PARALLEL_FROM:
            fill_next_token_bitmask_par(_executor(), [(matcher._matcher, row) for row, matcher in waiting], self.masks)
        else:
            for row, matcher in waiting:
                matcher._compute(self.masks[row])
        for row, matcher in waiting:
            try:
                matcher._refill_if_failed(self.masks[row])
            except ConstraintError as error:
                failures[row] = error
        return failures


@cache
def _executor() -> LLExecutor:
    return LLExecutor(MASK_THREADS)
