"""The answer in a sentence, and what to bear in mind beside it."""

from collections.abc import Mapping, Sequence

from formwork.bench.figures import ENOUGH_CASES, Figures
from formwork.bench.formats import amount, counted, p_text, percent
from formwork.bench.run import Run
from formwork.bench.trial import Status

_RIVALS = ("fast-fail", "repair", "free")  # the one that the headline is against, in order of choice
_ACCURACY = {
    "better": "significantly higher",
    "worse": "significantly lower",
    "the same": "the same within 5 points",
    "too few to tell": "too few cases to tell",
}


def headline(arms: Mapping[str, Figures], comparisons: Sequence[Figures]) -> str:
    if chosen := _main_comparison(comparisons):
        return _contrast(chosen["arm"], chosen["against"], chosen["figures"])
    name, figures = max(arms.items(), key=lambda item: item[1]["cases"])
    if not figures["cases"]:
        return "No case got an answer."
    accuracy, cases = figures["field_accuracy"], counted(figures["cases"], "case")
    return (
        f"On {cases}, {name} failed {percent(figures['raw_failure_rate'])} of first attempts and "
        f"wasted {amount(figures['wasted_tokens_per_case'])} tokens a case"
        f"{'' if accuracy is None else f', with {percent(accuracy)} of fields right'}."
    )


def _main_comparison(comparisons: Sequence[Figures]) -> Figures | None:
    """The last arm against fast-fail, or the nearest thing to it."""
    made = [each for each in comparisons if each["figures"]]
    rivals = {each["against"]: each for each in made if each["arm"] == made[0]["arm"]}
    return next((rivals[name] for name in _RIVALS if name in rivals), made[0] if made else None)


def _contrast(arm: str, rival: str, tests: Mapping[str, Figures]) -> str:
    raw, waste = tests["raw_failure_rate"], tests["wasted_tokens_per_case"]
    doubt = {"too few to tell": " (too few cases to tell)", "the same": " (the same within 5 points)"}
    sentence = (
        f"On {counted(raw['cases'], 'case')}, {arm} failed {percent(raw['value'])} of first attempts against "
        f"{percent(raw['baseline'])} for {rival}{doubt.get(raw['finding'], '')}, and wasted {amount(waste['value'])} "
        f"tokens a case against {amount(waste['baseline'])}"
    )
    if not (accuracy := tests.get("field_accuracy")):
        return f"{sentence}; with no expected answers, accuracy is unknown."
    return (
        f"{sentence}; its field accuracy was {percent(accuracy['value'])} against {percent(accuracy['baseline'])} "
        f"({_ACCURACY[accuracy['finding']]}, {p_text(accuracy['p_value'])})."
    )


def cautions(run: Run, arms: Mapping[str, Figures]) -> list[str]:
    notes = []
    if len(run.plan.settings) > 1:
        notes.append(f"The opening sentence pools {len(run.plan.settings)} settings, each of which is given too.")
    if (fewest := min(figures["cases"] for figures in arms.values())) < ENOUGH_CASES:
        notes.append(small_sample(fewest))
    most = max(count or 0 for count in run.plan.examples)
    if short := sum(case.most_examples < most for case in run.cases):
        notes.append(f"The prompt has fewer than the {most} examples asked for in {counted(short, 'case')}.")
    for status, what in (
        (Status.OUTAGE, "Left out, as the model was out of reach (the same command tries them again)"),
        (Status.SKIPPED, "Left out, as the request was refused for a reason other than its format"),
        (Status.REFUSED, "Counted as failures, as the arm could not enforce the constraint"),
    ):
        if found := [trial for trial in run.select() if trial.status is status]:
            notes.append(f"{what}: {len(found):,} of {len(run.trials):,} requests. The first: {found[0].error}")
    if cuts := [f"{arm} {figures['cut']:,}" for arm, figures in arms.items() if figures["cut"]]:
        notes.append(f"A cut at the token budget is a failure (cases: {', '.join(cuts)}); see --max-tokens.")
    if any(sitting.environment != run.manifest.sittings[0].environment for sitting in run.manifest.sittings):
        notes.append("The run was resumed with other versions or on other hardware.")
    revisions = {(take.attempt.model, take.attempt.revision) for each in run.trials.values() for take in each.takes}
    if len(revisions) > len(run.plan.models):
        notes.append("The run was resumed with another revision of a model.")
    return notes


def small_sample(cases: int) -> str:
    return f"A sample of {counted(cases, 'case')} is too small to tell any but large differences."
