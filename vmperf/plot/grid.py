"""Position a grid of panels, with margins that fit their labels. Lengths are in em."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vmperf.plot.scales import Scale
from vmperf.plot.typography import LINE_HEIGHT, measure_height, measure_width, wrap_text

PADDING = 0.5
_TICK_SPACE = 0.75  # a tick mark, and the gap to its label
_MAX_Y_LABEL_LINES = 3


class Panel(NamedTuple):
    """One axes. `height` applies unless the figure's is given, which must allow `min_height`."""

    title: str
    x_label: str
    x_scale: Scale
    y_label: str
    y_scale: Scale
    height: float
    min_height: float = 3.5
    grid: str | None = None  # `x` or `y`


class Grid:
    """Panels in rows. A panel omits the labels that its neighbor to the left or below has."""

    def __init__(
        self,
        panels: Sequence[Panel],
        column_count: int,
        width: float,
        right_margin: float,
        has_fixed_height: bool,
    ) -> None:
        self.width = width
        is_compact = column_count > 1 or has_fixed_height
        self.right_margin = max(right_margin, *(x.x_scale.label_width / 2 for x in panels))
        shown = []
        for index, panel in enumerate(panels):
            below = panels[index + column_count : index + column_count + 1]
            if is_compact and below and below[0].x_label == panel.x_label:
                panel = panel._replace(x_label="")
            if index % column_count and panels[index - 1].y_label == panel.y_label:
                panel = panel._replace(y_label="")
            shown.append(panel)
        self.columns = [shown[index::column_count] for index in range(column_count)]
        # Y labels are wrapped once the heights are known, so titles allow for the widest margins.
        cell_width = self._compute_axes_width(self._compute_left_margins(2)) + self.right_margin
        cell_width += min(panel.y_scale.label_width for panel in panels)
        text_width = width - 2 * PADDING if column_count == 1 else cell_width
        shown = [
            panel._replace(
                title=wrap_text(panel.title, text_width, 4),
                x_label=wrap_text(panel.x_label, text_width, 4),
            )
            for panel in shown
        ]
        self.rows = [shown[x : x + column_count] for x in range(0, len(shown), column_count)]
        self.label_height = sum(sum(_measure_vertical_margins(row)) for row in self.rows)

    def _compute_left_margins(self, y_label_lines: int) -> list[float]:
        return [
            PADDING
            + _TICK_SPACE
            + max(panel.y_scale.label_width for panel in column)
            + (0.3 + y_label_lines * LINE_HEIGHT) * any(panel.y_label for panel in column)
            for column in self.columns
        ]

    def _compute_axes_width(self, left_margins: list[float]) -> float:
        remainder = self.width - PADDING - sum(left_margins)
        return max(remainder / len(left_margins) - self.right_margin, 1)

    def add_axes(
        self, figure: Figure, points: float, top: float, heights: list[float]
    ) -> list[Axes]:
        y_labels = [
            [wrap_text(panel.y_label, height + 2, _MAX_Y_LABEL_LINES) for panel in row]
            for row, height in zip(self.rows, heights, strict=True)
        ]
        line_count = max(label.count("\n") + 1 for row in y_labels for label in row)
        left_margins = self._compute_left_margins(line_count)
        width = self._compute_axes_width(left_margins)
        figure_height = figure.get_figheight() * 72 / points
        all_axes = []
        for row, row_labels, height in zip(self.rows, y_labels, heights, strict=True):
            above, below = _measure_vertical_margins(row)
            bottom, left = figure_height - top - above - height, 0.0
            for panel, y_label, margin in zip(row, row_labels, left_margins, strict=False):
                left += margin
                box = np.array([left, bottom, width, height]) / ([self.width, figure_height] * 2)
                axes = figure.add_axes(tuple(box))
                axes.tick_params(labelsize=points, length=0.35 * points, pad=0.3 * points)
                panel.x_scale.apply(axes, "x", width)
                panel.y_scale.apply(axes, "y", height)
                # Text that is too wide to be aligned with the axes extends to the left.
                room = width + self.right_margin
                title_x = min(0, room - measure_width(panel.title)) / width
                label_x = min(width / 2, room - measure_width(panel.x_label) / 2) / width
                style: dict[str, Any] = {"fontsize": points, "linespacing": 1.15}
                axes.set_title(panel.title, x=title_x, pad=0.65 * points, **style)
                axes.set_xlabel(panel.x_label, **style)
                axes.set_ylabel(y_label, va="top", **style)
                # Fixed positions spare matplotlib from measuring every tick label at each drawing.
                axes.xaxis.set_label_coords(label_x, -(_TICK_SPACE + LINE_HEIGHT) / height)
                axes.yaxis.set_label_coords((PADDING - margin) / width, 0.5)
                if panel.grid:
                    axes.grid(axis=panel.grid)  # type: ignore[arg-type]
                all_axes.append(axes)
                left += width + self.right_margin
            top += above + height + below
        return all_axes


def _measure_vertical_margins(row: Sequence[Panel]) -> tuple[float, float]:
    """Return the space that a row of panels needs above and below its axes."""
    above = 0.8 + max(measure_height(panel.title) for panel in row)
    below = 0.2 + _TICK_SPACE + LINE_HEIGHT + max(measure_height(panel.x_label) for panel in row)
    return above, below
