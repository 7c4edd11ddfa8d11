"""vmperf init."""

import shutil

import pytest

import vmperf
from tests.builders import (
    get_row,
    make_iozone_output,
    make_netperf_output,
    make_sar_output,
    write_files,
)
from tests.study.support import get_counts, make_results, make_runs
from vmperf.config import bundled


def run_init(command, directory, files, *options):
    status, out, err = command("init", write_files(directory, files), *options)
    assert status == 0, err
    return out, vmperf.load(directory).compare()


@pytest.mark.parametrize(
    "name", sorted(set(bundled.list_studies()) - {"live-migration", "nightly-network"})
)
def test_the_proposal_for_a_bundled_studys_files_gives_that_studys_changes(command, tmp_path, name):
    directory = shutil.copytree(bundled.list_studies()[name], tmp_path / name)
    (directory / "study.yml").unlink()
    study = vmperf.load(name)
    assert command("init", directory, "--baseline", study.settings.baseline)[0] == 0
    actual, expected = vmperf.load(directory).compare(), study.compare()
    assert sorted(actual.change.dropna()) == pytest.approx(sorted(expected.change.dropna()))


@pytest.mark.parametrize(
    ("names", "baseline", "level", "runs"),
    [
        (["docker.txt", "native.txt"], "native", "docker", 1),
        (["kvm_1.log", "kvm_2.log", "native_1.log", "native_2.log"], "native", "kvm", 2),
        (["ext4/ext4_1.out", "ext4/ext4_2.out", "xfs/xfs1.out", "xfs/xfs2.out"], "ext4", "xfs", 2),
        (["apicv-on/r1", "apicv-on/r2", "apicv-off/r1", "apicv-off/r2"], "off", "on", 2),
        (["py3.9/run1.txt", "py3.10/run1.txt"], "py3.9", "py3.10", 1),
        (["win10.txt", "win11.txt"], "win10", "win11", 1),
        (["a: #1/{x}.txt", "b/{x}.txt"], "a: #1", "b", 1),
    ],
)
def test_common_layouts(command, tmp_path, names, baseline, level, runs):
    files = {name: make_netperf_output(100 + n) for n, name in enumerate(names)}
    options = [] if baseline in ("native", "off") else ["--baseline", baseline]
    _, result = run_init(command, tmp_path, files, *options)
    assert result[["baseline", "level", "n"]].to_numpy().tolist() == [[baseline, level, runs]]


def make_both_levels(*names):
    """Return each name for both levels, with rates that double from native to kvm."""
    return {
        name.format(level): make_netperf_output(factor * (100 + position))
        for level, factor in (("native", 1), ("kvm", 2))
        for position, name in enumerate(names)
    }


@pytest.mark.parametrize(
    "files",
    [
        make_both_levels("{}1.txt", "{}2.txt"),
        make_both_levels("run1_{}.txt", "run2_{}.txt"),
        make_both_levels("{}/tcp_stream_1.txt", "{}/tcp_stream_2.txt"),
        make_both_levels("{}/run1.txt", "{}/Run2.TXT"),
        make_both_levels("{}.txt", "{} (2).txt"),
        make_both_levels("{}_20240229_235900.txt", "{}_20240301_000100.txt"),
        make_both_levels("2024-02-29_{}.txt", "2024-03-01_{}.txt"),
        make_both_levels("2024-02-29/{}.txt", "2024-03-01/{}.txt"),
        make_both_levels("{}/29.02.2024.log", "{}/01.03.2024.log"),
        {k.replace("kvm/", "kvm/out/"): v for k, v in make_both_levels("{}/r1", "{}/r2").items()},
        {k.replace("kvm/", "vms/kvm/"): v for k, v in make_both_levels("{}/r1", "{}/r2").items()}
        | {"vms/xen/r1": make_netperf_output(1)},
        make_both_levels("{}/r1.txt", "{}/r2.txt") | {"kvm/old/r1.txt": make_netperf_output(1)},
        make_both_levels("{}/r1.txt", "{}/r2.txt") | {"kvm/r1.txt.bak": make_netperf_output(1)},
        make_both_levels("all/{}/r1.txt", "all/{}/r2.txt")
        | {"all/try.txt": make_netperf_output(1)},
        make_both_levels("{}/r1.txt", "{}/r2.txt") | {"summary.csv": "name,rate (1/s)\nx,1\ny,2\n"},
    ],
    ids=lambda files: list(files)[-1],
)
def test_irregular_names_give_two_runs_per_level(command, tmp_path, files):
    row = get_row(run_init(command, tmp_path, files)[1], baseline="native", level="kvm")
    assert (row.n_baseline, row.n) == (2, 2)
    assert (row.baseline_mean, row.change) == pytest.approx(((100 * 101) ** 0.5, 100))


