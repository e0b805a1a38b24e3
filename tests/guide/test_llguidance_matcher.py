import itertools
import random

import pytest
from llguidance import LLParserLimits, LLTokenizer

from formwork.errors import ConstraintError
from formwork.guide import lexers
from formwork.guide.batch import Walk, fill_masks
from formwork.guide.factory import GuideFactory
from formwork.guide.spec import GuideSpec
from formwork.guide.vocabulary import Vocabulary
from tests.guide.test_guide import allowed

BYTES = Vocabulary(LLTokenizer("byte"))
# Branches of one shape, which part at the start, after a free choice, and after a forced byte.
TWINS = """
start: twins ("," twins)* | "[" twins "]"
twins: "a" N "x" | "b" N "y" | "(c" N ")" | "(d" N "!"
N: /[0-9]{1,2}/
"""
MANY_STATES = "start: /[ab]*a[ab]{20}/"


def guide_of(guides, grammar, written=(), is_json=True):
    return guides.build(GuideSpec(grammar, is_json, drafts=False, written=tuple(written)), ())


@pytest.fixture
def few_states(monkeypatch):
    monkeypatch.setattr("formwork.verdict.notations.PARSER_LIMITS", LLParserLimits(max_lexer_states=200))


@pytest.mark.parametrize("real", [False, True])
def test_a_mask_does_not_depend_on_what_was_rolled_back(real, request):
    rng, guides = random.Random(0), GuideFactory(request.getfixturevalue("vocabulary") if real else BYTES)
    guide = guide_of(guides, TWINS)
    for _ in range(600 if real else 3000):
        expected = allowed(guide_of(guides, TWINS, guide.tokens))
        if rng.random() < 0.3:
            assert allowed(guide) == expected, guide.tokens
        if guide.finish or len(guide.tokens) > 8 or rng.random() < 0.2:
            guide.rollback(rng.randint(0, len(guide.tokens)))
        else:
            assert guide.accept(rng.choice(expected))


def test_answers_that_together_pass_a_limit_of_the_lexer_all_go_on(few_states):
    rng, guides = random.Random(0), GuideFactory(BYTES)
    for _ in range(10):
        pair = [guide_of(guides, MANY_STATES) for _ in range(2)]
        for _ in range(25):
            walks = [Walk(guide, []) for guide in pair]
            fill_masks(walks)
            assert [walk.error for walk in walks] == [None, None]
            assert all(guide.accept(rng.choice(b"ab")) for guide in pair)


def test_an_answer_that_passes_a_limit_by_itself_fails_alone(few_states):
    rng, guides = random.Random(0), GuideFactory(BYTES)
    greedy, modest = guide_of(guides, MANY_STATES), guide_of(guides, MANY_STATES, b"bb")
    with pytest.raises(ConstraintError, match="too many states"):
        for token in rng.choices(b"ab", k=400):
            assert token in allowed(greedy) and greedy.accept(token)
    assert modest.accept(ord("a"))
    assert allowed(modest) == allowed(guide_of(guides, MANY_STATES)) == list(b"ab")


def test_a_crowd_on_one_grammar_gets_a_lexer_for_each_thread(monkeypatch):
    monkeypatch.setattr(lexers, "MASK_THREADS", 3)
    pool = lexers.Lexers(TWINS, BYTES.tokenizer)
    users = [lambda: None for _ in range(5 * lexers.USERS_PER_LEXER)]
    lent = [pool.lend(user) for user in users]
    assert (len(set(lent[: lexers.USERS_PER_LEXER])), len(set(lent))) == (1, 3)


@pytest.mark.parametrize(("seconds", "fails"), [(0.004, False), (0.1, True)])
def test_a_grammar_whose_masks_stay_slow_is_given_up(monkeypatch, seconds, fails):
    walk = Walk(guide_of(GuideFactory(BYTES), "start: /a+/", is_json=False), list(b"a" * 1000))
    monkeypatch.setattr("time.thread_time", itertools.count(step=seconds).__next__)
    fill_masks([walk])
    assert isinstance(walk.error, ConstraintError) == fails
