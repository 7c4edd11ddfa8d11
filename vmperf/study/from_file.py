"""Load a study from its study.yml."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from vmperf.config.patterns import MatchResult, Pattern, match_patterns
from vmperf.config.settings import Settings, load_settings
from vmperf.core.diagnostics import FAILED_RUN, Diagnostic
from vmperf.core.files import PathLike
from vmperf.core.report_context import get_report_context
from vmperf.errors import InputError, format_list
from vmperf.readers import FileMetadata, InputFile, ReadResult, extract
from vmperf.readers.clock import Clock, read_clock
from vmperf.readers.source import Source
from vmperf.study import coverage
from vmperf.study.deferred_files import SampleLoader
from vmperf.study.empty_directories import EMPTY_DIRECTORY_MESSAGE, label_empty_directories
from vmperf.study.labelling import Labelling, apply_labelling, unify_case
from vmperf.study.measurement_store import MeasurementStore
from vmperf.study.model import Study


def load(folder_or_yml: PathLike, **settings: Any) -> Study:
    """Load a study.

    Parameters
    ----------
    folder_or_yml
        The study's directory, its study file, or the name of a bundled study.
    **settings
        Keys of the study file, which override those in it.

    Examples
    --------
    >>> load("dns", margin=10).settings.factor
    'platform'
    """
    effective = load_settings(folder_or_yml).override(settings)
    if (context := get_report_context()) and context.study_file == effective.resolved_path:
        return context.study.with_settings(**settings)
    try:
        study = read_study(effective)
        _ = study.reduction  # so that an error is raised here, with the study file's path
    except InputError as error:
        raise InputError(f"{effective.path}: {error}") from None
    return study


def read_study(settings: Settings) -> Study:
    """Read the files that `settings` names."""
    patterns = [Pattern(text) for text in settings.files]
    ignored = {os.path.normpath(path) for path in settings.machines.values()}
    ignored.add(settings.path.name if settings.path else "")
    matches, unmatched, empty_directories = match_patterns(settings.directory, patterns)
    matched = MatchResult(
        {path: match for path, match in matches.items() if path not in ignored},
        [path for path in unmatched if path not in ignored],
        empty_directories,
    )
    files = [
        InputFile(os.path.join(settings.directory, path), path, is_expected=True)
        for path in matched.matches
    ]
    loader = SampleLoader(files, settings)
    result = loader.read_files()
    result = apply_labelling(result, _get_labelling(settings, patterns, matched, result))
    diagnostics = result.diagnostics + coverage.check_unmatched_files(
        settings, patterns, matched, result
    )
    machines = {}
    for name, path in settings.machines.items():
        source = Source.open(os.path.join(settings.directory, path), path)
        machines[name] = read_clock(source)
        result.files[path] = FileMetadata(source.compute_sha256())
    diagnostics += _check_clocks(machines, settings.factor, result.measurements)
    diagnostics += _check_extracted_metrics(settings, result.measurements)
    store = MeasurementStore(result.measurements, loader)
    return Study(settings, store, result.files, diagnostics, machines)


def _get_labelling(
    settings: Settings, patterns: list[Pattern], matched: MatchResult, result: ReadResult
) -> Labelling:
    inferred, diagnostics = coverage.infer_wildcard_labels(matched.matches, result)
    labels = {path: x.labels | inferred.get(path, {}) for path, x in matched.matches.items()}
    empty = label_empty_directories(matched, patterns, settings)
    diagnostics += [
        Diagnostic(FAILED_RUN, "incomplete", EMPTY_DIRECTORY_MESSAGE, path) for path in empty
    ]
    labels |= empty
    diagnostics += unify_case(labels.values())
    return Labelling(labels, result.diagnostics + diagnostics)


def _check_extracted_metrics(settings: Settings, measurements: pd.DataFrame) -> list[Diagnostic]:
    """Other tools' metrics must not pass a gate in place of the declared ones."""
    if not (rules := extract.compile_rules(settings.extract)):
        return []
    sources = measurements["source"][measurements["tool"] == extract.TOOL.name].unique()
    used = {rule.metric for rule in rules if any(map(rule.applies_to, sources))}
    if not (unused := dict.fromkeys(rule.metric for rule in rules if rule.metric not in used)):
        return []
    message = (
        f"No file gave a result for {format_list(unused)} in `extract`, which does not read a file "
        "that holds a known tool's output. Give the other tool a file of its own, or correct or "
        "remove the entry."
    )
    return [Diagnostic("unused_extract", "incomplete", message)]


def _check_clocks(
    machines: Mapping[str, Clock], factor: str | None, measurements: pd.DataFrame
) -> list[Diagnostic]:
    """Warn about a clock that is not invariant, for the results that were timed by it.

    Those are a level's if the machine is named after it, and all if it is the only machine.
    """
    levels = {
        str(value).casefold(): {name: str(value)}
        for name in (measurements.columns if machines else ())
        if str(name).casefold() == (factor or "").casefold()
        for value in measurements[name].unique()
    }
    diagnostics = []
    for name, clock in machines.items():
        if clock.invariant:
            continue
        state = "is not" if clock.invariant is False else "may not be"
        message = f"The clock of {name} {state} invariant ({clock.evidence})"
        labels = levels.get(name.casefold(), {})
        if labels or len(machines) == 1:
            message += (
                ", so times taken on it can be wrong. Take them on another machine, or expose an "
                "invariant time stamp counter to the guest."
            )
            diagnostics.append(Diagnostic("clock_not_invariant", "warning", message, labels=labels))
        else:
            message += ". This matters only if times were taken on it."
            diagnostics.append(Diagnostic("clock_not_invariant", "info", message))
    return diagnostics
