"""What counts as a run."""

import pandas as pd
import pytest

import vmperf
from tests.builders import (
    compare_with_warnings,
    get_row,
    load_study,
    make_frame,
    make_iozone_output,
    make_netperf_output,
    make_sar_output,
    write_files,
)
from tests.runs.support import NETPERF_FAILURE, get_notes, get_values


def test_files_are_runs_and_their_repeats_are_averaged(tmp_path):
    files = {
        "a/x1.txt": make_netperf_output(100, 200),
        "a/x2.txt": make_netperf_output(300),
        "b/x1.txt": make_netperf_output(10),
        "b/x2.txt": make_netperf_output(40),
    }
    study = load_study(tmp_path, files, ["{side}/*.txt"])
    assert get_values(study, "transaction_rate") == [150, 300, 10, 40]
    assert "averaged" in get_notes(study)


def test_results_in_a_levels_only_file_are_its_runs(tmp_path):
    study = load_study(
        tmp_path,
        {"a.txt": make_netperf_output(100, 200), "b.txt": make_netperf_output(10, 20, 30)},
        ["{side}.txt"],
    )
    assert get_values(study, "transaction_rate") == [100, 200, 10, 20, 30]
    assert "simultaneous" in get_notes(study)


def test_identical_files_count_once(tmp_path):
    sizes = {(64, 4): 100, (128, 4): 300}
    files = {
        "a/1": make_iozone_output(sizes),
        "a/2": make_iozone_output(sizes),
        "b/1": make_iozone_output(sizes | {(64, 4): 7}),
    }
    directory = write_files(tmp_path / "dated", files)
    for levels in (
        [directory / "a", directory / "b"],
        [vmperf.read(directory / side) for side in "ab"],
    ):
        result, message = compare_with_warnings(*levels)
        assert set(result.n_baseline) == {1} and "count once" in message
    directory = write_files(
        tmp_path / "undated",
        {
            "a/1": make_netperf_output(5),
            "a/2": make_netperf_output(5),
            "b/1": make_netperf_output(6),
        },
    )
    result, message = compare_with_warnings(directory / "a", directory / "b")
    assert get_row(result).n_baseline == 1 and "count once" in message


def test_different_netperf_tests_are_never_compared_unless_described(tmp_path):
    write_files(
        tmp_path,
        {"a.txt": make_netperf_output(100), "b.txt": make_netperf_output(50, request=1024)},
    )
    paths = tmp_path / "a.txt", tmp_path / "b.txt"
    with pytest.raises(vmperf.InputError, match=r"request_bytes \(128 against 1024\).*describe"):
        vmperf.compare(*paths)
    row = get_row(vmperf.compare(*paths, describe="request_bytes"))
    assert (row.request_bytes, row.change) == (1024, pytest.approx(-50))


def test_files_pair_by_their_numbers_not_their_positions(tmp_path):
    rates = {"a/x1": 100, "a/x2": 200, "a/x3": 400, "b/y1": 110, "b/y3": 441}
    write_files(
        tmp_path, {f"{name}.txt": make_netperf_output(rate) for name, rate in rates.items()}
    )
    with pytest.warns(vmperf.DataWarning, match="missing.*run 2"):
        row = get_row(vmperf.compare(tmp_path / "a", tmp_path / "b", paired=True))
    assert (row.n, row.baseline_mean) == (2, pytest.approx(200))


def test_unnumbered_results_of_unequal_count_cannot_be_paired(tmp_path):
    write_files(
        tmp_path, {"a.txt": make_netperf_output(1, 2, 3), "b.txt": make_netperf_output(1, 3)}
    )
    with pytest.raises(vmperf.InputError, match="which are pairs"):
        vmperf.compare(tmp_path / "a.txt", tmp_path / "b.txt", paired=True)


def test_tables_in_different_units_are_converted(tmp_path):
    write_files(
        tmp_path, {"a.csv": "run,time (s)\n1,1\n2,4\n", "b.csv": "run,time (ms)\n1,2000\n2,8000\n"}
    )
    row = get_row(vmperf.compare(tmp_path / "a.csv", tmp_path / "b.csv"))
    assert (row.unit, row["mean"], row.change) == ("s", pytest.approx(4), pytest.approx(100))


@pytest.mark.parametrize(
    "name", ["stream", "recording", "numbered", "scale", "error", "usual", "peak"]
)
def test_any_word_can_be_a_label(tmp_path, name):
    rates = {"a/x": 100, "a/y": 300, "b/x": 50, "b/y": 600}
    files = {
        f"{cell}/{run}": make_netperf_output(rate * (1 + run / 99))
        for cell, rate in rates.items()
        for run in (1, 2)
    }
    study = load_study(tmp_path, files, [f"{{side}}/{{{name}}}/{{run}}"])
    assert dict(zip(study.compare()[name], study.compare().change.round(), strict=True)) == {
        "x": -50,
        "y": 100,
    }
    assert f"{name} x" in study.gate(10).reasons[0]


def test_results_are_not_matched_by_position_across_a_failed_one(tmp_path):
    files = {
        "a/1": make_netperf_output(1) + NETPERF_FAILURE + make_netperf_output(3, 4),
        "b/1": make_netperf_output(1, 2) + NETPERF_FAILURE + make_netperf_output(4),
    }
    with pytest.raises(vmperf.InputError, match="which are pairs"):
        load_study(tmp_path, files, ["{side}/1"], "paired: true")
    with pytest.raises(vmperf.InputError, match="which ran together"):
        load_study(tmp_path, {"a/2": make_netperf_output(1, 2, 3)}, ["{side}/{member}"])


