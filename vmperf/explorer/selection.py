"""The state of the explorer's controls, and the comparison rows that it selects."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from vmperf.config.settings import Settings
from vmperf.core.grouping import get_group_ids
from vmperf.core.labels import get_label_values
from vmperf.errors import InputError
from vmperf.study.model import Study

MAX_PAGE_ROWS = 16  # the time to draw the figure grows with it
# The accepted values of each column. An empty list accepts only null.
Filters = Mapping[str, list[Any]]


@dataclass(frozen=True)
class Exclusion:
    reason: str
    labels: Mapping[str, Any]


@dataclass(frozen=True)
class Overrides:
    """What changes the comparison's numbers. Filters do not: they only select its rows."""

    settings: Mapping[str, Any]
    exclusions: tuple[Exclusion, ...]

    def apply_to_study(self, study: Study, initial: Settings) -> Study:
        """Return `study` with these overrides of `initial`, in place of its earlier ones.

        Equal to a call of `exclude_runs` per exclusion, but reduces the runs at most once.
        """
        entries = [{"where": each.labels, "reason": each.reason} for each in self.exclusions]
        settings = {"metrics": initial.metrics, **self.settings}
        return study.with_settings(**settings, exclude=[*initial.exclude, *entries])


def list_metrics(study: Study) -> tuple[list[str], list[str]]:
    """Return the metrics that `study` compares, by descending run count, and its other metrics."""
    compared: list[str] = []
    with suppress(InputError):  # the explorer displays this error when it compares
        counts = study.compared_runs["metric"].value_counts(sort=False)
        compared = counts.sort_values(ascending=False, kind="stable").index.tolist()
    return compared, [x for x in get_label_values(study.runs["metric"]) if x not in compared]


def list_filter_values(rows: pd.DataFrame, study: Study) -> dict[str, list[Any]]:
    """Return the values of each column that can filter `rows`. None stands for null."""
    names = ["tool", *study.schema.conditions, "level", "verdict"]
    return {
        name: get_label_values(rows[name]) + [None] * rows[name].hasnans
        for name in names
        if name in rows
    }


def filter_rows(rows: pd.DataFrame, filters: Filters) -> pd.DataFrame:
    for name, values in filters.items():
        rows = rows[rows[name].isin(values) if values else rows[name].isna()]
    return rows


def split_pages(rows: pd.DataFrame, conditions: Sequence[str]) -> list[range]:
    """Return the row positions of each page. The levels of a condition share a page if they fit."""
    ids = get_group_ids(rows, conditions)
    pages, start = [], 0
    while len(rows) - start > MAX_PAGE_ROWS:
        stops = range(start + MAX_PAGE_ROWS, start, -1)
        stop = next((x for x in stops if ids[x] != ids[x - 1]), stops[0])
        pages.append(range(start, stop))
        start = stop
    return [*pages, range(start, len(rows))]
