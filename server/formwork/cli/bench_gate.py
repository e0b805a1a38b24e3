"""`formwork gate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from formwork.cli.bench_options import share_option
from formwork.cli.ledger_output import printable


def gate(
    baseline: Annotated[Path, typer.Argument(help="The folder of the run to compare with.")],
    run: Annotated[Path, typer.Argument(help="The folder of the new run.")],
    max_failure_rise: Annotated[float, share_option("In any failure rate of any arm.")] = 0.01,
    max_accuracy_drop: Annotated[float, share_option("In field accuracy or exact match.")] = 0.02,
    max_token_rise: Annotated[float, share_option("In tokens per case, as a share of the baseline's.")] = 0.1,
    as_json: Annotated[bool, typer.Option("--json", help="Print every check and change as JSON.")] = False,
) -> None:
    """Compare a benchmark run with a baseline, list the cases that changed, and exit with 1 on a regression."""
    from formwork.bench.folder import Folder
    from formwork.bench.gate import Thresholds, judge_release

    thresholds = Thresholds(max_failure_rise, max_accuracy_drop, max_token_rise)
    verdict = judge_release(Folder(baseline).read(), Folder(run).read(), thresholds)
    typer.echo(json.dumps(verdict, indent=2) if as_json else printable("\n".join(_lines(verdict))))
    raise typer.Exit(0 if verdict["passed"] else 1)


def _lines(verdict: dict[str, Any]) -> list[str]:
    from formwork.bench.formats import TITLES, p_text, written

    is_sweep = len({check["setting"] for check in verdict["checks"]}) > 1

    def place(row: dict[str, Any]) -> str:
        return f"{row['arm']}, {row['setting']}" if is_sweep else str(row["arm"])

    changes = sorted(verdict["changed_cases"], key=lambda change: change["direction"], reverse=True)
    lines = [f"Cases that changed: {len(changes):,}"]
    for change in changes:
        repeat = f", repeat {change['repeat']}" if change["repeat"] > 1 else ""
        lines.append(
            f"  {change['direction']}: {change['case']} ({place(change)}{repeat}): {change['was']} -> {change['now']}"
        )
    for check in verdict["checks"]:
        if check["regressed"]:
            name = check["figure"]
            was, now, allowed = (written(name, check[key]) for key in ("baseline", "value", "allowed"))
            test = p_text(check["p_value"])
            lines.append(f"Regression in {place(check)}: {TITLES[name]} {was} -> {now} (allowed: {allowed}; {test})")
    return [*lines, *verdict["cautions"], "Passed." if verdict["passed"] else "Failed."]
