"""Levels given as directories, globs or frames: only repeats are pooled."""

import warnings

import pytest

import vmperf
from tests.builders import get_row, make_netperf_output, make_sar_output, write_files
from tests.study.support import get_counts, make_results, make_runs
from tests.support import DATA
from vmperf.study.from_levels import build_study


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["paths", "frames"])
def build(request, tmp_path):
    """Write files, and return the study of the directories host and guest."""

    def build_from_files(files, levels=("host", "guest"), **settings):
        write_files(tmp_path, files)
        if request.param == "frames":
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", vmperf.DataWarning)
                levels = [vmperf.read(level) for level in levels]
        return build_study(levels, settings)

    return build_from_files


@pytest.mark.parametrize(
    ("host", "guest"),
    [
        ("host_{}.txt", "guest_{}.txt"),
        ("host{}.txt", "guest{}.txt"),
        ("native-{}.log", "vm-{}.log"),
        ("x{}", "y{}"),
        ("run{}.txt", "Run0{}.TXT"),
        ("run{}.txt", "guest_run{}.txt"),
        ("{}/out.txt", "{}/out.txt"),
        ("run{0}/out_{0}.txt", "run{0}/out_{0}.txt"),
        ("run{}.txt", "out/run{}.txt"),
        ("net/r{}.txt", "net/local/r{}.txt"),
        ("20270104_10{}500.txt", "20270105_11{}700.txt"),
        ("2027-01-04T10:0{}:00+0200-host.log", "2027-01-05T11:0{}:30+0000-guest.log"),
        ("run{0}_2027-01-0{0}.txt", "run{0}_2027-02-0{0}.txt"),
        ("2027-01-04/run{}.txt", "2027-01-05/run{}.txt"),
        ("2027-01-0{}/run1.txt", "2027-01-0{}/run1.txt"),
        ("0{}Jan2027.txt", "1{}Jan2027.txt"),
        ("netperf.179906520{}", "netperf.179906590{}"),
        ("out_4{}17.txt", "out_5{}23.txt"),
        ("run{0}_a{0}f.txt", "run{0}_b{0}e.txt"),
        ("round{}/run1.txt", "round{}/run1.txt"),
    ],
)
def test_repeats_are_pooled(build, host, guest):
    study = build(make_runs(f"host/{host}") | make_runs(f"guest/{guest}", rate=500))
    row = get_row(study.compare())
    assert (row.baseline, row.level, row.n_baseline, row.n) == ("host", "guest", 3, 3)
    assert row.change == pytest.approx(-50, abs=0.2) and not study.notes


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("idle/run{}.txt", "net/run{}.txt"),
        ("run{}/idle.txt", "run{}/net.txt"),
        ("idle_{}.txt", "cpu_bound_{}.txt"),
        ("LEVEL_idle_{}.txt", "LEVEL_net_{}.txt"),
        ("run{}.txt", "run{}_direct.txt"),
        ("run{}.txt", "loaded/run{}.txt"),
        ("threads1/run{}.txt", "threads2/run{}.txt"),
        ("1/run{}.txt", "2/run{}.txt"),
        ("4k_{}.txt", "64k_{}.txt"),
        ("disk_{}.txt", "net_{}.txt"),
        ("disk_{}.txt", "cpu_{}.txt"),
        ("1vm_{}.txt", "2vm_{}.txt"),
        ("raid0_{}.txt", "raid1_{}.txt"),
        ("idle_2027010{}.txt", "loaded-host_2027010{}.txt"),
        ("rw/r_{}.txt", "rw/w_{}.txt"),
        ("read-write/read_{}.txt", "read-write/write_{}.txt"),
        ("copy_{}.txt", "zero_copy_{}.txt"),
    ],
)
def test_other_differences_are_conditions(build, first, second):
    files = {}
    for level, slowdown in (("host", 1), ("guest", 2)):
        files |= make_runs(f"{level}/{first}".replace("LEVEL", level))
        files |= make_runs(f"{level}/{second}".replace("LEVEL", level), rate=4000 / slowdown)
    study = build(files)
    result = study.compare()
    assert sorted(result.change) == pytest.approx([-50, 0], abs=0.2)
    assert set(result.n) == set(result.n_baseline) == {3} and study.gate(15).status == 1


@pytest.mark.parametrize("sizes", [(1, 2, 4, 8), (64, 1500)])
def test_numbers_that_are_no_sequence_are_conditions(build, sizes):
    result = build(make_runs("host/x_{}.txt", "guest/x_{}.txt", runs=sizes)).compare()
    assert get_counts(result, "x") == {str(size): (1, 1) for size in sizes}


def test_a_condition_that_one_level_lacks_blocks_the_gate(build):
    study = build(make_runs("host/idle/run{}.txt", "host/net/run{}.txt", "guest/idle/run{}.txt"))
    assert get_counts(study.compare(), "level", "condition")["guest/idle"] == (3, 3)
    assert study.gate(10).status == 3


