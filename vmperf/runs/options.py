"""Options and versions of the tools: within a level they are conditions, between levels a risk."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from vmperf.config.settings import Settings
from vmperf.core.diagnostics import Diagnostic
from vmperf.core.grouping import count_distinct, get_first_rows, get_group_ids
from vmperf.errors import format_list
from vmperf.readers import FileMetadata
from vmperf.runs.layout import Layout

_ALL_OPTIONS = "@options"


def split_by_options(
    rows: pd.DataFrame, layout: Layout, settings: Settings, diagnostics: list[Diagnostic]
) -> tuple[pd.DataFrame, Layout]:
    """Make `options` a condition wherever it varies among the repeats of a level."""
    if "options" not in rows or "options" in (*layout.conditions, *layout.describe):
        return rows, layout
    rows = rows.assign(**{_ALL_OPTIONS: rows["options"]})
    # Members that ran at once may differ on purpose, as a reader and a writer do.
    member = [*["member"] * ("member" in rows), *["repeat"] * settings.simultaneous]
    varies = count_distinct(rows, get_group_ids(rows, [*layout.cell, *member]), ["options"]) > 1
    if not varies.any():
        return rows, layout
    condition = get_group_ids(rows, ["tool", *layout.conditions])
    is_split = np.isin(condition, condition[varies])
    options = rows["options"].astype(object).fillna("").replace("", "none")
    message = (
        f"The options vary within a level ({format_list(options[varies].unique(), 4, '; ')}), so "
        "they are a condition. If they do not affect the result, name `options` under `describe`."
    )
    diagnostics.append(Diagnostic("options_vary", "warning", message))
    rows = rows.assign(options=options.where(is_split).astype("category"))
    return rows, replace(layout, conditions=[*layout.conditions, "options"])


def compare_tool_settings(
    rows: pd.DataFrame, layout: Layout, files: Mapping[str, FileMetadata]
) -> list[Diagnostic]:
    """Warn of options, versions and other facts that differ between the levels of a condition."""
    has_options = _ALL_OPTIONS in rows
    if not has_options and not any(metadata.facts for metadata in files.values()):
        return []
    condition = get_group_ids(rows, ["tool", *layout.conditions])
    columns = ["source", "tool", layout.factor, *[_ALL_OPTIONS] * has_options]
    first = get_first_rows(get_group_ids(rows, columns, condition))
    values: dict[tuple[str, str, int], dict[Any, set[str]]] = defaultdict(lambda: defaultdict(set))
    records = rows[columns].take(first).to_numpy(dtype=object)
    for group, (source, tool, level, *options) in zip(condition[first], records, strict=True):
        facts = list(files[source].facts.items()) if source in files else []
        for name, value in facts + [("options", x) for x in options if pd.notna(x)]:
            values[tool, name, group][level].add(value or "none")
    diagnostics: dict[tuple[str, str], Diagnostic] = {}
    for (tool, name, _), levels in values.items():
        if (tool, name) not in diagnostics and len(set(map(frozenset, levels.values()))) > 1:
            listing = "; ".join(f"{x}: {format_list(sorted(y), 3)}" for x, y in levels.items())
            message = (
                f"The levels differ in {tool} {name} ({listing}), which may itself change the "
                f"result. Measure them with the same {name}."
            )
            diagnostics[tool, name] = Diagnostic("tool_settings_differ", "warning", message)
    return list(diagnostics.values())
