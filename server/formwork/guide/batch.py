"""Fills the masks of a whole step, on every core that llguidance can use."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, count, pairwise

from formwork.errors import EngineError
from formwork.guide.guide import Guide
from formwork.guide.llguidance_matcher import MaskQueue
from formwork.guide.vocabulary import Mask


@dataclass
class Walk:
    """A guide's way through a draft that it gave. It gets a mask for the next token and one after each of the draft."""

    guide: Guide
    draft: Sequence[int]
    error: BaseException | None = None  # it ends this walk, and no other; a panic in Rust is no `Exception`


def fill_masks(walks: Sequence[Walk]) -> list[Mask]:
    """The guides advance in step, so that each round has one mask of each to compute at once."""
    if not walks:
        return []
    starts = list(accumulate((len(walk.draft) + 1 for walk in walks), initial=0))
    masks = walks[0].guide.vocabulary.new_masks(starts[-1])
    going = list(zip(walks, starts, strict=False))
    for depth in count():
        queue = MaskQueue(masks)
        for walk, start in going:
            try:
                walk.guide.queue_mask(queue, start + depth)
            except BaseException as error:
                walk.error = error
        failures = queue.compute()
        going = [(walk, start) for walk, start in going if _step(walk, depth, failures.get(start + depth))]
        if not going:
            break
    return [masks[start:end] for start, end in pairwise(starts)]


def _step(walk: Walk, depth: int, failure: Exception | None) -> bool:
    """Take the draft's next token, or at its end go back to where it began and return False."""
    walk.error = walk.error or failure
    if walk.error:
        return False
    try:
        if depth < len(walk.draft):
            if not walk.guide.accept(walk.draft[depth]):
                raise EngineError("The guide refused a token of its own draft.")
            return True
        walk.guide.rollback(depth)
    except BaseException as error:
        walk.error = error
    return False