def test_one_differently_named_file_is_its_own_condition(build):
    files = make_runs("host/host_{}.txt", "guest/guest_{}.txt") | make_results("host/warmup.txt")
    assert get_counts(build(files).compare(), "condition")[""] == (3, 3)


def test_case_does_not_split_a_condition(build):
    files = make_runs("host/idle/run{}.txt", "host/net/run{}.txt", "guest/net/run{}.txt")
    study = build(files | make_runs("guest/Idle/run{}.txt", rate=500))
    assert get_counts(study.compare(), "condition") == {"idle": (3, 3), "net": (3, 3)}
    assert study.gate(10).status == 1


@pytest.mark.parametrize(
    "name", ["run1 copy.txt", "run1 - Copy (2).txt", "run1_copy.txt", "run1.txt~", "run1.txt.bak"]
)
def test_copies_add_no_run_and_no_condition(build, name):
    files = make_runs("host/run{}.txt", "guest/run{}.txt")
    row = get_row(build(files | {f"guest/{name}": files["guest/run1.txt"]}).compare())
    assert (row.n_baseline, row.n) == (3, 3)


def test_a_renamed_copy_adds_no_condition(tmp_path):
    files = make_runs("host/run{}.txt", "guest/run{}.txt")
    write_files(tmp_path, files | {"guest/best.txt": files["guest/run2.txt"]})
    assert get_row(build_study(["host", "guest"], {}).compare()).n == 3


@pytest.mark.parametrize("names", [("net_{}.txt", "cpu_{}.sar"), ("net/{}.txt", "cpu/{}.txt")])
def test_different_tools_are_no_conditions(build, names):
    files = {}
    for offset, level in enumerate(("host", "guest")):
        files |= make_runs(f"{level}/{names[0]}")
        for run in (1, 2, 3):
            files[f"{level}/{names[1].format(run)}"] = make_sar_output([50 + run + offset / 10] * 3)
    result = build(files).compare()
    assert "condition" not in result and set(result.n) == {3} and result.tool.nunique() == 2


@pytest.mark.parametrize(
    "content", ["", "netperf: command not found\n", make_netperf_output(1)[:200]]
)
def test_a_file_without_results_is_a_failed_run_of_its_cell(build, content):
    files = make_runs(
        *(f"{x}/{y}/{x}_{{}}.txt" for x in ("host", "guest") for y in ("idle", "net"))
    )
    study = build(files | {"guest/net/guest_4.txt": content})
    result = study.compare().set_index("condition")
    assert result.n_failed.to_dict() == {"idle": 0, "net": 1} and study.gate(10).status == 3
    labels = get_row(study.diagnostics, code="failed_run")
    assert (labels.level, labels.condition, labels.run) == ("guest", "net", "4")


@pytest.mark.parametrize(
    "failed",
    [
        {"kvm/run1.txt": "", "kvm/run2.txt": ""},
        {"kvm/log": "no route to host\n"},
        {"kvm/.keep": ""},
    ],
)
def test_a_level_without_results_keeps_its_row(tmp_path, failed):
    write_files(tmp_path, make_runs("host/run{}.txt", "guest/run{}.txt") | failed)
    study = build_study(["host", "guest", "kvm"], {})
    row = get_row(study.compare(), level="kvm")
    assert (row.n, row.n_failed, study.gate(10).status) == (0, len(failed), 3)


def test_runs_in_a_directory_that_differs_only_in_case_block_the_gate(tmp_path):
    write_files(tmp_path, make_runs("host/run{}.txt", "guest/run{}.txt"))
    write_files(tmp_path, make_results("Guest/run4.txt", rate=100))
    assert build_study(["host", "guest"], {}).gate(10).status == 3


def test_an_unreadable_file_is_a_failed_run(tmp_path):
    write_files(tmp_path, make_runs("host/run{}.txt", "guest/run{}.txt"))
    (tmp_path / "guest/run4.txt").symlink_to("missing")
    (tmp_path / "guest/run5.txt.gz").write_bytes(b"\x1f\x8b\x08")
    assert get_row(build_study(["host", "guest"], {}).compare()).n_failed == 2


def test_a_baseline_without_results_blocks_the_gate(tmp_path):
    write_files(tmp_path, make_runs("guest/run{}.txt") | {"host/run1.txt": ""})
    study = build_study(["host", "guest"], {})
    assert get_row(study.compare()).n_baseline_failed == 1 and study.gate(10).status == 3


