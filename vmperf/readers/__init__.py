"""Raw files to measurements: one row per value."""

import os
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from vmperf.core.diagnostics import (
    DOCUMENTATION_FILE,
    FAILED_RUN,
    Diagnostic,
    SharedTuple,
    summarize_diagnostics,
)
from vmperf.core.files import Paths, find_files
from vmperf.core.progress import track_progress
from vmperf.errors import DataWarning, InputError, NoResultsError, format_list, format_suggestion
from vmperf.readers import extract
from vmperf.readers.assemble import Part, append_columns, assemble
from vmperf.readers.dispatch import TOOLS, UNKNOWN_FILE, ToolsByLayout, detect_tools, read_source
from vmperf.readers.source import DEFAULT_OPTIONS, ReadOptions, RowFacts, Source
from vmperf.readers.tool import ColumnsByTool

__all__ = ["TOOLS", "detect_tools", "read", "read_files"]

_DOCUMENTATION_NAME = re.compile(r"license|notes|makefile", re.IGNORECASE)
_DOCUMENTATION_SUFFIX = re.compile(
    r"\.(?:md|rst|pdf|png|jpe?g|svg|html|ipynb|ya?ml|sh|py|ps1|bat)$", re.IGNORECASE
)
_READ_AHEAD_BYTES = 2**15
_DIGITS = re.compile(r"\d+")


class InputFile(NamedTuple):
    """A file to read, and the name to show for it.

    If it has no results, an explicit file is an error and an expected one, which a pattern
    matches, is a failed run.
    """

    path: str
    name: str
    is_explicit: bool = False
    is_expected: bool = False


class FileMetadata(NamedTuple):
    sha256: str
    facts: dict[str, str] = {}
    row_facts: RowFacts = {}


class ReadResult(NamedTuple):
    """`files` has every file that gave a result or is a failed run."""

    measurements: pd.DataFrame
    diagnostics: list[Diagnostic]
    files: dict[str, FileMetadata]


