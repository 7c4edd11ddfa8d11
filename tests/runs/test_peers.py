"""Faults that show only when a result is compared with other results."""

import pytest

import vmperf
from tests.builders import make_netperf_output, write_files
from tests.support import SAMPLES

IPERF2 = (SAMPLES / "iperf3/iperf2_tcp.txt").read_text()
STUDY = "files: ['{side}/run{run}.txt']\nfactor: side\nbaseline: a\n"


def format_netperf(seconds, rate):
    return make_netperf_output(rate).replace(" 3.00 ", f" {seconds:.2f} ")


def format_iperf2(seconds, rate):
    return IPERF2.replace("3.0075", f"{seconds:.4f}").replace("13.8 G", f"{rate:.2f} M")


def make_timed_files(format_output):
    return {
        f"{side}/run{run}.txt": format_output(30, 1000 + 1.37 * run + (side == "b") / 2)
        for side in "ab"
        for run in range(1, 6)
    }


@pytest.mark.parametrize("format_output", [format_netperf, format_iperf2])
@pytest.mark.parametrize(("seconds", "status"), [(2.41, 3), (20, 3), (29, 0), (45, 0)])
def test_interrupted_run_is_a_failed_run(tmp_path, command, format_output, seconds, status):
    files = make_timed_files(format_output) | {"b/run3.txt": format_output(seconds, 1003)}
    write_files(tmp_path, files | {"study.yml": STUDY})
    assert command("compare", tmp_path / "a", tmp_path / "b", "--max-overhead", 10)[0] == status
    study = vmperf.load(tmp_path)
    assert study.compare()[["n", "n_failed"]].values.tolist() == [[4, 1] if status else [5, 0]]
    assert study.exclude_runs("interrupted", side="b", run=3).gate(10).status == 0


def test_interrupted_run_among_appended_runs(tmp_path):
    files = {
        "a.txt": "".join(format_netperf(30, rate) for rate in (1001, 1002, 1003)),
        "b.txt": format_netperf(30, 1004) + format_netperf(4, 1005) + format_netperf(30, 1006),
        "study.yml": STUDY.replace("/run{run}", ""),
    }
    study = vmperf.load(write_files(tmp_path, files))
    assert study.where(metric="transaction_rate").runs.query("side == 'b'").value.tolist() == [
        1004,
        1006,
    ]
    assert study.gate(10).status == 3


@pytest.mark.parametrize("format_output", [format_netperf, format_iperf2])
def test_run_with_a_fixed_count_is_shorter_when_faster(tmp_path, format_output):
    rates = {"a": (1000, 1010, 2000), "b": (990, 1020, 30000)}
    files = {
        f"{side}/run{run}.txt": format_output(5000 / rate, rate)
        for side in rates
        for run, rate in enumerate(rates[side])
    }
    rows = vmperf.load(write_files(tmp_path, files | {"study.yml": STUDY})).compare()
    assert rows[["n_baseline", "n"]].values.tolist() == [[3, 3]]


@pytest.mark.parametrize(("short_count", "status"), [(0, 0), (1, 3), (2, 0)])
def test_history_uses_the_duration_of_the_previous_build(tmp_path, command, short_count, status):
    files = {
        f"{build}.txt": format_netperf(30 if build < 20 - short_count else 10, 900 + build * 7 % 23)
        for build in range(20)
    }
    write_files(tmp_path, files | {"study.yml": "files: ['{build}.txt']\nhistory: build"})
    assert command("history", tmp_path, "--max-overhead", 10)[0] == status


EXTRACT = "extract: [{metric: time, unit: s, pattern: '^(?P<value>\\S+)$'}]"


