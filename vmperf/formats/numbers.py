"""Numbers as display text. No other module rounds."""

import math
import re
from collections.abc import Iterable, Mapping, Set
from typing import Any

import pandas as pd

Row = Mapping[Any, Any]


def format_number(value: float) -> str:
    """About four significant digits, with thousands separated."""
    if pd.isna(value):
        return ""
    if value == 0 or not 1e-4 <= abs(value) < 1e12:
        return f"{value:z.4g}"
    return f"{value:,.{max(0, 3 - math.floor(math.log10(abs(value)) + 1e-9))}f}"


def format_amount(
    value: float, unit: str = "%", low: float = math.nan, high: float = math.nan
) -> str:
    """A signed change, with its interval when it has one: `-2.95% [-3.33, -2.56]`."""
    if pd.isna(value):
        return ""
    decimals = 2 if abs(value) < 10 else 1
    # Enough digits that the ends of a narrow interval differ.
    if high - low > 1e-6:
        decimals = min(max(decimals, math.ceil(-math.log10(min(high - low, 1)))), 6)
    text = _format_fixed(value, decimals, "+") + (unit if unit == "%" else f" {unit}".rstrip())
    return (
        text
        if pd.isna(low)
        else f"{text} [{_format_fixed(low, decimals)}, {_format_fixed(high, decimals)}]"
    )


def _format_fixed(value: float, decimals: int, sign: str = "") -> str:
    return f"{value:{sign}z.{decimals}f}" if abs(value) < 1e7 else f"{value:{sign}.1e}"


def format_change(row: Row) -> str:
    return format_amount(row["change"], row["change_unit"], row["change_low"], row["change_high"])


def format_overhead(row: Row) -> str:
    return format_amount(row["overhead"], "%", row["overhead_low"], row["overhead_high"])


def format_p_value(p: float) -> str:
    if pd.isna(p):
        return ""
    if p < 1e-99:
        return "<1e-99"
    return f"{p:.1e}" if p < 1e-4 else f"{p:#.3g}" if p < 0.01 else f"{p:.4f}"


def format_verdict(row: Row) -> str:
    is_within_margin = row["within_margin"] and row["verdict"] != "equivalent"
    return f"{row['verdict']}, within margin" if is_within_margin else row["verdict"]


def format_label(value: Any) -> str:
    return "" if pd.isna(value) else str(value)


def format_metric(metric: str, unit: str) -> str:
    """Return `latency (ms)`, or the name alone if it has the unit as a word, as `%busy` does."""
    pattern = "%" if unit == "%" else rf"(?<![^\W_]){re.escape(unit)}(?![^\W_])"
    return f"{metric} ({unit})" if unit and not re.search(pattern, metric) else metric


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_confidence(confidence: float) -> str:
    return f"{100 * confidence:g}% interval"


def format_margin(margin: float, change_units: Iterable[str]) -> str:
    """Return `5%`, `5 points` or both; empty if all changes are counts, which have no margin."""
    suffixes = {"%": "%", "points": " points"}
    present = set(change_units)
    return " or ".join(f"{margin:g}{text}" for unit, text in suffixes.items() if unit in present)


def format_origin_suffix(origins: Set[str]) -> str:
    """Return ` (simulated data)` for a caption; empty if everything was measured."""
    return "" if origins == {"measured"} else f" ({' and '.join(sorted(origins))} data)"


def format_range(counts: pd.Series) -> str:
    """`4 to 14`, or one number."""
    return f"{counts.min():,}" + (f" to {counts.max():,}" if counts.nunique() > 1 else "")
