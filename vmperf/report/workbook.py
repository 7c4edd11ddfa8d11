"""results.xlsx: a sheet per result table, with numeric cells, and a sheet of notes."""

import io
import math
import re
import zipfile
from collections.abc import Mapping
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter

from vmperf.config.settings import Settings
from vmperf.formats.markup.sanitizing import sanitize_line
from vmperf.formats.markup.text import measure_width

_MAX_TEXT_LENGTH = 2000
_MAX_COLUMN_WIDTH = 60
_NOTES_WIDTH = 110
_TIMESTAMP = re.compile(rb"[^<>]+(?=</dcterms:)")  # the elements created and modified

_SIGNED_FORMAT = "+#,##0.00;-#,##0.00;0.00"
_P_VALUE_FORMAT = "[<0.001]0.00E+00;0.0000"
_NUMBER_FORMATS = {
    **{
        f"{name}{suffix}": _SIGNED_FORMAT
        for name in ("change", "overhead")
        for suffix in ("", "_low", "_high")
    },
    "p_value": _P_VALUE_FORMAT,
    "p_adjusted": _P_VALUE_FORMAT,
}
_QUANTITY_COLUMNS = ("baseline_mean", "mean", "value")
_UNITS_NOTE = "Changes are in change_unit, overheads in percent, and means and values in unit."


def build_workbook(settings: Settings, summary: Mapping[str, Any]) -> bytes:
    """Return the workbook for the result of `Results.export_summary`."""
    book = Workbook(write_only=True)
    notes = [settings.title, settings.origin_notice, *summary["notes"], _UNITS_NOTE]
    for file, sheet in summary["sheets"].items():
        title = file.removesuffix(".csv").capitalize()
        kept_count, row_count = len(sheet["rows"]), sheet["row_count"]
        if kept_count < row_count:
            notes.append(
                f"{title}: only the first {kept_count:,} of {row_count:,} rows. {file} has all."
            )
            title += f" (first {kept_count} rows)"
        _add_table(book.create_sheet(title), sheet["header"], sheet["rows"])
    _add_notes(book.create_sheet("Notes"), [note for note in notes if note])
    book.properties.title = sanitize_line(settings.title)
    book.properties.creator = "vmperf"
    return _serialize_workbook(book)


def _add_table(sheet: Any, names: list[str], rows: list[list[Any]]) -> None:
    rows = [[_sanitize_value(value) for value in row] for row in rows]
    for index, name in enumerate(names):
        # The header needs room for its filter button.
        max_width = max(
            [
                _measure_cell(sanitize_line(name)) + 2,
                *map(_measure_cell, {row[index] for row in rows}),
            ]
        )
        column = sheet.column_dimensions[get_column_letter(index + 1)]
        column.width = min(max_width + 2, _MAX_COLUMN_WIDTH)
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(names))}{len(rows) + 1}"
    _add_header(sheet, names)
    for row in rows:
        sheet.append(
            [_make_cell(sheet, value, name) for name, value in zip(names, row, strict=True)]
        )


def _add_notes(sheet: Any, notes: list[str]) -> None:
    sheet.column_dimensions["A"].width = _NOTES_WIDTH
    _add_header(sheet, ["note"])
    for note in notes:
        cell = _make_text_cell(sheet, _sanitize_value(note))
        cell.alignment = Alignment(wrap_text=True, vertical="top")
        sheet.append([cell])


def _add_header(sheet: Any, names: list[str]) -> None:
    sheet.freeze_panes = "A2"
    cells = [_make_text_cell(sheet, sanitize_line(name)) for name in names]
    for cell in cells:
        cell.font = Font(name="Calibri", size=11, bold=True)
        cell.fill = PatternFill("solid", fgColor="E8EDF2")
    sheet.append(cells)


def _sanitize_value(value: Any) -> Any:
    if value is None or (isinstance(value, int | float) and math.isfinite(value)):
        return value
    text = sanitize_line(str(value))
    return text if len(text) <= _MAX_TEXT_LENGTH else f"{text[:_MAX_TEXT_LENGTH]}... (truncated)"


def _measure_cell(value: Any) -> int:
    return measure_width(f"{value:+,.4f}" if isinstance(value, float) else str(value or ""))


def _make_cell(sheet: Any, value: Any, column: str) -> Any:
    if isinstance(value, str):
        return _make_text_cell(sheet, value) if value.startswith(("=", "#")) else value or None
    if value is None or not (column in _NUMBER_FORMATS or column in _QUANTITY_COLUMNS):
        return value
    cell = WriteOnlyCell(sheet, value)
    cell.number_format = _get_number_format(value, column)
    return cell


def _get_number_format(value: float, column: str) -> str:
    if 0 < abs(value) < 0.005:
        return _P_VALUE_FORMAT if column.startswith("p_") else "0.00E+00"
    return _NUMBER_FORMATS.get(column, "#,##0.00" if abs(value) >= 10 else "0.0000")


def _make_text_cell(sheet: Any, text: str) -> Any:
    """By default, openpyxl stores =1+1 as a formula and #N/A as an error."""
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    cell.number_format = "@" if text and text.startswith("=") else "General"
    return cell


def _serialize_workbook(book: Workbook) -> bytes:
    """Return the file without timestamps, so that equal content gives equal bytes."""
    saved, normalized = io.BytesIO(), io.BytesIO()
    book.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(normalized, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name == "docProps/core.xml":
                content = _TIMESTAMP.sub(b"1980-01-01T00:00:00Z", content)
            target.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return normalized.getvalue()
