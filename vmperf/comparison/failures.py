"""Account for failed runs in the rows of a comparison."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from vmperf.comparison.estimates import get_working_names
from vmperf.core.diagnostics import FAILED_RUN, MISSING_MEMBER, Diagnostic
from vmperf.core.labels import normalize_label
from vmperf.core.matching import match_diagnostics
from vmperf.runs.layout import Layout

_NO_METRIC = "no result"


def get_side_labels(rows: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Return the labels of each row's baseline side, then those of its other side, by `row`."""
    labels = rows[get_working_names(layout.row)].set_axis(layout.row, axis=1)
    labels = labels.reset_index(drop=True).rename_axis("row")
    sides = [labels.assign(**{layout.factor: rows[x].to_numpy()}) for x in ("baseline", "level")]
    return pd.concat(sides)


def _select_failures(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    return [each for each in diagnostics if each.code in (FAILED_RUN, MISSING_MEMBER)]


def add_failed_cells(
    rows: pd.DataFrame, layout: Layout, diagnostics: Sequence[Diagnostic], tool: str
) -> pd.DataFrame:
    """Append a row for each cell in which the runs of both sides failed."""
    failures = [x for x in _select_failures(diagnostics) if x.severity == "incomplete"]
    if not failures:
        return rows
    matched = set(match_diagnostics(failures, get_side_labels(rows, layout))["diagnostic"])
    levels = {normalize_label(level): level for level in layout.levels[1:]}
    names = dict(zip(layout.row, get_working_names(layout.row), strict=True))
    records = {}
    for index, failure in enumerate(failures):
        if index in matched:
            continue
        labels = {names[x]: value for x, value in failure.labels.items() if x in names}
        own_level = levels.get(normalize_label(failure.labels.get(layout.factor)))
        for level in levels.values() if own_level is None else [own_level]:
            record = {"tool": tool, "metric": _NO_METRIC, "unit": ""} | labels | {"level": level}
            records[frozenset((x, normalize_label(y)) for x, y in record.items())] = record
    if not records:
        return rows
    added = pd.DataFrame(records.values()).assign(
        **dict.fromkeys(rows.select_dtypes(bool).columns, False),
        **dict.fromkeys(("n", "n_baseline", "unpaired"), 0),
        baseline=layout.levels[0],
        better="",
        scale="ratio",
    )
    for name in rows.select_dtypes("Int64").columns.intersection(added.columns):
        numbers = pd.to_numeric(added[name], errors="coerce")
        if numbers.count() == added[name].count():
            added[name] = numbers.convert_dtypes()
    return pd.concat([rows, added], ignore_index=True)


def count_failed_runs(
    diagnostics: Sequence[Diagnostic], matches: pd.DataFrame, side_count: int
) -> np.ndarray:
    """Count each side's failed runs. A run with several failed results or members counts once."""
    runs = {
        index: normalize_label(each.labels["run"]) if "run" in each.labels else index
        for index, each in enumerate(diagnostics)
        if each.code in (FAILED_RUN, MISSING_MEMBER)
    }
    if not runs:
        return np.zeros(side_count, np.int64)
    failed = matches.assign(run=matches["diagnostic"].map(runs)).dropna()
    return np.bincount(failed.drop_duplicates(["row", "run"])["row"], minlength=side_count)
