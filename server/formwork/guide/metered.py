"""Ends an answer whose masks keep the engine's other requests waiting."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from formwork.errors import ConstraintError
from formwork.guide.matcher import Matcher
from formwork.guide.vocabulary import Mask

# Of processor time. An answer has the first in hand, and each mask earns it back the second.
SECONDS, SECONDS_PER_MASK = 2.0, 0.01


class Metered:
    """A matcher over another one. Under `s: s s | "a"`, each token costs more than the last, without a bound."""

    def __init__(self, inner: Matcher) -> None:
        self._inner = inner
        self._seconds_left = SECONDS

    def fill_mask(self, mask: Mask) -> None:
        self._seconds_left = min(self._seconds_left + SECONDS_PER_MASK, SECONDS)
        with self._timed():
            self._inner.fill_mask(mask)

    def accept(self, token: int) -> bool:
        with self._timed():
            return self._inner.accept(token)

    def rollback(self, count: int) -> None:
        self._inner.rollback(count)

    def forced_tokens(self) -> list[int]:
        with self._timed():
            return self._inner.forced_tokens()

    def is_accepting(self) -> bool:
        return self._inner.is_accepting()

    def is_finished(self) -> bool:
        return self._inner.is_finished()

    @contextmanager
    def _timed(self) -> Iterator[None]:
        if self._seconds_left < 0:
            raise ConstraintError(
                f"The constraint cannot be enforced: its masks take over {SECONDS_PER_MASK * 1000:g} ms each. "
                "Make it less ambiguous, or its terminals longer."
            )
        started = time.thread_time()
        yield
        self._seconds_left -= time.thread_time() - started
