"""netperf: its classic tables, and the output selected with -o, -O and -k."""

import math
import re
from typing import Any

from vmperf.readers.netperf.metrics import METRICS, FailedRunError, ResultConverter
from vmperf.readers.netperf.parser import CLASSIC_ROW, NO_HEADER, UNIT, LogParser
from vmperf.readers.netperf.workload import CONDITIONS, infer_workload
from vmperf.readers.source import Source
from vmperf.readers.tool import ELAPSED_SECONDS, ResultList, Tool, make_metric_lookup

_LABEL_NAMES = (*CONDITIONS, "options", "repeat")
_BANNER = re.compile(r" TEST from [\w.:%()-]* \(")
_UNITS_LINE = re.compile(r"ytes +secs\.? +(?:per sec|10\^\dbits|[KMG]?Bytes|Usec|# +# )")
_KEY = re.compile(
    r"(?:THROUGHPUT=\d+\.\d\d|THROUGHPUT_UNITS=\S+/s|TRANSACTION_RATE=\d+\.\d{3}"
    r"|\b(?:MEAN|RT|P\d\d)_LATENCY=[\d.]+|NETPERF_INTERIM_RESULT\[0\]=[\d.]+)[ \t]*$",
    re.MULTILINE,
)
_KEY_WORDS = ("THROUGHPUT", "_LATENCY=", "_RATE=", "NETPERF_")
_NO_SERVER = "establish control: are you sure there is a netserver"
# A header of -o without its banner. With more than one row, it is a table that a user assembled.
_CSV_RESULT = re.compile(rf"Throughput Units.{{0,4000}}+\n.*{UNIT}.*+(?!\n.*{UNIT})")
# What -P 0 leaves of a table. Other numbers may be any program's.
_HEADERLESS_ROW = re.compile(
    rf"(?:.*+\n){{0,3}}?[ \t]*+(?:{CLASSIC_ROW}|(?:-?[\d.]++[ \t,]++)++{UNIT}[-\d., \t]*+$)",
    re.MULTILINE,
)


def detect_format(source: Source) -> bool:
    text = source.text
    return bool(
        (source.contains("TEST", "T") and _BANNER.search(text))
        or (source.contains("secs", "b") and _UNITS_LINE.search(text))
        or ("=" in text and "_" in text and _has_keys(text))
        or (source.contains("netserver", "?") and _NO_SERVER in text)
        or (source.contains(",Throughput Units", "U") and _CSV_RESULT.search(text))
        or _HEADERLESS_ROW.match(text, 0, 400)
    )


def _has_keys(text: str) -> bool:
    return any(word in text for word in _KEY_WORDS) and bool(_KEY.search(text))


def read_results(source: Source) -> ResultList:
    """Return a row per metric of each result, with `CONDITIONS` and `options`."""
    rows = ResultList(_LABEL_NAMES, METRICS)
    repeat_counts: dict[tuple[Any, ...], int] = {}
    start = len(source.diagnostics)
    results = LogParser(source).parse_results()
    if not results and all(each.message == NO_HEADER for each in source.diagnostics[start:]):
        del source.diagnostics[start:]  # the format is refused, so `extract` may read the file
        raise source.make_no_results_error(NO_HEADER)
    elapsed = source.row_facts["netperf", ELAPSED_SECONDS] = []
    for line, banner, fields in results:
        workload = infer_workload(banner, fields)
        converter = ResultConverter(banner, workload, fields)
        try:
            values = converter.convert_values()
        except FailedRunError as error:
            source.report_failed_run(str(error), line, **workload.get_labels())
            continue
        for code, severity, message, metric in converter.findings:
            source.report(code, severity, message, line, **workload.get_labels(metric))
        labels = workload.label_values
        repeat = repeat_counts[labels] = repeat_counts.get(labels, 0) + 1
        rows.append(labels + (repeat,), values)
        # The converter has checked a run whose -l is known.
        seconds = math.nan if workload.duration_seconds else fields.get("ELAPSED_TIME", math.nan)
        elapsed += [float(seconds)] * len(values)
    return rows


TOOL = Tool(
    "netperf",
    detect_format,
    read_results,
    make_metric_lookup(METRICS),
    conditions=CONDITIONS,
    self_describing_columns=("test",),
    min_decimals=2,
)
