"""Lay out a figure: title, legend, a grid of panels, and the footer with the data's origin.

Margins are computed from the labels, since matplotlib's layout engines take longer than drawing,
and wrap no text. Lengths are in em, multiples of the font size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import ScaledTranslation

from vmperf.errors import InputError
from vmperf.formats.images import render_figure, use_drawing_style
from vmperf.plot.grid import PADDING, Grid, Panel
from vmperf.plot.typography import (
    BOLD_WIDTH_RATIO,
    measure_height,
    measure_width,
    wrap_text,
)

Size = float | tuple[float, float]

DEFAULT_WIDTH = 8.0  # inches, displayed at 800 pixels
_MAX_INCHES = 100
_MIN_WIDTH = 18
_INSET_SCALE = 0.7  # of text within the caller's axes
_LEGEND_SPACING = {"handlelength": 1.3, "handletextpad": 0.4, "columnspacing": 1.0}
_LEGEND_STYLE: dict[str, Any] = {
    **_LEGEND_SPACING,
    **{"loc": "upper left", "borderpad": 0, "borderaxespad": 0, "labelspacing": 0.2},
}


class _NotebookFigure(Figure):
    """Displays itself in a notebook without pyplot."""

    def _repr_png_(self) -> tuple[str, dict[str, int]]:
        with use_drawing_style():
            image = render_figure(self)
        return image.png_base64, {"width": image.width}


@dataclass
class Canvas:
    """A figure's options and surrounding text. `create_axes` builds it, or prepares `ax`."""

    ax: Axes | None
    title: str | None
    size: Size | None
    font_size: float | None
    origin_notice: str = ""
    subtitle: str = ""
    legend: list[Artist] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    right_margin: float = 0

    def __post_init__(self) -> None:
        self.height: float | None = None
        if self.ax is not None:
            if self.size is not None or self.font_size is not None:
                raise InputError("With `ax`, its figure sets the size and the font size.")
            self.points = float(self.ax.xaxis.label.get_fontsize())
            self.width = self.ax.bbox.width / self.ax.figure.dpi * 72 / self.points
            return
        inches = np.ravel(DEFAULT_WIDTH if self.size is None else self.size)
        is_numeric = inches.dtype.kind in "iuf" and len(inches) in (1, 2)
        if not is_numeric or not ((inches > 0) & (inches <= _MAX_INCHES)).all():
            raise InputError(
                f"`size` must be a width, or a width and a height, of up to {_MAX_INCHES} inches, "
                f"not {self.size!r}."
            )
        default_points = 9 if inches[0] >= 5 else 8
        self.points = default_points if self.font_size is None else self.font_size
        if not 1 <= self.points <= 72 * inches[0] / _MIN_WIDTH:
            raise InputError(
                f"At a width of {inches[0]:g} inches, the font size must be from 1 to "
                f"{math.floor(72 * inches[0] / _MIN_WIDTH)} points, not {self.points:g}."
            )
        self.width, *heights = (inches * 72 / self.points).tolist()
        self.height = heights[0] if heights else None

    def create_axes(self, panels: Sequence[Panel], column_count: int = 1) -> list[Axes]:
        """Return an axes per panel, row by row, with its scales and labels set."""
        if self.ax is not None:
            return [self._prepare_given_axes(self.ax, panels)]
        text_width = self.width - 2 * PADDING
        title = wrap_text(self.title or "", text_width / BOLD_WIDTH_RATIO)
        subtitle = wrap_text(self.subtitle, text_width)
        footer = wrap_text(" ".join([self.origin_notice, *self.notes]), text_width, 20)
        labels, legend_columns, legend_height = _arrange_legend(self.legend, text_width)
        legend_top = PADDING + measure_height(title) + measure_height(subtitle)
        top = legend_top + legend_height
        grid = Grid(panels, column_count, self.width, self.right_margin, self.height is not None)
        fixed_height = top + grid.label_height + measure_height(footer) + PADDING
        heights = self._allocate_heights(grid.rows, fixed_height)
        height = fixed_height + sum(heights)
        self.figure: Figure = _NotebookFigure(
            (self.width * self.points / 72, height * self.points / 72)
        )

        def convert_position(x: float, y_from_top: float) -> tuple[float, float]:
            return x / self.width, 1 - y_from_top / height

        text_style: dict[str, Any] = {"fontsize": self.points, "ha": "left", "linespacing": 1.15}
        if title:
            x, y = convert_position(PADDING, PADDING)
            self.figure.suptitle(title, x=x, y=y, va="top", weight="bold", **text_style)
        if subtitle:
            position = convert_position(PADDING, PADDING + measure_height(title))
            self.figure.text(*position, subtitle, va="top", **text_style)
        if labels:
            self.figure.legend(
                self.legend,
                labels,
                bbox_to_anchor=convert_position(PADDING, legend_top + 0.3),
                ncols=legend_columns,
                fontsize=self.points,
                **_LEGEND_STYLE,
            )
        if footer:
            position = convert_position(PADDING, height - PADDING)
            self.figure.text(*position, footer, va="bottom", style="italic", **text_style)
        return grid.add_axes(self.figure, self.points, top, heights)

    def _allocate_heights(self, rows: list[list[Panel]], fixed_height: float) -> list[float]:
        preferred = np.array([max(panel.height for panel in row) for row in rows])
        minimum = np.array([max(panel.min_height for panel in row) for row in rows])
        if self.height is None:
            return np.maximum(preferred, minimum).tolist()
        spare = self.height - fixed_height - minimum.sum()
        if spare < 0:
            inches = math.ceil(10 * (self.height - spare) * self.points / 72) / 10
            raise InputError(
                f"This figure needs a height of {inches:g} inches. Give only a width, use a "
                "smaller font size, or select fewer conditions or metrics."
            )
        return (minimum + spare * preferred / preferred.sum()).tolist()

    def _prepare_given_axes(self, axes: Axes, panels: Sequence[Panel]) -> Axes:
        """Keep the caller's title and labels. Notes go inside, where no layout can clip them."""
        if len(panels) > 1:
            raise InputError(
                f"This figure has {len(panels)} panels, and `ax` takes one. Filter the frame, for "
                "instance to one metric."
            )
        (panel,) = panels
        self.figure = axes.figure.figure
        width, height = self.width, self.width * axes.bbox.height / axes.bbox.width
        # The caller's layout engine may shrink the axes to make room for the labels.
        width -= min(max(panel.y_scale.label_width - 2, 0), width / 2)
        height = max(height - 2, 1)
        panel.x_scale.apply(axes, "x", width)
        panel.y_scale.apply(axes, "y", 0.6 * height)
        description = ", ".join(filter(None, [panel.title, self.subtitle]))
        if not any(axes.get_title(loc) for loc in ("left", "center", "right")):
            axes.set_title(self.title or wrap_text(description, width / 1.2), parse_math=False)
            self.subtitle = self.subtitle if self.title else ""
        for axis, text, length in (
            (axes.xaxis, panel.x_label, width),
            (axes.yaxis, panel.y_label, height),
        ):
            if not axis.get_label_text():
                axis.set_label_text(wrap_text(text, length), parse_math=False)
        text_width, points = (width - 1) / _INSET_SCALE, _INSET_SCALE * self.points
        sentences = [self.origin_notice, self.subtitle and f"{self.subtitle}.", *self.notes]
        notes = wrap_text(" ".join(filter(None, sentences)), text_width, 20)
        if notes:
            options: dict[str, Any] = {"va": "top", "style": "italic", "fontsize": points}
            axes.annotate(notes, (0, 1), (3, -2), "axes fraction", "offset points", **options)
        labels, column_count, legend_height = _arrange_legend(self.legend, text_width)
        if labels:
            offset = ScaledTranslation(
                3 / 72, -(measure_height(notes) + 0.5) * points / 72, self.figure.dpi_scale_trans
            )
            anchor = {"bbox_to_anchor": (0, 1), "bbox_transform": axes.transAxes + offset}
            options = {"ncols": column_count, "fontsize": points, "frameon": False, **anchor}
            axes.legend(self.legend, labels, **options, **_LEGEND_STYLE)
        if not notes and not labels:
            return axes
        # The y axis is extended, so that this text covers no data, and no line crosses it.
        share = min(_INSET_SCALE * (measure_height(notes) + legend_height + 0.8) / height, 0.7)
        backdrop = Rectangle((0, 1 - share), 1, share, color=axes.get_facecolor(), zorder=2.4)
        axes.add_artist(backdrop).set_transform(axes.transAxes)
        to_data = axes.transAxes + axes.transData.inverted()
        axes.set_ylim(top=to_data.transform((0, 1 / (1 - share)))[1])
        return axes


def _arrange_legend(entries: Sequence[Artist], width: float) -> tuple[list[str], int, float]:
    """Return the wrapped labels, the most columns that fit `width`, and the legend's height."""
    if not entries:
        return [], 0, 0
    spacing, handle_width = _LEGEND_SPACING["columnspacing"], sum(_LEGEND_SPACING.values())
    labels = [wrap_text(str(entry.get_label()), width - handle_width, 2) for entry in entries]
    for column_count in range(len(labels), 0, -1):
        columns = np.array_split(np.array(labels, object), column_count)
        if sum(max(map(measure_width, x)) + handle_width for x in columns) - spacing <= width:
            break
    return labels, column_count, 0.3 + max(sum(measure_height(x) + 0.1 for x in c) for c in columns)
