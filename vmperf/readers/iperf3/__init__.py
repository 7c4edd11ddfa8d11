"""iperf3 (JSON, JSON stream and text) and iperf 2, with one result per run and direction."""

import math
import re
from bisect import bisect_right
from functools import lru_cache

from vmperf.readers.iperf3 import text_output
from vmperf.readers.iperf3.runs import TRUNCATED, Run
from vmperf.readers.logs import append_quote, format_options, record_fact
from vmperf.readers.results import Labels, ResultTable, Values
from vmperf.readers.source import Source
from vmperf.readers.tool import (
    ELAPSED_SECONDS,
    Metric,
    ResultList,
    ThresholdCheck,
    Tool,
    make_metric_lookup,
)

CONDITIONS = ("protocol", "direction", "streams", "message_bytes")
METRICS = {
    "throughput": Metric("Mbit/s", "higher", headline=True, members="sum"),
    "send_throughput": Metric("Mbit/s", "higher", members="sum"),
    "retransmits": Metric("count", "lower", scale="difference", members="sum"),
    "lost": Metric("%", "lower", scale="points", members="weighted"),
    "jitter": Metric("us", "lower"),
    "process_cpu_client": Metric("%", scale="points", members="sum"),
    "process_cpu_server": Metric("%", scale="points", members="sum"),
}

_JSON_MARKER = re.compile(r'"version":\s*"iperf 3|"test_start":|"event":\s*"error",\s*"data"')
_ERROR_LINE = re.compile(
    r"iperf3: (?:error|interrupt|the client has).*|(?:^|tcp )connect failed: .*", re.MULTILINE
)
_OPENING_WORDS = ("Connecting to host", "Accepted connection", "P port")
_MIN_TARGET_SHARE = 0.97
_MAX_BANNER_CHARACTERS = 1024


def detect_format(source: Source) -> bool:
    """Return True if the text has an iperf run, or the error of one that could not start."""
    if _has_json(source):
        return True
    # Beyond a banner or an error, text output has rows, which spares other tools' files a scan.
    text = source.text if "[" in source.text else source.text[:_MAX_BANNER_CHARACTERS]
    has_opening = any(word[0] in text and word in text for word in _OPENING_WORDS)
    return has_opening and bool(text_output.RUN_OPENING.search(text)) or "iperf3: error - " in text


def _has_json(source: Source) -> bool:
    is_candidate = source.contains('"connected"', "{") or source.contains('"event":"error"', "{")
    return is_candidate and bool(_JSON_MARKER.search(source.text))


def read_results(source: Source) -> ResultList:
    """Return the columns `CONDITIONS`, `options`, `repeat`, `metric`, `value` and `unit`.

    >>> text = '''Connecting to host 192.0.2.1, port 5201
    ... [  5]   0.00-10.00  sec  1.10 GBytes   943 Mbits/sec    7   sender
    ... [  5]   0.00-10.00  sec  1.09 GBytes   941 Mbits/sec        receiver'''
    >>> columns = read_results(Source("run.txt", text.encode()))
    >>> columns["metric"], columns["value"]
    (['throughput', 'send_throughput', 'retransmits'], [941.0, 943.0, 7])
    """
    text = source.text
    runs: list[Run] = []
    text_spans = [(0, len(text))]
    if _has_json(source):
        from vmperf.readers.iperf3 import json_output

        runs, text_spans = json_output.parse_runs(source)
    errors: list[re.Match[str]] = []
    for start, end in text_spans:
        if end - start > 1:
            runs += text_output.parse_runs(text, start, end)
            errors += _ERROR_LINE.finditer(text, start, end)
    if not source.is_consumed:
        runs.sort(key=lambda run: run.position)
        runs += _assign_errors(runs, errors)
    table = ResultTable(source, CONDITIONS, METRICS)
    elapsed: list[float] = []
    for run in runs:
        record_fact(source, "version", "2" if run.is_iperf2 else run.version)
        _read_run(table, run)
        elapsed += [run.elapsed_seconds] * (len(table.results.numbers) - len(elapsed))
    if any(run.is_iperf2 for run in runs):
        source.row_facts["iperf3", ELAPSED_SECONDS] = elapsed
    return table.results


