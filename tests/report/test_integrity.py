"""A report is complete, or else `publish` and `--check` detect that it is not."""

import hashlib
import itertools
import json
import multiprocessing
import os
import shutil
import signal
import stat
import sys
from pathlib import Path

import pytest

from tests.report.builders import read_files, replace_text
from tests.report.fixtures import RELEASE_0_1
from vmperf import InputError
from vmperf.config.settings import load_settings
from vmperf.publishers.mediawiki.content import read_report
from vmperf.report import output_directory
from vmperf.report.check import find_differences
from vmperf.report.index import verify_index

Process = multiprocessing.get_context("fork").Process


def install_copy(source, report):
    """Install the report in `source`/out as `report`."""
    files = read_files(source / "out" / "latency")
    output_directory.install_report(report, load_settings(source / "latency"), files)


def run_killed_install(source, report, rename_count):
    """Install in a process that gets SIGKILL after `rename_count` renames. Return its status."""

    def install():
        counter = itertools.count()

        def kill_before_rename(event, arguments):
            if event == "os.rename" and next(counter) == rename_count:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(kill_before_rename)
        install_copy(source, report)

    process = Process(target=install)
    process.start()
    process.join()
    return process.exitcode


@pytest.fixture
def report(latency_reports, tmp_path):
    return shutil.copytree(latency_reports / "old" / "out", tmp_path / "out") / "latency"


@pytest.fixture
def settings(latency_reports):
    return load_settings(latency_reports / "old" / "latency")


def test_record_has_the_hash_of_each_output(report):
    files = read_files(report)
    record = json.loads(files.pop("provenance.json"))
    assert record["outputs"] == {name: hashlib.sha256(x).hexdigest() for name, x in files.items()}


@pytest.mark.parametrize("previous", ["current", "0.1", "none"])
def test_sigkill_between_any_two_renames_is_detected_and_repaired(
    latency_reports, tmp_path, previous
):
    source = latency_reports / "new"
    settings, expected = load_settings(source / "latency"), read_files(source / "out")
    initial = {"current": latency_reports / "old/out", "0.1": RELEASE_0_1 / "output"}.get(previous)
    complete_reports = [read_report(x / "latency") for x in (source / "out", initial) if x]
    output, refusal_count = tmp_path / "out", 0
    for rename_count in range(len(expected)):
        shutil.rmtree(output, ignore_errors=True)
        if initial:
            shutil.copytree(initial, output)
        assert run_killed_install(source, output / "latency", rename_count) == -signal.SIGKILL
        assert list(output.rglob(".vmperf-*"))
        assert find_differences(settings, output / "latency")
        try:
            assert read_report(output / "latency") in complete_reports
        except InputError:
            refusal_count += 1
        output_directory.validate_report_directory(output / "latency", [settings])
        install_copy(source, output / "latency")
        assert read_files(output) == expected
        assert not list(output.rglob(".vmperf*"))
    assert refusal_count > 0
    assert run_killed_install(source, output / "latency", len(expected)) == 0


def test_staging_directory_inside_a_study_does_not_block_the_next_run(latency_reports, tmp_path):
    study = shutil.copytree(latency_reports / "old" / "latency", tmp_path / "latency")
    report = study / "reports" / "latency"
    assert run_killed_install(latency_reports / "old", report, 0) == -signal.SIGKILL
    output_directory.validate_report_directory(report, [load_settings(study)])


@pytest.mark.parametrize(
    "name", ["overhead.wiki", "overhead.html", "figures/overhead-runs.png", "results.xlsx"]
)
def test_modified_output_fails_check_and_publish(report, settings, name):
    (report / name).write_bytes((report / name).read_bytes() + b" ")
    assert find_differences(settings, report) == [f"SHA-256 differs from provenance.json: {name}"]
    with pytest.raises(InputError, match=f"incomplete or was modified.*{name}"):
        read_report(report)


@pytest.mark.parametrize("origin", ["other data", "release 0.1", "edited"])
def test_stale_or_edited_index_fails_check(latency_reports, report, settings, origin):
    index = report.parent / "index.html"
    if origin == "edited":
        replace_text(index, "Response time", "Throughput")
    else:
        source = latency_reports / "new/out" if origin == "other data" else RELEASE_0_1 / "output"
        shutil.copy(source / "index.html", index)
    [difference] = find_differences(settings, report)
    assert difference.startswith("../index.html ")


def test_crlf_checkout_is_not_a_modification(report, settings):
    expected = read_report(report)
    for path in report.parent.rglob("*.*"):
        if path.suffix not in (".png", ".xlsx"):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert find_differences(settings, report) == []
    assert read_report(report) == expected


def test_concurrent_installs_keep_every_report_in_the_index(latency_reports, tmp_path):
    def install_repeatedly(source, name):
        for _ in range(5):
            install_copy(latency_reports / source, tmp_path / name)

    arguments = itertools.product(["old", "new"], ["first", "second"])
    processes = [Process(target=install_repeatedly, args=pair) for pair in arguments]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 4
    assert sorted(os.listdir(tmp_path)) == ["first", "index.html", "second"]
    assert verify_index(tmp_path) == []
    expected = [read_files(latency_reports / source / "out/latency") for source in ("old", "new")]
    assert read_files(tmp_path / "first") in expected
    assert read_files(tmp_path / "second") in expected


def test_locked_directory_times_out_without_changes(latency_reports, report, monkeypatch):
    monkeypatch.setattr(output_directory, "LOCK_TIMEOUT_SECONDS", 0.1)
    before = read_files(report.parent)
    with (
        output_directory.lock_directory(report.parent),
        pytest.raises(InputError, match="another process has held the lock"),
    ):
        install_copy(latency_reports / "new", report)
    assert read_files(report.parent) == before


def test_staging_directory_and_outputs_have_default_permissions(
    latency_reports, tmp_path, monkeypatch
):
    """On Windows, mode 0o700 gives a directory an owner-only ACL, which its files then keep."""
    staging_modes, replace = set(), Path.replace

    def record_mode(source, target):
        staging_modes.add(stat.S_IMODE(source.parent.stat().st_mode))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", record_mode)
    previous_umask = os.umask(0o002)
    try:
        install_copy(latency_reports / "new", tmp_path / "out" / "latency")
    finally:
        os.umask(previous_umask)
    assert staging_modes == {0o775}
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o775), (False, 0o664)}
