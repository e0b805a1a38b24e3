"""A comparison's tables in words, for the terminal and the page alike."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from formwork.bench.figures import Figures
from formwork.bench.formats import NOTHING, TITLES, field_title, p_text, percent, span, written
from formwork.bench.tally import RATIOS
from formwork.bench.versions.floor import CLAUSES
from formwork.verdict.strict import serialise

_ACCURACY = "field_accuracy"


class Line(NamedTuple):
    title: str
    old: str
    new: str
    change: str = ""
    interval: str = ""
    test: str = ""
    finding: str = ""


class Clause(NamedTuple):
    title: str
    old: str
    new: str
    interval: str
    needed: str
    finding: str


def names_of(summary: Figures) -> tuple[str, str]:
    """The labels of the old and the new version, or their whole ids if they are of two grammars."""
    (old_name, old), (new_name, new) = (summary[side]["id"].split("@") for side in ("old", "new"))
    return (old, new) if old_name == new_name else (summary["old"]["id"], summary["new"]["id"])


def level_title(summary: Figures, level: str) -> str:
    return f"On the {level}: {', then '.join(dict.fromkeys(summary['levels'][level]['models'].values()))}"


def figure_lines(summary: Figures, level: str) -> Iterator[Line]:
    for name, test in summary["levels"][level]["figures"].items():
        yield _line(TITLES[name], name, test)
    if level == "primary" and summary["compile_ms"]:
        yield _line("Compile time, ms", "compile_ms", summary["compile_ms"])


def field_lines(summary: Figures, level: str) -> Iterator[Line]:
    for field, test in summary["levels"][level]["fields"].items():
        if alone := test.get("alone"):
            old, new = (percent(alone[side]["value"]) if alone[side] else NOTHING for side in ("old", "new"))
            own = span(_ACCURACY, (alone["new"] or alone["old"])["interval"])
            yield Line(field_title(field), old, new, interval=own, finding="not shared")
        else:
            yield _line(field_title(field), _ACCURACY, test)


def floor_lines(summary: Figures) -> Iterator[Clause]:
    old, new = summary["floor"]["old"], summary["floor"]["new"]
    for name, clause in new.items():
        finding = {True: "holds", False: "broken", None: "not tested"}[clause["holds"]]
        interval, needed = span(_ACCURACY, clause["interval"]), percent(clause["needed"])
        yield Clause(CLAUSES[name], _count(old.get(name)), _count(clause), interval, needed, finding)


def change_text(change: Figures) -> str:
    if not change["differences"]:
        return f"{change['was']} -> {change['now']}"
    return "; ".join(
        f"{each['pointer']} {_value(each, 'was')} -> {_value(each, 'now')}".strip() for each in change["differences"]
    )


def _line(title: str, name: str, test: Figures) -> Line:
    bounds = [] if None in test["interval"] else [_signed(name, bound) for bound in test["interval"]]
    old, new = written(name, test["baseline"]), written(name, test["value"])
    change = _signed(name, test["difference"])
    return Line(title, old, new, change, " to ".join(bounds), p_text(test["p_value"]), test["finding"])


def _signed(name: str, difference: float) -> str:
    """A difference of shares is in points."""
    is_share = name in RATIOS and RATIOS[name].is_share
    size = f"{round(abs(difference) * 100, 1):g}" if is_share else written(name, round(abs(difference), 2))
    return size if size == "0" else f"{'+' if difference > 0 else '-'}{size}"


def _count(clause: Figures | None) -> str:
    return f"{clause['met']:,} of {clause['of']:,}" if clause else NOTHING


def _value(difference: dict[str, Any], side: str) -> str:
    return serialise(difference[side]) if side in difference else "absent"
