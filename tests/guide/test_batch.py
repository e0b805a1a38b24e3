import random

import numpy as np
import pytest
from llguidance import LLMatcher, LLTokenizer

from formwork.errors import EngineError
from formwork.guide.batch import Walk, fill_masks
from formwork.guide.factory import GuideFactory
from formwork.guide.llguidance_matcher import PARALLEL_FROM
from formwork.guide.spec import GuideSpec
from formwork.guide.vocabulary import Vocabulary

BYTES = Vocabulary(LLTokenizer("byte"))
GRAMMAR = LLMatcher.grammar_from_regex("[a-c]{2}, then [0-9]{1,3}!")
ANSWER = list(b"ab, then 12!")


def guide_at(position, **spec):
    return GuideFactory(BYTES).build(GuideSpec(written=tuple(ANSWER[:position]), drafts=False, **spec), ANSWER)


def one_mask(position, **spec):
    [mask] = BYTES.new_masks(1)
    guide_at(position, **spec).fill_mask(mask)
    return mask


@pytest.mark.parametrize("size", [1, 3, 10 * PARALLEL_FROM])
def test_a_batch_gets_the_masks_that_each_guide_would_fill_alone_and_no_guide_moves(size):
    rng = random.Random(size)
    kinds = [{"grammar": GRAMMAR, "is_json": True}, {"grammar": GRAMMAR}, {"grammar": GRAMMAR, "bars": ("ac",)}, {}]
    cases = [(*sorted(rng.choices(range(len(ANSWER) + 1), k=2)), rng.choice(kinds)) for _ in range(size)]
    walks = [Walk(guide_at(start, **spec), ANSWER[start:end]) for start, end, spec in cases]
    for (start, end, spec), walk, masks in zip(cases, walks, fill_masks(walks), strict=True):
        assert np.array_equal(masks, [one_mask(position, **spec) for position in range(start, end + 1)])
        assert (walk.error, walk.guide.tokens) == (None, ANSWER[:start])


def test_a_failure_ends_one_walk_alone():
    bad, good = Walk(guide_at(0, grammar=GRAMMAR), list(b"az")), Walk(guide_at(0, grammar=GRAMMAR), ANSWER[:4])
    masks = fill_masks([bad, good])
    assert isinstance(bad.error, EngineError)
    assert good.error is None
    assert np.array_equal(masks[1][-1], one_mask(4, grammar=GRAMMAR))
