"""What a reader declares about its tool, and the shape in which it returns values.

Later stages read these declarations and never test a tool's name.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from vmperf.core.diagnostics import Severity
from vmperf.core.metrics import Metric
from vmperf.readers.source import Source

__all__ = [
    *("CodedColumn", "Columns", "LoadCurve", "Metric", "ThresholdCheck", "TimeSeries", "Tool"),
    *("ResultList", "make_columns", "make_constant_column", "make_metric_lookup"),
]


class CodedColumn(NamedTuple):
    """A long text column, stored as indexes into a short list of labels."""

    codes: np.ndarray
    labels: Sequence[str | None]


# Equally long columns, with at least repeat, metric, value and unit. None is a missing label.
# The optional column `options` holds the settings that define a result's workload, in a canonical
# spelling. Results of one level whose options differ are never pooled.
Column = list[Any] | np.ndarray | CodedColumn
Columns = dict[str, Column]
ColumnMapping = Mapping[str, Column]  # `Columns` or a `ResultList`
ColumnsByTool = dict[str, ColumnMapping]

# Keys of `Source.row_facts`: evidence for `runs.peers` that is no measurement.
ELAPSED_SECONDS = "@elapsed_seconds"  # of a run that would not show an interruption
DECIMAL_COUNT = "@decimal_count"  # of the value as it was printed
IS_UNTERMINATED = "@is_unterminated"  # the file ends with the value's last character
# Bounds on the wall-clock time per request, over the time per request that the tool's rate implies.
MIN_STALL_RATIO, MAX_STALL_RATIO = "@min_stall_ratio", "@max_stall_ratio"
ROW_FACTS = (ELAPSED_SECONDS, DECIMAL_COUNT, IS_UNTERMINATED, MIN_STALL_RATIO, MAX_STALL_RATIO)


class ResultList(ColumnMapping):
    """Columns that store a result's labels once, not once for each of its metrics.

    >>> results = ResultList(("job", "repeat"), {"rate": Metric("1/s"), "time": Metric("s")})
    >>> results.append(("a", 1), {"rate": 4.0, "time": 0.25})
    >>> results["job"], results["value"], results["unit"]
    (['a', 'a'], [4.0, 0.25], ['1/s', 's'])
    """

    __slots__ = ("label_names", "metrics", "label_rows", "value_counts", "metric_names", "numbers")

    def __init__(self, label_names: tuple[str, ...], metrics: Mapping[str, Metric]) -> None:
        self.label_names = label_names
        self.metrics = metrics
        self.label_rows: list[tuple[Any, ...]] = []
        self.value_counts: list[int] = []
        self.metric_names: list[str] = []
        self.numbers: list[float] = []

    def append(self, labels: tuple[Any, ...], values: Mapping[str, float]) -> None:
        """Add a result. `labels` follows `label_names`, and `values` is by metric."""
        self.label_rows.append(labels)
        self.value_counts.append(len(values))
        self.metric_names += values
        self.numbers += values.values()

    def extend(self, other: "ResultList") -> None:
        self.label_rows += other.label_rows
        self.value_counts += other.value_counts
        self.metric_names += other.metric_names
        self.numbers += other.numbers

    def __getitem__(self, name: str) -> list[Any]:
        if name == "value":
            return self.numbers
        if name == "metric":
            return self.metric_names
        if name == "unit":
            return [self.metrics[metric].unit for metric in self.metric_names]
        if name not in self.label_names:
            raise KeyError(name)
        index = self.label_names.index(name)
        rows = zip(self.label_rows, self.value_counts, strict=True)
        return [labels[index] for labels, count in rows for _ in range(count)]

    def __iter__(self) -> Iterator[str]:
        return iter((*self.label_names, "metric", "value", "unit"))

    def __len__(self) -> int:
        return len(self.label_names) + 3


@dataclass(frozen=True)
class LoadCurve:
    """The tool raises the load in steps. Steps past the lowest knee are not compared."""

    load_column: str
    load_unit: str  # plural noun, as in "40 users"
    rate_metrics: tuple[str, ...]  # the first that is present locates the knee
    curve_columns: tuple[str, ...] = ()  # conditions that distinguish one curve from another
    step_column: str | None = None  # counts from 1; a repeated first load is a warm-up
    latency_metrics: tuple[str, ...] = ()


@dataclass(frozen=True)
class TimeSeries:
    """The tool samples over time, in the columns `time`, `interval_s`, `section` and `item`.

    A recording is one run. Headline metrics are compared for `total_item` only. Other items
    are parts of it and can be 0, so they are compared as differences, not ratios.
    """

    total_item: str = "all"
    item_column: str = "item"
    cpu_sections: tuple[str, ...] = ()  # those with `busy_metric`, in order of preference
    busy_metric: str = "%busy"
    cpu_kinds: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # metrics to add up
    # The sum of the first group that a recording has shows where its idle ends are.
    activity_metrics: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class ThresholdCheck:
    """A diagnostic for each cell in which a metric exceeds `limit`.

    An `invalid` check tests the cell's mean, and any other its largest value.
    """

    code: str
    severity: Severity
    metric: str  # a regular expression for the whole name
    limit: float
    message: str  # `{value}` is the largest value found
    denominator: str | None = None  # a metric; the value is then a percentage of it
    unit: str | None = None  # tests only the rows with this unit
    scope: tuple[str, ...] | None = None  # the tool's conditions that it is specific to; None: all
    affects_other_tools: bool = False
    exempt_metrics: tuple[str, ...] = ()  # those that stay valid, because they allow for it


@dataclass(frozen=True)
class Tool:
    """A file format, with every rule that later stages apply to its results."""

    name: str
    detect_format: Callable[[Source], bool]
    read_results: Callable[[Source], ColumnMapping]
    get_metric: Callable[[str, str], Metric]  # from its name and unit
    conditions: tuple[str, ...] = ()  # its own columns whose values are never pooled
    # Columns that are conditions only if `by` names them. A run is the geometric mean over the
    # pooled ones; the others tell repeats apart.
    pooled_columns: tuple[str, ...] = ()
    detail_columns: tuple[str, ...] = ()
    self_describing_columns: tuple[str, ...] = ()  # values that are clear without the column name
    has_timestamp: bool = False  # so equal values in two sources are a copy, not chance
    min_decimals: int = 0  # that it prints for its first metric, which round values do not show
    numbers_runs: bool = False  # `repeat` is the tool's own run number, not a position in the file
    # Users name its metrics, units and labels. It gets only the files that no other tool detects,
    # its units are converted, and the gate needs a direction for each metric.
    is_generic: bool = False
    # The first characters of its output, and a marker near them. Such a file is read with this
    # tool first, and other tools do not scan it if the reader sets `Source.is_consumed`.
    signature: tuple[str, str] | None = None
    load_curve: LoadCurve | None = None
    time_series: TimeSeries | None = None
    checks: tuple[ThresholdCheck, ...] = ()
    default_notebooks: tuple[str, ...] = ()  # proposed by `vmperf init`

    @property
    def own_columns(self) -> tuple[str, ...]:
        return (*self.conditions, *self.pooled_columns, *self.detail_columns)


def make_metric_lookup(metrics: Mapping[str, Metric]) -> Callable[[str, str], Metric]:
    """Return a `Tool.get_metric` for `metrics`. An undeclared metric has no direction."""

    def get_metric(name: str, unit: str) -> Metric:
        return metrics.get(name) or Metric(unit, scale="points" if unit == "%" else "difference")

    return get_metric


def make_constant_column(label: str | None, row_count: int) -> CodedColumn:
    """Return a column of one label. Zeroed pages take no memory until they are written."""
    return CodedColumn(np.zeros(row_count, np.int8), [label])


def make_columns(names: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> Columns:
    if not rows:
        return {name: [] for name in names}
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
