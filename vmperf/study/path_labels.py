"""Label the files of levels that are given without a study file."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vmperf.config.inference import tokens
from vmperf.config.inference.layout import Layout, Piece, ResultFile, infer_layout
from vmperf.config.inference.path_patterns import format_study_file, make_patterns
from vmperf.config.inference.signatures import SignatureIndex
from vmperf.config.patterns import COUNTER_LABELS
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import FAILED_RUN, Diagnostic
from vmperf.core.grouping import count_distinct, get_group_ids, take_distinct_rows
from vmperf.core.labels import NON_LABEL_COLUMNS
from vmperf.errors import InputError
from vmperf.readers import TOOLS, ReadResult
from vmperf.readers.dispatch import EMPTY_FILE_MESSAGE, UNKNOWN_FILE
from vmperf.study.empty_directories import EMPTY_DIRECTORY_MESSAGE
from vmperf.study.labelling import Labelling, get_source_tools, unify_case

LEVEL_LABEL = "level"
_STDERR_EXTENSIONS = (".err", ".stderr")
_STDERR_NAME = re.compile(r"(?i)(?:std)?err(?:ors?)?(?:\.\w+)?")


class LevelFiles(NamedTuple):
    """One argument of `compare`. `name` is empty if the results have a factor of their own.

    `sources` includes failed files and empty directories. `result` may cover other levels too.
    """

    name: str
    root: str
    sources: list[str]
    result: ReadResult
    is_single_file: bool = False


class _Content(NamedTuple):
    """What the measurements of one `ReadResult` say about their sources."""

    tools: dict[str, str]
    constants: dict[str, dict[str, str]]  # the labels that have one value in a source
    counters: dict[str, set[str]]  # of `run` and `member`, those that a source has
    has_pooling: bool  # some rows of different sources have equal labels


def infer_path_labels(
    levels: Sequence[LevelFiles], settings: Settings
) -> tuple[list[Labelling], str | None]:
    """Return each level's labelling, and the label that counts members, if there is one.

    Raises InputError with a study file to use if the names are ambiguous.
    """
    results = {id(level.result): level.result for level in levels}
    contents = {key: _summarize_content(x.measurements, settings) for key, x in results.items()}
    collector = _FileCollector(levels, [contents[id(level.result)] for level in levels])
    files = collector.files
    is_labelled = not levels[0].name or all(x.has_run for x in files.values() if not x.is_failed)
    has_pooling = any(x.has_pooling for x in contents.values()) or (
        not levels[0].name and len(results) > 1
    )
    if all(level.is_single_file for level in levels) or (is_labelled and not has_pooling):
        files = {}
    reserved = {name for result in results.values() for name in result.measurements.columns}
    groups_are_levels = bool(levels[0].name) and all(len(x.group) == 1 for x in files.values())
    layout = infer_layout(list(files.values()), reserved, groups_are_levels)
    if questions := [question.text for question in layout.questions if question.is_ambiguous]:
        study_file = _suggest_study_file(levels, settings, list(files), layout)
        raise InputError(
            "The file names do not say which files are repeats. Save this as study.yml, check "
            f"it, and run `vmperf compare .`\n\n{study_file}"
            + "".join(f"# {text}\n" for text in questions).removesuffix("\n")
        )
    inferred = dict(zip(files, layout.labels, strict=True))
    labels = [
        {x: collector.get_labels(index, x, inferred.get((index, x), {})) for x in level.sources}
        for index, level in enumerate(levels)
    ]
    collector.diagnostics[0] += unify_case(x for each in labels for x in each.values())
    if any("member" in each for each in layout.labels):
        message = "Files that differ in a guest's number are summed, as having run at once."
        collector.diagnostics[0].append(Diagnostic("inferred_members", "info", message))
    return list(map(Labelling, labels, collector.diagnostics)), layout.members


def _summarize_content(measurements: pd.DataFrame, settings: Settings) -> _Content:
    tools = get_source_tools(measurements)
    own = {
        name for tool in set(tools.values()) if tool in TOOLS for name in TOOLS[tool].own_columns
    }
    factor = (settings.factor or "").casefold()
    names = [
        name
        for name in measurements.columns
        if str(name).casefold() == factor or name not in (*NON_LABEL_COLUMNS, *own)
    ]
    columns = list(dict.fromkeys(["source", "tool", *names]))
    rows = take_distinct_rows(measurements, columns)
    source_ids = get_group_ids(rows, ["source"])
    sources = np.array(list(tools), dtype=object)
    constants: dict[str, dict[str, str]] = defaultdict(dict)
    counters = defaultdict(set)
    for name in names:
        labels = rows[name].array
        is_selected = ~labels.isna()
        if name not in COUNTER_LABELS:
            is_selected &= count_distinct(rows, source_ids, [name]) == 1
        indexes = np.flatnonzero(is_selected)
        selected_ids, first = np.unique(source_ids[indexes], return_index=True)
        for source, value in zip(sources[selected_ids], labels.take(indexes[first]), strict=True):
            if name in COUNTER_LABELS:
                counters[source].add(name)
            else:
                constants[source][name] = str(value)
    has_pooling = len(tools) > 1 and get_group_ids(rows, columns[1:]).max() + 1 < len(rows)
    return _Content(tools, constants, counters, bool(has_pooling))


class _FileCollector:
    """Selects the files that are runs, failed ones included, by (level index, source)."""

    def __init__(self, levels: Sequence[LevelFiles], contents: Sequence[_Content]) -> None:
        self._levels, self._contents = levels, contents
        self._paths = [_get_relative_paths(level) for level in levels]
        self.files = {
            (index, source): self._make_file(index, source)
            for index, level in enumerate(levels)
            for source in level.sources
            if source in contents[index].tools
        }
        self._good_files = dict(self.files)
        self._index: SignatureIndex | None = None
        self._directory_labels: dict[tuple[int, str], dict[str, str]] = {}
        for index, source in self.files:
            constants = contents[index].constants.get(source, {})
            shared = self._directory_labels.setdefault((index, os.path.dirname(source)), constants)
            self._directory_labels[index, os.path.dirname(source)] = dict(
                shared.items() & constants.items()
            )
        self.diagnostics = [self._collect_failures(index) for index in range(len(levels))]

    def get_labels(self, index: int, source: str, inferred: dict[str, str]) -> dict[str, str]:
        """Return the labels to add to a source. Its own run and member columns take precedence."""
        name, content = self._levels[index].name, self._contents[index]
        own = content.counters.get(source, ())
        labels = {LEVEL_LABEL: name} if name else {}
        if source not in content.tools:
            labels |= self._directory_labels.get((index, os.path.dirname(source)), {})
        return labels | {label: value for label, value in inferred.items() if label not in own}

    def _make_file(self, index: int, source: str) -> ResultFile:
        level, content = self._levels[index], self._contents[index]
        is_failed = source not in content.tools
        constants = (
            self._directory_labels.get((index, os.path.dirname(source)), {})
            if is_failed
            else content.constants.get(source, {})
        )
        return ResultFile(
            self._paths[index][source],
            content.tools.get(source),
            (level.name, *(constants[name] for name in sorted(constants))),
            is_failed,
            "run" in content.counters.get(source, ()),
            level.result.files[source].sha256 if source in level.result.files else "",
        )

    def _collect_failures(self, index: int) -> list[Diagnostic]:
        """Return a level's diagnostics, and add its failed runs to `files`."""
        level, tools = self._levels[index], self._contents[index].tools
        good_stems = {tokens.split_suffix(x)[0] for x in level.sources if x in tools}
        good_directories = set(map(os.path.dirname, good_stems))
        paths = self._paths[index]
        diagnostics = []
        for diagnostic in level.result.diagnostics:
            source = diagnostic.source
            if source in paths and source not in tools:
                stem, _, extension = tokens.split_suffix(source)
                directory, name = os.path.split(source)
                is_stderr = extension in _STDERR_EXTENSIONS and stem in good_stems
                # Without a stem to match, only an empty stream shows that no run failed.
                is_stderr |= (
                    bool(_STDERR_NAME.fullmatch(name))
                    and directory in good_directories
                    and diagnostic.message == EMPTY_FILE_MESSAGE
                )
                if is_stderr and "tool" not in diagnostic.labels:
                    continue  # the error stream of a run that succeeded
                if diagnostic.code in (FAILED_RUN, UNKNOWN_FILE):
                    diagnostic = self._add_failure(index, diagnostic, bool(good_stems))
            if source in paths or not source:
                diagnostics.append(diagnostic)
        for source in self._select_empty_directories(index):
            failure = Diagnostic(FAILED_RUN, "incomplete", EMPTY_DIRECTORY_MESSAGE, source)
            diagnostics.append(self._add_failure(index, failure, bool(good_stems)))
        if level.name and not good_stems and not any(x.code == FAILED_RUN for x in diagnostics):
            message, labels = "The level has no result files.", {LEVEL_LABEL: level.name}
            diagnostics.append(Diagnostic(FAILED_RUN, "incomplete", message, labels=labels))
        return diagnostics

    def _add_failure(self, index: int, diagnostic: Diagnostic, has_results: bool) -> Diagnostic:
        """An unknown file is a failed run if it is named like the results, or there are none."""
        self._index = self._index or SignatureIndex(self._good_files.values())
        file = self._make_file(index, diagnostic.source)
        kind = diagnostic.labels.get("tool") or self._index.find_kind(file, is_strict=True)
        if diagnostic.code == UNKNOWN_FILE:
            if kind is None and has_results:
                return diagnostic
            message = diagnostic.message.removeprefix("skipped: ")
            diagnostic = replace(
                diagnostic, code=FAILED_RUN, severity="incomplete", message=message
            )
        if kind is not None:
            diagnostic = diagnostic.add_labels({"tool": kind})
        kind = kind or self._index.find_kind(file, is_strict=False)
        if kind is None or file.path.endswith("/"):  # only its directories are labels
            kind = next((x.kind for x in self._good_files.values()), None)
            file = file._replace(path=re.sub("[^/]*$", "", file.path))
        self.files[index, diagnostic.source] = file._replace(kind=kind)
        return diagnostic

    def _select_empty_directories(self, index: int) -> list[str]:
        """Return those that are named like a directory with results, such as run3 beside run2."""
        empty = {x: path for x, path in self._paths[index].items() if path.endswith("/")}
        directories = {x.path.rpartition("/")[0] for x in self._good_files.values() if empty}
        signatures = set(map(tokens.get_signature, directories))
        return [x for x, path in empty.items() if tokens.get_signature(path[:-1]) in signatures]


