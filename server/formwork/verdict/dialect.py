"""How a schema is read, in one place for the mask and the validator: its draft, its references and `nullable`."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urldefrag, urljoin

import jsonschema_rs
import referencing.jsonschema
from jsonschema_rs import Draft4, Draft6, Draft7, Draft201909, Draft202012
from referencing import Registry
from referencing.exceptions import Unresolvable

from formwork.constraint import Schema
from formwork.errors import ConstraintError
from formwork.verdict.patterns import escape_stray_marks

GROUNDED = "x-formwork-grounded"
BASE_URI = "https://formwork.invalid/schema"
MAX_CHARACTERS, MAX_SUBSCHEMAS = 2_000_000, 30_000
MAX_DEPTH = 128  # of objects and arrays
DRAFTS = {
    Draft202012: "https://json-schema.org/draft/2020-12/schema",
    Draft201909: "https://json-schema.org/draft/2019-09/schema",
    Draft7: "http://json-schema.org/draft-07/schema#",
    Draft6: "http://json-schema.org/draft-06/schema#",
    Draft4: "http://json-schema.org/draft-04/schema#",
}
# The first and the last draft of each keyword that not all of them have.
LIFETIMES = {
    **dict.fromkeys(("const", "contains", "propertyNames"), (Draft6, Draft202012)),
    **dict.fromkeys(("if", "then", "else"), (Draft7, Draft202012)),
    **dict.fromkeys(("contentEncoding", "contentMediaType"), (Draft6, Draft7)),  # annotations since
    **dict.fromkeys(
        ("dependentRequired", "dependentSchemas", "minContains", "maxContains"), (Draft201909, Draft202012)
    ),
    **dict.fromkeys(("unevaluatedProperties", "unevaluatedItems"), (Draft201909, Draft202012)),
    **dict.fromkeys(("prefixItems", "$dynamicRef"), (Draft202012, Draft202012)),
    "$recursiveRef": (Draft201909, Draft201909),
    "additionalItems": (Draft4, Draft201909),
}
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
# Keywords whose subschemas apply to the value itself, and those whose subschemas apply to its members.
IN_PLACE = frozenset({"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependencies", "dependentSchemas"})
ON_MEMBERS = frozenset(
    {"properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames"}
    | {"prefixItems", "items", "additionalItems", "unevaluatedItems", "contains"}
)
APPLICATORS = IN_PLACE | ON_MEMBERS
BY_NAME = frozenset({"properties", "patternProperties", "dependencies", "dependentSchemas"})

MALFORMED = (ValueError, TypeError, AttributeError)  # from `referencing`, on meeting what is no schema

Subschema = dict[str, Any]


def json_pointer(steps: Iterable[str | int]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


class Reference(NamedTuple):
    holder: Subschema
    keyword: str
    target: Schema | None  # None where it leads out of the document


class Document:
    """A schema that fits its draft's metaschema, with `nullable` spelled out and its references followed."""

    def __init__(self, source: str) -> None:
        if len(source) > MAX_CHARACTERS:
            raise ConstraintError(f"The schema at # is past the limit of {MAX_CHARACTERS} characters")
        schema = json.loads(source, parse_float=_finite, parse_constant=_finite)
        if not isinstance(schema, dict | bool):
            raise ConstraintError("Invalid schema at #: a schema is an object or a boolean")
        if source.count("{") + source.count("[") > MAX_DEPTH:
            _refuse_deep(schema)
        self.root: Subschema = schema if isinstance(schema, dict) else {} if schema else {"not": {}}
        if '"pattern' in source:
            escape_stray_marks(self.root)
        self.draft = _settle_draft(self.root)
        self._foreign = {keyword for keyword, (first, last) in LIFETIMES.items() if not first <= self.draft <= last}
        self._has_references = any(keyword in source for keyword in REFERENCES)
        self.subschemas: list[Subschema] = []  # those that the root can reach
        self.references: dict[int, list[Reference]] = {}  # by the id of their holder
        self._walk()
        if extended := [sub for sub in self.subschemas if sub.get("nullable") is True or GROUNDED in sub]:
            for subschema in extended:
                self._spell_out(subschema)
            self._walk()
        self.is_grounded = any(subschema.get(GROUNDED) for subschema in extended)

    @cached_property
    def located(self) -> dict[int, tuple[str, Subschema]]:
        """Every JSON object in the document with its pointer, by its id."""
        located: dict[int, tuple[str, Subschema]] = {}
        pending: list[tuple[str, Any]] = [("", self.root)]
        for pointer, value in pending:
            if isinstance(value, dict):
                located[id(value)] = pointer, value
            members = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [(pointer + json_pointer([at]), held) for at, held in members if isinstance(held, dict | list)]
        return located

    def pointer(self, subschema: Subschema) -> str:
        return self.located[id(subschema)][0]

    def error(self, subschema: Subschema, keyword: str, problem: str) -> ConstraintError:
        return ConstraintError(f"Invalid schema: `{keyword}` at #{self.pointer(subschema)}/{keyword} {problem}")

    def keywords(self, subschema: Subschema) -> list[str]:
        """Without those that its draft does not know, or ignores beside a `$ref`."""
        if self._ignores_siblings(subschema):
            return ["$ref"]
        return [keyword for keyword in subschema if keyword not in self._foreign]

    def children(self, subschema: Subschema, among: frozenset[str]) -> Iterator[Subschema]:
        for keyword in () if among.isdisjoint(subschema) else self.keywords(subschema):
            if keyword in among:
                value = subschema[keyword]
                held = value.values() if keyword in BY_NAME else value if isinstance(value, list) else (value,)
                yield from (child for child in held if isinstance(child, dict))

    def _ignores_siblings(self, subschema: Subschema) -> bool:
        return self.draft <= Draft7 and "$ref" in subschema

    def _walk(self) -> None:
        specification = referencing.jsonschema.specification_with(DRAFTS[self.draft])
        root = specification.create_resource(self.root)
        base = urldefrag(urljoin(BASE_URI, root.id() or "")).url
        registry: Registry[Any] = Registry().with_resource(base, root)
        if self._has_references:
            with suppress(*MALFORMED):
                registry = registry.crawl()  # or else each look-up of an id or an anchor would
        pending: list[tuple[Subschema, Any, bool]] = [(self.root, registry.resolver(base), False)]
        reached: dict[int, Subschema] = {}
        self.references = {}
        while pending:
            subschema, resolver, by_reference = pending.pop()
            if id(subschema) in reached:
                continue
            reached[id(subschema)] = subschema
            if len(reached) > MAX_SUBSCHEMAS:
                raise ConstraintError(f"The schema at # is past the limit of {MAX_SUBSCHEMAS} subschemas")
            if by_reference or (subschema is not self.root and "$schema" in subschema):
                self._check_inner(subschema)
            if not by_reference and subschema is not self.root and ("$id" in subschema or "id" in subschema):
                resolver = resolver.in_subresource(specification.create_resource(subschema))
            pending += [(child, resolver, False) for child in self.children(subschema, APPLICATORS)]
            for keyword in REFERENCES:
                if isinstance(subschema.get(keyword), str) and keyword not in self._foreign:
                    target, scope = _look_up(resolver, subschema[keyword])
                    self.references.setdefault(id(subschema), []).append(Reference(subschema, keyword, target))
                    if isinstance(target, dict):
                        pending.append((target, scope, True))
        self.subschemas = list(reached.values())

    def _check_inner(self, target: Subschema) -> None:
        """The root's metaschema has not seen what lies under an unknown keyword, or under another `$schema`."""
        try:
            jsonschema_rs.meta.validate({**target, "$schema": DRAFTS[self.draft]})
        except jsonschema_rs.ValidationError as error:
            raise invalid_schema(error, self.pointer(target)) from None

    def _spell_out(self, subschema: Subschema) -> None:
        if not isinstance(subschema.get(GROUNDED, False), bool):
            raise self.error(subschema, GROUNDED, "must be true or false")
        if subschema.get(GROUNDED) and "string" not in subschema.get("type", "string"):
            raise self.error(subschema, GROUNDED, "applies to strings only; for a list, mark its `items`")
        if self._ignores_siblings(subschema):
            subschema["allOf"] = [{"$ref": subschema.pop("$ref")}]
        if subschema.get("nullable") is True:
            _allow_null(subschema)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:30]} is not a finite number")
    return number