def test_an_empty_run_directory_is_a_failed_run(tmp_path):
    write_files(tmp_path, make_runs("host/run{}/out.txt", "guest/run{}/out.txt"))
    (tmp_path / "guest/run4").mkdir()
    (tmp_path / "host/plots").mkdir()
    row = get_row(build_study(["host", "guest"], {}).compare())
    assert (row.n_baseline_failed, row.n_failed) == (0, 1)


def test_other_files_raise_no_warning(tmp_path):
    others = {"host/README.md": "# Host\n", "guest/uname.txt": "Linux\n", "guest/run1.err": ""}
    write_files(tmp_path, make_runs("host/run{}.txt", "guest/run{}.txt") | others)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert get_row(vmperf.compare("host", "guest")).n == 3
    assert build_study(["host", "guest"], {}).gate(10).status == 0


def test_frames_selected_from_one_read_keep_only_their_own_failed_runs(tmp_path):
    files = make_runs("all/host_{}.txt", "all/guest_{}.txt") | {"all/guest_4.txt": ""}
    write_files(tmp_path, files)
    with pytest.warns(vmperf.DataWarning):
        rows = vmperf.read("all")
        result = vmperf.compare(*(rows[rows.source.str.contains(x)] for x in ("host", "guest")))
    row = get_row(result, baseline="host", level="guest")
    assert (row.n_baseline_failed, row.n_failed) == (0, 1)


def test_simultaneous_guests_are_summed():
    result = vmperf.compare(DATA / "disk-model/ide/3vm", DATA / "disk-model/virtio/3vm")
    expected = vmperf.load("disk-model").where(vms=3).compare()
    assert set(result.n) == {5} and set(result.level) == {"virtio"}
    assert sorted(result.change) == pytest.approx(sorted(expected.change))


@pytest.mark.parametrize(
    ("host", "guest", "row_count"),
    [
        ("vm{}.txt", "vm{}.txt", 3),
        ("vm{}/run1.txt", "vm{}/run1.txt", 3),
        ("test{}/out.txt", "test{}/out.txt", 1),
        ("read_{}.txt", "write_{}.txt", 1),
        ("idle/run{}.txt", "disk/run{}.txt", 1),
        ("cpu_{}.txt", "cpu_{}.txt", 3),
        ("a{}f.txt", "b{}e.txt", 1),
    ],
)
def test_ambiguous_names_give_a_study_file_that_works(command, tmp_path, host, guest, row_count):
    files = make_runs(f"out/host/{host}", f"out/xen/{host}")
    write_files(tmp_path, files | make_runs(f"out/guest/net 1/{guest}", rate=500))
    status, out, err = command("compare", "out/host", "out/guest/net 1", "--margin", 2)
    assert (status, out) == (2, "")
    (tmp_path / "study.yml").write_text(err.partition("\n\n")[2])
    study = vmperf.load(".")
    assert study.compare().change.tolist() == pytest.approx([-50] * row_count, abs=0.2)
    assert study.settings.margin == 2 and "omitted_file" not in set(study.diagnostics.code)


@pytest.mark.parametrize(
    ("levels", "names"),
    [
        (["r/host/net", "r/vm/net/local", "r/container/net/local"], ["host", "vm", "container"]),
        (["r/host/net", "r/vm/net/local"], ["host", "vm"]),
        (["a/x", "a/y", "b/x"], ["a/x", "a/y", "b/x"]),
        (["r/1", "r/02"], ["1", "02"]),
    ],
)
def test_level_names(build, levels, names):
    result = build(make_runs(*(f"{x}/run{{}}.txt" for x in levels)), levels).compare()
    assert [result.baseline[0], *result.level] == names


@pytest.mark.parametrize("pattern", ["r/{}_*.txt", "r/run*/{}.txt", "r/{}/*.txt"])
def test_globs_name_their_levels(tmp_path, pattern):
    globs = [pattern.format(name) for name in ("ext4", "xfs")]
    write_files(tmp_path, make_runs(*(text.replace("*", "{}") for text in globs)))
    row = get_row(vmperf.compare(*globs))
    assert (row.baseline, row.level, row.n) == ("ext4", "xfs", 3)


def test_tables_with_a_factor_are_pooled_only_if_they_are_repeats(tmp_path):
    def write_table(name, host, kvm):
        rows = [f"{x},{v + i}" for x, v in (("host", host), ("kvm", kvm)) if v for i in (0, 1)]
        write_files(tmp_path, {name: "setup,time (s)\n" + "\n".join(rows)})

    write_table("loads/idle.csv", 100, 100.5)
    write_table("loads/net.csv", 1000, 2000)
    write_table("levels/first.csv", 100, None)
    write_table("levels/second.csv", None, 200)
    settings = {"factor": "setup", "baseline": "host"}
    assert get_counts(build_study(["loads"], settings).compare(), "condition") == {
        "idle": (2, 2),
        "net": (2, 2),
    }
    assert get_row(build_study(["levels"], settings).compare()).n == 2
