"""Windows Performance Monitor logs, as typeperf, logman and relog write them in CSV or TSV."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vmperf.readers.sampling import (
    MALFORMED_ROW,
    TOTAL_ITEM,
    TRUNCATED_ROW,
    SampleTable,
    make_sample_columns,
)
from vmperf.readers.source import Source
from vmperf.readers.tool import Columns, Metric, TimeSeries, Tool

_MARKER = re.compile(r"\(PDH-[CT]SV 4\.0\)")
_FIRST_CELL = re.compile(r'^[ \t"\ufeff]*\(PDH-[CT]SV 4\.0\)', re.MULTILINE)
_HEADER = re.compile(r'"\(PDH-[CT]SV 4\.0\)[^"\n]*"[,\t ]+"(.*)')
_ROW = re.compile(r'"(\d\d)/(\d\d)/(\d{4}) (\d\d:\d\d:\d\d(?:\.\d+)?)"[,\t ]+"(.*)",?')
_SEPARATOR = re.compile(r'"[,\t ]+"')
_ROW_START = re.compile(r'\s*"?\d')
_PATH = re.compile(r"(?:\\\\([^\\]+))?\\([^\\]+?)(?:\((.*)\))?\\([^\\]+)")

_SECTIONS = {
    "processor": "cpu",
    "processor information": "cpu_information",
    "hyper-v hypervisor logical processor": "hypervisor_cpu",
    "hyper-v hypervisor virtual processor": "guest_cpu",
    "hyper-v hypervisor root virtual processor": "root_cpu",
    "physicaldisk": "disk",
    "logicaldisk": "filesystem",
    "network interface": "network",
    "memory": "memory",
}
_TRANSLATED_SECTIONS = {
    **dict.fromkeys(["procesador", "processeur", "processore", "prozessor", "процессор"], "cpu"),
    "disco físico": "disk",
    "disco lógico": "filesystem",
    "interfaz de red": "network",
    "memoria": "memory",
}
_PROCESSOR_TIME = (
    *("% processor time", "% de tiempo de procesador", "% temps processeur"),
    *("% tempo processore", "prozessorzeit (%)", "% загруженности процессора"),
)
# The counter that %busy copies, by section in order of preference.
_BUSY_COUNTERS = {
    "hypervisor_cpu": ("% total run time",),
    "cpu": _PROCESSOR_TIME,
    "cpu_information": _PROCESSOR_TIME,
    "guest_cpu": ("% total run time",),
    "root_cpu": ("% total run time",),
}
# % Privileged Time includes % Interrupt Time and % DPC Time, so those are no kind of their own.
_CPU_KINDS = {
    "user": ("% User Time",),
    "guest": ("% Guest Run Time",),
    "system": ("% Privileged Time",),
    "hypervisor": ("% Hypervisor Run Time",),
}
_ACTIVITY_METRICS = (("%busy",), ("Disk Transfers/sec",), ("Bytes Total/sec",))
# typeperf echoes the case that was typed, and later stages match these names exactly.
_CANONICAL_NAMES = {
    name.lower(): name
    for names in (*_CPU_KINDS.values(), *_ACTIVITY_METRICS, ["% Processor Time"])
    for name in names
}
# A guest also has Hyper-V objects: Virtual Machine Bus, and integration services.
_HYPERV_HOST_OBJECT = re.compile(r"hyper-v (?!virtual machine bus|.*integration service)", re.I)

_PER_SECOND = r"/ ?(?:s|sec|с|сек)$"
_UNITS = {  # the first pattern that matches applies
    "%": "%",
    f"mbytes.*{_PER_SECOND}": "MiB/s",
    f"kbytes.*{_PER_SECOND}": "KiB/s",
    f"mbits.*{_PER_SECOND}": "Mbit/s",
    f"(?:bytes|octets|байт).*{_PER_SECOND}": "B/s",
    _PER_SECOND: "1/s",
    r"^avg\. disk sec/|segundos de disco/": "s",
    "mbytes|megabytes": "MiB",
    "kbytes": "KiB",
    "bytes|octets|байт": "B",
    "^current bandwidth$|^ancho de banda actual$": "bit/s",
}
_MAX_CPU_TIME_PERCENT = 110  # timer jitter takes a valid share of time slightly above 100
_MAX_RATE = 1e15  # a 64-bit counter that wraps gives about 1.8e19 per interval
_MAX_GAUGE = 2.0**63


class _Counter(NamedTuple):
    host: str | None
    section: str
    item: str
    metric: str


def detect_format(source: Source) -> bool:
    """Return True for a log, known by its first cell, and for a binary .blg file."""
    if not source.text:
        return source.name.lower().endswith((".blg", ".blg.gz"))
    return source.contains("(PDH-", "H") and bool(_FIRST_CELL.search(source.text))


def read_results(source: Source) -> Columns:
    r"""Return `time`, `interval_s`, `host`, `section`, `item`, `repeat`, `metric`, `value`, `unit`.

    Each header and host is one recording.

    >>> header = rb'"(PDH-CSV 4.0)","\\HOST\Memory\Available MBytes"'
    >>> read_results(Source("log.csv", header + b'\n"01/14/2027 10:00:00.000","512"\n'))["value"]
    array([512.])
    """
    if not source.text:
        raise source.make_no_results_error(
            "a binary Performance Monitor log. Convert it: relog FILE.blg -f CSV -o FILE.csv"
        )
    tables: list[SampleTable] = []
    # An interrupted typeperf can leave half a row in front of the next header.
    text = source.text
    starts = [x.start() - text.endswith('"', 0, x.start()) for x in _MARKER.finditer(text)]
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        lines = text[start:end].split("\n")
        tables += _read_log(source, lines, source.get_line_number(start), len(tables) + 1)
    return make_sample_columns(tables)


def _read_log(
    source: Source, lines: list[str], header_line: int, first_repeat: int
) -> Iterator[SampleTable]:
    header = _HEADER.match(lines[0].strip())
    if not header:
        source.report_failed_run(
            "the Performance Monitor header is truncated, or a spreadsheet has saved the log and "
            "rewritten its times and numbers. Give the original file.",
            header_line,
        )
        return
    paths = _SEPARATOR.split(header[1].rstrip(",").removesuffix('"'))
    counters = _parse_paths(source, paths, header_line)
    times, values, line_numbers = _parse_rows(source, lines, header_line, len(paths))
    values = _drop_impossible_values(source, counters, values, line_numbers)
    if np.isnan(values[:, list(counters.values())]).all():
        source.report_failed_run("the Performance Monitor log has no samples.", header_line)
        return
    intervals = _compute_intervals(source, times, line_numbers)
    counters |= {
        counter._replace(metric="%busy"): index
        for counter, index in counters.items()
        # `0,_Total` is the subtotal of a processor group, which would pass for a core.
        if counter.metric.lower() in _BUSY_COUNTERS.get(counter.section, ())
        and not counter.item.lower().endswith(",_total")
    }
    hosts = list(dict.fromkeys(counter.host for counter in counters))
    for repeat, host in enumerate(hosts, first_repeat):
        own = [counter for counter in counters if counter.host == host]
        labels: dict[str, list[str | None]] = {
            "host": [host] * len(own),
            "section": [counter.section for counter in own],
            "item": [counter.item for counter in own],
            "metric": [counter.metric for counter in own],
            "unit": [_get_unit(counter.metric) for counter in own],
        }
        if len(hosts) > 1:  # several machines are not repeats of each other
            labels["options"] = [f"-s {host}"] * len(own)
        yield SampleTable(repeat, times, intervals, labels, values[:, [counters[x] for x in own]])


def _parse_paths(source: Source, paths: list[str], line: int) -> dict[_Counter, int]:
    """Return the column index of each distinct counter. A cell that is not a path is skipped."""
    counters: dict[_Counter, int] = {}
    hosts: dict[str, str] = {}
    is_localized = False
    for index, path in enumerate(paths):
        if not (match := _PATH.fullmatch(path.strip())):
            continue
        if "\ufffd" in path:
            raise source.make_error(
                "the counter names are not UTF-8. Set `encoding` to the code page of the machine "
                "that wrote the log, such as cp1252 (Western European) or cp1251 (Cyrillic).",
                line,
            )
        host, name, instance, metric = match.groups("")
        translated = _TRANSLATED_SECTIONS.get(name.lower())
        is_localized |= bool(translated) or not (name + metric).isascii()
        counter = _Counter(
            hosts.setdefault(host.lower(), host) or None,
            translated or _SECTIONS.get(name.lower(), name),
            TOTAL_ITEM if instance.lower() in ("", "_total") else instance,
            _CANONICAL_NAMES.get(metric.lower(), metric),
        )
        counters.setdefault(counter, index)
    if is_localized:
        message = "localized names are kept as printed, and do not match those of other languages."
        source.report("localized_counters", "info", message, line)
    hyperv_hosts = {
        each.host
        for each in counters
        if each.section in ("guest_cpu", "root_cpu") or _HYPERV_HOST_OBJECT.match(each.section)
    }
    if hyperv_hosts - {each.host for each in counters if each.section == "hypervisor_cpu"}:
        source.report(
            "root_partition_only",
            "warning",
            "on a Hyper-V host, Processor counters cover only the root partition and omit the "
            r"guests. Add \Hyper-V Hypervisor Logical Processor(*)\* to the log.",
            line,
        )
    return counters


def _parse_rows(
    source: Source, lines: list[str], header_line: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the time, the values (NaN for a blank cell) and the line number of each row."""
    rows: dict[np.datetime64, tuple[np.ndarray, int]] = {}
    # Other lines are typeperf's messages, or the rest of a description.
    texts = {line: x.strip() for line, x in enumerate(lines, header_line) if _ROW_START.match(x)}
    last_line = max(texts, default=0)
    for line, text in texts.items():
        try:
            time, cells = _split_row(text)
            # The time of a malformed row still starts the next row's interval.
            values, _ = rows.setdefault(time, (np.full(width, np.nan), line))
            values[:] = np.array([cell.strip() or "nan" for cell in cells], float).reshape(width)
        except ValueError:
            source.report(*(TRUNCATED_ROW if line == last_line else MALFORMED_ROW), line)
    return (
        np.array(list(rows), "datetime64[ms]"),
        np.array([values for values, _ in rows.values()]).reshape(-1, width),
        np.array([line for _, line in rows.values()]),
    )


