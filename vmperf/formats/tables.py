"""A comparison as tables: one per metric and baseline, each with its footnotes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from vmperf.core.diagnostics import NOTE_SEPARATOR
from vmperf.core.grouping import get_group_ids
from vmperf.core.schema import COMPARISON_COLUMNS, FrameSchema
from vmperf.errors import InputError, format_list, format_suggestion
from vmperf.formats import numbers
from vmperf.formats.blocks import Block, Notes, Table
from vmperf.formats.columns import COLUMN_FORMATS, DEFAULT_COLUMNS, get_column_format
from vmperf.formats.labels import (
    format_condition,
    format_metric_name,
    format_selection,
    get_metric_columns,
    has_shared_metric_names,
    normalize_frame,
    select_identifying_labels,
)
from vmperf.formats.numbers import Row
from vmperf.formats.run_details import RunIndex

WidthCheck = Callable[[Table, int], bool]  # the second argument is the width to leave free

_MIN_ROWS_TO_SPLIT = 8
_ESTIMATE_COLUMNS = ("change", "change_only", "overhead", "overhead_only")
_CELLS = object()  # a key that no label can have


class _Column(NamedTuple):
    header: str
    cells: Sequence[str]
    is_numeric: bool
    role: str


def build_comparison_tables(
    comparison: pd.DataFrame,
    columns: Sequence[str] | None = None,
    fits_width: WidthCheck | None = None,
    subject: str = "",
    overall: pd.DataFrame | None = None,
    run_index: RunIndex | None = None,
) -> list[Block]:
    """Return a `Table` per metric and baseline, then the `Notes` that apply to all of them.

    Parameters
    ----------
    columns : keys of `COLUMN_FORMATS`, or any of the frame's columns. Labels that vary, unequal
        or failed runs, `gate` and footnote marks are always shown.
    fits_width : a markup's check. Wider tables omit default columns, then split by condition.
    subject : text in front of each caption.
    overall : a result of `Study.compare_overall`, whose tables come last.
    run_index : gives the `details` of each row.
    """
    if comparison.empty:
        return [Notes(["The comparison has no rows."])]
    frames = [frame for frame in (comparison, overall) if frame is not None and not frame.empty]
    builders = [_TableBuilder(frame, columns, fits_width, subject) for frame in frames]
    common_notes = builders[0].common_notes
    footnotes = Footnotes(common_notes)
    tables = [
        replace(
            footnotes.annotate_table(table, rows),
            details=[run_index.describe_runs([row]) for row in rows] if run_index else (),
        )
        for builder in builders
        for table, rows in builder.iterate_tables()
    ]
    return [*tables, Notes([*common_notes, *builders[0].omission_notes])]


def validate_columns(frame: pd.DataFrame, columns: Iterable[str], known: Iterable[str]) -> None:
    """Raise InputError unless each of `columns` is in `frame` or in `known`."""
    known = [*known, *frame.columns]
    for name in columns:
        if name not in known:
            raise InputError(f"There is no column '{name}'. {format_suggestion(name, known)}")


def find_common_notes(rows: Sequence[Row]) -> list[str]:
    """Return the notes that each of `rows` has."""
    common = set.intersection(*({*_split_note(row)} for row in rows))
    return [note for note in _split_note(rows[0]) if note in common]


def _split_note(row: Row) -> list[str]:
    return row["note"].split(NOTE_SEPARATOR) if row["note"] else []


class Footnotes:
    """Numbers notes across tables. `common_notes`, which every row has, need no number."""

    def __init__(self, common_notes: list[str]) -> None:
        self._common_notes = common_notes
        self._numbers: dict[str, int] = {}

    def number_notes(self, rows: Sequence[Row]) -> tuple[list[str], list[str]]:
        """Return each row's marks, such as `1,3`, and the numbered text of the notes they use."""
        notes = [[x for x in _split_note(row) if x not in self._common_notes] for row in rows]
        used = {
            self._numbers.setdefault(note, len(self._numbers) + 1): note
            for each in notes
            for note in each
        }
        marks = [",".join(map(str, sorted(self._numbers[x] for x in each))) for each in notes]
        return marks, [f"({number}) {note}" for number, note in sorted(used.items())]

    def annotate_table(self, table: Table, rows: Sequence[Row]) -> Table:
        """Return `table` with a column of marks and the text of their notes, if there are any."""
        marks, notes = self.number_notes(rows)
        if not notes:
            return table
        return replace(
            table,
            header=[*table.header, "note"],
            rows=[(*cells, mark) for cells, mark in zip(table.rows, marks, strict=True)],
            numeric=[*table.numeric, False],
            roles=table.roles and [*table.roles, ""],
            notes=notes,
        )


