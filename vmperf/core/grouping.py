"""Grouping by many labels at once. Missing labels form a group like any other."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

# Up to this many possible keys per row, indexing an array is faster than hashing.
_MAX_KEYS_PER_ROW = 4


def get_group_ids(
    frame: pd.DataFrame, columns: Iterable[str], within: np.ndarray | None = None
) -> np.ndarray:
    """Return an index per row, shared by rows with equal labels, in order of first appearance."""
    if not len(frame):
        return np.zeros(0, np.int64)
    encoded = [_encode_labels(frame[name].array) for name in columns]
    encoded += [] if within is None else [within]
    change_counts = [int(np.count_nonzero(codes[1:] != codes[:-1])) for codes in encoded]
    keys, key_count = np.zeros(len(frame), np.int64), 1
    # With the slowest label as the most significant digit, sorted rows get ascending keys.
    for index in np.argsort(change_counts)[change_counts.count(0) :]:
        codes = encoded[index]
        lowest = int(codes.min())
        code_count = int(codes.max()) - lowest + 1
        if key_count * code_count >= 2**62:
            keys, key_count = _renumber_keys(keys, key_count), len(frame)
        keys *= code_count
        keys += codes
        keys -= lowest
        key_count *= code_count
    return _renumber_keys(keys, key_count)


def _encode_labels(labels: Any) -> np.ndarray:
    """Return integers that are equal for equal labels, and span at most the rows or categories."""
    if isinstance(labels, pd.Categorical):
        return labels.codes
    if labels.dtype.kind in "ib":
        if (is_missing := labels.isna()).any():
            return is_missing if is_missing.all() else labels.factorize()[0]
        integers = labels.to_numpy(labels.dtype.numpy_dtype)
        if int(integers.max()) - int(integers.min()) < len(integers):
            return integers
    return labels.factorize()[0]


def _renumber_keys(keys: np.ndarray, key_count: int) -> np.ndarray:
    """Return `keys`, which are below `key_count`, numbered from 0 in order of first appearance."""
    if key_count == 1:
        return keys
    if (keys[1:] >= keys[:-1]).all():
        steps = np.concatenate([[0], keys[1:] != keys[:-1]])
        return np.cumsum(steps, out=steps)
    if key_count > _MAX_KEYS_PER_ROW * len(keys):
        return pd.factorize(keys)[0]
    table = get_first_rows(keys)
    first = np.sort(table[table < len(keys)])
    table[keys[first]] = np.arange(len(first))
    return table.take(keys)


def get_first_rows(ids: np.ndarray) -> np.ndarray:
    """Return the position of each group's first row, or `len(ids)` if it has none."""
    first = np.full(ids.max(initial=-1) + 1, len(ids))
    np.minimum.at(first, ids, np.arange(len(ids)))
    return first


def get_sort_order(keys: Sequence[np.ndarray]) -> np.ndarray:
    """Return `np.lexsort(keys)`, which would take as long for rows that are already in order."""
    is_in_order = np.ones(max(len(keys[0]) - 1, 0), bool)
    for key in keys:
        is_in_order = (key[1:] > key[:-1]) | (key[1:] == key[:-1]) & is_in_order
    return np.arange(len(keys[0])) if is_in_order.all() else np.lexsort(keys)


def take_distinct_rows(frame: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Return `columns` of the first row with each combination of their values."""
    return frame[columns].take(get_first_rows(get_group_ids(frame, columns)))


def compute_means(
    ids: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        totals = np.bincount(ids, values if weights is None else values * weights)
        return totals / np.bincount(ids, weights)


def compute_maxima(ids: np.ndarray, values: np.ndarray) -> np.ndarray:
    found = np.full(ids.max(initial=-1) + 1, -np.inf)
    with np.errstate(invalid="ignore"):
        np.maximum.at(found, ids, np.asarray(values, float))  # another dtype is 20 times as slow
    return found


def count_distinct(frame: pd.DataFrame, ids: np.ndarray, columns: Iterable[str]) -> np.ndarray:
    """For each row, how many different values of these columns its group has."""
    return np.bincount(ids[get_first_rows(get_group_ids(frame, columns, ids))])[ids]


def join_texts(
    ids: np.ndarray, texts: pd.Series, separator: str, group_count: int = 0
) -> pd.Categorical:
    """Return each group's distinct texts as one string, which is empty if it has none."""
    codes, distinct = texts.factorize()
    words = [*np.asarray(distinct, dtype=object), ""]  # the code of a missing text is -1
    first = get_first_rows(get_group_ids(pd.DataFrame({"code": codes}), ["code"], ids))
    first = first[np.array([word != "" for word in words])[codes[first]]]
    groups, codes = ids[first], codes[first]
    result = np.full(max(ids.max(initial=-1) + 1, group_count), len(words) - 1)
    result[groups] = codes
    has_several = np.bincount(groups)[groups] > 1
    several: dict[int, dict[str, None]] = {}
    for group, code in zip(groups[has_several].tolist(), codes[has_several].tolist(), strict=True):
        several.setdefault(group, {}).update(dict.fromkeys(words[code].split(separator)))
    result[list(several)] = len(words) + np.arange(len(several))
    return pd.Categorical([*words, *map(separator.join, several.values())]).take(result)
