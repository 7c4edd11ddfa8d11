"""sysbench 0.4 to 1.1: the statistics that end each run."""

import math
import re
from collections.abc import Iterator

from vmperf.readers.logs import NO_OPTIONS, append_quote, record_fact
from vmperf.readers.results import Labels, ResultTable, Values, are_positive
from vmperf.readers.source import Source
from vmperf.readers.tool import Metric, ResultList, Tool, make_metric_lookup

CONDITIONS = ("test", "workers", "operation", "block_bytes", "pattern", "prime_limit")
METRICS = {
    "event_rate": Metric("1/s", "higher", headline=True, members="sum"),
    "throughput": Metric("KiB/s", "higher", headline=True, members="sum"),
    "operation_rate": Metric("ops/s", "higher", members="sum"),
    "transaction_rate": Metric("1/s", "higher", headline=True, members="sum"),
    "query_rate": Metric("1/s", "higher", members="sum"),
    "latency": Metric("us", "lower", members="weighted"),
    **{
        f"latency_p{rank}": Metric("us", "lower", headline=rank == 99, members="max")
        for rank in range(1, 101)  # as chosen with --percentile
    },
    "errors": Metric("count", "lower", scale="difference", members="sum"),
}

_MAX_PERCENTILE_MS = 100_000  # the end of sysbench's histogram
_MIN_PRECISE_MEAN_MS = 1  # below it, two decimals round by more than 0.5%
_MIN_PRECISE_PERCENTILE_MS = 0.25  # below it, rounding exceeds the 2% width of a bucket
_MAX_ERROR_SHARE = 0.01

_BANNER = re.compile(r"sysbench (\d+\.\d[\w.+-]*)(?::\s+multi-threaded| \(using)")
_RUN_START = "Running the test with following options"
_STATISTICS_END = "Threads fairness:"
_CHECKPOINT = "Checkpoint report:"
_OTHER_COMMAND = re.compile(  # prepare, cleanup, prewarm and help
    r"Creating|Removing|Dropping|Inserting|Preloading|Prewarming|Reusing|bytes written|options:\n"
)
_FATAL_ERROR = re.compile(r"(?:FATAL|PANIC):.*")
_TEST_MARKERS = {
    "cpu": ("Prime numbers limit", "Maximum prime number checked", "CPU speed:"),
    "memory": ("memory operations speed test", "memory speed test", " transferred ("),
    "fileio": ("total file size", "File operations:", "I/O mode"),
    "oltp": ("OLTP test", "SQL statistics:"),
    "threads": ("thread subsystem performance test",),
    "mutex": ("mutex performance test",),
}
_ACCESS_PATTERNS = {
    "sequential write (creation)": "seqwr",
    "sequential rewrite": "seqrewr",
    "sequential read": "seqrd",
    "random read": "rndrd",
    "random write": "rndwr",
    "random r/w": "rndrw",
}
_OPTION_PATTERNS = {
    "rate": r"Target transaction rate: (\d+)",
    "memory-scope": r"scope(?: type)?: (\w+)",
    "file-num": r"\b(\d{1,9}) files, ",
    "file-total-size": r"\b(\d[\d.]{0,15}[KMGT]?)(?:i?B|b) total file size",
    "file-extra-flags": r"Extra file open flags: (?!0\b)(\w+(?: \w+)*)",
    "file-io-mode": r"Using (?!synchronous)([\w ]{1,20}) I/O mode",
    "file-rw-ratio": r"combined random IO test: ([\d.]+)",
    "file-fsync-freq": r"fsync\(\) each (\d+) requests",
    "file-fsync-all": r"Calling fsync\(\) after (each) write",
    "oltp-test-mode": r"Running ([\w-]+) OLTP test",
    "oltp-access": r"Doing (read-only) test",
    "oltp-dist-type": r"Using (\w+) distribution",
}
_NUMBER = r"(?<![\d.])(-?\d{1,18}(?:\.\d+)?|-?nan|-?inf)"
_SIZE = r"(\d{1,18}(?:\.\d+)?)([KMGT]?)"


