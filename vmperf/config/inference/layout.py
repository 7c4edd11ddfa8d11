"""Infer each file's labels from its path. Only repeats and members have equal conditions."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vmperf.config.inference import tokens
from vmperf.config.inference.columns import split_columns
from vmperf.config.inference.counters import Question, make_templates
from vmperf.config.inference.segments import MAX_LITERAL_VALUES, Chunk, Position, split_templates
from vmperf.core.labels import NON_LABEL_COLUMNS
from vmperf.core.schema import COMPARISON_COLUMNS

GENERIC_LABEL = re.compile(r"condition\d*")
_LABEL_WORD = re.compile(r"([^\W\d_]+)[\W_]*$")
_WORKLOAD = re.compile(rf"(?:{tokens.WORKLOAD_WORDS})[\W_]?\d[^/]*$", re.IGNORECASE)
_SWITCH_VALUES = {"on", "off", "enabled", "disabled", "yes", "no", "true", "false"}


class ResultFile(NamedTuple):
    """A file to label. `path` is relative, with forward slashes.

    Each `kind`, normally a tool, has its own naming scheme. `group` holds the values of the
    labels that are known already, and `has_run` says that the run is among them.
    """

    path: str
    kind: Hashable
    group: tuple[str, ...] = ()
    is_failed: bool = False
    has_run: bool = False
    content_hash: str = ""


class Piece(NamedTuple):
    """Part of a path: a label's value, or else text that may contain markers."""

    text: str
    label: str | None = None


@dataclass
class Layout:
    """The `labels` and the `pieces` of each file, in order. A renamed copy has no pieces."""

    labels: list[dict[str, str]]
    pieces: list[tuple[Piece, ...]]
    questions: list[Question] = field(default_factory=list)
    members: str | None = None  # the label that counts a run's members


def infer_layout(
    files: Sequence[ResultFile], reserved: Collection[str] = (), groups_are_levels: bool = False
) -> Layout:
    """Return the labels that the paths imply, named with none of the `reserved` names.

    >>> paths = ["1vm/run1/vm1.txt", "2vm/run2/vm1.txt", "2vm/run2/vm2.txt"]
    >>> infer_layout([ResultFile(path, "tool") for path in paths]).labels[-1]
    {'vms': '2', 'run': '2', 'member': '2'}
    """
    layout = Layout([{} for _ in files], [() for _ in files])
    indexes_by_kind = defaultdict(list)
    originals = _find_renamed_copies(files)
    for index, file in enumerate(files):
        if index not in originals:
            indexes_by_kind[file.kind, file.has_run].append(index)
    known_runs: set[int] = set()
    # Kinds with workload words come last, when the run numbers of the others are known.
    for (_, has_run), indexes in sorted(
        indexes_by_kind.items(), key=lambda item: bool(_WORKLOAD.search(files[item[1][0]].path))
    ):
        stems, copy_suffixes, extensions = zip(
            *(tokens.split_suffix(files[index].path) for index in indexes), strict=True
        )
        groups = [files[index].group for index in indexes]
        templates, questions = make_templates(stems, groups, has_run, known_runs)
        known_runs |= {int(x.run) for x in templates if x.run and x.run.isdecimal()}
        # Repeats share a template, so the rest is done once for all of them.
        keys = [(group, x.text) for group, x in zip(groups, templates, strict=True)]
        rows = {key: _Row(*key, stem) for key, stem in zip(keys, stems, strict=True)}
        for index, key, template in zip(indexes, keys, templates, strict=True):
            rows[key].file_count += 1
            rows[key].has_results |= not files[index].is_failed
            rows[key].has_run |= has_run or template.run is not None
        labeller = _Labeller(list(rows.values()), reserved, groups_are_levels)
        for index, key, template, copy_suffix, extension in zip(
            indexes, keys, templates, copy_suffixes, extensions, strict=True
        ):
            counters = {"run": template.run, "member": template.member}
            layout.labels[index] = rows[key].labels | {k: x for k, x in counters.items() if x}
            suffix = re.sub(r"\d+", tokens.TEXT_MARKER, copy_suffix) + extension
            layout.pieces[index] = (*rows[key].pieces, Piece(suffix))
        layout.questions += [*questions, *labeller.questions]
        layout.members = layout.members or _find_member_count(rows.values())
    for index, original in originals.items():
        layout.labels[index] = layout.labels[original]
    return layout


