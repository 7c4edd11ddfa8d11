"""Outliers, drift and two modes among a cell's runs. The tests are strict: clean data passes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from vmperf.comparison import statistics
from vmperf.comparison.estimates import format_difference, get_margins, to_test_scale
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import Diagnostic
from vmperf.core.grouping import compute_means, get_first_rows, get_group_ids, get_sort_order
from vmperf.core.matching import make_diagnostics, match_values
from vmperf.errors import format_list
from vmperf.runs.layout import Layout, get_metric_properties

_ALPHA = 0.01
_MIN_OUTLIER_DEVIATIONS = 6


def check_runs(runs: pd.DataFrame, layout: Layout, settings: Settings) -> list[Diagnostic]:
    keys = [*layout.cell, "metric"]
    sides = get_group_ids(runs, [*keys, "unit"])
    first = get_first_rows(sides)
    cells = runs.take(first)
    properties = get_metric_properties(cells, settings)
    margin = get_margins(properties, settings.margin)[1]
    scale = properties["scale"]
    values = to_test_scale(runs["value"].to_numpy(), match_values(scale, ["ratio"])[sides])
    summary = statistics.summarize_groups(sides, values)
    residual = values - summary.mean[sides]
    families = get_group_ids(cells, ["tool", "metric", "unit", layout.factor])
    diagnostics = []

    def report(rows: pd.DataFrame, columns: list[str], code: str, message: str) -> None:
        diagnostics.extend(make_diagnostics(rows, columns, code, "warning", message))

    outliers, distances = _find_outliers(sides, summary, residual, families)
    is_large = abs(distances) > margin[sides[outliers]]
    for index, distance in zip(outliers[is_large].tolist(), distances[is_large], strict=True):
        run, level, sources = runs[["run", layout.factor, "sources"]].iloc[index]
        message = (
            f"Run {run} of {level} ({format_list(sources.split('; '), 1)}) is an outlier, "
            f"{format_difference(distance, scale.iloc[sides[index]])} from the others. "
            "It is kept: find the cause, and exclude or repeat the run if it was disturbed."
        )
        report(runs.iloc[[index]], [*keys, "run"], "outlier", message)
    drift = _find_drift(runs, sides, residual, families)
    is_bimodal = _find_mode_distances(sides, summary, residual) > margin
    if not (is_bimodal | (abs(drift) > margin / 2)).any():
        return diagnostics
    for level, of_level in cells.reset_index(drop=True).groupby(layout.factor, sort=False):
        level, indexes = str(level), of_level.index
        for direction, change in (("up", drift[indexes]), ("down", -drift[indexes])):
            message = (
                f"The runs of {level} drift {direction} over their order, so they may not be "
                "independent. Let the system warm up, and interleave the levels."
            )
            report(of_level[change > margin[indexes] / 2], keys, "drift", message)
        message = (
            f"The runs of {level} are bimodal, so no mean describes them and the interval may be "
            "too narrow. Find what separates the two groups, and make it a condition."
        )
        report(of_level[is_bimodal[indexes]], keys, "bimodal", message)
    return diagnostics


def _compute_limits(n: np.ndarray, get_tail: Callable[[np.ndarray], Any]) -> np.ndarray:
    """Return the critical t with `n` - 2 degrees of freedom, computed once per distinct count."""
    position, counts = pd.factorize(n)
    return statistics.compute_critical_t(get_tail(counts), counts - 2.0)[position]


def _find_outliers(
    sides: np.ndarray, summary: statistics.Summary, residual: np.ndarray, families: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the runs that Grubbs's test rejects, and their distances from the others' mean."""
    deviations = pd.Series(np.sqrt(summary.variance)).groupby(families)
    typical = deviations.median().where(deviations.count() >= 3, 0).to_numpy()[families]
    n = summary.n
    with np.errstate(invalid="ignore", divide="ignore"):
        # The residual at which t against the other runs, with n - 2 degrees of freedom, is `limit`.
        limit = _compute_limits(n, lambda counts: _ALPHA / (2 * counts))
        critical = (n - 1) * np.sqrt(summary.variance / n / (1 + (n - 2) / limit**2))
        scale = n / (n - 1)
        # Among many rows, some always have other runs that lie close together by chance.
        critical = np.maximum(critical, _MIN_OUTLIER_DEVIATIONS * typical / scale)
    indexes = np.flatnonzero(abs(residual) > critical[sides])
    return indexes, residual[indexes] * scale[sides[indexes]]


def _find_mode_distances(
    sides: np.ndarray, summary: statistics.Summary, residual: np.ndarray
) -> np.ndarray:
    """Return the distance between a side's runs above and below its mean, if they form modes.

    The t-test between them is corrected for every way to split the runs, and for the sides.
    """
    n = summary.n
    upper_count = np.bincount(sides, residual > 0)
    limit = _compute_limits(n, lambda counts: _ALPHA / len(n) / 2.0 ** np.minimum(counts, 500))
    with np.errstate(invalid="ignore", divide="ignore"):
        weight = upper_count * (n - upper_count) / n
        distance = np.bincount(sides, np.maximum(residual, 0)) / weight
        within = (summary.variance * (n - 1) - weight * distance**2) / (n - 2)
        # Without variance within the groups, they are two steps of a coarse timer.
        is_split = (distance**2 * weight > limit**2 * within) & (within > 1e-9 * summary.variance)
    return np.where(is_split & (np.minimum(upper_count, n - upper_count) >= 2), distance, 0)


def _find_drift(
    runs: pd.DataFrame, sides: np.ndarray, residual: np.ndarray, families: np.ndarray
) -> np.ndarray:
    """Return each side's change from first run to last, if it or its whole family has a trend."""
    if not pd.api.types.is_numeric_dtype(runs["run"]):
        return np.zeros(len(families))
    order = runs["run"].to_numpy(dtype=float)
    own = _fit_trends(sides, order, residual)
    # Rows of one run move together, so they make one point.
    points = get_group_ids(runs, ["run"], families[sides])
    first = get_first_rows(points)
    means = compute_means(points, np.nan_to_num(residual))
    shared = _fit_trends(families[sides[first]], order[first], means)
    return np.where(own != 0, own, shared[families])


def _fit_trends(ids: np.ndarray, order: np.ndarray, values: np.ndarray) -> np.ndarray:
    x = np.empty(len(ids))  # the ranks of `order`, which is distinct within a group, plus an offset
    x[get_sort_order((order, ids))] = np.arange(len(ids))
    x, y = x - compute_means(ids, x)[ids], values - compute_means(ids, values)[ids]
    n = np.bincount(ids)
    xx, xy, yy = (np.bincount(ids, product) for product in (x * x, x * y, y * y))
    with np.errstate(invalid="ignore", divide="ignore"):
        t = abs(xy) * np.sqrt((n - 2) / np.maximum(xx * yy - xy**2, 0))
        is_trend = (n >= 4) & (t > _compute_limits(n, lambda _: _ALPHA / len(n) / 2))
        return np.where(is_trend, xy / xx * (n - 1), 0)
