"""Tables with user-defined columns: CSV, TSV and xlsx."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from vmperf.core import units
from vmperf.readers.source import Source
from vmperf.readers.table import cells
from vmperf.readers.table.columns import Column
from vmperf.readers.table.declaration import Declaration, format_declaration, parse_declaration
from vmperf.readers.table.grid import build_grid
from vmperf.readers.table.locate import DetectedTable, find_text_table, find_workbook_tables
from vmperf.readers.table.measurements import MeasurementBuilder
from vmperf.readers.table.roles import assign_header_roles, assign_remaining_roles
from vmperf.readers.table.values import ENCODING_MESSAGE
from vmperf.readers.tool import Columns, Tool
from vmperf.readers.workbook import ZIP_SIGNATURE, Archive

_PARSE_OUTPUT_COLUMNS = {"source", "tool", "repeat", "metric", "value", "unit"}


@contextmanager
def _pause_garbage_collector() -> Iterator[None]:
    """Rows contain no cycles, and searching for them takes half the time of a long table."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def detect_format(source: Source) -> bool:
    """Return True for a workbook, or a text with a header above rows of values."""
    if source.data.startswith(ZIP_SIGNATURE):
        return Archive(source).is_workbook
    declaration = parse_declaration(source.options.table)
    return find_text_table(source, declaration, sample_only=True) is not None


@_pause_garbage_collector()
def read_results(source: Source) -> Columns:
    """Return a row per value, with the table's labels. `source.options.table` declares columns."""
    declaration = parse_declaration(source.options.table)
    tables = _find_tables(source, declaration)
    header, title_unit = tables[0].header, tables[0].title_unit
    columns = [Column(x, name, _iterate_cells(tables, x)) for x, name in enumerate(header)]
    _reject_exports(source, [column.name for column in columns])
    if not any(table.rows for table in tables):
        raise source.make_no_results_error("the table has a header but no rows.")
    roles = assign_header_roles(source, columns, declaration, title_unit)
    numeric = [x for x in columns if x.is_numeric and x.index not in roles.labels]
    value_columns = list(roles.metrics) or [x.index for x in numeric if x.has_unit]
    value_columns = value_columns or [column.index for column in numeric]
    if not value_columns:
        raise source.make_no_results_error("the table has no column of numbers to compare.")
    grid = build_grid(source, tables, value_columns, bool(roles.levels))
    if not grid.lines:
        raise source.make_no_results_error("the table has no rows with results.")
    assign_remaining_roles(grid, columns, roles, declaration, title_unit)
    return MeasurementBuilder(grid, roles).build_columns()


def _find_tables(source: Source, declaration: Declaration) -> list[DetectedTable]:
    """Return the table of a text, or those of a workbook's sheets, which share one header."""
    if source.data.startswith(ZIP_SIGNATURE):
        tables = find_workbook_tables(source, declaration)
    else:
        tables = list(filter(None, [find_text_table(source, declaration)]))
    if not tables:
        location = f"in row {declaration.header_row}" if declaration.header_row else "above numbers"
        raise source.make_no_results_error(
            f"no header {location}. Set 'header_row' in the study file's 'table' key."
        )
    first = tables[0]
    for table in tables:
        for name in map(cells.normalize_text, table.header):
            if "\ufffd" in name:
                message = f"the header '{name}' {ENCODING_MESSAGE}"
                raise source.make_error(message, table.header_line)
        if _get_headings(table) != _get_headings(first):
            largest = max(tables, key=lambda each: len(each.rows))
            raise source.make_error(
                f"the sheets '{first.name}' and '{table.name}' have tables with different "
                "headers. Hide all but one, or name the sheet in the study file:"
                + format_declaration({**source.options.table, "sheet": largest.name})
            )
    return tables


def _get_headings(table: DetectedTable) -> tuple[Any, ...]:
    """A title's unit counts only if no column has one."""
    headings = tuple(map(cells.parse_heading, table.header))
    return headings if any(unit for _, unit in headings) else (*headings, table.title_unit)


def _iterate_cells(tables: list[DetectedTable], index: int) -> Iterator[Any]:
    return (row[index] for table in tables for _, row in table.rows if index < len(row))


def _reject_exports(source: Source, names: list[str]) -> None:
    """In these exports the rows are samples or members, which would be counted as runs."""
    if _PARSE_OUTPUT_COLUMNS.issubset(names):
        raise source.make_no_results_error(
            "this is the output of `vmperf parse`, not a raw file. Pass it to `vmperf compare` "
            "on its own, or use the raw files."
        )
    if names[:3] == ["hostname", "interval", "timestamp"]:
        raise source.make_no_results_error(
            "this is an export of sadf that was saved again. Use the file as sadf wrote it."
        )
    if ",".join(names).startswith("timestamp,1) "):
        raise source.make_no_results_error(
            "these are a vApus monitor's samples with reformatted timestamps. "
            "Use the file as vApus saved it."
        )


TOOL = Tool("table", detect_format, read_results, units.infer_metric, is_generic=True)
