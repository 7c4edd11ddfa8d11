"""Find the conditions, levels and metrics in the runs or the comparison that a figure shows."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from vmperf.analysis.declarations import get_declared_metrics, list_self_describing_columns
from vmperf.core.grouping import get_group_ids
from vmperf.core.labels import get_label_values, resolve_name
from vmperf.core.schema import CORRECTION_NAMES, is_comparison, is_runs
from vmperf.errors import InputError, format_list
from vmperf.formats import labels, numbers
from vmperf.formats.summaries.changes import has_omitted_rows
from vmperf.plot import styles

_RUN_COLUMNS = ["tool", "metric", "unit", "value"]
_COMPARISON_COLUMNS = [
    *("metric", "unit", "baseline", "level", "change_low", "change_high", "change_unit"),
    *("p_value", "n_failed", "n_baseline_failed"),
]


class FigureData:
    """The rows to draw, without the metrics that were not chosen, and their schema."""

    def __init__(self, frame: pd.DataFrame, metric: str | Sequence[str] | None) -> None:
        self.is_comparison = is_comparison(frame)
        if not self.is_comparison and not is_runs(frame):
            raise InputError("This figure takes a study's runs or a comparison.")
        if frame.empty:
            raise InputError("The frame has no rows to draw.")
        frame, self.schema = labels.normalize_frame(frame)
        self.level_column = "level" if self.is_comparison else self.schema.factor
        required = _COMPARISON_COLUMNS if self.is_comparison else [*_RUN_COLUMNS, self.level_column]
        require_columns(frame, required)
        baselines = frame["baseline"].unique() if self.is_comparison else [self.schema.baseline]
        # After a CSV round trip, a baseline such as 1 is a number even if other levels are text.
        levels = {str(x): x for x in frame[self.level_column].unique()}
        self.baselines = [levels.get(str(baseline), baseline) for baseline in baselines]
        self.styles = styles.get_level_styles(self.schema, [*self.baselines, *levels.values()])
        if metric is not None:
            frame = select_metrics(frame, metric)
        elif not self.is_comparison and (headline := get_declared_metrics(frame)["headline"]).any():
            frame = frame[headline]
        self.rows = frame
        self.names_tool = labels.has_shared_metric_names(frame)

    def format_metric_name(self, row: Mapping[Any, Any]) -> str:
        return labels.format_metric_name(row, self.schema, self.names_tool)

    def get_varying_conditions(self, rows: pd.DataFrame) -> list[str]:
        return [x for x in self.schema.conditions if rows[x].nunique(dropna=False) > 1]

    def split_by_metric(self, rows: pd.DataFrame) -> list[pd.DataFrame]:
        """Split by baseline too, since an axis of changes has only one."""
        keys = labels.get_metric_columns(rows)
        return split_rows(rows, [*keys, "baseline"] if self.is_comparison else keys)

    def format_condition(self, row: Mapping[Any, Any], names: Sequence[str]) -> str:
        values = {name: row[name] for name in names}
        return labels.format_condition(values, self.schema, list_self_describing_columns(), ": ")

    def format_constants(self, rows: pd.DataFrame, exclude: Sequence[str] = ()) -> str:
        """Return the condition that all of `rows` share."""
        omitted = {*self.get_varying_conditions(rows), *exclude}
        constant = [name for name in self.schema.conditions if name not in omitted]
        parts = [
            self.format_condition(rows.iloc[0].to_dict(), constant),
            labels.format_selection(rows, self.schema),
        ]
        return ", ".join(filter(None, parts))

    def format_metric_title(self, rows: pd.DataFrame, shown: pd.DataFrame) -> str:
        """Return the metric of `rows`, with the conditions that only other metrics vary."""
        own = self.get_varying_conditions(rows)
        constant = [name for name in self.get_varying_conditions(shown) if name not in own]
        first = rows.iloc[0].to_dict()
        parts = [self.format_metric_name(first), self.format_condition(first, constant)]
        return ", ".join(filter(None, parts))

    def list_comparison_notes(self, measure: str) -> list[str]:
        """Return the footer of a figure of `measure`: its method, and what it cannot show."""
        rows, schema = self.rows, self.schema
        is_tested = rows["p_value"].notna().any()
        method = f"{CORRECTION_NAMES[schema.correction]} correction." if is_tested else ""
        if rows[f"{measure}_low"].notna().any():
            method = f"{numbers.format_confidence(schema.confidence)}s; {method}"
        failed_count = (rows["n_failed"] + rows["n_baseline_failed"] > 0).sum()
        total = numbers.format_count(len(rows), "row")
        reference = f"Relative to {schema.relative_to}." if schema.relative_to else ""
        failures = f"Runs failed in {failed_count:,} of {total}." if failed_count else ""
        return [note for note in (reference, method, failures, self._describe_omissions()) if note]

    def _describe_omissions(self) -> str:
        if not self.schema.quantity.startswith("overall"):
            return ""
        rows = self.rows.to_dict("records")
        keys = labels.select_identifying_labels(rows, [*self.schema.conditions, "metric", "level"])
        names = [self.format_condition(row, keys) for row in rows if has_omitted_rows(row)]
        if len(names) == len(rows):
            return "Every estimate omits the conditions that lack a run."
        listing = format_list(names, 5, "; ")
        return f"The estimate omits the conditions that lack a run for {listing}." if names else ""


def require_columns(frame: pd.DataFrame, names: Sequence[str]) -> None:
    if missing := [name for name in names if name not in frame]:
        raise InputError(f"The frame lacks {format_list(missing)}, which this figure needs.")


def select_metrics(frame: pd.DataFrame, metric: str | Sequence[str]) -> pd.DataFrame:
    known = get_label_values(frame["metric"])
    names = [metric] if isinstance(metric, str) else metric
    return frame[frame["metric"].isin([resolve_name(name, known, "metric") for name in names])]


def split_rows(frame: pd.DataFrame, columns: Sequence[str]) -> list[pd.DataFrame]:
    return [part for _, part in frame.groupby(get_group_ids(frame, columns))]
