"""Simulated studies of any size. Their factor is `side`, and its baseline is `a`."""

import datetime
import random
from pathlib import Path

import numpy as np

from tests.benchmarks import baselines_json, inputs_sar, inputs_small_files, inputs_tables
from tests.builders import make_netperf_output
from tests.readers import builders_benchmarks

_LEVELS = "origin: simulated\nfactor: side\nbaseline: a\n"
_EXTRACT = "extract: [{metric: rate, unit: 1/s, pattern: '^Requests/sec: +(?P<value>[\\d.]+)'}]\n"
_START = datetime.datetime(2027, 1, 14, 9)
_OUTPUT_BUILDERS = {
    "netperf": make_netperf_output,
    "fio": baselines_json.make_fio_json,
    "fio-text": builders_benchmarks.make_fio_output,
    "iperf3": baselines_json.make_iperf3_json,
    "iperf3-text": builders_benchmarks.make_iperf3_output,
    "sysbench": builders_benchmarks.make_sysbench_output,
    "extract": lambda rate: f"Running 30s test\nRequests/sec: {rate:9.2f}\nTransfer/sec: 1.2MB\n",
}


def write_study(directory, file_count, tool, notebook="overhead"):
    """Write two levels of 5 runs, under as many conditions as `file_count` allows."""
    generator = random.Random(1)
    suffix = "json" if tool in ("fio", "iperf3") else "txt"
    for index in range(file_count):
        path = Path(directory, f"{'ab'[index % 2]}/case{index // 10}/run{index // 2 % 5}.{suffix}")
        path.parent.mkdir(parents=True, exist_ok=True)
        if tool == "iozone":
            path.write_text(inputs_small_files.simulate_iozone(generator, index, [4]))
        else:
            path.write_text(_OUTPUT_BUILDERS[tool](generator.gauss(1000, 50)))
    Path(directory, "study.yml").write_text(
        f'{_LEVELS}files: "{{side}}/case{{case}}/run{{run}}.{suffix}"\nnotebooks: [{notebook}]\n'
        + _EXTRACT * (tool == "extract")
    )


def write_table_study(directory, row_count):
    """Write one table with the conditions `workload` and `guests`."""
    Path(directory).mkdir()
    inputs_tables.write_table_csv(Path(directory, "results.csv"), row_count)
    Path(directory, "study.yml").write_text(
        "origin: simulated\nfiles: results.csv\nfactor: setup\nbaseline: host\n"
    )


def write_history_study(directory, build_count):
    """Write 3 runs of 5 workloads per build and level. Level `b` loses 10% halfway."""
    generator = random.Random(1)
    lines = ["side,build,workload,run,rate (1/s)"]
    for build, side, workload, run in np.ndindex(build_count, 2, 5, 3):
        rate = generator.gauss(900 if side and build >= build_count / 2 else 1000, 10)
        lines.append(f"{'ab'[side]},{build + 1},job {workload},{run + 1},{rate:.2f}")
    Path(directory).mkdir()
    Path(directory, "results.csv").write_text("\n".join(lines) + "\n")
    Path(directory, "study.yml").write_text(
        f"{_LEVELS}files: results.csv\nhistory: build\nnotebooks: [history]\n"
    )


def write_recording_study(directory, recording_count, megabytes):
    """Write sar recordings of 64 cores, alternating between the levels."""
    sample_count = inputs_sar.get_sample_count(megabytes, 64)
    for index in range(recording_count):
        path = Path(directory, f"{'ab'[index % 2]}/run{index // 2}.sar")
        path.parent.mkdir(parents=True, exist_ok=True)
        inputs_sar.write_cpu(path, sample_count, 64, seed=index)
    Path(directory, "study.yml").write_text(
        f'{_LEVELS}files: "{{side}}/run{{run}}.sar"\nnotebooks: [activity]\n'
    )


def write_single_recording(directory, sample_count):
    """Write a study of one sar recording of 64 cores, at one sample a second."""
    Path(directory).mkdir()
    inputs_sar.write_cpu(Path(directory, "host.sar"), sample_count, 64)
    Path(directory, "study.yml").write_text(
        "origin: simulated\nfiles: host.sar\nnotebooks: [activity]\n"
    )


def write_perfmon_study(directory, sample_count):
    """Write a study of one Performance Monitor log with 3 counters for each of 16 cores."""
    paths = [
        rf"\\HOST\Processor({core})\% {kind} Time"
        for core in ["_Total", *range(16)]
        for kind in ("Processor", "User", "Privileged")
    ]
    values = np.random.default_rng(1).uniform(10, 50, (sample_count, len(paths)))
    Path(directory).mkdir()
    with open(Path(directory, "host.csv"), "w") as file:
        file.write('"(PDH-CSV 4.0) (UTC)(0)","' + '","'.join(paths) + '"\n')
        for second, row in enumerate(values.tolist()):
            time = _START + datetime.timedelta(seconds=second)
            file.write(f'"{time:%m/%d/%Y %H:%M:%S}.000"' + ',"%.6f"' * len(row) % (*row,) + "\n")
    Path(directory, "study.yml").write_text(
        "origin: simulated\nfiles: host.csv\nnotebooks: [activity]\n"
    )


def write_kvm_log(path, sample_count):
    """Write the CSV of `kvm_stat -l -c` with 10 exit reasons."""
    reasons = "HLT MSR_WRITE MSR_READ CPUID IO_INSTRUCTION EPT_VIOLATION EPT_MISCONFIG"
    reasons += " EXTERNAL_INTERRUPT APIC_ACCESS PREEMPTION_TIMER"
    counts = np.random.default_rng(1).integers(100, 9000, (sample_count, 10))
    with open(path, "w") as file:
        file.write("timestamp,kvm_exit" + "".join(f",kvm_exit({x})" for x in reasons.split()))
        for second, row in enumerate(counts.tolist()):
            time = _START + datetime.timedelta(seconds=second)
            file.write(f"\n{time},{sum(row)}," + ",".join(map(str, row)))
        file.write("\n")
