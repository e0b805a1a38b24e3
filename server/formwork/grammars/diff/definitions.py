"""What changed between two versions besides the constraint."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, get_args

from jsonschema_rs.canonical.json import to_string as canonical_text

from formwork.grammars.diff.result import Change, listing, shown
from formwork.grammars.version import Role, Version

QUOTED_LINES = 2  # of a prompt
SETTINGS = ("model", "revision", "max_tokens", "mask_backend")


def definition_changes(old: Version, new: Version) -> Iterator[Change]:
    yield from _prompt_changes(old, new)
    before, after = (version.definition.model_dump(mode="json") for version in (old, new))
    yield from _example_changes(before["examples"], after["examples"])
    for key, name in (("rules", "rule"), ("repairs", "repair")):
        yield from _list_changes(name, before[key], after[key])
    if not _is_same(before["default"], after["default"]):
        yield Change("", "default", f"The default answer changed{_moves(before['default'], after['default'])}")
    settings = [(key, key, before[key], after[key]) for key in SETTINGS]
    for table in ("floor", "stamps"):
        settings += [(table, f"{table}.{key}", held, after[table][key]) for key, held in before[table].items()]
    for kind, name, was, now in settings:
        if not _is_same(*(sorted(value) if isinstance(value, list) else value for value in (was, now))):
            yield Change("", kind, f"`{name}` changed from {shown(was)} to {shown(now)}")


def _is_same(one: Any, other: Any) -> bool:
    return canonical_text(one) == canonical_text(other)


def _prompt_changes(old: Version, new: Version) -> Iterator[Change]:
    """Of the prompts as the model sees them. Roles whose prompts changed in the same way share a line."""
    roles: dict[str, list[str]] = {}
    for role in get_args(Role):
        before, after = (_lines(version, role) for version in (old, new))
        if before != after:
            roles.setdefault(_edits(before, after), []).append(role)
    for edits, names in roles.items():
        subject = f"{', '.join(names[:-1])} and {names[-1]} prompts" if names[1:] else f"{names[0]} prompt"
        yield Change("", "prompt", f"The {subject} changed: {edits}")


def _lines(version: Version, role: Role) -> list[str]:
    """A derived prompt names the stamp, which differs in every version."""
    stamp = shown(version.schema_version) if version.definition.stamps.schema_version else None
    prompt = version.prompt(role)
    return (prompt.replace(f"({stamp})", "(the version)") if stamp else prompt).splitlines()


def _edits(before: list[str], after: list[str]) -> str:
    edits = [edit for edit in SequenceMatcher(None, before, after).get_opcodes() if edit[0] != "equal"]
    lost = [line for _, start, end, _, _ in edits for line in before[start:end]]
    gained = [line for _, _, _, start, end in edits for line in after[start:end]]
    return "; ".join(
        f"{verb} {listing(lines, QUOTED_LINES)}" for verb, lines in (("lost", lost), ("gained", gained)) if lines
    )


def _example_changes(before: list[Any], after: list[Any]) -> Iterator[Change]:
    was, now = ({example["input"]: example["output"] for example in examples} for examples in (before, after))
    changes = [f"Example removed: {shown(text)}" for text in was if text not in now]
    changes += [f"Example added: {shown(text)}" for text in now if text not in was]
    changes += [
        f"The answer to the example {shown(text)} changed{_moves(was[text], now[text])}"
        for text in now
        if text in was and not _is_same(was[text], now[text])
    ]
    if not changes and not _is_same(before, after):
        changes = ["The examples come in another order"]
    return (Change("", "example", message) for message in changes)


def _list_changes(name: str, before: list[Any], after: list[Any]) -> Iterator[Change]:
    for verb, ours, theirs in (("removed", before, after), ("added", after, before)):
        for entry in ours:
            if entry not in theirs:
                given = {key: value for key, value in entry.items() if value is not None}
                yield Change(
                    "", name, f"{name.title()} {verb}: {', '.join(f'{k} {shown(v)}' for k, v in given.items())}"
                )


def _moves(before: Any, after: Any) -> str:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return f" from {shown(before)} to {shown(after)}"
    names = [
        name for name in before | after if name not in before.keys() & after or not _is_same(before[name], after[name])
    ]
    return f" in {listing(names)}"
