"""CPU time by kind and by core in one recording, and the cores that are saturated alone."""

import numpy as np
import pandas as pd

from vmperf.analysis.samples import get_intervals, get_time_series, pivot_over_time, select_rows
from vmperf.core.labels import get_label_values
from vmperf.core.matching import match_values

HOT_CORE_PERCENT = 90
OTHER_CORES_PERCENT = 50
HOT_SAMPLE_FRACTION = 0.25
HOT_STREAK_SECONDS = 60
MIN_HOT_SAMPLES = 3
HOT_CORE_COLUMNS = ["core", "kind", "hot_samples_percent", "busy_percent", "other_cores_percent"]
_WAITING_KINDS = ("iowait", "steal")  # not part of busy time
_ROUNDING_PERCENT = 1


def get_cpu_section(samples: pd.DataFrame) -> str | None:
    """Return the first of the tool's CPU sections that the recording has."""
    declaration = get_time_series(samples)
    if not declaration.cpu_sections:
        return None
    is_busy = match_values(samples["metric"], [declaration.busy_metric])
    present = get_label_values(pd.Series(samples["section"].array[is_busy]))
    return next((name for name in declaration.cpu_sections if name in present), None)


def _match_cpu_samples(samples: pd.DataFrame, column: str, value: str) -> np.ndarray:
    """Return a mask of the samples of the CPU section that have `value` in `column`."""
    if (section := get_cpu_section(samples)) is None:
        return np.zeros(len(samples), bool)
    return match_values(samples[column], [value]) & match_values(samples["section"], [section])


def _pivot_cpu_samples(samples: pd.DataFrame, column: str, value: str, by: str) -> pd.DataFrame:
    rows = samples.reindex(columns=["time", by, "value"])
    return pivot_over_time(select_rows(rows, _match_cpu_samples(samples, column, value)), by)


def compute_cpu_time_by_kind(samples: pd.DataFrame, core: str | None = None) -> pd.DataFrame:
    """Split one recording's CPU time into the kinds that its tool declares.

    Parameters: `samples`, one recording; `core`, by default all CPUs together.
    Returns a row per time, and a column in % per kind, such as `user`, `steal` or `hypervisor`.
    Busy time of no recorded kind is `other`, or `busy` if the recording has no kinds.

    >>> import vmperf
    >>> samples = next(vmperf.load("disk-model").iterate_recordings())
    >>> list(compute_cpu_time_by_kind(samples))
    ['user', 'system', 'iowait', 'steal']
    """
    totals = compute_cpu_totals(samples, core)
    return totals.drop(columns="busy", errors="ignore") if len(totals.columns) > 1 else totals


def compute_cpu_totals(samples: pd.DataFrame, core: str | None = None) -> pd.DataFrame:
    """Return the table of `compute_cpu_time_by_kind`, with the column `busy` in front."""
    declaration = get_time_series(samples)
    table = _pivot_cpu_samples(samples, "item", core or declaration.total_item, "metric")
    series = dict(zip(table.columns, table.to_numpy().T, strict=True))
    if "%usr" in series and "%user" in series:
        # A file with the short and the long CPU table has each kind twice.
        series = {name: x for name, x in series.items() if name not in ("%user", "%system")}
    kinds = {
        kind: np.nansum(present, axis=0)
        for kind, metrics in declaration.cpu_kinds.items()
        if (present := [series[name] for name in metrics if name in series])
    }
    if (busy := series.get(declaration.busy_metric)) is None:
        return pd.DataFrame(kinds, table.index)
    # A log can have the counters of only some kinds. The remainder must not look idle.
    other = np.fmax(busy - sum(x for kind, x in kinds.items() if kind not in _WAITING_KINDS), 0)
    if kinds and other.mean() > _ROUNDING_PERCENT:
        kinds["other"] = other
    return pd.DataFrame({"busy": busy} | kinds, table.index)


def compute_core_utilization(samples: pd.DataFrame) -> pd.DataFrame:
    """Return the busy time of each core in one recording.

    Parameters: `samples`, one recording.
    Returns a row per time and a column in % per core; no column if cores were not recorded.

    >>> import vmperf
    >>> list(compute_core_utilization(next(vmperf.load("disk-model").iterate_recordings())))
    ['0', '1']
    """
    declaration = get_time_series(samples)
    table = _pivot_cpu_samples(samples, "metric", declaration.busy_metric, "item")
    # `0,_Total` is the subtotal of a NUMA node.
    return table[
        [x for x in table.columns if x != declaration.total_item and not x.endswith("_Total")]
    ]


def find_hot_cores(samples: pd.DataFrame, utilization: pd.DataFrame | None = None) -> pd.DataFrame:
    """Find the cores that are at least 90% busy while the other cores average under 50%.

    That must hold in at least 3 samples that are a quarter of the recording, or 60 s in a row.

    Parameters: `samples`, one recording; `utilization`, its `compute_core_utilization` if known.
    Returns a row per hot core: `core`, `kind` (its largest kind of CPU time),
    `hot_samples_percent`, and over those samples the mean `busy_percent` and
    `other_cores_percent`.

    >>> import vmperf
    >>> find_hot_cores(next(vmperf.load("disk-model").iterate_recordings())).empty
    True
    """
    table = compute_core_utilization(samples) if utilization is None else utilization
    busy = table.to_numpy()
    is_present = ~np.isnan(busy)
    with np.errstate(invalid="ignore", divide="ignore"):
        other_count = is_present.sum(axis=1, keepdims=True) - 1
        others = (np.nansum(busy, axis=1, keepdims=True) - busy) / other_count
    is_hot = (busy >= HOT_CORE_PERCENT) & (others < OTHER_CORES_PERCENT)
    rows = []
    for index in np.flatnonzero(is_hot.sum(axis=0) >= MIN_HOT_SAMPLES).tolist():
        core, hot = table.columns[index], is_hot[:, index]
        core_samples = samples[_match_cpu_samples(samples, "item", core)]
        seconds = get_intervals(core_samples).reindex(table.index).to_numpy()
        longest_streak = np.bincount(np.cumsum(~hot)[hot], seconds[hot]).max()
        fraction = hot.sum() / is_present[:, index].sum()
        if fraction >= HOT_SAMPLE_FRACTION or longest_streak >= HOT_STREAK_SECONDS:
            kinds = compute_cpu_time_by_kind(core_samples, core).reindex(table.index[hot]).mean()
            means = busy[hot, index].mean(), others[hot, index].mean()
            rows.append((core, kinds.fillna(0).idxmax(), 100 * fraction, *means))
    return pd.DataFrame(rows, columns=HOT_CORE_COLUMNS)
