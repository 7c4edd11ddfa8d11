"""Choose the factor and the baseline, only where a name or the user says which they are."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from vmperf.config.inference import tokens
from vmperf.errors import InputError, format_list

# Whole names, without separators: docker-host and loaded-host are no baselines.
_PLATFORM_BASELINES = (
    *("baseline", "native", "bare", "baremetal", "metal", "physical", "host", "bareos", "hostos"),
    *("nativelinux", "linuxnative", "base", "control"),
)
_OPTION_BASELINES = ("before", "stock", "off", "disabled")


class Candidate(NamedTuple):
    """A label of one kind of file that could be the factor."""

    kind: Hashable
    name: str
    values: list[str]
    is_column: bool  # of a table, as opposed to a part of the paths


def choose_factor(
    candidates: Sequence[Candidate], factor: str | None, baseline: str | None
) -> tuple[Candidate, str] | None:
    """Return the factor and its baseline, or None if nothing says which they are.

    `candidates` are in order of preference. A `factor` that none has renames the chosen one.
    """
    named = [x for x in candidates if x.name.casefold() == (factor or "").casefold()]
    candidates = named or [x for x in candidates if not _is_timestamp_label(x)]
    ranked = [
        (rank, index, value)
        for index, candidate in enumerate(candidates)
        for rank, value in _find_baselines(candidate.values, baseline)
    ]
    if not ranked:
        return None
    _, index, value = min(ranked)
    names = {
        candidates[i].name for _, i, _ in ranked if candidates[i].kind == candidates[index].kind
    }
    if baseline and len(names) > 1:
        raise InputError(
            f"Several labels have the value '{baseline}': {format_list(sorted(names))}. "
            "Choose one with --factor."
        )
    return candidates[index], value


def find_named_baseline(names: Sequence[str]) -> str | None:
    """Return the one of `names` that says it is the baseline, if there is one."""
    return next((name for _, name in _find_baselines(names, None)), None)


def make_baseline_error(candidates: Sequence[Candidate], baseline: str | None) -> InputError:
    """Return the error that asks for --baseline, with the values to choose from."""
    problem = (
        f"No label has the value '{baseline}'" if baseline else "No name identifies a baseline"
    )
    choices = dict.fromkeys(
        f"{x.name}: {format_list(x.values, 12)}" for x in candidates if not _is_timestamp_label(x)
    )
    return InputError(
        f"{problem}. Give --baseline with one of these values ({format_list(choices, 6, '; ')})."
    )


def is_timestamp_column(values: Iterable[object]) -> bool:
    return all(tokens.TIMESTAMP.match(str(value)) for value in values)


def _is_timestamp_label(candidate: Candidate) -> bool:
    return is_timestamp_column(candidate.values)


def _find_baselines(values: Sequence[str], baseline: str | None) -> list[tuple[int, str]]:
    """Return the one value that is the baseline, with its rank, or nothing."""
    if baseline is not None:
        return [(0, value) for value in values if value.casefold() == baseline.casefold()][:1]
    keys = {re.sub(r"[\W_]", "", value.casefold()): value for value in values}
    # noapicv beside apicv, apicv-off beside apicv-on, and old beside new
    negated = [name for key in keys for name in (f"no{key}", f"{key.removesuffix('on')}off")]
    for rank, names in enumerate(
        (_PLATFORM_BASELINES, [*_OPTION_BASELINES, *negated, *["old"] * ("new" in keys)])
    ):
        if found := [value for key, value in keys.items() if key in names]:
            return [(rank, found[0])] if len(found) == 1 else []
    return []
