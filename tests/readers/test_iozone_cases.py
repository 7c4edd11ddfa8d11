"""Every row of iozone's cases.csv. A row that no rule here covers fails."""

import re

import pytest

from tests.readers.logs import get_error_message, load_cases, parse_numbers, select_values
from tests.support import CORPUS, needs_corpus, read_with_warnings

UNITS = {"kB/s": "KiB/s", "ops/s": "ops/s", "us/op": "us", "%": "%"}
CELL = re.compile(
    r"(first row: |CPU during )?([a-z ]+), file (\d+) kB, record (\d+) kB(, runs .*)?"
)
WARNINGS = {"needs -E": "only with -E", "test not available": "not available"}
# The labels of a throughput block. In the console log, 4 processes write in runs 2 to 5 and 8.
BLOCKS = {
    "run 2, initial writers, 4 processes, children / parent": ("write", 4, 1),
    "run 7, pread readers, children": ("pread", 4, 1),
    "run 8 (-i 11 -i 12), initial writers, children": ("write", 4, 5),
    "initial writers, children / parent": ("write", 2, 1),
    "pread readers, children": ("pread", 2, 1),
    "initial writers, 1 thread, children": ("write", 1, 1),
    "rewriters, 2 threads, children": ("rewrite", 2, 1),
    "initial writers, 2 threads, CPU": ("write", 2, 1),
}


def get_unit(expected):
    return next(unit for printed, unit in UNITS.items() if printed in expected)


def check_cell(frame, warnings, cell, expected):
    prefix, name, file_kib, record_kib, runs = cell.groups()
    operation = name.replace("bkwd", "backward").replace(" ", "_")
    labels = {"operation": operation, "file_kib": int(file_kib), "record_kib": int(record_kib)}
    if expected.startswith("no value"):
        assert select_values(frame, **labels) == []
        if cause := re.search(r"warn: (.*)\)", expected):
            assert any(WARNINGS[cause[1]] in warning for warning in warnings)
        return
    if prefix == "first row: ":
        labels["repeat"] = 1
    expected_values = parse_numbers(expected) if runs else parse_numbers(expected)[:1]
    assert select_values(frame, unit=get_unit(expected), **labels) == expected_values


@pytest.mark.parametrize(("path", "check", "expected"), load_cases("iozone"))
def test_case(path, check, expected):
    if path.suffix == ".xls":
        assert "text output" in get_error_message(path)
        return
    if expected.startswith("refuse"):
        assert expected.split('"')[1] in get_error_message(path)
        return
    frame, warnings = read_with_warnings(path)
    rows = frame.groupby(["file_kib", "record_kib", "repeat"]).size().tolist()
    if cell := CELL.fullmatch(check):
        check_cell(frame, warnings, cell, expected)
    elif check in BLOCKS:
        labels = dict(zip(("operation", "workers", "repeat"), BLOCKS[check], strict=True))
        assert (
            select_values(frame, unit=get_unit(expected), **labels) == parse_numbers(expected)[:1]
        )
        assert not {"pwritev", "preadv"} & set(frame["operation"])
    elif check == "initial writers, min / max / avg per process":
        # Only the workers' sum is read.
        assert select_values(frame, operation="write") == [2 * parse_numbers(expected)[2]]
    elif check.startswith("number of table rows"):
        assert len(rows) == int(expected)
    elif check.startswith("number of measurements"):
        assert len(frame) == int(expected)
    elif check == "number of runs":
        assert frame["repeat"].max() == int(expected)
    elif expected == "incomplete: 5 whole rows and 1 partial row":
        assert rows == [13] * 5 + [7]
        assert any("iozone: interrupted" in warning for warning in warnings)
    elif "return every row as its own repeat" in expected:
        assert rows == [13] * path.read_text().count("\n512 ")
        assert any("more than once" in warning for warning in warnings)
    else:
        pytest.fail("no rule covers this case")


@needs_corpus
def test_repeats_of_an_old_version_are_complete_without_warnings():
    frame, warnings = read_with_warnings(CORPUS / "iozone" / "public" / "repeats")
    assert warnings == []
    assert frame["source"].nunique() == 10
    assert set(frame.groupby(["source", "file_kib", "record_kib"]).size()) == {13}
