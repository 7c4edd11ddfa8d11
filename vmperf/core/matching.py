"""Connect diagnostics and rows through their labels, whatever the labels' case or type."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from vmperf.core.diagnostics import Diagnostic, Severity
from vmperf.core.grouping import take_distinct_rows
from vmperf.core.labels import normalize_label

Selection = Mapping[str, Sequence[Any]]  # the accepted values of each label


def get_distinct_labels(rows: pd.DataFrame, columns: Iterable[str]) -> list[dict[str, Any]]:
    """Return each distinct combination of `columns`, without the labels that are missing."""
    names = [name for name in dict.fromkeys(columns) if name in rows]
    distinct = take_distinct_rows(rows, names)
    return [
        {name: value for name, value in zip(names, values, strict=True) if pd.notna(value)}
        for values in distinct.to_numpy(dtype=object)
    ]


def make_diagnostics(
    rows: pd.DataFrame, columns: Iterable[str], code: str, severity: Severity, message: str
) -> list[Diagnostic]:
    """Return a diagnostic per distinct combination of `columns`, which may include `source`."""
    if rows.empty:
        return []
    return [
        Diagnostic(code, severity, message, labels.pop("source", ""), None, labels)
        for labels in get_distinct_labels(rows, columns)
    ]


def _normalize_column(column: pd.Series) -> np.ndarray:
    codes, values = column.factorize()
    return np.array([*map(normalize_label, values), None], dtype=object)[codes]


def match_values(column: pd.Series, values: Iterable[Any]) -> np.ndarray:
    """Return `column.isin(values)` as an array. For a few categories, it is many times faster."""
    if not isinstance(labels := column.array, pd.Categorical):
        return column.isin(values).to_numpy(copy=True)
    mask = np.zeros(len(labels), bool)
    for value in values:
        if value in labels.categories:
            mask |= labels.codes == labels.categories.get_loc(value)
    return mask


def select_rows(frame: pd.DataFrame, selection: Selection) -> np.ndarray:
    """Return a mask of the rows that have an accepted value for every label of `selection`."""
    mask = np.ones(len(frame), bool)
    for name, values in selection.items():
        if name not in frame:
            return ~np.ones(len(frame), bool)
        codes, present = frame[name].factorize()
        accepted = set(map(normalize_label, values))
        mask &= np.array([*(normalize_label(each) in accepted for each in present), False])[codes]
    return mask


def is_selected(labels: Mapping[str, Any], selection: Selection, if_missing: bool) -> bool:
    """Return whether `labels` has accepted values. A label that it lacks counts as `if_missing`."""
    return all(
        normalize_label(labels[name]) in map(normalize_label, values)
        if name in labels
        else if_missing
        for name, values in selection.items()
    )


def match_diagnostics(diagnostics: Sequence[Diagnostic], frame: pd.DataFrame) -> pd.DataFrame:
    """Return the positions of each `diagnostic` and of each `row` that it applies to.

    A diagnostic applies to the rows that agree with it in every label that `frame` has.
    """
    matches = [pd.DataFrame(dict.fromkeys(("diagnostic", "row"), np.zeros(0, np.int64)))]
    if not diagnostics:
        return matches[0]
    columns = list(frame.columns)
    groups: dict[tuple[str, ...], list[tuple[Any, ...]]] = defaultdict(list)
    for index, diagnostic in enumerate(diagnostics):
        names = tuple(name for name in columns if name in diagnostic.labels)
        groups[names].append((index, *(normalize_label(diagnostic.labels[x]) for x in names)))
    normalized = {name: _normalize_column(frame[name]) for name in set().union(*groups)}
    for names, records in groups.items():
        keys = [f"key{position}" for position in range(len(names))]
        left = pd.DataFrame(records, columns=["diagnostic", *keys], dtype=object)
        right = pd.DataFrame(
            {key: normalized[name] for key, name in zip(keys, names, strict=True)},
            index=pd.RangeIndex(len(frame), name="row"),
            dtype=object,
        ).reset_index()
        merged = left.merge(right, on=keys) if keys else left.merge(right, how="cross")
        matches.append(merged[["diagnostic", "row"]].astype(np.int64))
    return pd.concat(matches, ignore_index=True).sort_values("diagnostic", kind="stable")
