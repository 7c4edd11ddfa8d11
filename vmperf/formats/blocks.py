"""The blocks of a page or a rendered table. Their strings are plain text, never markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Under this key, an output's metadata holds what a report needs to rebuild the block.
METADATA_KEY = "vmperf"


@dataclass(frozen=True)
class Block:
    """The base class of all blocks. `formats.display` shows them in a notebook."""

    def __post_init__(self) -> None:
        for name in ("sentences", "items", "notes"):
            if isinstance(value := getattr(self, name, None), str):
                object.__setattr__(self, name, [value])


@dataclass(frozen=True)
class Title(Block):
    """The page's title. `origin` is a sentence that warns when the data was not measured."""

    text: str
    subtitle: str = ""
    origin: str = ""


@dataclass(frozen=True)
class Heading(Block):
    text: str


@dataclass(frozen=True)
class Answer(Block):
    """The conclusion, which a report's index shows too."""

    sentences: Sequence[str]


@dataclass(frozen=True)
class Text(Block):
    text: str


@dataclass(frozen=True)
class Notes(Block):
    """A list with no heading of its own. An empty one shows nothing."""

    items: Sequence[str]


@dataclass(frozen=True)
class Table(Block):
    """Cells that are already formatted. `numeric` says which columns to align to the right.

    `frame_name` names the frame behind the cells. In a report, `frame_csv` is its content.
    For a report's HTML, `roles` has each column's role: `label`, `verdict`, `optional` (hidden on
    a narrow screen) or empty. `details` has the lines that each row opens to.
    """

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[bool]
    notes: Sequence[str] = ()
    frame_name: str = ""
    frame_csv: str = ""
    roles: Sequence[str] = ()
    details: Sequence[Sequence[str]] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(isinstance(cell, str) for row in [self.header, *self.rows] for cell in row):
            raise TypeError("A table's cells must be text. Format numbers first, as in f'{x:.1f}'.")
        if any(len(row) != len(self.header) for row in [self.numeric, *self.rows]):
            raise ValueError("A table's header, rows and numeric flags must be equally long.")


@dataclass(frozen=True)
class Picture(Block):
    """A figure. In a report, `name` becomes part of its file names."""

    name: str
    alt: str
    caption: str
    figure: "Figure"


@dataclass(frozen=True)
class Image(Block):
    """A picture that has been saved. Its files are given as URLs relative to the page."""

    png: str
    svg: str
    wiki_name: str  # empty without a PNG
    alt: str
    caption: str
    min_width: int = 0  # in CSS pixels, at which its smallest text is legible
