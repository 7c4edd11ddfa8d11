"""Error rates, power and speed of the history analyses, at their default settings.

`python -m tests.benchmarks.history [SECTION...]` prints the figures of docs/methods.md. The data is
simulated with fixed seeds, except in the section `corpus`. Thousands of studies at a time go
through `vmperf.analysis.detect_changes`, and the others through `vmperf.load`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import vmperf
from tests.support import CORPUS, ROOT
from vmperf.analysis import detect_changes

SD = 0.02  # of a build's logarithm
LIMIT = 10  # in %, five times the noise
NOISES = {
    "independent": {},
    "autocorrelation 0.5": {"autocorrelation": 0.5},
    "5% outliers": {"outlier_share": 0.05},
    "coarse timer": {"resolution": 2},
    "all three": {"autocorrelation": 0.5, "outlier_share": 0.05, "resolution": 2},
}
OTAVA_PYTHON = os.environ.get("OTAVA_PYTHON", ROOT / ".venv/otava/bin/python")
OTAVA_SCRIPT = """
import csv, sys, time
from otava.series import Metric, Series
start = time.process_time()
header, *rows = csv.reader(open(sys.argv[1]))
builds, *columns = ([float(cell) for cell in column] for column in zip(*rows))
data = dict(zip(header[1:], columns))
series = Series("history", None, builds, {name: Metric() for name in data}, data, {})
loaded = time.process_time()
count = sum(map(len, series.analyze().change_points.values()))
print(loaded - start, time.process_time() - loaded, count)
"""


def simulate_noise(
    rng, series_count, build_count, autocorrelation=0, outlier_share=0, resolution=0
):
    """Return logarithms, series by builds. Outliers are +8 SD, and `resolution` is in SD."""
    innovations = rng.normal(size=(series_count, build_count + 50))
    noise = lfilter([np.sqrt(1 - autocorrelation**2)], [1, -autocorrelation], innovations)[:, 50:]
    noise += 8 * (rng.random(noise.shape) < outlier_share)
    if resolution:
        noise = resolution * np.round(noise / resolution + rng.random((series_count, 1)))
    return SD * noise


def write_history(directory, logarithms):
    """Write a table with a row per build, numbered from 0, and a column of times per series."""
    times = 100 * np.exp(np.atleast_2d(logarithms)).T
    header = ",".join(["build", *(f"time{index} (ms)" for index in range(times.shape[1]))])
    table = np.column_stack([np.arange(len(times)), times])
    np.savetxt(directory / "history.csv", table, "%.8g", ",", header=header, comments="")
    (directory / "study.yml").write_text("files: [history.csv]\nhistory: build\n")
    return directory


def load_history(logarithms):
    with tempfile.TemporaryDirectory() as directory:
        return vmperf.load(write_history(Path(directory), logarithms))


def select_alarmed_studies(noise, series_count):
    """Return, for each `series_count` consecutive rows, whether any has a change point."""
    changes = detect_changes(noise, family_size=series_count)
    return np.reshape(list(map(bool, changes)), (-1, series_count)).any(axis=1)


def measure_false_alarms(study_count, series_count, build_count, **noise):
    rng = np.random.default_rng([1, series_count, build_count])
    values = simulate_noise(rng, study_count * series_count, build_count, **noise)
    return select_alarmed_studies(values, series_count).mean()


def measure_false_alarms_of_studies(study_count, **noise):
    rng = np.random.default_rng(2)
    studies = (load_history(simulate_noise(rng, 20, 100, **noise)) for _ in range(study_count))
    return np.mean([len(study.detect_change_points()) > 0 for study in studies])


def measure_repeated_tests(study_count, series_count, **noise):
    """Return the share of studies that show a change point after any of 120 builds."""
    values = simulate_noise(np.random.default_rng(3), study_count * series_count, 120, **noise)
    alarms = [select_alarmed_studies(values[:, :stop], series_count) for stop in range(1, 121)]
    return np.any(alarms, axis=0).mean()


def measure_shift(study_count, size=3, **noise):
    """Return the shares located within 2 builds, and whose size and date intervals cover."""
    rng = np.random.default_rng(4)
    true_change, outcomes = 100 * np.expm1(size * SD), []
    for build in rng.integers(10, 91, study_count):
        values = simulate_noise(rng, 1, 100, **noise) + size * SD * (np.arange(100) >= build)
        rows = load_history(values).detect_change_points()
        is_located = abs(rows.build - build) <= 2
        covers_size = (rows.change_low <= true_change) & (true_change <= rows.change_high)
        covers_date = (rows.build_earliest <= build) & (build <= rows.build_latest)
        outcomes.append([is_located.any(), covers_size.any(), covers_date.any()])
    return np.mean(outcomes, axis=0)


def measure_regression(study_count, build_count=30, **noise):
    """Return the shares with status 1 on a regression's first build, and 0 on a later one."""
    rng = np.random.default_rng(5)
    statuses = []
    for values in simulate_noise(rng, study_count, build_count + 4, **noise):
        values[build_count:] += np.log1p(2 * LIMIT / 100)
        studies = (load_history(values[: build_count + count]) for count in (1, 2, 3, 4))
        statuses.append([study.gate_latest_build(LIMIT).status for study in studies])
    statuses = np.array(statuses)
    return np.mean(statuses[:, 0] == 1), np.mean((statuses[:, 1:] == 0).any(axis=1))


