"""The ways in which a request spells its constraint."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, Json, StrictBool, model_validator

from formwork.api.wire import Many, Wire
from formwork.constraint import ANY_OBJECT, Constraint, Schema
from formwork.errors import RequestError

Definition = dict[str, Any] | StrictBool
DefinitionOrText = Definition | Json[Definition]
Strings = Annotated[Many[str], Field(min_length=1)]
_GBNF_OPENING = re.compile(r"(?:\s|#.*)*+[\w-]+\s*::=")


class JsonSchemaFormat(Wire):
    name: str = ""
    description: str = ""
    definition: Definition = Field(alias="schema")
    strict: bool = True  # the schema is enforced either way

    def constraint(self) -> Constraint:
        schema = self.definition
        if self.description and isinstance(schema, dict) and schema.get("description") != self.description:
            schema = {**schema, "description": f"{self.description} {schema.get('description', '')}".strip()}
        return Constraint.from_schema(schema)


class ResponseFormat(Wire):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchemaFormat | None = None
    definition: Definition | None = Field(None, alias="schema", description="As llama.cpp spells it.")

    @model_validator(mode="after")
    def _schema_fits_type(self) -> Self:
        has_schema = self.json_schema is not None or self.definition is not None
        if self.type == ("text" if has_schema else "json_schema") or (self.json_schema and self.type != "json_schema"):
            raise ValueError("the type `json_schema` and the field `json_schema` go together")
        return self

    def constraints(self) -> list[Constraint]:
        found = [ANY_OBJECT] if self.type == "json_object" and self.definition is None else []
        return found + _json(self.definition) + ([self.json_schema.constraint()] if self.json_schema else [])


class StructuredOutputs(Wire):
    """As vLLM spells it, with `files` added."""

    definition: DefinitionOrText | None = Field(None, alias="json")
    json_object: bool = False
    regex: str | None = None
    choice: Strings | None = None
    grammar: str | None = None
    files: Strings | Literal[True] | None = None
    # Accepted only at the value that asks for nothing.
    disable_any_whitespace: Literal[False] = False
    disable_additional_properties: Literal[False] = False

    def constraints(self) -> list[Constraint]:
        found = [ANY_OBJECT] if self.json_object else []
        found += _json(self.definition) + _regex(self.regex) + _choice(self.choice) + _grammar(self.grammar)
        if self.files:
            found.append(Constraint("files", json.dumps([] if self.files is True else self.files, ensure_ascii=False)))
        if not found:
            raise RequestError("structured_outputs names no constraint.", "structured_outputs")
        return found


class ConstraintFields(Wire):
    """Other servers' spellings, which every route takes beside its own."""

    structured_outputs: StructuredOutputs | None = None
    # Older releases of vLLM
    guided_json: DefinitionOrText | None = None
    guided_regex: str | None = None
    guided_choice: Strings | None = None
    guided_grammar: str | None = None
    guided_decoding_backend: str | None = Field(None, description="Has no bearing on what is enforced.")
    # llama.cpp, for which an empty grammar is none
    grammar: str | None = None
    json_schema: Definition | None = None

    def constraint(self, own: Mapping[str, list[Constraint]]) -> Constraint | None:
        """`own` holds the route's own spellings. Saying the same thing twice is no conflict."""
        spelled = {
            "structured_outputs": self.structured_outputs.constraints() if self.structured_outputs else [],
            **own,
            "guided_json": _json(self.guided_json),
            "guided_regex": _regex(self.guided_regex),
            "guided_choice": _choice(self.guided_choice),
            "guided_grammar": _grammar(self.guided_grammar),
            "grammar": _grammar(self.grammar or None),
            "json_schema": _json(self.json_schema),
        }
        found = {constraint: field for field, constraints in spelled.items() for constraint in constraints}
        if any(constraint != ANY_OBJECT and _is_object(constraint) for constraint in found):
            found.pop(ANY_OBJECT, None)
        if len(found) > 1:
            kinds = " and ".join(f"{constraint.kind} in {field}" for constraint, field in found.items())
            raise RequestError(f"A request takes one constraint, and this one has {kinds}.", next(iter(found.values())))
        return next(iter(found), None)


def _is_object(constraint: Constraint) -> bool:
    return constraint.is_json and isinstance(constraint.schema, dict) and constraint.schema.get("type") == "object"


def _json(schema: Schema | None) -> list[Constraint]:
    return [] if schema is None else [Constraint.from_schema(schema)]


def _regex(pattern: str | None) -> list[Constraint]:
    return [] if pattern is None else [Constraint("regex", pattern)]


def _choice(options: list[str] | None) -> list[Constraint]:
    return [Constraint("choice", json.dumps(options, ensure_ascii=False))] if options else []


def _grammar(source: str | None) -> list[Constraint]:
    return [] if source is None else [Constraint("gbnf" if _GBNF_OPENING.match(source) else "lark", source)]
