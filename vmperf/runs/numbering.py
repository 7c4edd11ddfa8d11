"""Decide which results belong to which run."""

import os
import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from vmperf.config.settings import Settings
from vmperf.core.diagnostics import FAILED_RUN, Diagnostic
from vmperf.core.grouping import compute_maxima, count_distinct, get_first_rows, get_group_ids
from vmperf.core.labels import infer_label_types
from vmperf.core.matching import make_diagnostics
from vmperf.errors import InputError, format_list
from vmperf.runs.layout import (
    HAS_RUN_LABEL,
    IS_POSITIONAL,
    IS_RECORDING,
    POSITION,
    STREAM,
    Layout,
    select_tools,
)

_LAST_NUMBER = re.compile(r"(\d{1,18})\D*$")
_RunNamer = Callable[[str], int | str | None]


def assign_runs(
    rows: pd.DataFrame, layout: Layout, settings: Settings, diagnostics: list[Diagnostic]
) -> pd.DataFrame:
    """Fill in `run` where no label gives it: files are runs, or else the results in a file."""
    rows = _add_working_columns(rows, layout, settings)
    is_unlabelled = ~rows[HAS_RUN_LABEL].to_numpy()
    if not is_unlabelled.any():
        return rows
    unlabelled = rows[is_unlabelled]
    # Files stay runs, with their numbers, when options make them several conditions.
    cell = get_group_ids(unlabelled, [name for name in layout.cell if name != "options"])
    is_member = unlabelled["member"].notna().to_numpy()
    file_count = count_distinct(unlabelled, get_group_ids(unlabelled, ["member"], cell), ["source"])
    if (is_member & (file_count > 1)).any():
        sources = unlabelled["source"][is_member & (file_count > 1)].unique()
        raise InputError(
            f"A member has several files, and nothing says which ran together: "
            f"{format_list(sources, 3)}. Add {{run}} to the pattern."
        )
    # A file that is a run under one condition is that run too where it has the only result.
    is_one_of_several = unlabelled["source"].isin(unlabelled["source"][file_count > 1].unique())
    has_one_result = count_distinct(unlabelled, cell, [POSITION]) == 1
    is_file_run = (file_count > 1) | (has_one_result & is_one_of_several.to_numpy())
    run = np.ones(len(unlabelled), dtype=object)
    run[is_file_run] = _name_runs_after_files(unlabelled[is_file_run], cell[is_file_run])[1]
    is_inner = ~is_file_run & (unlabelled[IS_RECORDING].to_numpy() | (not settings.simultaneous))
    run[is_inner] = unlabelled[POSITION].to_numpy()[is_inner]
    is_positional = is_inner & ~select_tools(unlabelled, lambda tool: tool.numbers_runs)
    positional = unlabelled[is_positional]
    aligned = positional if settings.paired else positional[positional["member"].notna()]
    _check_alignment(aligned, layout, settings.paired, diagnostics)
    diagnostics += make_diagnostics(
        positional[(positional[POSITION] > 1) & ~positional[IS_RECORDING]],
        ["source"],
        "results_as_runs",
        "info",
        "each result counts as a run. If they ran at once, set `simultaneous` (--simultaneous).",
    )
    runs = rows["run"].to_numpy(dtype=object, copy=True) if "run" in rows else run
    runs[is_unlabelled] = run
    codes, names = pd.factorize(runs)
    rows.loc[is_unlabelled, IS_POSITIONAL] = is_positional
    return rows.assign(run=infer_label_types(list(names)).take(codes))


def _add_working_columns(rows: pd.DataFrame, layout: Layout, settings: Settings) -> pd.DataFrame:
    missing = pd.arrays.IntegerArray(np.zeros(len(rows), np.int64), np.ones(len(rows), bool))
    rows = rows.assign(member=rows.get("member", missing))
    rows[HAS_RUN_LABEL] = rows["run"].notna() if "run" in rows else False
    rows[IS_POSITIONAL] = False
    rows[POSITION] = rows["repeat"]
    is_generic = select_tools(rows, lambda tool: tool.is_generic)
    if layout.describe and is_generic.any():
        # Rows that differ only in a describing label are results of the same test.
        keys = [*layout.cell, "metric", "unit", "source", "member", *["run"] * ("run" in rows)]
        position = rows.groupby(get_group_ids(rows, keys)).cumcount() + 1
        rows[POSITION] = position.where(is_generic, rows["repeat"])
    if settings.simultaneous:
        return rows.assign(**{STREAM: rows[POSITION].astype("Int64").mask(rows[IS_RECORDING])})
    return rows.assign(**{STREAM: missing})


def parse_run_number(source: str) -> int | None:
    match = _LAST_NUMBER.search(os.path.splitext(source.removesuffix(".gz"))[0])
    return int(match[1]) if match else None


def find_run_namer(rows: pd.DataFrame, layout: Layout) -> _RunNamer:
    """Return the function that `assign_runs` will apply to the paths of files that are runs."""
    unlabelled = rows[rows["run"].isna()] if "run" in rows else rows
    if unlabelled.empty:
        return parse_run_number
    keys = [name for name in (*layout.cell, "member") if name != "options" and name in rows]
    cell = get_group_ids(unlabelled, keys)
    is_file_run = count_distinct(unlabelled, cell, ["source"]) > 1
    if not is_file_run.any():
        return parse_run_number
    return _name_runs_after_files(unlabelled[is_file_run], cell[is_file_run])[0]


def _name_runs_after_files(rows: pd.DataFrame, cell: np.ndarray) -> tuple[_RunNamer, np.ndarray]:
    """The number in each file's name, so that pairs survive a missing file; or else the name."""
    ids = get_group_ids(rows, ["source"], cell)
    first = get_first_rows(ids)
    codes, sources = rows["source"].take(first).factorize()
    paths = [str(source).removesuffix(".gz") for source in sources]
    for name_run in (
        parse_run_number,
        os.path.basename,
        lambda path: os.path.basename(os.path.dirname(path)),
        str,
    ):
        names = [name_run(path) for path in paths]
        run = np.array(names, dtype=object)[codes]
        is_unique = not pd.DataFrame({"cell": cell[first], "run": run}).duplicated().any()
        if is_unique and None not in names:
            break
    return name_run, run[ids]


def _check_alignment(
    rows: pd.DataFrame, layout: Layout, is_paired: bool, diagnostics: Sequence[Diagnostic]
) -> None:
    """Results can be matched by their positions in files only if none is missing."""
    if rows.empty:
        return
    group = get_group_ids(rows, ["tool", *layout.conditions] if is_paired else layout.cell)
    count = count_distinct(rows, get_group_ids(rows, [layout.factor, "member"], group), [POSITION])
    max_count = compute_maxima(group, count)[group]
    failed_sources = [each.source for each in diagnostics if each.code == FAILED_RUN]
    has_failure = rows["source"].isin(failed_sources).to_numpy()
    is_ambiguous = (count < max_count) | (has_failure & (max_count > 1))
    if is_ambiguous.any():
        sources = format_list(rows["source"][is_ambiguous].unique(), 3)
        raise InputError(
            f"A result may be missing from {sources}, so their order does not say which "
            f"{'are pairs' if is_paired else 'ran together'}. "
            "Number the runs, with a file each and {run}, or with a run column."
        )
