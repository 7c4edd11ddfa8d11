"""Assign each column its role, from the `table` key and else by inference."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from vmperf.core import units
from vmperf.errors import InputError, format_list, format_suggestion
from vmperf.readers.source import Source
from vmperf.readers.table import cells
from vmperf.readers.table.columns import Column, Distribution, number_groups
from vmperf.readers.table.declaration import (
    LEVEL_LABEL,
    Declaration,
    format_declaration,
    match_columns,
)
from vmperf.readers.table.failures import is_status_column
from vmperf.readers.table.grid import Grid
from vmperf.readers.table.inference import get_implied_unit, has_parameter_name, infer_roles

_JMH_NAMES = {"benchmark", "mode", "score"}
_JMH_STATISTICS = re.compile(r"samples|cnt|(?:score )?error")
_RUN_IDENTIFIER = re.compile(
    r"(?i)(?:run|trial|iter[a-z]*|rep[a-z]*|#)\W*\d+|\d+[-/.]\d+[-/.]\d+.*"
)


@dataclass
class Roles:
    """Column indexes by role. `metrics` has each value column's metric name and unit.

    In a long table, `name_columns` and `unit_column` give those per row for `long_column`.
    """

    metrics: dict[int, tuple[str, str]] = field(default_factory=dict)
    levels: dict[int, str] = field(default_factory=dict)
    labels: list[int] = field(default_factory=list)
    notes: list[int] = field(default_factory=list)
    statuses: list[int] = field(default_factory=list)
    ignored: list[int] = field(default_factory=list)
    long_column: int | None = None
    name_columns: list[int] = field(default_factory=list)
    unit_column: int | None = None

    def get_assigned(self) -> set[int | None]:
        return {
            *(*self.metrics, *self.labels, *self.notes, *self.statuses, *self.ignored),
            *(*self.name_columns, self.unit_column),
        }


def assign_header_roles(
    source: Source, columns: list[Column], declaration: Declaration, title_unit: str
) -> Roles:
    """Return the roles that follow from the declaration and from reserved column names."""
    roles = Roles()
    values = _resolve_names(source, columns, declaration, declaration.value_columns)
    roles.labels = list(_resolve_names(source, columns, declaration, declaration.labels))
    roles.ignored = list(_resolve_names(source, columns, declaration, declaration.ignore))
    if declaration.level_columns:
        roles.levels = values
        roles.metrics = _get_level_metrics([columns[x] for x in values], declaration, title_unit)
    else:
        for index, name in values.items():
            column = columns[index]
            is_unit = units.is_result_unit(column.unit) or name.lower() == column.name
            is_unit |= declaration.metrics[name] in ("", column.unit)
            metric = (column.name if is_unit else column.header.lower()) or name.lower()
            roles.metrics[index] = metric, declaration.metrics[name] or _get_header_unit(column)
    study_labels = {name.lower() for name in source.options.label_names}
    for column in columns:
        if column.index in roles.get_assigned():
            continue
        if column.header.lower() in study_labels:
            roles.labels.append(column.index)
        elif column.name in cells.NOTE_NAMES:
            roles.notes.append(column.index)
    if not roles.levels:
        _assign_long_roles(columns, roles)
    return roles


def assign_remaining_roles(
    grid: Grid, columns: list[Column], roles: Roles, declaration: Declaration, title_unit: str
) -> None:
    """Complete `roles`, or raise an InputError with a `table:` block if a column is ambiguous."""
    assigned = roles.get_assigned()
    roles.labels += range(len(columns), len(grid.header))  # the sheet's name
    remaining = [column for column in columns if column.index not in assigned]
    is_beside_levels = bool(roles.levels) and not declaration.labels
    is_ignored = bool(declaration.value_columns) and not is_beside_levels
    roles.statuses = [
        x.index for x in remaining if is_status_column(x, grid.columns[x.index], is_ignored)
    ]
    remaining = [column for column in remaining if column.index not in roles.statuses]
    roles.labels += [column.index for column in remaining if column.is_run]
    remaining = [column for column in remaining if not column.is_run]
    if is_beside_levels:
        uncertain = _assign_roles_beside_levels(grid, remaining, roles)
    elif is_ignored:
        roles.ignored += [column.index for column in remaining]
        uncertain = []
    else:
        uncertain = _assign_inferred_roles(grid, columns, remaining, roles, title_unit)
    roles.labels.sort()
    roles.metrics = dict(sorted(roles.metrics.items())) if not roles.levels else roles.metrics
    if uncertain or not roles.metrics:
        raise _make_declaration_error(grid, columns, roles, uncertain, title_unit)
    if not roles.levels:
        _disambiguate_metric_names(grid, roles)


def _disambiguate_metric_names(grid: Grid, roles: Roles) -> None:
    """`read (IOPS)` and `read (MB/s)` are two metrics, but `time (s)` and `time (ms)` are one."""
    indexes_by_name = defaultdict(list)
    for index, (name, _) in roles.metrics.items():
        indexes_by_name[name].append(index)
    for name, indexes in indexes_by_name.items():
        metric_units = [roles.metrics[index][1] for index in indexes]
        if any(units.get_conversion_factor(*pair) for pair in combinations(metric_units, 2)):
            raise grid.source.make_error(
                f"{len(indexes)} columns contain '{name}'. Give each its own name, or list all but "
                "one under 'ignore' in the study file's 'table' key."
            )
        if len(indexes) > 1:
            for index, unit in zip(indexes, metric_units, strict=True):
                roles.metrics[index] = grid.get_column_name(index).lower(), unit


def _resolve_names(
    source: Source, columns: list[Column], declaration: Declaration, names: tuple[str, ...]
) -> dict[int, str]:
    """Return the declared `names` by column index. A study's tables may differ in columns."""
    header = [column.header for column in columns]
    indexes: dict[int, str] = {}
    for name in names:
        matches = match_columns(name, header)
        if len(matches) > 1 or indexes.keys() & matches:
            raise source.make_error(f"table: '{name}' does not identify one column. Rename them.")
        if matches:
            indexes[matches[0]] = name
        elif name not in declaration.ignore:
            suggestion = format_suggestion(name, filter(None, header))
            raise source.make_error(f"table: no column '{name}'. {suggestion}")
    return indexes