def _split_row(text: str) -> tuple[np.datetime64, list[str]]:
    if not (match := _ROW.fullmatch(text)):
        raise ValueError(text)
    month, day, year, clock, cells = match.groups()
    # Splitting at quotes leaves the cells and their separators in turn.
    return np.datetime64(f"{year}-{month}-{day}T{clock}", "ms"), cells.split('"')[::2]


def _drop_impossible_values(
    source: Source, counters: dict[_Counter, int], values: np.ndarray, line_numbers: np.ndarray
) -> np.ndarray:
    """Return `values` with NaN for each that is negative, wrapped or too large a share of time."""
    limits = np.full(values.shape[1], np.inf)
    for counter, index in counters.items():
        name = counter.metric.lower()
        is_time_share = name in _PROCESSOR_TIME or (name.startswith("%") and name.endswith(" time"))
        if is_time_share and counter.section in _BUSY_COUNTERS:
            limits[index] = _MAX_CPU_TIME_PERCENT
        else:
            limits[index] = _MAX_RATE if _get_unit(name).endswith(("/s", "%")) else _MAX_GAUGE
    is_impossible = (values < 0) | (values > limits)
    for line in line_numbers[is_impossible.any(axis=1)].tolist():
        message = (
            "a value was left out that is negative, a wrapped counter, or more than "
            f"{_MAX_CPU_TIME_PERCENT}% of a processor's time."
        )
        source.report("impossible_value", "warning", message, line)
    return np.where(is_impossible, np.nan, values)


