"""The tables that every sar format is parsed into, and their conversion to the frame's columns."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from vmperf.core.threads import map_in_threads
from vmperf.readers.sampling import Finding
from vmperf.readers.sar.layouts import get_unit
from vmperf.readers.source import Source
from vmperf.readers.tool import CodedColumn, Columns, make_constant_column

NOT_BUSY_METRICS = ("%idle", "%iowait", "%steal")
_MAX_LINES_PER_FINDING = 1000


@dataclass
class Table:
    """The rows under one kind of header. `values` has a row per metric, NaN where absent."""

    section: str
    metrics: tuple[str, ...]
    lines: np.ndarray
    recordings: np.ndarray
    times: np.ndarray  # seconds since 1970
    intervals: np.ndarray
    items: np.ndarray
    values: np.ndarray

    def get_column(self, metric: str) -> np.ndarray:
        return self.values[self.metrics.index(metric)]

    def compute_not_busy(self) -> np.ndarray | None:
        """Return the sum of `NOT_BUSY_METRICS`, or None if the table lacks one."""
        if not set(NOT_BUSY_METRICS) <= set(self.metrics):
            return None
        idle, iowait, steal = map(self.get_column, NOT_BUSY_METRICS)
        return idle + iowait + steal


class Samples:
    """The tables of one file. Recordings and items are numbered across them."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.tables: list[Table] = []
        self.hosts: list[str] = []
        self.items: dict[str, int] = {}
        self.has_line_numbers = True  # False for a binary file
        self._reported_lines: dict[Finding, set[int]] = {}

    def add_recording(self, host: str) -> int:
        self.hosts.append(host)
        return len(self.hosts) - 1

    def get_item_code(self, name: str) -> int:
        return self.items.setdefault(name, len(self.items))

    def report(self, finding: Finding, lines: np.ndarray | Sequence[int]) -> None:
        """Report `finding` once for each of `lines`."""
        for line in map(int, lines[:_MAX_LINES_PER_FINDING]):
            reported = self._reported_lines.setdefault(finding, set())
            if line not in reported and len(reported) < _MAX_LINES_PER_FINDING:
                reported.add(line)
                self.source.report(*finding, line if self.has_line_numbers else None)

    def add_busy_metric(self) -> None:
        for table in list(self.tables):
            if (not_busy := table.compute_not_busy()) is not None:
                # Rounding only removes binary noise: sar prints two decimals.
                busy = np.round(100 - not_busy, 2).clip(min=0) + 0.0
                self.tables.append(replace(table, metrics=("%busy",), values=busy.reshape(1, -1)))

    def make_columns(self, repeats: dict[str, np.ndarray]) -> Columns:
        """Return a row per value. `repeats` has, by section, the repeat of each recording."""
        tables, self.tables = self.tables, []
        if not tables:
            return {"value": []}
        series = [(table, metric) for table in tables for metric in table.metrics]
        # NaN propagates through a sum, so a complete column needs no mask.
        selections = [
            ~np.isnan(values) if np.isnan(values.sum()) else slice(None)
            for table in tables
            for values in table.values
        ]
        pieces = [x.get_column(name)[y] for (x, name), y in zip(series, selections, strict=True)]
        sizes = list(map(len, pieces))
        values = np.concatenate(pieces)
        del pieces
        for table in tables:
            table.values = np.empty(0)  # frees the memory before the other columns take it

        def repeat_rows(get_rows: Callable[[Table], np.ndarray], dtype: DTypeLike) -> np.ndarray:
            columns = [
                column
                for table in tables
                for column in [get_rows(table).astype(dtype, copy=False)] * len(table.metrics)
            ]
            return np.concatenate([x[y] for x, y in zip(columns, selections, strict=True)])

        def repeat_labels(labels: list[str]) -> CodedColumn:
            if len(set(labels)) == 1:
                return make_constant_column(labels[0], len(values))
            codes, distinct = _encode_sorted(labels)
            return CodedColumn(codes.repeat(sizes), distinct)

        item_codes, item_names = _encode_sorted(list(self.items))
        repeat_type = np.promote_types(np.int16, _get_code_type(len(self.hosts)))
        builders = [
            partial(repeat_rows, lambda table: table.times, np.int64),
            partial(repeat_rows, lambda table: table.intervals, np.float32),
            partial(repeat_rows, lambda table: item_codes[table.items], item_codes.dtype),
            partial(repeat_rows, lambda x: repeats[x.section][x.recordings], repeat_type),
        ]
        times, intervals, items, numbers = map_in_threads(operator.call, builders, len(values))
        return {
            "time": times.view("datetime64[s]"),
            "interval_s": intervals,
            "section": repeat_labels([table.section for table, _ in series]),
            "item": CodedColumn(items, item_names),
            "repeat": numbers,
            "metric": repeat_labels([metric for _, metric in series]),
            "value": values,
            "unit": repeat_labels([get_unit(metric) for _, metric in series]),
        }


def _encode_sorted(labels: list[str]) -> CodedColumn:
    """Return codes in the order of the frame's categories, so that no row needs recoding."""
    distinct, codes = np.unique(np.array(labels, object), return_inverse=True)
    return CodedColumn(codes.astype(_get_code_type(len(distinct))), distinct.tolist())


def _get_code_type(count: int) -> np.dtype:
    """Return the smallest signed type that holds `count`."""
    return np.min_scalar_type(-count - 1)
