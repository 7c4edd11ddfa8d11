"""Read `sadf -p`: a value on each line, with its item and column but not its table."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from vmperf.readers.sar import findings
from vmperf.readers.sar.collector import TIMESTAMP, Collector, RowKey
from vmperf.readers.sar.layouts import (
    DESCRIPTION_COLUMNS,
    ITEM_COLUMNS,
    USB_ID_COLUMNS,
    VALUE_COLUMNS,
    get_section,
)
from vmperf.readers.sar.samples import Samples

LINE = re.compile(rf"\t-?\d+\t(?:{TIMESTAMP})\t[^\t\n]+\t")
_ITEM_PREFIX = re.compile(r"(?:cpu|ttyS|fan|temp|in|bus|bat|BAT|i)0*(?=\d+$)")
_ALIASES = {"kbshared": "kbshmem"}  # sysstat 12.7.9
_DEVICE_NAME_COLUMNS = ("DEV", "IFACE", "FILESYSTEM", "FCHOST")


class _Value(NamedTuple):
    key: RowKey
    section: str
    item: str
    line: int
    metric: str
    value: float


def parse_values(samples: Samples) -> None:
    """Add the tables of `samples.source` to `samples`."""
    collector = Collector(samples)
    for (key, section, item), group in groupby(
        _parse_lines(collector), key=lambda value: value[:3]
    ):
        values = list(group)
        row: dict[str, float] = {}
        for each in values:
            if each.metric not in row:
                row[each.metric] = each.value
            elif row[each.metric] != each.value:
                samples.report(findings.CONFLICTING_VALUE, [each.line])
        collector.add_row(values[0].line, key, section, item, tuple(row), row.values())
    collector.flush_tables()


def _parse_lines(collector: Collector) -> Iterator[_Value]:
    samples = collector.samples
    *lines, unterminated = samples.source.text.split("\n")
    sections_by_column: dict[tuple[bool, str], list[str]] = {}
    usb_ids: dict[str, str] = {}
    section = ""
    for line_number, line in enumerate(lines, 1):
        fields = line.strip().split("\t")
        key = collector.parse_key(line_number, fields)
        if key is None or key.interval < 0:
            continue
        try:
            item, metric, *texts = fields[3:]
            if metric in USB_ID_COLUMNS or metric in DESCRIPTION_COLUMNS:
                usb_ids[metric] = "".join(texts)
                continue
            (text,) = texts
            value = float(text.replace(",", "."))
        except ValueError:
            samples.report(findings.MALFORMED_ROW, [line_number])
            continue
        metric = metric.upper() if metric.startswith("cpu") else _ALIASES.get(metric, metric)
        column = (item != "-", metric)
        if column not in sections_by_column:
            sections_by_column[column] = _find_sections(*column)
        # retrans/s is in two tables; it belongs to that of the line before.
        if section not in sections_by_column[column]:
            if len(sections_by_column[column]) != 1:
                samples.report(findings.UNKNOWN_TABLE, [line_number])
                continue
            section = sections_by_column[column][0]
        if ITEM_COLUMNS[section] not in _DEVICE_NAME_COLUMNS and (
            prefix := _ITEM_PREFIX.match(item)
        ):
            item = item[prefix.end() :]
        if section == "usb":
            item = ":".join([item, *(usb_ids.pop(name, "?") for name in USB_ID_COLUMNS)])
        yield _Value(key, section, "all" if item == "-" else item, line_number, metric, value)
    samples.report(findings.TRUNCATED_ROW, [len(lines) + 1] if "\t" in unterminated else [])


def _find_sections(has_item: bool, metric: str) -> list[str]:
    return [
        section
        for section, item_column in ITEM_COLUMNS.items()
        if (item_column != "-") == has_item
        and (metric in VALUE_COLUMNS[section] or get_section(item_column, metric) == section)
    ]
