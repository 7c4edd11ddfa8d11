"""Put labels on measurements, find them by the names that users type, and order their values."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from vmperf.core.grouping import count_distinct, get_group_ids, get_sort_order
from vmperf.errors import InputError, format_suggestion

NON_LABEL_COLUMNS = (
    "source",
    "tool",
    "repeat",
    "metric",
    "value",
    "unit",
    "note",
    "options",
    "time",
    "interval_s",
)
_INTEGER = re.compile(r"-?\d{1,18}")


def infer_label_types(values: Sequence[Any]) -> Any:
    """Whole numbers as Int64 unless that would merge two labels (1 and 01), else text as typed."""
    texts = [None if pd.isna(value) else str(value) for value in values]
    found = dict.fromkeys(text for text in texts if text is not None)
    if all(map(_INTEGER.fullmatch, found)) and len(set(map(int, found))) == len(found):
        return pd.array([None if text is None else int(text) for text in texts], dtype="Int64")
    return pd.Categorical(texts, categories=list(found))


def add_labels(measurements: pd.DataFrame, labels: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    """Add each source's labels as columns, in front."""
    sources = measurements["source"].astype("category").array
    assert isinstance(sources, pd.Categorical)
    per_source = [labels[source] for source in sources.categories]
    columns = {}
    for name in dict.fromkeys(name for each in per_source for name in each):
        if name in NON_LABEL_COLUMNS:
            raise InputError(f"A label cannot be called '{name}'. Give it another name.")
        values = infer_label_types([each.get(name) for each in per_source]).take(sources.codes)
        columns[name] = pd.Series(values, index=measurements.index, name=name)
        if name in measurements:
            columns[name] = _merge_label_columns(measurements[name], columns[name], name)
    rest = {name: measurements[name] for name in measurements.columns if name not in columns}
    return pd.DataFrame(columns | rest, copy=False)


def _merge_label_columns(from_content: pd.Series, from_path: pd.Series, name: str) -> pd.Series:
    """A file's content outranks its name, as long as that hides no difference between files."""
    both = pd.DataFrame({"content": from_content, "path": from_path}).dropna()
    if (count_distinct(both, get_group_ids(both, ["content"]), ["path"]) > 1).any():
        raise InputError(
            f"The files already have a column '{name}', which tells less apart than the label "
            f"{{{name}}} does. Give the label another name."
        )
    codes, values = from_content.astype(object).fillna(from_path.astype(object)).factorize()
    return pd.Series(
        infer_label_types(list(values)).take(codes, allow_fill=True), index=from_content.index
    )


def resolve_name(requested: object, known: Iterable[Any], kind: str) -> Any:
    """The known name or value that the user means, whatever its letter case or type."""
    known = list(known)
    for spelling in (str, normalize_label):
        found = [each for each in known if spelling(each) == spelling(requested)]
        if len(found) == 1:
            return found[0]
    raise InputError(f"There is no {kind} '{requested}'. {format_suggestion(requested, known)}")


def normalize_label(value: object) -> str:
    """Return one spelling for the values that a user means as equal: `Idle`, `idle`; `03`, 3."""
    text = str(value).strip().casefold()
    digits = text.removesuffix(".0")
    return str(int(digits)) if _INTEGER.fullmatch(digits) else text


def get_label_values(column: pd.Series) -> list[Any]:
    """Return a label's values: numbers by size, text in order of appearance."""
    if isinstance(labels := column.array, pd.Categorical):
        codes = labels.codes
        codes = pd.unique(np.concatenate([codes[:1], codes[1:][codes[1:] != codes[:-1]]]))
        return labels.categories.take(codes[codes >= 0]).tolist()
    values = column.dropna().unique().tolist()
    return sorted(values) if pd.api.types.is_numeric_dtype(column) else values


def sort_label_values(column: pd.Series, first: Sequence[object] = ()) -> list[Any]:
    """Return a label's values, with those in `first` in front."""
    ranks = {value: rank for rank, value in enumerate(first)}
    values = get_label_values(column)
    return sorted(values, key=lambda value: ranks.get(value, len(first))) if first else values


def sort_rows(frame: pd.DataFrame, orders: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """Sort by each column of `orders`: its listed values first, then as `get_label_values`."""
    keys = []
    for name, first in reversed(list(orders.items())):
        column = frame[name]
        if not first and pd.api.types.is_integer_dtype(column) and not column.hasnans:
            keys.append(column.to_numpy(np.int64))
            continue
        codes, values = column.factorize()
        ranks = pd.Index(sort_label_values(pd.Series(values), first)).get_indexer(values)
        # Narrow integers get a radix sort. A missing value has the code -1, and comes first.
        keys.append(np.append(ranks, -1).astype(np.min_scalar_type(-len(ranks) - 1))[codes])
    return frame.take(get_sort_order(keys)).reset_index(drop=True)


def assign_columns(frame: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    """Return `frame` with `columns` last. Unlike `assign`, it has no overhead per column."""
    kept = frame.drop(columns=[name for name in columns if name in frame])
    return pd.concat([kept, pd.DataFrame(columns, frame.index)], axis=1)


def decode_categorical(labels: Any) -> ExtensionArray:
    return labels.categories.array.take(labels.codes, allow_fill=True)


def decode_categoricals(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` without categoricals, which reject new values and count unused ones."""
    frame = frame.copy(deep=False)
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            frame[name] = decode_categorical(frame[name].array)
    return frame


def format_labels(labels: Mapping[Any, Any], titles: Mapping[str, str] | None = None) -> str:
    """`disk ide, vms 2`, without missing labels, and with `titles` in place of names and values."""
    pairs = ((str(name), str(value)) for name, value in labels.items() if pd.notna(value))
    return ", ".join(" ".join((titles or {}).get(x, x) for x in pair) for pair in pairs)
