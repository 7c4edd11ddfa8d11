"""Find the runs and results that a study should have and does not."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from vmperf.config.settings import Settings
from vmperf.core.diagnostics import EXCLUDED_RUN, FAILED_RUN, Diagnostic
from vmperf.core.grouping import (
    compute_maxima,
    count_distinct,
    get_first_rows,
    get_group_ids,
    take_distinct_rows,
)
from vmperf.core.matching import make_diagnostics, match_diagnostics
from vmperf.runs.layout import (
    HAS_RUN_LABEL,
    IS_POSITIONAL,
    IS_RECORDING,
    Layout,
    select_compared_metrics,
)
from vmperf.runs.numbering import find_run_namer

_SETTLED_CODES = (FAILED_RUN, EXCLUDED_RUN, "duplicate_file")


def label_failed_files(
    diagnostics: Sequence[Diagnostic], rows: pd.DataFrame, layout: Layout
) -> list[Diagnostic]:
    """Give a file without results the run in its name, and the tool of similarly named files."""
    if not any(each.code == FAILED_RUN for each in diagnostics):
        return list(diagnostics)
    tools = defaultdict(set)
    pairs = rows[["source", "tool"]].drop_duplicates().to_numpy(dtype=object)
    for source, tool in pairs:
        tools[_get_name_pattern(source)].add(tool)
    usable = {source for source, _ in pairs}
    name_run = find_run_namer(rows, layout)

    def add_labels(diagnostic: Diagnostic) -> Diagnostic:
        if diagnostic.code != FAILED_RUN or diagnostic.source in usable:
            return diagnostic
        candidates = tools[_get_name_pattern(diagnostic.source)]
        labels = {"tool": next(iter(candidates))} if len(candidates) == 1 else {}
        path = diagnostic.source.removesuffix(".gz")
        run = name_run(path) if path and "member" not in diagnostic.labels else None
        return diagnostic.add_labels(labels if run is None else labels | {"run": run})

    return list(map(add_labels, diagnostics))


def _get_name_pattern(source: str) -> str:
    return re.sub(r"\d+", "#", os.path.basename(source))


def find_missing_runs(
    rows: pd.DataFrame, layout: Layout, settings: Settings, diagnostics: Sequence[Diagnostic]
) -> list[Diagnostic]:
    """Report gaps in the run numbers, and results that a run lacks, unless a failure says why."""
    rows = rows[~rows[IS_POSITIONAL]]
    if rows.empty:
        return []
    explanations = [
        each for each in diagnostics if each.code in _SETTLED_CODES and each.severity != "warning"
    ]
    missing_runs = _find_gaps(rows, ["tool", *layout.setup], layout, settings.paired)
    compared = rows[select_compared_metrics(rows, settings) & ~rows[IS_RECORDING]]
    run = get_group_ids(compared, ["tool", *layout.setup, "run", "member"])
    run_in_file = get_group_ids(compared, ["source"], run)
    missing_results = _find_missing_results(compared, run_in_file, layout)
    # Where a run has several files of one tool, the others hide the absence of one.
    if run_in_file.max(initial=-1) > run.max(initial=-1):
        gaps = _find_gaps(compared, [*layout.cell, "metric"], layout, settings.paired)
        missing_results = pd.concat([missing_results, gaps], ignore_index=True)
    found: list[Diagnostic] = []
    for missing, code, message in (
        (missing_runs, "missing_run", "A run that another level has is missing."),
        (missing_results, "missing_result", "A result that the other runs have is missing."),
    ):
        if missing.empty:
            continue
        explained = match_diagnostics([*explanations, *found], missing)["row"]
        unexplained = missing[~np.isin(np.arange(len(missing)), explained)]
        found += make_diagnostics(unexplained, missing.columns, code, "incomplete", message)
    return found


def _find_gaps(
    rows: pd.DataFrame, keys: list[str], layout: Layout, is_paired: bool
) -> pd.DataFrame:
    """Runs 1, 2, 4 against 1 to 4 lack run 3.

    Runs 1 to 3 are only fewer, unless they are paired or their level has a run 4 of the same kind.
    """
    if not pd.api.types.is_integer_dtype(rows["run"]):
        return pd.DataFrame()
    rows = take_distinct_rows(rows, [*keys, "run", "source", HAS_RUN_LABEL])
    condition = get_group_ids(rows, [name for name in keys if name != layout.factor])
    side = get_group_ids(rows, [layout.factor], condition)
    run = rows["run"].to_numpy(dtype=np.int64)
    first = get_first_rows(side)
    count, side_condition = count_distinct(rows, side, ["run"])[first], condition[first]
    is_short = count < compute_maxima(side_condition, count)[side_condition]
    if not is_short.any():
        return pd.DataFrame()
    last_run = _find_last_expected_runs(rows, layout, side, run)
    span = last_run + compute_maxima(condition, -run)[side_condition] + 1
    suspects = np.flatnonzero(is_short & (is_paired | (span > count)))
    if not len(suspects):
        return pd.DataFrame()
    numbers: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for index in np.flatnonzero(np.isin(condition, side_condition[suspects])):
        numbers[condition[index]][side[index]].add(int(run[index]))
    gaps = []
    for suspect in suspects.tolist():
        sides = numbers[side_condition[suspect]]
        own = sides[suspect]
        expected = set().union(*(other for other in sides.values() if own < other))
        missing = [x for x in sorted(expected - own) if is_paired or x <= last_run[suspect]]
        gaps += [(first[suspect], x) for x in missing]
    return rows[keys].take([index for index, _ in gaps]).assign(run=[x for _, x in gaps])


def _find_last_expected_runs(
    rows: pd.DataFrame, layout: Layout, side: np.ndarray, run: np.ndarray
) -> np.ndarray:
    """Return each side's last run, or that of a tool or condition that was measured along with it.

    Those share its files of one run each, or share its labels and have their runs from `{run}`.
    """
    own = compute_maxima(side, run)[side]
    setup = get_group_ids(rows, [*layout.setup, HAS_RUN_LABEL])
    by_label = np.where(rows[HAS_RUN_LABEL], compute_maxima(setup, run)[setup], own)
    file = get_group_ids(rows, ["source", layout.factor])
    by_file = np.where(
        count_distinct(rows, file, ["run"]) == 1, compute_maxima(file, own)[file], own
    )
    return compute_maxima(side, np.maximum(by_label, by_file))


def _find_missing_results(rows: pd.DataFrame, run: np.ndarray, layout: Layout) -> pd.DataFrame:
    """A file that was cut between two results has fewer than the files that it overlaps with.

    `run` identifies each row's run within its file.
    """
    keys = [*layout.cell, "metric"]
    result = get_group_ids(rows, keys)
    first = get_first_rows(get_group_ids(rows, keys, run))
    size = np.bincount(run[first])[run[first]]
    is_short = size < compute_maxima(result[first], size)[result[first]]
    if not is_short.any():
        return pd.DataFrame()
    pairs = pd.DataFrame({"result": result[first], "run": run[first], "row": first})
    fullest = pairs.assign(size=size).sort_values("size").groupby("result")["run"].last()
    short = pairs[is_short].assign(sibling=lambda x: fullest[x["result"]].to_numpy())
    expected = short.drop_duplicates(["run", "sibling"]).merge(
        pairs, left_on="sibling", right_on="run", suffixes=("", "_expected")
    )
    # A run may have the result in another of its files.
    numbers = get_group_ids(rows, ["run", "member"])
    present = pd.MultiIndex.from_arrays([result, numbers])
    required = pd.MultiIndex.from_arrays([expected["result_expected"], numbers[expected["row"]]])
    expected = expected[~required.isin(present)]
    runs = rows["run"].take(expected["row"]).array
    return rows[keys].take(expected["row_expected"]).assign(run=runs)
