"""Intervals and paired tests. The case is the unit of sampling throughout."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import stats

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2
_RESAMPLES = 1999
_BATCH_CELLS = 2_000_000

Array: TypeAlias = NDArray[np.float64]
Interval: TypeAlias = tuple[float | None, float | None]  # None is unbounded


def exact_interval(share: float, cases: int) -> tuple[float, float]:
    """Clopper and Pearson's. It is cautious where a case has several outcomes, as it takes them for one."""
    hits = share * cases
    low = stats.beta.ppf(_TAIL, hits, cases - hits + 1) if share > 0 else 0
    high = stats.beta.isf(_TAIL, hits + 1, cases - hits) if share < 1 else 1
    return float(low), float(high)


def resampled_intervals(counts: Array, figures: Callable[[Array], Array]) -> list[Interval]:
    """`counts` has a row for each count and a column for each case. `figures` turns the rows' sums into figures."""
    cases = counts.shape[1]
    if cases < 2:
        return [(None, None)] * len(figures(counts.sum(axis=1)))
    with warnings.catch_warnings(action="ignore"):  # of ratios that some resample leaves undefined
        resampled = stats.bootstrap(
            (np.arange(cases),),
            lambda chosen, axis: figures(counts[:, chosen].sum(axis=-1)),
            n_resamples=_RESAMPLES,
            batch=max(_BATCH_CELLS // counts.size, 1),
            method="percentile",
            rng=0,
        ).bootstrap_distribution
        # scipy's own bounds interpolate, which makes NaN of an infinite cost per result.
        tail = _expanded_tail(cases)
        bounds = np.nanquantile(resampled, [tail, 1 - tail], axis=-1, method="nearest")
    return [(_finite(low), _finite(high)) for low, high in bounds.T]


def _expanded_tail(cases: int) -> float:
    """Plain percentiles are too narrow on few cases, by what sets a z interval apart from Student's."""
    return float(stats.norm.cdf(math.sqrt(cases / (cases - 1)) * stats.t.ppf(_TAIL, cases - 1)))


def quantile_interval(values: Sequence[float], quantile: float) -> Interval:
    bounds: Any = stats.quantile_test(values, p=quantile).confidence_interval(CONFIDENCE)
    return _finite(bounds.low), _finite(bounds.high)


def paired_p_value(differences: Array) -> float:
    """Two-sided, by flipping the sign of each case's difference. For yes-or-no outcomes it is McNemar's exact test."""
    differing = differences[~np.isclose(differences, 0)]
    if not differing.size:
        return 1.0
    if np.allclose(abs(differing), abs(differing[0])):
        return float(stats.binomtest(int((differing > 0).sum()), differing.size).pvalue)
    batch = max(_BATCH_CELLS // differing.size, 1)
    test = stats.permutation_test(
        (differing,), np.mean, permutation_type="samples", n_resamples=_RESAMPLES, batch=batch, rng=0
    )
    return float(test.pvalue)


def _finite(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None
