"""Simulated histories, as files and as tables."""

import numpy as np

import vmperf
from tests.builders import make_netperf_output, write_files

PATTERN = [100, 102, 99, 101, 98]


def make_values(count, changes=()):
    """Return `PATTERN` repeated, times each (index, factor) from that index on."""
    values = np.resize(PATTERN, count).astype(float)
    for index, factor in changes:
        values[index:] *= factor
    return values


def write_table(directory, rows, header="build,time (ms)", extra=""):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    history = "" if "history:" in extra else "history: build\n"
    settings = f"files: [results.csv]\n{history}{extra}"
    return write_files(directory, {"results.csv": "\n".join(lines) + "\n", "study.yml": settings})


def load_values(directory, values, builds=None, extra=""):
    rows = zip(range(len(values)) if builds is None else builds, values, strict=True)
    return vmperf.load(write_table(directory, rows, extra=extra))


def write_netperf_history(directory, host=(), guest=(), count=30, extra=""):
    """Write a run per level and build, from 0. `host` and `guest` are their changes."""
    files = {
        f"{level}/build{build}.txt": make_netperf_output(rate)
        for level, rates in (
            ("host", 100 * make_values(count, host)),
            ("guest", 50 * make_values(count, guest) * np.resize([1, 1.01, 0.99], count)),
        )
        for build, rate in enumerate(rates)
    }
    settings = "files: ['{platform}/build{build}.txt']\nhistory: build\nfactor: platform\n"
    return write_files(directory, files | {"study.yml": f"{settings}baseline: host\n{extra}"})
