"""The result of a diff."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

MAX_LISTED, MAX_SHOWN = 12, 80


@dataclass(frozen=True)
class Change:
    pointer: str  # into an answer, with `*` for any item or undeclared property; empty for the whole
    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.pointer}: {self.message}" if self.pointer else self.message


@dataclass(frozen=True)
class Direction:
    """Whether one side can produce an answer that the other rejects. False is proved, and None is not known."""

    breaking: bool | None
    witness: Any = None  # such an answer, if `breaking`; it may itself be null
    reason: str = ""  # why the other side rejects it


@dataclass(frozen=True, kw_only=True)
class Diff(Direction):
    """Of the new side's answers under the old side, and in `reverse` of the old side's under the new."""

    changes: tuple[Change, ...]
    reverse: Direction

    @property
    def summary(self) -> str:
        if self.breaking is None:
            return "Undecided: no answer was found that the old version rejects, and no proof that there is none."
        if self.breaking:
            return "Breaking: the new version can produce an answer that the old one rejects."
        return "Not breaking: the old version accepts every answer that the new one can produce."

    def as_json(self) -> dict[str, Any]:
        return {
            "breaking": self.breaking,
            "witness": self.witness,
            "changes": [asdict(change) for change in self.changes],
            "reason": self.reason,
            "reverse": vars(self.reverse).copy(),
        }


def shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= MAX_SHOWN else f"{text[: MAX_SHOWN - 1]}…"


def listing(values: Iterable[Any], most: int = MAX_LISTED) -> str:
    every = list(values)
    more = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(map(shown, every[:most])) + more
