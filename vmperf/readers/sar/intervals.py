"""Dates and intervals from times of day: only the banner of a report has a date."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from vmperf.readers.sar import findings
from vmperf.readers.sar.samples import Samples
from vmperf.readers.sar.tokenizer import PM

HOUR = 3600
DAY = 24 * HOUR
_GAP_RATIO = 1.5  # one missing row doubles an interval
_CERTAIN_GAP_RATIO = 10


class Timeline(NamedTuple):
    """For each line: seconds since the recording's first midnight, and since the last reading."""

    seconds: np.ndarray
    intervals: np.ndarray
    gap_ratios: np.ndarray  # where rows seem to be missing, the interval over the usual one; else 0
    sample_starts: np.ndarray  # the index of the first line of the same sample


def convert_to_24_hours(clocks: np.ndarray, half_days: np.ndarray) -> np.ndarray:
    """Return seconds since midnight. `half_days` has the AM or PM flag of each time."""
    is_12_hour = (half_days > 0) & (clocks >= 0) & (clocks < 13 * HOUR)
    if not is_12_hour.any():
        return clocks
    offsets = (half_days == PM) * np.int32(12 * HOUR)
    return np.where(is_12_hour, clocks % (12 * HOUR) + offsets, clocks)


def compute_timeline(
    samples: Samples,
    clocks: np.ndarray,
    series: np.ndarray,
    start_clocks: np.ndarray,
    is_header: np.ndarray,
    lines: np.ndarray,
) -> Timeline:
    """Unwrap midnight, and derive each interval from the previous reading.

    The lines come grouped by `series`: one table of one recording, starting with a header. Time
    is continuous only within a series, since each table of a replayed file restarts on the first
    day. `start_clocks` has the first clock time of each line's recording.
    """
    is_first = np.append(True, series[1:] != series[:-1])
    steps = clocks - start_clocks
    np.subtract(clocks[1:], clocks[:-1], out=steps[1:], where=~is_first[1:])

    # Up to an hour back is the end of daylight saving time, or a corrected clock.
    is_next_day = steps < -HOUR
    steps[is_next_day] += DAY
    days = is_next_day.cumsum()
    days -= np.maximum.accumulate((days - is_next_day) * is_first)
    samples.report(findings.ASSUMED_NEXT_DAY, lines[is_next_day & (steps > DAY // 2)])
    samples.report(findings.CLOCK_SET_BACK, lines[(steps < 0) & ~is_first])

    # A header has the time of the reading before its first row, so no interval spans a restart.
    intervals = np.where(is_header | (steps <= 0), np.nan, steps).astype(np.float32)
    rows = ((steps > 0) & ~is_header).nonzero()[0]
    is_skipped = _find_skipped_hours(steps[rows], clocks[rows], series[rows])
    intervals[rows[is_skipped]] = np.nan
    samples.report(findings.SKIPPED_HOUR, lines[rows[is_skipped]])

    rows = rows[~is_skipped]
    gap_ratios = np.zeros(len(steps))
    gap_ratios[rows] = _compute_gap_ratios(steps[rows], series[rows])
    # A header with the previous row's time, as in live output, proves that no row is missing.
    is_proven = is_header[rows - 1] & ~is_first[rows - 1] & (steps[rows - 1] == 0)
    gap_ratios[rows[is_proven]] = 0
    sample_starts = np.maximum.accumulate(np.arange(len(steps)) * (is_header | (steps != 0)))
    return Timeline(clocks + days * DAY, intervals, gap_ratios, sample_starts)


def _find_skipped_hours(steps: np.ndarray, clocks: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Return which samples at night seem just an hour longer than the previous or next one."""
    changes = np.where(series[1:] == series[:-1], steps[1:] - steps[:-1], 0)
    is_longer = np.zeros(len(steps), bool)
    is_longer[1:] = abs(changes - HOUR) <= 2
    is_longer[:-1] |= abs(changes + HOUR) <= 2
    return is_longer & (steps > HOUR) & (clocks >= HOUR) & (clocks - steps <= 3 * HOUR)


def _compute_gap_ratios(steps: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Return the ratio to its series' usual step for each isolated long step, and 0 for others.

    Equal long steps in a row are a schedule, such as hourly samples at night.
    """
    # Clock times are whole seconds, so a step can be 1 s too long.
    if not len(steps) or steps.max() <= _GAP_RATIO * steps.min() + 1:
        return np.zeros(len(steps))
    usual = pd.Series(steps).groupby(series).transform("quantile", 0.5, "lower").to_numpy()
    usual_count = pd.Series(abs(steps - usual) <= 1).groupby(series).transform("sum").to_numpy()
    is_long = steps > np.where(usual_count > 1, _GAP_RATIO, _CERTAIN_GAP_RATIO) * usual + 1
    is_like_next = (series[1:] == series[:-1]) & (abs(np.diff(steps)) <= 2)
    is_isolated = ~np.append(is_like_next, False) & ~np.append(False, is_like_next)
    return steps / usual * (is_long & is_isolated)
