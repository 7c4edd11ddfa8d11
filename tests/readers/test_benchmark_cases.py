"""Every row of the cases.csv files of fio, iperf3 and sysbench, and their comparable sets.

A check returns what the row's expected text states, in its order and units: a number for each
number there (or `...` for one that is only a remark), and strings that the text must contain.
"""

import re
from decimal import Decimal
from functools import cache

import pandas as pd
import pytest
from scipy import stats

import vmperf
from tests.readers.logs import load_cases, select_values
from tests.support import CORPUS, needs_corpus, read_with_warnings
from vmperf.readers import TOOLS
from vmperf.readers.source import Source

RATE, BANDWIDTH, SENT, P99 = "operation_rate", "throughput", "send_throughput", "latency_p99"
MIB = 2**20 / 1e6 * 8  # Mbit/s per MiB/s
X8 = {"job": "random-read-16x8"}
FORWARD, REVERSE = {"direction": "bidir_forward"}, {"direction": "bidir_reverse"}
READ, WRITE = {"operation": "read"}, {"operation": "write"}
TCP, UDP = {"protocol": "TCP"}, {"protocol": "UDP"}


class Result:
    """What a reader returns for the file at `path`."""

    def __init__(self, path, tool, edit=lambda content: content):
        self.path, self.tool = path, tool
        source = Source(path.name, edit(path.read_bytes()))
        assert TOOLS[tool].detect_format(source)
        self.frame = pd.DataFrame(dict(TOOLS[tool].read_results(source)))
        self.diagnostics = source.diagnostics

    def __call__(self, metric, divisor=1, index=None, **labels):
        """Return the only value, or the one at `index`, divided by `divisor`."""
        values = select_values(self.frame, metric=metric, **labels)
        assert index is not None or len(values) <= 1
        return values[index or 0] / divisor if values else "no value"

    def get_values(self, metric=BANDWIDTH):
        return pd.Series(select_values(self.frame, metric=metric))

    def get_label(self, column, **labels):
        frame = self.frame
        for name, label in labels.items():
            frame = frame[frame[name] == label]
        (label,) = frame[column].unique()
        return "empty" if pd.isna(label) else label

    def count_results(self, metric=BANDWIDTH):
        return len(self.get_values(metric))

    def require_diagnostic(self, code, text, count=1, **labels):
        """Return `text`, after checking that there are `count` such diagnostics."""
        found = [x for x in self.diagnostics if x.code == code]
        assert sum(labels.items() <= x.labels.items() for x in found) == count
        return text

    def require_failed_file(self, text):
        assert self.frame.empty and "interrupt" in self.diagnostics[0].message
        return self.require_diagnostic("failed_run", text)

    def compare_with(self, baseline_name, metric, **labels):
        """Return the loss in percent, and Welch's t and p where there are repeats."""
        baseline = read_result(self.path.with_name(baseline_name), self.tool)
        samples = [select_values(x.frame, metric=metric, **labels) for x in (baseline, self)]
        loss = 100 * (1 - sum(samples[1]) / sum(samples[0]))
        return [loss, *(stats.ttest_ind(*samples, equal_var=False) if len(samples[0]) > 1 else ())]

    def read_edited(self, edit):
        return Result(self.path, self.tool, edit)


read_result = cache(Result)


def check_pooled_rates(result):
    kept = result.read_edited(lambda content: content[content.index(b"{") :])
    # 48 s is less than the runtime of 5 minutes, which also shows the interruption.
    assert kept.frame.empty
    kept = result.read_edited(lambda x: x[x.index(b"{") :].replace(b'"5m"', b'"48"'))
    return [
        kept(RATE, **READ),
        kept(RATE, **WRITE),
        kept.require_diagnostic("pooled_jobs", "pooled"),
    ]


def read_text_part(result):
    return result.read_edited(lambda content: re.sub(rb"(?s)\n\{.*\n\}", b"", content))


