"""Find the labels of a frame of runs or a comparison that an analysis can vary."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from vmperf.core.grouping import get_group_ids
from vmperf.core.labels import get_label_values, resolve_name
from vmperf.core.schema import read_schema
from vmperf.errors import InputError
from vmperf.readers import TOOLS


def get_condition_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns that identify a condition, with `tool` if the frame has it."""
    return list(
        dict.fromkeys([*frame.columns.intersection(["tool"]), *read_schema(frame).conditions])
    )


def _list_tool_columns(runs: pd.DataFrame) -> set[str]:
    return {name for tool in runs["tool"].unique() for name in TOOLS[tool].own_columns}


def list_varying_conditions(frame: pd.DataFrame) -> list[str]:
    """List the conditions that have more than one value.

    Parameters: `frame`, runs or a comparison. Returns the names of their columns.

    >>> import vmperf
    >>> list_varying_conditions(vmperf.load("switch-dns").runs)
    ['logging', 'clients']
    """
    conditions = read_schema(frame).conditions
    return [name for name in conditions if name != "tool" and frame[name].nunique() > 1]


def find_numeric_label(runs: pd.DataFrame, name: str | None = None) -> str:
    """Find the label that counts something, such as guests.

    Parameters: `runs`; `name`, to validate a given label. Returns its column, by default the first
    numeric condition, preferring one that varies. Raises InputError if there is none.

    >>> import vmperf
    >>> find_numeric_label(vmperf.load("disk-model").runs)
    'vms'
    """
    conditions = read_schema(runs).conditions
    numeric = [x for x in conditions if runs[x].dtype.kind in "iuf" and runs[x].notna().any()]
    if name:
        return str(resolve_name(name, numeric, "numeric label"))
    tool_columns = _list_tool_columns(runs)
    numeric = sorted(
        (x for x in numeric if x not in tool_columns or runs[x].nunique() > 1),
        key=lambda label: label in tool_columns,
    )
    if not numeric:
        raise InputError(
            "The study has no label that counts guests, such as {vms} in its file patterns. "
            "The notebooks overhead and significance need none."
        )
    return max(numeric, key=lambda label: runs[label].nunique() > 1)


def convert_numeric_labels(runs: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Convert labels such as `0.5`, which are read as text, to numbers.

    Text that a number would not reproduce, such as the version `3.10`, stays text.

    Parameters: `runs`. Returns the converted runs, and the numeric labels that vary.

    >>> import vmperf
    >>> convert_numeric_labels(vmperf.load("switch-dns").runs)[1]
    ['vcpus']
    """
    schema = read_schema(runs)
    runs = runs.copy()
    for name in (name for name in schema.labels if runs[name].dtype == "str"):
        values = pd.to_numeric(runs[name], errors="coerce")
        if values.map("{:g}".format).eq(runs[name].fillna("nan")).all():
            runs[name] = values
    names = [*schema.describe, schema.factor, *schema.conditions]
    return runs, [x for x in names if runs[x].dtype.kind in "iuf" and runs[x].nunique() > 1]


def find_options(
    runs: pd.DataFrame, names: str | Sequence[str] | None = None
) -> dict[str, list[Any]]:
    """Find the labels whose cost can be measured with everything else equal.

    Parameters: `runs`; `names`, by default every varying label that is not a tool's own column.
    Returns each option's values. The first is the one to compare the others with.
    Raises InputError for a named option whose first value shares no setup with another.

    >>> import vmperf
    >>> find_options(vmperf.load("dns").runs)
    {'querylog': ['off', 'on']}
    """
    tool_columns = _list_tool_columns(runs)
    varying = [name for name in list_varying_conditions(runs) if name not in tool_columns]
    selected = varying if names is None else [names] if isinstance(names, str) else names
    keys = [*get_condition_columns(runs), read_schema(runs).factor, "metric", "unit"]
    options = {}
    for name in (resolve_name(each, varying, "option") for each in selected):
        rows = runs[runs[name].notna()]
        values = get_label_values(rows[name])
        setups = get_group_ids(rows, [key for key in keys if key != name])
        is_first = (rows[name] == values[0]).to_numpy(bool)
        if set(setups[is_first]) & set(setups[~is_first]):
            options[name] = values
        elif names is not None:
            raise InputError(
                f"`options` names {name}, but no setup was measured with both {values[0]} and "
                "another of its values."
            )
    return options


def resolve_pairs(runs: pd.DataFrame, pairs: Sequence[Any] | None) -> list[tuple[Any, Any]]:
    """Validate pairs of levels as a user typed them.

    Parameters: `runs`; `pairs`, such as `[["before", "after"]]`. Returns them as the runs spell
    them. Raises InputError for an unknown level, or a pair without a shared condition.

    >>> import vmperf
    >>> resolve_pairs(vmperf.load("dns").runs, [["QEMU-e1000", "qemu-virtio"]])
    [('qemu-e1000', 'qemu-virtio')]
    """
    pairs = pairs or []
    if not isinstance(pairs, list | tuple) or any(
        not isinstance(pair, list | tuple) or len(pair) != 2 for pair in pairs
    ):
        raise InputError("`pairs` must be a list of pairs of levels, such as [[before, after]].")
    levels = runs[read_schema(runs).factor]
    conditions = get_group_ids(runs, [*get_condition_columns(runs), "metric", "unit"])
    resolved = []
    for pair in pairs:
        before, after = (resolve_name(name, get_label_values(levels), "level") for name in pair)
        if before == after or not set(conditions[levels == before]) & set(
            conditions[levels == after]
        ):
            raise InputError(
                f"`pairs` names {before} and {after}, which are not two levels with a shared "
                "condition."
            )
        resolved.append((before, after))
    return resolved
