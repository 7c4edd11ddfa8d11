"""The overview grid of a comparison, and the table of any other frame."""

from typing import Any

import pandas as pd

from vmperf.core.grouping import get_group_ids
from vmperf.core.schema import FrameSchema, get_schema_columns, read_schema
from vmperf.formats import numbers
from vmperf.formats.blocks import Table
from vmperf.formats.labels import (
    format_condition,
    format_selection,
    get_metric_columns,
    normalize_frame,
    select_identifying_labels,
)
from vmperf.formats.numbers import Row
from vmperf.formats.run_details import RunIndex
from vmperf.formats.summaries.changes import format_estimate, format_level, get_display_verdicts
from vmperf.formats.tables import Footnotes, find_common_notes

_MAX_GRID_COLUMNS = 3
_WORKLOAD = "tool and condition"
_UNIT_SUFFIXES = {"_percent": " (%)", "_s": " (s)"}
_ABBREVIATIONS = {"cv": "CV"}


def build_grid(
    comparison: pd.DataFrame,
    measure: str = "change",
    rows: pd.DataFrame | None = None,
    run_index: RunIndex | None = None,
) -> Table:
    """Return a table of conditions by levels, with each estimate, its interval and its verdict.

    `measure` is `change` or `overhead`. With more than 3 levels, each level has a row instead.
    `rows` is a subset of `comparison` to list, with the labels that vary in the whole.
    """
    frame, schema = normalize_frame(comparison)
    keys = [x for x in (*schema.conditions, "metric") if frame[x].nunique(dropna=False) > 1]
    labels_by_tool = _select_labels_by_tool(frame, schema)
    is_wide = frame["level"].nunique() <= (_MAX_GRID_COLUMNS if rows is None else 1)
    frame = frame if rows is None else normalize_frame(rows)[0]
    frame["verdict"] = get_display_verdicts(frame)
    measure = measure if frame["overhead"].notna().any() else "change"
    name = "overhead" if measure == "overhead" else schema.quantity
    displayed_labels = keys
    if labels_by_tool:
        keys = [_WORKLOAD, "metric"]
        workloads = [_format_workload(x, labels_by_tool, schema) for x in frame.to_dict("records")]
        frame[_WORKLOAD] = workloads
    if not is_wide:
        is_measured = frame["verdict"] != "not measured"
        frame, keys = frame[is_measured] if is_measured.any() else frame, [*keys, "level"]
    keys = keys or ["metric"]
    row_ids = get_group_ids(frame, [*keys, *get_metric_columns(frame)])
    columns: dict[Any, dict[int, str]] = {level: {} for level in schema.levels}
    labels: dict[int, list[str]] = {}
    records: dict[int, list[Row]] = {}
    all_records = frame.to_dict("records")
    common_notes = find_common_notes(all_records)
    marks, footnotes = Footnotes(common_notes).number_notes(all_records)
    for row_id, row, mark in zip(row_ids, all_records, marks, strict=True):
        labels[row_id] = [schema.get_title(row[key]) for key in keys]
        records.setdefault(row_id, []).append(row)
        column = columns.setdefault(row["level"] if is_wide else None, {})
        column[row_id] = _format_grid_cell(row, measure) + (mark and f" ({mark})")
    columns = {level: cells for level, cells in columns.items() if cells}
    caption = name.capitalize()
    if "metric" not in keys:
        caption += f" in {schema.get_title(frame['metric'].iloc[0])}"
    caption += f" against {schema.get_title(frame['baseline'].iloc[0])}"
    if frame["p_value"].notna().any():
        caption += f" [{numbers.format_confidence(schema.confidence)}]"
    if selection := format_selection(frame[displayed_labels], schema):
        caption += f", {selection}"
    return Table(
        caption + numbers.format_origin_suffix({schema.origin}),
        [
            *(schema.get_title(schema.factor if key == "level" else key) for key in keys),
            *(format_level(level, schema) if is_wide else name for level in columns),
        ],
        [[*cells, *(x.get(i, "") for x in columns.values())] for i, cells in labels.items()],
        [*(frame[key].dtype.kind in "iuf" for key in keys), *[False] * len(columns)],
        [*footnotes, *common_notes],
        roles=["label"] * len(keys) + ["verdict"] * len(columns),
        details=[run_index.describe_runs(each) for each in records.values()] if run_index else (),
    )


def _select_labels_by_tool(frame: pd.DataFrame, schema: FrameSchema) -> dict[str, list[str]]:
    """With several tools, whose labels would make sparse columns, return those that each needs."""
    if "tool" not in frame or frame["tool"].nunique() < 2:
        return {}
    return {
        str(tool): select_identifying_labels(rows.to_dict("records"), schema.conditions)
        for tool, rows in frame.groupby("tool")
    }


