"""Find the prefix that a logger, a mail client or a remote shell has put before each line."""

import re

SAMPLE_CHARACTERS = 2**14  # prefixes are chosen from the start of a file
_MAX_PREFIX_CHARACTERS = 120
_MAX_PREFIXES = 10
# A cheap precondition: the first two lines start with the same character, or both with a digit.
SAME_START = re.compile(r"\s*+(?:\d.*+\s++\d|([^{]).*+\s++\1)")
# The end of a word, or punctuation that needs no space after it, as in grep's `file:`.
_PREFIX_END = re.compile(r"\S(?=[ \t]|$)|[:>#|](?!\d)")
_UNCOMMENTED_LINE = re.compile(r"\n[ \t]*+[^#/\s]")
# Time stamps and counters vary between lines. A number in a name, as in vm1, does not.
_VARIABLE_NUMBER = re.compile(r" *(?<![^\WT])\d+")


def find_line_prefixes(text: str) -> list[re.Pattern[str]]:
    """Return patterns for the starts of the first line that most lines share, shortest first.

    >>> prefixes = find_line_prefixes("[ 9.5] vm1: a\\n[10.5] vm1: b\\n")
    >>> prefixes[-1].sub("", "[11.0] vm1: c")
    'c'
    """
    sample = text[:SAMPLE_CHARACTERS]
    lines = [line for line in sample.split("\n") if line.strip()]
    first_line = "".join(lines[:1]).lstrip()
    # Lines that are commented out among others must not become results.
    if first_line.startswith(("#", "//")) and _UNCOMMENTED_LINE.search(text):
        return []
    prefixes = []
    for end in _PREFIX_END.finditer(first_line):
        literals = _VARIABLE_NUMBER.split(first_line[: end.end()])
        pattern = r" *+\d++".join(map(re.escape, literals))
        prefix = re.compile(rf"^[ \t]*+{pattern}[ \t]?", re.MULTILINE)
        # Most lines rather than all, since standard error often bypasses the logger.
        if end.end() > _MAX_PREFIX_CHARACTERS or 2 * len(prefix.findall(sample)) <= len(lines):
            break
        prefixes.append(prefix)
    return prefixes[-_MAX_PREFIXES:]
