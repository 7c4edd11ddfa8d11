"""The bundled studies give the answers of their sources, and of sums done without the package."""

import json
import re
from statistics import fmean, geometric_mean

import numpy as np
import pytest

import vmperf
from tests.builders import get_row
from tests.generators import apicv
from tests.notebook_runner import run_notebook
from tests.support import DATA
from vmperf.config import bundled
from vmperf.config.settings import load_settings

INTERVAL = ["change", "change_low", "change_high"]


def test_response_time():
    study = vmperf.load("response-time")
    result = study.compare()
    assert result.load.unique().tolist() == ["idle", "loaded-host", "loaded-both"]
    columns = ["overhead", "overhead_low", "overhead_high"]
    idle = get_row(result, level="qemu-virtio", load="idle")
    assert idle[columns].tolist() == pytest.approx([119.7, 94.1, 148.5], abs=0.05)
    loaded = get_row(result, level="qemu-e1000", load="loaded-both")
    assert loaded[columns].tolist() == pytest.approx([534.1, 473.7, 600.9], abs=0.05)
    assert {name: clock.invariant for name, clock in study.machines.items()} == {"host": True}
    assert study.notes == []


def read_disk_runs(disk, vms):
    """Per run: the guests' summed write rate, and the host's mean CPU use."""
    for run in sorted((DATA / "disk-model" / disk / f"{vms}vm").iterdir()):
        rows = [re.search(r"(?m)^ +102400 +64 +(\d+)", f.read_text()) for f in run.glob("*.iozone")]
        samples = [
            line.split()
            for line in (run / "host.sar").read_text().splitlines()
            if re.match(r"\d\S+ +all", line)
        ]
        assert len(rows) == vms
        yield (
            sum(int(row[1]) for row in rows),
            fmean(100 - sum(map(float, s[-3:])) for s in samples),
        )


def test_disk_model_sums_guests_and_takes_a_recording_as_one_run():
    result = vmperf.load("disk-model").compare()
    (ide, ide_cpu), (virtio, virtio_cpu) = (
        zip(*read_disk_runs(d, 3), strict=True) for d in ("ide", "virtio")
    )
    write, cpu = get_row(result, vms=3, operation="write"), get_row(result, vms=3, metric="%busy")
    assert (write.n, write.n_baseline, cpu.n, cpu.n_baseline) == (5, 5, 5, 5)
    assert [write.baseline_mean, write["mean"]] == pytest.approx(
        [geometric_mean(ide), geometric_mean(virtio)], rel=1e-12
    )
    assert cpu.change == pytest.approx(fmean(virtio_cpu) - fmean(ide_cpu), rel=1e-9)


def test_overall_gain_and_gain_per_cpu_from_the_raw_files():
    results = run_notebook("apicv", "disk-model").variables
    ide, virtio = (
        np.array([run for n in (1, 2, 3) for run in read_disk_runs(d, n)])
        for d in ("ide", "virtio")
    )
    rate, cpu = np.exp(np.log(virtio / ide).mean(axis=0))
    row = get_row(results["operation_gains"], operation="write")
    assert (row.n, row.change) == (5, pytest.approx(100 * (rate - 1)))
    per_cpu = get_row(results["per_cpu"].compare_overall(over="vms"), operation="write")
    assert per_cpu.change == pytest.approx(100 * (rate / cpu - 1))


def test_apicv_intervals_cover_the_simulated_truth():
    study = vmperf.load("apicv-simulated")
    result = study.compare()
    gains = result[result.metric == "throughput"]
    truth = [apicv.get_true_gain(row.operation, row.vms) for row in gains.itertuples()]
    assert len(gains) == 12 * 14
    assert ((gains.change_low <= truth) & (gains.change_high >= truth)).mean() >= 0.9
    cpu = result[result.metric == "%busy"]
    truth = [apicv.get_true_cpu_change(vms) for vms in cpu.vms]
    assert ((cpu.change_low <= truth) & (cpu.change_high >= truth)).sum() >= 10
    assert (result.change[result.metric == "%iowait"] < 0).all()


