"""The process in which `measure.run_function` times one call."""

import json
import resource
import sys
import time
import warnings
from importlib import import_module

import numpy as np

from vmperf import DataWarning

# vmperf computes these from the values in the file. The baselines do not.
_DERIVED_METRICS = ["%busy", "round_trip"]


def import_function(name):
    module_name, function_name = name.split(".")
    return getattr(import_module(f"tests.benchmarks.{module_name}"), function_name)


def get_peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def compute_checksum(result):
    """Return the count, sum and sum of squares of an array, or of a frame's `value` column."""
    result = getattr(result, "measurements", result)
    if hasattr(result, "to_pandas"):
        result = result.to_pandas()
    if "metric" in getattr(result, "columns", ()):
        result = result["value"][~result["metric"].isin(_DERIVED_METRICS)]
    values = np.asarray(result, float)
    return [len(values), values.sum(), values @ values]


def main(name, arguments, setup, with_checksum):
    warnings.simplefilter("ignore", DataWarning)
    function = import_function(name)
    if setup:
        arguments = [import_function(setup)(*arguments)]
    initial_megabytes, start = get_peak_megabytes(), time.perf_counter()
    result = function(*arguments)
    seconds, megabytes = time.perf_counter() - start, get_peak_megabytes() - initial_megabytes
    print(json.dumps([seconds, megabytes, compute_checksum(result) if with_checksum else None]))


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
