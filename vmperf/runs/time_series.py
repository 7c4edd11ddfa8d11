"""A recording is one run: its samples are autocorrelated, so they are averaged over time."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from vmperf.core.diagnostics import FAILED_RUN, Diagnostic
from vmperf.core.grouping import get_first_rows, get_group_ids
from vmperf.core.labels import NON_LABEL_COLUMNS
from vmperf.core.matching import make_diagnostics
from vmperf.runs.layout import ACTIVE_VALUE, IS_RECORDING, get_tools
from vmperf.runs.samples import SAMPLE_COLUMNS, Samples

Trim = float | tuple[float, ...] | str
RECORDING_COLUMNS = ["source", "tool", "repeat"]
# A sample is idle under this fraction of the sustained peak, and under this many percent.
_IDLE_FRACTION = 0.25
_MAX_IDLE_PERCENT = 10.0
_MIN_ACTIVE_PEAK = 1.0


def format_recording_name(source: str, repeat: int) -> str:
    return f"{source} #{repeat}" if repeat > 1 else str(source)


def select_recordings(series: pd.DataFrame, names: Iterable[str]) -> np.ndarray:
    """Return a mask of the `series` whose recording has one of `names`."""
    ids = get_group_ids(series, RECORDING_COLUMNS)
    keys = series[["source", "repeat"]].take(get_first_rows(ids)).to_numpy(dtype=object)
    return pd.Index([format_recording_name(*key) for key in keys]).isin(list(names))[ids]


def trim_recordings(samples: Samples, trim: Trim) -> Samples:
    """Drop the samples at both ends of each recording: those within `trim` seconds, or idle."""
    return samples.select_rows(_select_retained(samples, trim)) if trim else samples


def _select_retained(samples: Samples, trim: Trim) -> np.ndarray:
    is_retained = np.broadcast_to(True, len(samples.ids))
    if not trim:
        return is_retained
    if isinstance(trim, str):
        return _select_active(samples, is_retained)
    head, tail = trim if isinstance(trim, tuple) else (trim, trim)
    recording = get_group_ids(samples.series, RECORDING_COLUMNS)
    origin = np.asarray(samples.series["time"].groupby(recording).transform("first").values)

    def get_bounds(chunk: Samples) -> tuple[np.ndarray, np.ndarray]:
        end = (chunk.get_times() - origin.take(chunk.ids)) / np.timedelta64(1, "s")
        return end - np.nan_to_num(_get_intervals(chunk)), end

    first, last = np.full((2, len(recording)), [[np.inf], [-np.inf]])
    for chunk in samples.split_chunks():
        start, end = get_bounds(chunk)
        np.fmin.at(first, recording.take(chunk.ids), start)
        np.fmax.at(last, recording.take(chunk.ids), end)
    first, last = first[recording] + head, last[recording] - tail

    def select_inside(chunk: Samples) -> np.ndarray:
        (start, end), lower = get_bounds(chunk), first.take(chunk.ids)
        is_inside = (start >= lower) & (end <= last.take(chunk.ids)) & ((end > lower) | (not head))
        return is_inside | np.isnan(end)

    return samples.compute_mask(select_inside)


def _select_active(samples: Samples, is_retained: np.ndarray) -> np.ndarray:
    """Return a mask of the retained samples that are not in the idle ends of those."""
    series, times = samples.series, samples.get_times()
    recording = get_group_ids(series, RECORDING_COLUMNS)
    begin, end = np.full((2, len(series)), "NaT", times.dtype)
    for is_activity in _iterate_activity_masks(series):
        is_activity = is_activity & np.isnat(begin)[recording]
        if not is_activity.any():
            continue
        is_percent = series["unit"][is_activity].iloc[0] == "%"
        index = np.flatnonzero(samples.select_series(is_activity) & is_retained)
        values = pd.Series(samples.columns["value"].to_numpy()[index])
        activity = values.groupby([recording[samples.ids[index]], times[index]]).sum()
        periods = _find_active_periods(activity, is_percent)
        begin[periods.index], end[periods.index] = periods["first"], periods["last"]
    begin, end = begin[recording], end[recording]

    def select_inside(chunk: Samples) -> np.ndarray:
        times, ids = chunk.get_times(), chunk.ids.astype(np.intp)
        return ~((times < begin.take(ids)) | (times > end.take(ids)))

    return is_retained & samples.compute_mask(select_inside)


def _iterate_activity_masks(series: pd.DataFrame) -> Iterator[np.ndarray]:
    """Yield masks of the series whose sum shows a recording's activity, in order of preference."""
    items = series.get("item", pd.Series(np.nan, series.index))
    for tool in get_tools(series):
        if tool.time_series:
            is_total = (items == tool.time_series.total_item).to_numpy(dtype=bool)
            for metrics in tool.time_series.activity_metrics:
                mask = ((series["tool"] == tool.name) & series["metric"].isin(metrics)).to_numpy()
                yield from (mask & is_total, mask)


