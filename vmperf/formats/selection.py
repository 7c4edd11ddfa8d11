"""Choose the rows to display when a comparison has too many."""

import numpy as np
import pandas as pd

from vmperf.core.schema import SIGNIFICANT_VERDICTS


def select_largest_changes(comparison: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return `count` rows in their order: significant ones first, then by absolute log ratio.

    Rows that fail a gate, and then those that leave it undecided, precede all others.
    """
    change = comparison["change"].to_numpy()
    is_ratio = (comparison["change_unit"] == "%").to_numpy()
    with np.errstate(invalid="ignore", divide="ignore"):
        size = np.nan_to_num(abs(np.where(is_ratio, np.log1p(change / 100), change)), nan=-1)
    keys = [-size, ~is_ratio, ~comparison["verdict"].isin(SIGNIFICANT_VERDICTS)]
    if "gate" in comparison:
        keys += [~comparison["gate"].isin([outcome]) for outcome in ("undecided", "fail")]
    return comparison.take(np.sort(np.lexsort(keys)[:count]))
