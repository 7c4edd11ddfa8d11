"""Whether a change depends on a label: the interaction of the factor with that label."""

from typing import Any

import numpy as np

from vmperf.comparison import Comparison, judge_rows
from vmperf.comparison.estimates import INVALID_FLAGS, add_standard_errors, get_working_names
from vmperf.comparison.parts import find_rows
from vmperf.config.settings import Settings
from vmperf.core.labels import sort_label_values
from vmperf.errors import InputError


def compare_effects(
    comparison: Comparison, settings: Settings, across: str
) -> tuple[Comparison, Any]:
    """Test each value's change against that of the first value of the label `across`.

    Returns the tests and that first value.
    """
    layout = comparison.layout
    [column] = get_working_names([across])
    estimates = comparison.rows[comparison.rows[column].notna()]
    values = sort_label_values(estimates[column], layout.order.get(across, ()))
    if len(values) < 2:
        raise InputError(f"The label '{across}' needs at least 2 values to compare its effect.")
    is_first = (estimates[column] == values[0]).to_numpy(dtype=bool)
    rows, candidates = estimates[~is_first], estimates[is_first]
    index = find_rows(candidates, rows, [name for name in layout.row if name != across])
    if (index < 0).all():
        raise InputError(f"No other value of '{across}' shares its conditions with {values[0]}.")
    rows = rows.reset_index(drop=True)
    references = candidates.take(index).reset_index(drop=True)
    has_reference = (index >= 0) & references["has_both"].to_numpy()
    references["difference"] = references["difference"].where(has_reference)
    pair = (rows, references)
    variances, safe_variances, counts = (
        [
            each[name].to_numpy() * (has_reference if each is references else 1)
            for each in pair
            for name in names
        ]
        for names in (
            ("observed_baseline_variance", "observed_variance"),
            ("baseline_variance", "variance"),
            ("n_baseline", "n"),
        )
    )
    is_ratio = (rows["scale"] == "ratio").to_numpy()
    before, after = (
        np.where(is_ratio, np.exp(each["difference"].where(is_ratio)), each["difference"])
        for each in (references, rows)
    )
    rows = rows.assign(
        **{flag: rows[flag] | references[flag] for flag in (*INVALID_FLAGS, "is_tied")},
        has_both=rows["has_both"] & has_reference,
        n_baseline=np.minimum(counts[2], counts[3]),
        n=np.minimum(counts[0], counts[1]),
        baseline_mean=before,
        mean=after,
        difference=rows["difference"] - references["difference"],
        arithmetic_difference=rows["arithmetic_difference"] - references["arithmetic_difference"],
        baseline_variance=safe_variances[0] + safe_variances[2],
        variance=safe_variances[1] + safe_variances[3],
    )
    rows = add_standard_errors(rows, variances, safe_variances, counts)
    references = references.where(np.broadcast_to((index >= 0)[:, None], references.shape))
    result = judge_rows(rows, layout, settings, comparison.diagnostics, references=references)
    result.rows["unit"] = np.where(is_ratio, "ratio", result.rows["unit"].astype(object))
    return result, values[0]
