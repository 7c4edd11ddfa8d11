"""What iozone's command line says: the requested tests, and the options that change a result."""

from functools import lru_cache
from typing import NamedTuple

from vmperf.readers.logs import format_options, split_options

_LETTERS_WITH_VALUE = "JjkVrtsfFdluUSLH+PibXYgnyq"
# Sizes, tests and workers are conditions; the rest names files and hosts or shapes the output.
_IGNORED_LETTERS = {
    *"aAzsrgnyqiEfFbRCMONQlu",
    *("+u", "+T", "+z", "+x", "+n", "+h", "+i", "+H", "+P", "+R"),
}
# Their values are paths, or the number of workers.
_LETTERS_WITH_IGNORED_VALUE = {"U", "X", "Y", "t", "+m"}


class Command(NamedTuple):
    """`tests` holds the numbers after -i, and is empty when all tests run."""

    tests: frozenset[int]
    letters: frozenset[str]
    options: str | None


UNKNOWN_COMMAND = Command(frozenset(), frozenset(), None)


@lru_cache(maxsize=256)
def parse_command(line: str) -> Command:
    """Parse the text after `Command line used:`."""
    options: list[tuple[str, str]] = []
    for letter, value in split_options(line.split()[1:], _LETTERS_WITH_VALUE):
        if letter == "+":
            options.append((letter + value[:1], ""))
        elif letter:
            options.append((letter, value))
        elif options and options[-1][0].startswith("+") and not options[-1][1]:
            # An option such as -+p takes the next word.
            options[-1] = (options[-1][0], value)
    letters = frozenset(letter for letter, _ in options)
    if letters & {"l", "u"}:
        options.append(("t", ""))
    tests = {int(value[:4]) for letter, value in options if letter == "i" and value.isdecimal()}
    return Command(
        # -A is an old spelling of -az -i 0 -i 1.
        frozenset({0, 1} if "A" in letters else tests),
        letters,
        format_options(
            (letter, "" if letter in _LETTERS_WITH_IGNORED_VALUE else value)
            for letter, value in options
            if letter not in _IGNORED_LETTERS
        ),
    )
