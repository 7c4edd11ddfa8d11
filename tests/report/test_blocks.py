"""Blocks in a notebook, outside a report."""

import base64
import io

import matplotlib
import pytest
from bs4 import BeautifulSoup
from matplotlib import font_manager
from matplotlib.figure import Figure
from PIL import Image

from tests.builders import compare_values
from tests.support import skip_or_fail
from vmperf.blocks import Notes, Picture, Table, show_table
from vmperf.formats.display import display_block
from vmperf.formats.images import use_drawing_style


@pytest.fixture
def capture_outputs(monkeypatch):
    def capture(block):
        displayed = []
        monkeypatch.setattr("IPython.display.display", lambda data, **_: displayed.append(data))
        display_block(block)
        return displayed

    return capture


def make_bar_picture(label, **options):
    with use_drawing_style():
        figure = Figure(figsize=(4, 2))
        figure.subplots().bar([label, "b"], [1, 1000], **options)
    return Picture("bars", "Two bars", "A caption.", figure)


def test_long_table_is_displayed_in_full(capture_outputs):
    [displayed] = capture_outputs(Table("", ["n"], [[f"${n}$"] for n in range(100)], [False]))
    assert displayed["text/plain"].split() == ["n", *(f"${n}$" for n in range(100))]
    cells = BeautifulSoup(displayed["text/html"], "html.parser").find_all("td")
    assert [cell.get_text() for cell in cells] == [f"${n}$" for n in range(100)]
    assert capture_outputs(Notes([])) == []


def test_picture_ignores_rcparams(capture_outputs):
    image, caption = capture_outputs(make_bar_picture("a"))
    assert set(image) == {"image/png", "text/plain"}
    assert (image["text/plain"], caption["text/plain"]) == ("Figure: Two bars", "A caption.")
    png = Image.open(io.BytesIO(base64.b64decode(image["image/png"])))
    assert png.size == (600, 300)
    assert "Software" not in png.info
    with matplotlib.rc_context({"font.size": 30, "savefig.facecolor": "red"}):
        assert capture_outputs(make_bar_picture("a"))[0] == image


def test_labels_are_not_formulas_but_powers_of_ten_are(capture_outputs):
    picture = make_bar_picture(r"$\nonsense$", log=True)
    capture_outputs(picture)
    [ax] = picture.figure.axes
    # Unparsed, $\mathdefault{10^{3}}$ is over 150 pixels wide.
    assert max(label.get_window_extent().width for label in ax.get_yticklabels()) < 50


def test_cjk_labels_get_a_fallback_font(capture_outputs, recwarn, caplog):
    if not any("CJK" in path for path in font_manager.findSystemFonts()):
        skip_or_fail("no CJK font is installed")
    # Without such a font, both labels would be the same two boxes.
    assert (
        capture_outputs(make_bar_picture("仮想"))[0] != capture_outputs(make_bar_picture("物理"))[0]
    )
    assert (list(recwarn), caplog.messages) == ([], [])


def test_truncated_comparison_keeps_invalid_rows_and_failed_runs(monkeypatch):
    displayed = []
    monkeypatch.setattr("IPython.display.display", displayed.append)
    cases = range(300)
    comparison = compare_values(
        {case: [100, 101] for case in cases}, {case: [102 + case, 103 + case] for case in cases}
    )
    comparison.loc[0, "verdict"], comparison.loc[1, "n_failed"] = "invalid", 1
    show_table(comparison, "rows")
    assert [row[0] for row in displayed[0].rows] == list(map(str, [0, 1, *range(102, 300)]))
    assert displayed[-1].text.startswith("200 of 300 rows")
