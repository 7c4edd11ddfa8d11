import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from tests.builders import compare_values, make_frame
from tests.formats.test_rendering import replace_schema
from tests.plot.layout import assert_nothing_is_clipped_or_covered, get_text
from vmperf import InputError, compare, plot
from vmperf.plot.typography import measure_width, wrap_text

TITLE = "A title that is much too long for a single line of a figure in one column of a paper"


def get_recording(load):
    return next(load("disk-model").iterate_recordings())


def compare_long_labels(_):
    cases = {f"{'W' * 30} {'long ' * 60}{n}": [1, 2, 3] for n in range(2)}
    levels = {f"{'M' * 70}{n}": cases for n in range(3)}
    runs = make_frame("metric " * 30, **levels)
    return compare(runs, factor="side", baseline=next(iter(levels)))


FIGURES = {
    "overheads": (plot.changes, lambda load: load("response-time").compare(), {"overhead": True}),
    "logarithmic changes": (plot.changes, lambda load: load("dns").compare(), {}),
    "many levels": (plot.changes, lambda load: load("switch-dns").compare(), {}),
    "long labels": (plot.changes, compare_long_labels, {}),
    "pairs": (plot.changes, lambda load: load("dns").compare_pairs(), {}),
    "overall": (plot.changes, lambda load: load("disk-model").compare_overall(), {}),
    "effects": (plot.changes, lambda load: load("response-time").compare_effects("load"), {}),
    "runs": (plot.runs, lambda load: load("dns").runs, {}),
    "relative runs": (plot.runs, lambda load: load("response-time").runs, {"relative": True}),
    "load curves": (plot.scaling, lambda load: load("vapus-simulated").runs, {}),
    "changes by load": (plot.scaling, lambda load: load("vapus-simulated").compare(), {}),
    "many panels": (plot.scaling, lambda load: load("switch-dns").runs, {}),
    "cpu time": (plot.timeline, get_recording, {}),
    "items": (plot.timeline, get_recording, {"metric": ["%busy", "%iowait"]}),
    "cores": (plot.cores, get_recording, {}),
}


@pytest.mark.parametrize("name", FIGURES)
def test_nothing_is_clipped_or_covered_at_column_width(load, name):
    draw, make_frame, options = FIGURES[name]
    figure = draw(make_frame(load), size=3.4, title=TITLE, **options)
    assert figure.get_figwidth() == pytest.approx(3.4)
    assert figure.get_suptitle().replace("\n", " ") == TITLE
    assert_nothing_is_clipped_or_covered(figure)


@pytest.mark.parametrize("name", ["overheads", "runs", "changes by load", "cpu time", "cores"])
@pytest.mark.parametrize(("size", "font_size"), [((3.4, 2.5), None), ((8, 4.5), 14), (None, None)])
def test_size_and_font_size_are_exact(load, name, size, font_size):
    draw, make_frame, options = FIGURES[name]
    figure = draw(make_frame(load), size=size, font_size=font_size, **options)
    assert_nothing_is_clipped_or_covered(figure)
    if size:
        assert figure.get_size_inches() == pytest.approx(size)
        axes = figure.axes[0]
        texts = [*figure.texts, axes.xaxis.label, *axes.get_yticklabels()]
        assert {text.get_fontsize() for text in texts} == {font_size or 8}


def test_insufficient_height_is_an_error_that_gives_a_sufficient_one(load):
    rows = load("switch-dns").compare()
    with pytest.raises(InputError, match="needs a height of") as error:
        plot.changes(rows, size=(3.4, 2))
    height = float(str(error.value).split()[6])
    assert_nothing_is_clipped_or_covered(plot.changes(rows, size=(3.4, height)))


@pytest.mark.parametrize(
    "options",
    [{"size": 0}, {"size": "3x2"}, {"size": (1, 2, 3)}, {"size": (float("nan"), 2)}]
    + [{"font_size": 0}, {"size": 3.4, "font_size": 30}, {"size": 3, "ax": Figure().subplots()}],
)
def test_invalid_size_is_rejected(load, options):
    with pytest.raises(InputError, match="size"):
        plot.runs(load("dns").runs, "latency", **options)


def test_given_axes_keep_their_style_and_title_and_show_the_origin():
    cases = {"x": [1, 2], "y": [2, 3]}
    rows = replace_schema(compare_values(cases, cases), origin="simulated")
    style = {"font.size": 14, "font.family": "serif", "axes.prop_cycle": mpl.cycler(color="rg")}
    with mpl.rc_context(style):
        figure = Figure()
        axes = figure.subplots()
        axes.set_title("Mine")
        assert plot.changes(rows, ax=axes) is figure
    assert [axes.get_title(x) for x in ("left", "center", "right")] == ["", "Mine", ""]
    assert axes.spines["top"].get_visible()
    assert {x.get_fontsize() for x in (axes.xaxis.label, *axes.get_xticklabels())} == {14}
    assert axes.get_legend().get_texts()[0].get_fontfamily() == ["serif"]
    assert to_hex(axes.lines[-1].get_color()) == to_hex("g")
    (notice,) = axes.texts
    assert notice.get_text().startswith("Simulated data")
    figure.draw_without_rendering()
    box = notice.get_window_extent()
    assert axes.bbox.contains(*box.p0) and axes.bbox.contains(*box.p1)
    assert axes.transData.transform(axes.lines[-1].get_xydata())[:, 1].max() < box.y0
    assert not box.overlaps(axes.get_legend().get_window_extent())


@pytest.mark.parametrize("name", ["relative runs", "cpu time", "cores"])
def test_other_kinds_draw_on_given_axes(load, name):
    draw, make_frame, options = FIGURES[name]
    axes = Figure().subplots()
    assert draw(make_frame(load), ax=axes, title="Mine", **options) is axes.figure
    assert axes.get_title() == "Mine" and axes.has_data()


def test_several_panels_do_not_fit_given_axes(load):
    with pytest.raises(InputError, match="2 panels"):
        plot.changes(load("dns").compare(), ax=Figure().subplots())


def test_dollar_signs_are_not_formulas():
    cases = dict.fromkeys([rf"$\bad{n}$" for n in range(3)], [1, 2])
    rows = compare_values(cases, cases)
    for figure in (plot.changes(rows, title=r"$\bad$"), plot.changes(rows, ax=Figure().subplots())):
        figure.draw_without_rendering()
        assert figure.axes[0].get_yticklabels()[2].get_text() == r"case: $\bad2$"


@pytest.mark.parametrize("text", [TITLE, "a" * 60, "load: idle, vms: 2, op: a/b/c", "仮想" * 20])
def test_wrapping_loses_no_character(text):
    wrapped = wrap_text(text, 12, max_lines=20)
    assert measure_width(wrapped) <= 12 and "".join(wrapped.split()) == "".join(text.split())


def test_figure_of_mixed_origins_says_so():
    measured = compare_values([1, 2], [2, 3])
    figure = plot.changes(pd.concat([measured, replace_schema(measured, origin="simulated")]))
    assert "Simulated data is included" in get_text(figure)
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert labels == ["origin: measured", "origin: simulated"]
