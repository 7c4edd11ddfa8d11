"""Simulated JSON files of fio and iperf3, and the `json.load` loops that read them.

Each loop takes the values that vmperf returns, so the count and sum of `value` are equal.
"""

import json
import random
from pathlib import Path

import pandas as pd

from tests.readers.builders_benchmarks import make_fio_output, make_iperf3_output

# fio lists only occupied bins, of which a run of 30 s has several hundred.
FIO_BIN_COUNT = 600
IPERF3_INTERVAL_COUNT = 60


def make_fio_json(rate):
    return make_fio_output(rate, "json+", FIO_BIN_COUNT)


def make_iperf3_json(rate):
    return make_iperf3_output(rate, "json", IPERF3_INTERVAL_COUNT)


def write_fio(directory, file_count, run_count=1):
    """Write simulated json+ files of one random-read job, each with `run_count` runs appended."""
    _write_files(directory, file_count, run_count, make_fio_json)


def write_iperf3(directory, file_count, run_count=1):
    """Write simulated JSON files of one TCP stream, each with `run_count` runs appended."""
    _write_files(directory, file_count, run_count, make_iperf3_json)


def read_fio_baseline(directory):
    """Return throughput, rate, mean latency and three percentiles of each job and operation."""
    rows = []
    for path, document in _load_documents(directory):
        for job in document["jobs"]:
            for operation in ("read", "write", "trim"):
                block = job[operation]
                if not block["io_bytes"]:
                    continue
                values = {
                    "throughput": block["bw_bytes"] / 1024,
                    "operation_rate": block["iops"],
                    "latency": block["lat_ns"]["mean"] / 1000,
                }
                for rank in (50, 90, 99):
                    values[f"latency_p{rank}"] = block["clat_ns"]["percentile"][f"{rank:f}"] / 1000
                rows += [(path, job["jobname"], operation, *item) for item in values.items()]
    return pd.DataFrame(rows, columns=["source", "job", "operation", "metric", "value"])


def read_iperf3_baseline(directory):
    """Return both rates, the retransmits and both CPU shares of each run."""
    rows = []
    for path, document in _load_documents(directory):
        end = document["end"]
        values = {
            "throughput": end["sum_received"]["bits_per_second"] / 1e6,
            "send_throughput": end["sum_sent"]["bits_per_second"] / 1e6,
            "retransmits": end["sum_sent"]["retransmits"],
            "process_cpu_client": end["cpu_utilization_percent"]["host_total"],
            "process_cpu_server": end["cpu_utilization_percent"]["remote_total"],
        }
        rows += [(path, *item) for item in values.items()]
    return pd.DataFrame(rows, columns=["source", "metric", "value"])


def _load_documents(directory):
    for path in sorted(Path(directory).rglob("*.json")):
        with open(path) as file:
            yield str(path), json.load(file)


def _write_files(directory, file_count, run_count, make_output):
    directory = Path(directory)
    directory.mkdir(parents=True, exist_ok=True)
    generator = random.Random(1)
    for index in range(file_count):
        text = "".join(make_output(generator.gauss(1000, 50)) for _ in range(run_count))
        (directory / f"simulated{index:05}.json").write_text(text)
