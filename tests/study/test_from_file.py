"""Studies with a study file: failed runs, unmatched files, wildcards and `{metric}`."""

import pytest

import vmperf
from tests.builders import get_row, load_study, make_netperf_output, write_files
from tests.study.support import get_counts, make_results, make_runs
from tests.support import SAMPLES

RUNS = make_runs("a/run{}.txt", "b/run{}.txt")
PATTERN = ["{side}/run{run}.txt"]


def test_a_level_with_only_failed_files_keeps_its_row(tmp_path):
    study = load_study(tmp_path, RUNS | {"c/run1.txt": "", "c/run2.txt": "Killed\n"}, PATTERN)
    row = get_row(study.compare(), level="c")
    assert (row.n, row.n_failed, study.gate(10).status) == (0, 2, 3)
    assert study.diagnostics.query("code == 'failed_run'").run.tolist() == ["1", "2"]


@pytest.mark.parametrize("directory", ["c", "c/idle", "b/net"])
def test_an_empty_directory_is_a_failed_run(tmp_path, directory):
    (tmp_path / directory).mkdir(parents=True)
    files = make_runs("a/idle/run{}.txt", "b/idle/run{}.txt")
    study = load_study(tmp_path, files, ["{side}/{load}/run{run}.txt"])
    assert study.compare().n_failed.sum() == 1 and study.gate(10).status == 3


def test_a_directory_with_only_an_error_log_is_a_failed_run(tmp_path):
    (tmp_path / "out").mkdir()
    others = {"c/error.log": "no KVM\n", "a/error.log": "\n", "scripts/run.sh": "true\n"}
    result = load_study(tmp_path, RUNS | others, PATTERN).compare().set_index("level")
    assert result.n_failed.to_dict() == {"b": 0, "c": 1}


def test_labels_that_differ_only_in_case_are_one_label(tmp_path):
    files = make_runs("a/idle/run{}.txt") | make_runs("B/Idle/run{}.txt", rate=500, runs=(1, 2))
    files |= make_results("b/idle/run3.txt", rate=500) | {"b/IDLE/run4.txt": ""}
    study = load_study(tmp_path, files, ["{side}/{load}/run{run}.txt"])
    row = get_row(study.compare())
    assert (row.load, row.n, row.n_failed, study.gate(10).status) == ("idle", 3, 1, 1)


@pytest.mark.parametrize(
    ("paths", "status"),
    [
        (["b/run4.log"], 3),
        (["a/Run_4.txt", "b/Run_4.txt"], 3),
        (["b/retry/run1.txt"], 3),
        (["c/out/run1.txt"], 3),
        (["c/result.txt"], 3),
        (["a/udp1.txt", "b/udp1.txt"], 0),
        (["a/run1.json", "b/run1.json"], 0),
        (["b/old/run1.txt"], 0),
        (["b/run1.txt.bak"], 0),
        (["example.txt"], 0),
    ],
)
def test_unmatched_results_block_the_gate_if_they_look_omitted_by_mistake(tmp_path, paths, status):
    study = load_study(tmp_path, RUNS | make_results(*paths, rate=500), PATTERN)
    assert study.gate(10).status == status
    assert sorted(study.diagnostics.source) == paths


@pytest.mark.parametrize("content", ["", "Killed\n"])
def test_a_misnamed_file_without_results_is_a_failed_run(tmp_path, content):
    study = load_study(tmp_path, RUNS | {"b/run4.log": content, "b/run1.err": ""}, PATTERN)
    assert get_row(study.compare()).n_failed == 1


