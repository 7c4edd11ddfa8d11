"""Render pages as HTML, Markdown and wikitext, and the index of all studies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from vmperf.config.settings import Settings
from vmperf.core.schema import ORIGIN_NOTICES
from vmperf.formats.blocks import Answer, Block, Heading, Notes
from vmperf.formats.markup import write_blocks
from vmperf.report import provenance
from vmperf.report.encoding import encode_text
from vmperf.report.html_parts import add_section_anchors, render_html_parts, render_template
from vmperf.report.outputs import Page, Part
from vmperf.report.text_parts import MarkdownText

_STUDY_FILES = {
    "results.xlsx": "comparison, runs, diagnostics and notes as a workbook",
    "comparison.csv": "the comparison at full precision",
    "runs.csv": "one value per run",
    "diagnostics.csv": "findings about the data, with their codes",
    provenance.FILE_NAME: "hashes of inputs and outputs, settings and versions",
}
_PAGE_FILES = {
    ".ipynb": "this page as a notebook",
    ".md": "this page as Markdown",
    ".wiki": "this page for MediaWiki",
}


def render_study_pages(
    pages: Sequence[Page], record: provenance.Record, files: Mapping[str, bytes]
) -> dict[str, bytes]:
    """Return each page in each markup, by file name. `files` has the figures."""
    texts = {}
    for page in pages:
        parts = [page.title, page.description, Answer(page.answer), *page.body]
        provenance_parts = _describe_provenance(record)
        downloads = _STUDY_FILES | {
            page.stem + suffix: description for suffix, description in _PAGE_FILES.items()
        }
        content, contents = add_section_anchors(render_html_parts(parts, files))
        texts[f"{page.stem}.html"] = render_template(
            "page.html",
            page=page,
            pages=pages,
            content=content,
            contents=contents,
            provenance=_render_parts(provenance_parts, "html"),
            downloads=downloads,
        )
        # In HTML, each table has its own link.
        downloads |= dict.fromkeys(page.frames, "the numbers of a table on this page")
        links = MarkdownText(
            "\n".join(f"- [`{n}`]({n}): {description}" for n, description in downloads.items())
        )
        footer: list[Part] = [*provenance_parts, Heading("Downloads"), links]
        texts[f"{page.stem}.md"] = _render_parts([*parts, *footer], "markdown")
        # A study's notebooks share one wiki page, so each needs a heading of its own.
        title = (
            replace(page.title, text=f"{page.title.text}: {page.topic}")
            if pages[1:]
            else page.title
        )
        texts[f"{page.stem}.wiki"] = _render_parts(
            [title, *parts[1:], *provenance_parts], "mediawiki"
        )
    return {name: encode_text(text) for name, text in texts.items()}


def render_index(reports: Mapping[str, provenance.Record]) -> bytes:
    """Return the page with a card per report: measured studies, then published, then simulated."""
    cards = [
        {
            "directory": name,
            "title": record["settings"]["title"],
            "origin": ORIGIN_NOTICES.get(record["settings"].get("origin", ""), ""),
            "description": MarkdownText(record["settings"].get("description", "")).render("html"),
            "pages": (pages := record.get("pages", [])),
            "answer": next((page["answer"] for page in pages if page["answer"]), None),
            "figure": next((page["figure"] for page in pages if page.get("figure")), None),
            "verdict_counts": _format_verdict_counts(record.get("verdicts", {})),
        }
        for name, record in reports.items()
    ]
    cards.sort(key=lambda card: [*ORIGIN_NOTICES.values()].index(card["origin"]))
    return encode_text(render_template("index.html", studies=cards, downloads=_STUDY_FILES))


def _format_verdict_counts(verdicts: Mapping[str, int]) -> str:
    """Return the index entry of a study whose notebooks have no `Answer`."""
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    return counts and f"Verdicts: {counts}."


def _describe_provenance(record: provenance.Record) -> list[Part]:
    inputs = record["inputs"]
    count = f"{len(inputs):,} input file{'s' * (len(inputs) != 1)}"
    defaults = Settings().to_dict()
    settings = [
        f"{key}: {_format_setting(value)}"
        for key, value in record["settings"].items()
        if key in ("origin", "margin", "confidence")
        or (key not in ("title", "titles", "description", "notebooks") and value != defaults[key])
    ]
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    items = [
        f"Study {record['study']}, from {count} with the fingerprint "
        f"{provenance.compute_fingerprint(inputs)}. "
        f"{provenance.FILE_NAME} has the SHA-256 of each.",
        f"Settings: {'; '.join(settings)}.",
        f"Made with {versions}.",
    ]
    return [Heading("Provenance"), Notes(items)]


def _format_setting(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} ({_format_setting(item)})" for name, item in value.items())
    return ", ".join(map(_format_setting, value)) if isinstance(value, list) else str(value)


def _render_parts(parts: Sequence[Part], format: str) -> str:
    texts = (write_blocks([p], format) if isinstance(p, Block) else p.render(format) for p in parts)
    return "\n\n".join(text.strip("\n") for text in texts if text.strip()) + "\n"
