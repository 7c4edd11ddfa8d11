"""A frame's labels and metrics as display text."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import pandas as pd

from vmperf.core.schema import FrameSchema, is_history, read_schema


def normalize_frame(frame: pd.DataFrame) -> tuple[pd.DataFrame, FrameSchema]:
    """Return `frame` as vmperf made it, undoing what CSV and `concat` do, and its schema.

    Empty text that became null is restored, the index is unique, and `attrs` are dropped.
    """
    schema = read_schema(frame)
    frame = frame.reset_index(drop=True)
    frame.attrs = {}
    defaults = dict.fromkeys(("unit", "change_unit", "note", "gate"), "")
    if is_history(frame):
        defaults |= {"level": "", "baseline": ""}
    if schema.origin_column:
        defaults[schema.origin_column] = "measured"
    for name in frame.columns.intersection(list(defaults)):
        if frame[name].hasnans:
            frame[name] = frame[name].convert_dtypes().astype(object).fillna(defaults[name])
    for name in frame.filter([*schema.labels, "reference_from"]).select_dtypes("float").columns:
        frame[name] = frame[name].convert_dtypes()  # a null turns integers into floats
    return frame, schema


def get_metric_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns that tell one metric from another."""
    return [*frame.columns.intersection(["tool"]), "metric", "unit"]


def has_shared_metric_names(frame: pd.DataFrame) -> bool:
    """Return True if two tools in `frame` have a metric of the same name."""
    return "tool" in frame and bool(frame.groupby("metric")["tool"].nunique().max() > 1)


def format_metric_name(row: Mapping[Any, Any], schema: FrameSchema, names_tool: bool) -> str:
    """Return the title of the row's metric, after that of its tool if `names_tool`."""
    return " ".join(schema.get_title(row[x]) for x in ["tool"] * names_tool + ["metric"])


def select_identifying_labels(rows: Sequence[Mapping[Any, Any]], names: Sequence[str]) -> list[str]:
    """Return enough of `names` to distinguish `rows`, preferring early names without nulls."""
    selected: list[str] = []
    distinct_count = 1
    for name in sorted(names, key=lambda name: any(pd.isna(row[name]) for row in rows)):
        count = len({tuple(str(row[x]) for x in (*selected, name)) for row in rows})
        if count > distinct_count:
            selected.append(name)
            distinct_count = count
    return [name for name in names if name in selected]


def format_condition(
    labels: Mapping[Any, Any],
    schema: FrameSchema,
    self_describing: Container[str] = (),
    separator: str = " ",
) -> str:
    """Return `vms 2, load: host under load`. A value's title can be a phrase, hence the colon.

    Null values are omitted, and so are the names of the `self_describing` labels, and a name
    that is its value's first word.
    """

    def format_pair(name: Any, value: Any) -> str:
        parts = schema.get_title(name), schema.get_title(value)
        if name in self_describing or f"{parts[1]} ".lower().startswith(f"{parts[0]} ".lower()):
            return parts[1]
        return (": " if str(value) in schema.titles else separator).join(parts)

    return ", ".join(format_pair(name, x) for name, x in labels.items() if pd.notna(x))


def format_selection(frame: pd.DataFrame, schema: FrameSchema) -> str:
    """Return what `Study.where` selected by labels that are not columns of `frame`."""
    hidden = {
        name: " or ".join(map(schema.get_title, values))
        for name, values in schema.selection.items()
        if name not in frame and name not in (schema.factor, "level")
    }
    return format_condition(hidden, schema)
