"""The statistics, on arrays with one element per row of a comparison."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from vmperf.core.grouping import compute_maxima, compute_means
from vmperf.core.threads import apply_in_threads

POWER = 0.8
_ROUNDING_TOLERANCE = 1e-12
_GRID_DENSITY = 16  # points per unit of log(df)
_INTERPOLATION_TOLERANCE = 0.05  # of the change between two points; the error is under 0.03
# `nctdtrinc` has a relative error under this tolerance up to this critical value.
_GRID_TOLERANCE = 1e-4
_MAX_GRID_CRITICAL_T = 15


class Summary(NamedTuple):
    """Per group of runs. The variance is NaN for one run, and exactly 0 for equal values."""

    n: np.ndarray
    mean: np.ndarray
    variance: np.ndarray

    def take(self, groups: np.ndarray) -> "Summary":
        return Summary(*(column[groups] for column in self))


def summarize_groups(ids: np.ndarray, values: np.ndarray, group_count: int = 0) -> Summary:
    """Summarize each group, padded with empty ones up to `group_count`."""
    n = np.bincount(ids)
    mean = compute_means(ids, values)
    with np.errstate(invalid="ignore", divide="ignore"):
        variance = np.bincount(ids, (values - mean[ids]) ** 2) / (n - 1)
    equal = compute_maxima(ids, values) + compute_maxima(
        ids, -values
    ) <= _ROUNDING_TOLERANCE * np.maximum(abs(mean), 1)
    variance = np.where(n < 2, np.nan, np.where(equal, 0.0, variance))
    padding = (0, max(group_count - len(n), 0))
    return Summary(
        np.pad(n, padding), *(np.pad(x, padding, constant_values=np.nan) for x in (mean, variance))
    )


def compute_welch(
    variances: Sequence[np.ndarray], counts: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the standard error of a contrast of group means, and its degrees of freedom.

    With equal counts these are Welch-Satterthwaite's. With unequal counts that formula is too
    high whenever a small group's variance is low by chance, so two bounds are applied.
    """
    n = np.asarray(counts, dtype=float)
    index, distinct = pd.factorize(n.ravel())
    weights = compute_critical_t(0.025, distinct - 1)[index.reshape(n.shape)] ** 2

    def compute_df(terms: np.ndarray) -> np.ndarray:
        return terms.sum(axis=0) ** 2 / (terms**2 / (n - 1)).sum(axis=0)

    with np.errstate(invalid="ignore", divide="ignore"):
        terms = np.asarray(variances) / n
        df = np.minimum(compute_df(terms), compute_df(weights * terms))
        return np.sqrt(terms.sum(axis=0)), np.minimum(df, len(n) * (n.min(axis=0) - 1))


def compute_upper_tail(t: np.ndarray, df: np.ndarray) -> np.ndarray:
    """The one-sided p-value of Student's t."""
    return apply_in_threads(special.stdtr, df, -t)


def compute_critical_t(tail: float | np.ndarray, df: np.ndarray) -> np.ndarray:
    """The t that leaves this probability above it."""
    return -apply_in_threads(special.stdtrit, df, tail)


def adjust_p_values(
    p: np.ndarray, correction: str = "holm", families: np.ndarray | None = None
) -> np.ndarray:
    """Apply Holm, or Benjamini-Hochberg for `fdr`, within each family. NaN is not a test."""
    adjusted = np.full(len(p), np.nan)
    tested = np.flatnonzero(~np.isnan(p))
    family = np.zeros(len(tested), int) if families is None else families[tested]
    order = np.lexsort((p[tested], family))
    for rows in np.split(tested[order], np.flatnonzero(np.diff(family[order])) + 1):
        ranks = np.arange(len(rows), 0, -1)
        if correction == "fdr":
            adjusted[rows[::-1]] = np.minimum.accumulate(p[rows[::-1]] * len(rows) / ranks)
        else:
            adjusted[rows] = np.maximum.accumulate(p[rows] * ranks)
    return np.minimum(adjusted, 1)


def compute_runs_needed(
    variance_a: np.ndarray, variance_b: np.ndarray, change: np.ndarray, alpha: float
) -> np.ndarray:
    """The fewest runs per side with which a two-sided test at alpha has 80% power.

    For pairs, give the variance of the differences and 0.
    """
    total = variance_a + variance_b
    sides = total**2 / (variance_a**2 + variance_b**2)

    def is_underpowered(n: np.ndarray, rows: np.ndarray) -> np.ndarray:
        shift = change[rows] * np.sqrt(n / total[rows])
        return _select_underpowered((n - 1) * sides[rows], shift, alpha)

    # Guenther's approximation is at most a few runs off; the noncentral t settles the rest.
    z = -special.ndtri(alpha / 2)
    n = np.ceil((z + special.ndtri(POWER)) ** 2 * total / change**2 + z**2 / (2 * sides))
    n = np.maximum(n, 2)
    rows = np.flatnonzero(n < 1e6)
    is_short = is_underpowered(n[rows], rows)
    short, sufficient = rows[is_short], rows[~is_short]
    while len(short):
        n[short] += 1
        short = short[is_underpowered(n[short], short)]
    while len(sufficient := sufficient[n[sufficient] > 2]):
        sufficient = sufficient[~is_underpowered(n[sufficient] - 1, sufficient)]
        n[sufficient] -= 1
    return n


def _select_underpowered(df: np.ndarray, shift: np.ndarray, alpha: float) -> np.ndarray:
    """Return a mask of the tests with less than `POWER` at the noncentrality `shift`.

    The shift that gives `POWER` is smooth in `df`, so interpolating on a grid decides most tests.
    That saves evaluating the noncentral t, which takes microseconds.
    """
    fraction, cell = np.modf(np.log(df) * _GRID_DENSITY)
    index, cells = pd.factorize(cell)
    grid = np.exp((cells + np.array([[0], [1]])) / _GRID_DENSITY)
    critical = compute_critical_t(alpha / 2, grid)
    critical[critical > _MAX_GRID_CRITICAL_T] = np.nan
    upper, lower = special.nctdtrinc(grid, 1 - POWER, critical)[:, index]
    required = upper + fraction * (lower - upper)
    mask = shift < required
    tolerance = _INTERPOLATION_TOLERANCE * (upper - lower) + _GRID_TOLERANCE * required
    is_close = ~(abs(shift - required) > tolerance)
    df, shift = df[is_close], shift[is_close]
    # NaN comes only from a miss too unlikely to compute.
    mask[is_close] = special.nctdtr(df, shift, compute_critical_t(alpha / 2, df)) > 1 - POWER
    return mask
