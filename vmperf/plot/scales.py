"""Axis scales: limits and round ticks that enclose the data, as many as have room."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from vmperf.plot.typography import measure_height, measure_width

_DAY = 86_400
_TIME_STEPS = [
    *(unit * count for unit in (1, 60) for count in (1, 2, 5, 10, 15, 30)),
    *(3600 * count for count in (1, 2, 3, 6, 12)),
    *(_DAY * count for count in (1, 2, 7, 14, 28, 91, 182, 365, 1826, 7305)),
]
_MAX_TICKS = 11
_PADDING = 0.03  # of the axis, beyond the data, so that markers show whole


@dataclass(frozen=True)
class Scale:
    """`tick_sets` go from fine to coarse; each maps positions to labels.

    The axis covers `limits`, and the first tick set whose labels do not touch.
    """

    limits: tuple[float, float]
    tick_sets: Sequence[Mapping[float, str]]
    name: str = "linear"
    options: Mapping[str, Any] = field(default_factory=dict)
    is_date: bool = False

    @property
    def label_width(self) -> float:
        labels = {label for ticks in self.tick_sets for label in ticks.values()}
        return max(map(measure_width, labels), default=0)

    def annotate_label(self, label: str) -> str:
        return f"{label}, log scale" if label and self.name != "linear" else label

    def apply(self, axes: Axes, direction: str, length: float) -> None:
        """Set up the `x` or `y` axis of `axes`, which is `length` em long."""
        axis = axes.xaxis if direction == "x" else axes.yaxis
        if self.name != "linear":
            getattr(axes, f"set_{direction}scale")(self.name, **self.options)
        if self.is_date:
            axis.axis_date()
        transform = axis.get_transform().transform
        measure, gap = (measure_width, 0.9) if direction == "x" else (measure_height, 0.35)
        for ticks in self.tick_sets:
            limits = min([*self.limits, *ticks]), max([*self.limits, *ticks])
            scale = length / np.ptp(transform(np.array(limits)))
            distances = scale * np.diff(transform(np.array(list(ticks), float)))
            sizes = np.array([measure(label) for label in ticks.values()])
            if (distances >= (sizes[1:] + sizes[:-1]) / 2 + gap).all():
                break
        is_inverted = self.limits[0] > self.limits[1]
        getattr(axes, f"set_{direction}lim")(limits[::-1] if is_inverted else limits)
        axis.set_major_locator(FixedLocator(list(ticks)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: ticks.get(value, f"{value:g}")))
        axis.set_minor_locator(NullLocator())
        for tick in axis.get_major_ticks(len(ticks)):
            tick.label1.set_parse_math(False)  # a label such as `$x$` is text


def compute_range(*arrays: Any) -> tuple[float, float]:
    """Return the least and the greatest finite value."""
    values = np.concatenate([np.ravel(np.asarray(each, dtype=float)) for each in arrays])
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)


def make_linear_scale(
    low: float, high: float, signed: bool = False, include: Iterable[float] = (), pad: bool = True
) -> Scale:
    """Return a scale whose ticks enclose `low` and `high`. The axis also covers `include`."""
    if high - low <= 1e-9 * abs(high):
        low, high = low - 0.01 * abs(low), high + (0.01 * abs(high) or 1)
    # A value that is barely past a tick does not need the next one.
    tolerance = _PADDING * (high - low)
    bottom = low if low == 0 and not signed else low - tolerance * pad
    limits = compute_range([bottom, high + tolerance * pad, *include])
    tick_range = compute_range([low + tolerance, high - tolerance, *include])
    tick_sets = []
    for bin_count in (8, 6, 5, 4, 3, 2, 1):
        locator = MaxNLocator(bin_count, steps=[1, 2, 5, 10], min_n_ticks=1)
        ticks = np.asarray(locator.tick_values(*tick_range))
        first = min(ticks[ticks <= low + tolerance][-1], limits[0])
        last = max(ticks[ticks >= high - tolerance][0], limits[1])
        tick_sets.append(_label_numbers(ticks[(ticks >= first) & (ticks <= last)], signed))
    return Scale(limits, tick_sets)


def make_log_scale(low: float, high: float) -> Scale:
    padding = (high / low) ** _PADDING
    tick_sets = [_label_numbers(x, common_prefix=False) for x in _list_log_ticks(low, high)]
    return Scale((low / padding, high * padding), tick_sets, "log")


def make_change_scale(estimates: Any, bounds: Any, margin: float, is_percent: bool) -> Scale:
    """Return a scale that includes 0 and ±`margin`.

    It is logarithmic away from 0 if that is needed for both 3% and 3000% to show.
    """
    low, high = compute_range(estimates, bounds, 0)
    smallest = compute_range(abs(np.asarray(estimates, dtype=float)))[0]
    if not is_percent or high < max(200, 10 * smallest):
        if max(-low, high) < margin:
            low, high = -margin, margin
        return make_linear_scale(low, high, True, (-1.1 * margin, 1.1 * margin))
    negative = [-100.0, -10.0] if low < -10 else [-10.0] if low < -1 else []
    tick_sets = [
        _label_numbers([*negative[:count], 0, *ticks[skip:]], True, common_prefix=False)
        for ticks in _list_log_ticks(10, high)
        for count, skip in ((2, 0), (1, 1))
    ]
    limits = (1.2 * min(low, -margin, -1), 1.2 * high)
    return Scale(limits, tick_sets, "symlog", {"linthresh": 10, "linscale": 0.7})


def make_step_scale(steps: np.ndarray) -> Scale:
    """Return a scale for a label's sorted values, logarithmic if they grow geometrically."""
    low, high = steps[0], steps[-1]
    is_log = low > 0 and high / low >= 16 and np.median(steps) < high / 5
    padding = (high / low) ** 0.05 if is_log else 0.07 * (high - low) or 1
    tick_sets = [_label_numbers(x, common_prefix=False) for x in _list_subsets(steps, _MAX_TICKS)]
    if is_log:
        return Scale((low / padding, high * padding), tick_sets, "log")
    if len(steps) > _MAX_TICKS or len(set(np.diff(steps))) > 1:
        is_integer = (steps % 1 == 0).all()
        round_sets = [
            dict(ticks)
            for ticks in make_linear_scale(low, high).tick_sets
            if max(ticks) - min(ticks) < 1.25 * (high - low)
            and not (is_integer and any(tick % 1 for tick in ticks))
        ]
        tick_sets = [*round_sets, *tick_sets]
    return Scale((low - padding, high + padding), tick_sets)


