"""Tries bytes against a grammar, and takes them back."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase, digits, punctuation

from formwork.verdict.notations import byte_tokenizer, matcher_of

BEAM_WIDTH = 6
MAX_TRIALS = 20_000  # in one search
FEW_BYTES = 16
_ALIKE = [ascii_lowercase.encode(), digits.encode(), ascii_uppercase.encode()]
_MARKS = b")]}" + punctuation.encode().translate(None, b")]}\\") + b" \n"


class Walker:
    def __init__(self, grammar: str) -> None:
        self.text = bytearray()
        self.deadline = math.inf  # in this thread's own time
        self._start = matcher_of(grammar, byte_tokenizer())
        self._matcher = self._start.deep_copy()

    @property
    def may_end(self) -> bool:
        return self._matcher.is_accepting()

    @property
    def is_overdue(self) -> bool:
        return time.thread_time() > self.deadline

    def mask(self) -> int:
        """A bit for each byte that may come next."""
        return int.from_bytes(self._matcher.compute_bitmask()[:32], "little")

    def allows(self, piece: bytes) -> bool:
        return self._matcher.validate_tokens(list(piece)) == len(piece)

    def take(self, piece: bytes) -> bool:
        taken = self._matcher.try_consume_tokens(list(piece))
        self.text += piece[:taken]
        if taken < len(piece):
            self.back_to(len(self.text) - taken)
        return taken == len(piece)

    def back_to(self, length: int) -> None:
        if length < len(self.text):
            self._matcher.rollback(len(self.text) - length)
            del self.text[length:]

    def seek(self, text: bytes) -> bool:
        if self._matcher.is_error() or not text.startswith(self.text[: len(text)]):
            self._matcher, self.text = self._start.deep_copy(), bytearray()
        self.back_to(len(text))
        return self.take(text[len(self.text) :])

    def reach(self, goal: Callable[[], bool], samples: Sequence[bytes]) -> bool:
        """Walk a short way to where the goal holds. `samples` are whole texts that probably end there."""
        start = len(self.text)
        if goal():
            return True
        for tail in sorted({sample[cut:]: None for sample in samples for cut in _cuts(sample)}, key=len):
            if self.take(tail) and goal():
                return True
            self.back_to(start)
            if self.is_overdue:
                return False
        return self._search(goal, samples)

    def _search(self, goal: Callable[[], bool], samples: Sequence[bytes]) -> bool:
        """Breadth first. Ways that lead to the same mask count as one, and new masks go first."""
        start, trials = len(self.text), 0
        beam, seen = {self.mask(): b""}, Counter[int]()
        uniform: set[int] = set()  # masks whose bytes have all led to one mask
        while beam and trials < MAX_TRIALS and not self.is_overdue:
            following: dict[int, bytes] = {}
            for mask, way in beam.items():
                if not self.text.startswith(way[:-1], start):
                    self.back_to(start)
                self.back_to(start + max(len(way) - 1, 0))
                self.take(way[len(self.text) - start :])
                moves = _likely_bytes(mask)
                reached = set()
                for move in moves[:1] if mask in uniform else [*moves, *samples]:
                    trials += 1
                    if self.is_overdue:
                        break
                    if self.take(move):
                        if goal():
                            return True
                        reached.add(following_mask := self.mask())
                        following.setdefault(following_mask, way + move)
                        self.back_to(start + len(way))
                if len(reached) == 1 and len(moves) > FEW_BYTES:
                    uniform.add(mask)
            beam = {mask: following[mask] for mask in sorted(following, key=seen.__getitem__)[:BEAM_WIDTH]}
            seen.update(beam.keys())
        self.back_to(start)
        return False


@lru_cache(maxsize=4096)
def _likely_bytes(mask: int) -> list[bytes]:
    """Those worth trying, best first. Where many are allowed, one letter or digit stands for its like."""
    groups = [[byte for byte in group if mask >> byte & 1] for group in (*_ALIKE, _MARKS)]
    if sum(map(len, groups)) > FEW_BYTES:
        groups = [*(group[:1] for group in groups[:-1]), groups[-1]]
    plain = [byte for group in groups for byte in group]
    return [bytes([byte]) for byte in plain or [byte for byte in range(256) if mask >> byte & 1][:FEW_BYTES]]


def _cuts(sample: bytes) -> range:
    return range(min(len(sample), 256))
