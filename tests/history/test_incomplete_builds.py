"""A latest build that is a copy, or lacks a part, is never replaced by a pass."""

import itertools
import random

import pytest

import vmperf
from tests.builders import load_study, make_netperf_output, write_files
from tests.history.support import make_values, write_table
from tests.notebook_runner import run_notebook

SETTINGS = "files: ['{build}/{side}/run{run}.txt']\nhistory: build\nfactor: side\nbaseline: host\n"


def make_files(build_count=15, run_count=4, spread=240):
    rng = random.Random(1)
    cells = itertools.product(range(1, build_count + 1), ("host", "guest"), range(1, run_count + 1))
    files = {
        "{}/{}/run{}.txt".format(*cell): make_netperf_output(rng.gauss(24000, spread))
        for cell in cells
    }
    return files | {"study.yml": SETTINGS}


def get_status(directory, files):
    return vmperf.load(write_files(directory, files)).gate_latest_build(10).status


@pytest.mark.parametrize("has_old_match", [False, True])
@pytest.mark.parametrize(
    ("copies", "status"),
    [
        ({}, 0),
        ({"15/host": "14/host", "15/guest": "14/guest"}, 3),
        ({"15/guest": "14/guest"}, 3),
        ({"15/guest": "15/host"}, 3),
        ({"8/host": "7/host", "8/guest": "7/guest"}, 0),
    ],
)
def test_copied_runs(tmp_path, has_old_match, copies, status):
    files = make_files()
    if has_old_match:
        files["2/host/run1.txt"] = files["1/host/run1.txt"]
    for (copy, original), run in itertools.product(copies.items(), range(1, 5)):
        files[f"{copy}/run{run}.txt"] = files[f"{original}/run{run}.txt"]
    assert get_status(tmp_path, files) == status


def make_latency_files(values):
    """Return a file per value, from a mapping of (build, test, run)."""
    files = {"{}/{}/{}.txt".format(*cell): f"{value}\n" for cell, value in values.items()}
    rule = "{metric: latency, unit: ms, pattern: '^(?P<value>\\S+)$'}"
    settings = f"files: ['{{build}}/{{test}}/{{run}}.txt']\nhistory: build\nextract: [{rule}]"
    return files | {"study.yml": settings}


@pytest.mark.parametrize("copy_count", [1, 4, 20])
def test_repeated_copies_do_not_excuse_each_other(tmp_path, copy_count):
    values = {(x, "a", 1): 1000 + min(x, 29) * 7 % 31 for x in range(30 + copy_count)}
    assert get_status(tmp_path, make_latency_files(values)) == 3


@pytest.mark.parametrize("copy_count", [1, 2, 10])
def test_a_fresh_level_does_not_excuse_a_stale_one(tmp_path, copy_count):
    files = make_files(30, 1)
    for build in range(31 - copy_count, 31):
        files[f"{build}/guest/run1.txt"] = files[f"{build - 1}/guest/run1.txt"]
    assert get_status(tmp_path, files) == 3


def test_an_empty_directory_that_the_pattern_names_is_a_failed_build(tmp_path):
    files = {f"{x}/results/net.txt": make_netperf_output(9001 + x * 7 % 23) for x in range(20)}
    (tmp_path / "20" / "results").mkdir(parents=True)
    files["study.yml"] = "files: ['{build}/results/net.txt']\nhistory: build"
    assert get_status(tmp_path, files) == 3


def test_a_coarse_condition_does_not_excuse_a_copied_build(tmp_path):
    values = {(x, "fine", y): 50_000 + min(x, 19) * 7 + y for x in range(21) for y in (1, 2, 3)}
    values |= {(build, "coarse", run): 12 for build, _, run in values}
    assert get_status(tmp_path, make_latency_files(values)) == 3


def test_a_constant_value_with_one_exception_is_no_copy(tmp_path):
    values = {(build, "a", 1): 100 + (build == 25) for build in range(60)}
    assert get_status(tmp_path, make_latency_files(values)) == 0


