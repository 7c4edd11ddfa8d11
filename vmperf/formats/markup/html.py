"""HTML fragments. They need no style sheet, but a report's gives them their looks."""

import html
from collections.abc import Sequence

from vmperf.formats.blocks import Answer, Block, Heading, Image, Notes, Table, Text, Title
from vmperf.formats.markup.sanitizing import join_nonempty, sanitize_line

_NUMERIC = {"th": "text-align:right", "td": "text-align:right;white-space:nowrap"}


def write_block(block: Block) -> str:
    match block:
        case Title(text, subtitle, origin):
            notice = origin and f'<p class="origin"><strong>{escape_text(origin)}</strong></p>'
            return join_nonempty(
                _format_element("h1", text),
                _format_element("p", subtitle, ' class="subtitle"'),
                notice,
                separator="\n",
            )
        case Heading(text):
            return _format_element("h2", text)
        case Answer(sentences):
            return _enclose_parts(
                '<div class="answer">', [_format_element("p", s) for s in sentences], "</div>"
            )
        case Text(text):
            return _format_element("p", text)
        case Notes(items):
            return _format_list(items)
        case Table():
            return _format_table(block)
        case Image():
            return _format_figure(block)
    raise TypeError(f"{block!r} is not a block")


def escape_text(text: str) -> str:
    """Text that shows as typed, also in an attribute with double quotes."""
    return html.escape(sanitize_line(text), quote=False).replace('"', "&quot;")


def wrap_in_scroll_box(content: str) -> str:
    """A box in which wide content scrolls, so that the page need not."""
    return f'<div class="scroll" tabindex="0" style="overflow-x:auto">\n{content}\n</div>'


def _format_element(name: str, text: str, attributes: str = "") -> str:
    return text and f"<{name}{attributes}>{escape_text(text)}</{name}>"


def _enclose_parts(start: str, parts: Sequence[str], end: str) -> str:
    return join_nonempty(start, *parts, end, separator="\n") if any(parts) else ""


def _format_list(items: Sequence[str]) -> str:
    return _enclose_parts(
        '<ul class="notes">', [_format_element("li", item) for item in items], "</ul>"
    )


def _format_table(table: Table) -> str:
    def format_row(tag: str, cells: Sequence[str]) -> str:
        styles = (_NUMERIC[tag] if flag else "text-align:left" for flag in table.numeric)
        pairs = zip(cells, styles, strict=True)
        elements = (f'<{tag} style="{style}">{escape_text(cell)}</{tag}>' for cell, style in pairs)
        return f"<tr>{''.join(elements)}</tr>"

    head = f"<table>\n<thead>{format_row('th', table.header)}</thead>\n<tbody>"
    grid = "\n".join(
        [head, *(format_row("td", cells) for cells in table.rows), "</tbody>\n</table>"]
    )
    # The caption stays outside the box, so that it wraps and does not scroll away.
    parts = [
        _format_element("p", table.caption, ' class="caption"'),
        wrap_in_scroll_box(grid),
        _format_list(table.notes),
    ]
    return _enclose_parts('<div class="table">', parts, "</div>")


def _format_figure(image: Image) -> str:
    files = {
        kind: escape_text(url) for kind, url in [("SVG", image.svg), ("PNG", image.png)] if url
    }
    links = " ".join(f'<a href="{url}">{kind}</a>' for kind, url in files.items())
    source, alt, caption = map(escape_text, (image.svg or image.png, image.alt, image.caption))
    return (
        f'<figure>\n<img src="{source}" alt="{alt}">\n'
        f'<figcaption>{caption} <span class="files">{links}</span></figcaption>\n'
        "</figure>"
    )
