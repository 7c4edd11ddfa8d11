"""Parse other libraries' HTML, such as a DataFrame's, into table and text blocks."""

import re

from bs4 import BeautifulSoup, Tag

from vmperf.formats.blocks import Block, Table, Text

_BREAK_MARKER, _TABLE_MARKER = "\x00", "\x01"
_BLOCK_TAGS = ["p", "div", "li", "br", "pre", "h1", "h2", "h3", "h4", "h5", "h6"]
_NUMBER = re.compile(r"[-+\u2212<]?[\d.,]+(e[-+]?\d+)?%?|-?inf|nan|<NA>|None|", re.IGNORECASE)


def parse_html_blocks(html: str) -> list[Block]:
    soup = BeautifulSoup(f"<div>{html.replace(_TABLE_MARKER, '')}</div>", "html.parser")
    for hidden in soup.find_all(["script", "style"]):
        hidden.decompose()
    tables = []
    while isinstance(table := soup.find("table"), Tag):
        tables.append(_parse_table(table))
        table.replace_with(_TABLE_MARKER)
    for paragraph in soup.find_all(_BLOCK_TAGS):
        paragraph.insert_before(_BREAK_MARKER)
        paragraph.insert_after(_BREAK_MARKER)
    blocks: list[Block] = []
    for between, following in zip(
        soup.get_text().split(_TABLE_MARKER), [*tables, None], strict=False
    ):
        blocks += [
            Text(" ".join(text.split())) for text in between.split(_BREAK_MARKER) if text.strip()
        ]
        blocks += [following] if following else []
    return blocks


def _parse_table(table: Tag) -> Table | None:
    rows = table.find_all("tr")
    grid = _build_cell_grid(rows)
    if not any(grid):
        return None
    header_count = sum(row.find_parent("thead") is not None for row in rows) or int(not rows[0].td)
    # The levels of a frame's columns, and the names of its index, become one header.
    columns = list(zip(*grid, strict=True))
    header = [" ".join(filter(None, column[:header_count])) for column in columns]
    numeric = [all(map(_NUMBER.fullmatch, column[header_count:])) for column in columns]
    return Table(
        _get_text(table.caption) if table.caption else "", header, grid[header_count:], numeric
    )


def _build_cell_grid(rows: list[Tag]) -> list[list[str]]:
    """Return the text at each row and column, repeated across `rowspan` and `colspan`."""
    cells: list[dict[int, str]] = [{} for _ in rows]
    for row_index, row in enumerate(rows):
        column_index = 0
        for cell in row.find_all(["th", "td"], recursive=False):
            while column_index in cells[row_index]:
                column_index += 1
            columns = range(column_index, column_index + _get_span(cell, "colspan"))
            for covered in cells[row_index : row_index + _get_span(cell, "rowspan")]:
                covered.update(dict.fromkeys(columns, _get_text(cell)))
    width = max((max(row, default=-1) + 1 for row in cells), default=0)
    return [[row.get(column, "") for column in range(width)] for row in cells]


def _get_span(cell: Tag, attribute: str) -> int:
    value = str(cell.get(attribute, ""))
    return max(int(value), 1) if value.isdecimal() else 1


def _get_text(tag: Tag) -> str:
    return " ".join(tag.get_text().split())
