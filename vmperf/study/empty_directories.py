"""Find the directories in which a study's patterns expect results, and there are none."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from vmperf.config.inference import tokens
from vmperf.config.patterns import MatchResult, Pattern, get_label_names, match_any
from vmperf.config.settings import Settings
from vmperf.readers import has_documentation_name

EMPTY_DIRECTORY_MESSAGE = "the directory has no result files."
_ERROR_LOG = re.compile(r"(?:err|errors?|fail(?:ed|ure)?|console)(?:\.\w+)?$", re.IGNORECASE)


def label_empty_directories(
    matched: MatchResult, patterns: Sequence[Pattern], settings: Settings
) -> dict[str, dict[str, str]]:
    """Return the labels of the directories in or below which a pattern expects files, in vain.

    They are empty, hold only error logs, or are a level, build or run like those with results.
    """
    logs = {os.path.dirname(path) for path in matched.unmatched if _is_error_log(path)}
    others = [*matched.matches, *(x for x in matched.unmatched if not _is_error_log(x))]
    for path in others if logs else ():
        logs -= {parent[:-1] for parent in _list_parents(path)}
    prefixes = [
        Pattern("/".join(segments[:count]))
        for segments in (pattern.segments for pattern in patterns)
        for count in range(1, len(segments))
        if "**" not in "".join(segments[:count]) and "{" in "".join(segments[:count])
    ]
    # `results/` is no level, unless the pattern itself has it.
    literal = [x for x in prefixes if not x.has_wildcard and not get_label_names(x.segments[-1])]
    labels = {
        path: match_any(literal if _is_generic(path) else prefixes, path.removesuffix("/"))
        for path in [*matched.empty_directories, *(f"{path}/" for path in sorted(logs))]
    }
    reported = {parent for path, each in labels.items() if each for parent in _list_parents(path)}
    counters = {"run", (settings.history or "run").casefold()}
    for path, evidence in _list_directories_without_matches(matched).items():
        names = (
            {*counters, (settings.factor or "run").casefold()}
            if "typical" in evidence
            else counters
        )
        own = [x for x in prefixes if names.intersection(get_label_names(x.segments[-1]))]
        if path not in reported:
            is_certain = evidence >= {"typical", "log"}
            labels[path] = match_any(prefixes if is_certain else own, path.removesuffix("/"))
    return {path: each for path, each in labels.items() if each}


def _is_error_log(path: str) -> bool:
    return bool(_ERROR_LOG.search(path)) and not has_documentation_name(path)


def _list_parents(path: str) -> list[str]:
    return [path[: slash.end()] for slash in re.finditer("/", path)]


def _is_generic(directory: str) -> bool:
    return bool(tokens.GENERIC_DIRECTORY.fullmatch(os.path.basename(directory[:-1])))


def _list_directories_without_matches(matched: MatchResult) -> dict[str, set[str]]:
    """Return the topmost ones that resemble those with matches, with the evidence for that.

    It is a similar `name`, an error `log`, or a `typical` file that several of those have too.
    """
    used = {x for path in matched.matches for x in _list_parents(path)} if matched.unmatched else ()
    signatures = set(map(tokens.get_signature, used))
    files = [path for path in matched.unmatched if not has_documentation_name(path)]
    max_depth = max((path.count("/") for path in used), default=0)
    typical_files = Counter(
        (parent.count("/"), path.removeprefix(parent))
        for path in files
        for parent in _list_parents(path)
        if parent in used
    )
    directories: dict[str, set[str]] = defaultdict(set)
    for path in matched.unmatched:
        top = next((parent for parent in _list_parents(path) if parent not in used), "")
        if not top or _is_generic(top) or _is_archived(top):
            continue
        if _is_error_log(path) and path.count("/") <= max_depth:
            directories[top].add("log")
        if typical_files[top.count("/"), path.removeprefix(top)] > 1:
            directories[top].add("typical")
        if tokens.get_signature(top) in signatures:
            directories[top].add("name")
    return directories


def _is_archived(directory: str) -> bool:
    return bool(
        tokens.BACKUP_DIRECTORY.search(directory) or tokens.BACKUP_SUFFIX.search(directory[:-1])
    )
