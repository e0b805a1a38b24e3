"""Runaways and closing, over the real guide. A script or random logits stand in for the model."""

import json
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest

from benchmarks.closing import outcome
from benchmarks.random_model import SETTINGS, ChoosingDecoder, answer, random_logits
from formwork.constraint import Constraint
from formwork.engine.decoder import DecodeRequest
from formwork.engine.steering.steer import steer
from formwork.guide.closing import closer
from formwork.guide.closing.closer import BudgetError
from formwork.guide.factory import GuideFactory
from formwork.job import Job, Message, Sampling
from formwork.verdict.formats import mismatch

TEXT, WORDS = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
PROSE = " ".join(f"chapter{n} goes on" for n in range(200))


def record(optional=(), **properties):
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


STORY = record(story=TEXT, author=TEXT, year={"type": "integer"}, happy={"type": "boolean"})
STORY_VALUES = {'"story"': json.dumps(PROSE), '"author"': '"Jane Doe"', '"year"': "1984", '"happy"': "true"}
TREE = {"anyOf": [record(left={"$ref": "#"}, right={"$ref": "#"}), record(negated={"$ref": "#"}), record(leaf=TEXT)]}
HARD_TO_END = [
    STORY,
    TREE,
    True,
    {"type": "integer", "minimum": 123456, "multipleOf": 7},
    record(**{name: {"type": "string", "format": name} for name in ("date-time", "email", "uuid", "uri", "ipv4")}),
    record(a=TEXT | {"pattern": "needle"}, b=TEXT | {"pattern": r"^.+\.json$"}, c=TEXT | {"minLength": 300}),
    record(optional="abd", a=WORDS, b=record(x=TEXT), c={"enum": ["中文", "a\nb"]}, d=WORDS | {"minItems": 90}),
    WORDS | {"minItems": 4, "uniqueItems": True},
    WORDS | {"contains": {"const": "admin"}},
    {"type": "object", "minProperties": 3, "additionalProperties": {"type": "number", "exclusiveMinimum": 0.5}},
    {"type": "object", "minProperties": 2, "patternProperties": {"^x-[a-z]+$": TEXT}, "additionalProperties": False},
    {"oneOf": [{"type": "object"}, {"type": "object", "properties": {"a": TEXT}}]},
    {"type": "array", "prefixItems": [{"const": {"a": [1]}}, TEXT], "minItems": 3, "items": STORY},
]
OTHER_KINDS = [
    Constraint("regex", r"[a-z ]+@[a-z]+\.(com|org)"),
    Constraint("regex", "(?s).*THE END"),
    Constraint("choice", '["a long first option", "b/c"]'),
    Constraint("gbnf", 'root ::= sum ";"\nsum ::= [0-9]+ | "(" sum "+" sum ")"'),
    Constraint("lark", 'start: "SELECT " NAME ("," NAME)* " FROM " NAME\nNAME: /[a-z]+/'),
    Constraint("files", '["a.py", "docs/b.md"]'),
]


@pytest.fixture(scope="module")
def guides(vocabulary):
    return GuideFactory(vocabulary)


@pytest.fixture(scope="module")
def writer(guides):
    """A model that follows the last cue in its answer with that cue's text, and otherwise takes the shortest way on."""
    vocabulary = guides.vocabulary

    def make(script, tokens_per_update=1):
        def choose(text, allowed):
            at, cue = max((text.rfind(cue.encode()), cue) for cue in script)
            written, wanted = text[at + len(cue.encode()) :].lstrip(b": "), script[cue].encode()
            rest = wanted[len(written) :] if at >= 0 and wanted.startswith(written) else b""
            ways = (rest[:40], rest[:1], b":", b"}", b",", b'"', b"{")
            tokens = [*(vocabulary.encode(way)[0] for way in ways if way), *vocabulary.end_tokens, allowed[0]]
            return int(next(token for token in tokens if token in allowed))

        return ChoosingDecoder(guides, choose, tokens_per_update)

    return make


def job_for(schema, budget, on_length="close"):
    constraint = schema if isinstance(schema, Constraint) else Constraint.from_schema(schema)
    return Job((Message("user", "Go on."),), constraint=constraint, max_tokens=budget, on_length=on_length)


