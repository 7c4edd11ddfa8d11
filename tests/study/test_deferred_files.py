"""Samples that are read on demand give the same results as those in memory."""

import gzip
import os
import subprocess
import sys
import threading

import pandas as pd
import pytest

import vmperf
from tests.benchmarks import inputs_sar
from tests.builders import load_study, make_netperf_output, make_sar_output, write_files
from vmperf.errors import InputError
from vmperf.runs import samples
from vmperf.study import deferred_files
from vmperf.study.from_levels import build_study

PATTERNS = ["{side}/run{run}.txt"]


def make_files():
    """Logs with idle ends and a netperf result; one has two recordings, and one has none."""
    files = {
        f"{side}/run{run}.txt": make_netperf_output(1000 + 7 * run + offset)
        + make_sar_output([[1, 1], *[[offset + run, 40 + x] for x in range(3 + run)], [1, 2]])
        for side, offset in (("a", 50), ("b", 70))
        for run in (1, 2, 3)
    }
    files["a/run2.txt"] += make_sar_output([[5, 6], [30, 40], [8, 9]])
    return files | {"a/run4.txt": make_netperf_output(990), "b/run4.txt": make_netperf_output(999)}


@pytest.fixture
def no_budget(monkeypatch):
    monkeypatch.setattr(deferred_files, "MAX_RESIDENT_SAMPLES", 0)


def assert_same_data(actual, expected):
    for name in ("runs", "measurements", "diagnostics"):
        pd.testing.assert_frame_equal(
            getattr(actual, name), getattr(expected, name), check_exact=True
        )
    for pair in zip(actual.iterate_recordings(), expected.iterate_recordings(), strict=True):
        pd.testing.assert_frame_equal(*pair)


@pytest.mark.parametrize(
    "derive",
    [
        lambda study: study,
        lambda study: study.with_settings(trim="auto"),
        lambda study: study.with_settings(trim=3),
        lambda study: study.where(metric="%busy", item=["all", "1"]),
        lambda study: study.exclude_runs("a backup ran", side="b", run=2),
    ],
    ids=["as loaded", "auto trim", "trim empties some", "where", "exclude"],
)
def test_deferring_changes_no_result(tmp_path, monkeypatch, derive):
    expected = derive(load_study(tmp_path, make_files(), PATTERNS))
    monkeypatch.setattr(deferred_files, "MAX_RESIDENT_SAMPLES", 200)  # only the first file fits
    assert_same_data(derive(vmperf.load(tmp_path)), expected)


@pytest.mark.parametrize("trim", ["1", "auto"])
def test_chunking_changes_no_result(tmp_path, monkeypatch, trim):
    expected = load_study(tmp_path, make_files(), PATTERNS, f"trim: {trim}")
    monkeypatch.setattr(samples, "_CHUNK_ROWS", 97)
    assert_same_data(vmperf.load(tmp_path), expected)


def test_measurements_have_every_row_of_read(tmp_path, no_budget):
    levels = [write_files(tmp_path, make_files()) / side for side in "ab"]
    with pytest.warns(vmperf.DataWarning, match="two recordings"):
        expected = vmperf.read(levels)
    actual = build_study(levels, {}).measurements
    pd.testing.assert_frame_equal(actual[expected.columns], expected)


def test_a_frame_can_be_compared_with_deferred_files(tmp_path, no_budget):
    files = {
        f"{x}/run{n}.txt": make_sar_output([n + y, 30])
        for x, y in zip("ab", (10, 20), strict=True)
        for n in (1, 2)
    }
    write_files(tmp_path, files)
    study = build_study([vmperf.read(tmp_path / "a"), tmp_path / "b"], {})
    assert study.compare(metrics="%busy", trim=[0, 1]).change.iloc[0] == pytest.approx(10)
    assert len(study.measurements) == len(vmperf.read(tmp_path))


@pytest.mark.parametrize(
    "change", [lambda path: path.write_text(make_sar_output([9, 9])), os.remove]
)
def test_a_changed_file_is_an_error_when_its_samples_are_needed(tmp_path, no_budget, change):
    study = load_study(tmp_path, make_files(), PATTERNS)
    change(tmp_path / "b/run1.txt")
    assert len(study.compare()) and len(study.where(side="a").measurements)
    assert len(study.exclude_runs("overwritten", side="b", run=1).measurements)
    for use in (
        lambda: study.measurements,
        lambda: list(study.iterate_recordings()),
        lambda: study.compare(trim=1),
    ):
        with pytest.raises(InputError, match="b/run1.txt: changed or removed since"):
            use()


def test_a_compressed_file_is_found_from_another_directory(tmp_path, monkeypatch, no_budget):
    (tmp_path / "a.gz").write_bytes(gzip.compress(make_sar_output([10, 20]).encode()))
    (tmp_path / "b.gz").write_bytes(gzip.compress(make_sar_output([30, 40]).encode()))
    monkeypatch.chdir(tmp_path)
    study = build_study(["a.gz", "b.gz"], {})
    monkeypatch.chdir(tmp_path.parent)
    assert set(study.where(metric="%busy").measurements.value) == {10, 20, 30, 40}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a Unix")
def test_a_pipe_is_read_once(tmp_path, no_budget):
    write_files(tmp_path, {"a.sar": make_sar_output([10, 20])})
    os.mkfifo(pipe := tmp_path / "b.sar")
    threading.Thread(target=pipe.write_text, args=[make_sar_output([30, 40])], daemon=True).start()
    study = build_study([tmp_path / "a.sar", pipe], {})
    pipe.unlink()
    assert set(study.where(metric="%busy").measurements.value) == {10, 20, 30, 40}


def test_editing_a_recording_leaves_the_cached_samples_unchanged(tmp_path, no_budget):
    study = load_study(tmp_path, {"a.sar": make_sar_output([10, 20])}, ["{side}.sar"])
    recording = next(study.iterate_recordings())
    recording.loc[:, "value"] = -1.0
    assert next(study.iterate_recordings()).value.min() >= 0


# VmHWM, unlike ru_maxrss, does not start at the parent process's peak.
MEMORY_SCRIPT = """
import pathlib, sys, vmperf
from vmperf import analysis
study = vmperf.load(sys.argv[1])
study.compare()
summary = analysis.summarize_recordings(study.iterate_recordings())
analysis.select_plotted_samples(study.iterate_recordings(analysis.choose_recordings(summary)))
status = pathlib.Path("/proc/self/status").read_text()
print(len(summary.recordings), status.split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_peak_memory_does_not_grow_with_the_number_of_recordings(tmp_path):
    """The samples of ten simulated files of 8 MB would take 200 MB."""
    peak_megabytes = []
    for file_count in (2, 10):
        for index in range(len(list(tmp_path.glob("*.sar"))), file_count):
            path = tmp_path / f"{'ab'[index % 2]}{index // 2}.sar"
            inputs_sar.write_cpu(path, 1000, 64, seed=index)
        study_file = 'files: "{side=a|b}{run}.sar"\nfactor: side\nbaseline: a\n'
        write_files(tmp_path, {"study.yml": study_file})
        output = subprocess.check_output([sys.executable, "-c", MEMORY_SCRIPT, tmp_path])
        recording_count, kilobytes = map(int, output.split())
        assert recording_count == file_count
        peak_megabytes.append(kilobytes / 1000)
    assert peak_megabytes[1] < min(peak_megabytes[0] + 60, 400 + 5 * 8)
