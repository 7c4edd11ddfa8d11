"""Propose a study.yml for a directory of results, and write it only if it gives a comparison."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from vmperf.config.inference import tokens
from vmperf.config.inference.layout import (
    GENERIC_LABEL,
    Layout,
    Piece,
    ResultFile,
    infer_layout,
)
from vmperf.config.inference.path_patterns import format_study_file, make_patterns
from vmperf.config.patterns import COUNTER_LABELS
from vmperf.config.settings import Settings, find_study_file
from vmperf.core.labels import NON_LABEL_COLUMNS
from vmperf.errors import InputError, format_list
from vmperf.readers import TOOLS
from vmperf.scaffold.counterparts import CounterpartIndex, count_compared_files
from vmperf.scaffold.factor import (
    Candidate,
    choose_factor,
    find_named_baseline,
    is_timestamp_column,
    make_baseline_error,
)
from vmperf.scaffold.inventory import Inventory, take_inventory
from vmperf.scaffold.levels import label_levels, merge_level_variants
from vmperf.study.from_file import read_study
from vmperf.study.model import Study

_DEFAULT_FACTOR = "setup"
_SCALING_NOTEBOOKS = ("apicv",)  # for a study over numbers of guests
_DOCUMENTATION = re.compile(
    r"(?<![^/])(readme|license|makefile)[^/]*$|\.(md|sh|py)$", re.IGNORECASE
)
_EXTRACT_HINT = "To read another tool's output, describe it with `extract` in the study file."


class _Levels(NamedTuple):
    pieces: dict[str, tuple[Piece, ...]]  # by path, of the files that have a level
    factor: str
    baseline: str


def propose_study(directory: Path, factor: str | None = None, baseline: str | None = None) -> str:
    """Write `directory`/study.yml, and return the text to show to the user.

    Raises InputError, and writes nothing, if the names identify no baseline and none is given.
    """
    if not directory.is_dir():
        raise InputError(
            f"{directory}: no such directory. Give a directory of results, or use --example."
        )
    if existing := find_study_file(directory):
        raise InputError(f"{existing} exists already, and is left unchanged.")
    settings = Settings(directory / "study.yml")
    inventory = take_inventory(settings)
    if all(file.is_failed for file in inventory.files):
        raise _make_no_results_error(inventory, settings, factor, baseline)
    layout = infer_layout(inventory.files, inventory.columns)
    keys = {"title": settings.name, "origin": "measured"}
    keys |= _propose_keys(inventory, layout, factor, baseline)
    try:
        study = _complete_keys(keys, settings)
        study.compare()
    except InputError as error:
        raise InputError(
            f"The proposed study gives no comparison. {error} Save it as {settings.path} and "
            f"correct it:\n\n{format_study_file(keys).rstrip()}"
        ) from None
    text = format_study_file(keys)
    with open(directory / "study.yml", "x", encoding="utf-8") as file:
        file.write(text)
    lines = [f"Note: {note}" for note in [*study.notes, *_describe_unread_files(inventory)]]
    lines += [f"Check: {text}" for text in dict.fromkeys(x.text for x in layout.questions)]
    lines.append(
        "Check the factor and the baseline, and rename the labels as you like. "
        f"Then run: vmperf report {directory}"
    )
    return f"Wrote {settings.path}:\n\n{text}\n" + "\n".join(lines)


def _make_no_results_error(
    inventory: Inventory, settings: Settings, factor: str | None, baseline: str | None
) -> InputError:
    """Return the error with the study file that the unread files need, but for their format."""
    notes = _describe_unread_files(inventory) or [_EXTRACT_HINT]
    message = " ".join([f"{settings.directory}: no results in it.", *notes]).rstrip()
    paths = list(inventory.errors) or _list_unknown_files(inventory)
    files = [ResultFile(path, tokens.split_suffix(path)[2]) for path in paths]
    unread = Inventory(inventory.paths, files, dict.fromkeys((x.kind for x in files), "table"))
    try:
        keys = _propose_keys(unread, infer_layout(files), factor, baseline) if files else {}
    except InputError as error:
        return InputError(f"{message}\n\n{error}")
    if keys:
        message += f"\n\nThe rest of {settings.path} would be:\n\n{format_study_file(keys)}"
    return InputError(message.rstrip())


def _list_unknown_files(inventory: Inventory) -> list[str]:
    return [path for path in inventory.unknown if not _DOCUMENTATION.search(path)]


def _describe_unread_files(inventory: Inventory) -> list[str]:
    """Only the first error is given in full, and comes last, since it may end in a YAML block."""
    notes = []
    if unknown := _list_unknown_files(inventory):
        notes.append(f"Unknown format: {format_list(unknown)}. {_EXTRACT_HINT}")
    if inventory.errors:
        first, *others = inventory.errors
        more = f" (also {format_list(others, 3)}; `vmperf parse` says why)" if others else ""
        notes.append(f"Left out{more}: {inventory.errors[first]}")
    return notes


def _propose_keys(
    inventory: Inventory, layout: Layout, factor: str | None, baseline: str | None
) -> dict[str, Any]:
    pieces = {x.path: each for x, each in zip(inventory.files, layout.pieces, strict=True) if each}
    ignored = {file.path for file in inventory.files} - set(pieces)
    keys: dict[str, Any] = {}
    if levels := _choose_levels(inventory, layout, pieces, factor, baseline):
        pieces, keys = levels.pieces, {"factor": levels.factor, "baseline": levels.baseline}
    if layout.members and any(x.label == layout.members for each in pieces.values() for x in each):
        keys["members"] = layout.members
    timestamps = {
        name.removeprefix("table_"): None  # the reader renames `time`
        for file in inventory.files
        if file.path in pieces
        for name, values in inventory.table_labels.get(file.kind, {}).items()
        if values and name != keys.get("factor") and is_timestamp_column(values)
    }
    if timestamps:
        keys["table"] = {"ignore": list(timestamps)}
    others = [path for path in inventory.paths if path not in pieces and path not in ignored]
    return {"files": make_patterns(pieces, others), **keys}


def _choose_levels(
    inventory: Inventory,
    layout: Layout,
    pieces: dict[str, tuple[Piece, ...]],
    factor: str | None,
    baseline: str | None,
) -> _Levels | None:
    """Take the levels from a label of `layout`, or from counterparts if that compares more files.

    Returns None for recordings without levels.
    """
    candidates = _list_candidates(inventory, layout)
    paired = None
    if factor not in {x.name for x in candidates} and _DEFAULT_FACTOR not in inventory.columns:
        index = CounterpartIndex(inventory, pieces)
        name, level = factor or _DEFAULT_FACTOR, baseline or find_named_baseline(index.list_names())
        if level and (paired_pieces := index.label_levels(level, name)):
            paired = _Levels(paired_pieces, name, level)
    try:
        choice = choose_factor(candidates, factor, baseline)
    except InputError:
        if paired:
            return paired
        raise
    if choice:
        chosen, level = choice
        name = chosen.name
        if not chosen.is_column:
            is_unnamed = GENERIC_LABEL.fullmatch(name) and _DEFAULT_FACTOR not in inventory.columns
            name = factor or (_DEFAULT_FACTOR if is_unnamed else name)
        labelled = label_levels(inventory, pieces, candidates, chosen, name)
        best = _Levels(merge_level_variants(inventory, labelled, name, level), name, level)
        if chosen.is_column:
            return best
        best = max(best, paired or best, key=lambda x: count_compared_files(inventory, *x))
        # A directory `baseline` that shares no condition with the others is no level.
        if baseline or count_compared_files(inventory, *best):
            return best
    elif paired:
        return paired
    elif not (factor or baseline) and all(TOOLS[x].time_series for x in inventory.tools.values()):
        return None
    if candidates:
        raise make_baseline_error(candidates, baseline)
    raise InputError(
        f"The files show only one level: {format_list(pieces, 3)}. Give each level a "
        "directory, such as native/ and kvm/."
    )


def _list_candidates(inventory: Inventory, layout: Layout) -> list[Candidate]:
    """Return the labels with several values: of benchmarks first, and of many files first."""
    values: dict[tuple[Hashable, str], dict[str, str]] = defaultdict(dict)
    for file, labels in zip(inventory.files, layout.labels, strict=True):
        for name, value in labels.items():
            if name not in COUNTER_LABELS:
                values[file.kind, name].setdefault(value.casefold(), value)
    candidates = [Candidate(*key, list(x.values()), False) for key, x in values.items()]
    for kind, columns in inventory.table_labels.items():
        candidates += [Candidate(kind, name, list(x), True) for name, x in columns.items()]
    file_counts = Counter(file.kind for file in inventory.files)

    def get_sort_key(candidate: Candidate) -> tuple[bool, bool, int, bool]:
        tool = TOOLS[inventory.tools[candidate.kind]]
        count = file_counts[candidate.kind]
        return bool(tool.time_series), tool.is_generic, -count, not candidate.is_column

    return sorted((x for x in candidates if len(x.values) > 1), key=get_sort_key)


def _complete_keys(keys: dict[str, Any], settings: Settings) -> Study:
    """Add the keys that depend on the measurements to `keys`, and return the study."""
    study = read_study(settings.override(keys))
    measurements = study.store.series
    tools = [TOOLS[name] for name in measurements["tool"].unique()]
    own = {*NON_LABEL_COLUMNS, *COUNTER_LABELS, *(x for tool in tools for x in tool.own_columns)}
    labels = [name for name in measurements.columns if name not in {*own, keys.get("factor")}]
    if "factor" in keys and (describe := _find_descriptions(measurements, keys["factor"], labels)):
        keys["describe"] = describe
    has_counts = any(
        re.fullmatch(f"(?:{tokens.MEMBER_WORDS})s", name) and name not in keys.get("describe", ())
        for name in labels
    )
    notebooks: list[str] = []
    for tool in sorted(tools, key=lambda tool: bool(tool.time_series)):
        notebooks += tool.default_notebooks or (
            _SCALING_NOTEBOOKS if has_counts else Settings.notebooks
        )
    if "factor" in keys and all(tool.time_series for tool in tools):
        notebooks[:0] = Settings.notebooks
    keys["notebooks"] = list(dict.fromkeys(notebooks))
    return study.with_settings(describe=keys.get("describe"), notebooks=keys["notebooks"])


def _find_descriptions(measurements: pd.DataFrame, factor: str, labels: Iterable[str]) -> list[str]:
    """Return the labels that vary only between levels."""
    return [
        name
        for name in labels
        if measurements[name].nunique() > 1
        and measurements.groupby(factor)[name].nunique().max() == 1
    ]
