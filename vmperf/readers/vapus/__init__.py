"""vApus stress tests: the fast and detailed results as text, and the Excel exports."""

import re

from vmperf.readers.source import Source
from vmperf.readers.tool import Columns, LoadCurve, Metric, ThresholdCheck, Tool, make_metric_lookup
from vmperf.readers.vapus import excel, layout, measurements, monitors
from vmperf.readers.vapus.progress import mark_failed_steps
from vmperf.readers.vapus.steps import Series, parse_series
from vmperf.readers.workbook import ZIP_SIGNATURE

_HEAD_CHARACTERS = 2**16
# vApus writes tabs. A spreadsheet that saves the text again may write the others.
_CONCURRENCY_HEADER = re.compile(
    r'(?i)\bconcurrency"? *([\t;,])|([\t;,]) *"?concurrency"? *$', re.M
)
_SAMPLES_HEADER = re.compile(
    rf'(?:"?Timestamp"?(?=."?1\) )|"")?([\t;,]).++\n\s*+"?{monitors.TIMESTAMP_PATTERN}"?\1'
    r'(?:(?<=\t)|[-+\d.,;"eE ]*+$)',  # text in the row means that vApus did not write it
    re.M,
)
_VERSIONS = {"Started At": "1.x", "Started at": "2.x"}
_get_undeclared_metric = make_metric_lookup({})


def detect_format(source: Source) -> bool:
    head = source.text[:_HEAD_CHARACTERS]
    if not head:
        return source.data.startswith(ZIP_SIGNATURE) and excel.detect_format(source)
    if (
        "oncurrency" in head or head[:20].isupper() and "CONCURRENCY" in head
    ) and _detect_separator(head):
        return True
    return _SAMPLES_HEADER.match(head) is not None


def read_results(source: Source) -> Columns:
    if source.data.startswith(ZIP_SIGNATURE):
        all_series, recordings = excel.read_results(source)
    else:
        all_series, recordings = _read_text(source)
    if not all_series and not recordings:
        raise source.make_no_results_error(
            "no vApus results per concurrency step in it. Save the view Runs or Concurrencies, or "
            "export the sheet 'Results per concurrency'."
        )
    if not all_series:
        return measurements.make_sample_columns(recordings)
    for samples in recordings:
        message = f"skipped the samples of {samples.monitor}: no results to average them into."
        source.report("unused_samples", "warning", message)
    _record_version(source, all_series)
    measurements.align_counters(all_series)
    mark_failed_steps(all_series)
    return measurements.make_step_columns(all_series)


def get_metric(name: str, unit: str) -> Metric:
    """A monitor's counter may have a result's name, but never its unit."""
    declared = measurements.METRICS.get(name)
    return declared if declared and declared.unit == unit else _get_undeclared_metric(name, unit)


def _detect_separator(head: str) -> str | None:
    """Return the cell separator of the first vApus header."""
    for line in head.split("\n"):
        if match := _CONCURRENCY_HEADER.search(line):
            separator = match[1] or match[2]
            keys = layout.get_header_keys([cell.strip('" ') for cell in line.split(separator)])
            if layout.is_step_header(keys) or layout.is_detail_header(keys):
                return separator
    return None


def _read_text(source: Source) -> tuple[list[Series], list[monitors.Samples]]:
    if match := _SAMPLES_HEADER.match(source.text):
        (_, header), *lines = layout.split_rows(source, match[1])
        table = layout.Table(source, None, header, [], 0, lines)
        if not any(header):
            raise source.make_no_results_error(
                "the monitor's samples have no counter names above them."
            )
        layout.pad_rows(table, has_samples=True)
        return [], [monitors.read_samples(table, "monitor")]
    rows = layout.split_rows(source, _detect_separator(source.text[:_HEAD_CHARACTERS]) or "\t")
    tables = layout.find_tables(source, None, list(rows))
    return [series for table in tables for series in parse_series(table)], []


def _record_version(source: Source, all_series: list[Series]) -> None:
    headers = {name for series in all_series for name in series.table.header}
    if versions := [version for name, version in _VERSIONS.items() if name in headers]:
        source.facts["version"] = ", ".join(versions)


_OTHER_THAN_WALL_CLOCK = tuple(x for x in measurements.METRICS if x != "wall_clock_rate")

TOOL = Tool(
    "vapus",
    detect_format,
    read_results,
    get_metric,
    conditions=("test", "concurrency", "monitor"),
    detail_columns=("step",),
    self_describing_columns=("test", "monitor"),
    has_timestamp=True,
    numbers_runs=True,
    load_curve=LoadCurve(
        load_column="concurrency",
        load_unit="users",
        rate_metrics=("goodput", "throughput"),
        curve_columns=("test",),
        step_column="step",
        latency_metrics=("response_time", "response_time_p95", "response_time_p99"),
    ),
    checks=(
        ThresholdCheck(
            "failed_requests",
            "warning",
            "errors",
            0,
            "Requests failed, and vApus counts them in throughput and response time. "
            "Compare goodput, or fix the errors and repeat.",
            unit="count",
        ),
        ThresholdCheck(
            "excessive_errors",
            "invalid",
            "errors",
            1,
            "More than 1% of requests failed (up to {value:.3g}%), and vApus counts them as work "
            "done. Compare goodput (--metric goodput), or fix the errors and repeat.",
            denominator="requests",
            unit="count",
            exempt_metrics=("goodput", "errors", "requests", "wall_clock_rate"),
        ),
        # A stalled client must show at every step, so wall_clock_rate keeps its verdict while
        # few requests fail. They can inflate it, so it never passes a gate.
        ThresholdCheck(
            "errors_in_wall_clock_rate",
            "incomplete",
            "errors",
            1,
            "wall_clock_rate counts failed requests (up to {value:.3g}% of all), so it cannot "
            "pass a gate. Fix the errors and repeat.",
            denominator="requests",
            unit="count",
            exempt_metrics=_OTHER_THAN_WALL_CLOCK,
        ),
        ThresholdCheck(
            "excessive_errors",
            "invalid",
            "errors",
            5,
            "More than 5% of requests failed (up to {value:.3g}%), which inflates wall_clock_rate "
            "beyond the default margin. Fix the errors and repeat.",
            denominator="requests",
            unit="count",
            exempt_metrics=_OTHER_THAN_WALL_CLOCK,
        ),
        ThresholdCheck(
            "busy_client",
            "warning",
            r"(?i)(?!.*(?:idle|wait|steal)).*(?:cpu|processor).*",
            90,
            "A monitor shows over 90% CPU. If it watches the client, those steps measure the "
            "client: give it more cores.",
            unit="%",
            scope=("concurrency",),
        ),
    ),
    default_notebooks=("load_test",),
)
