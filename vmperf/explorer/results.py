"""The figure and the table of one page of comparison rows."""

import io
from collections.abc import Callable
from functools import partial

import ipywidgets as widgets
import pandas as pd
from bs4 import BeautifulSoup
from matplotlib import rc_context

from vmperf import plot
from vmperf.core.schema import FrameSchema
from vmperf.errors import InputError
from vmperf.explorer.components import (
    Listeners,
    SelectableTable,
    format_element,
    make_box,
    replace_children,
    set_visible,
)
from vmperf.explorer.provenance import Record
from vmperf.formats.columns import DEFAULT_COLUMNS
from vmperf.formats.images import use_drawing_style
from vmperf.formats.labels import format_condition
from vmperf.formats.rendering import render

_INDEX_COLUMN = "@index"
_INVALID_XML_BYTES = bytes(x for x in range(32) if x not in b"\t\n\r")


def describe_row(row: Record, schema: FrameSchema) -> str:
    """Return a row's metric, levels and conditions, which no other row shares."""
    metric, level, baseline = (schema.get_title(row[x]) for x in ("metric", "level", "baseline"))
    labels = {name: row[name] for name in ("tool", *schema.conditions) if name in row}
    parts = [f"{metric}: {level} against {baseline}", format_condition(labels, schema)]
    return ", ".join(filter(None, parts))


class ResultsPanel(widgets.VBox):
    """Calls `on_select` when `selected_row` changes. The caller positions `notes`."""

    def __init__(self, on_select: Callable[[], None]) -> None:
        self.figure = widgets.Image(format="svg+xml").add_class("vmperf-figure")
        self.figure_message = widgets.HTML()
        self.notes = widgets.HTML().add_class("vmperf-notes")
        self.tables: list[SelectableTable] = []
        self.selected_row: Record | None = None
        self._records: list[Record] = []
        self._content = make_box("vmperf-comparison")
        self._on_select, self._listeners = on_select, Listeners()
        super().__init__([self.figure, self.figure_message, self._content])

    def clear_rows(self) -> None:
        set_visible(self.figure, False)
        self.figure.value, self.figure_message.value, self.notes.value = b"", "", ""
        self.tables, self.selected_row = [], None
        replace_children(self._content, [])

    def show_rows(self, rows: pd.DataFrame, schema: FrameSchema) -> None:
        """Replace the content. The selected row stays selected if it is among `rows`."""
        previous = self.selected_row and self._get_key(self.selected_row, schema)
        self._records, self.selected_row = list(rows.to_dict("records")), None
        self._show_tables(rows, schema)
        self._show_figure(rows)
        for table in self.tables:
            for _, index in table.buttons.options:
                if self._get_key(self._records[index], schema) == previous:
                    self.selected_row = self._records[index]
                    with self._listeners.suspend_callbacks():
                        table.buttons.value = index

    @staticmethod
    def _get_key(row: Record, schema: FrameSchema) -> list[str]:
        return [str(row.get(x)) for x in ("tool", *schema.conditions, "metric", "unit", "level")]

    def _show_figure(self, rows: pd.DataFrame) -> None:
        file, message = io.BytesIO(), ""
        try:
            figure = plot.changes(rows)
        except InputError as error:  # no row has an estimate; the table gives the causes
            message = f"No figure: {error}"
        else:
            # SVG whose text the browser draws takes a third of the time of PNG.
            with use_drawing_style(), rc_context({"svg.fonttype": "none"}):
                figure.savefig(file, format="svg", metadata={"Date": None})
        self.figure.value = file.getvalue().translate(None, _INVALID_XML_BYTES)
        self.figure_message.value = format_element("p", message)
        set_visible(self.figure, not message)

    def _show_tables(self, rows: pd.DataFrame, schema: FrameSchema) -> None:
        # `render` groups and omits rows, so a temporary column maps its rows to the frame's.
        indexed = rows.assign(**{_INDEX_COLUMN: range(len(rows))})
        html = render(indexed, "html", columns=[*DEFAULT_COLUMNS, _INDEX_COLUMN])
        document = BeautifulSoup(html, "html.parser")
        children, self.tables = [], []
        for container in document.select("div.table"):
            table = container.find_all("table")[0].extract()
            header, *body = (row.find_all(["th", "td"]) for row in table.find_all("tr"))
            column = [cell.text for cell in header].index(_INDEX_COLUMN)
            header[column].extract()
            indexes = [int(cells[column].extract().text) for cells in body]
            options = [(describe_row(self._records[x], schema), x) for x in indexes]
            self.tables.append(selectable := SelectableTable(str(table), options))
            self._listeners.add_callback(selectable.buttons, partial(self._select_row, selectable))
            caption, footnotes = (
                widgets.HTML("".join(map(str, container.select(selector))))
                for selector in (".caption", ".notes")
            )
            children += [caption, selectable, footnotes.add_class("vmperf-footnotes")]
            container.extract()
        replace_children(self._content, children)
        self.notes.value = str(document)

    def _select_row(self, table: SelectableTable) -> None:
        with self._listeners.suspend_callbacks():
            for other in self.tables:
                if other is not table:
                    other.buttons.value = None
        index = table.buttons.value
        self.selected_row = None if index is None else self._records[index]
        self._on_select()
