"""What all formats do to a label before they escape it."""

import re

_BREAKS = re.compile("[\t\n\r\x0b\x0c\x85\u2028\u2029]+")
# Controls, overrides that reverse the text after them, and what UTF-8 or XML cannot hold.
_CONTROL_CHARACTERS = re.compile(
    "[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)

# An interval such as [-4.1, +2.0], which no format takes for a link.
INTERVAL = r"\[[-+\u2212]?\d[-+\u2212\d.,e%]*, [-+\u2212]?\d[-+\u2212\d.,e%]*\]"


def sanitize_line(text: str) -> str:
    """The text on one line, with control characters spelt out."""
    return _CONTROL_CHARACTERS.sub(
        lambda match: ascii(match[0])[1:-1], _BREAKS.sub(" ", text)
    ).strip()


def join_nonempty(*parts: str, separator: str = "\n\n") -> str:
    return separator.join(part for part in parts if part)