def _assign_errors(runs: list[Run], errors: list[re.Match[str]]) -> list[Run]:
    """Add each error line to the failed run next to it, and return a run for each other one.

    An error can precede its run, because standard output is buffered and standard error is not.
    """
    positions = [run.position for run in runs]
    explained: set[int] = set()
    unstarted_runs = []
    for error in errors:
        index = bisect_right(positions, error.start())
        neighbours = runs[max(0, index - 1) : index + 1]
        candidates = [x for x in neighbours if x.failure and x.position not in explained]
        if not candidates and "the client has" in error[0]:
            candidates = [run for run in neighbours if run.is_server and run.is_text][:1]
        if candidates:
            explained.add(candidates[0].position)
            candidates[0].failure = append_quote(TRUNCATED, error[0])
        elif "the server has terminated" not in error[0]:  # an idle server was stopped
            unstarted_runs.append(Run(error.start(), append_quote(TRUNCATED, error[0])))
    return unstarted_runs


def _read_run(table: ResultTable, run: Run) -> None:
    labels: Labels = {
        "protocol": run.protocol,
        "streams": run.stream_count,
        "message_bytes": run.message_bytes,
    }
    if run.failure:
        table.report_failed_run(run.failure, run.position, {"protocol": run.protocol})
        return
    if not all(map(_are_possible, run.values.values())):
        message = "this iperf run transferred no data or has an impossible value."
        table.report_failed_run(message, run.position, labels)
        return
    if table.detect_duplicate(run.identity, run.position):
        return
    numeric_options = (*run.options.items(), ("b", run.target_bits_per_second))
    options = _format_run_options(numeric_options, run.is_server, run.is_iperf2)
    for direction, values in run.values.items():
        direction_labels = {**labels, "direction": direction}
        table.add_result(direction_labels, options, values)
        _report_caveats(table, run, values, direction_labels)


@lru_cache(maxsize=256)
def _format_run_options(
    numeric_options: tuple[tuple[str, float | None], ...], is_server: bool, is_iperf2: bool
) -> str:
    options = [(letter, f"{value:.15g}") for letter, value in numeric_options if value]
    # `-s` keeps a server's log from being pooled with the client's log of the same runs.
    return format_options(options + [("s", "")] * is_server + [("-iperf2", "")] * is_iperf2)


def _are_possible(values: Values) -> bool:
    return (
        bool(values)
        and math.isfinite(sum(values.values()))
        and min(values.values()) >= 0
        and 0 not in (values.get("throughput"), values.get("send_throughput"))
        and values.get("lost", 0) <= 100
    )


def _report_caveats(table: ResultTable, run: Run, values: Values, labels: Labels) -> None:
    if run.is_text:
        message = "iperf's text output rounds rates by up to 0.5%. Use iperf3 -J."
        table.report("rounded_values", "info", message, run.position, {})
    is_sender = labels["direction"] == ("reverse" if run.is_server else "forward")
    if run.is_iperf2 and run.protocol == "TCP" and is_sender:
        message = "an iperf 2 TCP sender prints only its own rate, which is the throughput."
        table.report("sender_rate", "info", message, run.position, labels)
    if "throughput" not in values:
        message = (
            "the receiver's rate is not in this output, so there is no throughput. "
            "Use the client's output of iperf3 3.11 or later."
        )
        table.report("no_receiver_rate", "incomplete", message, run.position, labels)
    if run.target_bits_per_second:
        target = run.target_bits_per_second * (run.stream_count or 1) / 1e6
        if values.get("throughput", values.get("send_throughput", 0)) >= _MIN_TARGET_SHARE * target:
            message = "the rate only meets the target of iperf's -b, so it is not a capacity."
            table.report("rate_limited", "warning", message, run.position, labels)
    elif run.protocol == "UDP" and run.target_bits_per_second is None:
        message = (
            "iperf's -b caps a UDP rate (1 Mbit/s by default), and this output does not state it. "
            "Use iperf3 -J, or give each target its own file."
        )
        table.report("unknown_target_rate", "warning", message, run.position, labels)


TOOL = Tool(
    "iperf3",
    detect_format,
    read_results,
    make_metric_lookup(METRICS),
    conditions=CONDITIONS,
    self_describing_columns=("protocol", "direction"),
    signature=("{", '"connected"'),
    checks=(
        ThresholdCheck(
            "lost_datagrams",
            "warning",
            "lost",
            1,
            "Up to {value:.3g}% of datagrams were lost. throughput counts only those received, "
            "and send_throughput counts all.",
        ),
    ),
)
