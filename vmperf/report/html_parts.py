"""The parts of a page as a report's HTML, whose tables and figures have controls."""

import base64
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import jinja2
from markupsafe import Markup

from vmperf.formats.blocks import Answer, Block, Image, Table
from vmperf.formats.markup import write_blocks
from vmperf.formats.markup.csv import format_csv_rows
from vmperf.formats.markup.html import escape_text
from vmperf.formats.markup.sanitizing import INTERVAL, sanitize_line
from vmperf.report.names import make_unique_name
from vmperf.report.outputs import Part
from vmperf.report.provenance import GENERATOR_TAG

_VERDICT = re.compile(
    r"\b(better|worse|higher|lower|equivalent|inconclusive|invalid|too few runs|no spread"
    r"|no baseline|not measured)\b(, within margin)?"
)
_VERDICT_SPAN = r'<span data-verdict="\1">\g<0></span>'
_INTERVAL = re.compile(INTERVAL)
_INTERVAL_SPAN = r'<span class="interval">\g<0></span>'
# All text is escaped by then, so this matches only headings.
_SECTION_HEADING = re.compile(r"<h2>(.*?)</h2>", re.DOTALL)


def render_html_parts(parts: Sequence[Part], files: Mapping[str, bytes]) -> str:
    """Return the HTML of `parts`. `files` has the PNG of each `Image`, by its path."""
    return "\n".join(_render_part(part, files) for part in parts)


def add_section_anchors(content: str) -> tuple[str, dict[str, str]]:
    """Return `content` with an id on each `h2`, and each heading's plain text by its id."""
    headings: dict[str, str] = {}

    def add_anchor(match: re.Match[str]) -> str:
        text = Markup(match[1]).striptags()
        anchor = make_unique_name("-".join(re.findall(r"\w+", text.lower())) or "section", headings)
        headings[anchor] = text
        return f'<h2 id="{anchor}">{match[1]}</h2>'

    return _SECTION_HEADING.sub(add_anchor, content), headings


def render_template(template: str, **values: Any) -> str:
    return _load_templates().get_template(template).render(generator=GENERATOR_TAG, **values)


def _render_part(part: Part, files: Mapping[str, bytes]) -> str:
    if isinstance(part, Table):
        return _render_table(part)
    if isinstance(part, Answer):
        return _INTERVAL.sub(_INTERVAL_SPAN, write_blocks([part], "html"))
    if isinstance(part, Image):
        # On a file: page, browsers ignore `download` unless the link is a data: URL.
        png = base64.b64encode(files[unquote(part.png)]).decode() if part.png else ""
        return render_template("figure.html", figure=part, png_base64=png)
    return write_blocks([part], "html") if isinstance(part, Block) else part.render("html")


def _render_table(table: Table) -> str:
    roles = table.roles or [""] * len(table.header)
    classes = [
        f"{'numeric ' * is_numeric}{role}".strip()
        for is_numeric, role in zip(table.numeric, roles, strict=True)
    ]
    footer = [[text] for text in (table.caption, *table.notes) if text]
    clipboard_texts = {
        "wikitext": write_blocks([table], "mediawiki"),
        "Markdown": write_blocks([table], "markdown"),
        "CSV": format_csv_rows([table.header, *table.rows, *([[], *footer] if footer else [])]),
    }
    return render_template(
        "table.html",
        table=table,
        classes=classes,
        has_optional_columns="optional" in roles,
        clipboard_texts=clipboard_texts,
    )


def _mark_up_text(text: str, css_class: str = "") -> Markup:
    """Return `text` as HTML, with unbroken intervals, styled verdicts and breakable labels."""
    html = _INTERVAL.sub(_INTERVAL_SPAN, escape_text(text))
    if "verdict" in css_class:
        html = _VERDICT.sub(_VERDICT_SPAN, html)
    elif css_class == "label":
        html = re.sub(r"(?<=\w[+_])(?=\w)", "<wbr>", html)
    return Markup(html)


@cache
def _load_templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {"line": sanitize_line, "mark_up": _mark_up_text}
    return environment
