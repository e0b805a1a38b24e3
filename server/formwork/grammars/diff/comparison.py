"""Puts a diff together from its two directions and its changes."""

from collections.abc import Iterable
from typing import get_args

from formwork.ask import Level
from formwork.constraint import Constraint
from formwork.grammars.diff.definitions import definition_changes
from formwork.grammars.diff.documents import document_outside, schema_changes
from formwork.grammars.diff.result import Change, Diff, Direction
from formwork.grammars.diff.search.solver import Clock, OutOfTimeError
from formwork.grammars.diff.texts import text_changes, text_outside
from formwork.grammars.version import Version

SECONDS = 3.0  # of processor time for each direction, and again for the list of changes


def diff_constraints(old: Constraint, new: Constraint) -> Diff:
    """Raises `ConstraintError` if either is invalid."""
    return _diff(_direction([new], old), _direction([old], new), _changes(old, new))


def diff_versions(old: Version, new: Version) -> Diff:
    """A version produces what its levels' masks allow, which hold its stamps, and reads what its constraint does."""
    changes = [*_changes(old.constraint, new.constraint), *definition_changes(old, new)]
    return _diff(_direction(_masks(new), old.constraint), _direction(_masks(old), new.constraint), changes)


def _masks(version: Version) -> Iterable[Constraint]:
    return dict.fromkeys(map(version.constraint_for, get_args(Level)))


def _diff(forward: Direction, reverse: Direction, changes: list[Change]) -> Diff:
    return Diff(forward.breaking, forward.witness, forward.reason, changes=tuple(changes), reverse=reverse)


def _direction(writers: Iterable[Constraint], reader: Constraint) -> Direction:
    clock, result = Clock(SECONDS), Direction(False)
    for writer in writers:
        outside = document_outside if writer.is_json and reader.is_json else text_outside
        try:
            found = outside(writer, reader, clock)
        except OutOfTimeError:
            return Direction(None)
        if found.breaking:
            return found
        if found.breaking is None:
            result = found
    return result


def _changes(old: Constraint, new: Constraint) -> list[Change]:
    changes: list[Change] = []
    try:
        changes += (schema_changes if old.is_json and new.is_json else text_changes)(old, new, Clock(SECONDS))
    except (OutOfTimeError, RecursionError):
        changes.append(Change("", "incomplete", "The constraints are too intricate for all changes to be listed."))
    return list(dict.fromkeys(changes))
