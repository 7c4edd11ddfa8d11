"""Measurements to runs: one number per independent run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from vmperf.config.settings import Settings
from vmperf.core.diagnostics import Diagnostic, summarize_diagnostics
from vmperf.core.grouping import (
    compute_means,
    count_distinct,
    get_first_rows,
    get_group_ids,
    join_texts,
)
from vmperf.core.labels import sort_rows
from vmperf.core.matching import get_distinct_labels, make_diagnostics
from vmperf.errors import InputError, format_list
from vmperf.readers import FileMetadata
from vmperf.runs import (
    checks,
    completeness,
    duplicates,
    load_curves,
    members,
    numbering,
    options,
    peers,
    pooling,
    units,
)
from vmperf.runs.exclusions import Exclusions
from vmperf.runs.layout import ACTIVE_VALUE, STREAM, Layout


@dataclass(frozen=True)
class Reduction:
    """The runs, and what was found on the way.

    `results` are the rows before they were combined, each with its `source` and `run`. `parts`
    has the runs split by each pooled column. `diagnostics` includes those from reading.
    """

    layout: Layout
    runs: pd.DataFrame
    results: pd.DataFrame
    parts: dict[str, pd.DataFrame]
    knees: pd.DataFrame
    diagnostics: list[Diagnostic]
    exclusions: Exclusions
    _missing_runs: list[Diagnostic]
    _find_missing_runs: Callable[[Settings], list[Diagnostic]]

    def is_valid_for_metrics(self, settings: Settings) -> bool:
        """Repeat the only step that depends on `settings.metrics`; return whether it agrees."""
        return self._find_missing_runs(settings) == self._missing_runs


def reduce_to_runs(
    rows: pd.DataFrame,
    layout: Layout,
    settings: Settings,
    files: Mapping[str, FileMetadata],
    input_diagnostics: Sequence[Diagnostic],
    select: Callable[[pd.DataFrame], pd.DataFrame],
    select_runs: Callable[[pd.DataFrame], pd.DataFrame],
) -> Reduction:
    """Reduce the `rows` that `select` keeps. Means over time have replaced their samples.

    `select_runs` applies once every row has its run.
    """
    for name, role in ((layout.factor, "factor"), (layout.history, "build")):
        if name and rows[name].hasnans and len(unlabelled := select(rows[rows[name].isna()])):
            sources = format_list(unlabelled["source"].unique(), 3)
            raise InputError(f"Some results have no '{name}', the {role}: see {sources}.")
    rows = peers.add_row_facts(rows.reset_index(drop=True), files)
    diagnostics = completeness.label_failed_files(input_diagnostics, rows, layout)
    exclusions = Exclusions(settings, layout, rows, diagnostics)
    rows = duplicates.drop_duplicate_files(exclusions.drop_rows(rows), layout, files, diagnostics)
    rows = select(rows)  # only now, since a copy shows only beside its original
    rows = units.convert_to_common_units(load_curves.drop_warm_up(rows, diagnostics))
    rows, layout = options.split_by_options(rows, layout, settings, diagnostics)
    rows = numbering.assign_runs(rows, layout, settings, diagnostics)
    rows = peers.check_against_peers(exclusions.drop_rows(rows), layout, settings, diagnostics)
    numbered, rows = rows, select_runs(rows)  # a gap shows only beside the later runs
    _require_runs(rows, exclusions.apply_to_diagnostics(diagnostics))
    known = [*diagnostics, *exclusions.describe_dropped_runs()]
    find_missing = partial(completeness.find_missing_runs, numbered, layout, diagnostics=known)
    diagnostics += (missing := find_missing(settings))
    remaining = exclusions.apply_to_diagnostics(diagnostics)
    results = rows
    rows = members.drop_incomplete_runs(rows, layout, settings, remaining, diagnostics)
    _require_runs(rows, diagnostics)
    diagnostics += options.compare_tool_settings(rows, layout, files)
    diagnostics += checks.check_thresholds(rows, layout)
    rows = _add_provenance(rows, layout, diagnostics)
    runs, parts = _combine_results(rows, layout, settings, diagnostics)
    _require_runs(runs, diagnostics)
    if ACTIVE_VALUE in rows:
        active = _combine_results(rows.assign(value=rows[ACTIVE_VALUE]), layout, settings, [])[0]
        runs[ACTIVE_VALUE] = active["value"]
    knees = load_curves.find_knees(runs, layout, diagnostics)
    diagnostics = load_curves.downgrade_past_knee(diagnostics, knees, layout)
    diagnostics = exclusions.apply_to_diagnostics(diagnostics)
    return Reduction(
        layout, runs, results, parts, knees, diagnostics, exclusions, missing, find_missing
    )


def _require_runs(rows: pd.DataFrame, diagnostics: list[Diagnostic]) -> None:
    if rows.empty:
        raise InputError(" ".join(["No runs are left.", *summarize_diagnostics(diagnostics)]))


def _combine_results(
    rows: pd.DataFrame, layout: Layout, settings: Settings, diagnostics: list[Diagnostic]
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    rows = _average_repeats(rows, layout, diagnostics)
    rows = members.combine_members(rows, layout, settings, diagnostics)
    parts = {}
    if layout.pooled:
        rows = pooling.keep_common_sizes(rows, layout, diagnostics)
        parts = pooling.split_by_pooled_columns(rows, layout)
        rows = pooling.pool_geometric_means(rows, [*layout.row, layout.factor, "run"])
    orders = {name: layout.order.get(name, ()) for name in layout.row}
    orders |= {layout.factor: tuple(layout.levels), "run": ()}
    columns = [*layout.conditions, *layout.describe, layout.factor]
    columns += ["tool", "run", "metric", "unit", "value", "sources"]
    return sort_rows(rows[columns], orders), parts


def _add_provenance(
    rows: pd.DataFrame, layout: Layout, diagnostics: list[Diagnostic]
) -> pd.DataFrame:
    """Give every row the sources and describing labels of its whole run."""
    cell = get_group_ids(rows, layout.cell)
    run = get_group_ids(rows, ["run"], cell)
    added = {"sources": join_texts(run, rows["source"], "; ").take(run)}
    for name in layout.describe:
        if (count_distinct(rows, cell, [name]) > 1).any():
            added[name] = join_texts(cell, rows[name].astype("str"), ", ").take(cell)
            message = (
                f"Runs that differ in '{name}' count as repeats, because `describe` names it. "
                "If it affects the result, remove it from `describe`."
            )
            diagnostics.append(Diagnostic("described_label_varies", "warning", message))
    if "note" in rows:
        commented = rows[rows["note"].notna() & (rows["note"] != "")]
        for labels in get_distinct_labels(commented, [*layout.cell, "metric", "source", "note"]):
            comment, source = labels.pop("note"), labels.pop("source")
            diagnostics.append(Diagnostic("comment", "warning", comment, source, None, labels))
    return rows.assign(**added)


def _average_repeats(
    rows: pd.DataFrame, layout: Layout, diagnostics: list[Diagnostic]
) -> pd.DataFrame:
    keys = [*layout.cell, *layout.pooled, "run", "member", STREAM, "metric", "unit"]
    ids = get_group_ids(rows, keys)
    if ids.max() + 1 == len(rows):
        return rows
    is_repeated = np.bincount(ids)[ids] > 1
    message = (
        "repeats within a run are averaged. If they ran at once, use {member} or `simultaneous`."
    )
    diagnostics += make_diagnostics(
        rows[is_repeated], ["source"], "repeats_averaged", "info", message
    )
    return rows.take(get_first_rows(ids)).assign(value=compute_means(ids, rows["value"].to_numpy()))