def label_templates(
    file_counts: Mapping[str, int], reserved: Collection[str]
) -> dict[str, list[Piece]]:
    """Return the pieces of each template of one kind of file, given its number of files."""
    rows = [_Row((), text, text, count, has_results=True) for text, count in file_counts.items()]
    _Labeller(rows, reserved, groups_are_levels=False)
    return {row.template: row.pieces for row in rows}


def _find_renamed_copies(files: Sequence[ResultFile]) -> dict[int, int]:
    """Return the index of the original for each copy such as best.txt, which is no condition."""
    identical = defaultdict(list)
    for index, file in enumerate(files):
        if file.content_hash and not file.is_failed:
            identical[file.group, file.path.rpartition("/")[0], file.content_hash].append(index)
    duplicates = [indexes for indexes in identical.values() if len(indexes) > 1]
    signatures = [tokens.get_signature(file.path) for file in files] if duplicates else []
    counts = Counter(signatures)
    originals: dict[int, int] = {}
    for indexes in duplicates:
        original = max(indexes, key=lambda x: counts[signatures[x]])
        originals |= {
            x: original for x in indexes if counts[signatures[x]] < counts[signatures[original]]
        }
    return originals


def generate_label_names(reserved: Collection[str]) -> Iterator[str]:
    """Yield condition, condition2 and so on, except for the `reserved` names."""
    names = (f"condition{number if number > 1 else ''}" for number in itertools.count(1))
    return (name for name in names if name not in reserved)


@dataclass
class _Row:
    """The files of one group that have the same template."""

    group: tuple[str, ...]
    template: str
    example: str
    file_count: int = 0
    has_results: bool = False
    has_run: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    pieces: list[Piece] = field(default_factory=list)