def test_other_files_raise_no_diagnostic(tmp_path):
    others = {
        "README.md": "# Notes\n",
        "b/best.txt": RUNS["b/run1.txt"],
        "out/x/provenance.json": "{}",
        "out/x/runs.csv": "metric,value,unit\nx,1,s\n",
    }
    study = load_study(tmp_path, RUNS | others, PATTERN)
    assert study.notes == [] and study.gate(10).status == 0


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("{load}/run{{}}.txt", "**/*.txt"),
        ("{load}/run{{}}.txt", "*/run{run}.txt"),
        ("{load}_{{}}.txt", "*"),
        ("{side}_{load}_{{}}.txt", "*_{run}.txt"),
    ],
)
def test_a_wildcard_pools_no_conditions(tmp_path, name, pattern):
    files = {}
    for side, load, rate in (
        ("a", "idle", 9e3),
        ("b", "idle", 9e3),
        ("a", "net", 2e3),
        ("b", "net", 1e3),
    ):
        files |= make_runs(f"{side}/" + name.format(side=side, load=load), rate=rate)
    study = load_study(tmp_path, files, ["{side}/" + pattern])
    assert get_counts(study.compare(), "condition") == {"idle": (3, 3), "net": (3, 3)}
    assert study.diagnostics.code.tolist() == ["inferred_labels"] and study.gate(15).status == 1


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("{side}_{{}}.txt", "*.txt"),
        ("2027-01-0{{}}/out.txt", "**"),
        ("run{{0}}_{side}x{{0}}y.txt", "run{run}_*.txt"),
        ("day{{}}x.txt", "{run}.txt"),
    ],
)
def test_a_wildcard_pools_repeats(tmp_path, name, pattern):
    files = make_runs(*(f"{side}/" + name.format(side=side) for side in "ab"))
    study = load_study(tmp_path, files, ["{side}/" + pattern])
    assert get_row(study.compare()).n == 3 and study.notes == []


def test_a_wildcard_does_not_count_guests_as_runs(tmp_path):
    files = make_runs(*(f"{side}/run{{}}/vm{guest}.txt" for side in "ab" for guest in (1, 2)))
    row = get_row(load_study(tmp_path, files, ["{side}/**/*.txt"]).compare())
    assert (row.n, row["mean"]) == (3, pytest.approx(2000, abs=2))


def test_the_path_names_the_metric_of_a_table(tmp_path):
    files = {
        f"{side}/{metric}.csv": f"run,time (s)\n1,{value}\n2,{value + 1}\n"
        for side, metric, value in (
            ("a", "boot", 10),
            ("b", "boot", 20),
            ("a", "stop", 3),
            ("b", "stop", 5),
        )
    }
    result = load_study(tmp_path, files, ["{side}/{metric}.csv"]).compare()
    assert get_counts(result, "metric") == {"boot": (2, 2), "stop": (2, 2)}
    assert get_row(result, metric="boot").baseline_mean == pytest.approx(110**0.5)


def test_the_path_keeps_the_metrics_of_one_table_apart(tmp_path):
    files = {f"{x}/boot.csv": f"run,cold (s),warm (s)\n1,9,1\n2,{ord(x)},2\n" for x in "ab"}
    result = load_study(tmp_path, files, ["{side}/{metric}.csv"]).compare()
    assert result.metric.tolist() == ["boot_cold", "boot_warm"]


def test_the_path_cannot_rename_the_metrics_of_a_known_tool(tmp_path):
    files = {"a/x.txt": make_netperf_output(1), "b/x.txt": make_netperf_output(2)}
    with pytest.raises(vmperf.InputError, match="cannot rename the metrics of netperf"):
        load_study(tmp_path, files, ["{side}/{metric}.txt"])


@pytest.mark.parametrize(
    ("machines", "severity", "level"),
    [
        ("{a: good.txt, b: bad.txt}", "warning", "b"),
        ("{client: bad.txt}", "warning", None),
        ("{a: good.txt, server: bad.txt}", "info", None),
    ],
)
def test_the_clock_warning_applies_where_times_were_taken(tmp_path, machines, severity, level):
    clocks = {"good.txt": (SAMPLES / "clock/host.lscpu.txt").read_text()}
    write_files(tmp_path, clocks | {"bad.txt": (SAMPLES / "clock/guest.cpuinfo.txt").read_text()})
    study = load_study(tmp_path, RUNS, PATTERN, f"machines: {machines}")
    row = get_row(study.diagnostics, code="clock_not_invariant")
    assert (row.severity, row.get("side")) == (severity, level)
