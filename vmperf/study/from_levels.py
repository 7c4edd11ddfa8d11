"""Compare files, directories or frames without a study file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from vmperf.config.inference import tokens
from vmperf.config.settings import Settings, find_study_file
from vmperf.core.diagnostics import Diagnostic
from vmperf.core.files import Paths, find_files, list_arguments
from vmperf.errors import InputError
from vmperf.readers import InputFile, ReadResult, emit_warnings
from vmperf.study import from_frames
from vmperf.study.deferred_files import SampleLoader
from vmperf.study.from_csv import read_exported_csv
from vmperf.study.from_file import load
from vmperf.study.labelling import Labelling, apply_labelling
from vmperf.study.level_names import find_roots, name_levels
from vmperf.study.measurement_store import MeasurementStore
from vmperf.study.model import Study
from vmperf.study.path_labels import LEVEL_LABEL, LevelFiles, infer_path_labels

Level = Paths | pd.DataFrame
_ORIGINS = ("simulated", "published", "measured")  # the first that any frame has marks the study


def compare(first: Level, /, *others: Level, **settings: Any) -> pd.DataFrame:
    """Compare levels with the first.

    Parameters
    ----------
    first, *others
        A level each: a file, a directory, a glob, a list of those, or a frame of measurements.
        One argument is enough for a study, for `Study.runs`, or with `factor` and `baseline`.
    **settings
        Keys of a study file.

    Returns
    -------
    DataFrame
        The columns of `Study.compare`. Findings about the study as a whole raise a DataWarning.

    Examples
    --------
    >>> runs = pd.DataFrame({"side": list("aabb"), "metric": "time", "value": [9, 10, 18, 20]})
    >>> compare(runs, factor="side", baseline="a")["change"].round().tolist()
    [100.0]
    """
    study = build_study([first, *others], settings)
    result = study.compare()
    emit_warnings(each for each in study.study_diagnostics if each.severity != "info")
    return result


def build_study(levels: Sequence[Level], keywords: dict[str, Any]) -> Study:
    """Return the study that the arguments of `compare` describe."""
    first = levels[0]
    if len(levels) == 1 and isinstance(first, str | os.PathLike) and find_study_file(first):
        return load(first, **keywords)
    settings = Settings().override(keywords)
    declared = [
        *filter(None, [settings.factor, settings.history]),
        *settings.by,
        *settings.describe,
    ]
    inputs = [_LevelInput(level, declared) for level in levels]
    settings = _merge_settings(inputs, keywords)
    _add_failed_sources(inputs)
    skipped = [*_remove_backups(inputs), *_find_case_variants(inputs)]
    roots = find_roots([each.sources for each in inputs], [each.directory for each in inputs])
    if settings.factor:
        names = [""] * len(inputs)
    elif len(inputs) > 1:
        names = name_levels([each.arguments for each in inputs], roots)
    else:
        _read_levels(inputs, [""], roots, settings)  # an unreadable file is the likelier mistake
        raise InputError(
            "One level cannot be compared. Give a second file or directory, a study "
            "(`vmperf init` proposes one), or a table's --factor and --baseline."
        )
    results, members, loader = _read_levels(inputs, names, roots, settings)
    measurements = from_frames.concatenate_frames([result.measurements for result in results])
    measurements, diagnostics = from_frames.unify_column_case(measurements)
    diagnostics = (
        [each for result in results for each in result.diagnostics] + skipped + diagnostics
    )
    files = {source: file for result in results for source, file in result.files.items()}
    if not settings.factor:
        # Level names stay text, even if they are all numbers.
        codes, values = measurements[LEVEL_LABEL].factorize()
        spellings = {name.lstrip("0"): name for name in names}
        texts = [x if isinstance(x, str) else spellings[str(x).lstrip("0")] for x in values]
        measurements[LEVEL_LABEL] = pd.Categorical.from_codes(codes, pd.Index(texts))
        order = {LEVEL_LABEL: names, **settings.order}
        baseline = settings.baseline or names[0]
        settings = settings.override({"factor": LEVEL_LABEL, "baseline": baseline, "order": order})
    settings = replace(settings, members=settings.members or members)
    return Study(settings, MeasurementStore(measurements, loader), files, diagnostics)


class _LevelInput:
    """One argument of `compare`: `files` to read, or else the `result` that a frame holds."""

    def __init__(self, level: Level, declared: list[str]) -> None:
        self.files: list[InputFile] = []
        self.result: ReadResult | None = None
        self.settings: dict[str, Any] = {}
        self.directory: str | None = None
        self.arguments = [] if isinstance(level, pd.DataFrame) else list_arguments(level)
        frame = read_exported_csv(self.arguments[0]) if len(self.arguments) == 1 else None
        frame = level if isinstance(level, pd.DataFrame) else frame
        if frame is None:
            found = find_files(self.arguments, include_empty_directories=True)
            self.sources = list(found)
            self.files = [
                InputFile(x, x, is_explicit)
                for x, is_explicit in found.items()
                if os.path.basename(x)
            ]
            self.is_single_file = list(found.values()) == [True]
            if len(self.arguments) == 1 and os.path.isdir(self.arguments[0]):
                self.directory = self.arguments[0]
            return
        self.result, settings = from_frames.read_frame(frame, declared)
        self.settings = settings | frame.attrs.get("settings", {})
        self.sources = list(self.result.measurements["source"].unique())
        self.is_single_file = len(self.sources) == 1 or "sources" in frame
        if "source" in frame and not self.arguments:
            self.arguments = self.sources.copy()


def _merge_settings(inputs: list[_LevelInput], keywords: dict[str, Any]) -> Settings:
    """Return the settings that the frames carry, overridden by `keywords`."""
    carried = dict(inputs[0].settings)
    origins = {each.settings.get("origin", "measured") for each in inputs}
    carried["origin"] = min(origins, key=_ORIGINS.index)
    if len(inputs) > 1 and not keywords.get("factor"):
        factor = carried.pop("factor", None)
        carried.pop("baseline", None)
        carried.pop("order", None)
        frames = [each.result.measurements for each in inputs if each.result]
        if factor and all(factor in frame and frame[factor].nunique() == 1 for frame in frames):
            carried["describe"] = [*carried.get("describe", ()), factor]
    return Settings().override(carried).override(keywords)


def _read_levels(
    inputs: list[_LevelInput], names: list[str], roots: list[str], settings: Settings
) -> tuple[list[ReadResult], str | None, SampleLoader | None]:
    """Return the labelled results of the files and of each frame, `members`, and the loader."""
    has_files = any(each.result is None for each in inputs)
    loader = SampleLoader(_list_files(inputs), settings) if has_files else None
    file_result = loader.read_files() if loader else None
    levels = []
    for each, name, root in zip(inputs, names, roots, strict=True):
        result = each.result or file_result
        assert result is not None
        if name and LEVEL_LABEL in result.measurements:
            raise InputError(
                f"The results have a column '{LEVEL_LABEL}'. Make it the factor, or rename it."
            )
        levels.append(LevelFiles(name, root, each.sources, result, each.is_single_file))
    labellings, members = infer_path_labels(levels, settings)
    pairs = list(zip(inputs, labellings, strict=True))
    of_files = [labelling for each, labelling in pairs if not each.result]
    file_labelling = Labelling(
        {source: labels for x in of_files for source, labels in x.labels.items()},
        [diagnostic for x in of_files for diagnostic in x.diagnostics],
    )
    results = [apply_labelling(file_result, file_labelling)] if file_result else []
    results += [apply_labelling(each.result, labelling) for each, labelling in pairs if each.result]
    return results, members, loader


def _list_files(inputs: list[_LevelInput]) -> list[InputFile]:
    level_indexes: dict[str, int] = {}
    for index, each in enumerate(inputs):
        for file in each.files:
            if level_indexes.setdefault(os.path.abspath(file.path), index) != index:
                raise InputError(f"{file.name} is in two levels. Give each level its own files.")
    if not level_indexes:
        raise InputError(f"{inputs[0].arguments[0]}: the directory has no files.")
    return [file for each in inputs for file in each.files]


def _add_failed_sources(inputs: list[_LevelInput]) -> None:
    """Add to each frame's `sources` the files that only its diagnostics name.

    Frames that were selected from one call of `read` share its diagnostics, so each gets those
    of files that are named like its own.
    """
    frames = [(each, each.result) for each in inputs if each.result]
    for each, result in frames:
        missing = dict.fromkeys(x.source for x in result.diagnostics if x.source)
        if missing and sum(other.diagnostics == result.diagnostics for _, other in frames) > 1:
            stems = {tokens.split_suffix(source)[0].rstrip("0123456789") for source in each.sources}
            root = os.path.join(find_roots([each.sources], [None])[0], "")
            is_shared_root = all(os.path.abspath(x.sources[0]).startswith(root) for x, _ in frames)
            missing = dict.fromkeys(
                source
                for source in missing
                if tokens.split_suffix(source)[0].rstrip("0123456789") in stems
                or (not is_shared_root and os.path.abspath(source).startswith(root))
            )
        each.sources = list(dict.fromkeys(each.sources) | missing)


def _find_case_variants(inputs: list[_LevelInput]) -> list[Diagnostic]:
    """Report a directory such as Guest beside the level guest, which may hold some of its runs."""
    directories = [Path(os.path.abspath(each.directory)) for each in inputs if each.directory]
    message = "left out, although its name differs from a level's only in case. Merge or rename it."
    return [
        Diagnostic("omitted_file", "incomplete", message, os.path.relpath(sibling))
        for directory in directories
        for sibling in sorted(directory.parent.glob("*/"))
        if sibling.name.casefold() == directory.name.casefold()
        and not any(map(sibling.samefile, directories))
    ]


def _remove_backups(inputs: list[_LevelInput]) -> list[Diagnostic]:
    """Remove files such as run1.txt~ from the levels that also have the original."""
    diagnostics = []
    for each in inputs:
        sources = set(each.sources)
        backups = {
            x
            for x in sources
            if (match := tokens.BACKUP_SUFFIX.search(x)) and x[: match.start()] in sources
        }
        if not backups:
            continue
        each.sources = [source for source in each.sources if source not in backups]
        each.files = [file for file in each.files if file.name not in backups]
        if each.result:
            rows = each.result.measurements
            rows = rows[~rows["source"].isin(backups)].reset_index(drop=True)
            rows["source"] = rows["source"].cat.remove_unused_categories()
            each.result = each.result._replace(measurements=rows)
        diagnostics += [
            Diagnostic("backup_file", "info", "skipped: a backup file.", x) for x in sorted(backups)
        ]
    return diagnostics
