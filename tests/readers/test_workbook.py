"""Typed tables in xlsx, and the limits on all workbooks."""

import datetime
import subprocess
import sys

import pytest

from tests.readers import vapus_exports
from tests.readers.workbooks import list_rows, make_workbook, make_zip, read_content, replace_xml
from vmperf.core import limits
from vmperf.errors import InputError, NoResultsError
from vmperf.readers import table
from vmperf.readers.source import ReadOptions, Source

HEADER = ["setup", "duration (s)"]
ROWS = [HEADER, ["a", 1.234], ["b", 2]]


@pytest.fixture
def read_input(tmp_path):
    return lambda content: read_content(tmp_path, content)


def set_number_formats(**patterns):
    def edit(sheet):
        for cell, pattern in patterns.items():
            sheet[cell].number_format = pattern

    return edit


def test_offset_table_after_a_sheet_of_notes(read_input):
    rows = [["Times (s)"], [], *([None, *row] for row in ROWS), [None, "c", "68,87"]]
    frame, notes = read_input(make_workbook({"Notes": [["Read me"]], "Data": rows}))
    assert list_rows(frame, "setup", "value") == [("a", 1.234), ("b", 2), ("c", 68.87)]
    assert not notes


def test_stored_numbers_do_not_decide_typed_ones(read_input):
    with pytest.raises(InputError, match="sheet 'Data', row 4: '1,234'"):
        read_input(make_workbook({"Data": [*ROWS, ["c", "1,234"]]}))


def test_percent_formats(read_input):
    rows = [["load", "cpu (%)"], [0.5, 0.07], [1, 12.5], ["idle", 3]]
    edit = set_number_formats(A2="0%", A3="0%", B2="0.0%", B4='0"%"')
    frame, _ = read_input(make_workbook({"Data": rows}, edit))
    assert list_rows(frame, "load", "value") == [("50%", 7), ("100%", 12.5), ("idle", 3)]
    with pytest.raises(InputError, match="a value in '%' among values in 's'"):
        read_input(make_workbook({"Data": ROWS}, set_number_formats(B3="0%")))


def test_labels_are_as_shown_and_values_as_stored(read_input):
    rows = [["kernel", "t (s)"], [3.1, 1.23456], [3.1, 2]]
    frame, _ = read_input(make_workbook({"Data": rows}, set_number_formats(A2="0.00", B2="0.0")))
    assert list_rows(frame, "kernel", "value") == [("3.10", 1.23456), ("3.1", 2)]


@pytest.mark.parametrize(
    "row",
    [
        ["c", datetime.datetime(2027, 12, 14)],
        ["c", datetime.time(1, 10)],
        [datetime.datetime(2027, 1, 2), 3],
    ],
)
def test_cells_that_excel_turned_into_dates(read_input, row):
    with pytest.raises(InputError, match="row 4: .* is a date"):
        read_input(make_workbook({"Data": [*ROWS, row]}))


def test_formulas(read_input):
    uncalculated = make_workbook({"Data": [*ROWS, ["c", "=B3*2"]]})
    for content in (uncalculated, replace_xml(uncalculated, b"<v />", b"<v>0</v>")):
        with pytest.raises(InputError, match=r"row 4: '=B3\*2' .* formula without a result"):
            read_input(content)
    frame, _ = read_input(replace_xml(uncalculated, b"<v />", b"<v>4</v>"))
    assert list(frame["value"]) == [1.234, 2, 4]


def test_an_average_without_a_label_is_not_a_run():
    content = make_workbook(
        {"Data": [["a", "b"], [1, 2], [3, 4], ["=AVERAGE(A2:A3)", "=AVERAGE(B2:B3)"]]}
    )
    source = Source(
        "input",
        replace_xml(content, b"<v />", b"<v>2</v>"),
        ReadOptions(table={"level_columns": ["a", "b"]}),
    )
    assert list(table.read_results(source)["value"]) == [1, 2, 3, 4]
    assert [(each.code, each.line) for each in source.diagnostics] == [("summary_row", 4)]


def test_merged_labels_span_their_rows_and_merged_values_count_once(read_input):
    def merge_cells(sheet):
        for area in ("A1:A2", "B1:C1", "A3:A4", "C3:C4"):
            sheet.merge_cells(area)

    rows = [["setup", "Results"], [None, "a (s)", "b (s)"], ["x", 1, 5], [None, 2], [None, 3, 6]]
    frame, notes = read_input(make_workbook({"Data": rows}, merge_cells))
    assert list_rows(frame, "setup", "value") == [
        ("x", 1),
        ("x", 5),
        ("x", 2),
        (None, 3),
        (None, 6),
    ]
    assert list_rows(frame, "metric")[2] == ("a",) and any(
        "line 4: sheet 'Data': the result is missing" in x for x in notes
    )


