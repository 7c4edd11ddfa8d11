"""Change points and the latest build as tables and sentences."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from vmperf.core.diagnostics import NOTE_SEPARATOR
from vmperf.core.schema import FrameSchema, is_change_points
from vmperf.errors import InputError, format_list
from vmperf.formats import numbers
from vmperf.formats.blocks import Block, Notes, Table
from vmperf.formats.labels import format_condition, normalize_frame
from vmperf.formats.numbers import Row, format_count
from vmperf.formats.selection import select_largest_changes
from vmperf.formats.tables import Footnotes

_MAX_SENTENCES = 3
_SHARED_COLUMNS = (
    *("metric", "unit", "level", "baseline", "build", "mean_before", "mean_after", "change"),
    *("change_low", "change_high", "change_unit", "overhead", "within_margin", "verdict", "note"),
)
_COLUMN_ROLES = {
    "verdict": "verdict",
    **dict.fromkeys(["range", "since", "before", "after", "latest", "overhead"], "optional"),
}
_NO_CHANGE = "No change point was found."


def format_series_level(row: Row, schema: FrameSchema) -> str:
    """Return `kvm`, or `kvm / host` for a ratio; empty for a history without a factor."""
    return " / ".join(filter(None, map(schema.get_title, (row["level"], row["baseline"]))))


def build_history_tables(frame: pd.DataFrame, max_rows: int | None = None) -> list[Block]:
    """Return a table of change points or of the latest build, with at most `max_rows` rows."""
    is_changes = is_change_points(frame)
    own_columns = ["build_latest"] if is_changes else ["reference_from", "n_reference"]
    if missing := [name for name in (*_SHARED_COLUMNS, *own_columns) if name not in frame]:
        raise InputError(
            f"A table needs change points or the latest build. It lacks {format_list(missing)}."
        )
    if frame.empty:
        return [Notes([_NO_CHANGE])]
    frame, schema = normalize_frame(frame)
    rows = select_largest_changes(frame, max_rows or len(frame)).to_dict("records")
    labels = [*frame.columns.intersection(["tool"]), *schema.labels]
    constant = [name for name in labels if frame[name].nunique(dropna=False) == 1]
    units = frame["unit"][frame["baseline"] == ""].unique()
    has_one_metric = frame["metric"].nunique() == 1 and len(units) <= 1

    def format_title(name: str, row: Row) -> str:
        return schema.get_title(row[name])

    def format_metric(row: Row) -> str:
        return numbers.format_metric(schema.get_title(row["metric"]), row["unit"])

    # Each column has a header, the function that formats a cell, and whether it is numeric.
    columns: list[tuple[str, Callable[[Row], str], bool]] = [
        *(
            (schema.get_title(x), partial(format_title, x), False)
            for x in labels
            if x not in constant
        ),
        *[("metric", format_metric, False)] * (not has_one_metric),
        (schema.get_title(schema.factor), partial(format_series_level, schema=schema), False),
        *(_list_change_columns if is_changes else _list_latest_columns)(schema),
        *[("gate", lambda row: row["gate"], False)] * ("gate" in frame),
    ]
    cells = [[format_cell(row) for row in rows] for _, format_cell, _ in columns]
    kept = [(*column, x) for column, x in zip(columns, cells, strict=True) if any(x)]
    builds = format_list(map(schema.get_title, frame["build"].unique()))
    label = _name_build_label(schema)
    caption = [
        "Change points" if is_changes else f"{label[:1].upper()}{label[1:]} {builds}",
        format_metric({**rows[0], "unit": "".join(units)}) if has_one_metric else "",
        format_condition({name: rows[0][name] for name in constant}, schema),
    ]
    table = Table(
        ", ".join(filter(None, caption)) + numbers.format_origin_suffix({schema.origin}),
        [header for header, *_ in kept],
        list(zip(*(column[-1] for column in kept), strict=True)),
        [is_numeric for _, _, is_numeric, _ in kept],
        roles=[_COLUMN_ROLES.get(header, "") for header, *_ in kept],
    )
    omitted = [f"{len(rows)} of {len(frame):,} rows are shown. --format csv has all."]
    return [Footnotes([]).annotate_table(table, rows), Notes(omitted * (len(rows) < len(frame)))]


def _name_build_label(schema: FrameSchema) -> str:
    return schema.get_title(schema.history)


def _format_range(row: Row) -> str:
    earliest, latest = row["build_earliest"], row["build_latest"]
    return "" if earliest == latest else f"{earliest} to {latest}"


def _list_change_columns(schema: FrameSchema) -> list[tuple[str, Callable[[Row], str], bool]]:
    return [
        (_name_build_label(schema), lambda row: schema.get_title(row["build"]), True),
        ("range", _format_range, False),
        *_list_size_columns(schema, "after"),
    ]


def _list_latest_columns(schema: FrameSchema) -> list[tuple[str, Callable[[Row], str], bool]]:
    return [
        ("since", lambda row: schema.get_title(row["reference_from"]), True),
        *_list_size_columns(schema, "latest"),
    ]


def _list_size_columns(
    schema: FrameSchema, after: str
) -> list[tuple[str, Callable[[Row], str], bool]]:
    return [
        ("before", lambda row: numbers.format_number(row["mean_before"]), True),
        (after, lambda row: numbers.format_number(row["mean_after"]), True),
        (f"change [{numbers.format_confidence(schema.confidence)}]", numbers.format_change, True),
        ("overhead", lambda row: numbers.format_amount(row["overhead"]), True),
        ("verdict", numbers.format_verdict, False),
    ]


def explain_history(frames: list[pd.DataFrame], schema: FrameSchema) -> str:
    """Return a paragraph that defines the columns of these frames' tables."""
    frames = [frame for frame in frames if not frame.empty]
    kinds = set(map(is_change_points, frames))
    sentences = {
        "The latest build is compared with the mean of the builds since the last change point, "
        "without outliers; its interval is a prediction interval.": False in kinds,
        "A change point is the first build at the new level.": True in kinds,
        "A / B is the ratio of two levels in the same build.": any(
            (frame["series"] == "ratio").any() for frame in frames
        ),
        "Overhead is extra time per unit of work.": any(x["overhead"].count() for x in frames),
        "Verdicts allow for the number of series and for a test after every build (Bonferroni "
        "correction).": frames,
        f"A change smaller than both the noise and the margin ({schema.margin:g}%) is not "
        "reported.": kinds != {False},
    }
    return " ".join(text for text, applies in sentences.items() if applies)


