"""A study's labelled measurements, whether they are in memory or in deferred files."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from vmperf.core.diagnostics import Diagnostic
from vmperf.core.grouping import get_first_rows, get_group_ids
from vmperf.runs import time_series
from vmperf.runs.layout import IS_RECORDING
from vmperf.runs.samples import Samples, has_samples, split_series
from vmperf.runs.time_series import RECORDING_COLUMNS, Trim
from vmperf.study.deferred_files import SampleLoader


class _Block(NamedTuple):
    """Consecutive `rows` of the table, and their `series`. `source` names a deferred file."""

    rows: slice
    series: slice
    source: str | None


class MeasurementStore:
    """`table` has every measurement, but only a row per series of the files that `loader` defers.

    Selections are masks over `series`, so that no file is read for rows that are not needed.
    """

    def __init__(self, table: pd.DataFrame, loader: SampleLoader | None = None) -> None:
        self._table, self._loader = table, loader

    @cached_property
    def _samples(self) -> Samples:
        return split_series(self._table)

    @cached_property
    def series(self) -> pd.DataFrame:
        """A row per result, and the first sample of each series of a recording."""
        return self._samples.series.reset_index(drop=True)

    def average_recordings(self, trim: Trim) -> tuple[pd.DataFrame, list[Diagnostic]]:
        """Return `series` with their means over time, and the recordings that `trim` empties."""
        if not has_samples(self.series):
            return self.series.assign(**{IS_RECORDING: False}), []
        means = time_series.average_series(self._samples, trim)
        for block in self._blocks:
            if self._loader and block.source:
                means[block.series] = self._loader.average_file(block.source, trim)
        return time_series.make_mean_rows(self.series, means)

    def load_measurements(self, is_selected: np.ndarray) -> pd.DataFrame:
        """Return every measurement of the selected `series`."""
        if not has_samples(self.series) or not is_selected.any():
            return self.series[is_selected].reset_index(drop=True)
        frames = []
        for block in self._blocks:
            if (mask := is_selected[block.series]).any():
                samples = self._load_block(block, self.series)
                frames.append(samples.select_rows(samples.select_series(mask)).to_frame())
        return pd.concat(frames, ignore_index=True).astype(self.series.dtypes)

    def iterate_recordings(self, is_selected: np.ndarray, trim: Trim) -> Iterator[pd.DataFrame]:
        """Yield the trimmed samples of the selected `series`, a frame per recording."""
        # Categories take a byte per sample, where integers take nine.
        integers = self.series.select_dtypes("Int64").columns
        labels = self.series.astype(dict.fromkeys(integers, pd.CategoricalDtype(ordered=True)))
        for block in self._blocks:
            if (mask := is_selected[block.series]).any():
                yield from _split_recordings(self._load_block(block, labels), mask, trim)

    def _load_block(self, block: _Block, labels: pd.DataFrame) -> Samples:
        if self._loader and block.source:
            samples = self._loader.load_samples(block.source)
        else:
            samples = self._samples.slice_rows(block.rows)
            samples = samples._replace(ids=samples.ids - block.series.start)
        return samples._replace(series=labels.iloc[block.series])

    @cached_property
    def _blocks(self) -> list[_Block]:
        """A block for each deferred file, and one for the rows between two of them."""
        deferred = self._loader.deferred if self._loader else {}
        sources, ids = self._table["source"], self._samples.ids
        starts: dict[int, str | None] = {0: None}
        for start in get_first_rows(get_group_ids(self._table, ["source"])) if deferred else ():
            if (source := sources.iloc[start]) in deferred:
                starts |= {start: source, start + len(deferred[source].means): None}
        stops = [*list(starts)[1:], len(ids)]
        return [
            _Block(rows, slice(int(ids[rows].min()), int(ids[rows].max()) + 1), source)
            for (start, source), stop in zip(starts.items(), stops, strict=True)
            if len(ids[rows := slice(start, stop)])
        ]


def _split_recordings(
    samples: Samples, is_selected: np.ndarray, trim: Trim
) -> Iterator[pd.DataFrame]:
    samples = time_series.trim_recordings(samples, trim)
    if not is_selected.all():
        samples = samples.select_rows(samples.select_series(is_selected))
    recording = get_group_ids(samples.series, RECORDING_COLUMNS)
    if len(samples.ids) and len(np.unique(recording[is_selected])) == 1:
        yield samples.to_frame()
        return
    for _, columns in samples.columns.assign(id=samples.ids).groupby(recording[samples.ids]):
        ids, indexes = pd.factorize(columns.pop("id").to_numpy())
        yield Samples(samples.series.take(indexes), ids, columns).to_frame()
