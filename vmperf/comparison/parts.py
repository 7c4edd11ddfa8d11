"""The parts of a row that is a mean over sizes or conditions, which the mean can hide."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from vmperf.comparison.estimates import (
    compute_adjusted_p,
    estimate_differences,
    format_difference,
    get_side_of_margin,
    get_working_names,
)
from vmperf.config.settings import Settings
from vmperf.core.grouping import get_group_ids
from vmperf.core.labels import format_labels
from vmperf.errors import format_list
from vmperf.runs.layout import Layout


class Parts(NamedTuple):
    """Estimates that have the keys of the rows, and also `labels`."""

    estimates: pd.DataFrame
    labels: list[str]

    def format_names(self, mask: np.ndarray, titles: Mapping[str, str] | None = None) -> list[str]:
        values = self.estimates.loc[mask, get_working_names(self.labels)].to_numpy(dtype=object)
        return [format_labels(dict(zip(self.labels, row, strict=True)), titles) for row in values]


def estimate_parts(
    runs_by_column: Mapping[str, pd.DataFrame], layout: Layout, settings: Settings
) -> list[Parts]:
    return [
        Parts(estimate_differences(runs, [*layout.row, name], layout, settings), [name])
        for name, runs in runs_by_column.items()
    ]


def find_rows(rows: pd.DataFrame, others: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """Return, for each of `others`, the position of the row with its keys and levels, or -1."""
    columns = [*get_working_names(keys), "baseline", "level"]
    ids = get_group_ids(pd.concat([rows[columns], others[columns]]), columns)
    positions = np.full(ids.max(initial=-1) + 1, -1)
    positions[ids[: len(rows)]] = np.arange(len(rows))
    return positions[ids[len(rows) :]]


def link_parts(rows: pd.DataFrame, parts: Parts, layout: Layout) -> Parts:
    """Keep the parts of `rows`, and give each its `row`."""
    row = find_rows(rows, parts.estimates, layout.row)
    return Parts(parts.estimates.assign(row=row)[row >= 0].reset_index(drop=True), parts.labels)


def describe_hidden_parts(rows: pd.DataFrame, parts: Parts, settings: Settings) -> dict[int, str]:
    """Return a message for each row with a part that differs beyond the margin, unlike the row."""
    alpha = 1 - settings.confidence
    estimates = parts.estimates
    row = estimates["row"].to_numpy()
    t = (estimates["difference"].abs() / estimates["safe_error"]).to_numpy()
    is_significant = compute_adjusted_p(estimates, t, 2, settings.correction, row) < alpha
    direction = is_significant * get_side_of_margin(estimates, settings.margin)
    shown = (rows["p_adjusted"] < alpha).to_numpy() * get_side_of_margin(rows, settings.margin)
    is_hidden = (direction != 0) & (direction != shown[row])
    hidden = estimates[is_hidden].assign(name=parts.format_names(is_hidden, settings.titles))
    listings: dict[int, list[str]] = {}
    for part in hidden.sort_values("difference", key=abs, ascending=False).to_dict("records"):
        amount = format_difference(part["difference"], part["scale"])
        listings.setdefault(part["row"], []).append(f"{amount} at {part['name']}")
    return {
        index: f"The mean hides changes beyond the margin: {format_list(listing, 5, '; ')}."
        for index, listing in listings.items()
    }
