"""Find each path's level from its counterpart: the baseline's path that differs only in the level.

This needs no common layout, so cpu/vm/run1.txt, cpu/scaling/vm/2.txt and net-vm.txt can coexist.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from vmperf.config.inference import tokens
from vmperf.config.inference.layout import Piece, label_templates
from vmperf.config.patterns import COUNTER_LABELS
from vmperf.scaffold.inventory import Inventory

_MAX_LEVEL_WORDS = 4
_SEPARATORS = re.compile(f"{tokens.SEPARATOR}+")


class _Mask(NamedTuple):
    """A template with a marker in place of `name`, which could be its level."""

    name: str
    template: str

    @property
    def word_count(self) -> int:
        return len(tokens.split_words(self.name))

    @property
    def marker_count(self) -> int:
        return self.template.count(tokens.LEVEL_MARKER)


class CounterpartIndex:
    """The names that occur in the same position of otherwise equal paths."""

    def __init__(self, inventory: Inventory, pieces: Mapping[str, Sequence[Piece]]) -> None:
        self._inventory = inventory
        self._suffixes = {path: each[-1] for path, each in pieces.items()}
        self._paths: dict[tuple[Hashable, str], list[str]] = defaultdict(list)
        for file in inventory.files:
            if file.path in pieces:
                template = "".join(piece.text for piece in pieces[file.path][:-1])
                self._paths[file.kind, template].append(file.path)
        self._masks = {key: list(dict.fromkeys(_generate_masks(key[1]))) for key in self._paths}
        self._names: dict[tuple[Hashable, str], set[str]] = defaultdict(set)
        for (kind, _), masks in self._masks.items():
            for mask in masks:
                self._names[kind, mask.template.casefold()].add(mask.name.casefold())

    def list_names(self) -> list[str]:
        """Return the names that have a counterpart."""
        return sorted({name for names in self._names.values() if len(names) > 1 for name in names})

    def label_levels(self, baseline: str, factor: str) -> dict[str, tuple[Piece, ...]]:
        """Return the pieces of the files that have a level, or nothing if a level is ambiguous."""
        chosen = {}
        for key, masks in self._masks.items():
            paired = [
                mask
                for mask in masks
                if len(names := self._names[key[0], mask.template.casefold()]) > 1
                and baseline.casefold() in names
            ]
            if paired:  # beside vm.txt and vm_idle.txt, the level of xen_idle.txt is xen
                ranks = [(mask.word_count, -mask.marker_count) for mask in paired]
                if ranks.count(min(ranks)) > 1:
                    return {}
                chosen[key] = paired[ranks.index(min(ranks))]
        levels = _select_levels(Counter(mask.name.casefold() for mask in chosen.values()))
        chosen = {key: mask for key, mask in chosen.items() if mask.name.casefold() in levels}
        for key in self._masks.keys() - chosen.keys():
            if named := [mask for mask in self._masks[key] if mask.name.casefold() in levels]:
                chosen[key] = max(named, key=lambda mask: (mask.word_count, mask.marker_count))
        file_counts: dict[Hashable, Counter[str]] = defaultdict(Counter)
        keys = [key for key in self._paths if key in chosen]
        for key in keys:
            file_counts[key[0]][chosen[key].template] += len(self._paths[key])
        reserved = {*self._inventory.columns, factor}
        pieces = {kind: label_templates(counts, reserved) for kind, counts in file_counts.items()}
        return {
            path: (
                *_insert_level(pieces[key[0]][chosen[key].template], chosen[key].name, factor),
                self._suffixes[path],
            )
            for key in keys
            for path in self._paths[key]
        }


def count_compared_files(
    inventory: Inventory, pieces: Mapping[str, Sequence[Piece]], factor: str, baseline: str
) -> int:
    """Return the number of files whose conditions both `baseline` and another level have."""
    levels: dict[Hashable, Counter[str | None]] = defaultdict(Counter)
    for file in inventory.files:
        labels = {x.label: x.text.casefold() for x in pieces.get(file.path, ()) if x.label}
        conditions = frozenset(x for x in labels.items() if x[0] not in (factor, *COUNTER_LABELS))
        levels[file.kind, conditions][labels.get(factor)] += factor in labels
    return sum(x.total() for x in levels.values() if 0 < x[baseline.casefold()] < x.total())


def _select_levels(template_counts: Counter[str]) -> set[str]:
    """Return the names that are levels. A rare vm-parallel is the level vm under a condition."""
    return {
        name
        for name, count in template_counts.items()
        if all(template_counts[mask.name] <= 2 * count for mask in _generate_masks(name))
    }


def _generate_masks(template: str) -> Iterator[_Mask]:
    """Yield each sequence of words masked where it is, and masked everywhere."""
    parts = tokens.WORD_BOUNDARY.split(template)  # words and boundaries alternate
    for start in range(0, len(parts), 2):
        for end in range(start + 1, min(start + 2 * _MAX_LEVEL_WORDS, len(parts) + 1), 2):
            if not parts[end - 1] or (
                end > start + 1 and not _SEPARATORS.fullmatch(parts[end - 2])
            ):
                break
            name, after = "".join(parts[start:end]), "".join(parts[end:])
            yield _Mask(name, "".join(parts[:start]) + tokens.LEVEL_MARKER + after)
            if name in after:
                occurrence = rf"(?<![^\W_]){re.escape(name)}(?![^\W_]|\.\d)"
                yield _Mask(name, re.sub(occurrence, tokens.LEVEL_MARKER, template))


def _insert_level(pieces: Sequence[Piece], level: str, factor: str) -> Iterator[Piece]:
    for piece in pieces:
        first, *others = piece.text.split(tokens.LEVEL_MARKER)
        yield piece._replace(text=first)
        for text in others:
            yield from (Piece(level, factor), Piece(text))
