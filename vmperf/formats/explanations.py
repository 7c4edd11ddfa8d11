"""The sentences under comparison tables: how to read them, and how many runs to add."""

import pandas as pd

from vmperf.core.schema import CORRECTION_NAMES, FrameSchema
from vmperf.formats import numbers

_MIN_ADVISED_RUNS = 4


def explain_columns(comparison: pd.DataFrame, schema: FrameSchema, has_overall: bool) -> str:
    """Return a paragraph that defines the columns, and names the correction and the margin."""
    is_ratio = comparison["change_unit"] == "%"
    if is_ratio.all() or not is_ratio.any():
        kind_of_mean = "geometric" if is_ratio.any() else "arithmetic"
    else:
        kind_of_mean = "geometric for changes in %, and otherwise arithmetic"
    margin = numbers.format_margin(schema.margin, comparison["change_unit"])
    reference = schema.relative_to or "the label's first value"
    sentences = {
        "Relative change compares the level's effect under this condition (here) with its effect "
        f"at {reference} (reference).": schema.quantity == "relative change",
        "The overall test compares each run's mean over the pooled conditions.": (
            has_overall or schema.quantity.startswith("overall")
        ),
        f"Means are {kind_of_mean}.": (comparison[["n", "n_baseline"]] > 1).any(axis=None),
        "Overhead is extra time per unit of work.": comparison["overhead"].notna().any(),
        'In "k of m runs", the other runs failed.': (
            comparison[["n_failed", "n_baseline_failed"]].any(axis=None)
        ),
        "An invalid row has no test, because its sides do not measure the same thing.": (
            (comparison["verdict"] == "invalid").any()
        ),
        f"Verdicts use adjusted p-values ({CORRECTION_NAMES[schema.correction]} correction).": (
            comparison["p_value"].notna().any()
        ),
        f"The margin is {margin}.": margin,
    }
    return " ".join(text for text, applies in sentences.items() if applies)


def advise_run_count(comparison: pd.DataFrame) -> list[str]:
    """Return a note on the runs that would decide the inconclusive rows, if there are any."""
    rows = comparison[comparison["runs_needed"].notna()]
    if rows.empty:
        return []
    counts = numbers.format_range(rows["runs_needed"].astype(int).clip(lower=_MIN_ADVISED_RUNS))
    advice = (
        "Inconclusive does not mean equivalent. At this spread, detecting a change the size of "
        f"the margin with 80% power takes n = {counts} per level."
    )
    if (rows[["n", "n_baseline"]] < _MIN_ADVISED_RUNS).any(axis=None):
        advice += f" Use at least {_MIN_ADVISED_RUNS} runs on each side."
    return [advice]
