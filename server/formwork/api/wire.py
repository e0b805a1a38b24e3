"""The base of every part of a request's body."""

from collections.abc import Mapping
from itertools import islice
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from formwork.errors import RequestError

T = TypeVar("T")
# Only the first fault is reported, and finding a hundred thousand would take seconds.
Many: TypeAlias = Annotated[list[T], Field(fail_fast=True)]
_ENOUGH_FIELDS = 256  # more than any part has, so one of these is refused


class Wire(BaseModel):
    """An unknown field is refused, since ignoring it might drop a constraint."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        given = ((name, value) for name, value in fields.items() if value is not None)
        return dict(islice(given, _ENOUGH_FIELDS))


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def one_or_more(item: Any) -> BeforeValidator:
    """For a list of strings that may be given as its only string."""
    return BeforeValidator(_as_list, json_schema_input_type=item | list[item])


def at_most(entries: int) -> BeforeValidator:
    """For a mapping. pydantic's own `max_length` first finds the faults of every entry."""

    def counted(value: object) -> object:
        if isinstance(value, dict) and len(value) > entries:
            raise ValueError(f"it may have {entries} entries at most")
        return value

    return BeforeValidator(counted)


def agreed(values: Mapping[str, T | None]) -> T | None:
    """The value of a setting that has several spellings, by the name of each."""
    given = {name: value for name, value in values.items() if value is not None}
    if len(set(given.values())) > 1:
        raise RequestError(f"{' and '.join(given)} differ; send one.", next(iter(given)))
    return next(iter(given.values()), None)
