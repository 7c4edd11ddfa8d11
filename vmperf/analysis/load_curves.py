"""The steps of a load test, and the monitor counters that were recorded during them."""

import pandas as pd

from vmperf.analysis.conditions import get_condition_columns
from vmperf.analysis.run_statistics import summarize_runs
from vmperf.core.grouping import count_distinct, get_first_rows, get_group_ids
from vmperf.core.schema import attach_schema, read_schema
from vmperf.errors import InputError
from vmperf.readers import TOOLS
from vmperf.readers.tool import LoadCurve, Tool


def get_load_curve(runs: pd.DataFrame) -> LoadCurve:
    """Return what the load generator declares about its steps.

    Parameters: `runs`. Returns a `LoadCurve`, with `load_column`, `load_unit`, `rate_metrics` and
    `latency_metrics`. Raises InputError if no run is a load step.

    >>> import vmperf
    >>> get_load_curve(vmperf.load("vapus-simulated").runs).load_column
    'concurrency'
    """
    return _find_load_tool(runs)[1]


def split_load_runs(runs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Separate a load generator's own results from its monitors' counters.

    Parameters: `runs`. Returns two frames of runs: the results, and the counters.

    >>> import vmperf
    >>> steps, counters = split_load_runs(vmperf.load("vapus-simulated").runs)
    >>> "throughput" in set(steps["metric"]), counters["metric"].iloc[0]
    (True, 'Client CPU (%)')
    """
    tool, curve = _find_load_tool(runs)
    rows = runs[(runs["tool"] == tool.name) & runs[curve.load_column].notna()]
    step_columns = (curve.load_column, *curve.curve_columns)
    monitor_columns = [x for x in tool.conditions if x in rows and x not in step_columns]
    is_counter = rows[monitor_columns].notna().any(axis=1)
    return rows[~is_counter], rows[is_counter]


def average_over_steps(runs: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Average each run over the load steps that every run of its curve has.

    The mean is arithmetic, and is compared as a difference in the metric's own unit.

    Parameters: `runs`, usually `study.compared_runs`, which end at the knee; `metric`.
    Returns runs of the metric `mean METRIC`, for `vmperf.derive_study`.

    >>> import vmperf
    >>> means = average_over_steps(vmperf.load("vapus-simulated").compared_runs, "response_time")
    >>> means.groupby("client", sort=False)["value"].mean().round().to_dict()
    {'physical': 132.0, 'virtual': 132.0, 'remote': 154.0}
    """
    schema, load = read_schema(runs), get_load_curve(runs).load_column
    rows = split_load_runs(runs)[0]
    rows = rows[rows["metric"] == metric]
    curve_keys = [x for x in get_condition_columns(runs) if x != load and rows[x].notna().any()]
    run_keys = [schema.factor, "run"]
    run_counts = count_distinct(rows, get_group_ids(rows, curve_keys), run_keys)
    rows = rows[
        count_distinct(rows, get_group_ids(rows, [*curve_keys, load]), run_keys) == run_counts
    ]
    ids = get_group_ids(rows, [*curve_keys, *run_keys])
    means = rows[[*curve_keys, *run_keys, "metric", "unit", "value", "sources"]]
    means = means.take(get_first_rows(ids)).assign(
        metric=f"mean {schema.get_title(metric)}",
        value=rows["value"].groupby(ids).mean().to_numpy(),
    )
    return attach_schema(means.reset_index(drop=True), schema)


def find_counter_peaks(counters: pd.DataFrame) -> pd.DataFrame:
    """Find the step at which each monitor counter has its highest value in any run.

    Parameters: `counters`, from `split_load_runs`. Returns a row per level and counter: the labels
    of that step, `metric`, `unit`, and the `mean` and `max` of its runs.

    >>> import vmperf
    >>> peaks = find_counter_peaks(split_load_runs(vmperf.load("vapus-simulated").runs)[1])
    >>> list(peaks["client"][(peaks["unit"] == "%") & (peaks["max"] > 90)])
    ['virtual']
    """
    load = get_load_curve(counters).load_column
    summary = summarize_runs(counters).drop(columns=["n", "min", "cv_percent"])
    keys = [x for x in get_condition_columns(counters) if x != load]
    ids = get_group_ids(summary, [*keys, read_schema(counters).factor, "metric"])
    return summary.loc[summary["max"].groupby(ids).idxmax()].reset_index(drop=True)


def _find_load_tool(runs: pd.DataFrame) -> tuple[Tool, LoadCurve]:
    for tool in (TOOLS[name] for name in runs["tool"].unique()):
        if tool.load_curve and tool.load_curve.load_column in runs:
            return tool, tool.load_curve
    raise InputError(
        "The study has no load test, such as vApus results with throughput over steps of users. "
        "The notebook significance compares any other results."
    )
