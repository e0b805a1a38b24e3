"""What the mask back ends are given for constraints that are not JSON."""

import re

from formwork.constraint import Constraint
from formwork.verdict.files import MARK, PATH
from formwork.verdict.formats import listed
from formwork.verdict.notations import grammar_as_lark, plain_regex, regex_as_lark


def as_regex(constraint: Constraint) -> str | None:
    """None for a grammar."""
    match constraint.kind:
        case "regex":
            return plain_regex(constraint.source)
        case "choice":
            longest_first = sorted(listed(constraint), key=len, reverse=True)  # Outlines takes the first that matches
            return "|".join(map(_verbatim, longest_first))
        case "files":
            return _files([_verbatim(path) for path in listed(constraint)])
        case _:
            return None


def as_lark(constraint: Constraint) -> str:
    regex = as_regex(constraint)
    return grammar_as_lark(constraint) if regex is None else regex_as_lark(regex)


def _verbatim(text: str) -> str:
    return re.sub(r"[^\w\x80-\U0010ffff]", lambda found: rf"\x{ord(found[0]):02x}", text)


def _files(paths: list[str]) -> str:
    line = ""  # one that does not begin with the mark
    for letter in reversed(MARK):
        line = rf"(?:[^{letter}\n][^\n]*{f'|{letter}{line}' if line else ''})?"
    blocks = [rf"{MARK} {path}\n(?:{line}\n)*" for path in paths]
    return "".join(blocks) + line if paths else rf"(?:{MARK} {PATH}\n(?:{line}\n)*)+{line}"
