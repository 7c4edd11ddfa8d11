"""The explorer's root widget: the controls, and the update of every panel from them."""

from functools import partial
from importlib.resources import files
from typing import Any

import ipywidgets as widgets
import pandas as pd

from vmperf.core.labels import format_labels
from vmperf.errors import InputError, format_list
from vmperf.explorer import reproduction
from vmperf.explorer.components import (
    Listeners,
    format_element,
    format_error,
    make_box,
    replace_children,
    set_visible,
)
from vmperf.explorer.details import DetailsPanel
from vmperf.explorer.results import ResultsPanel
from vmperf.explorer.selection import (
    Exclusion,
    Filters,
    Overrides,
    filter_rows,
    list_filter_values,
    list_metrics,
    split_pages,
)
from vmperf.formats.numbers import format_count
from vmperf.report.text_parts import MarkdownText
from vmperf.study.model import Study

_ALL = object()  # the value of a filter that accepts every row
_SELECTION_WARNING = (
    "Choosing a metric, baseline, margin or exclusion after looking at the results weakens the "
    "correction for multiple tests. Confirm what you find with new runs."
)


class Explorer(widgets.VBox):
    """What `explore_study` returns.

    Attributes
    ----------
    study : the study with the chosen settings and exclusions.
    rows : the comparison rows that pass the filters, of all pages.
    python_code, yaml_code : the code and the study.yml lines that reproduce `rows`.

    While an error is displayed, `rows` and both texts are empty.
    """

    def __init__(self, study: Study) -> None:
        if study.settings.factor is None:
            raise InputError("The study has no 'factor', so there is no comparison to explore.")
        self.study = self._initial_study = study
        self.rows, self.python_code, self.yaml_code = pd.DataFrame(), "", ""
        self._stored_settings = reproduction.load_stored_settings(study)
        self._compared_metrics, self._other_metrics = list_metrics(study)
        self._exclusions: list[Exclusion] = []
        self._overrides: Overrides | None = None
        self._paged_filters: Filters = {}
        self._listeners = Listeners()
        self._create_controls()
        self.results = ResultsPanel(self._show_details)
        self.details = DetailsPanel(study, self._add_exclusion)
        self.message, self.code = widgets.HTML(), widgets.HTML()
        self.exclusion_list = make_box("vmperf-exclusions")
        style_sheet = files(__package__).joinpath("style.css").read_text("utf-8")
        title = format_element("h3", study.settings.title or study.settings.name)
        self.origin = widgets.HTML(format_element("p", study.settings.origin_notice))
        super().__init__(
            [
                widgets.HTML(f"<style>{style_sheet}</style>{title}"),
                self.origin.add_class("vmperf-origin"),
                widgets.HTML(MarkdownText(study.settings.description).render("html")),
                make_box("vmperf-controls", self.metric, self.baseline, self.margin),
                widgets.HTML(format_element("p", _SELECTION_WARNING, "vmperf-hint")),
                self._filter_box,
                self.message,
                self.results,
                self.exclusion_list,
                self.details,
                self.results.notes,
                self.code,
            ]
        )
        self.add_class("vmperf-explorer")
        self._update_view()

    def __repr__(self) -> str:
        summary = _count_verdicts(self.rows) if len(self.rows) else "no rows"
        return f"<Explorer, shown when run in JupyterLab. {self.study.settings.name}, {summary}>"

    def _create_controls(self) -> None:
        schema = self.study.schema
        metrics = [(schema.get_title(x), x) for x in self._compared_metrics]
        metrics += [(f"{schema.get_title(x)} (secondary)", x) for x in self._other_metrics]
        self.metric = widgets.Dropdown(description="Metric", options=metrics)
        selected = schema.selection.get(schema.factor, schema.levels)
        levels = [x for x in schema.levels if x in selected or x == schema.baseline]
        options = [(schema.get_title(level), level) for level in levels]
        self.baseline = widgets.Dropdown(description="Baseline", options=options)
        self.margin = widgets.FloatText(schema.margin, description="Margin (% or points)")
        self.filters: dict[str, widgets.Dropdown] = {}
        self.page = widgets.Dropdown(description="Rows")
        self._filter_box = make_box("vmperf-controls")
        for control in (self.metric, self.baseline, self.margin, self.page):
            self._listeners.add_callback(control, self._update_view)

    def _update_view(self) -> None:
        """Recompute from the controls. After an error, nothing of the previous view remains."""
        self.add_class("vmperf-busy")
        try:
            with self._listeners.suspend_callbacks():
                self._show_selection()
        except Exception as error:  # Jupyter would write it to a log that nobody sees
            self.rows, self.python_code, self.yaml_code = pd.DataFrame(), "", ""
            self.message.value, self.code.value = format_error(error), ""
            self.results.clear_rows()
            set_visible(self.page, False)
        self._show_details()
        self.remove_class("vmperf-busy")

    def _show_selection(self) -> None:
        overrides = self._get_overrides()
        if overrides != self._overrides:
            study = overrides.apply_to_study(self.study, self._initial_study.settings)
            self._comparison, self.study, self._overrides = study.compare(), study, overrides
        # A cell whose runs all failed has a placeholder metric, and belongs to every view.
        known = {*self._compared_metrics, *self._other_metrics}
        placeholders = [x for x in self._comparison["metric"].unique() if x not in known]
        filters = {"metric": [self.metric.value, *placeholders]}
        filters |= self._update_filters(filter_rows(self._comparison, filters))
        self.rows = filter_rows(self._comparison, filters)
        if self.rows.empty:
            labels = {name: format_list(values) or "(none)" for name, values in filters.items()}
            raise InputError(f"No row has {format_labels(labels)}. Change a filter or the metric.")
        self.python_code = reproduction.format_python(
            self._initial_study, self._stored_settings, overrides, filters
        )
        if self.rows["change"].notna().any():
            self.python_code += "vmperf.plot.changes(rows)\n"
        self.yaml_code = reproduction.format_yaml(self.study, self._stored_settings)
        self.code.value = "".join(
            format_element("h4", title) + format_element("pre", text, css_class)
            for title, text, css_class in [
                ("Reproduce in Python", self.python_code, "vmperf-python"),
                ("Reproduce in study.yml", self.yaml_code, "vmperf-yaml"),
            ]
        )
        page = self._update_pages(filters)
        self.results.show_rows(self.rows.take(page), self.study.schema)
        self.message.value = format_element("p", self._summarize_rows())

    def _get_overrides(self) -> Overrides:
        settings = {"baseline": self.baseline.value, "margin": self.margin.value}
        if self.metric.value in self._other_metrics:
            settings["metrics"] = [self.metric.value]
        return Overrides(settings, tuple(self._exclusions))

    def _update_filters(self, rows: pd.DataFrame) -> Filters:
        """Offer the values in `rows`, reset the filters whose value is absent, return the rest."""
        schema, filters, visible = self.study.schema, {}, []
        for name, values in list_filter_values(rows, self.study).items():
            if name not in self.filters:
                title = schema.get_title(schema.factor if name == "level" else name)
                # MathJax typesets a description, except between escaped delimiters.
                self.filters[name] = widgets.Dropdown(description=title.replace("$", r"\$"))
                self._listeners.add_callback(self.filters[name], self._update_view)
            control = self.filters[name]
            value = control.value if control.options and control.value in values else _ALL
            options = (("all", _ALL), *((schema.get_title(x) or "(none)", x) for x in values))
            if control.options != options:
                control.options = options
                control.index = 0 if value is _ALL else 1 + values.index(value)
            if value is not _ALL:
                filters[name] = [] if value is None else [value]
            if len(values) > 1 or value is not _ALL:
                visible.append(control)
        self._filter_box.children = (*visible, self.page)
        return filters

    def _update_pages(self, filters: Filters) -> range:
        """Return the positions of the page's rows. Other filters restart at the first page."""
        options = tuple(
            (f"{page.start + 1:,} to {page.stop:,} of {len(self.rows):,}", page)
            for page in split_pages(self.rows, self.study.schema.conditions)
        )
        if options != self.page.options or filters != self._paged_filters:
            self.page.options, self._paged_filters = options, filters
            self.page.index = 0
        set_visible(self.page, len(options) > 1)
        return self.page.value

    def _summarize_rows(self) -> str:
        paging = f" Figure and table show rows {self.page.label}." * (len(self.page.options) > 1)
        return (
            f"{_count_verdicts(self.rows)}.{paging} The correction covers the whole comparison "
            f"({format_count(len(self._comparison), 'row')}), whatever the filters. "
            "Click a table row to see its runs."
        )

    def _show_details(self) -> None:
        self.details.show_row(self.study, self.results.selected_row)

    def _add_exclusion(self, exclusion: Exclusion) -> None:
        self._set_exclusions([*self._exclusions, exclusion])

    def _remove_exclusion(self, exclusion: Exclusion, _: Any) -> None:
        self._set_exclusions([each for each in self._exclusions if each is not exclusion])

    def _set_exclusions(self, exclusions: list[Exclusion]) -> None:
        self._exclusions, entries = exclusions, []
        for each in exclusions:
            button = widgets.Button(description="Undo")
            button.on_click(partial(self._remove_exclusion, each))
            labels = {
                x: format_list(y) if isinstance(y, list) else y for x, y in each.labels.items()
            }
            text = format_element("p", f"Excluded {format_labels(labels)}: {each.reason}")
            entries.append(widgets.HBox([button, widgets.HTML(text)]))
        replace_children(self.exclusion_list, entries)
        self._update_view()


def _count_verdicts(rows: pd.DataFrame) -> str:
    counts = (f"{count:,} {verdict}" for verdict, count in rows["verdict"].value_counts().items())
    return f"{format_count(len(rows), 'row')}: {', '.join(counts)}"
