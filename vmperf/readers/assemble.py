"""Join the columns that readers return into one frame, built once for all files."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from vmperf.readers.tool import (
    CodedColumn,
    ColumnMapping,
    Columns,
    ResultList,
    make_constant_column,
)

_MIN_ENCODED_VALUES = 256  # below it, lists are faster than arrays


class Part(NamedTuple):
    """One tool's columns from one file, or from several, each given with its row count."""

    source: str | list[tuple[str, int]]
    tool: str
    columns: ColumnMapping


def append_columns(parts: list[Part], source: str, tool: str, columns: ColumnMapping) -> None:
    """Add one file's columns. Lists join the last part, if that has the same columns.

    Thousands of small lists that stay alive would keep the garbage collector busy.
    """
    if type(columns) is ResultList:
        last = parts[-1] if parts else None
        if last and last.tool == tool and type(last.columns) is ResultList:
            cast("list[Any]", last.source).append((source, len(columns.numbers)))
            last.columns.extend(columns)
        else:
            parts.append(Part([(source, len(columns.numbers))], tool, columns))
        return
    if set(map(type, columns.values())) != {list}:
        parts.append(Part(source, tool, columns))
        return
    if not parts or not _can_extend(parts[-1], tool, columns):
        parts.append(Part([], tool, {name: [] for name in columns}))
    sources, _, joined = cast("tuple[list[Any], str, dict[str, list[Any]]]", parts[-1])
    sources.append((source, len(columns["value"])))
    for name, chunk in columns.items():
        joined[name] += chunk


def _can_extend(part: Part, tool: str, columns: ColumnMapping) -> bool:
    is_joined = type(part.source) is list and type(part.columns) is dict
    return is_joined and part.tool == tool and part.columns.keys() == columns.keys()


def assemble(parts: Sequence[Part]) -> pd.DataFrame:
    """Return one frame: `source, tool`, the tools' columns, `repeat, metric, value, unit`."""
    parts = [
        part._replace(columns=_encode_results(part.columns))
        if type(part.columns) is ResultList and len(part.columns.numbers) >= _MIN_ENCODED_VALUES
        else part
        for part in parts
    ]
    row_counts = [len(part.columns["value"]) for part in parts]
    sources = [
        _make_source_column(part.source)
        if isinstance(part.source, list)
        else make_constant_column(part.source, row_count)
        for part, row_count in zip(parts, row_counts, strict=True)
    ]
    final_names = ["repeat", "metric", "value", "unit"]
    names = dict.fromkeys(chain.from_iterable(part.columns for part in parts))
    frame: dict[str, Any] = {
        "source": _join_labels(sources, row_counts),
        "tool": _join_labels(
            [make_constant_column(x.tool, y) for x, y in zip(parts, row_counts, strict=True)],
            row_counts,
        ),
    }
    for name in [name for name in names if name not in final_names] + final_names:
        chunks = [part.columns.get(name) for part in parts]
        if name in ("repeat", "value") or any(type(chunk) is np.ndarray for chunk in chunks):
            frame[name] = _join_numbers(chunks, row_counts)
        else:
            frame[name] = _join_labels(chunks, row_counts)
    frame["value"] = frame["value"].astype(float, copy=False)
    return pd.DataFrame(frame, copy=False)


def _encode_results(results: ResultList) -> Columns:
    codes, label_rows = _factorize(results.label_rows)
    codes = codes.repeat(results.value_counts)
    label_lists = dict(zip(results.label_names, zip(*label_rows, strict=True), strict=True))
    metric_codes, names = _factorize(results.metric_names)
    return {
        **{name: CodedColumn(codes, labels) for name, labels in label_lists.items()},
        "repeat": np.array(label_lists["repeat"])[codes],
        "metric": CodedColumn(metric_codes, names),
        "value": np.array(results.numbers, float),
        "unit": CodedColumn(metric_codes, [results.metrics[name].unit for name in names]),
    }


def _factorize(values: list[Any]) -> tuple[np.ndarray, list[Any]]:
    codes, uniques = pd.factorize(np.fromiter(values, object, len(values)), size_hint=64)
    return codes, uniques.tolist()


def _make_source_column(row_counts: list[tuple[str, int]]) -> CodedColumn:
    labels, counts = zip(*row_counts, strict=True)
    return CodedColumn(np.arange(len(labels)).repeat(counts), list(labels))


def _join_numbers(chunks: list[Any], row_counts: list[int]) -> np.ndarray:
    if all(type(chunk) is list for chunk in chunks):
        return np.array(list(chain.from_iterable(chunks)))
    if len(chunks) == 1:
        return np.require(chunks[0], requirements="W")
    is_time = any(type(chunk) is np.ndarray and chunk.dtype.kind == "M" for chunk in chunks)
    missing = np.datetime64("NaT", "s") if is_time else np.float32("nan")
    return np.concatenate(
        [
            np.broadcast_to(missing, row_count) if chunk is None else chunk
            for chunk, row_count in zip(chunks, row_counts, strict=True)
        ]
    )


def _join_labels(chunks: list[Any], row_counts: list[int]) -> Any:
    if all(type(chunk) is list for chunk in chunks):
        return _make_label_array(chain.from_iterable(chunks))
    labels: list[Any] = []
    positions = []
    for chunk, row_count in zip(chunks, row_counts, strict=True):
        if chunk is None:
            chunk = make_constant_column(None, row_count)
        elif type(chunk) is list:
            chunk = CodedColumn(np.arange(row_count), chunk)
        positions.append((len(labels), len(chunk.labels), chunk.codes))
        labels.extend(chunk.labels)
    label_array = _make_label_array(labels)
    if not isinstance(label_array, pd.Categorical):
        return label_array.take(
            np.concatenate([codes + np.intp(offset) for offset, _, codes in positions])
        )
    if label_array.codes.any():
        pieces = [_remap_codes(codes, label_array.codes[x : x + y]) for x, y, codes in positions]
        joined = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
    else:  # zeroed pages take no memory until they are written
        joined = np.zeros(sum(row_counts), label_array.codes.dtype)
    return pd.Categorical.from_codes(joined, dtype=label_array.dtype, validate=False)


def _remap_codes(codes: np.ndarray, new_codes: np.ndarray) -> np.ndarray:
    if len(new_codes) == 1:
        return new_codes.repeat(len(codes))
    if (new_codes == np.arange(len(new_codes))).all():  # the labels were sorted and distinct
        return codes.astype(new_codes.dtype)
    return new_codes[codes]


def _make_label_array(values: Iterable[Any]) -> Any:
    """Return integers as Int64, other numbers as floats, and anything else as a Categorical."""
    codes, uniques = pd.factorize(np.fromiter(values, dtype=object), size_hint=64)
    types = set(map(type, uniques))
    if types <= {int, float}:
        numbers = pd.array(uniques, dtype="float64" if float in types else "Int64")
        return numbers.take(codes, allow_fill=True)
    return pd.Categorical(uniques.astype(str) if types != {str} else uniques).take(
        codes, allow_fill=True
    )
