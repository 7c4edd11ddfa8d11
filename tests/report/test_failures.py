"""Notebooks that fail, and runs that receive a signal."""

import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from tests.report import builders

FAILURES = {
    "raises": ("x = 1\nx / 0", "cell 3 (`x = 1`): ZeroDivisionError: division by zero"),
    "exits": ("import sys; sys.exit(0)", "cell 3 (`import sys; sys.exit(0)`): it called exit()"),
    "dies": ("import os; os._exit(1)", "cell 3 (`import os; os._exit(1)`): the kernel died"),
    "magic": ("%no_such_magic 1", "cell 3 (`%no_such_magic 1`): UsageError: Line magic"),
    "prompts": ("input()", "cell 3 (`input()`): StdinNotImplementedError"),
    "display": (
        "from vmperf.blocks import *\nshow(Picture('a', 'b', 'c', None))",
        "cell 3 (`from vmperf.blocks import *`): AttributeError",
    ),
}


@pytest.fixture(scope="module")
def mixed_run(sample_report, tmp_path_factory):
    """One run of failing studies and a valid one, into a directory that has an earlier report."""
    directory = tmp_path_factory.mktemp("mixed")
    shutil.copytree(sample_report, directory, dirs_exist_ok=True)
    builders.write_notebook(
        directory / "sample" / "own" / "plain {x}.ipynb", "1", parameters="study = 1"
    )
    for name, (cell, _) in FAILURES.items():
        builders.write_study(directory / name, "md:# Title", cell, "print('never')")
    builders.write_study(directory / "misnamed", baseline="hots")
    builders.write_study(directory / "good")
    studies = ["sample", "nowhere", *FAILURES, "misnamed", "good"]
    return directory, builders.run_report(*studies, "-o", "out", cwd=directory)


@pytest.mark.parametrize("name", FAILURES)
def test_error_names_study_cell_and_cause(mixed_run, name):
    directory, result = mixed_run
    assert f"vmperf: {name}: notebook mine.ipynb, {FAILURES[name][1]}" in result.stderr
    assert not (directory / "out" / name).exists()


def test_each_failure_is_one_line_and_other_studies_still_run(mixed_run):
    directory, result = mixed_run
    assert (result.returncode, result.stdout) == (2, "out/index.html\n")
    lines = result.stderr.splitlines()
    assert [line.split(": ")[1] for line in lines] == ["nowhere", "sample", *FAILURES, "misnamed"]
    assert "Did you mean 'host'?" in lines[-1]
    index = (directory / "out" / "index.html").read_text(encoding="utf-8")
    assert "The good study" in index
    assert "Verdicts: 1 worse." in index
    assert 'href="sample/blocks.html"' in index


def test_failed_study_keeps_its_report(sample_report, mixed_run):
    assert builders.read_files(mixed_run[0] / "out/sample") == builders.read_files(
        sample_report / "out/sample"
    )


@pytest.mark.parametrize(
    ("signal_number", "status", "phase"),
    [
        (signal.SIGINT, 130, "running"),
        (signal.SIGTERM, 143, "running"),
        (signal.SIGINT, 130, "starting"),
    ],
)
def test_signal_keeps_the_report_and_stops_the_kernel(
    sample_report, tmp_path, signal_number, status, phase
):
    shutil.copytree(sample_report, tmp_path, dirs_exist_ok=True)
    (tmp_path / "tmp").mkdir()
    blocking_cell = (
        "import subprocess\nchild = subprocess.Popen(['sleep', '100'])\nopen('busy', 'w')"
    )
    builders.write_notebook(tmp_path / "sample" / "blocks.ipynb", blocking_cell, "child.wait()")
    process = subprocess.Popen(
        builders.make_command("sample", "-o", "out"),
        cwd=tmp_path,
        env=builders.make_environment(TMPDIR=str(tmp_path / "tmp")),
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs ignore Ctrl-C, and pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        deadline = time.monotonic() + 120
        parent = psutil.Process(process.pid)
        while not (
            parent.children() if phase == "starting" else (tmp_path / "sample/busy").exists()
        ):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        children = parent.children(recursive=True)
        assert len(children) == {"starting": 1, "running": 2}[phase]
        process.send_signal(signal_number)
        assert process.communicate(timeout=60)[1] == ""
    finally:
        process.kill()
    assert process.returncode == status
    alive = psutil.wait_procs(children, timeout=1)[1]
    assert [item for item in alive if item.status() != psutil.STATUS_ZOMBIE] == []
    assert builders.read_files(tmp_path / "out") == builders.read_files(sample_report / "out")
    assert os.listdir(tmp_path / "tmp") == []
