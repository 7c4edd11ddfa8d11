"""Measure a command or a function in a new process.

This process imports nothing large, since a child inherits its parent's peak memory.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
_SCRIPTS_DIRECTORY = Path(sys.executable).parent
# Every contestant gets cached bytecode and one BLAS thread.
_ENVIRONMENT = {name: x for name, x in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
_ENVIRONMENT["OPENBLAS_NUM_THREADS"] = "1"


class BenchmarkError(Exception):
    """A process failed, or a baseline's values differ from vmperf's."""


class Measurement(NamedTuple):
    seconds: float
    megabytes: float
    result: object = None

    def __str__(self):
        return f"{self.seconds:.3g} s, {self.megabytes:,.0f} MB"


def run_command(program, *arguments, working_directory=ROOT, captures_output=True):
    """Return the wall time, the peak memory of the largest process, and the standard output."""
    command_line = [str(_SCRIPTS_DIRECTORY / program), *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command_line, stdout=output, stderr=errors, env=_ENVIRONMENT, cwd=working_directory
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise BenchmarkError(f"{command_line} gave {process.returncode}:\n{errors.read()}")
        megabytes = usage.ru_maxrss * 1024 / 1e6
        return Measurement(seconds, megabytes, output.read() if captures_output else None)


def run_function(name, *arguments, setup=None, with_checksum=False):
    """Return the wall time of a call without its imports, and the memory that it adds.

    `name` and `setup` are `module.function` in this package. With `setup`, the function gets
    the result of the untimed call `setup(*arguments)`.
    """
    request = json.dumps([name, arguments, setup, with_checksum], default=str)
    output = run_command("python", "-m", "tests.benchmarks.worker", request).result
    return Measurement(*json.loads(output.splitlines()[-1]))


def run_report(directory, *studies, program="vmperf"):
    """Measure `vmperf report` into a new subdirectory. The result is that directory."""
    output_directory = Path(tempfile.mkdtemp(dir=directory))
    measurement = run_command(program, "report", *studies, "-o", output_directory)
    return measurement._replace(result=output_directory)


def measure_interleaved(*contestants, round_count=3):
    """Return each contestant's fastest round. They alternate, so all meet the same noise."""
    rounds = [[measure() for measure in contestants] for _ in range(round_count)]
    return [min(each, key=lambda x: x.seconds) for each in zip(*rounds, strict=True)]


def format_target(target, is_met):
    return target if is_met else f"{target}, **missed**"
