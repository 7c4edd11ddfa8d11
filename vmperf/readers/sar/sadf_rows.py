"""Read `sadf -d`: rows with semicolons under a header, or with `-h` a whole sample on each line."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from vmperf.readers.sar import findings
from vmperf.readers.sar.collector import Collector, RowKey
from vmperf.readers.sar.layouts import (
    COLUMN_NAMES,
    VALUE_COLUMNS,
    Layout,
    get_section,
    get_unit,
    parse_layout,
)
from vmperf.readers.sar.samples import Samples

HEADER = "# hostname;interval;timestamp;"
_REPEAT_MARKER = "[...]"
_PER_CPU_METRICS = ("CPU*",)
_USB_HEADER = "manufact;product;BUS;idvendor;idprod;maxpower"
_USB_ROW = "BUS;idvendor;idprod;maxpower;manufact;product"
_INTEGER_ITEM_COLUMNS = ("CPU", "TTY", "FAN", "TEMP", "IN", "BAT", "BUS")


class _Group(NamedTuple):
    """One table's columns within a wide header."""

    names: list[str]
    is_repeated: bool


def parse_rows(samples: Samples, text: str) -> None:
    """Add the tables of `text` to `samples`."""
    _Reader(samples, "CPU*" in text).read_text(text)


class _Reader:
    def __init__(self, samples: Samples, needs_cpus: bool) -> None:
        self.samples = samples
        self.collector = Collector(samples)
        self.groups: list[_Group] = []
        self.layouts: list[Layout | None] = []
        self.splits: dict[str, list[tuple[int, int, int]] | None] = {}
        self.sections_since_restart: set[str] = set()
        self.needs_cpus = needs_cpus
        self.cpus: dict[RowKey, dict[str, None]] = {}

    def read_text(self, text: str) -> None:
        *lines, unterminated = text.split("\n")
        for line_number, line in enumerate(lines, 1):
            if HEADER in line:
                before, _, names = line.partition(HEADER)
                self.samples.report(findings.TRUNCATED_ROW, [line_number] if ";" in before else [])
                self._start_table(names)
                continue
            fields = line.strip().split(";")
            key = self.collector.parse_key(line_number, fields)
            if key and fields[3].startswith("LINUX-RESTART"):
                self.sections_since_restart.clear()
            elif key and key.interval >= 0:
                self._read_line(line_number, key, fields[3:])
        self.samples.report(findings.TRUNCATED_ROW, [len(lines) + 1] if ";" in unterminated else [])
        self.collector.flush_tables()

    def _start_table(self, names: str) -> None:
        self.groups = list(_split_header(names.strip().rstrip(";").replace(_USB_HEADER, _USB_ROW)))
        self.layouts = [parse_layout(group.names) for group in self.groups]
        self.splits.clear()
        # Within one export, a table only comes again after a restart.
        if any(layout and layout.section in self.sections_since_restart for layout in self.layouts):
            self.sections_since_restart.clear()
            self.collector.start_recording()

    def _read_line(self, line: int, key: RowKey, fields: list[str]) -> None:
        if not self.groups:
            self.samples.report(findings.MISSING_HEADER, [line])
        elif len(self.groups) == 1 and not self.groups[0].is_repeated:
            self._read_row(line, key, self.layouts[0], fields)
        else:
            shape = "".join(map(_classify_field, fields))
            if shape not in self.splits:
                self.splits[shape] = self._split_wide_line(line, shape)
            self.samples.report(
                findings.MALFORMED_ROW, [line] if self.splits[shape] is None else []
            )
            for group, start, end in self.splits[shape] or []:
                self._read_row(line, key, self.layouts[group], fields[start:end])

    def _split_wide_line(self, line: int, shape: str) -> list[tuple[int, int, int]] | None:
        """Return the group, start and end of each row in a wide line, or None if none fits."""
        greedy, lazy = (
            re.fullmatch(_make_line_pattern(self.groups, mark), shape) for mark in ("", "?")
        )
        if not greedy or not lazy:
            return None
        if greedy.groups() != lazy.groups():
            raise self.samples.source.make_error(
                "the line does not show where one table ends and the next starts. "
                "Export with sadf -d, without -h.",
                line,
            )
        rows = []
        for index in range(len(self.groups)):
            start, end = greedy.span(f"all{index}")
            width = len(greedy[f"first{index}"] or "x")
            rows += [(index, first, first + width) for first in range(start, end, width)]
        return rows

    def _read_row(self, line: int, key: RowKey, layout: Layout | None, fields: list[str]) -> None:
        if layout is None:
            return self.samples.report(findings.UNKNOWN_TABLE, [line])
        if layout.section == "cpu" and self.needs_cpus:
            cpu = "all" if fields[0] in ("-1", "all") else f"CPU{fields[0]}"
            self.cpus.setdefault(key, {})[cpu] = None
        is_per_cpu = layout.metrics == _PER_CPU_METRICS
        if len(fields) < layout.width or (any(fields[layout.width :]) and not is_per_cpu):
            return self.samples.report(findings.MALFORMED_ROW, [line])
        texts = fields[1:] if is_per_cpu else [fields[index] for index in layout.value_indexes]
        try:
            values = [float(text.replace(",", ".")) for text in texts]
        except ValueError:
            return self.samples.report(findings.MALFORMED_ROW, [line])
        item = ":".join([fields[index] for index in layout.item_indexes])
        item = "all" if item in ("", "-1") else item
        metrics = self._get_cpu_columns(line, key, values) if is_per_cpu else layout.metrics
        if metrics:
            self.sections_since_restart.add(layout.section)
            self.collector.add_row(line, key, layout.section, item, metrics, values)

    def _get_cpu_columns(self, line: int, key: RowKey, values: list[float]) -> tuple[str, ...]:
        """Return the columns that CPU* stands for: the online CPUs among those that -P chose."""
        total, *parts = values
        if key not in self.cpus and (
            not parts or (total and math.isclose(total, sum(parts), rel_tol=0.01))
        ):
            self.cpus[key] = dict.fromkeys(["all", *(f"CPU{index}" for index in range(len(parts)))])
            self.samples.report(findings.ASSUMED_CPUS, [line])
        names = tuple(self.cpus.setdefault(key, {}))
        if len(names) == len(values) or (not parts and names[:1] == ("all",)):
            return names[: len(values)]
        self.samples.report(findings.UNKNOWN_CPUS, [line])
        return ()


