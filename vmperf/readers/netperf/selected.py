"""The output that users select with -o (CSV), -O (columns) and -k (keys)."""

import csv
import re

# The selectors that are read: their headings without spaces, and their decimals.
_SELECTORS = {
    "THROUGHPUT": ("Throughput", 2),
    "THROUGHPUT_UNITS": ("ThroughputUnits", 0),
    "LOCAL_SEND_THROUGHPUT": ("LocalSendThroughput", 2),
    "LOCAL_RECV_THROUGHPUT": ("LocalRecvThroughput", 2),
    "REMOTE_SEND_THROUGHPUT": ("RemoteSendThroughput", 2),
    "REMOTE_RECV_THROUGHPUT": ("RemoteRecvThroughput", 2),
    "TRANSACTION_RATE": ("TransactionRateTran/s", 3),
    "RT_LATENCY": ("RoundTripLatencyusec/tran", 3),
    "MEAN_LATENCY": ("MeanLatencyMicroseconds", 2),
    "P50_LATENCY": ("50thPercentileLatencyMicroseconds", 0),
    "P90_LATENCY": ("90thPercentileLatencyMicroseconds", 0),
    "P99_LATENCY": ("99thPercentileLatencyMicroseconds", 0),
    "LOCAL_CPU_UTIL": ("LocalCPUUtil%", 2),
    "REMOTE_CPU_UTIL": ("RemoteCPUUtil%", 2),
    "LOCAL_SD": ("LocalServiceDemand", 3),
    "REMOTE_SD": ("RemoteServiceDemand", 3),
    "SD_UNITS": ("ServiceDemandUnits", 0),
    "ELAPSED_TIME": ("ElapsedTime(sec)", 2),
    # Not the final socket sizes, which autotuning changes from run to run.
    "LSS_SIZE": ("LocalSendSocketSizeInitial", 0),
    "LSR_SIZE": ("LocalRecvSocketSizeInitial", 0),
    "RSS_SIZE": ("RemoteSendSocketSizeInitial", 0),
    "RSR_SIZE": ("RemoteRecvSocketSizeInitial", 0),
    "REQUEST_SIZE": ("RequestSizeBytes", 0),
    "RESPONSE_SIZE": ("ResponseSizeBytes", 0),
    "LOCAL_SEND_SIZE": ("LocalSendSize", 0),
    "REMOTE_SEND_SIZE": ("RemoteSendSize", 0),
    "BURST_SIZE": ("InitialBurstRequests", 0),
    "PROTOCOL": ("Protocol", 0),
    "DIRECTION": ("Direction", 0),
    "COMMAND_LINE": ("CommandLine", 0),
}
_BY_HEADING = {heading: selector for selector, (heading, _) in _SELECTORS.items()}
# The words with which a heading can start, whether or not its selector is read.
FIRST_WORDS = (
    r"\d\dth|Command|Confidence|Destination|Direction|Elapsed|Initial|Local|Maximum|Mean|Minimum"
    "|Protocol|Remote|Request|Response|Result|Round|Service|Socket|Source|Stddev|Test|This"
    "|Throughput|Transaction|Transport"
)
_LABEL_SUFFIXES = ("_SIZE", "_UNITS", "PROTOCOL", "DIRECTION", "COMMAND_LINE")
_WORD = re.compile(r"\S+")
_NUMBER_AMONG_CELLS = re.compile(r"(?:^|[\s,])-?(?:\d+(?:\.\d*)?|nan)(?:$|[\s,])")
_HEADER_LINE_COUNT = 4
_MAX_WRAPPED_LINES = 60

Fields = dict[str, str]


class DamagedResultError(Exception):
    """A result is truncated, or its values do not match its header."""


def has_measurements(fields: Fields) -> bool:
    """Return False for labels alone: a script may print a variable such as PROTOCOL."""
    return not all(selector.endswith((*_LABEL_SUFFIXES, "_TIME")) for selector in fields)


def is_known_selector(selector: str) -> bool:
    return selector in _SELECTORS


def parse_table(lines: list[str], start: int) -> tuple[Fields, int] | None:
    """Return the fields of the -o or -O table at `lines[start]`, and the index of its row."""
    is_csv = "," in lines[start]
    last = min(len(lines) - 1, start + (_MAX_WRAPPED_LINES if is_csv else _HEADER_LINE_COUNT))
    end = next((index for index in range(start + 1, last + 1) if _is_row(lines[index])), None)
    header = lines[start : end or start + (1 if is_csv else _HEADER_LINE_COUNT)]
    row = lines[end] if end else ""
    if is_csv:
        headings = "".join(header).split(",")
        cells = next(csv.reader([row.strip()[: csv.field_size_limit()]]), [])
    else:
        starts = [word.start() for word in _WORD.finditer(header[0])]
        columns = [_split_columns(line, starts) for line in header]
        headings = ["".join(words) for words in zip(*filter(None, columns), strict=True)]
        cells = _split_columns(row, starts) if all(columns) else []
    selectors = list(map(_get_selector, headings))
    if not any(selectors):
        return None
    if end is None or " TEST from" in row or len(cells) != len(selectors):
        raise DamagedResultError
    fields = {name: cell.strip() for name, cell in zip(selectors, cells, strict=True) if name}
    if not all(fields.values()) or not cells[-1]:
        raise DamagedResultError
    is_terminated = end < len(lines) - 1 or row[-1].isspace() or row.endswith('"')
    return drop_truncated_value(fields, selectors[-1], is_terminated), end


def drop_truncated_value(fields: Fields, last: str | None, is_terminated: bool) -> Fields:
    """Replace the `last` selector by the field `truncated` if its value may have lost digits.

    `is_terminated`: whitespace follows the value, which is the only evidence for an integer.
    """
    if last is None or last not in fields:
        return fields
    value = fields[last]
    if decimals := _SELECTORS[last][1]:
        is_complete = len(value.partition(".")[2]) >= decimals or value.endswith(("nan", "inf"))
    elif last == "COMMAND_LINE":
        is_complete = value.count('"') != 1
    elif last.endswith("_UNITS"):
        is_complete = value.endswith(("/s", "/KB", "/Tran"))
    else:
        is_complete = is_terminated or value.endswith(("TCP", "UDP", "Recv", "Receive"))
    if is_complete:
        return fields
    if last.endswith(_LABEL_SUFFIXES):
        raise DamagedResultError
    return {name: text for name, text in fields.items() if name != last} | {"truncated": last}


def _get_selector(heading: str) -> str | None:
    return _BY_HEADING.get("".join(heading.split()))


def _is_row(line: str) -> bool:
    return bool(_NUMBER_AMONG_CELLS.search(line))


def _split_columns(line: str, starts: list[int]) -> list[str]:
    """Return the cells of a line of -O output, or none if it is not aligned with the first."""
    if line[: starts[0]].strip() or any(line[start - 1 : start].strip() for start in starts[1:]):
        return []
    cells = [line[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    return [] if any(cell[:1] == " " and cell.strip() for cell in cells) else cells
