import numpy as np
import pytest

import vmperf
from tests.generators import apicv, vapus
from tests.support import DATA
from vmperf.readers.clock import read_clock
from vmperf.readers.source import Source

INTEL_RANGES = {
    "random_read": (0.29, 2.73),
    "random_write": (0, 8.51),
    "pread": (0.52, 9.3),
    "pwrite": (0.8, 3.44),
    "fread": (0.08, 1.39),
    "fwrite": (0.73, 4.18),
}


def read_labelled(pattern, labels):
    frame = vmperf.read(DATA / pattern)
    return frame.join(frame["source"].astype(str).str.extract(labels))


@pytest.mark.parametrize(
    "generator, study", [(apicv, "apicv-simulated"), (vapus, "vapus-simulated")]
)
def test_the_committed_files_are_what_the_generator_writes(generator, study):
    directory = DATA / study
    committed = {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.glob("*/**/*")
        if path.is_file()
    }
    assert committed == {name: text.encode() for name, text in generator.generate_files().items()}
    assert len(set(committed.values())) == len(committed)
    assert "are simulated" in (directory / "README.md").read_text()


def test_true_gains_lie_in_intels_ranges():
    for vms in range(1, 13):
        assert 0.26 <= apicv.get_true_cpu_change(vms) <= 4.98
        for operation, (lowest, highest) in INTEL_RANGES.items():
            assert lowest <= apicv.get_true_gain(operation, vms) <= highest


def test_the_apicv_files_hold_the_truth():
    frame = read_labelled("apicv-simulated/o*", r"(?P<apicv>on|off).(?P<vms>\d+)vm.run\d")
    rates = frame.pivot_table("value", ["operation", "vms"], "apicv", "sum")
    truth = [apicv.get_true_gain(operation, int(vms)) for operation, vms in rates.index]
    errors = 100 * (rates["on"] / rates["off"] - 1) - truth
    assert len(errors) == 14 * 12 and abs(errors.mean()) < 0.1
    assert errors.std() == pytest.approx(0.7 * np.sqrt(2 / 5), rel=0.2)
    for metric, change in (
        ("%busy", apicv.get_true_cpu_change),
        ("%iowait", apicv.get_true_iowait_change),
    ):
        cpu = frame[frame["metric"] == metric].pivot_table("value", "vms", "apicv")
        truth = [change(int(vms)) for vms in cpu.index]
        assert list(cpu["on"] - cpu["off"]) == pytest.approx(truth, abs=0.6)


def test_the_vapus_files_hold_the_truth():
    frame = read_labelled("vapus-simulated/*/run*", r"(?P<client>\w+).run\d").query("step > 1")
    means = frame.pivot_table("value", "concurrency", ["metric", "client"])
    times = means["response_time"].loc[: vapus.KNEE]
    for client, offset in vapus.OFFSET_MS.items():
        assert (times[client] - times["physical"]).mean() == pytest.approx(offset, abs=1)
        per_user = means["goodput", client] / means.index
        assert per_user.index[per_user >= 0.9 * per_user.max()][-1] == vapus.KNEE
        assert means.index[means["errors", client] > 0][0] == vapus.FIRST_FAILING
        machine = Source.open(str(DATA / "vapus-simulated" / "machines" / f"{client}.coreinfo.txt"))
        assert read_clock(machine).invariant is vapus.INVARIANT_CLOCK[client]
    busy = frame[(frame["metric"] == vapus.CPU_COUNTER) & (frame["value"] > 90)]
    assert set(busy["client"]) == {"virtual"}
    assert busy["concurrency"].min() == vapus.FIRST_OVERLOADED
