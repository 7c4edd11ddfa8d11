"""One time-series recording over time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from vmperf.analysis.cpu_activity import compute_core_utilization, compute_cpu_time_by_kind
from vmperf.analysis.samples import pivot_over_time, select_one_recording
from vmperf.core.files import get_natural_sort_key
from vmperf.core.schema import FrameSchema, read_schema
from vmperf.errors import InputError
from vmperf.formats.labels import format_condition
from vmperf.plot import scales, styles, units
from vmperf.plot.canvas import Canvas, Size
from vmperf.plot.frames import select_metrics, split_rows
from vmperf.plot.grid import Panel
from vmperf.plot.typography import wrap_text

MAX_POINTS = 600
MAX_ITEMS = 6
_GAP_INTERVALS = 2.5  # samples that are further apart have a gap between them
# Paul Tol's light scheme, which differs from the colors of levels.
_KIND_COLORS = {
    "user": "#77AADD",
    "guest": "#44BB99",
    "system": "#EEDD88",
    "interrupts": "#EE8866",
    "hypervisor": "#FFAABB",
    "iowait": "#CCCCCC",
    "steal": "#222222",
    "busy": "#99DDFF",
}
_PERCENT = pd.Series(["%"])


class _Steps(NamedTuple):
    """Values that hold between neighboring `edges`, which are matplotlib's date numbers."""

    edges: np.ndarray
    values: pd.DataFrame
    note: str

    def make_panel(self, title: str, y_label: str, y_scale: scales.Scale, height: float) -> Panel:
        x_label = f"time, from {dates.num2date(self.edges[0], 'UTC'):%Y-%m-%d %H:%M:%S}"
        x_scale = scales.make_date_scale(self.edges[0], self.edges[-1])
        return Panel(title, x_label, x_scale, y_label, y_scale, height)


@styles.apply_style
def timeline(
    measurements: pd.DataFrame,
    metric: str | Sequence[str] | None = None,
    ax: Axes | None = None,
    *,
    title: str | None = None,
    unit: str | None = None,
    size: Size | None = None,
    font_size: float | None = None,
) -> Figure:
    """Draw one recording's CPU time by kind, or else metrics with a line per device or core.

    Parameters
    ----------
    measurements : one recording, from `Study.iterate_recordings` or `vmperf.read`.
    metric : one or several, in place of CPU time.
    ax, title, unit, size, font_size : see `vmperf.plot`.

    Examples
    --------
    >>> import vmperf
    >>> recording = next(vmperf.load("disk-model").iterate_recordings())
    >>> vmperf.plot.timeline(recording).axes[0].get_ylabel()
    'time of all CPUs (%)'
    """
    canvas = Canvas(ax, title, size, font_size)
    samples, schema = _select_recording(measurements, canvas)
    if metric is not None:
        _draw_items(canvas, select_metrics(samples, metric), schema, unit)
        return canvas.figure
    units.validate_unit(unit, _PERCENT)
    kinds = compute_cpu_time_by_kind(samples)
    if kinds.empty:
        raise InputError(
            "The recording has no total over all CPUs. Record one, or name another metric."
        )
    steps = _convert_to_steps(kinds, samples)
    # A kind that a sample lacks must not hide the kinds above it.
    tops = steps.values.fillna(0).cumsum(axis=1).where(steps.values.notna().any(axis=1), axis=0)
    colors = {
        kind: _KIND_COLORS.get(kind) or styles.get_series_style(index)["color"]
        for index, kind in enumerate(kinds.columns)
    }
    canvas.legend = [Patch(color=color, label=kind) for kind, color in colors.items()]
    canvas.notes.append(steps.note)
    y_scale = scales.make_linear_scale(*scales.compute_range(tops, 0, 100), pad=False)
    height = min(0.45 * canvas.width, 18)
    (axes,) = canvas.create_axes([steps.make_panel("", "time of all CPUs (%)", y_scale, height)])
    bottom = np.zeros(len(tops))
    for kind, color in colors.items():
        top = tops[kind].to_numpy()
        axes.stairs(top, steps.edges, baseline=bottom, fill=True, color=color, linewidth=0)
        bottom = top
    return canvas.figure


