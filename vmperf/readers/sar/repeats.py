"""Number the recordings of each section, counting samples that were printed twice once."""

from collections.abc import Iterator
from itertools import count

import numpy as np
import pandas as pd

from vmperf.readers.sar import findings
from vmperf.readers.sar.samples import Samples, Table

# Beyond this many conflicting recordings of one host and time, finding duplicates would be slow.
_MAX_CONFLICTING_RECORDINGS = 16


def number_repeats(samples: Samples) -> dict[str, np.ndarray]:
    """Return, by section, the repeat of each recording. Duplicate values become NaN."""
    by_section: dict[str, list[Table]] = {}
    for table in samples.tables:
        by_section.setdefault(table.section, []).append(table)
    return {
        name: _Section(samples, tables).compute_repeats() for name, tables in by_section.items()
    }


class _Section:
    """The rows of all the tables of one section, concatenated."""

    def __init__(self, samples: Samples, tables: list[Table]) -> None:
        self.samples = samples
        self.tables = tables
        self.recordings = np.concatenate([table.recordings for table in tables])
        self.items = np.concatenate([table.items for table in tables])
        self.lines = np.concatenate([table.lines for table in tables])
        self.times = np.concatenate([table.times for table in tables])
        self.times -= self.times.min()

    def compute_repeats(self) -> np.ndarray:
        is_present = np.bincount(self.recordings, minlength=len(self.samples.hosts)) > 0
        originals = np.arange(len(is_present))
        if np.count_nonzero(is_present) > 1:
            originals = self._find_originals()
        self._drop_duplicates(self._get_cell_ids(originals))
        return (is_present & (originals == np.arange(len(is_present)))).cumsum()[originals]

    def _find_originals(self) -> np.ndarray:
        """Return, for each recording, the first with equal samples of the same host and times."""
        machines = pd.factorize(np.array(self.samples.hosts, dtype=object))[0]
        for attempt in count(1):
            earliest = _get_group_minimum(self.recordings, self._get_time_ids(machines))
            is_overlapping = earliest != self.recordings
            if not is_overlapping.any() or not len(
                conflicts := self._find_conflicts(self._get_cell_ids(machines))
            ):
                break
            self.samples.report(findings.OVERLAPPING_RECORDINGS, self.lines[conflicts[:1]])
            # Treat them as another machine's recordings, among which there may be duplicates.
            others = np.unique(self.recordings[conflicts])
            partitions = machines[others] if attempt < _MAX_CONFLICTING_RECORDINGS else others
            machines[others] = machines.max() + 1 + pd.factorize(partitions)[0]
        originals = np.arange(len(machines))
        np.minimum.at(originals, self.recordings[is_overlapping], earliest[is_overlapping])
        while (originals[originals] != originals).any():
            originals = originals[originals]
        return originals

    def _get_time_ids(self, groups: np.ndarray) -> np.ndarray:
        """Return an id for each row, shared by rows of the same time and group of recordings."""
        return groups[self.recordings] * (self.times.max() + 1) + self.times

    def _get_cell_ids(self, groups: np.ndarray) -> np.ndarray:
        time_ids = self._get_time_ids(groups)
        if time_ids.max() >= 2**31:  # leaves room for the item
            time_ids = pd.factorize(time_ids)[0]
        return time_ids * len(self.samples.items) + self.items

    def _find_conflicts(self, cell_ids: np.ndarray) -> np.ndarray:
        """Return the rows whose value is_conflict from an earlier recording's."""
        is_conflict = np.zeros(len(cell_ids), bool)
        for metric, rows, first_rows, is_unequal in self._find_duplicates(cell_ids):
            if metric != "%nice":  # the same sample has two, with -u and with -u ALL
                is_conflict[
                    rows[is_unequal & (self.recordings[rows] != self.recordings[first_rows])]
                ] = 1
        return is_conflict.nonzero()[0]

    def _drop_duplicates(self, cell_ids: np.ndarray) -> None:
        for metric, rows, _, is_unequal in self._find_duplicates(cell_ids):
            self.samples.report(findings.CONFLICTING_VALUE, self.lines[rows[is_unequal]])
            is_duplicate = np.zeros(len(cell_ids), bool)
            is_duplicate[rows] = True
            for values, span in self._get_columns(metric):
                values[is_duplicate[span]] = np.nan

    def _find_duplicates(
        self, cell_ids: np.ndarray
    ) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
        """Yield by metric: rows that duplicate a cell, their originals, and whether they differ."""
        ordered = np.sort(cell_ids, kind="stable")
        if (ordered[1:] != ordered[:-1]).all():
            return
        in_file_order = np.lexsort((self.lines, self.recordings))
        for metric in dict.fromkeys(name for table in self.tables for name in table.metrics):
            values = np.full(len(cell_ids), np.nan)
            for column, span in self._get_columns(metric):
                values[span] = column
            rows = in_file_order[~np.isnan(values[in_file_order])]
            first_rows = rows[_get_group_minimum(np.arange(len(rows)), cell_ids[rows])]
            rows, first_rows = rows[rows != first_rows], first_rows[rows != first_rows]
            yield metric, rows, first_rows, values[rows] != values[first_rows]

    def _get_columns(self, metric: str) -> Iterator[tuple[np.ndarray, slice]]:
        start = 0
        for table in self.tables:
            if metric in table.metrics:
                yield table.get_column(metric), slice(start, start + len(table.times))
            start += len(table.times)


def _get_group_minimum(numbers: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return, for each number, the minimum of its group."""
    groups = pd.factorize(groups)[0]
    minimums = np.full(len(numbers), np.iinfo(numbers.dtype).max, numbers.dtype)
    np.minimum.at(minimums, groups, numbers)
    return minimums[groups]
