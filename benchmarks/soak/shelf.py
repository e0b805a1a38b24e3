"""The grammar files that the soak keeps changing, and what each version said when it was written."""

import json
from pathlib import Path
from random import Random
from typing import Any

NAME = "soak"
FIRST = f"{NAME}@v1"
# The message is a ticket and nothing else, so only the ticket fits.
QUOTED = {"type": "string", "minLength": 8, "x-formwork-grounded": True}


def closed_object(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.schemas: dict[str, dict[str, Any]] = {}
        (folder / NAME).mkdir(parents=True)
        self.add()

    def reference(self, dice: Random) -> str:
        return dice.choice([NAME, FIRST, *list(self.schemas)[-2:]])

    def add(self) -> None:
        version = f"{NAME}@v{len(self.schemas) + 1}"
        self.schemas[version] = closed_object({"ticket": QUOTED, "version": {"const": version}})
        self._write(version, self.schemas[version])

    def tear(self) -> None:
        """As an editor leaves a file that it has half written."""
        for version in (FIRST, self._newest):
            self._file(version).write_text('{"schema": {"type": "obj')

    def rewrite(self) -> None:
        """The first version has been served, so it must go on being served as it was."""
        self._write(FIRST, closed_object({"ticket": QUOTED, "edited": {"type": "boolean"}}))

    def remove(self) -> None:
        if self._newest != FIRST:
            self._file(self._newest).unlink(missing_ok=True)

    def restore(self) -> None:
        for version, schema in self.schemas.items():
            self._write(version, schema)

    @property
    def _newest(self) -> str:
        return next(reversed(self.schemas))

    def _write(self, version: str, schema: dict[str, Any]) -> None:
        self._file(version).write_text(json.dumps({"instruction": "Repeat the ticket.", "schema": schema}))

    def _file(self, version: str) -> Path:
        return self.folder / NAME / f"{version.partition('@')[2]}.yaml"
