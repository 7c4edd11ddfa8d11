"""Select and reshape the samples of a time-series recording."""

import numpy as np
import pandas as pd

from vmperf.core.files import get_natural_sort_key
from vmperf.core.matching import match_values
from vmperf.errors import InputError, format_list
from vmperf.readers import TOOLS
from vmperf.readers.tool import TimeSeries

NO_RECORDING_MESSAGE = (
    "There is no time-series recording here. Record one with `sar -u -P ALL 1` or with typeperf."
)


def get_time_series(samples: pd.DataFrame) -> TimeSeries:
    """Return the declaration of the tool that recorded `samples`."""
    return TOOLS[samples["tool"].iloc[0]].time_series or TimeSeries()


def select_one_recording(measurements: pd.DataFrame) -> pd.DataFrame:
    """Return the samples in `measurements`. Raises InputError unless they are one recording."""
    tools = [name for name, tool in TOOLS.items() if tool.time_series]
    if not {"time", "tool"} <= set(measurements):
        raise InputError(NO_RECORDING_MESSAGE)
    samples = select_rows(measurements, match_values(measurements["tool"], tools))
    if samples.empty:
        raise InputError(NO_RECORDING_MESSAGE)
    if len(sources := samples["source"].unique()) > 1:
        raise InputError(
            f"This takes one recording. Choose one by `source`: {format_list(sources)}."
        )
    spans = samples.groupby("repeat")["time"].agg(["min", "max"]).sort_values("min")
    if (spans["min"] <= spans["max"].shift()).any():
        raise InputError(
            f"{samples['source'].iloc[0]} has overlapping recordings. Choose one by `repeat`."
        )
    return samples


def select_rows(frame: pd.DataFrame, mask: np.ndarray) -> pd.DataFrame:
    """Return `frame[mask]`, without a copy if that is every row."""
    return frame if mask.all() else frame[mask]


def pivot_over_time(samples: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return a row per time and a column per value of `column`; NaN where there is no sample."""
    row_indexes, times = pd.factorize(samples["time"], sort=True)
    column_indexes, names = pd.factorize(samples[column])
    table = np.full((len(times), len(names)), np.nan)
    table[row_indexes, column_indexes] = samples["value"].to_numpy()
    labels = [str(name) for name in names]
    return pd.DataFrame(table, times, labels)[sorted(labels, key=get_natural_sort_key)]


def get_intervals(samples: pd.DataFrame) -> pd.Series:
    """Return the seconds that each sample covers, by time. An unknown one is the others' mean."""
    times, intervals = samples["time"].array, samples["interval_s"].to_numpy()
    # Consecutive rows mostly belong to one sample, so only the first of those is grouped.
    is_first = np.ones(len(samples), bool)
    is_first[1:] = (times[1:] != times[:-1]) | (intervals[1:] != intervals[:-1])
    rows = samples[["time", "interval_s"]][is_first]
    seconds = rows.groupby("time")["interval_s"].first().astype(float)
    seconds = seconds.where(seconds > 0)
    return seconds.fillna(seconds.mean()).fillna(1.0)


def average_over_time(table: pd.DataFrame, intervals: pd.Series) -> pd.Series:
    """Return the time-weighted mean of each column of a table from `pivot_over_time`."""
    weights = intervals.reindex(table.index).to_numpy()
    values = table.to_numpy(float)
    with np.errstate(invalid="ignore"):
        return pd.Series(
            weights @ np.nan_to_num(values) / (weights @ ~np.isnan(values)), table.columns
        )
