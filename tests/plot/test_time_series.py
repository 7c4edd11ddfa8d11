import numpy as np
import pandas as pd
import pytest
from matplotlib import dates

import vmperf
from tests.builders import make_sar_output, write_files
from tests.plot.layout import assert_nothing_is_clipped_or_covered, get_text
from tests.support import read_with_warnings
from vmperf import plot

START = pd.Timestamp("2027-01-04 10:00:00")


def read_text(directory, text):
    return vmperf.read(write_files(directory, {"log": text}) / "log")


def make_perfmon_log(counters, rows):
    header = ["(PDH-CSV 4.0) (UTC)(0)", *(rf"\\HOST\{counter}" for counter in counters)]
    lines = [header, *([f"01/04/2027 10:00:{n:02}.000", *row] for n, row in enumerate(rows, 1))]
    return "".join(",".join(f'"{cell}"' for cell in line) + "\n" for line in lines)


def test_time_axis_takes_dates_and_gaps_stay_empty(tmp_path):
    text = make_sar_output([10, 20, 30, 40, 50], seconds=[1, 2, 3, 4, 20])
    samples, _ = read_with_warnings(write_files(tmp_path, {"log": text}) / "log")
    (axes,) = plot.timeline(samples).axes
    values, edges, _ = axes.patches[-1].get_data()
    assert values == pytest.approx([10, 20, 30, 40, np.nan, 50], nan_ok=True)
    assert (edges - dates.date2num(START)) * 86_400 == pytest.approx(
        [0, 1, 2, 3, 4, 19, 20], abs=1e-3
    )
    assert axes.get_xticklabels()[0].get_text() == "10:00:00"
    axes.set_xlim(right=START + pd.Timedelta(seconds=4))
    assert axes.get_xlim()[1] == pytest.approx(edges[4], abs=1e-8)


def test_perfmon_log_has_a_timeline_and_cores(tmp_path):
    counters = [rf"Processor({item})\% Processor Time" for item in ("_Total", "0", "1")]
    counters.append(r"PhysicalDisk(0 C:)\Disk Bytes/sec")
    rows = [[50 + n, 90 + n, 10 + n, n * 2**20] for n in (1, 2, 3)]
    samples = read_text(tmp_path, make_perfmon_log(counters, rows))
    assert plot.timeline(samples).axes[0].patches[-1].get_data()[0].tolist() == [51, 52, 53]
    (mesh,) = plot.cores(samples).axes[0].collections
    assert mesh.get_array().tolist() == [[91, 92, 93], [11, 12, 13]]
    (axes,) = plot.timeline(samples, "Disk Bytes/sec").axes
    assert (axes.get_ylabel(), axes.patches[0].get_data()[0].tolist()) == ("MiB/s", [1, 2, 3])


def test_long_recording_is_binned():
    """Simulated: 2 hours of 64 cores, each as busy as its number."""
    index = pd.MultiIndex.from_product(
        [pd.date_range(START, periods=7200, freq="s"), map(str, range(64))], names=["time", "item"]
    )
    constants = {"source": "day.sar", "tool": "sar", "section": "cpu", "metric": "%busy"}
    samples = index.to_frame(index=False).assign(**constants, unit="%", repeat=1, interval_s=1.0)
    figure = plot.cores(samples.assign(value=np.tile(np.arange(64.0), 7200)), size=3.4)
    values = figure.axes[0].collections[0].get_array()
    assert values.shape == (64, 600) and (values == np.arange(64)[:, None]).all()
    assert "Means over 12 s." in get_text(figure)
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert (labels[0], labels[-1]) == ("0", "63")
    assert_nothing_is_clipped_or_covered(figure)


def test_recording_of_a_simulated_study_names_its_origin_and_condition(tmp_path):
    study_file = 'files: "{side}.sar"\nfactor: side\nbaseline: a\norigin: simulated\n'
    files = {"a.sar": make_sar_output([10]), "b.sar": make_sar_output([20, 30])}
    study = vmperf.load(write_files(tmp_path, files | {"study.yml": study_file}))
    text = get_text(plot.timeline(next(study.iterate_recordings())))
    assert text == "side: a (a.sar) Simulated data: nothing here was measured."
