"""Read `sadf -j`, a sample index a time, so that a damaged one affects no other."""

import json
import re
from collections.abc import Iterator
from typing import Any

from vmperf.readers.sampling import TOTAL_ITEM
from vmperf.readers.sar import findings
from vmperf.readers.sar.collector import Collector, RowKey, parse_row_key
from vmperf.readers.sar.layouts import USB_ID_COLUMNS, VALUE_COLUMNS, get_section
from vmperf.readers.sar.samples import Samples

DOCUMENT = re.compile(r'"file-date"\s*:\s*"')  # iostat and mpstat have "sysstat" too
_HOST = re.compile(r'"nodename"\s*:\s*"([^"]*)"')
_STATISTICS = re.compile(r'"statistics"\s*:\s*\[')
_SAMPLE = re.compile(r'\{\s*"timestamp"')
_SEPARATOR = re.compile(r"[\s,]*")
# Old versions follow the locale. In an object, a true comma never comes before a digit.
_DECIMAL_COMMA = re.compile(r",(?<=\d,)(?=\d+\s*[,}\n])")
_DECODER = json.JSONDecoder(parse_int=float)

_CONTAINERS = ("network", "power-management", "psi")
_SECTIONS = {section: section for section in VALUE_COLUMNS} | {
    "cpu-load": "cpu",
    "cpu-load-all": "cpu",
    "process-and-context-switch": "task",
    "swap-pages": "swapping",
    "serial": "tty",
    "net-dev": "network",
    "net-edev": "network_errors",
    "net-sock": "sockets",
    "net-sock6": "sockets6",
    **{f"net-{name}": name for name in ("nfs", "nfsd", "udp", "udp6")},
    **{f"net-{name}": name for name in ("ip", "icmp", "tcp", "ip6", "icmp6")},
    **{f"net-e{name}": f"{name}_errors" for name in ("ip", "icmp", "tcp", "ip6", "icmp6")},
    "fchosts": "fibre_channel",
    "cpu-frequency": "cpu_frequency",
    "cpu-weighted-frequency": "cpu_frequency",
    "fan-speed": "fan",
    "voltage-input": "voltage",
    "usb-devices": "usb",
    "filesystems": "filesystem",
    "psi-cpu": "pressure_cpu",
    "psi-io": "pressure_io",
    "psi-mem": "pressure_memory",
}
_ITEM_KEYS = (
    *("cpu", "intr", "line", "disk-device", "iface", "fchost", "number", "filesystem"),
    *("mountpoint", "bus_number", *USB_ID_COLUMNS),
)
_DESCRIPTIONS = ("device", "manufact", "product", "status")
# Given beside the disk columns that replaced them.
_OLD_DISK_KEYS = ("rd_sec", "wr_sec", "dc_sec", "avgrq-sz", "avgqu-sz")
_IRREGULAR_KEYS = {
    "kbinact": "inactive",
    "kbshmem": "shared",
    "intr/s": "value",
    "MHz": "frequency",
    "wghMHz": "weighted-frequency",
    "cap/min": "variation",
    "%cap": "percent-capacity",
}
# sar prints these as tables of their timestamp_start.
_NESTED_SECTIONS = {"memory": ("swap", "memory_pages")}


def parse_json(samples: Samples) -> None:
    """Add the tables of `samples.source` to `samples`."""
    text = _DECIMAL_COMMA.sub(".", samples.source.text)
    collector = Collector(samples)
    layouts: dict[tuple[str, ...], _RecordLayout] = {}
    line, counted_position = 1, 0
    starts = [match.end() for match in _STATISTICS.finditer(text)]
    hosts = _HOST.findall(text)
    hosts += [""] * (len(starts) - len(hosts))
    for host, start, end in zip(hosts, starts, [*starts[1:], len(text)], strict=False):
        collector.start_recording()
        for position, sample in _decode_samples(text, start, end):
            line, counted_position = line + text.count("\n", counted_position, position), position
            row_key = _parse_sample_key(host, sample)
            if row_key is None:
                is_last = not _SAMPLE.search(text, position + 1, end)
                finding = findings.TRUNCATED_ROW if is_last else findings.MALFORMED_SAMPLE
                samples.report(finding, [line])
                continue
            for name, record in _iterate_records(sample):
                signature = (name, *record)
                if signature not in layouts:
                    layouts[signature] = _RecordLayout(name, list(record))
                layouts[signature].add_record(collector, line, row_key, record)
    collector.flush_tables()


