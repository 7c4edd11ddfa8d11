"""`vmperf history` in every format, its figure, its notebook, and the jobs of docs/ci.md."""

import io
import json
import re
import shlex
import shutil
import subprocess

import pandas as pd
import pytest
import yaml
from junitparser import JUnitXml
from matplotlib import dates

import vmperf
from tests.builders import compare_values
from tests.history.support import load_values, make_values, write_netperf_history, write_table
from tests.notebook_runner import run_notebook
from tests.plot.layout import assert_nothing_is_clipped_or_covered
from tests.support import ROOT
from vmperf.cli import main
from vmperf.comparison.gate import Decision
from vmperf.formats import FORMATS

CI_JOBS = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8"), re.DOTALL)


@pytest.fixture
def run_history(capsys):
    def run(*arguments):
        return main(["history", *map(str, arguments)]), capsys.readouterr().out

    return run


@pytest.fixture
def regressed(tmp_path):
    rows = [("<a&b>", x, y) for x, y in enumerate(make_values(50, [(20, 0.5), (49, 1.5)]))]
    rows += [("steady", x, y) for x, y in enumerate(make_values(50))]
    return write_table(tmp_path, rows, "case,build,time (ms)", "origin: simulated")


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_has_the_gate_and_the_origin(run_history, regressed, format):
    status, text = run_history(regressed, "--max-overhead", 10, "--format", format)
    assert status == 1
    assert "fail" in text and "simulated" in text


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"junit"}))
def test_every_format_takes_a_history_without_change_points(run_history, tmp_path, format):
    status, text = run_history(write_netperf_history(tmp_path), "--format", format)
    assert status == 0
    assert {"csv": "build_earliest", "json": "[]"}.get(format, "No change point") in text


def test_output_for_ci(run_history, regressed):
    def render(format):
        return run_history(regressed, "--max-overhead", 10, "--format", format)[1]

    (suite,) = JUnitXml.fromstring(render("junit").encode())
    outcomes = {case.name: case.is_passed for case in suite}
    assert outcomes == {"time, case <a&b>": False, "time, case steady": True}
    assert [row["gate"] for row in json.loads(render("json"))] == ["fail", "pass"]
    assert render("markdown").startswith("## FAIL: The overhead of build 49 ")


@pytest.mark.parametrize("method", ["detect_change_points", "compare_latest_build"])
def test_tables_survive_csv(regressed, method):
    for study in (vmperf.load(regressed), vmperf.load("nightly-network", titles={})):
        rows = getattr(study, method)()
        restored = pd.read_csv(io.StringIO(vmperf.render(rows, "csv")))
        assert vmperf.render(restored) == vmperf.render(rows)


@pytest.mark.parametrize(("note", "label"), [("<" * 70_000, "a"), ("a", "長" * 2000)], ids="ab")
def test_a_markdown_decision_fits_a_github_comment(note, label):
    row = compare_values([1, 2, 3], [4, 5, 6]).assign(gate="fail")
    rows = pd.concat(row.assign(case=f"{label}{x}", note=f"{x}{note}") for x in range(60))
    text = vmperf.render(rows, "markdown", Decision(1, "Too slow.", [note] * 30, 5, []))
    assert len(text.encode()) < 65_536
    assert text.startswith("## FAIL: Too slow.")


def test_the_figure_has_segments_and_change_points_on_a_date_axis(tmp_path):
    days = pd.date_range("2027-01-01", periods=40)
    study = load_values(tmp_path, make_values(40, [(25, 2)]), days.strftime("%d.%m.%Y"))
    restored = pd.read_csv(io.StringIO(vmperf.render(study.get_history(), "csv")))
    figure = vmperf.plot.history(restored)
    dots, before, after, change = figure.axes[0].lines
    assert list(dots.get_xdata()) == list(dates.date2num(days))
    assert after.get_ydata()[0] / before.get_ydata()[0] == pytest.approx(2)
    assert change.get_xdata()[0] == dates.date2num(days[25])
    assert_nothing_is_clipped_or_covered(figure)


def test_the_figure_of_many_series_keeps_those_that_changed(tmp_path):
    rows = [
        (f"case{case}", build, value)
        for case in range(12)
        for build, value in enumerate(make_values(40, [(20, 2)] * (case == 11)))
    ]
    history = vmperf.load(write_table(tmp_path, rows, "case,build,time (ms)")).get_history()
    titles = [axes.get_title("left") for axes in vmperf.plot.history(history).axes]
    assert (len(titles), titles[-1]) == (8, "time, case: case11")


def test_the_notebook_names_the_build_and_a_short_history(tmp_path):
    run = run_notebook("history", max_overhead=20)
    assert "At build 41, transaction rate of veth / loopback changed by -54.5%" in run.answer
    assert "is under 20%" in run.text
    assert "too short" in run_notebook("history", write_netperf_history(tmp_path, count=3)).answer


# Debian has no actionlint, so .ci/run cannot install it. conda-forge has it.
@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_github_actions_jobs_pass_actionlint():
    workflows = [text for text in CI_JOBS if "runs-on" in text]
    assert len(workflows) == 2
    for text in workflows:
        subprocess.run(["actionlint", "-"], input=text, text=True, check=True)


def test_the_commands_of_the_ci_jobs_give_a_gates_status(tmp_path, monkeypatch):
    assert all(map(yaml.safe_load, CI_JOBS))
    commands = set(re.findall(r"vmperf ((?:compare|history) [^>\n]*) >", "".join(CI_JOBS)))
    assert len(commands) == 4
    monkeypatch.chdir(tmp_path)
    for name in ("benchmarks", "history"):
        write_netperf_history(tmp_path / name)
    # One run per level cannot decide a comparison, and is enough for a history.
    for command in commands:
        assert main(shlex.split(command)) == (3 if command.startswith("compare") else 0)


def test_caption_keeps_the_case_of_the_build_title():
    study = vmperf.load("nightly-network", titles={"build": "CI job"})
    assert "CI job 64" in vmperf.render(study.compare_latest_build())
