"""Level shifts in series of one value per build, oldest first, on the scale that is tested.

Binary segmentation over windows of several widths. A split must pass a rank test, which outliers
do not mislead, and an AR(1) t-test on winsorized means, which autocorrelation does not.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from vmperf.comparison.statistics import compute_critical_t, compute_upper_tail

MIN_SEGMENT = 5  # builds on each side of a split
# CI tests a history again after every build, so a series' first split gets this share of alpha.
_REPEATED_TEST_FACTOR = 0.01
ASSUMED_AUTOCORRELATION = 0.5  # at lag 1, until the data rule it out
_DEFAULT_MARGIN = math.log(1.05)
_MIN_WINDOW = 20
_MIN_SQUARES = 1e-24  # of a deterministic series
_TESTS_PER_WINDOW = 10  # its splits are correlated; tests/benchmarks/history.py checks the result
_WINSOR_LIMIT = 3.0  # robust standard deviations
_LOCAL_BUILDS = 40  # on each side of a change: few enough that drift does not look like a step
_MIN_LOCAL_STEP = 1.25  # standard deviations
_LOCATION_CRITICAL_VALUE = 7.35  # of the likelihood ratio for a change's location, at 95%


class Change(NamedTuple):
    """`position` is the first build at the new level, and lies from `earliest` to `latest`."""

    position: int
    earliest: int
    latest: int
    before: float
    size: float
    half_width: float
    p_adjusted: float
    is_gradual: bool


class _Shift(NamedTuple):
    size: np.ndarray
    error: np.ndarray
    df: np.ndarray
    before: np.ndarray
    spread: np.ndarray
    inflation: np.ndarray  # of a mean's variance, by autocorrelation
    is_gradual: np.ndarray  # a straight line fits better than the step


def detect_changes(
    series: Sequence[np.ndarray] | np.ndarray,
    alpha: float = 0.05,
    margins: float | np.ndarray = _DEFAULT_MARGIN,
    family_size: int | None = None,
) -> list[list[Change]]:
    """Return each series' changes. This is `Study.detect_change_points` for plain arrays.

    Parameters
    ----------
    series : arrays of finite values, such as logarithms. Their lengths may differ.
    alpha : bounds the chance of any change point in a family of unchanged series.
    margins : for all series, or for each. A step under both this and the noise is left out.
    family_size : the number of series that share `alpha`; by default all. With 1, each is alone.

    Examples
    --------
    >>> values = np.log([100, 102, 99, 101, 98] * 8) + np.log(1.1) * (np.arange(40) >= 25)
    >>> [change[:3] for change in detect_changes([values])[0]]
    [(25, 24, 25)]
    """
    lengths = np.array([len(values) for values in series])
    splits, p = np.zeros(len(series), int), np.full(len(series), np.inf)
    family_size = family_size or max(len(series), 1)
    threshold = alpha * _REPEATED_TEST_FACTOR / family_size
    for length in np.unique(lengths[lengths >= 2 * MIN_SEGMENT]):
        rows = np.flatnonzero(lengths == length).tolist()
        splits[rows], p[rows] = _find_best_splits(np.array([series[x] for x in rows]), threshold)
    changed = np.flatnonzero(p < threshold).tolist()
    changes: list[list[Change]] = [[] for _ in series]
    for row in changed:
        found = {splits[row]: p[row] * alpha / threshold}
        found |= _split_further(series[row], splits[row], alpha, min(len(changed), family_size))
        margin = np.broadcast_to(margins, len(series))[row]
        changes[row] = _describe_changes(series[row], found, alpha, margin)
    return changes


@cache
def compute_min_builds(series_count: int, alpha: float) -> int:
    """Return the fewest builds in which even the clearest change can be significant.

    >>> compute_min_builds(1, 0.05), compute_min_builds(500, 0.05)
    (17, 28)
    """
    threshold = alpha * _REPEATED_TEST_FACTOR / series_count
    length = 2 * MIN_SEGMENT
    while True:
        step = np.sin(np.arange(length)) + 1000 * (np.arange(length) >= length // 2)
        if _find_best_splits(step[None], threshold)[1] < threshold:
            return length
        length += 1


def _find_best_splits(values: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's best split and its p, over half-overlapping windows of n, n/2, n/4, ...

    A p above `threshold` is only a lower bound.
    """
    count, length = values.shape
    best_split, best_p, rows = np.zeros(count, int), np.full(count, np.inf), np.arange(count)
    width_count = 1 + max(int(math.log2(length / _MIN_WINDOW)), 0)
    for width in length >> np.arange(width_count):
        starts = np.linspace(0, length - width, round(2 * length / width) - 1).round().astype(int)
        test_count = width_count * len(starts) * _TESTS_PER_WINDOW
        windows = values[:, starts[:, None] + np.arange(width)].reshape(-1, width)
        split, p = _scan_ranks(windows)
        if len(candidates := np.flatnonzero(p * test_count < threshold)):
            shift = _estimate_shifts(windows[candidates], split[candidates])
            t_test_p = 2 * compute_upper_tail(abs(shift.size) / shift.error, shift.df)
            p[candidates] = np.maximum(p[candidates], t_test_p)
        split, p = starts + split.reshape(count, -1), test_count * p.reshape(count, -1)
        best = p.argmin(axis=1)
        best_split = np.where(p[rows, best] < best_p, split[rows, best], best_split)
        best_p = np.minimum(best_p, p[rows, best])
    return best_split, best_p


