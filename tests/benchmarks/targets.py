"""vmperf and a baseline on the same work, side by side."""

import json
import math
import re
from functools import cache, partial

from tests.benchmarks.measure import (
    ROOT,
    BenchmarkError,
    Measurement,
    format_target,
    measure_interleaved,
    run_command,
    run_function,
    run_report,
)
from vmperf.config import bundled

HEADER = ("Work", "Baseline", "Its cost", "vmperf", "Ratio", "Target")
_REGEX_BASELINE = "a regular expression per file, one frame"
_SETTINGS_SCRIPT = """
import json
from vmperf.config import bundled, settings
print(json.dumps({x: settings.load_settings(x).to_dict() for x in bundled.list_studies()}))
"""
_IMPORTS_NOTEBOOK = {
    "cells": [
        {
            "cell_type": "code",
            "id": "imports",
            "metadata": {},
            "source": "import pandas, matplotlib.pyplot, scipy.stats",
            "outputs": [],
            "execution_count": None,
        }
    ],
    "metadata": {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
    },
    "nbformat": 4,
    "nbformat_minor": 5,
}


def measure_functions(names, argument, setup=None):
    """Measure functions that must return the same values."""
    contestants = [
        partial(run_function, name, argument, setup=setup, with_checksum=True) for name in names
    ]
    measurements = measure_interleaved(*contestants, round_count=7)
    checksums = [each.result for each in measurements]
    for checksum in checksums[1:]:
        if not all(map(partial(math.isclose, rel_tol=1e-9), checksums[0], checksum)):
            raise BenchmarkError(f"{names} give different checksums: {checksums}")
    return measurements


def make_speed_row(work, baseline_name, baseline, ours, target=None):
    ratio = baseline.seconds / ours.seconds
    verdict = format_target(f"{target}x", ratio >= target) if target else ""
    return work, baseline_name, baseline, ours, f"{ratio:.2f}x as fast", verdict


def make_time_row(work, baseline_name, baseline, ours, target):
    ratio = ours.seconds / baseline.seconds
    verdict = format_target(f"{target}x", ratio <= target)
    return work, baseline_name, baseline, ours, f"{ratio:.2f}x the time", verdict


def benchmark_sar(directory, layout, core_count, is_live, is_12_hour=False):
    path = directory / "cpu.sar"
    run_function("inputs_sar.write_cpu_megabytes", path, 30, core_count, is_live, is_12_hour)
    names = ["baselines_sar.read_sar_with_pandas", "baselines_polars.read_sar", "workloads.read"]
    with_pandas, with_polars, ours = measure_functions(names, path)
    work = f"`read`: 30 MB of sar, {layout}"
    yield make_speed_row(work, "`read_csv`, `melt`", with_pandas, ours, 2)
    yield make_speed_row(work, "polars, fixed columns", with_polars, ours, 1.3)


def benchmark_small_files(directory, tool, target=None):
    run_function(f"inputs_small_files.write_{tool}", directory, 10_000)
    names = [f"baselines_small_files.read_{tool}", "workloads.read"]
    baseline, ours = measure_functions(names, directory)
    yield make_speed_row(f"`read`: 10,000 {tool} files", _REGEX_BASELINE, baseline, ours, target)


def benchmark_json_study(directory, tool, description):
    run_function("inputs_studies.write_study", directory, 1000, tool)
    names = [f"baselines_json.read_{tool}_baseline", "workloads.read_with_hashes", "workloads.load"]
    baseline, reading, loading = measure_functions(names, directory)
    for work, ours in {"`read` with SHA-256": reading, "`load`": loading}.items():
        yield make_speed_row(
            f"{work}: 1,000 {description}", "a `json.load` loop", baseline, ours, 2
        )


def benchmark_comparison(directory):
    names = ["baselines_statistics.compute_p_values", "workloads.compare_runs"]
    baseline, ours = measure_functions(names, 20_000, setup="baselines_statistics.make_runs")
    yield make_speed_row("`compare`: 20,000 rows", "`pivot`, `ttest_ind`", baseline, ours, 0.25)


