"""How an expert would read many small files: one regular expression each, then one frame."""

import os
import re

import pandas as pd

from tests.benchmarks.inputs_small_files import IOZONE_WIDTHS

_NETPERF_ROW = re.compile(r"^\d+ +\d+ +(\d+) +(\d+) +[\d.]+ +([\d.]+)", re.MULTILINE)
_IOZONE_ROW = re.compile(r"^ +(\d+) +(\d+)((?: +\d+){13})", re.MULTILINE)


def read_netperf(directory):
    """Return the transaction rates."""
    rows = [
        (path, int(request), int(response), "transaction_rate", float(rate))
        for path, (request, response, rate) in _search_files(directory, _NETPERF_ROW)
    ]
    columns = ["source", "request_bytes", "response_bytes", "metric", "value"]
    return pd.DataFrame(rows, columns=columns)


def read_iozone(directory):
    """Return the throughputs."""
    rows = [
        (path, operation, int(size), int(record), "throughput", float(value))
        for path, (size, record, values) in _search_files(directory, _IOZONE_ROW)
        for operation, value in zip(IOZONE_WIDTHS, values.split(), strict=True)
    ]
    columns = ["source", "operation", "file_kib", "record_kib", "metric", "value"]
    return pd.DataFrame(rows, columns=columns)


def _search_files(directory, pattern):
    for name in sorted(os.listdir(directory)):
        with open(path := os.path.join(directory, name)) as file:
            yield path, pattern.search(file.read()).groups()
