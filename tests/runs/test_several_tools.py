"""A run that lacks one of its tools, workloads or members never passes a gate."""

import itertools

import pytest

import vmperf
from tests.builders import load_study, make_iozone_output, make_netperf_output, write_files

CELLS = list(itertools.product("ab", (1, 2, 3, 4)))
RULE = r"extract: [{metric: rate, unit: 1/s, pattern: '^(?P<test>\w+) rate (?P<value>\S+)$'}]"


def get_rate(side, run):
    return 90_001 + 10 * run + (side == "b")


@pytest.mark.parametrize("is_one_log", [False, True])
@pytest.mark.parametrize(("missing", "status"), [(None, 0), (("b", 4), 3), (("a", 4), 3)])
def test_a_tool_that_the_last_run_lacks(tmp_path, is_one_log, missing, status):
    files = {}
    for cell in CELLS:
        files["{}/{}/net.txt".format(*cell)] = make_netperf_output(get_rate(*cell))
        if cell != missing:
            path = "{}/{}/{}.txt".format(*cell, "net" if is_one_log else "disk")
            files[path] = files.get(path, "") + make_iozone_output(get_rate(*cell))
    assert load_study(tmp_path, files, ["{side}/{run}/*.txt"]).gate(10).status == status


@pytest.mark.parametrize(
    ("last_line", "status"),
    [
        ("y rate 90000\n", 0),
        ("", 3),
        ("y rate 90000\nunable to connect to vm:80 Connection refused\n", 3),
        ("Connection refused, retrying\ny rate 90000\n", 0),
    ],
)
def test_an_extracted_result_that_the_last_run_lacks(tmp_path, last_line, status):
    files = {"{}/{}.txt".format(*x): "x rate {0}\ny rate {0}\n".format(get_rate(*x)) for x in CELLS}
    files["b/4.txt"] = "x rate 90050\n" + last_line
    assert load_study(tmp_path, files, ["{side}/{run}.txt"], RULE).gate(10).status == status


def test_a_condition_with_fewer_runs_in_every_level_is_complete(tmp_path):
    files = {
        "{}/{}.csv".format(*cell): f"test,rate (1/s)\nx,{get_rate(*cell)}\n"
        + f"y,{get_rate(*cell)}\n" * (cell[1] < 4)
        for cell in CELLS
    }
    assert load_study(tmp_path, files, ["{side}/{run}.csv"]).gate(10).status == 0


@pytest.mark.parametrize(
    ("paths", "status"),
    [
        (["a/net/meta.json", "a/net/stderr.log", "b/net/meta.json", "b/net/stderr.log"], 3),
        (["setup/build.log", "setup/install.err"], 0),
    ],
)
def test_a_condition_that_left_only_metadata_and_an_error_log(tmp_path, paths, status):
    files = {"{}/cpu/{}.txt".format(*x): make_netperf_output(get_rate(*x)) for x in CELLS}
    files |= dict.fromkeys([*paths, "a/cpu/meta.json", "b/cpu/meta.json"], "{}")
    assert load_study(tmp_path, files, ["{side}/{load}/{run}.txt"]).gate(10).status == status


def test_a_footer_is_no_level(tmp_path):
    rows = "".join("{},{},{}\n".format(*cell, get_rate(*cell)) for cell in CELLS)
    files = {"r.csv": f"side,run,rate (1/s)\n{rows}fio-3.33\n"}
    assert load_study(tmp_path, files, ["r.csv"]).gate(10).status == 0


def test_extract_that_reads_no_file_blocks_the_gate(tmp_path):
    files = {
        "{}/{}.txt".format(*x): make_netperf_output(get_rate(*x)) + "x rate 1\n" for x in CELLS
    }
    decision = load_study(tmp_path, files, ["{side}/{run}.txt"], RULE).gate(10)
    assert (decision.status, "`extract`" in decision.reasons[0]) == (3, True)


@pytest.mark.parametrize(("missing", "status"), [(None, 0), ("b/4/vm2.txt", 3)])
def test_members_with_different_workloads(tmp_path, missing, status):
    files = {
        "{}/{}/vm{}.txt".format(*cell, member): make_netperf_output(get_rate(*cell), request=member)
        for cell, member in itertools.product(CELLS, (1, 2))
    }
    files.pop(missing, None)
    assert load_study(tmp_path, files, ["{side}/{run}/vm{member}.txt"]).gate(10).status == status


def test_an_empty_error_stream_is_no_failed_run(tmp_path, command):
    files = {"{}/run{}/net.txt".format(*x): make_netperf_output(get_rate(*x)) for x in CELLS}
    write_files(tmp_path, files | {"{}/run{}/stderr.log".format(*x): "" for x in CELLS})
    assert command("compare", tmp_path / "a", tmp_path / "b", "--max-overhead", 10)[0] == 0


def test_measurements_keep_simultaneous(tmp_path):
    rates = {"a": [1000], "b": [200, 300]}
    files = {
        f"{side}/{run}.txt": make_netperf_output(*(x * (1 + run / 99) for x in rates[side]))
        for side, run in CELLS
    }
    study = load_study(tmp_path, files, ["{side}/{run}.txt"], "simultaneous: true\nmembers: any")
    assert vmperf.compare(study.measurements)["change"].item() == pytest.approx(-50, abs=0.01)


def test_an_exclusion_keeps_its_level_under_another_factor():
    study = vmperf.load("response-time").exclude_runs("a backup", level="host", load="idle", run=2)
    rows = study.compare(factor="load", baseline="idle", metrics="transaction_rate")
    assert set(zip(rows["platform"] == "host", rows["n_baseline"], strict=True)) == {
        (True, 5),
        (False, 6),
    }
