"""Identical files are one measurement, unless chance explains them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from vmperf.core.diagnostics import Diagnostic
from vmperf.core.grouping import compute_maxima, get_first_rows, get_group_ids
from vmperf.core.matching import make_diagnostics
from vmperf.readers import TOOLS, FileMetadata
from vmperf.runs.layout import Layout, get_tools, select_tools

# The expected count is an overestimate: at this threshold, chance gives a duplicate in about 4%.
_MIN_CHANCE_PROBABILITY = 0.25
_MAX_COPY_PROBABILITY = 0.01  # in a history, where every build is tested
_MAX_DECIMALS = 9


def drop_duplicate_files(
    rows: pd.DataFrame,
    layout: Layout,
    files: Mapping[str, FileMetadata],
    diagnostics: list[Diagnostic],
) -> pd.DataFrame:
    """Count copies once within a cell. Copies in different cells make those cells invalid."""
    if len(files) < 2:
        return rows
    table = _list_files(rows, files)
    if not table["@identity"].duplicated().any():
        return rows
    # `run1.txt` is kept, and `run1 copy.txt` dropped.
    table = table.sort_values("source", key=lambda x: x.astype("str").str.len(), kind="stable")
    numbers = [name for name in ("run", "member") if name in table]
    is_same_run = table.duplicated(["@identity", *layout.setup, *numbers]) & bool(numbers)
    is_chance = _select_equal_by_chance(table[~is_same_run]).reindex(table.index, fill_value=False)
    is_recurring = _select_recurring_in_history(table, layout.history) & ~is_same_run
    is_chance |= is_recurring
    is_copy = table.duplicated(["@identity", *layout.setup]) & ~is_chance
    # A copy under a run number that another level has replaces a run, which is then missing.
    run = get_group_ids(table, ["tool", *layout.labels, *numbers])
    is_expected = (np.bincount(run, ~is_copy)[run] > 0) & ~is_same_run & bool(numbers)
    columns = ["source", "tool", *layout.setup, *numbers]
    message = "identical to another file of its level. Identical files count once."
    diagnostics += make_diagnostics(
        table[is_copy & ~is_expected], columns, "duplicate_file", "warning", message
    )
    diagnostics += make_diagnostics(
        table[is_copy & is_expected], columns, "duplicate_file", "incomplete", message
    )
    diagnostics += make_diagnostics(
        table[is_chance & ~is_recurring & table.duplicated("@identity", keep=False)],
        ["source"],
        "equal_by_chance",
        "info",
        "equal to another file, as coarse values can be, so it counts. Remove it if it is a copy.",
    )
    kept = table[~is_copy & ~is_chance]
    is_baseline = kept[layout.factor] == layout.levels[0]
    baseline_count = is_baseline.groupby(kept["@identity"]).transform("sum")
    is_shared = kept.duplicated("@identity", keep=False) & (~is_baseline | (baseline_count > 1))
    recurring = table[is_recurring]
    for copies, other in (
        (kept[is_shared], "another level or condition"),
        (recurring[_select_copies_in_history(recurring, layout)], "this or an earlier build"),
    ):
        message = (
            f"identical to a file of {other}, so it is no measurement of this one. "
            "Replace it, or exclude that run."
        )
        diagnostics += make_diagnostics(copies, columns, "shared_file", "invalid", message)
    return rows[~rows["source"].isin(table["source"][is_copy].tolist())]


def _list_files(rows: pd.DataFrame, files: Mapping[str, FileMetadata]) -> pd.DataFrame:
    """Return each file's first row, with its `@identity` and its `@count` of independent values.

    Output without a time stamp is identified by its values, which survive saving it again,
    unless they are rounded to 3 digits.
    """
    source = get_group_ids(rows, ["source"])
    first = get_first_rows(source)
    table = rows.take(first).reset_index(drop=True)
    names = table["source"].tolist()
    identity = pd.Series([files[x].sha256 if x in files else x for x in names], dtype=object)
    is_generic = select_tools(rows, lambda tool: tool.is_generic)
    by_value = ~is_generic & select_tools(rows, lambda tool: not tool.has_timestamp)
    if by_value.any():
        own_columns = [x for tool in get_tools(rows) for x in tool.own_columns if x in rows]
        hashes = pd.util.hash_array(get_group_ids(rows, [*own_columns, "metric", "value"]))
        sums = np.zeros(len(table), np.uint64)
        np.add.at(sums, source, hashes)
        is_precise = [float(f"{value:.3g}") != value for value in table["value"]]
        identity = identity.mask(by_value[first] & is_precise, pd.Series(sums, dtype=object))
    # A tool's other metrics often derive from its first.
    metric = get_group_ids(rows, ["metric"])
    count = np.bincount(source, is_generic | (metric == metric[first][source]))
    return table.assign(**{"@identity": pd.factorize(identity)[0], "@count": count})


def _select_recurring_in_history(table: pd.DataFrame, history: str | None) -> np.ndarray:
    """Return a mask of the files of tools without a time stamp whose output recurs across builds.

    A history has shifts, so the spread of its values says nothing about the chance of a match.
    """
    if history is None:
        return np.zeros(len(table), bool)
    recurs = table.groupby("@identity")[history].transform("nunique") > 1
    is_undated = select_tools(table, lambda tool: not tool.has_timestamp)
    return table["tool"].isin(table["tool"][recurs].unique()).to_numpy() & is_undated


def _select_copies_in_history(table: pd.DataFrame, layout: Layout) -> np.ndarray:
    """Return a mask of the files that equal one of their own or an earlier build, too often."""
    is_copy = np.zeros(len(table), bool)
    if table.empty:
        return is_copy
    label, identity = str(layout.history), table["@identity"].to_numpy()
    position = pd.Index(layout.order[label]).get_indexer(pd.Index(table[label]))
    # A tool's files together show a copied build. A coarse or fresh series must not excuse another.
    conditions = [name for name in layout.conditions if name != label]
    series = ["tool", *conditions, layout.factor]
    is_recurrence, chance = _find_recurrences(table, series, position)
    for keys in (["tool"], ["tool", *conditions], series):
        groups = table.groupby(get_group_ids(table, keys)).indices.values()
        for rows in map(np.asarray, groups):
            probability = _compute_match_probabilities(identity[rows], position[rows])
            build = position[rows]
            count, expected = (np.bincount(build, x[rows])[build] for x in (is_recurrence, chance))
            recurrence_probability = np.where(
                is_recurrence[rows], special.pdtrc(count - 1, expected), 1
            )
            probability = np.minimum(probability, recurrence_probability)
            is_copy[rows] |= probability < _MAX_COPY_PROBABILITY / len(groups)
    return is_copy


def _find_recurrences(
    table: pd.DataFrame, keys: list[str], position: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each file repeats one from before the previous build, and its chance to."""
    is_recurrence, chance = np.zeros(len(table), bool), np.ones(len(table))
    for rows in map(np.asarray, table.groupby(get_group_ids(table, keys)).indices.values()):
        identity = pd.factorize(table["@identity"].to_numpy()[rows])[0]
        build = np.unique(position[rows], return_inverse=True)[1]
        key = build * len(rows) + identity
        is_old = build > -compute_maxima(identity, -build)[identity]
        is_recurrence[rows] = is_old & ~np.isin(key - len(rows), key) & ~pd.Index(key).duplicated()
        # A timer may be coarser than its digits. One other build with matches may be a copy too.
        rates = np.bincount(build, is_old) / np.bincount(build)
        other_rates = np.maximum(rates.sum() - rates - 1, 0) / max(len(rates) - 1, 1)
        by_resolution = _estimate_equality_probabilities(table.take(rows)).to_numpy()
        chance[rows] = np.maximum(by_resolution, other_rates[build])
    return is_recurrence, chance


