"""sysbench: traps beyond the cases, and fresh output of the real tool."""

import re

import pytest

from tests.readers.builders_benchmarks import make_sysbench_output
from tests.readers.logs import capture_output, read_diagnostics, replace_text, select_values
from tests.support import SAMPLES, find_program

CPU_RESULT = "CPU speed:\n    events per second:  1000.00\n"
FILEIO = (SAMPLES / "sysbench/fileio_fail_prepare_run.txt").read_text()


def get_codes(diagnostics):
    return [each.code for each in diagnostics if each.severity != "info"]


def make_oltp_output(error_count):
    """Simulated: 10,000 transactions in 10 s."""
    statistics = f"""SQL statistics:
    transactions:                        10000  (1000.00 per sec.)
    queries:                             200000 (20000.00 per sec.)
    ignored errors:                      {error_count}    ({error_count / 10:.2f} per sec.)
"""
    text = replace_text(make_sysbench_output(1000), "Prime numbers limit: 10000", "")
    return replace_text(text, CPU_RESULT, statistics)


def test_cpu_rate_is_computed_where_it_is_not_printed(tmp_path):
    text = replace_text(make_sysbench_output(1000), CPU_RESULT, "")
    frame, _ = read_diagnostics(tmp_path, replace_text(text, "10.0000s", "8.0000s"))
    assert select_values(frame, test="cpu", metric="event_rate") == [1250]


def test_fileio_layout_of_version_1_1_is_read(tmp_path):
    results = """Throughput:
         read:  IOPS=1115.60 17.43 MiB/s (18.28 MB/s)
         write: IOPS=0.00 0.00 MiB/s (0.00 MB/s)
         fsync: IOPS=77.31
    time elapsed: """
    text = re.sub(r"(?s)File operations:.*?total time:", results, FILEIO)
    frame, _ = read_diagnostics(tmp_path, text)
    assert select_values(frame, metric="throughput") == [17.43 * 1024]
    assert select_values(frame, metric="operation_rate") == [1115.60, 77.31]


def test_low_file_throughput_is_computed_from_the_rate(tmp_path):
    text = replace_text(replace_text(FILEIO, "1115.60", "0.90"), "17.43", "0.01")
    frame, _ = read_diagnostics(tmp_path, text)
    assert select_values(frame, metric="throughput", operation="read") == [0.9 * 16]


@pytest.mark.parametrize(("error_count", "invalid_count"), [(100, 0), (101, 4)])
def test_errors_over_one_percent_invalidate_other_metrics(error_count, invalid_count, tmp_path):
    frame, diagnostics = read_diagnostics(tmp_path, make_oltp_output(error_count))
    assert select_values(frame, test="oltp", metric="errors") == [error_count]
    assert [each.severity for each in diagnostics] == ["invalid"] * invalid_count
    assert "errors" not in [each.labels["metric"] for each in diagnostics]


def test_versions_0_and_1_have_different_options(tmp_path):
    legacy = replace_text(
        make_sysbench_output(900), "1.0.20 (using system", "0.4.12:  multi-threaded system"
    )
    frame, diagnostics = read_diagnostics(tmp_path, legacy + make_sysbench_output(1000))
    assert frame.options.unique().tolist() == ["workload=0.x", "none"]
    assert get_codes(diagnostics) == ["mixed_versions"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("10.0000s", "0.0000s"),
        ("second:   500.00", "second:   -nan"),
        ("second:   500.00", "second:     0.00"),
        ("  2.00\n", "  20000.00\n"),
        ("Threads started!", "FATAL: mysql_stmt_execute() returned error 2013"),
    ],
)
def test_unusable_result_is_one_failed_run(old, new, tmp_path):
    damaged = replace_text(make_sysbench_output(500), old, new)
    text = make_sysbench_output(1000) + damaged + make_sysbench_output(1100)
    frame, diagnostics = read_diagnostics(tmp_path, text)
    assert select_values(frame, metric="event_rate") == [1000, 1100]
    assert get_codes(diagnostics) == ["failed_run"]


def test_percentile_at_the_histogram_limit_is_left_out(tmp_path):
    text = replace_text(make_sysbench_output(1000), "10.0000s", "600.0000s")
    frame, diagnostics = read_diagnostics(tmp_path, replace_text(text, "1.50", "100000.00"))
    assert frame.metric.tolist() == ["event_rate", "latency"]
    assert get_codes(diagnostics) == ["percentile_overflow"]


@pytest.mark.parametrize(
    ("flags", "labels", "metric", "printed_pattern"),
    [
        (
            "cpu --threads=2 --events=40 --cpu-max-prime=5000 --histogram",
            {"test": "cpu", "workers": 2, "prime_limit": 5000},
            "event_rate",
            r"events per second: +(\S+)",
        ),
        (
            "cpu --rate=50 --time=2 --report-checkpoints=1 --report-interval=1",
            {"test": "cpu"},
            "event_rate",
            r"events per second: +(\S+)",
        ),
        (
            "memory --memory-block-size=4K --memory-total-size=32M --memory-oper=read",
            {"test": "memory", "operation": "read", "block_bytes": 4096},
            "operation_rate",
            r"\( *(\S+) per second",
        ),
        (
            "fileio --file-num=1 --file-total-size=1M --file-test-mode=seqwr --events=20",
            {"test": "fileio", "operation": "write", "pattern": "seqwr", "block_bytes": 16384},
            "operation_rate",
            r"writes/s: +(\S+)",
        ),
        (
            "mutex --threads=2 --mutex-locks=1000 --percentile=50",
            {"test": "mutex"},
            "latency_p50",
            r"percentile: +(\S+)",
        ),
    ],
)
def test_fresh_output_is_read(flags, labels, metric, printed_pattern, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = ["prepare", "run", "cleanup"] if "fileio" in flags else ["run"]
    output = "".join(capture_output(find_program("sysbench"), *flags.split(), x) for x in commands)
    frame, diagnostics = read_diagnostics(tmp_path, output)
    assert "failed_run" not in get_codes(diagnostics)
    expected = float(re.findall(printed_pattern, output)[-1]) * (1000 if "latency" in metric else 1)
    assert select_values(frame, metric=metric, **labels) == pytest.approx([expected])


def test_memory_blocks_below_one_kibibyte_are_different_conditions(tmp_path):
    text = ""
    for operation_rate, mebibytes_per_second in ((2048, "0.50"), (4096, "2.00")):
        run = replace_text(
            make_sysbench_output(1000), "Prime numbers limit: 10000", "  block size: 0KiB"
        )
        statistics = (
            f"Total operations: 10000 ({operation_rate}.00 per second)\n"
            f"5.00 MiB transferred ({mebibytes_per_second} MiB/sec)\n"
        )
        text += replace_text(run, CPU_RESULT, statistics)
    frame, _ = read_diagnostics(tmp_path, text)
    assert list(frame["block_bytes"].unique()) == [256, 512]


def test_output_without_any_banner_is_read(tmp_path):
    frame, diagnostics = read_diagnostics(tmp_path, make_sysbench_output(1000).partition("\n")[2])
    assert frame[["metric", "value"]].to_numpy().tolist()[0] == ["event_rate", 1000]
    assert get_codes(diagnostics) == []
