"""xlsx workbooks and zips of them, read one sheet at a time and within the size limits."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from xml.etree import ElementTree

from vmperf.core import limits
from vmperf.errors import InputError, format_list
from vmperf.readers.source import Source

ZIP_SIGNATURE = b"PK\x03\x04"
_WORKBOOK_PART = "xl/workbook.xml"
_RELATIONSHIPS_PART = "xl/_rels/workbook.xml.rels"
_MAX_SHEET_ROWS = 2**20  # the format's own limit
_AGGREGATE_FORMULA = re.compile(
    r"(?:SUM|SUBTOTAL|AVERAGE|GEOMEAN|MEDIAN|STDEV|VAR|MIN|MAX|COUNT)[A-Z.]*"
    r"\((?:\d+,)?\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)"
)
# A sheet without any of these needs no second pass.
_STRUCTURE_MARKERS = (
    *(b"<f>", b"<f ", b":f>", b":f ", b"mergeCell "),
    *(b'hidden="1', b'hidden="t', b"hidden='", b' ht="0"'),
)


class FormattedNumber(NamedTuple):
    """A number that Excel displays through a format, such as `0.0%`."""

    value: float
    number_format: str


class UncalculatedFormula(NamedTuple):
    """A formula whose result the file does not store."""

    formula: str


# The line or row number, and the cells from the first column on. An empty cell is "".
Row = tuple[int, list[Any]]


@dataclass
class Sheet:
    """The non-empty rows of a sheet, or of a text file if `name` is None.

    Merged ranges are (left, top, right, bottom), from 1.
    """

    name: str | None
    rows: list[Row]
    merged_ranges: list[tuple[int, int, int, int]] = field(default_factory=list)
    aggregate_rows: set[int] = field(default_factory=set)
    hidden_rows: set[int] = field(default_factory=set)


def make_row_error(source: Source, sheet_name: str | None, line: int, message: str) -> InputError:
    """Return an error located at a sheet's row, or at a text file's line."""
    if sheet_name:
        return source.make_error(f"sheet '{sheet_name}', row {line}: {message}")
    return source.make_error(message, line)


def prefix_sheet_name(sheet_name: str | None, message: str) -> str:
    """Return a diagnostic's message, with the sheet that its line number refers to."""
    return f"sheet '{sheet_name}': {message}" if sheet_name else message


def reject_hidden_rows(source: Source, sheet: Sheet, result_rows: Iterable[Row]) -> None:
    """Raise InputError if a result row is hidden: it may have been excluded or only filtered."""
    if lines := [line for line, _ in result_rows if line in sheet.hidden_rows]:
        raise source.make_error(
            f"sheet '{sheet.name}' has hidden or filtered rows with results (row "
            f"{format_list(lines)}). Show those rows to include them, or delete them."
        )


@dataclass
class _SizeLimit:
    """The remainder of the limits, shared by a file and every workbook inside it."""

    byte_count: int
    cell_count: int


