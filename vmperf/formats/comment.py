"""Keep a Markdown decision small enough for a pull request comment."""

from collections.abc import Sequence
from dataclasses import replace

from vmperf.formats import markup
from vmperf.formats.blocks import Block, Notes, Table

MAX_ROWS = 100
MAX_REASONS = 20
# GitHub refuses more than 65,536 characters. The remainder is for text that a job adds.
_MAX_BYTES = 60_000
_MAX_NOTE_CHARACTERS = 600
_TRUNCATION_NOTICE = "\n\nThe rest is omitted to fit a comment. --format text or csv has all.\n"


def format_comment(blocks: Sequence[Block]) -> str:
    """Return `blocks` as Markdown. If that is too long, shorten the notes, then omit the end."""
    text = markup.write_blocks(blocks, "markdown")
    if len(text.encode()) > _MAX_BYTES:
        text = markup.write_blocks(map(_shorten_notes, blocks), "markdown")
    if len(data := text.encode()) <= _MAX_BYTES:
        return text
    return data[:_MAX_BYTES].decode(errors="ignore").rpartition("\n")[0] + _TRUNCATION_NOTICE


def _shorten_notes(block: Block) -> Block:
    def shorten(notes: Sequence[str]) -> list[str]:
        limit = _MAX_NOTE_CHARACTERS
        return [note if len(note) <= limit else f"{note[:limit]}…" for note in notes]

    if isinstance(block, Table):
        return replace(block, notes=shorten(block.notes))
    return Notes(shorten(block.items)) if isinstance(block, Notes) else block
