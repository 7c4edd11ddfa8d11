"""Convert steps and samples to measurements: assign tests and repeats, and drop duplicates."""

from collections import defaultdict
from typing import Any

import numpy as np

from vmperf.readers.tool import (
    MAX_STALL_RATIO,
    MIN_STALL_RATIO,
    CodedColumn,
    Columns,
    Metric,
    make_columns,
)
from vmperf.readers.vapus import layout, names
from vmperf.readers.vapus.monitors import Samples, infer_counter_unit
from vmperf.readers.vapus.steps import Series, Step
from vmperf.readers.workbook import prefix_sheet_name

METRICS = {
    "throughput": Metric("1/s", "higher", headline=True, members="sum"),
    "wall_clock_rate": Metric("1/s", "higher", headline=True, members="sum"),
    "response_time": Metric("ms", "lower", headline=True, members="weighted"),
    "response_time_p95": Metric("ms", "lower", members="max"),
    "response_time_p99": Metric("ms", "lower", members="max"),
    "response_time_max": Metric("ms", "lower", members="max"),
    "delay": Metric("ms", scale="difference", members="weighted"),
    "requests": Metric("count", scale="difference", members="sum"),
    "errors": Metric("count", "lower", scale="difference", members="sum"),
    "user_action_rate": Metric("1/s", "higher", members="sum"),
    "goodput": Metric("1/s", "higher", members="sum"),
}
_STEP_COLUMNS = ("test", "step", "concurrency", "monitor", "repeat", "options")
_VALUE_COLUMNS = ("metric", "value", "unit")


def align_counters(all_series: list[Series]) -> None:
    """A monitor that missed a step numbers steps differently: use the results' numbers."""
    result_step_numbers = {
        (series.test, step.start_time, step.concurrency): step.number
        for series in all_series
        if series.monitor is None
        for step in series.steps
        if step.start_time
    }
    result_tables = {id(series.table) for series in all_series if series.monitor is None}
    for series in all_series:
        step_numbers = [
            result_step_numbers.get((series.test, s.start_time, s.concurrency))
            for s in series.steps
        ]
        step_keys = {
            (number, step.run) for number, step in zip(step_numbers, series.steps, strict=True)
        }
        if id(series.table) not in result_tables and len(step_keys) == len(step_numbers):
            for step, number in zip(series.steps, step_numbers, strict=True):
                step.number = number or step.number


def make_step_columns(all_series: list[Series]) -> Columns:
    """Return the measurements of the valid steps, and report the failed ones."""
    labels = names.assign_test_labels((x.table.execution, x.test) for x in all_series if x.test)
    series_by_test: dict[str | None, list[Series]] = defaultdict(list)
    for series in all_series:
        series_by_test[labels.get(series.test or "")].append(series)
    rows: list[tuple[Any, ...]] = []
    row_steps: list[Step] = []
    for test, test_series in series_by_test.items():
        # The counters of a failed step are dropped with it.
        failed_keys = {_get_step_key(x) for each in test_series for x in each.steps if x.failure}
        for series, repeat_offset in _number_repeats(test, test_series):
            options = names.format_options(series.configuration)
            for step in series.steps:
                _report_step(series, step, test)
                if step.failure or (series.monitor and _get_step_key(step) in failed_keys):
                    continue
                repeat = repeat_offset + step.run
                step_labels = (test, step.number, step.concurrency, series.monitor, repeat, options)
                for metric, value in step.values.items():
                    unit = infer_counter_unit(metric) if series.monitor else METRICS[metric].unit
                    rows.append((*step_labels, metric, value, unit))
                    row_steps.append(step)
    if any(step.rounded_seconds for step in row_steps):
        for name, rounding in ((MIN_STALL_RATIO, -0.5), (MAX_STALL_RATIO, 0.5)):
            ratios = [_compute_stall_ratio(step, rounding) for step in row_steps]
            all_series[0].table.source.row_facts["vapus", name] = ratios
    columns = make_columns(_STEP_COLUMNS + _VALUE_COLUMNS, rows)
    if not any(series.table.titles for series in all_series):
        del columns["options"]
    return columns


