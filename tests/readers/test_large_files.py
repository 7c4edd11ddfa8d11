"""A text file above 1 MiB is read in blocks, which must change nothing."""

import gzip
import hashlib

import pytest

from tests.readers.sampling_support import read_with_diagnostics
from tests.readers.sar_support import make_banner, make_cpu_table, select_rows
from tests.support import SAMPLES
from vmperf.errors import InputError
from vmperf.readers import list_input_files, read_files
from vmperf.readers.source import LargeSource, ReadOptions, Source

SAMPLE_COUNT = 50_000
CLOCKS = [f"{x // 3600:02}:{x // 60 % 60:02}:{x % 60:02}" for x in range(SAMPLE_COUNT + 1)]
REPORT = make_banner() + make_cpu_table(*CLOCKS)
ENCODERS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-8-sig": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode(), 0),
    "colors": lambda text: text.replace("\n", "\x1b[0m\n").encode(),
    "prefix": lambda text: "".join(f"vm1: {x}" for x in text.splitlines(True)).encode(),
}


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "cpu.sar"
    path.write_text(REPORT)
    return path


@pytest.mark.parametrize("encoder", ENCODERS)
def test_values_and_line_numbers(path, encoder):
    path.write_bytes(ENCODERS[encoder](REPORT + "23:00:00 all 10.00 0.00 5.00 2.00 3.00 8"))
    frame, diagnostics = read_with_diagnostics(path)
    assert select_rows(frame)["value"].tolist() == [80] * SAMPLE_COUNT
    assert [each.line for each in diagnostics] == [REPORT.count("\n") + 1]


def test_malformed_row_in_a_later_block_is_the_only_one_dropped(path):
    lines = REPORT.splitlines(keepends=True)
    index = next(i for i, line in enumerate(lines) if line.startswith(CLOCKS[40_000]))
    lines[index] = lines[index].replace("80.00", "8x.00")
    path.write_text("".join(lines))
    frame, diagnostics = read_with_diagnostics(path)
    assert select_rows(frame)["value"].tolist() == [80] * (SAMPLE_COUNT - 1)
    assert [each.line for each in diagnostics] == [index + 1]


def test_byte_order_mark_overrides_the_encoding_in_every_block(path):
    text = REPORT + "Durchschnitt für 평균\n"
    path.write_bytes(text.encode("utf-8-sig"))
    source = Source.open(str(path), options=ReadOptions(encoding="cp1252"))
    assert source.split_text()[-1]().endswith("für 평균\n")


def test_another_tool_after_the_first_block_is_read(path):
    path.write_text(REPORT + (SAMPLES / "netperf" / "tcp_rr.txt").read_text())
    frame, _ = read_with_diagnostics(path)
    assert frame.query("metric == 'transaction_rate'")["value"].tolist() == [53538.62]
    assert len(select_rows(frame)) == SAMPLE_COUNT


def test_report_after_blank_blocks_is_read(path):
    path.write_text("\n" * 2**21 + REPORT + "23:00:00 all 10.00")
    frame, diagnostics = read_with_diagnostics(path)
    assert len(select_rows(frame)) == SAMPLE_COUNT
    assert [each.line for each in diagnostics] == [2**21 + REPORT.count("\n") + 1]


def test_hash_is_that_of_the_whole_file(path):
    [metadata] = read_files(list_input_files(path)).files.values()
    assert metadata.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_lines_appended_after_opening_are_ignored(path):
    source = Source.open(str(path))
    assert isinstance(source, LargeSource)
    path.write_text(REPORT + "23:00:00 all")
    assert "".join(read() for read in source.split_text()) == source.text == REPORT


@pytest.mark.parametrize("change", [lambda x: x.write_text(REPORT[:-1]), lambda x: x.unlink()])
def test_file_that_shrinks_after_opening_is_an_error(path, change):
    source = Source.open(str(path))
    change(path)
    with pytest.raises(InputError, match="cpu.sar: shortened or removed"):
        source.compute_sha256()
