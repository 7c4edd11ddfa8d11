"""How a `Study` appears in a notebook."""

from collections.abc import Sequence
from html import escape
from typing import Any

import pandas as pd

from vmperf.core.labels import decode_categoricals, get_label_values
from vmperf.errors import format_list
from vmperf.runs.layout import Layout

_MAX_ROWS = 20


def count_runs(runs: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Return the runs per cell: a row per tool and combination of labels, a column per level."""
    keys = ["tool", *layout.labels]
    runs = decode_categoricals(runs[[*keys, layout.factor, "run"]].drop_duplicates())
    counts = runs.groupby([*keys, layout.factor], sort=False, dropna=False).size()
    order = counts.droplevel(layout.factor).index.unique()
    table = counts.unstack(layout.factor, fill_value=0).reindex(order)
    return table.reindex(columns=layout.levels, fill_value=0)


def make_display(
    title: str, runs: pd.DataFrame, layout: Layout, notes: Sequence[str]
) -> dict[str, str]:
    """Return the levels, conditions, runs per cell and notes as plain text and as HTML."""
    levels = [f"{layout.levels[0]} (baseline)", *layout.levels[1:]]
    lines = [f"{layout.factor}: {format_list(levels, 12)}"]
    for name in layout.conditions:
        if values := get_label_values(runs[name]):
            lines.append(f"{name}: {format_list(values, 12)}")
    counts = count_runs(runs, layout).rename_axis(columns=None).reset_index(allow_duplicates=True)
    options: dict[str, Any] = {"index": False, "max_rows": _MAX_ROWS, "na_rep": ""}

    def to_list(items: Sequence[str]) -> str:
        return f"<ul>{''.join(f'<li>{escape(x)}</li>' for x in items)}</ul>" if items else ""

    return {
        "text/plain": "\n".join(
            [title, *lines, "Runs per cell:", counts.to_string(**options), *notes]
        ),
        "text/html": (
            f"<p><b>{escape(title)}</b></p>{to_list(lines)}<p>Runs per cell:</p>"
            f"{counts.to_html(border=0, **options)}{to_list(notes)}"
        ),
    }
