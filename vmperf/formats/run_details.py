"""The runs and file names behind the rows of a comparison, as lines of text."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from vmperf.core.diagnostics import FAILED_RUN, Diagnostic
from vmperf.core.matching import is_selected
from vmperf.core.schema import read_schema
from vmperf.errors import format_list
from vmperf.formats import numbers
from vmperf.formats.labels import get_metric_columns
from vmperf.formats.numbers import Row

MAX_RUNS_PER_LEVEL = 30
MAX_FILES_PER_RUN = 16


class RunIndex:
    """Finds the `runs` and the failed runs among `diagnostics` for rows of `comparison`."""

    def __init__(
        self, comparison: pd.DataFrame, runs: pd.DataFrame, diagnostics: Iterable[Diagnostic]
    ) -> None:
        self._schema = schema = read_schema(comparison)
        self._names = [*schema.conditions, *get_metric_columns(comparison)]
        self._failures = [each for each in diagnostics if each.code == FAILED_RUN]
        self._tools = dict(runs[["metric", "tool"]].drop_duplicates().to_numpy().tolist())
        for name in self._names:  # a table shows few of a large study's runs
            runs = runs[runs[name].isin(comparison[name].dropna()) | runs[name].isna()]
        self._runs: dict[tuple[Any, ...], list[tuple[Any, float, str]]] = {}
        labels = [_convert_nulls(runs[name]) for name in (*self._names, schema.factor)]
        values = [runs[name].tolist() for name in ("run", "value", "sources")]
        for key, run in zip(zip(*labels, strict=True), zip(*values, strict=True), strict=True):
            self._runs.setdefault(key, []).append(run)

    def describe_runs(self, rows: Sequence[Row]) -> list[str]:
        """Return a line per run of the baseline and the levels of `rows`, all of one condition."""
        first = rows[0]
        failed_counts = {first["baseline"]: first["n_baseline_failed"]}
        failed_counts |= {row["level"]: row["n_failed"] for row in rows}
        labels = {name: None if pd.isna(first[name]) else first[name] for name in self._names}
        lines = []
        for level, failed_count in failed_counts.items():
            title = self._schema.get_title(level)
            runs = self._runs.get((*labels.values(), level), [])
            for run, value, sources in runs[:MAX_RUNS_PER_LEVEL]:
                amount = f"{numbers.format_number(value)} {first['unit']}".rstrip()
                files = format_list(sources.split("; "), MAX_FILES_PER_RUN)
                lines.append(f"{title}, run {run}: {amount}" + (f" ({files})" if files else ""))
            if (omitted_count := len(runs) - MAX_RUNS_PER_LEVEL) > 0:
                lines.append(f"{title}: {omitted_count:,} more in runs.csv")
            if failed_count:
                lines += self._describe_failures(title, labels | {self._schema.factor: level})
        return lines

    def _describe_failures(self, title: str, labels: dict[str, Any]) -> list[str]:
        labels = {"tool": self._tools.get(labels["metric"])} | labels
        selection = {name: [value] for name, value in labels.items() if value is not None}
        lines = [
            f"{title}, failed: {each.message} ({each.source}"
            + (f", line {each.line})" if each.line else ")")
            for each in self._failures
            if is_selected(each.labels, selection, True)
        ]
        if (omitted_count := len(lines) - MAX_RUNS_PER_LEVEL) > 0:
            lines[MAX_RUNS_PER_LEVEL:] = [f"{title}: {omitted_count:,} more in diagnostics.csv"]
        return lines


def _convert_nulls(column: pd.Series) -> list[Any]:
    """Return the values with None for each null, since NaN is unequal to itself as a key."""
    return column.astype(object).where(column.notna(), None).tolist()
