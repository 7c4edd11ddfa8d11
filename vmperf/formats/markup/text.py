"""Plain text for a terminal."""

import textwrap
from collections.abc import Sequence
from types import ModuleType

from vmperf.formats.blocks import Answer, Block, Heading, Image, Notes, Table, Text, Title
from vmperf.formats.markup.sanitizing import join_nonempty, sanitize_line

WIDTH = 100
_UNBREAKABLE_EQUALS = "\xa0=\xa0"  # keeps `n = 6` on one line


def write_block(block: Block) -> str:
    match block:
        case Title(text, subtitle, origin):
            return join_nonempty(*map(_wrap_text, [text, subtitle, origin]), separator="\n")
        case Heading(text) | Text(text):
            return _wrap_text(text)
        case Answer(sentences):
            return join_nonempty(*map(_wrap_text, sentences), separator="\n")
        case Notes(items):
            return _format_list(items)
        case Table():
            return join_nonempty(
                join_nonempty(_wrap_text(block.caption), _format_grid(block), separator="\n"),
                _format_list(block.notes),
            )
        case Image():
            return _wrap_text(f"Figure: {block.alt} {block.caption}")
    raise TypeError(f"{block!r} is not a block")


def measure_width(line: str) -> int:
    """Return the terminal columns of a line without control characters."""
    return len(line) if line.isascii() else int(_import_wcwidth().wcswidth(line))


def measure_columns(table: Table) -> list[int]:
    """Return the width of each column in characters."""
    columns = zip(table.header, *table.rows, strict=True)
    return [max(measure_width(sanitize_line(cell)) for cell in set(column)) for column in columns]


def fits_width(table: Table, reserved: int) -> bool:
    return sum(width + 2 for width in measure_columns(table)) - 2 + reserved <= WIDTH


def _import_wcwidth() -> ModuleType:
    import wcwidth  # slow to import, and ASCII text does not need it

    return wcwidth


def _wrap_text(text: str, first: str = "") -> str:
    # wcwidth counts wide characters, but also breaks a path at its slashes.
    lines = (textwrap.wrap if text.isascii() else _import_wcwidth().wrap)(
        sanitize_line(text).replace(" = ", _UNBREAKABLE_EQUALS),
        WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_on_hyphens=False,  # a minus sign must stay with its number
    )
    return "\n".join(lines).replace(_UNBREAKABLE_EQUALS, " = ")


def _format_list(items: Sequence[str]) -> str:
    return join_nonempty(*(_wrap_text(item, "- ") for item in items), separator="\n")


def _format_grid(table: Table) -> str:
    rows = [table.header, *table.rows]
    columns = map(_align_cells, zip(*rows, strict=True), table.numeric)
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _align_cells(column: Sequence[str], right: bool) -> list[str]:
    cells = [sanitize_line(cell) for cell in column]
    widths = [measure_width(cell) for cell in cells]
    widest = max(widths)
    gaps = (" " * (widest - width) for width in widths)
    return [gap + cell if right else cell + gap for cell, gap in zip(cells, gaps, strict=True)]
