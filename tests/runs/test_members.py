"""Guests and streams that ran at once."""

import itertools

import pytest

import vmperf
from tests.builders import (
    load_study,
    make_iozone_output,
    make_netperf_output,
    make_sar_output,
    make_vapus_output,
    write_files,
)
from tests.runs.support import (
    GUEST_PATTERNS,
    RUN_PATTERNS,
    get_notes,
    get_values,
    make_guest_files,
)


def test_simultaneous_results_are_summed_and_their_times_weighted_by_rate(tmp_path):
    files = {"a.txt": make_netperf_output(1000, 3000), "b.txt": make_netperf_output(10, 30)}
    study = load_study(tmp_path, files, ["{side}.txt"], "simultaneous: true")
    assert get_values(study, "transaction_rate") == [4000, 40]
    assert get_values(study, "round_trip", side="a") == pytest.approx(
        [(1000 * 1000 + 3000 * 1000 / 3) / 4000]
    )


def test_a_run_with_a_failed_stream_is_not_a_slow_run(tmp_path):
    files = {
        "a/run1.txt": make_netperf_output(5, 6),
        "a/run2.txt": make_netperf_output(7),
        "b/run1.txt": make_netperf_output(1, 2),
    }
    study = load_study(tmp_path, files, RUN_PATTERNS, "simultaneous: yes")
    assert get_values(study, "transaction_rate") == [11, 3]
    assert "side a, run 2" in get_notes(study)


def test_members_sum_counts_and_take_the_worst_maximum(tmp_path):
    files = {
        f"{side}/client{n}.txt": make_vapus_output(
            [(5, rate + (side == "b"))], {5: n}, time
        ).replace("\t900\t900", f"\t{n}000\t900")
        for side in "ab"
        for n, rate, time in [(1, 10, 100), (2, 30, 200)]
    }
    study = load_study(tmp_path, files, ["{side}/client{member}.txt"]).where(side="a")
    totals = dict(zip(study.runs.metric, study.runs.value, strict=True))
    assert (totals["throughput"], totals["errors"], totals["response_time_max"]) == (40, 3, 2000)
    assert totals["response_time"] == 175


@pytest.mark.parametrize("setting", ["members: vms", "members: 2", ""])
@pytest.mark.parametrize("lost", [["vm2"], ["vm1", "vm2"]])
def test_a_run_that_lacks_a_member_is_left_out_for_all_tools(tmp_path, setting, lost):
    files = make_guest_files() | {f"b/2/run2/{guest}.iozone": "" for guest in lost}
    study = load_study(tmp_path, files, GUEST_PATTERNS, setting)
    assert get_values(study, "throughput", side="b", operation="write") == [3022, 3062]
    assert get_values(study, "%busy", side="b") == [15.5, 25.5]
    assert len(get_values(study, "%busy", side="a")) == 3
    assert "side b, vms 2, run 2" in get_notes(study)


def test_a_member_that_every_run_lacks_is_noticed_through_members(tmp_path):
    files = {
        name: text
        for name, text in make_guest_files().items()
        if not (name[0] == "b" and "vm2" in name)
    }
    rows = load_study(tmp_path, files, GUEST_PATTERNS, "members: vms").compare()
    assert set(zip(rows.n, rows.n_failed, rows.verdict, strict=True)) == {(0, 3, "no baseline")}
    undeclared = load_study(tmp_path, files, GUEST_PATTERNS)
    assert "different numbers of members: a 2, b 1" in get_notes(undeclared)
    assert undeclared.gate(500).status == 3 and set(
        undeclared.compare(metrics="throughput").verdict
    ) == {"invalid"}
    assert set(undeclared.compare(members="any", metrics="throughput").verdict) == {"worse"}


def test_a_member_that_fails_in_every_run_is_not_a_slow_run(tmp_path):
    files = make_guest_files() | {f"a/2/run{run}/vm2.iozone": "" for run in (1, 2, 3)}
    rows = load_study(tmp_path, files, GUEST_PATTERNS).compare(metrics="throughput")
    assert set(zip(rows.n_baseline, rows.n_baseline_failed, strict=True)) == {(0, 3)}


