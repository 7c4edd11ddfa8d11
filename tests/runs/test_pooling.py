"""Runs that pool sizes."""

import pytest

from tests.builders import (
    get_row,
    load_study,
    make_iozone_output,
)
from tests.runs.support import GUEST_PATTERNS, RUN_PATTERNS, get_notes, get_values, make_guest_files


def test_size_pairs_make_one_geometric_mean_over_those_that_all_runs_have(tmp_path):
    files = {
        "a/run1.txt": make_iozone_output({(64, 4): 100, (128, 4): 400, (256, 4): 9999}),
        "b/run1.txt": make_iozone_output({(64, 4): 200, (128, 4): 800}),
    }
    study = load_study(tmp_path, files, RUN_PATTERNS)
    assert get_values(study, "throughput", operation="write") == pytest.approx([200, 400])
    assert "(file_kib 256, record_kib 4)" in get_notes(study)
    split = study.where(operation="write").compare(by="file_kib")
    assert split.verdict.tolist() == ["too few runs", "too few runs", "no baseline"]


def test_sizes_that_cancel_out_are_named_and_never_equivalent(tmp_path):
    def make_files(ratio):
        return {
            f"{side}/run{run}.txt": make_iozone_output(
                {(64, 4): int(rate * by), (128, 4): int(rate / by)}
            )
            for side, by in (("a", 1), ("b", ratio))
            for run, rate in enumerate([10_000, 10_050, 9_950, 10_020])
        }

    row = get_row(load_study(tmp_path, make_files(1.5), RUN_PATTERNS).compare(), operation="write")
    assert row.verdict == "inconclusive"
    assert "+50.0% at file_kib 64" in row.note and "-33.3% at file_kib 128" in row.note
    assert set(load_study(tmp_path, make_files(1.01), RUN_PATTERNS).compare().verdict) == {
        "equivalent"
    }


def test_the_gate_does_not_pass_what_the_reduction_left_out(tmp_path):
    def make_files(large):
        return {
            f"{side}/run{run}.txt": make_iozone_output(
                {(64, 4): 10_000 + 9 * run + ord(side), **large[side]}
            )
            for side in "ab"
            for run in (1, 3, 2)
        }

    assert (
        load_study(tmp_path, make_files({"a": {}, "b": {(128, 4): 5}}), RUN_PATTERNS).gate(5).status
        == 0
    )
    decision = load_study(tmp_path, make_files({"a": {(128, 4): 5}, "b": {}}), RUN_PATTERNS).gate(5)
    assert decision.status == 3 and "file_kib 128" in decision.reasons[0]
    complete = make_guest_files()
    short = {name.replace("/2/", "/3/"): text + "\n" for name, text in complete.items()}
    assert load_study(tmp_path / "g", complete, GUEST_PATTERNS, "members: vms").gate(5).status == 0
    assert load_study(tmp_path / "g", short, GUEST_PATTERNS, "members: vms").gate(5).status == 3
