"""Parse columns of cells into numbers, with the unit and the note of each cell."""

import datetime
import re
from collections.abc import Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from vmperf.core import units
from vmperf.errors import InputError, format_list
from vmperf.readers.table import cells
from vmperf.readers.table.grid import Grid
from vmperf.readers.workbook import FormattedNumber, UncalculatedFormula

_APPROXIMATE_NOTE = "Typed as approximate (~) and taken as typed."
UNCALCULATED_MESSAGE = (
    "is a formula without a result. Open the file in Excel, recalculate and save it."
)
ENCODING_MESSAGE = (
    "has a character that is not UTF-8. Save the file as UTF-8 (in Excel: CSV UTF-8), "
    "or set 'encoding' in the study file."
)
_DIGIT_MASK = str.maketrans("23456789", "11111111")
_DECIMAL_COMMA_HINT = re.compile(r",|\.\d+\.")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_DATE = re.compile(
    r"\d+[-/.]\d+[-/.]\d+.*|\d+[- ](?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)"
)


class Values(NamedTuple):
    """One column. A missing number is NaN; `units` and `notes` hold only the rows with one."""

    numbers: np.ndarray
    units: dict[int, str]
    notes: dict[int, str]


def read_values(grid: Grid, indexes: list[int]) -> list[Values]:
    """Parse the columns at `indexes`, and report the approximate values."""
    is_point_decimal = _is_point_decimal(grid, indexes)
    columns = [_ColumnParser(grid, index, is_point_decimal).parse() for index in indexes]
    inexact = [
        grid.columns[index][row]
        for index, column in zip(indexes, columns, strict=True)
        for row in column.notes
    ]
    if inexact:
        grid.source.report(
            "inexact_values",
            "info",
            f"inexact values ({format_list(dict.fromkeys(inexact), 3)}): an approximate value is "
            "taken as typed, and a range at its midpoint, as one run.",
        )
    return columns


def _find_decimal_marks(column: Sequence[Any]) -> set[str]:
    """Return the decimal marks that the column's unambiguous numbers use."""
    # Only the shape of a number matters, and a long column has few shapes.
    shapes = {cell.translate(_DIGIT_MASK) for cell in column if type(cell) is str}
    quantities = filter(None, map(cells.parse_quantity, shapes))
    numbers = [digits for each in quantities for digits in (each.low, each.high) if digits]
    return {next(iter(parsed)) for parsed in map(cells.parse_digits, numbers) if len(parsed) == 1}


def _is_point_decimal(grid: Grid, indexes: list[int]) -> bool:
    """Return True if the point in 1.234 is decimal. Commas or semicolons put it in doubt."""
    columns = [grid.columns[index] for index in indexes]
    texts = ("\n".join(cell for cell in column if type(cell) is str) for column in columns)
    if not any(map(_DECIMAL_COMMA_HINT.search, texts)) and grid.separator != ";":
        return True
    marks = set().union(*map(_find_decimal_marks, columns))
    return "," not in marks and (bool(marks) or grid.separator != ";")


