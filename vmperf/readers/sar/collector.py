"""Collect the rows of sadf's exports, which each carry their own host, time and interval."""

import calendar
import datetime
import re
from array import array
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vmperf.readers.sar import findings
from vmperf.readers.sar.samples import Samples, Table

# Whatever zone follows the time, it is the file's own clock.
TIMESTAMP = r"(\d{4})-(\d\d)-(\d\d)\s(\d\d)[-:](\d\d)[-:](\d\d)(?:[^\S\t][-+\w]+)?|\d{9,10}"
_TIMESTAMP = re.compile(TIMESTAMP)


class RowKey(NamedTuple):
    host: str
    time: int
    interval: int


def parse_row_key(host: str, interval: str, timestamp: str) -> RowKey | None:
    """Return None if these are not the first fields of a row."""
    match = _TIMESTAMP.fullmatch(timestamp)
    # An interval of decades shows that sadf misread its file, and that the rates are wrong too.
    if not match or not re.fullmatch(r"-?\d{1,9}", interval):
        return None
    if not match[1]:
        return RowKey(host, int(timestamp), int(interval))
    try:
        time = datetime.datetime(*map(int, match.groups()))  # type: ignore[arg-type]
    except ValueError:
        return None
    return RowKey(host, calendar.timegm(time.timetuple()), int(interval))


class Collector:
    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self._key_fields: list[str] = []
        self._key: RowKey | None = None
        self._recordings: dict[str, int] = {}
        self._tables: dict[tuple[str, tuple[str, ...]], tuple[array[int], array[float]]] = {}

    def start_recording(self) -> None:
        self._recordings.clear()

    def parse_key(self, line: int, fields: list[str]) -> RowKey | None:
        """Return the key of a row, comment or restart. Reports a line that only resembles one."""
        if len(fields) < 2:
            return None
        if len(fields) > 3 and fields[:3] != self._key_fields:
            self._key_fields, self._key = fields[:3], parse_row_key(*fields[:3])
        if len(fields) > 3 and self._key:
            return self._key
        has_interval = len(fields) > 3 and fields[1].isdigit() and not fields[0].isdigit()
        if has_interval or fields[0] in self._recordings:
            self.samples.report(findings.MALFORMED_ROW, [line])
        return None

    def add_row(
        self,
        line: int,
        key: RowKey,
        section: str,
        item: str,
        metrics: tuple[str, ...],
        values: Iterable[float],
    ) -> None:
        if key.host not in self._recordings:
            self._recordings[key.host] = self.samples.add_recording(key.host)
        if (section, metrics) not in self._tables:
            self._tables[section, metrics] = array("q"), array("d")
        row_labels, numbers = self._tables[section, metrics]
        recording = self._recordings[key.host]
        row_labels.extend(
            (line, recording, key.time, key.interval, self.samples.get_item_code(item))
        )
        numbers.extend(values)

    def flush_tables(self) -> None:
        for (section, metrics), (row_labels, numbers) in self._tables.items():
            lines, recordings, times, seconds, items = np.asarray(row_labels).reshape(-1, 5).T
            values = np.asarray(numbers).reshape(-1, len(metrics))
            is_undefined = ~np.isfinite(values)
            values[is_undefined] = np.nan
            self.samples.report(findings.UNDEFINED_VALUE, lines[is_undefined.any(axis=1)])
            intervals = np.where(seconds > 0, seconds, np.nan)
            self.samples.tables.append(
                Table(section, metrics, lines, recordings, times, intervals, items, values.T)
            )
