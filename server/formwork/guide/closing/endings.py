"""The endings of one answer, from whichever of its beginnings is asked about."""

import re
from collections import Counter

from formwork.constraint import Constraint
from formwork.guide.closing.ending import Ending, Touch
from formwork.guide.closing.hints import Hints
from formwork.guide.closing.json_ending import JsonEnding
from formwork.guide.closing.samples import sample_of
from formwork.guide.closing.walker import Walker
from formwork.guide.cursor import Cursor, Frame
from formwork.guide.lowering import Lowered
from formwork.guide.lowering.characters import spelled
from formwork.guide.notation import as_lark, as_regex
from formwork.guide.vocabulary import ends_inside_a_character
from formwork.verdict import strict
from formwork.verdict.files import MARK
from formwork.verdict.formats import mismatch
from formwork.verdict.schema import validator_for

# Tries at an ending that passes the checks. The one from the very start is worth more, as it stands in for all others.
DRAWS, FIRST_DRAWS = 16, 512
MAX_EFFORT = 1 << 15  # bytes written in all those tries
WISH_FOR_A_FILE = 48  # tokens
_HEADER = re.compile(rf"^{MARK} (.*)\n".encode(), re.MULTILINE)
_HALF_AN_ESCAPE = re.compile(rb"\\(?:u[0-9a-fA-F]{0,3})?\Z")


class JsonEndings:
    """Every whole ending that it gives has passed the validator."""

    def __init__(self, constraint: Constraint, lowered: Lowered) -> None:
        self._validator = validator_for(constraint)
        self._grounding = lowered.plan.grounding
        self._walker = Walker(lowered.grammar)
        self._hints = Hints(lowered.plan)
        self._read, self._cursor = b"", Cursor()

    def find(self, text: bytes, limit: int, deadline: float) -> Ending | None:
        """`limit` is the most bytes worth looking for, and `deadline` is in this thread's own time."""
        self._walker.deadline = deadline
        self._cursor = (self._cursor if text.startswith(self._read) else Cursor()).advance(text)
        self._read = text
        shaken, effort = Counter[str](), 0
        for _ in range(DRAWS if text else FIRST_DRAWS):
            ending, effort = self._draw(text, shaken, limit), effort + len(self._walker.text) - len(text)
            self._walker.back_to(len(text))
            if ending and ending.is_whole:
                if (fault := self._fault(text + ending.text)) is None:
                    ending.damage += ends_inside_a_character(text) or bool(_HALF_AN_ESCAPE.search(text[-5:]))
                    return ending
                shaken[fault] += 1
            elif not shaken and (text or self._hints.least_size > limit):
                return ending
            else:
                shaken.update(list(shaken) or [""])
            if effort > MAX_EFFORT or self._walker.is_overdue:
                break
        return None

    def _draw(self, text: bytes, shaken: Counter[str], limit: int) -> Ending | None:
        if not self._walker.seek(text):
            return None
        return JsonEnding(self._walker, self._cursor, self._hints, shaken).find(limit)

    def _fault(self, document: bytes) -> str | None:
        """The pointer of a value that fails, if one does."""
        try:
            violation = self._validator.violation(strict.parse(document.decode()), self._grounding)
        except strict.ParseError:  # a key has come twice
            return ""
        return violation.pointer if violation else None


class TextEndings:
    """For the kinds that are not JSON, where the answer is one value, or each file is."""

    def __init__(self, constraint: Constraint) -> None:
        self._constraint = constraint
        self._walker = Walker(as_lark(constraint))
        self._samples = [sample_of(as_regex(constraint) or "").encode(errors="ignore")]

    def find(self, text: bytes, limit: int, deadline: float) -> Ending | None:
        walker, self._walker.deadline = self._walker, deadline
        if not (walker.seek(text) and walker.reach(lambda: walker.may_end, self._samples)):
            return None
        whole = bytes(walker.text)
        walker.back_to(len(text))
        if mismatch(self._constraint, whole.decode(errors="replace")):
            return None
        ending = Ending(whole[len(text) :], damage=ends_inside_a_character(text))
        if self._constraint.kind == "files":
            _note_files(ending, whole, len(text))
        else:
            ending.touches.append(Touch(len(text), len(whole) + 1, None, "shortened" if text else "filled"))
        return ending


def _note_files(ending: Ending, whole: bytes, cut: int) -> None:
    """Each file counts as a value, named by its path."""
    headers = list(_HEADER.finditer(whole))
    for header, end in zip(headers, [*(following.end() for following in headers[1:]), len(whole) + 1], strict=True):
        frame, is_new = Frame(None, 0, spelled(header[1].decode()).encode()), header.end() > cut
        if is_new:
            ending.wishes[header.end()] = WISH_FOR_A_FILE
        if end > cut:
            ending.touches.append(Touch(max(cut, header.end()), end, frame, "filled" if is_new else "shortened"))
