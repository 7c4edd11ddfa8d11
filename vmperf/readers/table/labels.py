"""Read the label columns and the notes of a table."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from vmperf.core.labels import NON_LABEL_COLUMNS
from vmperf.errors import format_list
from vmperf.readers.table import cells
from vmperf.readers.table.declaration import LEVEL_LABEL
from vmperf.readers.table.grid import Grid
from vmperf.readers.table.values import ENCODING_MESSAGE, UNCALCULATED_MESSAGE
from vmperf.readers.workbook import UncalculatedFormula

Label = str | int | None

_RUN_NAME = re.compile(
    r"(?:run|trial|iter(?:ation)?|rep|repetition|replicate|round|attempt)"
    r"[ _]?(?:#|no\.?|nr\.?|id|index|num(?:ber)?)?"
)
_INTEGER = re.compile(r"-?\d{1,18}")
DATE_AND_TIME = re.compile(r"\d+[-/.]\d+[-/.]\d+[ T]\d+:\d\d.*")


def is_run_name(name: str) -> bool:
    """Return True for the lower-case name of a column that numbers the runs."""
    return bool(_RUN_NAME.fullmatch(name))


def read_labels(grid: Grid, indexes: list[int], has_levels: bool) -> dict[str, list[Label]]:
    """Return the label columns by name, without empty unnamed columns and row indexes."""
    labels: dict[str, list[Label]] = {}
    has_run_column = any(cells.parse_heading(name)[0] == "run" for name in grid.header)
    for index in indexes:
        name = cells.normalize_text(grid.header[index]).lower()
        if (bare_name := cells.parse_heading(name)[0]) in ("run", "member"):
            name = bare_name
        elif is_run_name(name) and not has_run_column and "run" not in labels:
            name = "run"
        column = read_label(grid, index)
        if not name or name.startswith("unnamed: "):
            if _is_redundant_unnamed_column(grid, index, column):
                continue
            name = f"column_{index + 1}"
        if name == "repeat" and all(type(level) is int for level in column):
            continue  # the rows are counted anyway
        if name in NON_LABEL_COLUMNS or (has_levels and name == LEVEL_LABEL):
            message = f"the column '{name}' is read as 'table_{name}': the name is reserved."
            grid.source.report("renamed_label", "info", message)
            name = f"table_{name}"
        if name in labels:
            raise grid.source.make_error(f"two columns are named '{name}'. Rename one.")
        if index == 0 and None in column[1:] and column[0] is not None:
            message = (
                f"empty cells under '{name}' are read as no label. "
                "If they mean the label above, fill it in."
            )
            grid.report("empty_label", "warning", message, column.index(None))
        labels[name] = column
    return labels


def _is_redundant_unnamed_column(grid: Grid, index: int, column: list[Label]) -> bool:
    if all(level is None for level in column) or _is_index(column):
        return True
    if _is_reordered_index(grid, column):
        message = f"skipped column {index + 1} as row numbers. Name it to keep it."
        grid.source.report("ignored_column", "info", message)
        return True
    if index == 0 and any(DATE_AND_TIME.fullmatch(str(level)) for level in column):
        raise grid.source.make_no_results_error(
            "the unnamed first column contains timestamps, so the rows look like samples, which "
            "are not runs. Use a vApus monitor's file as vApus saved it, or else name the column."
        )
    return False


def read_label(grid: Grid, index: int) -> list[Label]:
    """Return integers as such, and other levels in their first spelling, ignoring case."""
    column = grid.columns[index]
    texts = read_texts(grid, index)
    levels: dict[Any, Label] = {"": None}
    # pandas writes 1.0 for 1 in a column with blanks. Elsewhere it may be a version.
    is_count = "" in column or cells.parse_heading(grid.header[index])[0] in ("run", "member")
    numbers = {cell: text.removesuffix(".0") if is_count else text for cell, text in texts.items()}
    if all(map(_INTEGER.fullmatch, numbers.values())):
        levels |= {cell: int(text) for cell, text in numbers.items()}
        return [levels[cell] for cell in column]
    first_spellings: dict[str, str] = {}
    for cell, text in texts.items():
        levels[cell] = first_spellings.setdefault(_get_label_key(text), text)
    merged = [
        f"'{text}' as '{levels[cell]}'" for cell, text in texts.items() if text != levels[cell]
    ]
    if merged:
        grid.source.report(
            "merged_labels",
            "info",
            f"under '{cells.normalize_text(grid.header[index])}', read {format_list(merged, 3)}. "
            "If they are different, make them differ in more than case or spacing.",
        )
    return [levels[cell] for cell in column]


@lru_cache(maxsize=4096)  # a study's files have the same labels
def _get_label_key(text: str) -> str:
    return re.sub(r"^(\d+)\.0+$", r"\1", "".join(cells.normalize_text(text).casefold().split()))


def read_texts(grid: Grid, index: int) -> dict[Any, str]:
    """Return the text of each distinct cell that is not empty."""
    column = grid.columns[index]
    texts = {
        cell: unicodedata.normalize("NFC", " ".join(cells.format_cell(cell).split()))
        for cell in dict.fromkeys(column)
        if cell != ""
    }
    dates = [cell for cell in texts if isinstance(cell, datetime.date)]
    for cell, text in texts.items():
        if isinstance(cell, UncalculatedFormula):
            problem = UNCALCULATED_MESSAGE
        elif "\ufffd" in text:
            problem = ENCODING_MESSAGE
        elif dates and cell == dates[0] and len(dates) < len(texts):
            problem = "is a date among other labels. Format the cell as text and type it again."
        else:
            continue
        name = cells.normalize_text(grid.header[index])
        raise grid.make_error(column.index(cell), f"'{text}' under '{name}' {problem}")
    return texts


def read_notes(grid: Grid, indexes: list[int]) -> dict[int, str]:
    """Return the text of the note columns at `indexes`, by row."""
    notes: dict[int, str] = {}
    for index in indexes:
        for row, cell in enumerate(grid.columns[index]):
            if cell != "":
                _reject_split_number(grid, row, cell)
                notes[row] = f"{notes.get(row, '')} {cells.normalize_text(cell)}".lstrip()
    return notes


def _reject_split_number(grid: Grid, row: int, cell: Any) -> None:
    """An unquoted 68,87 before an omitted note has just as many cells as the header."""
    if grid.separator == "," and cell.isdigit():
        raise grid.make_error(
            row,
            f"the note '{cell}' may be the end of a number with a comma. "
            'Quote such numbers ("68,87"), or put a word in the note.',
        )


def _is_index(column: Sequence[Label]) -> bool:
    """Return True for the row numbers that pandas and R write."""
    return column[0] in (0, 1) and all(
        type(level) is int and level - row == column[0] for row, level in enumerate(column)
    )


def _is_reordered_index(grid: Grid, column: Sequence[Label]) -> bool:
    """Return True for the index of a sorted, filtered or joined frame that has a column `run`."""
    has_runs = "run" in [cells.parse_heading(name)[0] for name in grid.header]
    numbers = [level for level in column if type(level) is int]
    restarts = all(after in (0, before + 1) for before, after in pairwise([-1, *numbers]))
    return (
        has_runs and len(numbers) == len(column) and (restarts or len(set(column)) == len(column))
    )
