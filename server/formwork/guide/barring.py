"""Bars: beginnings that a document may not have, however it is laid out.

A bar is compact JSON text. It relies on lowered grammars, in which a gap after a value can only lead to a bracket.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from llguidance import LLMatcher

from formwork.guide.cursor import BACKSLASH, CLOSE_ARRAY, CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT, QUOTE, WHITESPACE
from formwork.guide.matcher import Matcher, Narrowed
from formwork.guide.vocabulary import Mask, Vocabulary
from formwork.verdict.notations import byte_tokenizer, matcher_of

END = b"\0"  # stands for the end token, which is all that closes a number at the root
CLOSERS = {OPEN_OBJECT: b"}", OPEN_ARRAY: b"]"}


class Squeezer(NamedTuple):
    """Takes the gaps out of JSON text, a piece at a time."""

    closers: bytes = b""
    in_string: bool = False
    escaped: bool = False
    after_value: bool = False
    closed_early: bool = False  # a gap has stood for the bracket that must follow it

    def read(self, piece: bytes) -> tuple["Squeezer", bytes]:
        closers, in_string, escaped, after_value, closed_early = self
        compact = bytearray()
        for byte in piece:
            if in_string:
                in_string, escaped = escaped or byte != QUOTE, not escaped and byte == BACKSLASH
            elif byte in WHITESPACE:
                if after_value and not closed_early:
                    compact += closers[-1:]
                    closed_early = True
                continue
            else:
                in_string, after_value = byte == QUOTE, byte not in b"{[,:"
                closers = closers[:-1] if byte in (CLOSE_OBJECT, CLOSE_ARRAY) else closers + CLOSERS.get(byte, b"")
                if closed_early:
                    closed_early = False
                    continue
            compact.append(byte)
        return Squeezer(closers, in_string, escaped, after_value, closed_early), bytes(compact)


def squeezed(text: bytes) -> bytes:
    return Squeezer().read(text)[1]


class Bars:
    """The bars of one answer, each cut back to where the grammar leaves no other way to go on."""

    def __init__(self, grammar: str) -> None:
        self.prefixes: set[bytes] = set()
        self._start = matcher_of(grammar, byte_tokenizer())

    def add(self, before: bytes, values: Iterable[bytes]) -> None:
        """Bar each value, or key, from following the text `before`."""
        squeezer, prefix = Squeezer().read(before)
        matcher = self._start.deep_copy()
        matcher.consume_tokens(list(prefix))
        for value in map(squeezed, values):
            if value[:1] in b'"[{':
                inside, endings = value[:-1], [value[-1:]]
            else:  # a literal runs to its delimiter, so that barring 12 leaves 121
                inside, endings = value, [b",", squeezer.closers[-1:]] if squeezer.closers else [END]
            self.prefixes.update(prefix + inside + ending for ending in endings)
            walked = matcher.deep_copy()
            if walked.try_consume_tokens(list(inside)) == len(inside):
                self._cut_back(walked, prefix + inside)

    def settle(self, text: bytes) -> None:
        """Forget the bars that a document which begins with this text has passed."""
        self.prefixes = set(self.ahead_of(text))

    def _cut_back(self, matcher: LLMatcher, text: bytes) -> None:
        while all(text + way in self.prefixes for way in _ways_on(matcher, text)):
            self.prefixes.add(text)
            if not text:
                return
            text = text[:-1]
            matcher.rollback(1)

    def blocks(self, text: bytes) -> bool:
        return squeezed(text).startswith(tuple(self.prefixes))

    def ahead_of(self, text: bytes) -> list[bytes]:
        """Those that can still matter after this text."""
        compact, found = squeezed(text), list[bytes]()
        for prefix in sorted(self.prefixes):
            if prefix.startswith(compact) and not (found and prefix.startswith(found[-1])):
                found.append(prefix)
        return found


def _ways_on(matcher: LLMatcher, text: bytes) -> Iterator[bytes]:
    mask = int.from_bytes(matcher.compute_bitmask(), "little")
    yield from (bytes([byte]) for byte in range(256) if mask >> byte & 1 and byte not in WHITESPACE)
    if mask >> ord(" ") & 1 and Squeezer().read(text)[0].in_string:
        yield b" "
    if matcher.is_accepting():
        yield END


class _State(NamedTuple):
    squeezer: Squeezer
    length: int  # of the compact text
    bars: Sequence[bytes]  # those that begin with it


class Barring(Narrowed[_State]):
    """A matcher that refuses, beyond what another one refuses, the tokens that would complete a bar."""

    def __init__(self, inner: Matcher, vocabulary: Vocabulary, bars: Sequence[bytes]) -> None:
        super().__init__(inner, _State(Squeezer(), 0, bars))
        self._vocabulary = vocabulary

    def fill_mask(self, mask: Mask) -> None:
        self._inner.fill_mask(mask)
        state = self._states[-1]
        if not state.bars:
            return
        allowed = np.unpackbits(mask.view(np.uint8), bitorder="little")
        suspects = {token for bar in state.bars for token in self._suspects(bar[state.length :], allowed)}
        allowed[[token for token in suspects if allowed[token] and not self._after(token)]] = 0
        if not self._may_end():
            allowed[list(self._vocabulary.end_tokens)] = 0
        mask[:] = np.packbits(allowed, bitorder="little").view(np.int32)

    def is_accepting(self) -> bool:
        return self._inner.is_accepting() and self._may_end()

    def is_finished(self) -> bool:
        return self._inner.is_finished()

    def _may_end(self) -> bool:
        _, length, bars = self._states[-1]
        return all(bar[length:] != END for bar in bars)

    def _after(self, token: int) -> _State | None:
        """None if the token completes a bar."""
        state = self._states[-1]
        if not state.bars:
            return state
        squeezer, compact = state.squeezer.read(self._vocabulary.pieces[token])
        length = state.length + len(compact)
        bars = [bar for bar in state.bars if compact.startswith(bar[state.length : length])]
        return None if any(len(bar) <= length for bar in bars) else _State(squeezer, length, bars)

    def _suspects(self, rest: bytes, allowed: np.ndarray) -> Iterable[int]:
        """Includes every allowed token that writes all of `rest`. A gap can stand for its last bracket."""
        stem = (rest[:-1] if rest[-1:] in b"]}" else rest).translate(None, WHITESPACE)
        if not stem:
            return map(int, allowed[: self._vocabulary.size].nonzero()[0])
        index = _by_solid_bytes(self._vocabulary)
        following = (index[at] for at in range(bisect_left(index, (stem, 0)), len(index)))
        return (token for _, token in takewhile(lambda entry: entry[0].startswith(stem), following))


@lru_cache(maxsize=2)
def _by_solid_bytes(vocabulary: Vocabulary) -> list[tuple[bytes, int]]:
    return sorted((piece.translate(None, WHITESPACE), token) for token, piece in enumerate(vocabulary.pieces))
