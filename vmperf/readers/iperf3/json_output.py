"""iperf3's `-J` and `--json-stream` output. The decoder skips the intervals."""

import math
import re
from collections.abc import Iterator
from typing import Annotated

import msgspec
from msgspec import Struct

from vmperf.readers.iperf3.runs import (
    BIDIRECTIONAL,
    TRUNCATED,
    Run,
    check_durations,
    make_cpu_values,
)
from vmperf.readers.json_documents import decode_documents
from vmperf.readers.logs import append_quote
from vmperf.readers.results import Values
from vmperf.readers.source import Source

# A client's output can embed the server's document, which is the same run.
_DOCUMENT_OPENING = re.compile(
    r'\{(?<!_json":\{)(?<!_json":\s\{)(?<!"data":\{)\s*'
    r'"(?:start":[ \t]*+(?=\{)|event":\s*"(?:start|end|error)")'
    r'|\n\t"start":\t\{'  # a document whose first line is lost
)
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
_MIN_DURATION_SHARE = 0.9
_MAX_RETRANSMITS = 2**31  # some systems report -1, signed or unsigned, for "not available"


class Summary(Struct, frozen=True):
    seconds: float | None
    bits_per_second: float | None
    retransmits: float | None = None
    jitter_ms: float | None = None
    lost_packets: float = 0
    packets: _Count = 0
    lost_percent: float | None = None


class Stream(Struct):
    sender: Summary | None = None
    receiver: Summary | None = None
    udp: Summary | None = None


class CpuUtilization(Struct, frozen=True):
    host_total: float | None = None
    remote_total: float | None = None


class End(Struct, frozen=True):
    streams: list[Stream] = []
    sum: Summary | None = None
    sum_sent: Summary | None = None
    sum_received: Summary | None = None
    sum_bidir_reverse: Summary | None = None
    sum_sent_bidir_reverse: Summary | None = None
    sum_received_bidir_reverse: Summary | None = None
    cpu_utilization_percent: CpuUtilization = CpuUtilization()


class Parameters(Struct):
    protocol: str
    num_streams: _Count
    blksize: _Count | None = None
    omit: float = 0
    duration: float = 0
    bytes: _Count = 0
    blocks: _Count = 0
    reverse: int = 0
    bidir: int = 0
    tos: _Count = 0
    fqrate: float = 0
    target_bitrate: float | None = None


class Start(Struct, frozen=True):
    connected: list[msgspec.Raw] = []
    version: str = ""
    cookie: str | None = None
    accepted_connection: msgspec.Raw = msgspec.Raw()
    target_bitrate: float | None = None
    sock_bufsize: _Count = 0
    tcp_mss: _Count = 0
    test_start: Parameters | None = None


class Document(Struct):
    """A whole run or, with `event` and `data`, one line of a stream."""

    start: Start = Start()
    end: End = End()
    error: str | None = None
    event: str | None = None
    data: msgspec.Raw = msgspec.Raw()


def parse_runs(source: Source) -> tuple[list[Run], list[tuple[int, int]]]:
    """Return the runs in the JSON, and the (start, end) of the plain text around them."""
    segments = list(decode_documents(source, _DOCUMENT_OPENING, Document))
    text_spans = [(0, segments[0].start), *((x.text_start, x.end) for x in segments)]
    documents = _join_events([(segment.start, segment.document) for segment in segments])
    runs = [
        _make_run(position, document)
        for position, document in documents
        # An idle server that is stopped prints a document without a test.
        if document.start.test_start or "the server has terminated" not in (document.error or "")
    ]
    return runs, text_spans


def _join_events(items: list[tuple[int, Document | None]]) -> Iterator[tuple[int, Document]]:
    """Yield a document per run. That of a damaged run lacks `end`."""
    pending: tuple[int, Document] | None = None
    for position, item in items:
        if pending and item and item.event in (None, "start"):
            yield pending
            pending = None
        if item and item.event is None:
            yield position, item
            continue
        pending = pending or (position, Document())
        if item:
            _apply_event(pending[1], item)
        if not item or item.event == "end":
            yield pending
            pending = None
    if pending:
        yield pending


def _apply_event(document: Document, event: Document) -> None:
    try:
        if event.event == "start":
            document.start = msgspec.json.decode(event.data, type=Start, strict=False)
        elif event.event == "end":
            document.end = msgspec.json.decode(event.data, type=End, strict=False)
        elif event.event == "error":
            document.error = msgspec.json.decode(event.data, type=str)
    except msgspec.DecodeError as error:
        document.error = str(error)


