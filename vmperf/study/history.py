"""What a `Study` with the key `history` delegates: its series, change points and latest build."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from vmperf.analysis import history_checks, history_frames, latest_build
from vmperf.analysis.build_series import SeriesSet, build_series
from vmperf.analysis.change_points import Change, detect_changes
from vmperf.comparison.estimates import get_margins
from vmperf.comparison.gate import Decision, validate_limit
from vmperf.comparison.selection import select_compared_runs, select_relevant_diagnostics
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import Diagnostic, SharedTuple, summarize_diagnostics
from vmperf.core.grouping import get_group_ids
from vmperf.core.labels import resolve_name
from vmperf.core.matching import is_selected, match_diagnostics, select_rows
from vmperf.core.schema import attach_schema
from vmperf.errors import InputError
from vmperf.runs import Reduction
from vmperf.runs.layout import select_compared_metrics

if TYPE_CHECKING:
    from vmperf.study.model import Study


def list_builds(reduction: Reduction, selected: Sequence[Any] | None = None) -> list[Any]:
    """Return the builds, oldest first, with failed and missing ones but without excluded ones."""
    label = str(reduction.layout.history)
    builds = pd.DataFrame({label: reduction.layout.order[label]})
    is_kept = ~reduction.exclusions.select_excluded_cells(builds)
    if selected is not None:
        is_kept &= select_rows(builds, {label: selected})
    return builds[label][is_kept].tolist()


def select_latest_build(reduction: Reduction, settings: Settings) -> Reduction:
    """Return the runs of the latest build, which may have none, and its diagnostics."""
    latest = list_builds(reduction)[-1]
    selection = {str(reduction.layout.history): [latest]}

    def select(runs: pd.DataFrame) -> pd.DataFrame:
        return runs[select_rows(runs, selection)].reset_index(drop=True)

    diagnostics = [x for x in reduction.diagnostics if is_selected(x.labels, selection, True)]
    compared = replace(
        reduction, runs=reduction.runs[select_compared_metrics(reduction.runs, settings)]
    )
    runs = select(reduction.runs)
    return replace(
        reduction,
        runs=runs,
        # A tool or a metric that has results but no runs would count as deselected.
        results=select(reduction.results) if len(runs) else reduction.results,
        parts={name: select(part) for name, part in reduction.parts.items()},
        diagnostics=diagnostics
        + history_checks.find_missing_results(compared, latest, diagnostics),
    )


class History:
    """The analyses of one study's history, each computed once."""

    def __init__(self, study: "Study") -> None:
        if study.settings.history is None:
            raise InputError(
                "The study has no history. Set `history` to the label whose values are its builds."
            )
        self._settings, self._reduction = study.settings, study.reduction
        self._schema, self._layout = study.schema, study.reduction.layout
        self._runs = select_compared_runs(self._reduction, self._settings)
        self._run_diagnostics = select_relevant_diagnostics(
            self._reduction, self._runs, self._settings
        )
        self._builds = list_builds(
            self._reduction, self._schema.selection.get(str(self._layout.history))
        )

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """What forming the series adds to the diagnostics of the runs."""
        return [
            *self._series.diagnostics,
            *history_checks.find_short_series(self._series, self._settings),
            *history_checks.find_changed_workloads(self._reduction, self._builds),
        ]

    def get_series(self) -> pd.DataFrame:
        frame = history_frames.build_series_frame(self._series, self._changes, self._settings)
        return self._export_frame(self._series, frame)

    def detect_change_points(self) -> pd.DataFrame:
        frame = history_frames.build_change_frame(self._series, self._changes, self._settings)
        return self._export_frame(self._series, frame)

    def compare_latest_build(self, kind: str | None) -> pd.DataFrame:
        series, rows, _ = self._judge_latest_build(kind)
        return self._export_frame(series, history_frames.build_latest_frame(series, rows))

    def gate_latest_build(self, max_overhead: float, kind: str | None) -> Decision:
        validate_limit(max_overhead)
        series, rows, diagnostics = self._judge_latest_build(kind)
        rows = rows.assign(name=history_frames.name_series(series, self._settings)[rows.index])
        build_name = f"{self._layout.history} {self._builds[-1]}"
        return latest_build.evaluate_latest_build(
            rows, diagnostics, self._settings, build_name, max_overhead
        )

    @cached_property
    def _series(self) -> SeriesSet:
        return self._build_series(self._runs)

    @cached_property
    def _changes(self) -> list[list[Change]]:
        return self._detect_changes(self._series)

    def _build_series(self, runs: pd.DataFrame) -> SeriesSet:
        return build_series(runs, self._layout, self._settings, self._builds, self._run_diagnostics)

    def _detect_changes(self, series: SeriesSet) -> list[list[Change]]:
        margins = np.nan_to_num(
            get_margins(series.properties, self._settings.margin)[1], nan=np.inf
        )
        alpha = 1 - self._settings.confidence
        return detect_changes(series.split_points("value"), alpha, margins)

    @cached_property
    def _gated_series(self) -> tuple[SeriesSet, list[list[Change]]]:
        """A mean over sizes can hide a regression of one, so the gate has a series for each too."""
        if not self._reduction.parts:
            return self._series, self._changes
        runs = pd.concat([self._runs, *self._reduction.parts.values()], ignore_index=True)
        row = get_group_ids(runs, self._layout.row)
        series = self._build_series(runs[np.isin(row, row[: len(self._runs)])])
        return series, self._detect_changes(series)

    def _judge_latest_build(
        self, kind: str | None
    ) -> tuple[SeriesSet, pd.DataFrame, list[Diagnostic]]:
        """Return the series, a row for each of this `kind`, and the latest build's diagnostics."""
        rows, diagnostics = self._latest_rows
        if kind is not None:
            kind = resolve_name(kind, ("value", "ratio"), "series")
            rows = rows[rows["is_ratio_series"] == (kind == "ratio")]
        if rows.empty:
            raise InputError("No series is left to judge. Ratios need a `factor` with two levels.")
        return self._gated_series[0], rows, diagnostics

    @cached_property
    def _latest_rows(self) -> tuple[pd.DataFrame, list[Diagnostic]]:
        series, changes = self._gated_series
        selection = {str(self._layout.history): self._builds[-1:]}
        diagnostics = [
            each
            for each in (*self._run_diagnostics, *self._series.diagnostics)
            if is_selected(each.labels, selection, True)
        ]
        diagnostics += history_checks.find_undirected_metrics(series, self._settings)
        compared = replace(self._reduction, runs=self._runs)
        diagnostics += history_checks.find_missing_results(compared, self._builds[-1], diagnostics)
        sides = series.get_side_labels()

        def select_affected(severities: Iterable[str]) -> np.ndarray:
            matches = match_diagnostics([x for x in diagnostics if x.severity in severities], sides)
            return series.labels.index.isin(sides.index[matches["row"]])

        rows = latest_build.estimate_latest_build(series, changes, select_affected(["invalid"]))
        rows["is_blocked"] = select_affected(["invalid", "incomplete"])
        sides = sides.assign(**{str(self._layout.history): self._builds[-1]})
        is_excluded = self._reduction.exclusions.select_excluded_cells(sides)
        rows = latest_build.add_verdicts(rows.drop(sides.index[is_excluded]), self._settings)
        rows["note"] = history_checks.explain_latest_build(rows)
        return rows, diagnostics

    def _export_frame(self, series: SeriesSet, frame: pd.DataFrame) -> pd.DataFrame:
        """Put the labels of each row's series, which is its index, in front of `frame`."""
        labels = history_frames.get_display_labels(series, self._settings)
        frame = pd.concat(
            [
                labels.take(frame.index.to_numpy()).reset_index(drop=True),
                frame.reset_index(drop=True),
            ],
            axis=1,
        )
        schema = replace(
            self._schema,
            labels=tuple(
                x for x in labels.columns[: labels.columns.get_loc("metric")] if x != "tool"
            ),
            describe=(),
            correction="bonferroni",
            history=str(self._layout.history),
            notes=SharedTuple([*summarize_diagnostics(self.diagnostics), *self._schema.notes]),
        )
        return attach_schema(frame, schema)
