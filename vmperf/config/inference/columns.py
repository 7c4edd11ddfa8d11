"""Split similar names into columns: kvm_idle and native_net into a platform, `_` and a load."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from vmperf.config.inference import tokens

# Where to try to split, in words from the start or, if negative, from the end.
_SPLIT_POSITIONS = (1, -1, 2, -2, 3, -3)
_NAMED_NUMBER = re.compile(
    rf"({tokens.PARAMETER_WORDS})(\d+)()|()(\d+)((?:{tokens.MEMBER_WORDS}|{tokens.PARAMETER_WORDS}))",
    re.IGNORECASE,
)


def split_columns(names: Collection[str]) -> dict[str, list[str]]:
    """Return each name as a list in which constant text and column values alternate.

    Names are split only where the parts vary independently, so qemu-e1000 stays one value.

    >>> split_columns(["out-host_idle", "out-host_net", "out-qemu_kvm_net"])["out-qemu_kvm_net"]
    ['out-', 'qemu_kvm', '_', 'net', '']
    """
    if _count_distinct(names) == 1:
        return {name: [name] for name in names}
    present = [name for name in names if name]
    rows = _split_varying(present) if _count_distinct(present) > 1 else None
    rows = rows or {name: ["", name, ""] for name in present}
    return {"": [""] * len(rows[present[0]])} | rows


def _split_varying(names: list[str]) -> dict[str, list[str]] | None:
    for halves in _generate_splits(names):
        if _is_independent(
            {(head.casefold(), tail.casefold()) for head, _, tail in halves.values()}
        ):
            heads = split_columns({head for head, _, _ in halves.values()})
            tails = split_columns({tail for _, _, tail in halves.values()})
            return {
                name: [*heads[a][:-1], heads[a][-1] + separator + tails[b][0], *tails[b][1:]]
                for name, (a, separator, b) in halves.items()
            }
    matches = {name: _NAMED_NUMBER.fullmatch(name) for name in names}
    rows = {
        name: [text for text in match.groups() if text is not None]
        for name, match in matches.items()
        if match
    }
    affixes = {
        (before.casefold(), after.casefold().rstrip("s")) for before, _, after in rows.values()
    }
    return rows if len(rows) == len(names) and len(affixes) == 1 else None


def _generate_splits(names: list[str]) -> Iterator[dict[str, tuple[str, str, str]]]:
    """Yield ways to split every name into a head, a separator and a tail."""
    words = {name: tokens.WORD_BOUNDARY.split(name) for name in names}
    for position in _SPLIT_POSITIONS:
        yield {name: _split_at(parts, position) for name, parts in words.items()}
    # Both halves vary in length, as in bare_metal_idle and xen_cpu_bound: take the commonest tail.
    splits = {
        name: [_split_at(parts, position) for position in range(1, max(len(parts) // 2, 1) + 1)]
        for name, parts in words.items()
    }
    counts = Counter(tail.casefold() for each in splits.values() for _, _, tail in each)
    yield {name: max(each, key=lambda x: counts[x[2].casefold()]) for name, each in splits.items()}


def _split_at(parts: list[str], position: int) -> tuple[str, str, str]:
    """Return the head, the separator and the tail. Words and separators alternate in `parts`."""
    index = 2 * position - 1 if position > 0 else len(parts) + 2 * position
    if not 0 < index < len(parts):
        return ("".join(parts), "", "") if position > 0 else ("", "", "".join(parts))
    return "".join(parts[:index]), parts[index], "".join(parts[index + 1 :])


def _is_independent(pairs: set[tuple[str, str]]) -> bool:
    """Return True if one half is constant, or neither half determines the other."""
    complete = {pair for pair in pairs if all(pair)}
    heads, tails = {head for head, _ in complete}, {tail for _, tail in complete}
    if complete == pairs and 1 in (len(heads), len(tails)):
        return True
    # A half is optional only in names that also occur with it: qemu-virtio, xen-virtio and host
    # are three values.
    if not all(head in heads if head else tail in tails for head, tail in pairs - complete):
        return False
    return len(complete) > min(len(heads), len(tails)) and len(pairs) > max(
        len({head for head, _ in pairs}), len({tail for _, tail in pairs})
    )


def _count_distinct(names: Iterable[str]) -> int:
    return len({name.casefold() for name in names})
