"""Combine the guests or streams that ran at once, and drop the runs that lack one."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from vmperf.config.settings import Settings
from vmperf.core.diagnostics import FAILED_RUN, MISSING_MEMBER, Diagnostic
from vmperf.core.grouping import (
    compute_maxima,
    compute_means,
    count_distinct,
    get_first_rows,
    get_group_ids,
)
from vmperf.core.labels import format_labels
from vmperf.core.matching import make_diagnostics, match_diagnostics
from vmperf.errors import InputError, format_list
from vmperf.runs.layout import (
    ANY_MEMBER_COUNT,
    HAS_RUN_LABEL,
    STREAM,
    Layout,
    get_metric_properties,
)

_MEMBERS_HINT = "Set `members` to the expected number, to the label that gives it, or to `any`."


def drop_incomplete_runs(
    rows: pd.DataFrame,
    layout: Layout,
    settings: Settings,
    known: Sequence[Diagnostic],
    diagnostics: list[Diagnostic],
) -> pd.DataFrame:
    """A sum over too few members would look like a slow run, so it is dropped for every tool.

    `known` has the failed runs that are not excluded.
    """
    is_member = (rows["member"].notna() | rows[STREAM].notna()).to_numpy()
    if not is_member.any():
        return rows
    members = rows[is_member]
    cell = get_group_ids(members, layout.cell)
    run = get_group_ids(members, ["run"], cell)
    count = count_distinct(members, run, ["member", STREAM])
    max_count = compute_maxima(cell, count)[cell]
    is_short = np.zeros(len(rows), bool)
    is_short[is_member] = (count < max_count) | _select_failed(members, layout, settings, known)
    # Members with different workloads, such as fio jobs named after them, share no cell.
    setup = get_group_ids(members, ["tool", *layout.setup])
    whole_run = get_group_ids(members, ["run"], setup)
    total = count_distinct(members, whole_run, ["member"])
    has_fewer = total < compute_maxima(setup, total)[setup]
    is_short[is_member] |= has_fewer & members[HAS_RUN_LABEL].to_numpy()
    is_undeclared = np.full(len(members), layout.members is None)
    if layout.members not in (None, ANY_MEMBER_COUNT):
        has_fewer, declared = _select_fewer_than_declared(members, run, layout)
        is_split = has_fewer & (total == declared)
        if is_split.any():
            is_split &= _select_partitioned_runs(members, run, whole_run)
            # `members` does not say how many run each workload, so levels and builds must agree.
            keys = [name for name in layout.cell if name not in (layout.factor, layout.history)]
            series = get_group_ids(members, keys)
            is_undeclared = np.isin(series, series[is_split])
        is_short[is_member] |= has_fewer & ~is_split
    if is_undeclared.any():
        for check in (_check_member_counts, _check_build_member_counts):
            diagnostics += check(members[is_undeclared], max_count[is_undeclared], layout)
    is_dropped = _extend_to_all_tools(rows, is_member, is_short, layout)
    diagnostics += make_diagnostics(
        rows[is_dropped],
        [*layout.setup, "run"],
        MISSING_MEMBER,
        "incomplete",
        "A member's result is missing, so the run is left out for all tools.",
    )
    return rows[~is_dropped]


def _select_failed(
    members: pd.DataFrame, layout: Layout, settings: Settings, known: Sequence[Diagnostic]
) -> np.ndarray:
    """A member that fails in every run changes no count, so the failures themselves are used."""
    failures = [each for each in known if each.code == FAILED_RUN]
    if not failures:
        return np.zeros(len(members), bool)
    usable = set(members["source"].unique())
    absent = [each for each in failures if "member" in each.labels and each.source not in usable]
    matches = match_diagnostics(absent, members[["tool", *layout.setup, "run"]])
    lost_stream = members["source"].isin([each.source for each in failures]).to_numpy()
    return np.isin(np.arange(len(members)), matches["row"]) | (lost_stream & settings.simultaneous)


def _extend_to_all_tools(
    rows: pd.DataFrame, is_member: np.ndarray, is_short: np.ndarray, layout: Layout
) -> np.ndarray:
    is_dropped = is_short.copy()
    tool_masks = [(rows["tool"] == tool).to_numpy() for tool in rows["tool"].unique()]
    # Without {run}, the runs of different tools are unrelated.
    has_run_label = rows[HAS_RUN_LABEL].to_numpy()
    for member_tool, other_tool in product(tool_masks, tool_masks):
        members = member_tool & is_member
        if not members.any():
            continue
        shared = [
            name
            for name in layout.setup
            if all(rows[name][mask].notna().any() for mask in (members, other_tool))
        ]
        setup = get_group_ids(rows, shared)
        run = get_group_ids(rows, ["run"], setup)
        has_no_member = np.isin(setup, setup[members]) & ~np.isin(run, run[members])
        is_affected = np.isin(run, run[members & is_short]) | has_no_member
        is_related = has_run_label | (is_member & (member_tool is other_tool))
        is_dropped |= other_tool & is_affected & is_related
    return is_dropped


def _select_partitioned_runs(
    members: pd.DataFrame, run: np.ndarray, whole_run: np.ndarray
) -> np.ndarray:
    """Return a mask of the runs in which no member has fewer workloads than one it shares with."""
    member = get_group_ids(members, ["member"], whole_run)
    workload_count = count_distinct(pd.DataFrame({"run": run}), member, ["run"])
    lacks_workload = workload_count < compute_maxima(run, workload_count)[run]
    return ~np.isin(whole_run, whole_run[lacks_workload])


def _select_fewer_than_declared(
    members: pd.DataFrame, run: np.ndarray, layout: Layout
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mask, and each row's declared number of members."""
    column = "member" if members["member"].notna().any() else STREAM
    count = count_distinct(members, run, [column])
    if isinstance(layout.members, str):
        declared = members[layout.members].to_numpy(dtype=float, na_value=np.nan)
    else:
        declared = np.full(len(members), layout.members)
    declared = np.where(members[column].notna(), declared, np.nan)
    if (count > declared).any():
        index = int(np.argmax(count > declared))
        labels = format_labels(members[[*layout.setup, "run"]].iloc[index].to_dict())
        raise InputError(
            f"One run ({labels}) has {count[index]} members, but `members` says "
            f"{declared[index]:g}. Remove the extra file, or correct `members`."
        )
    return count < declared, declared


