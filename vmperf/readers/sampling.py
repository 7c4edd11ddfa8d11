"""What the readers of logs with a row per sample and a column per counter share."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vmperf.core.diagnostics import Severity
from vmperf.readers.tool import CodedColumn, Columns

TOTAL_ITEM = "all"


class Finding(NamedTuple):
    """The first arguments of `Source.report`."""

    code: str
    severity: Severity
    message: str


# Ctrl-C and kill are the normal ways to end a recording, and can truncate its last row.
TRUNCATED_ROW = Finding(
    "truncated_row", "info", "the recording ends within a sample, which was left out."
)
MALFORMED_ROW = Finding(
    "malformed_row",
    "incomplete",
    "a row that does not fit its table was left out. Give the output as it was written.",
)


class SampleTable(NamedTuple):
    """One recording. `values` has a row per time and a column per counter, NaN where absent.

    `labels` has, for each label such as `metric` and `unit`, its value for each counter.
    """

    repeat: int
    times: np.ndarray
    intervals: np.ndarray
    labels: Mapping[str, Sequence[str | None]]
    values: np.ndarray


def make_sample_columns(tables: Sequence[SampleTable]) -> Columns:
    """Return a row per value: `time`, `interval_s`, `repeat`, `value` and the tables' labels."""
    if not tables:
        return {"value": []}
    names = dict.fromkeys(name for table in tables for name in table.labels)
    labels: dict[str, list[str | None]] = {name: [] for name in names}
    pieces = []
    for table in tables:
        counters, rows = np.nonzero(~np.isnan(table.values.T))
        pieces.append(
            (
                table.times[rows],
                table.intervals[rows],
                np.full(len(rows), table.repeat, np.int32),
                table.values[rows, counters],
                counters + len(labels["metric"]),
            )
        )
        for name in names:
            labels[name] += table.labels.get(name) or [None] * table.values.shape[1]
    times, intervals, repeats, values, codes = map(np.concatenate, zip(*pieces, strict=True))
    return {
        "time": times,
        "interval_s": intervals,
        **{name: CodedColumn(codes, labels[name]) for name in names},
        "repeat": repeats,
        "value": values,
    }
