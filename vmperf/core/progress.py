"""A progress bar for long work, shown only on a terminal."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def track_progress(items: Sequence[T], doing: str, unit: str) -> Iterable[T]:
    if len(items) < 2 or not (sys.stderr and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=doing, unit=unit, delay=0.5, leave=False)
