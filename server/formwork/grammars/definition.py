"""What a version's file may say. docs/grammars.md explains each key."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, PositiveInt, StrictBool

from formwork.verdict.guesses import ValueRepair
from formwork.verdict.rules import Rule

FieldPointer = Annotated[str, Field(pattern=r"^/")]  # `*` stands for every item of an array
Text = Annotated[str, Field(pattern=r"\S")]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Prompts(_Table):
    """Those that are written out."""

    primary: Text | None = None
    stricter: Text | None = None
    fallback: Text | None = None


class Example(_Table):
    input: str
    output: JsonValue


class Floor(_Table):
    """What the fallback model must do."""

    must_keep: tuple[FieldPointer, ...] = ()
    keep_share: float = Field(default=0.9, ge=0, le=1)
    escalation: tuple[FieldPointer, ...] = ()
    never_set: tuple[FieldPointer, ...] | dict[FieldPointer, JsonValue] = ()


class Stamps(_Table):
    schema_version: FieldPointer | None = None
    level: FieldPointer | None = None


class Definition(_Table):
    description: str = ""
    json_schema: dict[str, Any] | StrictBool | None = Field(None, alias="schema")
    regex: str | None = None
    choice: tuple[str, ...] | None = None
    lark: str | None = None
    gbnf: str | None = None
    files: tuple[str, ...] | Literal[True] | None = None
    instruction: str = ""
    prompts: Prompts = Prompts()
    examples: tuple[Example, ...] = ()
    rules: tuple[Rule, ...] = ()
    repairs: tuple[ValueRepair, ...] = ()
    default: JsonValue = None
    floor: Floor = Floor()
    stamps: Stamps = Stamps()
    model: Text | None = None
    revision: Text | None = None
    max_tokens: PositiveInt | None = None
    mask_backend: Literal["llguidance", "outlines"] | None = None
