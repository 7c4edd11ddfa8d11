"""Untidy studies through the command line: no wrong verdict and no wrong pass."""

import io
import json
import re
import shutil

import pandas as pd
import pytest

import vmperf
from tests.builders import get_row, load_study, make_vapus_output, write_files
from tests.support import CORPUS, DATA, SAMPLES, needs_corpus

TABLE = "--factor setup --baseline host --max-overhead 5"
PLATFORM_TABLE = "--factor platform --baseline host --max-overhead 5"


@pytest.fixture
def compare(command, monkeypatch):
    """Run `vmperf compare` in a sample directory, for its status, rows and error output."""

    def run(directory, arguments):
        monkeypatch.chdir(SAMPLES / "regressions" / directory)
        status, out, err = command("compare", *arguments.split(), "--format", "csv")
        rows = pd.read_csv(io.StringIO(out), converters={"note": str}) if out else None
        return status, rows, err

    return run


def test_a_level_whose_runs_all_failed_keeps_its_row(compare):
    status, rows, _ = compare("failed-level", ". --max-overhead 10")
    row = get_row(rows, level="kvm")
    assert (status, row.n, row.n_failed) == (3, 0, 3)


def test_failed_runs_are_counted(compare, command):
    status, rows, _ = compare("failed-runs", "host guest --max-overhead 10")
    assert (status, get_row(rows).n, get_row(rows).n_failed) == (3, 2, 8)
    assert "2 of 10 runs" in command("compare", "host", "guest")[1]


def test_labels_that_differ_in_case_are_one(compare):
    status, rows, _ = compare("label-case", ". --max-overhead 10")
    assert status in (1, 3) and get_row(rows).n == 10


def test_metrics_without_overhead_block_the_gate(compare):
    status, _, err = compare("ungated-metrics", f"t.csv {TABLE}")
    assert status == 3 and "score" in err and "errors" in err
    assert compare("ungated-metrics", f"t.csv {TABLE} --better score=higher")[0] == 1
    assert compare("ungated-metrics", f"t.csv {TABLE} --better score=none")[0] == 3
    settled = f"t.csv {TABLE} --better score=none --better errors=none"
    assert compare("ungated-metrics", settled)[0] == 0


def test_any_rate_has_a_direction(compare):
    assert (
        compare("rate-units", "jmh_ms.csv --factor setup --baseline old --max-overhead 5")[0] == 1
    )


def test_a_rate_in_a_header_is_a_result(compare):
    status, rows, _ = compare("rate-as-label", f"sysbench.csv {PLATFORM_TABLE}")
    rates = rows[rows.metric.str.startswith("events")]
    assert status == 1 and rates.overhead.tolist() == pytest.approx([100] * len(rates), abs=5)
    assert len(rates)


@pytest.mark.parametrize(
    ("level", "size"), [("bigfile", "file_kib 32768"), ("smallrec", "record_kib 4")]
)
def test_one_pooled_size_fails_the_gate(compare, level, size):
    status, _, err = compare("pooled-sizes", f"host {level} --max-overhead 10")
    assert status == 1 and size in err


def test_subdirectories_are_conditions(compare):
    status, rows, _ = compare("subdirectories", "host guest --max-overhead 15")
    assert (status, rows.n.tolist()) == (1, [5, 5, 5])
    assert rows[(rows == "net").any(axis=1)].overhead.item() == pytest.approx(24.6, abs=0.05)


def test_simultaneous_guests_are_not_repeats(compare):
    status, rows, err = compare(DATA, "disk-model/ide/3vm disk-model/virtio/3vm")
    if status == 2:
        assert "{member}" in err and "files:" in err
    else:
        assert set(rows.n) == {5}
        write = get_row(rows, operation="write")
        # The geometric mean of each run's sum over its three guests.
        assert write.baseline_mean == pytest.approx(417_199, rel=1e-3)


def test_options_that_vary_within_a_level_are_conditions(compare, command):
    status, rows, _ = compare("mixed-options", "host guest --max-overhead 10")
    assert status == 3 and rows.options.nunique() == 2 and not (rows.change > 10).any()
    assert command("compare", "host", "guest", "--max-overhead", 10)[0] == 3


def test_options_that_differ_between_levels_get_a_warning(compare):
    assert re.search(
        "levels differ in netperf.*socket",
        compare("mixed-options", "np/default.txt np/socket8k.txt")[2],
    )


def test_identical_files_count_once(compare):
    status, rows, _ = compare("duplicate-files", "a b --max-overhead 8")
    assert (status, get_row(rows).n_baseline, get_row(rows).n) == (3, 2, 2)


def test_a_copied_directory_is_invalid(compare):
    status, rows, _ = compare("duplicate-files", "host guest --max-overhead 5")
    assert (status, get_row(rows).verdict) == (3, "invalid")