def _compute_match_probabilities(identity: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Return, for each file with a match, the chance of as many matches in its build; else 1.

    The other builds give the chance. Those with only matches join the previous one's streak, so
    that repeated copies do not excuse each other.
    """
    identity, build = pd.factorize(identity)[0], np.unique(position, return_inverse=True)[1]
    key = build * len(identity) + identity
    is_match = pd.Index(key).duplicated() | np.isin(key - len(identity), key)
    size, match_count = np.bincount(build), np.bincount(build, is_match)
    streak_of_build = np.cumsum(match_count < size) - 1
    streak = streak_of_build[build]
    streak_size = np.bincount(streak)
    shared = pd.factorize(streak * len(identity) + identity)[0]
    equal_pairs = np.bincount(streak, np.bincount(identity)[identity] - np.bincount(shared)[shared])
    all_pairs = streak_size * (len(identity) - streak_size)
    pair_rate = (equal_pairs.sum() / 2 - equal_pairs + 1) / (all_pairs.sum() / 2 - all_pairs + 1)
    # Neighbouring runs match more often than any two, if builds differ more than runs do.
    rates = np.bincount(streak, is_match) / streak_size
    # One earlier copy, which gives its streak the rate 0.5, shows no such tendency.
    match_rate = np.maximum(rates.sum() - rates - 0.5, 0) / max(len(rates) - 1, 1)
    candidate_count = (size - 1) / 2 + np.append(0, size[:-1])
    rate = np.maximum(pair_rate[streak_of_build] * candidate_count, match_rate[streak_of_build])
    probability = special.pdtrc(match_count - 1, rate * size)
    # A longer streak counts only twice, since a coarse value can settle for good.
    is_repeated = np.bincount(streak_of_build)[streak_of_build] > 2
    return np.where(is_match, (probability ** (1 + is_repeated))[build], 1)


def _select_equal_by_chance(table: pd.DataFrame) -> pd.Series:
    """Return a mask of the files of each metric whose duplicates are no more than chance gives.

    A line rate, or whole seconds, recur in a few runs; any value recurs among thousands.
    """
    is_chance = pd.Series(False, table.index)
    undated = table[select_tools(table, lambda tool: not tool.has_timestamp)]
    for _, family in undated.groupby(get_group_ids(undated, ["tool", "metric"])):
        observed = family["@identity"].duplicated().sum()
        expected = _estimate_equality_probabilities(family).sum()
        is_chance[family.index] = special.pdtrc(observed - 1, expected) > _MIN_CHANCE_PROBABILITY
    return is_chance


def _estimate_equality_probabilities(family: pd.DataFrame) -> pd.Series:
    """Return, for each file of one tool, the probability that chance makes it equal another."""
    values = np.unique(family["value"])
    decimals = next(
        (
            x
            for x in range(TOOLS[family["tool"].iloc[0]].min_decimals, _MAX_DECIMALS)
            if np.allclose(values, values.round(x), 1e-12, 0)
        ),
        _MAX_DECIMALS,
    )
    # The probability that a value equals its neighbour is about resolution over distance.
    distance = np.quantile(np.diff(values), 0.25) if len(values) > 1 else np.inf
    return (10.0**-decimals / distance) ** family["@count"]
