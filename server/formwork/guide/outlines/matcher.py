"""Masks from Outlines."""

from outlines_core import Guide, Index  # type: ignore[import-untyped]

from formwork.guide.vocabulary import Mask, Vocabulary, allow

MAX_ROLLBACK = 1024  # far more than any draft


class OutlinesMatcher:
    """It foresees nothing, as Outlines does not: no token is forced, and the model writes the end token."""

    def __init__(self, vocabulary: Vocabulary, index: Index) -> None:
        self._vocabulary = vocabulary
        self._index = index
        self._guide = Guide(index, MAX_ROLLBACK)

    def fill_mask(self, mask: Mask) -> None:
        self._guide.write_mask_into(mask.ctypes.data, mask.size, mask.itemsize)
        if self.is_accepting():
            allow(mask, self._vocabulary.end_tokens)  # the index knows only one of them

    def accept(self, token: int) -> bool:
        if self._index.get_next_state(self._guide.get_state(), token) is None:
            return False
        self._guide.advance(token, return_tokens=False)
        return True

    def rollback(self, count: int) -> None:
        self._guide.rollback_state(count)

    def forced_tokens(self) -> list[int]:
        return []

    def is_accepting(self) -> bool:
        return bool(self._guide.is_finished())

    def is_finished(self) -> bool:
        return False
