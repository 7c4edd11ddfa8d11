"""Parse a table's rows into the numbered steps of each test in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from vmperf.errors import format_list
from vmperf.readers.vapus import monitors, names
from vmperf.readers.vapus.layout import METRIC_HEADERS, Table, normalize_header, parse_number
from vmperf.readers.workbook import Row

_MISSING_VALUES = ("--", "", "NaN", "Infinity", "∞")  # the last three are a division by 0 in .NET
_TEST_HEADERS = ("tile stress test", "stress test")
_LABEL_HEADERS = {
    *_TEST_HEADERS,
    *("id", "monitor", "started at", "concurrency", "run"),
    *("time left", "time left (ms)", "measured time", "measured time (ms)"),
}
_RESULT_HEADERS = {
    *METRIC_HEADERS,
    *("requests processed", "requests"),
    *("avg. top 5 response times (ms)", "standard deviation response times (ms)"),
}
_DURATION_PART = re.compile(r"\b(\d{1,9}) ([dhms])\b")
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
# Results have at most two decimals, so a spreadsheet has grouped these digits.
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(slots=True)
class Step:
    """One row: a concurrency step, or one run of it. `failure` says why it gives no result."""

    line: int
    number: int
    concurrency: int
    run: int
    start_time: str
    values: dict[str, float] = field(default_factory=dict)
    duration_ms: float | None = None
    rounded_seconds: int | None = None  # the Readable form has this in place of `duration_ms`
    planned_requests: float | None = None
    has_time_left: bool = False
    has_missing_values: bool = False
    failure: str | None = None

    def copy_with_values(self, values: dict[str, float]) -> "Step":
        """Return the same step with a monitor's counters as its values."""
        return Step(self.line, self.number, self.concurrency, self.run, self.start_time, values)


@dataclass
class Series:
    """The steps of one execution of one test: its results, or one monitor's counters."""

    table: Table
    test: str | None
    configuration: str
    steps: list[Step]
    monitor: str | None = None

    def compute_fingerprint(self) -> tuple[Any, ...]:
        """Return a key that is equal for the same results in two sheets with different columns."""
        return self.monitor, *(
            (step.start_time, step.run, step.values.get("throughput") or tuple(step.values.items()))
            for step in self.steps
        )


def parse_series(table: Table, default_monitor: str = "monitor") -> list[Series]:
    """Return a series per test and monitor in `table`."""
    width = [*table.header, ""].index("", 1) if table.titles else len(table.header)
    keys = list(map(normalize_header, table.header[:width]))
    columns = {key: keys.index(key) for key in keys}
    if "concurrency" not in columns:
        raise table.source.make_error("a header cell is empty. Use the file as vApus saved it.")
    has_results = bool(columns.keys() & {"requests processed", "throughput (responses / s)"})
    known_keys = {"", *_LABEL_HEADERS, *(_RESULT_HEADERS if has_results else ())}
    other_columns = [index for index, key in enumerate(keys) if key not in known_keys]
    all_series = []
    for (configuration, monitor), rows in _group_rows(table, columns).items():
        steps = _number_steps(table, columns, rows)
        test = names.parse_test_name(configuration) or None
        counter_columns = list(_find_monitor_columns(table, width))
        if has_results:
            for step, (_, row) in zip(steps, rows, strict=True):
                _read_progress(table, columns, step, row)
                _read_metrics(table, columns, step, row)
            _check_unknown_columns(table, other_columns, steps)
            all_series.append(Series(table, test, configuration, steps))
        else:
            name = names.parse_monitor_name(monitor or default_monitor)
            counter_columns.append((name, other_columns))
        for name, indexes in counter_columns:
            averages = monitors.read_averages(table, indexes, rows)
            counter_steps = list(map(Step.copy_with_values, steps, averages))
            all_series.append(Series(table, test, configuration, counter_steps, name))
    return all_series


def _group_rows(table: Table, columns: dict[str, int]) -> dict[tuple[str, str], list[Row]]:
    """Return the rows of steps, by the text that names their test and by their monitor."""
    test_column = next((columns[key] for key in _TEST_HEADERS if key in columns), None)
    title = str(table.titles[0]) if table.titles else ""
    groups: dict[tuple[str, str], list[Row]] = {}
    seen_rows = set()
    for line, row in table.rows:
        start_time = str(row[columns["started at"]]) if "started at" in columns else None
        concurrency = row[columns["concurrency"]]
        has_start_time = start_time not in (None, "--")
        if concurrency == "--" or not (start_time or concurrency):
            continue  # a monitor's averages before or after the test
        if has_start_time and not re.search(r"\d", start_time or ""):
            table.report("skipped_row", "info", "skipped a row without a start time.", [line])
        elif has_start_time and tuple(row) in seen_rows:
            table.report("duplicate_result", "info", "skipped a copy of an earlier row.", [line])
        else:
            seen_rows.add(tuple(row))
            monitor = str(row[columns["monitor"]]) if "monitor" in columns else ""
            name = title if test_column is None else " ".join(str(row[test_column]).split())
            groups.setdefault((name, monitor), []).append((line, row))
    return groups