@pytest.mark.parametrize("level", ["refused", "lossy"])
def test_failed_queries_are_invalid(compare, level):
    status, rows, _ = compare("dns-errors", f"host {level} --max-overhead 5")
    assert status == 3
    assert {get_row(rows, metric=name).verdict for name in ("query_rate", "latency")} == {"invalid"}


def test_failed_requests_are_judged_per_step(compare):
    status, rows, _ = compare("vapus-errors", "physical virtual --max-overhead 10")
    assert (status, set(rows[rows.verdict == "invalid"].concurrency)) == (3, {5})
    assert compare("vapus-errors", "physical virtual --max-overhead 10 --metric goodput")[0] == 1


def test_failed_requests_do_not_make_the_wall_clock_rate_better(tmp_path):
    files = {
        f"{side}/run{run}.txt": make_vapus_output([(5, rate + run)], {5: errors}, 100 + run)
        for side, rate, errors in (("a", 100, 0), ("b", 200, 500))
        for run in (2, 1, 3)
    }
    rows = load_study(tmp_path, files, ["{side}/run{run}.txt"]).compare()
    assert get_row(rows, metric="wall_clock_rate").verdict == "invalid"


@needs_corpus
def test_a_stalled_client_is_worse_by_the_wall_clock(compare):
    rows = compare(CORPUS / "vapus/exported/stalled-client", ".")[1]
    assert set(rows[rows.metric == "wall_clock_rate"].verdict) == {"worse"}


def test_a_longer_idle_tail_is_invalid_until_trimmed(compare):
    row = get_row(compare("sar-idle-tail", "host vm --metric %busy")[1])
    assert row.verdict == "invalid" and "--trim auto" in row.note
    row = get_row(compare("sar-idle-tail", "host vm --metric %busy --trim auto")[1])
    assert (row.verdict, row.change) == ("higher", pytest.approx(20, abs=1))


def test_a_distant_header_gives_no_sample_its_interval(compare):
    rows = compare("sar-filtered-rows", "old new")[1]
    assert get_row(rows, metric="%busy").change == pytest.approx(25, abs=2)


def test_means_that_disagree_are_inconclusive(compare, command):
    arguments = "disk.csv --factor platform --baseline native"
    status, rows, _ = compare("bimodal-runs", f"{arguments} --max-overhead 5")
    row = get_row(rows)
    assert (
        (status, row.verdict) == (3, "inconclusive")
        and "+147.1%" in row.note
        and "-22.3%" in row.note
    )
    for name in ("text", "markdown", "mediawiki", "html", "latex"):
        assert "Means are geometric" in command("compare", *arguments.split(), "--format", name)[1]


def test_an_impossible_sample_is_left_out(compare):
    _, rows, err = compare("sar-idle-over-100", "old new")
    assert abs(get_row(rows, metric="%busy").change) < 1 and "100" in err


def test_no_elapsed_time_is_a_failed_run(compare):
    status, rows, _ = compare("netperf-elapsed-zero", "old new --max-overhead 5")
    assert (status, get_row(rows).n, get_row(rows).n_failed) == (3, 0, 3)


def test_hidden_rows_are_an_error(compare):
    status, _, err = compare("hidden-rows", f"t.xlsx {TABLE}")
    assert status == 2 and "hidden" in err


def test_levels_are_named_after_what_distinguishes_them(command, monkeypatch):
    monkeypatch.chdir(SAMPLES / "regressions/level-names/results")
    paths = "host/net", "vm/net/local", "container/net/local"
    rows = json.loads(command("compare", *paths, "--format", "json")[1])
    assert [(row["baseline"], row["level"]) for row in rows] == [
        ("host", "vm"),
        ("host", "container"),
    ]


def test_excluding_the_error_rate_does_not_make_a_failing_server_valid(tmp_path):
    shutil.copytree(SAMPLES / "regressions/dns-errors", tmp_path, dirs_exist_ok=True)
    write_files(tmp_path, {"study.yml": 'files: "{side}/*"\nfactor: side\nbaseline: host'})
    study = vmperf.load(tmp_path).where(level="refused")
    assert study.exclude_runs("not of interest", metric="errors").gate(5).status == 3


@pytest.mark.parametrize(("errors", "status"), [([0, 900, 3, 1200, 2], 3), ([1, 2, 0, 1, 1], 0)])
def test_a_noisy_rise_in_errors_blocks_the_gate(compare, tmp_path, errors, status):
    lines = [
        f"{setup},{run},{100 + run % 3 / 10},{count}"
        for setup, counts in (("host", [1, 0, 2, 1, 0]), ("kvm", errors))
        for run, count in enumerate(counts, 1)
    ]
    write_files(tmp_path, {"t.csv": "\n".join(["setup,run,time_s,errors", *lines])})
    assert compare(tmp_path, f"t.csv {TABLE}")[0] == status
