"""Find the numbers in paths that count runs or members, and replace them with markers.

A wrong guess would sum repeats or count guests as runs. A number whose role is ambiguous
therefore stays in the template, where it becomes a condition, and yields a question.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence, Set
from functools import cache
from typing import Literal, NamedTuple

from vmperf.config.inference import tokens
from vmperf.config.inference.tokens import CHARACTER_MARKER, MEMBER_MARKER, RUN_MARKER, TEXT_MARKER

_NUMBER = re.compile(r"(?<!\d)(?<!\d\.)(\d{1,18})(?!\d|\.\d)")
_LAST_WORD = re.compile(r"((?:tcp|udp)_stream|[^\W\d_]+)[ _.=#-]*$")
_UNIT = re.compile(r"[^\W\d_]+[ _.-]+")  # of the preceding number, as in 2vm_3
_UNIT_OR_COUNT = re.compile(rf"[^\W\d_]|[ _-](?:{tokens.PARAMETER_WORDS})(?![^\W\d_]|\d)")
_MEMBER_COUNT = re.compile(
    rf"\d[ _-]?(?:{tokens.MEMBER_WORDS})(?:s|/)|\d(?:{tokens.MEMBER_WORDS})[ _-]"
    rf"|(?:{tokens.MEMBER_WORDS})s[ _=-]?\d",
    re.IGNORECASE,
)
_DATED_DIRECTORY = re.compile(f"(?<![^/]){CHARACTER_MARKER}[-_.: {CHARACTER_MARKER}]*(?=/)")
_ALPHANUMERIC = re.compile(r"[^-_.: ]")
_Hint = Literal["run", "member", "parameter", "workload", "none"]
_MIN_DENSITY = 0.8  # of a counter's values in their range, so that a few runs may be missing
_MIN_IDENTIFIER = 1000  # a process or job ID

_SUMMED = "are summed, as having run at once. If they did not, rename {member}."
_REPEATS = (
    "count as repeats. If they ran at once, change {run} to {member}. If the number is a "
    "parameter, rename {run}."
)
_SEPARATE = (
    "are compared one by one. Change their label to {run} if they are repeats, or to {member} if "
    "they ran at once."
)


class Question(NamedTuple):
    """A decision for the user to check. It is `is_ambiguous` if the names favour no reading."""

    text: str
    is_ambiguous: bool


class Template(NamedTuple):
    """A path's stem with markers, and the values of the run and member markers."""

    text: str
    run: str | None = None
    member: str | None = None


class _Slot(NamedTuple):
    """The context of a number. Numbers with equal contexts have the same role."""

    hint: _Hint
    word: str  # the preceding word
    depth: int  # path segments from the end: 0 is the file name
    position: int  # numbers from the end of the segment


class _SplitPath(NamedTuple):
    stem: str
    group: Hashable
    parts: list[str]  # text and numbers alternate
    slots: tuple[_Slot, ...]


def make_templates(
    stems: Sequence[str], groups: Sequence[Hashable], has_run: bool, known_runs: Set[int]
) -> tuple[list[Template], list[Question]]:
    """Return a template per stem, for the files of one tool.

    Files in different `groups` are never repeats of each other. `has_run` means that the runs
    are numbered already. `known_runs` are the run numbers of other tools.
    """
    get_slots = cache(_get_slots)
    paths = []
    for stem, group in zip(stems, groups, strict=True):
        masked = tokens.TIMESTAMP.sub(lambda x: _ALPHANUMERIC.sub(CHARACTER_MARKER, x[0]), stem)
        parts = _NUMBER.split(masked)
        paths.append(_SplitPath(stem, group, parts, get_slots(tuple(parts[::2]))))
    classifier = _SlotClassifier(paths, has_run, known_runs)
    templates = [classifier.make_template(path) for path in paths]
    if not any(template.member for template in templates):
        keys = {
            (group, x.text.casefold(), x.run) for group, x in zip(groups, templates, strict=True)
        }
        file_count = len({(path.group, path.stem.casefold()) for path in paths})
        # If run numbers restart each day, or there is only one, the files are the runs.
        if len(keys) < file_count or len({x.run for x in templates} - {None}) == 1:
            templates = [Template(x.text.replace(RUN_MARKER, TEXT_MARKER)) for x in templates]
    return templates, list(classifier.questions.values())


