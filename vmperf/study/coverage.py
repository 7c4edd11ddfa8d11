"""Check what patterns miss: unmatched results and pooled conditions."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from vmperf.config.inference import tokens
from vmperf.config.inference.layout import ResultFile, infer_layout
from vmperf.config.patterns import (
    COUNTER_LABELS,
    Match,
    MatchResult,
    Pattern,
    get_label_names,
    match_any,
)
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import FAILED_RUN, Diagnostic
from vmperf.errors import InputError, format_list
from vmperf.readers import ReadResult, detect_tools, is_readme
from vmperf.readers.dispatch import read_source
from vmperf.readers.source import Source
from vmperf.study.labelling import get_source_tools

_NON_RESULT_EXTENSIONS = (".yml", ".yaml", ".ipynb", ".html", ".png", ".svg")


def open_candidate(settings: Settings, path: str) -> Source | None:
    """Return a file that may hold results, or None if it cannot."""
    if path.lower().endswith(_NON_RESULT_EXTENSIONS) or is_readme(path):
        return None
    try:
        return Source.open(os.path.join(settings.directory, path), path, settings.read_options)
    except InputError:
        return None


def infer_wildcard_labels(
    matches: Mapping[str, Match], result: ReadResult
) -> tuple[dict[str, dict[str, str]], list[Diagnostic]]:
    """Return further labels where `*` or `**` would pool files that are not repeats."""
    tools = get_source_tools(result.measurements)
    stems = defaultdict(set)
    for path, (pattern, labels) in matches.items():
        if pattern.has_wildcard and path in tools:
            stems[pattern, tools[path], *labels.values()].add(tokens.split_suffix(path)[0])
    pooling = {key[0]: key[1] for key, each in stems.items() if len(each) > 1}
    failed = {each.source for each in result.diagnostics if each.code == FAILED_RUN}
    files = {
        path: ResultFile(
            pattern.mask_labels(path, tokens.TEXT_MARKER),
            (pattern, tools.get(path, pooling[pattern])),
            tuple(x.casefold() for name, x in labels.items() if name not in COUNTER_LABELS),
            is_failed=path not in tools,
            has_run="run" in labels,
            content_hash=result.files[path].sha256 if path in result.files else "",
        )
        for path, (pattern, labels) in matches.items()
        if pattern in pooling and (path in tools or path in failed)
    }
    reserved = {*result.measurements, *(x for match in matches.values() for x in match.labels)}
    layout = infer_layout(list(files.values()), reserved)
    added: dict[str, dict[str, str]] = {}
    names: dict[Pattern, dict[str, None]] = defaultdict(dict)
    for path, labels in zip(files, layout.labels, strict=True):
        # Files are runs anyway, so a run number matters only for grouping members.
        added[path] = {k: x for k, x in labels.items() if k != "run" or "member" in labels}
        names[matches[path].pattern] |= dict.fromkeys(added[path])
    diagnostics = [
        Diagnostic(
            "inferred_labels",
            "warning",
            f"The wildcard in '{pattern.text}' matches files that differ in more than a run "
            f"number, so they have the labels {format_list(each)}. Replace it with a label, or "
            "with {run} if the files are repeats.",
        )
        for pattern, each in names.items()
        if each
    ]
    return added, diagnostics


def check_unmatched_files(
    settings: Settings, patterns: Sequence[Pattern], matched: MatchResult, result: ReadResult
) -> list[Diagnostic]:
    """Report unmatched result files: as `incomplete` if they look omitted by mistake."""
    if not matched.unmatched:
        return []
    scope = _StudyScope(settings.factor or "", patterns, matched)
    study_tools = set(result.measurements["tool"].unique())
    hashes = {file.sha256 for file in result.files.values()}
    diagnostics = []
    for path in matched.unmatched:
        is_expected = scope.is_expected(path)
        is_outside = os.path.isabs(path) or path.startswith("../")
        if (is_outside and not is_expected) or not (source := open_candidate(settings, path)):
            continue
        labels = scope.get_level_labels(path)
        tools = _find_tools(source)
        if not tools and scope.is_misnamed(path):
            message = "named like a run, but has no results."
            diagnostics.append(Diagnostic(FAILED_RUN, "incomplete", message, path, None, labels))
        if not tools or source.compute_sha256() in hashes:
            continue
        message = "left out, because no pattern matches it."
        if is_expected and tools & study_tools:
            message += " Add a pattern to `files`, or move it to a subdirectory named old."
            diagnostics.append(
                Diagnostic("omitted_file", "incomplete", message, path, None, labels)
            )
        else:
            diagnostics.append(Diagnostic("unmatched_file", "warning", message, path))
    return diagnostics


def _find_tools(source: Source) -> set[str]:
    """Return the tools whose output `source` is. A generic one claims much, so it must read it."""
    tools = detect_tools(source) if source.data.strip() else []
    if not any(tool.is_generic for tool in tools):
        return {tool.name for tool in tools}
    try:
        return set(read_source(source))
    except InputError:  # results that need a declaration
        return {tool.name for tool in tools}


class _StudyScope:
    """Tells whether an unmatched file looks like part of the study, from its path alone."""

    def __init__(self, factor: str, patterns: Sequence[Pattern], matched: MatchResult) -> None:
        factor = factor.casefold()
        self._level_patterns = []
        for pattern in patterns:
            *directories, _ = pattern.segments
            indexes = [i for i, x in enumerate(directories) if factor in get_label_names(x)]
            if indexes:
                self._level_patterns.append(
                    Pattern("/".join([*directories[: indexes[0] + 1], "**"]))
                )
            elif factor in get_label_names(pattern.path):
                self._level_patterns.append(Pattern("/".join([*directories, "*"])))
        self._levels = {
            value.casefold(): {name: value}
            for match in matched.matches.values()
            for name, value in match.labels.items()
            if name.casefold() == factor
        }
        names = "|".join(map(re.escape, sorted(self._levels, key=len, reverse=True))) or "$^"
        self._level_regex = re.compile(rf"(?<![^\W_])(?:{names})(?![^\W\d_])")
        self._stems = {tokens.split_suffix(path)[0] for path in matched.matches}
        self._signatures = {
            self._get_signature(path)
            for path, (pattern, _) in matched.matches.items()
            if pattern.label_names or pattern.has_wildcard
        }
        self._levels_by_signature: dict[str, set[str]] = defaultdict(set)
        for path in matched.unmatched:
            self._levels_by_signature[self._get_signature(path)].update(
                self.get_level_labels(path).values()
            )
        self._nested_studies = tuple(
            path.rpartition("/")[0] + "/"
            for path in matched.unmatched
            if path.endswith(("/study.yml", "/study.yaml"))
            and not any(x.startswith(path.rpartition("/")[0] + "/") for x in matched.matches)
        )

    def is_expected(self, path: str) -> bool:
        if self.is_misnamed(path):
            return True
        is_archived = tokens.BACKUP_SUFFIX.search(path) or any(
            name.casefold()[:-1] not in self._levels
            for name in tokens.BACKUP_DIRECTORY.findall(path)
        )
        # What several levels omit alike is a deliberate selection, such as one load of three.
        is_selection = len(self._levels_by_signature[self._get_signature(path)]) > 1
        if is_archived or is_selection or path.startswith(self._nested_studies):
            return False
        return match_any(self._level_patterns, path) is not None

    def is_misnamed(self, path: str) -> bool:
        """Return True if `path` is named like a further run, but for punctuation or extension."""
        is_new = tokens.split_suffix(path)[0] not in self._stems
        return is_new and self._get_signature(path) in self._signatures

    def get_level_labels(self, path: str) -> dict[str, str]:
        match = self._level_regex.search(path.casefold())
        return self._levels.get(match[0], {}) if match else {}

    def _get_signature(self, path: str) -> str:
        stem = self._level_regex.sub("@", tokens.split_suffix(path.casefold())[0])
        return tokens.get_signature(stem).replace("_", "")
