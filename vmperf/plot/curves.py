"""Runs or changes against a numeric label or a date, in a panel per metric and condition."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vmperf.analysis.declarations import get_declared_metrics, get_load_unit
from vmperf.core.grouping import compute_means, get_group_ids
from vmperf.core.labels import resolve_name
from vmperf.errors import InputError, format_list
from vmperf.formats import numbers
from vmperf.plot import estimates, scales, styles, units
from vmperf.plot.canvas import Canvas, Size
from vmperf.plot.estimates import ESTIMATE, HIGH, LOW, MARGIN, UNIT
from vmperf.plot.frames import FigureData, split_rows
from vmperf.plot.grid import Panel

MAX_PANELS = 18
_PANEL_WIDTH = 14  # em, with its labels
_MIN_PANEL_SIZE = 10
_LOG_SCALE_RATIO = 6  # between the maxima of panels that share a scale
_X = "@x"


@styles.apply_style
def scaling(
    frame: pd.DataFrame,
    x: str | None = None,
    metric: str | Sequence[str] | None = None,
    ax: Axes | None = None,
    knees: pd.DataFrame | None = None,
    *,
    title: str | None = None,
    unit: str | None = None,
    size: Size | None = None,
    font_size: float | None = None,
) -> Figure:
    """Draw runs (dots, and a line through their means) or changes (with intervals) against `x`.

    The panels of a metric share their scales.

    Parameters
    ----------
    frame : runs or a comparison.
    x : a label of numbers or ISO 8601 dates; by default, the only one that varies.
    metric : one or several; by default, the headline metrics of runs, and all of a comparison.
    knees : `Study.knees`, to mark them.
    ax, title, unit, size, font_size : see `vmperf.plot`.

    Examples
    --------
    >>> import vmperf
    >>> runs = vmperf.load("disk-model").where(operation="fread").runs
    >>> vmperf.plot.scaling(runs, "vms", "throughput").axes[0].get_ylabel()
    'GiB/s'
    """
    data = FigureData(frame, metric)
    canvas = Canvas(ax, title, size, font_size, data.schema.origin_notice)
    if data.is_comparison:
        rows = estimates.prepare_estimates(data, "change", unit)
        canvas.notes = data.list_comparison_notes("change")
    else:
        rows = _convert_values(data, unit)
    x, positions, is_date = _resolve_x(data, rows, x)
    parts = _split_panels(data, rows.assign(**{_X: positions}), x)
    if len(parts) > MAX_PANELS:
        canvas.notes.append(f"The first {MAX_PANELS} of {len(parts):,} panels.")
        parts = parts[:MAX_PANELS]
    shown = pd.concat(parts)
    steps = np.unique(shown[_X].dropna())
    x_scale = (
        scales.make_date_scale(steps[0], steps[-1], 0.04 * np.ptp(steps) or 1)
        if is_date
        else scales.make_step_scale(steps)
    )
    column_count = _choose_column_count(len(parts), canvas)
    x_label = numbers.format_metric(data.schema.get_title(x), get_load_unit(x))
    height = min(0.45 * canvas.width / column_count + 3, 22)
    panels = []
    for part in parts:
        y_label, y_scale = _make_y_axis(data, part, shown, x)
        panel_title = _format_panel_title(data, part, shown, x)
        panels.append(Panel(panel_title, x_label, x_scale, y_label, y_scale, height, grid="y"))
    canvas.subtitle = _format_subtitle(data, shown, x)
    present = set(shown[data.level_column]) if x != data.level_column else set()
    canvas.legend = [
        styles.make_legend_entry(data.schema.get_title(level), **style)
        for level, style in data.styles.items()
        if level in present
    ]
    if data.is_comparison:
        canvas.legend += estimates.make_change_legend(shown)
    if knees is not None and (knees := knees.dropna(subset="knee")).size:
        canvas.legend.append(styles.make_legend_entry("knee", color="black", linestyle=":"))
    for axes, part in zip(canvas.create_axes(panels, column_count), parts, strict=True):
        if data.is_comparison:
            _draw_changes(axes, data, part, _dodge_levels(part, steps, x_scale.name == "log"))
        else:
            _draw_runs(axes, data, part, x)
        if knees is not None and knees.size:
            _mark_knees(axes, data, part, knees)
    return canvas.figure


def _convert_values(data: FigureData, unit: str | None) -> pd.DataFrame:
    """Return the runs with each value as `ESTIMATE`, in its metric's display unit."""
    units.validate_unit(unit, data.rows["unit"])
    parts = []
    for part in data.split_by_metric(data.rows):
        name, factor = units.choose_unit(part["unit"].iloc[0], part["value"].abs().max(), unit)
        parts.append(part.assign(**{ESTIMATE: part["value"] * factor}).assign(**{UNIT: name}))
    return pd.concat(parts)