# The checks of each file, by the start of their text in cases.csv.
CHECKS = {
    "ibm_native_208.log": {
        "number": lambda r: [r.count_results()],
        "sequential-fill": lambda r: [r(BANDWIDTH, job="sequential-fill")],
        "random-read-16x8 rate": lambda r: [r(RATE, **X8), r.get_label("workers", **X8)],
        "random-read-16x8 mean": lambda r: [r("latency", **X8), r(P99, **X8)],
        "mixed": lambda r: [r(RATE, job="mixed-random-rw-32x8", **x) for x in (READ, WRITE)],
    },
    "ibm_kvm_208.log": {
        "sequential-fill": lambda r: [r(x, 1000, job="sequential-fill") for x in ("latency", P99)],
        "random-read-16x8 rate": lambda r: [r(RATE, **X8), r(BANDWIDTH, **X8)],
        "random-read-16x8 against": lambda r: r.compare_with("ibm_native_208.log", RATE, **X8),
    },
    "nsdi_metal_31.json": {
        "throughput": lambda r: [r(BANDWIDTH), r(RATE)],
        "mean": lambda r: [r("latency", 1e-3), r(P99, 1e-3)],
        "pattern": lambda r: map(r.get_label, ("pattern", "block_bytes", "iodepth", "workers")),
    },
    "nsdi_qemu_313.json": {
        "throughput": lambda r: [r(BANDWIDTH, 1 / 1024), r(BANDWIDTH), r(RATE)],
        "mean": lambda r: [r("latency", 1e-3), r(P99, 1e-3)],
        "rate": lambda r: r.compare_with("nsdi_metal_31.json", RATE),
    },
    "pkb_no_options_214.json": {
        "sequential": lambda r: [r(x, job="sequential_write") for x in (BANDWIDTH, RATE)],
        "random": lambda r: [r(x, job="random_read_test") for x in ("latency", P99)],
        "number": lambda r: [
            r.count_results(),
            *map(r.get_label, ("pattern", "block_bytes", "iodepth")),
        ],
    },
    "ceph_bytes_msec_2210.out": {
        "read throughput": lambda r: [r(BANDWIDTH, 1 / 1024, **READ), r(BANDWIDTH, **READ)],
        "read mean": lambda r: [r("latency", 1000, **READ), r(P99, **READ)],
        "write": lambda r: [r(P99, 1000, **WRITE)],
    },
    "pooled_unlike_jobs_333.json": {
        "whole": lambda r: [r.require_failed_file("interrupted")],
        "if kept": check_pooled_rates,
    },
    "randrw_group.txt": {
        "number": lambda r: [r.get_label("repeat"), r.get_label("workers")],
        "read rate": lambda r: [r(RATE, **READ), read_text_part(r)(RATE, 1000, **READ)],
        "read / write": lambda r: [
            r(BANDWIDTH, divisor, **x) for divisor in (1 / 1024, 1) for x in (READ, WRITE)
        ],
        "write mean": lambda r: [r(x, 1e-3, **WRITE) for x in ("latency", P99)],
    },
    "numjobs3_note_first.json": {
        "number": lambda r: [r.count_results(), r.get_label("workers")],
        "summed rate": lambda r: [r(RATE)],
        "summed throughput": lambda r: [r(BANDWIDTH)],
        "mean": lambda r: [r("latency")],
        "largest": lambda r: [r(P99, 1e-3)],
    },
    "status_interval.json": {
        "number": lambda r: [r.count_results()],
        "rate": lambda r: [r(RATE)],
        "99th": lambda r: [r(P99, 1e-3)],
    },
    "stonewall_numjobs_fsync.txt": {
        "cached, summed rate": lambda r: [
            *(r(RATE, job="cached"), ..., ...),
            r.get_label("workers", job="cached"),
        ],
        "cached, summed throughput": lambda r: [
            *(r(BANDWIDTH, divisor, job="cached") for divisor in (1024, 1)),
            ...,
        ],
        "cached, largest": lambda r: [r(P99, 1e-3, job="cached")],
        "synced": lambda r: [r(P99, job="synced"), ...],
    },
    "kb_base_1000.txt": {
        "throughput": lambda r: [r(BANDWIDTH, 1 / 1024), r(BANDWIDTH)],
        "block": lambda r: {x.get_label("block_bytes") for x in (r, read_text_part(r))},
    },
    "jsonplus_unified_lat_percentiles.json": {
        "read / write": lambda r: [r(RATE, operation=x) for x in ("read", "write", "mixed")],
        "read median": lambda r: [
            r("latency_p50", 1e-3, **READ),
            r.require_diagnostic("total_percentiles", "ns", metric="latency_p50"),
        ],
        "99th": lambda r: [r(P99)],
    },
    "one_job_failed.json": {
        "job unaligned": lambda r: [
            r.require_diagnostic("failed_run", "left out", job="unaligned")
        ],
        "job good": lambda r: [r(RATE)],
    },
    "two_clients.json": {
        "number": lambda r: [r.count_results(), r.get_label("workers")],
        "summed": lambda r: [r(RATE)],
        "largest": lambda r: [r(P99, 1e-3)],
    },
    "two_clients.txt": {
        "summed rate": lambda r: [r(RATE, 1000), ..., ...],
        "summed throughput": lambda r: [r(BANDWIDTH, 1024), r(BANDWIDTH)],
        "largest": lambda r: [r(P99)],
    },
    "perttu_metal_array.log": {
        "first": lambda r: [r(BANDWIDTH, index=0), r(BANDWIDTH, index=-1)],
        "count": lambda r: [r.count_results(), r.get_values().mean()],
        "retransmits": lambda r: [r("retransmits")],
        "mean": lambda r: [r.get_values("process_cpu_server").mean()],
    },
    "perttu_vm_array.log": {
        "first": lambda r: [r(BANDWIDTH, index=0), r(SENT, index=0)],
        "throughput": lambda r: [
            r.get_values().mean(),
            *r.compare_with("perttu_metal_array.log", BANDWIDTH)[::2],
        ],
        "mean": lambda r: [
            r.get_values("process_cpu_server").mean(),
            r.compare_with("perttu_metal_array.log", "process_cpu_server")[2],
        ],
    },
    "perttu_vm_server_side.log": {
        "number": lambda r: [r.count_results(), r.require_diagnostic("failed_run", "", count=0)],
        "first throughput": lambda r: [r(BANDWIDTH, index=0)],
        "send": lambda r: [r(SENT), r("process_cpu_client")],
        "first server": lambda r: [r("process_cpu_server", index=0)],
    },
    "perttu_vm_udp_sum_only.log": {
        "number": lambda r: [r.count_results(SENT)],
        "first send": lambda r: [r(SENT, index=0), r(BANDWIDTH)],
        "first jitter": lambda r: [r("jitter", 1000, index=0), r("lost", index=0)],
    },
    "shyper_native_313.log": {
        "TCP": lambda r: [r(BANDWIDTH, **TCP), r("retransmits")],
        "UDP send": lambda r: [r(SENT, **UDP), r(BANDWIDTH, **UDP)],
        "UDP jitter": lambda r: [
            *(r("jitter", 1000), r("lost", 100 / 291028), ...),
            r.get_label("message_bytes", **UDP),
        ],
    },
    "pkb_iperf2_enhanced.txt": {
        "number": lambda r: [r.count_results()],
        "run 2": lambda r: [r(BANDWIDTH, index=1), r("lost", 100 / 10700, index=1), ...],
        "runs 3": lambda r: [r(BANDWIDTH, index=2), r(BANDWIDTH, index=3)],
    },
    "tcp_P3_R_omit_fM.txt": {
        "throughput": lambda r: [r(BANDWIDTH, MIB), r(BANDWIDTH)],
        "send": lambda r: [r(SENT, MIB), r(SENT)],
        "direction": lambda r: map(r.get_label, ("direction", "streams", "repeat")),
    },
    "udp_loss.txt": {
        "throughput": lambda r: [r(BANDWIDTH), r(SENT)],
        "lost": lambda r: [r("lost", 100 / 65498), ..., r("lost")],
        "jitter": lambda r: [r("jitter", 1000)],
    },
    "udp_loss_server_side.txt": {
        "throughput": lambda r: [r(BANDWIDTH), r(SENT)],
        "direction": lambda r: [r.get_label("direction")],
    },
    "udp_loss.json": {
        "throughput": lambda r: [r(BANDWIDTH), r(SENT)],
        "lost": lambda r: [r("lost"), r("jitter", 1000)],
    },
    "bidir_P2_server_output.txt": {
        "bidir_forward": lambda r: [r(BANDWIDTH, 1000, **x) for x in (FORWARD, REVERSE)],
        "bidir_reverse": lambda r: [r(SENT, 1000, **REVERSE), r("retransmits", **REVERSE)],
        "streams": lambda r: [r.get_label("streams"), r.get_label("repeat")],
    },
    "bidir.json": {
        "bidir_forward / bidir_reverse t": lambda r: [
            r(BANDWIDTH, **x) for x in (FORWARD, REVERSE)
        ],
        "bidir_forward / bidir_reverse r": lambda r: r.get_values("retransmits"),
    },
    "json_stream_omit.jsonl": {
        "throughput": lambda r: [r(BANDWIDTH), r(SENT)],
        "streams": lambda r: [r.get_label("streams"), r.count_results()],
    },
    "appended_good_refused_interrupted.json": {
        "run 1": lambda r: [r(BANDWIDTH)],
        "documents": lambda r: [r.require_diagnostic("failed_run", "left out", count=2)],
    },
    "interrupted.txt": {"whole": lambda r: [r.require_failed_file("interrupted")]},
    "iperf2_tcp_P2_then_udp.txt": {
        "TCP": lambda r: [r(BANDWIDTH, 1000, **TCP), r.get_label("streams", **TCP)],
        "UDP throughput": lambda r: [r(BANDWIDTH, **UDP), r(SENT, **UDP)],
        "UDP lost": lambda r: [r("lost", 100 / 43492), ..., r("lost")],
    },
    "perttu_metal_cpu.log": {
        "first": lambda r: [r("event_rate", index=0), r("event_rate", index=-1)],
        "count": lambda r: [r.count_results("event_rate"), r.get_values("event_rate").mean()],
    },
    "perttu_vm_cpu.log": {
        "first": lambda r: [
            r("event_rate", index=0),
            *(r(x, 1000, index=0) for x in ("latency", "latency_p95")),
        ],
        "against": lambda r: [
            r.get_values("event_rate").mean(),
            *r.compare_with("perttu_metal_cpu.log", "event_rate"),
        ],
    },
    "ibm_kvm_oltp_0412.txt": {
        "10 threads, transaction": lambda r: [
            *(r("transaction_rate", workers=10), ...),
            r("query_rate", workers=10) - 28956.65,
        ],
        "10 threads, mean": lambda r: [r(x, 1000, workers=10) for x in ("latency", "latency_p95")],
        "290": lambda r: [r("transaction_rate", workers=290)],
    },
    "virtualclient_oltp_110_rate.txt": {
        "transaction": lambda r: [
            *(r("transaction_rate"), r("query_rate")),
            r.require_diagnostic("rate_limited", "rate limited"),
        ],
        "95th": lambda r: [r("latency_p95", 1000), r.get_label("workers")],
    },
    "cpu_2threads_interval.txt": {
        "event": lambda r: [r("event_rate"), r.get_label("workers")],
        "99th": lambda r: [r(P99, 1000), r("latency_p95")],
    },
    "memory_appended.txt": {
        "write, 1 KiB": lambda r: [
            *(r(BANDWIDTH, divisor, block_bytes=1024, **WRITE) for divisor in (1024, 1)),
            r(RATE, **WRITE),
        ],
        "write, mean": lambda r: [r("latency", **WRITE)],
        "read": lambda r: [r(BANDWIDTH, 1024, block_bytes=2**20, **READ), r("latency_p95")],
    },
    "fileio_fail_prepare_run.txt": {
        "number": lambda r: [r.get_label("repeat"), r.require_diagnostic("failed_run", "failed")],
        "read / write throughput": lambda r: [
            r(BANDWIDTH, divisor, **x) for divisor in (1024, 1) for x in (READ, WRITE)
        ],
        "read / write / fsync": lambda r: [
            r(RATE, operation=x) for x in ("read", "write", "fsync")
        ],
    },
    "v04_memory_fileio.txt": {
        "memory": lambda r: [r(BANDWIDTH, 1024, test="memory"), r(RATE, test="memory")],
        "fileio read / write t": lambda r: [
            r(BANDWIDTH, 1024, test="fileio", **x) for x in (READ, WRITE)
        ],
        "fileio read / write r": lambda r: [r(RATE, test="fileio", **x) for x in (READ, WRITE)],
    },
}


