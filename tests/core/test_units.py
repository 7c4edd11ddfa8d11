from fractions import Fraction

import pytest

from vmperf.core import units


@pytest.mark.parametrize(
    "unit",
    [
        *(
            "1/s",
            "/sec",
            "per second",
            "ops/ms",
            "OPS/MSEC",
            "ops/us",
            "ops/µs",
            "ops/ns",
            "ops/min",
        ),
        *("requests per second", "req_per_sec", "Reqs / Sec", "tx/hour", "jobs/day", "kops/s"),
        *("qps", "TPS", "tpm", "Gbps", "kIOPS", "MB/s", "MiB/sec", "GFLOPS", "req/s/core"),
    ],
)
def test_rates_are_better_when_higher(unit):
    assert units.infer_metric("x", units.normalize_unit(unit)).better == "higher"


@pytest.mark.parametrize(
    "unit",
    [
        "s",
        "Secs",
        "msec",
        "millis",
        "µs",
        "usecs",
        "nanoseconds",
        "mins",
        "ns/op",
        "ms per request",
    ],
)
def test_times_are_better_when_lower(unit):
    assert units.infer_metric("x", units.normalize_unit(unit)).better == "lower"


@pytest.mark.parametrize(
    "name, unit, expected",
    [
        ("failover", "ms", ("lower", "ratio", "weighted")),
        ("p99", "us", ("lower", "ratio", "max")),
        ("cost", "us/op", ("lower", "ratio", "weighted")),
        ("x", "qps", ("higher", "ratio", "sum")),
        ("cpu", "%", (None, "points", "mean")),
        ("lost_packets", "", ("lower", "difference", "sum")),
        ("errors", "1/s", ("lower", "difference", "sum")),
        ("rx_dropped", "pps", ("lower", "difference", "sum")),
        ("error_rate", "1/s", ("lower", "difference", "sum")),
        ("loss", "pps", ("lower", "difference", "sum")),
        ("drop_table", "ops/s", (None, "ratio", "sum")),
        ("zero-loss throughput", "Mpps", (None, "ratio", "sum")),
        ("no_drop_rate", "pps", (None, "ratio", "sum")),
        ("goodput without retries", "req/s", (None, "ratio", "sum")),
        ("errorspersec", "1/s", (None, "ratio", "sum")),
        ("rxdrop/s", "1/s", (None, "ratio", "sum")),
        ("lossless compression", "MB/s", ("higher", "ratio", "sum")),
        ("duration", "s", ("lower", "ratio", "mean")),
        ("gc.alloc.rate", "MB/s", (None, "ratio", "sum")),
        ("simulated", "ns/day", (None, "ratio", "mean")),
        ("lossless size", "MB", (None, "ratio", "mean")),
        ("path", "hops", (None, "ratio", "mean")),
    ],
)
def test_infer_metric(name, unit, expected):
    metric = units.infer_metric(name, unit)
    assert (metric.better, metric.scale, metric.members) == expected
    assert metric.headline and metric.unit == unit


@pytest.mark.parametrize(
    "header, expected",
    [
        ("lat_avg_ms", ("lat_avg", "ms")),
        ("cold_start_ms", ("cold_start", "ms")),
        ("p99_us", ("p99", "us")),
        ("total_time_s", ("total_time", "s")),
        ("latency_ms_p99", ("latency_p99", "ms")),
        ("latency_ms_min", ("latency_min", "ms")),
        ("Time in seconds", ("Time", "s")),
        ("Latency, ms", ("Latency", "ms")),
        ("latency / ms", ("latency", "ms")),
        ("readLatencyMs", ("read_Latency", "ms")),
        ("elapsedMillis", ("elapsed", "ms")),
        ("time_per_op_ms", ("time_per_op", "ms")),
        ("seconds", ("seconds", "s")),
        ("ns_per_op", ("ns_per_op", "ns/op")),
        ("nsPerOp", ("nsPerOp", "ns/Op")),
        ("req_per_sec", ("req_per_sec", "req/s")),
        ("events_per_sec", ("events_per_sec", "events/s")),
        ("reads per minute", ("reads per minute", "1/min")),
        ("opsPerMs", ("opsPerMs", "ops/ms")),
        ("Requests/sec", ("Requests/sec", "Requests/s")),
        ("ops_s", ("ops_s", "ops/s")),
        ("bw_MiB_s", ("bw", "MiB/s")),
        ("rate in MB/s", ("rate", "MB/s")),
        ("throughputMbps", ("throughput", "Mbps")),
        ("throughput_mbps", ("throughput", "Mbps")),
        ("read_iops", ("read", "IOPS")),
        ("kIOPS", ("kIOPS", "kIOPS")),
        ("cpu_pct", ("cpu", "%")),
        ("%idle", ("idle", "%")),
        *((name, None) for name in ("latency_min", "ops_ms", "bw_s", "us", "vms", "pct", "steps")),
        *(
            (name, None)
            for name in ("timestamp_ms", "start_time_s", "threads_per_core", "read/write")
        ),
    ],
)
def test_split_name_and_unit(header, expected):
    assert units.split_name_and_unit(header) == expected


@pytest.mark.parametrize(
    "unit, target, expected",
    [
        ("ops/ms", "ops/s", 1000),
        ("ops/us", "1/s", 10**6),
        ("req/min", "rps", Fraction(1, 60)),
        ("tpm", "tps", Fraction(1, 60)),
        ("kIOPS", "IOPS", 1000),
        ("Mops/s", "ops/ms", 1000),
        ("us/op", "ms/op", Fraction(1, 1000)),
        ("Gbps", "Mbit/s", 1000),
        ("GiB/s", "MiB/s", 1024),
        ("MB/s", "MB/min", 60),
        ("h", "min", 60),
        *(("GB/s", "MB/s", None), ("MBps", "Mbps", None), ("ms/op", "ms", None)),
        *(("ops/s", "s/op", None), ("IOPS", "MiB/s", None), ("", "s", None)),
    ],
)
def test_conversion_factor(unit, target, expected):
    assert units.get_conversion_factor(unit, target) == expected
