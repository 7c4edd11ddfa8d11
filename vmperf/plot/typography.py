"""Measure and wrap text without drawing it. Widths are in em, multiples of the font size."""

import re
from functools import cache

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from wcwidth import wcwidth

from vmperf.formats.images import FONT_FAMILY
from vmperf.formats.markup.sanitizing import sanitize_line

LINE_HEIGHT = 1.25
BOLD_WIDTH_RATIO = 1.15
_HINTING_ALLOWANCE = 1.04  # glyphs that are fitted to pixels come out wider
_BREAKABLE_PART = re.compile(r"[^ /]*[ /]?")


@cache
def _measure_character(character: str) -> float:
    if not character.isascii():  # it may come from a fallback font
        return 1.05 if wcwidth(character) == 2 or character == "…" else 0.85
    font = FontProperties(family=FONT_FAMILY, size=100)
    # Between two bars, so that the side bearings and a space count.
    with_character, without = (
        text_to_path.get_text_width_height_descent(f"|{text}|", font, ismath=False)[0]
        for text in (character, "")
    )
    return _HINTING_ALLOWANCE * (with_character - without) / 100


def measure_width(text: str) -> float:
    """Return the width of the longest line of `text`."""
    return max(sum(map(_measure_character, line)) for line in text.split("\n"))


def measure_height(text: str) -> float:
    return LINE_HEIGHT * (text.count("\n") + 1) if text else 0


def wrap_text(text: str, width: float, max_lines: int = 8) -> str:
    """Break `text` into lines of `width`: after commas if that adds no line, else between words.

    Beyond `max_lines`, the middle is elided, since labels tend to differ at their ends.
    """
    text = sanitize_line(text)
    if measure_width(text) <= width:
        return text
    lines = min(
        _fill_lines(re.split("(?<=, )", text), width),
        _fill_lines(_BREAKABLE_PART.findall(text), width),
        key=lambda lines: (len(lines), sum(not line.endswith(",") for line in lines)),
    )
    if len(lines) > max_lines:
        ending = _fill_lines(list(reversed(text)), width - measure_width("…"))[0][::-1]
        lines = [*lines[: max_lines - 1], f"…{ending}"]
    return "\n".join(lines)


def _fill_lines(parts: list[str], width: float) -> list[str]:
    lines = [""]
    for part in parts:
        if len(part) > 1 and measure_width(part.rstrip()) > width:
            words = [word for word in _BREAKABLE_PART.findall(part) if word]
            lines += _fill_lines(words if len(words) > 1 else list(part), width)
            lines[-1] += " " * part.endswith(" ")
        elif measure_width((lines[-1] + part).rstrip()) <= width:
            lines[-1] += part
        else:
            lines.append(part)
    return [line.strip() for line in lines if line.strip()]
