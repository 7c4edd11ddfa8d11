"""Figures of runs, comparisons and recordings. Each function returns a matplotlib Figure.

They all take these parameters:

ax : axes to draw on, if the figure has one panel. Its style, title and labels are kept.
title : text above the figure.
unit : such as `MiB/s` or `ms`, for the metrics that convert to it. By default, large and small
    values get a unit that suits them.
size : `(width, height)` in inches, or a width alone, to which the height then adapts.
font_size : in points; by default 9, or 8 below a width of 5 inches.
"""

from vmperf.plot.curves import scaling
from vmperf.plot.forest import changes, runs
from vmperf.plot.histories import history
from vmperf.plot.time_series import cores, timeline

__all__ = ["changes", "cores", "history", "runs", "scaling", "timeline"]