def test_a_level_called_guest_is_not_summed(command, tmp_path):
    files = {
        f"{side}{n}.txt": make_netperf_output(100 + n) for side in ("guest", "host") for n in (1, 2)
    }
    out, result = run_init(command, tmp_path, files)
    assert (
        get_row(result)["mean"] == pytest.approx((101 * 102) ** 0.5) and "count as repeats" in out
    )


@pytest.mark.parametrize(
    "names", [("{}_run1_vm1", "{}_run1_vm2"), ("{}/2vms/node1", "{}/2vms/node2")]
)
def test_guests_are_summed_where_the_names_show_one_run(command, tmp_path, names):
    out, result = run_init(command, tmp_path, make_both_levels(*names))
    assert (get_row(result).baseline_mean, get_row(result).n) == (201, 1) and "are summed" in out


@pytest.mark.parametrize(
    ("names", "is_asked"),
    [
        (("{}/load_0.txt", "{}/load_50.txt"), False),
        (("{}/vcpus1.txt", "{}/vcpus2.txt"), False),
        (("{}_idle_run1.txt", "{}_busy_run1.txt"), False),
        (("{}/net_64.txt", "{}/net_1500.txt"), True),
        (("{}/vm1.txt", "{}/vm2.txt"), True),
    ],
)
def test_parameters_and_ambiguous_numbers_are_conditions(command, tmp_path, names, is_asked):
    out, result = run_init(command, tmp_path, make_both_levels(*names))
    assert sorted(result.baseline_mean) == [100, 101] and set(result.level) == {"kvm"}
    assert ("compared one by one" in out) == is_asked


def test_labels_that_differ_only_in_case_are_one_label(command, tmp_path):
    _, result = run_init(
        command, tmp_path, make_both_levels("{}_r1", "{}_r2") | {"KVM_r3": make_netperf_output(1)}
    )
    assert get_row(result, level="kvm").n == 3


@pytest.mark.parametrize(
    "names",
    [
        ["kvm/r1", "linux/r1"],
        ["docker-host/r1", "kvm/r1"],
        ["host/r1", "native/r1"],
        ["kvm/idle/r1", "kvm/loaded-host/r1", "xen/idle/r1", "xen/loaded-host/r1"],
        ["2027-01-04/kvm.txt", "2027-01-05/xen.txt"],
    ],
)
def test_a_baseline_is_never_guessed(command, tmp_path, names):
    status, _, err = command("init", write_files(tmp_path, make_results(*names)))
    assert status == 2 and "--baseline" in err and "2027-01" not in err
    assert not (tmp_path / "study.yml").exists()


def test_options_name_the_factor_and_the_baseline(command, tmp_path):
    files = make_runs(*(f"{x}/{y}/run{{}}.txt" for x in ("idle", "net") for y in ("kvm", "xen")))
    status, _, err = command("init", write_files(tmp_path, files), "--baseline", "vmware")
    assert status == 2 and "kvm, xen" in err
    _, result = run_init(command, tmp_path, {}, "--factor", "hypervisor", "--baseline", "Xen")
    assert vmperf.load(tmp_path).settings.factor == "hypervisor"
    assert get_counts(result, "baseline", "condition") == {"xen/idle": (3, 3), "xen/net": (3, 3)}


