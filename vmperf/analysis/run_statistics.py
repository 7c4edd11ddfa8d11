"""Summaries and ratios of runs."""

import numpy as np
import pandas as pd

from vmperf.analysis.conditions import get_condition_columns
from vmperf.analysis.declarations import get_declared_metrics
from vmperf.core.grouping import get_first_rows, get_group_ids
from vmperf.core.schema import attach_schema, read_schema
from vmperf.readers import TOOLS


def list_headline_metrics(runs: pd.DataFrame) -> list[str]:
    """List the metrics of `runs` that their tool declares as its main results.

    >>> import vmperf
    >>> list_headline_metrics(vmperf.load("dns").runs)
    ['query_rate', 'latency']
    """
    return runs["metric"][get_declared_metrics(runs)["headline"].astype(bool)].unique().tolist()


def select_totals(runs: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Select a monitor's metric for the whole machine, not for one core, device or exit reason.

    Parameters: `runs`; `metric`, such as `%busy`. Returns those runs, which may be none. Where a
    log has several CPU sections, only the tool's preferred one is kept.

    >>> import vmperf
    >>> select_totals(vmperf.load("disk-model").runs, "%busy")["item"].unique().tolist()
    ['all']
    """
    rows = runs[runs["metric"] == metric]
    for tool in (TOOLS[name] for name in rows["tool"].unique()):
        if (declaration := tool.time_series) is None:
            continue
        is_kept = rows[declaration.item_column] == declaration.total_item
        present = set(rows["section"][rows["tool"] == tool.name]) if "section" in rows else set()
        if sections := [name for name in declaration.cpu_sections if name in present]:
            is_kept &= rows["section"] == sections[0]
        rows = rows[is_kept | (rows["tool"] != tool.name)]
    return rows


def summarize_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """Summarize the runs of each cell.

    Parameters: `runs`. Returns a row per condition, level and metric: the labels, `metric`,
    `unit`, `n`, `mean` (geometric where the comparison's is), `min`, `max`, and `cv_percent`, the
    coefficient of variation of rates and times.

    >>> import vmperf
    >>> summary = summarize_runs(vmperf.load("vapus").where(test="phpbb").runs)
    >>> summary[["client", "n", "mean", "cv_percent"]].round(1)
         client  n   mean  cv_percent
    0  physical  2  336.6         1.8
    1   virtual  2  337.2         1.3
    """
    schema = read_schema(runs)
    keys = [*get_condition_columns(runs), schema.factor, "metric", "unit"]
    ids = get_group_ids(runs, keys)
    cells = runs[keys].take(get_first_rows(ids)).reset_index(drop=True)
    values = pd.Series(runs["value"].to_numpy())
    statistics = values.groupby(ids).agg(["size", "mean", "min", "max", "std"])
    is_ratio = statistics["min"].gt(0) & get_declared_metrics(cells)["scale"].eq("ratio")
    geometric_means = np.exp(values.where(values > 0).transform(np.log).groupby(ids).mean())
    summary = cells.assign(
        n=statistics["size"],
        mean=statistics["mean"].mask(is_ratio, geometric_means),
        min=statistics["min"],
        max=statistics["max"],
        cv_percent=(100 * statistics["std"] / statistics["mean"]).where(is_ratio),
    )
    return attach_schema(summary, schema)


def pivot_means(runs: pd.DataFrame) -> pd.DataFrame:
    """Put the levels' means side by side.

    Parameters: `runs`. Returns a row per condition and metric: the labels, `metric`, `unit`, and
    a column per level with its mean from `summarize_runs`.

    >>> import vmperf
    >>> pivot_means(vmperf.load("vapus").runs)[["test", "physical", "virtual"]].round(1)
                  test  physical  virtual
    0  Tales Anziplast      70.5     69.3
    1            phpbb     336.6    337.2
    """
    schema = read_schema(runs)
    summary = summarize_runs(runs)
    keys = [*get_condition_columns(runs), "metric", "unit"]
    ids = get_group_ids(summary, keys)
    table = summary[keys].take(get_first_rows(ids)).reset_index(drop=True)
    for level in dict.fromkeys([*schema.levels, *summary[schema.factor]]):
        if (is_level := (summary[schema.factor] == level).to_numpy(bool)).any():
            name = f"{schema.factor} {level}" if str(level) in (*keys, "origin") else str(level)
            table[name] = pd.Series(summary["mean"].to_numpy()[is_level], ids[is_level])
    return attach_schema(table, schema)


def divide_runs(
    numerators: pd.DataFrame, denominators: pd.DataFrame, metric: str, unit: str
) -> pd.DataFrame:
    """Divide each run's value by another value of the same run, such as throughput by CPU use.

    Runs are matched on the level, the run number and the conditions that both frames have. Runs
    without a partner, or with a denominator of 0, are omitted.

    Parameters: `numerators` and `denominators`, runs of one study. `metric` and `unit` name the
    result, with `{numerator}` and `{denominator}` in place of the inputs' metrics or units.
    Returns runs without `tool`, for `vmperf.derive_study`.

    >>> import vmperf
    >>> runs = vmperf.load("disk-model").where(vms=1).runs
    >>> work = runs[runs["operation"] == "write"]
    >>> busy = runs[(runs["metric"] == "%busy") & (runs["item"] == "all")]
    >>> ratios = divide_runs(work, busy, "{numerator} per CPU", "{numerator} per %")
    >>> len(ratios), ratios["unit"].iloc[0]
    (10, 'KiB/s per %')
    """
    schema = read_schema(numerators)
    denominators = denominators[denominators["value"] > 0]
    left, right = (
        [x for x in schema.labels if x != "tool" and frame[x].notna().any()]
        for frame in (numerators, denominators)
    )
    labels = [
        x for x in schema.labels if x in left or (x in right and denominators[x].nunique() > 1)
    ]
    common = [schema.factor, "run", "metric", "unit", "value", "sources"]
    pairs = numerators[[*left, *common]].merge(
        denominators[[*right, *common]],
        on=[*(name for name in left if name in right), schema.factor, "run"],
        suffixes=("", " denominator"),
    )

    def format_names(template: str, column: str) -> list[str]:
        names = zip(pairs[column], pairs[f"{column} denominator"], strict=True)
        return [_format_quotient(template, above, below) for above, below in names]

    ratios = pairs.assign(
        metric=format_names(metric, "metric"),
        unit=format_names(unit, "unit"),
        value=pairs["value"] / pairs["value denominator"],
    )
    return attach_schema(ratios[[*labels, *common]], schema)


def _format_quotient(template: str, numerator: str, denominator: str) -> str:
    if numerator.endswith("/s") and denominator.endswith("/s"):  # the seconds cancel
        numerator, denominator = numerator[:-2], denominator[:-2]
    return template.format(
        numerator=numerator, denominator="operation" if denominator == "1" else denominator
    )