def measure_unchanged_build(study_count, build_count=30, limits=(LIMIT, 0), **noise):
    """Return, per limit, the shares with status 1 and with status 0."""
    values = simulate_noise(np.random.default_rng(6), study_count, build_count + 1, **noise)
    studies = map(load_history, values)
    statuses = np.array([[study.gate_latest_build(x).status for x in limits] for study in studies])
    return (statuses == 1).mean(axis=0), (statuses == 0).mean(axis=0)


def count_matches(annotated, reported):
    unused, count = set(reported), 0
    for build in sorted(annotated):
        nearest = min(unused, key=lambda x: (abs(x - build), x), default=np.inf)
        if abs(nearest - build) <= 5:
            unused.remove(nearest)
            count += 1
    return count


def compute_f1(annotations, reported):
    """Score as van den Burg and Williams (2020) do."""
    reported, annotations = {0, *reported}, [{0, *each} for each in annotations]
    precision = count_matches(set().union(*annotations), reported) / len(reported)
    recall = np.mean([count_matches(each, reported) / len(each) for each in annotations])
    return 2 * precision * recall / (precision + recall)


def measure_corpus(subset):
    """Return each series' F1. The constants were chosen on the subset `tuning` alone."""
    annotations = json.loads((CORPUS / "history/public/annotations.json").read_text())
    groups = list(pd.read_csv(CORPUS / "history/public/perfherder.csv").groupby("series"))
    scores = []
    for name, rows in groups[{"tuning": 0, "held-out": 1}[subset] :: 2]:
        found = load_history(np.log(rows.value.to_numpy())).detect_change_points()
        scores.append(compute_f1(annotations[str(name)], rows.build.to_numpy()[found.build]))
    return scores