class _MissingValueError(Exception):
    """The statistics lack a line that the test always prints."""


def detect_format(source: Source) -> bool:
    """Return True if the text has a sysbench run. `prepare` and `cleanup` are not runs."""
    return (source.contains("sysbench ", "y") and any(_split_runs(source.text))) or source.contains(
        _RUN_START, "R"
    )


def read_results(source: Source) -> ResultList:
    """Return the columns `CONDITIONS`, `options`, `repeat`, `metric`, `value` and `unit`.

    >>> text = '''sysbench 1.0.20 (using system LuaJIT)
    ... Number of threads: 2
    ... Prime numbers limit: 10000
    ... events per second: 500.00 total time: 10.0s total number of events: 5000
    ... avg: 4.00 sum: 20000.00 Threads fairness:'''
    >>> columns = read_results(Source("run.txt", text.encode()))
    >>> columns["metric"], columns["value"]
    (['event_rate', 'latency'], [500.0, 4000.0])
    """
    table = ResultTable(source, CONDITIONS, METRICS)
    generations: dict[bool, int] = {}
    for position, version, text in _split_runs(source.text):
        record_fact(source, "version", version)
        is_legacy = version.startswith("0.") if version else "taken by event execution" in text
        generations.setdefault(is_legacy, position)
        _read_run(table, position, text, is_legacy)
    if len(generations) > 1:
        message = (
            "sysbench 0.x and 1.x run different workloads, so their results are not pooled. "
            "Use one version throughout."
        )
        table.report("mixed_versions", "warning", message, max(generations.values()), {})
    return table.results


def _split_runs(text: str) -> Iterator[tuple[int, str | None, str]]:
    """Yield the position, version and text of each run, including one whose banner is lost."""
    banners = list(_BANNER.finditer(text))
    starts = [0, *(banner.start() for banner in banners)]
    versions = [None, *(banner[1] for banner in banners)]
    for start, end, version in zip(starts, [*starts[1:], len(text)], versions, strict=True):
        section = text[start:end]
        offsets = [match.start() for match in re.finditer(_RUN_START, section)]
        is_run = offsets or _STATISTICS_END in section
        if is_run or version and not _OTHER_COMMAND.search(section):
            for first, last in zip([0, *offsets[1:]], [*offsets[1:], None], strict=True):
                yield start + first, version, section[first:last]


def _read_run(table: ResultTable, position: int, text: str, is_legacy: bool) -> None:
    # Each checkpoint prints the statistics and resets them, except for the total time.
    blocks = text.split(_STATISTICS_END)[: text.count(_CHECKPOINT) + 1]
    is_complete = text.count(_STATISTICS_END) >= len(blocks) > text.count(_CHECKPOINT)
    labels = _parse_labels(blocks[0])
    fatal_error = _FATAL_ERROR.search("".join(blocks))
    if fatal_error or not is_complete:
        message = "this sysbench run failed or was cut off before the end of its statistics."
        message = append_quote(message, fatal_error[0] if fatal_error else "")
        table.report_failed_run(message, position, labels)
        return
    statistics = blocks[-1]
    try:
        times = [_require_number(r"(?:total time|time elapsed):\s+#", x) for x in blocks[-2:]]
        seconds = times[-1] - sum(times[:-1])
        event_count = _require_number(r"total number of events:\s+#", statistics)
        has_events = are_positive([seconds, event_count])
        results = _parse_rates(labels, statistics, seconds, event_count) if has_events else {}
        latencies = _parse_latencies(statistics, event_count) if has_events else {}
    except _MissingValueError:
        table.report_failed_run("this sysbench run has incomplete statistics.", position, labels)
        return
    rates = [value for each in results.values() for name, value in each.items() if name != "errors"]
    max_latency_us = 1.05e6 * times[-1] + 100  # allows for the bucket width and for rounding
    if not rates or not are_positive([*rates, *latencies.values()]):
        message = "this sysbench run has no events, no elapsed time or an impossible value."
        table.report_failed_run(message, position, labels)
    elif max(latencies.values(), default=0) > max_latency_us:
        table.report_failed_run("this sysbench run is shorter than its latency.", position, labels)
    elif not table.detect_duplicate(statistics, position):
        if labels["test"] is None:  # sysbench 1.x names neither test
            labels["test"] = "mutex" if event_count == labels["workers"] else "other"
        values = results.setdefault(labels.get("operation"), {})
        values |= latencies
        if "throughput" in values and "block_bytes" not in labels:
            # The memory test prints 0KiB for any block below 1 KiB. Blocks are powers of 2.
            block_bytes = 1024 * values["throughput"] / values["operation_rate"]
            labels["block_bytes"] = round(2 ** round(math.log2(block_bytes)))
        options = _format_options(blocks[0], is_legacy)
        _report_caveats(table, position, labels, text, values, seconds)
        for operation, values in results.items():
            table.add_result({**labels, "operation": operation}, options, values)


