"""One version of a grammar: all that changes together."""

import hashlib
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

from formwork.ask import Level
from formwork.constraint import Constraint
from formwork.grammars import fields
from formwork.grammars.definition import Definition
from formwork.grammars.prompt import shown
from formwork.grammars.source import Source
from formwork.job import Message
from formwork.verdict import strict

Role: TypeAlias = Literal["primary", "stricter", "fallback"]

_CURT = "Reply with the answer alone: no explanation, no code fence."


@dataclass(frozen=True, eq=False)
class Version:
    name: str
    label: str  # its file's name, such as `v2`
    definition: Definition
    constraint: Constraint  # what every answer fits, whichever level gives it
    unset: Mapping[str, Any]  # by pointer, the one value that the fallback may give a field that sets off an action
    schema_version: str | int  # as it is stamped
    content: str  # the definition as JSON, with its included files and without layout or comments
    source: Source

    @property
    def id(self) -> str:
        return f"{self.name}@{self.label}"

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256(self.content.encode()).hexdigest()[:16]

    def stamps(self, level: Level) -> dict[str, Any]:
        """The stamped values, by pointer."""
        stamps = self.definition.stamps
        values = ((stamps.schema_version, self.schema_version), (stamps.level, level))
        return {pointer: value for pointer, value in values if pointer}

    def fixed(self, level: Level) -> dict[str, Any]:
        """The values that are not the model's to choose, by pointer."""
        return {**self._unset_at(level), **self.stamps(level)}

    def constraint_for(self, level: Level) -> Constraint:
        """`constraint` with the fixed values written in. It is that level's mask, and part of its final check."""
        return self._narrowed[level]

    def prompt(self, role: Role, *, show_schema: bool = True) -> str:
        """The system prompt: the one written out, or else one derived from the instruction and the constraint."""
        prompts = self.definition.prompts
        written: str | None = getattr(prompts, role)
        if written:
            return written.strip()
        if role == "stricter":
            return f"{self.prompt('primary', show_schema=show_schema)}\n\n{_CURT}".strip()
        task = self.definition.instruction or prompts.primary or ""
        return f"{task.strip()}\n\n{shown(self.constraint_for(role)) if show_schema else ''}".strip()

    def opening(self, level: Level, *, stricter: bool = False, show_schema: bool = True) -> tuple[Message, ...]:
        """The prompt and the examples, which go before the caller's messages."""
        role: Role = "fallback" if level == "fallback" else "stricter" if stricter else "primary"
        prompt = self.prompt(role, show_schema=show_schema)
        return (Message("system", prompt), *self._examples[level]) if prompt else self._examples[level]

    @cached_property
    def default_text(self) -> str | None:
        return None if self.definition.default is None else self.text_of(self.definition.default, "default")

    def text_of(self, document: Any, level: Level = "primary") -> str:
        """An example's output or the default, as that level would deliver it."""
        if not self.constraint.is_json:
            return document if isinstance(document, str) else strict.serialise(document)
        document = deepcopy(document)
        for pointer, value in self._unset_at(level).items():
            for holder, key in fields.present(document, pointer):
                holder[key] = value
        return self.stamped(strict.serialise(document), level)

    def stamped(self, text: str, level: Level) -> str:
        """A JSON document with the stamps of this level in it."""
        if not (stamps := self.stamps(level)):
            return text
        document = strict.parse(text)
        for pointer, value in stamps.items():
            fields.put(document, self.constraint.schema, pointer, value)
        return strict.serialise(document)

    def wrongly_set(self, text: str, level: Level) -> list[str]:
        """The fields of `unset` that a document sets and this level may not."""
        unset = self._unset_at(level)
        document = strict.parse(text) if unset else None
        return [at for at in unset if any(holder[key] != unset[at] for holder, key in fields.present(document, at))]

    def _unset_at(self, level: Level) -> Mapping[str, Any]:
        return self.unset if level in ("fallback", "default") else {}

    @cached_property
    def _narrowed(self) -> dict[Level, Constraint]:
        levels: tuple[Level, ...] = get_args(Level)
        return {level: fields.with_fixed(self.constraint, self.fixed(level), self.stamps(level)) for level in levels}

    @cached_property
    def _examples(self) -> dict[Level, tuple[Message, ...]]:
        return {level: tuple(self._turns(level)) for level in get_args(Level)}

    def _turns(self, level: Level) -> Iterator[Message]:
        for example in self.definition.examples:
            yield Message("user", example.input)
            yield Message("assistant", self.text_of(example.output, level))
