import io
from dataclasses import replace

import pandas as pd
import pytest

from vmperf import InputError
from vmperf.core.schema import FrameSchema, attach_schema, get_schema_columns, read_schema

SCHEMA = FrameSchema(
    origin="simulated",
    factor="disk",
    baseline="ide",
    confidence=0.9,
    margin=2.5,
    correction="fdr",
    paired=True,
    quantity="overall change",
    labels=("vms", "cache"),
    describe=("cache",),
)
COMMON_FIELDS = ["origin", "factor", "labels", "describe"]
SETTING_NAMES = [
    *("origin", "factor", "baseline", "confidence", "margin", "correction", "paired"),
    *("quantity", "labels", "describe", "data_origin", "data_labels"),
]


def make_comparison(schema=SCHEMA):
    labels = dict.fromkeys(schema.labels, "x") | {schema.labels[0]: [1, 2, 4]}
    results = {"metric": "rate", "unit": "1/s", "baseline": "ide", "level": "virtio"}
    frame = pd.DataFrame(labels | results | {"change": [3.0, 1.0, 2.0], "verdict": "better"})
    return attach_schema(frame, schema)


def make_runs(schema=SCHEMA):
    labels = dict.fromkeys(schema.labels, "x") | {schema.labels[0]: [1, 1, 2, 2]}
    results = {"tool": "table", "run": 1, "metric": "rate", "unit": "1/s", "sources": "a.csv"}
    levels = {schema.factor: ["ide", "virtio"] * 2, "value": [4.0, 3.0, 2.0, 1.0]}
    return attach_schema(pd.DataFrame(labels | levels | results), schema)


def round_trip_csv(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


OPERATIONS = {
    "select": lambda frame: frame.iloc[1:],
    "sort": lambda frame: frame.sort_values(frame.columns[0], ascending=False),
    "reorder": lambda frame: frame[frame.columns[::-1]],
    "merge": lambda frame: frame.merge(pd.DataFrame({"metric": ["rate"], "owner": ["lab"]})),
    "concat": lambda frame: pd.concat([frame.iloc[:1], round_trip_csv(frame.iloc[1:])]),
    "csv": round_trip_csv,
    "add": lambda frame: frame.assign(ratio=0.5, rank=range(len(frame)), remark="checked"),
    "add, reorder, csv": lambda frame: round_trip_csv(
        frame.assign(rank=range(len(frame)), remark="checked").iloc[:, ::-1]
    ),
}


def assert_same_settings(frame, expected):
    names = ["confidence", "margin", "correction", "paired", "quantity"]
    actual = read_schema(frame)
    for name in [*COMMON_FIELDS, *(names if "verdict" in frame else ["baseline"])]:
        assert getattr(actual, name) == getattr(expected, name), name


@pytest.mark.parametrize("make_frame", [make_comparison, make_runs])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_schema_survives_pandas(make_frame, operation):
    assert_same_settings(OPERATIONS[operation](make_frame()), SCHEMA)


@pytest.mark.parametrize("origin", ["measured", "published"])
@pytest.mark.parametrize("name", SETTING_NAMES)
def test_label_or_factor_may_have_the_name_of_a_setting(name, origin):
    schema = replace(SCHEMA, origin=origin, labels=("vms", name), describe=())
    as_factor = replace(schema, factor=name, labels=("vms",))
    frames = [(make_runs(schema), schema), (make_runs(as_factor), as_factor)]
    frames += [(make_comparison(schema), schema)] if name != "baseline" else []
    for frame, expected in frames:
        assert_same_settings(frame, expected)
        assert_same_settings(OPERATIONS["add, reorder, csv"](frame), expected)
        assert name not in get_schema_columns(frame)


def test_label_value_simulated_is_not_an_origin():
    frame = make_comparison(replace(SCHEMA, origin="measured", labels=("vms", "origin")))
    assert read_schema(round_trip_csv(frame.assign(origin="simulated"))).origin == "measured"


def test_default_settings_add_no_optional_column():
    frame = make_comparison(FrameSchema(labels=("vms",)))
    expected = ["labels", "factor", "confidence", "margin", "correction", "paired"]
    assert get_schema_columns(frame) == list(frame.columns[-6:]) == expected


@pytest.mark.parametrize("make_frame", [make_comparison, make_runs])
def test_concat_of_simulated_and_measured_rows_keeps_them_apart(make_frame):
    combined = pd.concat([make_frame(replace(SCHEMA, origin="measured")), make_frame()])
    for frame in (combined, round_trip_csv(attach_schema(combined, read_schema(combined)))):
        schema = read_schema(frame)
        assert (schema.origin, schema.conditions) == ("simulated", ("origin", "vms"))
        assert "Simulated data is included" in schema.origin_notice
    assert read_schema(combined[combined["origin"].isna()]).origin == "measured"


def test_merge_with_another_origin_column_keeps_the_origin():
    merged = make_comparison().merge(pd.DataFrame({"vms": [1, 2], "origin": "Ghent"}), on="vms")
    assert read_schema(merged).origin == "simulated"


@pytest.mark.parametrize(
    "setting", [{"margin": 9.0}, {"confidence": 0.99}, {"factor": "nic"}, {"quantity": "change"}]
)
def test_concat_of_different_settings_names_the_column(setting):
    combined = pd.concat([make_comparison(), make_comparison(replace(SCHEMA, **setting))])
    with pytest.raises(InputError, match=f"Column '{next(iter(setting))}' must have one value"):
        read_schema(combined)


@pytest.mark.parametrize("name", ["factor", "confidence", "margin", "labels", "vms"])
def test_missing_column_is_named(name):
    with pytest.raises(InputError, match=f"no column '{name}'"):
        read_schema(round_trip_csv(make_comparison().drop(columns=name)))


def test_added_numeric_column_is_not_a_setting():
    frame = make_comparison(replace(SCHEMA, quantity="change")).assign(quantity=[1, 2, 3])
    assert read_schema(round_trip_csv(frame)).quantity == "change"


def test_attrs_replace_dropped_columns():
    frame = make_comparison()
    assert_same_settings(frame.drop(columns=get_schema_columns(frame)), SCHEMA)


def test_added_column_is_a_label_if_it_distinguishes_rows():
    parts = [make_runs().assign(remark="checked", host=name) for name in "ab"]
    assert read_schema(pd.concat(parts)).labels == ("vms", "cache", "host")
    assert read_schema(make_runs().rename(columns={"vms": "guests"})).conditions == ("guests",)