def _split_header(header: str) -> Iterator[_Group]:
    names: list[str] = []
    for field in header.split(";"):
        name = field.removesuffix(_REPEAT_MARKER)
        section = get_section("-", names[0]) if names else None
        if section and name in COLUMN_NAMES and name not in VALUE_COLUMNS[section]:
            yield _Group(names, False)
            names = []
        names.append(name)
        if name != field:
            yield _Group(names, True)
            names = []
    if names:
        yield _Group(names, False)


def _classify_field(field: str) -> str:
    """Return i for an integer, f for a fraction, t for text."""
    integer, mark, decimals = field.removeprefix("-").replace(",", ".").partition(".")
    return "t" if not (integer + decimals).isdigit() else "f" if mark else "i"


def _make_line_pattern(groups: list[_Group], quantifier_suffix: str) -> str:
    parts = []
    for index, group in enumerate(groups):
        row = "".join(_get_field_pattern(name) for name in group.names)
        rows = f"(?P<first{index}>{row})"
        if group.names[-1] == "CPU*":
            rows = f"(?P<first{index}>[it](?P<cpus{index}>f+{quantifier_suffix}))"
            row = f"[it](?P=cpus{index})"
        if group.is_repeated:
            # Some CPU is always online, but a machine may have no fan or serial line.
            optional = "" if group.names[0] == "CPU" else f"?{quantifier_suffix}"
            rows = f"(?:{rows}(?:{row})*{quantifier_suffix}){optional}"
        parts.append(f"(?P<all{index}>{rows})")
    return "".join(parts)


def _get_field_pattern(name: str) -> str:
    if name in _INTEGER_ITEM_COLUMNS:
        return "i"
    if name in ("INTR", "idvendor", "idprod"):
        return "[it]"
    if name in ("manufact", "product", "DEVICE", "status"):
        return "."
    if name in ("DEV", "IFACE", "FILESYSTEM", "MOUNTPOINT", "FCHOST"):
        return "t"
    return "f" if get_unit(name).endswith("/s") else "[if]"
