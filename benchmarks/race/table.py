"""The race as Markdown. `python -m benchmarks.race.table RESULTS` prints it from a results file."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from benchmarks.load import Run
from benchmarks.race import results
from benchmarks.race.contenders import CONTENDERS
from benchmarks.race.results import Record
from benchmarks.race.workloads import WORKLOADS


@dataclass(frozen=True)
class Entry:
    """The repeats of one row by one contender at one precision."""

    heats: list[Record]

    @property
    def first(self) -> Record:
        return self.heats[0]

    @property
    def run(self) -> Run:
        return sum((heat.run for heat in self.heats), Run())

    @property
    def rate(self) -> float:
        return self.run.tokens_per_second if self._counts_tokens else self.run.valid_per_second

    @property
    def _counts_tokens(self) -> bool:
        return WORKLOADS[self.first.workload].counts_tokens

    def apart(self) -> list["Entry"]:
        return [Entry([heat]) for heat in self.heats]

    def shared_with(self, other: "Entry") -> "Entry":
        """The heats that both ran on the same cases."""
        shared = [heat for heat in self.heats if heat.inputs in [theirs.inputs for theirs in other.heats]]
        return Entry(sorted(shared, key=lambda heat: heat.inputs))

    def rate_text(self) -> str:
        return _with_range(self.rate, [each.rate for each in self.apart()]) + " tokens" * self._counts_tokens

    def place(self) -> dict[str, str]:
        return {"workload": self.first.workload, "concurrency": str(self.first.concurrency)}

    def label(self) -> str:
        return f"{self.first.contender}, {self.first.dtype}"


def report(records: list[Record]) -> str:
    """A heat that was run again counts as it came out last."""
    latest = {(r.model, r.workload, r.concurrency, r.dtype, r.contender, r.repeat): r for r in records}
    rows: dict = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for (model, workload, concurrency, *who, _), record in latest.items():
        rows[model][list(WORKLOADS).index(workload), concurrency][tuple(who)].append(record)
    sections = []
    for model, by_row in rows.items():
        fields = [[Entry(heats) for _, heats in sorted(by_row[row].items())] for row in sorted(by_row)]
        tables = {
            "against the best peer at the same precision": [row for field in fields for row in _by_precision(field)],
            "each side at its fastest precision": [row for field in fields for row in _at_fastest(field)],
            "every contender": [_details(entry) for field in fields for entry in field],
        }
        sections += [f"### {model}: {title}\n\n{_markdown(table)}" for title, table in tables.items() if table]
    return "\n\n".join(sections)


def _sides(field: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    ours = [entry for entry in field if CONTENDERS[entry.first.contender].is_formwork]
    return ours, [entry for entry in field if entry not in ours]


def _by_precision(field: list[Entry]) -> list[dict[str, str]]:
    ours, peers = _sides(field)
    return [row for own in ours for row in _against(own, [p for p in peers if p.first.dtype == own.first.dtype])]


def _at_fastest(field: list[Entry]) -> list[dict[str, str]]:
    ours, peers = _sides(field)
    if not ours or len({entry.first.dtype for entry in field}) == 1:
        return []
    return _against(max(ours, key=lambda entry: entry.rate), peers)


def _against(own: Entry, peers: list[Entry]) -> list[dict[str, str]]:
    """One row, for the peer that comes closest on the same cases, or none if there is no such peer."""
    pairs = [(own.shared_with(peer), peer.shared_with(own)) for peer in peers if own.shared_with(peer).heats]
    if not pairs:
        return []
    ours, theirs = min(pairs, key=lambda pair: _ratio(*pair))
    ratio = _with_range(_ratio(ours, theirs), list(map(_ratio, ours.apart(), theirs.apart())))
    row = {
        "Formwork": ours.label(),
        "a second": ours.rate_text(),
        "best peer": theirs.label(),
        "peer, a second": theirs.rate_text(),
        "ratio": ratio if _same_prompts(ours.run, theirs.run) else f"{ratio}, but the prompts differ",
        "fields right": ours.run.figures()["fields right"],
        "peer, fields right": theirs.run.figures()["fields right"],
    }
    return [ours.place() | row]


def _ratio(ours: Entry, theirs: Entry) -> float:
    return ours.rate / theirs.rate if theirs.rate else float("inf")


def _same_prompts(ours: Run, theirs: Run) -> bool:
    """By the number of tokens that each server says it read. A request that failed has none."""
    counts = [(a.prompt_tokens, b.prompt_tokens) for a, b in zip(ours.results, theirs.results, strict=True)]
    return all(a == b for a, b in counts if a and b)


def _details(entry: Entry) -> dict[str, str]:
    run = entry.run
    figures, waits = run.figures(), [result.first_token_seconds for result in run.results if result.first_token_seconds]
    return entry.place() | {
        "server": entry.label(),
        "valid": figures["valid"],
        "a second": entry.rate_text(),
        "p50 s": figures["p50 s"],
        "p99 s": figures["p99 s"],
        "first token s": f"{median(waits):.2f}" if waits else "-",
        "fields right": figures["fields right"],
        "tokens an answer": f"{sum(result.tokens for result in run.results) / len(run.results):.0f}",
        "tokens a pass": figures["tokens/pass"],
        "peak GB": f"{max(heat.peak_bytes for heat in entry.heats) / 1e9:.1f}",
    }


def _with_range(value: float, repeats: list[float]) -> str:
    return f"{value:.2f}" + (f" ({min(repeats):.2f} to {max(repeats):.2f})" if len(repeats) > 1 else "")


def _markdown(rows: list[dict[str, str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (rows[0], *(row.values() for row in rows))]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def main(path: Annotated[Path, typer.Argument(exists=True, dir_okay=False)]) -> None:
    print(report(results.read(path)))


if __name__ == "__main__":
    typer.run(main)
