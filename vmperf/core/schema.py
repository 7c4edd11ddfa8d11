"""What a frame of runs or a comparison means, stored in columns so that it survives pandas."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import pandas as pd

from vmperf.core.labels import get_label_values
from vmperf.errors import InputError, format_list

COMPARISON_COLUMNS = [
    *("metric", "unit", "baseline", "level", "n_baseline", "n", "baseline_mean", "mean"),
    *("change", "change_low", "change_high", "change_unit"),
    *("overhead", "overhead_low", "overhead_high"),
    *("p_value", "p_adjusted", "within_margin", "verdict", "runs_needed", "note"),
    *("n_baseline_failed", "n_failed"),
]
RUN_COLUMNS = ["tool", "run", "metric", "unit", "value", "sources"]
# Of a history's series, its change points and its latest build.
HISTORY_COLUMNS = [
    *COMPARISON_COLUMNS,
    *("series", "build", "build_earliest", "build_latest", "mean_before", "mean_after"),
    *("build_index", "build_time", "value", "segment", "segment_mean", "in_change_range"),
    *("reference_from", "n_reference"),
]
SIGNIFICANT_VERDICTS = ("better", "worse", "higher", "lower")
ORIGIN_NOTICES = {
    "measured": "",
    "published": "Published data: figures copied from a write-up, not measured here.",
    "simulated": "Simulated data: nothing here was measured.",
}
CORRECTION_NAMES = {"holm": "Holm", "bonferroni": "Bonferroni", "fdr": "Benjamini-Hochberg FDR"}

_COMPARISON_SETTINGS = (
    "factor",
    "confidence",
    "margin",
    "correction",
    "paired",
    "quantity",
    "relative_to",
)
_RUN_SETTINGS = ("factor", "baseline", "paired")
_NAME_LISTS = ("labels", "describe")
_OPTIONAL_SETTINGS = ("quantity", "relative_to", "describe", "origin")  # no column by default
_NAME_SEPARATOR = "|"
_ROW_KEY_COLUMNS = ("tool", "metric", "unit", "baseline", "level", "run")


@dataclass(frozen=True)
class FrameSchema:
    """The settings behind a frame. Those from `levels` on are display hints, which can be lost.

    `labels` are the condition columns and those in `describe`. `levels` has the baseline first.
    """

    origin: str = "measured"
    factor: str = "level"
    baseline: Any = None
    confidence: float = 0.95
    margin: float = 5.0
    correction: str = "holm"
    paired: bool = False
    quantity: str = "change"  # or "overall change", "relative change"
    relative_to: str = ""  # the reference condition of a relative change, such as `load idle`
    labels: tuple[str, ...] = ()
    describe: tuple[str, ...] = ()
    origin_column: str | None = None  # set, and among `labels`, if rows differ in origin
    levels: tuple[Any, ...] = ()
    history: str = "build"  # the label whose values are the builds
    notes: tuple[str, ...] = ()
    titles: Mapping[str, str] = field(default_factory=dict)
    selection: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # from `Study.where`

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(name for name in self.labels if name not in self.describe)

    @property
    def origin_notice(self) -> str:
        """A sentence for every output, or nothing if all rows were measured."""
        if self.origin_column:
            return f"{self.origin.capitalize()} data is included: see each row's origin."
        return ORIGIN_NOTICES[self.origin]

    def get_title(self, name: Any) -> str:
        """Return the display text of a label, a label value or a metric; empty for a null."""
        return "" if pd.isna(name) else self.titles.get(str(name), str(name))


def is_comparison(frame: pd.DataFrame) -> bool:
    return "verdict" in frame and "change" in frame and not is_history(frame)


def is_history(frame: pd.DataFrame) -> bool:
    """Return True for a history's series, its change points or its latest build."""
    return "build" in frame and ("mean_before" in frame or "segment_mean" in frame)


def is_change_points(frame: pd.DataFrame) -> bool:
    return is_history(frame) and "build_earliest" in frame


def _has_level_column(frame: pd.DataFrame) -> bool:
    """Other frames have their levels in a column that is named after the factor."""
    return is_comparison(frame) or is_history(frame)


def is_runs(frame: pd.DataFrame) -> bool:
    return "sources" in frame or ("value" in frame and "run" in frame and "source" not in frame)


def attach_schema(frame: pd.DataFrame, schema: FrameSchema) -> pd.DataFrame:
    """Return `frame` with `schema` in `attrs` and in trailing columns.

    A column takes the prefix `data_` if a label has its name. Labels that `frame` lacks are
    removed from the schema.
    """
    labels = tuple(x for x in schema.labels if x in frame and x != schema.origin_column)
    schema = replace(
        schema, labels=labels, describe=tuple(x for x in schema.describe if x in labels)
    )
    label_names = [*schema.labels, *([] if _has_level_column(frame) else [schema.factor])]
    columns = {}
    for name in _get_setting_names(frame):
        value = getattr(schema, name)
        if name == "origin" and schema.origin_column:
            continue
        if name not in _OPTIONAL_SETTINGS or value != getattr(FrameSchema, name):
            collision = _find_column(name, label_names)
            columns[f"data_{collision}" if collision else name] = (
                _NAME_SEPARATOR.join(value) if name in _NAME_LISTS else value
            )
    if not _has_level_column(frame) and not is_runs(
        frame
    ):  # measurements can have millions of rows
        columns = {x: pd.Categorical([text]).repeat(len(frame)) for x, text in columns.items()}
    frame = frame.assign(**columns)
    frame.attrs = {x.name: getattr(schema, x.name) for x in fields(schema)}
    return frame