def _check_member_counts(
    members: pd.DataFrame, count: np.ndarray, layout: Layout
) -> list[Diagnostic]:
    row = get_group_ids(members, ["tool", *layout.conditions])
    is_unequal = (compute_maxima(row, count) != -compute_maxima(row, -count))[row]
    counts = dict.fromkeys(zip(members[layout.factor][is_unequal], count[is_unequal], strict=True))
    message = (
        "The levels' runs have different numbers of members: "
        f"{format_list(f'{level} {number:g}' for level, number in counts)}. {_MEMBERS_HINT}"
    )
    return make_diagnostics(
        members[is_unequal], ["tool", *layout.labels], "unequal_members", "invalid", message
    )


def _check_build_member_counts(
    members: pd.DataFrame, count: np.ndarray, layout: Layout
) -> list[Diagnostic]:
    """Report the builds whose number of members is not the most frequent one of their series."""
    if layout.history is None:
        return []
    series = get_group_ids(members, [name for name in layout.cell if name != layout.history])
    same_count = get_group_ids(pd.DataFrame({"count": count}), ["count"], series)
    frequency = count_distinct(members, same_count, [layout.history])
    is_unusual = frequency < compute_maxima(series, frequency)[series]
    message = f"The build has another number of members than most builds. {_MEMBERS_HINT}"
    columns = ["tool", *layout.setup]
    return make_diagnostics(members[is_unusual], columns, "unequal_members", "invalid", message)


def combine_members(
    rows: pd.DataFrame, layout: Layout, settings: Settings, diagnostics: list[Diagnostic]
) -> pd.DataFrame:
    """One value per run: rates and counts add up, extremes take the worst, times are weighted."""
    if rows["member"].isna().all() and rows[STREAM].isna().all():
        return rows
    result = get_group_ids(rows, [*layout.cell, *layout.pooled, "run"])
    ids = get_group_ids(rows, ["metric", "unit"], result)
    first = get_first_rows(ids)
    values = rows["value"].to_numpy()
    properties = get_metric_properties(rows, settings)
    weighted = compute_means(ids, values, _compute_weights(rows, properties, result, ids))
    by_rule = {
        "sum": np.bincount(ids, values),
        "max": compute_maxima(ids, values),
        "min": -compute_maxima(ids, -values),
        "weighted": weighted,
        "harmonic": weighted,
    }
    rule = properties["members"].to_numpy()[first]
    combined = np.select(
        [rule == name for name in by_rule], list(by_rule.values()), compute_means(ids, values)
    )
    run = get_group_ids(rows, [*layout.cell, "run"])
    is_partial = np.bincount(ids) < count_distinct(rows, run, ["member", STREAM])[first]
    runs = rows.take(first).assign(value=combined)
    diagnostics += make_diagnostics(
        runs[is_partial],
        [*layout.cell, "run", "metric"],
        "missing_member_value",
        "incomplete",
        "A value is left out, because not every member has it. Run all with the same options.",
    )
    return runs[~is_partial]


def _compute_weights(
    rows: pd.DataFrame, properties: pd.DataFrame, result: np.ndarray, ids: np.ndarray
) -> np.ndarray:
    """Each row's weight: the rate of its member, or equal weights where one has no rate."""
    member = get_group_ids(rows, ["member", STREAM], result)
    rule = properties["members"]
    is_rate = (rule == "sum") & properties["headline"] & (properties["scale"] == "ratio")
    rate = rows["value"].where(is_rate).groupby(member).transform("first")
    rate = rate.fillna((1 / rows["value"]).where(rule == "harmonic"))
    total = np.bincount(ids, rate.to_numpy())[ids]
    return np.where(np.isfinite(total) & (total > 0), rate, 1.0)
