"""Figures with a line per condition and level: the runs as dots, the changes as intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vmperf.analysis.declarations import get_declared_metrics
from vmperf.core.grouping import compute_means, get_group_ids
from vmperf.errors import InputError
from vmperf.formats import numbers
from vmperf.formats.selection import select_largest_changes
from vmperf.plot import estimates, scales, styles, units
from vmperf.plot.canvas import Canvas, Size
from vmperf.plot.estimates import ESTIMATE, HIGH, LOW, MARGIN, UNIT
from vmperf.plot.frames import FigureData, split_rows
from vmperf.plot.grid import Panel
from vmperf.plot.typography import measure_height, wrap_text

MAX_LINES = 80
_MAX_LEVELS_PER_LINE = 3
_LABEL_WIDTH_SHARE = 0.38
_LEVEL_SPACING = 0.65  # em, as are all vertical positions here
_LOG_SCALE_RATIO = 6
_Y = "@y"


class _Lines(NamedTuple):
    """A panel's rows with their `_Y`, and the labels of its lines."""

    rows: pd.DataFrame
    labels: dict[float, str]
    headings: set[float]
    separators: list[float]
    height: float
    needs_legend: bool


@styles.apply_style
def runs(
    runs: pd.DataFrame,
    metric: str | Sequence[str] | None = None,
    relative: bool = False,
    ax: Axes | None = None,
    *,
    title: str | None = None,
    unit: str | None = None,
    size: Size | None = None,
    font_size: float | None = None,
) -> Figure:
    """Draw every run as a dot, in a panel per metric.

    Parameters
    ----------
    runs : `Study.runs`, or a part of it.
    metric : one or several; by default, the headline metrics.
    relative : show each run's distance from the baseline's geometric mean, in %.
    ax, title, unit, size, font_size : see `vmperf.plot`.

    Examples
    --------
    >>> import vmperf
    >>> figure = vmperf.plot.runs(vmperf.load("dns").runs, "latency", unit="s")
    >>> figure.axes[0].get_xlabel()
    'latency (s), log scale'
    """
    data = FigureData(runs, metric)
    if data.is_comparison:
        raise InputError("This figure takes a study's runs. `changes` takes a comparison.")
    canvas = Canvas(ax, title, size, font_size, data.schema.origin_notice)
    units.validate_unit(unit, data.rows["unit"])
    ids = get_group_ids(data.rows, [*data.schema.conditions, "metric", "unit"])
    max_count = max(1, MAX_LINES // data.rows[data.level_column].nunique())
    if ids.max() >= max_count:
        canvas.notes.append(f"The first {max_count} of {ids.max() + 1:,} conditions.")
    shown = data.rows[ids < max_count]
    all_lines = [_arrange_lines(data, x, canvas) for x in data.split_by_metric(shown)]
    distances = [_compute_distances(data, x.rows) if relative else None for x in all_lines]
    panels, all_values = [], []
    for lines, distance in zip(all_lines, distances, strict=True):
        name = data.schema.get_title(lines.rows["metric"].iloc[0])
        panel_title = data.format_metric_title(lines.rows, shown)
        if distance is None:
            values = lines.rows["value"].to_numpy(float)
            unit_name, factor = units.choose_unit(
                lines.rows["unit"].iloc[0], abs(values).max(), unit
            )
            values, label = values * factor, numbers.format_metric(name, unit_name)
            low, high = scales.compute_range(values)
            is_log = low > 0 and high / low > _LOG_SCALE_RATIO
            scale = (scales.make_log_scale if is_log else scales.make_linear_scale)(low, high)
        else:
            baseline = data.schema.get_title(data.baselines[0])
            values, label = distance, f"{name}: distance from the mean of {baseline} (%)"
            shared = np.concatenate([each for each in distances if each is not None])
            scale = scales.make_change_scale(shared, (), 0, is_percent=True)
        all_values.append(values)
        panels.append(_make_panel(lines, panel_title * (panel_title != name), label, scale))
    canvas.subtitle = data.format_constants(shown)
    canvas.legend = _make_level_legend(data, all_lines)
    for index, axes in enumerate(canvas.create_axes(panels)):
        rows = all_lines[index].rows
        _draw_separators(axes, all_lines[index])
        if distances[index] is not None:
            axes.axvline(0, color=styles.BASELINE_COLOR, linewidth=0.8)
        # Runs are staggered in their order, so that equal values all show.
        line = rows.groupby(_Y)[_Y]
        y = rows[_Y] + 0.5 * ((line.cumcount() + 0.5) / line.transform("size") - 0.5)
        for level, style in data.styles.items():
            if (mask := (rows[data.level_column] == level).to_numpy()).any():
                dots: styles.Style = style | {
                    "linestyle": "",
                    "alpha": 0.7,
                    "markeredgewidth": 0,
                    "clip_on": ax is not None,
                }
                axes.plot(all_values[index][mask], y[mask], **dots)
    return canvas.figure


@styles.apply_style
def changes(
    comparison: pd.DataFrame,
    overhead: bool = False,
    ax: Axes | None = None,
    *,
    metric: str | Sequence[str] | None = None,
    title: str | None = None,
    unit: str | None = None,
    size: Size | None = None,
    font_size: float | None = None,
) -> Figure:
    """Draw each change with its interval against the margin, in a panel per metric and baseline.

    Parameters
    ----------
    comparison : a result of `vmperf.compare` or of a `Study.compare*` method.
    overhead : draw overheads in place of changes.
    metric : one or several; by default, all.
    ax, title, unit, size, font_size : see `vmperf.plot`.

    Examples
    --------
    >>> import vmperf
    >>> figure = vmperf.plot.changes(vmperf.load("dns").compare(), overhead=True, metric="latency")
    >>> figure.axes[0].get_xlabel()
    'overhead against host (%)'
    """
    data = FigureData(comparison, metric)
    if not data.is_comparison:
        raise InputError("This figure takes a comparison. `runs` takes a study's runs.")
    measure = "overhead" if overhead else "change"
    shown = estimates.prepare_estimates(data, measure, unit)
    canvas = Canvas(ax, title, size, font_size, data.schema.origin_notice)
    canvas.notes = data.list_comparison_notes(measure)
    if len(shown) > MAX_LINES:
        canvas.notes.append(
            f"{MAX_LINES} of {len(shown):,} rows: significant ones first, then the largest."
        )
        shown = select_largest_changes(shown, MAX_LINES)
    all_lines = [_arrange_lines(data, x, canvas) for x in data.split_by_metric(shown)]
    quantity = data.schema.quantity
    quantity = quantity.replace("change", measure) if "change" in quantity else quantity
    panels = []
    for lines in all_lines:
        first = lines.rows.iloc[0]
        label = f"{quantity} against {data.schema.get_title(first['baseline'])} ({first[UNIT]})"
        scale = estimates.make_shared_scale(lines.rows, shown)
        panels.append(_make_panel(lines, data.format_metric_title(lines.rows, shown), label, scale))
    canvas.subtitle = data.format_constants(shown)
    canvas.legend = [*_make_level_legend(data, all_lines), *estimates.make_change_legend(shown)]
    for axes, lines in zip(canvas.create_axes(panels), all_lines, strict=True):
        _draw_separators(axes, lines)
        axes.axvline(0, color=styles.BASELINE_COLOR, linewidth=0.8)
        if margin := lines.rows[MARGIN].iloc[0]:
            axes.axvspan(-margin, margin, color=styles.MARGIN_COLOR, zorder=0)
        for level, part in lines.rows.groupby("level", sort=False):
            style = data.styles[level]
            axes.hlines(part[_Y], part[LOW], part[HIGH], style["color"], linewidth=1.5)
            styles.draw_estimates(axes, part[ESTIMATE], part[_Y], part, style)
    return canvas.figure


def _arrange_lines(data: FigureData, rows: pd.DataFrame, canvas: Canvas) -> _Lines:
    """A few levels share their condition's line; more get a line each, under a heading."""
    rows = rows.reset_index(drop=True)
    conditions = data.get_varying_conditions(rows)
    present = set(rows[data.level_column])
    levels = pd.Index([level for level in data.styles if level in present])
    shares_lines = bool(conditions) and len(levels) <= _MAX_LEVELS_PER_LINE
    label_width = canvas.width * (_LABEL_WIDTH_SHARE if canvas.ax is None else 0.55)
    y = np.zeros(len(rows))
    labels: dict[float, str] = {}
    headings, separators, height = set(), [], 0.0

    def add_line(text: str, min_height: float = 0) -> float:
        nonlocal height
        text = wrap_text(text, label_width, 4)
        line_height = max(measure_height(text or " "), min_height)
        height += line_height
        labels[center := height - line_height / 2] = text
        return center

    for group in split_rows(rows, conditions):
        separators.append(height)
        condition = data.format_condition(group.iloc[0].to_dict(), conditions)
        if shares_lines:
            center = add_line(condition, _LEVEL_SPACING * (len(levels) + 0.5))
            offsets = levels.get_indexer(pd.Index(group[data.level_column])) - (len(levels) - 1) / 2
            y[group.index] = center + _LEVEL_SPACING * offsets
            continue
        if conditions:
            headings.add(add_line(condition))
        for level, part in group.groupby(data.level_column, sort=False):
            y[part.index] = add_line(data.schema.get_title(level))
    return _Lines(rows.assign(**{_Y: y}), labels, headings, separators[1:], height, shares_lines)


def _make_panel(lines: _Lines, title: str, label: str, scale: scales.Scale) -> Panel:
    min_height = lines.height + 0.4
    y_scale = scales.Scale((lines.height + 0.2, -0.2), [lines.labels])
    height = max(1.25 * min_height, min(2 * min_height, 12))
    return Panel(title, scale.annotate_label(label), scale, "", y_scale, height, min_height, "x")


def _make_level_legend(data: FigureData, all_lines: list[_Lines]) -> list[Artist]:
    unlabelled = {
        x for each in all_lines if each.needs_legend for x in each.rows[data.level_column]
    }
    return [
        styles.make_legend_entry(data.schema.get_title(level), linestyle="", **style)
        for level, style in data.styles.items()
        if level in unlabelled
    ]


def _draw_separators(axes: Axes, lines: _Lines) -> None:
    axes.tick_params(axis="y", length=0)
    transform = axes.get_yaxis_transform()
    axes.hlines(lines.separators, 0, 1, "#d5d5d5", transform=transform, linewidth=0.6, zorder=1)
    for position, label in zip(lines.labels, axes.get_yticklabels(), strict=True):
        if position in lines.headings:
            label.set_fontstyle("italic")


def _compute_distances(data: FigureData, rows: pd.DataFrame) -> np.ndarray | None:
    """Return each run against the baseline's geometric mean, in %; None if any has no ratio."""
    values = rows["value"].to_numpy(float)
    if (values <= 0).any() or (get_declared_metrics(rows)["scale"] != "ratio").any():
        return None
    ids = get_group_ids(rows, data.schema.conditions)
    is_baseline = (rows[data.level_column] == data.baselines[0]).to_numpy(float)
    centers = compute_means(ids, np.log(values), is_baseline)
    return None if np.isnan(centers).any() else 100 * np.expm1(np.log(values) - centers[ids])