def _resolve_x(data: FigureData, rows: pd.DataFrame, x: str | None) -> tuple[str, pd.Series, bool]:
    """Return the label to draw against, each row's position, and whether that is a date."""
    candidates = {}
    for name in [*data.schema.labels, data.level_column]:
        column = rows[name]
        if column.dtype.kind in "iuf":
            candidates[name] = column.astype(float), False
        elif column.dropna().astype(str).str.match(r"\d{4}-\d\d-\d\d").all():
            times = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
            if times.count() == column.count() > 0:
                days = dates.date2num(times.dt.tz_localize(None).to_numpy())
                candidates[name] = pd.Series(days, rows.index), True
    if x is None:
        varying = [name for name in candidates if rows[name].nunique() > 1]
        if len(varying) != 1:
            raise InputError(
                "Name the numeric label to draw against, with `x` (--x). "
                f"These vary: {format_list(varying) or 'none'}."
            )
        x = varying[0]
    x = str(resolve_name(x, candidates, "numeric label"))
    if rows[x].isna().all():
        raise InputError(f"The label '{x}' is null in every row to draw.")
    return x, *candidates[x]


def _split_panels(data: FigureData, rows: pd.DataFrame, x: str) -> list[pd.DataFrame]:
    conditions = [name for name in data.schema.conditions if name != x]
    parts = (part for each in data.split_by_metric(rows) for part in split_rows(each, conditions))
    return [part for part in parts if part[_X].notna().any()]


def _choose_column_count(panel_count: int, canvas: Canvas) -> int:
    preferred = 4 if panel_count > 12 else 2 if panel_count == 4 else 3
    max_count = max(1, min(preferred, int(canvas.width / _PANEL_WIDTH)))
    if canvas.height:  # a low figure needs narrower panels
        max_rows = max(1, int(canvas.height / _MIN_PANEL_SIZE) - 1)
        needed = min(math.ceil(panel_count / max_rows), int(canvas.width / _MIN_PANEL_SIZE))
        max_count = max(max_count, needed)
    return math.ceil(panel_count / math.ceil(panel_count / max_count))


def _format_subtitle(data: FigureData, shown: pd.DataFrame, x: str) -> str:
    """Return the metric, the baseline and the condition, where all panels share them."""
    first, get_title = shown.iloc[0], data.schema.get_title
    has_one_baseline = data.is_comparison and len(data.baselines) == 1
    parts = [
        get_title(first["metric"]) if shown["metric"].nunique() == 1 else "",
        f"against {get_title(first['baseline'])}" if has_one_baseline else "",
        data.format_constants(shown, exclude=[x]),
    ]
    return ", ".join(filter(None, parts))


def _format_panel_title(data: FigureData, part: pd.DataFrame, shown: pd.DataFrame, x: str) -> str:
    first, get_title = part.iloc[0].to_dict(), data.schema.get_title
    condition = data.format_condition(
        first, [name for name in data.get_varying_conditions(shown) if name != x]
    )
    names = [
        data.format_metric_name(first) if shown["metric"].nunique() > 1 or data.names_tool else "",
        condition,
        f"against {get_title(first['baseline'])}" if len(data.baselines) > 1 else "",
    ]
    return ", ".join(filter(None, names))


def _make_y_axis(
    data: FigureData, part: pd.DataFrame, shown: pd.DataFrame, x: str
) -> tuple[str, scales.Scale]:
    first = part.iloc[0]
    if data.is_comparison:
        scale = estimates.make_shared_scale(part, shown)
        return scale.annotate_label(f"{data.schema.quantity} ({first[UNIT]})"), scale
    rows = shown[(shown["metric"] == first["metric"]) & (shown["unit"] == first["unit"])]
    low, high = scales.compute_range(rows[ESTIMATE])
    conditions = [name for name in data.schema.conditions if name != x]
    maxima = rows[ESTIMATE].groupby(get_group_ids(rows, conditions)).max()
    if low > 0 and high > _LOG_SCALE_RATIO * maxima.min():
        scale = scales.make_log_scale(low, high)
    else:
        scale = scales.make_linear_scale(min(low, 0), max(high, 0))
    return scale.annotate_label(first[UNIT] or "value"), scale


