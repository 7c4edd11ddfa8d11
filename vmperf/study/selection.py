"""Resolve the labels and values that users pass to `Study.where` and `Study.get_sources`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from vmperf.core.diagnostics import Diagnostic
from vmperf.core.labels import resolve_name
from vmperf.runs.layout import list_expected_values


def resolve_selection(
    given: Mapping[str, Any], frame: pd.DataFrame, diagnostics: Sequence[Diagnostic], factor: str
) -> list[tuple[str, list[Any]]]:
    """Return each label's column with its values as `frame` has them. `level` is the factor."""
    columns = {name: name for name in frame.columns if not name.startswith("@")}
    columns.setdefault("level", factor)
    selection = []
    for label, values in given.items():
        name = columns[resolve_name(label, columns, "label")]
        known = list_expected_values(frame, diagnostics, name)
        is_list = isinstance(values, Iterable) and not isinstance(values, str)
        selection.append(
            (name, [resolve_name(x, known, name) for x in (values if is_list else [values])])
        )
    return selection


def apply_selection(
    frame: pd.DataFrame, selection: Iterable[tuple[str, list[Any]]]
) -> pd.DataFrame:
    for name, values in selection:
        frame = frame[frame[name].isin(values)].reset_index(drop=True)
    return frame
