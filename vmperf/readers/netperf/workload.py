"""The workload of a netperf result: its test, its sizes and its options."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from vmperf.readers.logs import NO_OPTIONS, split_options
from vmperf.readers.netperf.banner import KINDS, Banner
from vmperf.readers.netperf.selected import Fields

CONDITIONS = ("test", "request_bytes", "response_bytes", "message_bytes", "burst")
TRANSACTIONS = "Trans/s"
BITS_PER_UNIT = {
    "10^3bits/s": 10**3,
    "10^6bits/s": 10**6,
    "10^9bits/s": 10**9,
    "Bytes/s": 8,
    "KBytes/s": 8 * 2**10,
    "MBytes/s": 8 * 2**20,
    "GBytes/s": 8 * 2**30,
}
SERIAL_KINDS = {"CRR", "TRR", "CC"}  # one transaction at a time, whatever the burst

_UNIT_BY_FORMAT = dict(zip("kmgBKMGbu", [*BITS_PER_UNIT, "10^0bits/s", "Usec/s"], strict=True))
_STREAM_KINDS = {"STREAM", "STREAM_MANY", "MAERTS", "SENDFILE"}
_SIZE = re.compile(r"(\d{1,12})([kmgKMG]?)")
_SIZE_FACTORS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "K": 2**10, "M": 2**20, "G": 2**30}
_GLOBAL_LETTERS_WITH_VALUE = "AabBDfFHiIkKlLnOoPpsTtvWwyYZ"
_TEST_LETTERS_WITH_VALUE = "bdeGHijKlLmMpPrRsStTuwW"
# Linux's defaults for TCP, then for UDP and SCTP. They differ between a host's kernel and a
# guest's without any option, so they are left out of `options`.
_DATAGRAM_DEFAULTS = ("212992", "229376", "124928")
_SEND_DEFAULTS = ("16384", *_DATAGRAM_DEFAULTS)
_RECEIVE_DEFAULTS = ("131072", "87380", *_DATAGRAM_DEFAULTS)
_SOCKETS = {
    "LSS_SIZE": ("local send", _SEND_DEFAULTS),
    "LSR_SIZE": ("local receive", _RECEIVE_DEFAULTS),
    "RSS_SIZE": ("remote send", _SEND_DEFAULTS),
    "RSR_SIZE": ("remote receive", _RECEIVE_DEFAULTS),
}
# The fields that determine a workload. Repeats have the same values in them.
_WORKLOAD_FIELDS = (
    *(
        "shape",
        "message_size",
        "sender_socket",
        "receiver_socket",
        "remote_receive_socket",
        *_SOCKETS,
    ),
    *("COMMAND_LINE", "PROTOCOL", "DIRECTION", "THROUGHPUT_UNITS", "BURST_SIZE"),
    *("REQUEST_SIZE", "RESPONSE_SIZE", "LOCAL_SEND_SIZE", "REMOTE_SEND_SIZE"),
)


class Workload(NamedTuple):
    """None is what the output does not state, or what does not apply to the test."""

    label_values: tuple[Any, ...]  # of CONDITIONS, then `options`
    kind: str | None
    is_stream: bool
    unit: str | None  # of THROUGHPUT
    burst: int | None
    transaction_bytes: int | None
    duration_seconds: int | None  # requested with -l

    def get_labels(self, metric: str | None = None) -> dict[str, Any]:
        """Return the labels of a diagnostic about this workload, or about one of its metrics."""
        labels = zip(("metric", *CONDITIONS), (metric, *self.label_values), strict=False)
        return {name: value for name, value in labels if value is not None}


def infer_workload(banner: Banner, fields: Fields) -> Workload:
    """Return the workload of a result, from its banner and the fields that describe it."""
    rate = fields.get("TRANSACTION_RATE")
    # A stream test prints the dummy rate 1.000.
    has_dummy_rate = None if rate is None else rate == "1.000"
    return _build_workload(banner, has_dummy_rate, *map(fields.get, _WORKLOAD_FIELDS))


@lru_cache(maxsize=256)
def _build_workload(banner: Banner, has_dummy_rate: bool | None, *texts: str | None) -> Workload:
    fields = {name: x for name, x in zip(_WORKLOAD_FIELDS, texts, strict=True) if x is not None}
    if "COMMAND_LINE" in fields:
        fields = _parse_command_line(fields["COMMAND_LINE"]) | fields
    unit, shape = fields.get("THROUGHPUT_UNITS"), fields.get("shape")
    kind = banner.kind or KINDS.get(fields.get("DIRECTION", ""))
    if shape and kind and (shape == "exchange") == (kind in _STREAM_KINDS):
        kind = None  # the banner is that of another run, whose table is missing
    request, response = (_parse_size(fields.get(x)) for x in ("REQUEST_SIZE", "RESPONSE_SIZE"))
    if kind or shape:
        is_stream = kind in _STREAM_KINDS if kind else shape != "exchange"
    elif has_dummy_rate is not None:
        is_stream = has_dummy_rate
    else:
        is_stream = unit in BITS_PER_UNIT and not request
    if unit is None and "format" in fields:
        default_unit = "10^6bits/s" if is_stream else TRANSACTIONS
        unit = _UNIT_BY_FORMAT.get(fields["format"], default_unit if kind else None)
    is_omni = banner.protocol == "OMNI"
    protocol = fields.get("PROTOCOL") or (None if is_omni else banner.protocol)
    protocol = protocol or fields.get("default_protocol", "OMNI")
    test = f"{protocol}_{kind}" if kind else "OMNI" if is_omni else None
    message_bytes = burst = None
    if is_stream:
        request = response = None
        sender = "REMOTE_SEND_SIZE" if kind == "MAERTS" else "LOCAL_SEND_SIZE"
        message_bytes = _parse_size(fields.get("message_size") or fields.get(sender)) or None
    else:
        burst = 0 if kind in SERIAL_KINDS else banner.burst if kind else None
        if burst is None and "BURST_SIZE" in fields:
            burst = _parse_size(fields["BURST_SIZE"]) or 0
    options = _format_options(banner, fields, is_stream, kind)
    return Workload(
        (test, request, response, message_bytes, burst, options),
        kind,
        is_stream,
        unit,
        burst,
        None if request is None or response is None else request + response,
        _parse_size(fields.get("duration")),
    )


def _format_options(banner: Banner, fields: Fields, is_stream: bool, kind: str | None) -> str:
    options = {*banner.options, *filter(None, fields.get("options", "").split("\n"))}
    if sizes := _get_socket_sizes(fields, is_stream, kind):
        # The sizes in effect replace those requested on the command line.
        options = {option for option in options if not option.startswith(("-s", "-S"))}
        options |= {
            f"{name} socket size {sizes[selector]}"
            for selector, (name, defaults) in _SOCKETS.items()
            if sizes.get(selector, defaults[0]) not in defaults
        }
    return ", ".join(sorted(options)) or NO_OPTIONS


def _get_socket_sizes(fields: Fields, is_stream: bool, kind: str | None) -> Fields:
    """Return the initial sizes of the sockets that carry the test's data, by selector."""
    sizes = {selector: fields[selector] for selector in _SOCKETS if selector in fields}
    if is_stream:
        selectors = ("RSS_SIZE", "LSR_SIZE") if kind == "MAERTS" else ("LSS_SIZE", "RSR_SIZE")
        if "sender_socket" in fields:
            sizes = {selectors[0]: fields["sender_socket"], selectors[1]: fields["receiver_socket"]}
        return {selector: sizes[selector] for selector in selectors if selector in sizes}
    if printed := fields.get("remote_receive_socket"):
        # The row has no terminator, so the start of a default size is that size, truncated.
        complete_sizes = [size for size in _RECEIVE_DEFAULTS if size.startswith(printed)]
        sizes["RSR_SIZE"] = [*complete_sizes, printed][0]
    return sizes


