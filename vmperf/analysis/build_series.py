"""A history's runs as series, with one value per build on the scale that is tested."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vmperf.comparison.estimates import to_test_scale
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import Diagnostic
from vmperf.core.grouping import compute_means, get_first_rows, get_group_ids
from vmperf.core.matching import make_diagnostics, match_diagnostics
from vmperf.runs.layout import Layout, get_metric_properties


@dataclass(frozen=True)
class SeriesSet:
    """`labels` and `properties` have a row per series, and `points` a row per series and build.

    labels : the tool, the conditions other than the build, the metric, its unit and the factor.
    properties : `better`, `scale`, `is_ratio_series`, and the series' `group` of levels.
    points : `series`, `position` among `builds`, `value`, `run_count`; sorted by the first two.
    """

    layout: Layout
    builds: Sequence[Any]
    labels: pd.DataFrame
    properties: pd.DataFrame
    points: pd.DataFrame
    diagnostics: list[Diagnostic]

    def split_points(self, column: str) -> list[np.ndarray]:
        """Return an array of `column` per series."""
        counts = np.bincount(self.points["series"], minlength=len(self.labels))
        return np.split(self.points[column].to_numpy(), np.cumsum(counts)[:-1])

    def get_side_labels(self) -> pd.DataFrame:
        """Return the labels of the cells that each series is computed from, indexed by series."""
        ratios = self.labels[self.properties["is_ratio_series"]]
        return pd.concat(
            [self.labels, ratios.assign(**{self.layout.factor: self.layout.levels[0]})]
        )


def build_series(
    runs: pd.DataFrame,
    layout: Layout,
    settings: Settings,
    builds: Sequence[Any],
    diagnostics: Sequence[Diagnostic],
) -> SeriesSet:
    """Return each level's series, then its ratios to the baseline. Invalid cells are left out."""
    keys = [
        name for name in (*layout.row, *layout.pooled) if name != layout.history and name in runs
    ]
    level = pd.Index(layout.levels).get_indexer(pd.Index(runs[layout.factor]))
    position = pd.Index(builds).get_indexer(pd.Index(runs[str(layout.history)]))
    group = get_group_ids(runs, keys)
    properties = get_metric_properties(runs, settings)
    is_logarithmic = (properties["scale"] == "ratio").to_numpy()
    cell = pd.factorize((group * len(layout.levels) + level) * len(builds) + position)[0]
    first = get_first_rows(cell)
    cells = pd.DataFrame(
        {
            "group": group[first],
            "is_ratio_series": False,
            "level": level[first],
            "position": position[first],
            "value": compute_means(cell, to_test_scale(runs["value"].to_numpy(), is_logarithmic)),
            "run_count": np.bincount(cell),
            "row": first,
        }
    )
    cell_labels = runs[[*layout.cell, "metric"]].take(first)
    message = "A value of 0 or less has no ratio, so its build is left out. Check for a failed run."
    not_positive = make_diagnostics(
        cell_labels[cells["value"].isna().to_numpy()],
        cell_labels.columns,
        "not_positive",
        "incomplete",
        message,
    )
    invalid = [each for each in diagnostics if each.severity == "invalid"]
    cells.loc[match_diagnostics(invalid, cell_labels)["row"], "value"] = np.nan
    points = pd.concat([cells, _divide_by_baseline(cells[is_logarithmic[first]])])
    order = ["group", "is_ratio_series", "level"]
    points = points.sort_values([*order, "position"], ignore_index=True)
    points["series"] = get_group_ids(points, order)
    heads = points.take(get_first_rows(points["series"].to_numpy())).reset_index(drop=True)
    labels, properties = (
        frame.take(heads["row"].to_numpy()).reset_index(drop=True)
        for frame in (runs[[*keys, layout.factor]], properties[["better", "scale"]])
    )
    points = points[["series", "position", "value", "run_count"]].dropna(ignore_index=True)
    return SeriesSet(layout, builds, labels, properties.join(heads[order]), points, not_positive)


def _divide_by_baseline(cells: pd.DataFrame) -> pd.DataFrame:
    baseline = cells.loc[cells["level"] == 0, ["group", "position", "value", "run_count"]]
    pairs = cells[cells["level"] > 0].merge(baseline, on=["group", "position"], suffixes=("", "_0"))
    return pairs.assign(
        is_ratio_series=True,
        value=pairs["value"] - pairs["value_0"],
        run_count=np.minimum(pairs["run_count"], pairs["run_count_0"]),
    )[cells.columns]
