"""Build workbooks and zips, and read what a test has built."""

import io
import zipfile

import openpyxl
import pandas as pd

from tests.support import read_with_warnings
from vmperf.readers import InputFile, read_files
from vmperf.readers.source import ReadOptions


def make_workbook(sheets, edit=None):
    """Return the bytes of a workbook with these rows per sheet. `edit` gets the first sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book.worksheets[0])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def make_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def replace_xml(content, old, new):
    """Return the workbook with some of its XML replaced, to get what openpyxl does not write."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    return make_zip({name: part.replace(old, new) for name, part in parts.items()})


def read_content(directory, content):
    """Return the measurements and notes of a file with this text or these bytes."""
    path = directory / "input"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_with_warnings(path)


def read_result(directory, content, **options):
    """Return the measurements and diagnostics of a file with this text or these bytes."""
    path = directory / "input"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_files([InputFile(str(path), "input", is_explicit=True)], ReadOptions(**options))[:2]


def list_failed_runs(diagnostics):
    """Return the line and the labels, other than `tool`, of each failed run."""
    return [
        (each.line, {name: value for name, value in each.labels.items() if name != "tool"})
        for each in diagnostics
        if each.code == "failed_run"
    ]


def list_rows(frame, *columns):
    """Return these columns as tuples, with None for what is missing."""
    return [
        tuple(None if pd.isna(cell) else cell for cell in row)
        for row in frame[list(columns)].itertuples(index=False)
    ]
