"""Intervals, p-values and verdicts from the estimates."""

import numpy as np
import pandas as pd

from vmperf.comparison import statistics
from vmperf.comparison.estimates import compute_adjusted_p, get_cost_signs, get_margins
from vmperf.config.settings import Settings
from vmperf.core.labels import assign_columns
from vmperf.core.matching import match_values

# With fewer runs on one side, the degrees of freedom leave almost no power.
MIN_ADVISED_RUNS = 4


def add_tests(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    alpha = 1 - settings.confidence
    difference, error, df, safe_error, safe_df = (
        rows[name].to_numpy() for name in ("difference", "error", "df", "safe_error", "safe_df")
    )
    is_ratio = match_values(rows["scale"], ["ratio"])
    half_width = statistics.compute_critical_t(alpha / 2, df) * error
    cost = get_cost_signs(rows) * difference
    low, high = get_margins(rows, settings.margin)
    distance_to_margin = np.minimum(difference - low, high - difference)
    codes, units = rows["unit"].factorize()
    is_points = match_values(rows["scale"], ["points"])
    unit_codes = np.select([is_ratio, is_points], [len(units), len(units) + 1], codes)
    change_units = pd.array([*units, "%", "points"], dtype="str")

    def to_change(value: np.ndarray) -> np.ndarray:
        return np.where(is_ratio, 100 * np.expm1(value), value)

    with np.errstate(over="ignore"):
        return assign_columns(
            rows,
            change=to_change(difference),
            change_low=to_change(difference - half_width),
            change_high=to_change(difference + half_width),
            change_unit=change_units.take(unit_codes, allow_fill=True),
            overhead=100 * np.expm1(cost) + 0.0,
            overhead_low=100 * np.expm1(cost - half_width),
            overhead_high=100 * np.expm1(cost + half_width),
            p_value=2 * statistics.compute_upper_tail(abs(difference) / error, df),
            p_adjusted=compute_adjusted_p(
                rows, abs(difference) / safe_error, 2, settings.correction
            ),
            within_margin=statistics.compute_upper_tail(distance_to_margin / safe_error, safe_df)
            < alpha,
        )


def add_verdicts(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    alpha = 1 - settings.confidence
    is_significant = rows["p_adjusted"] < alpha
    is_higher = rows["difference"] > 0
    is_better = np.where(is_higher, rows["better"] == "higher", rows["better"] == "lower")
    cases = {
        "no baseline": ~rows["has_both"],
        "invalid": rows["is_invalid"],
        "too few runs": np.minimum(rows["n"], rows["n_baseline"]) < 2,
        "no spread": rows["error"].isna() & rows["difference"].notna(),
        "inconclusive": rows["means_disagree"],
        "better": is_significant & is_better,
        "worse": is_significant & (rows["better"] != ""),
        "higher": is_significant & is_higher,
        "lower": is_significant,
        "equivalent": rows["within_margin"],
    }
    names = list(cases)
    codes = np.select(list(cases.values()), range(len(names)), names.index("inconclusive"))
    verdict = pd.Categorical.from_codes(codes, categories=pd.Index(names))
    margin = get_margins(rows, settings.margin)[1]
    needs_runs = (verdict == "inconclusive") & ~np.isnan(margin)
    needs_runs &= (rows["error"].notna() & ~rows["means_disagree"]).to_numpy()
    runs_needed = np.full(len(rows), np.nan)
    runs_needed[needs_runs] = statistics.compute_runs_needed(
        rows["baseline_variance"].to_numpy()[needs_runs],
        rows["variance"].to_numpy()[needs_runs],
        margin[needs_runs],
        alpha / max(rows["error"].count(), 1),
    )
    runs_needed = np.maximum(runs_needed, MIN_ADVISED_RUNS)
    return rows.assign(verdict=verdict, runs_needed=pd.array(runs_needed, dtype="Int64"))