def print_row(*cells):
    print("|", " | ".join(x if isinstance(x, str) else f"{x:.1%}" for x in cells), "|", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_false_alarms():
    print_header("Unchanged studies with a change point", *NOISES)
    for shape in ((4000, 1, 30), (2000, 1, 100), (500, 1, 1000), (100, 500, 30), (8, 500, 1000)):
        name = "{1} series of {2:,} builds ({0:,} studies)".format(*shape)
        print_row(name, *(measure_false_alarms(*shape, **noise) for noise in NOISES.values()))


def print_repeated_tests():
    print_header("Unchanged studies with a change point", *NOISES)
    rates = (measure_false_alarms_of_studies(30, **noise) for noise in NOISES.values())
    print_row("20 series of 100 builds, through `load` (30 studies)", *rates)
    for shape in ((600, 1), (80, 20)):
        name = "{1} series, after each of 120 builds ({0} studies)".format(*shape)
        print_row(name, *(measure_repeated_tests(*shape, **noise) for noise in NOISES.values()))


def print_shifts():
    print_header("Shift among 100 builds", "within 2 builds", "size covered", "date covered")
    print_row("3 sd (150 studies)", *measure_shift(150))
    print_row("3 sd, autocorrelation 0.5 (60)", *measure_shift(60, autocorrelation=0.5))
    print_row("2 sd (60)", *measure_shift(60, size=2))


def print_regressions():
    print_header(
        "Regression of 20%, limit 10%", "1 on its first build", "0 on one of its next three"
    )
    print_row("after 30 builds (80 studies)", *measure_regression(80))


def print_unchanged_builds():
    print_header("Unchanged build", "1 at a limit of 10%", "1 at a limit of 0%", "0 at 10%")
    for name, arguments, noise in (
        ("after 30 builds (200 studies)", (200,), {}),
        ("after 30, 5% outliers (100)", (100,), {"outlier_share": 0.05}),
        ("after 100, 5% outliers (100)", (100, 100), {"outlier_share": 0.05}),
    ):
        failed, passed = measure_unchanged_build(*arguments, **noise)
        print_row(name, *failed, passed[0])


def print_limits():
    rng = np.random.default_rng(7)
    print_header("Outside the targets", "studies with a change point")
    for build_count in (100, 1000):
        rate = measure_false_alarms(300, 1, build_count, autocorrelation=0.8)
        print_row(f"no change, autocorrelation 0.8, {build_count:,} builds", rate)
    for name, count, stop in (("reverted after", (5, 10, 15), 50), ("in the last", (4, 6, 8), 100)):
        for length in count:
            values = simulate_noise(rng, 200, 100)
            values[:, stop - length : stop] += 10 * SD
            print_row(
                f"10 sd, {name} {length} of 100 builds", select_alarmed_studies(values, 1).mean()
            )


def print_corpus():
    print_header("Perfherder series", "mean F1")
    if not CORPUS.is_dir():
        return print_row("skipped", "the public corpus is not here")
    scores = {subset: measure_corpus(subset) for subset in ("tuning", "held-out")}
    for name, values in (scores | {"all": sum(scores.values(), [])}).items():
        print_row(f"{name} ({len(values)})", f"{np.mean(values):.3f}")


def print_speed():
    """A tenth of the series have a change. Times are CPU seconds, without imports."""
    values = simulate_noise(np.random.default_rng(8), 500, 1000)
    values[::10, 600:] += 5 * SD
    load_history(values[:1]).detect_change_points()
    print_header("500 series of 1,000 builds", "reading", "detection", "change points (50 true)")
    with tempfile.TemporaryDirectory() as name:
        directory = write_history(Path(name), values)
        start = time.process_time()
        study = vmperf.load(directory)
        loaded = time.process_time()
        count = len(study.detect_change_points())
        results = {"vmperf": (loaded - start, time.process_time() - loaded, count)}
        command = [OTAVA_PYTHON, "-c", OTAVA_SCRIPT, directory / "history.csv"]
        results["Apache Otava"] = tuple(map(float, subprocess.check_output(command).split()))
    for tool, (reading, detection, count) in results.items():
        print_row(tool, f"{reading:.2f} s", f"{detection:.2f} s", f"{count:.0f}")


SECTIONS = {
    "false-alarms": print_false_alarms,
    "repeated-tests": print_repeated_tests,
    "shifts": print_shifts,
    "regressions": print_regressions,
    "unchanged-builds": print_unchanged_builds,
    "limits": print_limits,
    "corpus": print_corpus,
    "speed": print_speed,
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
