"""netperf's classic tables, as the output selectors that hold the same values."""

import re
from functools import lru_cache
from typing import NamedTuple

_UNIT = re.compile(r"10\^\dbits|(?:[KMG]?Bytes|Usec)(?= */s)")
_UNIT_ABOVE = re.compile(r"Time +(10\^\dbits|[KMG]?Bytes|Usec) ")
_TRANSACTIONS_ABOVE = re.compile(r"Time +Rate\b")
_NOT_A_NUMBER = r"-?(?:nan|inf)"
_TRAILING_TEXT = r"(?:\s++[^\d.-].*|\s*)"


class TableLayout(NamedTuple):
    """A pattern for each line of values, and the `fields` that the header determines."""

    row_patterns: tuple[re.Pattern[str], ...]
    fields: dict[str, str]


def _compile_row(*cells: str) -> re.Pattern[str]:
    """Cells are `selector:decimals`. A number without all its decimals is truncated."""
    patterns = []
    for cell in cells:
        name, _, decimals = cell.partition(":")
        number = rf"-?\d+\.\d{{{decimals}}}|{_NOT_A_NUMBER}" if decimals else r"-?\d{1,18}"
        patterns.append(f"(?P<{name}>{number})" if name else f"(?:{number})")
    return re.compile(r"\s*" + r"\s+".join(patterns) + _TRAILING_TEXT)


_CPU = ("LOCAL_CPU_UTIL:2", "REMOTE_CPU_UTIL:2", "LOCAL_SD:3", "REMOTE_SD:3")
_RESULT = ("ELAPSED_TIME:2", "THROUGHPUT:2")
_STREAM = ("receiver_socket", "sender_socket", "message_size", *_RESULT)
_EXCHANGE = ("LSS_SIZE", "LSR_SIZE", "REQUEST_SIZE", "RESPONSE_SIZE", *_RESULT)
_SENT = ("sender_socket", "message_size", "ELAPSED_TIME:2", "", "")
_RECEIVED = ("receiver_socket", ":2", "")
# By the shape of the table, and whether the table has CPU columns.
_ROWS: dict[tuple[str, bool], list[tuple[str, ...]]] = {
    ("stream", False): [_STREAM],
    ("stream", True): [(*_STREAM, *_CPU)],
    ("exchange", False): [_EXCHANGE],
    ("exchange", True): [(*_EXCHANGE, *_CPU)],
    ("datagram", False): [(*_SENT, "LOCAL_SEND_THROUGHPUT:2"), (*_RECEIVED, "THROUGHPUT:2")],
    ("datagram", True): [
        (*_SENT, "LOCAL_SEND_THROUGHPUT:1,2", "LOCAL_CPU_UTIL:2", "LOCAL_SD:3"),
        (*_RECEIVED, "THROUGHPUT:1,2", "REMOTE_CPU_UTIL:2", "REMOTE_SD:3"),
    ],
}
_ROUND_TRIPS = ("", "", "", "", "RT_LATENCY:3", "TRANSACTION_RATE:3", ":3", ":3")
# By the number of sizes in the header.
_SHAPES = {2: "datagram", 3: "stream", 4: "exchange"}


@lru_cache(maxsize=256)
def get_table_layout(line_above: str, units_line: str) -> TableLayout | None:
    """Return the layout of the table whose header ends in these lines, or None if it is damaged."""
    shape = _SHAPES.get(units_line.partition("secs")[0].lower().count("bytes"))
    if "per sec" not in units_line:
        unit = match[0] if (match := _UNIT.search(units_line)) else None
    elif match := _UNIT_ABOVE.search(line_above):
        unit = match[1]
    else:
        unit = "Trans" if _TRANSACTIONS_ABOVE.search(line_above) else None
    if not shape or not unit:
        return None
    row_patterns = tuple(_compile_row(*cells) for cells in _ROWS[shape, "us/" in units_line])
    return TableLayout(row_patterns, {"THROUGHPUT_UNITS": f"{unit}/s", "shape": shape})


def parse_round_trip_row(line: str) -> dict[str, str]:
    """Return the fields of the row that -v 2 adds to a request/response test."""
    match = _compile_row(*_ROUND_TRIPS).fullmatch(line)
    return match.groupdict() if match else {}
