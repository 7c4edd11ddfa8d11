"""Each statistic against scipy or statsmodels."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestIndPower, TTestPower
from statsmodels.stats.weightstats import ttost_ind, ttost_paired

import vmperf
from tests.builders import compare_values, get_row, make_frame
from vmperf.comparison import statistics

MARGIN = np.log(0.95), np.log(1.05)


def draw_cases(seed, runs, count=40, noise=0.03, change=0.0):
    rng = np.random.default_rng(seed)
    shift = np.linspace(-change, change, count)
    return {case: 500 * np.exp(rng.normal(shift[case], noise, runs)) for case in range(count)}


@pytest.mark.parametrize(("runs", "confidence"), [((2, 2), 0.95), ((5, 5), 0.95), ((3, 3), 0.99)])
def test_intervals_and_p_values_are_welchs_on_logarithms(runs, confidence):
    a, b = draw_cases(1, runs[0]), draw_cases(2, runs[1], noise=0.08, change=0.3)
    for row in compare_values(a, b, confidence=confidence).itertuples():
        welch = stats.ttest_ind(np.log(b[row.case]), np.log(a[row.case]), equal_var=False)
        low, high = 100 * np.expm1(welch.confidence_interval(confidence))
        assert row.p_value == pytest.approx(welch.pvalue, rel=1e-9)
        assert (row.change_low, row.change_high) == pytest.approx((low, high), rel=1e-9)
        assert row.mean == pytest.approx(stats.gmean(b[row.case]), rel=1e-12)
        assert row.baseline_mean == pytest.approx(stats.gmean(a[row.case]), rel=1e-12)
        assert (row.n_baseline, row.n) == runs


@pytest.mark.parametrize(
    ("a", "b", "change", "df", "p"),
    [
        (
            [100, 102, 98, 101, 99, 103, 97, 100, 102, 98],
            [105, 106],
            (5.517813, -2.484879, 14.177255),
            1.115741,
            0.076394,
        ),
        ([100, 101, 99], [104, 110, 101, 107, 112], (6.729461, 1.098167, 12.674426), 4, 0.028947),
    ],
)
def test_unequal_counts_bound_the_degrees_of_freedom(a, b, change, df, p):
    row = get_row(compare_values(a, b))
    assert (row.change, row.change_low, row.change_high) == pytest.approx(change, abs=1e-6)
    assert row.p_value == pytest.approx(p, abs=1e-6)
    t = stats.ttest_ind(np.log(b), np.log(a), equal_var=False).statistic
    assert row.p_value == pytest.approx(2 * stats.t.sf(t, df), abs=1e-6)


@pytest.mark.parametrize(("correction", "method"), [("holm", "holm"), ("fdr", "fdr_bh")])
def test_p_is_adjusted_after_capping_degrees_of_freedom_at_their_median(correction, method):
    a, b = draw_cases(3, 5), draw_cases(4, 5, noise=0.06, change=0.3)
    tests = [stats.ttest_ind(np.log(b[c]), np.log(a[c]), equal_var=False) for c in a]
    capped = np.minimum([test.df for test in tests], np.median([test.df for test in tests]))
    p = 2 * stats.t.sf([abs(test.statistic) for test in tests], capped)
    result = compare_values(a, b, correction=correction)
    assert result.p_adjusted.to_numpy() == pytest.approx(
        multipletests(p, method=method)[1], rel=1e-9
    )
    assert list(result.verdict.isin(["better", "worse"])) == list(result.p_adjusted < 0.05)


def test_equivalence_agrees_with_statsmodels():
    a, b = draw_cases(5, 6, noise=0.02), draw_cases(6, 6, noise=0.02, change=0.06)
    expected = [
        ttost_ind(np.log(b[c]), np.log(a[c]), *MARGIN, usevar="unequal")[0] < 0.05 for c in a
    ]
    assert 5 < sum(expected) < 35
    assert list(compare_values(a, b).within_margin) == expected


def test_pairs_agree_with_scipy_and_statsmodels():
    a = draw_cases(7, 6, noise=0.3)
    b = {case: a[case] * each / 500 for case, each in draw_cases(8, 6, change=0.06).items()}
    result = compare_values(a, b, paired=True)
    assert 5 < result.within_margin.sum() < 35
    for row in result.itertuples():
        logs = np.log(b[row.case]), np.log(a[row.case])
        test = stats.ttest_rel(*logs)
        assert row.p_value == pytest.approx(test.pvalue, rel=1e-9)
        interval = 100 * np.expm1(test.confidence_interval())
        assert (row.change_low, row.change_high) == pytest.approx(interval, rel=1e-9)
        assert row.within_margin == (ttost_paired(*logs, *MARGIN)[0] < 0.05)


def test_a_run_without_its_partner_leaves_the_pairs():
    runs = make_frame(a=[100, 200, 300, 400], b=[110, 222, 329, 441]).drop(index=5)
    with pytest.warns(vmperf.DataWarning, match="missing.*run 2"):
        row = get_row(vmperf.compare(runs, factor="side", baseline="a", paired=True))
    expected = stats.ttest_rel(np.log([110, 329, 441]), np.log([100, 300, 400]))
    assert (row.n_baseline, row.n, row.p_value) == (3, 3, pytest.approx(expected.pvalue))
    assert "partner is missing" in row.note


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("noise", [0.015, 0.04, 0.2])
def test_runs_needed_agrees_with_statsmodels(rows, noise):
    side = np.exp([-noise, 0, noise])
    needed = compare_values(
        dict.fromkeys(range(rows), side), dict.fromkeys(range(rows), side * 1.03)
    )
    exact = TTestIndPower().solve_power(np.log(1.05) / noise, alpha=0.05 / rows, power=0.8)
    assert set(needed.runs_needed) == {max(np.ceil(exact), 4)}


def test_pairs_needed_agrees_with_statsmodels():
    a = np.array([100, 200, 300])
    row = get_row(compare_values(a, a * np.exp([-0.1, 0, 0.1]), paired=True))
    assert row.runs_needed == np.ceil(
        TTestPower().solve_power(np.log(1.05) / 0.1, alpha=0.05, power=0.8)
    )


@pytest.mark.parametrize(
    ("unit", "ratio", "change", "overhead", "verdict"),
    [
        ("1/s", 0.5, -50, 100, "worse"),
        ("1/s", 2, 100, -50, "better"),
        ("ms", 2, 100, 100, "worse"),
        ("ms", 0.5, -50, -50, "better"),
        ("W", 2, 100, np.nan, "higher"),
        ("W", 0.5, -50, np.nan, "lower"),
        ("ms", 1, 0, 0, "equivalent"),
    ],
)
def test_direction_gives_overhead_and_verdict(unit, ratio, change, overhead, verdict):
    runs = np.array([99.0, 101, 100, 100.5])
    row = get_row(compare_values(runs, runs * ratio, "x", unit))
    assert (row.change, row.overhead) == pytest.approx((change, overhead), nan_ok=True, abs=1e-9)
    assert row.verdict == verdict
    assert np.isnan(overhead) or row.overhead_low < row.overhead < row.overhead_high


def test_better_overrides_the_direction():
    assert (
        get_row(
            compare_values([99, 101], [199, 201], "power", "W", better={"power": "lower"})
        ).verdict
        == "worse"
    )


def test_percentages_change_by_points():
    a, b = [0, 2, 1, 0], [11, 9, 12, 8]
    row = get_row(compare_values(a, b, "load", "%"))
    welch = stats.ttest_ind(b, a, equal_var=False)
    assert (row.change, row.change_unit, row["mean"]) == (9.25, "points", 10)
    assert (row.change_low, row.change_high) == pytest.approx(welch.confidence_interval())
    assert np.isnan(row.overhead)


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [([100], [110, 111], "too few runs"), ([100.1] * 3, [110.11] * 3, "no spread")],
)
def test_untestable_rows_give_the_change_and_no_test(a, b, verdict):
    row = get_row(compare_values(a, b))
    assert (row.verdict, row.change) == (verdict, pytest.approx(100 * (stats.gmean(b) / a[0] - 1)))
    assert row[["change_low", "overhead_high", "p_value", "p_adjusted", "runs_needed"]].isna().all()
    assert row.note and not row.within_margin


def test_pairs_with_one_exact_ratio_have_no_spread():
    a = np.array([101.3, 207.9, 333.1])
    assert get_row(compare_values(a, a * 1.1, paired=True)).verdict == "no spread"


def test_zero_under_logarithms_gives_a_note_and_no_test():
    row = get_row(compare_values([100, 101, 99], [0, 50, 51]))
    assert row.verdict == "inconclusive" and np.isnan(row.p_value) and np.isnan(row.change)
    assert "0 or less" in row.note


def test_identical_values_on_one_side_are_not_certainty():
    a, b = draw_cases(9, 3, noise=0.1), draw_cases(10, 3, noise=0.1)
    a |= {"apart": [500] * 3, "alike": [500] * 3}
    b |= {"apart": [550, 550, 550.001], "alike": [500, 500, 500.001]}
    result = compare_values({str(k): v for k, v in a.items()}, {str(k): v for k, v in b.items()})
    for case in ("apart", "alike"):
        row = get_row(result, case=case)
        assert row.verdict == "inconclusive" and "identical" in row.note


def test_cells_without_a_partner_are_listed():
    result = compare_values(
        {"both": [1, 2], "baseline only": [1, 2]}, {"both": [2, 3], "level only": [4, 9]}
    )
    assert get_row(result, case="baseline only")[["verdict", "n_baseline", "n"]].tolist() == [
        "no baseline",
        2,
        0,
    ]
    assert get_row(result, case="level only")[["verdict", "n_baseline", "mean"]].tolist() == [
        "no baseline",
        0,
        pytest.approx(6),
    ]


def test_an_outlier_is_named_and_kept():
    row = get_row(compare_values([100, 101, 99, 100.5, 99.5], [100, 101, 60, 99, 100.5]))
    assert row.n == 5 and "Run 3 of b" in row.note and "-40.1%" in row.note


def test_two_modes_are_noted_and_a_coarse_timer_is_not():
    steady = [100, 101, 99, 100.5, 99.5, 100.2]
    assert "b are bimodal" in get_row(compare_values(steady, [100, 151, 99, 150, 101, 149])).note
    assert get_row(compare_values(steady, [100, 110, 100, 110, 110, 100])).note == ""


def test_drift_over_the_run_order_is_noted():
    steady, rising = [100, 103, 98, 102, 97, 101], [90, 94.1, 97.9, 102.2, 106, 109.8]
    assert "The runs of b drift up" in get_row(compare_values(steady, rising)).note
    assert (
        get_row(compare_values(steady, [rising[index] for index in (3, 0, 5, 1, 4, 2)])).note == ""
    )


def test_drift_that_many_noisy_rows_share_is_noted():
    b = {
        case: runs * np.exp(np.linspace(0.04, -0.04, 6)) for case, runs in draw_cases(12, 6).items()
    }
    assert compare_values(draw_cases(11, 6), b).note.str.contains("of b drift down").all()


def test_the_result_is_a_plain_frame_with_the_documented_columns():
    result = compare_values([1, 2], [2, 3])
    assert type(result) is pd.DataFrame
    assert " ".join(result.columns) == (
        "case metric unit baseline level n_baseline n baseline_mean mean change change_low "
        "change_high change_unit overhead overhead_low overhead_high p_value p_adjusted "
        "within_margin verdict runs_needed note n_baseline_failed n_failed "
        "labels factor confidence margin correction paired"
    )


@pytest.mark.parametrize("alpha", [0.05, 1e-3, 1e-7])
def test_runs_needed_is_the_smallest_count_with_enough_power_in_every_row(alpha):
    generator = np.random.default_rng(0)
    a, b = np.exp(generator.normal(0, 2, (2, 2000)))
    needed = statistics.compute_runs_needed(a, b, np.full(len(a), 2.0), alpha)

    def compute_power(n):
        df = (n - 1) * (a + b) ** 2 / (a**2 + b**2)
        return stats.nct.sf(stats.t.isf(alpha / 2, df), df, 2 * np.sqrt(n / (a + b)))

    assert (compute_power(needed) >= 0.8).all()
    assert (compute_power(np.maximum(needed - 1, 2))[needed > 2] < 0.8).all()
