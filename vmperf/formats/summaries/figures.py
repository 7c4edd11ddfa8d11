"""A figure in words, for readers who cannot see it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_ALT_TEXT_PARTS = 8


def build_alt_text(figure: "Figure") -> str:
    """Describe a figure by its titles and axis labels."""
    parts = [figure.get_suptitle()]
    for ax in figure.axes:
        parts += [ax.get_title("left"), ax.get_title()]
        parts.append(" against ".join(filter(None, [ax.get_ylabel(), ax.get_xlabel()])))
    distinct = list(dict.fromkeys(" ".join(part.split()) for part in parts if part))
    return "; ".join(distinct[:_MAX_ALT_TEXT_PARTS]) or "A figure without a title"
