"""The columns that a comparison table can show, and the text of their cells."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from vmperf.formats import numbers
from vmperf.formats.numbers import Row


class ColumnFormat(NamedTuple):
    header: str
    format_cell: Callable[[Row], str]
    is_numeric: bool = True


def compute_ratio(row: Row) -> float:
    """Return `times`, the level's mean over the baseline's; NaN unless the change is in %."""
    return 1 + row["change"] / 100 if row["change_unit"] == "%" else float("nan")


def _format_ratio(row: Row) -> str:
    return "" if pd.isna(ratio := compute_ratio(row)) else f"{ratio:.2f}"


def _format_run_count(count: int, failed_count: int) -> str:
    if not failed_count:
        return f"{count:.0f}"
    return f"{count:.0f} of {numbers.format_count(int(count + failed_count), 'run')}"


COLUMN_FORMATS = {
    "baseline_mean": ColumnFormat("baseline", lambda x: numbers.format_number(x["baseline_mean"])),
    "mean": ColumnFormat("mean", lambda x: numbers.format_number(x["mean"])),
    "times": ColumnFormat("times", _format_ratio),
    "change": ColumnFormat("change", numbers.format_change),
    "change_only": ColumnFormat(
        "change", lambda x: numbers.format_amount(x["change"], x["change_unit"])
    ),
    "overhead": ColumnFormat("overhead", numbers.format_overhead),
    "overhead_only": ColumnFormat("overhead", lambda x: numbers.format_amount(x["overhead"])),
    "p_value": ColumnFormat("p", lambda x: numbers.format_p_value(x["p_value"])),
    "p_adjusted": ColumnFormat("p adj.", lambda x: numbers.format_p_value(x["p_adjusted"])),
    "verdict": ColumnFormat("verdict", numbers.format_verdict, False),
    "runs_needed": ColumnFormat(
        "runs needed", lambda x: "" if pd.isna(x["runs_needed"]) else f"{x['runs_needed']:.0f}"
    ),
    "n_baseline": ColumnFormat(
        "baseline n", lambda x: _format_run_count(x["n_baseline"], x["n_baseline_failed"])
    ),
    "n": ColumnFormat("n", lambda x: _format_run_count(x["n"], x["n_failed"])),
}
DEFAULT_COLUMNS = (
    *("baseline_mean", "mean", "change", "overhead_only"),
    *("p_value", "p_adjusted", "verdict"),
)


def get_column_format(frame: pd.DataFrame, name: str) -> ColumnFormat:
    """Return the format of `name`, which may be any column of `frame`."""
    if name in COLUMN_FORMATS:
        return COLUMN_FORMATS[name]
    kind = frame[name].dtype.kind
    format_value = numbers.format_number if kind == "f" else numbers.format_label
    return ColumnFormat(name, lambda row: format_value(row[name]), kind in "iuf")
