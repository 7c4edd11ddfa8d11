"""KVM exit counts, from `perf kvm stat` and from `kvm_stat`."""

import numpy as np

from vmperf.readers.kvm import kvm_stat, perf_report
from vmperf.readers.kvm.snapshots import METRICS, make_snapshot_tables
from vmperf.readers.sampling import make_sample_columns
from vmperf.readers.source import Source
from vmperf.readers.tool import Columns, TimeSeries, Tool, make_metric_lookup


def detect_format(source: Source) -> bool:
    """Return True if the text has a table of perf kvm stat, or the exits of kvm_stat."""
    return perf_report.detect_format(source) or kvm_stat.detect_format(source)


def read_results(source: Source) -> Columns:
    """Return `reason`, `repeat`, `metric`, `value`, `unit`, and a log's `time` and `interval_s`.

    >>> read_results(Source("once.txt", b"kvm_exit 900 450\\nkvm_exit(HLT) 80 40\\n"))["value"]
    array([450.,  40.])
    """
    tables = make_snapshot_tables(source, perf_report.parse_reports(source), 1)
    if kvm_stat.detect_format(source):
        tables += make_snapshot_tables(source, kvm_stat.parse_screens(source), len(tables) + 1)
        tables += kvm_stat.parse_logs(source, len(tables) + 1)
    columns = make_sample_columns(tables)
    if tables and all(np.isnat(table.times).all() for table in tables):
        del columns["time"], columns["interval_s"]
    return columns


TOOL = Tool(
    "kvm",
    detect_format,
    read_results,
    make_metric_lookup(METRICS),
    conditions=("reason",),
    self_describing_columns=("reason",),
    has_timestamp=True,
    time_series=TimeSeries(item_column="reason", activity_metrics=(("exit_rate",),)),
)
