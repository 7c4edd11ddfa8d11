"""Every level against every other."""

from dataclasses import replace

from vmperf.comparison import Comparison, compare_with_baselines
from vmperf.config.settings import Settings
from vmperf.runs import Reduction


def compare_pairs(reduction: Reduction, settings: Settings) -> Comparison:
    """Compare each level with all later ones, corrected as one family."""
    levels = reduction.layout.levels
    starts = range(max(len(levels) - 1, 1))
    layouts = [replace(reduction.layout, levels=levels[start:]) for start in starts]
    return compare_with_baselines(reduction, settings, layouts)
