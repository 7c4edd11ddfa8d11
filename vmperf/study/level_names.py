"""Name levels after their paths, and find the directory that each level's layout starts in."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from vmperf.config.inference import tokens

_GLOB_CHARACTERS = re.compile(r"\[.*?\]|[*?]")


def name_levels(paths: Sequence[Sequence[str]], roots: Sequence[str]) -> list[str]:
    """Return the shortest names that tell the levels apart, from their paths and `roots`.

    >>> roots = ["results/host/net", "results/vm/net/local"]
    >>> name_levels([[root] for root in roots], roots)
    ['host', 'vm']
    """
    is_shared_root = len(set(roots)) < len(roots)
    components = [_get_components(*x, is_shared_root) for x in zip(paths, roots, strict=True)]
    for names in _generate_names(components):
        if all(names) and len({name.casefold() for name in names}) == len(names):
            return names
    others = [f"other {number}" for number in range(1, len(paths))]
    return ["baseline", *(["other"] if len(others) == 1 else others)]


def find_roots(sources: Sequence[Sequence[str]], directories: Sequence[str | None]) -> list[str]:
    """Return each level's absolute root: its directory if given, or else that of its sources."""
    parents = [set(map(os.path.abspath, set(map(os.path.dirname, each)))) for each in sources]
    roots = [
        os.path.abspath(directory or os.path.commonpath(each or ["."]))
        for directory, each in zip(directories, map(list, parents), strict=True)
    ]
    # If one level has only idle/ and another idle/ and net/, idle is still a condition.
    subdirectories = {
        name
        for root, each in zip(roots, parents, strict=True)
        for parent in each
        for name in Path(parent).relative_to(root).parts
    }
    for index, directory in enumerate(directories):
        while not directory and os.path.basename(roots[index]) in subdirectories:
            roots[index] = os.path.dirname(roots[index])
    return roots


def _generate_names(paths: list[tuple[str, ...]]) -> Iterator[list[str]]:
    """Yield candidate names, the best first."""
    if not all(paths):
        return
    common_count = len(os.path.commonprefix(paths))
    rests = [path[common_count:] for path in paths]
    last = [path[-1] for path in paths]
    if len(set(map(len, rests))) > 1 or len(rests[0]) > 1:  # guest/out and guest/2027-01-04
        last = [
            next((x for x in reversed(rest) if not _is_generic_name(x)), path[-1])
            for path, rest in zip(paths, rests, strict=True)
        ]
    # In host/net against vm/net/local, net does not name a level.
    if all(sum(name in rest for rest in rests) <= 1 for name in last):
        is_file = [
            x == path[-1] and Path(*path).is_file() for x, path in zip(last, paths, strict=True)
        ]
        yield [tokens.split_suffix(x)[0] if f else x for x, f in zip(last, is_file, strict=True)]
        yield last
    if len(set(map(len, rests))) == 1:
        for names in reversed(list(zip(*rests, strict=True))):
            if not any(map(_is_generic_name, names)):
                yield list(names)
    for count in range(1, max(map(len, rests)) + 1):
        yield ["/".join(rest[:count]) for rest in rests]


def _is_generic_name(name: str) -> bool:
    return bool(tokens.GENERIC_DIRECTORY.fullmatch(name) or tokens.TIMESTAMP.fullmatch(name))


def _get_components(paths: Sequence[str], root: str, is_shared_root: bool) -> tuple[str, ...]:
    """Return the components that `paths` share: ext4/*.txt gives ext4, and so does ext4_*.txt."""
    if not paths:
        return ()
    if len(paths) > 1:
        stems = [tokens.split_suffix(os.path.basename(path))[0] for path in paths]
        prefix = os.path.commonprefix(stems)
        prefix = prefix if len(set(stems)) == 1 else re.sub(r"[-_. ][^-_. ]*$", "", prefix)
        return (*Path(root).parts, *[prefix] * is_shared_root)
    path = Path(os.path.abspath(paths[0]))
    if path.exists() or not _GLOB_CHARACTERS.search(paths[0]):
        return path.parts
    names = [*path.parent.parts, tokens.split_suffix(path.name)[0]]
    return tuple(filter(None, (_GLOB_CHARACTERS.split(name)[0].rstrip("-_. ") for name in names)))