def _draw_runs(axes: Axes, data: FigureData, part: pd.DataFrame, x: str) -> None:
    describe, level_column = data.schema.describe, data.level_column
    is_geometric = get_declared_metrics(part.iloc[:1])["scale"].iloc[0] == "ratio"
    if x in (*describe, level_column):
        # Each level is then one point, and a line joins the levels that are otherwise alike.
        for series in split_rows(part, [name for name in describe if name != x]):
            steps, means = _compute_step_means(series, is_geometric)
            if series[level_column].nunique() == len(steps):
                axes.plot(steps, means, color="#aaaaaa", linewidth=1)
    for level, runs in part.groupby(level_column, sort=False):
        style = data.styles[level]
        steps, means = _compute_step_means(runs, is_geometric)
        if np.isnan(steps).all():
            axes.axhline(means[0], color=style["color"], linewidth=1.2)
            continue
        # The baseline is wider, so that it shows under a level that matches it.
        width = 2.6 if level == data.baselines[0] else 1.2
        axes.plot(steps, means, color=style["color"], linewidth=width)
        dots: styles.Style = style | {
            "markersize": 3 if len(runs) > len(steps) else 5,
            "markeredgewidth": 0,
        }
        axes.plot(runs[_X].to_numpy(), runs[ESTIMATE].to_numpy(), linestyle="", alpha=0.75, **dots)


def _compute_step_means(runs: pd.DataFrame, is_geometric: bool) -> tuple[np.ndarray, np.ndarray]:
    steps, ids = np.unique(runs[_X].to_numpy(), return_inverse=True)
    values = runs[ESTIMATE].to_numpy(float)
    if is_geometric and (values > 0).all():
        return steps, np.exp(compute_means(ids, np.log(values)))
    return steps, compute_means(ids, values)


def _dodge_levels(part: pd.DataFrame, steps: np.ndarray, is_log: bool) -> np.ndarray:
    """Return each row's x, moved just enough that the levels' intervals do not overlap."""
    codes, levels = part["level"].factorize()
    shifts = (codes - (len(levels) - 1) / 2) / len(levels)
    steps = np.log(steps) if is_log else steps
    shifts *= min(0.4 * np.diff(steps).min(), 0.04 * np.ptp(steps)) if len(steps) > 1 else 0.1
    return part[_X].to_numpy() * np.exp(shifts) if is_log else part[_X].to_numpy() + shifts


def _draw_changes(axes: Axes, data: FigureData, part: pd.DataFrame, positions: np.ndarray) -> None:
    axes.axhline(0, color=styles.BASELINE_COLOR, linewidth=0.8)
    if margin := part[MARGIN].iloc[0]:
        axes.axhspan(-margin, margin, color=styles.MARGIN_COLOR, zorder=0)
    for level, rows in part.assign(**{_X: positions}).sort_values(_X).groupby("level", sort=False):
        style = data.styles[level]
        x, y, low, high = rows[[_X, ESTIMATE, LOW, HIGH]].to_numpy().T
        axes.vlines(x, low, high, style["color"], linewidth=1.2)
        axes.plot(x, y, color=style["color"], linewidth=0.6, alpha=0.6)
        styles.draw_estimates(axes, x, y, rows, style | {"markersize": 4})


def _mark_knees(axes: Axes, data: FigureData, part: pd.DataFrame, knees: pd.DataFrame) -> None:
    for name in knees.columns.intersection(list(data.schema.conditions)):
        if part[name].notna().any():
            knees = knees[knees[name].isin(part[name].unique())]
    knees = knees[knees[data.schema.factor].isin(data.styles)]
    for index, (level, knee) in enumerate(knees[[data.schema.factor, "knee"]].to_numpy(object)):
        # Staggered dashes let knees at the same load all show.
        dashes = (2 * index, (1.5, 2 * len(knees) - 1.5 if len(knees) > 1 else 1.5))
        axes.axvline(knee, color=data.styles[level]["color"], linestyle=dashes, linewidth=1.5)