def _number_steps(table: Table, columns: dict[str, int], rows: list[Row]) -> list[Step]:
    """Concurrency is not unique (5, 5, 10), so a step is identified by its position."""
    steps = []
    step = Step(0, 0, 0, 0, "")
    for line, row in rows:
        concurrency = _parse_count(table, line, row, columns["concurrency"])
        run = _parse_count(table, line, row, columns["run"]) if "run" in columns else 1
        is_same_step = concurrency == step.concurrency and run > step.run
        start_time = str(row[columns["started at"]]) if "started at" in columns else ""
        step = Step(line, step.number + (not is_same_step), concurrency, run, start_time)
        steps.append(step)
    return steps


def _parse_count(table: Table, line: int, row: list[Any], column: int) -> int:
    value = _parse_result(table, line, row[column], column)
    if value is None or not 1 <= value < 2**31 or value % 1:
        raise table.make_error(
            line, f"'{row[column]}' under '{table.header[column]}' is not a positive integer."
        )
    return int(value)


def _parse_result(table: Table, line: int, cell: Any, column: int) -> float | None:
    if cell is None or cell in _MISSING_VALUES:
        return None
    value = parse_number(cell)
    if value is None or (type(cell) is str and _GROUPED_DIGITS.fullmatch(cell)):
        raise table.make_error(
            line,
            f"'{cell}' under '{table.header[column]}' is not a number as vApus writes them. "
            "Use the file as it was saved, without digit grouping.",
        )
    return value


def _read_metrics(table: Table, columns: dict[str, int], step: Step, row: list[Any]) -> None:
    values = step.values
    for key, metric in METRIC_HEADERS.items():
        if (column := columns.get(key)) is not None:
            step.has_missing_values |= row[column] in _MISSING_VALUES
            if (value := _parse_result(table, step.line, row[column], column)) is not None:
                values[metric] = value
    if requests := values.get("requests"):
        if step.duration_ms:
            values["wall_clock_rate"] = 1000 * requests / step.duration_ms
        if "errors" in values and "throughput" in values:
            values["goodput"] = values["throughput"] * (1 - values["errors"] / requests)


def _read_progress(table: Table, columns: dict[str, int], step: Step, row: list[Any]) -> None:
    if (column := columns.get("requests")) is not None:
        step.planned_requests = _parse_result(table, step.line, row[column], column)
    if (column := columns.get("measured time (ms)")) is not None:
        step.duration_ms = _parse_result(table, step.line, row[column], column)
        step.has_missing_values = step.duration_ms is None
    elif (column := columns.get("measured time")) is not None:
        parts = _DURATION_PART.findall(str(row[column]).lower())
        step.rounded_seconds = sum(int(count) * _UNIT_SECONDS[unit] for count, unit in parts)
    if (column := columns.get("time left", columns.get("time left (ms)"))) is not None:
        step.has_time_left = bool(re.search(r"[1-9]", str(row[column])))
    if (column := columns.get("requests processed")) is not None:
        processed = row[column]
        if type(processed) is str and "/" in processed:
            processed, planned = (part.strip() for part in processed.split("/", 1))
            step.planned_requests = _parse_result(table, step.line, planned, column)
        if (count := _parse_result(table, step.line, processed, column)) is not None:
            step.values["requests"] = count


def _check_unknown_columns(table: Table, columns: list[int], steps: list[Step]) -> None:
    """A column that a user added may be all that distinguishes two executions."""
    if not columns:
        return
    column_names = format_list(f"'{table.header[column]}'" for column in columns)
    for previous, step in pairwise(steps):
        if step.concurrency < previous.concurrency:
            raise table.make_error(
                step.line,
                f"the steps restart, and vApus does not write the column {column_names}. "
                "Save each execution to a separate file.",
            )
    message = f"skipped the column {column_names}, which vApus does not write."
    table.source.report("unknown_column", "warning", message)


def _find_monitor_columns(table: Table, first_column: int) -> Iterator[tuple[str, list[int]]]:
    """The overview has each monitor's counters to the right, after an empty column."""
    starts = [
        column
        for column in range(first_column + 1, len(table.header))
        if table.header[column] and not table.header[column - 1]
    ]
    for start, end in pairwise([*starts, len(table.header)]):
        title = str(table.titles[start]) if start < len(table.titles) else ""
        yield names.parse_monitor_name(title), [x for x in range(start, end) if table.header[x]]
