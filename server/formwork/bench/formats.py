"""How figures are written for people."""

from collections.abc import Iterable

from formwork.bench.figures import Figures
from formwork.bench.percent import percent as percent
from formwork.bench.statistics import Interval
from formwork.bench.tally import RATIOS

NOTHING = "n/a"
TITLES = {
    "raw_failure_rate": "Raw failures",
    "net_failure_rate": "Net failures",
    "residual_failure_rate": "Residual failures",
    "field_accuracy": "Field accuracy",
    "filled_field_accuracy": "Accuracy on filled fields",
    "exact_match": "Exact match",
    "calls_per_valid": "Calls per valid result",
    "tokens_per_valid": "Tokens per valid result",
    "calls_per_correct": "Calls per correct result",
    "tokens_per_correct": "Tokens per correct result",
    "tokens_per_case": "Tokens per case",
    "completion_tokens_per_case": "Completion tokens per case",
    "wasted_tokens_per_case": "Wasted tokens per case",
    "wasted_prompt_tokens_per_case": "Wasted prompt tokens per case",
    "wasted_completion_tokens_per_case": "Wasted completion tokens per case",
    "reasoning_tokens_per_case": "Reasoning tokens per case",
    "adjusted_rate": "Adjusted answers",
    "forward_passes_per_valid": "Forward passes per valid result",
    "mean_latency_ms": "Mean latency, ms",
    "p50_latency_ms": "Median latency, ms",
    "p95_latency_ms": "95th percentile latency, ms",
    "valid_per_second": "Valid results per second",
    "false_kill_rate": "False kills, of aborts",
    "retry_success_rate": "Retry success, measured",
    "predicted_retry_success_rate": "Retry success, if independent",
    "predicted_residual_failure_rate": "Residual failures, if independent",
    "repeat_agreement": "Agreement between repeats",
}


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def written(name: str, value: float | None) -> str:
    if value is None:
        return NOTHING
    ratio = RATIOS.get(name.removeprefix("predicted_"))
    return percent(value) if ratio and ratio.is_share else amount(value)


def span(name: str, interval: Interval | None) -> str:
    if interval is None or interval == (None, None):
        return ""
    return " to ".join("?" if bound is None else written(name, bound) for bound in interval)


def cell(figures: Figures, name: str) -> tuple[str, str]:
    """A figure and its interval."""
    return written(name, figures[name]), span(name, figures["intervals"][name])


def p_text(p_value: float) -> str:
    return "p ≤ 0.001" if p_value <= 0.001 else f"p = {p_value:.2g}"


def titles(names: Iterable[str]) -> list[str]:
    return [TITLES[name] for name in names]


def field_title(field: str) -> str:
    return field or "the whole answer"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