def _make_run(position: int, document: Document) -> Run:
    start, end, parameters = document.start, document.end, document.start.test_start
    run = Run(position, version=start.version.removeprefix("iperf ") or None)
    if parameters:
        run.protocol, run.stream_count = parameters.protocol, parameters.num_streams
        run.message_bytes = parameters.blksize
    if document.error or not parameters:
        run.failure = append_quote(TRUNCATED, document.error or "")
        return run
    run.is_server = bool(start.accepted_connection)
    target = parameters.target_bitrate
    run.target_bits_per_second = start.target_bitrate if target is None else target
    is_timed = not parameters.bytes and not parameters.blocks
    run.options = {
        "t": parameters.duration * is_timed,
        "n": parameters.bytes,
        "k": parameters.blocks,
        "O": parameters.omit,
        "S": parameters.tos,
        "w": start.sock_bufsize,
        "M": start.tcp_mss,
        "-fq-rate": parameters.fqrate,
    }
    min_seconds = _MIN_DURATION_SHARE * run.options["t"]
    cpu = end.cpu_utilization_percent
    for direction, (sent, received, mixed) in _get_summaries(start, parameters, end).items():
        durations = [each.seconds or 0 for each in (sent, received, mixed) if each]
        if max(durations, default=0) <= min_seconds:
            run.failure = TRUNCATED
            return run
        if sent and received:
            check_durations(run, durations[0], durations[1])
        run.values[direction] = _get_values(run, direction, sent, received, mixed)
        run.values[direction] |= make_cpu_values(cpu.host_total, cpu.remote_total, run)
    # The cookie is common to the client's and the server's document of one run.
    rates = [values.get("throughput") for values in run.values.values()]
    run.identity = (start.cookie, *rates)
    return run


def _get_summaries(
    start: Start, parameters: Parameters, end: End
) -> dict[str, tuple[Summary | None, ...]]:
    """Return the sender's, the receiver's and the mixed UDP summary of each direction."""
    count = parameters.num_streams
    first = (end.sum_sent, end.sum_received, end.sum)
    second = (end.sum_sent_bidir_reverse, end.sum_received_bidir_reverse, end.sum_bidir_reverse)
    if any(second):
        return dict(zip(BIDIRECTIONAL, (first, second), strict=True))
    if not parameters.bidir and len(start.connected) != 2 * count:
        return {"reverse" if parameters.reverse else "forward": first}
    # Before 3.11 both directions have the same keys, so add up the streams, which are in order.
    streams = end.streams if len(end.streams) == 2 * count else []
    return {
        direction: tuple(
            _add_summaries([getattr(stream, role) for stream in members])
            for role in ("sender", "receiver", "udp")
        )
        for direction, members in zip(
            BIDIRECTIONAL, (streams[:count], streams[count:]), strict=True
        )
    }


def _add_summaries(summaries: list[Summary | None]) -> Summary | None:
    members = [each for each in summaries if each]
    if not members:
        return None
    packet_count = sum(each.packets for each in members)
    retransmits = [each.retransmits for each in members if each.retransmits is not None]
    return Summary(
        members[0].seconds,
        sum(map(_get_bits_per_second, members)),
        sum(retransmits) if retransmits else None,
        sum(each.jitter_ms or 0 for each in members) / len(members),
        lost_percent=100 * sum(each.lost_packets for each in members) / (packet_count or math.nan),
    )


def _get_bits_per_second(summary: Summary) -> float:
    return math.nan if summary.bits_per_second is None else summary.bits_per_second


def _get_values(
    run: Run, direction: str, sent: Summary | None, received: Summary | None, mixed: Summary | None
) -> Values:
    # A server knows only its own side, and prints zeros for the other.
    knows_sender = not run.is_server or direction.endswith("reverse")
    knows_receiver = not run.is_server or direction.endswith("forward")
    values = {}
    if knows_receiver and (received or not mixed):
        values["throughput"] = _get_bits_per_second(received) / 1e6 if received else math.nan
    if knows_sender and (sent := sent or mixed):
        values["send_throughput"] = _get_bits_per_second(sent) / 1e6
        if sent.retransmits is not None and 0 <= sent.retransmits < _MAX_RETRANSMITS:
            values["retransmits"] = sent.retransmits
    if knows_receiver and run.protocol == "UDP" and (loss := received or mixed):
        if loss.lost_percent is not None:
            values["lost"] = loss.lost_percent
        if loss.jitter_ms:
            values["jitter"] = 1000 * loss.jitter_ms
    return values
