"""Find the table in a text file or on a sheet: its separator, its header and its rows."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

from vmperf.core import limits, units
from vmperf.core.labels import resolve_name
from vmperf.errors import InputError
from vmperf.readers.source import Source
from vmperf.readers.table import cells
from vmperf.readers.table.declaration import Declaration
from vmperf.readers.table.headers import (
    apply_unit_row,
    count_filled,
    find_header_index,
    get_header_tests,
)
from vmperf.readers.workbook import Archive, Row, Sheet, Workbook

# Commas follow tabs and semicolons, since they also occur inside numbers. No text contains NUL,
# so that separator reads one column.
_SEPARATORS = "\t;,"
_DECLARED_SEPARATORS = "| "  # without a declaration, logs and prose would pass for tables
_SAMPLE_ROWS = 80
_SAMPLE_CHARACTERS = 2**18
_COMMENT_MARKER = re.compile(r"\A# +")  # gnuplot and numpy write the header as a comment
_FENCE = re.compile(r"^(?:```|~~~).*$", re.M)
_MARKDOWN_RULE = re.compile(r"^[ |:]*+-[- :]*+\|[- |:]*+$", re.M)
_MARKDOWN_TABLE = re.compile(rf"\s*+[^\n|]*+\|.*+\n{_MARKDOWN_RULE.pattern}", re.M)


@dataclass(kw_only=True)
class DetectedTable(Sheet):
    """A header with the rows below it. `separator` is "" on a sheet.

    `title_unit` is the unit in a title above the header, as in `Read latency (us)`.
    """

    header: list[Any]
    header_line: int
    separator: str
    title_unit: str


def find_text_table(
    source: Source, declaration: Declaration, sample_only: bool = False
) -> DetectedTable | None:
    """Return the table in a text file, with only its first rows if `sample_only`."""
    text = _COMMENT_MARKER.sub("", _strip_markdown(source.text), 1)
    sample = text[:_SAMPLE_CHARACTERS]
    header_row = declaration.header_row
    samples: dict[str, list[Row]] = {}
    for separator in _SEPARATORS + (_DECLARED_SEPARATORS if source.options.table else "") + "\0":
        if separator != "\0" and separator not in sample:
            continue
        with suppress(csv.Error):
            rows = _split_rows(sample, separator, strict=False)
            head = list(islice(rows, min(len(sample), _SAMPLE_ROWS + (header_row or 0))))
            samples[separator] = _add_default_header(head) if header_row == 0 else head
    for test, (separator, head) in product(get_header_tests(declaration), samples.items()):
        index = find_header_index(head, test, header_row)
        if index is None or not _is_regular(head[index:], separator):
            continue
        if header_row is None and _is_code_block(sample, head[index][0]):
            continue
        if sample_only:
            return _split_at_header(Sheet(None, head), index, separator)
        all_rows = head[: header_row == 0] + _split_all_rows(source, text, separator)
        return _split_at_header(Sheet(None, all_rows), index, separator)
    return None


def find_workbook_tables(source: Source, declaration: Declaration) -> list[DetectedTable]:
    """Return the tables of the sheets that pass the first header test that any sheet passes."""
    workbook = Workbook(Archive(source))
    header_row = declaration.header_row

    def read_sheet(name: str, max_rows: int | None = None) -> Sheet:
        sheet = workbook.read_sheet(name, max_rows)
        return replace(sheet, rows=_add_default_header(sheet.rows)) if header_row == 0 else sheet

    try:
        declared = [resolve_name(x, workbook.sheet_names, "sheet") for x in declaration.sheet]
    except InputError as error:
        raise source.make_error(f"table: {error}") from None
    max_rows = min(_SAMPLE_ROWS + (header_row or 0), limits.MAX_WORKBOOK_CELLS)
    heads = {name: read_sheet(name, max_rows).rows for name in declared or workbook.sheet_names}
    for test in get_header_tests(declaration):
        header_indexes = {
            name: index
            for name, head in heads.items()
            if (declared or name not in workbook.hidden_sheets)
            and (index := find_header_index(head, test, header_row)) is not None
        }
        if not header_indexes:
            continue
        for name, head in heads.items():
            if name not in header_indexes and any(any(map(cells.is_number, x)) for _, x in head):
                if declared:
                    raise source.make_error(f"the sheet '{name}' has no table like the others.")
                message = f"skipped the sheet '{name}': hidden, or not a table of results."
                source.report("skipped_sheet", "warning", message)
        return [_split_at_header(read_sheet(name), x) for name, x in header_indexes.items()]
    return []


def _is_regular(rows: list[Row], separator: str) -> bool:
    """Return True if the rows under a header form a table, not prose with commas."""
    header, *body = (row for _, row in rows if not row[0].startswith("#") or row is rows[0][1])
    if separator == "\0":
        numbers = [cells.is_number(row[0]) for row in body if not cells.is_absent(row[0])]
        has_several_names = "," in header[0] and not header[0].endswith((")", "]"))
        return not has_several_names and any(numbers[:1]) and 2 * sum(numbers) >= len(numbers)
    if separator == " " and 10 * sum(len(row) == len(header) for row in body) <= 8 * len(body):
        return False
    if len(header) < 2 or any(len(name) > 80 for name in header):
        return False
    full_rows = [row for row in body if len(row) >= count_filled(header)]
    has_numbers = [any(map(cells.is_number, row)) for row in body]
    if not any(has_numbers):
        # The table of a test in which every run failed.
        return (not body and rows[0][0] == 1) or any(
            cells.is_absent(cell) for row in body for cell in row
        )
    return 2 * sum(has_numbers) >= len(body) or 3 * len(full_rows) >= 2 * len(body)


def _is_code_block(text: str, header_line: int) -> bool:
    """Return True for an example in a Markdown page: fenced, or indented below prose."""
    *above, header = text.split("\n", header_line)[:header_line]
    is_indented = header.startswith("    ") and any(line[:1].strip() for line in above)
    return is_indented or any(map(_FENCE.match, above))


def _strip_markdown(text: str) -> str:
    """Remove a table's code fence or Markdown bars. Line numbers are preserved."""
    if _MARKDOWN_TABLE.match(text, 0, _SAMPLE_CHARACTERS):
        rows = _MARKDOWN_RULE.sub("", text.replace("**", "").replace("`", "").expandtabs())
        return re.sub(r"(?m)^ *\||\| *$", "", rows).replace("|", "\t")
    return _FENCE.sub("", text) if _FENCE.match(text[:200].lstrip()) else text


