"""A study: labelled measurements with the settings that turn them into runs and a comparison."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from vmperf.analysis import effects, overall, pairs
from vmperf.comparison.gate import Decision, evaluate_gate
from vmperf.comparison.selection import select_compared_runs
from vmperf.core.diagnostics import (
    FAILED_RUN,
    Diagnostic,
    make_diagnostics_frame,
    summarize_diagnostics,
)
from vmperf.core.labels import format_labels, resolve_name
from vmperf.core.matching import is_selected
from vmperf.core.schema import COMPARISON_COLUMNS, attach_schema
from vmperf.errors import InputError
from vmperf.runs import time_series
from vmperf.runs.layout import select_tools
from vmperf.runs.samples import has_samples
from vmperf.study.display import make_display
from vmperf.study.history import History
from vmperf.study.pipeline import Pipeline
from vmperf.study.selection import apply_selection, resolve_selection

_READING_SETTINGS = ("files", "dayfirst", "machines", "encoding", "table", "extract")


class Study(Pipeline):
    """What `vmperf.load` returns. A study is immutable: its methods return frames or new studies.

    >>> import vmperf
    >>> study = vmperf.load("disk-model")
    >>> study.where(vms=2, operation="pwrite").compare(metrics="throughput").verdict.tolist()
    ['better']
    """

    @cached_property
    def measurements(self) -> pd.DataFrame:
        """One row per value, with the study's labels. Large recordings are read again for it."""
        frame = self._export_frame(self.store.load_measurements(self._is_selected_series))
        # `vmperf.compare` needs these to form the same runs.
        settings = self.settings.to_dict()
        frame.attrs["settings"] = {x: settings[x] for x in ("members", "simultaneous", "trim")}
        return frame

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row per independent run, condition and metric."""
        return self._export_runs(self.reduction.runs)

    @cached_property
    def compared_runs(self) -> pd.DataFrame:
        """The runs behind the comparison: its metrics only, and no step past the knee."""
        return self._export_runs(select_compared_runs(self._compared_reduction, self.settings))

    @property
    def knees(self) -> pd.DataFrame:
        """Per load curve and level: the knee, the peak rate and the last step compared."""
        knees = self.reduction.knees
        return knees.copy() if knees["tool"].nunique() > 1 else knees.drop(columns="tool")

    @property
    def study_diagnostics(self) -> list[Diagnostic]:
        """The diagnostics from reading files and forming runs."""
        return self.reduction.diagnostics

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """One row per finding: `code, severity, message, source, line`, and its labels."""
        records = list(self.study_diagnostics)
        if self.settings.factor:
            with suppress(InputError):  # they are needed most when nothing can be compared
                records += self._comparison.list_row_diagnostics()
        if self.settings.history:
            with suppress(InputError):
                records += self._history.diagnostics
        return make_diagnostics_frame(records)

    @property
    def notes(self) -> list[str]:
        """`study_diagnostics` as sentences, equal ones once with a count."""
        return summarize_diagnostics(self.study_diagnostics)

    @property
    def inputs(self) -> dict[str, str]:
        """The SHA-256 of each file that was read, after unpacking."""
        return {name: file.sha256 for name, file in self._files.items()}

    def where(self, **labels: Any) -> "Study":
        """Return the part of the study with these label values, each one value or a list.

        `level` selects levels and keeps the baseline. Comparisons keep it in any case.

        >>> import vmperf
        >>> vmperf.load("response-time").where(level="qemu-virtio", load="idle").runs.run.size
        24
        """
        factor, baseline = self.layout.factor, self.layout.levels[0]
        resolved = []
        for name, values in labels.items():
            rows, diagnostics = self._averaged[0], self._input_diagnostics
            if self._is_derived_label(name.lower()):
                rows, diagnostics = self.reduction.results, self.reduction.diagnostics
            resolved += resolve_selection({name: values}, rows, diagnostics, factor)
        selection = [
            (name, [baseline, *values] if name == factor != given.lower() else values)
            for given, (name, values) in zip(labels, resolved, strict=True)
        ]
        part = self._derive(_selection=(*self._selection, *selection))
        labelled = [x for x in part._get_compared_selection() if not self._is_derived_label(x[0])]
        if apply_selection(self._averaged[0], labelled).empty:
            selected = dict(part._selection)
            failures = [
                each
                for each in self._input_diagnostics
                if each.code == FAILED_RUN and is_selected(each.labels, selected, False)
            ]
            listing = format_labels({x: " or ".join(map(str, y)) for x, y in selected.items()})
            notes = summarize_diagnostics(failures)
            raise InputError(" ".join([f"No measurement has {listing}.", *notes]))
        return part

    def exclude_runs(self, reason: str, **labels: Any) -> "Study":
        """Return the study without the runs that have these labels, as `exclude` would.

        >>> import vmperf
        >>> study = vmperf.load("dns").exclude_runs("a backup ran", level="host", run=3)
        >>> study.notes[-1]
        'Excluded: a backup ran (platform host, run 3)'
        """
        if "level" not in self.store.series:  # a later `factor` must not change its meaning
            labels = {self.layout.factor if x == "level" else x: y for x, y in labels.items()}
        entry = {"where": labels, "reason": reason}
        study = self.with_settings(exclude=[*self.settings.exclude, entry])
        _ = study.reduction  # an entry that matches nothing is an error now
        return study

    def get_sources(self, **labels: Any) -> list[Path]:
        """Return the absolute paths of the raw files with these labels, failed runs included.

        >>> import vmperf
        >>> [path.name for path in vmperf.load("dns").get_sources(level="host", run=3)]
        ['run03.txt', 'run03.txt']
        """
        results, diagnostics = self.reduction.results, self.study_diagnostics
        selection = [*self._selection]
        selection += resolve_selection(labels, results, diagnostics, self.layout.factor)
        sources = apply_selection(results, selection)["source"].unique().tolist()
        sources += [
            each.source
            for each in diagnostics
            if each.code == FAILED_RUN
            and is_selected({**each.labels, "source": each.source}, dict(selection), True)
        ]
        directory = self._working_directory / self.settings.directory
        return [(directory / source).resolve() for source in dict.fromkeys(sources) if source]

    def iterate_recordings(self, names: Iterable[str] | None = None) -> Iterator[pd.DataFrame]:
        """Yield the trimmed samples of each time-series recording, with categorical labels.

        `names` selects recordings: each is a file, with ` #2` for the second recording in it.

        >>> import vmperf
        >>> recordings = vmperf.load("disk-model").iterate_recordings(["ide/2vm/run03/host.sar"])
        >>> [samples.source.iloc[0] for samples in recordings]
        ['ide/2vm/run03/host.sar']
        """
        series = self.store.series
        if not has_samples(series):
            return iter(())
        is_selected = self._is_selected_series & select_tools(series, lambda x: x.time_series)
        if names is not None:
            is_selected &= time_series.select_recordings(series, names)
        recordings = self.store.iterate_recordings(is_selected, self.settings.trim)
        # Unlike a loop variable, `map` holds no recording while the next one is read.
        return map(partial(attach_schema, schema=self.schema), recordings)

    def compare(self, **settings: Any) -> pd.DataFrame:
        """Compare every level with the baseline: a row per condition, metric and level.

        Keywords override the study's settings. docs/methods.md explains the columns.

        >>> import vmperf
        >>> vmperf.load("vapus").compare(margin=20).verdict.tolist()
        ['equivalent', 'equivalent']
        """
        study = self.with_settings(**settings)
        if study.settings.factor is None:
            return attach_schema(pd.DataFrame(columns=COMPARISON_COLUMNS), study.schema)
        return study._export_comparison(study._comparison)

    def compare_overall(
        self, over: str | Iterable[str] | None = None, **settings: Any
    ) -> pd.DataFrame:
        """Test the change over the conditions `over`, by default all of them.

        Returns the comparison's columns, with a row per level, metric and remaining condition.

        >>> import vmperf
        >>> vmperf.load("disk-model").compare_overall(metrics="throughput").change.round(1).item()
        11.7
        """
        study = self.with_settings(**settings)
        conditions = study.reduction.layout.conditions
        names = conditions if over is None else [over] if isinstance(over, str) else over
        labels = [resolve_name(name, conditions, "condition") for name in names]
        runs = select_compared_runs(study._compared_reduction, study.settings)
        result = overall.compare_overall(runs, study._comparison, study.settings, labels)
        return study._export_comparison(result, quantity="overall change")

    def compare_pairs(self, **settings: Any) -> pd.DataFrame:
        """Compare every level with every other, corrected as one family.

        Returns the comparison's columns, in which `baseline` is the first of each pair.

        >>> import vmperf
        >>> vmperf.load("response-time").where(load="idle").compare_pairs().baseline.nunique()
        2
        """
        study = self.with_settings(**settings)
        return study._export_comparison(
            pairs.compare_pairs(study._compared_reduction, study.settings)
        )

    def compare_effects(self, across: str, **settings: Any) -> pd.DataFrame:
        """Test whether the change depends on the label `across`.

        Returns the comparison's columns, with a row for each value but the first. `mean` is that
        value's ratio to the baseline, and `baseline_mean` is the first value's.

        >>> import vmperf
        >>> study = vmperf.load("response-time").where(level="qemu-virtio")
        >>> study.compare_effects("load").query("load == 'loaded-both'").change.round(1).item()
        -45.4
        """
        study = self.with_settings(**settings)
        label = resolve_name(across, study.reduction.layout.conditions, "condition")
        result, first = effects.compare_effects(study._comparison, study.settings, label)
        return study._export_comparison(
            result, quantity="relative change", relative_to=f"{label} {first}"
        )

    def gate(self, max_overhead: float) -> Decision:
        """Decide whether every overhead is under a limit in %: status 0 yes, 1 no, 3 undecided.

        >>> import vmperf
        >>> vmperf.load("vapus").gate(10).status
        3
        """
        return evaluate_gate(self._comparison, self.settings, max_overhead)

    def get_history(self) -> pd.DataFrame:
        """Return a row per series and build, for a study with `history`: see docs/history.md.

        >>> import vmperf
        >>> vmperf.load("nightly-network").get_history().groupby("series").size().to_dict()
        {'ratio': 64, 'value': 128}
        """
        return self._history.get_series()

    def detect_change_points(self, **settings: Any) -> pd.DataFrame:
        """Return a row per change in a history: its build with a range, its size and a verdict.

        Keywords override the study's settings. docs/history.md explains the columns.

        >>> import vmperf
        >>> changes = vmperf.load("nightly-network").detect_change_points()
        >>> changes.query("series == 'ratio'").build.tolist()
        [41]
        """
        return self.with_settings(**settings)._history.detect_change_points()

    def compare_latest_build(self, series: str | None = None) -> pd.DataFrame:
        """Compare each series' latest build with its builds since the last change point.

        `series` is `value` or `ratio`, by default both. docs/history.md explains the columns.

        >>> import vmperf
        >>> vmperf.load("nightly-network").compare_latest_build().series.tolist()
        ['value', 'value', 'ratio']
        """
        return self._history.compare_latest_build(series)

    def gate_latest_build(self, max_overhead: float, series: str | None = None) -> Decision:
        """Decide as `gate` does, for the rows of `compare_latest_build` and a limit in %.

        >>> import vmperf
        >>> vmperf.load("nightly-network").gate_latest_build(20).status
        0
        """
        return self._history.gate_latest_build(max_overhead, series)

    def with_settings(self, **settings: Any) -> "Study":
        """Return the same measurements under other settings, given as keys of the study file.

        >>> import vmperf
        >>> vmperf.load("vapus").with_settings(baseline="virtual").compare().level.tolist()
        ['physical', 'physical']
        """
        updated = self.settings.override(settings)
        changed = {x for x, value in vars(updated).items() if value != vars(self.settings)[x]}
        for name in changed.intersection(_READING_SETTINGS):
            raise InputError(f"'{name}' applies while files are read. Set it in the study file.")
        return self._derive_with_settings(updated, changed) if changed else self

    @cached_property
    def _history(self) -> History:
        return History(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        title = self.settings.title or self.settings.name
        notes = [*filter(None, [self.settings.origin_notice]), *self.notes]
        return make_display(title, self.reduction.runs, self.reduction.layout, notes)

    def __repr__(self) -> str:
        levels = ", ".join(map(str, self.layout.levels))
        return f"<Study {self.settings.title!r}: {self.layout.factor} = {levels}>"
