"""A quick version of tests/benchmarks/calibration.py, and the same questions on real noise."""

import itertools

import pytest
from scipy import stats

from tests.benchmarks import calibration
from tests.builders import compare_with_warnings, get_row
from tests.support import CORPUS, needs_corpus

STUDIES = 120
NOISY = (calibration.NOISE, 5 * calibration.NOISE)
REPEATS = CORPUS / "iozone/public/repeats"


def get_upper_limit(share, trials):
    """What a true rate of this share stays under, 99 times in 100, in so few trials."""
    return stats.binom.ppf(0.99, trials, share) / trials


@pytest.mark.parametrize("runs", [(2, 2), (3, 3), (5, 5), (10, 10), (10, 2), (2, 20), (20, 3)])
def test_intervals_cover_the_truth(runs):
    assert 0.94 <= calibration.measure_single_rows(runs, 20_000) <= 0.995


@pytest.mark.parametrize(
    "design", [{}, {"noise": NOISY}, {"runs": (10, 3)}, {"runs": (10, 3), "noise": NOISY}]
)
def test_false_alarms_and_warnings_are_rare(design):
    alarms, uncorrected, warnings = calibration.measure_false_alarms(STUDIES, **design)
    assert alarms <= 0.05 and warnings <= 0.05 and uncorrected > 0.8


@pytest.mark.parametrize(("runs", "min_rate"), [((5, 5, 5), 0.03), ((10, 2, 4), 0)])
def test_contrasts_raise_few_false_alarms(runs, min_rate):
    noise = (calibration.NOISE, *NOISY)
    overall, effects, pairs = calibration.measure_contrast_alarms(STUDIES, runs, noise)
    # Equal counts come close to 5%. With 2 runs against many, the tests are conservative.
    assert min_rate < overall <= 0.06 and min_rate < effects <= 0.06
    assert pairs <= 0.06


def test_autocorrelated_samples_raise_no_false_alarms():
    alarms, samples_as_runs = calibration.measure_time_series_alarms(60)
    assert alarms <= 0.05 and samples_as_runs > 0.5


@pytest.mark.parametrize("change", [5, -5])
def test_a_change_at_the_margin_is_rarely_equivalent(change):
    assert 0.02 < calibration.measure_false_equivalence((5, 5), 20_000, change) <= 0.05


def test_runs_needed_give_80_percent_power():
    power = calibration.measure_power(STUDIES, 72, 0.05)[1]
    assert 1 - get_upper_limit(0.2, STUDIES) <= power <= get_upper_limit(0.82, STUDIES)


@needs_corpus
@pytest.mark.parametrize("system", ["ext4", "xfs"])
def test_splitting_real_repeats_shows_no_difference(system):
    files = sorted((REPEATS / system).iterdir())
    alarms = 0
    for two in itertools.combinations(files, 2):
        three = [file for file in files if file not in two]
        result, _ = compare_with_warnings(two, three, by=["file_kib", "record_kib"])
        assert len(result) == 13 * 163
        alarms += result.verdict.isin(["better", "worse"]).any()
    assert alarms <= 1


@needs_corpus
def test_a_file_size_that_differs_keeps_a_flat_row_from_being_equivalent():
    row = get_row(
        compare_with_warnings(REPEATS / "ext4", REPEATS / "xfs")[0], operation="backward_read"
    )
    assert -5 < row.change_low < row.change_high < 5
    assert row.verdict == "inconclusive" and "+55.5% at file_kib 524288" in row.note
