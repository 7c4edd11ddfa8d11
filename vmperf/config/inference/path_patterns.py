"""Turn inferred labels into the file patterns and the text of a study file."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from vmperf.config.inference import tokens
from vmperf.config.inference.layout import Piece
from vmperf.config.patterns import COUNTER_LABELS, Pattern
from vmperf.errors import InputError

_MARKER_PATTERNS = str.maketrans(
    {
        tokens.RUN_MARKER: "{run}",
        tokens.MEMBER_MARKER: "{member}",
        tokens.CHARACTER_MARKER: "?",
        tokens.TEXT_MARKER: "*",
    }
)
_COMMENTS = {
    "origin": "or published, or simulated",
    "files": "each {name} is a label; {run} numbers repeats, and {member} what ran at once",
    "factor": "what is compared",
    "baseline": "the level that the others are compared with",
    "members": "the label that says how many members a complete run has",
    "table": "each row counts as a run; check that the rows are not samples of one run",
    "describe": "labels that only describe a level",
}


def make_patterns(
    pieces: Mapping[str, Sequence[Piece]],
    other_paths: Collection[str] = (),
    restricted: Collection[str] = (),
) -> list[str]:
    """Return patterns that give each path the labels in its `pieces`, and match no `other_paths`.

    A pattern lists a label's values if it is `restricted`, or if the pattern needs that.
    """
    paths_by_pattern = defaultdict(list)
    for path, path_pieces in pieces.items():
        paths_by_pattern[_format_pattern(path_pieces, {})].append(path)
    labels = {path: {x.label: x.text for x in each if x.label} for path, each in pieces.items()}
    # The first pattern to match a file wins, so the most specific comes first.
    texts = sorted(paths_by_pattern, key=lambda text: -len(re.sub(r"\{.*?\}", "", text)))
    remaining: dict[str, Mapping[str, str] | None] = dict.fromkeys(other_paths) | labels
    patterns = []
    for text in texts:
        paths = [path for path in paths_by_pattern[text] if path in remaining]
        if not paths:
            continue
        values: dict[str, dict[str, None]] = defaultdict(dict)
        for name, value in (item for path in paths for item in labels[path].items()):
            values[name][value] = None
        for names in (restricted, values):
            text = _format_pattern(pieces[paths[0]], {x: values[x] for x in values if x in names})
            matched = _match_consistently(Pattern(text), remaining)
            if matched and set(matched).issuperset(paths):
                break
        patterns.append(text)
        for path in matched or paths:
            del remaining[path]
    return patterns


def format_study_file(keys: Mapping[str, Any]) -> str:
    """Return `keys` as YAML, with a comment for each that is not self-explanatory."""
    lines = []
    for key, value in keys.items():
        comment = f"  # {_COMMENTS[key]}" if key in _COMMENTS else ""
        if key == "files":
            lines += [f"files:{comment}", *(f"  - {_format_value(text)}" for text in value)]
        else:
            lines.append(f"{key}: {_format_value(value)}{comment}")
    return "\n".join(lines) + "\n"


def _match_consistently(
    pattern: Pattern, expected: Mapping[str, Mapping[str, str] | None]
) -> list[str] | None:
    """Return the paths that `pattern` matches, or None if one gets unexpected conditions."""
    matched = []
    for path, labels in expected.items():
        try:
            actual = pattern.match_path(path)
        except InputError:
            return None
        if actual is not None:
            if labels is None or any(
                actual.get(name) != labels.get(name)
                for name in {*actual, *labels}.difference(COUNTER_LABELS)
            ):
                return None
            matched.append(path)
    return matched


def _format_pattern(pieces: Iterable[Piece], values: Mapping[str, Iterable[str]]) -> str:
    parts = []
    for text, label in pieces:
        if label and label in values:
            alternatives = (_escape_text(value).replace("|", "?") for value in values[label])
            parts.append(f"{{{label}={'|'.join(alternatives)}}}")
        else:
            parts.append(
                f"{{{label}}}" if label else _escape_text(text).translate(_MARKER_PATTERNS)
            )
    return re.sub(r"\*+", "*", "".join(parts))


def _escape_text(text: str) -> str:
    return re.sub(r"[{}*\\]", "?", text)


def _format_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(": ".join(map(_format_value, item)) for item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_value, value))}]"
    is_plain = re.fullmatch(r"\w[\w.+-]*", str(value))
    return str(value) if is_plain else json.dumps(str(value), ensure_ascii=False)
