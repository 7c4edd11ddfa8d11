"""Match a study's file patterns, and take labels from the paths."""

import os
import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from vmperf.core.files import walk_directory
from vmperf.errors import InputError

COUNTER_LABELS = ("run", "member")
_TOKEN = re.compile(r"(\{[^{}/=]*(?:=[^{}]*)?\}|\*\*/|\*\*|\*|\?)")
_WILDCARDS = {"**/": "(?:.*{lazy}/)?", "**": ".*{lazy}", "*": "[^/]*{lazy}", "?": "[^/]"}
_REPORT_MARKER = "provenance.json"


class Pattern:
    """A path with `{label}`, `{label=one|other}` and the wildcards `*`, `**` and `?`.

    >>> Pattern("{platform}_{load=idle|cpu_bound}.txt").match_path("qemu_kvm_cpu_bound.txt")
    {'platform': 'qemu_kvm', 'load': 'cpu_bound'}
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.path = PurePosixPath(text.replace("\\", "/")).as_posix()
        self._tokens = _TOKEN.split(self.path)
        if re.search("[{}]", "".join(self._tokens[::2])) or re.search(r"\{\s*[}=]", self.path):
            raise InputError(f"The pattern '{text}' has a stray brace. Write labels as {{name}}.")
        self.label_names = list(
            dict.fromkeys(_parse_label(x)[0] for x in self._tokens if x.startswith("{"))
        )
        self.segments = re.split(r"/(?![^{]*\})", self.path)  # a listed value may contain a slash
        self.root = self._tokens[0].rpartition("/")[0]
        self.has_wildcard = any(token.startswith("*") for token in self._tokens)
        # Runs and members are tried as numbers first, which disambiguates qemu_kvm_1.
        self._regex_pairs = [
            (self._compile_regex("?", is_numbered), self._compile_regex("", is_numbered))
            for is_numbered in (True, False)
        ]

    def match_path(self, path: str) -> dict[str, str] | None:
        """Return the labels of `path`, or None if it does not match."""
        match = self._find_match(path)
        return match and dict(zip(self.label_names, match.groups(), strict=True))

    def mask_labels(self, path: str, marker: str) -> str:
        """Return a matching `path` with `marker` in place of each label's value."""
        match = self._find_match(path)
        for start, end in reversed(match.regs[1:] if match else ()):
            path = path[:start] + marker + path[end:]
        return path

    def _find_match(self, path: str) -> re.Match[str] | None:
        for lazy, greedy in self._regex_pairs:
            if (shortest := lazy.fullmatch(path)) and (longest := greedy.fullmatch(path)):
                if shortest.groups() != longest.groups():
                    raise InputError(
                        f"The pattern '{self.text}' can split {path} in two ways: "
                        f"{' | '.join(shortest.groups())} or {' | '.join(longest.groups())}. "
                        "List a label's values, as in {label=one|other}."
                    )
                return shortest
        return None

    def _compile_regex(self, lazy: str, is_numbered: bool) -> re.Pattern[str]:
        parts = []
        captured = set()
        for index, token in enumerate(self._tokens):
            if index % 2 == 0:
                parts.append(re.escape(token))
                continue
            if token in _WILDCARDS:
                parts.append(_WILDCARDS[token].format(lazy=lazy))
                continue
            name, values = _parse_label(token)
            if name in captured:
                parts.append(f"(?:\\{self.label_names.index(name) + 1})")
            elif values:
                alternatives = sorted(values, key=len, reverse=not lazy)
                regexes = (re.escape(value).replace(r"\?", "[^/]") for value in alternatives)
                parts.append(f"((?i:{'|'.join(regexes)}))")
            elif is_numbered and name in COUNTER_LABELS:
                follows_wildcard = index > 1 and self._tokens[index - 2] in _WILDCARDS
                parts.append(r"(?<!\d)(\d+)" if follows_wildcard else r"(\d+)")
            else:
                parts.append(f"([^/]+{lazy})")
            captured.add(name)
        return re.compile("".join(parts))


class Match(NamedTuple):
    pattern: Pattern
    labels: dict[str, str]


class MatchResult(NamedTuple):
    """Paths are relative to the study's directory, with forward slashes."""

    matches: dict[str, Match]
    unmatched: list[str]
    empty_directories: list[str]  # each ends with a slash


def match_patterns(directory: Path, patterns: Sequence[Pattern]) -> MatchResult:
    """Match the files below `directory`. The first pattern to match a file gives its labels."""
    roots = {pattern.root for pattern in patterns if _is_outside_listing(pattern.root)}
    listing = dict.fromkeys(x for root in ["", *sorted(roots)] for x in list_paths(directory, root))
    paths = [path for path in listing if not path.endswith("/")]
    matches: dict[str, Match] = {}
    for pattern in patterns:
        found = {
            path: Match(pattern, labels)
            for path in paths
            if path not in matches and (labels := pattern.match_path(path)) is not None
        }
        if not found and all(pattern.match_path(path) is None for path in matches):
            hint = _suggest_path(pattern, paths)
            raise InputError(f"The pattern '{pattern.text}' matches no file. {hint}")
        matches |= found
    return MatchResult(
        {path: matches[path] for path in paths if path in matches},
        [path for path in paths if path not in matches],
        [path for path in listing if path.endswith("/")],
    )


def get_label_names(text: str) -> list[str]:
    """Return the labels in the pattern `text`, in lower case."""
    return [name.casefold() for name in Pattern(text).label_names]


def match_any(patterns: Iterable[Pattern], path: str) -> dict[str, str] | None:
    """Return the labels from the first pattern that matches `path`; none if they are ambiguous."""
    for pattern in patterns:
        try:
            if (labels := pattern.match_path(path)) is not None:
                return labels
        except InputError:
            return {}
    return None


def list_paths(directory: Path, root: str = "") -> list[str]:
    """Return the files and empty directories below `root`, except those of reports."""
    top = os.path.join(directory, root, "")
    if not os.path.isdir(top):
        return []
    entries = walk_directory(top, include_empty_directories=True)
    paths = [path[len(top) :].replace(os.sep, "/") for path in entries]
    reports = tuple(
        x.removesuffix(_REPORT_MARKER) for x in paths if x.endswith(f"/{_REPORT_MARKER}")
    )
    prefix = f"{root}/" if root else ""
    return [prefix + path for path in paths if path and not path.startswith(reports)]


def _is_outside_listing(root: str) -> bool:
    """Return True for a directory that is outside the study's, or hidden."""
    return os.path.isabs(root) or any(part.startswith(".") for part in root.split("/"))


def _suggest_path(pattern: Pattern, paths: list[str]) -> str:
    candidates = [path for path in paths if not path.endswith((".yml", ".yaml"))]
    if not candidates:
        return "The directory has no files."
    sample = candidates[:: len(candidates) // 500 + 1]
    nearest = max(sample, key=lambda path: SequenceMatcher(None, pattern.text, path).ratio())
    return f"The nearest is '{nearest}'."


def _parse_label(token: str) -> tuple[str, list[str]]:
    """Return the name and the permitted values of `{name=one|other}`."""
    name, _, values = token[1:-1].partition("=")
    name = name.strip()
    is_keyword = name.lower() in (*COUNTER_LABELS, "metric")
    return name.lower() if is_keyword else name, [x.strip() for x in values.split("|") if x.strip()]
