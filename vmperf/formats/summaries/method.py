"""The statistical method behind a comparison, as a paragraph."""

import pandas as pd

from vmperf.core.schema import CORRECTION_NAMES, read_schema
from vmperf.formats import numbers


def describe_method(comparison: pd.DataFrame) -> str:
    """Describe the test, the correction and the margin of `comparison`.

    >>> import vmperf
    >>> describe_method(vmperf.load("switch-dns").compare())
    'No row could be tested, so each change is that of the means alone.'
    """
    if comparison["p_value"].isna().all():
        return "No row could be tested, so each change is that of the means alone."
    schema = read_schema(comparison)
    is_ratio = comparison["change_unit"] == "%"
    scales = {
        "the logarithms of rates and times, whose means are geometric": is_ratio.any(),
        "the plain values of percentages and counts": not is_ratio.all(),
    }
    tested_count = comparison["p_adjusted"].count()
    margin = numbers.format_margin(schema.margin, comparison["change_unit"])
    test = "a paired t-test" if schema.paired else "Welch's t-test"
    sentences = {
        f"{numbers.format_confidence(schema.confidence)}s and p-values come from "
        f"{test} on "
        f"{', and on '.join(text for text, applies in scales.items() if applies)}.": True,
        "With unequal run counts, the degrees of freedom are capped at 2(n - 1) of the smaller "
        "side.": not schema.paired and (comparison["n"] != comparison["n_baseline"]).any(),
        f"Intervals are not corrected. Verdicts use p-values adjusted for {tested_count:,} tests "
        f"({CORRECTION_NAMES[schema.correction]} correction).": tested_count > 1,
        "For the adjustment, each row's degrees of freedom are capped at the median of the rows "
        "with the same level and run counts.": tested_count > 1 and not schema.paired,
        f"Equivalent means that two one-sided tests put the change within ±{margin}.": margin,
    }
    return " ".join(text for text, applies in sentences.items() if applies)
