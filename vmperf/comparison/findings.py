"""Diagnostics that follow from a row's own numbers, kept as arrays since every row may have one."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from vmperf.comparison.estimates import format_difference, get_cost_signs
from vmperf.comparison.verdicts import MIN_ADVISED_RUNS
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import Severity
from vmperf.core.matching import select_rows
from vmperf.runs.layout import select_tools

NO_DIRECTION_MESSAGE = (
    "The metric has no direction, so no overhead. Set `better` (--better METRIC=DIRECTION) to "
    "higher, lower or none."
)


class Finding(NamedTuple):
    code: str
    severity: Severity
    message: str
    rows: np.ndarray  # positions


def list_findings(rows: pd.DataFrame, settings: Settings) -> list[Finding]:
    """Give the cause and the remedy for each row that has no test, or a weaker one."""
    findings = []
    is_gated = ~np.isnan(get_cost_signs(rows))

    def add(code: str, severity: Severity, mask: pd.Series | np.ndarray, message: str) -> None:
        if mask.any():
            findings.append(Finding(code, severity, message, np.flatnonzero(mask)))

    def add_untested(code: str, mask: pd.Series, message: str) -> None:
        add(code, "incomplete", mask & is_gated, message)
        add(code, "warning", mask & ~is_gated, message)

    verdict, has_both = rows["verdict"], rows["has_both"]
    lacks_level = ~has_both & (rows["n"] == 0)
    is_all_zero = (rows["mean"] == 0) & (rows["baseline_mean"] == 0)
    add(
        "no_runs",
        "incomplete",
        lacks_level,
        "The level has no runs under this condition. Measure it to compare.",
    )
    add_untested(
        "no_baseline",
        ~has_both & ~lacks_level,
        "The baseline has no runs under this condition. Measure it to compare.",
    )
    add(
        "idle_ends",
        "invalid",
        rows["idle_ends"],
        "The recordings' idle ends move the difference by more than the margin. Cut them with "
        "`trim: auto` (--trim auto).",
    )
    add(
        "identical_runs",
        "invalid",
        rows["identical_runs"],
        "Both sides have exactly the same values, so one is a copy. Measure the level itself.",
    )
    add(
        "unpaired_runs",
        "warning",
        rows["unpaired"] > 0,
        "Runs whose partner is missing are left out of the pairs.",
    )
    add_untested(
        "too_few_runs",
        verdict == "too few runs",
        f"An interval and a test need 2 runs per level; use at least {MIN_ADVISED_RUNS}.",
    )
    add_untested(
        "not_positive",
        (rows["mean"].isna() & (rows["n"] > 0))
        | (rows["baseline_mean"].isna() & (rows["n_baseline"] > 0)),
        "A value of 0 or less has no ratio, so there is no test. Check for a failed run.",
    )
    add_untested(
        "no_spread",
        (verdict == "no spread") & ~is_all_zero,
        "The runs have no variance, so there is no test: the tool's resolution may be too coarse. "
        "Use longer runs.",
    )
    add(
        "all_zero",
        "info",
        (verdict == "no spread") & is_all_zero,
        "Every run is 0, so there is nothing to test.",
    )
    add(
        "tied_runs",
        "warning",
        rows["is_tied"] & rows["error"].notna(),
        "One side's runs are identical, so the interval may be too narrow. The verdict assumes "
        "that they vary as others do. Use longer runs.",
    )
    add(
        "no_direction",
        "incomplete",
        (rows["better"] == "")
        & has_both
        & select_tools(rows, lambda tool: tool.is_generic)
        & ~select_rows(rows, {"metric": list(settings.better)}),
        NO_DIRECTION_MESSAGE,
    )
    for index in np.flatnonzero(rows["means_disagree"]):
        geometric, arithmetic = (
            format_difference(rows[name].iloc[index], "ratio")
            for name in ("difference", "arithmetic_difference")
        )
        message = (
            f"The geometric mean changes by {geometric} and the arithmetic mean by {arithmetic}, "
            "so the direction is undecided. Look at the runs."
        )
        findings.append(Finding("means_disagree", "warning", message, np.array([index])))
    return findings
