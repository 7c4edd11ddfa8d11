"""Expand the files, directories and globs that users name into a list of files."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import repeat

from vmperf.core import limits
from vmperf.errors import InputError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

_DIGITS = re.compile(r"(\d+)")
_PLACEHOLDER_FILES = {".gitkeep", ".keep", ".gitignore", ".DS_Store"}


def get_natural_sort_key(text: str) -> str:
    """Return a sort key that puts run2 before run10."""
    parts = _DIGITS.split(text)
    parts[1::2] = map(str.zfill, parts[1::2], repeat(20))
    return "".join(parts)


def list_arguments(paths: Paths) -> list[str]:
    """Return one path or several as a list of strings, with `~` expanded."""
    arguments = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.path.expanduser(argument) for argument in arguments]


def find_files(paths: Paths, include_empty_directories: bool = False) -> dict[str, bool]:
    """Return each file once, and whether it was named explicitly."""
    files: dict[str, bool] = {}
    spellings: dict[str, str] = {}
    working_directory = os.getcwd()
    arguments = list_arguments(paths)
    for argument in arguments:
        for path, is_explicit in _expand_path(argument, include_empty_directories):
            if len(arguments) > 1:
                absolute_path = os.path.normpath(os.path.join(working_directory, path))
                path = spellings.setdefault(absolute_path, path)
            files[path] = is_explicit or files.get(path, False)
        _check_file_count(len(files), argument)
    if not files:
        raise InputError("No files were given.")
    return files


def walk_directory(directory: str, include_empty_directories: bool = False) -> list[str]:
    """Return the files below `directory` in natural order, except hidden ones.

    Symbolic links are followed unless they form a cycle. An empty directory ends with a separator.
    """
    files: list[str] = []
    pending = [(directory, os.path.realpath(directory), frozenset[str]())]
    while pending:
        current, real_path, ancestors = pending.pop()
        if real_path in ancestors:
            continue
        is_empty = True
        try:
            with os.scandir(current) as entries:
                for entry in entries:
                    is_empty = is_empty and entry.name in _PLACEHOLDER_FILES
                    if entry.name.startswith("."):
                        continue
                    if entry.is_dir():
                        target = _resolve_entry(entry, real_path)
                        pending.append((entry.path, target, ancestors | {real_path}))
                    elif entry.is_file() or entry.is_symlink():
                        files.append(entry.path)
        except OSError as error:
            raise InputError(f"{current}: {error.strerror}.") from None
        if is_empty and include_empty_directories:
            files.append(os.path.join(current, ""))
        _check_file_count(len(files), directory)
    # One call for all paths takes half the time. No path contains NUL.
    keys = get_natural_sort_key("\0".join([path[len(directory) :] for path in files])).split("\0")
    return [files[index] for index in sorted(range(len(files)), key=keys.__getitem__)]


def _resolve_entry(entry: os.DirEntry[str], real_parent: str) -> str:
    # realpath takes a system call per path component. A Windows junction is no symbolic link.
    if entry.is_symlink() or os.name == "nt":
        return os.path.realpath(entry)
    return os.path.join(real_parent, entry.name)


def _expand_path(path: str, include_empty_directories: bool) -> Iterator[tuple[str, bool]]:
    if os.path.exists(path) and not os.path.isdir(path):
        yield path, True
        return
    matches = [path] if os.path.isdir(path) else glob.glob(path, recursive=True)
    if not matches:
        raise InputError(f"{path}: no such file or directory.")
    files = [
        file
        for match in sorted(matches, key=get_natural_sort_key)
        for file in (
            walk_directory(match, include_empty_directories) if os.path.isdir(match) else [match]
        )
    ]
    if not files and not include_empty_directories:
        raise InputError(f"{path}: the directory has no files.")
    yield from ((file, False) for file in files)


def _check_file_count(file_count: int, path: str) -> None:
    if file_count > limits.MAX_FILES:
        raise InputError(
            f"{path}: more than the limit of {limits.MAX_FILES:,} files. Split the study."
        )
