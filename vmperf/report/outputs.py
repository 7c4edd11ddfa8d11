"""Turn an executed notebook into the parts of a page and its figure files."""

import base64
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from nbformat import NotebookNode

from vmperf.config.settings import Settings
from vmperf.core.report_context import ReportContext
from vmperf.formats import blocks
from vmperf.formats.blocks import Answer, Block, Heading, Image, Notes, Table, Text, Title
from vmperf.formats.markup.csv import format_csv_rows
from vmperf.formats.markup.sanitizing import sanitize_line
from vmperf.report.encoding import encode_text
from vmperf.report.names import make_unique_name, sanitize_name
from vmperf.report.notebooks import Notebook
from vmperf.report.text_parts import MarkdownText, PreformattedText, split_heading

Part = Block | MarkdownText | PreformattedText

NOTEBOOK_ONLY_TAG = "remove-cell"  # the name that Jupyter Book uses
_MAX_NOTES = 200
_TERMINAL_CONTROLS = re.compile(r"\x1b\[[\d;]*[A-Za-z]|^.*\r(?!\n)", re.MULTILINE)
# What a plotting call happens to return, such as <Axes: > or Text(0.5, 1.0, 'Title').
_PLOT_RETURN_VALUE = re.compile(
    r"<(matplotlib\.|seaborn\.|Axes\b|Figure size|\w+Container object)|^Text\("
)
_IMAGE_LINE = re.compile(r"^!\[([^\]\n]*)\]\(([^)\s]+)[^)\n]*\) *$", re.MULTILINE)
MIN_FONT_PIXELS = 10
_SVG_WIDTH = re.compile(r'viewBox="0 0 (\d+(?:\.\d+)?) ')
_SVG_FONT_SIZE = re.compile(r'<text [^<>]*?font(?:-size)?:[^<>;"]*?(\d+(?:\.\d+)?)px')
_RASTER_TYPES = ("image/png", "image/jpeg", "image/gif")
_INTERACTIVE_PLACEHOLDER = Text("An interactive output is left out here. The notebook has it.")


@dataclass(frozen=True)
class Page:
    """`frames` has the CSV text behind each table of `body`, by the table's `frame_name`."""

    stem: str
    topic: str  # the notebook's own heading
    title: Title
    answer: list[str]
    body: list[Part]
    code: list[str]
    description: MarkdownText = MarkdownText("")
    frames: dict[str, str] = field(default_factory=dict)

    @property
    def key_figure(self) -> Image | None:
        return next((part for part in self.body if isinstance(part, Image)), None)


def build_page(
    node: NotebookNode,
    notebook: Notebook,
    report: str,
    study: Settings,
    notes: Sequence[str],
    files: dict[str, bytes],
) -> Page:
    """Return the page of the executed `node`, and add its figures and CSV files to `files`."""
    context = ReportContext(study.origin, study.origin_notice)
    parser = _CellParser(notebook, sanitize_name(report, "study"), context, files)
    cells = [cell for cell in node.cells if NOTEBOOK_ONLY_TAG not in cell.metadata.get("tags", ())]
    parts = [part for cell in cells for part in parser.parse_cell(cell)]
    topic = ""
    if parts and isinstance(parts[0], MarkdownText):
        topic, rest = split_heading(parts[0].markdown)
        parts[0] = MarkdownText(rest)
    title = next((part for part in parts if isinstance(part, Title)), None)
    answer = next((part for part in parts if isinstance(part, Answer)), None)
    body = [
        parser.save_table(part) if isinstance(part, Table) else part
        for part in parts
        if part is not title and part is not answer
    ]
    if title is None:
        title = Title(topic, study.title) if topic else Title(study.title)
    if missing_notes := _find_missing_notes(notes, body):
        body += [Heading("Notes on the study"), Notes(missing_notes)]
    if notebook.note:
        body += [Heading("Note on the notebook"), Text(notebook.note)]
    return Page(
        notebook.stem,
        topic or notebook.stem,
        replace(title, origin=study.origin_notice or title.origin),
        list(answer.sentences) if answer else [],
        body,
        [cell.source for cell in node.cells if cell.cell_type == "code" and cell.source.strip()],
        MarkdownText(study.description),
        parser.frames,
    )


def _find_missing_notes(notes: Sequence[str], body: list[Part]) -> list[str]:
    displayed = {item for part in body if isinstance(part, Notes) for item in part.items}
    table_notes = (note for part in body if isinstance(part, Table) for note in part.notes)
    displayed |= {re.sub(r"^\(\d+\) ", "", note) for note in table_notes}
    missing = [note for note in notes if note not in displayed]
    if len(missing) > _MAX_NOTES:
        return [*missing[:_MAX_NOTES], f"results.xlsx has all {len(notes):,} notes."]
    return missing


