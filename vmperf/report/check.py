"""Compare a study with its report by inputs and results, whichever libraries rendered the pages."""

import io
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vmperf.config.settings import Settings
from vmperf.core.labels import format_labels
from vmperf.core.schema import COMPARISON_COLUMNS, is_comparison
from vmperf.errors import format_list
from vmperf.formats.markup import format_csv
from vmperf.report import provenance
from vmperf.report.encoding import encode_text
from vmperf.report.index import verify_index
from vmperf.report.notebooks import get_notebook_digests, load_notebooks
from vmperf.report.results import DIAGNOSTICS_FILE, Results
from vmperf.study.from_file import load

TOLERANCE = 1e-9
_MAX_LISTED_DIFFERENCES = 5


def find_differences(settings: Settings, report: Path) -> list[str]:
    """Return a line per integrity error of `report`, and per difference from a new report."""
    notebook_hashes = get_notebook_digests(load_notebooks(settings))
    results = Results.from_study(load(str(settings.path)))
    stored = provenance.read_record(report)
    if stored is None:
        return [f"there is no report in {report}"]
    current = json.loads(
        provenance.serialize_record({"settings": settings.to_dict(), "inputs": results.inputs})
    )
    files, integrity_errors = provenance.read_outputs(report, stored)
    lines = [
        *_compare_hashes("input", stored["inputs"], current["inputs"]),
        *_compare_hashes("notebook", stored.get("own_notebooks", {}), notebook_hashes),
        *_compare_settings(stored["settings"], current["settings"]),
        *integrity_errors,
        *verify_index(report.parent),
    ]
    for name, frame in results.get_tables().items():
        if name not in files:
            continue
        try:
            stored_cells = _parse_csv(files[name])
        except ValueError:
            lines.append(f"{name} is not valid CSV")
            continue
        current_cells = _parse_csv(encode_text(format_csv(frame)))
        if name == DIAGNOSTICS_FILE:
            lines += _compare_diagnostics(stored_cells, current_cells)
            continue
        if not provenance.has_output_hashes(stored):
            current_cells = _select_stored_cells(stored_cells, current_cells)
        float_columns = {column for column, dtype in frame.dtypes.items() if dtype.kind == "f"}
        lines += [f"{name} {x}" for x in _compare_cells(stored_cells, current_cells, float_columns)]
    return lines


def _compare_hashes(
    kind: str, stored: Mapping[str, str], current: Mapping[str, str]
) -> Iterator[str]:
    for change, names in {
        "changed": [name for name in current if stored.get(name, current[name]) != current[name]],
        "added": [name for name in current if name not in stored],
        "removed": [name for name in stored if name not in current],
    }.items():
        if names:
            yield f"{kind} {change}: {format_list(names, 10)}"


def _compare_settings(stored: Mapping[str, Any], current: Mapping[str, Any]) -> Iterator[str]:
    # A key that only one version of vmperf has is compared through its effect on the results.
    for key, value in current.items():
        if stored.get(key, value) != value:
            old, new = (json.dumps(x, ensure_ascii=False) for x in (stored[key], value))
            yield f"setting '{key}' was {old}, is now {new}"


def _compare_diagnostics(stored: pd.DataFrame, current: pd.DataFrame) -> Iterator[str]:
    old, new = _list_diagnostic_keys(stored), _list_diagnostic_keys(current)
    for change, keys in ("added", new - old), ("removed", old - new):
        for key in sorted(keys)[:_MAX_LISTED_DIFFERENCES]:
            yield f"diagnostic {change}: {key}"


def _list_diagnostic_keys(cells: pd.DataFrame) -> set[str]:
    """Identify each diagnostic by its code, severity, source and labels, never by its message."""
    rows = cells.drop(columns=["message", "line"], errors="ignore").to_dict("records")
    return {
        f"{row.pop('code', '')} ({format_labels({str(k): row[k] for k in row if row[k]})})"
        for row in rows
    }


def _select_stored_cells(stored: pd.DataFrame, current: pd.DataFrame) -> pd.DataFrame:
    """Reduce `current` to the columns and rows of `stored`, which an earlier release wrote."""
    current = current[[name for name in stored if name in current]]
    results = COMPARISON_COLUMNS if is_comparison(stored) else ["unit", "value", "sources"]
    keys = [name for name in current if name not in results or name in ("metric", "level")]
    if not keys:
        return current
    return stored[keys].merge(current, how="left", on=keys)[current.columns].fillna("")


def _compare_cells(
    stored: pd.DataFrame, current: pd.DataFrame, float_columns: set[Any]
) -> Iterator[str]:
    if list(stored.columns) != list(current.columns):
        names = sorted(set(stored.columns) ^ set(current.columns)) or ["their order"]
        yield f"has other columns: {format_list(names)}"
        return
    if len(stored) != len(current):
        yield f"had {len(stored)} rows, now has {len(current)}"
        return
    is_different = stored != current
    if is_comparison(stored):
        is_different["note"] = False  # text derived from the diagnostics
    for name in float_columns.intersection(stored):
        old, new = (
            pd.to_numeric(x[name], errors="coerce").astype(float) for x in (stored, current)
        )
        # A change is a difference, so its relative rounding error is large near zero.
        absolute_tolerance = TOLERANCE if name.startswith(("change", "overhead")) else 0
        is_different[name] &= ~np.isclose(old, new, rtol=TOLERANCE, atol=absolute_tolerance)
    positions = np.argwhere(is_different.to_numpy())
    for row, column in positions[:_MAX_LISTED_DIFFERENCES]:
        old_text, new_text = (str(x.iat[row, column]) or "empty" for x in (stored, current))
        yield f"line {row + 2}: {current.columns[column]} was {old_text}, is now {new_text}"
    if len(positions) > _MAX_LISTED_DIFFERENCES:
        yield f"differs in {len(positions) - _MAX_LISTED_DIFFERENCES} more cells"


def _parse_csv(content: bytes) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(content), dtype=str, na_filter=False, index_col=False)
