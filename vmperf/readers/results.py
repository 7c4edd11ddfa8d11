"""Collect the results of a benchmark log as rows, with repeat numbers and diagnostics."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from vmperf.core.diagnostics import Severity
from vmperf.readers.source import Source
from vmperf.readers.tool import Metric, ResultList

Labels = dict[str, Any]
Values = dict[str, float]


class ResultTable:
    """The rows of one tool in one file. `repeat` counts the results with equal labels.

    A `position` is an index into `source.text`. Labels that are None are unknown.
    """

    def __init__(
        self, source: Source, conditions: tuple[str, ...], metrics: Mapping[str, Metric]
    ) -> None:
        self._source = source
        self._conditions = conditions
        self.results = ResultList((*conditions, "options", "repeat"), metrics)
        self._repeat_counts: dict[tuple[Any, ...], int] = {}
        self._identities: set[Hashable] = set()

    def add_result(self, labels: Labels, options: str | None, values: Values) -> None:
        """Add a row per metric in `values`."""
        key = tuple(map(labels.get, self._conditions))
        repeat = self._repeat_counts[key] = self._repeat_counts.get(key, 0) + 1
        self.results.append(key + (options, repeat), values)

    def detect_duplicate(self, identity: Hashable, position: int) -> bool:
        """Return True, with a warning, if an earlier run in the file had the same `identity`."""
        if identity not in self._identities:
            self._identities.add(identity)
            return False
        message = "this run is a copy of an earlier one in the file, so it is counted once."
        self.report("duplicate_run", "warning", message, position, {})
        return True

    def report(
        self, code: str, severity: Severity, message: str, position: int, labels: Labels
    ) -> None:
        """Record a diagnostic for the results that have `labels`."""
        line = self._source.get_line_number(position)
        self._source.report(code, severity, message, line, **_drop_unknown(labels))

    def report_failed_run(self, message: str, position: int, labels: Labels) -> None:
        """Record one failed run."""
        line = self._source.get_line_number(position)
        self._source.report_failed_run(message, line, **_drop_unknown(labels))


def _drop_unknown(labels: Labels) -> Labels:
    return {name: label for name, label in labels.items() if label is not None}


def are_positive(values: Sequence[float]) -> bool:
    """Return True if all `values` are finite and above 0.

    >>> are_positive([1, 2.5]), are_positive([1, 0]), are_positive([math.nan])
    (True, False, False)
    """
    return not values or (min(values) > 0 and math.isfinite(sum(values)))