def _get_relative_paths(level: LevelFiles) -> dict[str, str]:
    prefixes: dict[str, str] = {}
    paths = {}
    for source in level.sources:
        directory, name = os.path.split(source)
        if directory not in prefixes:
            relative = os.path.relpath(directory or ".", level.root).replace(os.sep, "/")
            prefixes[directory] = "" if relative == "." else f"{relative}/"
        paths[source] = prefixes[directory] + name
    return paths


def _suggest_study_file(
    levels: Sequence[LevelFiles], settings: Settings, keys: list[tuple[int, str]], layout: Layout
) -> str:
    """Return a study file for the working directory, with the labels of `layout`."""
    pieces = {}
    for (index, source), file_pieces in zip(keys, layout.pieces, strict=True):
        level = levels[index]
        root = os.path.relpath(level.root).replace(os.sep, "/")
        path_pieces = [Piece("" if root == "." else f"{root}/"), *file_pieces]
        if file_pieces and os.path.isfile(source):
            if level.name:
                _label_level(path_pieces, level.name)
            pieces[os.path.relpath(source).replace(os.sep, "/")] = path_pieces
    others = [
        os.path.relpath(source).replace(os.sep, "/")
        for index, level in enumerate(levels)
        for source in set(level.sources) - {x for i, x in keys if i == index}
    ]
    defaults = Settings().to_dict()
    given = {key: value for key, value in settings.to_dict().items() if value != defaults[key]}
    study: dict[str, Any] = {"files": make_patterns(pieces, others, [LEVEL_LABEL])}
    if levels[0].name:
        study |= {"factor": LEVEL_LABEL, "baseline": levels[0].name}
    return format_study_file(study | given)


def _label_level(pieces: list[Piece], name: str) -> None:
    """Split the level's `name` out of the first literal piece that has it."""
    regex = re.compile(rf"(.*(?<![^\W_]))({re.escape(name)})((?![^\W\d_]).*)")
    for index, piece in enumerate(pieces):
        if not piece.label and (match := regex.fullmatch(piece.text)):
            pieces[index : index + 1] = Piece(match[1]), Piece(name, LEVEL_LABEL), Piece(match[3])
            break
