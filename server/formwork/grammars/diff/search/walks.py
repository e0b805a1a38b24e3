"""Texts of a grammar, found by walking its masks."""

from collections.abc import Callable
from random import Random
from string import punctuation

from formwork.guide.closing.walker import Walker

MAX_REJECTIONS = 200  # of texts that the grammar allowed and that were not wanted
RAMBLES, RAMBLE_STEPS = 100, 60
RARE_CHARACTERS = ["é", "中", "\n", "\t", "\\"]  # a walk tries printable ASCII by itself, and would miss these
_MOVES = [character.encode() for character in f"azAZ09 {punctuation}"]


def walk(grammar: str, wanted: Callable[[str], bool], samples: list[bytes], tick: Callable[[], None]) -> str | None:
    """A short text of the grammar that is wanted. `samples` are pieces that such a text may hold."""
    walker, rejections = Walker(grammar), 0

    def is_over() -> bool:
        nonlocal rejections
        tick()
        if not walker.may_end:
            return False
        if wanted(walker.text.decode()):
            return True
        rejections += 1
        return rejections == MAX_REJECTIONS

    is_found = walker.reach(is_over, samples) or _ramble(walker, is_over, samples)
    return walker.text.decode() if is_found and rejections < MAX_REJECTIONS else None


def _ramble(walker: Walker, is_over: Callable[[], bool], samples: list[bytes]) -> bool:
    """`reach` takes places with one mask for the same, as they seldom are in the difference of two patterns."""
    random = Random(0)
    for _ in range(RAMBLES):
        walker.back_to(0)
        for _ in range(RAMBLE_STEPS):
            length, mask = len(walker.text), walker.mask()
            if walker.take(b'"') and is_over():
                return True
            walker.back_to(length)
            moves = [move for move in (*_MOVES, *samples) if mask >> move[0] & 1]
            moves = moves or [bytes([byte]) for byte in range(256) if mask >> byte & 1]
            if moves and walker.take(random.choice(moves)) and is_over():
                return True
    return False