class _RecordLayout:
    """The section and metric of each key, for records with these keys."""

    def __init__(self, name: str, keys: list[str]) -> None:
        section = _SECTIONS.get(name, "")
        self.item_keys = [key for key in _ITEM_KEYS if key in keys]
        skipped = _ITEM_KEYS + _DESCRIPTIONS + (_OLD_DISK_KEYS if "rkB" in keys else ())
        known = {
            key: (part, metric)
            for part in (section, *_NESTED_SECTIONS.get(section, ()))
            for metric in VALUE_COLUMNS.get(part, [])
            for key in _get_json_keys(metric)
        } | {key: (section, key) for key in keys if get_section("INTR", key) == section}
        self.tables: dict[str, dict[str, str]] = {}
        self.unknown = [f"{name}.{key}" for key in keys if key not in known and key not in skipped]
        for key in keys:
            if key in known and key not in skipped:
                part, metric = known[key]
                self.tables.setdefault(part, {})[metric] = key

    def add_record(
        self, collector: Collector, line: int, row_key: RowKey, record: dict[str, Any]
    ) -> None:
        names = [record[key] for key in self.item_keys]
        item = ":".join(f"{name:.0f}" if type(name) is float else str(name) for name in names)
        for section, keys in self.tables.items():
            values = [record[key] for key in keys.values()]
            numbers = [value if type(value) is float else float("nan") for value in values]
            collector.add_row(line, row_key, section, item or TOTAL_ITEM, tuple(keys), numbers)
        if self.unknown:
            message = (
                f"keys that name no known column were left out: {', '.join(self.unknown)}. "
                "Export with sadf -d."
            )
            collector.samples.report(findings.UNKNOWN_TABLE._replace(message=message), [line])


def _get_json_keys(metric: str) -> list[str]:
    """Return the names that sadf's versions may give to a column."""
    stem = metric.removeprefix("%").removeprefix("kb").removesuffix("/s")
    if pressure := re.fullmatch(r"%([sf])(?:cpu|io|mem)-?(\d*)", metric):
        return [f"{'some' if pressure[1] == 's' else 'full'}_avg{pressure[2]}"]
    keys = [metric, _IRREGULAR_KEYS.get(metric, metric)]
    if metric.startswith("%") and metric not in VALUE_COLUMNS["cpu"]:
        return [*keys, f"{stem}-percent", f"percent-{stem}"]
    return [*keys, stem]


def _decode_samples(text: str, position: int, end: int) -> Iterator[tuple[int, Any]]:
    """Yield the position and content of each list element; None if it cannot be decoded."""
    while True:
        position = _SEPARATOR.match(text, position, end).end()  # type: ignore[union-attr]
        if text.startswith("]", position):
            if not (following := _SAMPLE.search(text, position, end)):
                return
            position = following.start()
        # No sample reaches past the next one's timestamp.
        timestamp_start = text.find('"timestamp"', position, end)
        limit = text.find('"timestamp"', timestamp_start + 1, end) if timestamp_start >= 0 else -1
        try:
            sample, size = _DECODER.raw_decode(text[position : limit if limit >= 0 else end])
        except (ValueError, RecursionError):
            yield position, None
            if not (following := _SAMPLE.search(text, position + 1, end)):
                return
            position = following.start()
            continue
        if sample != {}:  # sadf leaves an empty one for each restart
            yield position, sample
        if not isinstance(sample, dict):
            following = _SAMPLE.search(text, position + 1, end)
            size = (following.start() if following else end) - position
        position += size


def _parse_sample_key(host: str, sample: Any) -> RowKey | None:
    try:
        fields = sample["timestamp"]
        interval = f"{fields.get('interval', 0):.0f}"
        return parse_row_key(host, interval, f"{fields['date']} {fields['time']}")
    except (TypeError, KeyError, ValueError, AttributeError):
        return None


def _iterate_records(sample: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, content in sample.items():
        if name in _CONTAINERS and isinstance(content, dict):
            yield from _iterate_records(content)
        elif name != "timestamp":
            for record in content if isinstance(content, list) else [content]:
                yield name, _flatten_record(record) if isinstance(record, dict) else {name: record}


def _flatten_record(record: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat.update(value if isinstance(value, dict) else {key: value})
    return flat