def _parse_size(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) < 19 else None


def _parse_command_line(line: str) -> Fields:
    """Return what the selector COMMAND_LINE states, as fields."""
    global_part, _, test_part = line.strip('"').partition(" -- ")
    global_options = dict(split_options(global_part.split(), _GLOBAL_LETTERS_WITH_VALUE))
    test_options = dict(split_options(test_part.split(), _TEST_LETTERS_WITH_VALUE))
    # Socket sizes, TCP_CORK, segment size and congestion control; then pacing.
    options = [f"-{x} {test_options[x]}".rstrip() for x in "sSCGK" if x in test_options]
    options += [f"-{x} {global_options[x]}" for x in "bw" if x in global_options]
    fields = {
        "format": global_options.get("f", ""),
        "duration": global_options.get("l", ""),
        "default_protocol": "TCP",
        "BURST_SIZE": test_options.get("b", "0"),
        "options": "\n".join([*options, "nodelay" if "D" in test_options else ""]),
    }
    if "T" in test_options:
        fields["PROTOCOL"] = test_options["T"].upper()
    for letter, selectors in (
        ("r", ("REQUEST_SIZE", "RESPONSE_SIZE")),
        ("m", ("LOCAL_SEND_SIZE", "REMOTE_SEND_SIZE")),
    ):
        sizes = re.split("[,:]", test_options.get(letter, ""))
        # One size after -r applies to both directions; one after -m, to the local side only.
        for selector, size in zip(selectors, sizes * (2 if letter == "r" else 1), strict=False):
            if match := _SIZE.fullmatch(size):
                fields[selector] = str(int(match[1]) * _SIZE_FACTORS[match[2]])
    return fields
