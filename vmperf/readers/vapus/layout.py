"""Find vApus's tables in a text or on a sheet, and parse their cells."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from vmperf.core.diagnostics import Severity
from vmperf.errors import InputError
from vmperf.readers.source import Source
from vmperf.readers.workbook import FormattedNumber, Row, make_row_error, prefix_sheet_name

# Normalized headers: lower case, with the terms of 2.x.
METRIC_HEADERS = {
    "throughput (responses / s)": "throughput",
    "user actions / s": "user_action_rate",
    "avg. response time (ms)": "response_time",
    "max. response time (ms)": "response_time_max",
    "95th percentile of the response times (ms)": "response_time_p95",
    "99th percentile of the response times (ms)": "response_time_p99",
    "avg. delay (ms)": "delay",
    "errors": "errors",
}
_RENAMED_TERMS = {
    "log entries": "requests",
    "log entry": "request",
    "stresstest": "stress test",
    "avg. relay": "avg. delay",
}
_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?")
_CONFIGURATION = re.compile(r",\s*Concurrencies:", re.I)
_PREAMBLE = ("Description:", "Tags:")
_RESULT_ROW_START = re.compile(r"(?i)\d|\[|stress ?test")


@dataclass
class Table:
    """A header with its rows. `titles` is the overview's row above it: settings, then monitors."""

    source: Source
    sheet_name: str | None
    header: list[str]
    titles: list[Any]
    execution: int
    rows: list[Row] = field(default_factory=list)

    def make_error(self, line: int, message: str) -> InputError:
        return make_row_error(self.source, self.sheet_name, line, message)

    def report(
        self, code: str, severity: Severity, message: str, lines: Iterable[int], **labels: Any
    ) -> None:
        """Record the same diagnostic for each of `lines`."""
        message = prefix_sheet_name(self.sheet_name, message)
        for line in lines:
            self.source.report(code, severity, message, line, **labels)


def normalize_header(cell: Any) -> str:
    """Return a header cell in the spelling that all versions are mapped to."""
    text = " ".join(str(cell).lower().split())
    for old, new in _RENAMED_TERMS.items():
        text = text.replace(old, new)
    return text


def get_header_keys(row: list[Any]) -> set[str]:
    """Return the normalized cells of `row` if it has `Concurrency`, as every vApus header does."""
    is_candidate = any(type(cell) is str and cell.lower() == "concurrency" for cell in row)
    return set(map(normalize_header, row)) if is_candidate else set()


def is_step_header(keys: set[str]) -> bool:
    """Return True for a table with a row per step or run, of results or of monitor counters."""
    is_timed = "started at" in keys and bool(keys & {"measured time", "measured time (ms)"})
    return is_timed or "requests processed" in keys


def is_detail_header(keys: set[str]) -> bool:
    """Return True for a table with a row per user action, request or error."""
    return "user action" in keys and bool(keys & {"avg. response time (ms)", "virtual user"})


def parse_number(cell: Any) -> float | None:
    """Return a finite number or None. vApus writes either decimal mark, and never groups digits."""
    if type(cell) is str:
        value = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan
    elif isinstance(cell, FormattedNumber):
        value = cell.value
    else:
        value = cell if isinstance(cell, int | float) else math.nan
    return value if math.isfinite(value) else None


def split_rows(source: Source, separator: str) -> Iterator[Row]:
    """Yield the non-empty rows. vApus quotes nothing, so a quote never spans lines."""
    for line, text in enumerate(source.text.split("\n"), 1):
        try:
            row = [cell.strip() for cell in next(csv.reader([text], delimiter=separator))]
        except csv.Error as error:
            raise source.make_error(f"{error}. Use the file as vApus saved it.", line) from None
        if any(row):
            yield line, row


def find_tables(source: Source, sheet_name: str | None, rows: list[Row]) -> list[Table]:
    """Return the tables of steps among `rows`."""
    indent = min(
        (next(index for index, cell in enumerate(row) if cell != "") for _, row in rows), default=0
    )
    tables: list[Table] = []
    current: Table | None = None
    titles: list[Any] = []
    execution = 0
    for line, row in rows:
        del row[:indent]
        keys = get_header_keys(row)
        if is_step_header(keys):
            execution += sheet_name is None
            current = Table(source, sheet_name, list(map(str, row)), titles, execution)
            tables.append(current)
            titles = []
        elif is_detail_header(keys):
            if tables and not sheet_name:
                message = "skipped a table of user actions, requests or errors."
                source.report("skipped_table", "info", message, line)
            current = None
        elif row[0] in _PREAMBLE:
            execution += row[0] == _PREAMBLE[0]
            current = None
        elif type(row[0]) is str and _CONFIGURATION.search(row[0]):
            current, titles = None, row
        elif current:
            current.rows.append((line, row))
    for table in tables:
        pad_rows(table)
    return tables


def pad_rows(table: Table, has_samples: bool = False) -> None:
    """Give every row the header's width. In a text, drop what may be truncated."""
    while table.header[-1] == "":
        table.header.pop()
    width = len(table.header)
    source = table.source
    complete_rows = []
    for line, row in table.rows:
        if any(cell != "" for cell in row[width:]):
            raise table.make_error(
                line, f"{len(row)} cells under a header of {width}. Use the file as vApus saved it."
            )
        if len(row) >= width or table.sheet_name:
            complete_rows.append((line, row[:width] + [""] * (width - len(row))))
        elif has_samples:
            table.report("truncated_sample", "warning", "skipped a truncated sample.", [line])
        elif len(row) > 1 or _RESULT_ROW_START.match(row[0]):
            source.report_failed_run("the row has fewer cells than the header: truncated.", line)
        else:
            table.report("skipped_row", "info", "skipped a line of text.", [line])
    table.rows = complete_rows
    if table.rows and not table.sheet_name and source.text[-1].isdigit():
        line, row = table.rows[-1]
        if line == source.get_line_number(len(source.text)):
            message = (
                f"skipped the last value ({table.header[-1]}): the file ends in it, so it may be "
                "truncated. If it is complete, add a line end."
            )
            table.report("truncated_value", "warning", message, [line])
            row[-1] = None