def _find_active_periods(activity: pd.Series, is_percent: bool) -> pd.DataFrame:
    """Return each recording's `first` and `last` active time, from values by recording and time."""
    recording, times = (pd.Series(activity.index.get_level_values(x)) for x in (0, 1))
    values = activity.reset_index(drop=True)
    # A single spike is not the workload.
    medians = values.rolling(3).median().where(recording == recording.shift(2))
    peak = medians.groupby(recording).transform("max")
    threshold = np.minimum(_IDLE_FRACTION * peak, _MAX_IDLE_PERCENT if is_percent else np.inf)
    is_active = (values >= threshold) | ~(peak >= _MIN_ACTIVE_PEAK)
    return times[is_active].groupby(recording[is_active]).agg(["first", "last"])


def average_series(samples: Samples, trim: Trim) -> np.ndarray:
    """Return a row per series: its time-weighted mean, and the same without the idle ends.

    Both are NaN if `trim` leaves no sample.
    """
    is_retained = _select_retained(samples, trim)
    typical = np.ones(len(samples.series))
    if not all(samples.map_chunks(lambda chunk: (_get_intervals(chunk) > 0).all())):
        known = _compute_means(
            samples,
            is_retained,
            lambda x: (np.fmax(_get_intervals(x), 0), _get_intervals(x) > 0),
        )
        typical = np.nan_to_num(known, nan=1.0)

    def get_weights(chunk: Samples) -> np.ndarray:
        seconds = _get_intervals(chunk)
        is_known = seconds > 0
        return seconds if is_known.all() else np.where(is_known, seconds, typical[chunk.ids])

    def average(mask: np.ndarray) -> np.ndarray:
        return _compute_means(
            samples, mask, lambda x: (x.columns["value"].to_numpy(), get_weights(x))
        )

    means = average(is_retained)
    is_active = is_retained if trim == "auto" else _select_active(samples, is_retained)
    active = means if np.array_equal(is_active, is_retained) else average(is_active)
    return np.column_stack([means, np.where(np.isnan(active), means, active)])


def _get_intervals(samples: Samples) -> np.ndarray:
    if "interval_s" not in samples.columns:
        return np.full(len(samples.ids), np.nan)
    return samples.columns["interval_s"].to_numpy(dtype=float)


def _compute_means(
    samples: Samples, mask: np.ndarray, get_terms: Callable[[Samples], tuple[np.ndarray, ...]]
) -> np.ndarray:
    """Return each series' weighted mean. `get_terms` gives a chunk's values and weights."""

    def sum_chunk(chunk: Samples) -> np.ndarray:
        indexes, (values, weights) = chunk.ids.astype(np.intp), get_terms(chunk)
        terms = (values * weights, weights)
        return np.array([np.bincount(indexes, x, len(samples.series)) for x in terms])

    totals, total_weights = np.sum(samples.map_chunks(sum_chunk, mask), axis=0)
    with np.errstate(invalid="ignore"):
        return totals / total_weights


def make_mean_rows(
    series: pd.DataFrame, means: np.ndarray
) -> tuple[pd.DataFrame, list[Diagnostic]]:
    """Return the `series` that have `means` from `average_series`, with those as their values.

    The column `ACTIVE_VALUE` is present if any recording has idle ends.
    """
    rows = series.drop(columns=SAMPLE_COLUMNS, errors="ignore")
    rows = rows.assign(value=means[:, 0], **{IS_RECORDING: series["time"].notna()})
    if not np.array_equal(means[:, 0], means[:, 1], equal_nan=True):
        rows[ACTIVE_VALUE] = means[:, 1]
    has_mean = ~np.isnan(means[:, 0])
    return rows[has_mean], [] if has_mean.all() else _report_emptied(series, has_mean)


def _report_emptied(series: pd.DataFrame, has_mean: np.ndarray) -> list[Diagnostic]:
    ids = get_group_ids(series, RECORDING_COLUMNS)
    recordings = series.take(get_first_rows(ids))
    own_columns = {name for tool in get_tools(recordings) for name in tool.own_columns}
    labels = [name for name in recordings if name not in (*NON_LABEL_COLUMNS, *own_columns)]
    return make_diagnostics(
        recordings[np.bincount(ids, has_mean) == 0],
        ["source", "tool", *map(str, labels)],
        FAILED_RUN,
        "incomplete",
        "trimming leaves no sample of the recording. Lower `trim`.",
    )
