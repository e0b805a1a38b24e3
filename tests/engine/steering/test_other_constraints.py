"""The kinds that are not JSON, and Outlines as the back end."""

import json
from dataclasses import replace

import pytest

from benchmarks.random_model import SETTINGS, ChoosingDecoder, answer, random_logits
from formwork.constraint import Constraint
from formwork.engine.steering.steer import steer
from formwork.errors import ConstraintError
from formwork.guide.factory import GuideFactory
from formwork.guide.notation import as_lark
from formwork.guide.outlines import compiler
from formwork.guide.spec import GuideSpec
from formwork.job import Job, Message, Sampling
from formwork.verdict.formats import mismatch
from formwork.verdict.judge import Judge

OUTLINES = SETTINGS.model_copy(update={"mask_backend": "outlines", "drafts": True})
CHOICE = Constraint("choice", json.dumps(["a.b", 'say "x"\n', "c/d\\d", "中文 <|im_end|>", ""]))
REGEX = Constraint("regex", r"\d{3}/[a-c]{1,2}")
GBNF = Constraint("gbnf", 'root ::= "(" root ")" | [0-9] "é"')
FILES = Constraint("files", '["a.py", "b.md"]')
PERSON = Constraint.from_schema(
    {"type": "object", "properties": {"ok": {"type": "boolean"}, "size": {"enum": [1, 2]}}, "required": ["ok"]}
)


@pytest.fixture(scope="module")
def guides(vocabulary):
    return GuideFactory(vocabulary)


@pytest.mark.parametrize(
    ("constraint", "settings"),
    [
        (CHOICE, SETTINGS),
        (REGEX, SETTINGS),
        (GBNF, SETTINGS),
        (CHOICE, OUTLINES),
        (REGEX, OUTLINES),
        (PERSON, OUTLINES),
    ],
)
async def test_masks_allow_only_what_the_final_check_passes(guides, constraint, settings):
    texts = set()
    for seed in range(12):
        decoder = ChoosingDecoder(guides, random_logits(guides.vocabulary, seed))
        text, last = await answer(decoder, Job((), constraint=constraint, max_tokens=200), settings)
        assert last.finish == "stop" and Judge(constraint).as_it_stands(text).passed == text
        texts.add(text)
    assert len(texts) > 2


@pytest.mark.parametrize("constraint", [FILES, Constraint("files", "[]")])
@pytest.mark.parametrize(
    "text",
    [
        "FILE: a.py\nFILE\nFILES: x\n\n FILE: y\nFILE: b.md\nend",
        "FILE: a.py\nFILE: b.md\n",
        "FILE: a.py\nFILE: b.md\nFILE: c/.d\n",
        "FILE: a.py\nx",
        "FILE: a.py\nFILE: b.md",
        "FILE: a.py\nFILE: ../b.md\n",
        "FILE: a.py\nFILE:b.md\n",
        "Here:\nFILE: a.py\nFILE: b.md\n",
    ],
)
def test_the_mask_and_the_final_check_agree_on_files(guides, constraint, text):
    guide, vocabulary = guides.build(GuideSpec(as_lark(constraint)), []), guides.vocabulary
    is_admitted = all(map(guide.accept, [*vocabulary.encode(text.encode()), min(vocabulary.end_tokens)]))
    assert is_admitted == (mismatch(constraint, text) is None)


@pytest.mark.parametrize("constraint", [Constraint("regex", "a|ab"), Constraint("choice", '["", "a", "ab"]')])
def test_outlines_allows_a_match_that_goes_on_from_a_shorter_one(guides, constraint):
    _, spec = steer(None, guides.vocabulary, OUTLINES, Job((), constraint=constraint), 10)
    guide, vocabulary = guides.build(spec, []), guides.vocabulary
    assert all(map(guide.accept, [*vocabulary.encode(b"ab"), min(vocabulary.end_tokens)]))


def test_an_outlines_guide_rolls_back_exactly(guides):
    guide, vocabulary = guides.build(GuideSpec("[0-9]{3}x", outlines="regex"), []), guides.vocabulary
    before, after = vocabulary.new_masks(2)
    guide.fill_mask(before)
    assert not guide.accept(*vocabulary.encode(b"x"))
    assert all(map(guide.accept, [*vocabulary.encode(b"123x"), min(vocabulary.end_tokens)]))
    guide.rollback(len(guide.tokens))
    guide.fill_mask(after)
    assert (before == after).all()


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        ({"properties": {"age": {"type": "integer", "minimum": 0}}}, "`minimum` at #/properties/age"),
        ({"type": "array", "uniqueItems": True}, "`uniqueItems` at #"),
        ({"type": "string", "maxLength": 3, "pattern": "a"}, "`pattern` at #"),
        ({"properties": {"a": {}}, "required": ["b"]}, "`required` at #"),
    ],
)
def test_the_outlines_back_end_refuses_what_it_would_pass_over(vocabulary, schema, named):
    with pytest.raises(ConstraintError, match=named):
        steer(None, vocabulary, OUTLINES, Job((), constraint=Constraint.from_schema(schema)), 10)


def test_outlines_refuses_a_grammar(vocabulary):
    with pytest.raises(ConstraintError, match="grammar"):
        steer(None, vocabulary, OUTLINES, Job((), constraint=GBNF), 10)


def test_an_outlines_compile_is_stopped_at_its_limit(guides, monkeypatch):
    monkeypatch.setattr(compiler, "COMPILE_SECONDS", 0.5)
    with pytest.raises(ConstraintError, match=r"within 0\.5 s"):
        guides.build(GuideSpec(".{1,20000}", outlines="regex"), [])


def test_what_outlines_cannot_read_is_refused_with_its_reason(guides):
    with pytest.raises(ConstraintError, match="Unsupported"):
        guides.build(GuideSpec('{"not": {}}', outlines="json_schema"), [])


@pytest.mark.parametrize("constraint", [CHOICE, REGEX, GBNF])
async def test_a_real_model_keeps_to_each_kind_whatever_the_stop_strings(engine, constraint):
    job = Job((Message("user", "Pick one."),), Sampling(temperature=0), constraint, 40, stop=("/", "é", "."))
    chunks = [chunk async for chunk in engine.generate(job)]
    assert (chunks[-1].finish, mismatch(constraint, "".join(chunk.text for chunk in chunks))) == ("stop", None)


async def test_stock_outlines_takes_a_pass_for_every_token(engine):
    job = Job((Message("user", "Is it fine?"),), Sampling(temperature=0), PERSON, 40)
    chunks = [chunk async for chunk in engine.generate(replace(job, stock_outlines=True))]
    assert "ok" in json.loads("".join(chunk.text for chunk in chunks))
    assert chunks[-1].usage.forward_passes == chunks[-1].usage.completion_tokens