def _get_slots(texts: tuple[str, ...]) -> tuple[_Slot, ...]:
    """Return the context of each number, given the `texts` between the numbers."""
    slots = []
    depth = index = 0
    for position in range(len(texts) - 1, 0, -1):
        before, after = texts[position - 1].casefold(), texts[position].casefold()
        depth, index = depth + after.count("/"), 0 if "/" in after else index
        match = None if position > 1 and _UNIT.fullmatch(before) else _LAST_WORD.search(before)
        word = match[1] if match else ""
        # In run1vm2, vm introduces the next number and is no unit.
        is_keyword = position < len(texts) - 1 and re.fullmatch(
            f"[ _-]?(?:{tokens.RUN_WORDS}|{tokens.MEMBER_WORDS}|{tokens.PARAMETER_WORDS})[ _-]?",
            after,
        )
        hint: _Hint = "none"
        if re.fullmatch(tokens.RUN_WORDS, word) and (is_keyword or not _UNIT_OR_COUNT.match(after)):
            hint = "run"
        elif re.fullmatch(tokens.WORKLOAD_WORDS, word) and not _UNIT_OR_COUNT.match(after):
            hint = "workload"
        elif _UNIT_OR_COUNT.match(after) or re.fullmatch(
            f"{tokens.PARAMETER_WORDS}|{tokens.VERSION_WORDS}", word
        ):
            hint = "parameter"
        elif re.fullmatch(tokens.MEMBER_WORDS, word):
            hint = "member"
        slots.append(_Slot(hint, word, depth, index))
        index += 1
    return tuple(reversed(slots))


def _is_geometric(numbers: set[int]) -> bool:
    return len(numbers) > 2 and all(number.bit_count() == 1 for number in numbers)


def _is_sequence(numbers: set[int], max_start: int = 1) -> bool:
    """Return True for 3, 4, 5 but not 1, 2, 4. Two numbers must start by `max_start`."""
    is_dense = len(numbers) >= _MIN_DENSITY * (max(numbers) - min(numbers) + 1)
    return is_dense and len(numbers) > (1 if min(numbers) <= max_start else 2)


