"""Simulated runs, and how an expert would test them with pandas and SciPy."""

import numpy as np
import pandas as pd
from scipy import stats


def make_runs(row_count):
    """Return 5 runs of two levels for each of `row_count` rows of a comparison."""
    case, side, run = (index.ravel() for index in np.indices((row_count, 2, 5)))
    value = 1000 * np.exp(np.random.default_rng(1).normal(0.02 * side, 0.03))
    labels = {"case": case, "side": np.array(["a", "b"])[side], "run": run}
    return pd.DataFrame(labels).assign(metric="rate", value=value, unit="1/s")


def compute_p_values(runs):
    """`pivot`, then Welch's test on the logarithms with `axis=1`."""
    logs = np.log(runs.pivot(index="case", columns=["side", "run"], values="value"))
    return stats.ttest_ind(logs["b"], logs["a"], axis=1, equal_var=False).pvalue
