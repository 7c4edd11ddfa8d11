"""Reports that are built once per test run, also under xdist. Tests must not modify them."""

import os
import shutil

import pytest
from filelock import FileLock

from tests.report import builders
from tests.report.samples import write_sample_study
from tests.support import SAMPLES

RELEASE_0_1 = SAMPLES / "report_0_1"


def build_once(tmp_path_factory, name, build):
    """Return a directory that `build(directory)` has filled, in this worker or another."""
    root = tmp_path_factory.getbasetemp()
    directory = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / f"shared-{name}"
    with FileLock(directory.with_suffix(".lock")):
        if not directory.with_suffix(".done").exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            build(directory)
            directory.with_suffix(".done").touch()
    return directory


def write_report(directory, *studies, **environment):
    result = builders.run_report(*studies, "-o", "out", cwd=directory, **environment)
    assert (result.returncode, result.stdout, result.stderr) == (0, "out/index.html\n", ""), result


@pytest.fixture(scope="session")
def sample_report(tmp_path_factory):
    """A directory with the study `sample` and, in `out`, its report."""

    def build(directory):
        write_sample_study(directory / "sample")
        write_report(directory, "sample", TZ="UTC", LC_ALL="C.UTF-8")

    return build_once(tmp_path_factory, "sample", build)


@pytest.fixture(scope="session")
def bundled_report(tmp_path_factory):
    """A directory with the report of all bundled studies in `out`."""
    return build_once(tmp_path_factory, "bundled", write_report)


@pytest.fixture(scope="session")
def latency_reports(tmp_path_factory):
    """Two directories, each with a study `latency` and its report in `out`.

    `old` is release 0.1's study, whose report was replaced in place. In `new`, one value differs.
    """

    def build(directory):
        for name in "old", "new":
            shutil.copytree(RELEASE_0_1 / "latency", directory / name / "latency")
        shutil.copytree(RELEASE_0_1 / "output", directory / "old" / "out")
        builders.replace_text(directory / "new/latency/host/idle/run01.txt", "21971.62", "18000.00")
        for name in "old", "new":
            write_report(directory / name, "latency")

    return build_once(tmp_path_factory, "latency", build)
