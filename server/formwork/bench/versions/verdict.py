"""Whether a new version may take the place of an old one, and how far the cases can tell."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from formwork.bench.figures import Figures
from formwork.bench.formats import TITLES, counted, field_title, p_text, percent, written
from formwork.bench.gate import Thresholds
from formwork.bench.statistics import CONFIDENCE
from formwork.bench.trial import Status
from formwork.bench.versions.compiling import compile_times
from formwork.bench.versions.contest import Contest
from formwork.bench.versions.floor import CLAUSES, floor_of

_SIGNIFICANT = 1 - CONFIDENCE
_CASES_NAMED = 5
# A loss in these blocks a release even if it may be chance. The others repeat them, or swing widely on few cases.
_GUARDED = ("raw_failure_rate", "residual_failure_rate", "field_accuracy")


@dataclass(frozen=True)
class Obstacle:
    makes: Literal["failed", "undecided"]
    reason: str


def judge_versions(contests: Sequence[Contest], thresholds: Thresholds) -> Figures:
    """The content of summary.json. `contests` is the primary's, and then the fallback's if there is one."""
    primary = contests[0]
    old, new = primary.old, primary.new
    levels: dict[str, Figures] = {contest.level: contest.figures() for contest in contests}
    floors = _floors(*contests) if len(contests) > 1 else None
    found = [
        *(each for level, figures in levels.items() for each in _losses(level, figures, thresholds)),
        *(each for contest in contests for each in _lost_cases(contest)),
        *_breaches(floors["new"] if floors else {}),
        *_unjudged(primary),
    ]
    verdict = min((each.makes for each in found), default="passed")
    return {
        "old": {"id": old.id, "hash": old.hash},
        "new": {"id": new.id, "hash": new.hash},
        "suite": primary.new_run.manifest.suite,
        "verdict": verdict,
        "headline": _headline(verdict, old.id, new.id, levels["primary"], thresholds),
        "obstacles": [each.reason for each in sorted(found, key=lambda each: each.makes)],
        "cautions": list(_cautions(contests, levels, floors)),
        "thresholds": asdict(thresholds),
        "levels": levels,
        "floor": floors,
        "compile_ms": compile_times(old, new, primary.new_run.cases),
    }


def _floors(primary: Contest, fallback: Contest) -> dict[str, dict[str, Figures]]:
    return {
        "old": floor_of(primary.old, [pair.old for pair in primary.pairs], [pair.old for pair in fallback.pairs]),
        "new": floor_of(primary.new, [pair.new for pair in primary.pairs], [pair.new for pair in fallback.pairs]),
    }


def _losses(level: str, figures: Figures, thresholds: Thresholds) -> Iterator[Obstacle]:
    for name, test in figures["figures"].items():
        if thresholds.is_exceeded(name, test):
            loss = _loss(level, TITLES[name].lower(), name, test)
            if test["p_value"] < _SIGNIFICANT:
                yield Obstacle("failed", f"{loss}.")
            elif name in _GUARDED:
                yield Obstacle("undecided", f"{loss}: more than is allowed, but on so few cases it may be chance.")
    # One ruined field among many hardly moves the mean. Bonferroni's rule keeps many fields from raising false alarms.
    paired = {field: test for field, test in figures["fields"].items() if "p_value" in test}
    for field, test in paired.items():
        if thresholds.is_exceeded("field_accuracy", test) and test["p_value"] < _SIGNIFICANT / len(paired):
            yield Obstacle("failed", f"{_loss(level, f'accuracy on {field_title(field)}', 'field_accuracy', test)}.")


def _loss(level: str, title: str, name: str, test: Figures) -> str:
    was, now = written(name, test["baseline"]), written(name, test["value"])
    return f"On the {level}, {title} went from {was} to {now} ({p_text(test['p_value'])})"


def _lost_cases(contest: Contest) -> Iterator[Obstacle]:
    """They are in no figure, so a prompt that outgrew the context would otherwise pass."""
    if lost := [pair.new.trial for pair in contest.pairs if pair.old.trial.counts and not pair.new.trial.counts]:
        refused = f"{contest.new.id} was refused on {counted(len(lost), 'case')} that {contest.old.id} was not"
        yield Obstacle("failed", f"On the {contest.level}, {refused}: {lost[0].error}")


def _breaches(floor: Mapping[str, Figures]) -> Iterator[Obstacle]:
    for name, clause in floor.items():
        if clause["holds"] is False:
            missed = clause["missed_cases"]
            cases = ", ".join(missed[:_CASES_NAMED]) + (", …" if len(missed) > _CASES_NAMED else "")
            count = f"{clause['met']:,} of {clause['of']:,}, and {percent(clause['needed'])} must be"
            yield Obstacle("failed", f"The fallback's floor is broken. {CLAUSES[name]}: {count} (see {cases}).")


def _unjudged(primary: Contest) -> Iterator[Obstacle]:
    """A mask keeps a wrong answer valid, so failure rates alone prove nothing."""
    pairs = primary.pairs
    if any(pair.shared for pair in pairs):
        return
    if changed := sum(pair.direction == "other answer" for pair in pairs):
        what = f"The answer changed in {counted(changed, 'case')}"
        yield Obstacle("undecided", f"{what}, and no case has an `expected` that says which version is right.")
    elif not any(pair.old.comparable and pair.new.comparable for pair in pairs):
        yield Obstacle("undecided", "The versions' answers have no field in common, so their content is not compared.")


def _headline(verdict: str, old: str, new: str, primary: Figures, thresholds: Thresholds) -> str:
    cases, accuracy = counted(primary["cases"], "case"), primary["figures"].get("field_accuracy")
    opening = {
        "passed": f"Passed: {new} shows no regression from {old} on {cases}.",
        "failed": f"Failed: {new} is not fit to replace {old}, on {cases}.",
        "undecided": f"Undecided: {cases} cannot tell whether {new} is as good as {old}.",
    }[verdict]
    if not accuracy:
        return opening
    now, was, worst = percent(accuracy["value"]), percent(accuracy["baseline"]), -accuracy["interval"][0]
    sentence = f"{opening} On the primary, it gets {now} of the shared fields right against {was}"
    if verdict == "passed" and worst > thresholds.accuracy_drop:
        return f"{sentence}, but the sample is too small to rule out a loss of up to {worst * 100:.0f} points."
    return f"{sentence}."


def _cautions(
    contests: Sequence[Contest], levels: Mapping[str, Figures], floors: Mapping[str, Mapping[str, Figures]] | None
) -> Iterator[str]:
    if floors is None:
        yield "The settings name no fallback model, so the floor was not evaluated. See --fallback-model."
    for name, clause in floors["new"].items() if floors else ():
        if clause["holds"] is None:
            yield f"No case put the floor's `{name}` to the test."
    alone = [field for field, test in levels["primary"]["fields"].items() if test.get("alone", {}).get("new")]
    if alone:
        yield f"The verdict leaves out what only {contests[0].new.id} has: {', '.join(map(field_title, alone))}."
    for contest in contests:
        if left_out := [pair.old.trial for pair in contest.pairs if pair.old.trial.status is Status.SKIPPED]:
            yield f"Left out on the {contest.level}: {counted(len(left_out), 'case')}. The first: {left_out[0].error}"
    if contests[0].new_run.plan.concurrency > 1:
        yield "Requests ran several at a time, so their latencies are not independent and that interval is too narrow."
