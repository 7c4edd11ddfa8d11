"""The library calls that are timed."""

import tempfile
from pathlib import Path

# vmperf imports these on first use, and no contestant's imports are timed.
import vmperf.readers.fio.json_output
import vmperf.readers.iperf3.json_output
from vmperf import analysis, compare, load, load_recordings, read
from vmperf.readers import list_input_files, read_files

__all__ = ["load", "load_recordings", "read"]


def compare_runs(runs):
    return compare(runs, factor="side", baseline="a").p_value


def load_and_compare(directory):
    return load(directory).compare()


def run_study_analyses(study):
    study.compare_overall()
    study.compare_pairs()
    study.compare_effects("guests")
    study.gate(10)


def run_frame_analyses(study):
    comparison, runs = study.compare(), study.runs
    analysis.summarize_runs(runs)
    analysis.pivot_means(runs)
    analysis.rank_levels(analysis.sort_by_mean(comparison))
    analysis.find_gain_ranges(analysis.compute_gains(comparison), "guests")


def summarize_recordings(study):
    return analysis.summarize_recordings(study.iterate_recordings(), [])


def load_for_plotting(directory):
    import vmperf.formats.images
    import vmperf.plot  # noqa: F401

    return load(directory)


def draw_changes(study):
    from vmperf import plot
    from vmperf.formats.images import save_figure

    with tempfile.TemporaryDirectory() as directory:
        save_figure(plot.changes(study.compare()), Path(directory, "changes.svg"))


def load_for_explorer(directory):
    import vmperf.explorer.application  # noqa: F401

    return load_for_plotting(directory)


def open_explorer(study):
    return vmperf.explore_study(study)


def detect_change_points(directory):
    return load(directory).detect_change_points()


def read_with_hashes(directory):
    """What `load` reads before it forms runs: the measurements, and each file's SHA-256."""
    return read_files(list_input_files(directory)).measurements
