"""Markdown, with GitHub's tables."""

import re
from collections.abc import Iterable, Sequence

from vmperf.formats.blocks import Answer, Block, Heading, Image, Notes, Table, Text, Title
from vmperf.formats.markup.sanitizing import INTERVAL, join_nonempty, sanitize_line

_SPECIAL = re.compile(
    rf"(?P<interval>{INTERVAL}(?![(\[:]))"
    r"|[\\`*\[\]<|$~{}#]|&(?=#?\w+;)"
    r"|(?<![^\W_])_|_(?![^\W_])"  # inside a word, an underscore is not emphasis
    r"|:(?=//)|(?<=www)\."
)
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=>|[-+](?: |$)|--))")


def write_block(block: Block) -> str:
    match block:
        case Title(text, subtitle, origin):
            notice = origin and f"> **{escape_text(origin)}**"
            return join_nonempty(f"# {escape_text(text)}", _format_paragraph(subtitle), notice)
        case Heading(text):
            return f"## {escape_text(text)}"
        case Answer(sentences):
            return join_nonempty(*map(_format_paragraph, sentences))
        case Text(text):
            return _format_paragraph(text)
        case Notes(items):
            return _format_list(items)
        case Table():
            return join_nonempty(
                _format_paragraph(block.caption), _format_grid(block), _format_list(block.notes)
            )
        case Image():
            return join_nonempty(
                f"![{escape_text(block.alt)}]({block.png or block.svg})",
                _format_paragraph(block.caption),
            )
    raise TypeError(f"{block!r} is not a block")


def escape_text(text: str) -> str:
    """Text that shows as typed, anywhere but at the start of a line."""
    return _SPECIAL.sub(_escape_match, sanitize_line(text))


def _escape_match(match: re.Match[str]) -> str:
    return match["interval"] or {"<": "&lt;", "&": "&amp;"}.get(match[0], "\\" + match[0])


def _format_paragraph(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\", escape_text(text))


def _format_list(items: Sequence[str]) -> str:
    return "\n".join(f"- {_format_paragraph(item)}" for item in items)


def _format_grid(table: Table) -> str:
    rule = _format_row("---:" if right else "---" for right in table.numeric)
    header, *rows = (_format_row(map(escape_text, row)) for row in [table.header, *table.rows])
    return "\n".join([header, rule, *rows])


def _format_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
