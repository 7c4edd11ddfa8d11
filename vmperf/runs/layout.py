"""What each column of a study's measurements is for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd

from vmperf.config.settings import Settings
from vmperf.core.diagnostics import FAILED_RUN, Diagnostic
from vmperf.core.grouping import get_first_rows, get_group_ids
from vmperf.core.labels import (
    NON_LABEL_COLUMNS,
    get_label_values,
    normalize_label,
    resolve_name,
)
from vmperf.core.matching import match_values, select_rows
from vmperf.core.metrics import MemberRule, Scale
from vmperf.errors import InputError, format_list, format_suggestion
from vmperf.readers import TOOLS
from vmperf.readers.tool import Tool
from vmperf.runs import builds

# Working columns, under names that no label has.
STREAM = "@stream"  # numbers a file's simultaneous results
POSITION = "@position"  # of a result among those of the same test in its file
IS_RECORDING = "@recording"  # the value is a mean over time
ACTIVE_VALUE = "@active"  # the same mean without the recording's idle ends
HAS_RUN_LABEL = "@labelled"  # a label gave the run
IS_POSITIONAL = "@positional"  # the position in a file gave the run
ANY_MEMBER_COUNT = -1

# One dtype for all of a metric's properties, since building a dtype takes milliseconds.
_PROPERTY_VALUES = ["", "higher", "lower", *get_args(Scale), *get_args(MemberRule)]
_PROPERTY_DTYPE = pd.CategoricalDtype(_PROPERTY_VALUES)


@dataclass(frozen=True)
class Layout:
    """`labels` are the conditions that the study gives; `conditions` add the tools' own."""

    factor: str
    levels: list[Any]  # the baseline first
    labels: list[str]
    conditions: list[str]
    describe: list[str]
    pooled: list[str]  # a run is the geometric mean over these columns
    members: int | str | None
    order: dict[str, tuple[Any, ...]]
    history: str | None = None  # the condition whose values are builds; `order` has them all

    @property
    def setup(self) -> list[str]:
        """What the results of all tools that were measured together share."""
        return [self.factor, *self.labels]

    @property
    def cell(self) -> list[str]:
        """What the runs of one level under one condition share."""
        return ["tool", self.factor, *self.conditions]

    @property
    def row(self) -> list[str]:
        """What the two sides of a comparison share."""
        return ["tool", *self.conditions, "metric", "unit"]


def get_tools(rows: pd.DataFrame) -> list[Tool]:
    names = get_label_values(rows["tool"])
    for name in names:
        if name not in TOOLS:
            raise InputError(f"Unknown tool '{name}'. {format_suggestion(name, TOOLS)}")
    return [TOOLS[name] for name in names]


def select_tools(rows: pd.DataFrame, predicate: Callable[[Tool], object]) -> np.ndarray:
    """Return a mask of the rows whose tool satisfies `predicate`."""
    names = [tool.name for tool in TOOLS.values() if predicate(tool)]
    return match_values(rows["tool"], names)


def build_layout(
    measurements: pd.DataFrame, diagnostics: Sequence[Diagnostic], settings: Settings, factor: str
) -> Layout:
    tools = get_tools(measurements)
    non_labels = (*NON_LABEL_COLUMNS, "run", "member", IS_RECORDING, ACTIVE_VALUE)
    columns = [name for name in measurements.columns if name not in non_labels]
    if "sources" in columns:
        raise InputError("A label cannot be called 'sources'. Give it another name.")
    factor = resolve_name(factor, columns, "label")
    nameable = [*columns, *["options"] * ("options" in measurements)]
    by = [resolve_name(name, nameable, "label") for name in settings.by]
    describe = [resolve_name(name, nameable, "label") for name in settings.describe]
    describe = [name for name in describe if name != factor]
    details = {
        name: name in tool.pooled_columns
        for tool in tools
        for name in (*tool.pooled_columns, *tool.detail_columns)
        if name in columns
        and name not in (*by, factor)
        and not _is_condition_of_other_tool(measurements, name, tools)
    }
    own_columns = {"options", *(name for tool in tools for name in tool.own_columns)}
    history = resolve_name(settings.history, columns, "label") if settings.history else None
    if history in (factor, *describe):
        raise InputError(f"'history' names '{history}', so `factor` and `describe` cannot.")
    if history:
        others = [x for x in columns if x not in (factor, history, *by, *describe, *own_columns)]
        describe += builds.select_build_attributes(measurements, history, others)
    conditions = [name for name in columns if name not in (factor, *describe, *details)]
    conditions += ["options"] * ("options" in by)
    order: dict[str, tuple[Any, ...]] = {}
    for given, values in settings.order.items():
        name = resolve_name(given, [*columns, "metric"], "label")
        known = list_expected_values(measurements, diagnostics, name)
        order[name] = tuple(x if name == history else resolve_name(x, known, name) for x in values)
    if history:
        known = list_expected_values(measurements, diagnostics, history)
        declared = order.get(history, ())
        order[history] = builds.order_builds(history, known, declared, settings.dayfirst)
    levels = list_expected_values(measurements, diagnostics, factor)
    return Layout(
        factor=factor,
        levels=_order_levels(levels, factor, settings.baseline, order.get(factor, ())),
        labels=[name for name in conditions if name not in own_columns],
        conditions=conditions,
        describe=describe,
        pooled=[name for name, is_pooled in details.items() if is_pooled and name not in describe],
        members=_resolve_members(measurements, settings, columns),
        order=order,
        history=history,
    )


