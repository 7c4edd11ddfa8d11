"""Typed tables may give one metric in ms here and in s there."""

import pandas as pd

from vmperf.core.grouping import take_distinct_rows
from vmperf.core.labels import get_label_values
from vmperf.core.units import get_conversion_factor
from vmperf.runs.layout import select_tools


def convert_to_common_units(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each metric in the first of its units that the others surely convert to."""
    is_generic = select_tools(rows, lambda tool: tool.is_generic)
    if not is_generic.any() or len(get_label_values(rows["unit"])) < 2:
        return rows
    pairs = take_distinct_rows(rows[is_generic], ["metric", "unit"])
    pairs = pairs[pairs["metric"].duplicated(keep=False)]
    for metric, unit in pairs.to_numpy(dtype=object):
        target = next(
            x for x in pairs["unit"][pairs["metric"] == metric] if get_conversion_factor(unit, x)
        )
        if target != unit:
            mask = is_generic & (rows["metric"] == metric) & (rows["unit"] == unit)
            rows = rows.assign(
                value=rows["value"].mask(
                    mask, rows["value"] * float(get_conversion_factor(unit, target) or 1)
                ),
                unit=rows["unit"].mask(mask, target),
            )
    return rows