class _TableBuilder:
    def __init__(
        self,
        frame: pd.DataFrame,
        columns: Sequence[str] | None,
        fits_width: WidthCheck | None,
        subject: str,
    ) -> None:
        if missing := [name for name in COMPARISON_COLUMNS if name not in frame]:
            raise InputError(
                f"A table needs every column of a comparison. It lacks {format_list(missing)}. "
                "To show fewer, pass `columns`."
            )
        frame, self.schema = normalize_frame(frame)
        self.frame, self.omission_notes = _omit_unmeasured_rows(frame, self.schema)
        self.fits_width, self.subject, self.requested = fits_width, subject, list(columns or ())
        self.labels = [name for name in self.schema.labels if name != "tool"]
        validate_columns(frame, self.requested, COLUMN_FORMATS)
        names = list(columns or DEFAULT_COLUMNS)
        if not columns and frame["p_value"].equals(frame["p_adjusted"]):
            names.remove("p_adjusted")
        names += [*frame.columns.intersection(["gate"]), "n_baseline", "n"]
        self.formats = {
            name: get_column_format(frame, name)
            for name in names
            if name not in (*self.labels, "level", "note")
        }
        self.names_tool = has_shared_metric_names(self.frame)
        self.rows = self.frame.to_dict("records")
        self.common_notes = find_common_notes(self.rows)
        for row in self.rows:
            row[_CELLS] = {name: each.format_cell(row) for name, each in self.formats.items()}

    def iterate_tables(self) -> Iterator[tuple[Table, Sequence[Row]]]:
        for rows in _split_rows(self.rows, [*get_metric_columns(self.frame), "baseline"]):
            yield from self._fit_to_width(rows)

    def _fit_to_width(self, rows: Sequence[Row]) -> Iterator[tuple[Table, Sequence[Row]]]:
        """Omit the least needed columns first, then split by the condition with fewest values."""
        value_counts = {name: len(_split_rows(rows, [name])) for name in [*self.labels, "level"]}
        varying = [name for name, count in value_counts.items() if count > 1]
        conditions = [name for name in varying if name not in self.schema.describe]
        # The unadjusted p must not stand alone where it suggests another verdict.
        alpha = 1 - self.schema.confidence
        is_misleading = any(row["p_value"] < alpha <= row["p_adjusted"] for row in rows)
        second_p = {"p_value" if is_misleading else "p_adjusted"}
        attempts = [(set(), True), (second_p, True), (second_p, False)]
        if len(conditions) < 2 or len(rows) < _MIN_ROWS_TO_SPLIT:
            is_redundant = all(row["overhead"] == row["change"] for row in rows)
            optional = {"p_adjusted", "p_value", *self.schema.describe}
            attempts.append((optional | ({"overhead_only"} if is_redundant else set()), False))
        # The column of footnote marks is added later, with up to two digits and a comma each.
        mark_count = max(len({*_split_note(row)} - {*self.common_notes}) for row in rows)
        mark_width = mark_count and 2 + max(len("note"), 3 * mark_count - 1)
        for omitted, names_levels in attempts:
            table = self._build_table(rows, varying, omitted - {*self.requested}, names_levels)
            if self.fits_width is None or self.fits_width(table, mark_width):
                break
        else:
            if conditions:
                for part in _split_rows(rows, [min(conditions, key=value_counts.__getitem__)]):
                    yield from self._fit_to_width(part)
                return
        yield table, rows

    def _build_table(
        self, rows: Sequence[Row], varying: list[str], omitted: set[str], names_levels: bool
    ) -> Table:
        schema = self.schema
        conditions = [name for name in varying if name in schema.conditions]
        identifying = {"level", *select_identifying_labels(rows, conditions)}
        columns = {
            name: _Column(
                schema.get_title(schema.factor if name == "level" else name),
                [schema.get_title(row[name]) for row in rows],
                self.frame[name].dtype.kind in "iuf",
                "label" if name in identifying else "optional",
            )
            for name in [*self.labels, "level"]
            if name in varying or name in self.requested
        }
        essential = {"gate", *[name for name in _ESTIMATE_COLUMNS if name in self.formats][:1]}
        essential |= {x for x in ("n", "n_baseline") if any(row[f"{x}_failed"] for row in rows)}
        for name, column_format in self.formats.items():
            if any(cells := [row[_CELLS][name] for row in rows]):
                header = self._get_header(name, rows, "level" in varying, names_levels)
                role = "verdict" if name == "verdict" else "" if name in essential else "optional"
                columns[name] = _Column(header, cells, column_format.is_numeric, role)
        caption = self._format_caption(rows[0], varying)
        run_counts = {*columns["n"].cells, *columns["n_baseline"].cells}
        if len(run_counts) == 1 and (count := run_counts.pop()).isdecimal():
            caption += f", n = {count} {'pairs' if schema.paired else 'per level'}"
            omitted = omitted | ({"n", "n_baseline"} - {*self.requested})
        leading = [name for name in varying if name not in self.requested]
        order = dict.fromkeys([*leading, *self.requested, *columns])
        kept = [columns[name] for name in order if name in columns and name not in omitted]
        if not kept:
            raise InputError(f"The columns {format_list(self.requested)} are empty.")
        origins = {row[schema.origin_column] for row in rows} if schema.origin_column else set()
        return Table(
            caption + numbers.format_origin_suffix(origins or {schema.origin}),
            [column.header for column in kept],
            list(zip(*(column.cells for column in kept), strict=True)),
            [column.is_numeric for column in kept],
            roles=[column.role for column in kept],
        )

    def _get_header(
        self, name: str, rows: Sequence[Row], has_levels: bool, names_levels: bool
    ) -> str:
        schema, header = self.schema, self.formats[name].header
        if name in ("change", "change_only"):
            header = schema.quantity
        if name in ("change", "overhead") and any(pd.notna(x[f"{name}_low"]) for x in rows):
            return f"{header} [{numbers.format_confidence(schema.confidence)}]"
        if schema.quantity == "relative change":
            # The means are then the level against the baseline, under two conditions.
            return {"baseline_mean": "reference", "mean": "here"}.get(name, header)
        if names_levels and name == "baseline_mean":
            return schema.get_title(rows[0]["baseline"])
        if names_levels and name == "mean" and not has_levels:
            return schema.get_title(rows[0]["level"])
        return header

    def _format_caption(self, row: Row, varying: list[str]) -> str:
        schema = self.schema
        constant = {name: row[name] for name in self.labels if name not in varying}
        description = {name: constant.pop(name) for name in schema.describe if name in constant}
        level = "each level" if "level" in varying else schema.get_title(row["level"])
        if text := format_condition(description, schema):
            level += f" ({text})"
        metric = numbers.format_metric(
            format_metric_name(row, schema, self.names_tool), row["unit"]
        )
        prefix = self.subject or ("Overall " if schema.quantity == "overall change" else "")
        parts = [
            f"{prefix}{metric}: {level} against {schema.get_title(row['baseline'])}",
            format_condition(constant, schema),
            format_selection(self.frame, schema),
        ]
        return ", ".join(filter(None, parts))


