"""CSV that a spreadsheet can open safely."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from vmperf.core.progress import track_progress

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@].", re.DOTALL)
_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?%?")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_CHUNK_ROWS = 100_000


def format_csv(frame: "pd.DataFrame") -> str:
    """The frame at full precision. Text that would run as a formula gets a leading apostrophe."""
    return "".join(iterate_csv_chunks(frame))


def format_csv_rows(rows: Iterable[Iterable[str]]) -> str:
    """Return rows of text cells as CSV, escaped as by `format_csv`."""
    return "".join(",".join(map(_format_field, row)) + "\n" for row in rows)


def iterate_csv_chunks(frame: "pd.DataFrame") -> Iterator[str]:
    """Tidy frames repeat themselves, so each value is written once: several times as fast as
    `to_csv`."""
    yield ",".join(_format_field(str(name)) for name in frame.columns) + "\n"
    for start in track_progress(range(0, len(frame), _CHUNK_ROWS), "Writing", "block"):
        columns = (
            _format_column(column) for _, column in frame.iloc[start : start + _CHUNK_ROWS].items()
        )
        yield "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _format_column(column: "pd.Series") -> list[str]:
    import numpy as np

    codes, values = column.factorize()
    write = str if column.dtype.kind in "biufM" else _format_field
    # The last is for missing values, whose code is -1.
    return np.array([*map(write, values.tolist()), ""], dtype=object)[codes].tolist()


def _format_field(value: object) -> str:
    text = str(value)
    if isinstance(value, str) and _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text
