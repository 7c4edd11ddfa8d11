"""Colors, markers and legend entries."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from vmperf.core.schema import SIGNIFICANT_VERDICTS, FrameSchema
from vmperf.formats.images import use_drawing_style

Style = dict[str, Any]
P = ParamSpec("P")

BASELINE_COLOR = "#555555"
MARGIN_COLOR = "#e6eef0"
# Okabe and Ito's colors, then some of Paul Tol's.
_COLORS = [
    *(BASELINE_COLOR, "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#882255", "#999933", "#332288", "#44AA99"),
]
_MARKERS = "os^DvPX<>p"
_RC_PARAMS: dict[Any, Any] = {
    "axes.titlesize": "medium",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "lines.markersize": 4.5,
}
_OUTCOME_STYLES: dict[str, Style] = {
    "significant": {},
    "not significant": {"markerfacecolor": "white"},
    "not tested": {"markerfacecolor": "#cccccc"},
    "invalid": {"marker": "x"},
}


def apply_style(draw_figure: Callable[P, Figure]) -> Callable[P, Figure]:
    """Decorate a plotting function, which then uses vmperf's style unless it is given axes."""

    @functools.wraps(draw_figure)
    def draw_in_style(*arguments: P.args, **options: P.kwargs) -> Figure:
        if any(isinstance(each, Axes) for each in (*arguments, options.get("ax"))):
            with mpl.rc_context({"text.parse_math": False}):
                return draw_figure(*arguments, **options)
        with use_drawing_style(), mpl.rc_context(_RC_PARAMS):
            return draw_figure(*arguments, **options)

    return draw_in_style


def get_series_style(index: int) -> Style:
    """Return a color, and a marker for readers who cannot tell it from the next."""
    cycle = mpl.rcParams["axes.prop_cycle"]
    is_custom = cycle != mpl.rcParamsDefault["axes.prop_cycle"]
    colors = cycle.by_key().get("color", _COLORS) if is_custom else _COLORS
    return {"color": colors[index % len(colors)], "marker": _MARKERS[index % len(_MARKERS)]}


def get_level_styles(schema: FrameSchema, levels: Iterable[Any]) -> dict[Any, Style]:
    """Return a style per level, in the study's order, so that it is equal in every figure."""
    ordered = dict.fromkeys([*schema.levels, *levels])
    return {level: get_series_style(index) for index, level in enumerate(ordered)}


def make_legend_entry(label: str, **style: Any) -> Artist:
    entry = Line2D([], [], **style)
    entry.set_label(label)
    return entry


def _classify_outcomes(rows: pd.DataFrame) -> np.ndarray:
    verdicts = rows["verdict"]
    cases = {
        "significant": verdicts.isin(SIGNIFICANT_VERDICTS),
        "invalid": verdicts == "invalid",
        "not tested": rows["p_value"].isna(),
    }
    return np.select(list(cases.values()), list(cases), "not significant")


def draw_estimates(axes: Axes, x: Any, y: Any, rows: pd.DataFrame, style: Style) -> None:
    """Draw a marker per row of a comparison, filled only if its verdict is significant."""
    outcomes = _classify_outcomes(rows)
    for outcome, outcome_style in _OUTCOME_STYLES.items():
        if (mask := outcomes == outcome).any():
            points = np.asarray(x)[mask], np.asarray(y)[mask]
            axes.plot(*points, linestyle="", zorder=3, **style | outcome_style)


def make_outcome_legend(rows: pd.DataFrame) -> list[Artist]:
    present = set(_classify_outcomes(rows))
    base = {"color": mpl.rcParams["text.color"], "marker": "o", "linestyle": ""}
    return [
        make_legend_entry(outcome, **base | style)
        for outcome, style in _OUTCOME_STYLES.items()
        if outcome in present
    ]