def _omit_unmeasured_rows(
    frame: pd.DataFrame, schema: FrameSchema
) -> tuple[pd.DataFrame, list[str]]:
    """With many levels, replace the rows of those never run under a condition by notes."""
    is_unmeasured = (frame["n"] + frame["n_failed"] + frame["n_baseline_failed"] == 0) & (
        frame.get("gate", "") == ""
    )
    if frame["level"].nunique() < 3 or is_unmeasured.all() or not is_unmeasured.any():
        return frame, []
    rows = frame[is_unmeasured]
    conditions_by_levels: dict[str, list[str]] = {}
    for _, part in rows.groupby(get_group_ids(rows, schema.conditions)):
        condition = format_condition({x: part[x].iloc[0] for x in schema.conditions}, schema)
        metrics = format_list(map(schema.get_title, part["metric"].unique()))
        levels = format_list(map(schema.get_title, part["level"].unique()), 12)
        conditions_by_levels.setdefault(levels, []).append(f"({condition or metrics})")
    return frame[~is_unmeasured], [
        f"Not measured with {format_list(conditions, 8)}: {levels}."
        for levels, conditions in conditions_by_levels.items()
    ]


def _split_rows(rows: Sequence[Row], names: list[str]) -> list[list[Row]]:
    parts: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        parts.setdefault(tuple(str(row[name]) for name in names), []).append(row)
    return list(parts.values())
