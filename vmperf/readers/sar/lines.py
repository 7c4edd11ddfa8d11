"""Classify the lines of a report: banners, headers, rows, averages, and what is not sar's."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from vmperf.readers.sar import dates, findings, tokenizer
from vmperf.readers.sar.intervals import convert_to_24_hours
from vmperf.readers.sar.layouts import COLUMN_NAMES, Layout, parse_layout
from vmperf.readers.sar.samples import Samples

_HALF_DAY = tokenizer.AM | tokenizer.PM
_EVENT = re.compile(r"\S+ (?:[^\d\s]\S* ){0,2}?(COM|LINUX RESTART)\b")
_ZONE = re.compile(r"[A-Z]{3,5}|[-+]\d\d(\d\d)?")


class Header(NamedTuple):
    """A distinct header line. `layout` is None for a table that is not sar's."""

    layout: Layout | None
    clock_width: int  # the number of tokens before the first column
    has_am_pm: bool
    has_zone: bool


class Rows(NamedTuple):
    """The valid rows under one header. `indexes` are into the arrays of `Lines`."""

    layout: Layout
    indexes: np.ndarray
    items: np.ndarray
    values: np.ndarray


class Lines:
    """Arrays with an entry for each line that is not blank.

    `header_ids` is the index in `headers` of the header above a line, or -1. Recording 0 is what
    precedes the first banner. `is_last` marks where sar's output ends or is interrupted.
    """

    def __init__(self, samples: Samples, tokens: tokenizer.Tokens) -> None:
        self.tokens = tokens
        self.flags = tokens.line_flags
        first_codes = tokens.codes.take(tokens.starts)
        self.first_flags = tokens.flags.take(first_codes)
        self.second_flags = tokens.flags.take(tokens.codes.take(tokens.starts + 1, mode="clip"))
        self.clocks = convert_to_24_hours(
            tokens.clocks.take(first_codes), self.second_flags & _HALF_DAY
        )

        is_complete = np.ones(len(first_codes), bool)
        is_complete[-1] = tokens.is_terminated
        is_banner = self._find_banners(is_complete)
        self.recordings = is_banner.cumsum(dtype=np.int32)
        is_timed = self.clocks >= 0
        is_partial_row = is_timed & (is_banner | ~is_complete)
        samples.report(findings.TRUNCATED_ROW, tokens.line_numbers[is_partial_row])
        is_timed &= ~is_partial_row

        is_event = np.zeros(len(first_codes), bool)
        self.is_restart = is_event.copy()
        for line in (is_timed & (self.flags & tokenizer.EVENT > 0)).nonzero()[0].tolist():
            if event := _EVENT.match(" ".join(tokens.get_line_tokens(line))):
                is_event[line], self.is_restart[line] = True, event[1] != "COM"
        is_timed &= ~is_event
        has_number = self.flags & tokenizer.NUMBER > 0
        self.is_row = is_timed & has_number

        own_ids = self._find_headers((is_timed & ~has_number).nonzero()[0])
        self.is_header = own_ids >= 0
        self.is_average = (self.first_flags & tokenizer.AVERAGE > 0) & has_number & is_complete
        ends_table = self.is_header | self.is_average | self.is_restart | is_banner
        self.header_ids = own_ids[np.maximum.accumulate(np.arange(len(own_ids)) * ends_table)]
        is_sar_line = self.is_row | self.is_header | self.is_average | is_event
        self.is_last = np.append(~is_sar_line[1:], True)
        is_label = self.first_flags & (tokenizer.LABEL | tokenizer.AVERAGE) > 0
        self.is_untimed = (self.clocks < 0) & ~is_banner & ~is_label & is_complete

    def is_mostly_numeric(self, lines: np.ndarray) -> np.ndarray:
        """Return which of `lines` resemble rows rather than remarks."""
        flags = (self.tokens.flags[self.tokens.get_line_codes(line)] for line in lines.tolist())
        number_counts = np.array([np.count_nonzero(x & tokenizer.NUMBER) for x in flags], int)
        return 2 * number_counts >= self.tokens.counts[lines]

    def get_banner_indexes(self) -> np.ndarray:
        return self.recordings.searchsorted(np.arange(1, len(self.banners) + 1, dtype=np.int32))

    def get_locale_hints(self) -> list[dates.LocaleHints]:
        """Return the hints for each banner."""
        starts = self.get_banner_indexes()

        def find_in_recordings(is_found: np.ndarray) -> list[bool]:
            return np.logical_or.reduceat(is_found, starts).tolist()

        def find_in_headers(field: str) -> list[bool]:
            is_set = np.array([getattr(header, field) for header in self.headers] + [False])
            return find_in_recordings(is_set[self.header_ids])

        is_row = self.is_row & (self.header_ids >= 0)
        has_commas = find_in_recordings(is_row & (self.flags & tokenizer.DECIMAL_COMMA > 0))
        language = np.bitwise_or.reduceat(self.first_flags | self.second_flags, starts)
        # German or Japanese beside a date with slashes shows that the date has another locale.
        is_one_locale = language & tokenizer.NO_SLASHES == 0
        return list(
            map(
                dates.LocaleHints,
                find_in_headers("has_am_pm"),
                find_in_headers("has_zone"),
                (is_one_locale & np.array(has_commas, bool)).tolist(),
                (is_one_locale & (language & tokenizer.DAY_FIRST > 0)).tolist(),
            )
        )

    def _find_banners(self, is_complete: np.ndarray) -> np.ndarray:
        # A banner need not start its line: it can follow the partial row of a killed run.
        self.banners = []
        is_banner = np.zeros(len(is_complete), bool)
        for line in ((self.flags & tokenizer.LINUX > 0) & is_complete).nonzero()[0].tolist():
            text = " ".join(self.tokens.get_line_tokens(line))
            if banner := dates.parse_banner(text, int(self.tokens.line_numbers[line])):
                self.banners.append(banner)
                is_banner[line] = True
        return is_banner

    def _find_headers(self, candidates: np.ndarray) -> np.ndarray:
        """Return, for each line that is a header, its index in `headers`; -1 for other lines."""
        known: dict[Header, int] = {}
        header_ids = np.full(len(self.clocks), -1, np.int32)
        widths = self.tokens.counts[candidates] - 1
        for width in sorted(set(pd.unique(widths).tolist()) - {0}):
            lines = candidates[widths == width]
            codes = self.tokens.get_columns(lines, 1, width)
            keys = pa.Array.from_buffers(
                pa.binary(codes[0].nbytes), len(codes), [None, pa.py_buffer(codes)]
            ).dictionary_encode()
            distinct = [np.frombuffer(key, codes.dtype) for key in keys.dictionary.to_pylist()]
            headers = map(self._parse_header, distinct)
            ids = [known.setdefault(header, len(known)) if header else -1 for header in headers]
            header_ids[lines] = np.array(ids)[keys.indices.to_numpy()]
        self.headers = list(known)
        return header_ids

    def _parse_header(self, codes: np.ndarray) -> Header | None:
        """Parse the tokens after the time. Return None for a remark that starts with a time."""
        names = self.tokens.decode(codes)
        has_half_day = bool(self.tokens.flags[codes[0]] & _HALF_DAY)
        zone = "".join(names[has_half_day:][:1])
        has_zone = zone not in COLUMN_NAMES and bool(_ZONE.fullmatch(zone))
        columns = names[has_half_day + has_zone :]
        layout = parse_layout(columns)
        column_count = sum(x in COLUMN_NAMES or "%" in x or x.endswith("/s") for x in columns)
        if 2 * column_count <= len(columns) and not (layout and layout.section == "interrupts"):
            return None
        return Header(layout, 1 + has_half_day + has_zone, names[0] in ("AM", "PM"), has_zone)
