"""The files that a suite can be: JSON Lines, CSV, or a folder of schemas."""

import csv
import io
import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from formwork.bench.errors import SuiteError
from formwork.verdict import strict

Row: TypeAlias = dict[str, Any]

FIELD_PREFIX = "expected."
_ANY_INSTANCE = "Write one realistic example."
_QUESTION_COLUMNS = {"input", "messages", "prompt"}
_JSON_COLUMNS = ("schema", "choice", "files", "examples", "messages", "prompt", "versions")


@dataclass(frozen=True)
class Source:
    """One case, yet to be read, so that a bad one does not hide the next."""

    place: str
    id: str  # if the case gives none
    task: str  # likewise
    read: Callable[[], Row]
    is_cells: bool = False  # every value was text, so `expected` is yet to be parsed


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SuiteError(f"Cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SuiteError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None


def parse_json(text: str, what: str) -> Any:
    try:
        strict.parse(text)  # which refuses NaN, a repeated key and half a surrogate pair
        return json.loads(text)
    except strict.ParseError as error:
        raise SuiteError(f"{what} is not JSON: {str(error).replace('line 1 column', 'column')}") from None


def jsonl_rows(path: Path) -> Iterator[Source]:
    text = read_text(path)
    if text.lstrip().startswith("["):
        raise SuiteError(f"{path}:1: this is a JSON array; write one case to a line, as `jq -c '.[]'` does")
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield Source(f"{path}:{number}", f"line-{number}", path.stem, partial(_object, line))


def schema_files(folder: Path) -> Iterator[Source]:
    """A subfolder is a task."""
    for path in sorted(folder.rglob("*.json")):
        name = path.relative_to(folder)
        if not any(part.startswith(".") for part in name.parts):
            task = name.parent.as_posix() if name.parent.name else folder.resolve().name
            yield Source(str(path), name.with_suffix("").as_posix(), task, partial(_bare_schema, path))


def csv_rows(path: Path) -> Iterator[Source]:
    text = read_text(path)
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    delimiter, header_line, header = _header(path, text)
    for number, cells in _records(path, text, delimiter, strictly=True):
        if number > header_line and any(cell.strip() for cell in cells):
            yield Source(f"{path}:{number}", f"line-{number}", path.stem, partial(_named, header, cells), True)


def _object(line: str) -> Row:
    row = parse_json(line, "the line")
    if not isinstance(row, dict):
        raise SuiteError("each line must be a JSON object")
    return row


def _bare_schema(path: Path) -> Row:
    return {"schema": parse_json(read_text(path), "the file"), "input": _ANY_INSTANCE}


def _records(path: Path, text: str, delimiter: str, strictly: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=strictly, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise SuiteError(f"{path}:{number}: a quote is out of place or never closed ({error})") from None


def _header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The first row that names the question's column, under whichever delimiter splits it most."""
    found = []
    for delimiter in ",;\t|":
        rows = ((number, list(map(_column, cells))) for number, cells in _records(path, text, delimiter, False))
        if header := next((row for row in rows if _QUESTION_COLUMNS.intersection(row[1])), None):
            found.append((delimiter, *header))
    if not found:
        raise SuiteError(f"{path}:1: no header row has a column `input`")
    delimiter, number, names = min(found, key=lambda candidate: (candidate[1], -len(candidate[2])))
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise SuiteError(f"{path}:{number}: the column `{repeated[0]}` comes twice")
    return delimiter, number, names


def _column(heading: str) -> str:
    name, dot, field = heading.strip().partition(".")
    return name.lower().replace(" ", "_") + dot + field


def _named(header: list[str], cells: list[str]) -> Row:
    if any(cell.strip() for cell in cells[len(header) :]):
        raise SuiteError(f"the row has {len(cells)} cells and the header {len(header)}; quote a cell with a delimiter")
    given = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    row: Row = {name: cell for name, cell in given.items() if cell.strip() or name.startswith(FIELD_PREFIX)}
    if "input" in header:  # then `prompt` is a column of the user's own, and not the ledger's
        row.pop("prompt", None)
    return row | {name: parse_json(row[name], f"`{name}`") for name in _JSON_COLUMNS if name in row}
