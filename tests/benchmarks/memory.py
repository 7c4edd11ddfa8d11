"""The peak memory of commands on large recordings."""

from functools import partial

from tests.benchmarks.measure import (
    ROOT,
    format_target,
    measure_interleaved,
    run_command,
    run_function,
    run_report,
)

HEADER = ("Work", "Largest file", "vmperf", "Target")
_DAY_SECONDS = 86_400
_RELEASE_0_1 = ROOT / ".venv/release-0.1/bin/vmperf"


def get_largest_megabytes(study):
    return max(path.stat().st_size for path in study.rglob("*.sar")) / 1e6


def benchmark_recordings(directory):
    study = directory / "study"
    run_function("inputs_studies.write_recording_study", study, 10, 31)
    size = get_largest_megabytes(study)
    limit = 400 + 5 * size
    for work, ours in {
        "`vmperf report` with `activity`": run_report(directory, study),
        "`vmperf compare`": run_command("vmperf", "compare", study),
    }.items():
        verdict = format_target(f"{limit:,.0f} MB", ours.megabytes <= limit)
        yield f"{work}: ten recordings", f"{size:.0f} MB", ours, verdict


def benchmark_day(directory):
    study = directory / "study"
    run_function("inputs_studies.write_single_recording", study, _DAY_SECONDS)
    old, ours = measure_interleaved(
        partial(run_report, directory, study, program=_RELEASE_0_1),
        partial(run_report, directory, study),
    )
    speed, memory = old.seconds / ours.seconds, ours.megabytes / old.megabytes
    verdicts = [
        f"release 0.1 takes {old}",
        f"{speed:.2f}x as fast ({format_target('3x', speed >= 3)})",
        f"{memory:.2f}x the memory ({format_target('0.5x', memory <= 0.5)})",
    ]
    work = "`vmperf report` with `activity`: a day of 1 s samples from 64 cores"
    yield work, f"{get_largest_megabytes(study):.0f} MB", ours, "; ".join(verdicts)


CASES = {"recordings": benchmark_recordings, "day": benchmark_day}
