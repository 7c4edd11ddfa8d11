import pandas as pd

import vmperf
from tests.builders import compare_values
from vmperf.core.schema import FrameSchema
from vmperf.formats import summaries
from vmperf.formats.columns import compute_ratio
from vmperf.formats.labels import format_condition
from vmperf.formats.summaries.tables import build_frame_table, build_grid

BASELINE = [100, 101, 99, 100]


def test_summary_quotes_the_significant_row_and_not_the_inconclusive_extreme():
    level = {"real": [80, 81, 79, 80], "noisy": [50, 900, 100, 2000], "same": BASELINE}
    [sentence] = summaries.summarize_changes(compare_values(dict.fromkeys(level, BASELINE), level))
    assert sentence.startswith(
        "b against a, rate: significantly worse in 1 of 3 conditions, change -20.0%"
    )
    assert sentence.endswith("(case real); equivalent within ±5% in 1; inconclusive in 1.")


def test_margin_of_a_percentage_is_in_points():
    comparison = compare_values([50, 51, 49], [50, 51, 50], "cpu", "%")
    assert "equivalent within ±5 points" in summaries.summarize_changes(comparison)[0]
    assert summaries.describe_method(comparison).endswith("within ±5 points.")


def test_invalid_row_is_summarized_without_its_change():
    comparison = compare_values(BASELINE, [200, 201, 199]).assign(verdict="invalid")
    assert summaries.summarize_changes(comparison) == ["b against a, rate: invalid."]


def test_grid_has_each_estimate_with_its_verdict_and_failed_runs():
    comparison = compare_values({"x": [100], "y": [100]}, {"x": [50], "y": [25]}).assign(
        n_failed=[0, 2]
    )
    grid = build_grid(comparison, "overhead")
    assert (grid.caption, grid.header) == ("Overhead in rate against a", ["case", "b"])
    assert grid.rows == [
        ["x", "+100.0% too few runs"],
        ["y", "+300.0% too few runs (2 failed runs)"],
    ]


def test_frame_table_rounds_and_keeps_a_named_index():
    frame = pd.DataFrame(
        {"disk": ["a", "b"], "mean": [1234.567, None], "busy_percent": [1 / 3, 50]}
    )
    table = build_frame_table(frame.assign(empty=None).set_index("disk"), "Disks")
    assert (table.caption, table.header) == ("Disks", ["disk", "mean", "busy (%)"])
    assert table.rows == [("a", "1,235", "0.33"), ("b", "", "50.00")]


def test_informational_diagnostics_add_no_sentence():
    rows = [("warm_up", "info", "m"), ("failed_run", "incomplete", "m"), ("steal", "warning", "m")]
    diagnostics = pd.DataFrame(rows + rows, columns=["code", "severity", "message"])
    assert summaries.summarize_diagnostics(diagnostics[:1]) == []
    assert summaries.summarize_diagnostics(diagnostics) == [
        "See the notes for 2 failed runs, 1 warning."
    ]


def test_grid_marks_the_cell_that_a_note_applies_to():
    comparison = compare_values({"x": [100], "y": [100]}, {"x": [50], "y": [25]})
    grid = build_grid(comparison.assign(note=["All.", "All. | An outlier."]))
    assert [row[1] for row in grid.rows] == ["-50.0% too few runs", "-75.0% too few runs (1)"]
    assert grid.notes == ["(1) An outlier.", "All."]


def test_tools_that_share_a_metric_name_are_told_apart():
    study = vmperf.load("container")
    comparison = study.compare()
    sentences = summaries.summarize_changes(comparison, overall=study.compare_overall())
    assert ["significantly" in text for text in sentences] == [True] * 2 + [False] * 4
    assert "fio 99th percentile latency: " in sentences[0] and "(job: cached read)" in sentences[0]
    assert "iperf3 throughput: " in sentences[1]
    assert {row[0] for row in build_grid(comparison).rows} == {
        *(f"fio, job: {name}" for name in ("direct read", "direct write", "cached read")),
        *("iperf3", "sysbench, test cpu", "sysbench, test memory"),
    }


def test_condition_does_not_repeat_a_name_that_its_value_begins_with():
    labels = {"monitor": "monitor", "disk": "Disk 2", "load": "loaded"}
    assert format_condition(labels, FrameSchema()) == "monitor, Disk 2, load loaded"


def test_only_a_change_in_percent_has_a_ratio():
    assert compute_ratio({"change": -50, "change_unit": "%"}) == 0.5
    assert pd.isna(compute_ratio({"change": -50, "change_unit": "points"}))