def test_sheets_are_never_pooled(read_input):
    frame, notes = read_input(make_workbook({"idle": ROWS, "loaded": ROWS[:2]}))
    assert list_rows(frame, "sheet", "setup", "repeat") == [
        ("idle", "a", 1),
        ("idle", "b", 1),
        ("loaded", "a", 1),
    ]
    assert "label 'sheet'" in notes[0]


def test_sheets_with_different_tables(read_input):
    sheets = {"Summary": [["setup", "mean (s)"], ["a", 9]], "Data": ROWS}
    with pytest.raises(InputError, match="'Summary' and 'Data' have tables with different"):
        read_input(make_workbook(sheets))
    frame, notes = read_input(
        make_workbook(sheets, lambda sheet: setattr(sheet, "sheet_state", "hidden"))
    )
    assert list(frame["value"]) == [1.234, 2]
    assert "skipped the sheet 'Summary'" in notes[0]


def test_cells_beside_the_table_warn(read_input):
    frame, notes = read_input(make_workbook({"Data": [*ROWS, ["c", 3, None, "check this"]]}))
    assert len(frame) == 3 and "line 4: sheet 'Data': skipped cells to the right" in notes[0]


@pytest.mark.parametrize("size", [b"A1:XFD1048576", b"A1:A1"])
def test_the_declared_size_of_a_sheet_is_not_trusted(read_input, size):
    frame, _ = read_input(replace_xml(make_workbook({"Data": ROWS}), b"A1:B3", size))
    assert list(frame["value"]) == [1.234, 2]


@pytest.mark.parametrize("attribute", ['hidden="1"', 'hidden="true"', 'ht="0"'])
def test_hidden_result_rows_raise(read_input, attribute):
    def read_with_hidden_row(sheets, number):
        tag = f'<row r="{number}"'
        content = replace_xml(make_workbook(sheets), tag.encode(), f"{tag} {attribute}".encode())
        return read_input(content)

    rows = [["Title"], *ROWS]
    with pytest.raises(InputError, match=r"hidden .*\(row 3\). Show .* or delete") as raised:
        read_with_hidden_row({"Data": rows}, 3)
    assert not isinstance(raised.value, NoResultsError)
    assert list(read_with_hidden_row({"Data": rows}, 1)[0]["value"]) == [1.234, 2]
    steps = [vapus_exports.HEADER, *vapus_exports.make_steps([1, 2, 3])]
    with pytest.raises(InputError, match="hidden"):
        read_with_hidden_row({"Results per concurrency": steps}, 3)


def test_structure_is_read_below_the_header_sample(read_input):
    rows = [HEADER, *[["a", 1]] * 200]
    with pytest.raises(InputError, match=r"row 150"):
        read_input(
            make_workbook({"Data": rows}, lambda x: x.row_dimensions.group(150, hidden=True))
        )
    with pytest.raises(InputError, match="row 202: .* formula without a result"):
        read_input(make_workbook({"Data": [*rows, ["b", "=B2"]]}))


def test_limit_on_cells(read_input, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_CELLS", 1000)
    for rows in ([HEADER] + [["a", 1]] * 600, [HEADER, {"A": "a", "B": 1, "XFD": "far"}]):
        with pytest.raises(NoResultsError, match="limit of 1,000 cells"):
            read_input(make_workbook({"Data": rows}))


def test_a_sheet_past_the_limit_is_refused_before_it_is_parsed(read_input, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_CELLS", 1000)
    unparsable = replace_xml(
        make_workbook({"Data": ROWS}), b"<sheetData>", b"<sheetData>&" + b"<c/>" * 1001
    )
    with pytest.raises(NoResultsError, match="limit of 1,000 cells"):
        read_input(unparsable)


def test_limit_on_bytes_counts_what_is_inside_members(read_input, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", limits.MIB)
    padded = replace_xml(
        vapus_exports.make_general_workbook([1, 2, 3]),
        b"<sheetData>",
        b" " * 10**5 + b"<sheetData>",
    )
    assert len(read_input(make_zip({"a.xlsx": padded}))[0])
    with pytest.raises(NoResultsError, match="limit of 1 MiB"):
        read_input(make_zip({"a.xlsx": padded, "b.xlsx": padded}))


def test_damaged_workbooks_are_refused(read_input):
    content = make_workbook({"Data": ROWS})
    for corrupt in (content[:-30], content[:500], replace_xml(content, b"</sheetData>", b"")):
        with pytest.raises(NoResultsError, match="damaged"):
            read_input(corrupt)


def test_openpyxl_is_imported_only_for_a_workbook():
    code = "import sys, vmperf.readers; sys.exit('openpyxl' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
