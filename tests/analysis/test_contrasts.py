"""The overall, pairwise and effect tests, against worked examples and scipy."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from tests.builders import get_row, make_frame
from vmperf import InputError, load
from vmperf.formats.summaries import summarize_overall
from vmperf.study.from_levels import build_study

NOISE = np.array([1.0, 1.01, 0.99, 1.004, 0.996])


def make_study(frame=None, **levels):
    frame = make_frame(**levels) if frame is None else frame
    return build_study([frame], {"factor": "side", "baseline": "a"})


def get_interval(row):
    return row.change, row.change_low, row.change_high


def test_overall_change_of_disk_model():
    study = load("disk-model", metrics="throughput")
    assert (study.compare().verdict == "inconclusive").sum() == 40
    row = get_row(study.compare_overall())
    assert get_interval(row) == pytest.approx((11.660296, 4.396076, 19.429985), abs=1e-6)
    assert (row.p_value, row.verdict) == (pytest.approx(0.005566, abs=1e-6), "better")
    row = get_row(study.compare_overall(over="vms"), operation="pwrite")
    assert get_interval(row) == pytest.approx((16.843577, 8.834251, 25.442326), abs=1e-6)


def test_effect_of_load_in_response_time():
    effects = load("response-time").compare_effects("load")
    row = get_row(effects, level="qemu-virtio", load="loaded-both")
    assert get_interval(row) == pytest.approx((-45.443487, -52.717623, -37.050264), abs=1e-6)
    assert row["mean"] / row.baseline_mean == pytest.approx(1 - 0.45443487)
    error = np.log((100 - 37.050264) / (100 - 45.443487)) / stats.t.ppf(0.975, 14.2698)
    t = np.log(1 - 0.45443487) / error
    assert row.p_value == pytest.approx(2 * stats.t.cdf(t, 14.2698), rel=1e-3)
    row = get_row(effects, level="qemu-virtio", load="loaded-host")
    assert get_interval(row) == pytest.approx((0.004, -12.654, 14.496), abs=1e-3)


def test_overall_omits_and_names_rows_that_a_run_lacks():
    a = {"x": 100 * NOISE, "y": 200 * NOISE[::-1], "z": 50 * NOISE}
    b = {"x": 110 * NOISE[::-1], "y": 230 * NOISE, "z": 500 * NOISE[:4]}
    row = get_row(make_study(a=a, b=b).compare_overall())
    means = [np.log([side["x"], side["y"]]).mean(axis=0) for side in (b, a)]
    assert row.p_value == pytest.approx(stats.ttest_ind(*means, equal_var=False).pvalue)
    assert row.change == pytest.approx(100 * ((1.1 * 1.15) ** 0.5 - 1)) and "(case z)" in row.note


def test_overall_claims_no_direction_that_an_omitted_row_reverses():
    a = dict.fromkeys("xyz", NOISE)
    overall = make_study(
        a=a, b={"x": 2 * NOISE, "y": 2 * NOISE, "z": NOISE[:4] / 9}
    ).compare_overall()
    assert (get_row(overall).change, get_row(overall).verdict) == (
        pytest.approx(100),
        "inconclusive",
    )
    assert "without the conditions that lack a run" in summarize_overall(overall)[0]


def test_overall_matches_runs_by_order_when_conditions_number_them_differently():
    frame = make_frame(a={"x": NOISE, "y": 2 * NOISE}, b={"x": 2 * NOISE, "y": 16 * NOISE})
    frame["run"] += 10 * (frame.case == "y")
    row = get_row(make_study(frame).compare_overall())
    assert (row.n, row.change) == (5, pytest.approx(300))


def test_overall_is_not_equivalent_while_rows_cancel():
    a = {"x": 100 * NOISE, "y": 100 * NOISE}
    row = get_row(make_study(a=a, b={"x": 150 * NOISE, "y": 100 / 1.5 * NOISE}).compare_overall())
    assert row.verdict == "inconclusive" and "+50.0% at case x" in row.note
    assert get_row(make_study(a=a, b=a).compare_overall()).verdict == "equivalent"


def test_pairs_are_corrected_as_one_family():
    levels = {"a": 100 * NOISE, "b": 101 * NOISE[::-1], "c": 103 * np.roll(NOISE, 2)}
    rows = make_study(**levels).compare_pairs()
    assert list(zip(rows.baseline, rows.level, strict=True)) == [("a", "b"), ("a", "c"), ("b", "c")]
    p = [
        stats.ttest_ind(np.log(levels[x]), np.log(levels[y]), equal_var=False).pvalue
        for x, y in ("ab", "ac", "bc")
    ]
    assert rows.p_adjusted.tolist() == pytest.approx(multipletests(p, method="holm")[1])


def test_an_effect_without_its_reference_has_no_test():
    cases = {"x": NOISE, "y": 2 * NOISE}
    rows = make_study(a=cases, b=cases, c={"y": NOISE}).compare_effects("case")
    assert rows.verdict.tolist() == ["equivalent", "no baseline"]
    with pytest.raises(InputError, match="at least 2 values"):
        make_study(a=NOISE, b=NOISE).compare_effects("case")


def test_overall_keeps_pairs_when_conditions_lack_different_runs():
    values = dict.fromkeys("xy", 1.1 ** np.arange(8))
    frame = make_frame(a=values, b={x: y * np.resize(NOISE, 8) for x, y in values.items()})
    frame = frame.query(
        "not (side == 'a' and (case == 'x' and run == 1 or case == 'y' and run == 2))"
    )
    row = get_row(make_study(frame).compare_overall(paired=True))
    assert row.n == 7 and abs(row.change) < 0.2


def test_overall_drops_a_surplus_run_rather_than_most_rows():
    a = dict.fromkeys("xyz", NOISE) | {"x": [*NOISE, 1]}
    row = get_row(make_study(a=a, b=a | {"y": NOISE / 2, "z": NOISE / 4}).compare_overall())
    assert (row.n, row.change) == (5, pytest.approx(-50))


def test_overall_with_an_omitted_row_is_not_equivalent_and_keeps_an_unmeasured_level():
    cases = dict.fromkeys("xyz", NOISE)
    frame = make_frame(a=cases, b={"x": NOISE, "y": NOISE})
    assert get_row(make_study(frame).compare_overall()).verdict == "inconclusive"
    rows = make_study(frame).compare_overall(over=[])
    assert rows.verdict.tolist() == ["equivalent", "equivalent", "no baseline"]


def test_note_on_omitted_rows_uses_titles():
    study = make_study(a=dict.fromkeys("xyz", NOISE), b={"x": NOISE, "y": NOISE, "z": NOISE[:4]})
    overall = study.compare_overall(titles={"case": "workload", "z": "backup"})
    assert "(workload backup)" in get_row(overall).note
