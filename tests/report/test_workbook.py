import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tests.report.builders import GUEST, HOST
from tests.report.samples import LABELS, NOTICE, TITLE
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import make_diagnostics_frame
from vmperf.report.results import Results
from vmperf.report.workbook import build_workbook


def get_columns(sheet):
    return {column[0].value: column[1:] for column in sheet.columns}


def load_workbook(comparison, runs, notes=()):
    comparison = comparison.assign(verdict="worse")
    content = build_workbook(
        Settings(title="Title"),
        Results(comparison, runs, make_diagnostics_frame([]), list(notes), {}).export_summary(),
    )
    return openpyxl.load_workbook(io.BytesIO(content)), len(content)


def test_cell_types_and_formats(sample_report):
    book = openpyxl.load_workbook(sample_report / "out" / "sample" / "results.xlsx")
    assert book.sheetnames == ["Comparison", "Runs", "Diagnostics", "Notes"]
    assert [sheet.freeze_panes for sheet in book] == ["A2"] * 4
    rows = get_columns(book["Comparison"])
    assert [(cell.value, cell.data_type) for cell in rows["level"]] == [(x, "s") for x in LABELS]
    assert rows["overhead"][0].value == pytest.approx(100, rel=1e-12)
    assert rows["overhead"][0].number_format.startswith("+#,##0.00;-")
    assert (rows["n"][0].value, rows["origin"][0].value) == (3, "simulated")
    width = book["Comparison"].column_dimensions[rows["level"][0].column_letter].width
    assert len(LABELS[0]) < width < len(LABELS[0]) + 5
    assert [cell.value for cell in get_columns(book["Runs"])["value"]] == [
        *HOST,
        *GUEST * len(LABELS),
    ]
    assert [cell.value for cell in get_columns(book["Notes"])["note"]][:2] == [TITLE, NOTICE]


def test_special_values():
    frame = pd.DataFrame(
        {
            "=label": ["#N/A", "a\x00b", "x" * 40_000],
            "mean": [0.00001, np.nan, np.inf],
            "within_margin": pd.array([True, None, False], dtype="boolean"),
            "runs_needed": pd.array([None, 7, 8], dtype="Int64"),
        }
    )
    book, _ = load_workbook(frame, frame.head(0), ["=1+1"])
    cells = get_columns(book["Comparison"])
    assert {cell.data_type for cell in (book["Comparison"]["A1"], *cells["=label"])} == {"s"}
    assert cells["=label"][2].value.endswith("(truncated)")
    assert [cell.value for cell in cells["mean"]] == [0.00001, None, "inf"]
    assert "E+00" in cells["mean"][0].number_format  # or it would show as zero
    assert [cell.value for cell in cells["within_margin"]] == [True, None, False]
    assert [cell.value for cell in cells["runs_needed"]] == [None, 7, 8]
    assert (book["Notes"]["A3"].value, book["Notes"]["A3"].data_type) == ("=1+1", "s")


def test_large_sheet_is_truncated_with_a_note():
    runs = pd.DataFrame(np.random.default_rng(1).random((20_000, 10)))
    book, size = load_workbook(runs.head(3), runs)
    assert book.sheetnames == ["Comparison", "Runs (first 10000 rows)", "Diagnostics", "Notes"]
    assert book.worksheets[1].max_row == 10_001
    notes = [cell.value for cell in book["Notes"]["A"]]
    assert "Runs: only the first 10,000 of 20,000 rows. runs.csv has all." in notes
    assert size < 2_000_000
