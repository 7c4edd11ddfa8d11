"""Error rates of the statistics, from seeded, simulated studies.

`python -m tests.benchmarks.calibration [STUDY_COUNT]` prints the figures of docs/methods.md.
"""

import itertools
import sys
from multiprocessing import Pool

import numpy as np
import pandas as pd
from scipy import stats

import vmperf
from vmperf.analysis.pairs import compare_pairs
from vmperf.comparison.estimates import compute_adjusted_p, estimate_differences
from vmperf.core.schema import SIGNIFICANT_VERDICTS
from vmperf.study.from_levels import build_study

ROWS = 72
NOISE = 0.03
RUN_COUNTS = (2, 3, 5, 10, 20)
NOISE_RATIOS = (1, 2, 5)


def make_study(*levels, **settings):
    """Each level is an array of logarithms, rows by runs. The first is the baseline."""
    frames = [
        pd.DataFrame(
            {
                "side": index,
                "row": np.repeat(np.arange(len(values)), values.shape[1]),
                "run": np.tile(np.arange(values.shape[1]), len(values)),
                "value": 1000 * np.exp(values).ravel(),
            }
        )
        for index, values in enumerate(levels)
    ]
    frame = pd.concat(frames).assign(metric="rate", unit="1/s")
    return build_study([frame], {"factor": "side", "baseline": 0, **settings})


def draw_levels(generator, row_count, runs, noise=(NOISE, NOISE), change=0.0):
    """`change`, in percent, applies to every level but the first."""
    return [
        generator.normal(np.log1p(change / 100) * (index > 0), deviation, (row_count, count))
        for index, (count, deviation) in enumerate(zip(runs, noise, strict=True))
    ]


def has_alarm(rows):
    return rows.verdict.isin(SIGNIFICANT_VERDICTS).any()


def measure_single_rows(runs, row_count, noise=(NOISE, NOISE)):
    """Return the share of 95% intervals that contain the true change.

    A study of one row has no correction, so its false alarm rate is 1 minus this share.
    """
    rows = make_study(*draw_levels(np.random.default_rng(1), row_count, runs, noise, 10)).compare()
    return ((rows.change_low <= 10) & (rows.change_high >= 10)).mean()


def measure_false_alarms(study_count, runs=(5, 5), noise=(NOISE, NOISE), row_count=ROWS):
    """With no true difference, return the shares of studies with a significant verdict, with an
    unadjusted p under 0.05, and with a warning about a run."""
    generator = np.random.default_rng(2)
    outcomes = []
    for _ in range(study_count):
        rows = make_study(*draw_levels(generator, row_count, runs, noise)).compare()
        outcomes.append([has_alarm(rows), (rows.p_value < 0.05).any(), (rows.note != "").any()])
    return np.mean(outcomes, axis=0)