@pytest.mark.parametrize(
    ("pattern", "levels", "conditions"),
    [
        (
            "m5d.metal/net-{level}-rand-{condition}.json",
            ("metal", "qemu"),
            ("read-4k", "read-4k-qd1", "write-4k", "write-4k-qd1", "write-128k", "read-128k"),
        ),
        ("{level}_{condition}.txt", ("bare_metal", "qemu_kvm", "xen"), ("idle", "cpu_bound")),
        ("results/{level}{condition}.log", ("native", "vm"), ("", ".two-socket.local")),
        (
            "out/2027-01-0{day}T12:26:51+0200-{level}-{condition}.log",
            ("metal", "vm"),
            ("cpu", "cpu-all"),
        ),
        ("{level}/{level}_{condition}.txt", ("host", "qemu-kvm"), ("idle", "net")),
    ],
)
def test_ragged_names_give_a_row_per_level_and_condition(
    command, tmp_path, pattern, levels, conditions
):
    files = {
        pattern.format(level=level, condition=condition, day=index + 1): make_netperf_output(
            (100 + 7 * number) * (1 + index)
        )
        for index, level in enumerate(levels)
        for number, condition in enumerate(conditions)
    }
    _, result = run_init(command, tmp_path, files)
    assert set(result.baseline) == {levels[0]} and len(result) == len(files) - len(conditions)
    assert set(zip(result.level, result.change.round(), strict=True)) == {
        (level, 100 * index) for index, level in enumerate(levels) if index
    }


def test_variants_that_the_baseline_lacks_are_levels(command, tmp_path):
    files = make_runs(*(f"{x}/run{{}}.txt" for x in ("host/io", "vm/io/local", "vm/io/shared")))
    _, result = run_init(command, tmp_path, files)
    assert get_counts(result, "level") == {"vm/io/local": (3, 3), "vm/io/shared": (3, 3)}


def test_a_table_names_its_own_factor(command, tmp_path):
    rows = [f"2027-01-0{n + 1},{x},{10 + n}" for n, x in enumerate(["kvm", "native"] * 2)]
    files = {"t.csv": "\n".join(["day,platform,time (s)", *rows]), "other.csv": "x,y (s)\na,1\nb,2"}
    _, result = run_init(command, tmp_path, files)
    assert get_counts(result, "baseline", "level") == {"native/kvm": (2, 2)}


def test_unrelated_files_do_not_stop_init(command, tmp_path):
    others = {
        "results/boot.txt": "booted in 1.2 s\n",
        "results/ragged.csv": "a,b\n1\n1,2,3,4\n",
        "results/twice.csv": "x,x,time (s)\na,b,1\n",
        "results/summary.csv": "setup,rate (1/s)\nnative,1\nkvm,2\n",
        "results/cut.txt.gz": "\x1f",
        "src/__init__.py": "",
        "README.md": "# Results\n",
    }
    files = make_results("results/native.txt", "results/kvm.txt")
    out, result = run_init(command, tmp_path, files | others)
    assert (get_row(result).level, get_row(result).n_failed) == ("kvm", 0)
    assert "results/boot.txt" in out and "`extract`" in out and "README" not in out


def test_only_unknown_files_give_a_pointer_to_extract(command, tmp_path):
    status, _, err = command("init", write_files(tmp_path, {"host/wrk.log": "Requests/sec: 5\n"}))
    assert status == 2 and "host/wrk.log" in err and "`extract`" in err


@pytest.mark.parametrize("name", ["{}/run{{}}.txt", "{}_{{}}.txt"])
def test_a_level_with_only_failed_runs_is_run_init(command, tmp_path, name):
    files = make_runs(name.format("host"), name.format("docker"))
    _, result = run_init(command, tmp_path, files | {name.format("kvm").format(1): ""})
    assert get_row(result, level="kvm").n_failed == 1


def test_tools_with_different_layouts_share_the_factor(command, tmp_path):
    files = make_runs("net/latency-native-{}.log", "net/latency-kvm-{}.log")
    files |= {
        "disk/native/out/1.txt": make_iozone_output(9),
        "disk/kvm/1.txt": make_iozone_output(8),
    }
    files["cpu/kvm/cpu.sar"] = make_sar_output([5, 6])
    run_init(command, tmp_path, files)
    study = vmperf.load(tmp_path)
    assert len(study.inputs) == len(files) and set(study.runs.setup) == {"native", "kvm"}
    assert study.settings.notebooks == ("overhead", "significance", "activity")


