"""The gate on a history's latest build, which fails closed."""

import numpy as np
import pytest
from scipy import stats

import vmperf
from tests.builders import get_row, make_iozone_output, make_vapus_output, write_files
from tests.history.support import load_values, make_values, write_netperf_history, write_table


def get_status(directory, limit=10, **options):
    return vmperf.load(directory).gate_latest_build(limit, **options).status


def test_the_interval_is_a_prediction_interval_that_allows_for_autocorrelation(tmp_path):
    logarithms = np.log(make_values(30))
    half_width = stats.t.ppf(0.975, 29) * logarithms.std(ddof=1) * np.sqrt(1 + 3 / 30)
    expected = 100 * np.expm1(np.log(120) - logarithms.mean() + np.array([-1, 0, 1]) * half_width)
    row = get_row(load_values(tmp_path, [*make_values(30), 120]).compare_latest_build())
    assert row[["change_low", "change", "change_high"]].tolist() == pytest.approx(expected)
    assert (row.build, row.reference_from, row.n_reference, row.verdict) == (30, 0, 30, "worse")


@pytest.mark.parametrize(("factor", "status"), [(0.5, 0), (1, 0), (1.1, 3), (1.2, 1)])
def test_statuses(tmp_path, factor, status):
    study = load_values(tmp_path, make_values(31, [(30, factor)]))
    assert study.gate_latest_build(10).status == status


@pytest.mark.parametrize("earlier", [make_values(40), [100] * 40])
def test_a_regression_blocks_five_builds_and_then_becomes_the_reference(tmp_path, earlier):
    study = load_values(tmp_path, [*earlier, *(1.3 * np.array(earlier[:12]))])
    parts = (study.where(build=range(40 + count)) for count in (1, 2, 3, 4, 5, 12))
    statuses = [part.gate_latest_build(10).status for part in parts]
    assert (statuses[0], 0 in statuses[:5], statuses[5]) == (1, False, 0)


def test_losing_an_improvement_fails(tmp_path):
    study = load_values(tmp_path, make_values(51, [(40, 0.5), (50, 2)]))
    assert study.gate_latest_build(10).status == 1


@pytest.mark.parametrize(
    ("outliers", "status"), [([7, 20], 1), ([7, 20, 33], 3), ([7, 20, 33, 59], 1)]
)
def test_recurring_outliers_need_a_second_build_to_fail(tmp_path, outliers, status):
    values = make_values(61)
    values[[*outliers, 60]] *= 1.3
    assert load_values(tmp_path, values).gate_latest_build(10).status == status


def test_a_short_history_is_undecided(tmp_path):
    decision = load_values(tmp_path, make_values(9)).gate_latest_build(10)
    assert (decision.status, decision.outcomes) == (3, ["undecided"])
    assert "too short" in decision.reasons[0]


@pytest.mark.parametrize("is_removed", [False, True])
@pytest.mark.parametrize(
    ("pattern", "status"),
    [("*/build12.txt", 0), ("guest/build28.txt", 0), ("guest/build29.txt", 3), ("h*/*29.txt", 3)],
)
def test_only_the_latest_builds_failures_block(tmp_path, pattern, is_removed, status):
    for path in list(write_netperf_history(tmp_path).glob(pattern)):
        path.unlink() if is_removed else path.write_text("netperf: send_omni: connect failed\n")
    assert get_status(tmp_path) == status


def test_a_latest_build_of_failed_runs_is_not_replaced_by_the_previous_one(tmp_path):
    write_files(write_netperf_history(tmp_path), {"host/build30.txt": "", "guest/build30.txt": ""})
    decision = vmperf.load(tmp_path).gate_latest_build(10)
    assert (decision.status, set(decision.outcomes)) == (3, {"undecided"})
    assert "build 30" in decision.summary


@pytest.mark.parametrize("cell", ["", "failed", "0", "-1"])
@pytest.mark.parametrize(("index", "status"), [(12, 0), (29, 3)])
def test_an_unusable_cell_of_a_table(tmp_path, cell, index, status):
    values = list(make_values(30))
    values[index] = cell
    assert load_values(tmp_path, values).gate_latest_build(10).status == status


def test_a_retired_series_blocks_until_it_is_excluded(tmp_path):
    rows = [("kept", build, x) for build, x in enumerate(make_values(30))]
    rows += [("retired", build, x) for build, x in enumerate(make_values(20))]
    study = vmperf.load(write_table(tmp_path, rows, "case,build,time (ms)"))
    assert study.gate_latest_build(10).outcomes == ["pass", "undecided"]
    assert study.where(case="retired").gate_latest_build(10).status == 3
    assert study.exclude_runs("retired", case="retired").gate_latest_build(10).status == 0


@pytest.mark.parametrize(("invalid_build", "status"), [(12, 0), (29, 3)])
def test_an_invalid_build_is_left_out(tmp_path, invalid_build, status):
    files = {
        f"{build}.txt": make_vapus_output(
            [(10, rate + build / 100)], {10: 500 * (build == invalid_build)}
        )
        for build, rate in enumerate(make_values(30))
    }
    settings = "files: ['{build}.txt']\nhistory: build\nmetrics: [throughput]"
    study = vmperf.load(write_files(tmp_path, files | {"study.yml": settings}))
    assert invalid_build not in study.get_history().build.tolist()
    assert study.gate_latest_build(10).status == status


def test_a_slower_host_passes_only_if_ratios_alone_are_gated(tmp_path):
    write_netperf_history(tmp_path, [(29, 0.7)], [(29, 0.7)])
    assert [get_status(tmp_path, series=kind) for kind in (None, "ratio")] == [1, 0]
    rows = vmperf.load(tmp_path).compare_latest_build()
    assert rows.note.str.contains("baseline changed too").tolist() == [False, True, False]


def test_a_mean_over_sizes_does_not_hide_one_sizes_regression(tmp_path):
    files = {
        f"{build}.txt": make_iozone_output(
            {(1024, 2**x): int(rate * (80 if (build, x) == (19, 2) else 100)) for x in range(2, 9)}
        ).replace("21:00:00", f"21:00:{build:02}")
        for build, rate in enumerate(make_values(20))
    }
    write_files(tmp_path, files | {"study.yml": "files: ['{build}.txt']\nhistory: build"})
    decision = vmperf.load(tmp_path).gate_latest_build(10)
    assert decision.status == 1
    assert all("record_kib 4," in reason for reason in decision.reasons)


@pytest.mark.parametrize(
    ("column", "latest", "better", "status"),
    [("errors", 0, "", 0), ("errors", 9, "", 3), ("x (MB)", 0, "", 3), ("x (MB)", 0, "x: none", 0)],
)
def test_metrics_without_an_overhead(tmp_path, column, latest, better, status):
    offset = column != "errors"
    rows = [(x, y, offset + latest * (x == 29)) for x, y in enumerate(make_values(30))]
    write_table(tmp_path, rows, f"build,time (ms),{column}", f"better: {{{better}}}")
    assert get_status(tmp_path) == status
