"""The time and interval of each row of a report."""

import numpy as np

from vmperf.readers.sar import dates, findings, intervals
from vmperf.readers.sar.lines import Lines, Rows
from vmperf.readers.sar.samples import Samples

_SKIPPED_READING_RATIO = 2.5
_AVERAGE_TOLERANCE = 0.1  # of the difference that a long interval makes to the mean


def compute_times(
    samples: Samples, lines: Lines, is_reading: np.ndarray, tables: list[Rows]
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each line in `is_reading`, its time in seconds since 1970 and its interval."""
    table_ids: dict[tuple[str, str], int] = {}
    table_id_by_header = np.array(
        [
            table_ids.setdefault((layout.section, layout.metrics[0]), len(table_ids))
            if layout
            else -1
            for layout, *_ in lines.headers
        ],
        np.int32,
    )
    # The rows of one sample have one time, so only the first of them is computed.
    is_continuation = np.append(False, (is_reading & lines.is_row)[:-1]) & lines.is_row
    is_continuation[1:] &= lines.clocks[1:] == lines.clocks[:-1]
    is_first = is_reading & ~is_continuation
    firsts = is_first.nonzero()[0]
    own_ids = table_id_by_header[lines.header_ids[firsts]]
    order = own_ids.argsort(kind="stable")[np.count_nonzero(own_ids < 0) :]
    readings = firsts[order]
    recordings = lines.recordings[readings].astype(np.int64)
    line_numbers = lines.tokens.line_numbers[readings]

    openers = (lines.is_header | lines.is_restart).nonzero()[0]
    first_openers = lines.recordings[openers].searchsorted(np.arange(len(lines.banners) + 1))
    start_clocks = lines.clocks[openers.take(first_openers, mode="clip")]
    timeline = intervals.compute_timeline(
        samples,
        lines.clocks[readings],
        recordings * len(table_ids) + own_ids[order],
        start_clocks[recordings],
        lines.is_header[readings],
        line_numbers,
    )
    samples.report(findings.MISSING_BANNER, line_numbers[recordings == 0][:1])
    days = dates.compute_epoch_days(samples.source, lines.banners, lines.get_locale_hints())
    positions = np.zeros(len(firsts), np.intp)
    positions[order] = np.arange(len(order))
    positions = positions[is_first.cumsum() - 1]  # of each line in `readings`
    times = np.array([0, *days])[recordings] * intervals.DAY + timeline.seconds

    # A filter for rows also removes the averages, so with them one skipped reading is sar's own.
    has_average = np.isin(recordings, lines.recordings[lines.is_average])
    is_unknown = timeline.gap_ratios > np.where(has_average, _SKIPPED_READING_RATIO, 0)
    if is_unknown.any():
        keys = recordings << 40 | timeline.seconds
        confirmed = _confirm_gaps(
            lines, tables, timeline.intervals[positions], is_unknown[positions]
        )
        is_unknown = is_unknown & ~np.isin(keys, keys[positions[confirmed]])
        samples.report(findings.MISSING_ROWS, line_numbers[is_unknown])
    seconds = np.where(is_unknown, np.nan, timeline.intervals)
    positions = timeline.sample_starts[positions]
    return times[positions], seconds[positions]


def _confirm_gaps(
    lines: Lines, tables: list[Rows], seconds: np.ndarray, follows_gap: np.ndarray
) -> list[int]:
    """Return the lines whose long interval is real: sar's own average of %idle includes it."""
    confirmed = []
    is_boundary = lines.is_average.copy()
    is_boundary[lines.get_banner_indexes()] = True
    boundaries = np.concatenate([[0], is_boundary.nonzero()[0], [len(is_boundary) - 1]])
    for layout, rows, items, values in tables:
        if layout.metrics[-1] != "%idle":
            continue
        rows, idle = rows[items == items[0]], values[-1, items == items[0]]
        for index in np.unique(boundaries[:-1].searchsorted(rows[follows_gap[rows]])).tolist():
            span = slice(*rows.searchsorted(boundaries[index - 1 : index + 1]))
            average = boundaries[index]
            if (
                lines.is_average[average]
                and lines.header_ids[average - 1] == lines.header_ids[rows[0]]
            ):
                printed = lines.tokens.numbers[lines.tokens.get_line_codes(average)[-1]]
                weighted = np.average(idle[span], weights=seconds[rows[span]])
                tolerance = _AVERAGE_TOLERANCE * abs(weighted - idle[span].mean()) + 0.01
                if abs(weighted - printed) <= tolerance:
                    confirmed += rows[span].tolist()
    return confirmed
