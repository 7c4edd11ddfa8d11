import pytest

import vmperf
from tests.builders import make_frame
from vmperf import analysis


def compare_means(means, metric="rate", unit="1/s"):
    """Compare four runs that differ by 0.1%, around each mean by level and condition."""
    levels = {
        side: {case: [mean * (1 + run / 1000) for run in range(4)] for case, mean in cases.items()}
        for side, cases in means.items()
    }
    return vmperf.compare(make_frame(metric, unit, **levels), factor="side", baseline="a")


def test_conditions_that_one_level_lacks_do_not_decide_its_rank():
    means = {
        "a": {"x": 100, "y": 100, "z": 9000},
        "b": {"x": 200, "y": 90},
        "c": {"x": 50, "z": 8100},
    }
    ranking = analysis.rank_levels(compare_means(means))
    assert ranking["level"].tolist() == ["b", "a", "c"]
    assert ranking["rank"].tolist() == [1, 2, 3]
    best = ranking.iloc[0]
    assert (best.shared_conditions, best.wins) == (2, 1)
    assert best.change_percent == pytest.approx(100 * ((2 * 0.9) ** 0.5 - 1))


def test_shortest_time_ranks_first_also_without_a_baseline():
    times = {"a": {"x": 5}, "b": {"x": 9, "y": 9}, "c": {"x": 7, "y": 7}}
    comparison = compare_means(times, "boot", "s")
    assert analysis.sort_by_mean(comparison)["level"].tolist() == ["c", "b", "c", "b"]
    ranking = analysis.rank_levels(comparison)
    assert ranking["level"].tolist() == ["a", "c", "b"]
    assert ranking["change_percent"][1:].tolist() == pytest.approx([40, 80])


def test_invalid_rows_are_not_ranked():
    comparison = compare_means({"a": {"x": 100}, "b": {"x": 900}, "c": {"x": 110}})
    comparison.loc[comparison["level"] == "b", "verdict"] = "invalid"
    assert analysis.rank_levels(comparison)["level"].tolist() == ["c", "a"]


def test_gain_of_a_time_is_the_change_of_its_inverse():
    comparison = compare_means({"a": {1: 100, 2: 100}, "b": {1: 50, 2: 125}}, "boot", "s")
    gains = analysis.compute_gains(comparison)
    assert gains["change"].tolist() == pytest.approx([100, -20])
    assert (
        (gains["change_low"] < gains["change"]) & (gains["change"] < gains["change_high"])
    ).all()
    assert "gain [95% interval]" in vmperf.render(gains.reset_index(drop=True))
    [row] = analysis.find_gain_ranges(gains, "case").itertuples()
    assert (row.smallest_percent, row.smallest_at) == (pytest.approx(-20), 2)
    assert (row.largest_percent, row.largest_at) == (pytest.approx(100), 1)


def test_unknown_reference_is_rejected():
    gains = analysis.compute_gains(compare_means({"a": {1: 100}, "b": {1: 50}}))
    with pytest.raises(vmperf.InputError, match="no reference 'intell'. Did you mean 'intel'"):
        analysis.find_gain_ranges(gains, "case", "intell")


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ("TCP", "list of pairs"),
        (["TCP", "RDMA"], "list of pairs"),
        ([["TCP", "RDMB"]], "Did you mean 'RDMA'"),
        ([["RDMA", "Compression"]], "not two levels with a shared condition"),
    ],
)
def test_invalid_pairs_are_rejected(pairs, message):
    with pytest.raises(vmperf.InputError, match=message):
        analysis.resolve_pairs(vmperf.load("live-migration").runs, pairs)


def test_level_ranks_above_those_that_it_beats_through_another():
    means = {"a": {"x": 100, "y": 100}, "b": {"x": 90}, "c": {"y": 200}}
    ranking = analysis.rank_levels(compare_means(means))
    assert ranking[["rank", "level"]].to_numpy().tolist() == [[1, "c"], [2, "a"], [3, "b"]]


def test_levels_that_beat_each_other_in_a_cycle_are_tied():
    means = {"a": {"x": 2, "z": 1}, "b": {"x": 1, "y": 2}, "c": {"y": 1, "z": 2}, "d": {"x": 0.5}}
    ranking = analysis.rank_levels(compare_means(means))
    assert dict(zip(ranking["level"], ranking["rank"], strict=True)) == {
        "a": 1,
        "b": 1,
        "c": 1,
        "d": 4,
    }
