"""Is the latest build fine? Each series' latest value against a prediction from earlier builds."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from vmperf.analysis.build_series import SeriesSet
from vmperf.analysis.change_points import (
    ASSUMED_AUTOCORRELATION,
    MIN_SEGMENT,
    Change,
)
from vmperf.comparison import statistics
from vmperf.comparison.estimates import get_cost_signs, get_margins, get_worse_signs
from vmperf.comparison.gate import EXCEEDED, EXCLUDE_HINT, PASSED, UNDECIDED, Decision
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import BLOCKING_SEVERITIES, Diagnostic, summarize_diagnostics

MIN_BUILDS = 10  # with the latest
_MAX_REFERENCE_BUILDS = 100
_MIN_NOISE_BUILDS = 20  # a shorter segment takes its noise from the segments before it too
_OUTLIER_LIMIT = 4.5  # robust standard deviations
_MIN_OUTLIER_EPISODES = 3
_MAX_OUTLIER_PROBABILITY = 0.01
_ALPHA_FACTOR = 0.1  # a gate runs on every build, so a change needs this share of alpha
_MIN_ERROR = 1e-9  # of a deterministic series
_UNTESTED_VERDICTS = ("no result", "invalid", "too few builds")


class Prediction(NamedTuple):
    """The latest value's `difference` from the `mean` of the `n_reference` builds from `start`."""

    start: float = np.nan
    n_reference: int = 0
    mean: float = np.nan
    difference: float = np.nan
    error: float = np.nan
    df: float = np.nan
    outlier_count: int = 0  # of earlier outliers like the latest value, if they can explain it


def predict_latest_value(
    values: np.ndarray, change_positions: Sequence[int], worse_sign: float = np.nan
) -> Prediction:
    """Compare the last of `values` with those before it, since the last change point.

    A change counts once `MIN_SEGMENT` builds lie between it and the latest. Until then, those
    builds are outliers, and do not move the mean or widen the error. As many outliers in a row
    on the better side, opposite to `worse_sign`, are a change too.

    >>> prediction = predict_latest_value(np.array([9, 10, 11] * 4 + [30, 30.0]), [])
    >>> prediction.n_reference, float(prediction.mean), float(prediction.difference)
    (12, 10.0, 20.0)
    """
    earlier, stop = values[:-1], len(values) - 1
    changes = [x for x in change_positions if stop - x >= MIN_SEGMENT]
    start = max([0, stop - _MAX_REFERENCE_BUILDS, *changes])
    noise_start = max(min(start, stop - _MIN_NOISE_BUILDS), 0)
    bounds = [noise_start, *(x for x in changes if x > noise_start), stop]
    segments = [earlier[first:last] for first, last in pairwise(bounds)]
    residuals = [segment - np.median(segment) for segment in segments]
    robust_sd = np.median(abs(np.concatenate(residuals))) / special.ndtri(0.75)
    resolution = _estimate_resolution(segments[-1])
    limit = max(_OUTLIER_LIMIT * robust_sd, 1.5 * resolution, _MIN_ERROR)
    # Builds that undo an improvement can erase its change point, and would then pass.
    if offset := _find_recent_streak(residuals[-1] * worse_sign < -limit):
        return predict_latest_value(values, [*changes, start + offset], worse_sign)
    kept = [x[abs(residual) <= limit] for x, residual in zip(segments, residuals, strict=True)]
    kept = [x if len(x) else segment for x, segment in zip(kept, segments, strict=True)]
    df = max(sum(len(x) - 1 for x in kept), 1)
    variance = max(sum(len(x) * x.var() for x in kept) / df, resolution**2 / 12)
    inflation = (1 + ASSUMED_AUTOCORRELATION) / (1 - ASSUMED_AUTOCORRELATION)
    error = max(np.sqrt(variance * (1 + inflation / len(kept[-1]))), _MIN_ERROR)
    mean = kept[-1].mean()
    difference = values[-1] - mean
    is_similar = residuals[-1] * np.sign(difference) > max(limit, abs(difference) / 2)
    outlier_count = _count_explaining_outliers(is_similar)
    return Prediction(start, len(kept[-1]), mean, difference, error, df, outlier_count)


