"""Checks on a figure as matplotlib renders it."""

from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg


def get_text(figure):
    """Return the text around the axes, on one line."""
    return " ".join(" ".join(text.get_text() for text in figure.texts).split())


def assert_nothing_is_clipped_or_covered(figure):
    canvas = FigureCanvasAgg(figure)
    figure.draw_without_rendering()
    artists = [*figure.texts, *figure.legends]
    for axes in (*figure.axes, *(child for each in figure.axes for child in each.child_axes)):
        titles = [x for x in axes.get_children() if hasattr(x, "get_text")]
        artists += [axes.patch, *titles, axes.xaxis.label, axes.yaxis.label]
        artists += [*axes.get_xticklabels(), *axes.get_yticklabels()]
    boxes = [
        (artist, artist.get_window_extent(canvas.get_renderer()).padded(-0.25))
        for artist in artists
        if not hasattr(artist, "get_text") or artist.get_text()
    ]
    for artist, box in boxes:
        assert figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1), artist
    for (first, first_box), (second, second_box) in combinations(boxes, 2):
        assert not first_box.overlaps(second_box), (first, second)
    for axes in figure.axes:
        for line in (x for x in axes.lines if x.get_marker() != "None"):
            points = axes.transData.transform(line.get_xydata())
            assert all(axes.bbox.padded(0.5).contains(*point) for point in points)
