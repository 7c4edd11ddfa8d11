"""Apply the threshold checks that tools declare."""

import re

import numpy as np
import pandas as pd

from vmperf.core.diagnostics import Diagnostic
from vmperf.core.grouping import compute_means, get_group_ids
from vmperf.core.matching import make_diagnostics
from vmperf.readers.tool import ThresholdCheck, Tool
from vmperf.runs.layout import Layout, get_tools


def check_thresholds(rows: pd.DataFrame, layout: Layout) -> list[Diagnostic]:
    """Members are not yet combined in `rows`, so that an idle one cannot hide another's value."""
    diagnostics = []
    for tool in get_tools(rows):
        own_rows = rows[rows["tool"] == tool.name] if tool.checks else rows
        for check in tool.checks:
            diagnostics += _apply_check(own_rows, check, tool, layout)
    return diagnostics


def select_checked_rows(rows: pd.DataFrame, check: ThresholdCheck) -> np.ndarray:
    metrics = [name for name in rows["metric"].unique() if re.fullmatch(check.metric, name)]
    mask = rows["metric"].isin(metrics)
    return (mask if check.unit is None else mask & (rows["unit"] == check.unit)).to_numpy()


def select_validity_evidence(rows: pd.DataFrame) -> np.ndarray:
    """Return a mask of the values from which a check decides that results are invalid."""
    mask = np.zeros(len(rows), bool)
    for tool in get_tools(rows):
        for check in (each for each in tool.checks if each.severity == "invalid"):
            is_used = select_checked_rows(rows, check) | (rows["metric"] == check.denominator)
            mask |= (is_used & (rows["tool"] == tool.name)).to_numpy(dtype=bool)
    return mask


def _apply_check(
    rows: pd.DataFrame, check: ThresholdCheck, tool: Tool, layout: Layout
) -> list[Diagnostic]:
    is_checked = select_checked_rows(rows, check)
    if tool.time_series and "item" in rows:
        is_total = (rows["item"] == tool.time_series.total_item).to_numpy(dtype=bool)
        is_checked = is_checked & is_total if (is_checked & is_total).any() else is_checked
    if not is_checked.any():
        return []
    cell = get_group_ids(rows, layout.cell)
    values = rows["value"].to_numpy()
    if check.denominator:
        totals = np.bincount(cell, values * (rows["metric"] == check.denominator).to_numpy())
        shares = 100 * np.bincount(cell, values * is_checked) / np.where(totals > 0, totals, np.nan)
        values = shares[cell]
    elif check.severity == "invalid":
        values = compute_means(cell, values, is_checked * 1.0)[cell]
    exceeds = is_checked & (values > check.limit)
    if not exceeds.any():
        return []
    message = check.message.format(value=values[exceeds].max())
    scope = layout.conditions if check.scope is None else [*layout.labels, *check.scope]
    columns = [*["tool"] * (not check.affects_other_tools), layout.factor, *scope]
    if check.severity != "invalid" and not check.exempt_metrics:
        return make_diagnostics(
            rows[exceeds], ["source", *columns], check.code, check.severity, message
        )
    affected = np.isin(cell, cell[exceeds]) & ~rows["metric"].isin(check.exempt_metrics).to_numpy()
    # One location per cell, though each of its metrics gets a diagnostic.
    worst = rows[exceeds].assign(**{"@cell": cell[exceeds]}).sort_values("value")
    sources = worst.groupby("@cell")["source"].last()[cell[affected]].to_numpy()
    return make_diagnostics(
        rows[affected].assign(source=sources),
        ["source", *columns, "metric"],
        check.code,
        check.severity,
        message,
    )
