"""The rows that contain results, as columns. Totals, remarks and repeated headers are dropped."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from vmperf.core.diagnostics import Severity
from vmperf.errors import InputError
from vmperf.readers.logs import SHELL_ERROR
from vmperf.readers.source import Source
from vmperf.readers.table import cells
from vmperf.readers.table.declaration import format_declaration
from vmperf.readers.table.headers import count_filled
from vmperf.readers.table.locate import DetectedTable
from vmperf.readers.table.summaries import find_summary_lines
from vmperf.readers.workbook import Row, make_row_error, prefix_sheet_name, reject_hidden_rows

# Up to three words, as a level's name has and a remark such as "Source: x" has not.
_LEVEL_NAME = re.compile(r"\w[^\s:]*(?: [^\s:]+){0,2}(?<!\.)")
_FAILURE_WORDS = re.compile(
    r"(?i)\b(?:failed|crashed|timed out)\b|^(?:error|fatal):|^terminated$|: line \d+: "
)
_BUILD_NAME = re.compile(r"\S*\d\S*|\d[-\d/.: ]+")


@dataclass
class Grid:
    """Equally long columns under a header, with each row's location in the file.

    `sections` counts, for each row, the remarks above it, any of which may be a subheading.
    """

    source: Source
    header: list[Any]
    columns: list[Sequence[Any]]
    lines: list[int]
    sheet_names: list[str | None]
    sections: list[int]
    separator: str

    def get_column_name(self, index: int) -> str:
        return cells.normalize_text(self.header[index]) or f"column_{index + 1}"

    def make_error(self, row: int, message: str) -> InputError:
        return make_row_error(self.source, self.sheet_names[row], self.lines[row], message)

    def report(
        self, code: str, severity: Severity, message: str, row: int, /, **labels: Any
    ) -> None:
        message = prefix_sheet_name(self.sheet_names[row], message)
        self.source.report(code, severity, message, self.lines[row], **labels)


def build_grid(
    source: Source, tables: list[DetectedTable], value_columns: list[int], has_levels: bool
) -> Grid:
    """Join tables with one header. Several sheets get the label `sheet`, so are never pooled."""
    grids = [_build_sheet_grid(source, table, value_columns, has_levels) for table in tables]
    if len(grids) == 1:
        return grids[0]
    message = f"the results are on {len(grids)} sheets, distinguished by the label 'sheet'."
    source.report("sheet_label", "info", message)
    sheet_names = [name for grid in grids for name in grid.sheet_names]
    columns = [list(chain(*parts)) for parts in zip(*(x.columns for x in grids), strict=True)]
    return Grid(
        source,
        [*grids[0].header, "sheet"],
        [*columns, sheet_names],
        [line for grid in grids for line in grid.lines],
        sheet_names,
        [section for grid in grids for section in grid.sections],
        grids[0].separator,
    )


def _build_sheet_grid(
    source: Source, table: DetectedTable, value_columns: list[int], has_levels: bool
) -> Grid:
    def report_lines(code: str, message: str, lines: Iterable[int]) -> None:
        for line in lines:
            source.report(code, "info", prefix_sheet_name(table.name, message), line)

    width = len(table.header)
    names = [cells.parse_heading(name)[0] for name in table.header]
    other_columns = [
        index
        for index, name in enumerate(names)
        if index not in value_columns and name not in cells.NOTE_NAMES
    ]
    rows, text_lines = _drop_remarks(source, table, value_columns, other_columns)
    # With a column per level, rows end early where a level has fewer runs.
    min_width = 0 if has_levels else max(value_columns + other_columns) + 1
    rows = _pad_rows(source, table, rows, min_width)
    _fill_merged_labels(rows, table.merged_ranges, other_columns)
    run_column = names.index("run") if "run" in names else None
    if run_column is None and has_levels and other_columns:
        run_column = other_columns[0]
    summary_lines = find_summary_lines(rows, {x: names[x] for x in other_columns}, run_column)
    _reject_second_header(source, table, rows, summary_lines, value_columns)
    summary_lines |= table.aggregate_rows
    report_lines(
        "summary_row",
        "skipped a total or a statistic, which is not a run. If the word names a level, rename it.",
        [line for line, _ in rows if line in summary_lines],
    )
    remark_lines = sorted(set(text_lines).difference(line for line, _ in rows))
    report_lines("skipped_row", "skipped text without a value.", remark_lines)
    rows = [row for row in rows if row[0] not in summary_lines]
    reject_hidden_rows(source, table, rows)
    lines = [line for line, _ in rows]
    return Grid(
        source,
        table.header,
        list(zip(*(row for _, row in rows), strict=True)) or [()] * width,
        lines,
        [table.name] * len(rows),
        [bisect_left(text_lines, line) for line in lines],
        table.separator,
    )


def _drop_remarks(
    source: Source, table: DetectedTable, value_columns: list[int], other_columns: list[int]
) -> tuple[list[Row], list[int]]:
    """Return the rows without repeated headers and remarks, and the lines with only a text."""
    header = [cells.normalize_text(name).lower() for name in table.header]
    named_columns = [index for index in other_columns if header[index]]
    study_labels = [name.lower() for name in source.options.label_names]
    build_columns = [
        x for x in named_columns if header[x] == (source.options.history or "").lower()
    ]
    rows: list[Row] = []
    text_lines = []
    known_labels: set[Any] | None = None
    for entry in table.rows:
        line, row = entry
        cell = row[value_columns[0]] if value_columns[0] < len(row) else ""
        is_comment = type(row[0]) is str and row[0].startswith(("# ", "//"))
        if not is_comment and (type(cell) is not str or cell[:1].isdigit()) and len(row) > 1:
            rows.append(entry)
        elif [cells.normalize_text(name).lower() for name in row[: len(header)]] == header:
            continue
        elif is_comment:
            text_lines.append(line)
        elif count_filled(row) == 1 and len(header) > 1:
            index = next(index for index, each in enumerate(row) if each != "")
            text = cells.format_cell(row[index])
            if known_labels is None:
                full_rows = (row for _, row in table.rows if count_filled(row) > 1)
                known_labels = {
                    cells.format_cell(row[x]).casefold()
                    for row in full_rows
                    for x in other_columns
                    if x < len(row)
                }
            is_value = re.search(r"\d", text[:8]) or cells.is_absent(text)
            if (index in value_columns and is_value) or text.casefold() in known_labels:
                rows.append(entry)
                continue
            text_lines.append(line)
            # Under the factor or the only label, it may be a level whose runs all failed.
            is_level = named_columns == [index] or (
                index in named_columns and header[index] in study_labels
            )
            has_all_cells = len(row) >= len(header) or not table.separator
            if _FAILURE_WORDS.search(text) or SHELL_ERROR.match(text):
                source.report_failed_run(
                    prefix_sheet_name(table.name, f"a run failed: '{text}'."), line
                )
            elif is_level and has_all_cells and _LEVEL_NAME.fullmatch(text):
                rows.append(entry)
            elif index in build_columns and _BUILD_NAME.fullmatch(text):  # it has no result
                rows.append((line, row + [""] * (len(header) - len(row))))
        else:
            rows.append(entry)
    return rows, text_lines


def _reject_second_header(
    source: Source, table: DetectedTable, rows: list[Row], skipped: set[int], columns: list[int]
) -> None:
    """A row of names among the runs starts a table whose values may mean something else."""
    last_line = next((line for line, _ in reversed(rows) if line not in skipped), 0)
    for line, row in rows if skipped else ():
        if line not in skipped or line > last_line or any(map(cells.is_number, row)):
            continue
        if any(type(row[x]) is str and not cells.is_absent(row[x]) for x in columns):
            message = "a second header, unlike the first. Give each table a file of its own."
            raise make_row_error(source, table.name, line, message)


def _pad_rows(source: Source, table: DetectedTable, rows: list[Row], min_width: int) -> list[Row]:
    """Give every row the header's width. A truncated last line becomes a failed run."""
    width = len(table.header)
    is_title = 2 * sum(len(row) > width and row[width] != "" for _, row in rows) > len(rows)
    for line, row in rows:
        if len(row) == width:
            continue
        if count_filled(row[width:]):
            message = f"{len(row)} cells under a header of {width}. Name every column."
            if table.separator == ",":
                message += ' Quote numbers that contain a comma: "68,87".'
            if is_title:
                block = format_declaration({**source.options.table, "header_row": rows[0][0]})
                message += f" If row {table.header_line} is a title, declare the header:{block}"
            if table.separator or is_title:
                raise make_row_error(source, table.name, line, message)
            message = "skipped cells to the right of the header. Name their column to read them."
            source.report("unnamed_cells", "warning", prefix_sheet_name(table.name, message), line)
        elif table.separator and len(row) < min_width and not cells.is_failure(row[-1]):
            if line == rows[-1][0] and not source.text.endswith("\n"):
                source.report_failed_run("the file ends inside this row: truncated.", line)
                return rows[:-1]
            message = f"{len(row)} cells under a header of {width}. Keep empty cells too."
            raise source.make_error(message, line)
        row[:] = row[:width] + [""] * (width - len(row))
    return rows


def _fill_merged_labels(
    rows: list[Row], merged_ranges: list[tuple[int, int, int, int]], label_columns: list[int]
) -> None:
    """A merged label applies to every row that it spans. A merged value is still one value."""
    lines = [line for line, _ in rows] if merged_ranges else []
    for left, top, right, bottom in merged_ranges:
        spanned = rows[bisect_left(lines, top) : bisect_right(lines, bottom)]
        if spanned and spanned[0][0] == top and left - 1 in label_columns:
            for _, row in spanned:
                for column in label_columns:
                    if left <= column + 1 <= right:
                        row[column] = spanned[0][1][left - 1]
