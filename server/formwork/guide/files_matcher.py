"""What a mask for `FILE:` blocks needs beyond a regular expression."""

from functools import lru_cache
from typing import NamedTuple

from formwork.guide.matcher import Matcher, Narrowed
from formwork.guide.vocabulary import Mask, Vocabulary, allow, ends_inside_a_character, forbid
from formwork.verdict.files import MARK

_MARK = MARK.encode()


class _State(NamedTuple):
    headers: frozenset[bytes] = frozenset()
    line: bytes = b""  # the open one: all of a header, and enough of any other to see where it stands

    def after(self, piece: bytes) -> "_State | None":
        """None if the piece completes a header that the answer has already."""
        headers, (*closed, line) = self.headers, (self.line + piece).split(b"\n")
        for header in (text for text in closed if text.startswith(_MARK)):
            if header in headers:
                return None
            headers |= {header}
        return _State(headers, line if line.startswith(_MARK) or len(line) < 16 else b" " + line[-8:])


class FilesMatcher(Narrowed[_State]):
    """A matcher over another one. No path comes twice, and the model may stop at the end of any file.

    A model that is done with a file often wants to stop rather than begin the next. With that masked, it writes on
    without end. Whoever reads the answer has to begin the files that are still due.
    """

    def __init__(self, inner: Matcher, vocabulary: Vocabulary) -> None:
        super().__init__(inner, _State())
        self._vocabulary = vocabulary

    def fill_mask(self, mask: Mask) -> None:
        self._inner.fill_mask(mask)
        if self._states[-1].line.startswith(_MARK):
            forbid(mask, (token for token in _line_breaks(self._vocabulary) if not self._after(token)))
        elif self.is_accepting():
            allow(mask, self._vocabulary.end_tokens)

    def is_accepting(self) -> bool:
        headers, line = self._states[-1]
        return bool(headers) and not line.startswith(_MARK) and not ends_inside_a_character(line)

    def is_finished(self) -> bool:
        return False

    def _after(self, token: int) -> _State | None:
        return self._states[-1].after(self._vocabulary.pieces[token])


@lru_cache(maxsize=2)
def _line_breaks(vocabulary: Vocabulary) -> list[int]:
    return [token for token, piece in enumerate(vocabulary.pieces) if b"\n" in piece]
