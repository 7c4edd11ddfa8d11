"""Helpers for readers of benchmark logs: command-line options, facts and quoted messages."""

import re
from collections.abc import Iterable

from vmperf.readers.source import Source

NO_OPTIONS = "none"
# A script's line, or the process ID, may precede the shell's message.
SHELL_ERROR = re.compile(
    r"^(?:\S+: line \d+: +\d+ |(?:\S+: (?:line \d+: )?){1,2}(?=command not found))?"
    r"(Killed|Segmentation fault|Aborted|ssh: .{0,100}|command not found)(?: {2,}.*| \(core.*)?$",
    re.MULTILINE,
)
_MAX_FACT_VALUES = 20
_MAX_QUOTE_CHARACTERS = 160


def split_options(words: Iterable[str], letters_with_value: str) -> list[tuple[str, str]]:
    """Return (letter, value) pairs as getopt finds them. A positional word has the letter ''.

    Unlike the getopt module, this accepts unknown letters, which new releases of a tool add.

    >>> split_options(["-Dl5", "-c", "2", "host"], "lc")
    [('D', ''), ('l', '5'), ('c', '2'), ('', 'host')]
    """
    options = []
    remaining_words = iter(words)
    for word in remaining_words:
        if not word.startswith("-"):
            options.append(("", word))
            continue
        for end, letter in enumerate(word[1:], 2):
            if letter in letters_with_value:
                options.append((letter, word[end:] or next(remaining_words, "")))
                break
            options.append((letter, ""))
    return options


def format_options(options: Iterable[tuple[str, str]]) -> str:
    """Return (letter, value) pairs in the canonical spelling of the `options` column.

    >>> format_options([("l", "5"), ("D", "")]), format_options([])
    ('-D -l 5', 'none')
    """
    words = {f"-{letter} {value}".rstrip() for letter, value in options}
    return " ".join(sorted(words)) or NO_OPTIONS


def record_fact(source: Source, name: str, value: str | None) -> None:
    """Set `source.facts[name]`. Values that differ between a file's runs are joined by '; '."""
    if value is not None and (known := source.facts.setdefault(name, value)) != value:
        source.facts[name] = "; ".join(sorted({*known.split("; ")[:_MAX_FACT_VALUES], value}))


def append_quote(message: str, tool_output: str) -> str:
    """Return `message` followed by the tool's own error line, unless that is blank.

    >>> append_quote("the run failed.", " No space left ")
    'the run failed. The file says: "No space left"'
    """
    quote = tool_output.strip()[:_MAX_QUOTE_CHARACTERS]
    return f'{message} The file says: "{quote}"' if quote else message
