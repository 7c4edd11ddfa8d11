"""Analyses of runs, comparisons and recordings. They take frames and return frames."""

from vmperf.analysis.change_points import detect_changes
from vmperf.analysis.conditions import (
    convert_numeric_labels,
    find_numeric_label,
    find_options,
    list_varying_conditions,
    resolve_pairs,
)
from vmperf.analysis.cpu_activity import (
    compute_core_utilization,
    compute_cpu_time_by_kind,
    find_hot_cores,
)
from vmperf.analysis.gains import compute_gains, find_gain_ranges
from vmperf.analysis.load_curves import (
    average_over_steps,
    find_counter_peaks,
    get_load_curve,
    split_load_runs,
)
from vmperf.analysis.rankings import rank_levels, sort_by_mean
from vmperf.analysis.recordings import (
    average_recordings,
    choose_recordings,
    select_device_samples,
    select_plotted_samples,
    summarize_devices,
    summarize_recordings,
)
from vmperf.analysis.run_statistics import (
    divide_runs,
    list_headline_metrics,
    pivot_means,
    select_totals,
    summarize_runs,
)

__all__ = [
    "detect_changes",
    "average_over_steps",
    "average_recordings",
    "choose_recordings",
    "compute_core_utilization",
    "compute_cpu_time_by_kind",
    "compute_gains",
    "convert_numeric_labels",
    "divide_runs",
    "find_counter_peaks",
    "find_gain_ranges",
    "find_hot_cores",
    "find_numeric_label",
    "find_options",
    "get_load_curve",
    "list_headline_metrics",
    "list_varying_conditions",
    "select_plotted_samples",
    "pivot_means",
    "rank_levels",
    "resolve_pairs",
    "select_device_samples",
    "select_totals",
    "sort_by_mean",
    "split_load_runs",
    "summarize_devices",
    "summarize_recordings",
    "summarize_runs",
]
