import pytest

import vmperf
from tests.builders import make_sar_output, write_files
from vmperf import analysis


def summarize_text(directory, text, **settings):
    study = vmperf.load_recordings(write_files(directory, {"x.log": text}) / "x.log", **settings)
    return analysis.summarize_recordings(study.iterate_recordings())


def make_perfmon_output(counters):
    """Return a log of 3 samples, in which each counter path has a constant value."""
    rows = [["(PDH-CSV 4.0)", *counters]]
    rows += [[f"01/14/2027 10:00:0{second}.000", *counters.values()] for second in range(3)]
    return "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ([[95, 96, 99, 94]] * 20, []),
        ([[99, 1]] * 4 + [[5, 5]] * 16, []),
        ([[99, 1]] * 5 + [[5, 5]] * 15, ["0"]),
        ([[1, 99]] * 60 + [[5, 5]] * 400, ["1"]),
        ([[1, 99]] * 59 + [[5, 5]] * 400, []),
    ],
)
def test_hot_core_needs_idle_neighbours_and_a_quarter_or_a_minute(tmp_path, samples, expected):
    assert summarize_text(tmp_path, make_sar_output(samples)).hot_cores["core"].tolist() == expected


def test_samples_are_weighted_by_their_interval(tmp_path):
    summary = summarize_text(tmp_path, make_sar_output([10, 10, 70], seconds=[1, 2, 4])).recordings
    assert summary[["duration_s", "busy_percent"]].iloc[0].tolist() == pytest.approx([4, 40])


def test_recordings_that_share_a_file_stay_separate(tmp_path):
    idle = make_sar_output([[5, 5]] * 20).replace("made-up", "other")
    summary = summarize_text(tmp_path, idle + make_sar_output([[99, 1]] * 20))
    assert summary.recordings["busy_percent"].tolist() == pytest.approx([5, 50])
    assert summary.hot_cores[["recording", "other_cores_percent"]].values.tolist() == [
        ["x.log #2", 1]
    ]
    assert analysis.choose_recordings(summary, name="x.log #1") == ["x.log"]


def test_trimmed_samples_are_not_hot(tmp_path):
    text = make_sar_output([[99, 1]] * 8 + [[5, 5]] * 12)
    assert len(summarize_text(tmp_path, text).hot_cores) == 1
    assert summarize_text(tmp_path, text, trim=8).hot_cores.empty


def test_hosts_of_one_log_stay_separate(tmp_path):
    counter = r"\\{}\Processor(_Total)\% Processor Time"
    text = make_perfmon_output({counter.format("A"): 10, counter.format("B"): 80})
    summary = summarize_text(tmp_path, text).recordings
    assert dict(summary[["host", "busy_percent"]].values) == {"A": 10, "B": 80}


def test_busy_time_of_no_recorded_kind_is_not_plotted_as_idle(tmp_path):
    path = r"\\A\Processor(_Total)\% {} Time"
    text = make_perfmon_output({path.format("Processor"): 80, path.format("User"): 30})
    study = vmperf.load_recordings(write_files(tmp_path, {"x.csv": text}))
    [samples] = study.iterate_recordings()
    assert analysis.compute_cpu_time_by_kind(samples).mean().to_dict() == {"user": 30, "other": 50}
    assert vmperf.plot.timeline(samples).axes


def test_hypervisor_counters_take_precedence_over_the_root_partition(tmp_path):
    path = r"\\A\Hyper-V Hypervisor Logical Processor(_Total)\% {} Run Time"
    counters = {path.format("Total"): 60, path.format("Guest"): 55, path.format("Hypervisor"): 5}
    text = make_perfmon_output(counters | {r"\\A\Processor(_Total)\% Processor Time": 3})
    [row] = summarize_text(tmp_path, text).recordings.itertuples()
    assert (row.busy_percent, row.guest_percent, row.hypervisor_percent) == (60, 55, 5)
