"""The expected answer of a CSV row: one cell of JSON, or a column `expected.NAME` for each field."""

from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any

from formwork.bench.errors import SuiteError
from formwork.bench.suite.sources import FIELD_PREFIX, Row, parse_json
from formwork.constraint import Constraint
from formwork.verdict.dialect import json_pointer
from formwork.verdict.schema import validator_for


def expected_in(row: Row, constraint: Constraint, ignored: Container[str]) -> Any:
    cells = {name.removeprefix(FIELD_PREFIX): cell.strip() for name, cell in row.items() if _is_field(name)}
    cells = {name: cell for name, cell in cells.items() if name not in ignored}
    if not any(cells.values()):
        whole = row.get("expected")
        return parse_json(whole, "`expected`") if whole and constraint.is_json else whole
    schema = constraint.is_json and constraint.schema
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if "expected" in row or not properties:
        raise SuiteError(f"`{FIELD_PREFIX}` columns need a schema with `properties`, and no column `expected`")
    folded = {name.casefold(): name for name in properties}
    cells = {name if name in properties else folded.get(name.casefold(), name): cell for name, cell in cells.items()}
    if unknown := cells.keys() - properties.keys():
        raise SuiteError(f"the schema has no property {min(unknown)!r} for the column `{FIELD_PREFIX}{min(unknown)}`")
    return {name: value for name, cell in cells.items() for value in _value(name, cell, constraint)}


def _is_field(column: str) -> bool:
    return column.startswith(FIELD_PREFIX)


def _value(name: str, cell: str, constraint: Constraint) -> list[Any]:
    """The first reading that the property takes, so `007` stays text where text is wanted. Empty may mean absent."""
    at = json_pointer(("properties", name))
    for value in _readings(cell):
        if (violation := validator_for(constraint).violation(value, grounding=cell, at=at)) is None:
            return [value]
    if cell and violation:
        raise SuiteError(f"{cell!r} does not fit the property {name!r}: {violation.message}; write it as JSON would")
    return []


def _readings(cell: str) -> Iterator[Any]:
    yield cell or None
    with suppress(SuiteError):
        yield parse_json(cell.lower() if cell.lower() in ("true", "false") else cell, "the cell")
