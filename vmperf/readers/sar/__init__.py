"""Linux sysstat: sar's text, sadf's exports, and binary sa files."""

import pyarrow as pa

from vmperf.readers.sar import binary, detection, report, sadf_json, sadf_rows, sadf_values
from vmperf.readers.sar.detection import detect_format
from vmperf.readers.sar.findings import LOCALE_HINT
from vmperf.readers.sar.repeats import number_repeats
from vmperf.readers.sar.samples import Samples
from vmperf.readers.sar.validation import drop_invalid_samples
from vmperf.readers.source import Source
from vmperf.readers.tool import Columns, Metric, ThresholdCheck, TimeSeries, Tool

_HEADLINE_METRICS = ("%busy", "%iowait", "%steal")


def read_results(source: Source) -> Columns:
    """Return a row per sample, item and metric."""
    samples = Samples(source)
    diagnostic_count = len(source.diagnostics)
    if source.data.startswith(binary.MAGIC):
        binary.parse_binary(samples)
    else:
        _parse_text(samples)
        pa.default_memory_pool().release_unused()  # before the frame's columns are allocated
    if not samples.tables and len(source.diagnostics) == diagnostic_count:
        raise source.make_no_results_error(
            "no sar samples in it, only headers or averages, or times in an unknown form. "
            f"{LOCALE_HINT}"
        )
    drop_invalid_samples(samples)
    repeats = number_repeats(samples)
    samples.add_busy_metric()
    if any("%gnice" in x.metrics and (x.get_column("%gnice") > 0).any() for x in samples.tables):
        source.facts["options"] = "-u ALL (%nice leaves out niced guests)"
    return samples.make_columns(repeats)


def _parse_text(samples: Samples) -> None:
    source = samples.source  # a reference to its text would keep that in memory
    detection.reject_other_programs(source)
    has_report = detection.has_report(source.head) or detection.has_report(source.text)
    lines = report.classify_lines(samples) if has_report else None
    if lines and report.is_only_sar(lines):
        source.is_consumed = True
        source.text = source.head = ""  # frees memory for the values, and saves the scans below
    detection.reject_other_systems(source)
    if detection.has_sadf_rows(source.text):
        sadf_rows.parse_rows(samples, source.text)
    if detection.has_sadf_values(source.text):
        sadf_values.parse_values(samples)
    if detection.has_sadf_json(source.text):
        sadf_json.parse_json(samples)
    if not lines and not samples.hosts:
        lines = report.classify_lines(samples)
    if lines:
        report.parse_report(samples, lines)


def get_metric(name: str, unit: str) -> Metric:
    if unit == "%":
        return Metric(unit, None, name in _HEADLINE_METRICS, "points")
    # Over several machines, rates and amounts add up; waits, sizes and queue lengths do not.
    is_additive = unit.endswith("/s") or name.startswith("kb")
    return Metric(unit, scale="difference", members="sum" if is_additive else "mean")


TOOL = Tool(
    "sar",
    detect_format,
    read_results,
    get_metric,
    conditions=("section", "item"),
    has_timestamp=True,
    signature=("Linux ", "\t"),
    time_series=TimeSeries(
        cpu_sections=("cpu",),
        cpu_kinds={
            "user": ("%user", "%usr", "%nice"),
            "guest": ("%guest", "%gnice"),
            "system": ("%system", "%sys"),
            "interrupts": ("%irq", "%soft"),
            "iowait": ("%iowait",),
            "steal": ("%steal",),
        },
        activity_metrics=(("%busy", "%iowait", "%steal"), ("tps",), ("rxkB/s", "txkB/s")),
    ),
    checks=(
        ThresholdCheck(
            "cpu_steal",
            "warning",
            "%steal",
            1,
            "CPU steal averages up to {value:.1f}%: a hypervisor gave that time to other guests. "
            "Repeat on a quiet host, or with dedicated cores.",
            scope=(),
            affects_other_tools=True,
        ),
    ),
    default_notebooks=("activity",),
)
