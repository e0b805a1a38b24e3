"""Checks the fields that stamps and the floor name. A misspelt one would otherwise guard nothing, and say nothing."""

from collections.abc import Sequence
from typing import Any, get_args

from formwork.ask import Level
from formwork.constraint import Constraint
from formwork.errors import GrammarFileError
from formwork.grammars import fields
from formwork.grammars.definition import Definition
from formwork.grammars.source import Source, Step
from formwork.verdict import strict

_LEVELS = get_args(Level)
_NOT_SET: tuple[Any, ...] = (False, None, [], "", 0)


class NamedFields:
    def __init__(self, constraint: Constraint, source: Source) -> None:
        self._constraint = constraint
        self._source = source

    def check_stamps(self, definition: Definition, label: str) -> str | int:
        """Gives the value for `schema_version`: the label, or its number if the field takes no such text."""
        stamps = definition.stamps
        if stamps.level and stamps.level == stamps.schema_version:
            raise GrammarFileError(self._source.place("stamps", "level"), "each stamp needs a field of its own")
        if stamps.level and set(self._fitting(stamps.level, _LEVELS, "stamps", "level")) != set(_LEVELS):
            raise self._refusal(stamps.level, " and ".join(map(strict.serialise, _LEVELS)), "stamps", "level")
        if not stamps.schema_version:
            return label
        number = label.removeprefix("v")
        values = [label, *([int(number)] if number.isdecimal() else []), number]
        value: str | int = self._first_fit(stamps.schema_version, values, "stamps", "schema_version")
        return value

    def check_floor(self, definition: Definition) -> dict[str, Any]:
        """Gives the value that each field of `never_set` is held to."""
        floor = definition.floor
        for key, pointers in (("must_keep", floor.must_keep), ("escalation", floor.escalation)):
            for index, pointer in enumerate(pointers):
                self._declarations(pointer, "floor", key, index)
        if isinstance(floor.never_set, dict):
            given = floor.never_set.items()
            return {
                pointer: self._first_fit(pointer, [value], "floor", "never_set", pointer) for pointer, value in given
            }
        listed = enumerate(floor.never_set)
        return {pointer: self._first_fit(pointer, _NOT_SET, "floor", "never_set", at) for at, pointer in listed}

    def _declarations(self, pointer: str, *steps: Step) -> list[Any]:
        found = fields.declarations(self._constraint.schema, pointer) if self._constraint.is_json else []
        if not found:
            raise GrammarFileError(self._source.place(*steps), f"the schema declares no field at {pointer}")
        return found

    def _first_fit(self, pointer: str, values: Sequence[Any], *steps: Step) -> Any:
        for value in values:
            if self._fitting(pointer, [value], *steps):
                return value
        raise self._refusal(pointer, " or ".join(map(strict.serialise, values)), *steps)

    def _fitting(self, pointer: str, values: Sequence[Any], *steps: Step) -> list[Any]:
        declared = self._declarations(pointer, *steps)
        return [value for field in declared for value in fields.admitted(self._constraint, field, values)]

    def _refusal(self, pointer: str, values: str, *steps: Step) -> GrammarFileError:
        return GrammarFileError(self._source.place(*steps), f"the field at {pointer} must be able to hold {values}")
