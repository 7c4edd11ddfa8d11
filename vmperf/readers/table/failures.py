"""Find the rows and cells of a table that are failed runs."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vmperf.core import units
from vmperf.core.diagnostics import FAILED_RUN
from vmperf.readers.table import cells
from vmperf.readers.table.columns import Column
from vmperf.readers.table.grid import Grid

_STATUS_NAME = re.compile(r"(?:run[ _])?(?:status|state|outcome|result)")
_EXIT_CODE_NAME = re.compile(r"(?:exit|return)[ _]?(?:code|status)|exit|rc")
_SUCCESS_FLAG_NAME = re.compile(r"(?:is[ _]?)?(?:success(?:ful)?|succeeded|ok|passed|valid)")
_FAILURE_FLAG_NAME = re.compile(
    r"(?:is[ _]?)?(?:failed|crashed|timed[ _]?out|timeout)"
    r"|(?:error|failure)(?:[ _](?:message|msg|reason))?"
)
# These also suit a condition, so they count only in a column that would otherwise be ignored.
_VALUES_BY_AMBIGUOUS_NAME = {
    "exit": re.compile(r"-?\d{0,3}"),
    "timeout": re.compile(r"(?i)true|false|yes|no|[01]?"),
    "state": re.compile(r"\D*"),
}
_SUCCESS_WORDS = "ok|success(?:ful)?|succeeded|pass(?:ed)?|done|finished|completed?|valid"
_TRUE = re.compile(rf"(?i){_SUCCESS_WORDS}|t(?:rue)?|y(?:es)?|1(?:\.0)?")
_NO_FAILURE = re.compile(rf"(?i){_SUCCESS_WORDS}|false|no?|0(?:\.0)?")
_ZERO_OR_SUCCESS = re.compile(rf"(?i){_SUCCESS_WORDS}|t(?:rue)?|y(?:es)?|0(?:\.0)?|")
_FLAG_OR_TEXT = re.compile(r"(?s)[01](?:\.0)?|[^\d±+~.-].*|-*")
_TRUNCATION_RATIO = 5  # a lost digit divides a value by 10


def is_status_column(column: Column, column_cells: Sequence[Any], is_ignored: bool) -> bool:
    """Return True for a column that only says whether each run succeeded."""
    name = column.name
    if pattern := _VALUES_BY_AMBIGUOUS_NAME.get(name):
        values = set(map(cells.format_cell, set(column_cells)))
        if not is_ignored or values == {"1"} or not all(map(pattern.fullmatch, values)):
            return False
    if _EXIT_CODE_NAME.fullmatch(name):
        return True
    if _SUCCESS_FLAG_NAME.fullmatch(name) or _FAILURE_FLAG_NAME.fullmatch(name):
        return not column.has_unit and all(
            _FLAG_OR_TEXT.fullmatch(cells.format_cell(cell)) for cell in set(column_cells)
        )
    if not _STATUS_NAME.fullmatch(name):
        return False
    # One known word is enough, since scripts make up their own words for failures.
    texts = {cells.format_cell(cell).replace("_", " ") for cell in set(column_cells)} - {""}
    return not any(map(cells.is_number, texts)) and (
        not texts
        or any(_TRUE.fullmatch(x) or _NO_FAILURE.fullmatch(x) or cells.is_failure(x) for x in texts)
    )


def find_failed_rows(grid: Grid, status_columns: list[int]) -> dict[int, str]:
    """Return a message for each row whose status is not success."""
    messages = {}
    for index in status_columns:
        name = cells.parse_heading(grid.header[index])[0]
        for row, text in enumerate(map(cells.format_cell, grid.columns[index])):
            if not _is_success(name, text):
                messages[row] = f"the run failed: '{grid.get_column_name(index)}' is '{text}'."
    return messages


def _is_success(column_name: str, text: str) -> bool:
    if _FAILURE_FLAG_NAME.fullmatch(column_name):
        return cells.is_missing(text) or bool(_NO_FAILURE.fullmatch(text))
    if _SUCCESS_FLAG_NAME.fullmatch(column_name):
        return not text or bool(_TRUE.fullmatch(text))
    return bool(_ZERO_OR_SUCCESS.fullmatch(text))


def find_impossible_cells(
    numbers: np.ndarray, metric_codes: np.ndarray, metrics: list[tuple[str, str]]
) -> dict[tuple[int, int], str]:
    """Return a message for each (row, column) whose value is outside its metric's range."""
    minimums, maximums = np.array([units.get_valid_range(*metric) for metric in metrics]).T
    is_too_low = numbers < minimums[metric_codes]
    messages = {}
    is_impossible = is_too_low | (numbers > maximums[metric_codes]) | np.isinf(numbers)
    for row, column in np.argwhere(is_impossible).tolist():
        value = numbers[row, column]
        problem = "0" if value == 0 else "negative" if value < 0 else "too large"
        name = metrics[metric_codes[row, column]][0]
        messages[row, column] = f"'{name}' is {problem}, which cannot be true."
    return messages


def find_truncated_cell(
    grid: Grid, value_columns: list[int], numbers: np.ndarray, groups: list[int], min_count: int
) -> dict[tuple[int, int], str]:
    """Return the last cell of a text without a final line end, if it seems to lack digits.

    That takes `min_count` other values in its group of rows.
    """
    text = grid.source.text
    last_column = len(grid.header) - 1
    if not (text[-1:].isdigit() and last_column in value_columns):
        return {}
    if not grid.columns[last_column][-1].isdigit():
        return {}
    column = value_columns.index(last_column)
    repeats = numbers[:-1, column][np.array(groups[:-1]) == groups[-1]]
    repeats = repeats[~np.isnan(repeats)]
    if len(repeats) < min_count or _TRUNCATION_RATIO * numbers[-1, column] >= repeats.min():
        return {}
    if numbers[-1, column] == 0 and repeats.min() >= 1:  # no such value starts with 0
        return {}
    message = (
        "the file ends in a value that has fewer digits than the others, so it may be truncated. "
        "If it is complete, add a line end."
    )
    return {(len(groups) - 1, column): message}


def describe_absent_cell(cell: Any) -> str:
    """Return the message for a value cell without a number."""
    if cells.is_failure(cell):
        return f"the run failed: the result is '{cell}'."
    return "the result is missing (empty or n/a)."


def report_failed_run(grid: Grid, row: int, message: str, labels: Mapping[str, Any]) -> None:
    """Record a failed run, so that it is counted against the level and conditions in `labels`."""
    known_labels = {name: value for name, value in labels.items() if value not in (None, "")}
    grid.report(FAILED_RUN, "incomplete", message, row, **known_labels)
