"""Put the chosen factor's label on the level in each path, whatever each tool's layout."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from vmperf.config.inference import tokens
from vmperf.config.inference.layout import GENERIC_LABEL, Piece, generate_label_names
from vmperf.scaffold.factor import Candidate
from vmperf.scaffold.inventory import Inventory


def label_levels(
    inventory: Inventory,
    pieces: dict[str, tuple[Piece, ...]],
    candidates: Sequence[Candidate],
    chosen: Candidate,
    factor: str,
) -> dict[str, tuple[Piece, ...]]:
    """Return the pieces of the files that have a level, with that label named `factor`."""
    levels = {value.casefold() for value in chosen.values}
    by_kind = {chosen.kind: chosen}
    for candidate in sorted(candidates, key=lambda x: -_count_levels(x, levels)):
        # A table beside a tool's own output is more likely a summary of it than a measurement.
        is_usable = not candidate.is_column or (chosen.is_column and candidate.name == factor)
        if is_usable and _count_levels(candidate, levels):
            by_kind.setdefault(candidate.kind, candidate)
    names: dict[Hashable, dict[str, str]] = defaultdict(dict)
    for candidate in by_kind.values():
        if not candidate.is_column:
            names[candidate.kind][candidate.name] = factor
    generators = {x: generate_label_names({*inventory.columns, factor}) for x in inventory.tools}
    labelled = {}
    for file in inventory.files:
        renamed = names[file.kind]
        path_pieces = pieces.get(file.path, ())
        for label in (x.label for x in path_pieces if x.label and x.label not in renamed):
            is_generic = GENERIC_LABEL.fullmatch(label) or label == factor
            renamed[label] = next(generators[file.kind]) if is_generic else label
        path_pieces = tuple(Piece(text, renamed.get(label or "")) for text, label in path_pieces)
        if file.kind not in by_kind:
            path_pieces = _label_literal_level(path_pieces, levels, factor)
        has_column = file.kind in by_kind and by_kind[file.kind].is_column
        if path_pieces and (has_column or any(piece.label == factor for piece in path_pieces)):
            labelled[file.path] = _reuse_level(path_pieces, factor)
    return labelled


def merge_level_variants(
    inventory: Inventory, pieces: dict[str, tuple[Piece, ...]], factor: str, baseline: str
) -> dict[str, tuple[Piece, ...]]:
    """Make a label part of the level if only the baseline lacks it: vm/local against host."""
    labels: dict[tuple[Hashable, bool], list[set[str | None]]] = defaultdict(list)
    files = [file for file in inventory.files if file.path in pieces]
    for file in files:
        levels = [x.text.casefold() for x in pieces[file.path] if x.label == factor]
        names = {piece.label for piece in pieces[file.path]}
        labels[file.kind, baseline.casefold() in levels].append(names)
    variants = {
        kind: set.intersection(*names).difference(*labels[kind, True])
        for (kind, is_baseline), names in labels.items()
        if not is_baseline and (kind, True) in labels
    }
    merged = dict(pieces)
    for file in files:
        parts, names = pieces[file.path], variants.get(file.kind, set())
        indexes = [i for i, x in enumerate(parts) if x.label == factor or x.label in names]
        span = parts[indexes[0] : indexes[-1] + 1] if indexes else ()
        text = "".join(piece.text for piece in span)
        span_labels = {piece.label for piece in span} - {None}
        if {factor} < span_labels <= {factor, *names} and set(text).isdisjoint(tokens.MARKERS):
            merged[file.path] = (
                *parts[: indexes[0]],
                Piece(text, factor),
                *parts[indexes[-1] + 1 :],
            )
    return merged


def _count_levels(candidate: Candidate, levels: set[str]) -> int:
    return len(levels.intersection(value.casefold() for value in candidate.values))


def _label_literal_level(
    pieces: tuple[Piece, ...], levels: set[str], factor: str
) -> tuple[Piece, ...]:
    """Label the first constant that is a level: a tool may have run on one level only."""
    for index, piece in enumerate(pieces):
        if piece.text.casefold() in levels:
            return (*pieces[:index], Piece(piece.text, factor), *pieces[index + 1 :])
    return pieces


def _reuse_level(pieces: tuple[Piece, ...], factor: str) -> tuple[Piece, ...]:
    """Label later repetitions of the level too, so that all levels share one pattern."""
    index = next((i for i, piece in enumerate(pieces) if piece.label == factor), len(pieces))
    result = list(pieces[: index + 1])
    for piece in pieces[index + 1 :]:
        before, level, after = piece.text.partition(pieces[index].text)
        if (
            not piece.label
            and level
            and pieces[index].text.casefold() in tokens.split_words(piece.text)
        ):
            result += [Piece(before), Piece(level, factor), Piece(after)]
        else:
            result.append(piece)
    return tuple(result)
