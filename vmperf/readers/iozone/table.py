"""The rows of iozone's table, where skipped tests leave blanks and wide values touch."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from vmperf.readers.iozone.command import Command

# The columns of each test, by its number after -i.
TESTS = (
    ("write", "rewrite"),
    ("read", "reread"),
    ("random_read", "random_write"),
    ("backward_read",),
    ("record_rewrite",),
    ("stride_read",),
    ("fwrite", "frewrite"),
    ("fread", "freread"),
    (),
    ("pwrite", "repwrite"),
    ("pread", "repread"),
    ("pwritev", "repwritev"),
    ("preadv", "repreadv"),
)
OPERATIONS = tuple(operation for test in TESTS for operation in test)
_FIRST_STDIO_TEST = 6
_HEADINGS = [re.sub(r"\w+_", "", operation) for operation in OPERATIONS]
_COLUMN_COUNTS = (21, 17, 13, 9, 4)

_WIDTHS_3_257 = (8, 8, 9, 9, 8, 8, 8, 8, 8, 9, 9, 8, 9, 9, 9, 8, 9, 9, 10, 10, 9)
_WIDTHS_3_327 = (8, 8, 9, 9, 8, 8, 8, 9, 9, 9, 9, 8, 9, 9, 9, 8, 9, 9, 10, 10, 9)
_WIDTHS_3_430 = (9, 9, 9, 9, 9, 9, 9, 10, 10, 9, 9, 9, 9, 9, 9, 8, 9, 9, 10, 10, 9)
_WIDTHS_3_506 = (10, 10, 10, 10, 10, 10, 10, 11, 11, *[10] * 12)
# The spaces printed for a skipped test.
_BLANKS_3_430 = (16, 18, 16, 8, 8, 8, 18, 16, 17, 17, 19, 19, 19)
_BLANKS_3_489 = (18, 18, 18, 9, 10, 10, 18, 17, 0, 18, 18, 18, 18)

# A value with its padding is narrower than this, unless a blank comes before it.
_MIN_GAP_WIDTH = 16
_CELL = re.compile(r" *\d+")
_SIZES = re.compile(r" *(\d+) +\d+")
_SKIP_REASONS = {
    6: "skips fwrite and fread with -B, -H or -k",
    8: "runs the mixed workload (-i 8) only with -t",
    9: "runs pwrite and pread (-i 9, -i 10) only with -E, and without -B, -H or -k",
    11: "runs pwritev and preadv (-i 11, -i 12) only with -E, in a build that has them",
}


class Layout(NamedTuple):
    """What the rows under one header hold.

    `gaps` says for each operation whether a skipped test comes before it. `patterns` are the ways
    in which iozone may have spaced a row.
    """

    operations: tuple[str, ...]
    gaps: list[bool]
    last_width: int
    patterns: tuple[re.Pattern[str], ...]
    skip_reasons: tuple[str, ...]


@lru_cache(maxsize=256)
def get_layout(
    header: str, command: Command, version: str | None, is_substituted: bool
) -> Layout | None:
    """Return the layout of the rows under `header`, which starts after `reclen`; None if damaged.

    `is_substituted`: iozone ran -i 0 instead of a test that its build lacks.
    """
    headings = "".join(header.split())
    counts = [count for count in _COLUMN_COUNTS if headings.startswith("".join(_HEADINGS[:count]))]
    if not counts:
        return None
    printed_operations = OPERATIONS[: counts[0]]
    available_tests = [
        number
        for number, test in enumerate(TESTS)
        if test
        and test[-1] in printed_operations
        and (number < _FIRST_STDIO_TEST or command.letters.isdisjoint("BHk"))
    ]
    requested_tests = command.tests | {0} if is_substituted and command.tests else command.tests
    tests = [
        number for number in available_tests if number in requested_tests or not requested_tests
    ]
    skip_reasons = {
        reason
        for number in command.tests.difference(available_tests)
        for reason in [text for first, text in _SKIP_REASONS.items() if first <= number][-1:]
    }
    widths = _get_widths(header)
    # When the blanks changed is not known, so releases before 3.489 may use either set.
    blanks = [_BLANKS_3_489] if (version or "") >= "3.489" else [_BLANKS_3_430, _BLANKS_3_489]
    patterns = dict.fromkeys(
        _make_row_pattern(tests, widths, each, lazy) for each in blanks for lazy in ("", "?")
    )
    operations = tuple(operation for number in tests for operation in TESTS[number])
    return Layout(
        operations,
        [
            after - before > 1
            for before, after in pairwise([-1, *map(OPERATIONS.index, operations)])
        ],
        widths[OPERATIONS.index(operations[-1])] if operations else 0,
        tuple(map(re.compile, patterns)),
        tuple(sorted(skip_reasons)),
    )


def split_row(row: str, layout: Layout, is_terminated: bool) -> list[str] | None:
    """Return the two sizes and the complete values of `row`, or None if it is ambiguous.

    `row` has no trailing space. Unless it `is_terminated`, its last value may have lost digits.
    """
    words = _CELL.findall(row)
    count = len(layout.operations) + 2
    if len(words) > count:
        return words
    # A paste may have lost the blanks. Where they remain, they must agree with the command line.
    matches_layout = len(words) == count and (
        "  " not in row.lstrip()
        or [len(word) >= _MIN_GAP_WIDTH for word in words[2:]] == layout.gaps
    )
    if matches_layout and len(words[-1]) < layout.last_width:
        # All but the last value are at their offsets, so the line was cut within that one.
        is_terminated = is_terminated and not _ends_with_value(row[: -len(words[-1])], layout)
    if matches_layout and is_terminated:
        return words
    # Either values touch or some are missing. Only their offsets distinguish the two.
    matches = [pattern.fullmatch(row) for pattern in layout.patterns]
    candidates = {match.groups()[: match.lastindex] for match in matches if match}
    if len(candidates) != 1:
        return words[:-1] if matches_layout else None
    cells = list(candidates.pop())
    if len(cells) == count and is_terminated:
        return cells
    if not is_terminated and not all(matches) and len(cells) > 2:
        # The blanks are ambiguous, and so is the offset that would prove this value complete.
        cells.pop()
    # Digits of a value that was cut can pass for the overflow of those that it touches.
    while len(cells) > 2 and not cells[-1].startswith(" "):
        cells.pop()
    return cells


def unwrap_rows(lines: list[str], layout: Layout, header: str) -> list[str | None]:
    """Return the rows of a table that a paste has wrapped, at a fixed width or between values.

    `header` is the header's first line. None stands for a row that cannot be reconstructed.
    """
    width = max(map(len, [header, *lines]))
    sizes_end = header.index("reclen") + len("reclen")
    rows: list[list[str]] = []
    joined: list[str | None] = []
    for line in filter(None, lines):
        sizes = _SIZES.match(line)
        if sizes and sizes.end() == sizes_end and sizes.end() - sizes.end(1) == 8:
            rows.append([line])
        elif rows:
            rows[-1].append(line)
        else:
            joined.append(None)
    for fragments in rows:
        # The paste may have stripped the spaces up to the width at which it wrapped.
        padded = {
            "".join(fragment.ljust(each) for fragment in fragments).rstrip()
            for each in range(width, width + _MIN_GAP_WIDTH // 2)
        }
        matching_rows = [row for row in padded if _ends_with_value(row, layout)]
        if len(matching_rows) == 1:
            joined += matching_rows
        else:
            # A value that the wrap has broken in two would pass for two values.
            has_split_value = any(
                len(line) == width and next_line[:1].isdigit()
                for line, next_line in pairwise(fragments)
            )
            is_wrapped_between_values = (
                _ends_with_value(fragments[0], layout) and len(fragments) == 2
            )
            joined.append(
                " ".join(fragments) if is_wrapped_between_values or not has_split_value else None
            )
    return joined


def _ends_with_value(start: str, layout: Layout) -> bool:
    return any(pattern.fullmatch(start.rstrip()) for pattern in layout.patterns)


def _get_widths(header: str) -> tuple[int, ...]:
    """Return the column widths. The header's spacing identifies them, even without a banner."""
    if header.startswith("    write    rewrite"):
        return _WIDTHS_3_506
    if header.startswith("    write  rewrite"):
        return _WIDTHS_3_430
    return _WIDTHS_3_257 if " read rewrite" in header else _WIDTHS_3_327


def _make_row_pattern(
    tests: list[int], widths: tuple[int, ...], blanks: tuple[int, ...], lazy: str
) -> str:
    """Match a row up to the end of any value. Lazy and greedy agree if its split is unique."""
    cells = []
    blank = 0
    for number, test in enumerate(TESTS):
        if number not in tests:
            blank += blanks[number]
            continue
        for operation in test:
            width = widths[OPERATIONS.index(operation)]
            # Rates reach nine digits, which overflow a column of eight.
            overflow = rf"\d?{lazy}" if width == 8 else ""
            cells.append(
                rf" {{{blank}}}({_make_cell_pattern(width)}|[1-9]\d{{{width - 1}}}{overflow})",
            )
            blank = 0
    return (
        rf" *+(\d++)({_make_cell_pattern(8)})"
        + "".join(f"(?:{cell}" for cell in cells)
        + ")?" * len(cells)
    )


def _make_cell_pattern(width: int) -> str:
    return "|".join(rf" {{{width - digits}}}\d{{{digits}}}" for digits in range(1, width))
