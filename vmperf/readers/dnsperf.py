"""dnsperf: the statistics that end each run."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from vmperf.readers.logs import append_quote, format_options, record_fact, split_options
from vmperf.readers.source import Source
from vmperf.readers.tool import (
    Columns,
    Metric,
    ThresholdCheck,
    Tool,
    make_columns,
    make_metric_lookup,
)

_SHARE = Metric("%", "lower", scale="points", members="weighted")
METRICS = {
    "query_rate": Metric("1/s", "higher", headline=True, members="sum"),
    "latency": Metric("us", "lower", headline=True, members="weighted"),
    "lost": _SHARE,
    "errors": _SHARE,
}

# resperf and queryperf print statistics with the same labels.
_OTHER_TOOLS = {"Resolution ": "resperf", "Query ": "queryperf"}
_BANNER = r"DNS\ (?:Resolution\ |Query\ )?Performance\ Testing\ Tool\s+(?:Nominum\ )?Version:?\ \S+"
_RATE_LINE = re.compile(r" per second: +\d+\.\d{6}")
# Each number is matched up to its last digit, so that a truncated line does not match.
_LINE = re.compile(
    rf"""(?P<banner>{_BANNER})
    |\[Status\]\ (?:Command\ line:(?P<command>.*)|Started\ at:(?P<started>)
        |Testing\ complete\ \((?P<reason>.*)\))
    |\n[ \t]*+(?:
        (?P<heading>(?:\w+\ )?Statistics|Reconnections):
        |(?:Queries|Updates)\ (?:sent:\ +(?P<sent>-?\d{{1,20}})
            |completed:\ +(?P<completed>-?\d{{1,20}})\ \(
            |lost:\ +(?P<lost>-?\d{{1,20}})\ \(
            |per\ second:\ +(?P<query_rate>-?(?:\d{{1,20}}\.\d{{6}}|nan|inf)))
        |Response\ codes:(?P<codes>.*)
        |Run\ time\ \(s\):\ +(?P<elapsed>-?\d{{1,20}}\.\d{{6}})
        |Average\ Latency\ \(s\):\ +(?P<latency>-?\d{{1,20}}\.\d{{6}})
        |(?P<error>Error:.*))""",
    re.VERBOSE,
)
_PREAMBLE_FIELDS = ("banner", "command", "started", "reason")
_REQUIRED_FIELDS = ("sent", "completed", "lost", "elapsed", "query_rate", "latency")
_RESPONSE_COUNT = re.compile(r"(\w++) ([1-9]\d{0,19}) \(")
_MAX_QUERIES_PER_SECOND = 1e9
_ANSWER_CODES = ("NOERROR", "NXDOMAIN")
_LETTERS_WITH_VALUE = "fmspaxdcTnlbtEyqQSO"
_IGNORED_LETTERS = {"", *"spaxSvW"}
_IGNORED_LONG_OPTIONS = ("suppress", "doh-uri", "tls-sni", "latency-histogram", "verbose")


class _Run(NamedTuple):
    """`fields` has the text of each group of `_LINE` that the run printed."""

    position: int
    fields: dict[str, str]


def detect_format(source: Source) -> bool:
    text = source.text
    if source.contains("Testing", "T") and re.search(_BANNER, text):
        return True
    return source.contains("second:", "Q") and bool(_RATE_LINE.search(text))


def read_results(source: Source) -> Columns:
    """Return a row per metric of each complete run, with `options`."""
    rows: list[tuple[Any, ...]] = []
    repeat_counts: Counter[str | None] = Counter()
    runs = list(_find_runs(source.text))
    has_dnsperf_run = not all(_describe_other_tool(run.fields) for run in runs)
    for position, fields in runs:
        if message := _describe_other_tool(fields):
            if not has_dnsperf_run:
                raise source.make_no_results_error(message)
            source.report("other_tool", "warning", message, source.get_line_number(position))
        elif message := _find_failure(fields):
            source.report_failed_run(message, source.get_line_number(position))
        else:
            options = _format_options(fields["command"]) if "command" in fields else None
            repeat_counts[options] += 1
            if "banner" in fields:
                record_fact(source, "version", fields["banner"].split()[-1])
            for metric, value in _compute_metrics(fields).items():
                rows.append((options, repeat_counts[options], metric, value, METRICS[metric].unit))
    return make_columns(("options", "repeat", "metric", "value", "unit"), rows)


def _find_runs(text: str) -> Iterator[_Run]:
    """A run ends where one of its lines occurs again, or where a preamble follows statistics."""
    run = None
    is_final_statistics = True
    for match in _LINE.finditer("\n" + text):
        name = str(match.lastgroup)
        if name == "heading":
            # Connection and interval statistics use the same labels for other values.
            is_final_statistics = match[name] == "Statistics"
            continue
        is_preamble = name in _PREAMBLE_FIELDS
        is_final_statistics |= is_preamble
        if not is_final_statistics or name == "error" and (run is None or "sent" in run.fields):
            continue
        if run and name != "error":
            has_statistics = "sent" in run.fields or "query_rate" in run.fields
            if name in run.fields or name == "banner" or is_preamble and has_statistics:
                yield run
                run = None
        # A match that starts with a line end is one character ahead of its line in `text`.
        run = run or _Run(match.start() - is_preamble, {})
        run.fields[name] = match[name]
    if run:
        yield run


def _describe_other_tool(fields: dict[str, str]) -> str | None:
    for word, name in _OTHER_TOOLS.items():
        if word in fields.get("banner", ""):
            return (
                f"the output of {name} is not read: it is not dnsperf's. "
                "To read it, declare `extract` in a study file."
            )
    return None


def _find_failure(fields: dict[str, str]) -> str | None:
    """Return the message for a run that is failed, interrupted, cut off or impossible."""
    if fields.get("reason") == "interruption":
        return "a dnsperf run was interrupted, so it is left out. Set its length with -l."
    if fields.get("completed") == "0":
        return "no query of a dnsperf run was answered, so it is left out. Check the server."
    if not all(name in fields for name in _REQUIRED_FIELDS) or not _count_responses(fields):
        message = "a dnsperf run failed or its statistics are cut off, so it is left out."
        return append_quote(message, fields.get("error", ""))
    sent, completed, lost, elapsed, rate, latency = (float(fields[x]) for x in _REQUIRED_FIELDS)
    if elapsed <= 0:
        cause = "its run time is not positive"
    elif not 0 <= latency <= elapsed:
        cause = "its latency is negative or longer than the run"
    elif not (0 < completed <= sent and 0 <= lost <= sent):
        cause = "it completed or lost a negative number of queries, or more than it sent"
    elif not 0 < rate < _MAX_QUERIES_PER_SECOND:
        cause = "its rate is 0, negative or that of a wrapped counter"
    else:
        return None
    return f"an impossible dnsperf result is left out: {cause}."


def _count_responses(fields: dict[str, str]) -> dict[str, int]:
    codes = fields.get("codes", "")
    return {code: int(count) for code, count in _RESPONSE_COUNT.findall(codes)}


def _compute_metrics(fields: dict[str, str]) -> dict[str, float]:
    counts = _count_responses(fields)
    error_count = sum(count for code, count in counts.items() if code not in _ANSWER_CODES)
    return {
        "query_rate": float(fields["query_rate"]),
        # Seconds have six decimals, so without the point they are exact microseconds.
        "latency": float(fields["latency"].replace(".", "")),
        "lost": 100 * int(fields["lost"]) / int(fields["sent"]),
        "errors": 100 * error_count / sum(counts.values()),
    }


def _format_options(command: str) -> str:
    # The value of -y is a secret key, and options are published in reports.
    return format_options(
        (letter, "" if letter == "y" else posixpath.normpath(value) if letter == "d" else value)
        for letter, value in split_options(command.split(), _LETTERS_WITH_VALUE)
        if letter not in _IGNORED_LETTERS
        and not (letter == "O" and value.startswith(_IGNORED_LONG_OPTIONS))
    )


TOOL = Tool(
    "dnsperf",
    detect_format,
    read_results,
    make_metric_lookup(METRICS),
    has_timestamp=True,
    checks=(
        ThresholdCheck(
            "lost_queries",
            "warning",
            "lost",
            0,
            "Up to {value:.2g}% of queries were lost. Waiting for them lowers the rate, and "
            "latency omits them. Lower the load (dnsperf -q) and repeat.",
        ),
        ThresholdCheck(
            "excessive_loss",
            "invalid",
            "lost",
            1,
            "More than 1% of queries were lost (up to {value:.3g}%), so rate and latency do not "
            "measure the same work. Lower the load (dnsperf -q) and repeat.",
            exempt_metrics=("lost", "errors"),
        ),
        ThresholdCheck(
            "excessive_errors",
            "invalid",
            "errors",
            1,
            "More than 1% of responses are errors such as SERVFAIL or REFUSED (up to "
            "{value:.3g}%), which dnsperf counts as answers. Fix the server or the queries, and "
            "repeat.",
            exempt_metrics=("lost", "errors"),
        ),
    ),
)
