"""Display frames, figures and text in a notebook, so that a report can put them on a page.

The strings of a block are plain text, never markup.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from vmperf.core.report_context import get_report_context
from vmperf.core.schema import SIGNIFICANT_VERDICTS, is_comparison, is_history
from vmperf.errors import InputError
from vmperf.formats import numbers
from vmperf.formats.blocks import Answer, Block, Heading, Notes, Picture, Table, Text, Title
from vmperf.formats.columns import compute_ratio
from vmperf.formats.display import register_block_formatter
from vmperf.formats.history import build_history_tables
from vmperf.formats.labels import get_metric_columns
from vmperf.formats.markup import format_csv
from vmperf.formats.run_details import RunIndex
from vmperf.formats.selection import select_largest_changes
from vmperf.formats.summaries import summarize_diagnostics
from vmperf.formats.summaries.changes import select_judged_rows
from vmperf.formats.summaries.figures import build_alt_text
from vmperf.formats.summaries.tables import build_frame_tables, build_grid
from vmperf.formats.tables import build_comparison_tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from vmperf.study.model import Study

__all__ = [
    "Answer",
    "Block",
    "Heading",
    "Notes",
    "Picture",
    "Table",
    "Text",
    "Title",
    "explain_skipped_step",
    "show",
    "show_answer",
    "show_figure",
    "show_overview",
    "show_table",
]

MAX_TABLE_ROWS = 200
MAX_GRID_CELLS = 24
MAX_OVERVIEW_ROWS = 6

register_block_formatter()


def show(*blocks: Block | str | None) -> None:
    """Display `blocks`. A string is a paragraph, and None is skipped."""
    from IPython.display import display

    display(*(Text(x) if isinstance(x, str) else x for x in blocks if x is not None))


def show_answer(study: "Study", question: str, sentences: Sequence[str]) -> None:
    """Display the study's title, `question`, its description, and `sentences` as the conclusion.

    What makes results invalid or incomplete is appended, with a count of the study's failed runs,
    exclusions and warnings.
    """
    from IPython.display import Markdown, display

    settings = study.settings
    show(Title(settings.title, question, settings.origin_notice))
    if settings.description and not get_report_context():  # a report puts it on every page
        display(Markdown(settings.description))
    # Warnings about single rows of the comparison are displayed under their table.
    diagnostics = study.diagnostics
    is_study_wide = diagnostics.index < len(study.study_diagnostics)
    diagnostics = diagnostics[is_study_wide | (diagnostics["severity"] == "invalid")]
    show(Answer([*sentences, *summarize_diagnostics(diagnostics)]))


def show_overview(
    comparison: pd.DataFrame,
    overall: pd.DataFrame,
    measure: str = "change",
    study: "Study | None" = None,
) -> None:
    """Display `comparison` as a grid of conditions by levels, with its `change` or `overhead`.

    With more than 24 rows, display `overall`, from `Study.compare_overall`, and the largest
    significant rows instead. `study` is as in `show_table`.
    """
    if 0 < len(comparison) <= MAX_GRID_CELLS:
        grid = build_grid(comparison, measure, run_index=_index_runs(comparison, study))
        _show_with_frame([grid], comparison, "overview")
        return
    if not (judged := select_judged_rows(overall)).empty:
        rows = _select_rows(judged, MAX_GRID_CELLS) if len(judged) > MAX_GRID_CELLS else None
        _show_with_frame([build_grid(judged, measure, rows)], judged, "overall")
    significant = comparison[comparison["verdict"].isin(SIGNIFICANT_VERDICTS)]
    if not significant.empty:
        shown = select_largest_changes(significant, MAX_OVERVIEW_ROWS)
        grid = build_grid(comparison, measure, shown, _index_runs(shown, study))
        subset = f", the largest {len(shown)} shown" if len(shown) < len(significant) else ""
        count = f"{len(significant):,} of {len(comparison):,}"
        caption = f"Significant rows ({count}{subset}). {grid.caption}"
        _show_with_frame([replace(grid, caption=caption)], significant, "significant")


def show_table(
    frame: pd.DataFrame,
    name: str,
    caption: str = "",
    columns: Sequence[str] | None = None,
    overall: pd.DataFrame | None = None,
    study: "Study | None" = None,
) -> None:
    """Display up to 200 rows of `frame`, rounded. A report writes all to `NOTEBOOK-name.csv`.

    A comparison gets a table per metric, with `caption` in front of each generated caption, and
    with `columns` as in `vmperf.render`. `overall`, from `Study.compare_overall`, follows it unless
    it has no test or would only repeat the rows. An empty frame displays nothing. With `study`,
    from which the comparison was made, each row of a report's HTML opens to its runs and files.
    """
    if frame.empty:
        return
    if is_history(frame) and "verdict" in frame:
        _show_with_frame(build_history_tables(frame, MAX_TABLE_ROWS), frame, name)
        return
    blocks: list[Block]
    if is_comparison(frame):
        shown = _select_rows(frame, MAX_TABLE_ROWS)
        blocks = build_comparison_tables(
            shown, columns, subject=caption and f"{caption}: ", run_index=_index_runs(shown, study)
        )
        if "times" in (columns or ()):
            frame = frame.assign(times=list(map(compute_ratio, frame.to_dict("records"))))
        order = "invalid and failed ones first, then significant ones, then by size"
    else:
        shown = (frame[list(columns)] if columns else frame).head(MAX_TABLE_ROWS)
        blocks, order = [*build_frame_tables(shown, caption)], "the first ones"
    if len(shown) < len(frame):
        blocks.append(Text(f"{len(shown)} of {len(frame):,} rows are displayed: {order}."))
    _show_with_frame(blocks, frame, name)
    if overall is not None:
        keys = [x for x in (*get_metric_columns(frame), "level") if x in overall]
        compared = frame[frame["change"].notna() | (frame["verdict"] == "invalid")]
        pooled = pd.MultiIndex.from_frame(compared.loc[compared.duplicated(keys), keys])
        overall = overall[pd.MultiIndex.from_frame(overall[keys]).isin(pooled)]
        show_table(select_judged_rows(overall), f"{name}-overall", columns=columns)


def show_figure(figure: "Figure", name: str, caption: str = "") -> None:
    """Display `figure`. A report saves it as `figures/NOTEBOOK-name.png` and `.svg`."""
    alt_text = f"{caption}. Axes: {build_alt_text(figure)}" if caption else build_alt_text(figure)
    if caption and (context := get_report_context()):
        caption += numbers.format_origin_suffix({context.origin})
    show(Picture(name, alt_text, caption, figure))


@contextmanager
def explain_skipped_step(explanation: str) -> Iterator[None]:
    """If the block raises InputError, display `explanation` with its message, and continue."""
    try:
        yield
    except InputError as error:
        show(f"{explanation} {error}")


def _index_runs(comparison: pd.DataFrame, study: "Study | None") -> RunIndex | None:
    if study is None or comparison.empty or not get_report_context():
        return None
    return RunIndex(comparison, study.compared_runs, study.study_diagnostics)


def _select_rows(comparison: pd.DataFrame, count: int) -> pd.DataFrame:
    if len(comparison) <= count:
        return comparison
    rows = comparison.reset_index(drop=True)
    has_problem = (rows["verdict"] == "invalid") | (
        rows["n_failed"] + rows["n_baseline_failed"] > 0
    )
    problems = rows.index[has_problem][:count]
    largest = select_largest_changes(rows[~has_problem], count - len(problems)).index
    return rows.loc[problems.union(largest)]


def _show_with_frame(blocks: Sequence[Block], frame: pd.DataFrame, name: str) -> None:
    """Display `blocks`. In a report, their first table carries `frame` as CSV.

    `Notes` go under each table, so that a table is complete when it is copied alone.
    """
    notes = [note for block in blocks if isinstance(block, Notes) for note in block.items]
    content = ""
    if context := get_report_context():
        frame = frame.reset_index() if any(frame.index.names) else frame
        if context.notice and "origin" not in frame:
            frame = frame.assign(origin=context.origin)
        content = format_csv(frame)
    for block in blocks:
        if isinstance(block, Table):
            show(replace(block, notes=[*block.notes, *notes], frame_name=name, frame_csv=content))
            content = ""
        elif not isinstance(block, Notes) or not any(isinstance(x, Table) for x in blocks):
            show(block)