def _format_workload(row: Row, labels_by_tool: dict[str, list[str]], schema: FrameSchema) -> str:
    condition = format_condition({name: row[name] for name in labels_by_tool[row["tool"]]}, schema)
    return ", ".join(filter(None, [schema.get_title(row["tool"]), condition]))


def _format_grid_cell(row: Row, measure: str) -> str:
    estimate = format_estimate(row, measure)
    if estimate and measure == "overhead" and pd.isna(row["overhead"]):
        estimate = f"change {estimate}"
    failed_count = int(row["n_failed"] + row["n_baseline_failed"])
    failures = f"({numbers.format_count(failed_count, 'failed run')})" if failed_count else ""
    return " ".join(filter(None, [estimate, numbers.format_verdict(row), failures]))


def build_frame_tables(frame: pd.DataFrame, caption: str) -> list[Table]:
    """Return `build_frame_table` of each tool's rows, since tools have different labels."""
    if "tool" not in frame or frame["tool"].nunique() < 2:
        return [build_frame_table(frame, caption)]
    return [
        build_frame_table(rows, ", ".join(filter(None, [caption, numbers.format_label(tool)])))
        for tool, rows in frame.groupby("tool", sort=False, dropna=False)
    ]


def build_frame_table(frame: pd.DataFrame, caption: str) -> Table:
    """Return any frame as a table of rounded cells, with the titles of its schema.

    Empty columns are omitted, and a metric or label that all rows share goes in the caption.
    A column that ends in `_percent` is a percentage. `X_low` and `X_high` are the interval of `X`.
    """
    is_annotated = "factor" in frame.attrs
    schema = read_schema(frame) if is_annotated else FrameSchema()
    hidden = {"tool", *(get_schema_columns(frame) if is_annotated else ())}
    if any(frame.index.names):
        frame = frame.reset_index()
    names = [x for x in frame.columns if x not in hidden and frame[x].notna().any()]
    columns = {name: frame[name].tolist() for name in names}
    if "metric" in columns:
        units = columns.pop("unit", [""] * len(frame))
        pairs = zip(columns["metric"], units, strict=True)
        columns["metric"] = [numbers.format_metric(schema.get_title(x), unit) for x, unit in pairs]
        if len(set(columns["metric"])) == 1:
            caption = ": ".join(filter(None, [caption, columns.pop("metric")[0]]))
    constants = [x for x in schema.labels if x in columns and len(set(columns[x])) == 1]
    if condition := format_condition({name: columns.pop(name)[0] for name in constants}, schema):
        caption += f", {condition}"
    cells = {
        name: _format_column(name, frame[name].dtype.kind, columns, schema)
        for name in columns
        if not any(
            str(name).removesuffix(end) in columns.keys() - {name} for end in ("_low", "_high")
        )
    }
    return Table(
        caption + numbers.format_origin_suffix({schema.origin}),
        [_format_header(name, f"{name}_low" in columns, schema) for name in cells],
        list(zip(*cells.values(), strict=True)),
        [frame[name].dtype.kind in "iuf" for name in cells],
    )


def _format_header(name: Any, has_interval: bool, schema: FrameSchema) -> str:
    if name == "level":
        return schema.get_title(schema.factor)
    if name in (*schema.labels, schema.factor, *map(str, schema.levels), *schema.titles):
        return schema.get_title(name)
    text, unit = str(name), ""
    for suffix, title in _UNIT_SUFFIXES.items():
        if text.endswith(suffix):
            text, unit = text.removesuffix(suffix), title
    if has_interval:
        unit = f" [{numbers.format_confidence(schema.confidence)}]"
    return _ABBREVIATIONS.get(text, text).replace("_", " ") + unit


def _format_column(
    name: Any, kind: str, columns: dict[Any, list[Any]], schema: FrameSchema
) -> list[str]:
    values = columns[name]
    if f"{name}_low" in columns and f"{name}_high" in columns:
        unit = "%" if name.endswith("_percent") else ""
        estimates = zip(values, columns[f"{name}_low"], columns[f"{name}_high"], strict=True)
        return [numbers.format_amount(value, unit, low, high) for value, low, high in estimates]
    if kind != "f" or name in schema.labels:
        return [schema.get_title(value) for value in values]
    if name == "change_percent":
        return list(map(numbers.format_amount, values))
    if str(name).endswith("_percent"):
        return ["" if pd.isna(value) else f"{value:z.2f}" for value in values]
    if all(pd.isna(value) or value % 1 == 0 for value in values):
        return ["" if pd.isna(value) else f"{value:,.0f}" for value in values]
    return list(map(numbers.format_number, values))
