"""Names for a report's directories and files."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from vmperf.config.settings import Settings
from vmperf.report.encoding import from_filesystem_name, to_filesystem_name
from vmperf.report.provenance import INDEX_FILE, read_record

_MAX_NAME_BYTES = 60  # three of these make a wiki file's name, which may have 240


def sanitize_name(name: str, fallback: str) -> str:
    """Return letters and digits of any script, joined by - or _, for files, URLs and wikis."""
    kept = "".join(
        each if unicodedata.category(each)[0] in "LMN" or each == "_" else "-"
        for each in unicodedata.normalize("NFC", name)
    )
    short = re.sub("[-_]{2,}", "-", kept).encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    return short.strip("-_") or fallback


def make_unique_name(name: str, used_names: Iterable[str]) -> str:
    """Return `name`, with a number if it is in `used_names`, compared case-insensitively."""
    folded = {each.casefold() for each in used_names}
    candidate, number = name, 1
    while candidate.casefold() in folded:
        number += 1
        candidate = f"{name}-{number}"
    return candidate


def assign_report_names(studies: Sequence[Settings], output: Path) -> dict[str, Settings]:
    """Return the studies by the name of their report directory.

    Equal names are prefixed with their parent directories: `old/kvm` becomes `old-kvm`. Such a
    report keeps its name when its study is later run alone.
    """
    candidates = [_list_candidate_names(study) for study in studies]
    named: dict[str, Settings] = {}
    for study, own in zip(studies, candidates, strict=True):
        others = {name.casefold() for each in candidates if each is not own for name in each}
        unique = [name for name in own if name.casefold() not in others] or own
        records = {name: read_record(output / to_filesystem_name(name)) or {} for name in unique}
        existing = [name for name in unique if records[name].get("name") == get_study_name(study)]
        named[make_unique_name((existing[::-1] or unique)[0], [*named, INDEX_FILE])] = study
    return named


def get_study_name(study: Settings) -> str:
    return from_filesystem_name(study.name, "replace").lstrip(".") or "study"


def _list_candidate_names(study: Settings) -> list[str]:
    path = Path(from_filesystem_name(os.path.abspath(study.path or ""), "replace"))
    parents = (path.parent.parent if path.stem == "study" else path.parent).parts[1:]
    name = get_study_name(study)
    return [
        name,
        *("-".join([*parents[-n:], name]).lstrip(".") for n in range(1, 4) if parents[-n:]),
    ]
