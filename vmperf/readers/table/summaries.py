"""Distinguish totals and averages from runs."""

import re
from typing import Any

from vmperf.readers.table import cells
from vmperf.readers.workbook import Row

_SUMMARY = (
    r"(?:grand |sub-?)?totals?|sum|average|avg|(?:geo|geometric |arithmetic )?mean|median"
    r"|st(?:an)?d(?:ard)?[. ]*(?:dev(?:iation)?)?|variance|totaal|gemiddelde?|summe|gesamt"
    r"|mittelwert|durchschnitt|moyenne|promedio"
)
_SUMMARY_LABEL = re.compile(rf"(.*? )?(?:{_SUMMARY})[.:]?( .*)?")
# These also name levels, so they count only beside one of those, or in a row without labels.
_AMBIGUOUS_STATISTIC = re.compile(r"(?:min(?:imum)?|max(?:imum)?|count|n|sd|cv|range)[.:]?")
# `95% CI` and `p99` have a number, but no run's.
_RUN_NUMBER = re.compile(r"(?is)(?!.*(?:%|\bci|ci\b|\bp\d\d|percentile|quartile|sigma|σ)).*\d")


def find_summary_lines(rows: list[Row], labels: dict[int, str], run_column: int | None) -> set[int]:
    """Return the lines that are not runs. `labels` has the name of each label column."""
    lines = (
        _find_unnumbered_lines(rows, run_column, len(labels) == 1)
        if run_column is not None
        else set()
    )
    for index, name in labels.items():
        levels = {
            cell: cells.normalize_text(cell).lower()
            for cell in {row[index] for _, row in rows} - {""}
        }
        level_names = set(levels.values())
        summary_words = {cell for cell, text in levels.items() if _is_summary(text, level_names)}
        words = summary_words | {
            cell for cell, text in levels.items() if _AMBIGUOUS_STATISTIC.fullmatch(text)
        }
        if not words:
            continue
        # A column of metrics, or one full of statistics, names what its rows measure.
        is_metric_column = name == "metric" or all(row[index] in words for _, row in rows)
        summary_cells = (
            words if index == run_column or (summary_words and not is_metric_column) else set()
        )
        if run_column is not None and run_column != index:
            summary_cells = summary_cells - _find_words_with_runs(rows, index, words, run_column)
        other_columns = [other for other in labels if other != index and rows[0][1][other] != ""]
        for line, row in rows:
            has_no_other_label = (
                row[index] in words
                and other_columns
                and all(row[other] == "" for other in other_columns)
            )
            if has_no_other_label or row[index] in summary_cells:
                lines.add(line)
    return lines


def _find_unnumbered_lines(rows: list[Row], run_column: int, is_only_label: bool) -> set[int]:
    """Among numbered runs, a row called `Ratio` is not a run, nor is one without any label."""
    names = {row[run_column] for _, row in rows} - (set() if is_only_label else {""})
    text_cells = {cell for cell in names if not _RUN_NUMBER.match(cells.format_cell(cell))}
    text_cells -= set(filter(cells.is_failure, text_cells))
    lines = {line for line, row in rows if row[run_column] in text_cells} if text_cells else set()
    return lines if 2 * len(lines) < len(rows) else set()


def _find_words_with_runs(
    rows: list[Row], index: int, words: set[Any], run_column: int
) -> set[Any]:
    """Return the words that have runs like other levels, not the sum or mean of the run numbers."""
    run_numbers = {row[run_column] for _, row in rows if row[index] not in words}
    runs = {
        word: {row[run_column] for _, row in rows if row[index] == word} - {""} for word in words
    }
    return {
        word
        for word, word_runs in runs.items()
        if len(word_runs & run_numbers) >= (2 if len(run_numbers) > 1 else 1)
    }


def _is_summary(text: str, levels: set[str]) -> bool:
    """`Total`, `Average of 5` and `TCP total` are; `total loss` is not."""
    match = _SUMMARY_LABEL.fullmatch(text)
    if not match:
        return False
    remainder = f"{match[1] or ''}{match[2] or ''}".strip()
    return (
        not remainder
        or remainder in levels
        or bool(re.match(r"\(|(?:of|over|for|all|overall)\b", remainder))
    )
