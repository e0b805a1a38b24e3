"""From a version's file to a version that is known to be usable."""

import json
import re
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from formwork.constraint import Constraint, Kind
from formwork.errors import ConstraintError, GrammarFileError
from formwork.grammars import fields
from formwork.grammars.definition import Definition
from formwork.grammars.named_fields import NamedFields
from formwork.grammars.source import Source, Step, read_source
from formwork.grammars.version import Version
from formwork.verdict import strict
from formwork.verdict.dialect import APPLICATORS, BY_NAME
from formwork.verdict.formats import mismatch
from formwork.verdict.schema import validator_for

NAME = re.compile(r"\w[\w.-]{0,63}")

_KINDS: dict[str, Kind] = {kind.removeprefix("json_"): kind for kind in get_args(Kind)}
_INCLUDED = {"schema": re.compile(r".*", re.DOTALL), "lark": re.compile(r"\S+\.lark"), "gbnf": re.compile(r"\S+\.gbnf")}
_HOLD_BY_NAME = BY_NAME | {"$defs", "definitions"}
_BLAMED = re.compile(r" at #((?:/\S*[^\s:,.])?)")


def load_version(path: Path, root: Path) -> Version:
    """Raises `GrammarFileError`. Examples and the default are left to lint, which can then report them all."""
    try:
        return _loaded(read_source(path, root), root)
    except RecursionError:  # by way of aliases, or in an included file
        raise GrammarFileError(f"{path}:1", "its values are nested too deeply") from None


def _loaded(source: Source, root: Path) -> Version:
    table = source.value()
    if not isinstance(table, dict):
        raise GrammarFileError(source.place(), "a version is a table of keys, such as `schema:` and `instruction:`")
    included: dict[Step, Source] = {}
    for key, file_name in _INCLUDED.items():
        if isinstance(table.get(key), str) and file_name.fullmatch(table[key]):
            included[key] = _included(source, key, table[key], root)
            table[key] = schema_in(included[key]) if key == "schema" else included[key].text
    _spell_out_null(table.get("schema"))
    return version_from(source.path.parent.name, source.path.stem, table, replace(source, included=included))


def restore_version(version_id: str, content: str) -> Version:
    """From the `content` of a version that was served."""
    name, _, label = version_id.partition("@")
    return version_from(name, label, json.loads(content), Source(Path(version_id), content))


def blamed_steps(error: ConstraintError) -> list[str]:
    """The way to the part of a schema that a refusal names."""
    blamed = _BLAMED.search(str(error))
    return fields.steps_of(blamed[1]) if blamed else []


def _spell_out_null(schema: Any) -> None:
    """In `type: [string, null]`, YAML reads a value where the name of a type is meant."""
    if isinstance(schema, list):
        for each in schema:
            _spell_out_null(each)
    elif isinstance(schema, dict):
        for key, member in schema.items():
            if key == "type" and (member is None or isinstance(member, list)):
                schema[key] = "null" if member is None else ["null" if name is None else name for name in member]
            elif key in _HOLD_BY_NAME and isinstance(member, dict):
                _spell_out_null(list(member.values()))
            elif key in APPLICATORS:
                _spell_out_null(member)


def _included(source: Source, key: str, name: str, root: Path) -> Source:
    if not NAME.fullmatch(name):
        raise GrammarFileError(source.place(key), f"`{key}` is written out, or is the name of a file beside this one")
    try:
        return read_source(source.path.with_name(name), root)
    except GrammarFileError as error:
        raise GrammarFileError(source.place(key), f"`{key}` names a file, {error}") from None


def schema_in(source: Source) -> Any:
    """JSON gets a parser of its own, as YAML's refuses an escaped emoji."""
    if source.path.suffix.lower() != ".json":
        return source.value()
    try:
        schema = json.loads(source.text)
        strict.parse(source.text)
    except json.JSONDecodeError as error:
        raise GrammarFileError(f"{source.path}:{error.lineno}", f"it is not JSON: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        source.value()  # which knows the line of a key that appears twice
        raise GrammarFileError(f"{source.path}:1", str(error)) from None
    return schema


def version_from(name: str, label: str, table: dict[str, Any], source: Source) -> Version:
    table = {key: value for key, value in sorted(table.items()) if value is not None}
    definition = _definition(table, source)
    constraint = _constraint(table, source)
    checker = NamedFields(constraint, source)
    schema_version = checker.check_stamps(definition, label)
    content = json.dumps({key: value for key, value in table.items() if key != "description"}, ensure_ascii=False)
    return Version(
        name, label, definition, constraint, checker.check_floor(definition), schema_version, content, source
    )


def _definition(table: dict[str, Any], source: Source) -> Definition:
    try:
        definition = Definition.model_validate(table)
    except ValidationError as error:
        problem = max(error.errors(), key=lambda each: (each["type"] == "extra_forbidden", len(each["loc"])))
        steps = [step for step in problem["loc"] if "[" not in str(step)]  # not the names of a union's types
        reason = problem["msg"]
        if problem["type"] == "extra_forbidden":
            known = [field.alias or key for key, field in Definition.model_fields.items()] if len(steps) == 1 else []
            reason = "no such key" + "".join(
                f"; is `{key}` meant?" for key in get_close_matches(str(steps[0]), known, 1)
            )
        elif problem["type"] == "string_type":
            reason = "it must be text; put it in quotes"
        elif problem["type"] == "string_pattern_mismatch":
            reason = "a field is named by a pointer, such as /total" if str(problem["input"]).strip() else "it is empty"
        raise GrammarFileError(source.place(*steps), f"`{'.'.join(map(str, steps))}`: {reason}") from None
    if definition.revision and not definition.model:
        raise GrammarFileError(source.place("revision"), "`revision` needs a `model`")
    return definition


def _constraint(table: dict[str, Any], source: Source) -> Constraint:
    keys = [key for key in _KINDS if key in table]
    if len(keys) != 1:
        wanted = ", ".join(f"`{key}`" for key in _KINDS)
        raise GrammarFileError(source.place(*keys[1:2]), f"a version needs exactly one of {wanted}")
    kind, value = _KINDS[keys[0]], table[keys[0]]
    try:
        if kind == "json_schema":
            validator_for(constraint := Constraint.from_schema(value))
            return constraint
        text = value if isinstance(value, str) else json.dumps([] if value is True else value, ensure_ascii=False)
        mismatch(constraint := Constraint(kind, text.rstrip("\n") if kind == "regex" else text), "")
    except ConstraintError as error:
        raise GrammarFileError(source.place(keys[0], *blamed_steps(error)), str(error)) from None
    return constraint
