"""Convert a grid to measurements: one row per value, and a failed run per missing value."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vmperf.core import units
from vmperf.readers.table import cells, failures
from vmperf.readers.table.columns import number_groups
from vmperf.readers.table.declaration import LEVEL_LABEL
from vmperf.readers.table.grid import Grid
from vmperf.readers.table.labels import Label, read_labels, read_notes, read_texts
from vmperf.readers.table.roles import Roles
from vmperf.readers.table.values import Values, read_values
from vmperf.readers.tool import CodedColumn, Columns


class MeasurementBuilder:
    """`numbers` and `metric_codes` have a row per table row and a column per value column."""

    def __init__(self, grid: Grid, roles: Roles) -> None:
        self.grid, self.roles = grid, roles
        self._study_labels = [name.lower() for name in grid.source.options.label_names]
        self.value_columns = list(roles.metrics)
        self.values = read_values(grid, self.value_columns)
        self.row_metrics, self.row_units = self._read_long_headings()
        self.metric_units: dict[str, str | None] = {}
        names = list(map(self._convert_units, self.value_columns, self.values))
        codes = {name: code for code, name in enumerate(self.metric_units)}
        self.metrics = [(name, unit or "") for name, unit in self.metric_units.items()]
        self.metric_codes = np.column_stack([[codes[x] for x in column] for column in names])
        self.numbers = np.column_stack([values.numbers for values in self.values])
        self.labels = read_labels(grid, roles.labels, bool(roles.levels))

    def build_columns(self) -> Columns:
        """Report the failed runs, and return the remaining values in reading order."""
        repeats = self._count_repeats()
        if self.roles.levels and "run" not in self.labels:
            # The levels of one row share a run number, so that they can be paired.
            self.labels["run"], repeats = repeats.tolist(), np.ones_like(repeats)
        self._drop_failed_runs()
        rows, positions = np.nonzero(~np.isnan(self.numbers))
        columns: Columns = {}
        if self.roles.levels:
            columns[LEVEL_LABEL] = CodedColumn(positions, list(self.roles.levels.values()))
        for name, column in self.labels.items():
            columns[name] = np.array(column, dtype=object)[rows].tolist()
        notes = read_notes(self.grid, self.roles.notes)
        if notes or any(values.notes for values in self.values):  # the column is optional
            columns["note"] = [
                " ".join(filter(None, (self.values[position].notes.get(row), notes.get(row))))
                or None
                for row, position in zip(rows.tolist(), positions.tolist(), strict=True)
            ]
        codes = self.metric_codes[rows, positions]
        return columns | {
            "repeat": repeats[rows],
            "metric": CodedColumn(codes, [name for name, _ in self.metrics]),
            "value": self.numbers[rows, positions],
            "unit": CodedColumn(codes, [unit for _, unit in self.metrics]),
        }

    def _read_long_headings(self) -> tuple[list[str], list[str]]:
        """Return each row's metric name and unit, or empty lists if the table is not long."""
        grid, roles = self.grid, self.roles
        if roles.long_column is None:
            return [], []
        name, default_unit = roles.metrics[roles.long_column]
        headings = [(name, "")] * len(grid.lines)
        if roles.name_columns:
            first, *others = roles.name_columns
            parsed = {cell: _parse_metric(text) for cell, text in read_texts(grid, first).items()}
            headings = [parsed.get(cell, ("", "")) for cell in grid.columns[first]]
            for index in others:  # JMH's mode: one benchmark can have a rate and a time
                if len(modes := read_texts(grid, index)) > 1:
                    headings = [
                        (f"{name} {modes.get(cell, '')}".strip(), unit)
                        for (name, unit), cell in zip(headings, grid.columns[index], strict=True)
                    ]
        row_units = [unit or default_unit for _, unit in headings]
        if (unit_column := roles.unit_column) is not None:
            texts = read_texts(grid, unit_column)
            known = {cell: units.normalize_unit(text) for cell, text in texts.items()}
            row_units = list(map(known.get, grid.columns[unit_column], row_units))
            kinds = {unit: _get_unit_kind(unit) for unit in known.values()}
            if not roles.name_columns and len(set(kinds.values())) > 1:
                headings = [(f"{name} ({kinds.get(unit, unit)})", unit) for unit in row_units]
        elif roles.name_columns and not default_unit:
            splits = {name: units.split_name_and_unit(name) for name, _ in set(headings)}
            name_units = {name: split[1] for name, split in splits.items() if split}
            row_units = [unit or name_units.get(name, "") for name, unit in headings]
        return [name.lower() for name, _ in headings], row_units

    def _convert_units(self, index: int, values: Values) -> list[str]:
        """Convert each number to its metric's first unit. Returns each row's metric name."""
        row_count = len(self.grid.lines)
        name, header_unit = self.roles.metrics[index]
        names, stated_units = [name] * row_count, [header_unit] * row_count
        if index == self.roles.long_column:
            names, stated_units = self.row_metrics, self.row_units
        elif not values.units and self.metric_units.setdefault(name, header_unit) == header_unit:
            return names
        self.metric_units |= {x: self.metric_units.get(x) for x in dict.fromkeys(names)}
        for row in np.flatnonzero(~np.isnan(values.numbers)).tolist():
            if not names[row]:
                raise self.grid.make_error(row, "the value has no metric. Name it on every row.")
            unit = values.units.get(row, stated_units[row])
            if (target := self.metric_units[names[row]]) is None:
                target = self.metric_units[names[row]] = stated_units[row] or unit
            if unit != target:
                values.numbers[row] = self._convert_value(row, values.numbers[row], unit, target)
        return names

    def _convert_value(self, row: int, number: float, unit: str, target: str) -> float:
        if (factor := units.get_conversion_factor(unit, target)) is None:
            raise self.grid.make_error(
                row,
                f"a value in '{unit or 'no unit'}' among values in '{target or 'no unit'}'. "
                "Give each metric one unit, and write only a unit after a number. "
                "If another column says what was measured, name that column 'metric'.",
            )
        return number * factor.numerator / factor.denominator

    def _group_rows(self, without: Sequence[str] = ()) -> list[int]:
        """Return, for each row, the first with the same labels and long-form metric."""
        keys: list[Sequence[Any]] = [self.row_metrics] if self.row_metrics else []
        keys += [column for name, column in self.labels.items() if name not in without]
        return number_groups(keys, len(self.grid.lines))

    def _count_repeats(self) -> np.ndarray:
        """Number the rows of each group. Rows under different subheadings are not repeats."""
        groups, sections = np.array(self._group_rows()), np.array(self.grid.sections)
        for row in np.flatnonzero(sections != sections[groups]).tolist():
            raise self.grid.make_error(
                row,
                "the row has the labels of an earlier one, with a line of text between them. "
                "If that is a heading, put it in a column of its own; if it is a failed run, "
                "write 'failed' as its result; otherwise remove it.",
            )
        order = groups.argsort(kind="stable")
        repeats = np.empty(len(groups), int)
        repeats[order] = np.arange(len(groups)) - groups[order].searchsorted(groups[order]) + 1
        return repeats

    def _drop_failed_runs(self) -> None:
        grid, has_levels = self.grid, bool(self.roles.levels)
        row_messages = failures.find_failed_rows(grid, self.roles.statuses)
        messages = failures.find_impossible_cells(self.numbers, self.metric_codes, self.metrics)
        if not grid.source.text.endswith("\n"):
            # A history has no repeats, but many builds. A few levels may well differ fivefold.
            for without, min_count in ((["run"], 2), (["run", *self._study_labels], 9)):
                messages |= failures.find_truncated_cell(
                    grid, self.value_columns, self.numbers, self._group_rows(without), min_count
                )
        if not has_levels:  # a row is one result, so one impossible value discredits the others
            row_messages = {row: text for (row, _), text in messages.items()} | row_messages
        for row, position in self._find_absent_cells():
            cell = grid.columns[self.value_columns[position]][row]
            messages[row, position] = message = failures.describe_absent_cell(cell)
            if not has_levels and np.isnan(self.numbers[row]).all():
                row_messages.setdefault(row, message)
        messages = {key: text for key, text in messages.items() if key[0] not in row_messages}
        for row, message in row_messages.items():
            self.numbers[row] = np.nan
            positions = range(len(self.value_columns) if has_levels else 1)
            messages |= {(row, position): message for position in positions}
        for (row, position), message in sorted(messages.items()):
            self.numbers[row, position] = np.nan
            labels: dict[str, Label] = {name: column[row] for name, column in self.labels.items()}
            if has_levels:
                labels[LEVEL_LABEL] = self.roles.levels[self.value_columns[position]]
            elif row not in row_messages or self.roles.name_columns:
                labels["metric"] = self.metrics[self.metric_codes[row, position]][0]
            failures.report_failed_run(grid, row, message, labels)

    def _find_absent_cells(self) -> list[tuple[int, int]]:
        """Return the (row, position) of each value that is expected and has no number."""
        is_absent = np.isnan(self.numbers)
        if not is_absent.any():
            return []
        is_optional = np.zeros_like(is_absent)
        if self.roles.levels:
            if not self.roles.labels:  # independent lists of runs may differ in length
                is_optional = np.logical_and.accumulate(is_absent[::-1])[::-1] & ~is_absent[0]
        elif self.labels.keys() & self._study_labels:
            # A metric that no level has under some conditions does not apply to them.
            groups = np.array(self._group_rows(without=["run", "member", *self._study_labels]))
            has_value = np.zeros_like(is_absent)
            np.logical_or.at(has_value, groups, ~is_absent)
            is_optional = ~has_value[groups] & ~is_absent.all(axis=1, keepdims=True)
        return [
            (row, position)
            for row, position in np.argwhere(is_absent).tolist()
            if not is_optional[row, position]
            or cells.is_failure(self.grid.columns[self.value_columns[position]][row])
        ]


def _get_unit_kind(unit: str) -> str:
    """Without a column `metric`, the unit alone distinguishes a time from a rate."""
    return "time" if units.is_time(unit) else "rate" if units.is_rate(unit) else unit


def _parse_metric(text: str) -> tuple[str, str]:
    """`latency (ms)` has a unit, but `latency (p99)` is only a name."""
    name, unit = cells.parse_heading(text)
    return (name, unit) if unit and units.is_result_unit(unit) else (cells.normalize_text(text), "")
