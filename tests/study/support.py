"""Simulated result files for the tests of building a study."""

from itertools import count

from tests.builders import make_netperf_output


def make_results(*paths, rate=1000):
    """Return a result per path. The rates differ slightly, so that no two files are identical."""
    return {path: make_netperf_output(rate + next(_OFFSETS) % 97 / 100) for path in paths}


def make_runs(*patterns, rate=1000, runs=(1, 2, 3)):
    return make_results(*(text.format(run) for text in patterns for run in runs), rate=rate)


def get_counts(comparison, *labels):
    """Return the run counts of each row, by its labels. A missing label is ''."""
    keys = comparison[list(labels)].astype(object).fillna("").to_numpy()
    counts = comparison[["n_baseline", "n"]].to_numpy().tolist()
    return {"/".join(map(str, key)): tuple(pair) for key, pair in zip(keys, counts, strict=True)}


_OFFSETS = count()