def measure_contrast_alarms(study_count, runs, noise):
    """Return the false alarm rates of the overall, effect and pairwise tests.

    Many studies are simulated as one. The first two tests give a row each, so are uncorrected.
    """
    generator = np.random.default_rng(6)
    batch = 40 * study_count

    def make_batch(row_count, shared_noise):
        levels = draw_levels(generator, batch * row_count, runs[:2], noise[:2])
        shared = draw_levels(generator, batch, runs[:2], np.multiply(noise[:2], shared_noise))
        levels = [x + y.repeat(row_count, axis=0) for x, y in zip(levels, shared, strict=True)]
        frame = make_study(*levels).store.series
        frame = frame.assign(study=frame.row // row_count, row=frame.row % row_count)
        return build_study([frame], {"factor": "side", "baseline": 0})

    overall = make_batch(3, shared_noise=1).compare_overall(over="row")
    effects = make_batch(2, shared_noise=0).compare_effects("row")
    study = make_study(*draw_levels(generator, 4 * (batch // 4), runs, noise))
    pairs = compute_family_alarm_rate(compare_pairs(study.reduction, study.settings).rows, 4)
    return (overall.p_value < 0.05).mean(), (effects.p_value < 0.05).mean(), pairs


def measure_time_series_alarms(study_count, sample_count=60, correlation=0.85):
    """Return the false alarm rate for autocorrelated recordings; and, per row, how often taking
    samples as runs would find a difference."""
    generator = np.random.default_rng(3)
    shape = (2, ROWS, 5, sample_count)
    side, row, run, second = (index.ravel() for index in np.indices(shape))
    time = pd.Timestamp(2027, 1, 1) + pd.to_timedelta(second, "s")
    frame = pd.DataFrame({"side": side, "row": row, "run": run, "time": time})
    frame["source"] = pd.Categorical.from_codes(
        np.arange(len(frame)) // sample_count,
        [f"{index}.sar" for index in range(len(frame) // sample_count)],
    )
    constants = {"tool": "sar", "section": "cpu", "item": "all", "metric": "%busy", "unit": "%"}
    frame = frame.assign(repeat=1, **constants).astype(dict.fromkeys(constants, "category"))
    outcomes = []
    for _ in range(study_count):
        busy = generator.normal(0, 3, shape)
        for index in range(1, sample_count):
            innovation = np.sqrt(1 - correlation**2) * busy[..., index]
            busy[..., index] = correlation * busy[..., index - 1] + innovation
        rows = vmperf.compare(frame.assign(value=50 + busy.ravel()), factor="side", baseline=0)
        naive = stats.ttest_ind(*busy.reshape(2, ROWS, -1), axis=1, equal_var=False).pvalue < 0.05
        outcomes.append([has_alarm(rows), naive.mean()])
    return np.mean(outcomes, axis=0)


def measure_false_equivalence(runs, row_count, change):
    """Return the share of rows called equivalent when the true change is at the margin."""
    levels = draw_levels(np.random.default_rng(4), row_count, runs, change=change)
    return (make_study(*levels).compare().verdict == "equivalent").mean()


def measure_power(study_count, row_count, noise):
    """Return `runs_needed` at the true spread, and how often it detects 5% in one row."""
    generator = np.random.default_rng(5)
    pilot = np.tile([-noise, 0, noise], (row_count, 1))
    count = int(make_study(pilot, pilot + 0.04).compare().runs_needed.iloc[0])
    detections = []
    for _ in range(study_count):
        baseline, other = draw_levels(generator, row_count, (count, count), (noise, noise))
        other[0] += np.log(1.05)
        detections.append(make_study(baseline, other).compare().verdict[0] == "better")
    return count, np.mean(detections)


def list_designs():
    """Every pair of run counts with each noise ratio, without mirror images."""
    return [
        (runs, (NOISE, ratio * NOISE))
        for runs in itertools.product(RUN_COUNTS, repeat=2)
        for ratio in NOISE_RATIOS
        if ratio > 1 or runs[0] <= runs[1]
    ]


def measure_batched_alarms(study_count, runs, noise, row_count):
    study = make_study(*draw_levels(np.random.default_rng(7), study_count * row_count, runs, noise))
    rows = estimate_differences(study.store.series, study.layout.row, study.layout, study.settings)
    return compute_family_alarm_rate(rows, row_count)


def compute_family_alarm_rate(rows, row_count):
    """Correct each `row_count` conditions as one study, and return the share with an alarm.

    This is the correction of `Study.compare`, without a call per study.
    """
    families = rows["@row"].to_numpy(int) // row_count
    t = (rows["difference"].abs() / rows["safe_error"]).to_numpy()
    levels = families * 10 + rows["level"].to_numpy(int)
    p = compute_adjusted_p(rows.assign(level=levels), t, 2, "holm", families)
    return len(np.unique(families[p < 0.05])) / len(np.unique(families))


def measure_design(runs, noise, study_count):
    coverage = measure_single_rows(runs, 40 * study_count, noise)
    rates = {
        f"alarms, {x} rows": measure_batched_alarms(y * study_count, runs, noise, x)
        for x, y in ((8, 8), (ROWS, 2))
    }
    design = {"runs": f"{runs[0]}:{runs[1]}", "noise ratio": round(noise[1] / noise[0])}
    return design | {"coverage": coverage, "alarms, 1 row": 1 - coverage} | rates


def main(study_count):
    row_count = 50 * study_count
    half_noisier = np.repeat([NOISE, 5 * NOISE], ROWS // 2)[:, None]
    alarms = "false alarms {0:.1%}; unadjusted {1:.1%}; a warning about a run {2:.1%}"
    cases = {
        "5 runs, 72 rows": (alarms, measure_false_alarms, study_count // 2),
        "3 against 10 runs, half the rows 5x noisier": (
            alarms,
            measure_false_alarms,
            study_count // 4,
            (3, 10),
            (NOISE, half_noisier),
        ),
        "time series": (
            "false alarms {0:.1%}; samples as runs, per row {1:.1%}",
            measure_time_series_alarms,
            study_count // 8,
        ),
    }
    for runs, ratios in itertools.product(
        [(3, 3, 3), (5, 5, 5), (2, 10, 5), (10, 3, 20), (20, 2, 4)], [(1, 1, 1), (1, 5, 2)]
    ):
        cases[f"runs {runs}, noise {ratios}"] = (
            "false alarms: overall {0:.1%}; effects {1:.1%}; pairs {2:.1%}",
            *(measure_contrast_alarms, study_count // 2, runs, NOISE * np.array(ratios)),
        )
    for count, change in ((2, 5), (5, 5), (5, -5), (10, 5)):
        cases[f"true change {change:+}%, {count} runs"] = (
            "equivalent {0:.1%}",
            measure_false_equivalence,
            (count, count),
            row_count,
            change,
        )
    for count in (1, ROWS):
        cases[f"{count} rows"] = (
            "{0} runs have {1:.1%} power",
            measure_power,
            study_count // 4,
            count,
            0.05,
        )
    with Pool() as pool:
        results = {name: pool.apply_async(case[1], case[2:]) for name, case in cases.items()}
        for name, result in results.items():
            figures = result.get()
            print(
                f"{name}: {cases[name][0].format(*(figures if np.ndim(figures) else [figures]))}",
                flush=True,
            )
        designs = [(*design, study_count) for design in list_designs()]
        grid = pd.DataFrame(pool.starmap(measure_design, designs, chunksize=1))
    grid = grid.set_index(["runs", "noise ratio"])
    print(pd.concat([grid, grid.agg(["min", "max"])]).to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
