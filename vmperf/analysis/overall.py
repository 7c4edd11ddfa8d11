"""One test of the change over many conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from vmperf.comparison import Comparison, judge_rows
from vmperf.comparison.estimates import (
    INVALID_FLAGS,
    estimate_differences,
    get_working_names,
    to_test_scale,
)
from vmperf.comparison.failures import get_side_labels
from vmperf.comparison.parts import Parts, find_rows
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import OMITTED_ROWS_NOTE, Diagnostic
from vmperf.core.grouping import (
    compute_means,
    count_distinct,
    get_first_rows,
    get_group_ids,
)
from vmperf.core.labels import format_labels
from vmperf.core.matching import get_distinct_labels, match_diagnostics
from vmperf.core.schema import SIGNIFICANT_VERDICTS
from vmperf.errors import InputError, format_list
from vmperf.runs.layout import Layout, get_metric_properties


def compare_overall(
    runs: pd.DataFrame, comparison: Comparison, settings: Settings, over: Sequence[str]
) -> Comparison:
    """Test each run's mean logarithm over the labels `over`. `comparison` is that of `runs`."""
    full = comparison.layout
    conditions = [name for name in full.conditions if name not in over]
    layout = replace(full, conditions=conditions, describe=[])
    # Warnings about single rows stay with those rows.
    diagnostics = [each for each in comparison.diagnostics if each.severity != "warning"]
    estimates = []
    for level in full.levels[1:]:
        pair = replace(layout, levels=[full.levels[0], level])
        both = runs[runs[full.factor].isin(pair.levels)]
        complete, omitted = _select_complete_rows(both, pair, full, settings.paired)
        diagnostics += _report_omitted_rows(omitted, pair, over, settings.titles)
        if len(complete):
            means = _average_runs(complete, pair, settings)
            estimates.append(estimate_differences(means, layout.row, pair, settings))
    if not estimates:
        raise InputError("No condition has runs of both the baseline and another level.")
    rows = pd.concat(estimates, ignore_index=True)
    rows = rows.take(np.argsort(get_group_ids(rows, get_working_names(layout.row)), kind="stable"))
    rows = rows.reset_index(drop=True)
    row = find_rows(rows, comparison.rows, layout.row)
    for flag in INVALID_FLAGS:
        rows[flag] = np.isin(np.arange(len(rows)), row[comparison.rows[flag]])
    parts = [Parts(comparison.rows, list(over))] if over else []
    parts += [Parts(each.estimates, [*over, *each.labels]) for each in comparison.parts]
    result = judge_rows(rows, layout, settings, diagnostics, parts)
    _account_for_omissions(result, comparison.rows[row >= 0], row[row >= 0])
    return result


def _account_for_omissions(result: Comparison, parts: pd.DataFrame, row: np.ndarray) -> None:
    """A mean over some rows shows no equivalence for all, nor a direction that the others reverse.

    The others' runs are not its own.
    """
    rows = result.rows
    omissions = [each for each in result.diagnostics if each.code == "omitted_rows"]
    matches = match_diagnostics(omissions, get_side_labels(rows, result.layout))
    is_partial = np.isin(np.arange(len(rows)), matches["row"] % len(rows))
    rows.loc[is_partial, "within_margin"] = False
    full_difference = parts["difference"].groupby(row).mean().reindex(rows.index)
    is_reversed = rows["verdict"].isin(SIGNIFICANT_VERDICTS) & (
        full_difference * rows["difference"] < 0
    )
    is_unproven = is_reversed | (rows["verdict"] == "equivalent")
    rows.loc[is_partial & is_unproven, "verdict"] = "inconclusive"
    for count, failed in (("n", "n_failed"), ("n_baseline", "n_baseline_failed")):
        expected = (
            (parts[count] + parts[failed]).groupby(row).max().reindex(rows.index, fill_value=0)
        )
        rows[failed] = (expected - rows[count]).clip(0, rows[failed])


def _select_complete_rows(
    runs: pd.DataFrame, layout: Layout, full: Layout, is_paired: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the runs of the rows that every run of both levels has, and those of other rows."""
    if is_paired:
        is_pair = (
            count_distinct(runs, get_group_ids(runs, [*full.row, "run"]), [layout.factor]) == 2
        )
        is_alone = count_distinct(runs, get_group_ids(runs, full.row), [layout.factor]) == 1
        runs = runs[is_pair | is_alone]
    group = get_group_ids(runs, layout.row)
    row = get_group_ids(runs, full.row)
    # A level without any run keeps its overall row, which then has no test.
    level_count = count_distinct(runs, group, [layout.factor])
    is_usable = count_distinct(runs, row, [layout.factor]) == level_count
    run = get_group_ids(runs, [layout.factor, "run"], group)
    rows_per_run = np.bincount(run, is_usable)
    run_count = np.bincount(group[get_first_rows(run)], rows_per_run > 0)
    is_complete = is_usable & (np.bincount(row)[row] == run_count[group])
    first = get_first_rows(row)
    complete, usable = (np.bincount(group[first], x[first]) for x in (is_complete, is_usable))
    keeps_rows = (2 * complete < usable)[group]
    if not keeps_rows.any():
        return runs[is_complete], runs[~is_complete]
    # Most rows would be lost, so surplus runs are dropped instead. The runs that most rows have
    # come first, and the others are matched by their order.
    sides = pd.Series(-rows_per_run[run]).groupby(get_group_ids(runs, [layout.factor], row))
    rank, count = sides.rank(method="first"), sides.transform("size").where(is_usable)
    min_count = count.groupby(get_group_ids(runs, [layout.factor], group)).transform("min")
    runs = runs.assign(run=np.where(keeps_rows, rank, runs["run"].astype(object)))
    is_complete = np.where(keeps_rows, is_usable, is_complete)
    return runs[is_complete & ~(keeps_rows & (rank > min_count).to_numpy())], runs[~is_complete]


def _report_omitted_rows(
    runs: pd.DataFrame, layout: Layout, over: Sequence[str], titles: Mapping[str, str]
) -> list[Diagnostic]:
    diagnostics = []
    for _, omitted in runs.groupby(get_group_ids(runs, layout.row)):
        names = [f"({format_labels(each, titles)})" for each in get_distinct_labels(omitted, over)]
        message = f"{OMITTED_ROWS_NOTE}: {format_list(names)}."
        labels = get_distinct_labels(omitted, layout.row[:-1])[0]
        labels[layout.factor] = layout.levels[1]
        diagnostics.append(Diagnostic("omitted_rows", "warning", message, labels=labels))
    return diagnostics


def _average_runs(runs: pd.DataFrame, layout: Layout, settings: Settings) -> pd.DataFrame:
    keys = [*layout.row, layout.factor, "run"]
    ids = get_group_ids(runs, keys)
    first = get_first_rows(ids)
    is_ratio = (get_metric_properties(runs, settings)["scale"] == "ratio").to_numpy()
    means = compute_means(ids, to_test_scale(runs["value"].to_numpy(), is_ratio))
    return runs[keys].take(first).assign(value=np.exp(means, out=means, where=is_ratio[first]))
