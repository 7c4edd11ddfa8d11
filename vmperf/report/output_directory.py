"""Install a report in the output directory, replacing and removing only vmperf's own files."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from vmperf.config.patterns import Pattern
from vmperf.config.settings import Settings, find_study_file
from vmperf.errors import InputError
from vmperf.report import provenance
from vmperf.report.encoding import to_filesystem_name
from vmperf.report.index import build_index
from vmperf.report.provenance import GENERATOR_TAG, INDEX_FILE, STAGING_PREFIX
from vmperf.report.signals import defer_signals

LOCK_FILE = ".vmperf.lock"
LOCK_TIMEOUT_SECONDS = 60
_OUTPUT_HINT = "Choose another directory with -o."


def validate_output_directory(directory: Path) -> None:
    """Raise InputError if `directory` cannot be created, or has an index of another program."""
    existing = next(p for p in (directory, *directory.absolute().parents) if os.path.lexists(p))
    if not existing.is_dir():
        raise InputError(f"{existing} is not a directory. {_OUTPUT_HINT}")
    index = directory / INDEX_FILE
    if os.path.lexists(index) and not (
        index.is_file() and GENERATOR_TAG.encode() in index.read_bytes()
    ):
        raise _make_conflict_error(index)


def validate_report_directory(report: Path, studies: Sequence[Settings]) -> None:
    """Raise InputError if `report` has a study's files, which path patterns would then skip."""
    target = report.resolve()
    if not target.exists() or provenance.read_record(target):
        return
    if not target.is_dir():
        raise _make_conflict_error(report)
    if any(not name.startswith(STAGING_PREFIX) for name in os.listdir(target)):
        roots = [study.directory.resolve() for study in studies]
        overlaps = any(target.is_relative_to(x) or x.is_relative_to(target) for x in roots)
        if overlaps or any(map(find_study_file, [target, *target.parents])):
            raise _make_overlap_error(report)


def install_report(report: Path, study: Settings, files: Mapping[str, bytes]) -> None:
    """Replace the report in the directory `report` by `files`, and rebuild the index."""
    record = json.loads(files[provenance.FILE_NAME])
    _validate_inputs(report, study, record["inputs"])
    # The record goes first. If the process is killed after that, the record's hashes expose the
    # old files, and its list lets the next run replace them.
    names = sorted(files, key=lambda name: name != provenance.FILE_NAME)
    contents = {report / to_filesystem_name(name): files[name] for name in names}
    with lock_directory(report.parent):
        owned_paths = _list_owned_paths(report, record)
        figures = report / "figures"
        if figures.is_symlink() or figures.is_file():
            raise _make_conflict_error(figures)
        for path, content in contents.items():
            if path.is_dir() or (
                path not in owned_paths and path.exists() and path.read_bytes() != content
            ):
                raise _make_conflict_error(path)
        obsolete_paths = [path for path in owned_paths - set(contents) if path.is_file()]
        with defer_signals():
            _replace_files(report, contents, obsolete_paths)
            with suppress(OSError):
                figures.rmdir()
            index = {report.parent / INDEX_FILE: build_index(report.parent)}
            _replace_files(report.parent, index, [])


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Exclude other vmperf processes from `directory`. A killed process releases its lock."""
    from filelock import FileLock, Timeout

    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / LOCK_FILE).acquire(timeout=LOCK_TIMEOUT_SECONDS)
    except Timeout:
        raise InputError(
            f"another process has held the lock on {directory} for {LOCK_TIMEOUT_SECONDS} seconds. "
            f"Wait for it to end. {_OUTPUT_HINT}"
        ) from None
    with lock:
        try:
            yield
        finally:
            # A waiting process reopens an unlinked lock file. On Windows, filelock removes it.
            with suppress(OSError):
                (directory / LOCK_FILE).unlink()


def _validate_inputs(report: Path, study: Settings, inputs: Sequence[str]) -> None:
    """Raise InputError if the report would hide one of `inputs`, or be read as an input."""
    index, root = report.parent.resolve() / INDEX_FILE, study.directory.resolve()
    for pattern in study.files if index.is_relative_to(root) else ():
        if Pattern(pattern).match_path(index.relative_to(root).as_posix()) is not None:
            raise InputError(
                f"the pattern '{pattern}' would match the report's {INDEX_FILE}. {_OUTPUT_HINT}"
            )
    target = report.resolve()
    for parent in {os.path.dirname(name) for name in inputs}:
        if (root / to_filesystem_name(parent)).resolve().is_relative_to(target):
            raise _make_overlap_error(report)


def _list_owned_paths(report: Path, record: provenance.Record) -> set[Path]:
    """Return the files of the previous report. Raises InputError if it is another study's."""
    previous = provenance.read_record(report)
    if previous is None:
        return set()
    # Reports store no paths, so another study is one that shares neither title nor input hash.
    title = previous["settings"]["title"]
    shared_inputs = set(previous["inputs"].values()) & set(record["inputs"].values())
    if title != record["settings"]["title"] and not shared_inputs:
        raise InputError(
            f"{report} is the report of another study, '{title}'. "
            "Delete it, rename this study's directory, or choose another directory with -o."
        )
    names = [*previous["files"], provenance.FILE_NAME]
    return {report / to_filesystem_name(name) for name in names}


def _replace_files(
    directory: Path, contents: Mapping[Path, bytes], obsolete_paths: Sequence[Path]
) -> None:
    """Stage all files and backups, then rename in order. An exception rolls everything back."""
    for stale_directory in directory.glob(f"{STAGING_PREFIX}*"):
        shutil.rmtree(stale_directory, ignore_errors=True)
    # Not tempfile.mkdtemp: on Windows, files inherit its owner-only ACL and keep it when renamed.
    staging_directory = directory / f"{STAGING_PREFIX}staging"
    staging_directory.mkdir(parents=True)
    # Obsolete files go first: on a case-insensitive filesystem, one may have a new file's name.
    steps = [
        (path, staging_directory / f"new-{index}", staging_directory / f"backup-{index}")
        for index, path in enumerate([*obsolete_paths, *contents])
    ]
    with ExitStack() as cleanup, ExitStack() as rollback:
        cleanup.callback(shutil.rmtree, staging_directory, ignore_errors=True)
        for path, staged, backup in steps:
            if os.path.lexists(path):
                shutil.copyfile(path, backup, follow_symlinks=False)
            if path in contents:
                staged.write_bytes(contents[path])
        for path, staged, backup in steps:
            if path in contents:
                path.parent.mkdir(exist_ok=True)
                staged.replace(path)
            else:
                path.unlink()
            if os.path.lexists(backup):
                rollback.callback(os.replace, backup, path)
            else:
                rollback.callback(os.unlink, path)
        rollback.pop_all()


def _make_conflict_error(path: Path) -> InputError:
    return InputError(f"{path} was not written by vmperf. Move it, or use another -o.")


def _make_overlap_error(report: Path) -> InputError:
    return InputError(f"{report} contains a study's own files. {_OUTPUT_HINT}")