def _parse_labels(text: str) -> Labels:
    test = next(
        (name for name, markers in _TEST_MARKERS.items() if any(x in text for x in markers)), None
    )
    counts = {
        "workers": _find_number(r"Number of threads:\s+#\s", text),
        "prime_limit": _find_number(r"(?:Prime numbers limit|in CPU test):\s+#\s", text),
        "block_bytes": _find_bytes(rf"lock size:? {_SIZE}\w*\s", text),
    }
    labels: Labels = {
        name: round(count) for name, count in counts.items() if count and are_positive([count])
    }
    if match := re.search(r"operation(?:s type)?: (read|write|none)\b", text):
        labels["operation"] = match[1]
    pattern = next((x for name, x in _ACCESS_PATTERNS.items() if f"Doing {name}" in text), None)
    return {"test": test, "workers": None, "pattern": pattern, **labels}


def _parse_rates(
    labels: Labels, text: str, seconds: float, event_count: float
) -> dict[str | None, Values]:
    """Return the values other than latency, by operation."""
    if labels["test"] == "fileio":
        return _parse_file_rates(text, seconds)
    if labels["test"] == "memory":
        values = {"operation_rate": _require_number(r"\(\s*# (?:per second|ops/sec)\)", text)}
        if labels.get("operation") != "none":
            values["throughput"] = 1024 * _require_number(r"transferred \(\s*# Mi?B/sec", text)
        return {labels.get("operation"): values}
    if labels["test"] == "oltp":
        is_split = "read/write requests:" in text
        names = ("read/write requests", "other operations") if is_split else ("queries",)
        values = {
            "transaction_rate": _require_number(r"transactions:\s+\d+\s+\(#", text),
            "query_rate": sum(_require_number(rf"{name}:\s+\d+\s+\(#", text) for name in names),
            "errors": _require_number(r"(?:ignored errors|deadlocks):\s+(\d{1,18})", text),
        }
        return {None: values}
    if "CPU speed:" in text or "events per second:" in text:
        return {None: {"event_rate": _require_number(r"events per second:\s+#", text)}}
    return {None: {"event_rate": event_count / seconds}}


def _parse_file_rates(text: str, seconds: float) -> dict[str | None, Values]:
    totals = re.search(r"performed:\s+(\d+) \w+, (\d+) \w+, (\d+) Other", text)  # version 0.x
    results: dict[str | None, Values] = {}
    for index, (operation, verb) in enumerate(
        [("read", "read"), ("write", "written"), ("fsync", None)], 1
    ):
        if totals:
            rate = float(totals[index]) / seconds
        else:
            rate = _require_number(rf"{operation}(?:s/s:\s+|:\s+IOPS=)#", text)
        if not rate:
            continue
        values = results[operation] = {"operation_rate": rate}
        if verb and totals:
            byte_count = _find_bytes(rf"{verb.title()} {_SIZE}[bB]", text)
            values["throughput"] = (byte_count or 0) / 1024 / seconds
        elif verb:
            pattern = rf"(?:{verb}, MiB/s:\s+|{operation}:\s+IOPS=\S+\s+)#"
            values["throughput"] = 1024 * _require_number(pattern, text)
            # Two decimals of MiB/s are coarse on a slow disk, where the rate has more digits.
            block_bytes = _find_bytes(rf"Block size {_SIZE}", text)
            if block_bytes and 0 <= values["throughput"] < 1024:
                values["throughput"] = rate * block_bytes / 1024
    return results