def _refuse_deep(schema: Schema) -> None:
    level: list[Any] = [schema]
    for _ in range(MAX_DEPTH):
        members = (member for held in level for member in (held.values() if isinstance(held, dict) else held))
        level = [member for member in members if isinstance(member, dict | list)]
    if level:
        raise ConstraintError(f"The schema at # is nested too deeply: the limit is {MAX_DEPTH} levels")


def _look_up(resolver: Any, reference: str) -> tuple[Schema | None, Any]:
    try:
        resolved = resolver.lookup(reference)
    except (Unresolvable, *MALFORMED):
        return None, resolver
    return resolved.contents if isinstance(resolved.contents, dict | bool) else None, resolved.resolver


def _allow_null(subschema: Subschema) -> None:
    if "type" in subschema:
        types = subschema["type"] if isinstance(subschema["type"], list) else [subschema["type"]]
        subschema["type"] = list(dict.fromkeys([*types, "null"]))
    if None not in subschema.get("enum", [None]):
        subschema["enum"] = [*subschema["enum"], None]
    blind_to_type = ("$ref", "const", "allOf", "anyOf", "oneOf", "not", "if", "then", "else")
    if moved := {keyword: subschema.pop(keyword) for keyword in blind_to_type if keyword in subschema}:
        subschema["anyOf"] = [moved, {"type": "null"}]


def _settle_draft(root: Subschema) -> int:
    """The draft that `$schema` names, or else the newest that the schema fits. It is written into `$schema`."""
    named = str(root.get("$schema", "")).partition("://")[2].rstrip("#")
    declared = [draft for draft, uri in DRAFTS.items() if uri.partition("://")[2].rstrip("#") == named]
    errors = []
    for draft in declared or DRAFTS:
        root["$schema"] = DRAFTS[draft]
        try:
            jsonschema_rs.meta.validate(root)
        except jsonschema_rs.ValidationError as error:
            errors.append(error)
        else:
            return draft
    raise invalid_schema(errors[0])


def invalid_schema(error: jsonschema_rs.ValidationError, base: str = "") -> ConstraintError:
    return ConstraintError(f"Invalid schema at #{base}{json_pointer(error.instance_path)}: {error.message[:300]}")
