"""Turn frames of measurements or of runs into input for a study."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from vmperf.core.diagnostics import Diagnostic
from vmperf.core.grouping import count_distinct, get_first_rows, get_group_ids
from vmperf.core.labels import NON_LABEL_COLUMNS, get_label_values, infer_label_types
from vmperf.core.schema import RUN_COLUMNS, FrameSchema, get_schema_columns, is_runs, read_schema
from vmperf.errors import InputError, format_list, format_suggestion
from vmperf.readers import TOOLS, FileMetadata, ReadResult, table
from vmperf.runs.layout import select_tools
from vmperf.runs.samples import SAMPLE_COLUMNS
from vmperf.study.labelling import unify_case

_SCHEMA_SETTINGS = ("factor", "baseline", "confidence", "margin", "correction", "paired", "titles")
_MIN_DISTINCT_VALUES = 3  # fewer values can be equal in two files by chance


def read_frame(frame: pd.DataFrame, declared: Collection[str]) -> tuple[ReadResult, dict[str, Any]]:
    """Return a frame as if it had been read from files, and the settings that it carries.

    `declared` are the labels that the caller's settings name.
    """
    if missing := [name for name in ("metric", "value") if name not in frame]:
        raise InputError(
            f"The frame has no column {format_list(missing)}. See vmperf.read for the columns."
        )
    if frame.empty:
        raise InputError("The frame has no rows.")
    diagnostics = list(frame.attrs.get("diagnostics", ()))
    is_reduced = "sources" in frame
    frame, settings = _extract_settings(frame, {name.casefold() for name in declared})
    frame = _normalize_columns(frame)
    if not is_reduced:
        return ReadResult(frame, diagnostics, _compute_fingerprints(frame)), settings
    for name, rows in frame.groupby("tool", observed=True):
        tool = TOOLS[str(name)]
        present = [x for x in tool.own_columns if x in rows and rows[x].notna().any()]
        split = [x for x in present if x not in (*tool.conditions, *settings.get("describe", ()))]
        settings["by"] = [*settings.get("by", ()), *split]
        if pooled := [column for column in tool.pooled_columns if column not in present]:
            message = (
                f"These runs are means over {' and '.join(pooled)}, so the overhead of a single "
                "size cannot be checked. Gate the study itself."
            )
            diagnostics.append(
                Diagnostic(
                    "pooled_sizes_unknown", "incomplete", message, labels={"tool": tool.name}
                )
            )
    return ReadResult(frame, diagnostics, {}), settings


def concatenate_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Return one frame, in which each label has one type even if it differed between `frames`."""
    if len(frames) == 1:
        return frames[0]
    for name in {name for frame in frames for name in frame.columns}:
        columns = [frame[name] for frame in frames if name in frame]
        if all(isinstance(column.dtype, pd.CategoricalDtype) for column in columns):
            values = dict.fromkeys(value for column in columns for value in column.cat.categories)
            dtype = pd.CategoricalDtype(list(values))
            frames = [x.astype({name: dtype}) if name in x else x for x in frames]
    combined = pd.concat(frames, ignore_index=True)
    for name in combined.columns[combined.dtypes == np.dtype(object)]:
        codes, uniques = combined[name].factorize()
        combined[name] = infer_label_types(list(uniques)).take(codes, allow_fill=True)
    return combined


def unify_column_case(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Diagnostic]]:
    """Merge the values of each label that differ only in case. Tools' own columns are exact."""
    own = {name for tool in get_label_values(frame["tool"]) for name in TOOLS[tool].own_columns}
    diagnostics = []
    categorical: set[Any] = {name for name, dtype in frame.dtypes.items() if dtype == "category"}
    for name in sorted(categorical - {*NON_LABEL_COLUMNS, *own}, key=str):
        labels = [{name: str(value)} for value in get_label_values(frame[name])]
        if found := unify_case(labels):
            codes = frame[name].factorize()[0]
            unified = pd.Categorical([each[name] for each in labels])
            frame = frame.assign(**{name: unified.take(codes, allow_fill=True)})
            diagnostics += found
    return frame, diagnostics


def has_schema_columns(columns: Iterable[Any]) -> bool:
    """Return True if `columns` include those in which a frame of runs stores its schema."""
    names = {re.sub("^(data_)+", "", str(name)) for name in columns}
    return names >= {"labels", "factor", "baseline"}