def test_two_vapus_executions_cannot_show_a_match():
    result = vmperf.load("vapus").compare()
    tales, phpbb = get_row(result, test="Tales Anziplast"), get_row(result, test="phpbb")
    assert tales[[*INTERVAL, "p_value"]].tolist() == pytest.approx(
        [-1.733, -17.376, 16.872, 0.694], abs=5e-4
    )
    assert phpbb[INTERVAL].tolist() == pytest.approx([0.172, -7.185, 8.112], abs=5e-4)
    assert phpbb.p_value == pytest.approx(0.9245, abs=5e-5)
    assert set(result.verdict) == {"inconclusive"} and (result.runs_needed > 2).all()


def test_simulated_clients_show_their_true_offsets():
    results = run_notebook("load_test", "vapus-simulated").variables
    comparison = results["comparison"]
    for level, truth in (("virtual", 0), ("remote", 22)):
        row = get_row(results["offsets"], level=level)
        assert row.change_low < truth < row.change_high < row.change_low + 3
        assert (row.change_unit, row.n) == ("ms", 5)
    assert set(comparison.verdict[comparison.level == "virtual"]) == {"equivalent"}
    assert comparison.concurrency.max() == 65
    assert set(results["data"].diagnostics.query("code == 'busy_client'").client) == {"virtual"}
    assert results["clocks"].invariant.tolist() == ["yes", "yes", "no"]


def test_switch_dns():
    study = vmperf.load("switch-dns")
    result = study.compare()
    plain = {"clients": "manaro", "logging": "none"}
    bamus = get_row(result, level="bamus 1 vCPU", **plain)
    assert [bamus.change, bamus.overhead] == pytest.approx([-52.3, 109.5], abs=0.05)
    assert (bamus.baseline_mean, bamus["mean"]) == (44_000, 21_000)
    assert (bamus.network, bamus.vcpus, bamus.verdict) == ("emulated", 1, "too few runs")
    assert get_row(result, level="simbo 3 vCPU", **plain).change == pytest.approx(29.8, abs=0.05)
    pairs = run_notebook("tuning", "switch-dns").variables["pair_comparisons"]
    times = [1 + get_row(pair, **plain).change / 100 for pair in pairs]
    assert times == pytest.approx([0.86, 1.92], abs=0.005)
    assert result.verdict[result.clients == "manaro+lopevi"].tolist() == ["no baseline"] * 10


def test_live_migration():
    study = vmperf.load("live-migration")
    compression = get_row(study.compare(), level="Compression", workload="6 x 9 GB")
    assert (compression.change, compression.n) == (pytest.approx(-55.2, abs=0.05), 1)
    assert "12-14" in compression.note
    tuned = get_row(run_notebook("tuning", "live-migration").variables["pair_comparisons"][0])
    assert [tuned.baseline_mean, tuned["mean"], tuned.change] == pytest.approx(
        [53, 30, -43.4], abs=0.05
    )


def test_dns_from_the_raw_files():
    def read_rate(platform):
        files = (DATA / "dns" / platform / "querylog-on").iterdir()
        return geometric_mean(
            float(re.search(r"per second: +(\S+)", f.read_text())[1]) for f in files
        )

    row = get_row(
        vmperf.load("dns").compare(), level="qemu-virtio", querylog="on", metric="query_rate"
    )
    assert row.overhead == pytest.approx(100 * (read_rate("host") / read_rate("qemu-virtio") - 1))


def test_container_from_the_raw_files():
    def read_rate(platform):
        files = sorted((DATA / "container" / platform / "iperf3").iterdir())
        assert len(files) == 6
        ends = (json.loads(file.read_text())["end"] for file in files)
        return geometric_mean(end["sum_received"]["bits_per_second"] for end in ends)

    study = vmperf.load("container")
    rows = study.compare()
    assert set(rows.tool) == {"fio", "iperf3", "sysbench"} and set(rows.n) == {6}
    overhead = 100 * (read_rate("host") / read_rate("container") - 1)
    assert get_row(rows, tool="iperf3").overhead == pytest.approx(overhead)
    assert study.diagnostics.severity.isin(["info", "warning"]).all()


def test_every_study_says_where_it_comes_from_and_every_notebook_has_one():
    studies = [load_settings(name) for name in bundled.list_studies()]
    assert len(studies) == 10
    assert {name for each in studies for name in each.notebooks} == set(
        bundled.list_notebooks()
    ) - {"explore"}
    for each in studies:
        assert each.origin in (each.directory / "README.md").read_text().lower()
