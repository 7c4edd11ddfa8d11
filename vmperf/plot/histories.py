"""Each series of a history over its builds, with its segments and change points."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from vmperf.core.grouping import get_group_ids
from vmperf.core.schema import FrameSchema
from vmperf.errors import InputError
from vmperf.formats.history import format_series_level
from vmperf.formats.labels import (
    format_condition,
    format_metric_name,
    get_metric_columns,
    has_shared_metric_names,
    normalize_frame,
)
from vmperf.plot import scales, styles, units
from vmperf.plot.canvas import Canvas, Size
from vmperf.plot.frames import require_columns, select_metrics, split_rows
from vmperf.plot.grid import Panel
from vmperf.plot.typography import wrap_text

MAX_PANELS = 8
_COLUMNS = [
    *("metric", "unit", "level", "baseline", "series", "build", "build_index", "value"),
    *("segment", "segment_mean", "in_change_range"),
]
_RANGE_ALPHA = 0.15
_X = "@x"


@styles.apply_style
def history(
    frame: pd.DataFrame,
    metric: str | Sequence[str] | None = None,
    ax: Axes | None = None,
    *,
    title: str | None = None,
    unit: str | None = None,
    size: Size | None = None,
    font_size: float | None = None,
) -> Figure:
    """Draw a dot per build, a line per segment, and each change point with its range.

    A panel has the levels of one metric and condition, or their ratios to the baseline.

    Parameters
    ----------
    frame : a result of `Study.get_history`.
    metric : one or several; by default all.
    ax, title, unit, size, font_size : see `vmperf.plot`.

    Examples
    --------
    >>> import vmperf
    >>> series = vmperf.load("nightly-network").get_history()
    >>> [axes.get_ylabel() for axes in vmperf.plot.history(series).axes]
    ['1/s', 'ratio']
    """
    if "segment_mean" not in frame or frame.empty:
        raise InputError("This figure takes rows of `Study.get_history()`.")
    require_columns(frame, _COLUMNS)
    rows, schema = normalize_frame(frame)
    rows = rows if metric is None else select_metrics(rows, metric)
    units.validate_unit(unit, rows["unit"])
    canvas = Canvas(ax, title, size, font_size, schema.origin_notice)
    rows, panel_count = _select_panels(rows, schema)
    if panel_count > MAX_PANELS:
        canvas.notes.append(f"{MAX_PANELS} of {panel_count:,} panels, those with changes first.")
    positions, x_scale = _make_x_axis(rows, canvas)
    parts = split_rows(rows.assign(**{_X: positions}), _get_panel_columns(rows, schema))
    varying = [name for name in schema.labels if rows[name].nunique(dropna=False) > 1]
    constant = {name: rows[name].iloc[0] for name in schema.labels if name not in varying}
    canvas.subtitle = format_condition(constant, schema, (), ": ")
    names_tool = has_shared_metric_names(rows)
    panels, factors = [], []
    for part in parts:
        first = part.iloc[0].to_dict()
        unit_name, factor = units.choose_unit(first["unit"], part["value"].abs().max(), unit)
        subject = format_metric_name(first, schema, names_tool)
        if first["series"] == "ratio":
            subject += f" relative to {schema.get_title(first['baseline'])}"
            unit_name = "ratio"
        condition = format_condition({name: first[name] for name in varying}, schema, (), ": ")
        y_scale = scales.make_linear_scale(*scales.compute_range(part["value"] * factor))
        x_label, height = schema.get_title(schema.history), min(0.2 * canvas.width + 3, 13)
        panel_title = ", ".join(filter(None, [subject, condition]))
        panels.append(Panel(panel_title, x_label, x_scale, unit_name, y_scale, height, grid="y"))
        factors.append(factor)
    levels = rows["level"].unique().tolist()
    level_styles = styles.get_level_styles(schema, levels) | {"": styles.get_series_style(1)}
    canvas.legend = [
        styles.make_legend_entry(format_series_level({"level": x, "baseline": ""}, schema), **style)
        for x, style in level_styles.items()
        if x in levels and x != ""
    ]
    if rows["in_change_range"].any():
        canvas.legend += [
            styles.make_legend_entry("change point", color="black", linestyle=":"),
            Patch(color="black", alpha=_RANGE_ALPHA, linewidth=0, label="its range"),
        ]
    for axes, part, factor in zip(canvas.create_axes(panels), parts, factors, strict=True):
        for series in split_rows(part.sort_values("build_index"), ["level"]):
            _draw_series(axes, series, factor, level_styles[series["level"].iloc[0]])
    return canvas.figure


def _get_panel_columns(rows: pd.DataFrame, schema: FrameSchema) -> list[str]:
    return [*get_metric_columns(rows), *schema.labels, "series"]


def _select_panels(rows: pd.DataFrame, schema: FrameSchema) -> tuple[pd.DataFrame, int]:
    """Return the rows of at most `MAX_PANELS` panels, and the number of all panels."""
    panel = get_group_ids(rows, _get_panel_columns(rows, schema))
    is_unchanged = np.bincount(panel, rows["segment"] > 1) == 0
    shown = np.argsort(is_unchanged, kind="stable")[:MAX_PANELS]
    return rows[np.isin(panel, shown)], len(is_unchanged)


def _make_x_axis(rows: pd.DataFrame, canvas: Canvas) -> tuple[np.ndarray, scales.Scale]:
    """Dates are drawn to scale. Other builds are evenly spaced, with their names as ticks."""
    if "build_time" in rows:
        days = dates.date2num(pd.to_datetime(rows["build_time"], format="ISO8601").to_numpy())
        return days, scales.make_date_scale(days.min(), days.max(), 0.02 * np.ptp(days) or 1)
    builds = rows.drop_duplicates("build_index").set_index("build_index")["build"].sort_index()
    first, last = builds.index[0], builds.index[-1]
    tick_sets = []
    for count in (10, 6, 4, 3, 2, 1):
        indexes = np.unique(builds.index.searchsorted(np.linspace(first, last, count)))
        ticks = builds.iloc[indexes].items()
        tick_sets.append({float(x): wrap_text(str(name), canvas.width / 6, 1) for x, name in ticks})  # type: ignore[arg-type]
    padding = 0.02 * (last - first) or 1
    return rows["build_index"].to_numpy(), scales.Scale(
        (first - padding, last + padding), tick_sets
    )


def _draw_series(axes: Axes, rows: pd.DataFrame, factor: float, style: styles.Style) -> None:
    x, color = rows[_X].to_numpy(), style["color"]
    marker_size = 3.5 if len(rows) <= 200 else 2
    dot_style: styles.Style = {
        "linestyle": "",
        "markersize": marker_size,
        "alpha": 0.6,
        "markeredgewidth": 0,
    }
    axes.plot(x, rows["value"] * factor, **style, **dot_style)
    for index, segment in enumerate(split_rows(rows, ["segment"])):
        ends = segment[_X].iloc[[0, -1]].to_numpy()
        axes.plot(ends, segment["segment_mean"].iloc[[0, -1]] * factor, color=color, zorder=3)
        if index:
            axes.axvline(ends[0], color=color, linestyle=":", linewidth=1.2)
    is_in_range = rows["in_change_range"].to_numpy(dtype=bool)
    transform = axes.get_xaxis_transform()
    axes.fill_between(
        x,
        0,
        1,
        where=is_in_range.tolist(),
        color=color,
        alpha=_RANGE_ALPHA,
        lw=0,
        transform=transform,
    )
