"""The builds of a history: their order, and the labels that only describe them."""

import re
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

import pandas as pd

from vmperf.core.build_dates import get_build_counter, may_be_unordered_dates, parse_build_dates
from vmperf.core.grouping import get_group_ids
from vmperf.core.labels import normalize_label
from vmperf.errors import InputError, format_list

# A number or a version, and then perhaps a separate suffix such as a commit hash.
_NUMBERED = re.compile(r"(\d+(?:[-._]\d+)*)(?:[-_+ ].*)?")
_YEAR_LAST_DATE = re.compile(r"(?<![\d.])\d\d?([-/._])\d\d?\1(?:19|20)\d\d(?!\d)")


def order_builds(
    label: str, builds: Sequence[Any], declared: Sequence[str], dayfirst: bool | None
) -> tuple[Any, ...]:
    """Return `builds` from the oldest to the latest.

    `declared` is the `order` of `label`. It must have every build, and may have further ones,
    which are missing builds. Without it, builds must be dates, time stamps, numbers or versions.

    >>> order_builds("build", ["v1.10", "v1.9", "v1.9.1"], (), None)
    ('v1.9', 'v1.9.1', 'v1.10')
    """
    if declared:
        return _apply_declared_order(label, builds, declared)
    if len(builds) < 2:
        return tuple(builds)
    texts = [str(build).strip() for build in builds]
    dates = parse_build_dates(texts, dayfirst)
    counters = map(get_build_counter, texts)
    keys = _parse_numbers(texts) if dates is None else list(zip(dates, counters, strict=True))
    if keys is None:
        raise InputError(
            f"The values of '{label}' ({format_list(texts, 3)}) are not all numbers or all dates, "
            f"so their order is unknown. List them, oldest first, as `order: {{{label}: [...]}}`."
        )
    by_key: dict[Any, Any] = {}
    for key, build in zip(keys, builds, strict=True):
        if by_key.setdefault(key, build) != build:
            raise InputError(
                f"The values '{by_key[key]}' and '{build}' of '{label}' have the same number or "
                "date. Spell one build one way, or list all builds, oldest first, under `order`."
            )
    ordered = tuple(by_key[key] for key in sorted(by_key))
    if dates is None and may_be_unordered_dates(list(map(str, ordered))):
        raise InputError(
            f"The values of '{label}' ({format_list(texts, 3)}) may be dates or numbers. Write "
            "dates as 2027-01-06, or list all builds, oldest first, under `order`."
        )
    return ordered


def _apply_declared_order(
    label: str, builds: Sequence[Any], declared: Sequence[str]
) -> tuple[Any, ...]:
    unlisted = {normalize_label(build): build for build in builds}
    ordered = {
        key: unlisted.pop(key, x) for key, x in {normalize_label(x): x for x in declared}.items()
    }
    if unlisted:
        raise InputError(
            f"`order` does not list the {label} {format_list(unlisted.values(), 3)}. "
            "It must list every build, oldest first."
        )
    return tuple(ordered.values())


def _parse_numbers(texts: list[str]) -> list[Any] | None:
    if all(re.fullmatch(r"-?\d+", text) for text in texts):
        return list(map(int, texts))
    if any(map(_YEAR_LAST_DATE.search, texts)):  # as numbers, these would be ordered by day
        return None
    prefix = commonprefix(texts).rstrip("0123456789")
    matches = [_NUMBERED.fullmatch(text.removeprefix(prefix)) for text in texts]
    # Dots bind tighter, so that git's 1.2-60 precedes 1.2.1-2.
    keys = [
        tuple(tuple(map(int, part.split("."))) for part in re.split("[-_]", match[1]))
        for match in matches
        if match
    ]
    return keys if len(keys) == len(texts) else None


def select_build_attributes(measurements: pd.DataFrame, label: str, names: list[str]) -> list[str]:
    """Return the `names`, such as a commit, that have one value per build, mostly a new one.

    As conditions, they would split every series into single builds.
    """
    build_count = measurements[label].nunique(dropna=False)
    return [
        name
        for name in names
        if measurements[name].nunique() > max(build_count / 2, 1)
        and get_group_ids(measurements, [label, name]).max() + 1 == build_count
    ]