def listed(update):
    return {adjustment.pointer: adjustment.reason for adjustment in update.adjusted}


@pytest.mark.parametrize("schema", HARD_TO_END)
async def test_random_logits_always_end_in_a_valid_document(guides, schema):
    for seed, (spare, hurry) in enumerate([(0, 0.0), (9, 0.5), (40, 0.0), (40, 0.3), (70, 0.7)]):
        decoder = ChoosingDecoder(guides, random_logits(guides.vocabulary, seed, hurry))
        result, text = await outcome(decoder, Constraint.from_schema(schema), max(spare, 1))
        assert result == "valid", text


@pytest.mark.parametrize("constraint", OTHER_KINDS, ids=lambda constraint: constraint.kind)
async def test_random_logits_end_validly_under_the_other_kinds(guides, constraint):
    for seed in range(4):
        text, last = await answer(
            ChoosingDecoder(guides, random_logits(guides.vocabulary, seed)), job_for(constraint, 24 + seed)
        )
        assert (last.finish, mismatch(constraint, text)) == ("stop", None)
        assert last.usage.completion_tokens <= 24 + seed


async def test_a_cut_is_reported_unless_closing_is_asked_for(writer):
    _, last = await answer(writer(STORY_VALUES), job_for(STORY, 80, "report"))
    assert (last.finish, last.usage.completion_tokens, last.adjusted) == ("length", 80, ())


async def test_a_long_value_is_shortened_and_the_model_still_writes_the_later_ones(writer):
    text, last = await answer(writer(STORY_VALUES), job_for(STORY, 80))
    story, *others = json.loads(text).values()
    assert PROSE.startswith(story) and len(story) > 120
    assert others == ["Jane Doe", 1984, True]
    assert listed(last) == {"/story": "shortened to fit the token budget"}
    assert last.usage.completion_tokens <= 80 and last.usage.discarded_tokens > 0


async def test_every_value_that_differs_from_the_models_own_is_listed_at_every_budget(writer):
    script = STORY_VALUES | {'"story"': '"A fox ran into 森林 and said \\"hello\\" twice"'}
    whole, last = await answer(writer(script), job_for(STORY, 200, "report"))
    for budget in range(16, last.usage.completion_tokens):
        text, cut = await answer(writer(script), job_for(STORY, budget))
        changed = {f"/{name}" for name, value in json.loads(text).items() if value != json.loads(whole)[name]}
        assert changed <= listed(cut).keys()
        assert json.loads(whole)["story"].startswith(json.loads(text)["story"])


async def test_an_answer_that_fits_exactly_is_unchanged_and_nothing_is_listed(writer):
    model = writer(STORY_VALUES | {'"story"': '"A fox ran."'})
    whole, last = await answer(model, job_for(STORY, 200, "report"))
    text, closed = await answer(model, job_for(STORY, last.usage.completion_tokens))
    assert (text, closed.finish, closed.adjusted, closed.usage) == (whole, "stop", (), last.usage)


async def test_a_list_is_cut_between_items(writer):
    words = [f"word number {n}" for n in range(100)]
    for budget in range(40, 48):
        text, last = await answer(writer({'"words"': json.dumps(words)}), job_for(record(words=WORDS), budget))
        kept = json.loads(text)["words"]
        assert kept and kept == words[: len(kept)]
        assert list(listed(last)) == ["/words"]


async def test_an_object_that_loses_optional_properties_is_listed(writer):
    schema = record(inner=record(optional=["b"], a=TEXT, b=TEXT))
    _, last = await answer(writer({'"a"': json.dumps(PROSE)}), job_for(schema, 40))
    assert listed(last).keys() == {"/inner/a", "/inner"}


async def test_each_named_file_gets_a_share_of_the_budget(writer):
    model = writer({"FILE: a.py\n": PROSE, "FILE: docs/b.md\n": "Read me"})
    text, last = await answer(model, job_for(OTHER_KINDS[-1], 80))
    assert "chapter3" in text and "docs/b.md\nRead me" in text
    assert "/a.py" in listed(last)