def _is_condition_of_other_tool(measurements: pd.DataFrame, name: str, tools: list[Tool]) -> bool:
    others = [x.name for x in tools if name not in (*x.pooled_columns, *x.detail_columns)]
    return bool(others and measurements[name][measurements["tool"].isin(others)].notna().any())


def list_expected_values(
    measurements: pd.DataFrame, diagnostics: Sequence[Diagnostic], name: str
) -> list[Any]:
    """Return a label's values, including those that only failed runs have."""
    values = get_label_values(measurements[name])
    failed = [x.labels[name] for x in diagnostics if x.code == FAILED_RUN and name in x.labels]
    known = set(map(normalize_label, values)) if failed else set()
    is_integer = pd.api.types.is_integer_dtype(measurements[name])
    for value in failed:
        if (text := normalize_label(value)) not in known:
            known.add(text)
            values.append(int(text) if is_integer and text.isdecimal() else value)
    return values


def _order_levels(
    levels: list[Any], factor: str, baseline: str | None, order: tuple[Any, ...]
) -> list[Any]:
    if baseline is None:
        raise InputError(
            f"Name the baseline, one of the values of '{factor}': {format_list(levels, 20)}."
        )
    return list(dict.fromkeys([resolve_name(baseline, levels, "baseline"), *order, *levels]))


def _resolve_members(
    measurements: pd.DataFrame, settings: Settings, columns: list[str]
) -> int | str | None:
    if settings.members is None:
        return None
    if "member" not in measurements and not settings.simultaneous:
        raise InputError("'members' is set, but no file pattern has {member}.")
    if settings.members.lower() == "any" and settings.members not in columns:
        return ANY_MEMBER_COUNT
    if settings.members.isdecimal():
        return int(settings.members)
    name = resolve_name(settings.members, columns, "label")
    if not pd.api.types.is_numeric_dtype(measurements[name]):
        raise InputError(f"'members' names the label '{name}', whose values are not all numbers.")
    return name


def get_metric_properties(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Return each row's `better`, `headline`, `scale` and `members`. No direction is ''."""
    keys, parts = ["tool", "metric", "unit"], _select_parts(rows)
    ids = get_group_ids(rows, keys, parts)
    first = get_first_rows(ids)
    distinct = [np.asarray(rows[name].array.take(first), dtype=object) for name in keys]
    overrides = {name.casefold(): direction for name, direction in settings.better.items()}
    records = []
    for tool, name, unit, is_part in zip(*distinct, parts[first], strict=True):
        metric = TOOLS[tool].get_metric(name, unit)
        direction = overrides.get(name.casefold(), metric.better)
        direction = "" if direction in (None, "none") else direction
        scale = "difference" if is_part and metric.scale == "ratio" else metric.scale
        records.append((direction, metric.headline, scale, metric.members))
    better, headline, scale, members = np.array(records, dtype=object).reshape(-1, 4).T
    # Categories compare many times faster than objects.
    properties = {
        "better": _make_categorical(better, ids),
        "headline": headline.astype(bool)[ids],
        "scale": _make_categorical(scale, ids),
        "members": _make_categorical(members, ids),
    }
    return pd.DataFrame(properties, rows.index, copy=False)


def _make_categorical(values: np.ndarray, ids: np.ndarray) -> pd.Categorical:
    codes = np.array([_PROPERTY_VALUES.index(value) for value in values], np.int8)
    return pd.Categorical.from_codes(codes[ids], dtype=_PROPERTY_DTYPE, validate=False)


def select_compared_metrics(rows: pd.DataFrame, settings: Settings) -> np.ndarray:
    """Return a mask of the metrics that `settings` names, or else of the headline ones."""
    if settings.metrics:
        return select_rows(rows, {"metric": settings.metrics})
    return get_metric_properties(rows, settings)["headline"].to_numpy() & ~_select_parts(rows)


def _select_parts(rows: pd.DataFrame) -> np.ndarray:
    """Return a mask of the rows for one part of a total, such as a core or an exit reason."""
    mask = np.zeros(len(rows), bool)
    for tool in get_tools(rows):
        if tool.time_series and (items := rows.get(tool.time_series.item_column)) is not None:
            is_part = ~(items.array.isna() | match_values(items, [tool.time_series.total_item]))
            mask |= is_part & match_values(rows["tool"], [tool.name])
    return mask
