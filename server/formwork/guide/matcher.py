"""What the guide needs of a mask back end."""

from abc import ABC, abstractmethod
from typing import Generic, Protocol, TypeVar

from formwork.guide.vocabulary import Mask

State = TypeVar("State")


class Matcher(Protocol):
    """Follows one answer through a grammar. It is never given an end token, and raises `ConstraintError` at a limit."""

    def fill_mask(self, mask: Mask) -> None:
        """Set the bit of each token that may come next, and of the end tokens if the text may end here."""

    def accept(self, token: int) -> bool:
        """Take the token, or refuse it and stay as before."""

    def rollback(self, count: int) -> None: ...

    def forced_tokens(self) -> list[int]:
        """Next tokens, each of which its mask leaves no choice about. It may stop short."""

    def is_accepting(self) -> bool:
        """Whether the text may end here."""

    def is_finished(self) -> bool:
        """Whether the text must end here."""


class AnyText:
    """The matcher of an unconstrained answer."""

    def fill_mask(self, mask: Mask) -> None:
        mask.fill(-1)

    def accept(self, token: int) -> bool:
        return True

    def rollback(self, count: int) -> None:
        pass

    def forced_tokens(self) -> list[int]:
        return []

    def is_accepting(self) -> bool:
        return True

    def is_finished(self) -> bool:
        return False


class Narrowed(ABC, Generic[State]):
    """The base of a matcher that refuses more than another one does, by a state that it keeps for each token."""

    def __init__(self, inner: Matcher, start: State) -> None:
        self._inner = inner
        self._states = [start]

    def accept(self, token: int) -> bool:
        state = self._after(token)
        if state is None or not self._inner.accept(token):
            return False
        self._states.append(state)
        return True

    def rollback(self, count: int) -> None:
        self._inner.rollback(count)
        del self._states[len(self._states) - count :]

    def forced_tokens(self) -> list[int]:
        return self._inner.forced_tokens()

    @abstractmethod
    def _after(self, token: int) -> State | None:
        """None refuses the token."""