async def test_a_budget_too_small_is_refused_with_the_number_that_is_enough(writer):
    with pytest.raises(BudgetError) as refusal:
        await answer(writer(STORY_VALUES), job_for(STORY, 5))
    needed = refusal.value.needed
    assert f"{needed} tokens" in str(refusal.value)
    assert (await answer(writer(STORY_VALUES), job_for(STORY, needed)))[1].finish == "stop"
    with pytest.raises(BudgetError):
        await answer(writer(STORY_VALUES), job_for(STORY, needed - 1))


async def test_a_schema_that_demands_a_huge_document_is_refused_too(writer):
    with pytest.raises(BudgetError):
        await answer(writer({"[": ""}), job_for(WORDS | {"minItems": 10**6}, 500))


CYCLES = [
    (TEXT, '"' + "round and round " * 500),
    (WORDS, "[" + '"wave", "foam", ' * 500),
    ({"type": "number"}, "0." + "142857" * 500),
]


@pytest.mark.parametrize(("schema", "cycle"), CYCLES, ids=["string", "array", "number"])
async def test_a_runaway_ends_the_attempt_or_is_steered_out_of(writer, schema, cycle):
    model, schema = writer({'"first"': cycle, '"author"': '"Jane Doe"'}), record(first=schema, author=TEXT)
    _, stopped = await answer(model, job_for(schema, 2000, "report"))
    assert stopped.finish == "runaway" and "/first" in stopped.detail and stopped.usage.completion_tokens < 120
    text, closed = await answer(model, job_for(schema, 2000))
    assert (closed.finish, json.loads(text)["author"]) == ("stop", "Jane Doe")
    assert listed(closed) == {"/first": "shortened to end a runaway"}


async def test_optional_properties_after_a_runaway_are_left_to_the_model(writer):
    model = writer({'"first"': CYCLES[0][1], 'round"': ', "rest": true', 'and"': ', "rest": true'})
    text, last = await answer(model, job_for(record(optional=["rest"], first=TEXT, rest={"type": "boolean"}), 2000))
    assert json.loads(text)["rest"] is True
    assert list(listed(last)) == ["/first"]


@pytest.mark.parametrize("on_length", ["report", "close"])
@pytest.mark.parametrize("story", [json.dumps(PROSE), CYCLES[0][1]], ids=["long", "cycle"])
async def test_how_many_tokens_come_at_a_time_changes_nothing(writer, story, on_length):
    results = set()
    for tokens_per_update in (1, 7, 48):
        model = writer(STORY_VALUES | {'"story"': story}, tokens_per_update)
        text, last = await answer(model, job_for(STORY, 150, on_length))
        results.add((text, last.finish, last.adjusted, last.usage.completion_tokens))
    assert len(results) == 1


async def test_a_closed_answer_still_streams(writer):
    model = writer(STORY_VALUES)
    decoder, spec = steer(model, model.vocabulary, SETTINGS, job_for(STORY, 120), 120)
    sizes = [len(update.tokens) async for update in decoder.decode(DecodeRequest([0], Sampling(), 120, spec))]
    assert sum(sizes[:60]) >= 44


async def test_a_real_model_is_closed_within_its_budget(engine):
    job = replace(job_for(STORY, 24), sampling=Sampling(temperature=0))
    chunks = [chunk async for chunk in engine.generate(job)]
    assert json.loads("".join(chunk.text for chunk in chunks)).keys() == STORY["properties"].keys()
    assert chunks[-1].finish == "stop" and chunks[-1].adjusted and chunks[-1].usage.completion_tokens <= 24


@pytest.mark.parametrize("searches", [1, 3, 10])
async def test_an_answer_is_ended_validly_when_the_time_for_endings_runs_out(guides, monkeypatch, searches):
    readings = count()
    monkeypatch.setattr(closer, "time", SimpleNamespace(thread_time=lambda: 1e9 + next(readings)))
    monkeypatch.setattr(closer, "SECONDS", searches - 0.5)
    decoder, constraint = ChoosingDecoder(guides, random_logits(guides.vocabulary, 0)), Constraint.from_schema(STORY)
    text, last = await answer(decoder, Job((), constraint=constraint, max_tokens=80, on_length="close"))
    assert (last.finish, list(json.loads(text))) == ("stop", STORY["required"])
    assert last.adjusted and next(readings) == 2 * searches
