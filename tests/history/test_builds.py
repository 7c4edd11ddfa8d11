"""The order of builds, and what `compare` takes from a history."""

import pytest

import vmperf
from tests.builders import make_netperf_output, write_files
from tests.history.support import load_values, make_values, write_netperf_history, write_table
from vmperf.runs.builds import order_builds


@pytest.mark.parametrize(
    "builds",
    [
        [9, 10, 100],
        ["build-9", "build-10", "build-100"],
        ["v1.9", "v1.9.1", "v1.10", "v2.0"],
        ["1.2.10", "1.11.10", "2.1.10"],
        ["9-ffa1b2c", "10-0ab12cd"],
        ["20261231.2", "20261231.10", "20270101.1"],
        [1799999999, 1800000001],
        [20261231, 20270101],
        [31122026, 1012027, 13012027],
        ["2026-12-31", "2027-1-9", "2027-01-10"],
        ["2026/12/31", "2027/01/01"],
        ["31.12.2026", "02.01.2027", "01.02.2027"],
        ["12/31/2026", "1/2/2027", "2/1/2027"],
        ["31/12/26", "01/01/27"],
        ["26-12-30", "26-12-31", "27-01-06"],
        ["26.11.05", "26.12.03", "27.01.04"],
        ["19122026", "20122026", "06012027"],
        ["31.12.2026 02:00 CET", "06.01.2027 02:00 CET"],
        ["31.12.2026_2", "31.12.2026_10", "06.01.2027_1"],
        ["20270101.2-3fa2b0c", "20270101.10-0ab12cd", "20270102.1-main"],
        ["12-31-2026_02", "01-06-2027_02"],
        ["v1.2-9-gab20cde", "v1.2-60-g1b20cde", "v1.2.1-2-gcd1234e"],
        ["5.10.12-21", "5.11.10-3", "6.1.11-1"],
        ["31 Dec 2026", "9 Jan 2027", "1 Feb 2027"],
        ["Dec 31, 2026", "January 9, 2027", "April 1, 2027"],
        ["31-Dec-26", "09-Jan-27", "01-Feb-27"],
        ["Thu Dec 31 23:00:00 UTC 2026", "Fri Jan  1 02:00:00 UTC 2027"],
        ["nightly-2026-12-31-ffa1b2c", "nightly-2027-01-01-0ab12cd"],
        ["2027-01-06T03:00:00+02:00", "2027-01-06T02:00:00Z"],
        ["2027-01-06_09-30-00", "2027-01-06_10-00-00"],
        ["2027-01-05_11-00-00_AM", "2027-01-05_01-00-00_PM"],
        [261229, 261230, 261231, 270101, 270102],
        [f"6.1.{patch}" for patch in range(10, 20)],
        ["20270106T093000Z", "20270106T100000Z"],
        ["1/13/2027 9:30 AM", "1/13/2027 11:00 AM", "1/13/2027 1:00 PM"],
    ],
    ids=lambda builds: str(builds[0]),
)
def test_builds_are_ordered_oldest_first(builds):
    assert list(order_builds("build", builds[::-1], (), None)) == builds


def test_ambiguous_dates_need_dayfirst():
    builds = ["01/02/2027", "02/01/2027"]
    with pytest.raises(vmperf.InputError, match="dayfirst"):
        order_builds("date", builds, (), None)
    assert list(order_builds("date", builds, (), True)) == builds[::-1]
    assert list(order_builds("date", builds, (), False)) == builds


@pytest.mark.parametrize(
    "builds",
    [
        ["3fa2b1c", "1234567", "9e10234"],
        ["a1b2c3d", "a7b2c3d"],
        ["1.0-rc1", "1.0"],
        ["31.12.2026", "32.12.2026", "06.01.2027"],
        ["25-01-27", "27-01-25"],
        ["29.12.26", "30.12.26", "31.12.26", "1.1.27", "2.1.27"],
        ["291226", "301226", "311226", "010127", "020127"],
        [f"rhel9-{date}" for date in ("29122026", "30122026", "31122026", "01012027", "02012027")],
        ["12-31", "01-01"],
    ],
)
def test_builds_without_a_known_order_are_an_error(builds):
    with pytest.raises(vmperf.InputError, match="order"):
        order_builds("commit", builds, (), None)