@pytest.mark.parametrize(
    ("tool", "path", "check", "expected"),
    [
        pytest.param(tool, *case.values, id=f"{tool}: {case.id}", marks=case.marks)
        for tool in ("fio", "iperf3", "sysbench")
        for case in load_cases(tool)
    ],
)
def test_case_has_expected_values(tool, path, check, expected):
    (run_check,) = [x for start, x in CHECKS[path.name].items() if check.startswith(start)]
    actual = list(run_check(read_result(path, tool)))
    assert all(item in expected for item in actual if isinstance(item, str))
    numbers = [item for item in actual if not isinstance(item, str)]
    printed_numbers = map(Decimal, re.findall(r"\d+(?:\.\d+)?(?:e-\d+)?", expected))
    for number, printed in zip(numbers, printed_numbers, strict=True):
        if number is not ...:
            tolerance = 0.51 * 10 ** printed.as_tuple().exponent
            assert number == pytest.approx(float(printed), abs=tolerance)


@needs_corpus
@pytest.mark.filterwarnings("ignore::vmperf.DataWarning")
@pytest.mark.parametrize(
    ("files", "metric", "labels", "means"),
    [
        ("fio/public/ibm_{native,kvm}_208.log", RATE, X8, (84044, 42543)),
        ("fio/public/nsdi_{metal_31,qemu_313}.json", RATE, {}, (16472.85, 7513.27)),
        ("iperf3/public/perttu_{metal,vm}_array.log", BANDWIDTH, {}, (940.407, 938.242)),
        ("iperf3/public/perttu_{metal,vm}_array.log", "process_cpu_server", {}, (42.031, 89.215)),
        ("sysbench/public/perttu_{metal,vm}_cpu.log", "event_rate", {}, (499.349, 455.362)),
    ],
)
def test_comparable_set_gives_stated_means(files, metric, labels, means):
    prefix, names, suffix = re.split("[{}]", files)
    frames = [
        read_with_warnings(CORPUS / f"{prefix}{name}{suffix}")[0].assign(platform=platform)
        for platform, name in zip(("native", "guest"), names.split(","), strict=True)
    ]
    frame = pd.concat(frames, ignore_index=True)
    comparison = vmperf.compare(frame, factor="platform", baseline="native", metrics=[metric])
    for name, label in labels.items():
        comparison = comparison[comparison[name] == label]
    (row,) = comparison.itertuples()
    samples = [select_values(each, metric=metric, **labels) for each in frames]
    assert [sum(x) / len(x) for x in samples] == pytest.approx(means, abs=0.005)
    # The stated means are arithmetic, and a comparison of ratios gives geometric ones.
    expected = means if row.unit == "%" else [stats.gmean(x) for x in samples]
    assert (row.baseline_mean, row.mean) == pytest.approx(expected, abs=0.005)
