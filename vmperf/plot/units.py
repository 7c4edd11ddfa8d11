"""The unit in which a figure shows a metric."""

import pandas as pd

from vmperf.core.units import get_conversion_factor, normalize_unit
from vmperf.errors import InputError, format_list

# Ascending within each dimension.
_DISPLAY_UNITS = [
    *(f"{prefix}B{per}" for per in ("", "/s") for prefix in ("", "Ki", "Mi", "Gi", "Ti")),
    *(f"{prefix}bit/s" for prefix in ("", "k", "M", "G", "T")),
    *("ns", "us", "ms", "s"),
]
_READABLE_RANGE = (0.1, 10_000)


def validate_unit(requested: str | None, units: pd.Series) -> None:
    """Raise InputError unless `requested` is None, or one of `units` converts to it."""
    present = units.unique().tolist()
    if requested is not None and not any(_get_factor(unit, requested) for unit in present):
        names = format_list(repr(unit) for unit in present)
        raise InputError(f"This figure's values, in {names}, do not convert to '{requested}'.")


def choose_unit(unit: str, largest: float, requested: str | None) -> tuple[str, float]:
    """Return the unit for values in `unit` up to `largest`, and the factor that converts them."""
    if requested is not None and (factor := _get_factor(unit, requested)):
        return normalize_unit(requested), factor
    if not _READABLE_RANGE[0] <= largest < _READABLE_RANGE[1]:
        for candidate in reversed(_DISPLAY_UNITS):
            if (factor := _get_factor(unit, candidate)) * largest >= 1:
                return candidate, factor
    return unit, 1.0


def _get_factor(unit: str, target: str) -> float:
    """Return the conversion factor, or 0 if there is none."""
    return float(get_conversion_factor(normalize_unit(unit), normalize_unit(target)) or 0)