def make_date_scale(low: float, high: float, padding: float = 0) -> Scale:
    """Return a scale between two of matplotlib's date numbers."""
    first, last = round(low * _DAY), round(high * _DAY)
    tick_sets = []
    for step in _TIME_STEPS:
        seconds = range(-(-first // step) * step, last + 1, step)
        if 1 < len(seconds) <= _MAX_TICKS:
            tick_sets.append(_label_dates(seconds, step, last - first))
    ends = sorted({first, last})
    step = _DAY if last - first > 2 * _DAY or not any(x % _DAY for x in ends) else 1
    tick_sets += [_label_dates(x, step, last - first) for x in (ends, ends[:1])]
    return Scale((low - padding, high + padding), tick_sets, is_date=True)


def make_category_scale(labels: Sequence[str]) -> Scale:
    """Return a downward scale with a unit per label."""
    subsets = _list_subsets(np.arange(len(labels)), len(labels))
    tick_sets = [{float(index): labels[index] for index in subset} for subset in subsets]
    return Scale((len(labels) - 0.5, -0.5), tick_sets)


def _list_subsets(values: np.ndarray, max_count: int) -> list[list[Any]]:
    """Return ever fewer of `values`, evenly spaced and always with the first and the last."""
    last = len(values) - 1
    strides = {math.ceil(last / count) for count in range(1, min(last, max_count - 1) + 1)}
    return [
        [*values[: last - stride // 2 : stride], values[last]] for stride in sorted(strides) or [1]
    ]


def _list_log_ticks(low: float, high: float) -> list[list[float]]:
    exponents = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    tick_sets = []
    for mantissas in ((1, 2, 5), (1, 3), (1,)):
        ticks = np.array([m * 10.0**e for e in exponents for m in mantissas])
        first = max(np.searchsorted(ticks, low, "right") - 1, 0)
        tick_sets.append(ticks[first : np.searchsorted(ticks, high) + 1])
    coarse = _list_subsets(tick_sets.pop(), _MAX_TICKS)
    return [*(list(ticks) for ticks in tick_sets if len(ticks) <= _MAX_TICKS), *coarse]


def _label_numbers(
    ticks: Iterable[float], signed: bool = False, common_prefix: bool = True
) -> dict[float, str]:
    values = [float(f"{tick:.12g}") for tick in ticks]
    largest = max(map(abs, values))

    def format_tick(value: float) -> str:
        if abs(value) < 1e-12 * largest or not value:
            return "0"
        size = largest if common_prefix else abs(value)
        prefixes = [(1e15, "", 1), (1e12, "T", 1e12), (1e9, "G", 1e9), (1e6, "M", 1e6)]
        prefixes += [(1e4 if common_prefix else 1e3, "k", 1e3), (0, "", 1)]
        prefix, unit = next(
            (prefix, unit)
            for threshold, prefix, unit in prefixes
            # A size such as 16,384 is clearer in full.
            if size >= threshold and (common_prefix or not threshold or not value % unit)
        )
        return f"{value / unit:{'+' if signed else ''},.10g}{prefix}"

    return {value: format_tick(value) for value in values}


def _label_dates(seconds: Iterable[int], step: int, duration: int) -> dict[float, str]:
    pattern = "%Y-%m-%d" if step >= _DAY else "%H:%M" if step >= 60 else "%H:%M:%S"
    if step < _DAY < duration:
        pattern = f"%m-%d {pattern}"
    return {x / _DAY: dates.num2date(x / _DAY, "UTC").strftime(pattern) for x in seconds}