class _CellParser:
    def __init__(
        self, notebook: Notebook, wiki_prefix: str, context: ReportContext, files: dict[str, bytes]
    ) -> None:
        self._notebook = notebook
        self._wiki_prefix = wiki_prefix
        self._context = context
        self._files = files
        self._latest_frame_file = ""
        self.frames: dict[str, str] = {}

    def save_table(self, table: Table) -> Table:
        """Write the table's frame, or else its cells, as CSV. Return it with that file's name.

        A named table without `frame_csv` is a further part of the previous table's frame.
        """
        if table.frame_csv or not table.frame_name:
            content = table.frame_csv or self._format_cells(table)
            self._latest_frame_file = self._save_csv(content, table.frame_name)
        notes = list(table.notes)
        # Tables are copied out of reports, so each must state that its data was not measured.
        if self._context.is_notice_missing([table.caption, *notes]):
            notes.append(self._context.notice)
        return replace(table, notes=notes, frame_name=self._latest_frame_file, frame_csv="")

    def _save_csv(self, content: str, name: str) -> str:
        """Return the name of this page's file with `content`, adding it if there is none."""
        for file, existing in self.frames.items():
            if existing == content:
                return file
        used = (Path(path).stem for path in self._files if path.endswith(".csv"))
        stem = make_unique_name(f"{self._notebook.stem}-{sanitize_name(name, 'table')}", used)
        self.frames[f"{stem}.csv"] = content
        self._files[f"{stem}.csv"] = encode_text(content)
        return f"{stem}.csv"

    def _format_cells(self, table: Table) -> str:
        header, rows = list(table.header), list(table.rows)
        if self._context.notice:
            header, rows = [*header, "origin"], [[*row, self._context.origin] for row in rows]
        return format_csv_rows([header, *rows])

    def parse_cell(self, cell: NotebookNode) -> Iterator[Part]:
        if cell.cell_type == "markdown":
            yield from self._parse_markdown(cell.source, cell.get("attachments", {}))
        displayed = set()
        for output in cell.get("outputs", []):
            if output.output_type == "stream":
                yield from _parse_plain_text(output.text)
                continue
            record = dict(output.metadata.get(blocks.METADATA_KEY, {}))
            kind = record.pop("kind", None)
            if kind is None:
                yield from self._parse_rich_output(output)
            elif kind == "Picture":
                # pyplot shows a figure again when it is also the cell's value.
                png = output.data["image/png"]
                if (record["name"], png) not in displayed:
                    displayed.add((record["name"], png))
                    yield self._save_image(base64.b64decode(png), **record)
            elif kind != "Caption":
                yield getattr(blocks, kind)(**record)

    def _parse_markdown(self, source: str, attachments: dict[str, Any]) -> Iterator[Part]:
        """Yield the text, and a figure for each local or attached image on a line of its own."""
        start = 0
        for match in _IMAGE_LINE.finditer(source):
            alt, address = match[1], unquote(match[2])
            file = self._notebook.directory / address
            attached = attachments.get(address.removeprefix("attachment:"), {})
            raster = _extract_png(attached)
            if not raster and file.suffix.lower() in (".png", ".jpg", ".jpeg") and file.is_file():
                raster = _convert_to_png(file.read_bytes())
            if raster:
                yield MarkdownText(source[start : match.start()])
                yield self._save_image(raster, Path(address.removeprefix("attachment:")).stem, alt)
                start = match.end()
        yield MarkdownText(source[start:])

    def _parse_rich_output(self, output: NotebookNode) -> Iterator[Part]:
        data = output.data
        png, svg = _extract_png(data), data.get("image/svg+xml", "")
        if png or svg:
            alt_texts = (output.metadata.get(kind, {}).get("alt") for kind in _RASTER_TYPES)
            yield self._save_image(png, "", next(filter(None, alt_texts), ""), svg=svg)
        elif "text/markdown" in data:
            yield MarkdownText(data["text/markdown"])
        elif "text/html" in data:
            from vmperf.report.html_parser import parse_html_blocks

            yield from parse_html_blocks(data["text/html"]) or [_INTERACTIVE_PLACEHOLDER] * (
                "<script" in data["text/html"]
            )
        elif "text/latex" in data:
            yield from _parse_plain_text(data["text/latex"])
        elif not _PLOT_RETURN_VALUE.search(text := data.get("text/plain", "")):
            yield from _parse_plain_text(text)

    def _save_image(
        self, png: bytes, name: str, alt: str, caption: str = "", svg: str = ""
    ) -> Image:
        used = (Path(path).stem for path in self._files if path.startswith("figures/"))
        stem = make_unique_name(f"{self._notebook.stem}-{sanitize_name(name, 'figure')}", used)
        urls = []
        for suffix, content in [("png", png), ("svg", encode_text(svg))]:
            if content:
                self._files[f"figures/{stem}.{suffix}"] = content
            urls.append(quote(f"figures/{stem}.{suffix}") if content else "")
        wiki_name = f"{self._wiki_prefix}-{stem}.png" if png else ""
        return Image(
            urls[0],
            urls[1],
            wiki_name,
            alt or "A figure without a description",
            caption,
            _compute_min_width(svg),
        )


def _compute_min_width(svg: str) -> int:
    """Return the width at which the smallest text has `MIN_FONT_PIXELS`, or 0 without text."""
    width, sizes = _SVG_WIDTH.search(svg), _SVG_FONT_SIZE.findall(svg)
    if not width or not sizes:
        return 0
    return math.ceil(float(width[1]) * MIN_FONT_PIXELS / max(min(map(float, sizes)), 1))


def _parse_plain_text(text: str) -> Iterator[PreformattedText]:
    lines = _TERMINAL_CONTROLS.sub("", text).expandtabs().splitlines()
    # The dot keeps a line's indentation from being stripped.
    if kept := "\n".join(sanitize_line(f".{line}")[1:] for line in lines).strip("\n"):
        yield PreformattedText(kept)


def _extract_png(data: dict[str, Any]) -> bytes:
    return next(
        (_convert_to_png(base64.b64decode(data[kind])) for kind in _RASTER_TYPES if kind in data),
        b"",
    )


def _convert_to_png(content: bytes) -> bytes:
    if content.startswith(b"\x89PNG"):
        return content
    import PIL.Image

    file = io.BytesIO()
    PIL.Image.open(io.BytesIO(content)).convert("RGBA").save(file, "png")
    return file.getvalue()
