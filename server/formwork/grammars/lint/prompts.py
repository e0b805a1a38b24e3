"""Whether the prompts that are written out still match the schema."""

import re
from collections.abc import Collection, Iterator
from typing import get_args

from formwork.ask import Level
from formwork.grammars.lint.finding import Finding
from formwork.grammars.lint.places import places_of, plan_of
from formwork.grammars.version import Role, Version

# Thai to Khmer, Chinese, Japanese and Korean set no space around a word, so their letters do not lengthen a name.
_UNSPACED = "\u0e00-\u11ff\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\uff66-\uffdc\U00020000-\U0003ffff"
_LETTER = f"[^\\W{_UNSPACED}]"
_SNAKE_CASE = re.compile(rf"(?<!{_LETTER})[a-z][a-z0-9]*(?:_[a-z0-9]+)+(?!{_LETTER})")


def prompt_findings(version: Version) -> Iterator[Finding]:
    """A derived prompt always names every field."""
    for role in get_args(Role):
        if prompt := getattr(version.definition.prompts, role):
            yield from _of_prompt(version, role, prompt)


def _of_prompt(version: Version, role: Role, prompt: str) -> Iterator[Finding]:
    file, wanted = (
        version.source.place("prompts", role),
        _fields(version, "fallback" if role == "fallback" else "primary"),
    )
    named = mentioned(prompt, wanted)
    for name, pointer in wanted.items():
        if name not in named:
            message = f"The {role} prompt does not name the field `{name}`."
            remedy = f"Name it there, spelled exactly so, or delete `prompts.{role}` to have the prompt derived."
            yield Finding("error", "prompt-lacks-field", file, pointer, message, remedy)
    known = set(
        _SNAKE_CASE.findall(" ".join([version.constraint.source, *(e.input for e in version.definition.examples)]))
    )
    for word in dict.fromkeys(_SNAKE_CASE.findall(prompt)):
        if word not in known:
            message = f"The {role} prompt names `{word}`, which is nowhere in the schema."
            yield Finding("advice", "prompt-names-other-field", file, "", message, "If it was a field, take it out.")


def _fields(version: Version, level: Level) -> dict[str, str]:
    """A pointer for each name that the model has to know: not a fixed value's, nor an object's that holds only such."""
    fixed = version.fixed(level)
    pointers = {place.pointer: place.name for place in places_of(plan_of(version.constraint_for(level)))}
    free = [pointer for pointer in pointers if pointer not in fixed]
    holders = {pointer for pointer in free if any(held.startswith(f"{pointer}/") for held in fixed)}
    hollow = {holder for holder in holders if all(p in holders for p in free if p.startswith(f"{holder}/"))}
    return {name: pointer for pointer in free if (name := pointers[pointer]) and pointer not in hollow}


def mentioned(prompt: str, names: Collection[str]) -> set[str]:
    """As whole words. The longest name wins, so 总金额 does not count as 金额, nor `order-id` as `id`."""
    options = "|".join(map(_whole_word, sorted(names, key=len, reverse=True)))
    return set(re.findall(options, prompt)) if names else set()


def _whole_word(name: str) -> str:
    opens, closes = (bool(re.match(_LETTER, edge)) for edge in (name[0], name[-1]))
    return f"(?<!{_LETTER})" * opens + re.escape(name) + f"(?!{_LETTER})" * closes
