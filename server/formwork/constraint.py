"""What an answer must fit, exactly as the caller gave it."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

Schema: TypeAlias = dict[str, Any] | bool
Kind: TypeAlias = Literal["json_schema", "regex", "choice", "lark", "gbnf", "files"]


@dataclass(frozen=True)
class Constraint:
    """Hashable, so that caches can key on it. `source` is text for every kind, and JSON text for structured ones."""

    kind: Kind
    source: str

    @classmethod
    def from_schema(cls, schema: Schema) -> Self:
        return cls("json_schema", json.dumps(schema, ensure_ascii=False))

    @property
    def is_json(self) -> bool:
        return self.kind == "json_schema"

    @cached_property
    def schema(self) -> Schema:
        """Shared between readers: copy it before changing it."""
        schema: Schema = json.loads(self.source)
        return schema

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(f"{self.kind}:{self.source}".encode(errors="surrogatepass")).hexdigest()[:32]


ANY_OBJECT = Constraint.from_schema({"type": "object"})
NO_ARGUMENTS = Constraint.from_schema({"type": "object", "properties": {}, "additionalProperties": False})
