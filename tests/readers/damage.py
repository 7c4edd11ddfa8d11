"""Property checks that every text reader must pass.

Each takes the path of a sample that reads without a failed run, and a scratch directory.
`is_log=True` is for tools whose results have a recognisable end and can be appended to one file.
Pass `is_log=False` for tables and time series, which are valid up to any complete row.
"""

import gzip
import re
from collections import Counter
from math import isclose
from typing import NamedTuple

import pandas as pd
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import vmperf
from vmperf.core.diagnostics import FAILED_RUN
from vmperf.readers import InputFile, detect_tools, read_files
from vmperf.readers.source import Source

# Shrinking a failure would take minutes, and a byte offset is readable as it is.
seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=20, phases=[Phase.generate]
)


class Outcome(NamedTuple):
    """`rows` is a multiset of measurements. A refused file has none, and one failed run."""

    rows: Counter
    failed_run_count: int


def read_outcome(path, content):
    """Write `content` to `path` and read it. Any exception but an InputError propagates."""
    path.write_bytes(content)
    try:
        result = read_files([InputFile(str(path), path.name, is_explicit=True)])
    except vmperf.InputError:
        return Outcome(Counter(), 1)
    frame = result.measurements
    names = [name for name in frame if name not in ("source", "repeat", "note")]
    rows = Counter(
        frozenset(item for item in zip(names, row, strict=True) if pd.notna(item[1]))
        for row in zip(*(frame[name].tolist() for name in names), strict=True)
    )
    return Outcome(rows, sum(each.code == FAILED_RUN for each in result.diagnostics))


def read_rows(path, content):
    return read_outcome(path, content).rows


def _read_intact(sample, directory):
    content = sample.read_bytes()
    intact = read_outcome(directory / "intact", content)
    assert intact.rows and not intact.failed_run_count
    return content, intact.rows


def _find_changed_values(rows, intact_rows):
    """A tolerance allows for a value that the tool prints twice, with different decimals."""
    values, intact_values = (
        {(row["metric"], row["value"]) for row in map(dict, each)} for each in (rows, intact_rows)
    )
    return [
        (metric, value)
        for metric, value in values - intact_values
        if not any(x == metric and isclose(y, value, rel_tol=1e-4) for x, y in intact_values)
    ]


def _read_between_intact_copies(damaged, content, intact_rows, directory):
    """Return the outcome of `damaged` alone, after checking that its neighbours are all read."""
    outcome = read_outcome(directory / "appended", content + damaged + b"\n" + content)
    neighbour_rows = intact_rows + intact_rows
    assert not neighbour_rows - outcome.rows, "an intact result next to the damage is lost"
    return Outcome(outcome.rows - neighbour_rows, outcome.failed_run_count)


def check_truncation(sample, directory, is_log=True):
    """Truncation at any byte changes no value, keeps intact results, and reports the others."""
    content, intact_rows = _read_intact(sample, directory)
    size = len(content)

    def check_log(end, outcome):
        line_start = content.rfind(b"\n", 0, end) + 1
        appended = _read_between_intact_copies(content[:end], content, intact_rows, directory)
        assert not appended.rows - intact_rows, "a value changed"
        # Truncation between two results, or before the tool is recognisable, leaves no trace.
        remainder = read_rows(directory / "remainder", content[line_start:])
        if outcome.rows:
            is_detectable = outcome.rows + remainder != intact_rows
        else:
            tools = detect_tools(Source("", content[:line_start]))
            is_detectable = any(not tool.is_generic for tool in tools)
        for each in (outcome, appended):
            if is_detectable and each.rows != intact_rows:
                assert each.failed_run_count, "a lost result is not reported as a failed run"

    def check(end):
        outcome = read_outcome(directory / "truncated", content[:end])
        assert not outcome.rows - intact_rows, "a value changed"
        if is_log:
            check_log(end, outcome)

    seeded(given(st.integers(0, size) | st.integers(max(0, size - 150), size))(check))()
    # Random offsets seldom fall inside a number, where truncation would change a value.
    offsets = [number.end() - 1 for number in re.finditer(rb"\d[\d.]*\d", content)]
    for end in offsets[:: -(len(offsets) // 8 + 1)]:
        check(end)
    if not is_log:
        last_line_start = content.rstrip().rfind(b"\n") + 1
        complete_rows = read_rows(directory / "complete", content[:last_line_start])
        truncated_rows = read_rows(
            directory / "truncated", content[: (last_line_start + size) // 2]
        )
        assert complete_rows and not complete_rows - truncated_rows, "a complete row is lost"


def check_deleted_and_duplicated_lines(sample, directory, is_log=True):
    """Deleted or duplicated lines change no value, keep intact results, and report a lost one."""
    content, intact_rows = _read_intact(sample, directory)
    lines = content.splitlines(keepends=True)

    @seeded
    @given(st.dictionaries(st.integers(0, len(lines) - 1), st.sampled_from([0, 2]), max_size=3))
    def check(copy_counts):
        damaged = b"".join(line * copy_counts.get(index, 1) for index, line in enumerate(lines))
        outcome = read_outcome(directory / "edited", damaged)
        assert not _find_changed_values(outcome.rows, intact_rows)
        if is_log:
            appended = _read_between_intact_copies(damaged, content, intact_rows, directory)
            assert not _find_changed_values(appended.rows, intact_rows)
            if not appended.rows and detect_tools(Source("", damaged)):
                assert appended.failed_run_count, "a lost result is not reported as a failed run"

    check()


def check_encodings(sample, directory):
    """CRLF, byte-order marks and gzip change nothing."""
    content = sample.read_bytes()
    intact = read_outcome(directory / "intact", content)
    assert intact.rows
    windows_text = content.decode().replace("\r\n", "\n").replace("\n", "\r\n")
    for variant in (
        windows_text.encode(),
        windows_text.encode("utf-8-sig"),
        windows_text.encode("utf-16"),
        gzip.compress(content),
    ):
        assert read_outcome(directory / "variant", variant) == intact


def check_line_decorations(sample, directory):
    """What terminals, loggers, web pages and editors add to each line changes nothing."""
    intact = read_outcome(directory / "intact", sample.read_bytes())
    assert intact.rows
    for decorate in (
        lambda line: line.replace(" ", "\xa0"),
        lambda line: f"\x1b[1;32m{line}\x1b[0m",
        lambda line: f"    {line.expandtabs()}  ",
        lambda line: f"> {line}".rstrip(),
        lambda line: f"2027-01-04T10:00:00.1234567Z {line}",
        lambda line: f"[2027-01-04 10:00:00] {line}",
        str.rstrip,
    ):
        text = "".join(decorate(line) + "\n" for line in sample.read_text().splitlines())
        assert read_outcome(directory / "decorated", text.encode()) == intact
