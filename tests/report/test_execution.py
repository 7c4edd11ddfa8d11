"""No output of a notebook is lost."""

import pytest

from tests.report import builders

LINE_COUNT = 5000
# While the parent process is suspended, as on a busy machine, it reads no message.
BURST = f"""import os, signal, time
os.kill(os.getppid(), signal.SIGSTOP)
try:
    for index in range({LINE_COUNT}):
        print("row", index, "." * 60, flush=True)
finally:
    os.kill(os.getppid(), signal.SIGCONT)"""
SUBPROCESSES = """import subprocess, sys
print("step 1")
subprocess.run(["echo", "step 2"])
print("step 3")
subprocess.run(["echo", "step 4"], stdout=sys.stdout)
_ = os.write(1, b"step 5\\n")"""


@pytest.fixture(scope="module")
def page_lines(tmp_path_factory):
    directory = tmp_path_factory.mktemp("output")
    builders.write_study(directory / "kvm", BURST, SUBPROCESSES)
    result = builders.run_report("kvm", "-o", "out", cwd=directory)
    assert (result.returncode, result.stderr) == (0, "")
    return (directory / "out" / "kvm" / "mine.md").read_text().splitlines()


def test_slow_reader_receives_every_line(page_lines):
    indices = [int(line.split()[1]) for line in page_lines if line.startswith("row ")]
    assert indices == list(range(LINE_COUNT))


def test_subprocess_output_is_complete_and_in_order(page_lines):
    steps = [line for line in page_lines if line.startswith("step ")]
    assert steps == [f"step {number}" for number in range(1, 6)]
