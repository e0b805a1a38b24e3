"""What is counted of each trial. Every figure is one of these counts over another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

from formwork.bench.case import Case
from formwork.bench.plan import Setting
from formwork.bench.run import Run
from formwork.bench.scoring import Score, fields_of, score
from formwork.bench.trial import Status, Trial
from formwork.ledger.accounts import is_valid
from formwork.outcome import Label

Tally: TypeAlias = dict[str, float]


@dataclass(frozen=True)
class Ratio:
    part: str
    whole: str
    is_share: bool = False  # it lies between 0 and 1
    higher_is_better: bool = False


RATIOS = {
    "raw_failure_rate": Ratio("raw_failures", "first_answers", is_share=True),
    "net_failure_rate": Ratio("net_failures", "first_answers", is_share=True),
    "residual_failure_rate": Ratio("residual_failures", "trials", is_share=True),
    "field_accuracy": Ratio("right_fields", "fields", is_share=True, higher_is_better=True),
    "filled_field_accuracy": Ratio("right_filled_fields", "filled_fields", is_share=True, higher_is_better=True),
    "exact_match": Ratio("correct", "scored", is_share=True, higher_is_better=True),
    "calls_per_valid": Ratio("calls", "valid"),
    "tokens_per_valid": Ratio("tokens", "valid"),
    "forward_passes_per_valid": Ratio("forward_passes", "valid"),
    "calls_per_correct": Ratio("scored_calls", "correct"),
    "tokens_per_correct": Ratio("scored_tokens", "correct"),
    "tokens_per_case": Ratio("tokens", "trials"),
    "completion_tokens_per_case": Ratio("completion_tokens", "trials"),
    "wasted_tokens_per_case": Ratio("wasted_tokens", "trials"),
    "wasted_prompt_tokens_per_case": Ratio("wasted_prompt_tokens", "trials"),
    "wasted_completion_tokens_per_case": Ratio("wasted_completion_tokens", "trials"),
    "reasoning_tokens_per_case": Ratio("reasoning_tokens", "trials"),
    "adjusted_rate": Ratio("adjusted", "valid", is_share=True),
    "mean_latency_ms": Ratio("latency_ms", "timed"),
    "valid_per_second": Ratio("valid", "seconds", higher_is_better=True),
    "false_kill_rate": Ratio("false_kills", "kills_followed", is_share=True),
    "retry_success_rate": Ratio("valid_retries", "retries", is_share=True, higher_is_better=True),
    "repeat_agreement": Ratio("agreeing_pairs", "repeat_pairs", is_share=True, higher_is_better=True),
}


def tallies_of(run: Run, trials: Iterable[Trial]) -> dict[str, Tally]:
    """By case. The trials of one case are one observation, as they are not independent."""
    by_case = defaultdict(list)
    for trial in trials:
        by_case[trial.case].append(trial)
    return {id: _of_case(run.case_of[id], its_trials) for id, its_trials in by_case.items()}


def added(tallies: Iterable[Tally]) -> Tally:
    total: Tally = defaultdict(int)
    for each in tallies:
        for name, count in each.items():
            total[name] += count
    return total


def _of_case(case: Case, trials: Sequence[Trial]) -> Tally:
    return added([*(_of_trial(case, trial) for trial in trials), _agreement(case, trials)])


def _of_trial(case: Case, trial: Trial) -> Tally:
    """An outage on a retry leaves the end unknown, but the first answer still counts."""
    first = trial.answers[0].attempt if trial.answers else None
    judged = first is not None or trial.status is Status.REFUSED
    opening: Tally = {
        "first_answers": judged,
        "raw_failures": judged and not (first and first.label is Label.OK),
        "net_failures": judged and not (first and is_valid(first)),
        "refused": trial.status is Status.REFUSED,
        "skipped": trial.status is Status.SKIPPED,
        "outages": trial.status is Status.OUTAGE,
    }
    if not trial.counts:
        return opening
    spent = _spent(trial)
    timing = {} if trial.seconds is None else {"timed": 1, "latency_ms": trial.latency_ms, "seconds": trial.seconds}
    marks = score(case, trial.answer)
    scored = {"scored_calls": spent["calls"], "scored_tokens": spent["tokens"]} if marks.fields else {}
    return opening | spent | timing | _results(trial) | accuracy_of(marks) | scored


def _results(trial: Trial) -> Tally:
    takes, valid = trial.answers, trial.status is Status.VALID
    sequels = [take.sequel.usable for take in takes if take.sequel]
    return {
        "trials": 1,
        "valid": valid,
        "residual_failures": not valid,
        "adjusted": bool(trial.adjusted),
        "cut": any(take.attempt.label is Label.LENGTH_TRUNCATED for take in takes),
        "retries": len(takes[1:]),
        "valid_retries": sum(is_valid(take.attempt) for take in takes[1:]),
        "kills": sum(take.aborted_job is not None for take in takes),
        "kills_followed": sum(usable is not None for usable in sequels),
        "false_kills": sum(usable is True for usable in sequels),
    }


def _spent(trial: Trial) -> Tally:
    takes = trial.answers
    usages = [take.attempt.usage for take in takes]
    prompt, discarded = sum(usage.prompt_tokens for usage in usages), sum(usage.discarded_tokens for usage in usages)
    completion = sum(usage.completion_tokens for usage in usages) + discarded
    wasted_prompt = sum(take.wasted_prompt_tokens for take in takes)
    wasted_completion = sum(take.wasted_completion_tokens for take in takes)
    return {
        "calls": len(takes),
        "tokens": prompt + completion,
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "cached_tokens": sum(usage.cached_tokens for usage in usages),
        "wasted_tokens": wasted_prompt + wasted_completion,
        "wasted_prompt_tokens": wasted_prompt,
        "wasted_completion_tokens": wasted_completion,
        "discarded_tokens": discarded,
        "stripped_tokens": sum(take.stripped_tokens for take in takes),
        "reasoning_tokens": sum(take.reasoning_tokens for take in takes),
        "forward_passes": sum(usage.forward_passes for usage in usages),
    }


def accuracy_of(marks: Score) -> Tally:
    return {
        "scored": bool(marks.fields),
        "correct": marks.exact,
        "fields": marks.fields,
        "right_fields": marks.right,
        "filled_fields": marks.filled,
        "right_filled_fields": marks.filled_right,
    }


def _agreement(case: Case, trials: Sequence[Trial]) -> Tally:
    """Two failures are no pair: that they agree says nothing of the answers."""
    repeats: dict[Setting, list[object]] = defaultdict(list)
    for trial in trials:
        if trial.counts:
            repeats[trial.heat.setting].append(None if trial.answer is None else fields_of(case, trial.answer))
    pairs = [pair for answers in repeats.values() for pair in combinations(answers, 2) if pair != (None, None)]
    return {"repeat_pairs": len(pairs), "agreeing_pairs": sum(one == other for one, other in pairs)}
