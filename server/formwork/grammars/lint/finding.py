"""What lint reports."""

from dataclasses import dataclass
from typing import Literal

from formwork.errors import GrammarFileError


@dataclass(frozen=True)
class Finding:
    severity: Literal["error", "advice"]
    code: str
    file: str  # `path:line`
    pointer: str  # into an answer, with `*` for any item; empty where no one field is meant
    message: str
    remedy: str

    @property
    def is_error(self) -> bool:
        return self.severity == "error"

    def __str__(self) -> str:
        subject = f"{self.pointer}: " if self.pointer else ""
        return f"{self.file}: {self.severity} [{self.code}] {subject}{self.message} {self.remedy}".rstrip()


def broken_file(error: GrammarFileError) -> Finding:
    return Finding("error", "file", error.place, "", error.reason, "")