def test_hashes_follow_order_whose_last_entry_is_expected(tmp_path):
    hashes = [f"{index * 2654435761 % 16**7:06x}f" for index in range(41)]
    rows = sorted(zip(hashes, make_values(40, [(25, 1.2)]), strict=False))

    def load(listed):
        extra = f"order:\n  build: [{', '.join(listed)}]"
        return vmperf.load(write_table(tmp_path, rows, extra=extra))

    assert load(hashes[:40]).detect_change_points().build.tolist() == [hashes[25]]
    assert [load(hashes[:count]).gate_latest_build(10).status for count in (40, 41)] == [0, 3]
    with pytest.raises(vmperf.InputError, match=f"does not list the build {hashes[39]}"):
        load(hashes[:39])


def test_a_table_may_have_dates_and_a_commit_per_build(tmp_path):
    dates = [f"{day:02}.01.2027" for day in range(1, 32)]
    commits = [f"c{index * 7919:x}z" for index in range(31)]
    rows = list(zip(dates, commits, make_values(31, [(15, 1.3)]), strict=True))[::-1]
    study = vmperf.load(write_table(tmp_path, rows, "Date,commit,time (ms)", "history: date"))
    assert study.detect_change_points().build.tolist() == ["16.01.2027"]
    assert str(study.get_history().build_time.iloc[-1].date()) == "2027-01-31"


def test_a_study_without_history_says_so():
    with pytest.raises(vmperf.InputError, match="Set `history`"):
        vmperf.load("vapus").detect_change_points()


def test_an_excluded_latest_build_is_skipped(tmp_path):
    study = load_values(tmp_path, make_values(30, [(29, 2)]))
    assert study.gate_latest_build(10).status == 1
    decision = study.exclude_runs("a backup ran", build=29).gate_latest_build(10)
    assert (decision.status, "build 28" in decision.summary) == (0, True)


def test_equal_files_of_different_builds_are_not_copies(tmp_path):
    study = vmperf.load(write_netperf_history(tmp_path, count=200))
    assert study.notes == []
    assert len(study.get_history()) == 600


def write_repeated_runs(directory):
    files = {
        f"{build}/{level}/{size}/run{run}.txt": make_netperf_output(
            1000 + run + build / 10 + (level == "host") / 2, request=size
        )
        for build in (9, 10)
        for level in ("host", "guest")
        for size in (1, 64)
        for run in (1, 2, 3)
    }
    settings = "files: ['{build}/{platform}/*/run{run}.txt']\nhistory: build\nfactor: platform\n"
    return write_files(directory, files | {"study.yml": f"{settings}baseline: host"})


def test_compare_takes_the_latest_build_unless_others_are_named(tmp_path):
    study = vmperf.load(write_repeated_runs(tmp_path))
    assert set(study.compare().build) == set(study.compared_runs.build) == {10}
    assert set(study.where(build=9).compare().build) == {9}


@pytest.mark.parametrize(
    ("pattern", "is_removed", "status"),
    [
        ("9/**/*.txt", False, 0),
        ("10/**/*.txt", False, 3),
        ("10/**/*.txt", True, 3),
        ("10/guest/**/*.txt", True, 3),
        ("10/*/64/*.txt", True, 3),
    ],
)
def test_only_the_latest_builds_failures_block_compare(tmp_path, pattern, is_removed, status):
    for path in list(write_repeated_runs(tmp_path).glob(pattern)):
        path.unlink() if is_removed else path.write_text("")
    assert vmperf.load(tmp_path).gate(10).status == status


@pytest.mark.parametrize(("latest", "status"), [("time", 0), ("", 3), (None, 3)])
def test_a_tool_that_the_latest_build_lacks_blocks_compare(tmp_path, latest, status):
    for index, directory in enumerate(sorted(write_repeated_runs(tmp_path).glob("*/*/1"))):
        table = "time (ms)\n" + "".join(f"{100 + run / 7 + index / 9}\n" for run in range(3))
        if directory.parts[-3] == "9" or latest is not None:
            (directory.parent / "time.csv").write_text(
                table if directory.parts[-3] == "9" else latest and table
            )
    patterns = ["{build}/{platform}/{size}/run{run}.txt", "{build}/{platform}/time.csv"]
    assert vmperf.load(tmp_path, files=patterns).gate(10).status == status