def _compute_intervals(source: Source, times: np.ndarray, line_numbers: np.ndarray) -> np.ndarray:
    """Return the seconds since the previous row; NaN across a clock change or a gap."""
    steps = np.diff(times) / np.timedelta64(1, "s")
    if len(steps):
        usual = np.quantile(abs(steps), 0.5, method="lower")
        # A busy machine delays a sample by seconds. Daylight saving time adds an hour.
        is_unknown = (steps < 0) | (steps > min(max(10 * usual, 60), usual + 3500))
        for line in line_numbers[1:][is_unknown].tolist():
            message = (
                "the clock was changed or rows are missing, so the interval of this sample is "
                "unknown. It is weighted like the others."
            )
            source.report("unknown_interval", "warning", message, line)
        steps[is_unknown] = np.nan
    return np.append(np.nan, steps)


def _get_unit(metric: str) -> str:
    name = metric.lower()
    return next((unit for pattern, unit in _UNITS.items() if re.search(pattern, name)), "")


def get_metric(name: str, unit: str) -> Metric:
    if unit == "%":
        return Metric(unit, None, name in ("%busy", "% Hypervisor Run Time"), "points")
    return Metric(unit, scale="difference", members="sum" if unit.endswith("/s") else "mean")


TOOL = Tool(
    "perfmon",
    detect_format,
    read_results,
    get_metric,
    conditions=("section", "item"),
    detail_columns=("host",),
    has_timestamp=True,
    time_series=TimeSeries(
        cpu_sections=tuple(_BUSY_COUNTERS),
        cpu_kinds=_CPU_KINDS,
        activity_metrics=_ACTIVITY_METRICS,
    ),
    default_notebooks=("activity",),
)
