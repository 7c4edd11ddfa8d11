"""The panel for one comparison row: its runs, diagnostics and raw files, and the exclusion form."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd

from vmperf.errors import InputError
from vmperf.explorer import provenance
from vmperf.explorer.components import (
    Listeners,
    SelectableTable,
    format_element,
    format_error,
    format_table,
    make_box,
    replace_children,
    set_visible,
)
from vmperf.explorer.provenance import Record, Run
from vmperf.explorer.results import describe_row
from vmperf.explorer.selection import Exclusion
from vmperf.formats import numbers
from vmperf.study.model import Study

_MAX_DIAGNOSTICS = 50
_MAX_RUNS_PER_LEVEL = 500


class DetailsPanel(widgets.VBox):
    """Calls `on_exclude` with each exclusion that the user submits."""

    def __init__(self, study: Study, on_exclude: Callable[[Exclusion], None]) -> None:
        self._study, self._on_exclude, self._listeners = study, on_exclude, Listeners()
        self.heading, self.diagnostics = widgets.HTML(), widgets.HTML()
        self.message, self.raw_text = widgets.HTML(), widgets.HTML()
        self.file = widgets.Dropdown(description="Raw file")
        self.reason = widgets.Text(description="Reason", placeholder="such as: a backup ran")
        self.exclude_button = widgets.Button(description="Exclude this run")
        self._runs_box = make_box("vmperf-runs")
        self._run_box = make_box(
            "vmperf-run",
            make_box("vmperf-controls", self.reason, self.exclude_button),
            self.message,
            self.file,
            self.raw_text,
        )
        self._columns = make_box("vmperf-columns", self._runs_box, self._run_box)
        super().__init__([self.heading, self._columns, self.diagnostics])
        self.add_class("vmperf-details")
        self._listeners.add_callback(self.file, self._show_file)
        self.exclude_button.on_click(self._submit_exclusion)

    def show_row(self, study: Study, row: Record | None) -> None:
        """Show the details of `row`, or hide the panel if it is None."""
        self._study, self.diagnostics.value = study, ""
        set_visible(self, row is not None)
        set_visible(self._columns, False)
        if row is None:
            return
        suffix = numbers.format_origin_suffix({study.settings.origin})
        title = f"Runs of {describe_row(row, study.schema)}{suffix}"
        self.heading.value = format_element("h4", title)
        try:
            diagnostics = provenance.select_diagnostics(study, row)
            self.diagnostics.value = _format_diagnostics(diagnostics)
            self._show_runs(provenance.list_runs(study, row, diagnostics), row["unit"])
        except Exception as error:  # Jupyter would write it to a log that nobody sees
            self.diagnostics.value = format_error(error)

    def _show_runs(self, runs: list[Run], unit: str) -> None:
        schema = self._study.schema
        by_level: dict[str, list[Run]] = {}
        for run in runs:
            by_level.setdefault(schema.get_title(run.labels.get(schema.factor)), []).append(run)
        shown = [(x, run) for x, group in by_level.items() for run in group[:_MAX_RUNS_PER_LEVEL]]
        cells = [
            (
                level,
                str(run.labels.get("run", "")),
                "failed" if run.value is None else numbers.format_number(run.value),
            )
            for level, run in shown
        ]
        self._runs = [run for _, run in shown]
        header = [schema.get_title(schema.factor), "run", numbers.format_metric("value", unit)]
        options = [(", ".join(each), index) for index, each in enumerate(cells)]
        self.run_table = SelectableTable(format_table(header, cells), options)
        replace_children(self._runs_box, [self.run_table])
        if len(shown) < len(runs):
            self.heading.value += format_element("p", f"{len(shown):,} of {len(runs):,} runs.")
        if runs:
            self.run_table.buttons.value = 0
            self._listeners.add_callback(self.run_table.buttons, self._show_run)
            self._show_run()
            set_visible(self._columns, True)

    def _get_run(self) -> Run:
        return self._runs[self.run_table.buttons.value]

    def _show_run(self) -> None:
        self.message.value = ""
        paths = []
        try:
            if self._study.inputs:
                paths = provenance.list_files(self._study, self._get_run())
        except InputError as error:
            self.message.value = format_error(error)
        directory = self._study.settings.directory.resolve()
        with self._listeners.suspend_callbacks():
            self.file.options = [(os.path.relpath(path, directory), path) for path in paths]
            self.file.index = 0 if paths else None
        self._show_file()

    def _show_file(self) -> None:
        path: Path | None = self.file.value
        text, notice = "", "This run has no raw file."
        if path:
            text, notice = provenance.read_preview(path, self._study.settings.read_options)
        # Diagnostics refer to line numbers.
        lines = enumerate(text.removesuffix("\n").split("\n") if text else (), 1)
        numbered = "\n".join(f"{number:4}  {line.expandtabs()}" for number, line in lines)
        self.raw_text.value = format_element("p", notice) + format_element("pre", numbered)

    def _submit_exclusion(self, _: Any) -> None:
        try:
            if not (reason := self.reason.value.strip()):
                raise InputError("Enter a reason: tables show it wherever the run is missing.")
            labels = provenance.identify_run(self._study, self._get_run())
        except InputError as error:
            self.message.value = format_error(error)
            return
        self.reason.value = ""
        self._on_exclude(Exclusion(reason, labels))


def _format_diagnostics(diagnostics: pd.DataFrame) -> str:
    if diagnostics.empty:
        return format_element("p", "No diagnostic applies to this row.")
    diagnostics = diagnostics.drop_duplicates(["severity", "message", "source", "line"])
    order = {name: rank for rank, name in enumerate(["invalid", "incomplete", "warning", "info"])}
    shown = diagnostics.sort_values("severity", key=lambda x: x.map(order), kind="stable")
    rows = [
        (each["severity"], each["message"], each["source"], numbers.format_label(each["line"]))
        for each in shown.head(_MAX_DIAGNOSTICS).to_dict("records")
    ]
    count = f" ({len(rows)} of {len(diagnostics):,})" * (len(rows) < len(diagnostics))
    header = ["severity", "message", "file", "line"][: 4 if diagnostics["source"].any() else 2]
    table = format_table(header, [row[: len(header)] for row in rows])
    return format_element("h4", f"Diagnostics{count}") + table