class _ColumnParser:
    def __init__(self, grid: Grid, index: int, is_point_decimal: bool) -> None:
        self.grid = grid
        self.cells = grid.columns[index]
        self.name = grid.get_column_name(index)
        self.is_point_decimal = is_point_decimal
        self.marks: set[str] | None = None
        self.units: dict[int, str] = {}
        self.notes: dict[int, str] = {}

    def parse(self) -> Values:
        if self.is_point_decimal and cells.are_plain_numbers(self.cells):
            numbers = np.fromiter(map(float, self.cells), float)
        else:
            numbers = np.fromiter(starmap(self._parse_cell, enumerate(self.cells)), float)
        if np.fmax.reduce(numbers) > 10 * np.fmin.reduce(numbers):
            self._check_thousands(numbers)
        return Values(numbers, self.units, self.notes)

    def _check_thousands(self, numbers: np.ndarray) -> None:
        """21.000 beside 950 may be 21000."""
        dotted = (row for row, cell in enumerate(self.cells) if type(cell) is str and "." in cell)
        rows = []
        for row in dotted:
            if not _THOUSANDS.fullmatch(self.cells[row]):
                return
            rows.append(row)
        if rows and (np.delete(numbers, rows) > 10 * numbers[rows].max()).any():
            # No program writes trailing zeros in some numbers and no decimals in others.
            for row in (row for row in rows if self.cells[row].endswith("0")):
                raise self._make_error(
                    row,
                    f"could be {numbers[row]:g} or {1000 * numbers[row]:g}, beside much larger "
                    f"integers. Type {1000 * numbers[row]:g} or {self.cells[row]}0.",
                )
            message = f"the points under '{self.name}' are read as decimal, not as thousands."
            self.grid.report("decimal_point", "warning", message, rows[0])

    def _parse_cell(self, row: int, cell: Any) -> float:
        if type(cell) is not str:
            return self._parse_stored_number(row, cell)
        if self.is_point_decimal and cells.PLAIN_NUMBER.fullmatch(cell):
            return float(cell)
        parsed = cells.parse_quantity(cell)
        if parsed is None:
            if cells.is_absent(cell):
                return np.nan
            raise self._make_non_numeric_error(row)
        number = self._parse_digits(row, parsed.low)
        if parsed.unit:
            self.units[row] = units.normalize_unit(parsed.unit)
        if parsed.high:
            high = self._parse_digits(row, parsed.high)
            if high < number:
                raise self._make_error(row, "is not a range from low to high. Type one number.")
            self.notes[row] = f"Typed as the range {cell} and taken at its middle, as one run."
            return (number + high) / 2
        if parsed.spread:
            self.notes[row] = "Typed with a spread (±), which is not used. Give a row per run."
        elif parsed.approximation_sign:
            self.notes[row] = _APPROXIMATE_NOTE
        return number

    def _parse_stored_number(self, row: int, cell: Any) -> float:
        if isinstance(cell, int | float):
            return cell
        if not isinstance(cell, FormattedNumber):
            raise self._make_non_numeric_error(row)
        if unit := cells.get_unit(cell):
            self.units[row] = unit
        return cells.get_numeric_value(cell)

    def _parse_digits(self, row: int, digits: str) -> float:
        parsed = cells.parse_digits(digits)
        if not parsed:
            raise self._make_non_numeric_error(row)
        if len(numbers := set(parsed.values())) == 1:
            return numbers.pop()
        if "." in digits and self.is_point_decimal:
            return parsed["."]
        if self.marks is None:
            self.marks = _find_decimal_marks(self.cells)
        if len(self.marks) == 1:
            return parsed[next(iter(self.marks))]
        small, large = sorted(numbers, key=abs)
        raise self._make_error(
            row,
            f"could be {small:g} or {large:g}, and nothing else in the column decides. "
            f"Type {large:g} or {digits}0.",
        )

    def _make_non_numeric_error(self, row: int) -> InputError:
        cell = self.cells[row]
        if isinstance(cell, UncalculatedFormula):
            return self._make_error(row, UNCALCULATED_MESSAGE)
        is_time = isinstance(cell, datetime.date | datetime.time | datetime.timedelta)
        if is_time or _DATE.fullmatch(cell):
            return self._make_error(
                row,
                "is a date or a time of day, as Excel makes of 12-14 or 1:10. "
                "Format the cell as text and type the number again.",
            )
        return self._make_error(
            row, "is not a number. Type a number, or 'failed' if there is none."
        )

    def _make_error(self, row: int, problem: str) -> InputError:
        text = cells.format_cell(self.cells[row])
        problem = ENCODING_MESSAGE if "\ufffd" in text else problem
        return self.grid.make_error(row, f"'{text}' under '{self.name}' {problem}")
