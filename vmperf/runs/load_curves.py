"""Load steps: the warm-up, and the knee past which a server is saturated."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from vmperf.core.diagnostics import BLOCKING_SEVERITIES, Diagnostic
from vmperf.core.grouping import get_group_ids
from vmperf.core.labels import normalize_label
from vmperf.core.matching import get_distinct_labels
from vmperf.errors import format_list
from vmperf.readers import TOOLS
from vmperf.readers.tool import LoadCurve
from vmperf.runs.layout import Layout, get_tools

KNEE_EFFICIENCY_THRESHOLD = 0.9  # of the best rate per unit of load so far
_KNEE_COLUMNS = ["knee", "last_step", "peak", "peak_at", "compared_up_to", "steps_early"]


def get_load_curves(rows: pd.DataFrame) -> dict[str, LoadCurve]:
    """Return the declaration of each tool in `rows` that raises the load in steps."""
    curves = {tool.name: tool.load_curve for tool in get_tools(rows)}
    return {name: curve for name, curve in curves.items() if curve and curve.load_column in rows}


def get_curve_labels(layout: Layout) -> list[str]:
    """Return the conditions that distinguish one load curve from another."""
    declared = {
        x for tool in TOOLS.values() if tool.load_curve for x in tool.load_curve.curve_columns
    }
    return [name for name in layout.conditions if name in (*layout.labels, *declared)]


def drop_warm_up(rows: pd.DataFrame, diagnostics: list[Diagnostic]) -> pd.DataFrame:
    for tool, curve in get_load_curves(rows).items():
        if curve.step_column not in rows:
            continue
        step, load = rows[curve.step_column].where(rows["tool"] == tool), rows[curve.load_column]
        test = get_group_ids(
            rows, [x for x in ("source", *curve.curve_columns, "repeat") if x in rows]
        )
        second_load = load.where(step == 2).groupby(test).transform("first")
        is_warm_up = ((step == 1) & (load == second_load)).fillna(False).astype(bool)
        if is_warm_up.any():
            loads = f"{format_list(load[is_warm_up].unique())} {curve.load_unit}"
            message = f"The repeated first step ({loads}) is a warm-up, and is left out."
            diagnostics.append(Diagnostic("warm_up", "info", message))
        rows = rows[~is_warm_up]
    return rows


def find_knee_index(efficiency: Sequence[float]) -> int | None:
    """Return the last step before two consecutive inefficient ones. One alone is a dip."""
    is_low = np.asarray(efficiency) < KNEE_EFFICIENCY_THRESHOLD * np.maximum.accumulate(efficiency)
    starts = np.flatnonzero(is_low[:-1] & is_low[1:])
    return int(starts[0]) - 1 if len(starts) else None


def find_knees(runs: pd.DataFrame, layout: Layout, diagnostics: list[Diagnostic]) -> pd.DataFrame:
    """Return a row per tool, load curve and level, from the mean rate of its runs."""
    labels = get_curve_labels(layout)
    records = []
    for tool, curve in get_load_curves(runs).items():
        if curve.load_column not in layout.conditions:
            continue
        steps = runs[(runs["tool"] == tool) & runs[curve.load_column].notna()]
        metric = next((x for x in curve.rate_metrics if (steps["metric"] == x).any()), None)
        if metric is None and steps[curve.load_column].nunique() > 2:
            message = "Without a rate the knee is unknown, so saturated steps may be compared."
            diagnostics.append(Diagnostic("unknown_knee", "warning", message))
        rates = steps[steps["metric"] == metric]
        for _, part in rates.groupby(get_group_ids(rates, labels)):
            shared = get_distinct_labels(part, ["tool", *labels])[0]
            levels = _find_level_knees(part, curve, layout)
            records += [shared | level for level in levels]
            diagnostics += _describe_knees(levels, shared, curve, str(metric), layout.factor)
    knees = pd.DataFrame(records, columns=["tool", *labels, layout.factor, *_KNEE_COLUMNS])
    if records:
        loads = [name for name in _KNEE_COLUMNS if name != "peak"]
        knees[loads] = knees[loads].astype("Float64").convert_dtypes()
    return knees


def _find_level_knees(
    rates: pd.DataFrame, curve: LoadCurve, layout: Layout
) -> list[dict[str, Any]]:
    knees = {}
    for level, runs in rates.groupby(layout.factor, sort=False):
        means = runs.groupby(curve.load_column)["value"].mean()
        loads = means.index.tolist()
        index = find_knee_index(means.to_numpy() / loads)
        knees[level] = {
            layout.factor: level,
            "knee": None if index is None else loads[index],
            "last_step": loads[-1],
            "peak": means.max(),
            "peak_at": means.idxmax(),
        }
    lowest = min((each["knee"] for each in knees.values() if each["knee"]), default=None)
    baseline = knees.get(layout.levels[0])
    reference = (baseline["knee"] or baseline["last_step"]) if baseline else 0
    steps = rates[curve.load_column][rates[layout.factor] == layout.levels[0]].unique()
    for each in knees.values():
        each["compared_up_to"] = lowest
        each["steps_early"] = sum((each["knee"] or reference) < x <= reference for x in steps)
    return [knees[level] for level in layout.levels if level in knees]


def _describe_knees(
    levels: list[dict[str, Any]], labels: dict[str, Any], curve: LoadCurve, metric: str, factor: str
) -> list[Diagnostic]:
    limit, unit = levels[0]["compared_up_to"], curve.load_unit
    if limit is None:
        return []
    knees = [f"{each['knee']} {unit}" if each["knee"] else "not reached" for each in levels]
    listing = "; ".join(
        f"{each[factor]} {knee}, {each['peak']:,.1f}/s"
        for each, knee in zip(levels, knees, strict=True)
    )
    message = (
        f"Steps above {limit} {unit} are past the lowest knee, and are not compared. "
        f"Knee and peak {metric}: {listing}."
    )
    if any(each["steps_early"] for each in levels):
        message += " A lower knee is itself overhead."
    diagnostics = [Diagnostic("past_knee", "info", message, labels=labels)]
    for each in levels:
        if each["steps_early"] > 1:
            message = (
                f"The knee, at {each['knee']} {unit}, is {each['steps_early']} steps below the "
                "baseline's, so those steps cannot be compared."
            )
            level_labels = labels | {factor: each[factor]}
            diagnostics.append(Diagnostic("early_knee", "incomplete", message, labels=level_labels))
    return diagnostics


def is_past_knee(rows: pd.DataFrame, knees: pd.DataFrame, layout: Layout) -> np.ndarray:
    is_past = np.zeros(len(rows), bool)
    if knees.empty:
        return is_past
    limits = knees.dropna(subset="compared_up_to")
    for labels in get_distinct_labels(
        limits, ["tool", *get_curve_labels(layout), "compared_up_to"]
    ):
        curve = TOOLS[labels["tool"]].load_curve
        if curve is None or curve.load_column not in rows:
            continue
        mask = pd.to_numeric(rows[curve.load_column], errors="coerce") > labels.pop(
            "compared_up_to"
        )
        for name in labels.keys() & set(rows.columns):
            # A monitor's own file names no test, so its counters follow every curve.
            values = rows[name].dropna().unique()
            equal = [x for x in values if normalize_label(x) == normalize_label(labels[name])]
            mask &= rows[name].isna() | rows[name].isin(equal)
        is_past |= mask.fillna(False).to_numpy(dtype=bool)
    return is_past


def downgrade_past_knee(
    diagnostics: list[Diagnostic], knees: pd.DataFrame, layout: Layout
) -> list[Diagnostic]:
    """A saturated server drops requests and steps, which are not compared and so block nothing."""
    if knees.empty:
        return diagnostics
    labels = pd.DataFrame([each.labels for each in diagnostics], range(len(diagnostics)))
    return [
        replace(each, severity="warning")
        if is_past and each.severity in BLOCKING_SEVERITIES
        else each
        for each, is_past in zip(diagnostics, is_past_knee(labels, knees, layout), strict=True)
    ]