def _get_header_unit(column: Column) -> str:
    return "" if column.has_cell_units and not column.has_brackets else column.unit


def _get_level_metrics(
    columns: list[Column], declaration: Declaration, title_unit: str
) -> dict[int, tuple[str, str]]:
    name, declared_unit = next(iter(declaration.metrics.items()), ("value", ""))
    header_units = list(map(_get_header_unit, columns))
    # Brackets that differ between levels and contain no unit are part of the names.
    has_unit = any(units.is_result_unit(unit) or units.is_size(unit) for unit in header_units)
    if len(set(header_units)) > 1 and not has_unit:
        header_units = [""] * len(columns)
    return {
        column.index: (name.lower(), (has_unit and unit) or declared_unit or unit or title_unit)
        for column, unit in zip(columns, header_units, strict=True)
    }


def _assign_long_roles(columns: list[Column], roles: Roles) -> None:
    """Find the column `value`, and the columns that give its metric and unit per row."""
    assigned = roles.get_assigned() - roles.metrics.keys()
    free = {x.name: x for x in reversed(columns) if x.index not in assigned}
    is_jmh = free.keys() >= _JMH_NAMES and bool(free.keys() & {"unit", "units"})
    name_keys = (
        ["benchmark", "mode"] if is_jmh else [x for x in ("metric", "variable") if x in free][:1]
    )
    unit_column = free.get("unit") or free.get("units")
    numeric = [x for x in free.values() if x.index in roles.metrics or not roles.metrics]
    numeric = [x for x in numeric if x.is_numeric or x.index in roles.metrics or x.name == "value"]
    candidates = [x for x in numeric if x.name == "value"]
    has_other_units = not roles.metrics and any(x.has_brackets for x in numeric) and not is_jmh
    if (unit_column or name_keys) and not candidates and not has_other_units:
        candidates = [x for x in numeric if x.name in ("result", "score")] or numeric
    if len(candidates) != 1:
        return
    [column] = candidates
    if not (roles.metrics or unit_column or column.name in ("value", "result", "score")):
        return
    roles.metrics.setdefault(column.index, (column.name, _get_header_unit(column)))
    if unit_column or name_keys:
        roles.long_column = column.index
        roles.name_columns = [free[key].index for key in name_keys]
        roles.unit_column = unit_column.index if unit_column else None
    if is_jmh:
        roles.ignored += [x.index for x in free.values() if _JMH_STATISTICS.fullmatch(x.name)]
        roles.labels += [x.index for x in free.values() if x.name.startswith("param: ")]


