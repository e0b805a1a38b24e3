"""The final check of a JSON value against the caller's schema."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import jsonschema_rs

from formwork.constraint import Constraint
from formwork.errors import ConstraintError
from formwork.verdict.caching import compiled_once
from formwork.verdict.costs import is_explainable, refuse_costly
from formwork.verdict.dialect import BASE_URI, DRAFTS, GROUNDED, Document, Subschema, invalid_schema, json_pointer

FORMATS = frozenset(jsonschema_rs.known_formats(jsonschema_rs.Draft202012))
MAX_MESSAGE = 300

_grounding: ContextVar[str] = ContextVar("grounding")


@dataclass(frozen=True)
class Violation:
    pointer: str  # into the instance
    keyword: str
    message: str


def unreadable(error: ValueError) -> Violation:
    return Violation("", "type", _shortened(f"the value cannot be read: {error}"))


class SchemaValidator:
    def __init__(self, source: str) -> None:
        self.document = document = Document(source)
        self.weight = len(source) + 4096  # in a cache
        refuse_costly(document)
        self._options: dict[str, Any] = {
            "validate_formats": True,
            "formats": _later_formats(document.draft),
            "keywords": {GROUNDED: _GroundedKeyword},
            "offline": True,
        }
        try:
            self._compiled = {"": jsonschema_rs.validator_for(document.root, base_uri=BASE_URI, **self._options)}
        except jsonschema_rs.ValidationError as error:
            raise _blame_reference(document, error) or invalid_schema(error) from None

    def accepts(self, value: Any, grounding: str = "", at: str = "") -> bool:
        """Whether `value` fits the subschema `at`. Grounded strings must be spans of `grounding`."""
        with self._validator(at, grounding) as validator, suppress(ValueError):
            return bool(validator.is_valid(value))
        return False

    def violation(self, value: Any, grounding: str = "", at: str = "") -> Violation | None:
        """The first way in which it does not."""
        if self.accepts(value, grounding, at):
            return None
        if is_explainable(self.document, at, value):
            with self._validator(at, grounding) as validator:
                try:
                    validator.validate(value)
                except jsonschema_rs.ValidationError as error:
                    return Violation(json_pointer(error.instance_path), error.kind.name, _shortened(error.message))
                except ValueError as error:  # half a surrogate pair, or nesting too deep to follow
                    return unreadable(error)
        return Violation("", "$ref", "the value does not fit the schema, and has too many readings to say where")

    @contextmanager
    def _validator(self, at: str, grounding: str) -> Iterator[Any]:
        if at not in self._compiled:
            self._compiled[at] = jsonschema_rs.validator_at(BASE_URI, at, registry=self._registry, **self._options)
        reset = _grounding.set(grounding)
        try:
            yield self._compiled[at]
        finally:
            _grounding.reset(reset)

    @cached_property
    def _registry(self) -> jsonschema_rs.Registry:
        return jsonschema_rs.Registry([(BASE_URI, self.document.root)], retriever=_fetch_nothing)


def _compile(constraint: Constraint) -> SchemaValidator:
    """Raises `ConstraintError` for an invalid schema. Nothing is ever fetched."""
    try:
        constraint.source.encode()
        return SchemaValidator(constraint.source)
    except RecursionError:
        raise ConstraintError("The schema at # is nested too deeply") from None
    except ValueError as error:
        raise ConstraintError(f"The schema at # cannot be read: {_shortened(str(error))}") from None


validator_for = compiled_once(_compile, lambda validator: validator.weight)


class _GroundedKeyword:
    def __init__(self, _schema: Subschema, wanted: bool, _path: object) -> None:
        self._wanted = wanted

    def validate(self, instance: object) -> None:
        if self._wanted and isinstance(instance, str) and instance not in _grounding.get():
            raise ValueError(f"{instance!r} is not a verbatim span of the last user message")


@cache
def _later_formats(draft: int) -> dict[str, Callable[[str], bool]]:
    """A format means the same in every draft: zod writes `uuid` into draft 7, which does not know it."""
    missing = FORMATS.difference(jsonschema_rs.known_formats(draft))
    return {name: jsonschema_rs.validator_for({"format": name}, validate_formats=True).is_valid for name in missing}


def _fetch_nothing(uri: str) -> Any:
    raise LookupError(f"{uri} is not fetched")


def _shortened(message: str) -> str:
    half = MAX_MESSAGE // 2
    return message if len(message) <= MAX_MESSAGE else f"{message[:half]}…{message[-half:]}"


def _blame_reference(document: Document, error: jsonschema_rs.ValidationError) -> ConstraintError | None:
    if error.kind.name != "$ref":
        return None
    standard = tuple(uri.removesuffix("#").removesuffix("schema") for uri in DRAFTS.values())
    suspects = [(holder, key) for held in document.references.values() for holder, key, to in held if to is None]
    suspects += [  # a remote reference is refused even where nothing uses it
        (holder, "$ref")
        for _, holder in document.located.values()
        if isinstance(holder.get("$ref"), str) and (holder["$ref"].partition("#")[0] or "\0") in error.message
    ]
    for holder, keyword in suspects:
        if not holder[keyword].startswith(standard):
            problem = f"names {holder[keyword][:200]!r}, which is not in the schema, and nothing is fetched"
            return document.error(holder, keyword, problem)
    return None