def _compute_stall_ratio(step: Step, rounding_seconds: float) -> float:
    if not (step.rounded_seconds and step.values.get("requests")):
        return np.nan
    seconds = step.rounded_seconds + rounding_seconds
    return seconds * step.values.get("throughput", np.nan) / step.values["requests"]


def make_sample_columns(recordings: list[Samples]) -> Columns:
    times, monitors, counters, values = [], [], [], []
    metrics: list[str] = []
    for monitor_index, samples in enumerate(recordings):
        rows, columns = np.nonzero(~np.isnan(samples.values))
        times.append(samples.times[rows])
        monitors.append(np.full(len(rows), monitor_index))
        counters.append(columns + len(metrics))
        values.append(samples.values[rows, columns])
        metrics += samples.counters
    codes = np.concatenate(counters)
    empty_column = CodedColumn(np.zeros(len(codes), dtype=np.int8), [None])
    return {
        **dict.fromkeys(("test", "step", "concurrency"), empty_column),
        "monitor": CodedColumn(np.concatenate(monitors), [each.monitor for each in recordings]),
        "time": np.concatenate(times),
        "repeat": np.ones(len(codes), dtype=int),
        "metric": CodedColumn(codes, metrics),
        "value": np.concatenate(values),
        "unit": CodedColumn(codes, list(map(infer_counter_unit, metrics))),
    }


def _get_step_key(step: Step) -> tuple[str, int, int]:
    return step.start_time, step.number, step.run


def _report_step(series: Series, step: Step, test: str | None) -> None:
    if not (step.failure or step.has_missing_values):
        return
    table = series.table
    labels = {"concurrency": step.concurrency} | ({"test": test} if test else {})
    if step.failure:
        message = prefix_sheet_name(table.sheet_name, step.failure)
        table.source.report_failed_run(message, step.line, **labels)
    else:
        message = "some results are missing (--). The detailed results and Excel exports have them."
        table.report("missing_values", "incomplete", message, [step.line], **labels)


def _number_repeats(test: str | None, test_series: list[Series]) -> list[tuple[Series, int]]:
    """Return one test's distinct series, each with the number of repeats before it."""
    numbered = []
    fingerprints = set()
    repeat_counts: dict[str | None, int] = defaultdict(int)
    table_offsets: dict[int, int] = {}
    first_series: dict[str | None, Series] = {}
    for series in sorted(test_series, key=lambda each: each.monitor is not None):
        if (fingerprint := series.compute_fingerprint()) in fingerprints:
            message = "the table is a copy of an earlier one, and counts once."
            series.table.report("duplicate_result", "info", message, [series.steps[0].line])
            continue
        fingerprints.add(fingerprint)
        _check_repeat(test, first_series.setdefault(series.monitor, series), series)
        # Counters belong to the execution in the same table.
        offset = table_offsets.setdefault(id(series.table), repeat_counts[series.monitor])
        offset = max(offset, repeat_counts[series.monitor])
        repeat_counts[series.monitor] = offset + max(step.run for step in series.steps)
        numbered.append((series, offset))
    return numbered


def _check_repeat(test: str | None, first: Series, later: Series) -> None:
    """Only executions on the same connection, saved in the same view, are repeats."""
    if later is first or later.monitor:
        return
    table, line = later.table, later.steps[0].line
    if _get_view(first) != _get_view(later):
        raise table.make_error(
            line, "a second view of the results, which would count twice. Keep one view per file."
        )
    connections = [names.parse_connection_name(each.configuration) for each in (first, later)]
    if connections[0].casefold() != connections[1].casefold():
        message = (
            f"executions on the connections '{connections[0]}' and '{connections[1]}' are not "
            "repeats. Export each connection to a separate file."
        )
        labels = {"test": test} if test else {}
        table.report("mixed_connections", "invalid", message, [line], **labels)
    elif not later.test and not table.titles:
        message = (
            "the table counts as a repeat of the first. "
            "If it is another test or setup, save it to a separate file."
        )
        table.report("appended_execution", "warning", message, [line])


def _get_view(series: Series) -> tuple[bool, bool]:
    keys = set(map(layout.normalize_header, series.table.header))
    return "run" in keys, bool(keys & {"time left", "time left (ms)"})
