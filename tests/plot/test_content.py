from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import dates
from matplotlib.colors import to_hex

import vmperf
from tests.builders import compare_values, make_frame
from tests.core.test_schema import OPERATIONS, round_trip_csv
from tests.formats.test_rendering import replace_schema
from tests.plot.layout import get_text
from vmperf import InputError, plot
from vmperf.core.schema import attach_schema, read_schema
from vmperf.formats.summaries import summarize_changes
from vmperf.plot import scales
from vmperf.study.from_levels import build_study


def get_legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def get_points(axes):
    return np.concatenate([x.get_xydata() for x in axes.lines if x.get_marker() != "None"])


def compare_steps(steps, levels="abc"):
    runs = make_frame(**{x: dict.fromkeys(steps, [ord(x), ord(x) + 1]) for x in levels})
    return vmperf.compare(runs, factor="side", baseline="a")


@pytest.mark.parametrize("operation", OPERATIONS)
def test_figures_keep_their_meaning_after_pandas(load, operation):
    def transform(frame):
        schema = replace(read_schema(frame), origin="simulated", titles={})
        return OPERATIONS[operation](attach_schema(frame.assign(metric="rate"), schema))

    study = load("response-time")
    figure = plot.changes(transform(study.compare(margin=2.5, confidence=0.9, correction="fdr")))
    assert get_text(figure).endswith(
        "nothing here was measured. 90% intervals; Benjamini-Hochberg FDR correction."
    )
    assert "margin ±2.5%" in get_legend(figure)
    assert len(figure.axes[0].get_yticks()) == 3
    runs = study.runs.query("metric == 'transaction_rate'")
    figure = plot.runs(transform(runs))
    assert get_legend(figure)[0] == "host" and len(get_legend(figure)) == 3
    assert "Simulated data" in get_text(figure) and len(figure.axes[0].get_yticks()) == 3


def test_figures_hold_the_numbers_of_the_frame(load):
    study = load("response-time").where(load="idle")
    rates = study.runs.query("metric == 'transaction_rate'")["value"]
    assert sorted(get_points(plot.runs(study.runs).axes[0])[:, 0]) == sorted(rates)
    (axes,) = plot.changes(rows := study.compare()).axes
    ends = [each.get_segments()[0][:, 0].tolist() for each in axes.collections[-2:]]
    assert ends == rows[["change_low", "change_high"]].to_numpy().tolist()
    assert get_points(axes)[:, 0].tolist() == rows["change"].tolist()


def test_relative_runs_are_centered_on_the_geometric_mean_of_the_baseline():
    runs = make_frame(b=[800.0], a=[100.0, 400.0]).assign(tool="table")
    schema = replace(read_schema(compare_values([1], [1])), baseline="a")
    (axes,) = plot.runs(attach_schema(runs, schema), relative=True).axes
    assert get_points(axes)[:, 0] == pytest.approx([-50, 100, 300])


def test_level_keeps_its_color_in_every_figure_and_selection(load):
    study = load("response-time")
    part = study.where(platform=["host", "qemu-e1000"])
    figures = [plot.runs(study.runs), plot.changes(study.compare()), plot.changes(part.compare())]
    entries = [entry for figure in figures for entry in figure.legends[0].legend_handles]
    colors = [to_hex(x.get_color()) for x in entries if x.get_label() == "qemu-e1000"]
    assert colors == ["#d55e00"] * 3


def test_figure_names_the_condition_that_it_was_filtered_to(load):
    study = load("response-time")
    assert "load: idle" in get_text(plot.runs(study.runs.query("load == 'idle'")))
    assert "run 1 or 2" in get_text(plot.changes(study.where(run=[1, 2]).compare()))
    runs = load("disk-model").where(operation="fread").runs
    assert "fread" in get_text(plot.scaling(runs, "vms", "throughput"))


def test_titles_replace_labels_values_and_metrics():
    titles = {"case": "guests", "rate": "query rate", "a": "host", "b": "guest"}
    figure = plot.scaling(replace_schema(compare_steps([1, 2]), titles=titles))
    assert figure.axes[0].get_xlabel() == "guests" and get_legend(figure)[:2] == ["guest", "c"]
    assert get_text(figure).startswith("query rate, against host")


def test_large_values_get_a_larger_unit_unless_one_is_given(load):
    runs = load("disk-model").where(operation="fread").runs.query("metric == 'throughput'")
    for unit, expected, divisor in [(None, "GiB/s", 2**20), ("mib/s", "MiB/s", 2**10)]:
        (axes,) = plot.runs(runs, unit=unit).axes
        assert axes.get_xlabel() == f"throughput ({expected})"
        assert get_points(axes)[:, 0].max() == pytest.approx(runs["value"].max() / divisor)
        (axes,) = plot.scaling(runs, unit=unit).axes
        assert axes.get_ylabel() == expected
        assert get_points(axes)[:, 1].max() == pytest.approx(runs["value"].max() / divisor)
    with pytest.raises(InputError, match="in 'KiB/s', do not convert to 'ms'"):
        plot.runs(runs, unit="ms")


def test_compared_panels_share_their_scale(load):
    study = load("disk-model").where(operation=["write", "fread"])
    for frame in (study.runs, study.compare()):
        first, second = plot.scaling(frame, "vms", "throughput").axes
        assert first.get_ylim() == second.get_ylim()
    assert len({axes.get_xlim() for axes in plot.changes(load("dns").compare()).axes}) == 1


