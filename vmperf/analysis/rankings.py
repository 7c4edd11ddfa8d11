"""Order levels by their means, on the conditions that they share."""

import numpy as np
import pandas as pd

from vmperf.analysis.conditions import get_condition_columns
from vmperf.core.grouping import get_group_ids
from vmperf.core.schema import attach_schema, read_schema

_COLUMNS = ["metric", "rank", "level", "shared_conditions", "wins", "change_percent"]


def sort_by_mean(comparison: pd.DataFrame) -> pd.DataFrame:
    """Sort each condition's levels with the best mean first, or the largest if none is better.

    Parameters: `comparison`. Returns the same rows and columns.

    >>> import vmperf
    >>> list(sort_by_mean(vmperf.load("dns").compare())["level"][:2])
    ['qemu-e1000', 'qemu-virtio']
    """
    conditions = get_group_ids(comparison, [*get_condition_columns(comparison), "metric", "unit"])
    costs = np.where(_get_directions(comparison) < 0, 1, -1) * comparison["mean"].to_numpy()
    return comparison.take(np.lexsort((costs, conditions))).reset_index(drop=True)


def rank_levels(comparison: pd.DataFrame) -> pd.DataFrame:
    """Rank the levels and the baseline, for each rate or time that has a better direction.

    One level beats another if its geometric mean is better over the conditions under which both
    were measured, or if it beats a level that does. Levels that beat each other in a cycle are
    tied. Invalid rows are omitted. A rank is not a test.

    Parameters: `comparison`. Returns a row per metric and level, best first: `metric`, `rank` (1
    plus the number of levels that beat it), `level`, and against the baseline `shared_conditions`,
    `wins` (those of them in which the level is better) and `change_percent` (over all of them).

    >>> import vmperf
    >>> ranking = rank_levels(vmperf.load("switch-dns").compare())
    >>> ranking[["rank", "level", "shared_conditions", "wins"]].head(2)
       rank         level  shared_conditions  wins
    0     1  simbo 3 vCPU                  4     3
    1     2         niobe               <NA>  <NA>
    """
    rows = comparison.assign(direction=_get_directions(comparison))
    rows = rows[(rows["direction"] != 0) & (rows["verdict"] != "invalid")]
    conditions = get_condition_columns(comparison)
    metrics = get_group_ids(rows, [*rows.columns.intersection(["tool"]), "metric", "unit"])
    parts = [_rank_metric(part, conditions) for _, part in rows.groupby(metrics)]
    ranking = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=_COLUMNS)
    return attach_schema(ranking, read_schema(comparison))


def _get_directions(comparison: pd.DataFrame) -> np.ndarray:
    """Return 1 where higher is better, -1 where lower is, and 0 without an overhead."""
    signs = -np.sign(comparison["change"] * comparison["overhead"]).to_numpy()
    metrics = get_group_ids(comparison, ["metric", "unit"])
    return np.sign(np.bincount(metrics, np.nan_to_num(signs)))[metrics]


def _rank_metric(rows: pd.DataFrame, conditions: list[str]) -> pd.DataFrame:
    condition_ids = get_group_ids(rows, conditions)
    level_ids, levels = rows["level"].factorize()
    means = np.full((condition_ids.max() + 1, len(levels) + 1), np.nan)  # the baseline is first
    means[condition_ids, 0] = rows["baseline_mean"]
    means[condition_ids, level_ids + 1] = rows["mean"]
    is_measured = means > 0
    direction = rows["direction"].iloc[0]
    scores = direction * np.log(np.where(is_measured, means, 1))
    shared_counts = is_measured.T.astype(int) @ is_measured
    sums = scores.T @ is_measured
    with np.errstate(invalid="ignore"):
        advantages = ((sums - sums.T) / shared_counts).round(12)
    is_beaten = advantages < 0  # of the row's level by the column's
    for index in range(len(is_beaten)):  # Warshall's transitive closure
        is_beaten[is_beaten[:, index]] |= is_beaten[index]
    ranking = pd.DataFrame(
        {
            "metric": rows["metric"].iloc[0],
            "rank": 1 + (is_beaten & ~is_beaten.T).sum(axis=1),
            "level": [rows["baseline"].iloc[0], *levels],
            "shared_conditions": shared_counts[:, 0],
            "wins": (is_measured & is_measured[:, :1] & (scores > scores[:, :1])).sum(axis=0),
            "change_percent": 100 * np.expm1(direction * advantages[:, 0]),
        }
    ).astype({"shared_conditions": "Int64", "wins": "Int64"})
    ranking.loc[0, ["shared_conditions", "wins", "change_percent"]] = np.nan
    order = np.lexsort((-np.nan_to_num(advantages[:, 0]), ranking["rank"]))
    has_opponent = (shared_counts > 0).sum(axis=1) > 1
    return ranking.take(order[has_opponent[order]])
