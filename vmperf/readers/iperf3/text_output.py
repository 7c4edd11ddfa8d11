"""The text output of iperf3 and iperf 2. Lines may have a prefix, from `-T` or `--timestamps`."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from vmperf.readers.iperf3.runs import (
    BIDIRECTIONAL,
    TRUNCATED,
    Run,
    check_durations,
    make_cpu_values,
)
from vmperf.readers.results import Values

RUN_OPENING = re.compile(
    r"Connecting to host (?=\S+, port)|Accepted connection from (?=\S+, port)"
    r"|Client connecting to (?=\S+, (?:TCP|UDP) port)|Server listening on (?=(?:TCP|UDP) port)"
)
_NUMBER = r"-?(?:\d{1,18}(?:\.\d+)?|nan|inf)"
_ROW = re.compile(
    r"\[ *(?P<stream>\*?\d+|SUM(?:-\d{1,9})?)\](?:\[(?P<tag>[TR]X-[CS])\])? +"
    r"(?P<start>\d{1,9}\.\d+) *- *(?P<end>\d{1,9}\.\d+) +sec +\S+ +\w?Bytes +"
    rf"(?P<rate>{_NUMBER}) +(?P<prefix>[KMGT]?)(?P<unit>bits|Bytes)/sec(?P<rest>.*)"
)
_LOSS = re.compile(rf" +({_NUMBER}) ms +(-?\d{{1,18}})/ *(\d{{1,18}}) +\(\S+%\)")
_RETRANSMITS = re.compile(r" +(\d{1,9}) +sender")
_CONNECTION = re.compile(r"\[ *(\d+)\] local \S+ port \d+ connected (?:to|with) \S+ port (\d+)")
_PARAMETERS = re.compile(
    r"Starting Test: protocol: (\w+), \d+ streams, (\d{1,12}) byte blocks, "
    r"omitting (\d{1,9}) seconds, (\d{1,18}) (second|bytes|blocks)"
)
_CPU = re.compile(rf"CPU Utilization: local/\w+ ({_NUMBER})%[^,\n]*, remote/\w+ ({_NUMBER})%")
_VERSION = re.compile(r"iperf (3\.\S+)")
_IPERF2_PORT = r"(TCP|UDP) port *(\d*)"
_SERVER_OUTPUT = "Server output:"
_LENGTH_OPTIONS = {"second": "t", "bytes": "n", "blocks": "k"}
_REVERSE_TAGS = ("RX-C", "TX-S")


class _Row(NamedTuple):
    stream: str
    tag: str | None
    start: float
    end: str
    megabits_per_second: float
    rest: str
    position: int

    @property
    def role(self) -> str | None:
        return next((role for role in ("sender", "receiver") if role in self.rest), None)


def parse_runs(text: str, start: int, end: int) -> Iterator[Run]:
    """Yield the runs that open in `text[start:end]`."""
    openings: list[re.Match[str]] = []
    previous_end = start
    for match in RUN_OPENING.finditer(text, start, end):
        # --get-server-output embeds the server's view of the client's run.
        preceding = text[previous_end : match.start()].partition(_SERVER_OUTPUT)[2]
        if not (match[0].startswith("Accepted") and preceding and "iperf Done" not in preceding):
            openings.append(match)
        previous_end = match.end()
    has_iperf2_client = any(match[0].startswith("Client") for match in openings)
    starts = [match.start() for match in openings]
    for match, previous_start, section_end in zip(
        openings, [start, *starts], [*starts[1:], end], strict=False
    ):
        run = Run(match.start(), is_server=match[0].startswith("Accepted"), is_text=True)
        section = text[match.start() : section_end]
        if match[0].startswith("Server"):
            if not has_iperf2_client:  # otherwise it is the listener of the client's -d or -r
                yield from _parse_iperf2_server_runs(section, match.start())
            continue
        length = _find_run_end(section)
        section, remainder = section[:length], section[length:]
        if match[0].startswith("Client"):
            _fill_iperf2_run(run, section, *re.findall(_IPERF2_PORT, section)[0])
        else:
            versions = _VERSION.findall(text, previous_start, match.start())
            run.version = versions[-1] if versions else None
            _fill_iperf3_run(run, section)
        yield run
        if not run.failure and _ROW.search(remainder):
            yield Run(match.start() + length, "this iperf run has no banner.")


def _find_run_end(section: str) -> int:
    """Return the length of the run that opens `section`. Its connections precede its rows."""
    length = len(section.partition("iperf Done")[0])
    own_length = len(section[:length].partition(_SERVER_OUTPUT)[0])
    row = _ROW.search(section, 0, own_length)
    connection = row and _CONNECTION.search(section, row.end(), own_length)
    return connection.start() if connection else length + len("iperf Done")


def _parse_rows(text: str) -> list[_Row]:
    rows = []
    for match in _ROW.finditer(text):
        exponent = " KMGT".index(match["prefix"] or " ")
        bits = 1000**exponent if match["unit"] == "bits" else 8 * 1024**exponent
        stream, tag, end, rest = match.group("stream", "tag", "end", "rest")
        rate = float(match["rate"]) * bits / 1e6
        rows.append(_Row(stream, tag, float(match["start"]), end, rate, rest, match.start()))
    return rows


def _parse_loss(rows: list[_Row]) -> Values:
    """Return the loss and jitter of `rows` together. The printed percentage has two digits."""
    matches = [match for row in rows if (match := _LOSS.match(row.rest))]
    if not matches:
        return {}
    datagram_count = sum(int(match[3]) for match in matches)
    values = {"lost": 100 * sum(int(match[2]) for match in matches) / (datagram_count or math.nan)}
    if jitter_ms := sum(float(match[1]) for match in matches) / len(matches):
        values["jitter"] = 1000 * jitter_ms
    return values


def _fill_iperf3_run(run: Run, section: str) -> None:
    section, done_marker, _ = section.partition("iperf Done")
    own_text = section.partition(_SERVER_OUTPUT)[0]
    rows = _parse_rows(own_text)
    is_bidirectional = any(row.tag for row in rows)
    if is_bidirectional and not run.is_server:  # the second summary follows the server's output
        rows = [row for row in _parse_rows(section) if row.tag and row.tag.endswith("C")]
    streams = {row.stream for row in rows} | {match[1] for match in _CONNECTION.finditer(own_text)}
    run.stream_count = len(streams - {"SUM"}) // (1 + is_bidirectional) or None
    run.protocol = "UDP" if "Datagrams" in own_text else "TCP" if rows else None
    run.identity = (*_CONNECTION.findall(own_text), *rows)
    if match := _PARAMETERS.search(own_text):
        run.protocol, run.message_bytes = match[1], int(match[2])
        run.options = {"O": int(match[3]), _LENGTH_OPTIONS[match[5]]: int(match[4])}
    if match := re.search(r"Target Bitrate: (\d{1,18})", own_text):
        run.target_bits_per_second = int(match[1])
    totals = [row for row in rows if row.stream == "SUM" or run.stream_count == 1]
    if is_bidirectional:
        for direction, is_reverse in zip(BIDIRECTIONAL, (False, True), strict=True):
            members = [row for row in totals if (row.tag in _REVERSE_TAGS) == is_reverse]
            run.values[direction] = _get_summary_values(members, run.is_server)
    else:
        values = _get_summary_values(totals, run.is_server)
        is_finished = done_marker or run.is_server
        if not values and is_finished and run.protocol == "UDP" and "Bandwidth" in own_text:
            values = _get_legacy_udp_values(totals, own_text, run.is_server)
        # A server does not print "Reverse mode", but only a sender prints these columns.
        has_sender_columns = "Cwnd" in own_text or re.search(r"  Total Datagrams", own_text)
        is_sender = has_sender_columns or values.keys() & {"throughput", "lost"} == set()
        is_reverse = bool(is_sender) if run.is_server else "Reverse mode" in own_text
        run.values["reverse" if is_reverse else "forward"] = values
    seconds = {row.role: float(row.end) for row in totals}
    check_durations(run, seconds.get("sender", 0), seconds.get("receiver", 0))
    # When a test is interrupted, iperf3 prints its last interval a second time.
    intervals = [row[:-1] for row in totals if not row.role]
    is_interrupted = run.is_server and len(intervals) > 1 and intervals[-1] in intervals[-3:-1]
    if is_interrupted or not all(run.values.values()):
        run.failure = TRUNCATED
    elif match := _CPU.search(own_text):
        for values in run.values.values():
            values |= make_cpu_values(float(match[1]), float(match[2]), run)


def _get_summary_values(rows: list[_Row], is_server: bool) -> Values:
    """Return no values unless the summary is complete. A side that did not report prints 0."""
    summaries = {
        row.role: row for row in rows if row.role and row.megabits_per_second and float(row.end)
    }
    if len(summaries) < (1 if is_server else 2):
        return {}
    values = {}
    if receiver := summaries.get("receiver"):
        values = {"throughput": receiver.megabits_per_second, **_parse_loss([receiver])}
    if sender := summaries.get("sender"):
        values["send_throughput"] = sender.megabits_per_second
        if match := _RETRANSMITS.match(sender.rest):
            values["retransmits"] = int(match[1])
    return values


def _get_legacy_udp_values(rows: list[_Row], text: str, is_server: bool) -> Values:
    """Before 3.2, the one summary row has the sender's rate and the receiver's loss."""
    header_position = text.rfind("[ ID]")
    if not rows or text.count("[ ID]") < 2 or rows[-1].position < header_position:
        return {}
    values = _parse_loss(rows[-1:])
    if values and (rows[-1].megabits_per_second or not is_server):
        values["send_throughput"] = rows[-1].megabits_per_second
    return values


def _parse_iperf2_server_runs(section: str, position: int) -> Iterator[Run]:
    """Yield a run for each group of connections, since a server prints its banner once."""
    protocol, port = re.findall(_IPERF2_PORT, section)[0]
    starts: list[int] = []
    previous_end = 0
    for connection in _CONNECTION.finditer(section):
        if not starts or _ROW.search(section, previous_end, connection.start()):
            starts.append(connection.start())
        previous_end = connection.end()
    for start, end in pairwise([*(starts or [0]), len(section)]):
        run = Run(position + start, is_server=True, is_text=True)
        _fill_iperf2_run(run, section[start:end], protocol, port)
        yield run


def _fill_iperf2_run(run: Run, section: str, protocol: str, port: str) -> None:
    run.is_iperf2, run.protocol = True, protocol
    rows = _parse_rows(section)
    if not rows or re.search(r"(?:write|send) failed", section) and run.protocol == "TCP":
        run.failure = TRUNCATED
        return
    connections = _CONNECTION.findall(section)
    run.identity = (*connections, *rows)
    is_listening = not run.is_server and any(peer != port for _, peer in connections)
    if "(full-duplex)" in section or is_listening:
        run.failure = "iperf 2's -d, -r and --full-duplex are not supported. Use iperf3 --bidir."
        return
    if match := re.search(r"Sending (\d{1,9}) byte datagrams(?:, IPG target: (\S+) us)?", section):
        run.message_bytes = int(match[1])
        if re.fullmatch(_NUMBER, match[2] or "") and float(match[2]):
            run.target_bits_per_second = float(f"{8e6 * run.message_bytes / float(match[2]):.3g}")
    # Keep each stream's last row. Only a receiver prints jitter.
    reports = {row.stream: row for row in rows if _LOSS.match(row.rest)}
    own_rows = {row.stream: row for row in rows if " ms " not in row.rest or "*" in row.stream}
    streams = {name.lstrip("*") for name in (*own_rows, *dict(connections)) if "SUM" not in name}
    total_name = next((name for name in own_rows if "SUM" in name), None)
    run.stream_count = len(streams) or None
    if total_name and total_name != "SUM":  # --sum-only
        run.stream_count = int(total_name.removeprefix("SUM-"))
    is_reverse = "(reverse)" in section
    received = [row for name, row in reports.items() if "SUM" not in name]
    total = own_rows.get(total_name or "")
    if run.stream_count == 1:
        total = next(iter(own_rows.values()), None)
    is_complete = all(_is_iperf2_summary(row) for row in own_rows.values())
    if run.protocol == "UDP":
        is_complete &= len(received) == run.stream_count and all(
            _is_iperf2_summary(row) if run.is_server else not row.start for row in received
        )
    if not is_complete or not (total or received and (is_reverse or run.is_server)):
        run.failure = TRUNCATED
        return
    run.elapsed_seconds = float((total or received[0]).end)
    values = run.values["reverse" if is_reverse else "forward"] = _parse_loss(received)
    if received:
        values["throughput"] = sum(row.megabits_per_second for row in received)
    if total and not (received and (is_reverse or run.is_server)):
        values["send_throughput" if received else "throughput"] = total.megabits_per_second


def _is_iperf2_summary(last_row: _Row) -> bool:
    """The first interval also starts at 0, but ends at exactly 1 s or a round fraction of it."""
    seconds = float(last_row.end)
    return not last_row.start and (seconds > 1 or seconds != round(seconds, 1))
