"""What a grammar's version makes of a request, of its prompt and of its answer."""

from dataclasses import replace

from formwork.ask import Ask, Level
from formwork.constraint import ANY_OBJECT, Constraint
from formwork.errors import RequestError
from formwork.grammars.version import Version
from formwork.job import Message
from formwork.outcome import Label, Shape
from formwork.verdict import strict
from formwork.verdict.judge import Judge, Verdict


def under(version: Version, ask: Ask) -> Ask:
    """The messages stay the caller's own, as each attempt has a prompt of its own to put before them."""
    own = ask.job.constraint
    # Under a bare name, a copy of today's schema would start to be refused when a rollout begins.
    is_the_same = ask.grammar == version.id and own is not None and _same(own, version.constraint)
    if not (own is None or is_the_same or (own == ANY_OBJECT and _top_type(version) == "object")):
        raise RequestError(
            f"A request takes one constraint, and this one has its own beside the grammar {version.name}. "
            "Leave it out, or name the exact version that has the same one.",
            "formwork.grammar",
        )
    job = replace(ask.job, constraint=version.constraint, mask_backend=version.definition.mask_backend)
    return replace(ask, job=job, grammar=version.id, grammar_hash=version.hash)


def opened_with(opening: tuple[Message, ...], messages: tuple[Message, ...], raw: bool) -> tuple[Message, ...]:
    """A raw prompt has no roles, so there each example is its input with the answer on the next line."""
    if not raw:
        return (*opening, *messages)
    before = "".join(turn.content + ("\n" if turn.role == "user" else "\n\n") for turn in opening)
    return (replace(messages[0], content=before + messages[0].content),)


def verdict_with_stamps(version: Version, level: Level, judge: Judge, text: str, repair: bool) -> Verdict | None:
    """For a model that no mask made write the stamps. None if the text holds no document that lacks them."""
    found = Judge(Constraint.from_schema({"type": _top_type(version)})).verdict(text, repair)
    if found.passed is None:
        return None
    stamped = version.stamped(found.passed, level)
    if strict.parse(stamped) == strict.parse(found.passed):
        return None
    verdict = judge.verdict(stamped, repair)
    if found.label is Label.OK:
        return verdict
    return replace(found, detail=verdict.detail or found.detail, passed=verdict.passed, adjusted=verdict.adjusted)


def last_objection(version: Version, level: Level, grounding: str, text: str) -> Verdict | None:
    """For a text that fits the level's schema, so that nothing rests on the rewriting that made that schema."""
    if pointers := version.wrongly_set(text, level):  # in a branch of `anyOf` that does not declare it, say
        return Verdict(Label.SCHEMA_MISMATCH, Shape.OTHER, f"At {pointers[0]}: it may not be set")
    as_written = Judge(version.constraint, grounding).as_it_stands(text)
    return as_written if as_written.passed is None else None


def _same(one: Constraint, other: Constraint) -> bool:
    return one == other or (one.is_json and other.is_json and one.schema == other.schema)


def _top_type(version: Version) -> object:
    schema = version.constraint.schema if version.constraint.is_json else None
    return schema.get("type", "object" if "properties" in schema else "array") if isinstance(schema, dict) else None
