"""Each level's difference from the baseline, on the scale where it is tested."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from vmperf.comparison import statistics
from vmperf.comparison.statistics import Summary
from vmperf.config.settings import Settings
from vmperf.core.grouping import compute_means, get_first_rows, get_group_ids
from vmperf.core.labels import assign_columns
from vmperf.core.matching import match_values
from vmperf.runs.layout import ACTIVE_VALUE, Layout, get_metric_properties, select_tools

_FIXED_COLUMNS = ("tool", "metric", "unit")
# Boolean columns of the estimates that make a row invalid.
INVALID_FLAGS = ("idle_ends", "identical_runs")


def get_working_names(labels: Sequence[str]) -> list[str]:
    """Labels are prefixed in the estimates, since any word can be a label."""
    return [name if name in _FIXED_COLUMNS else f"@{name}" for name in labels]


def to_test_scale(values: np.ndarray, is_ratio: np.ndarray) -> np.ndarray:
    """Return logarithms for ratios, NaN where there is none, and plain values for differences."""
    return np.where(is_ratio, np.log(np.where(values > 0, values, np.nan)), values)


def estimate_differences(
    runs: pd.DataFrame, keys: list[str], layout: Layout, settings: Settings
) -> pd.DataFrame:
    """Return a row per value of `keys` and level, also where only one of its sides has runs.

    `error` and `df` are Welch's, or those of the pairs. `safe_error` and `safe_df` decide
    verdicts: they are the same, except that identical values never count as certainty.
    """
    width = len(layout.levels)
    codes, present = runs[layout.factor].factorize()
    level = pd.Index(layout.levels).get_indexer(present)[codes]
    runs, level = runs[level >= 0], level[level >= 0]
    group = get_group_ids(runs, keys)
    sides = group * width + level
    groups = runs[keys].take(get_first_rows(group)).reset_index(drop=True)
    properties = get_metric_properties(groups, settings)
    groups = pd.concat([groups.set_axis(get_working_names(keys), axis=1), properties], axis=1)
    is_ratio = match_values(groups["scale"], ["ratio"])
    raw = runs["value"].to_numpy()
    values = to_test_scale(raw, is_ratio[group])
    summary = statistics.summarize_groups(sides, values, len(groups) * width)
    side = np.arange(len(summary.n))
    side = side[(side % width > 0) & (summary.n + summary.n[side - side % width] > 0)]
    baseline_side = side - side % width
    a, b = summary.take(baseline_side), summary.take(side)
    levels = pd.Series(np.array(layout.levels, dtype=object)).values  # text is converted once
    rows = groups.take(side // width).reset_index(drop=True)
    rows = rows.assign(
        baseline=levels.take(np.zeros_like(side)),
        level=levels.take(side % width),
        has_both=(a.n > 0) & (b.n > 0),
    )
    run_count = a.n + b.n

    def compute_side_means(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = compute_means(sides, column)
        means = np.pad(means, (0, len(summary.n) - len(means)), constant_values=np.nan)
        return means[baseline_side], means[side]

    arithmetic_a, arithmetic_b = compute_side_means(raw)
    is_ratio_row = is_ratio[side // width]
    rows["idle_ends"] = False
    if ACTIVE_VALUE in runs:
        active = compute_side_means(to_test_scale(runs[ACTIVE_VALUE].to_numpy(), is_ratio[group]))
        tolerance = get_margins(rows, settings.margin)[1]
        magnitude = np.maximum(*map(abs, active)) * settings.margin / 100
        shift = abs((active[1] - active[0]) - (b.mean - a.mean))
        rows["idle_ends"] = shift > np.where(np.isnan(tolerance), magnitude, tolerance)
    rows["identical_runs"] = _select_identical_runs(rows, a, b, sides, raw, side)
    is_single_a, is_single_b = a.n == 1, b.n == 1
    if settings.paired:
        a, b, variance = _match_pairs(runs, sides, values, side, width, a, b)
        variances = safe_variances = (variance, np.zeros(len(rows)))
        is_tied = np.zeros(len(rows), bool)
    else:
        variances = (a.variance, b.variance)
        is_tied = (a.variance == 0) != (b.variance == 0)
        safe_variances = _impute_zero_variance(rows, is_tied, *variances)
    describe = [name for name in layout.describe if name in runs]
    if describe:
        described = runs[describe].set_axis(sides).groupby(level=0).first().reindex(side)
        rows[get_working_names(describe)] = described.set_axis(rows.index)

    def to_mean(each: Summary, is_single: np.ndarray, arithmetic: np.ndarray) -> np.ndarray:
        mean = np.exp(each.mean, out=each.mean.copy(), where=is_ratio_row)
        # A single run is its own mean, which a round trip through logarithms would perturb.
        return np.where(is_single & ~np.isnan(mean), arithmetic, mean)

    with np.errstate(invalid="ignore", divide="ignore"):
        arithmetic_difference = np.where(is_ratio_row, np.log(arithmetic_b / arithmetic_a), np.nan)
    rows = assign_columns(
        rows,
        n_baseline=a.n,
        n=b.n,
        unpaired=run_count - a.n - b.n,
        difference=b.mean - a.mean,
        arithmetic_difference=arithmetic_difference,
        baseline_mean=to_mean(a, is_single_a, arithmetic_a),
        mean=to_mean(b, is_single_b, arithmetic_b),
        is_tied=is_tied,
        observed_baseline_variance=variances[0],
        observed_variance=variances[1],
        baseline_variance=safe_variances[0],
        variance=safe_variances[1],
    )
    return add_standard_errors(rows, variances, safe_variances, (a.n, b.n))


def add_standard_errors(
    rows: pd.DataFrame,
    variances: Sequence[np.ndarray],
    safe_variances: Sequence[np.ndarray],
    counts: Sequence[np.ndarray],
) -> pd.DataFrame:
    error, df = safe_error, safe_df = statistics.compute_welch(variances, counts)
    if rows["is_tied"].any():
        safe_error, safe_df = statistics.compute_welch(safe_variances, counts)
    return assign_columns(
        rows,
        error=np.where(error > 0, error, np.nan),
        df=df,
        safe_error=np.where(error > 0, safe_error, np.nan),
        safe_df=np.minimum(safe_df, df),
    )


def _select_identical_runs(
    rows: pd.DataFrame, a: Summary, b: Summary, sides: np.ndarray, raw: np.ndarray, side: np.ndarray
) -> np.ndarray:
    """A copied directory whose files were resaved still has the same three or more values."""
    is_equal = (a.n == b.n) & (a.n >= 3) & (a.variance > 0)
    is_equal &= np.isclose(a.mean, b.mean, 1e-13, 0) & np.isclose(a.variance, b.variance, 1e-9, 0)
    is_equal &= match_values(rows["scale"], ["ratio"]) & ~select_tools(rows, lambda x: x.is_generic)
    if not is_equal.any():
        return is_equal
    # A coarse value, such as a line rate or a histogram bucket, can match by chance. So the values
    # must all differ within a side, and every metric of the cell must match.
    is_equal &= pd.Series(raw).groupby(sides).nunique().reindex(side).to_numpy() == b.n
    cell = get_group_ids(
        rows, [x for x in rows.columns if x.startswith("@") or x in ("tool", "level")]
    )
    return is_equal & ~np.isin(cell, cell[~np.isclose(a.mean, b.mean, 1e-13, 0, equal_nan=True)])


def _match_pairs(
    runs: pd.DataFrame,
    sides: np.ndarray,
    values: np.ndarray,
    side: np.ndarray,
    width: int,
    a: Summary,
    b: Summary,
) -> tuple[Summary, Summary, np.ndarray]:
    """Return both sides reduced to the runs that they share, and the differences' variance."""
    pair = get_group_ids(runs, ["run"], sides // width)
    is_baseline = sides % width == 0
    partner = np.full(pair.max(initial=-1) + 1, -1)
    partner[pair[is_baseline]] = np.flatnonzero(is_baseline)
    others = np.flatnonzero(~is_baseline & (partner[pair] >= 0))
    row = np.searchsorted(side, sides[others])
    before, after = values[partner[pair[others]]], values[others]
    has_both = (a.n > 0) & (b.n > 0)

    def summarize_pairs(paired: np.ndarray, unpaired: Summary) -> Summary:
        columns = zip(statistics.summarize_groups(row, paired, len(side)), unpaired, strict=True)
        return Summary(*(np.where(has_both, new, old) for new, old in columns))

    variance = statistics.summarize_groups(row, after - before, len(side)).variance
    return summarize_pairs(before, a), summarize_pairs(after, b), variance


def _impute_zero_variance(
    rows: pd.DataFrame, is_tied: np.ndarray, a: np.ndarray, b: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A coarse timer hides variance, so a side of equal values gets the other side's, or the
    metric's median if that is larger."""
    if not is_tied.any():
        return a, b
    larger = pd.Series(np.maximum(a, b))
    median = (
        larger.where(larger > 0).groupby(get_group_ids(rows, _FIXED_COLUMNS)).transform("median")
    )
    imputed = np.maximum(larger.to_numpy(), median.to_numpy())
    return np.where(is_tied & (a == 0), imputed, a), np.where(is_tied & (b == 0), imputed, b)


def compute_adjusted_p(
    rows: pd.DataFrame,
    t: np.ndarray,
    tails: int,
    correction: str,
    families: np.ndarray | None = None,
) -> np.ndarray:
    """Return adjusted p-values, with degrees of freedom capped at the median of similar rows.

    With few runs, Welch overestimates them exactly when a variance is low by chance.
    """
    df = pd.Series(np.where(np.isnan(t), np.nan, rows["safe_df"]))
    similar = get_group_ids(rows, ["baseline", "level", "n_baseline", "n"])
    capped = np.minimum(df.to_numpy(), df.groupby(similar).transform("median").to_numpy())
    p = tails * statistics.compute_upper_tail(t, capped)
    return statistics.adjust_p_values(p, correction, families)


def get_margins(rows: pd.DataFrame, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper margin on each row's test scale. Counts have none."""
    scales = [match_values(rows["scale"], ["ratio"]), match_values(rows["scale"], ["points"])]
    return (
        np.select(scales, [np.log1p(-margin / 100), -margin], np.nan),
        np.select(scales, [np.log1p(margin / 100), margin], np.nan),
    )


def get_side_of_margin(rows: pd.DataFrame, margin: float, column: str = "difference") -> np.ndarray:
    """Return 1 where the difference is above the margin, -1 where it is below, and else 0."""
    low, high = get_margins(rows, margin)
    difference = rows[column].to_numpy()
    return (difference > high) * 1 - (difference < low)


def get_worse_signs(rows: pd.DataFrame) -> np.ndarray:
    """Return the sign of a difference that is worse, or NaN without a direction."""
    return np.select(
        [match_values(rows["better"], ["lower"]), match_values(rows["better"], ["higher"])],
        [1.0, -1.0],
        np.nan,
    )


def get_cost_signs(rows: pd.DataFrame) -> np.ndarray:
    """Return what turns a difference of logarithms into extra time per unit of work, or NaN."""
    return np.where(match_values(rows["scale"], ["ratio"]), get_worse_signs(rows), np.nan)


def format_difference(difference: float, scale: str) -> str:
    if scale == "ratio":
        return f"{100 * np.expm1(difference):+.1f}%"
    return f"{difference:+.1f} points"
