"""A history's results as frames in the metrics' own units, indexed by the number of the series."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from vmperf.analysis.build_series import SeriesSet
from vmperf.analysis.change_points import Change
from vmperf.analysis.history_checks import SHARED_CHANGE_NOTE
from vmperf.analysis.latest_build import name_directions
from vmperf.comparison.estimates import get_cost_signs, get_margins
from vmperf.config.settings import Settings
from vmperf.core.build_dates import parse_build_dates
from vmperf.core.diagnostics import NOTE_SEPARATOR
from vmperf.core.labels import decode_categoricals, format_labels
from vmperf.core.schema import HISTORY_COLUMNS
from vmperf.errors import InputError

_GRADUAL_NOTE = "A slope fits these builds better than a step, so the change may be gradual."


def get_display_labels(series: SeriesSet, settings: Settings) -> pd.DataFrame:
    """Return each series' conditions, then `metric, unit, level, baseline, series`.

    `level` is empty without a factor, and `baseline` unless the series is a ratio.
    """
    labels, layout = decode_categoricals(series.labels), series.layout
    is_ratio = series.properties["is_ratio_series"]
    omitted = [layout.factor, "metric", "unit", *["tool"] * (labels["tool"].nunique() == 1)]
    conditions = labels.drop(columns=omitted)
    return conditions.rename(columns={x: f"label_{x}" for x in HISTORY_COLUMNS}).assign(
        metric=labels["metric"],
        unit=labels["unit"].mask(is_ratio, ""),
        level=labels[layout.factor] if settings.factor else "",
        baseline=np.where(is_ratio, str(layout.levels[0]), ""),
        series=np.where(is_ratio, "ratio", "value"),
    )


def name_series(series: SeriesSet, settings: Settings) -> pd.Series:
    """Return a name such as `kvm / host, load idle, latency` for each series."""
    labels = get_display_labels(series, settings).drop(columns=["unit", "series"])
    labels = labels[[x for x in labels if x in HISTORY_COLUMNS or labels[x].nunique(False) > 1]]
    names = []
    for row in labels.to_dict("records"):
        level = " / ".join(filter(None, [str(row.pop("level")), row.pop("baseline")]))
        metric = row.pop("metric")
        names.append(", ".join(filter(None, [level, format_labels(row), metric])))
    return pd.Series(names)


def build_series_frame(
    series: SeriesSet, changes: Sequence[Sequence[Change]], settings: Settings
) -> pd.DataFrame:
    """Return a row per series and build, with its segment between change points."""
    parts = []
    for values, found in zip(series.split_points("value"), changes, strict=True):
        segment = np.searchsorted([x.position for x in found], np.arange(len(values)), "right")
        means = [found[0].before if found else np.median(values) if len(values) else np.nan]
        means += [change.before + change.size for change in found]
        is_in_range = np.zeros(len(values), bool)
        for change in found:
            is_in_range[change.earliest : change.latest + 1] = True
        parts.append((segment + 1, np.take(means, segment), is_in_range))
    segment, mean, is_in_range = map(np.concatenate, zip(*parts, strict=True))
    points = series.points
    rows = series.properties[["scale"]].take(points["series"].to_numpy())
    dates = _parse_dates(series, settings)
    return pd.DataFrame(
        {
            "build": _get_builds(series, points["position"]),
            "build_index": points["position"].to_numpy(),
            **(
                {} if dates is None else {"build_time": dates.tz_localize(None)[points["position"]]}
            ),
            "value": _to_values(rows, points["value"]),
            "segment": segment,
            "segment_mean": _to_values(rows, mean),
            "in_change_range": is_in_range,
        },
        rows.index,
    )


def build_change_frame(
    series: SeriesSet, changes: Sequence[Sequence[Change]], settings: Settings
) -> pd.DataFrame:
    """Return a row per change."""
    records = []
    for index, positions in enumerate(series.split_points("position")):
        for change in changes[index]:
            # The cause may be in a build without a result, so the range includes those.
            earliest, latest = positions[change.earliest - 1] + 1, positions[change.latest]
            records.append((index, positions[change.position], earliest, latest, *change[3:]))
    rows = pd.DataFrame(records, columns=["index", *Change._fields]).rename(
        columns={"size": "difference"}
    )
    rows = rows.astype(dict.fromkeys(rows.columns, float) | {"index": int, "is_gradual": bool})
    rows = rows.set_index("index").join(series.properties)
    low, high = get_margins(rows, settings.margin)
    difference, half_width = rows["difference"].to_numpy(), rows["half_width"].to_numpy()
    notes = [
        NOTE_SEPARATOR.join([SHARED_CHANGE_NOTE] * is_shared + [_GRADUAL_NOTE] * is_gradual)
        for is_shared, is_gradual in zip(
            _select_shared(series, changes), rows["is_gradual"], strict=True
        )
    ]
    return pd.DataFrame(
        {
            "build": _get_builds(series, rows["position"]),
            "build_earliest": _get_builds(series, rows["earliest"]),
            "build_latest": _get_builds(series, rows["latest"]),
            "mean_before": _to_values(rows, rows["before"]),
            "mean_after": _to_values(rows, rows["before"] + difference),
            **_describe_sizes(series, rows),
            "within_margin": (low < difference - half_width) & (difference + half_width < high),
            "verdict": name_directions(rows),
            "note": pd.array(notes, dtype="str"),
        },
        rows.index,
    )


def build_latest_frame(series: SeriesSet, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the `rows` of `latest_build.add_verdicts`, which also have a `note`."""
    return pd.DataFrame(
        {
            "build": _get_builds(series, np.full(len(rows), len(series.builds) - 1)),
            "reference_from": _get_builds(series, rows["start"].fillna(-1)),
            "n_reference": rows["n_reference"],
            "mean_before": _to_values(rows, rows["mean"]),
            "mean_after": _to_values(rows, rows["latest"]),
            **_describe_sizes(series, rows),
            **{name: rows[name] for name in ("within_margin", "verdict", "note")},
        },
        rows.index,
    )