def _split_rows(text: str, separator: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    for row in reader:
        if strict and reader.line_num > line and any(separator in c and "\n" in c for c in row):
            _require_closed_quotes(text, separator, line)
            strict = False
        if any(row := list(map(str.strip, row))):
            yield line, row[:-1] if separator == " " and not row[-1] else row
        line = reader.line_num + 1


def _require_closed_quotes(text: str, separator: str, line: int) -> None:
    """An unclosed quote would merge all later rows into one cell."""
    try:
        for _ in csv.reader(io.StringIO(text), delimiter=separator, strict=True):
            pass
    except csv.Error as error:
        raise csv.Error(f"{error}, from line {line} on") from None


def _split_all_rows(source: Source, text: str, separator: str) -> list[Row]:
    try:
        return list(_split_rows(text, separator, strict=True))
    except csv.Error as error:
        raise source.make_error(f"a quote is not closed ({error}). Close or remove it.") from None


def _add_default_header(rows: list[Row]) -> list[Row]:
    """Return the rows of a table without a header, below a row 0 of `column_1`, `column_2`..."""
    width = max((len(row) for _, row in rows[:_SAMPLE_ROWS]), default=0)
    return [(0, [f"column_{number}" for number in range(1, width + 1)]), *rows] if rows else rows


def _split_at_header(sheet: Sheet, header_index: int, separator: str = "") -> DetectedTable:
    line, header = sheet.rows[header_index]
    body = sheet.rows[header_index + 1 :]
    if body and (with_units := apply_unit_row(header, body[0][1])) is not header:
        header, body = with_units, body[1:]
    header = list(header)
    rows_above = dict(sheet.rows[:header_index])
    for left, top, _, bottom in sheet.merged_ranges:
        if top < line <= bottom and left <= min(len(header), len(rows_above.get(top, ()))):
            header[left - 1] = rows_above[top][left - 1]
    while header[-1] == "":
        header.pop()
    titles = [cell for row in rows_above.values() if count_filled(row) == 1 for cell in row]
    title_units = {cells.parse_heading(title)[1] or "" for title in titles}
    title_units = set(filter(units.is_result_unit, title_units))
    return DetectedTable(
        **vars(replace(sheet, rows=body)),
        header=header,
        header_line=line,
        separator=separator,
        title_unit=title_units.pop() if len(title_units) == 1 else "",
    )
