"""What a column's header and cells show about it: its unit, and how its values are distributed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import filterfalse, islice, pairwise
from typing import Any

from vmperf.core import units
from vmperf.readers.table import cells
from vmperf.readers.table.labels import DATE_AND_TIME, is_run_name
from vmperf.readers.workbook import FormattedNumber

_SAMPLE_SIZE = 200
_MAX_PARAMETER_VALUES = 1000
_UNIX_TIME_NAME = re.compile(r"(?:unix[ _]?)?time(?:stamp)?|ts|epoch|date")
_UNIX_TIME = re.compile(r"1[4-9]\d{8}(?:\d{3}|\.\d+)?")


class Column:
    """A column's header, and a sample of its cells.

    `unit` comes from brackets in the header (`has_brackets`), else from the cells, else from the
    name. `metric_name` is the name without the unit.
    """

    def __init__(self, index: int, header: Any, all_cells: Iterable[Any]) -> None:
        self.index = index
        self.header = cells.normalize_text(header)
        self.name, bracket_unit = cells.parse_heading(header)
        self.has_brackets = bracket_unit is not None
        self.metric_name, self.unit = self.name, bracket_unit or ""
        sample = list(islice(filterfalse(cells.is_absent, all_cells), _SAMPLE_SIZE))
        cell_units = [""] * len(sample)
        numeric_count = len(sample)
        if not cells.are_plain_numbers(sample):
            cell_units = list(map(cells.get_unit, sample))
            numeric_count = sum(
                cells.is_number(cell) or units.is_size(unit) or unit == bracket_unit != ""
                for cell, unit in zip(sample, cell_units, strict=True)
            )
        self.is_empty = not sample
        self.has_numbers_only = numeric_count == len(sample)
        self.is_numeric = 2 * numeric_count >= len(sample)
        result_units = list(filter(units.is_result_unit, cell_units))
        self.has_cell_units = bool(result_units) and 2 * len(result_units) >= len(sample)
        if self.has_brackets:
            self.is_numeric |= units.is_result_unit(self.unit)
        elif split := units.split_name_and_unit(self.header):
            self.metric_name, self.unit = split[0].lower(), split[1]
        elif self.has_cell_units:
            self.unit = result_units[0]
        self.is_unnamed = not self.name or self.name.startswith("unnamed: ")
        self.is_run = is_run_name(self.name) or self.name in ("member", "repeat")
        pattern = _UNIX_TIME if self.is_numeric else DATE_AND_TIME
        self.is_timestamp = (
            bool(sample)
            and not self.has_unit
            and (not self.is_numeric or bool(_UNIX_TIME_NAME.fullmatch(self.name)))
            and all(pattern.fullmatch(cells.format_cell(cell)) for cell in sample)
        )
        if self.is_unnamed or self.is_run or self.is_timestamp or self.name in cells.NOTE_NAMES:
            self.is_numeric = False
        elif self.is_empty and not (self.has_brackets or self.unit or self.name == "value"):
            self.is_numeric = self.name in ("result", "score")

    @property
    def has_unit(self) -> bool:
        return self.has_brackets or bool(self.unit)


class Distribution:
    """How a numeric column's values are spread over the groups that the known labels form."""

    def __init__(self, column: Sequence[Any], groups: Sequence[int]) -> None:
        self._column, self._groups = column, groups
        self._counts = Counter(column)
        del self._counts[""]

    # Most columns are results, which `is_grid` rules out from the counts alone.
    @cached_property
    def _pairs(self) -> list[tuple[int, Any]]:
        return [pair for pair in zip(self._groups, self._column, strict=True) if pair[1] != ""]

    @cached_property
    def _group_count(self) -> int:
        return len({group for group, _ in self._pairs})

    @cached_property
    def _pair_count(self) -> int:
        return len(set(self._pairs))

    @cached_property
    def _numbers(self) -> dict[Any, float]:
        if len(self._counts) > _MAX_PARAMETER_VALUES:
            return {}
        return {cell: x for cell in self._counts if (x := _parse_number(cell)) is not None}

    @property
    def is_constant(self) -> bool:
        return len(self._counts) <= 1

    @property
    def varies_within_groups(self) -> bool:
        return self._pair_count > self._group_count

    @property
    def has_only_integers(self) -> bool:
        return not any(number % 1 for number in self._numbers.values())

    @property
    def is_grid(self) -> bool:
        """True if every group has each of several values, and all values are equally frequent."""
        counts = self._counts.values()
        return (
            len(counts) > 1
            and min(counts) == max(counts) > 1
            and self._pair_count == self._group_count * len(counts)
            and len(self._numbers) == len(counts)
            and (self.has_only_integers or self.is_spaced())
        )

    @property
    def is_sweep(self) -> bool:
        """True if the values are spaced, and either mostly recur or are sorted."""
        if not self.is_spaced():
            return False
        numbers = [self._numbers[cell] for _, cell in self._pairs if cell in self._numbers]
        is_sorted = len(self._numbers) > 2 and numbers in (sorted(numbers), sorted(numbers)[::-1])
        return is_sorted or self._has_recurring_values()

    @property
    def is_scattered(self) -> bool:
        """True if the values differ between repeats, as close and as unordered as measurements."""
        if not self.varies_within_groups or self._has_recurring_values() or self.is_spaced():
            return False
        numbers = [x for _, cell in self._pairs if (x := _parse_number(cell)) is not None]
        return numbers != sorted(numbers)

    def _has_recurring_values(self) -> bool:
        return 2 * sum(count for count in self._counts.values() if count > 1) > len(self._pairs)

    def is_spaced(self, min_ratio: float = 1.05) -> bool:
        """Return True if the values lie as far apart as chosen ones do, and repeats do not."""
        numbers = sorted(set(self._numbers.values()))
        return bool(numbers) and all(high >= low * min_ratio for low, high in pairwise(numbers))


def number_groups(label_columns: Iterable[Sequence[Any]], row_count: int) -> list[int]:
    """Return, for each row, the first row with equal cells in all of `label_columns`."""
    first_rows: dict[tuple[Any, ...], int] = {}
    keys = zip([None] * row_count, *label_columns, strict=True)
    return list(map(first_rows.setdefault, keys, range(row_count)))


def _parse_number(cell: Any) -> float | None:
    if isinstance(cell, FormattedNumber):
        return cell.value
    if isinstance(cell, int | float):
        return cell
    quantity = cells.parse_quantity(cell) if type(cell) is str else None
    return next(iter(cells.parse_digits(quantity.low).values()), None) if quantity else None
