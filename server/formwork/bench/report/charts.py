"""The report's charts, as SVG. Their labels are our own words, and never a user's or a model's."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from formwork.bench.figures import Figures
from formwork.bench.formats import TITLES, amount, percent, titles
from formwork.bench.tally import RATIOS
from formwork.outcome import Shape

Arms: TypeAlias = Mapping[str, Figures]

ARM_COLOURS = {
    "free": "#7f7f7f",
    "fast-fail": "#d55e00",
    "repair": "#e69f00",
    "outlines": "#56b4e9",
    "guided": "#0072b2",
}
_RATE_COLOURS = {"raw_failure_rate": "#f2b38b", "net_failure_rate": "#d55e00", "residual_failure_rate": "#6b2f00"}
_SHAPE_COLOURS = dict(zip([*Shape, "refused"], matplotlib.colormaps["tab20"](range(20)), strict=False))
_BAR_LABEL: dict[str, Any] = {"ha": "center", "fontsize": 7, "bbox": {"fc": "white", "ec": "none", "pad": 0.5}}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in the reader's font
    "svg.hashsalt": "formwork",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def svg_of(draw: Callable[[Figure], None], size: tuple[float, float] = (6, 3.6)) -> str:
    with matplotlib.rc_context(_STYLE):
        figure, out = Figure(figsize=size, layout="constrained"), io.StringIO()
        draw(figure)
        figure.savefig(out, format="svg", metadata={"Creator": None, "Date": None})
    return out.getvalue()


def data_url(draw: Callable[[Figure], None]) -> str:
    """Inline, the charts' ids and styles would clash."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg_of(draw).encode()).decode()}"


def failure_rates(figure: Figure, arms: Arms) -> None:
    axes, width = figure.add_subplot(), 0.28
    for position, (name, colour) in enumerate(_RATE_COLOURS.items()):
        values = [figures[name] for figures in arms.values()]
        at = np.arange(len(arms)) + (position - 1) * width
        errors = np.transpose([whiskers(figures, name) for figures in arms.values()])
        line = {"ecolor": "#999", "elinewidth": 0.8}
        axes.bar(at, values, width, yerr=errors, error_kw=line, color=colour, label=TITLES[name].split()[0])
        for place, value in zip(at, values, strict=True):  # `bar_label` would put it at the whisker's end
            label = percent(value).removesuffix("%")
            axes.annotate(label, (place, value), (0, 3), textcoords="offset points", **_BAR_LABEL)
    axes.set_xticks(range(len(arms)), list(arms))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(0, min(axes.get_ylim()[1] * 1.05, 1.08))
    figure.legend(loc="outside lower center", ncols=3)


def failure_shapes(figure: Figure, arms: Arms) -> None:
    axes = figure.add_subplot()
    shapes = [shape for shape in _SHAPE_COLOURS if any(shape in figures["shapes"] for figures in arms.values())]
    rates = {shape: [each["shapes"].get(shape, {"rate": 0})["rate"] for each in arms.values()] for shape in shapes}
    _stack(axes, arms, [(shape.replace("_", " "), _SHAPE_COLOURS[shape], rates[shape]) for shape in shapes], percent)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("share of first attempts")
    if shapes:
        figure.legend(loc="outside lower center", ncols=3)


def token_use(figure: Figure, arms: Arms) -> None:
    def per_case(total: str, less: str | None = None) -> list[float]:
        return [(each[total] - (each[less] if less else 0)) / each["trials"] for each in arms.values()]

    axes = figure.add_subplot()
    layers = [
        ("useful prompt", "#a9cce3", per_case("prompt_tokens", "wasted_prompt_tokens")),
        ("useful completion", "#0072b2", per_case("completion_tokens", "wasted_completion_tokens")),
        ("wasted prompt", "#f2b38b", per_case("wasted_prompt_tokens")),
        ("wasted completion", "#d55e00", per_case("wasted_completion_tokens")),
    ]
    _stack(axes, arms, layers, amount)
    axes.set_xlabel("tokens per case")
    figure.legend(loc="outside lower center", ncols=2)


def accuracy_against_cost(figure: Figure, arms: Arms) -> None:
    axes = figure.add_subplot()
    for (arm, figures), marker in zip(arms.items(), "sv^Do", strict=False):
        if figures["field_accuracy"] is not None:
            across, up = (np.reshape(whiskers(figures, name), (2, 1)) for name in ("tokens_per_case", "field_accuracy"))
            point = figures["tokens_per_case"], figures["field_accuracy"]
            axes.errorbar(*point, up, across, marker, color=ARM_COLOURS[arm], elinewidth=0.8, label=arm)
    axes.set(xlabel="tokens per case", ylabel="field accuracy", ylim=(-0.03, 1.03), xlim=(0, axes.get_xlim()[1] * 1.05))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower center", ncols=5, columnspacing=1)


def differences(figure: Figure, levels: Mapping[str, Figures]) -> None:
    """Of a new version from an old one, in points, with the paired intervals."""
    axes = figure.add_subplot()
    names = [name for name in levels["primary"]["figures"] if RATIOS[name].is_share]
    for (level, figures), colour, shift in zip(levels.items(), ("#0072b2", "#e69f00"), (-0.13, 0.13), strict=False):
        tests = {row + shift: test for row, name in enumerate(names) if (test := figures["figures"].get(name))}
        points = np.array([[test["difference"], *test["interval"]] for test in tests.values()]).reshape(-1, 3).T * 100
        axes.errorbar(points[0], list(tests), None, abs(points[1:] - points[0]), "o", color=colour, label=level)
    axes.axvline(0, color="#999", linewidth=0.8, zorder=0)
    axes.set_yticks(range(len(names)), titles(names))
    axes.set(xlabel="new less old, in points", ylim=(len(names) - 0.5, -0.5))
    figure.legend(loc="outside lower center", ncols=2)


def _stack(
    axes: Axes, arms: Arms, layers: Sequence[tuple[str, object, Sequence[float]]], write: Callable[[float], str]
) -> None:
    left = np.zeros(len(arms))
    for label, colour, values in layers:
        axes.barh(range(len(arms)), values, 0.6, left, color=colour, label=label)
        left += values
    for row, total in enumerate(left):
        axes.annotate(write(total), (total, row), (4, 0), textcoords="offset points", va="center", fontsize=9)
    axes.set_yticks(range(len(arms)), list(arms))
    axes.set(xlim=(0, left.max() * 1.12 or 1), ylim=(len(arms) - 0.5, -0.5))


def whiskers(figures: Figures, name: str) -> list[float]:
    return [0 if bound is None else abs(bound - figures[name]) for bound in figures["intervals"][name]]