def _parse_latencies(text: str, event_count: float) -> Values:
    mean_ms = _require_number(r"avg:\s+#", text)
    if 0 <= mean_ms < _MIN_PRECISE_MEAN_MS:
        total_seconds = _find_number(r"taken by event execution:\s+#", text)
        if total_seconds is None:
            total_seconds = _require_number(r"sum:\s+#", text) / 1000
        mean_ms = 1000 * total_seconds / event_count
    latencies_ms = {"latency": mean_ms}
    if match := re.search(rf"\b([1-9]\d?|100)(?:th)? percentile:\s+{_NUMBER}", text):
        latencies_ms[f"latency_p{match[1]}"] = float(match[2])
    return {name: round(1000 * value, 9) for name, value in latencies_ms.items() if value}


def _report_caveats(
    table: ResultTable, position: int, labels: Labels, text: str, values: Values, seconds: float
) -> None:
    """Report what qualifies `values`, and remove a percentile that is only a lower bound."""
    if "Target transaction rate:" in text:
        message = "sysbench's --rate caps the rate, so only latency is comparable."
        table.report("rate_limited", "warning", message, position, labels)
    if _CHECKPOINT in text:
        message = "the result covers only the time after sysbench's last checkpoint."
        table.report("checkpoint_report", "warning", message, position, labels)
    for name in [name for name in values if name.startswith("latency_p")]:
        metric_labels = {**labels, "metric": name}
        if values[name] >= 1000 * _MAX_PERCENTILE_MS:
            del values[name]
            message = "the percentile is beyond sysbench's limit of 100 s, so it is left out."
            table.report("percentile_overflow", "incomplete", message, position, metric_labels)
        elif values[name] < 1000 * _MIN_PRECISE_PERCENTILE_MS:
            message = "sysbench rounds this percentile to 10 us, which is more than 4% of it."
            table.report("rounded_values", "info", message, position, metric_labels)
    if values.get("errors", 0) > _MAX_ERROR_SHARE * values.get("transaction_rate", 0) * seconds:
        message = (
            "More than 1% of sysbench's transactions failed and were restarted. "
            "Use a larger table or fewer threads, and repeat."
        )
        for name in [name for name in values if name != "errors"]:
            metric_labels = {**labels, "metric": name}
            table.report("excessive_errors", "invalid", message, position, metric_labels)


def _format_options(text: str, is_legacy: bool) -> str:
    matches = {name: re.search(pattern, text) for name, pattern in _OPTION_PATTERNS.items()}
    options = [f"{name}={match[1]}" for name, match in matches.items() if match]
    return " ".join(sorted(options + ["workload=0.x"] * is_legacy)) or NO_OPTIONS


def _find_number(pattern: str, text: str) -> float | None:
    """Return the number that `#` stands for in the first match of `pattern`."""
    match = re.search(pattern.replace("#", _NUMBER), text)
    return float(match[1]) if match else None


def _require_number(pattern: str, text: str) -> float:
    if (number := _find_number(pattern, text)) is None:
        raise _MissingValueError
    return number


def _find_bytes(pattern: str, text: str) -> float | None:
    """Every size is in bytes and powers of 1024, even where version 0.4 prints `Mb`."""
    match = re.search(pattern, text)
    return float(match[1]) * 1024 ** " KMGT".index(match[2] or " ") if match else None


TOOL = Tool(
    "sysbench",
    detect_format,
    read_results,
    make_metric_lookup(METRICS),
    conditions=CONDITIONS,
    self_describing_columns=("test", "operation", "pattern"),
)
