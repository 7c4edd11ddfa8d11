"""Diagnostics and notes that only a history has."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vmperf.analysis.build_series import SeriesSet
from vmperf.analysis.change_points import compute_min_builds
from vmperf.analysis.latest_build import MIN_BUILDS
from vmperf.comparison.findings import NO_DIRECTION_MESSAGE
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import FAILED_RUN, Diagnostic
from vmperf.core.grouping import get_first_rows, get_group_ids, join_texts
from vmperf.core.matching import make_diagnostics, match_diagnostics, select_rows
from vmperf.runs import Reduction
from vmperf.runs.layout import select_tools

SHARED_CHANGE_NOTE = (
    "The baseline changed too, and accounts for most of this, so look for a cause that both share."
)


def find_missing_results(
    reduction: Reduction, latest: Any, known: Sequence[Diagnostic]
) -> list[Diagnostic]:
    """Report the results that an earlier build has and `latest` lacks, unless `known` says why."""
    layout, runs, label = reduction.layout, reduction.runs, str(reduction.layout.history)
    keys = [name for name in (*layout.cell, "metric") if name != label]
    cell = get_group_ids(runs, keys)
    is_latest = select_rows(runs, {label: [latest]})
    first = get_first_rows(cell)
    missing = (
        runs[keys].take(first[~np.isin(cell[first], cell[is_latest])]).assign(**{label: latest})
    )
    failures = [each for each in known if each.code == FAILED_RUN]
    is_settled = reduction.exclusions.select_excluded_cells(missing)
    is_settled[match_diagnostics(failures, missing)["row"]] = True
    message = "The latest build lacks a result that earlier builds have."
    return make_diagnostics(
        missing[~is_settled], missing.columns, FAILED_RUN, "incomplete", message
    )


def find_short_series(series: SeriesSet, settings: Settings) -> list[Diagnostic]:
    """Report the series in which no change, however large, could be significant."""
    required = compute_min_builds(len(series.labels), 1 - settings.confidence)
    is_short = np.bincount(series.points["series"], minlength=len(series.labels)) < required
    message = f"The history is too short to judge: a change point takes {required} builds"
    if is_short.all():
        longest = max(map(len, series.split_points("value")))
        message += f", and the longest series has {longest}."
        if longest < min(required, len(series.builds) / 2):
            message += " If a label only describes the builds, name it under `describe`."
        return [Diagnostic("short_history", "warning", message)]
    columns = [x for x in series.labels.columns if x != "unit" and series.labels[x].nunique() > 1]
    return make_diagnostics(
        series.labels[is_short], columns, "short_history", "warning", f"{message} in a series."
    )


def find_undirected_metrics(series: SeriesSet, settings: Settings) -> list[Diagnostic]:
    """Report the metrics of tables that cannot be gated, because nothing says what is better."""
    labels = series.labels
    is_undirected = (series.properties["better"] == "").to_numpy()
    is_undirected = is_undirected & select_tools(labels, lambda tool: tool.is_generic)
    is_undirected &= ~select_rows(labels, {"metric": list(settings.better)})
    return make_diagnostics(
        labels[is_undirected], ["metric"], "no_direction", "incomplete", NO_DIRECTION_MESSAGE
    )


def find_changed_workloads(reduction: Reduction, builds: Sequence[Any]) -> list[Diagnostic]:
    """Report the builds whose tool options or pooled sizes differ from the previous build's."""
    layout, results, label = reduction.layout, reduction.results, str(reduction.layout.history)
    keys = [name for name in layout.cell if name != label]
    diagnostics = []
    for name in results.columns.intersection(["options", *layout.pooled]).difference(keys):
        rows = results.take(get_first_rows(get_group_ids(results, [*layout.cell, name])))
        rows = rows.sort_values(name)
        cell = get_group_ids(rows, layout.cell)
        cells = rows.take(get_first_rows(cell)).assign(
            **{name: join_texts(cell, rows[name].astype("str"), ", ")}
        )
        cells = cells.take(np.argsort(pd.Index(builds).get_indexer(pd.Index(cells[label]))))
        previous = cells[name].groupby(get_group_ids(cells, keys)).shift()
        message = (
            f"The value of '{name}' differs from the previous build's, which may itself change the "
            "result."
        )
        is_changed = previous.notna() & (previous != cells[name])
        diagnostics += make_diagnostics(
            cells[is_changed], [label], "workload_changed", "warning", message
        )
    return diagnostics


def explain_latest_build(rows: pd.DataFrame) -> np.ndarray:
    """Return a note for each row of `latest_build.add_verdicts`."""
    changed = rows[rows["is_significant"]]
    sign = np.sign(rows["difference"])
    baseline_signs = sign[changed.index[changed["level"] == 0]].set_axis(
        changed["group"][changed["level"] == 0]
    )
    side = pd.Series(get_group_ids(rows, ["group", "level"]), rows.index)
    has_steady_ratio = side.isin(side[rows["is_ratio_series"] & ~rows["is_significant"]])
    is_shared = (
        rows["is_significant"] & has_steady_ratio & (rows["group"].map(baseline_signs) == sign)
    )
    cases = {
        f"Judging the latest build takes {MIN_BUILDS} builds, and the history is too short.": (
            rows["verdict"] == "too few builds"
        ),
        "Several earlier builds were outliers of this size, so it takes another build to tell.": (
            rows["outlier_count"] > 0
        ),
        SHARED_CHANGE_NOTE: is_shared,
    }
    return np.select(list(cases.values()), list(cases), "")
