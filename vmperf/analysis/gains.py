"""Gains in speed, their range over a label, and published ranges to compare them with."""

from dataclasses import replace

import pandas as pd

from vmperf.analysis.conditions import get_condition_columns
from vmperf.config import bundled
from vmperf.core.grouping import get_group_ids
from vmperf.core.labels import resolve_name
from vmperf.core.schema import attach_schema, get_schema_columns, read_schema
from vmperf.readers import TOOLS


def compute_gains(comparison: pd.DataFrame) -> pd.DataFrame:
    """Express a comparison of rates and times as gains in speed.

    The gain of a rate is its change. That of a time is the change of its inverse, so half the
    time is +100%. Tests and verdicts are unchanged.

    Parameters: `comparison`. Returns its rows that have an overhead and do not come from a monitor
    such as sar, with the gain in `change`, `change_low` and `change_high`.

    >>> import vmperf
    >>> rows = vmperf.load("live-migration").where(workload="6 x 9 GB").compare()
    >>> compute_gains(rows)[["level", "change"]].round(1)
             level  change
    0  Compression   123.1
    """
    schema = read_schema(comparison)
    is_work = comparison["overhead"].notna()
    if "tool" in comparison:
        is_work &= ~comparison["tool"].isin([x for x, tool in TOOLS.items() if tool.time_series])
    rows = comparison[is_work].drop(columns=get_schema_columns(comparison))
    sources = {"change": "overhead", "change_low": "overhead_high", "change_high": "overhead_low"}
    gains = rows.assign(**{name: 1e4 / (100 + rows[x]) - 100 for name, x in sources.items()})
    quantity = schema.quantity.replace("change", "gain")
    return attach_schema(gains.reset_index(drop=True), replace(schema, quantity=quantity))


def find_gain_ranges(gains: pd.DataFrame, over: str, reference: str | None = None) -> pd.DataFrame:
    """Find the smallest and the largest gain over the values of a label. Invalid rows are omitted.

    Parameters: `gains`, from `compute_gains`; `over`, the label; `reference`, `intel` to add the
    ranges that Intel published for APICv, by iozone operation.
    Returns a row per remaining condition, metric and level, with `smallest_percent`, its interval
    (`_low`, `_high`) and `smallest_at`; the same for `largest`; and with a reference,
    `published_min_percent` and `published_max_percent`.

    >>> import vmperf
    >>> gains = compute_gains(vmperf.load("disk-model").where(operation="pwrite").compare())
    >>> ranges = find_gain_ranges(gains, "vms", "intel")
    >>> ranges[["smallest_percent", "largest_percent", "published_max_percent"]].round(1)
       smallest_percent  largest_percent  published_max_percent
    0              12.4             19.3                    3.4
    """
    rows = gains[gains[over].notna() & (gains["verdict"] != "invalid")].reset_index(drop=True)
    keys = [*(x for x in get_condition_columns(gains) if x != over), "metric", "level"]
    groups = rows["change"].groupby(get_group_ids(rows, keys))
    ranges = rows.loc[groups.idxmin(), keys].reset_index(drop=True)
    for name, indexes in {"smallest": groups.idxmin(), "largest": groups.idxmax()}.items():
        extremes = rows.loc[indexes].reset_index(drop=True)
        for suffix in ("", "_low", "_high"):
            ranges[f"{name}_percent{suffix}"] = extremes[f"change{suffix}"]
        ranges[f"{name}_at"] = extremes[over]
    if reference:
        resolve_name(reference, ["intel"], "reference")
        published = pd.read_csv(bundled.get_intel_gains_path(), index_col=0)
        operations = ranges["operation"] if "operation" in ranges else [""] * len(ranges)
        columns = ["published_min_percent", "published_max_percent"]
        ranges[columns] = published.reindex(operations).to_numpy()
    return attach_schema(ranges, read_schema(gains))
