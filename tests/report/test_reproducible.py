"""The same data gives the same bytes, and --check tells when it is no longer the same."""

import json
import re
import shutil
import sys
from dataclasses import replace

import pytest

import vmperf
from tests.builders import make_netperf_output
from tests.report import builders
from tests.report.builders import replace_text
from vmperf.core.diagnostics import Diagnostic, make_diagnostics_frame
from vmperf.report import run_reports
from vmperf.report.results import Results


@pytest.fixture
def workspace(sample_report, tmp_path, monkeypatch):
    shutil.copytree(sample_report, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run_check(workspace, capsys):
    def get_status_and_output():
        before = builders.read_files(workspace)
        status = run_reports(["sample"], workspace / "out", check=True)
        assert builders.read_files(workspace) == before
        return status, capsys.readouterr().out

    return get_status_and_output


def test_another_directory_zone_locale_and_account_give_the_same_bytes(sample_report, tmp_path):
    study = shutil.copytree(sample_report / "sample", tmp_path / "else {where} é" / "sample")
    (tmp_path / "matplotlibrc").write_text("font.size: 30\nlines.linewidth: 9\n")
    startup = tmp_path / "ipython" / "profile_default" / "startup"
    startup.mkdir(parents=True)
    (startup / "00.py").write_text("import pandas; pandas.options.display.precision = 0")
    other_kernel = tmp_path / "jupyter" / "kernels" / "python3"
    other_kernel.mkdir(parents=True)
    spec = {"argv": [sys.executable, "-c", "pass"], "display_name": "other", "language": "python"}
    (other_kernel / "kernel.json").write_text(json.dumps(spec))
    result = builders.run_report(
        *[study / "study.yml", "-o", tmp_path / "second"],
        cwd=tmp_path,
        TZ="Pacific/Kiritimati",
        LC_ALL="POSIX",
        PYTHONUTF8="0",
        PYTHONCOERCECLOCALE="0",
        LANG="de_DE.UTF-8",
        COLUMNS="30",
        PYTHONHASHSEED="7",
        MPLBACKEND="pdf",
        MATPLOTLIBRC=str(tmp_path / "matplotlibrc"),
        IPYTHONDIR=str(tmp_path / "ipython"),
        JUPYTER_PATH=str(tmp_path / "jupyter"),
        VMPERF_PROGRESS="1",
    )
    assert result.stderr.splitlines() == [
        "[1/1] sample: reading and comparing",
        "[1/1] sample: notebook blocks.ipynb",
        "[1/1] sample: notebook own/plain {x}.ipynb",
    ]
    first, second = (
        builders.read_files(sample_report / "out"),
        builders.read_files(tmp_path / "second"),
    )
    assert list(first) == list(second)
    assert [name for name in first if first[name] != second[name]] == []


def test_unchanged_study_passes(run_check):
    assert run_check() == (0, "sample: up to date\n")


def test_changed_input_value_fails_check(workspace, run_check):
    replace_text(workspace / "sample" / "times.csv", '"host",1,16', '"host",1,16.001')
    status, output = run_check()
    assert status == 1
    assert "sample: input changed: times.csv\n" in output
    assert "sample: runs.csv line 2: value was 16.0, is now 16.001\n" in output
    assert "sample: comparison.csv line 2: baseline_mean was " in output


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("sample/study.yml", "factor:", "margin: 7\nfactor:", "'margin' was 5.0, is now 7.0"),
        ("sample/blocks.ipynb", "Of blocks", "Of bricks", "notebook changed: blocks.ipynb"),
        ("out/sample/runs.csv", ",16.0,", ",16.0000001,", "value was 16.0000001, is now 16.0"),
        ("out/sample/runs.csv", ",16.0,", ",,", "value was empty, is now 16.0"),
        ("out/sample/runs.csv", "value", "amount", "other columns: amount, value"),
        ("out/sample/runs.csv", "\n", "\n,\n", "had 28 rows, now has 27"),
        ("out/sample/comparison.csv", "a|b", "a|c", "line 4: level was a|c, is now a|b"),
        ("out/sample/provenance.json", "{", "", "there is no report in"),
    ],
)
def test_check_reports_each_difference(workspace, run_check, file, old, new, expected):
    replace_text(workspace / file, old, new)
    status, output = run_check()
    assert status == 1
    assert expected in output


def test_missing_output_or_unmatched_input_fails_check(workspace, run_check):
    (workspace / "out" / "index.html").unlink()
    (workspace / "out" / "sample" / "results.xlsx").unlink()
    (workspace / "sample" / "stray.txt").write_text(make_netperf_output(1))
    status, output = run_check()
    assert status == 1
    assert "missing from the report: results.xlsx\n" in output
    assert "missing from the report: ../index.html\n" in output
    assert re.search(r"diagnostic added: \w+ \(severity", output)


def test_library_upgrade_passes(workspace, run_check):
    report = workspace / "out" / "sample"
    replace_text(report / "provenance.json", '"pandas": "', '"pandas": "0.')
    replace_text(report / "runs.csv", ",16.0,", ",16.000000000001,")
    (report / "figures" / "blocks-up.png").write_bytes(b"drawn otherwise")
    builders.update_hashes(report)
    assert run_check()[0] == 0


@pytest.mark.parametrize(
    ("column", "status"), [("message", 0), ("code", 1), ("severity", 1), ("source", 1)]
)
def test_diagnostics_are_compared_without_their_message(
    workspace, run_check, monkeypatch, column, status
):
    diagnostic = Diagnostic("short_run", "warning", "The run is short.", "times.csv")
    results = Results.from_study(vmperf.load("sample"))
    stored = replace(results, diagnostics=make_diagnostics_frame([diagnostic]))
    report = workspace / "out" / "sample"
    (report / "diagnostics.csv").write_text(stored.export_summary()["csv"]["diagnostics.csv"])
    builders.update_hashes(report)
    current = replace(
        stored,
        diagnostics=stored.diagnostics.assign(**{column: "other"}),
        comparison=stored.comparison.assign(note="Other wording."),
        notes=["Other wording."],
    )
    monkeypatch.setattr(Results, "from_study", lambda study: current)
    assert run_check()[0] == status


def test_missing_report_fails_and_is_not_created(workspace, run_check):
    shutil.rmtree(workspace / "out")
    assert run_check()[0] == 1
    assert not (workspace / "out").exists()
