"""Findings about the data, as records that verdicts, the gate and `--check` can act on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pandas as pd

from vmperf.core.labels import format_labels
from vmperf.errors import format_list

# info: a documented rule was applied. warning: the result is right, but needs context.
# incomplete: something expected is missing. invalid: the values do not measure the same thing.
Severity = Literal["info", "warning", "incomplete", "invalid"]
BLOCKING_SEVERITIES = ("incomplete", "invalid")
DIAGNOSTIC_COLUMNS = ["code", "severity", "message", "source", "line"]
FAILED_RUN = "failed_run"
MISSING_MEMBER = "missing_member"
EXCLUDED_RUN = "excluded_run"
DOCUMENTATION_FILE = "documentation_file"
NOTE_SEPARATOR = " | "
# Marks a partial overall row: `note` survives CSV and `merge`, and `attrs` do not.
OMITTED_ROWS_NOTE = "The overall change omits the rows that not every run has"


@dataclass(frozen=True)
class Diagnostic:
    """One finding. `code` is stable; `message` may be reworded, and omits the location.

    It applies to the results that have all of its `labels`, which may include `tool` and `metric`.
    """

    code: str
    severity: Severity
    message: str
    source: str = ""
    line: int | None = None
    labels: Mapping[str, Any] = field(default_factory=dict)

    def add_labels(self, labels: Mapping[str, Any]) -> "Diagnostic":
        """Return a copy with more labels. Its own take precedence."""
        return replace(self, labels={**labels, **self.labels})

    def format_location(self) -> str:
        if self.source:
            return f"{self.source}, line {self.line}" if self.line else self.source
        return format_labels({name: x for name, x in self.labels.items() if name != "tool"})


class SharedTuple(tuple[Any, ...]):
    """A tuple for `DataFrame.attrs`, which pandas otherwise deep-copies at every operation."""

    def __deepcopy__(self, memo: object) -> "SharedTuple":
        return self


def summarize_diagnostics(diagnostics: Iterable[Diagnostic]) -> list[str]:
    """Return one note per distinct finding, with its locations and their count."""
    return list(make_notes(diagnostics).values())


def make_notes(diagnostics: Iterable[Diagnostic]) -> dict[tuple[str, str], str]:
    """Return the note for each distinct code and message."""
    groups: dict[tuple[str, str], dict[str, bool]] = {}
    for diagnostic in diagnostics:
        locations = groups.setdefault((diagnostic.code, diagnostic.message), {})
        locations[diagnostic.format_location()] = bool(diagnostic.source)
    return {key: _format_note(key[1], locations) for key, locations in groups.items()}


def _format_note(message: str, locations: dict[str, bool]) -> str:
    locations.pop("", None)
    if not locations:
        return message
    if len(locations) > 1:
        examples = format_list(locations, 3, separator="; ")
        return f"{message} ({len(locations):,} times: {examples})"
    location, is_file = locations.popitem()
    return f"{location}: {message}" if is_file else f"{message} ({location})"


def make_diagnostics_frame(diagnostics: Iterable[Diagnostic]) -> pd.DataFrame:
    """Return a row per diagnostic: `DIAGNOSTIC_COLUMNS`, then a column per label."""
    records = list(diagnostics)
    frame = pd.DataFrame(
        [[getattr(record, name) for name in DIAGNOSTIC_COLUMNS] for record in records],
        columns=DIAGNOSTIC_COLUMNS,
    ).astype(dict.fromkeys(DIAGNOSTIC_COLUMNS, "str") | {"line": "Int64"})
    labels = pd.DataFrame([record.labels for record in records], frame.index, dtype=object)
    labels = labels.rename(columns={name: f"label_{name}" for name in DIAGNOSTIC_COLUMNS})
    return frame.join(labels.convert_dtypes())
