"""Render a notebook's Markdown and printed text as HTML, Markdown or wikitext."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import mistune

from vmperf.formats.markup import html as html_markup
from vmperf.formats.markup import mediawiki, write_blocks

Token = dict[str, Any]

# Tags that mean the same in all formats and can neither load nor run anything.
_SAFE_TAG = re.compile(r"</?(b|i|em|strong|code|kbd|sub|sup|small|br|u|s) ?/?>", re.IGNORECASE)
_EXTERNAL_URL = re.compile(r"(https?://|mailto:)", re.IGNORECASE)
_WIKI_TAGS = {"emphasis": "em", "strong": "strong", "strikethrough": "s"}
_PLUGINS = ["table", "strikethrough", "url", "math"]
_parse_markdown: Any = mistune.create_markdown(renderer=None, plugins=_PLUGINS)


@dataclass(frozen=True)
class MarkdownText:
    markdown: str

    def render(self, format: str) -> str:
        if format == "markdown":
            return self.markdown.strip("\n")
        if format == "html":
            return str(_render_html(self.markdown)).strip()
        return _render_wiki_blocks(_parse_markdown(self.markdown))


@dataclass(frozen=True)
class PreformattedText:
    """Text whose line breaks and spaces are preserved."""

    text: str

    def render(self, format: str) -> str:
        if format == "markdown":
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", self.text))])
            return f"{fence}\n{self.text}\n{fence}"
        escaped = html.escape(self.text, quote=False)
        if format == "html":
            return f'<pre tabindex="0">{escaped}</pre>'
        # Even in <pre>, ~~~~ signs the page, and the publisher looks for [[File:.
        return f"<pre>\n{escaped.replace('~', '&#126;').replace('[[', '&#91;[')}\n</pre>"


def split_heading(markdown: str) -> tuple[str, str]:
    """Return the plain text of the level-1 heading that `markdown` starts with, and the rest."""
    match = re.match(r"\s*(# .*|.+\n=+ *$)", markdown, re.MULTILINE)
    return (
        (_get_plain_text(_parse_markdown(match[1])), markdown[match.end() :])
        if match
        else ("", markdown)
    )


def _get_plain_text(tokens: list[Token]) -> str:
    return "".join(
        _get_plain_text(token["children"]) if "children" in token else _get_literal_text(token)
        for token in tokens
        if token["type"] != "inline_html"
    )


def _get_literal_text(token: Token) -> str:
    raw = str(token.get("raw", ""))
    # Formulas stay as typed: typesetting them would take a script.
    return {"text": html.unescape(raw), "inline_math": f"${raw}$"}.get(token["type"], raw)


def _filter_inline_tag(tag: str, escaped: str) -> str:
    return tag if _SAFE_TAG.fullmatch(tag) else "" if tag.startswith("<!--") else escaped


def _convert_html(source: str, format: str) -> str:
    from vmperf.report.html_parser import parse_html_blocks  # slow to import

    return write_blocks(parse_html_blocks(source), format)


class _HtmlRenderer(mistune.HTMLRenderer):
    def text(self, text: str) -> str:
        return html.escape(html.unescape(text), quote=False)

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return self.link(text or "image", url, title)  # a report loads nothing from elsewhere

    def inline_html(self, html: str) -> str:
        return _filter_inline_tag(html, html_markup.escape_text(html))

    def block_html(self, html: str) -> str:
        return _convert_html(html, "html")

    def block_code(self, code: str, info: str | None = None) -> str:
        return PreformattedText(code.rstrip("\n")).render("html") + "\n"

    def inline_math(self, text: str) -> str:
        return html_markup.escape_text(f"${text}$")

    def block_math(self, text: str) -> str:
        return self.block_code(text)

    def table(self, text: str) -> str:
        return html_markup.wrap_in_scroll_box(f"<table>\n{text}</table>") + "\n"


_render_html = mistune.create_markdown(renderer=_HtmlRenderer(), plugins=_PLUGINS)


def _render_wiki_blocks(tokens: list[Token]) -> str:
    return "\n\n".join(filter(None, map(_render_wiki_block, tokens)))


def _render_wiki_block(token: Token) -> str:
    children = token.get("children", [])
    match token["type"]:
        case "heading":
            prefix = "=" * token["attrs"]["level"]
            return f"{prefix} {_render_wiki_inline(children)} {prefix}"
        case "list":
            return "\n".join(_render_wiki_list(token, ""))
        case "block_quote":
            return f"<blockquote>\n{_render_wiki_blocks(children)}\n</blockquote>"
        case "block_code" | "block_math":
            return PreformattedText(token["raw"].rstrip("\n")).render("mediawiki")
        case "block_html":
            return _convert_html(token["raw"], "mediawiki").strip()
        case "thematic_break":
            return "----"
        case "table":
            head, *body = children
            rows = [head, *(row for part in body for row in part["children"])]
            header, *cells = (
                [_render_wiki_inline(c["children"]) for c in r["children"]] for r in rows
            )
            is_right_aligned = [cell["attrs"]["align"] == "right" for cell in head["children"]]
            return mediawiki.format_grid("", header, cells, is_right_aligned)
    return _render_wiki_inline(children)


def _render_wiki_list(token: Token, prefix: str) -> Iterator[str]:
    prefix += "#" if token["attrs"]["ordered"] else "*"
    for item in token["children"]:
        # A wiki's list item must stay on one line.
        parts = [_render_wiki_block(child) for child in item["children"] if child["type"] != "list"]
        text = "<br>".join(filter(None, parts)).replace("\n", "&#10;")
        yield f"{prefix} {text}"
        for nested in (child for child in item["children"] if child["type"] == "list"):
            yield from _render_wiki_list(nested, prefix)


def _render_wiki_inline(tokens: list[Token]) -> str:
    return "".join(map(_render_wiki_span, _merge_text_tokens(tokens))).strip()


def _merge_text_tokens(tokens: list[Token]) -> list[Token]:
    """Merge adjacent text tokens, since markup such as ~~~~ may span them."""
    merged: list[Token] = []
    for token in tokens:
        if token["type"] in ("text", "softbreak", "inline_math"):
            previous_text = merged.pop()["raw"] if merged and merged[-1]["type"] == "plain" else ""
            token = {"type": "plain", "raw": previous_text + (_get_literal_text(token) or " ")}
        merged.append(token)
    return merged


def _render_wiki_span(token: Token) -> str:
    kind, raw = token["type"], token.get("raw", "")
    inner = _render_wiki_inline(token.get("children", []))
    if kind in _WIKI_TAGS:
        return f"<{_WIKI_TAGS[kind]}>{inner}</{_WIKI_TAGS[kind]}>"
    if kind in ("link", "image") and _EXTERNAL_URL.match(url := token["attrs"]["url"]):
        quoted_url = re.sub(r"[\[\]{}|<>'~ ]", lambda match: f"%{ord(match[0]):02X}", url)
        return f"[{quoted_url} {inner.replace(']', '&#93;')}]"
    if kind == "linebreak":
        return "<br>"
    if kind == "inline_html":
        return _filter_inline_tag(raw, mediawiki.escape_text(raw))
    if kind in ("codespan", "block_math"):
        return f"<code>{mediawiki.escape_text(raw)}</code>"
    if kind == "plain":
        before, after = " " * raw.startswith(" "), " " * raw.endswith(" ")
        return f"{before}{mediawiki.escape_text(raw)}{after}" if raw.strip() else " "
    return inner
