"""Keep memory bounded: past a budget, a file's samples are averaged, dropped and read on demand."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vmperf.config.settings import Settings
from vmperf.errors import InputError
from vmperf.readers import InputFile, ReadResult, read_files
from vmperf.readers.assemble import Part, assemble
from vmperf.readers.tool import CodedColumn, ColumnMapping, Columns, ColumnsByTool
from vmperf.runs.samples import Samples, split_series
from vmperf.runs.time_series import Trim, average_series

MAX_RESIDENT_SAMPLES = 500_000  # about 20 MB
_LARGE_FILE_BYTES = 2**20


@dataclass(frozen=True)
class DeferredFile:
    """A file of which the measurements have only the first row of each series."""

    path: str  # absolute, since the working directory may change
    means: np.ndarray  # of each series, under the `trim` with which it was read


class SampleLoader:
    """Reads a study's files, and again those in `deferred`. It caches one file's samples."""

    def __init__(self, files: Sequence[InputFile], settings: Settings) -> None:
        self.deferred: dict[str, DeferredFile] = {}  # by source
        self._files = files
        self._options, self._trim = settings.read_options, settings.trim
        self._resident_count = 0
        self._hashes: dict[str, str] = {}
        self._cache: dict[str, Samples] = {}

    def read_files(self) -> ReadResult:
        """Return the result of `readers.read_files`, with a row per series of deferred files."""
        result = read_files(self._files, self._options, reduce_results=self._reduce_results)
        self._hashes = {source: result.files[source].sha256 for source in self.deferred}
        return result

    def load_samples(self, source: str) -> Samples:
        """Return a deferred file's samples. Raises InputError if it is not the file it was."""
        if source not in self._cache:
            self._cache.clear()
            file = InputFile(self.deferred[source].path, source, is_explicit=True)
            message = f"{source}: changed or removed since the study was loaded. Load it again."
            try:
                result = read_files([file], self._options)
            except InputError as error:
                raise InputError(message) from error
            if result.files[source].sha256 != self._hashes[source]:
                raise InputError(message)
            self._cache[source] = split_series(result.measurements)
        return self._cache[source]

    def average_file(self, source: str, trim: Trim) -> np.ndarray:
        """Return `average_series` of a deferred file, which is read only for another `trim`."""
        if trim == self._trim:
            return self.deferred[source].means
        return average_series(self.load_samples(source), trim)

    def _reduce_results(self, file: InputFile, results: ColumnsByTool) -> ColumnsByTool:
        sample_count = sum(len(columns.get("time", ())) for columns in results.values())
        if not sample_count:
            return results
        if self._resident_count + sample_count <= MAX_RESIDENT_SAMPLES:
            self._resident_count += sample_count
            return results
        if not os.path.isfile(path := os.path.realpath(file.path)):  # a pipe can be read only once
            return results
        samples = split_series(assemble([Part(file.name, *item) for item in results.items()]))
        self.deferred[file.name] = DeferredFile(path, average_series(samples, self._trim))
        if file == self._last_large_file:
            self._cache[file.name] = samples
        indexes = samples.series.index.to_numpy()
        reduced = dict(results)
        for tool, columns in results.items():
            row_count = len(columns["value"])
            if "time" in columns:
                reduced[tool] = _take_rows(columns, indexes[indexes < row_count])
            indexes = indexes[indexes >= row_count] - row_count
        return reduced

    @cached_property
    def _last_large_file(self) -> InputFile | None:
        """Its samples can stay cached without adding to the peak memory of reading another."""
        regular = (file for file in reversed(self._files) if os.path.isfile(file.path))
        return next((x for x in regular if os.path.getsize(x.path) > _LARGE_FILE_BYTES), None)


def _take_rows(columns: ColumnMapping, indexes: np.ndarray) -> Columns:
    taken: Columns = {}
    for name, column in columns.items():
        if isinstance(column, CodedColumn):
            taken[name] = column._replace(codes=column.codes[indexes])
        else:
            taken[name] = [column[x] for x in indexes] if type(column) is list else column[indexes]
    return taken