def read_schema(frame: pd.DataFrame) -> FrameSchema:
    """Return the schema of a comparison, runs or measurements, from its columns or else `attrs`.

    A column that the user added is a label only if rows are indistinguishable without it.
    Raises InputError if a setting is missing, or differs between rows.
    """
    return _parse_schema(frame)[0]


def get_schema_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns that `attach_schema` added to `frame`."""
    return _parse_schema(frame)[1]


def _get_setting_names(frame: pd.DataFrame) -> tuple[str, ...]:
    """Return the settings that this kind of frame stores, each after those needed to find it."""
    if _has_level_column(frame):
        return ("labels", *_COMPARISON_SETTINGS, "describe", "origin")
    return ("labels", *_RUN_SETTINGS, "describe", "origin") if is_runs(frame) else ("origin",)


def _find_column(name: str, columns: Iterable[Any]) -> str | None:
    """Return the column that is `name` with the most `data_` prefixes."""
    matches = [x for x in columns if re.fullmatch(f"(data_)*{name}", str(x))]
    return max(matches, key=len, default=None)


def _parse_schema(frame: pd.DataFrame) -> tuple[FrameSchema, list[str]]:
    values = {x.name: frame.attrs[x.name] for x in fields(FrameSchema) if x.name in frame.attrs}
    schema_columns = []

    def list_candidates() -> list[Any]:
        factor = None if _has_level_column(frame) else values.get("factor")
        return [x for x in frame.columns if x != factor and x not in values.get("labels", ())]

    *settings, _ = _get_setting_names(frame)
    for name in settings:
        column = _find_column(name, list_candidates())
        if name in _OPTIONAL_SETTINGS and column and _has_numbers(frame[column]):
            continue  # the user's own column: these settings are text
        if column is not None:
            schema_columns.append(column)
        if column is not None and not frame.empty:
            values[name] = _read_setting(frame[column], name)
        elif name not in values and name not in _OPTIONAL_SETTINGS:
            problem = "rows" if frame.empty else f"column '{name}'. Keep it when selecting columns"
            raise InputError(f"The frame has no {problem}.")
    values["origin_column"] = None
    # `merge` appends a suffix to the name if both frames have the column.
    for column in (x for x in list_candidates() if re.fullmatch("(data_)*origin(_.*)?", str(x))):
        origins = get_label_values(frame[column])
        marked = [x for x in ("simulated", "published") if x in origins]
        if marked or not origins:
            schema_columns.append(column)
        if marked and values.get("origin") != "simulated":
            values["origin"] = marked[0]
        if marked and (len(origins) > 1 or frame[column].hasnans):
            values["origin_column"] = column
    schema = FrameSchema(**values)
    labels = _resolve_labels(frame, schema, schema_columns)
    describe = tuple(name for name in schema.describe if name in labels)
    return replace(schema, labels=labels, describe=describe), schema_columns


def _has_numbers(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and bool(column.count())


def _read_setting(column: pd.Series, name: str) -> Any:
    if name in _NAME_LISTS:
        texts = map(str, column.dropna().unique())
        return tuple(dict.fromkeys(x for text in texts for x in text.split(_NAME_SEPARATOR) if x))
    if name in _OPTIONAL_SETTINGS:
        column = column.astype(object).fillna(getattr(FrameSchema, name))
    distinct = column.dropna().unique().tolist()
    if len(distinct) != 1:
        raise InputError(
            f"Column '{column.name}' must have one value, and has {format_list(distinct) or 'none'}"
            ". Pass the parts of a combined frame separately."
        )
    return str(distinct[0]) if name == "factor" else distinct[0]


def _resolve_labels(
    frame: pd.DataFrame, schema: FrameSchema, schema_columns: list[str]
) -> tuple[str, ...]:
    """Return the declared labels that are present, and added columns that tell rows apart."""
    labels = [x for x in (schema.origin_column, *schema.labels) if x is not None and x in frame]
    if not _has_level_column(frame) and not is_runs(frame):
        return tuple(labels)
    own = COMPARISON_COLUMNS if is_comparison(frame) else [*RUN_COLUMNS, schema.factor]
    own = HISTORY_COLUMNS if is_history(frame) else own
    known = {*own, *labels, *schema_columns, "tool", "gate"}
    added = [x for x in frame.columns if x not in known and frame[x].dtype.kind != "f"]
    missing = [name for name in schema.labels if name not in frame]
    if added or missing:
        key_columns = (*_ROW_KEY_COLUMNS, *([] if _has_level_column(frame) else [schema.factor]))
        keys = [name for name in key_columns if name in frame] + ["build"] * is_history(frame)
        duplicate_count = frame.duplicated([*keys, *labels]).sum()
        for name in added:
            if duplicate_count and (
                (count := frame.duplicated([*keys, *labels, name]).sum()) < duplicate_count
            ):
                labels.append(name)
                duplicate_count = count
        if duplicate_count and missing:
            raise InputError(
                f"The frame has no column {format_list(map(repr, missing))}, so rows of different "
                "conditions look equal. Keep it when selecting columns."
            )
    return tuple(dict.fromkeys(labels))