def summarize_change_points(change_points: pd.DataFrame, history: pd.DataFrame) -> list[str]:
    """Describe the largest changes, given `detect_change_points()` and `get_history()`."""
    history, schema = normalize_frame(history)
    labels = [x for x in ("tool", *schema.labels) if x in history and history[x].nunique() > 1]
    series_count = len(history[[*labels, "metric", "level", "series"]].drop_duplicates())
    scope = f"{series_count:,} series over {format_count(history['build'].nunique(), 'build')}"
    if change_points.empty:
        return [f"No change point was found in {scope}."]
    sentences = [f"Found {format_count(len(change_points), 'change point')} in {scope}."]
    shown = select_largest_changes(normalize_frame(change_points)[0], _MAX_SENTENCES)
    shown = shown.sort_values("change", key=abs, ascending=False)
    for row in shown.to_dict("records"):
        name = " of ".join(
            filter(None, [schema.get_title(row["metric"]), format_series_level(row, schema)])
        )
        condition = format_condition({label: row[label] for label in labels}, schema)
        builds = _format_range(row)
        sentences.append(
            f"At {_name_build_label(schema)} {schema.get_title(row['build'])}"
            f"{builds and f' (range {builds})'}, {name}{condition and f' ({condition})'} changed "
            f"by {numbers.format_change(row)}: {numbers.format_verdict(row)}. "
            f"{row['note'].replace(NOTE_SEPARATOR, ' ')}".rstrip()
        )
    return sentences
