"""Summaries of many time-series recordings, which are read one at a time."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from vmperf.analysis import cpu_activity
from vmperf.analysis.samples import (
    average_over_time,
    get_intervals,
    get_time_series,
    pivot_over_time,
    select_rows,
)
from vmperf.core.labels import resolve_name
from vmperf.core.matching import match_values
from vmperf.core.schema import FrameSchema, attach_schema, read_schema
from vmperf.errors import InputError
from vmperf.readers import TOOLS
from vmperf.runs.time_series import format_recording_name

# In order of preference.
_DEVICE_SECTIONS = {"disk": ("disk", "io", "filesystem"), "network": ("network",)}
# Besides these, a device's activity is every metric in bytes per second.
_DEVICE_METRICS = ("%util", "rd_sec/s", "wr_sec/s", "bread/s", "bwrtn/s")
_Result = TypeVar("_Result")


class RecordingSummary(NamedTuple):
    recordings: pd.DataFrame
    hot_cores: pd.DataFrame


class _CpuSummary(NamedTuple):
    labels: dict[str, Any]
    means: dict[Any, Any]
    hot_cores: list[dict[Any, Any]]
    schema: FrameSchema


def _map_recordings(
    function: Callable[[pd.DataFrame], _Result], recordings: Iterable[pd.DataFrame]
) -> list[tuple[str, _Result]]:
    """Return the name of each recording of CPUs with `function`'s result. Others are skipped."""
    results = []
    for samples in recordings:
        if len(samples) and get_time_series(samples).cpu_sections:
            name = format_recording_name(samples["source"].iloc[0], samples["repeat"].iloc[0])
            results.append((name, function(samples)))
        del samples  # before the next one is read
    return results


def summarize_recordings(
    recordings: Iterable[pd.DataFrame], labels: Sequence[str] = ()
) -> RecordingSummary:
    """Average each recording's CPU time, and find its hot cores.

    Parameters: `recordings`, from `Study.iterate_recordings`; `labels`, columns to copy from them.
    Returns two frames. `recordings` has a row per recording: the labels, `recording`,
    `duration_s`, the time-weighted `busy_percent`, a `KIND_percent` per kind of CPU time, and
    `busiest_core_percent`. `hot_cores` has `recording` and the columns of `find_hot_cores`.
    Raises InputError if there is no recording.

    >>> import vmperf
    >>> summary, hot_cores = summarize_recordings(vmperf.load("disk-model").iterate_recordings())
    >>> len(summary), round(float(summary["busy_percent"].max()), 1), len(hot_cores)
    (30, 90.4, 0)
    """
    results = _map_recordings(partial(_summarize_recording, labels=labels), recordings)
    if not results:
        raise InputError(
            "The study has no recording of sar or Performance Monitor. Record one with "
            "`sar -u -P ALL 1`, or with typeperf."
        )
    schema = results[0][1].schema
    summary = pd.DataFrame([x.labels | {"recording": name} | x.means for name, x in results])
    hot_cores = [{"recording": name, **core} for name, x in results for core in x.hot_cores]
    summary = summary.assign(busy_percent=summary.get("busy_percent", float("nan")))
    summary["busiest_core_percent"] = summary.pop("busiest_core_percent")
    hot_frame = pd.DataFrame(hot_cores, columns=["recording", *cpu_activity.HOT_CORE_COLUMNS])
    return RecordingSummary(attach_schema(summary, schema), attach_schema(hot_frame, schema))


def _summarize_recording(samples: pd.DataFrame, labels: Sequence[str]) -> _CpuSummary:
    schema = read_schema(samples)
    samples = pd.DataFrame(samples)  # without attrs, which pandas copies at each operation
    columns = [*labels, *TOOLS[samples["tool"].iloc[0]].detail_columns]
    intervals = get_intervals(samples)
    cores = cpu_activity.compute_core_utilization(samples)
    means = average_over_time(cpu_activity.compute_cpu_totals(samples), intervals)
    return _CpuSummary(
        {label: samples[label].iloc[0] for label in columns if label in samples},
        {"duration_s": intervals.sum()}
        | means.add_suffix("_percent").to_dict()
        | {"busiest_core_percent": average_over_time(cores, intervals).max()},
        cpu_activity.find_hot_cores(samples, cores).to_dict("records"),
        schema,
    )


