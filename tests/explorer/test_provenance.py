"""A row's runs, diagnostics and raw files, and what an exclusion matches."""

import gzip

import pytest

import vmperf
from tests.builders import load_study, make_netperf_output
from tests.explorer.support import (
    exclude_run,
    get_text,
    load_rate_study,
    read_table,
    select_row,
)
from vmperf.explorer.provenance import MAX_PREVIEW_BYTES, read_preview
from vmperf.readers.source import ReadOptions


def test_run_lists_its_own_files_first_then_those_of_other_tools():
    explorer = vmperf.explore_study("disk-model")
    explorer.metric.value, explorer.filters["vms"].value = "%busy", 2
    select_row(explorer)
    explorer.details.run_table.buttons.index = 1
    assert [label for label, _ in explorer.details.file.options] == [
        f"ide/2vm/run02/{name}" for name in ("host.sar", "vm1.iozone", "vm2.iozone")
    ]
    explorer.details.file.index = 1
    assert "Iozone: Performance Test" in get_text(explorer.details.raw_text)


@pytest.mark.parametrize("pattern", ["{side}/{load}/{run}.txt", "{side}/{load}/*.txt"])
def test_failed_run_shows_its_file_and_can_be_excluded(pattern, tmp_path):
    study = load_rate_study(tmp_path, {"b/x/2.txt": "connection refused\n"}, pattern)
    explorer = vmperf.explore_study(study)
    select_row(explorer, 1)
    assert "b/x/2.txt" not in get_text(explorer.details.diagnostics)
    select_row(explorer, 0)
    assert "b/x/2.txt" in get_text(explorer.details.diagnostics)
    values = [row["value (1/s)"] for row in read_table(explorer.details.run_table)]
    assert values == ["1,001", "1,002", "1,003", "501.0", "503.0", "failed"]
    explorer.details.run_table.buttons.index = 5
    assert "connection refused" in get_text(explorer.details.raw_text)
    assert explorer.rows["n_failed"].tolist() == [1, 0]
    exclude_run(explorer, 5)
    assert explorer.rows[["n", "n_failed"]].to_numpy().tolist() == [[2, 0], [3, 0]]


def test_condition_whose_runs_all_failed_stays_visible(tmp_path):
    failed = {f"{side}/y/{run}.txt": "refused\n" for side in "ab" for run in (1, 2, 3)}
    explorer = vmperf.explore_study(load_rate_study(tmp_path, failed))
    assert explorer.rows["n_failed"].tolist() == [0, 3]
    select_row(explorer)
    explorer.results.tables[-1].buttons.index = 0
    assert explorer.results.tables[0].buttons.value is None
    assert [list(x.values())[-1] for x in read_table(explorer.details.run_table)] == ["failed"] * 6
    assert "refused" in get_text(explorer.details.raw_text)


def test_exclusion_without_a_run_label_keeps_equal_run_numbers_of_other_files(tmp_path):
    files = {
        f"{side}/size{size}_{run}.txt": make_netperf_output(100 + run + ord(side), request=size)
        for side in "ab"
        for size in (1, 64)
        for run in (1, 2, 3)
    }
    explorer = vmperf.explore_study(load_study(tmp_path, files, ["{side}/*.txt"]))
    select_row(explorer)
    assert [label for label, _ in explorer.details.file.options] == ["a/size1_1.txt"]
    exclude_run(explorer, 0)
    assert explorer.rows["n_baseline"].tolist() == [2, 3]


def test_missing_label_can_be_selected_and_its_exclusion_keeps_other_conditions(tmp_path):
    files = {
        f"{side}/{directory}{run}.txt": make_netperf_output(rate + run + ord(side))
        for side in "ab"
        for directory, rate in [("", 100), ("x/", 900)]
        for run in (1, 2, 3)
    }
    study = load_study(tmp_path, files, ["{side}/{run}.txt", "{side}/{load}/{run}.txt"])
    explorer = vmperf.explore_study(study)
    explorer.filters["load"].label = "(none)"
    select_row(explorer)
    assert read_table(explorer.details.run_table)[0]["value (1/s)"] == "198.0"
    assert [label for label, _ in explorer.details.file.options] == ["a/1.txt"]
    exclude_run(explorer, 0)
    assert explorer.rows["n_baseline"].tolist() == [2]
    explorer.filters["load"].value = "x"
    assert explorer.rows["n_baseline"].tolist() == [3]


def test_exclusion_that_would_match_another_condition_is_refused(tmp_path):
    lines = [f"{x},{y},{run},{run + ord(x)}" for x in "ab" for y in ("", "x") for run in (1, 2, 3)]
    files = {"all.csv": "\n".join(["side,load,run,latency (ms)", *lines, ""])}
    explorer = vmperf.explore_study(load_study(tmp_path, files, ["all.csv"]))
    explorer.filters["load"].label = "(none)"
    select_row(explorer)
    exclude_run(explorer, 0)
    assert "cannot be excluded alone" in get_text(explorer.details.message)
    assert not explorer.study.settings.exclude


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"a\r\nb", ("a\nb", "")),
        ("gr\xfc\xdf".encode("utf-16"), ("gr\xfc\xdf", "")),
        (gzip.compress(b"text"), ("text", "")),
        (b"", ("", "Empty file.")),
        (b"PK\x03\x04\x00\x00", ("", "Binary file of 6 bytes.")),
        (b"x" * MAX_PREVIEW_BYTES, ("x" * MAX_PREVIEW_BYTES, "")),
        (
            gzip.compress(b"x" * 10**7),
            ("x" * MAX_PREVIEW_BYTES, "Only the first 64 KiB are shown."),
        ),
    ],
    ids=["crlf", "utf-16", "gzip", "empty", "binary", "at-limit", "over-limit"],
)
def test_preview_is_decoded_and_bounded(content, expected, tmp_path):
    (tmp_path / "file").write_bytes(content)
    assert read_preview(tmp_path / "file", ReadOptions()) == expected


def test_preview_of_an_unreadable_path_is_a_notice(tmp_path):
    (tmp_path / "truncated").write_bytes(gzip.compress(b"text" * 100)[:15])
    assert "cannot be read" in read_preview(tmp_path / "truncated", ReadOptions())[1]
    assert "not a regular file" in read_preview(tmp_path / "deleted", ReadOptions())[1]
