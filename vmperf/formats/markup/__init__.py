"""Blocks as text, Markdown, wikitext, HTML or LaTeX, and frames as CSV. Labels stay text."""

from collections.abc import Iterable

from vmperf.errors import InputError, format_suggestion
from vmperf.formats.blocks import Block, Picture, Text
from vmperf.formats.markup import html, latex, markdown, mediawiki, text
from vmperf.formats.markup.csv import format_csv, iterate_csv_chunks

__all__ = ["FORMATS", "iterate_csv_chunks", "format_csv", "write_blocks"]

FORMATS = {"text": text, "markdown": markdown, "mediawiki": mediawiki, "html": html, "latex": latex}


def write_blocks(blocks: Iterable[Block | None], format: str) -> str:
    """The blocks, with an empty line between them and a line end after the last.

    A Picture has no file to point to, so its description stands in for it.
    """
    if format not in FORMATS:
        raise InputError(f"There is no format '{format}'. {format_suggestion(format, FORMATS)}")
    parts = (
        FORMATS[format].write_block(_replace_picture(each)) for each in blocks if each is not None
    )
    return "\n".join(f"{part}\n" for part in parts if part)


def _replace_picture(block: Block) -> Block:
    return Text(f"Figure: {block.alt} {block.caption}") if isinstance(block, Picture) else block