def _assign_roles_beside_levels(grid: Grid, columns: list[Column], roles: Roles) -> list[Column]:
    """Other numeric columns are further levels, unless they look like a parameter."""
    uncertain = []
    for column in columns:
        column_cells = grid.columns[column.index]
        texts = [cells.format_cell(cell) for cell in column_cells if cell != ""]
        is_row_number = texts == [str(number + 1) for number in range(len(texts))]
        if is_row_number and not (has_parameter_name(column) and column.name not in ("n", "id")):
            roles.ignored.append(column.index)
        elif not column.is_numeric:
            is_identifier = len(set(texts)) == len(texts) and all(
                map(_RUN_IDENTIFIER.fullmatch, texts)
            )
            (roles.ignored if is_identifier else roles.labels).append(column.index)
        elif has_parameter_name(column):
            roles.labels.append(column.index)
        elif (
            column.index < min(roles.levels)
            and Distribution(column_cells, [0] * len(column_cells)).is_sweep
        ):
            uncertain.append(column)
        else:
            roles.ignored.append(column.index)
    return uncertain


def _assign_inferred_roles(
    grid: Grid, columns: list[Column], remaining: list[Column], roles: Roles, title_unit: str
) -> list[Column]:
    numeric = [column for column in remaining if column.is_numeric]
    timestamps = [x.index for x in remaining if x.is_timestamp and not x.is_unnamed]
    roles.labels += [x.index for x in remaining if not x.is_numeric and x.index not in timestamps]
    if roles.metrics or any(x.has_unit and not has_parameter_name(x) for x in numeric):
        title_unit = ""
    known = [x for x in columns if x.index in (*roles.labels, *roles.name_columns)]
    is_long = roles.long_column is not None
    inferred = infer_roles(grid, numeric, known, list(roles.metrics), title_unit, is_long)
    roles.labels += [index for index, role in inferred.items() if role == "label"]
    if timestamps:
        # Rows that only a timestamp tells apart may be the samples of one run.
        keys = [grid.columns[index] for index in (*roles.labels, *roles.name_columns)]
        is_redundant = len(set(number_groups(keys, len(grid.lines)))) == len(grid.lines)
        (roles.ignored if is_redundant else roles.labels).extend(timestamps)
    for column in numeric:
        if inferred[column.index] == "result":
            default_unit = get_implied_unit(column) or title_unit
            unit = _get_header_unit(column) if column.has_unit else default_unit
            roles.metrics[column.index] = column.metric_name, unit
    return [column for column in numeric if inferred[column.index] == "uncertain"]


def _make_declaration_error(
    grid: Grid, columns: list[Column], roles: Roles, uncertain: list[Column], title_unit: str
) -> InputError:
    """The block never lists an uncertain column as a label: a result would go uncompared."""
    source = grid.source
    table: dict[str, Any] = dict(source.options.table)
    labels = [x.header for x in columns if x.index in roles.labels and not x.is_unnamed]
    labels += [
        grid.get_column_name(x.index)
        for x in columns
        if x.index in roles.labels and x.is_unnamed and not x.has_numbers_only
    ]
    names = format_list(f"'{column.header}'" for column in uncertain)
    if roles.levels:
        block = format_declaration(table | {"labels": labels + [x.header for x in uncertain]})
        return source.make_error(
            f"the column {names} may be a parameter or another level. Declare it in the study "
            f"file, and move it to 'ignore' if the rows are repeats:{block}"
        )
    metrics = {grid.get_column_name(index): unit for index, (_, unit) in roles.metrics.items()}
    if roles.long_column is None:
        metrics |= {column.header: column.unit or title_unit for column in uncertain}
    else:
        table["ignore"] = [x.header for x in columns if x.index in roles.ignored or x in uncertain]
    block = format_declaration(table | {"metrics": metrics, "labels": labels})
    if roles.metrics:
        return source.make_error(
            f"the column {names} may be a parameter or a result. Put a result's unit in its "
            "header, as in 'score (points)', or declare the columns in the study file, with "
            f"each result's unit and each parameter under 'labels':{block}"
        )
    message = "no column has a unit. Put it in the header, as in 'duration (s)'."
    if len(uncertain) > 1:
        message += (
            " For a column per level, use --columns A,B, or 'level_columns: [A, B]' with the "
            f"factor '{LEVEL_LABEL}'."
        )
    if uncertain:
        message += f" Or declare the columns in the study file, and fill in the units:{block}"
    return source.make_no_results_error(message)
