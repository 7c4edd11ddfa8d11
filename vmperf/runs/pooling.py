"""Sizes that a tool sweeps are not repeats: a run is their geometric mean."""

import numpy as np
import pandas as pd

from vmperf.core.diagnostics import Diagnostic, Severity
from vmperf.core.grouping import compute_means, count_distinct, get_first_rows, get_group_ids
from vmperf.core.labels import format_labels
from vmperf.core.matching import get_distinct_labels, make_diagnostics
from vmperf.errors import format_list
from vmperf.runs.layout import Layout


def keep_common_sizes(
    rows: pd.DataFrame, layout: Layout, diagnostics: list[Diagnostic]
) -> pd.DataFrame:
    """Keep the sizes that every run of every level has, so that the means are comparable."""
    row = get_group_ids(rows, layout.row)
    size = get_group_ids(rows, layout.pooled, row)
    is_common = np.bincount(size)[size] == count_distinct(rows, row, [layout.factor, "run"])
    is_expected = np.isin(size, size[(rows[layout.factor] == layout.levels[0]).to_numpy(bool)])
    cases: list[tuple[str, Severity, np.ndarray]] = [
        ("missing_size", "incomplete", ~is_common & is_expected),
        ("extra_size", "warning", ~is_common & ~is_expected),
    ]
    for code, severity, mask in cases:
        sizes = get_distinct_labels(rows[mask], layout.pooled)
        message = (
            "Sizes that not every run has are left out: "
            f"{format_list(f'({format_labels(each)})' for each in sizes)}. "
            f"To compare size by size, set `by` (--by {','.join(layout.pooled)})."
        )
        diagnostics += make_diagnostics(rows[mask], layout.row[:-1], code, severity, message)
    return rows[is_common]


def split_by_pooled_columns(rows: pd.DataFrame, layout: Layout) -> dict[str, pd.DataFrame]:
    """Return, for each pooled column, the runs that pool several of its values, split by it."""
    row = get_group_ids(rows, layout.row)
    parts = {}
    for name in layout.pooled:
        is_pooled = count_distinct(rows, row, [name]) > 1
        if is_pooled.any():
            keys = [*layout.row, layout.factor, "run", name]
            parts[name] = pool_geometric_means(rows[is_pooled], keys)[[*keys, "value"]]
    return parts


def pool_geometric_means(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    ids = get_group_ids(rows, keys)
    first = get_first_rows(ids)
    values = rows["value"].to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.exp(compute_means(ids, np.log(values)))
    return rows.take(first).assign(value=np.where(np.bincount(ids) == 1, values[first], means))
