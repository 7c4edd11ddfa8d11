"""Read vmperf's own CSV output: a report's runs.csv, and what `vmperf parse` prints."""

import io
import json
import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from vmperf.core.diagnostics import DIAGNOSTIC_COLUMNS, Diagnostic
from vmperf.core.labels import infer_label_types
from vmperf.errors import InputError
from vmperf.readers import TOOLS
from vmperf.readers.source import Source

_COMMON_COLUMNS = {"tool", "metric", "value", "unit"}
_FORMULA_ESCAPE = re.compile(r"^'(?=[\t\r]|\s*[-+=@].)")
# The other settings were applied before the runs were written.
_COMPARISON_SETTINGS = (
    *("origin", "factor", "baseline", "describe", "metrics", "better", "margin", "confidence"),
    *("paired", "correction", "titles"),
)


def read_exported_csv(path: str) -> pd.DataFrame | None:
    """Return the runs or measurements in `path`, or None if vmperf did not write it.

    `attrs` has the `diagnostics` and the `settings` of the report that the file is part of.
    """
    if not path.lower().endswith((".csv", ".csv.gz")) or not os.path.isfile(path):
        return None
    source = Source.open(path)
    header = set(re.findall(r"\w+", source.text[: source.text.find("\n")]))
    is_runs = header >= {*_COMMON_COLUMNS, "run", "sources"}
    if not is_runs and not header >= {*_COMMON_COLUMNS, "source", "repeat"}:
        return None
    frame = _parse_csv(source)
    if not _COMMON_COLUMNS.issubset(frame) or not set(frame["tool"].dropna()) <= set(TOOLS):
        return None
    for name in frame:
        frame[name] = _convert_column(frame[name], source)
    directory = Path(path).parent
    settings = _read_report_settings(path) if is_runs else {}
    if is_runs and (directory / "diagnostics.csv").is_file():
        diagnostics = _read_diagnostics(os.fspath(directory / "diagnostics.csv"))
    else:
        message = (
            f"{path} does not record failed runs, so a gate cannot pass on it. Compare the result "
            "files, or a report's runs.csv beside its diagnostics.csv."
        )
        diagnostics = [Diagnostic("failed_runs_unknown", "incomplete", message)]
    frame.attrs = {"diagnostics": diagnostics, "settings": settings}
    return frame


def _parse_csv(source: Source) -> pd.DataFrame:
    """Return the cells as text. A spreadsheet may have changed the delimiter."""
    header = source.text.partition("\n")[0]
    try:
        frame = pd.read_csv(
            io.StringIO(source.text),
            sep=max(",;\t", key=header.count),
            dtype="str",
            keep_default_na=False,
            na_values=[""],
        )
    except ValueError as error:
        raise source.make_error(f"not valid CSV: {str(error).strip()}") from None
    frame = frame.loc[:, ~frame.columns.str.startswith("Unnamed: ")].dropna(how="all")
    frame = frame.rename(columns=lambda name: _FORMULA_ESCAPE.sub("", name))
    return frame.apply(lambda column: column.str.replace(_FORMULA_ESCAPE, "", regex=True))


def _convert_column(column: pd.Series, source: Source) -> Any:
    try:
        if column.name in ("value", "interval_s"):
            return column.str.replace(",", ".").astype(float)
        if column.name == "time":
            return pd.to_datetime(column, format="ISO8601")
    except ValueError as error:
        raise source.make_error(f"column '{column.name}': {error}") from None
    if column.name in ("source", "sources", "metric", "unit", "note", "options"):
        return column
    codes, values = column.factorize()
    texts = list(values)
    if column.hasnans:  # pandas writes 1.0 for 1 in a column with nulls
        integers = [text.removesuffix(".0") for text in texts]
        texts = integers if all(map(str.isdecimal, integers)) else texts
    return infer_label_types(texts).take(codes, allow_fill=True)


def _read_report_settings(path: str) -> dict[str, Any]:
    provenance = Path(path).with_name("provenance.json")
    if os.path.basename(path) != "runs.csv" or not provenance.is_file():
        return {}
    try:
        settings = json.loads(provenance.read_bytes())["settings"]
        return {key: settings[key] for key in _COMPARISON_SETTINGS if key in settings}
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{provenance}: not readable. Run `vmperf report` again.") from None


def _read_diagnostics(path: str) -> list[Diagnostic]:
    source = Source.open(path)
    frame = _parse_csv(source)
    severities = {"info", "warning", "incomplete", "invalid"}
    if not set(DIAGNOSTIC_COLUMNS).issubset(frame) or not set(frame["severity"]) <= severities:
        raise source.make_error("not a report's diagnostics. Run `vmperf report` again.")
    escaped = {f"label_{name}": name for name in DIAGNOSTIC_COLUMNS}
    diagnostics = []
    for row in frame.fillna("").to_dict("records"):
        code, severity, message, name, line = map(row.pop, DIAGNOSTIC_COLUMNS)
        labels = {escaped.get(str(key), str(key)): value for key, value in row.items() if value}
        line = int(line) if line.isdecimal() else None
        diagnostics.append(Diagnostic(code, severity, message, name, line, labels))
    return diagnostics
