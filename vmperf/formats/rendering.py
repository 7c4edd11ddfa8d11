"""A comparison as text, in any of the command line's formats."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from vmperf.core.schema import FrameSchema, get_schema_columns, is_history, read_schema
from vmperf.errors import InputError, format_suggestion
from vmperf.formats import FORMATS, comment, markup, numbers
from vmperf.formats.blocks import Block, Notes, Table, Text
from vmperf.formats.decision import Decision, build_decision_blocks, format_junit
from vmperf.formats.explanations import advise_run_count, explain_columns
from vmperf.formats.history import build_history_tables, explain_history
from vmperf.formats.labels import normalize_frame
from vmperf.formats.markup import latex, text
from vmperf.formats.selection import select_largest_changes
from vmperf.formats.tables import build_comparison_tables, validate_columns

_WIDTH_CHECKS = {"text": text.fits_width, "latex": latex.fits_width}


def render(
    comparison: pd.DataFrame,
    format: str = "text",
    decision: Decision | None = None,
    *,
    overall: pd.DataFrame | None = None,
    change_points: pd.DataFrame | None = None,
    caption: str | None = None,
    columns: Sequence[str] | None = None,
) -> str:
    """Return a comparison as a table, a data file or a test report.

    Parameters
    ----------
    comparison : a result of `vmperf.compare` or of a `Study.compare*` method, or change points.
    format : `text`, `markdown`, `mediawiki`, `html` or `latex`, which round and include the
        notes; `csv` or `json`, which keep full precision; or `junit`, which needs `decision`.
    decision : the gate's decision, shown before the tables. `comparison` then has a column `gate`.
    overall : a result of `Study.compare_overall`, shown as the last table.
    change_points : shown after a result of `Study.compare_latest_build`.
    caption : replaces the caption of a single table, and precedes each caption of several.
    columns : the columns to show. Those that identify a row, and the origin, always remain.

    Examples
    --------
    >>> import vmperf
    >>> rows = vmperf.load("dns").where(querylog="on").compare(metrics="query_rate")
    >>> text = vmperf.render(rows, caption="DNS", columns=["overhead_only", "verdict"])
    >>> print(*text.splitlines()[:4], sep="\\n")
    DNS
    platform     overhead  verdict
    qemu-virtio  +1645.1%  worse
    qemu-e1000   +1300.6%  worse
    """
    if format not in FORMATS:
        raise InputError(f"There is no format '{format}'. {format_suggestion(format, FORMATS)}")
    columns = [columns] if isinstance(columns, str) else columns
    if format == "junit":
        return format_junit(comparison, decision, caption)
    if format in ("csv", "json"):
        frame = _select_export_columns(comparison, columns) if columns else comparison
        return markup.format_csv(frame) if format == "csv" else _format_json(frame)

    is_comment = decision is not None and format == "markdown"
    if is_history(comparison):
        if columns:
            raise InputError("For a history, `columns` applies only to the formats csv and json.")
        frames = [comparison] if change_points is None else [comparison, change_points]
        max_rows = comment.MAX_ROWS // len(frames) if is_comment else None
        blocks = [x for each in frames for x in build_history_tables(each, max_rows)]
        schema = read_schema(comparison)
        notes, explanation = list(schema.notes), explain_history(frames, schema)
        return _write_content(blocks, notes, explanation, schema, format, caption, decision)
    displayed = select_largest_changes(comparison, comment.MAX_ROWS) if is_comment else comparison
    blocks = build_comparison_tables(displayed, columns, _WIDTH_CHECKS.get(format), overall=overall)
    notes = []
    frame, schema = normalize_frame(comparison)
    if len(displayed) < len(frame):
        notes.append(
            f"{len(displayed)} of {len(frame):,} rows are shown, those that do not pass first. "
            "--format csv has all."
        )
    row_notes = "\n".join(displayed["note"].dropna().unique())
    notes += [note for note in schema.notes if note not in row_notes] + advise_run_count(frame)
    explanation = explain_columns(frame, schema, overall is not None) if len(frame) else ""
    return _write_content(blocks, notes, explanation, schema, format, caption, decision)


def _write_content(
    blocks: list[Block],
    notes: list[str],
    explanation: str,
    schema: FrameSchema,
    format: str,
    caption: str | None,
    decision: Decision | None,
) -> str:
    tables = [block for block in blocks if isinstance(block, Table)]
    notes = [*(x for block in blocks if isinstance(block, Notes) for x in block.items), *notes]
    if caption is not None and tables:
        tables = _apply_caption(tables, caption, schema.origin)
    content: list[Block] = [Text(schema.origin_notice), *tables, Notes(notes), Text(explanation)]
    if format == "latex" and tables:  # they float away from the paragraphs around them
        notes = [*tables[-1].notes, *notes, f"{schema.origin_notice} {explanation}"]
        content = [*tables[:-1], replace(tables[-1], notes=notes)]
    if decision is not None and format == "markdown":
        return comment.format_comment(
            [*build_decision_blocks(decision, comment.MAX_REASONS), *content]
        )
    if decision is not None:
        content[:0] = build_decision_blocks(decision)
    return markup.write_blocks(content, format)


def _apply_caption(tables: list[Table], caption: str, origin: str) -> list[Table]:
    """A single table's generated caption, which has its unit and run count, becomes a note."""
    if len(tables) > 1:
        return [replace(each, caption=f"{caption.rstrip('.')}. {each.caption}") for each in tables]
    (table,) = tables
    caption += numbers.format_origin_suffix({origin})
    return [replace(table, caption=caption, notes=[f"{table.caption}.", *table.notes])]


def _select_export_columns(frame: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    validate_columns(frame, columns, ())
    keys = ["tool", *read_schema(frame).labels, "metric", "unit", "baseline", "level"]
    keys += ["series", "build"] * is_history(frame)
    names = dict.fromkeys([*keys, *columns, "gate", *get_schema_columns(frame)])
    return frame[[name for name in names if name in frame]]


def _format_json(frame: pd.DataFrame) -> str:
    def convert_value(value: object) -> object:
        is_null = value is pd.NA or (isinstance(value, float) and not math.isfinite(value))
        return None if is_null else value

    records = frame.to_dict("records")
    rows = [{name: convert_value(value) for name, value in row.items()} for row in records]
    return json.dumps(rows, indent=2, ensure_ascii=False, default=str) + "\n"
