"""Group indexes agree with those of pandas, whichever way they are computed."""

import numpy as np
import pandas as pd
import pytest

from vmperf.core.grouping import get_first_rows, get_group_ids, join_texts


def make_labels(row_count=300):
    generator = np.random.default_rng(0)
    small = generator.integers(-3, 4, row_count)
    columns = {
        "constant": "a",
        "small": small.astype(np.int8),
        "huge": generator.choice([-(2**63), 0, 2**63 - 1], row_count),
        "offset": 2**62 + generator.integers(0, 3, row_count),
        "flag": generator.random(row_count) < 0.5,
        "nullable": pd.Series(small, dtype="Int64").mask(generator.random(row_count) < 0.2),
        "null": pd.array([None] * row_count, dtype="Int64"),
        "category": pd.Categorical(generator.choice(["x", "y", None], row_count)),
        "float": generator.choice([0.5, np.nan], row_count),
    }
    wide = {f"wide{x}": generator.integers(0, row_count, row_count) for x in range(9)}
    return pd.DataFrame(columns | wide)


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize(
    "columns",
    [
        ["constant", "null"],
        ["small", "flag"],
        ["huge", "offset"],
        ["category", "nullable", "float"],
        ["wide0", "wide1"],
        [f"wide{x}" for x in range(9)],
    ],
    ids=" ".join,
)
def test_group_ids_count_in_order_of_appearance(columns, is_sorted):
    frame = make_labels().sort_values(columns) if is_sorted else make_labels()
    expected = pd.factorize(frame.groupby(columns, dropna=False).ngroup())[0]
    ids = get_group_ids(frame, columns)
    assert ids.tolist() == expected.tolist()
    assert get_group_ids(frame, columns[1:], get_group_ids(frame, columns[:1])).tolist() == [*ids]
    assert get_first_rows(ids).tolist() == np.flatnonzero(~frame.duplicated(columns)).tolist()


def test_join_texts_lists_each_text_once_and_skips_empty_ones():
    texts = pd.Series(["a; b", "b", "", None, "c", "c", "d"])
    joined = join_texts(np.array([0, 0, 1, 1, 2, 2, 0]), texts, "; ", group_count=4)
    assert list(joined) == ["a; b; d", "", "c", ""]
