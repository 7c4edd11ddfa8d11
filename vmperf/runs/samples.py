"""Measurements in normalized form: labels once per series, and a series index per sample."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from vmperf.core.grouping import get_first_rows, get_group_ids
from vmperf.core.threads import map_in_threads

_Result = TypeVar("_Result")
SAMPLE_COLUMNS = ["time", "interval_s", "value"]
# Temporary arrays of this length add little to the peak memory.
_CHUNK_ROWS = 2**19


class Samples(NamedTuple):
    """`series` has the first row of each series. A result without a time is a series of its own.

    `ids` and `columns` have a row per measurement: its index in `series`, and `SAMPLE_COLUMNS`.
    """

    series: pd.DataFrame
    ids: np.ndarray
    columns: pd.DataFrame

    def get_times(self) -> np.ndarray:
        return np.asarray(self.columns["time"].values)  # `to_numpy` boxes times with a zone

    def slice_rows(self, rows: slice) -> "Samples":
        return Samples(self.series, self.ids[rows], self.columns.iloc[rows])

    def select_rows(self, mask: np.ndarray) -> "Samples":
        if mask.all():
            return self
        columns = {name: column.array[mask] for name, column in self.columns.items()}
        return Samples(self.series, self.ids[mask], pd.DataFrame(columns, copy=False))

    def split_chunks(self) -> list["Samples"]:
        return [self.slice_rows(rows) for rows in list_chunks(len(self.ids))]

    def map_chunks(
        self, function: Callable[["Samples"], _Result], mask: np.ndarray | None = None
    ) -> list[_Result]:
        """Return `function` of each chunk of the rows in `mask`, by default all."""

        def apply(rows: slice) -> _Result:
            chunk = self.slice_rows(rows)
            return function(chunk if mask is None else chunk.select_rows(mask[rows]))

        return _map_chunks(apply, len(self.ids))

    def compute_mask(self, predicate: Callable[["Samples"], np.ndarray]) -> np.ndarray:
        """Return `predicate(self)`, evaluated in chunks."""
        mask = np.empty(len(self.ids), bool)
        _map_chunks(lambda x: np.copyto(mask[x], predicate(self.slice_rows(x))), len(mask))
        return mask

    def select_series(self, is_selected: np.ndarray) -> np.ndarray:
        """Return a mask of the rows, given one of the series."""
        return self.compute_mask(lambda chunk: is_selected.take(chunk.ids))

    def to_frame(self) -> pd.DataFrame:
        """Return the measurements, with the columns of `series`."""
        columns = {
            name: self.columns[name].reset_index(drop=True)
            if name in self.columns
            else self._expand_label(label.array)
            for name, label in self.series.items()
        }
        return pd.DataFrame(columns, copy=False)

    def _expand_label(self, label: Any) -> Any:
        if not isinstance(label, pd.Categorical):
            is_constant = len(label.unique()) == 1
            return label[:1].repeat(len(self.ids)) if is_constant else label.take(self.ids)
        codes = np.zeros(len(self.ids), label.codes.dtype)  # takes no memory until it is written
        if label.codes.any():
            _map_chunks(lambda x: np.copyto(codes[x], label.codes.take(self.ids[x])), len(codes))
        return pd.Categorical.from_codes(codes, dtype=label.dtype, validate=False)


def list_chunks(row_count: int) -> list[slice]:
    return [slice(start, start + _CHUNK_ROWS) for start in range(0, row_count or 1, _CHUNK_ROWS)]


def _map_chunks(function: Callable[[slice], _Result], row_count: int) -> list[_Result]:
    return list(map_in_threads(function, list_chunks(row_count), row_count))


def has_samples(measurements: pd.DataFrame) -> bool:
    return "time" in measurements and measurements["time"].dtype.kind == "M"


def split_series(measurements: pd.DataFrame) -> Samples:
    """Return `measurements` in normalized form. `series` is indexed by position in them."""
    measurements = measurements.reset_index(drop=True)
    columns = measurements[[name for name in SAMPLE_COLUMNS if name in measurements]]
    if not has_samples(measurements):
        return Samples(measurements, np.arange(len(measurements)), columns)
    chunks = _map_chunks(lambda rows: _find_series(measurements.iloc[rows]), len(measurements))
    # A series that spans chunks has a candidate in each.
    series, series_ids = _find_series(pd.concat([candidates for candidates, _ in chunks]))
    ids = np.empty(len(measurements), series_ids.dtype)
    for rows in list_chunks(len(ids)):
        candidates, candidate_ids = chunks.pop(0)
        ids[rows] = series_ids.take(candidate_ids)
        series_ids = series_ids[len(candidates) :]
    return Samples(series, ids, columns)


def _find_series(rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the first row of each series, and each row's index among those."""
    is_result = rows["time"].isna().to_numpy()
    result_numbers = np.cumsum(is_result) * is_result if is_result.any() else None
    ids = get_group_ids(rows, [x for x in rows.columns if x not in SAMPLE_COLUMNS], result_numbers)
    first = get_first_rows(ids)
    return rows.take(first), ids.astype(np.min_scalar_type(len(first)))
