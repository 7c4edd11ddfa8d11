"""Input past a limit is refused quickly and in little memory; progress shows only on a terminal."""

import gzip
import json
import os
import subprocess
import sys
import zipfile
from functools import partial

import pytest

from tests.builders import make_netperf_output, write_files
from vmperf.core import limits
from vmperf.readers import extract

pty = pytest.importorskip("pty", reason="needs a Unix")
resource = pytest.importorskip("resource", reason="needs a Unix")
termios = pytest.importorskip("termios", reason="needs a Unix")

# Of address space, imports included. It is less than a file at the limit.
MAX_MEMORY_BYTES = 768 * limits.MIB
MAX_CPU_SECONDS = 20


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))


def write_large_file(path):
    with open(path, "wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)


def write_large_gzip_file(path):
    path.write_bytes(gzip.compress(b"\n" * limits.MIB) * (4 * limits.MAX_FILE_BYTES // limits.MIB))


def write_long_line(path, start):
    path.write_text(start + "9" * (limits.MAX_LINE_CHARACTERS + 1))


def write_large_workbook(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook:
        workbook.writestr("[Content_Types].xml", "<Types/>")
        workbook.writestr("xl/workbook.xml", "<workbook/>")
        with workbook.open("xl/worksheets/sheet1.xml", "w") as sheet:
            for _ in range(limits.MAX_WORKBOOK_BYTES // limits.MIB + 1):
                sheet.write(b" " * limits.MIB)


def write_many_files(path):
    path.mkdir()
    for index in range(limits.MAX_FILES + 1):
        (path / str(index)).touch()


def write_large_study_file(path):
    write_files(path, {"study.yml": "#" * (limits.MAX_STUDY_FILE_BYTES + 1)})


def write_nested_json(path):
    path.write_text('{"fio version": "fio-3.33", "other": ' + "[" * 2_000_000 + "}")


def write_extract_study(path, pattern=r"^(?P<value>\d+)$", rule_count=1, text="1\n"):
    rules = [{"metric": f"time{x}", "unit": "s", "pattern": pattern} for x in range(rule_count)]
    settings = {"files": "{side}.txt", "factor": "side", "baseline": "a", "extract": rules}
    write_files(path, {"study.yml": json.dumps(settings), "a.txt": text, "b.txt": "2\n"})


CASES = {
    "file": (write_large_file, "parse", "limit of 1024 MiB"),
    "gzip": (write_large_gzip_file, "parse", "limit of 1024 MiB"),
    "line": (
        partial(write_long_line, start=make_netperf_output(1)),
        "parse",
        "line 9: the line is longer than the limit",
    ),
    "perfmon-header": (
        partial(write_long_line, start='"(PDH-CSV 4.0)","'),
        "parse",
        "line 1: the line is longer than the limit",
    ),
    "json-depth": (write_nested_json, "parse", "failed or was cut off"),
    "workbook": (write_large_workbook, "parse", "limit of 256 MiB"),
    "file-count": (write_many_files, "parse", "limit of 100,000 files"),
    "study-file": (write_large_study_file, "compare", "limit of 1,048,576 bytes"),
    "extract-entries": (
        partial(write_extract_study, rule_count=extract.MAX_RULES + 1),
        "compare",
        "limit of 100 entries",
    ),
    "extract-pattern": (
        partial(write_extract_study, pattern="(?P<value>1)" + "x" * extract.MAX_PATTERN_CHARACTERS),
        "compare",
        "limit of 2,000 characters",
    ),
    "extract-matches": (
        partial(write_extract_study, text="1\n" * 50 * extract.MAX_MATCHES),
        "compare",
        "limit of 100,000 matches",
    ),
    "extract-timeout": (
        partial(write_extract_study, pattern=r"(?P<value>(?:\d|\d\d)+)$", text="1" * 80 + "x\n"),
        "compare",
        "timeout of 2 s",
    ),
}


@pytest.mark.parametrize(("write_input", "command", "expected"), CASES.values(), ids=CASES)
def test_input_past_a_limit_is_refused_within_resource_limits(
    tmp_path, write_input, command, expected
):
    write_input(tmp_path / "input")
    arguments = [sys.executable, "-m", "vmperf", command, tmp_path / "input"]
    process = subprocess.run(
        arguments, capture_output=True, text=True, preexec_fn=set_resource_limits
    )
    assert expected in process.stderr
    assert (process.returncode, len(process.stderr.splitlines())) == (2, 1)


def test_progress_shows_on_a_terminal_and_not_in_a_pipe():
    script = "import time; from vmperf.core.progress import track_progress\n"
    script += "[time.sleep(0.4) for _ in track_progress('abc', 'Reading', 'file')]"
    arguments = [sys.executable, "-c", script]
    assert subprocess.run(arguments, capture_output=True, check=True).stderr == b""
    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(arguments, stderr=terminal, check=True)
    assert b"Reading" in os.read(controller, 4096)
    os.close(controller)
    os.close(terminal)