def _extract_settings(
    frame: pd.DataFrame, declared: set[str]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return `frame` without its schema columns, and the settings that the schema holds."""
    has_schema = "factor" in frame.attrs or has_schema_columns(frame.columns)
    described = frame if has_schema else frame.filter(regex="^(data_)*origin(_.*)?$")
    schema = read_schema(described)
    frame = frame.drop(
        columns=[x for x in get_schema_columns(described) if x != schema.origin_column]
    )
    settings: dict[str, Any] = {"origin": schema.origin}
    if schema.origin_column:
        origins = frame[schema.origin_column].astype("str").fillna("measured")
        frame = frame.assign(**{schema.origin_column: origins})
    if has_schema and schema.factor in frame:
        settings |= {name: getattr(schema, name) for name in _SCHEMA_SETTINGS}
        settings["describe"] = list(schema.describe)
        present = set(frame[schema.factor].unique())
        settings["order"] = {schema.factor: [x for x in schema.levels if x in present]}
        if is_runs(frame) and "run" in frame:
            frame, describe = _resolve_added_columns(frame, schema, declared)
            settings["describe"] += describe
    return frame, settings


def _resolve_added_columns(
    frame: pd.DataFrame, schema: FrameSchema, declared: set[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Return runs without merged-in facts about single runs, and the columns that describe levels.

    Any other added column is a condition.
    """
    level_ids = get_group_ids(frame, [schema.factor])
    labels = [name for name in schema.labels if name != schema.origin_column]
    cell_ids = get_group_ids(frame, [*labels, "metric"], level_ids)
    has_repeats = count_distinct(frame, cell_ids, ["run"]).max() > 1
    describe = []
    for name in frame.columns.difference(
        [*RUN_COLUMNS, *NON_LABEL_COLUMNS, *labels, schema.factor]
    ):
        if str(name).casefold() in declared or frame[name].nunique(dropna=False) == 1:
            continue
        if count_distinct(frame, level_ids, [name]).max() == 1:
            describe.append(name)
        elif name not in schema.labels and has_repeats:
            run_counts = count_distinct(frame, get_group_ids(frame, [name], cell_ids), ["run"])
            is_measurement = frame[name].dtype.kind in "fM" and run_counts.min() == 1
            if is_measurement or run_counts.max() == 1:
                frame = frame.drop(columns=name)
    return frame, describe


def _normalize_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with the columns of measurements. Only `metric` and `value` are required."""
    values = pd.to_numeric(frame["value"], errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    is_invalid = ~np.isfinite(values) | frame["metric"].isna().to_numpy()
    if is_invalid.any():
        raise InputError(
            "Column 'metric' is null or column 'value' is not finite at index "
            f"{format_list(frame.index[is_invalid])}. Drop or correct these rows."
        )
    frame = frame.assign(value=values).reset_index(drop=True)
    frame = frame if "source" in frame else frame.rename(columns={"sources": "source"})
    frame.attrs = {}
    if not isinstance(frame["metric"].iloc[0], str):
        frame["metric"] = frame["metric"].astype("str")
    if "source" in frame and isinstance(frame["source"].dtype, pd.CategoricalDtype):
        frame["source"] = frame["source"].cat.remove_unused_categories()
    for name, default in (("source", "the frame"), ("tool", table.TOOL.name), ("unit", "")):
        if name not in frame:
            frame[name] = pd.Categorical([default]).repeat(len(frame))
        elif frame[name].hasnans:
            frame[name] = frame[name].astype(object).fillna(default).astype("str")
    if not isinstance(frame["source"].iloc[0], str):
        frame["source"] = frame["source"].astype("str")
    # Categoricals group many times faster than text.
    for name in [name for name in frame.columns if frame[name].dtype == "str"]:
        codes, texts = frame[name].factorize(sort=True)
        frame[name] = pd.Categorical.from_codes(codes, pd.Index(texts), validate=False)
    for tool in set(get_label_values(frame["tool"])) - set(TOOLS):
        raise InputError(f"Unknown tool '{tool}'. {format_suggestion(tool, TOOLS)}")
    is_generic = select_tools(frame, lambda tool: tool.is_generic)
    if "time" in frame and frame["time"][is_generic].notna().any():
        if frame["time"].dtype.kind != "M":
            raise InputError("A label cannot be called 'time'. Rename the column.")
        # A date in a row of a table says when that run was taken. It makes no time series.
        frame["time"] = frame["time"].mask(is_generic)
    if "repeat" not in frame:
        test_ids = get_group_ids(
            frame, [x for x in frame.columns if x not in ("note", *SAMPLE_COLUMNS)]
        )
        has_repeats = test_ids.max() + 1 < len(frame)
        repeats = frame.groupby(test_ids).cumcount() + 1 if has_repeats else 1
        frame["repeat"] = (
            np.where(frame["time"].notna(), 1, repeats) if "time" in frame else repeats
        )
    return frame


def _compute_fingerprints(frame: pd.DataFrame) -> dict[str, FileMetadata]:
    """Return a hash of each source's values, which stands in for the hash of its bytes."""
    if not (has_timestamp := select_tools(frame, lambda tool: tool.has_timestamp)).any():
        return {}
    rows = frame[has_timestamp]
    ids = get_group_ids(rows, ["source"])
    hashes = pd.util.hash_pandas_object(rows.filter(["time", "metric", "value"]), index=False)
    is_distinctive = rows["value"].groupby(ids).nunique() >= _MIN_DISTINCT_VALUES
    sources = rows["source"].take(get_first_rows(ids))
    return {
        source: FileMetadata(str(total))
        for source, total, keep in zip(
            sources, hashes.groupby(ids).sum(), is_distinctive, strict=True
        )
        if keep
    }
