"""Infer whether an undeclared numeric column is a parameter or a result, where that is certain."""

import re
from functools import cache
from typing import Literal

from vmperf.core import units
from vmperf.readers.table.columns import Column, Distribution, number_groups
from vmperf.readers.table.grid import Grid

Role = Literal["label", "result", "uncertain"]

_RANK_NAME = re.compile(r"%|pct|perc(?:ent(?:ile)?)?s?|quantiles?|ranks?")
_PARAMETER_WORDS = units.compile_words(
    "n?threads?|workers?|(?:num)?jobs|n?procs?|processes|clients?|users|conn(?:ection)?s|streams"
    "|concurrency|parallel(?:ism)?|[nv]?cpus|vcpu|cores|vms|guests|containers|nics|disks|nodes"
    "|queues|(?:io)?depth|qd|bs|block(?:size)?|record|size|length|mtu|batch|scale|param|^n$"
    "|build|version|kernel|release|commit|id|seed|year|date|timestamp|port|step|index"
    "|series|iterations|samples"
)
# Only these make a time, rate or percentage a parameter: `build_s` and `commit_ms` are results.
_SETTING_WORDS = units.compile_words(
    "delay|interval|timeout|think|sleep|period|warmup|target|offered|limit|^load$"
)
_RESULT_WORDS = units.compile_words(
    r"score|results?|(?:run|down)?time|duration|elapsed|lat(?:ency)?|throughput|bandwidth|bw|speed"
    r"|rate|ops|events|avg|mean|median|p\d\d+|std(?:d?ev)?|usage|used"
)
_ERROR_COUNT_NAME = re.compile(
    r"(?!max)(?:\w+[ _])?(?:errors|failures)|failed[ _]\w+s|(?:error|failure)[ _]count"
)
_SIZE_UNITS = {x.lower(): x for x in ("bytes", "kB", "MB", "GB", "KiB", "MiB", "GiB")}
_SIZE_SUFFIX = re.compile(f"[ _]({'|'.join(_SIZE_UNITS)})$")
_MIN_TIME_PARAMETER_RATIO = 1.5  # coarse measurements of a time or rate can form a grid by chance


def infer_roles(
    grid: Grid,
    columns: list[Column],
    label_columns: list[Column],
    result_indexes: list[int],
    title_unit: str,
    is_long: bool,
) -> dict[int, Role]:
    """Return the role of each of the numeric `columns`, by index.

    `label_columns` and `result_indexes` are the columns whose role is already known.
    """
    ranks = [x for x in columns if _RANK_NAME.fullmatch(x.name) and x.unit in ("", "%")]
    known = [grid.columns[column.index] for column in label_columns if not column.is_run]
    named = [x for x in columns if x not in ranks and not x.has_unit and has_parameter_name(x)]
    parameters = ranks + named
    roles: dict[int, Role] = {column.index: "label" for column in parameters}
    groups = number_groups(known, len(grid.lines))
    for column in named:  # the name of a result, such as `block_io`, can mislead
        if Distribution(grid.columns[column.index], groups).is_scattered:
            roles[column.index] = "uncertain"
    columns = [column for column in columns if column.index not in roles]
    groups = number_groups([groups, *(grid.columns[x.index] for x in parameters)], len(groups))

    @cache
    def get_distribution(column: Column) -> Distribution:
        return Distribution(grid.columns[column.index], groups)

    # A column is a parameter only if another one remains as the result.
    results = [x for x in columns if x.has_unit and not is_long]
    measured = [x for x in results if len(results) == 1 or not get_distribution(x).is_grid]
    preferred = [x for x in measured if units.is_result_unit(x.unit) and not has_parameter_name(x)]
    result_indexes = result_indexes or [x.index for x in preferred or measured]
    has_bracketed_result = any(column.has_brackets for column in measured)
    for column in columns:
        other_results = [index for index in result_indexes if index != column.index]
        is_leading = column.index < min(other_results, default=-1)
        if column in results and not other_results:
            role: Role = "result"
        elif column in results and units.is_result_unit(column.unit):
            role = _infer_time_or_rate_role(
                column, get_distribution(column), is_leading, has_bracketed_result
            )
        elif column in results:
            role = _infer_amount_role(column, get_distribution(column), is_leading)
        elif (
            not is_long
            and (unit := get_implied_unit(column))
            and (unit == "count" or get_distribution(column).is_scattered)
        ):
            role = "result"
        elif title_unit and not get_distribution(column).is_grid:
            is_first = all(x.is_unnamed for x in label_columns if x.index < column.index)
            is_first &= column is columns[0] and not parameters
            role = "uncertain" if is_first else "result"
        elif not other_results and get_distribution(column).is_constant:
            role = "uncertain"
        else:
            role = _infer_unitless_role(column, get_distribution(column), is_leading)
        roles[column.index] = role
    return roles


def get_implied_unit(column: Column) -> str:
    """Return `count` for `failed_requests`, `MB` for `memory_mb`, and otherwise ''."""
    if _ERROR_COUNT_NAME.fullmatch(column.name):
        return "count"
    match = _SIZE_SUFFIX.search(column.name)
    return _SIZE_UNITS[match[1]] if match else ""


def has_parameter_name(column: Column) -> bool:
    """Return True for a name such as `threads`, `blockSize` or `pct`."""
    name = units.split_camel_case(column.header).partition(" (")[0]
    is_parameter = _SETTING_WORDS.search(name) or (
        _PARAMETER_WORDS.search(name) and not units.is_result_unit(column.unit)
    )
    return bool(
        is_parameter and not _RESULT_WORDS.search(name) or _RANK_NAME.fullmatch(column.name)
    )


def _infer_time_or_rate_role(
    column: Column, distribution: Distribution, is_leading: bool, has_bracketed_result: bool
) -> Role:
    if not (has_parameter_name(column) or distribution.is_grid):
        return "result"
    is_spaced = distribution.is_spaced(_MIN_TIME_PARAMETER_RATIO)
    if not column.has_brackets:
        if has_parameter_name(column):
            is_chosen = distribution.is_grid or distribution.is_constant
            return "label" if is_chosen or (is_leading and is_spaced) else "uncertain"
        if has_bracketed_result and distribution.is_grid and is_spaced:
            return "label"
    is_swept = distribution.is_grid or (
        has_parameter_name(column) and distribution.varies_within_groups
    )
    return "uncertain" if is_swept and is_spaced else "result"


def _infer_amount_role(column: Column, distribution: Distribution, is_leading: bool) -> Role:
    """For a size, a count, or a unit that vmperf does not know."""
    if units.is_error_count(column.name) or not distribution.varies_within_groups:
        return "result"
    if distribution.is_grid or (has_parameter_name(column) and distribution.is_sweep):
        return "label"
    is_named = has_parameter_name(column) and distribution.is_spaced()
    return "uncertain" if is_named or (is_leading and distribution.is_sweep) else "result"


def _infer_unitless_role(column: Column, distribution: Distribution, is_leading: bool) -> Role:
    name = units.split_camel_case(column.header)
    if units.is_error_count(name):
        return "uncertain"
    if distribution.is_grid:
        return "label"
    if _RESULT_WORDS.search(name):
        return "uncertain"
    # Users type parameters to the left of results.
    is_fixed = distribution.has_only_integers and not distribution.varies_within_groups
    if distribution.is_constant or (is_leading and (is_fixed or distribution.is_sweep)):
        return "label"
    return "uncertain"
