"""Rollouts on a terminal."""

from collections.abc import Sequence

from formwork.cli.ledger_tables import percent, print_table, say
from formwork.ladder.rollout.evidence import Evidence, Finding
from formwork.ladder.rollout.release import Release

FINDINGS_SHOWN = 12


def print_releases(releases: Sequence[Release]) -> None:
    for release in releases:
        say(f"{release.grammar}: {release}")
    if not releases:
        say("No grammar has been served by its bare name, nor promoted.")


def print_rollout(history: Sequence[Release], trial: Release | None, evidence: Evidence | None) -> None:
    """`trial` is the last release that had a candidate."""
    print_releases(history[-1:])
    say("\nHistory", "bold")
    for release in history:
        say(f"{release.time:%Y-%m-%d %H:%M:%S}Z {release.action}{' (forced)' * release.forced}: {release}")
        if release.reason:
            say(f"  {release.reason}")
    if trial and evidence:
        title = (
            f"Evidence from {evidence.stable_requests:,} requests on {trial.stable} "
            f"and {evidence.candidate_requests:,} on {trial.candidate}"
        )
        columns = [trial.stable, trial.candidate or "", "evidence"]
        print_table(title, ["signal"], columns, map(_row, evidence.findings[:FINDINGS_SHOWN]))


def _row(finding: Finding) -> tuple[str, ...]:
    strength = "alarm" if finding.alarming else f"{finding.strength:.0%}"
    return finding.signal, percent(finding.stable_rate), percent(finding.candidate_rate), strength