@settings(max_examples=60, deadline=None)
@given(st.floats(-1e12, 1e12), st.floats(0, 1e12))
def test_linear_ticks_enclose_the_values_and_have_distinct_labels(low, extent):
    low, extent = round(low, 6), round(extent, 6)
    for ticks in scales.make_linear_scale(low, low + extent).tick_sets:
        tolerance = 0.031 * extent + 1e-11 * abs(low)
        assert min(ticks) <= low + tolerance and max(ticks) >= low + extent - tolerance
        assert len(set(ticks.values())) == len(ticks) > 1


def test_ticks_also_span_the_margin():
    ticks = scales.make_change_scale([0.5, 4.5], [], 5, True).tick_sets[0]
    assert min(ticks) <= -4 and max(ticks) >= 4.5


def test_logarithmic_and_step_ticks_reach_both_ends():
    for ticks in scales.make_log_scale(621, 15_773).tick_sets:
        assert min(ticks) <= 621 and max(ticks) >= 15_773
    sizes = 2.0 ** np.arange(2, 15)
    tick_sets = scales.make_step_scale(sizes).tick_sets
    assert {(ticks[4], ticks[16_384]) for ticks in tick_sets} == {("4", "16,384")}


@pytest.mark.parametrize("steps", [(1, 4), (1, 16, 256)])
def test_dodged_levels_stay_on_the_axis_and_near_their_x(steps):
    (axes,) = plot.scaling(compare_steps(steps)).axes
    for line in axes.lines[1:]:
        assert line.get_xdata() == pytest.approx(steps, rel=0.06)
        assert axes.get_xlim()[0] < min(line.get_xdata())


def test_scaling_takes_dates():
    days = ["2027-01-01", "2027-01-02", "2027-01-31"]
    (axes,) = plot.scaling(compare_steps(days, "ab")).axes
    times = [f"{time:%Y-%m-%d}" for time in dates.num2date(get_points(axes)[:, 0])]
    assert times == days
    assert all(x.get_text().startswith("2027-01") for x in axes.get_xticklabels())


def test_each_baseline_has_its_own_panel(load):
    figure = plot.changes(load("dns").compare_pairs(), metric="latency")
    assert [axes.get_xlabel().split()[2] for axes in figure.axes] == ["host", "qemu-virtio"]


def test_axis_names_the_quantity(load):
    study = load("response-time")
    assert plot.changes(study.compare_overall()).axes[0].get_xlabel().startswith("overall change")
    figure = plot.changes(study.compare_effects("load"), overhead=True)
    assert figure.axes[0].get_xlabel().startswith("relative overhead")


def test_invalid_rows_and_failed_runs_are_marked():
    rows = compare_steps([1, 2], "ab").assign(verdict=["invalid", "better"], n_failed=[0, 3])
    figure = plot.changes(rows)
    assert get_legend(figure)[1:3] == ["significant", "invalid"]
    assert [line.get_marker() for line in figure.axes[0].lines[1:]] == ["s", "x"]
    assert "Runs failed in 1 of 2 rows." in get_text(figure)


def test_wrong_frame_is_an_error_that_names_the_cause(load):
    study = load("dns")
    cases = {
        "takes a comparison": lambda: plot.changes(study.runs),
        "takes a study's runs": lambda: plot.runs(pd.DataFrame({"a": [1]})),
        "lacks tool": lambda: plot.runs(study.runs.drop(columns="tool")),
        "no rows": lambda: plot.runs(study.runs.iloc[:0]),
        "Name the numeric label": lambda: plot.scaling(study.runs),
        "no time-series recording": lambda: plot.timeline(study.measurements),
    }
    for message, draw in cases.items():
        with pytest.raises(InputError, match=message):
            draw()


def test_untested_rows_name_no_correction():
    untested, tested = compare_values([1], [2]), compare_values([1, 2], [3, 5])
    for comparison, expected in ((untested, False), (tested, True)):
        assert ("Holm" in get_text(plot.changes(comparison))) == expected
        assert ("Holm" in vmperf.render(comparison)) == expected


def test_figure_and_summary_name_the_overall_row_with_omitted_rows():
    cases = dict.fromkeys("xyz", np.array([100, 101, 99, 102]))
    runs = make_frame(a=cases, b={case: 2 * values for case, values in cases.items()})
    incomplete = runs.query("not (side == 'b' and case == 'z' and run == 4)")
    frame = pd.concat([runs.assign(disk="ide"), incomplete.assign(disk="virtio")])
    study = build_study([frame], {"factor": "side", "baseline": "a"})
    overall = round_trip_csv(study.compare_overall(over="case"))
    assert "omits the conditions that lack a run for disk: virtio." in get_text(
        plot.changes(overall)
    )
    assert "Every estimate omits" in get_text(plot.changes(overall.query("disk == 'virtio'")))
    assert "omits" not in get_text(plot.changes(overall.query("disk == 'ide'")))
    assert "without the conditions that lack a run (disk virtio)" in summarize_changes(overall)[0]


def test_panels_name_the_tool_if_tools_share_a_metric(load):
    study = load("container")
    for figure in (plot.changes(study.compare()), plot.runs(study.runs)):
        titles = [axes.get_title("left") for axes in figure.axes]
        assert {title.split()[0] for title in titles} == {"fio", "iperf3", "sysbench"}