def test_a_stray_member_is_an_error(tmp_path):
    with pytest.raises(vmperf.InputError, match="has 3 members"):
        load_study(
            tmp_path,
            make_guest_files() | {"a/2/run1/vm3.iozone": make_iozone_output(5)},
            GUEST_PATTERNS,
            "members: vms",
        )


def test_members_in_a_table_weigh_times_by_rate_and_take_the_worst_percentile(tmp_path):
    text = "side,run,member,rate (qps),time (ms),p99 (ms)\na,1,1,10,1,5\na,1,2,30,5,9\n"
    assert load_study(tmp_path, {"t.csv": text}, ["t.csv"]).runs.value.tolist() == [40, 4, 9]


def test_recordings_of_members_are_checked_one_by_one_and_go_with_their_run(tmp_path):
    files = {}
    for n, (side, run, member) in enumerate(itertools.product("ab", (1, 2), (1, 2, 3, 4))):
        files[f"{side}/{run}/{member}.sar"] = make_sar_output([n], steal=3.6 * (n == 0))
        if (side, run) != ("b", 2):
            files[f"{side}/{run}/{member}.txt"] = make_netperf_output(100 + n)
    study = load_study(tmp_path, files, ["{side}/{run}/{member}.*"])
    assert get_values(study, "%busy") == [1.5, 5.5, 9.5]
    assert "a/1/1.sar: CPU steal averages up to 3.6%" in get_notes(
        study
    ) and "side b, run 2" in get_notes(study)
    assert get_values(study, "transaction_rate", member=1) == [100, 104, 108]


def test_network_rates_of_members_add_up(tmp_path):
    head = (
        make_sar_output([1]).partition("10:00:00")[0]
        + "10:00:00 IFACE rxpck/s txpck/s rxkB/s txkB/s\n"
    )
    files = {f"a/{n}.sar": f"{head}10:00:01 eth0 1.00 1.00 {n}00.00 1.00\n" for n in (2, 3)}
    assert get_values(load_study(tmp_path, files, ["{side}/{member}.sar"]), "rxkB/s") == [500]


def test_excluding_a_failed_member_settles_its_run(tmp_path):
    study = load_study(tmp_path, make_guest_files() | {"b/2/run2/vm2.iozone": ""}, GUEST_PATTERNS)
    names = {path.name for path in study.get_sources(level="b", run=2)}
    assert names == {"vm1.iozone", "vm2.iozone", "host.sar"}
    assert [path.name for path in study.get_sources(source="a/2/run1/host.sar")] == ["host.sar"]
    assert study.gate(50).status == 3
    assert study.exclude_runs("crashed", source="b/2/run2/vm2.iozone").gate(50).status == 0


@pytest.mark.parametrize(
    ("baseline_sizes", "level_sizes", "status"),
    [
        ([[1], [64], [64]], [[1], [64], [64]], 0),
        ([[1], [64], [64]], [[1], [1], [64]], 3),
        ([[1], [64]], [[1], [64]], 2),
        ([[1, 64], [1, 64], [1]], [[1, 64], [1, 64], [1]], 2),
    ],
)
def test_declared_members_with_different_workloads(
    tmp_path, command, baseline_sizes, level_sizes, status
):
    rates = itertools.count(1000, 0.37)
    files = {
        f"{side}/run{run}/vm{member}.txt": "".join(
            make_netperf_output(next(rates), request=size) for size in sizes
        )
        for side, members in (("a", baseline_sizes), ("b", level_sizes))
        for run in (1, 2, 3)
        for member, sizes in enumerate(members)
    }
    settings = "files: ['{side}/run{run}/vm{member}.txt']\nfactor: side\nbaseline: a\nmembers: 3"
    write_files(tmp_path, files | {"study.yml": settings})
    # Status 2 is the error for a study in which no run is complete.
    assert command("compare", tmp_path, "--max-overhead", 500)[0] == status