def test_deterministic_runs_are_not_copies(tmp_path):
    values = {(x, "a", y): 1000 + x // 2 * 7 % 23 for x in range(40) for y in (1, 2, 3)}
    assert get_status(tmp_path, make_latency_files(values)) == 0


@pytest.mark.parametrize("fast_count", [5, 7, 12])
def test_undoing_a_recent_improvement_fails_for_five_builds(tmp_path, fast_count):
    for count in range(31 + fast_count, 36 + fast_count):
        values = make_values(count, [(30, 2 / 3), (30 + fast_count, 3 / 2)])
        study = vmperf.load(write_table(tmp_path, enumerate(values)))
        assert study.gate_latest_build(10).status == 1, count


def test_the_page_opens_with_a_regression_that_is_no_change_point_yet(tmp_path):
    study = write_table(tmp_path, enumerate(make_values(33, [(30, 2)])))
    assert run_notebook("history", study).answer.startswith("The latest build is significantly")
    assert "exceeds 10%" in run_notebook("history", study, max_overhead=10).answer


@pytest.mark.parametrize("spread", [0, 0.01, 0.3, 10])
def test_coarse_values_are_rarely_taken_for_copies(tmp_path, spread):
    study = vmperf.load(write_files(tmp_path, make_files(200, 2, spread)))
    assert (study.diagnostics["code"] == "shared_file").sum() <= 4


@pytest.mark.parametrize(
    ("paths", "status"),
    [
        (["16/error.log", "16/commit.txt"], 3),
        (["16/commit.txt"], 3),
        (["16/config.yml"], 3),
        (["16/host/tcp_rr_1.txt"], 3),
        (["15/commit.txt", "scripts/nightly.sh", "old/commit.txt", "venv/lib/errors.py"], 0),
    ],
)
def test_a_directory_of_a_build_without_results(tmp_path, paths, status):
    assert get_status(tmp_path, make_files() | dict.fromkeys(paths, "3fa2b1c\n")) == status


@pytest.mark.parametrize(("name", "status"), [("uname.txt", 3), ("other.txt", 0), ("plot.png", 0)])
def test_a_level_with_only_the_metadata_of_the_others_has_failed(tmp_path, name, status):
    files = {f"c/run1/{name}": "Linux 6.1\n"}
    for side, run in itertools.product("ab", range(1, 5)):
        files[f"{side}/run{run}/out.txt"] = make_netperf_output(1000.17 + run + (side == "b") / 2)
        files |= {f"{side}/run{run}/{each}": "Linux 6.1\n" for each in ("uname.txt", "plot.png")}
    assert load_study(tmp_path, files, ["{side}/run{run}/out.txt"]).gate(10).status == status


@pytest.mark.parametrize(
    ("last_line", "status"),
    [
        *(("30,100\n", 0), ("30,100", 0), ("Measured on rack 4\n", 0)),
        *(("30\n", 3), ("30", 3), ("30,1", 3), ("Segmentation fault\n", 3)),
        *(("bash: bench: command not found\n", 3), ("Error: no route\n", 3), ("Terminated\n", 3)),
    ],
)
def test_the_last_line_of_a_table(tmp_path, last_line, status):
    with open(write_table(tmp_path, enumerate(make_values(30))) / "results.csv", "a") as file:
        file.write(last_line)
    assert vmperf.load(tmp_path).gate_latest_build(10).status == status


@pytest.mark.parametrize(("latest_count", "status"), [(2, 3), (3, 0), (4, 3)])
def test_the_latest_build_needs_the_usual_members(tmp_path, latest_count, status):
    rng = random.Random(2)
    files = {
        f"{build}/vm{member}.txt": make_netperf_output(rng.gauss(1000, 5))
        for build in range(20)
        for member in range(latest_count if build == 19 else 3)
    }
    files["study.yml"] = "files: ['{build}/vm{member}.txt']\nhistory: build\n"
    assert get_status(tmp_path, files) == status


@pytest.mark.parametrize(("latest_errors", "status"), [(0, 0), (500, 3)])
def test_earlier_error_spikes_do_not_excuse_the_latest(tmp_path, latest_errors, status):
    errors = {3: 300, 7: 280, 12: 400, 29: latest_errors}
    rows = [(build, x, errors.get(build, 0)) for build, x in enumerate(make_values(30))]
    study = vmperf.load(write_table(tmp_path, rows, "build,time (ms),errors"))
    assert study.gate_latest_build(10).status == status


def test_an_ordinary_build_has_no_note_about_outliers(tmp_path):
    values = make_values(32)
    values[[3, 7, 12]] *= 2
    rows = vmperf.load(write_table(tmp_path, enumerate(values))).compare_latest_build()
    assert rows["note"].tolist() == [""]


def test_a_last_line_with_only_a_number_and_a_hash_is_a_failed_build(tmp_path):
    rows = [(f"{index}-{index * 7919:x}f", x) for index, x in enumerate(make_values(30))]
    study = vmperf.load(write_table(tmp_path, [*rows, ["30-3fa2b1c"]]))
    assert study.gate_latest_build(10).status == 3


@pytest.mark.parametrize("run_count", [1, 4])
@pytest.mark.parametrize(
    ("sides", "status"), [((), 0), (("guest",), 3), (("host", "guest"), 3)], ids=str
)
def test_copy_of_an_older_build(tmp_path, command, run_count, sides, status):
    files = make_files(20, run_count)
    for side, run in itertools.product(sides, range(1, run_count + 1)):
        files[f"20/{side}/run{run}.txt"] = files[f"9/{side}/run{run}.txt"]
    assert command("history", write_files(tmp_path, files), "--max-overhead", 10)[0] == status


def test_a_coarse_timer_may_return_to_an_older_value(tmp_path):
    values = {(x, "a", 1): (1000, 1016, 984)[x % 3] for x in range(30)}
    assert get_status(tmp_path, make_latency_files(values)) == 0
