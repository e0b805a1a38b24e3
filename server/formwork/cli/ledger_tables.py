"""The ledger on a terminal. Every cell is a `Text`, so nothing that a caller or a model wrote is read as markup."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from formwork.cli.ledger_output import printable
from formwork.ledger.rows import Row

GROUPS_SHOWN = 30
EXCERPT = 200


def print_summary(summary: Row, by: Sequence[str]) -> None:
    requests, groups, drills = summary["requests"], summary["groups"], summary["drills"]
    if not (requests["total"] or groups or drills["total"]):
        say("Nothing in the ledger matches.")
        return
    if requests["total"]:
        _print_requests(requests)
    if drills["total"]:
        say(
            f"Drills    {drills['total']:,}: {drills['invalid']:,} invalid, {drills['missed_escalations']:,} missed "
            f"an escalation, agreement {percent(drills['mean_agreement'])}"
        )
    _print_groups(groups, by)
    failures = [(row["label"], row["shape"], row["attempts"], row["repaired"]) for row in summary["failures"]]
    print_table("Failed attempts", ["label", "shape"], ["attempts", "repaired"], failures)


def print_attempts(rows: Sequence[Row]) -> None:
    """Two lines each, as a table would have to cut the request ids."""
    for row in rows:
        say(f"{row['time'][:19]}Z {row['request_id']} {_verdict(row)}", "bold")
        if row["output"]:
            excerpt = printable(" ".join(row["output"][:EXCERPT].split()))
            Console().print(Text(f"  {excerpt}"), no_wrap=True, overflow="ellipsis")
    if not rows:
        say("Nothing in the ledger matches.")


def print_request(request: Row, messages: Sequence[Row]) -> None:
    say(f"{request['request_id']} {request['result']}", "bold")
    say(_fields(request, "time", "level", "model", "finish_reason", "error", "latency_ms"))
    say(_fields(request, "tenant", "task", "prompt_version", "schema_version", "mode", "feedback"))
    for message in messages:
        say(f"\n{message['role']}", "bold")
        say(message["content"])


def print_attempt(row: Row) -> None:
    say(f"\n{_verdict(row)}", "bold")
    say(_fields(row, "model", "revision", "finish_reason", "agreement"))
    say(_fields(row, "latency_ms", "prompt_tokens", "completion_tokens", "forward_passes"))
    if row["detail"]:
        say(row["detail"], "italic")
    say("(no text was kept)" if row["output"] is None else row["output"])


def _print_requests(requests: Row) -> None:
    total = requests["total"]
    say(f"Requests  {total:,}: {_shares(requests['results'], total)}")
    say(f"Levels    {_shares(requests['levels'], total) or '-'}")
    say("Latency   " + ", ".join(f"{rank} {ms or 0:,.0f} ms" for rank, ms in requests["latency_ms"].items()))


def _print_groups(groups: Sequence[Row], by: Sequence[str]) -> None:
    shown = groups
    if len(groups) > GROUPS_SHOWN:
        shown = sorted(groups, key=lambda group: -group["attempts"])[:GROUPS_SHOWN]
    rates = ["attempts", "raw", "net", "residual", "retries", "retry ok"]
    print_table("Failure rates", by, rates, [(*map(group.get, by), *_rates(group)) for group in shown])
    costs = ["tokens", "wasted", "drafts ok", "mean ms"]
    print_table("Cost", by, costs, [(*map(group.get, by), *_costs(group)) for group in shown])
    if len(shown) < len(groups):
        say(f"These are the {len(shown)} largest of {len(groups):,} groups; --json gives them all.")


def _rates(group: Row) -> tuple[Any, ...]:
    failures = (percent(group[f"{stage}_failure_rate"]) for stage in ("raw", "net", "residual"))
    return group["attempts"], *failures, group["retries"], percent(group["retry_success_rate"])


def _costs(group: Row) -> tuple[Any, ...]:
    tokens = group["prompt_tokens"] + group["completion_tokens"]
    wasted = group["wasted_prompt_tokens"] + group["wasted_completion_tokens"]
    return tokens, wasted, percent(group["draft_acceptance"]), round(group["mean_latency_ms"])


def print_table(title: str, names: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in names:
        table.add_column(name, overflow="fold")
    for name in figures:
        table.add_column(name, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(printable(_shown(value))) for value in row))
    if table.row_count:
        say(f"\n{title}", "bold")
        Console().print(table)


def _verdict(row: Row) -> str:
    place = "drill" if row["drill"] else f"#{row['number']}"
    marks = [row["shape"], *(mark for mark in ("repaired", "delivered", "missed_escalation") if row[mark])]
    return " ".join([place, row["level"], row["label"], *filter(None, marks)])


def _fields(row: Row, *names: str) -> str:
    return "  ".join(f"{name}={_shown(row[name])}" for name in names if row[name] is not None)


def _shares(counts: dict[str, int], total: int) -> str:
    return ", ".join(f"{count:,} {name} ({percent(count / total)})" for name, count in counts.items() if count)


def percent(share: float | None) -> str:
    if share is None:
        return "-"
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def _shown(value: object) -> str:
    if isinstance(value, int | float):
        return f"{round(value, 2):,}"
    return "-" if value is None else str(value)


def say(text: str, style: str = "") -> None:
    Console().print(Text(printable(text), style), soft_wrap=True)
