"""The runs, diagnostics and raw files behind one row of a comparison."""

import gzip
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from vmperf.core.diagnostics import DIAGNOSTIC_COLUMNS, FAILED_RUN
from vmperf.core.labels import format_labels
from vmperf.core.matching import select_rows
from vmperf.errors import InputError
from vmperf.explorer.selection import filter_rows
from vmperf.readers.source import ReadOptions, Source
from vmperf.study.model import Study

MAX_PREVIEW_BYTES = 2**16
Record = Mapping[Any, Any]


@dataclass(frozen=True)
class Run:
    """`labels` has the factor, the study's own conditions and `run`, except the null ones."""

    labels: Mapping[str, Any]
    sources: str  # joined by "; "
    value: float | None  # None for a failed run
    line: int | None = None


def select_diagnostics(study: Study, row: Record) -> pd.DataFrame:
    """Return the diagnostics that agree with `row` in every label that they have."""
    accepted = _make_row_filters(study, row)
    if "tool" not in accepted:
        accepted["tool"] = study.compared_runs["tool"].unique().tolist()
    diagnostics = study.diagnostics
    for name, values in accepted.items():
        if (column := _get_diagnostic_column(name)) in diagnostics:
            is_equal = select_rows(diagnostics, {column: values})
            diagnostics = diagnostics[is_equal | diagnostics[column].isna()]
    return diagnostics


def list_runs(study: Study, row: Record, diagnostics: pd.DataFrame) -> list[Run]:
    """Return the runs of both sides of `row`, then the failed runs among its `diagnostics`."""
    names = [*study.layout.setup, "run"]
    runs = [
        Run({x: each[x] for x in names if pd.notna(each[x])}, each["sources"], each["value"])
        for each in filter_rows(study.compared_runs, _make_row_filters(study, row)).to_dict(
            "records"
        )
    ]
    for each in diagnostics[diagnostics["code"] == FAILED_RUN].to_dict("records"):
        labels = {name: each.get(_get_diagnostic_column(name)) for name in names}
        labels = {name: value for name, value in labels.items() if pd.notna(value)}
        runs.append(Run(labels, each["source"], None, each["line"]))
    return runs


def identify_run(study: Study, run: Run) -> dict[str, Any]:
    """Return the `where` of an exclusion that matches `run`, for all of its metrics.

    Raises InputError if it would also match the runs of another level or condition.
    """
    labels, setup = dict(run.labels), study.layout.setup
    if _is_fully_labelled(study, run):
        candidates = study.runs
    elif run.value is None:
        return {"source": run.sources} | ({"line": run.line} if run.line else {})
    else:
        # Without `{run}`, equal run numbers in different files are unrelated.
        sources = study.store.series["source"].unique()
        labels["source"] = [x for x in sources if f"; {x}; " in f"; {run.sources}; "]
        candidates = study.runs[study.runs["sources"] == run.sources]
    matched = candidates[select_rows(candidates, {x: [y] for x, y in run.labels.items()})]
    if len(matched[setup].drop_duplicates()) > 1:
        raise InputError(
            f"Runs of other conditions also match {format_labels(run.labels)}, so this run cannot "
            "be excluded alone. Give it a distinct value for every label."
        )
    return labels


def list_files(study: Study, run: Run) -> list[Path]:
    """Return the files that gave the run's value, then its files from other tools."""
    paths = study.get_sources(**{x: y for x, y in run.labels.items() if x in study.runs})
    suffixes = tuple("/" + re.sub(r"^(\.*/)+", "", name) for name in run.sources.split("; "))
    own_paths = [path for path in paths if path.as_posix().endswith(suffixes)]
    if own_paths and not _is_fully_labelled(study, run):
        return own_paths
    return list(dict.fromkeys([*own_paths, *paths]))


def read_preview(path: Path, options: ReadOptions) -> tuple[str, str]:
    """Return at most `MAX_PREVIEW_BYTES` of a file as text, and a notice if that is not all."""
    if not path.is_file():
        return "", "This path is not a regular file."
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            data = stream.read(MAX_PREVIEW_BYTES + 1)
        text = Source(path.name, data[:MAX_PREVIEW_BYTES], options).text
    except (OSError, EOFError, zlib.error, InputError) as error:
        return "", f"The file cannot be read: {error}"
    if not text:
        return "", f"Binary file of {path.stat().st_size:,} bytes." if data else "Empty file."
    is_truncated = len(data) > MAX_PREVIEW_BYTES
    return text, f"Only the first {MAX_PREVIEW_BYTES // 1024} KiB are shown." * is_truncated


def _is_fully_labelled(study: Study, run: Run) -> bool:
    """Return whether the labels of `run` identify it across files and tools."""
    measurements = study.store.series
    has_run_label = "run" in measurements and not measurements["run"].hasnans
    return has_run_label and run.labels.keys() == {*study.layout.setup, "run"}


def _make_row_filters(study: Study, row: Record) -> dict[str, list[Any]]:
    names = ["tool", *study.schema.conditions, "metric", "unit"]
    filters = {x: [row[x]] if pd.notna(row[x]) else [] for x in names if x in row}
    return filters | {study.layout.factor: [row["baseline"], row["level"]]}


def _get_diagnostic_column(label: str) -> str:
    return f"label_{label}" if label in DIAGNOSTIC_COLUMNS else label
