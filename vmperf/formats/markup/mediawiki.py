"""MediaWiki's wikitext."""

import re
from collections.abc import Iterable, Sequence

from vmperf.formats.blocks import Answer, Block, Heading, Image, Notes, Table, Text, Title
from vmperf.formats.markup.sanitizing import INTERVAL, join_nonempty, sanitize_line

# Numeric entities, because <nowiki> would still decode a label such as &lt;.
_SPECIAL = re.compile(
    rf"(?P<interval>{INTERVAL})"
    r"|[&<>\[\]{}|]"
    r"|(?<!\w)'|'(?!\w)|(?P<twice>[!~_])(?=(?P=twice))"
    r"|(?<=[A-Za-z]):(?=\S)|(?:(?<=ISBN)|(?<=PMID)|(?<=RFC)) "  # links without brackets
    r"|^[*#:;=]|^-(?=---)|=$"
)


def write_block(block: Block) -> str:
    match block:
        case Title(text, subtitle, origin):
            notice = origin and f"'''{escape_text(origin)}'''"
            return join_nonempty(f"= {escape_text(text)} =", escape_text(subtitle), notice)
        case Heading(text):
            return f"== {escape_text(text)} =="
        case Answer(sentences):
            return join_nonempty(*map(escape_text, sentences))
        case Text(text):
            return escape_text(text)
        case Notes(items):
            return _format_list(items)
        case Table():
            header, *rows = ([*map(escape_text, row)] for row in [block.header, *block.rows])
            table = format_grid(escape_text(block.caption), header, rows, block.numeric)
            return join_nonempty(table, _format_list(block.notes))
        case Image(wiki_name=""):
            return escape_text(f"Figure, in the HTML report only: {block.alt} {block.caption}")
        case Image():
            options = f"thumb|none|800px|alt={_escape_file_option(block.alt)}"
            options = join_nonempty(options, _escape_file_option(block.caption), separator="|")
            return f"[[File:{block.wiki_name}|{options}]]"
    raise TypeError(f"{block!r} is not a block")


def escape_text(text: str) -> str:
    """Text that shows as typed."""
    return _SPECIAL.sub(
        lambda match: match["interval"] or _encode_entity(match), sanitize_line(text)
    )


def format_grid(
    caption: str, header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[bool]
) -> str:
    """A table of cells that are wikitext already."""
    lines = ['{| class="wikitable"', *([f"|+ {caption}"] if caption else [])]
    # The space matters: "|-3.2" would start a row, and "|+3.2" a caption.
    lines += ["|-", *(f"! {cell}".rstrip() for cell in header)]
    for row in rows:
        lines += ["|-", *(f"| {cell}".rstrip() for cell in map(_align_cell, row, numeric))]
    return "\n".join([*lines, "|}"])


def _align_cell(cell: str, is_numeric: bool) -> str:
    nowrap = "; white-space:nowrap" if " " in cell else ""
    return f'style="text-align:right{nowrap}" | {cell}' if is_numeric and cell else cell


def _encode_entity(match: re.Match[str]) -> str:
    return f"&#{ord(match[0])};"


def _escape_file_option(text: str) -> str:
    """Text inside [[File:...]], where a bracket ends the link and a word like `left` moves it."""
    return re.sub(r"[\[\]=]|^\w(?=\S*( \d\S*)?$|.*\d ?px$)", _encode_entity, escape_text(text))


def _format_list(items: Sequence[str]) -> str:
    return "\n".join(f"* {escape_text(item)}" for item in items)