def _compute_normal_scores(windows: np.ndarray) -> np.ndarray:
    """Return the normal quantile of each value's rank in its row. Ties get their mean rank.

    scipy.stats has ranks too, but importing it would slow down every command.
    """
    n = windows.shape[1]
    order = np.argsort(windows, axis=1)
    is_first = np.diff(np.take_along_axis(windows, order, axis=1), prepend=np.nan) != 0
    first = np.flatnonzero(is_first)
    tie_counts = np.diff(first, append=windows.size)
    quantiles = special.ndtri(np.arange(2 * n + 1) / (2 * n + 2))  # by twice the rank
    sorted_scores = quantiles[2 * (first % n) + tie_counts + 1].repeat(tie_counts)
    scores = np.empty(windows.shape)
    np.put_along_axis(scores, order, sorted_scores.reshape(windows.shape), axis=1)
    return scores


def _scan_ranks(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's best split by the two-sample t on normal scores, and its unadjusted p."""
    n = windows.shape[1]
    scores = _compute_normal_scores(windows)
    scores -= scores.mean(axis=1, keepdims=True)
    splits = np.arange(MIN_SEGMENT, n - MIN_SEGMENT + 1)
    explained = scores.cumsum(axis=1)[:, splits - 1] ** 2 * n / (splits * (n - splits))
    best = explained.max(axis=1)
    residual = np.maximum((scores**2).sum(axis=1) - best, 1e-12)
    t = np.sqrt(best / residual * (n - 2))
    return splits[explained.argmax(axis=1)], 2 * compute_upper_tail(t, np.array(n - 2))


def _estimate_shifts(windows: np.ndarray, splits: np.ndarray) -> _Shift:
    """Return each row's difference of winsorized means, with an AR(1) standard error."""
    n, rows = windows.shape[1], np.arange(len(splits))
    is_after = np.arange(n) >= splits[:, None]
    sides = ((~is_after, splits), (is_after, n - splits))

    def compute_medians(mask: np.ndarray, count: np.ndarray) -> np.ndarray:
        ordered = np.sort(np.where(mask, windows, np.inf), axis=1)
        return (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2])[:, None] / 2

    center = np.where(is_after, compute_medians(*sides[1]), compute_medians(*sides[0]))
    # A coarse timer hides spread, so its resolution is a floor for the limit and the variance.
    gaps = np.diff(np.sort(windows, axis=1), axis=1)
    resolution = np.where(gaps > 0, gaps, np.inf).min(axis=1)
    robust_sd = np.quantile(abs(windows - center), 0.75, axis=1) / special.ndtri(0.875)
    limit = _WINSOR_LIMIT * np.maximum(robust_sd, resolution)[:, None]
    clipped = center + np.clip(windows - center, -limit, limit)
    before, after = ((clipped * mask).sum(axis=1) / count for mask, count in sides)
    residual = clipped - np.where(is_after, after[:, None], before[:, None])
    squares = np.maximum((residual**2).sum(axis=1), _MIN_SQUARES)
    pooled = np.maximum(squares / (n - 2), resolution**2 / 12)
    # A side that is noisier than the whole, such as a passing disturbance, keeps its own variance.
    variance = sum(
        np.maximum((residual**2 * mask).sum(axis=1) / np.maximum(count - 1, 1), pooled) / count
        for mask, count in sides
    )
    inflation, df = _estimate_autocorrelation(residual)
    size, error = after - before, np.sqrt(inflation * variance)
    # Under a trend, a step's residuals look autocorrelated, so the slope is tested instead.
    x = np.arange(n) - (n - 1) / 2
    slope = clipped @ x / (x @ x)
    trend_residual = clipped - clipped.mean(axis=1, keepdims=True) - slope[:, None] * x
    trend_squares = (trend_residual**2).sum(axis=1)
    trend_inflation, trend_df = _estimate_autocorrelation(trend_residual)
    trend_variance = np.maximum(trend_squares / (n - 2), resolution**2 / 12)
    trend_error = n / 2 * np.sqrt(trend_inflation * trend_variance / (x @ x))
    is_gradual = trend_squares < squares
    error, df = np.where(is_gradual, trend_error, error), np.where(is_gradual, trend_df, df)
    return _Shift(size, error, df, before, pooled**0.5, inflation, is_gradual)


