"""Widgets that the explorer's panels share. All text that they take is plain text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any

import ipywidgets as widgets

from vmperf.errors import describe_error


def format_element(tag: str, text: object, css_class: str = "") -> str:
    """Return an HTML element with `text` escaped, or nothing if `text` is empty."""
    return f'<{tag} class="{css_class}">{escape(str(text))}</{tag}>' if text != "" else ""


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def format_row(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(format_row("td", cells) for cells in rows)
    return f"<table><thead>{format_row('th', header)}</thead><tbody>{body}</tbody></table>"


def format_error(error: Exception) -> str:
    return f'<p class="vmperf-error" role="alert">{escape(describe_error(error))}</p>'


def make_box(css_class: str, *children: widgets.Widget) -> widgets.Box:
    return widgets.Box(children).add_class(css_class)


def set_visible(widget: widgets.DOMWidget, is_visible: bool) -> None:
    widget.layout.display = None if is_visible else "none"


def replace_children(box: widgets.Box, children: Sequence[widgets.Widget]) -> None:
    """Close the previous children, which ipywidgets would otherwise keep for the kernel's life."""
    pending, box.children = list(box.children), tuple(children)
    while pending:
        widget = pending.pop()
        pending += getattr(widget, "children", ())
        pending += [getattr(widget, name) for name in ("layout", "style") if widget.has_trait(name)]
        widget.close()


class Listeners:
    """Connects widgets to callbacks, which changes made by the program itself do not trigger."""

    def __init__(self) -> None:
        self._is_suspended = False

    def add_callback(self, widget: widgets.Widget, callback: Callable[[], None]) -> None:
        def handle_change(_: Any) -> None:
            if not self._is_suspended:
                callback()

        widget.observe(handle_change, "value")

    @contextmanager
    def suspend_callbacks(self) -> Iterator[None]:
        was_suspended, self._is_suspended = self._is_suspended, True
        try:
            yield
        finally:
            self._is_suspended = was_suspended


class SelectableTable(widgets.Box):
    """An HTML table under a radio button per row. style.css gives both the same row height."""

    def __init__(self, table_html: str, options: Sequence[tuple[str, Any]]) -> None:
        self.table = widgets.HTML(table_html)
        self.buttons = widgets.RadioButtons(options=options, value=None)
        super().__init__([self.table, self.buttons])
        self.add_class("vmperf-selectable")