class _Labeller:
    """Sets the `labels` and `pieces` of the rows of one kind of file."""

    def __init__(
        self, rows: list[_Row], reserved: Collection[str], groups_are_levels: bool
    ) -> None:
        self.questions: list[Question] = []
        self._rows = rows
        self._reserved = {
            *reserved,
            *NON_LABEL_COLUMNS,
            *COMPARISON_COLUMNS,
            "run",
            "runs",
            "member",
        }
        self._groups_are_levels = groups_are_levels
        self._keys: list[Hashable] = [row.group for row in rows]  # with the labels assigned so far
        split_rows = split_templates([row.template for row in rows], [row.group for row in rows])
        chunks: dict[Position, list[str]] = defaultdict(lambda: [""] * len(rows))
        for index, items in enumerate(split_rows):
            for item in items:
                if isinstance(item, Chunk):
                    chunks[item.position][index] = item.text
        pieces = {x: self._label_chunks(chunks[x], x.is_name) for x in sorted(chunks)}
        for index, (row, items) in enumerate(zip(rows, split_rows, strict=True)):
            for item in items:
                row.pieces += (
                    [Piece(item)] if isinstance(item, str) else pieces[item.position][index]
                )

    def _label_chunks(self, texts: list[str], is_name: bool) -> list[list[Piece]]:
        columns = split_columns(set(texts))
        parts = [columns[text] for text in texts]
        pieces = [[Piece(text) for text in row_parts] for row_parts in parts]
        for index in range(1, len(parts[0]), 2):
            values = [row_parts[index] for row_parts in parts]
            before, _, after = next(x for x in parts if x[index])[index - 1 : index + 2]
            label = self._choose_label(values, before, after, is_name)
            is_wildcard = label is None and len(set(values)) > MAX_LITERAL_VALUES
            for row, row_pieces, value in zip(self._rows, pieces, values, strict=True):
                if value and label:
                    row.labels[label] = value
                    row_pieces[index] = Piece(value, label)
                elif value and is_wildcard:
                    row_pieces[index] = Piece(tokens.TEXT_MARKER)
        return pieces

    def _choose_label(
        self, values: list[str], before: str, after: str, is_name: bool
    ) -> str | None:
        """Return the name of a column's label, or None if it tells no conditions apart."""
        folded = [value.casefold() for value in values]
        # A file without results, such as an empty stderr.txt, does not define a condition.
        skips_failed = is_name and len({row.group for row in self._rows}) > 1
        indexes = [i for i, row in enumerate(self._rows) if row.has_results or not skips_failed]
        pairs = {(self._keys[index], folded[index]) for index in indexes}
        key_count = len({key for key, _ in pairs})
        if len(pairs) == key_count:
            self._check_level_specific_text(folded, indexes)
            return None
        is_unique = len(set(folded)) == sum(row.file_count for row in self._rows)
        name = _derive_label_name(folded, before, after)
        if (
            is_name
            and is_unique
            and key_count > 1
            and not re.fullmatch(tokens.PARAMETER_WORDS, name)
        ):
            # No other level has any of these values, so they identify files.
            if all(row.has_run for row in self._rows):
                return None
            if self._groups_are_levels and "run" not in self._rows[0].labels:
                examples = " and ".join(row.example for row in self._rows[:2])
                text = "count as repeats. If they are conditions, name them alike in all levels."
                self.questions.append(Question(f"Files like {examples} {text}", True))
                return "run"
        if not name or name in self._reserved:
            name = next(generate_label_names(self._reserved))
        self._reserved.add(name)
        self._keys = list(zip(self._keys, folded, strict=True))
        return name

    def _check_level_specific_text(self, values: list[str], indexes: Sequence[int]) -> None:
        """Ask about host/read_1 against guest/write_1, unless the text names the levels."""
        rows = {self._rows[index].group: (values[index], self._rows[index]) for index in indexes}
        is_per_level = all(rows[self._rows[index].group][0] == values[index] for index in indexes)
        examples = dict(rows.values())
        if not self._groups_are_levels or not is_per_level or len(examples) < 2:
            return
        for group, (value, _) in rows.items():
            level = "".join(group).casefold()
            words = tokens.split_words(re.sub(r"\d+", " ", value))
            is_platform = not tokens.PLATFORM_WORDS.isdisjoint(words)
            if (
                len(value) < 2
                or is_platform
                or value in level
                or (len(level) > 2 and level in value)
            ):
                return
        first, second, *_ = (f"{''.join(row.group)}'s {row.example}" for row in examples.values())
        text = f"Files like {first} and {second} are compared, although their names differ."
        self.questions.append(Question(f"{text} Check that they ran the same workload.", True))


def _derive_label_name(values: list[str], before: str, after: str) -> str:
    """Return the word that says what `values` are, as in 2vms, qd4 and querylog-on, or ''."""
    match = _LABEL_WORD.search(before.casefold())
    word = match[1] if match else ""
    distinct = set(values) - {""}
    if all(map(str.isdecimal, distinct)):
        unit = "".join(tokens.split_words(after)[:1])
        if re.fullmatch(f"(?:{tokens.MEMBER_WORDS})s?|{tokens.PARAMETER_WORDS}", unit):
            return unit.removesuffix("s") + "s"
        return word
    return word if distinct <= _SWITCH_VALUES or re.fullmatch(tokens.PARAMETER_WORDS, word) else ""


def _find_member_count(rows: Iterable[_Row]) -> str | None:
    """Return the label that counts the members: `vms` for 2vms/vm1."""
    names: Counter[str | None] = Counter()
    for row in rows:
        if tokens.MEMBER_MARKER in row.template:
            words = tokens.split_words(row.template.partition(tokens.MEMBER_MARKER)[0])
            name = f"{words[-1]}s"
            names[name if row.labels.get(name, "").isdecimal() else None] += 1
    return next(iter(names)) if len(names) == 1 else None
