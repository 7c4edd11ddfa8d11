"""What tools declare, looked up for the rows of a frame."""

import pandas as pd

from vmperf.core.grouping import get_first_rows, get_group_ids
from vmperf.core.metrics import Metric
from vmperf.readers import TOOLS


def get_declared_metrics(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the fields of `Metric` for each row, from its `tool`, `metric` and `unit`."""
    keys = ["tool", "metric", "unit"]
    ids = get_group_ids(runs, keys)
    kinds = runs[keys].take(get_first_rows(ids)).itertuples(index=False, name=None)
    metrics = [TOOLS[tool].get_metric(metric, unit) for tool, metric, unit in kinds]
    return pd.DataFrame(metrics, columns=list(Metric._fields)).take(ids).set_axis(runs.index)


def list_self_describing_columns() -> list[str]:
    """Return the columns whose values are clear without the column's name."""
    return ["tool", *(name for tool in TOOLS.values() for name in tool.self_describing_columns)]


def get_load_unit(column: str) -> str:
    """Return the unit of a load curve's load, such as `users`; empty for any other column."""
    curves = (tool.load_curve for tool in TOOLS.values() if tool.load_curve)
    return next((curve.load_unit for curve in curves if curve.load_column == column), "")