class _SlotClassifier:
    """Decides the role of each slot from its values in all paths."""

    def __init__(self, paths: Sequence[_SplitPath], has_run: bool, known_runs: Set[int]) -> None:
        self.questions: dict[str, Question] = {}
        self._has_run = has_run
        self._values: dict[_Slot, list[int]] = defaultdict(list)
        self._examples: dict[
            _Slot, str
        ] = {}  # two paths that agree up to the slot and differ in it
        first_paths: dict[tuple[Hashable, str], tuple[str, str]] = {}
        for path in paths:
            prefix = path.parts[0]
            for slot, number, text in zip(
                path.slots, path.parts[1::2], path.parts[2::2], strict=True
            ):
                self._values[slot].append(int(number))
                first_number, first_stem = first_paths.setdefault(
                    (path.group, prefix), (number, path.stem)
                )
                if number != first_number and slot not in self._examples:
                    self._examples[slot] = f"{first_stem} and {path.stem}"
                prefix += number + text
        self._counters = self._find_counters()
        self._counters |= self._find_workload_counters(known_runs)
        # These vary only with an earlier part of the path, as the second number in run2/out_2 does.
        self._dependent = {
            slot for slot in self._values if slot.hint == "none" and slot not in self._examples
        }
        self._flags = {slot for slot in self._counters if set(self._values[slot]) == {0, 1}}
        self._sequences = {x for x, values in self._values.items() if _is_sequence(set(values))}
        self._dependent &= self._sequences
        self._members = {x.word for x in self._examples if x.hint == "member"}
        # A word that only one level uses, as in host1 against guest1, names that level.
        shapes = {path.slots for path in paths if path.slots}
        has_run_word = any(slot.hint == "run" for slot in self._values)
        self._ambiguous_members = {
            word
            for word in self._members
            if has_run_word or all(any(x.word == word for x in slots) for slots in shapes)
        }
        self._get_roles = cache(self._assign_roles)

    def make_template(self, path: _SplitPath) -> Template:
        text = "".join(path.parts)
        has_count = bool(self._members and _MEMBER_COUNT.search(text))
        date = _DATED_DIRECTORY.search(text) if self._members else None
        run_index, member_index = self._get_roles(path.slots, has_count, bool(date))
        parts, numbers = path.parts.copy(), path.parts[1::2]
        run = None if run_index is None else str(int(numbers[run_index]))
        for index, slot in enumerate(path.slots):
            if index in (run_index, member_index):
                parts[2 * index + 1] = RUN_MARKER if index == run_index else MEMBER_MARKER
            elif slot.hint == "run" or (
                slot in self._dependent and str(int(numbers[index])) == run
            ):
                parts[2 * index + 1] = TEXT_MARKER
        text = "".join(parts)
        if self._has_run:
            text, run = text.replace(RUN_MARKER, TEXT_MARKER), None
        if member_index is None:
            return Template(text, run)
        if date and run is None and not self._has_run:
            text = _DATED_DIRECTORY.sub(RUN_MARKER, text, count=1)
            run = path.stem[date.start() : date.end()]
        return Template(text, run, str(int(numbers[member_index])))

    def _find_counters(self) -> set[_Slot]:
        """Return the slots without a run keyword whose values number files."""
        distinct = {
            slot: set(values)
            for slot, values in self._values.items()
            if slot.hint in ("none", "member")
        }
        by_position = defaultdict(list)
        for slot in distinct:
            by_position[slot.depth, slot.position].append(slot)
        counters: set[_Slot] = set()
        for (depth, _), slots in by_position.items():
            varying = [slot for slot in slots if slot in self._examples]
            values = [value for slot in varying for value in self._values[slot]]
            if not values:
                continue
            is_unique = len(set(values)) == len(values)
            if is_unique and depth == 0 and min(values) >= _MIN_IDENTIFIER:
                counters.update(slot for slot in slots if min(distinct[slot]) >= _MIN_IDENTIFIER)
            elif is_unique and _is_sequence(set(values)):  # interleaved: host_1, kvm_2, host_3
                limit = max(values) + 1
                counters.update(slot for slot in slots if max(distinct[slot]) <= limit)
            elif sequences := [
                distinct[x]
                for x in varying
                if _is_sequence(distinct[x], 2 if len(x.word) < 2 else 1)
            ]:
                # Beside host_1 to host_5, kvm_2 and kvm_5 are the runs that were kept.
                limit = max(map(max, sequences))
                counters.update(
                    slot
                    for slot in slots
                    if max(distinct[slot]) <= limit and not _is_geometric(distinct[slot])
                )
        return counters

    def _find_workload_counters(self, known_runs: Set[int]) -> set[_Slot]:
        """Return the slots such as disk_1 that end a name, if net_1 or cpu_1 is numbered alike."""
        last = {x: set(self._values[x]) for x in self._examples if x.depth == x.position == 0}
        workloads = {x for x in last if x.hint == "workload" and _is_sequence(last[x])}
        runs = set(known_runs).union(*(last[x] for x in last if x in self._counters))
        return {slot for slot in workloads if len(workloads) > 1 or last[slot] <= runs}

    def _assign_roles(
        self, slots: tuple[_Slot, ...], has_count: bool, has_date: bool
    ) -> tuple[int | None, int | None]:
        """Return the indexes of the run and of the member among `slots`."""
        explicit = [index for index, slot in enumerate(slots) if slot.hint == "run"]
        members = [i for i, x in enumerate(slots) if x.hint == "member" and x.word in self._members]
        member = members[-1] if members else None
        anonymous = [
            index
            for index, slot in enumerate(slots)
            if slot in self._counters and index != member and not explicit
        ]
        run = max(explicit or anonymous, default=None)
        if member is not None:
            is_inside_run = self._has_run or (has_date if run is None else run < member)
            if has_count or is_inside_run:
                self._ask(slots[member], _SUMMED, is_ambiguous=False)
            elif run is not None or slots[member].word in self._ambiguous_members:
                self._ask(slots[member], _SEPARATE, is_ambiguous=True)
                member = None
            elif slots[member] in self._counters:
                run, member, anonymous = member, None, [members[-1]]
            else:
                member = None
        for index in anonymous[:-1]:
            self._ask(slots[index], _SEPARATE, is_ambiguous=True)
        if anonymous:
            slot = slots[anonymous[-1]]
            is_flag = slot in self._flags
            is_named_directory = slot.depth > 0 and slot.word not in ("", "r")
            self._ask(slot, _REPEATS, is_ambiguous=is_flag or is_named_directory)
        for index, slot in enumerate(slots):
            if slot.hint == "none" and index != run and index not in anonymous:
                self._ask(slot, _SEPARATE, is_ambiguous=False)
            elif (
                slot.hint == "workload"
                and run is None
                and not self._has_run
                and slot in self._sequences
            ):
                self._ask(slot, _SEPARATE, is_ambiguous=True)
        return run, member

    def _ask(self, slot: _Slot, text: str, is_ambiguous: bool) -> None:
        key = f"{text}{is_ambiguous}"
        if slot in self._examples and key not in self.questions:
            self.questions[key] = Question(
                f"Files like {self._examples[slot]} {text}", is_ambiguous
            )