def average_recordings(summary: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Average the rows of `summarize_recordings` that have the same labels.

    Parameters: `summary`; `by`, the labels. Without any, `summary` is returned.
    Returns those labels, `recordings` (their number) and the mean of each percentage.

    >>> import vmperf
    >>> recordings = vmperf.load("disk-model").where(vms=1).iterate_recordings()
    >>> means = average_recordings(summarize_recordings(recordings, ["disk"])[0], ["disk"])
    >>> means[["disk", "recordings", "busy_percent"]].head(1).round(1)
      disk  recordings  busy_percent
    0  ide           5          33.6
    """
    if not (by := [name for name in by if name in summary and summary[name].notna().any()]):
        return summary
    groups = summary.groupby(by, sort=False, dropna=False)
    means = groups[[name for name in summary.columns if name.endswith("_percent")]].mean()
    means.insert(0, "recordings", groups.size())
    return attach_schema(means.reset_index(), read_schema(summary))


def choose_recordings(
    summary: RecordingSummary, factor: str | None = None, name: str | None = None, count: int = 3
) -> list[str]:
    """Choose the recordings to plot: one with a hot core, then the busiest of each level.

    Parameters: `summary`, from `summarize_recordings`; `factor`, the label of the levels; `name`,
    a recording that the user chose; `count`, the maximum number. Returns their names.

    >>> import vmperf
    >>> summary = summarize_recordings(vmperf.load("disk-model").iterate_recordings(), ["disk"])
    >>> choose_recordings(summary, "disk")
    ['ide/3vm/run05/host.sar', 'virtio/3vm/run03/host.sar']
    """
    names = list(summary.recordings["recording"])
    if name:
        return [resolve_name(name.removesuffix(" #1"), names, "recording")]
    if len(names) <= count:
        return names
    busiest = summary.recordings.sort_values("busy_percent", ascending=False, kind="stable")
    if factor in busiest:
        busiest = busiest.drop_duplicates(factor).sort_index()
    return list(dict.fromkeys([*summary.hot_cores["recording"][:1], *busiest["recording"]]))[:count]


def select_plotted_samples(recordings: Iterable[pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Reduce recordings to what their figures need, so that several fit in memory.

    Parameters: `recordings`, from `Study.iterate_recordings`. Returns, by recording name, the
    samples of all CPUs together, each core's busy time, and those of `select_device_samples`.

    >>> import vmperf
    >>> recordings = vmperf.load("disk-model").iterate_recordings(["ide/1vm/run01/host.sar"])
    >>> samples = select_plotted_samples(recordings)["ide/1vm/run01/host.sar"]
    >>> samples.query("item == '0'")["metric"].unique().tolist()
    ['%busy']
    """

    def select_samples(samples: pd.DataFrame) -> pd.DataFrame:
        declaration = get_time_series(samples)
        mask = match_values(samples["item"], [declaration.total_item])
        mask |= match_values(samples["metric"], [declaration.busy_metric])
        mask &= match_values(samples["section"], declaration.cpu_sections)
        for kind in _DEVICE_SECTIONS:
            mask |= _match_device_samples(samples, kind)
        mask[0] = True  # an empty frame would lose the recording's labels
        return select_rows(samples, mask)

    return dict(_map_recordings(select_samples, recordings))


def select_device_samples(samples: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Select the transfer rates and the utilization of one recording's devices.

    Parameters: `samples`; `kind`, `disk` or `network`. Returns those samples, which may be none.

    >>> import vmperf
    >>> select_device_samples(next(vmperf.load("disk-model").iterate_recordings()), "disk").empty
    True
    """
    return select_rows(samples, _match_device_samples(samples, kind))


def _match_device_samples(samples: pd.DataFrame, kind: str) -> np.ndarray:
    for section in _DEVICE_SECTIONS[kind]:
        if (mask := match_values(samples["section"], [section])).any():
            units = [unit for unit in samples["unit"].array[mask].unique() if unit.endswith("B/s")]
            is_rate = match_values(samples["unit"], units)
            mask &= is_rate | match_values(samples["metric"], _DEVICE_METRICS)
        if mask.any():
            break
    return mask


def summarize_devices(samples: pd.DataFrame) -> pd.DataFrame:
    """Summarize each series of one recording over time.

    Parameters: `samples`, such as those of `select_device_samples`. Returns a row per metric and
    device or core: `item`, `metric`, `unit`, the time-weighted `mean`, and `max`.

    >>> import vmperf
    >>> samples = next(vmperf.load("disk-model").iterate_recordings())
    >>> list(summarize_devices(samples[samples["metric"] == "%busy"])["item"])
    ['0', '1', 'all']
    """
    intervals = get_intervals(samples)
    rows = []
    for (metric, unit), part in samples.groupby(["metric", "unit"], sort=False):
        table = pivot_over_time(part, "item")
        means, maxima = average_over_time(table, intervals), table.max()
        rows += [(item, metric, unit, means[item], maxima[item]) for item in table.columns]
    summary = pd.DataFrame(rows, columns=["item", "metric", "unit", "mean", "max"])
    return attach_schema(summary, read_schema(samples))
