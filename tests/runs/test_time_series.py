"""Recordings as runs."""

import pandas as pd
import pytest

from tests.builders import (
    compare_with_warnings,
    get_row,
    load_study,
    make_sar_output,
)
from tests.runs.support import RUN_PATTERNS, get_notes, get_values


def test_a_recording_is_one_run_weighted_by_time(tmp_path):
    files = {
        "a.sar": make_sar_output([10, 40], seconds=[1, 4]),
        "b.sar": make_sar_output([50, 60, 70]),
    }
    study = load_study(tmp_path, files, ["{side}.sar"])
    assert get_values(study, "%busy") == [32.5, 60]
    assert set(study.compare().verdict) == {"too few runs"}


def test_trim_cuts_both_ends_of_a_recording(tmp_path):
    files = {"a.sar": make_sar_output([1, 2, 30, 50, 3, 4]), "b.sar": make_sar_output([1, 2, 3])}
    study = load_study(tmp_path, files, ["{side}.sar"], "trim: 2")
    assert get_values(study, "%busy") == [40]
    assert "b.sar: trimming leaves no sample" in get_notes(study)
    assert get_values(study.with_settings(trim=[3, 0]), "%busy") == [19]


def test_only_all_cores_together_are_headline(tmp_path):
    study = load_study(
        tmp_path,
        {"a.sar": make_sar_output([[10, 30]]), "b.sar": make_sar_output([[20, 60]])},
        ["{side}.sar"],
    )
    assert set(zip(study.compare().item, study.compare().metric, strict=True)) == {
        ("all", metric) for metric in ("%busy", "%iowait", "%steal")
    }
    assert study.compare(metrics="%busy").change.tolist() == [20, 10, 30]


def make_recordings(idle_tail):
    return {
        f"{side}/run{run}.txt": make_sar_output([1, *[busy + run] * 10, *[1] * tail])
        for side, busy, tail in (("a", 50, 1), ("b", 70, idle_tail))
        for run in (2, 1, 3)
    }


def test_unequal_idle_ends_are_invalid_until_trimmed(tmp_path):
    study = load_study(tmp_path, make_recordings(idle_tail=12), RUN_PATTERNS)
    row = get_row(study.compare(), metric="%busy")
    assert row.verdict == "invalid" and pd.isna(row.p_value) and "--trim auto" in row.note
    assert get_row(study.compare_overall(), metric="%busy").verdict == "invalid"
    assert get_row(compare_with_warnings(study.runs)[0], metric="%busy").verdict == "invalid"
    row = get_row(study.compare(trim="auto"), metric="%busy")
    assert (row.verdict, row.change) == ("higher", pytest.approx(20))


def test_equal_idle_ends_stay_valid(tmp_path):
    study = load_study(tmp_path, make_recordings(idle_tail=1), RUN_PATTERNS)
    assert get_row(study.compare(), metric="%busy").verdict == "higher"


@pytest.mark.parametrize(
    ("busy", "mean"),
    [
        ([1, 80, 80, 2, 80, 80, 1], 64.4),
        ([8, 8, 8, 8, 99, 8, 8, 8, 8, 8], 17.1),
        ([0, 0, 0.3], 0.1),
    ],
    ids=["inner pause", "single spike", "idle throughout"],
)
def test_automatic_trimming_cuts_only_idle_ends(tmp_path, busy, mean):
    study = load_study(tmp_path, {"a.sar": make_sar_output(busy)}, ["{side}.sar"], "trim: auto")
    assert get_values(study, "%busy") == pytest.approx([mean])


def test_recordings_are_yielded_labelled_and_trimmed(tmp_path):
    study = load_study(tmp_path, make_recordings(idle_tail=12), RUN_PATTERNS, "trim: auto")
    recordings = list(study.where(side="b").iterate_recordings())
    assert [(each.run.iloc[0], each.time.nunique()) for each in recordings] == [
        (1, 10),
        (2, 10),
        (3, 10),
    ]