def _parse_dates(series: SeriesSet, settings: Settings) -> pd.DatetimeIndex | None:
    """Return the builds' times, unless `order` has set them aside or settled their ambiguity."""
    with suppress(InputError):
        dates = parse_build_dates(list(map(str, series.builds)), settings.dayfirst)
        if dates is not None and dates.is_monotonic_increasing:
            return dates
    return None


def _get_builds(series: SeriesSet, positions: Any) -> Any:
    builds = pd.Series(series.builds, dtype=object)
    is_integer = pd.api.types.infer_dtype(builds) == "integer"
    builds = builds.astype("Int64" if is_integer else "str")
    return builds.array.take(np.asarray(positions, int), allow_fill=True)


def _to_values(rows: pd.DataFrame, tested: Any) -> np.ndarray:
    values = np.array(tested, float)
    return np.exp(values, out=values, where=(rows["scale"] == "ratio").to_numpy())


def _describe_sizes(series: SeriesSet, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    is_ratio = (rows["scale"] == "ratio").to_numpy()
    difference, half_width = rows["difference"].to_numpy(), rows["half_width"].to_numpy()
    cost = get_cost_signs(rows) * difference
    offsets = {"": 0, "_low": -half_width, "_high": half_width}
    units = series.labels["unit"].to_numpy(dtype=object)[rows.index]
    with np.errstate(over="ignore"):
        return {
            **{
                f"change{end}": np.where(is_ratio, 100 * np.expm1(difference + x), difference + x)
                for end, x in offsets.items()
            },
            "change_unit": np.select([is_ratio, rows["scale"] == "points"], ["%", "points"], units),
            **{f"overhead{end}": 100 * np.expm1(cost + x) for end, x in offsets.items()},
            "p_adjusted": rows["p_adjusted"].to_numpy(),
        }


def _select_shared(series: SeriesSet, changes: Sequence[Sequence[Change]]) -> list[bool]:
    """Return, per change, whether the level's ratio to the baseline moved by under half as much."""
    positions, values = map(series.split_points, ("position", "value"))
    keys = series.properties[["group", "level", "is_ratio_series"]].to_numpy(int).tolist()
    ratios = {(group, level): x for x, (group, level, is_ratio) in enumerate(keys) if is_ratio}
    is_shared = []
    for index, (group, level, _) in enumerate(keys):
        ratio = ratios.get((group, level), index)
        builds = positions[index][[change.position for change in changes[index]]]
        segments = np.split(values[ratio], np.searchsorted(positions[ratio], builds))
        medians = [np.median(segment) if len(segment) else np.nan for segment in segments]
        is_shared += [
            ratio != index and bool(abs(step) < abs(change.size) / 2)
            for step, change in zip(np.diff(medians), changes[index], strict=True)
        ]
    return is_shared
