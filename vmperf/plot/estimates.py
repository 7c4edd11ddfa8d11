"""The values and the shared scales of figures that show a comparison."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.patches import Patch

from vmperf.errors import InputError
from vmperf.formats import numbers
from vmperf.plot import scales, styles, units
from vmperf.plot.frames import FigureData, require_columns, split_rows

ESTIMATE, LOW, HIGH, UNIT, MARGIN = "@estimate", "@low", "@high", "@unit", "@margin"
_MAX_VALUE = 1e15  # an interval from two noisy runs can overflow


def prepare_estimates(data: FigureData, measure: str, unit: str | None) -> pd.DataFrame:
    """Return the rows that have a `change` or an `overhead`, with the columns named above."""
    sources = [measure, f"{measure}_low", f"{measure}_high"]
    require_columns(data.rows, sources)
    rows = data.rows[data.rows[measure].notna()]
    if rows.empty:
        raise InputError(f"No row of the comparison has any {measure} to draw.")
    rows = rows.assign(**{UNIT: rows["change_unit"] if measure == "change" else "%"})
    units.validate_unit(unit, rows[UNIT])
    # The margin applies to changes, and counts have none.
    has_margin = rows[UNIT].isin(["%", "points"]) & (measure == "change")
    rows[MARGIN] = np.where(has_margin, data.schema.margin, 0)
    rows[[ESTIMATE, LOW, HIGH]] = rows[sources].astype(float).clip(-_MAX_VALUE, _MAX_VALUE)
    for part in split_rows(rows, [UNIT]):
        name, factor = units.choose_unit(part[UNIT].iloc[0], part[ESTIMATE].abs().max(), unit)
        rows.loc[part.index, [ESTIMATE, LOW, HIGH]] *= factor
        rows.loc[part.index, UNIT] = name or "absolute"
    return rows


def make_shared_scale(panel_rows: pd.DataFrame, all_rows: pd.DataFrame) -> scales.Scale:
    """Return the scale of all changes in this panel's unit; of its metric alone for counts."""
    first = panel_rows.iloc[0]
    rows = all_rows[all_rows[UNIT] == first[UNIT]]
    if first[UNIT] not in ("%", "points"):
        rows = rows[rows["metric"] == first["metric"]]
    bounds = rows[[LOW, HIGH]]
    return scales.make_change_scale(rows[ESTIMATE], bounds, first[MARGIN], first[UNIT] == "%")


def make_change_legend(rows: pd.DataFrame) -> list[Artist]:
    entries = styles.make_outcome_legend(rows)
    if margin := rows[MARGIN].max():
        label = f"margin ±{numbers.format_margin(margin, rows[UNIT])}"
        entries.append(Patch(color=styles.MARGIN_COLOR, label=label))
    return entries
