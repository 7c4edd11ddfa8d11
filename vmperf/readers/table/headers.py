"""Decide which of a table's first rows is its header."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from vmperf.core import units
from vmperf.readers.table import cells
from vmperf.readers.table.declaration import Declaration, match_columns
from vmperf.readers.workbook import Row

_MAX_TITLE_ROWS = 30

# Given a row and the next one: the columns that contain values, if the row is the header.
HeaderTest = Callable[[list[Any], list[Any]], list[int]]


def get_header_tests(declaration: Declaration) -> list[HeaderTest]:
    """Return the tests for a header, the strongest evidence first."""
    tests: list[HeaderTest] = [_find_header_units, _find_cell_units, _find_numbers_below]
    if declaration.value_columns:
        tests.insert(0, partial(_find_declared_columns, declaration.value_columns))
    if declaration.header_row is not None:
        tests.append(lambda row, _: list(range(len(row))))
    return tests


def find_header_index(rows: list[Row], test: HeaderTest, header_row: int | None) -> int | None:
    """Return the index of `header_row`, or else of the last row above the values that passes."""
    header_index = None
    value_columns: list[int] = []
    for index, (line, row) in enumerate(rows):
        next_row = rows[index + 1][1] if index + 1 < len(rows) else []
        if header_row is not None:
            if line == header_row:
                return index if test(apply_unit_row(row, next_row), next_row) else None
            continue
        header: list[Any] = [] if header_index is None else rows[header_index][1]
        is_wider = count_filled(row) > count_filled(header)
        has_numbers = any(map(cells.is_number, row))
        has_values = any(_is_value(row[column]) for column in value_columns if column < len(row))
        if has_values and (has_numbers or not is_wider):
            break
        if index > _MAX_TITLE_ROWS or (header_index == index - 1 and is_unit_row(header, row)):
            continue
        is_narrower = count_filled(row) < count_filled(header)
        if not is_narrower and (columns := test(apply_unit_row(row, next_row), next_row)):
            header_index, value_columns = index, columns
        elif is_wider and not has_numbers:
            header_index, value_columns = None, []  # the earlier row was a title
    return header_index


def is_unit_row(header: list[Any], row: list[Any]) -> bool:
    """Return True if `row` gives the units of `header`, and is not a header below a title."""
    given = {index: _parse_bare_unit(cell) for index, cell in enumerate(row) if cell != ""}
    result_units = [index for index, unit in given.items() if units.is_result_unit(unit)]
    # `pct, host, vm` is a header of ranks and names.
    first, *others = [unit for unit in given.values() if not cells.is_missing(unit)] or [""]
    is_rank_header = first == "%" and len(result_units) == 1 and len(others) > 1
    return (
        bool(result_units)
        and not is_rank_header
        and not any(map(cells.is_number, row))
        and all(index < len(header) and header[index] != "" for index in given)
        and all(len(unit) < 12 and "(" not in unit for unit in given.values())
    )


def apply_unit_row(header: list[Any], next_row: list[Any]) -> list[Any]:
    """Return `header` with the units of `next_row`, or the same object if that has none."""
    if not is_unit_row(header, next_row) or "value" in _get_names(header):
        return header
    given = dict(enumerate(map(_parse_bare_unit, next_row)))
    return [
        name
        if cells.is_missing(given.get(index, "")) or cells.parse_heading(name)[1]
        else f"{cells.normalize_text(name)} ({given[index]})"
        for index, name in enumerate(header)
    ]


def count_filled(row: list[Any]) -> int:
    """Return the number of non-empty cells."""
    return len(row) - row.count("")


def _parse_bare_unit(cell: Any) -> str:
    return units.normalize_unit(re.sub(r"^[(\[](.*)[)\]]$", r"\1", cells.normalize_text(cell)))


def _get_names(row: list[Any]) -> list[str]:
    return [cells.parse_heading(cell)[0] for cell in row]


def _is_value(cell: Any) -> bool:
    return cells.is_number(cell) or (cell != "" and cells.is_absent(cell))


def _find_declared_columns(names: tuple[str, ...], row: list[Any], _: list[Any]) -> list[int]:
    return [index for name in names for index in match_columns(name, row)]


def _find_header_units(row: list[Any], _: list[Any]) -> list[int]:
    names = _get_names(row)
    if "value" in names and {"metric", "variable", "unit", "units"} & set(names):
        return [names.index("value")]
    if any(cell != "" and (cells.is_number(cell) or cells.is_missing(cell)) for cell in row):
        return []
    return [
        index
        for index, cell in enumerate(row)
        if cells.parse_heading(cell)[1] is not None
        and names[index] not in ("run", "member", *cells.NOTE_NAMES)
    ]


def _find_cell_units(row: list[Any], next_row: list[Any]) -> list[int]:
    """Find the values whose unit is in the cell or in the column's name, and the column `value`."""
    if any(map(cells.is_number, row)):
        return []
    return [
        index
        for index, (name, cell) in enumerate(zip(row, next_row or [""] * len(row), strict=False))
        if name != ""
        and (_is_value(cell) or (cell == "" and len(row) > 1))
        and (
            (cells.get_unit(cell) and count_filled(row) > 1)
            or cells.parse_heading(name)[0] == "value"
            or units.split_name_and_unit(cells.normalize_text(name))
        )
    ]


def _find_numbers_below(row: list[Any], next_row: list[Any]) -> list[int]:
    if count_filled(row) < 2 or any(map(cells.is_number, row)):
        return []
    return [index for index, cell in enumerate(next_row[: len(row)]) if _is_value(cell)]
