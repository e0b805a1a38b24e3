"""`FILE:` blocks: no path twice, and a model that stops early is handed the next file."""

import json

import pytest
from hypothesis import given

from benchmarks.random_model import SETTINGS, ChoosingDecoder, answer
from formwork.constraint import Constraint
from formwork.guide.factory import GuideFactory
from formwork.guide.notation import as_lark
from formwork.guide.spec import GuideSpec
from formwork.job import Job, Message, Sampling
from formwork.verdict.formats import mismatch
from tests.fuzzing import fuzzed, soup

OWN_PATHS = Constraint("files", "[]")
NAMED = Constraint("files", json.dumps(["a.py", "b.md", "c"]))


@pytest.fixture(scope="module")
def guides(vocabulary):
    return GuideFactory(vocabulary)


def wanting(guides, *texts):
    """Writes on with the first text that the mask allows, and stops where that text does."""
    vocabulary = guides.vocabulary

    def choose(written, allowed):
        rests = (text.encode()[len(written) :] for text in texts if text.encode().startswith(written))
        wanted = ([*vocabulary.encode(rest), *vocabulary.end_tokens][0] for rest in rests)
        return next(token for token in wanted if token in allowed)

    return ChoosingDecoder(guides, choose, tokens_per_update=3)


@pytest.mark.parametrize("backend", ["llguidance", "outlines"])
async def test_a_path_cannot_come_twice_but_may_go_on(guides, backend):
    decoder = wanting(guides, "FILE: a\nx\nFILE: a\n\ny", "FILE: a\nx\nFILE: a.old\ny")
    text, last = await answer(decoder, Job((), constraint=OWN_PATHS, max_tokens=50, mask_backend=backend), SETTINGS)
    assert (text, last.finish, last.usage.discarded_tokens) == ("FILE: a\nx\nFILE: a.old\ny", "stop", 0)


@pytest.mark.parametrize("on_length", ["report", "close"])
async def test_a_model_that_stops_early_is_handed_the_next_file(guides, on_length):
    whole = "FILE: a.py\nx\nFILE: b.md\ny\nFILE: c\nz"
    decoder = wanting(guides, "FILE: a.py\nx", "FILE: a.py\nx\nFILE: b.md\ny\n", whole)
    text, last = await answer(decoder, Job((), constraint=NAMED, max_tokens=200, on_length=on_length))
    assert (text, last.finish, last.adjusted) == (whole, "stop", ())
    assert last.usage.completion_tokens == len(guides.vocabulary.encode(whole.encode())) + 1


@pytest.mark.parametrize("spare", [1, 3, 7])
async def test_a_header_that_uses_up_the_budget_is_a_cut(guides, spare):
    tokens = guides.vocabulary.encode(b"FILE: a.py\nx\nFILE: b.md\n")
    budget = len(guides.vocabulary.encode(b"FILE: a.py\nx")) + spare
    text, last = await answer(wanting(guides, "FILE: a.py\nx"), Job((), constraint=NAMED, max_tokens=budget))
    assert text.encode() == guides.vocabulary.decode(tokens[:budget])
    assert (last.finish, last.usage.completion_tokens) == ("length", budget)


def test_a_file_cannot_stop_inside_a_character(guides):
    guide, vocabulary = guides.build(GuideSpec(as_lark(NAMED), is_files=True), []), guides.vocabulary
    assert all(map(guide.accept, vocabulary.encode(b"FILE: a.py\n" + b"x " * 20) + vocabulary.encode(b"\xe4")))
    assert not guide.accept(min(vocabulary.end_tokens))


@fuzzed
@given(soup("\nFILE: a\n", "FILE: ", "FILE:", "FILE", "a", "é", "\n", "\r", " ", "/", ".", "x" * 20, longest=8))
def test_the_mask_admits_what_the_final_check_passes(guides, rest):
    guide, vocabulary = guides.build(GuideSpec(as_lark(OWN_PATHS), is_files=True), []), guides.vocabulary
    text = f"FILE: a{rest}"
    is_admitted = all(map(guide.accept, [*vocabulary.encode(text.encode()), min(vocabulary.end_tokens)]))
    assert is_admitted == (mismatch(OWN_PATHS, text) is None)


async def test_a_real_model_that_stops_after_one_file_writes_the_next(engine):
    shown = (Message("user", "Put hi in a.txt."), Message("assistant", "FILE: a.txt\nhi"))
    constraint = Constraint("files", json.dumps(["b.txt", "c.txt"]))
    job = Job((*shown, *shown, Message("user", "Put hi in b.txt.")), Sampling(0), constraint, 60)
    chunks = [chunk async for chunk in engine.generate(job)]
    assert (chunks[-1].finish, mismatch(constraint, "".join(chunk.text for chunk in chunks))) == ("stop", None)
