"""Array work on several cores. numpy and pyarrow release the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_THREAD_COUNT = min(os.cpu_count() or 1, 4)  # each holds temporary arrays
_MIN_PARALLEL_SIZE = 50_000  # array elements or characters; below it, starting threads is slower
_MIN_PARALLEL_CALLS = 4_000  # of a special function


def map_in_threads(
    function: Callable[[_Item], _Result], items: Sequence[_Item], size: int = _MIN_PARALLEL_SIZE
) -> Iterator[_Result]:
    """Yield `function(item)` in order. `size` is that of the arrays that the calls process."""
    if size < _MIN_PARALLEL_SIZE or len(items) < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(_THREAD_COUNT) as executor:
        yield from executor.map(function, items)


def apply_in_threads(function: np.ufunc, *arguments: Any) -> np.ndarray:
    """Return `function(*arguments)`, for a special function that takes about 1 µs per element."""
    if np.broadcast(*arguments).size < _MIN_PARALLEL_CALLS:
        return function(*arguments)
    splits = [np.array_split(x, _THREAD_COUNT) for x in np.broadcast_arrays(*arguments)]
    chunks = list(zip(*splits, strict=True))
    return np.concatenate(list(map_in_threads(lambda chunk: function(*chunk), chunks)))