def _find_recent_streak(is_outlier: np.ndarray) -> int:
    """Return the start of the last `MIN_SEGMENT` or more outliers in a row, if fewer builds follow.

    Otherwise return 0.
    """
    starts, stops = (
        np.flatnonzero(np.diff(is_outlier, prepend=False, append=False)).reshape(-1, 2).T
    )
    is_recent = (stops - starts >= MIN_SEGMENT) & (len(is_outlier) - stops < MIN_SEGMENT)
    return int(starts[is_recent].max(initial=0))


def _estimate_resolution(values: np.ndarray) -> float:
    """Return a coarse timer's step: the least gap between values that recur, or else 0."""
    distinct, counts = np.unique(values, return_counts=True)
    recurring = distinct[counts > 1]
    if len(recurring) < 2 or counts[counts > 1].sum() <= len(values) / 2:
        return 0.0
    return float(np.diff(distinct).min())


def _count_explaining_outliers(is_outlier: np.ndarray) -> int:
    """Return the count of past outliers, or 0 if they are too rare to explain the latest ones."""
    consecutive_count = int(np.argmin(is_outlier[::-1]))
    past = is_outlier[: len(is_outlier) - consecutive_count]
    episode_count = np.count_nonzero(past[:-1] & ~past[1:])
    probability = past.mean() ** (consecutive_count + 1)
    is_explained = episode_count >= _MIN_OUTLIER_EPISODES and probability > _MAX_OUTLIER_PROBABILITY
    return int(past.sum()) if is_explained else 0


def estimate_latest_build(
    series: SeriesSet, changes: Sequence[Sequence[Change]], is_invalid: np.ndarray
) -> pd.DataFrame:
    """Return `Prediction`'s fields per series, with its `latest` value and why it is `untested`."""
    records, worse_signs = [], get_worse_signs(series.properties)
    columns = map(series.split_points, ("value", "position", "run_count"))
    for index, (values, positions, run_counts) in enumerate(zip(*columns, strict=True)):
        if not len(values) or positions[-1] != len(series.builds) - 1:
            records.append((*Prediction(), np.nan, "invalid" if is_invalid[index] else "no result"))
        elif len(values) < MIN_BUILDS:
            records.append((*Prediction(n_reference=len(values) - 1), values[-1], "too few builds"))
        else:
            change_positions = [change.position for change in changes[index]]
            result = predict_latest_value(values, change_positions, worse_signs[index])
            start = int(result.start)
            # A mean of fewer runs than usual can be noisier by this factor.
            factor = np.sqrt(max(np.median(run_counts[start:]) / run_counts[-1], 1))
            result = result._replace(start=positions[start], error=result.error * factor)
            records.append((*result, values[-1], ""))
    estimates = pd.DataFrame(records, columns=[*Prediction._fields, "latest", "untested"])
    return series.properties.join(estimates)


