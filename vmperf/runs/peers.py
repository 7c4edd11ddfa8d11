"""Faults that a tool does not mark, and that show only against other results."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd

from vmperf.config.settings import Settings
from vmperf.core.diagnostics import FAILED_RUN, Diagnostic
from vmperf.core.grouping import compute_maxima, count_distinct, get_first_rows, get_group_ids
from vmperf.core.matching import make_diagnostics
from vmperf.readers import FileMetadata
from vmperf.readers.tool import (
    DECIMAL_COUNT,
    ELAPSED_SECONDS,
    IS_UNTERMINATED,
    MAX_STALL_RATIO,
    MIN_STALL_RATIO,
    ROW_FACTS,
)
from vmperf.runs.layout import STREAM, Layout, get_metric_properties

_MIN_ELAPSED_FRACTION = 0.8
_ELAPSED_ROUNDING_SECONDS = 0.05  # iperf 2.0 prints one decimal
_WORK_TOLERANCE = 0.1
_TRUNCATION_RATIO = 5  # a lost integer digit divides a value by 10
_MARGIN_FRACTION = 0.95  # the default margin


def add_row_facts(rows: pd.DataFrame, files: Mapping[str, FileMetadata]) -> pd.DataFrame:
    """Add a column for each of `ROW_FACTS` in `files`. `rows` must be complete and in order."""
    if not any(file.row_facts for file in files.values()):
        return rows
    ids = get_group_ids(rows, ["source", "tool"])
    pairs = rows[["source", "tool"]].take(get_first_rows(ids)).to_numpy(dtype=object)
    order, stops = np.argsort(ids, kind="stable"), np.bincount(ids).cumsum().tolist()
    columns: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(rows), np.nan))
    for (source, tool), start, stop in zip(pairs, [0, *stops], stops, strict=False):
        for (owner, name), numbers in files[source].row_facts.items() if source in files else ():
            # A frame in another level may repeat the source.
            if owner == tool and len(numbers) == stop - start:
                columns[name][order[start:stop]] = numbers
    return rows.assign(**columns)


def check_against_peers(
    rows: pd.DataFrame, layout: Layout, settings: Settings, diagnostics: list[Diagnostic]
) -> pd.DataFrame:
    """Return `rows` without the failed results, and without the columns of `add_row_facts`."""

    def drop_failed(is_failed: np.ndarray, message: str) -> pd.DataFrame:
        columns = ["source", *layout.cell, "run", "member"]
        diagnostics.extend(
            make_diagnostics(rows[is_failed], columns, FAILED_RUN, "incomplete", message)
        )
        return rows[~is_failed]

    if ELAPSED_SECONDS in rows and len(rows):
        rows = drop_failed(
            _select_interrupted(rows, layout, settings),
            f"a run took under {_MIN_ELAPSED_FRACTION:.0%} of the time of its repeats or of the "
            "previous build, so it is left out as interrupted.",
        )
    if IS_UNTERMINATED in rows and (rows[IS_UNTERMINATED] == 1).any():
        rows = drop_failed(
            _select_truncated(rows, layout),
            "the file ends in a value that has fewer digits than its repeats, so it may be "
            "truncated. If it is complete, add a line terminator.",
        )
    if MIN_STALL_RATIO in rows and len(rows):
        diagnostics += _find_stalled_clients(rows, layout)
    return rows.drop(columns=list(ROW_FACTS), errors="ignore")


def _select_interrupted(rows: pd.DataFrame, layout: Layout, settings: Settings) -> np.ndarray:
    """Return a mask of the results that are shorter than the median one of their cell."""
    keys = [*layout.cell, "options", "member", STREAM]
    cell, described = get_group_ids(rows, keys), get_group_ids(rows, [*keys, *layout.describe])
    result = get_group_ids(rows, ["source", "repeat"], described)
    first = get_first_rows(result)
    is_rate = (get_metric_properties(rows, settings)["members"] == "sum").to_numpy()
    rate = compute_maxima(result, np.where(is_rate, rows["value"], 0))
    # netperf's selectors may include no rate. The mean latency is proportional to its inverse.
    latency = compute_maxima(result, np.where(rows["metric"] == "latency", rows["value"], 0))
    np.divide(1, latency, out=rate, where=(rate == 0) & (latency > 0))
    elapsed, cell = rows[ELAPSED_SECONDS].to_numpy()[first], cell[first]
    elapsed = np.where(elapsed > 0, elapsed, np.nan)  # netperf prints -1 for not measured
    median, described = _find_median_indexes(cell, elapsed), described[first]
    # A describing label may give the duration, or be unique to each run, as a date is.
    has_peer = np.bincount(described)[described] > 1
    described_median = _find_median_indexes(described, elapsed)[described]
    references = [np.where(has_peer, described_median, median[cell])]
    if label := layout.history:
        cells = rows.take(first[median])
        series = get_group_ids(cells, [x for x in keys if x != label])
        order = np.argsort(pd.Index(layout.order[label]).get_indexer(pd.Index(cells[label])))
        ordered = pd.Series(median).take(order)
        previous = ordered.groupby(series[order]).shift().fillna(ordered)
        references.append(previous.sort_index().to_numpy(dtype=int)[cell])
    is_short = np.zeros(len(first), bool)
    for reference in references:
        # With a fixed count of bytes or transactions, a faster run is shorter for the same work.
        work = (elapsed * rate)[reference]
        tolerance = _WORK_TOLERANCE * work + _ELAPSED_ROUNDING_SECONDS * (rate + rate[reference])
        is_same_work = (abs(elapsed * rate - work) <= tolerance) & (rate > 0)
        is_short |= (elapsed < _MIN_ELAPSED_FRACTION * elapsed[reference]) & ~is_same_work
    return is_short[result]


def _find_median_indexes(ids: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the index of each group's upper median, ignoring NaN."""
    counts = np.bincount(ids)
    known_counts = np.bincount(ids, ~np.isnan(values)).astype(int)
    return np.lexsort((values, ids))[counts.cumsum() - counts + known_counts // 2]


def _select_truncated(rows: pd.DataFrame, layout: Layout) -> np.ndarray:
    """Return a mask of the results whose last value lacks digits. `printf` output alone is fine."""
    series = get_group_ids(rows, [x for x in (*layout.cell, "metric") if x != layout.history])
    is_unterminated = (rows[IS_UNTERMINATED] == 1).to_numpy()

    def compute_peer_minima(name: str) -> np.ndarray:
        """Return the minimum of the terminated values, or without any, the second smallest."""
        column = rows[name]
        second = column.where(column.groupby(series).rank("first") == 2)
        minima = column.mask(is_unterminated).groupby(series).transform("min")
        return minima.fillna(second.groupby(series).transform("min")).to_numpy()

    values, minima = rows["value"].to_numpy(), compute_peer_minima("value")
    has_terminated_peer_file = (
        count_distinct(rows, series, ["source"]) > np.bincount(series, is_unterminated)[series]
    )
    lacks_decimals = (rows[DECIMAL_COUNT].to_numpy() < compute_peer_minima(DECIMAL_COUNT)) & (
        has_terminated_peer_file | (values < _MARGIN_FRACTION * minima)
    )
    lacks_integer_digits = (values > 0) & (_TRUNCATION_RATIO * values < minima)
    result = get_group_ids(rows, [*layout.cell, "source", "repeat"])
    return np.isin(result, result[is_unterminated & (lacks_decimals | lacks_integer_digits)])


def _find_stalled_clients(rows: pd.DataFrame, layout: Layout) -> list[Diagnostic]:
    """Report the cells whose wall-clock time exceeds the baseline's by more than rates explain."""
    cell, condition = get_group_ids(rows, layout.cell), get_group_ids(rows, layout.row)
    baseline = rows[MAX_STALL_RATIO].where(rows[layout.factor] == layout.levels[0])
    limit = baseline.groupby(condition).transform("mean") / _MARGIN_FRACTION
    is_stalled = rows[MIN_STALL_RATIO].groupby(cell).transform("mean") > limit
    message = (
        "The measured time is over 5% longer than the baseline's at equal throughput, so the "
        "client stalled. Use an export with the time in ms, which gives wall_clock_rate."
    )
    return make_diagnostics(rows[is_stalled], layout.cell, "stalled_client", "incomplete", message)
