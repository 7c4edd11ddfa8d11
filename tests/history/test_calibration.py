"""A quick version of tests/benchmarks/history.py."""

import numpy as np
import pytest

from tests.benchmarks import history
from tests.comparison.test_calibration import get_upper_limit
from tests.support import needs_corpus


@pytest.mark.parametrize("noise", history.NOISES.values(), ids=list(history.NOISES))
def test_unchanged_studies_rarely_show_a_change_point(noise):
    for shape in ((300, 1, 30), (60, 1, 1000), (20, 500, 30)):
        assert history.measure_false_alarms(*shape, **noise) <= 0.05


def test_a_test_after_every_build_rarely_shows_one():
    assert history.measure_repeated_tests(150, 1, autocorrelation=0.5) <= 0.05


def test_a_shift_is_located_and_covered():
    located, size_covered, date_covered = history.measure_shift(30)
    assert located >= 0.9
    assert min(size_covered, date_covered) >= 0.93


def test_a_regression_fails_at_once_and_does_not_pass_later():
    failed, passed = history.measure_regression(10)
    assert 1 - failed <= get_upper_limit(0.05, 10)
    assert passed == 0


def test_an_unchanged_build_does_not_fail():
    failed, _ = history.measure_unchanged_build(30)
    assert max(failed) <= 0.01


def test_f1_of_a_worked_example():
    # Precision 2/3, since 50 matches nothing. Recall is the mean of 2/2 and 2/3.
    assert history.compute_f1([[10], [12, 30]], [11, 50]) == pytest.approx(20 / 27)


@needs_corpus
def test_f1_on_annotated_series():
    assert np.mean(history.measure_corpus("tuning") + history.measure_corpus("held-out")) >= 0.75
