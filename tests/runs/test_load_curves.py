"""Warm-up steps and knees."""

import pytest

from tests.builders import (
    compare_with_warnings,
    load_study,
    make_vapus_output,
)
from tests.runs.support import USERS, get_notes, load_stepped_study
from tests.support import CORPUS, needs_corpus


def test_levels_are_compared_up_to_the_lowest_knee_without_the_warm_up(tmp_path):
    study = load_stepped_study(tmp_path, (60, 30))
    assert study.knees.knee.tolist() == [60, 30]
    assert study.knees.peak.tolist() == pytest.approx([60, 30], rel=0.01)
    assert study.compare().concurrency.tolist() == [10, 20, 30]
    assert study.compare()["mean"].tolist() == pytest.approx([10, 20, 30], rel=0.01)
    assert "warm-up" in get_notes(study) and "A lower knee is itself overhead" in get_notes(study)


def test_a_selection_keeps_the_knee_of_the_whole_curve(tmp_path):
    part = load_stepped_study(tmp_path, (60, 30)).where(concurrency=[30, 70], metric="throughput")
    assert part.compare().concurrency.tolist() == [30]


@pytest.mark.parametrize(("capacity", "status"), [(60, 0), (50, 0), (40, 3)])
def test_a_knee_over_a_step_lower_keeps_the_gate_from_passing(tmp_path, capacity, status):
    assert load_stepped_study(tmp_path, (60, capacity)).gate(10).status == status


def test_failed_requests_lower_the_knee_and_are_noted_on_their_row(tmp_path):
    study = load_stepped_study(tmp_path, (99, 99), {20: 1, 60: 500, 70: 500, 80: 500})
    assert study.knees.knee.fillna(0).tolist() == [0, 50]
    result = study.compare()
    assert result.concurrency[result.note.str.contains("Requests failed")].tolist() == [20]


@needs_corpus
def test_the_real_curve_has_its_knee_at_65_users(tmp_path):
    curve = next((CORPUS / "vapus/public").iterdir())
    study = load_study(tmp_path, {"a.tsv": curve.read_text()}, ["{side}.tsv"])
    assert study.knees.knee.tolist() == [65]


def test_the_gate_does_not_take_failed_requests_as_work(tmp_path):
    assert load_stepped_study(tmp_path, (99, 99), dict.fromkeys(USERS, 900)).gate(10).status == 3


def test_a_step_that_one_file_has_belongs_to_that_files_run(tmp_path):
    files = {
        f"a/x{run}.txt": make_vapus_output([(5, run), *[(10, 9)] * (run == 3)]) for run in (2, 3)
    }
    assert set(load_study(tmp_path, files, ["{side}/*.txt"]).where(concurrency=10).runs.run) == {3}


def test_a_frame_of_throughput_alone_still_stops_at_the_knee(tmp_path):
    rows = load_stepped_study(tmp_path, (60, 30)).measurements.query("metric == 'throughput'")
    assert compare_with_warnings(rows, factor="side", baseline="a")[0].concurrency.max() == 30
