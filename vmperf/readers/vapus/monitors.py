"""Monitor counters: averages per step, and raw samples."""

import re
from typing import Any, NamedTuple

import numpy as np

from vmperf.errors import format_list
from vmperf.readers.vapus.layout import Table, normalize_header, parse_number
from vmperf.readers.workbook import Row

TIMESTAMP_PATTERN = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?"
_INVALID_VALUE = -1


class Samples(NamedTuple):
    """A recording: `values` has a row per time and a column per counter, NaN where invalid."""

    monitor: str
    counters: list[str]
    times: np.ndarray
    values: np.ndarray


def infer_counter_unit(counter: str) -> str:
    return "%" if "%" in counter or "percent" in counter.lower() else ""


def is_samples_header(row: list[Any]) -> bool:
    return (
        len(row) > 1 and normalize_header(row[0]) == "timestamp" and str(row[1]).startswith("1) ")
    )


def read_averages(table: Table, columns: list[int], rows: list[Row]) -> list[dict[str, float]]:
    """Return the valid counters of each row, by name."""
    headers = [table.header[column] for column in columns]
    # Only the fast results have this prefix. Elsewhere it is part of a name, as on Windows.
    is_fast = not {"measured time", "measured time (ms)"} <= set(
        map(normalize_header, table.header)
    )
    counters = _deduplicate_names(
        [name.removeprefix("Avg. ") if is_fast else name for name in headers]
    )
    return [
        {name: value for name, value in zip(counters, row, strict=True) if not np.isnan(value)}
        for row in _read_values(table, columns, rows).tolist()
    ]


def read_samples(table: Table, monitor: str) -> Samples:
    timestamp = re.compile(TIMESTAMP_PATTERN)
    other_lines = [line for line, row in table.rows if not timestamp.fullmatch(str(row[0]))]
    table.report("skipped_row", "info", "skipped a row without a timestamp.", other_lines)
    rows = [entry for entry in table.rows if timestamp.fullmatch(str(entry[1][0]))]
    try:
        times = np.array([str(row[0]) for _, row in rows], dtype="datetime64[ms]")
    except ValueError as error:
        raise table.source.make_error(
            f"a monitor's timestamp is invalid ({error}). Correct it."
        ) from None
    counters = _deduplicate_names([re.sub(r"^\d+\) ", "", name) for name in table.header[1:]])
    return Samples(
        monitor, counters, times, _read_values(table, list(range(1, len(table.header))), rows)
    )


def average_samples(
    samples: Samples, start_time: str, duration_ms: float | None
) -> dict[str, float]:
    """Return each counter's mean during a step. `samples` must be sorted by time."""
    if duration_ms is None:
        return {}
    try:
        begin = np.datetime64(start_time, "ms")
    except ValueError:
        return {}
    first, last = np.searchsorted(samples.times, [begin, begin + int(duration_ms)])
    window = samples.values[first:last]
    sums, counts = np.nansum(window, axis=0), np.count_nonzero(~np.isnan(window), axis=0)
    return {
        name: float(total / count)
        for name, total, count in zip(samples.counters, sums, counts, strict=True)
        if count
    }


def sort_samples(samples: Samples) -> Samples:
    order = np.argsort(samples.times, kind="stable")
    return samples._replace(times=samples.times[order], values=samples.values[order])


def _read_values(table: Table, columns: list[int], rows: list[Row]) -> np.ndarray:
    values = np.empty((len(rows), len(columns)))
    for index, (_, row) in enumerate(rows):
        values[index] = [parse_number(row[column]) for column in columns]
    headers = [table.header[column] for column in columns]
    is_percentage = np.array([infer_counter_unit(name) == "%" for name in headers], dtype=bool)
    # Other percentages can exceed 100: Windows adds up a process's cores and a disk's requests.
    is_idle = is_percentage & np.array(["idle" in name.lower() for name in headers], dtype=bool)
    is_impossible = (is_percentage & (values < 0)) | (is_idle & (values > 100))
    values[is_impossible | (values == _INVALID_VALUE)] = np.nan
    if (is_invalid := np.isnan(values)).any():
        counters = format_list(f"'{headers[x]}'" for x in np.flatnonzero(is_invalid.any(0)))
        lines = (rows[index][0] for index in np.flatnonzero(is_invalid.any(1)))
        table.report("invalid_counter", "warning", f"skipped invalid values of {counters}.", lines)
    return values


def _deduplicate_names(counters: list[str]) -> list[str]:
    """Like vApus, append underscores to a duplicate name."""
    names: dict[str, None] = {}
    for name in counters:
        while name in names:
            name += "_"
        names[name] = None
    return list(names)