def test_one_recording_becomes_a_study_of_activity(command, tmp_path):
    assert command("init", write_files(tmp_path, {"day.sar": make_sar_output([5, 6])}))[0] == 0
    assert vmperf.load(tmp_path).settings.notebooks == ("activity",)


def test_nothing_is_overwritten_and_no_invalid_study_is_written(command, tmp_path):
    write_files(tmp_path, {"run1.txt": make_netperf_output(1), "run2.txt": make_netperf_output(2)})
    status, _, err = command("init", tmp_path)
    assert status == 2 and "only one level" in err and not (tmp_path / "study.yml").exists()
    write_files(tmp_path, {"study.yml": "mine"})
    assert command("init", tmp_path)[0] == command("init", tmp_path, "--example", "dns")[0] == 2
    assert (tmp_path / "study.yml").read_text() == "mine" and not (tmp_path / "host").exists()


def test_an_example_comes_with_notebooks_that_read_the_copy(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command("init", "--example", "vapus")[0] == 0
    assert vmperf.load("./vapus").settings.notebooks == ("significance.ipynb",)
    assert 'study = \\".\\"' in (tmp_path / "vapus/significance.ipynb").read_text()


def test_one_tool_in_several_layouts_is_compared_in_each(command, tmp_path):
    files = make_both_levels(
        *("tcp/{}/run1.txt", "tcp/{}/run2.txt", "udp/{}/run1.txt", "udp/{}/run2.txt"),
        *("tcp/scaling/{}/2_threads.txt", "tcp/scaling/{}/4_threads.txt", "quick-{}.txt"),
    )
    files |= {"quick-kvm-pinned.txt": make_netperf_output(7)}
    _, result = run_init(command, tmp_path, files)
    compared = result.dropna(subset="change")
    assert set(result.level) == {"kvm"}
    assert sorted(compared.n) == [1, 1, 1, 2, 2]
    assert list(compared.change) == pytest.approx([100] * 5)


def test_a_named_baseline_without_counterparts_is_not_chosen(command, tmp_path):
    names = [
        f"all/{level}/{load}-{level}-long.txt"
        for level in ("macos", "docker", "ubuntu-vm")
        for load in ("tcp", "udp")
    ]
    names += ["all/macos/udp-macos-timed-long.txt", "tcp-macos-host.txt", "udp-macos-host.txt"]
    write_files(tmp_path, {name: make_netperf_output(100 + n) for n, name in enumerate(names)})
    status, _, err = command("init", tmp_path)
    assert status == 2
    assert "No name identifies a baseline" in err
    _, result = run_init(command, tmp_path, {}, "--baseline", "macos")
    assert sorted(result.dropna(subset="change").level) == ["docker"] * 2 + ["ubuntu-vm"] * 2


def test_rows_with_unix_times_are_runs(command, tmp_path):
    files = {
        f"{level}.csv": f"time,value\n{start},{value}\n{start + 10},{value + 1}\n"
        for level, start, value in (("native", 1600000000, 10), ("kvm", 1600000100, 20))
    }
    _, result = run_init(command, tmp_path, files)
    assert result[["level", "n"]].to_numpy().tolist() == [["kvm", 2]]


def test_the_blocks_printed_for_tables_without_units_are_a_study_file(command, tmp_path):
    files = {"out-native.csv": "run,total\n1,10\n2,11\n", "out-kvm.csv": "run,total\n1,20\n2,23\n"}
    status, _, err = command("init", write_files(tmp_path, files))
    assert status == 2
    assert "Unknown format" not in err
    blocks = [x for x in err.split("\n\n") if x.startswith(("table:", "files:"))]
    (tmp_path / "study.yml").write_text("\n".join(blocks))
    result = vmperf.load(tmp_path).compare()
    assert result[["metric", "level", "n"]].to_numpy().tolist() == [["total", "kvm", 2]]
