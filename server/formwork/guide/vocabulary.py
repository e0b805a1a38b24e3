"""A model's tokens, as bytes."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from llguidance import LLTokenizer
from numpy.typing import NDArray

# One bit a token, least significant first: the layout that llguidance and vLLM share.
Mask = NDArray[np.int32]

_HALF_A_CHARACTER = re.compile(rb"(?:[\xc0-\xff]|[\xe0-\xff][\x80-\xbf]|[\xf0-\xff][\x80-\xbf]{2})\Z")


class Vocabulary:
    def __init__(self, tokenizer: LLTokenizer) -> None:
        self.tokenizer = tokenizer
        self.size = tokenizer.vocab_size
        self.end_tokens = frozenset(tokenizer.eos_tokens)
        self.pieces = [_piece(tokenizer, token) for token in range(self.size)]
        # Drafts ask for the same spans again and again.
        self.first_token = lru_cache(1 << 15)(lambda text: next(iter(self.encode(text)), None))

    def decode(self, tokens: Iterable[int]) -> bytes:
        return b"".join(map(self.pieces.__getitem__, tokens))

    def encode(self, text: bytes) -> list[int]:
        return self.spelled_out(self.tokenizer.tokenize_bytes(text))

    def spelled_out(self, tokens: list[int]) -> list[int]:
        """The tokenizer reads the text `<|im_end|>` as the control token; this turns it back into text."""
        spelled: list[int] = []
        for token in tokens:
            spelled += [token] if self.pieces[token] else self._spell(token)
        return spelled

    def _spell(self, control_token: int) -> list[int]:
        name = self.tokenizer.decode_bytes([control_token])
        return [token for byte in name for token in self.tokenizer.tokenize_bytes(bytes([byte]))]

    def new_masks(self, rows: int) -> Mask:
        return np.empty((rows, (self.size + 31) // 32), dtype=np.int32)


def _piece(tokenizer: LLTokenizer, token: int) -> bytes:
    """A control token has no bytes, and neither has one that only pads the model's output layer. Neither shows."""
    piece = tokenizer.decode_bytes([token])
    return b"" if tokenizer.is_special_token(token) or piece == b"<[%d]>" % token else piece


def ends_inside_a_character(text: bytes) -> bool:
    return _HALF_A_CHARACTER.search(text[-3:]) is not None


def allow_only(mask: Mask, tokens: Iterable[int]) -> None:
    mask.fill(0)
    allow(mask, tokens)


def allow(mask: Mask, tokens: Iterable[int]) -> None:
    bits = mask.view(np.uint32)
    for token in tokens:
        bits[token >> 5] |= 1 << (token & 31)


def forbid(mask: Mask, tokens: Iterable[int]) -> None:
    bits = mask.view(np.uint32)
    for token in tokens:
        bits[token >> 5] &= 0xFFFFFFFF ^ 1 << (token & 31)


def sole_token(mask: Mask) -> int | None:
    """The token that the mask forces, if it leaves no choice."""
    if np.count_nonzero(mask) != 1:
        return None
    index = int(mask.nonzero()[0][0])
    word = int(mask.view(np.uint32)[index])
    return index * 32 + word.bit_length() - 1 if word.bit_count() == 1 else None
