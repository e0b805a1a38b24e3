"""A schema or a version in a file that is named on the command line, and need not be in the registry."""

from pathlib import Path

from formwork.errors import GrammarFileError
from formwork.grammars.loading import load_version, schema_in, version_from
from formwork.grammars.source import Source, read_source
from formwork.grammars.version import Version

MAX_BYTES = 16 << 20
_CONSTRAINT_KEYS = {"schema", "regex", "choice", "lark", "gbnf", "files"}


def names_file(argument: str) -> bool:
    """Else it names a grammar of the registry."""
    return Path(argument).suffix.lower() in (".json", ".yaml", ".yml") or Path(argument).is_file()


def load_file(path: Path) -> tuple[Version, bool]:
    """The version, and whether the file holds a bare schema."""
    source = read_source(path, path.resolve().parent, MAX_BYTES)
    value = schema_in(source)
    if not isinstance(value, dict | bool):
        raise GrammarFileError(source.place(), "a schema is an object or a boolean")
    if path.suffix.lower() in (".yaml", ".yml") and isinstance(value, dict) and _CONSTRAINT_KEYS & value.keys():
        return load_version(path, path.absolute().parent.parent.resolve()), False
    return version_from(path.stem, "file", {"schema": value}, Source(path, "", {"schema": source})), True