class Archive:
    """A zip, which may be a workbook or contain workbooks."""

    def __init__(self, source: Source, parent: "Archive | None" = None, member: str = "") -> None:
        self.source = source
        self.member = member
        self.remaining: _SizeLimit = (
            parent.remaining
            if parent
            else _SizeLimit(limits.MAX_WORKBOOK_BYTES, limits.MAX_WORKBOOK_CELLS)
        )
        with self.translate_errors():
            self.data: bytes = parent.zip.read(member) if parent else source.data
            self.zip: zipfile.ZipFile = zipfile.ZipFile(io.BytesIO(self.data))
        self.remaining.byte_count -= sum(part.file_size for part in self.zip.infolist())
        if self.remaining.byte_count < 0:
            raise source.make_no_results_error(
                f"larger than the limit of {limits.MAX_WORKBOOK_BYTES // limits.MIB} MiB for a "
                "workbook or zip after unpacking. Save only the sheets with results."
            )

    @property
    def is_workbook(self) -> bool:
        return _WORKBOOK_PART in self.zip.namelist()

    def iterate_workbooks(self) -> Iterator["Archive"]:
        """Yield this archive if it is a workbook, else the workbooks among its members."""
        if self.is_workbook:
            yield self
            return
        for name in self.zip.namelist():
            with self.translate_errors(), self.zip.open(name) as member:
                is_zip = member.read(len(ZIP_SIGNATURE)) == ZIP_SIGNATURE
            if is_zip and (archive := Archive(self.source, self, name)).is_workbook:
                yield archive

    def read_part_prefixes(self) -> bytes:
        """Return the first bytes of each sheet and of the shared strings, for format detection."""
        with self.translate_errors():
            return b"".join(self.zip.open(part).read(2**17) for part in self._list_xml_parts())

    def consume_cells(self, count: int) -> None:
        """Subtract `count` from the cell limit, and raise NoResultsError once it is exceeded."""
        self.remaining.cell_count -= count
        if self.remaining.cell_count < 0:
            raise self.source.make_no_results_error(
                f"more than the limit of {limits.MAX_WORKBOOK_CELLS:,} cells. "
                "Save only the sheets and columns with results."
            )

    def check_tag_counts(self) -> None:
        """Apply the cell limit by counting tags, which is 100 times as fast as parsing them."""
        for part in self._list_xml_parts():
            if part.file_size < len(b"<c/>") * self.remaining.cell_count:
                continue
            counts = dict.fromkeys((b"c", b"row", b"si"), 0)
            with self.zip.open(part) as xml:
                while chunk := xml.read(limits.MIB):
                    for tag in counts:
                        counts[tag] += chunk.count(b"<" + tag) + chunk.count(b":" + tag + b" ")
                    if (max_count := max(counts.values())) > self.remaining.cell_count:
                        self.consume_cells(max_count)

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Turn the exceptions that a corrupt file causes into NoResultsError."""
        try:
            with warnings.catch_warnings():
                # openpyxl warns of styles and extensions that it would not write back.
                warnings.filterwarnings("ignore", module="openpyxl")
                yield
        except (InputError, MemoryError):
            raise
        except Exception as error:  # zipfile and openpyxl raise a dozen types on corrupt input
            raise self.source.make_no_results_error(
                f"{self.member or 'the workbook or zip'} is damaged or protected ({error}). "
                "Save or copy it again."
            ) from None

    def _list_xml_parts(self) -> list[zipfile.ZipInfo]:
        return [part for part in self.zip.infolist() if re.fullmatch(r"xl/.*\.xml", part.filename)]


class Workbook:
    """A workbook whose sheets are parsed on demand.

    openpyxl's read-only mode gives the values. It omits merged ranges, hidden rows and formulas,
    which are read from the sheet's XML.
    """

    def __init__(self, archive: Archive) -> None:
        import openpyxl

        self.archive = archive
        with archive.translate_errors():
            archive.check_tag_counts()
            book = openpyxl.load_workbook(
                io.BytesIO(archive.data), read_only=True, data_only=True, keep_links=False
            )
            self._parts = _find_sheet_parts(archive.zip)
            # Libraries that cannot calculate store 0 as each result, and set this flag.
            self._has_stale_results = b'fullCalcOnLoad="1"' in archive.zip.read(_WORKBOOK_PART)
        self._worksheets = {sheet.title: sheet for sheet in book.worksheets}
        self.sheet_names = list(self._worksheets)
        self.hidden_sheets = {x.title for x in book.worksheets if x.sheet_state != "visible"}

    def read_sheet(self, name: str, max_rows: int | None = None) -> Sheet:
        """Return the sheet `name`, or only its first `max_rows` non-empty rows."""
        sheet = Sheet(name, [])
        with self.archive.translate_errors():
            rows = dict(islice(self._read_rows(name), max_rows))
            if len(rows) == max_rows:
                self._read_structure(sheet, rows, last_line=max(rows))
            else:
                xml = self.archive.zip.read(self._parts[name])
                if any(marker in xml for marker in _STRUCTURE_MARKERS):
                    self._read_structure(sheet, rows, _MAX_SHEET_ROWS)
        sheet.rows = sorted(rows.items())
        return sheet

    def _read_rows(self, name: str) -> Iterator[Row]:
        worksheet = self._worksheets[name]
        worksheet.reset_dimensions()  # the declared size is often wrong
        for line, cells in enumerate(worksheet.iter_rows(), 1):
            if line > _MAX_SHEET_ROWS:
                raise ValueError(f"a row number exceeds {_MAX_SHEET_ROWS:,}")
            self.archive.consume_cells(len(cells))
            row = list(map(_get_cell_value, cells))
            while row and row[-1] == "":
                row.pop()
            if row:
                yield line, row

    def _read_structure(self, sheet: Sheet, rows: dict[int, list[Any]], last_line: int) -> None:
        """Add merged ranges, hidden rows and aggregate rows to `sheet`, and formulas to `rows`."""
        from openpyxl.utils import range_boundaries

        line = 0
        with self.archive.zip.open(self._parts[sheet.name or ""]) as xml:
            for _, element in ElementTree.iterparse(xml):
                if element.tag.endswith("}mergeCell"):
                    sheet.merged_ranges.append(range_boundaries(element.attrib["ref"]))
                elif element.tag.endswith("}row"):
                    line = int(element.get("r", line + 1))
                    if line > last_line:
                        return
                    if element.get("hidden") in ("1", "true") or element.get("ht") == "0":
                        sheet.hidden_rows.add(line)
                    self._read_formulas(element, line, sheet, rows)
                    element.clear()

    def _read_formulas(
        self, row_element: ElementTree.Element, line: int, sheet: Sheet, rows: dict[int, list[Any]]
    ) -> None:
        from openpyxl.utils import column_index_from_string, get_column_letter

        namespace = row_element.tag.removesuffix("row")
        for position, cell in enumerate(row_element, 1):
            if (formula := cell.findtext(f"{namespace}f")) is None:
                continue
            letters = cell.get("r", "").rstrip("0123456789") or get_column_letter(position)
            if letters in _AGGREGATE_FORMULA.findall(formula):
                sheet.aggregate_rows.add(line)
            result = cell.findtext(f"{namespace}v")
            is_absent = not result and cell.get("t") not in ("str", "inlineStr")
            if is_absent or (self._has_stale_results and result == "0"):
                column = column_index_from_string(letters)
                row = rows.setdefault(line, [])
                row.extend([""] * (column - len(row)))
                row[column - 1] = UncalculatedFormula(f"={formula}")


def _find_sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the zip member that stores each sheet, by sheet name."""
    targets = {
        relationship.get("Id"): str(PurePosixPath("/xl", relationship.attrib["Target"]))[1:]
        for relationship in ElementTree.fromstring(archive.read(_RELATIONSHIPS_PART))
    }
    return {
        sheet.attrib["name"]: targets[value]
        for sheet in ElementTree.fromstring(archive.read(_WORKBOOK_PART)).iterfind(".//{*}sheet")
        for attribute, value in sheet.attrib.items()
        if attribute.endswith("}id")
    }


def _get_cell_value(cell: Any) -> Any:
    value = cell.value
    if value is None:
        return ""
    if type(value) is str:
        return value.strip()
    if type(value) is bool:
        return str(value).upper()
    if cell.data_type == "n" and cell.has_style and cell.number_format != "General":
        return FormattedNumber(value, cell.number_format)
    return value
