"""LaTeX, with tables that need only the package booktabs."""

import re
from collections.abc import Iterable, Sequence

from vmperf.formats.blocks import Answer, Block, Heading, Image, Notes, Table, Text, Title
from vmperf.formats.markup.sanitizing import join_nonempty, sanitize_line
from vmperf.formats.markup.text import measure_columns

WIDTH = 80  # the characters of a table that fit the text width of the class `article`
_CHARACTER_POINTS = 4.3  # the width of a digit at \footnotesize
_MIN_WRAPPED_WIDTH = 20
_MAX_LINES_PER_FLOAT = 40  # a float cannot break across pages
_REPLACEMENTS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After `\\`, these would be read as its optional argument or its starred form.
    **{character: f"{{{character}}}" for character in "[*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "\u03bc": r"\textmu{}",
}
_TRANSLATION = str.maketrans(_REPLACEMENTS)
_LIGATURE = re.compile(r"([-',])(?=\1)")
_MINUS_SIGN = re.compile(r"(?<![\w-])-(?=\d)")


def write_block(block: Block) -> str:
    match block:
        case Title(text, subtitle, origin):
            return join_nonempty(write_block(Heading(text)), *map(escape_text, [subtitle, origin]))
        case Heading(text):
            return rf"\subsection*{{{escape_text(text)}}}"
        case Answer(lines) | Notes(lines):
            return join_nonempty(*map(escape_text, lines))
        case Text(text):
            return escape_text(text)
        case Table():
            return _format_table(block)
        case Image():
            return escape_text(f"Figure: {block.alt} {block.caption}")
    raise TypeError(f"{block!r} is not a block")


def escape_text(text: str) -> str:
    """Return LaTeX that typesets `text` as typed, with a minus sign before a negative number."""
    escaped = _LIGATURE.sub(r"\1{}", sanitize_line(text).translate(_TRANSLATION))
    return _MINUS_SIGN.sub("$-$", escaped)


def fits_width(table: Table, reserved: int) -> bool:
    return _measure_excess(_allocate_widths(table, reserved), reserved) <= 0


def _measure_excess(widths: list[int], reserved: int) -> int:
    return sum(width + 2 for width in widths) - 2 + reserved - WIDTH


def _allocate_widths(table: Table, reserved: int = 0) -> list[int]:
    """Return the column widths in characters, with text columns wrapped as far as needed."""
    widths = measure_columns(table)
    for index in sorted(range(len(widths)), key=widths.__getitem__, reverse=True):
        if not table.numeric[index] and (excess := _measure_excess(widths, reserved)) > 0:
            words = (word for row in (table.header, *table.rows) for word in row[index].split())
            minimum = max([_MIN_WRAPPED_WIDTH, *(len(word) + 2 for word in words)])
            widths[index] = min(widths[index], max(widths[index] - excess, minimum))
    return widths


def _format_table(table: Table) -> str:
    widths = list(zip(_allocate_widths(table), measure_columns(table), strict=True))
    specifiers = [
        f"p{{{width * _CHARACTER_POINTS:.0f}pt}}" if width < full else "r" if is_numeric else "l"
        for (width, full), is_numeric in zip(widths, table.numeric, strict=True)
    ]
    line_count = max(full // width + 1 if width < full else 1 for width, full in widths)
    row_count = max(_MAX_LINES_PER_FLOAT // line_count, 1)
    starts = range(0, max(len(table.rows), 1), row_count)
    return join_nonempty(
        *(
            _format_float(
                table.header,
                specifiers,
                table.caption + (" (continued)" if start else ""),
                table.rows[start : start + row_count],
                table.notes if start == starts[-1] else (),
            )
            for start in starts
        )
    )


def _format_float(
    header: Sequence[str],
    specifiers: list[str],
    caption: str,
    rows: Iterable[Sequence[str]],
    notes: Sequence[str],
) -> str:
    def format_row(cells: Sequence[str]) -> str:
        # \raggedright redefines \\, hence \tabularnewline.
        prefixes = (r"\raggedright " if x.startswith("p") else "" for x in specifiers)
        texts = (prefix + escape_text(cell) for prefix, cell in zip(prefixes, cells, strict=True))
        return " & ".join(texts) + (r" \tabularnewline" if specifiers[-1][0] == "p" else r" \\")

    alignment = "".join(specifiers)
    return join_nonempty(
        r"\begin{table}[!htbp]",
        caption and rf"\caption{{{escape_text(caption)}}}",
        r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        r"\toprule",
        format_row(header),
        r"\midrule",
        *map(format_row, rows),
        r"\bottomrule",
        r"\end{tabular}\par",
        *(rf"\smallskip{{\raggedright {escape_text(note)}\par}}" for note in notes),
        r"\end{table}",
        separator="\n",
    )