def add_verdicts(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Add `half_width`, `p_adjusted`, `within_margin`, `is_significant` and `verdict`."""
    alpha = 1 - settings.confidence
    difference, error, df = (rows[name].to_numpy() for name in ("difference", "error", "df"))
    p = 2 * statistics.compute_upper_tail(abs(difference) / error, df)
    p_adjusted = np.minimum(p * rows["error"].count() / _ALPHA_FACTOR, 1)
    low, high = get_margins(rows, settings.margin)
    distance = np.minimum(difference - low, high - difference)
    within_margin = statistics.compute_upper_tail(distance / error, df) < alpha
    is_significant = (p_adjusted < alpha) & (rows["outlier_count"] == 0)
    cases = [rows["untested"] != "", is_significant, within_margin]
    verdicts = [rows["untested"].to_numpy(), name_directions(rows), np.array("equivalent")]
    return rows.assign(
        half_width=statistics.compute_critical_t(alpha / 2, df) * error,
        p_adjusted=p_adjusted,
        within_margin=within_margin,
        is_significant=is_significant,
        outlier_count=rows["outlier_count"].where(p_adjusted < alpha, 0),
        verdict=np.select(cases, verdicts, "inconclusive"),
    )


def name_directions(rows: pd.DataFrame) -> np.ndarray:
    """Return `better` or `worse` per `difference`; without a direction, `higher` or `lower`."""
    direction = np.where(rows["difference"] > 0, "higher", "lower")
    better = rows["better"].to_numpy(dtype=object)
    return np.select([better == "", better == direction], [direction, "better"], "worse")


def evaluate_latest_build(
    rows: pd.DataFrame,
    diagnostics: Sequence[Diagnostic],
    settings: Settings,
    build_name: str,
    limit: float,
) -> Decision:
    """Gate the `rows` of `add_verdicts`, which also have a `name`, a `note` and `is_blocked`.

    `diagnostics` are those of the latest build.
    """
    alpha = 1 - settings.confidence
    cost = get_cost_signs(rows) * rows["difference"].to_numpy()
    error, df = rows["error"].to_numpy(), rows["df"].to_numpy()
    with np.errstate(over="ignore"):
        upper = 100 * np.expm1(cost + statistics.compute_critical_t(alpha, df) * error)
    # Significance already allows for the number of series, so only the changed ones share alpha.
    p = statistics.compute_upper_tail((cost - np.log1p(limit / 100)) / error, df)
    is_candidate = rows["is_significant"].to_numpy() | (limit < 0)
    fails = statistics.adjust_p_values(np.where(is_candidate, p, np.nan)) < alpha
    is_gated = ~np.isnan(get_cost_signs(rows))
    is_changed = (rows["is_significant"] | (rows["outlier_count"] > 0)).to_numpy()
    is_worse = ~is_gated & is_changed & (name_directions(rows) == "worse")
    is_untested = rows["verdict"].isin(_UNTESTED_VERDICTS).to_numpy()
    is_open = (upper >= limit) | is_worse | (is_untested & (rows["better"] != "").to_numpy())
    is_blocked = rows["is_blocked"].to_numpy()
    outcomes = np.select([fails, is_open | is_blocked, is_gated], ["fail", "undecided", "pass"], "")

    def describe_row(index: int) -> str:
        row = rows.iloc[index]
        if is_untested[index]:
            result = row["verdict"]
        elif is_worse[index]:
            result = "worse, without an overhead. To accept that, set `better` to none"
        else:
            result = (
                f"overhead {100 * np.expm1(cost[index]):+.2f}%, upper bound {upper[index]:+.2f}%"
            )
        return f"{row['name']}: {result}. {row['note']}".removesuffix(". ")

    def decide(status: int, summary: str, reasons: list[str]) -> Decision:
        return Decision(status, summary, reasons, limit, outcomes.tolist())

    subject = f"overhead of {build_name} against the preceding builds"
    if fails.any():
        reasons = [describe_row(index) for index in np.flatnonzero(fails).tolist()]
        return decide(EXCEEDED, f"The {subject} exceeds {limit:g}%.", reasons)
    reasons = summarize_diagnostics(x for x in diagnostics if x.severity in BLOCKING_SEVERITIES)
    needs_hint = bool(reasons)
    reasons += [describe_row(index) for index in np.flatnonzero(is_open).tolist()]
    if not reasons and not is_gated.any():
        reasons.append("No series has an overhead, which takes a rate or a time with a direction.")
    if reasons:
        summary = f"The history cannot tell whether the {subject} is under {limit:g}%."
        return decide(UNDECIDED, summary, reasons + [EXCLUDE_HINT] * needs_hint)
    summary = f"The {subject} is under {limit:g}% in every series. The closest:"
    return decide(PASSED, summary, [describe_row(int(np.nanargmax(upper)))])
