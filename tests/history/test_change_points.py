"""`Study.detect_change_points`, on simulated histories and on the bundled one."""

import re
from statistics import geometric_mean

import numpy as np
import pytest
from scipy import stats

import vmperf
from tests.builders import get_row, make_iozone_output, write_files
from tests.history.support import load_values, make_values, write_netperf_history, write_table
from tests.support import DATA
from vmperf.analysis import change_points

RANGE = ["build", "build_earliest", "build_latest"]


def test_a_step_has_its_build_range_size_and_verdict(tmp_path):
    row = get_row(load_values(tmp_path, make_values(40, [(25, 1.1)])).detect_change_points())
    assert row[RANGE].tolist() == [25, 24, 25]
    sizes = row[["change", "change_low", "change_high"]].tolist()
    assert sizes == pytest.approx([10, 8.944, 11.066], abs=1e-3)
    assert row.mean_before == pytest.approx(geometric_mean(make_values(25)))
    assert (row.verdict, row.series, row.note) == ("worse", "value", "")


def test_outliers_and_constant_series_have_no_change_point(tmp_path):
    values = make_values(40)
    values[[7, 38, 39]] *= 1.5
    for series in (values, [100] * 40):
        assert load_values(tmp_path, series).detect_change_points().empty


def test_a_deterministic_step_and_a_reverted_change_are_found(tmp_path):
    assert load_values(tmp_path, [100] * 20 + [101] * 20).detect_change_points().build.item() == 20
    rows = load_values(
        tmp_path, make_values(100, [(40, 1.5), (50, 1 / 1.5)])
    ).detect_change_points()
    assert rows[["build", "verdict"]].to_numpy().tolist() == [[40, "worse"], [50, "better"]]


def test_a_ramp_is_marked_as_gradual(tmp_path):
    noise = np.random.default_rng(0).normal(size=200)
    rows = load_values(tmp_path, np.linspace(100, 125, 200) + noise).detect_change_points()
    assert rows.note.str.contains("gradual").all()
    assert rows.mean_after.iloc[-1] / rows.mean_before.iloc[0] > 1.15
    assert set(rows.verdict) == {"worse"}


def test_a_step_under_the_noise_is_reported_only_beyond_the_margin(tmp_path):
    values = 100 + np.random.default_rng(0).normal(size=2000) + 0.6 * (np.arange(2000) >= 1000)
    study = load_values(tmp_path, values)
    assert [len(study.detect_change_points(margin=margin)) for margin in (5, 0.2)] == [0, 1]


def test_the_range_includes_builds_without_a_result(tmp_path):
    values = list(make_values(40, [(25, 2)]))
    values[23:25] = ["failed"] * 2
    assert get_row(load_values(tmp_path, values).detect_change_points())[RANGE[:2]].tolist() == [
        25,
        23,
    ]


def test_a_slower_host_changes_no_ratio(tmp_path):
    slower = (20, 0.7)
    study = vmperf.load(write_netperf_history(tmp_path, [slower], [slower, (40, 0.8)], 60))
    rows = study.detect_change_points()
    assert rows[["level", "series", "build"]].to_numpy().tolist() == [
        ["host", "value", 20],
        ["guest", "value", 20],
        ["guest", "value", 40],
        ["guest", "ratio", 40],
    ]
    assert rows.note.str.contains("baseline changed too").tolist() == [False, True, False, False]
    assert get_row(rows, series="ratio").change == pytest.approx(-20, abs=0.2)


def test_late_series_and_a_label_called_series(tmp_path):
    rows = [("old", build, x) for build, x in enumerate(make_values(80)) if build % 7]
    rows += [("late", 40 + build, x) for build, x in enumerate(make_values(40, [(20, 0.5)]))]
    rows += [("new", 75 + build, x) for build, x in enumerate(make_values(5))]
    study = vmperf.load(write_table(tmp_path, rows, "series,build,time (ms)"))
    row = get_row(study.detect_change_points())
    assert (row.label_series, row.build, row.verdict) == ("late", 60, "better")
    assert get_row(study.diagnostics, code="short_history").series == "new"


def test_a_short_history_says_so(tmp_path):
    rows = load_values(tmp_path, make_values(12, [(6, 2)])).detect_change_points()
    assert "too short to judge" in vmperf.render(rows)


def test_percentages_change_in_points(tmp_path):
    rows = enumerate(make_values(40) / 10 + 30 * (np.arange(40) >= 20))
    row = get_row(vmperf.load(write_table(tmp_path, rows, "build,cpu (%)")).detect_change_points())
    assert (row.change, row.change_unit) == (pytest.approx(30), "points")


def test_a_changed_workload_is_reported(tmp_path):
    files = {
        f"{build}.txt": make_iozone_output(1000 + build, options="-I" * (build >= 3))
        for build in range(5)
    }
    write_files(tmp_path, files | {"study.yml": "files: ['{build}.txt']\nhistory: build"})
    assert get_row(vmperf.load(tmp_path).diagnostics, code="workload_changed").build == 3


def test_normal_scores_match_scipy():
    values = np.random.default_rng(0).integers(0, 9, (5, 30)).astype(float)
    expected = stats.norm.ppf(stats.rankdata(values, axis=1) / 31)
    assert change_points._compute_normal_scores(values) == pytest.approx(expected)


def test_the_bundled_history_changes_where_the_firewall_rules_were_added():
    def read_rates(level):
        paths = sorted((DATA / "nightly-network" / level).iterdir())
        return np.array([float(re.findall(r"\d+\.\d\d", x.read_text())[-1]) for x in paths])

    ratios = read_rates("veth") / read_rates("loopback")
    expected = 100 * (geometric_mean(ratios[40:]) / geometric_mean(ratios[:40]) - 1)
    study = vmperf.load("nightly-network")
    row = get_row(study.detect_change_points(), series="ratio")
    assert (row.build, row.change) == (41, pytest.approx(expected, abs=0.5))
    assert study.where(build=range(1, 42)).gate_latest_build(20).status == 1
    assert study.notes == []
