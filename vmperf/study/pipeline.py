"""The stages from a study's measurements to its comparison, each computed once when needed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from vmperf import comparison
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import (
    BLOCKING_SEVERITIES,
    Diagnostic,
    SharedTuple,
    summarize_diagnostics,
)
from vmperf.core.grouping import get_group_ids
from vmperf.core.labels import decode_categoricals
from vmperf.core.matching import is_selected
from vmperf.core.schema import FrameSchema, attach_schema
from vmperf.errors import InputError
from vmperf.readers import FileMetadata
from vmperf.runs import Reduction, reduce_to_runs
from vmperf.runs.layout import ACTIVE_VALUE, Layout, build_layout
from vmperf.study.history import select_latest_build
from vmperf.study.measurement_store import MeasurementStore
from vmperf.study.selection import apply_selection

if TYPE_CHECKING:
    from vmperf.readers.clock import Clock

_COMPARING_SETTINGS = {"margin", "confidence", "correction", "better", "title", "titles", "origin"}
_Selection = tuple[tuple[str, list[Any]], ...]


@dataclass(frozen=True, eq=False, repr=False)
class Pipeline:
    """The state of a `Study`. Stages: `_averaged`, `layout`, `reduction` and `_comparison`."""

    settings: Settings
    store: MeasurementStore  # before `where` and `exclude`
    _files: Mapping[str, FileMetadata] = field(default_factory=dict)
    _input_diagnostics: list[Diagnostic] = field(default_factory=list)
    machines: "Mapping[str, Clock]" = field(default_factory=dict)
    _selection: _Selection = ()
    _working_directory: Path = field(default_factory=Path.cwd)

    def _derive(self, **changes: Any) -> Self:
        study = replace(self, **changes)
        if study.settings.trim == self.settings.trim:
            vars(study)["_averaged"] = self._averaged
        if study.settings is self.settings:
            vars(study)["layout"] = self.layout
        return study

    def _derive_with_settings(self, settings: Settings, changed: set[str]) -> Self:
        """Share the stages on which the `changed` settings have no effect."""
        study = self._derive(settings=settings)
        if changed - {"metrics"} <= _COMPARING_SETTINGS and (
            "metrics" not in changed or self.reduction.is_valid_for_metrics(settings)
        ):
            vars(study).update(layout=self.layout, reduction=self.reduction)
        return study

    @cached_property
    def _averaged(self) -> tuple[pd.DataFrame, list[Diagnostic]]:
        return self.store.average_recordings(self.settings.trim)

    @cached_property
    def _rows(self) -> pd.DataFrame:
        rows = self._averaged[0]
        if self.settings.factor:
            return rows
        # A history, or a study of recordings alone, needs no factor, and is one level.
        return rows.assign(study=pd.Categorical([self.settings.name]).repeat(len(rows)))

    @cached_property
    def layout(self) -> Layout:
        """The factor, its levels with the baseline first, and the conditions."""
        settings = self.settings
        if settings.factor is None:
            settings = replace(settings, factor="study", baseline=settings.name)
        diagnostics = [*self._input_diagnostics, *self._averaged[1]]
        if self._rows.empty:
            raise InputError(" ".join(["No runs are left.", *summarize_diagnostics(diagnostics)]))
        return build_layout(self._rows, diagnostics, settings, str(settings.factor))

    def _is_derived_label(self, name: str) -> bool:
        """Return True for `run` if the measurements lack it, so that only the reduction has it."""
        return name == "run" and (name not in self._rows or self._rows[name].hasnans)

    def _get_compared_selection(self) -> _Selection:
        factor, baseline = self.layout.factor, self.layout.levels[0]
        return tuple((x, [baseline, *y] if x == factor else y) for x, y in self._selection)

    @cached_property
    def reduction(self) -> Reduction:
        layout, selection = self.layout, self._get_compared_selection()
        # A knee or a missing member shows only in the whole, so those columns are filtered last.
        late_names = {*layout.row} - {*layout.labels}
        early = [each for each in selection if each[0] not in {*late_names, "run"}]
        late = [each for each in selection if each[0] in late_names]
        for name, values in early:
            if name == layout.factor:
                layout = replace(layout, levels=[x for x in layout.levels if x in values])
            elif name == "member":
                layout = replace(layout, members=None)

        def select(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
            for name, values in selection:
                diagnostics = [
                    x for x in diagnostics if is_selected(x.labels, {name: values}, True)
                ]
            return diagnostics

        diagnostics = select([*self._input_diagnostics, *self._averaged[1]])
        select_rows = partial(apply_selection, selection=early)
        select_runs = partial(apply_selection, selection=[x for x in selection if x[0] == "run"])
        whole = reduce_to_runs(
            self._rows, layout, self.settings, self._files, diagnostics, select_rows, select_runs
        )
        if not selection:
            whole.exclusions.require_matches()
        elif self.settings.exclude:
            _ = self._derive(_selection=()).reduction  # entries may match outside the selection
        runs = apply_selection(whole.runs, late)
        return replace(whole, runs=runs, diagnostics=select(whole.diagnostics))

    @cached_property
    def _is_selected_series(self) -> np.ndarray:
        """A mask of the rows of `store.series` that `where` selects and `exclude` leaves."""
        indexes = np.arange(len(self.store.series))
        labelled = [each for each in self._selection if not self._is_derived_label(each[0])]
        rows = apply_selection(self.store.series.assign(**{"@index": indexes}), labelled)
        if len(labelled) < len(self._selection):
            keys = ["source", "tool", "repeat", *rows.columns.intersection(self.layout.conditions)]
            results = self.reduction.results
            ids = get_group_ids(pd.concat([results[keys], rows[keys]]), keys)
            rows = rows[np.isin(ids[len(results) :], ids[: len(results)])]
        return np.isin(indexes, self.reduction.exclusions.drop_measurements(rows)["@index"])

    @cached_property
    def _comparison(self) -> comparison.Comparison:
        return comparison.compare_runs(self._compared_reduction, self.settings)

    @cached_property
    def _compared_reduction(self) -> Reduction:
        """The levels of a history are compared in its latest build, unless `where` names others."""
        if self.layout.history in (None, *dict(self._selection)):
            return self.reduction
        return select_latest_build(self.reduction, self.settings)

    @cached_property
    def schema(self) -> FrameSchema:
        """What figures and tables must show beside this study's numbers."""
        settings, layout = self.settings, self.reduction.layout
        return FrameSchema(
            origin=settings.origin,
            factor=layout.factor,
            baseline=layout.levels[0],
            confidence=settings.confidence,
            margin=settings.margin,
            correction=settings.correction,
            paired=settings.paired,
            labels=(*layout.conditions, *layout.describe),
            describe=tuple(layout.describe),
            levels=tuple(self.layout.levels),
            notes=SharedTuple(summarize_diagnostics(self.reduction.diagnostics)),
            titles=settings.titles,
            selection={name: tuple(values) for name, values in self._selection},
        )

    def _export_runs(self, runs: pd.DataFrame) -> pd.DataFrame:
        runs = apply_selection(runs, [x for x in self._selection if x[0] == self.layout.factor])
        runs = decode_categoricals(runs.drop(columns=ACTIVE_VALUE, errors="ignore"))
        return self._export_frame(runs.infer_objects())

    def _export_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`vmperf.compare` takes from `attrs` the diagnostics that the rows no longer show."""
        diagnostics = list(self.reduction.diagnostics)
        if self.settings.factor and ACTIVE_VALUE in self.reduction.runs:
            with suppress(InputError):
                found = self._comparison.list_row_diagnostics()
                diagnostics += [each for each in found if each.code == "idle_ends"]
        frame = attach_schema(frame, self.schema)
        blocking = (each for each in diagnostics if each.severity in BLOCKING_SEVERITIES)
        frame.attrs["diagnostics"] = SharedTuple(blocking)
        return frame

    def _export_comparison(self, result: comparison.Comparison, **fields: Any) -> pd.DataFrame:
        labels = (*result.layout.conditions, *result.layout.describe)
        notes = SharedTuple(summarize_diagnostics(self._compared_reduction.diagnostics))
        schema = replace(self.schema, labels=labels, notes=notes, **fields)
        return attach_schema(result.to_frame(), schema)
