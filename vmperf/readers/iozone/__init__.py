"""iozone: its table, and the blocks of throughput mode."""

import re
from typing import Any

from vmperf.readers.iozone.parser import parse_runs
from vmperf.readers.iozone.run import Result, Run
from vmperf.readers.logs import record_fact
from vmperf.readers.source import Source
from vmperf.readers.tool import Columns, Metric, Tool, make_metric_lookup

METRICS = {
    "throughput": Metric("KiB/s", "higher", headline=True, members="sum"),
    "operation_rate": Metric("ops/s", "higher", headline=True, members="sum"),
    "latency": Metric("us", "lower", headline=True, members="harmonic"),
    "cpu": Metric("%", scale="points", members="mean"),
}

_LABEL_COLUMNS = ("operation", "file_kib", "record_kib", "workers", "options")
_SIGNATURES = {
    ("Iozone:", "$"): re.compile(r"Iozone: Performance Test of File I/O\s+Version "),
    ("reclen", "B"): re.compile(r" reclen +write +rewrite"),
    ("Children", "="): re.compile(r"Children see throughput for +\d+ [a-z -]{1,30}\s*="),
}
_REPORT = re.compile(r'Writer [Rr]eport"?[ \t,;]*\n[ \t,;"]*\d')
_BIFF2 = b"\x09\x00\x04\x00"


def detect_format(source: Source) -> bool:
    for (word, letter), signature in _SIGNATURES.items():
        if source.contains(word, letter) and signature.search(source.text):
            return True
    return _is_report(source)


def read_results(source: Source) -> Columns:
    """Return a row per value, with `operation, file_kib, record_kib, workers, options`."""
    runs = parse_runs(source)
    if not any(run.has_output for run in runs) and _is_report(source):
        raise source.make_no_results_error(
            "a sheet or report written by iozone -b or -R does not state its unit. "
            "Give iozone's whole text output instead: iozone ... > result.txt"
        )
    for run in runs:
        if run.results:
            record_fact(source, "version", run.version)
    return _make_columns(runs)


def _is_report(source: Source) -> bool:
    if source.data.startswith(_BIFF2):
        return b"iozone" in source.data or b"Writer" in source.data
    return source.contains("Writer", "W") and bool(_REPORT.search(source.text))


def _make_columns(runs: list[Run]) -> Columns:
    columns: list[list[Any]] = [[], [], [], [], [], [], [], [], []]
    operation, file_kib, record_kib, workers, options, repeat, metric, value, unit = columns
    # For each workload, each operation's latest repeat and its run.
    latest_by_workload: dict[tuple[Any, ...], dict[str, tuple[int, Run]]] = {}
    for run in runs:
        for result in run.results:
            latest = latest_by_workload.setdefault((*result[1:4], run.command.options), {})
            repeat += _number_repeats(result, run, latest)
            operation += result.operations
            value += result.values
            row_count = len(result.values)
            metric += [result.metric] * row_count
            unit += [METRICS[result.metric].unit] * row_count
            for name, percentage in result.cpu.items():
                operation.append(name)
                value.append(percentage)
                repeat.append(latest[name][0])
                metric.append("cpu")
                unit.append(METRICS["cpu"].unit)
                row_count += 1
            file_kib += [result.file_kib] * row_count
            record_kib += [result.record_kib] * row_count
            workers += [result.workers] * row_count
            options += [run.command.options] * row_count
    return dict(zip((*_LABEL_COLUMNS, "repeat", "metric", "value", "unit"), columns, strict=True))


def _number_repeats(result: Result, run: Run, latest: dict[str, tuple[int, Run]]) -> list[int]:
    """Return the repeat number of each of the result's operations, and update `latest`."""
    if not latest:
        latest.update(dict.fromkeys(result.operations, (1, run)))
        return [1] * len(result.operations)
    is_repeated_in_run = False
    for operation in result.operations:
        count, earlier_run = latest.get(operation, (0, None))
        latest[operation] = (count + 1, run)
        is_repeated_in_run |= earlier_run is run
    if is_repeated_in_run:
        message = (
            "one iozone run has the same test and sizes more than once, and each counts as a "
            "repeat. If they were pasted from different set-ups, give each its own file."
        )
        run.report_warning("repeated_row", message, result.position)
    return [latest[operation][0] for operation in result.operations]


TOOL = Tool(
    "iozone",
    detect_format,
    read_results,
    make_metric_lookup(METRICS),
    conditions=("operation", "workers"),
    pooled_columns=("file_kib", "record_kib"),
    self_describing_columns=("operation",),
    has_timestamp=True,
)