def read(
    path_or_paths: Paths,
    tool: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read raw result files into one frame with a row per value.

    Parameters
    ----------
    path_or_paths
        Files, directories and globs.
    tool
        Read every file as this tool's output. By default, the content identifies the tool.
    dayfirst
        Whether a date such as 04/01/2027 starts with the day.
    encoding
        The codec, such as `cp1252`, of files that are not UTF-8 and have no byte-order mark.

    Returns
    -------
    pandas.DataFrame
        `source`, `tool`, the tool's own columns, `repeat`, `metric`, `value` and `unit`.
        Each distinct diagnostic is a DataWarning. Ambiguous content raises an InputError.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     _ = pathlib.Path(directory, "boot.csv").write_text("run,boot (s)\\n1,12.5\\n2,12.9\\n")
    ...     read(directory)[["metric", "value", "unit"]].values.tolist()
    [['boot', 12.5, 's'], ['boot', 12.9, 's']]
    """
    files = list_input_files(path_or_paths)
    result = read_files(files, ReadOptions(tool, dayfirst, encoding), with_metadata=False)
    emit_warnings(each for each in result.diagnostics if each.code != DOCUMENTATION_FILE)
    # `compare` takes them from here, so that failed runs are still counted.
    result.measurements.attrs["diagnostics"] = SharedTuple(result.diagnostics)
    return result.measurements


def list_input_files(paths: Paths) -> list[InputFile]:
    """Expand files, directories and globs. Only a file that is named itself is explicit."""
    return [InputFile(path, path, is_explicit) for path, is_explicit in find_files(paths).items()]


def emit_warnings(diagnostics: Iterable[Diagnostic]) -> None:
    """Issue a DataWarning for each distinct diagnostic."""
    for note in summarize_diagnostics(diagnostics):
        warnings.warn(note, DataWarning, stacklevel=3)


def read_files(
    files: Sequence[InputFile],
    options: ReadOptions = DEFAULT_OPTIONS,
    with_metadata: bool = True,
    reduce_results: Callable[[InputFile, ColumnsByTool], ColumnsByTool] | None = None,
) -> ReadResult:
    """Return the measurements, the diagnostics and, if `with_metadata`, each file's metadata.

    `reduce_results` replaces a file's columns, by tool name, before the next file is read.
    Raises NoResultsError if no file has a result, or if an explicit file has none.
    """
    if options.tool is not None and options.tool.lower() not in TOOLS:
        raise InputError(f"Unknown tool '{options.tool}'. {format_suggestion(options.tool, TOOLS)}")
    extract.compile_rules(options.extract)  # invalid rules are an error even if no file needs them
    parts: list[Part] = []
    diagnostics: list[Diagnostic] = []
    metadata: dict[str, FileMetadata] = {}
    tools_by_layout: ToolsByLayout = {}
    unusable_files: dict[InputFile, list[Diagnostic]] = {}
    if readmes := {x: None for x in files if not x.is_explicit and is_readme(x.name)}:
        diagnostics += map(_make_documentation_diagnostic, readmes)
        files = [file for file in files if file not in readmes]
    for file, source in _open_files(files, options):
        if isinstance(source, Diagnostic):
            unusable_files[file] = [source]
            continue
        if with_metadata:
            sha256 = source.compute_sha256()
            metadata[file.name] = FileMetadata(sha256, source.facts, source.row_facts)
        source.release_data()
        results = read_source(source, tools_by_layout)
        if results:
            diagnostics += source.diagnostics
        elif file.is_explicit:
            raise NoResultsError(" ".join(summarize_diagnostics(source.diagnostics)[:3]))
        else:
            unusable_files[file] = source.diagnostics
        del source  # a large file's text must not outlive its reading
        if reduce_results:
            results = reduce_results(file, results)
        for tool_name, columns in results.items():
            append_columns(parts, file.name, tool_name, columns)
    if unusable_files:
        run_names = {_mask_run_number(file.name) for file in files if file not in unusable_files}
        for file, findings in unusable_files.items():
            findings = _classify_unusable_file(file, findings, run_names)
            diagnostics += findings
            if not any(each.code == FAILED_RUN for each in findings):
                metadata.pop(file.name, None)
    if not parts:
        reasons = format_list(summarize_diagnostics(diagnostics), 3, separator=" ")
        raise NoResultsError(f"No results in any file. {reasons}")
    return ReadResult(assemble(parts), diagnostics, metadata)


def _open_files(
    files: Sequence[InputFile], options: ReadOptions
) -> Iterator[tuple[InputFile, Source | Diagnostic]]:
    """Yield each file with its source, or with the reason why it has none.

    Small files are read ahead, as system calls between two parses evict the parser from the cache.
    """
    pending: deque[tuple[InputFile, Source | Diagnostic]] = deque()
    byte_count = 0
    for file in track_progress(files, "Reading", "file"):
        pending.append((file, source := _open_file(file, options)))
        byte_count += len(source.data) if isinstance(source, Source) else 0
        del source
        if byte_count > _READ_AHEAD_BYTES or file is files[-1]:
            byte_count = 0
            while pending:
                yield pending.popleft()


def _open_file(file: InputFile, options: ReadOptions) -> Source | Diagnostic:
    try:
        return Source.open(file.path, file.name, options)
    except NoResultsError as error:  # unreadable or past a limit, so it may hold results
        if file.is_explicit:
            raise
        return Diagnostic(FAILED_RUN, "incomplete", error.message, file.name, error.line)


def is_readme(name: str) -> bool:
    """A README may quote a tool's output or a table of results, and is still no run."""
    name = name.lower()
    return "readme" in name and os.path.basename(name).startswith("readme")


def has_documentation_name(name: str) -> bool:
    """Return True for a name such as that of a script, a figure or a user's notes."""
    is_text = is_readme(name) or _DOCUMENTATION_NAME.match(os.path.basename(name))
    return bool(is_text or _DOCUMENTATION_SUFFIX.search(name))


def _make_documentation_diagnostic(file: InputFile) -> Diagnostic:
    return Diagnostic(DOCUMENTATION_FILE, "info", "skipped: not a result file.", file.name)


def _mask_run_number(name: str) -> str:
    return _DIGITS.sub("0", os.path.basename(name))


def _classify_unusable_file(
    file: InputFile, findings: list[Diagnostic], run_names: set[str]
) -> list[Diagnostic]:
    """Return the diagnostics of a file without results: a failed run, or a skipped file.

    A file whose name differs only in numbers from one in `run_names` is a run, whatever it holds:
    `run3.txt` may have nothing but the shell's "command not found".
    """
    is_run = _mask_run_number(file.name) in run_names
    tools = [TOOLS[each.labels["tool"]] for each in findings if "tool" in each.labels]
    is_tool_output = is_run or any(not tool.is_generic for tool in tools)
    if _DOCUMENTATION_NAME.match(os.path.basename(file.name)) or (
        _DOCUMENTATION_SUFFIX.search(file.name) and not is_tool_output
    ):
        return [_make_documentation_diagnostic(file)]
    if findings[0].code != UNKNOWN_FILE:
        return findings
    if is_run or file.is_expected:
        return [replace(findings[0], code=FAILED_RUN, severity="incomplete")]
    return [replace(findings[0], message=f"skipped: {findings[0].message}")]
