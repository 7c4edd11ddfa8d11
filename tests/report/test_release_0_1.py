"""A study and a report that release 0.1 wrote. test_publish.py publishes them."""

import shutil

import pytest

import vmperf
from tests.report.builders import read_files, replace_text
from tests.report.fixtures import RELEASE_0_1


@pytest.fixture
def run_check(tmp_path, monkeypatch, command):
    shutil.copytree(RELEASE_0_1, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return lambda: command("report", "latency", "-o", "output", "--check")[:2]


def test_study_loads_with_the_stored_results():
    comparison = vmperf.load(RELEASE_0_1 / "latency").compare()
    assert list(comparison["overhead"]) == pytest.approx([128.88948095907318, 119.92058543709614])


def test_report_passes_check(run_check):
    assert run_check() == (0, "latency: up to date\n")


def test_reworded_notes_and_new_rows_pass_check(run_check, tmp_path):
    report = tmp_path / "output" / "latency"
    replace_text(report / "comparison.csv", "worse,,", "worse,,Other wording.")
    lines = (report / "runs.csv").read_text().splitlines(keepends=True)
    (report / "runs.csv").write_text("".join(x for x in lines if "round_trip" not in x))
    assert "round_trip" in "".join(lines)
    assert run_check()[0] == 0


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("latency/host/idle/run01.txt", "21971.62", "21971.63", "was 21971.62, is now 21971.63"),
        ("latency/study.yml", "factor", "margin: 3\nfactor", "'margin' was 5.0, is now 3.0"),
        ("output/latency/runs.csv", "22692.32", "22692.33", "line 3: value was 22692.33"),
        ("output/latency/comparison.csv", "128.889", "128.888", "line 2: overhead was 128.888"),
        ("output/latency/comparison.csv", "worse", "better", "verdict was better, is now worse"),
        ("output/latency/comparison.csv", "\nidle", "\nbusy", "unit was 1/s, is now empty"),
        ("output/latency/comparison.csv", "p_value", "p", "has other columns: p"),
    ],
)
def test_changed_value_fails_check(run_check, tmp_path, file, old, new, expected):
    replace_text(tmp_path / file, old, new)
    status, output = run_check()
    assert status == 1
    assert expected in output


def test_staging_directory_of_an_interrupted_run_fails_check(run_check, tmp_path):
    staging_directory = tmp_path / "output" / "latency" / ".vmperf-k2x9_a1b"
    staging_directory.mkdir()
    (staging_directory / "old-0").touch()
    assert run_check()[0] == 1


def test_report_is_replaced_in_place(latency_reports, command):
    replaced, created = (read_files(latency_reports / name / "out") for name in ("old", "new"))
    assert list(replaced) == list(created)
    assert "latency/diagnostics.csv" in replaced
    directory = latency_reports / "old"
    assert command("report", directory / "latency", "-o", directory / "out", "--check")[0] == 0