def test_dates_and_notes_in_a_frame_do_not_merge_its_runs():
    runs = make_frame(a=[1, 2, 3], b=[4, 5, 6]).drop(columns="run")
    runs = runs.assign(time=pd.date_range("2027-01-04", periods=6), note=["warm", "", ""] * 2)
    assert get_row(compare_with_warnings(runs, factor="side", baseline="a")[0]).n == 3
    with pytest.raises(vmperf.InputError, match="cannot be called 'time'"):
        vmperf.compare(runs.assign(time=60), factor="side", baseline="a")


@pytest.mark.parametrize("header", ["Trial", "Run #", "iteration", "run_id"])
def test_other_words_for_a_run_column(tmp_path, header):
    table = f"side,{header},time (s)\na,1,1\na,2,4\nb,1,2\nb,2,8\n"
    assert get_row(load_study(tmp_path, {"t.csv": table}, ["t.csv"]).compare()).n == 2


@pytest.mark.parametrize("prefix", ["", "> ", "2027-01-04T10:00:00Z "])
def test_a_log_of_several_tools_gives_all_of_them(tmp_path, prefix):
    log = "".join(
        prefix + line
        for line in (
            make_netperf_output(5) + make_sar_output([7]) + make_iozone_output(9)
        ).splitlines(True)
    )
    runs = load_study(tmp_path, {"a.log": log}, ["{side}.log"]).runs
    assert runs.value[runs.metric.isin(["transaction_rate", "%busy", "throughput"])].sum() == 39


@pytest.mark.parametrize(("runs", "status"), [("1,2,3", 0), ("1,2,4", 3), ("1,9", 2)])
def test_where_selects_runs_that_no_label_gives(tmp_path, command, runs, status):
    files = {
        f"{side}/run{run}.txt": make_netperf_output(1000 + run + (side == "b") / 4)
        for side in "ab"
        for run in (1, 2, 3, 4)
    }
    study = load_study(tmp_path, files | {"b/run4.txt": ""}, ["{side}/*.txt"])
    for paths in ([tmp_path], [tmp_path / "a", tmp_path / "b"]):
        options = "--where", f"run={runs}", "--max-overhead", 10
        assert command("compare", *paths, *options)[0] == status
    part = study.where(run=2, metric="transaction_rate")
    assert part.runs.value.tolist() == part.measurements.value.tolist() == [1002, 1002.25]
    assert [path.name for path in part.get_sources()] == ["run2.txt"] * 2


def test_where_selects_runs_inside_a_file(tmp_path):
    files = {"a.txt": make_netperf_output(10, 20, 30), "b.txt": make_netperf_output(11, 21, 31)}
    part = load_study(tmp_path, files, ["{side}.txt"]).where(run=3, metric="transaction_rate")
    assert part.runs.value.tolist() == part.measurements.value.tolist() == [30, 31]


def test_failed_file_has_the_run_name_of_its_siblings(tmp_path):
    files = {
        f"{side}/r{run}/eth0.txt": make_netperf_output(1000 + 1.37 * run + (side == "b") / 4)
        for side in "ab"
        for run in (1, 2, 3, 4)
    }
    study = load_study(tmp_path, files | {"b/r4/eth0.txt": ""}, ["{side}/*/eth0.txt"])
    assert study.where(run=["r2", "r3", "r4"]).gate(10).status == 3
    assert study.where(run=["r1", "r2", "r3"]).gate(10).status == 0
    assert study.exclude_runs("disk full", side="b", run="r4").gate(10).status == 0


@pytest.mark.parametrize("pattern", ["{side}/*.txt", "{side}/run{run}.txt"])
@pytest.mark.parametrize(("runs", "status"), [([1, 2, 3], 3), ([1, 2, 4], 0)])
def test_where_keeps_a_gap_at_the_last_selected_run(tmp_path, pattern, runs, status):
    files = {
        f"{side}/run{run}.txt": make_netperf_output(1000 + 1.37 * run + (side == "b") / 4)
        for side in "ab"
        for run in (1, 2, 3, 4)
    }
    del files["b/run3.txt"]
    assert load_study(tmp_path, files, [pattern]).where(run=runs).gate(10).status == status


@pytest.mark.parametrize("pattern", ["{side}/*.txt", "{side}/run{run}.txt"])
@pytest.mark.parametrize("first_run", [None, NETPERF_FAILURE, make_netperf_output(5)])
def test_where_ignores_a_fault_in_an_unselected_run(tmp_path, pattern, first_run):
    files = {
        f"{side}/run{run}.txt": make_netperf_output(1000 + 1.37 * run + (side == "b") / 4)
        for side in "ab"
        for run in range(1, 8)
    }
    files["b/run1.txt"] = first_run
    study = load_study(tmp_path, {name: text for name, text in files.items() if text}, [pattern])
    selected = study.where(run=[2, 3, 4])
    assert selected.gate(10).status == 0
    assert selected.compare()[["n_baseline", "n", "note"]].to_numpy().tolist() == [[3, 3, ""]]
