"""The diff where a side is not JSON: a regex, a choice, a grammar or files."""

import json
from collections.abc import Callable, Iterator

from formwork.constraint import Constraint
from formwork.grammars.diff.documents import any_document, rejection
from formwork.grammars.diff.result import Change, Direction, listing, shown
from formwork.grammars.diff.search.finds import Found
from formwork.grammars.diff.search.solver import Clock
from formwork.grammars.diff.search.walks import RARE_CHARACTERS, walk
from formwork.guide.lowering.rules import probe
from formwork.guide.lowering.strings import quoted
from formwork.guide.notation import as_lark, as_regex
from formwork.verdict import strict
from formwork.verdict.files import MARK
from formwork.verdict.formats import listed, mismatch

PIECES = [character.encode() for character in RARE_CHARACTERS]


def text_outside(writer: Constraint, reader: Constraint, clock: Clock) -> Direction:
    """Two regular languages are decided. Whether one grammar holds another cannot be, so that is only sampled."""

    def is_witness(text: str) -> bool:
        clock.tick()
        return bool(_reason_against(reader, text)) and not _reason_against(writer, text)

    for side in (writer, reader):
        _reason_against(side, "0")  # which raises for an invalid constraint
    if writer == reader or _is_regular_subset(writer, reader):
        return Direction(False)
    witness = next(filter(is_witness, _texts(writer, reader, is_witness, clock)), None)
    if witness is None:
        return Direction(False if writer.kind == "choice" else None)
    return Direction(True, json.loads(witness) if writer.is_json else witness, _reason_against(reader, witness) or "")


def _texts(writer: Constraint, reader: Constraint, is_witness: Callable[[str], bool], clock: Clock) -> Iterator[str]:
    """Texts of the writer that the reader may reject. For a choice, these are all that it has."""
    if writer.kind == "choice":
        yield from listed(writer)
    elif writer.kind == "files":
        yield "".join(f"{MARK} {path}\ntext\n" for path in listed(writer) or ["any-name.txt"])
    elif writer.is_json:
        if isinstance(found := any_document(writer, clock), Found):  # the model may lay it out as it likes
            yield from (json.dumps(found.value, ensure_ascii=False, indent=indent) for indent in (None, 1, "\t"))
    elif difference := _difference(writer, reader):
        if text := walk(f"start: T\nT: {difference}", lambda text: is_witness(text[1:-1]), PIECES, clock.tick):
            yield text[1:-1]
    else:
        text = walk(as_lark(writer), is_witness, PIECES, clock.tick)
        yield from [] if text is None else [text]


def _difference(writer: Constraint, reader: Constraint) -> str | None:
    """A terminal for the texts of the one that the other lacks, in quotes. None unless both are regular."""
    regexes = [as_regex(writer), as_regex(reader)]
    if None in regexes:
        return None
    ours, theirs = (f"/{regex or '(?:)'}/" for regex in regexes)
    return quoted([ours, f"~{theirs}"])


def _is_regular_subset(writer: Constraint, reader: Constraint) -> bool:
    if writer.kind == reader.kind == "files" and not listed(reader):
        return True
    difference = None if writer.kind == "choice" or reader.kind == "files" else _difference(writer, reader)
    return difference is not None and probe(difference) is False


def _reason_against(constraint: Constraint, text: str) -> str | None:
    if not constraint.is_json:
        return mismatch(constraint, text)
    try:
        return rejection(constraint, strict.parse(text))
    except strict.ParseError as error:
        return f"The answer is not valid JSON: {error}"


def text_changes(old: Constraint, new: Constraint, clock: Clock) -> Iterator[Change]:
    if all(text_outside(*pair, clock).breaking is False for pair in ((old, new), (new, old))):
        return
    if old.kind != new.kind:
        yield Change("", "constraint", f"The kind of constraint changed from {old.kind} to {new.kind}.")
    elif old.kind == "choice":
        for kind, ours, theirs in (("added", new, old), ("removed", old, new)):
            others = set(listed(theirs))
            if options := [option for option in listed(ours) if option not in others]:
                yield Change("", f"values_{kind}", f"Options {kind}: {listing(options)}")
    elif old.kind == "files":
        before, after = (listing(listed(side)) or "any" for side in (old, new))
        yield Change("", "constraint", f"The files changed from {before} to {after}.")
    elif old.kind == "regex":
        yield Change("", "pattern", f"The regex changed from {shown(old.source)} to {shown(new.source)}.")
    else:
        yield Change("", "constraint", f"The {old.kind} grammar changed.")