def _estimate_autocorrelation(residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's AR(1) inflation of a mean's variance, and its degrees of freedom."""
    n = residual.shape[1]
    squares = np.maximum((residual**2).sum(axis=1), _MIN_SQUARES)
    phi = (residual[:, 1:] * residual[:, :-1]).sum(axis=1) / squares
    unbiased = phi + (2 + 4 * phi) / n  # fitting two parameters lowers the estimate
    phi = np.maximum(unbiased, np.minimum(phi + 3 / n**0.5, ASSUMED_AUTOCORRELATION)).clip(0, 0.95)
    return (1 + phi) / (1 - phi), (n - 2) * (1 - phi**2) / (1 + phi**2)


def _estimate_shift(values: np.ndarray, start: int, split: int, stop: int) -> _Shift:
    shifts = _estimate_shifts(values[None, start:stop], np.array([split - start]))
    return _Shift(*(column[0] for column in shifts))


def _split_further(
    values: np.ndarray, first_split: int, alpha: float, series_count: int
) -> dict[int, float]:
    """Return further splits with their adjusted p. Segments share alpha by their lengths."""
    found = {}
    pending = [(0, first_split), (first_split, len(values))]
    while pending:
        start, stop = pending.pop()
        if stop - start < 2 * MIN_SEGMENT:
            continue
        share = (stop - start) / len(values) / series_count
        (split,), (p,) = _find_best_splits(values[None, start:stop], alpha * share)
        if p < alpha * share:
            found[start + split] = p / share
            pending += [(start, start + split), (start + split, stop)]
    return found


def _locate_change(values: np.ndarray, start: int, split: int, stop: int) -> tuple[int, int, int]:
    """Return the split of least truncated squared error, and the ends of its likelihood set."""
    shift = _estimate_shift(values, start, split, stop)
    residuals = values[start:stop] - shift.before - np.array([[0], [shift.size]])

    def compute_costs(variance: np.ndarray) -> np.ndarray:
        old, new = np.minimum(residuals**2 / variance, _WINSOR_LIMIT**2)
        return np.cumsum(old - new)[:-1]

    costs = compute_costs(shift.spread**2 * shift.inflation)
    likely = np.flatnonzero(costs <= costs.min() + _LOCATION_CRITICAL_VALUE)
    positions = compute_costs(shift.spread**2).argmin(), likely[0], likely[-1]
    best, earliest, latest = (start + 1 + int(x) for x in positions)
    return best, earliest, latest


def _describe_changes(
    values: np.ndarray, p_by_split: dict[int, float], alpha: float, margin: float
) -> list[Change]:
    """Locate each split, drop the negligible ones, and size the rest between their neighbors."""
    bounds = [0, *sorted(p_by_split), len(values)]
    p_values = [p_by_split[split] for split in bounds[1:-1]]
    for index in range(len(p_values)):
        bounds[index + 1] = _locate_change(values, *bounds[index : index + 3])[0]

    @cache
    def describe_change(start: int, split: int, stop: int) -> tuple[float, Change]:
        """Return the change's importance, which is under 1 if it is negligible, and the change."""
        shift = _estimate_shift(values, start, split, stop)
        local = _estimate_shift(
            values, max(start, split - _LOCAL_BUILDS), split, min(stop, split + _LOCAL_BUILDS)
        )
        size, half_width = abs(shift.size), compute_critical_t(alpha / 2, shift.df) * shift.error
        importance = max(abs(local.size) / local.spread / _MIN_LOCAL_STEP, size / margin)
        _, earliest, latest = _locate_change(values, start, split, stop)
        earliest, latest = min(earliest, split), max(latest, split)
        if is_gradual := bool(shift.is_gradual):
            earliest, latest = start + 1, stop - 1
        change = Change(
            split,
            earliest,
            latest,
            float(shift.before),
            float(shift.size),
            float(half_width),
            0,
            is_gradual,
        )
        return float(importance) if size > half_width else 0, change

    while p_values:
        importances, changes = zip(
            *map(describe_change, bounds, bounds[1:], bounds[2:]), strict=True
        )
        if min(importances) >= 1:
            return [x._replace(p_adjusted=p) for x, p in zip(changes, p_values, strict=True)]
        weakest = int(np.argmin(importances))
        del bounds[weakest + 1], p_values[weakest]
    return []
