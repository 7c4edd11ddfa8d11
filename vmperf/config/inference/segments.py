"""Split path templates into chunks of text, and align the chunks of paths of different shapes."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from typing import NamedTuple

from vmperf.config.inference import tokens

MAX_LITERAL_VALUES = 8  # of text that is no label: more become one wildcard
# A marker, with the keyword that introduces it.
_MARKER = (
    rf"(?<![^\W_])(?:{tokens.RUN_WORDS}|r)[ _.=#-]*[{tokens.RUN_MARKER}{tokens.TEXT_MARKER}]"
    rf"|(?<![^\W_])(?:{tokens.MEMBER_WORDS})[ _.=#-]*{tokens.MEMBER_MARKER}"
    f"|[{''.join(tokens.MARKERS)}]"
)


class Position(NamedTuple):
    """Chunks at the same position in different paths belong to the same columns."""

    is_name: bool
    directory_index: int
    chunk_index: int


class Chunk(NamedTuple):
    """Text between markers, which may hold the value of a condition."""

    text: str
    position: Position


def split_templates(
    templates: Sequence[str], groups: Sequence[tuple[str, ...]]
) -> list[list[Chunk | str]]:
    """Return each template as a list of chunks and of the literal text between them."""
    paths = [template.split("/") for template in templates]
    split_directory = cache(lambda segment: _split_segment(segment, frozenset()))
    directories = [[split_directory(segment) for segment in path[:-1]] for path in paths]
    # Directories without a chunk, such as run1, take no position.
    named = [
        tuple(segment.casefold() for segment, x in zip(path, parts, strict=False) if any(x[::2]))
        for path, parts in zip(paths, directories, strict=True)
    ]
    extra_indexes = _find_extra_directories(set(zip(groups, named, strict=True)))
    names = _split_names([path[-1] for path in paths], groups, named)
    rows = []
    for segments, directory_names, name in zip(directories, named, names, strict=True):
        extra = extra_indexes[len(directory_names)]
        row: list[Chunk | str] = []
        named_index = aligned_index = 0
        for parts in segments:
            is_named = any(parts[::2])
            is_aligned = is_named and named_index not in extra
            row += _make_chunks(parts, False, aligned_index) if is_aligned else parts
            row.append("/")
            named_index += is_named
            aligned_index += is_aligned
        rows.append(row + _make_chunks(name, True, 0))
    return rows


def _split_segment(segment: str, literal_words: frozenset[str]) -> list[str]:
    """Return a list in which chunks, possibly empty, and literal text alternate."""
    boundary = f"{tokens.SEPARATOR}|[{''.join(tokens.MARKERS)}]"
    words = [rf"(?<![^\W_]){re.escape(word)}(?={boundary}|$)" for word in sorted(literal_words)]
    literal = "|".join([_MARKER, *words])
    separators = f"{tokens.SEPARATOR}*"
    return re.split(f"({separators}(?:(?:{literal}){separators})+)", segment, flags=re.IGNORECASE)


def _make_chunks(parts: list[str], is_name: bool, directory_index: int) -> list[Chunk | str]:
    items: list[Chunk | str] = []
    chunk_count = 0
    for index, text in enumerate(parts):
        is_chunk = bool(text) and index % 2 == 0
        items.append(
            Chunk(text, Position(is_name, directory_index, chunk_count)) if is_chunk else text
        )
        chunk_count += is_chunk
    return items


def _split_names(
    names: list[str], groups: Sequence[tuple[str, ...]], directories: list[tuple[str, ...]]
) -> list[list[str]]:
    """Split file names. Words that only repeat the level or a directory are literal text."""
    get_words = cache(lambda text: frozenset(tokens.split_words(text)))
    split_segment = cache(_split_segment)
    parents = [(*group, *path) for group, path in zip(groups, directories, strict=True)]
    # What all files have as a parent, such as m5d.metal/, names no level.
    shared = frozenset.intersection(*(get_words("/".join(parent)) for parent in set(parents)))
    repeated = []
    independent: set[str] = set()
    for name, parent in zip(names, parents, strict=True):
        words = get_words("/".join(split_segment(name, frozenset())[::2]))
        repeated.append(words & get_words("/".join(parent)) - shared)
        independent |= words - repeated[-1]
    plain = [split_segment(name, frozenset()) for name in names]
    repeated = [words - independent for words in repeated]
    if len(set(repeated)) > MAX_LITERAL_VALUES:
        masked = [split_segment(x, frozenset()) for x in map(_mask_words, names, repeated)]
    else:
        masked = list(map(split_segment, names, repeated))

    def count_distinct(rows: list[list[str]]) -> int:
        chunks = ("/".join(filter(None, parts[::2])).casefold() for parts in rows)
        return len(set(zip(parents, chunks, strict=True)))

    # In read-write/read_1 and read-write/write_1, the words do tell files apart.
    return masked if count_distinct(masked) == count_distinct(plain) else plain


def _mask_words(name: str, words: frozenset[str]) -> str:
    parts = tokens.WORD_BOUNDARY.split(name)
    return "".join(tokens.TEXT_MARKER if part.casefold() in words else part for part in parts)


def _find_extra_directories(paths: set[tuple[Hashable, tuple[str, ...]]]) -> dict[int, set[int]]:
    """Return, by depth, the constant directories to skip so that paths align with the shortest.

    kvm/out/idle aligns with host/idle, but kvm/old does not with kvm.
    """
    by_depth = defaultdict(list)
    for group, path in paths:
        by_depth[len(path)].append((group, path))
    min_depth = min(by_depth)
    known_names = list(map(set, zip(*(path for _, path in by_depth[min_depth]), strict=True)))
    extra_indexes = {}
    for depth, deeper in by_depth.items():
        constant: list[int] = []
        for index, names in enumerate(map(set, zip(*(path for _, path in deeper), strict=True))):
            if index < min_depth and not names.isdisjoint(known_names[index]):
                constant = []  # the paths align up to here
            elif len(names) == 1 and all(map(names.isdisjoint, known_names)):
                constant.append(index)
        extra = set(constant[::-1][: depth - min_depth])
        shortened = {
            (group, tuple(name for index, name in enumerate(path) if index not in extra))
            for group, path in deeper
        }
        extra_indexes[depth] = extra if paths.isdisjoint(shortened) else set()
    return extra_indexes