@pytest.mark.parametrize(
    ("template", "terminator", "last_text", "status"),
    [
        ("19.{}", "\n", "1", 3),
        ("19.{}", "\n", "19.", 3),
        ("19.{}", "\n", "19.4", 3),
        ("19.{}", "\n", "19.45", 0),
        ("19.{}", "\n", "19.4\n", 0),
        ("19{}", "\n", "194", 3),
        ("19.{}", "", "1", 3),
        ("1.9{}", "", "1", 3),
        ("19.{}", "", "19.4", 0),
        ("19{}", "", "1945", 0),
    ],
)
def test_extracted_value_at_the_end_of_a_file(
    tmp_path, command, template, terminator, last_text, status
):
    files = {
        f"{side}/run{run}.txt": template.format(11 + 7 * run + (side == "b")) + terminator
        for side in "ab"
        for run in range(1, 6)
    }
    write_files(tmp_path, files | {"b/run5.txt": last_text, "study.yml": STUDY + EXTRACT})
    assert command("compare", tmp_path, "--max-overhead", 400)[0] == status
    assert vmperf.load(tmp_path).compare()["n"].tolist() == [4 if status else 5]


@pytest.mark.parametrize(("last_text", "run_count"), [("1", 3), ("10", 4), ("10.2", 4)])
def test_last_value_of_a_list(tmp_path, last_text, run_count):
    files = {"a.txt": "10.3\n10.1\n9.8", "b.txt": f"10.1\n10.4\n10.3\n{last_text}"}
    write_files(tmp_path, files | {"study.yml": STUDY.replace("/run{run}", "") + EXTRACT})
    assert vmperf.load(tmp_path).compare()[["n_baseline", "n"]].values.tolist() == [[3, run_count]]


@pytest.mark.parametrize(
    ("baseline_time", "level_time", "status"),
    [
        ("1 m, 5 s", "1 m, 5 s", 0),
        ("1 m, 5 s", "1 m, 7 s", 0),
        ("3 s", "4 s", 0),  # 3.49 s and 3.51 s round to these
        ("59 m, 59 s", "1 h", 0),
        ("1 m, 5 s", "1 m, 30 s", 3),
        ("50 s", "2 m", 3),
    ],
)
def test_stalled_client_in_readable_text(tmp_path, command, baseline_time, level_time, status):
    header = (SAMPLES / "vapus/runs-1x.txt").read_text().splitlines()[0]
    for side, time in (("a", baseline_time), ("b", level_time)):
        rows = "".join(
            f"2015-03-02 10:1{run}:00.120\t--\t{time}\t15\t{run}\t4500 / 4500\t0\t"
            f"70,{run}{ord(side) % 10}\t9,4\t10{run}\t1480\t106\n"
            for run in range(1, 6)
        )
        (tmp_path / f"{side}.txt").write_text(f"{header}\n{rows}")
    paths = tmp_path / "a.txt", tmp_path / "b.txt"
    assert command("compare", *paths, "--max-overhead", 10)[0] == status


@pytest.mark.parametrize(("seconds", "run_count"), [(7, 3), (2, 2)])
def test_fixed_count_shows_in_the_latency_without_a_rate(tmp_path, seconds, run_count):
    """100,000 transactions of 70 us take 7 s."""
    banner = (SAMPLES / "netperf/omni_keyval.txt").read_text().splitlines()[0]
    results = {"a": [(10.1, 101), (10.3, 103), (9.8, 98)]}
    results["b"] = [(10.2, 102), (seconds, 70), (9.9, 99)]
    files = {
        f"{side}/run{run}.txt": f"{banner}\nELAPSED_TIME={elapsed:.2f}\nMEAN_LATENCY={mean}.01\n"
        for side in results
        for run, (elapsed, mean) in enumerate(results[side])
    }
    runs = vmperf.load(write_files(tmp_path, files | {"study.yml": STUDY})).runs
    assert runs["side"].tolist() == ["a"] * 3 + ["b"] * run_count


@pytest.mark.parametrize(
    ("tags", "durations", "status"),
    [("vwxyz", (30, 30, 3, 30, 30), 3), ("xxxyy", (30, 30, 30, 10, 10), 0)],
)
def test_interrupted_run_with_a_describing_label(tmp_path, tags, durations, status):
    files = {
        f"{side}/{tag}/run{run}.txt": format_netperf(seconds, 1000 + 1.37 * run + (side == "b") / 2)
        for side in "ab"
        for run, (tag, seconds) in enumerate(zip(tags, durations, strict=True))
    }
    files["study.yml"] = STUDY.replace("/run", "/{tag}/run") + "describe: [tag]"
    assert vmperf.load(write_files(tmp_path, files)).gate(10).status == status
