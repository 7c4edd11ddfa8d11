"""Choose the runs to compare, and explain when none can be."""

import pandas as pd

from vmperf.config.settings import Settings
from vmperf.core.diagnostics import Diagnostic, summarize_diagnostics
from vmperf.core.labels import get_label_values, normalize_label, resolve_name
from vmperf.errors import InputError, format_list
from vmperf.runs import Reduction
from vmperf.runs.layout import select_compared_metrics
from vmperf.runs.load_curves import is_past_knee


def select_compared_runs(reduction: Reduction, settings: Settings) -> pd.DataFrame:
    """Return the runs of the named metrics, or else the headline ones, below saturation."""
    runs = reduction.runs
    if runs.empty and reduction.layout.history:  # every run of the latest build failed
        return runs
    known = get_label_values(runs["metric"])
    for name in (*settings.better, *settings.metrics):
        resolve_name(name, get_label_values(reduction.results["metric"]), "metric")
    is_compared = select_compared_metrics(runs, settings)
    if not is_compared.any() and not settings.metrics:
        raise InputError(f"No headline metric. Name one with --metric: {format_list(known, 30)}.")
    is_compared &= ~is_past_knee(runs, reduction.knees, reduction.layout)
    if not is_compared.any():
        notes = summarize_diagnostics(reduction.diagnostics)
        raise InputError(" ".join(["No runs are left to compare.", *notes]))
    return runs[is_compared].reset_index(drop=True)


def select_relevant_diagnostics(
    reduction: Reduction, compared_runs: pd.DataFrame, settings: Settings
) -> list[Diagnostic]:
    """Drop the diagnostics about a metric or a tool that is not compared.

    A metric without any result may be a headline one, so its diagnostics are kept.
    """
    if compared_runs.empty:  # every run of a history's latest build failed
        return list(reduction.diagnostics)
    named, present, compared = (
        set(map(normalize_label, names))
        for names in (
            settings.metrics,
            reduction.results["metric"].unique(),
            compared_runs["metric"].unique(),
        )
    )

    def is_relevant(metric: str) -> bool:
        return metric in named if named else metric in compared or metric not in present

    selected = compared_runs if named else reduction.runs
    other_tools = set(reduction.results["tool"].unique()) - set(selected["tool"].unique())
    return [
        each
        for each in reduction.diagnostics
        if each.labels.get("tool") not in other_tools
        and ("metric" not in each.labels or is_relevant(normalize_label(each.labels["metric"])))
    ]


def make_no_overlap_error(runs: pd.DataFrame, reduction: Reduction) -> InputError:
    layout = reduction.layout
    is_baseline = runs[layout.factor] == layout.levels[0]
    if is_baseline.all() or not is_baseline.any():
        message = f"Nothing to compare: only {format_list(runs[layout.factor].unique())} has runs."
        return InputError(" ".join([message, *summarize_diagnostics(reduction.diagnostics)]))
    values = {
        name: [
            set(side[name].astype(object).fillna("none"))
            for side in (runs[is_baseline], runs[~is_baseline])
        ]
        for name in layout.row
    }
    differing = [name for name, (left, right) in values.items() if left.isdisjoint(right)]
    differing = differing or [name for name, (left, right) in values.items() if left != right]
    if "tool" in differing:
        differing = ["tool"]
    listings = {
        name: " against ".join(format_list(sorted(side, key=str), 3) for side in values[name])
        for name in differing
    }
    detail = "; ".join(f"{name} ({listing})" for name, listing in listings.items())
    labels = ",".join(name for name in differing if name in layout.conditions)
    hint = f" If that only describes the levels, say so with `describe` (--describe {labels})."
    return InputError(
        f"No condition has both the baseline, {layout.levels[0]}, and another level. "
        f"They differ in {detail or 'how their labels combine'}.{hint if labels else ''}"
    )