@styles.apply_style
def cores(
    measurements: pd.DataFrame,
    ax: Axes | None = None,
    *,
    title: str | None = None,
    unit: str | None = None,
    size: Size | None = None,
    font_size: float | None = None,
) -> Figure:
    """Draw a heat map of how busy each core is during one recording.

    Parameters
    ----------
    measurements : one recording, from `Study.iterate_recordings` or `vmperf.read`.
    ax, title, unit, size, font_size : see `vmperf.plot`.

    Examples
    --------
    >>> import vmperf
    >>> recording = next(vmperf.load("disk-model").iterate_recordings())
    >>> [label.get_text() for label in vmperf.plot.cores(recording).axes[0].get_yticklabels()]
    ['0', '1']
    """
    canvas = Canvas(ax, title, size, font_size, right_margin=5.5)
    samples, _ = _select_recording(measurements, canvas)
    units.validate_unit(unit, _PERCENT)
    busy = compute_core_utilization(samples)
    if busy.empty:
        raise InputError("The recording has no samples of single cores. Record each core.")
    steps = _convert_to_steps(busy, samples)
    canvas.notes.append(steps.note)
    core_count = len(busy.columns)
    y_scale = scales.make_category_scale([wrap_text(x, canvas.width / 4, 1) for x in busy.columns])
    height = min(max(0.7 * core_count, 9), 0.6 * canvas.width)
    (axes,) = canvas.create_axes([steps.make_panel("", "core", y_scale, height)])
    row_edges, values = np.arange(core_count + 1) - 0.5, steps.values.to_numpy().T
    mesh = axes.pcolormesh(
        steps.edges, row_edges, values, vmin=0, vmax=100, cmap="cividis", rasterized=True
    )
    em = canvas.points / 72 * axes.figure.dpi / axes.bbox.width
    bar_axes = axes.inset_axes((1 + 0.6 * em, 0, 0.7 * em, 1))
    canvas.figure.colorbar(mesh, cax=bar_axes, ticks=[0, 50, 100])
    bar_axes.tick_params(labelsize=canvas.points, length=0, pad=0.3 * canvas.points)
    bar_axes.set_ylabel("busy (%)", fontsize=canvas.points, labelpad=0)
    return canvas.figure


def _select_recording(
    measurements: pd.DataFrame, canvas: Canvas
) -> tuple[pd.DataFrame, FrameSchema]:
    """Return the samples and their schema, and put their source and labels on `canvas`."""
    samples = select_one_recording(measurements)
    schema = read_schema(samples)
    first = samples.iloc[0]
    names = [x for x in (schema.factor, *schema.labels, "run") if x not in ("section", "item")]
    condition = format_condition({x: first[x] for x in names if x in samples}, schema, (), ": ")
    canvas.origin_notice = schema.origin_notice
    canvas.subtitle = f"{condition} ({first['source']})" if condition else str(first["source"])
    return samples, schema


def _draw_items(
    canvas: Canvas, samples: pd.DataFrame, schema: FrameSchema, unit: str | None
) -> None:
    units.validate_unit(unit, samples["unit"])
    parts = split_rows(samples, ["section", "metric"])
    tables = [pivot_over_time(part, "item") for part in parts]
    activity = pd.concat([table.sum() / (table.sum().max() or 1) for table in tables])
    ranked = activity.groupby(level=0, sort=False).max().sort_values(ascending=False, kind="stable")
    items = sorted(ranked.index[:MAX_ITEMS], key=get_natural_sort_key)
    colors = {item: styles.get_series_style(n)["color"] for n, item in enumerate(items, 1)}
    panels, all_steps = [], []
    for part, table in zip(parts, tables, strict=True):
        first, table = part.iloc[0], table[table.columns.intersection(items)]
        largest = scales.compute_range(table.abs())[1]
        unit_name, factor = units.choose_unit(first["unit"], largest, unit)
        steps = _convert_to_steps(table * factor, part)
        y_scale = scales.make_linear_scale(*scales.compute_range(steps.values, 0))
        title = f"{schema.get_title(first['section'])}: {schema.get_title(first['metric'])}"
        panels.append(steps.make_panel(title, unit_name, y_scale, 11)._replace(grid="y"))
        all_steps.append(steps)
    canvas.legend = [
        styles.make_legend_entry(schema.get_title(item), color=color)
        for item, color in colors.items()
    ]
    canvas.notes.append(all_steps[0].note)
    if len(ranked) > MAX_ITEMS:
        canvas.notes.append(f"The {MAX_ITEMS} with the highest values of {len(ranked):,}.")
    for axes, steps in zip(canvas.create_axes(panels), all_steps, strict=True):
        for item, values in steps.values.items():
            axes.stairs(values, steps.edges, baseline=None, color=colors[item], linewidth=1.1)


def _convert_to_steps(table: pd.DataFrame, samples: pd.DataFrame) -> _Steps:
    """A sample's time is the end of its interval. Gaps stay empty; long recordings are binned."""
    times = pd.DatetimeIndex(table.index).tz_localize(None)
    ends = (times - times[0]).total_seconds().to_numpy()
    interval = float(np.median(np.diff(ends) if len(ends) > 1 else samples["interval_s"].fillna(1)))
    ends, start = ends + interval, times[0] - pd.Timedelta(seconds=interval)
    note = ""
    if len(ends) > MAX_POINTS:
        interval *= math.ceil(ends[-1] / interval / MAX_POINTS)
        table = table.groupby(np.ceil(ends / interval) * interval).mean()
        duration, ends = ends[-1], table.index.to_numpy()
        ends, note = np.minimum(ends, duration), f"Means over {interval:,.6g} s."
    gaps = ends[1:][np.diff(ends) > _GAP_INTERVALS * interval] - interval
    table = table.set_axis(ends).reindex(np.sort(np.concatenate([ends, gaps])))
    seconds = np.concatenate([[0], table.index.to_numpy()])
    return _Steps(dates.date2num(start) + seconds / dates.SEC_PER_DAY, table, note)
