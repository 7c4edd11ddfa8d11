"""Frames as the sentences and the small tables that open a report page."""

from vmperf.formats.explanations import advise_run_count
from vmperf.formats.summaries.changes import summarize_changes, summarize_overall
from vmperf.formats.summaries.findings import (
    summarize_cpu_activity,
    summarize_diagnostics,
    summarize_knees,
    summarize_offsets,
    summarize_ranking,
)
from vmperf.formats.summaries.method import describe_method

__all__ = [
    "advise_run_count",
    "describe_method",
    "summarize_changes",
    "summarize_cpu_activity",
    "summarize_diagnostics",
    "summarize_knees",
    "summarize_offsets",
    "summarize_overall",
    "summarize_ranking",
]