def benchmark_startup(directory):
    files = [ROOT / f"data/response-time/{name}/idle/run01.txt" for name in ("host", "qemu-virtio")]
    for work, arguments, statement, target in [
        ("`vmperf compare`: two files", ["compare", *files], "import pandas, scipy.special", 1.4),
        ("`vmperf --help`", ["--help"], "import pandas", 0.16),
    ]:
        baseline, ours = measure_interleaved(
            partial(run_command, "python", "-c", statement),
            partial(run_command, "vmperf", *arguments),
            round_count=7,
        )
        yield make_time_row(work, f"`{statement}`", baseline, ours, target)


@cache
def load_bundled_settings():
    """Return each bundled study's settings. A child loads them, as that imports pandas."""
    return json.loads(run_command("python", "-c", _SETTINGS_SCRIPT).result)


def benchmark_single_reports(directory):
    """Yield the slowest of the bundled studies that have one notebook."""
    notebook = directory / "imports.ipynb"
    notebook.write_text(json.dumps(_IMPORTS_NOTEBOOK))
    studies = [name for name, x in load_bundled_settings().items() if len(x["notebooks"]) == 1]
    run_baseline = partial(run_command, "papermill", notebook, directory / "output.ipynb")
    slowest = max(studies, key=lambda name: run_report(directory, name).seconds)
    baseline, ours = measure_interleaved(
        run_baseline, partial(run_report, directory, slowest), round_count=2
    )
    work = f"`vmperf report {slowest}`, the slowest with one notebook"
    yield make_time_row(work, "papermill, imports only", baseline, ours, 1.3)


def benchmark_all_reports(directory):
    baseline, ours = measure_interleaved(
        partial(run_notebooks_separately, directory), partial(run_report, directory), round_count=1
    )
    for notebook in baseline.result.glob("*/*.ipynb"):
        counterpart = ours.result / notebook.relative_to(baseline.result)
        if read_text_outputs(notebook) != read_text_outputs(counterpart):
            raise BenchmarkError(f"{notebook} differs from the same notebook in a report")
    work = "`vmperf report`: all bundled studies"
    yield make_speed_row(work, "papermill and nbconvert per notebook", baseline, ours, 3.8)


def run_notebooks_separately(directory):
    measurements = []
    for study, settings in load_bundled_settings().items():
        (directory / "papermill" / study).mkdir(parents=True, exist_ok=True)
        for name in settings["notebooks"]:
            output_path = directory / "papermill" / study / f"{name}.ipynb"
            arguments = [bundled.list_notebooks()[name], output_path, "-r", "study", study]
            arguments += ["-y", json.dumps(settings["parameters"])]
            measurements.append(run_command("papermill", *arguments, working_directory=directory))
            measurements.append(run_command("jupyter-nbconvert", "--to", "html", output_path))
    seconds, megabytes, _ = zip(*measurements, strict=True)
    return Measurement(sum(seconds), max(megabytes), directory / "papermill")


def read_text_outputs(notebook):
    cells = json.loads(notebook.read_bytes())["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    # A report moves the study's description, the only Markdown output, to its pages.
    texts = ["".join(x["data"]["text/plain"]) for x in outputs if "text/markdown" not in x["data"]]
    # A report also adds the origin to each caption that lacks it.
    return [re.sub(r" \((published|simulated) data\)", "", text) for text in texts]


CASES = {
    "fio": partial(benchmark_json_study, tool="fio", description="fio `json+` files"),
    "iperf3": partial(
        benchmark_json_study, tool="iperf3", description="iperf3 files of 60 intervals"
    ),
    "sar-live": partial(benchmark_sar, layout="64 cores, live", core_count=64, is_live=True),
    "sar-replayed": partial(
        benchmark_sar, layout="64 cores, replayed", core_count=64, is_live=False
    ),
    "sar-12-hour": partial(
        benchmark_sar, layout="2 cores, live, AM/PM", core_count=2, is_live=True, is_12_hour=True
    ),
    "netperf": partial(benchmark_small_files, tool="netperf", target=1),
    "iozone": partial(benchmark_small_files, tool="iozone"),
    "comparison": benchmark_comparison,
    "startup": benchmark_startup,
    "single-report": benchmark_single_reports,
    "all-reports": benchmark_all_reports,
}
