"""Remove the samples that cannot be true."""

import numpy as np

from vmperf.readers.sar import findings
from vmperf.readers.sar.layouts import get_unit
from vmperf.readers.sar.samples import Samples, Table

_MAX_CPU_PERCENT = 101  # allows for rounding, and for one tick in a sample of 1 s
_MAX_TIME_PERCENT = 120  # a saturated disk shows up to about 110, from delayed accounting
_SIGNED_SECTIONS = ("memory_pages", "fan", "temperature", "voltage", "battery")
# Above these, a counter has wrapped: 2**32 events in a second, or 2**64 bytes in a day.
_MAX_BY_UNIT = {"1/s": 1e9, "KiB/s": 1e10, "sectors/s": 1e10, "B/s": 1e13, "ms": 1e7, "%": 1e7}
_MAX_VALUE = 1e15
_WRAP_COUNT = 2.0**32
_WRAP_TOLERANCE = 0.001


def drop_invalid_samples(samples: Samples) -> None:
    """Set each impossible row, and each row of an offline CPU, to NaN, with a diagnostic."""
    for table in samples.tables:
        for finding, rows in (
            (findings.IMPOSSIBLE_SAMPLE, _find_impossible_rows(table)),
            (findings.OFFLINE_CPU, _find_offline_cpus(table)),
        ):
            table.values[:, rows] = np.nan
            samples.report(finding, table.lines[rows])


def _get_upper_limit(section: str, metric: str) -> float:
    if section == "cpu":
        return _MAX_CPU_PERCENT
    if metric == "%util" or section.startswith("pressure"):
        return _MAX_TIME_PERCENT
    return _MAX_BY_UNIT.get(get_unit(metric), _MAX_VALUE)


def _find_impossible_rows(table: Table) -> np.ndarray:
    if table.section in _SIGNED_SECTIONS:
        return np.empty(0, int)
    is_impossible = np.zeros(len(table.times), bool)
    for metric, values in zip(table.metrics, table.values, strict=True):
        is_impossible |= (values < 0) | (values > _get_upper_limit(table.section, metric))
        if get_unit(metric) == "1/s":  # a 32-bit counter that went back, over a long interval
            is_impossible |= abs(values * table.intervals / _WRAP_COUNT - 1) < _WRAP_TOLERANCE
    if (not_busy := table.compute_not_busy()) is not None:
        is_impossible |= not_busy > _MAX_CPU_PERCENT
    return is_impossible.nonzero()[0]


def _find_offline_cpus(table: Table) -> np.ndarray:
    """Before sysstat 11.7.1 these are rows of zeros, which would be read as 100% busy."""
    if "%idle" not in table.metrics:
        return np.empty(0, int)
    never_idle = (table.get_column("%idle") == 0).nonzero()[0]
    return never_idle[~table.values[:, never_idle].any(axis=0)]
