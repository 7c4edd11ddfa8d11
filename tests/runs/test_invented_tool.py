"""A tool that exists only here gets every rule from its declaration."""

import numpy as np
import pytest

from tests.builders import get_row, load_study
from vmperf import readers
from vmperf.readers.tool import (
    LoadCurve,
    Metric,
    ThresholdCheck,
    TimeSeries,
    Tool,
    make_columns,
    make_metric_lookup,
)

NAMES = ("phase", "clients", "payload", "time", "repeat", "metric", "value", "unit")


def read_results(source):
    rows = []
    for line in source.text.splitlines()[1:]:
        match line.split():
            case ["step", phase, clients, payload, rate, rejected]:
                step = (int(phase), int(clients), int(payload), None, 1)
                rows += [
                    (*step, "rate", float(rate), "1/s"),
                    (*step, "rejected", float(rejected), "%"),
                ]
            case ["sample", second, load]:
                rows.append((None, None, None, int(second), 1, "load", float(load), "%"))
    columns = make_columns(NAMES, rows)
    return columns | {"time": np.array(columns["time"], "datetime64[s]")}


TOOL = Tool(
    "hammer",
    lambda source: source.text.startswith("HAMMER"),
    read_results,
    make_metric_lookup(
        {
            "rate": Metric("1/s", "higher", headline=True),
            "rejected": Metric("%", "lower", scale="points"),
            "load": Metric("%", headline=True, scale="points"),
        }
    ),
    conditions=("clients",),
    pooled_columns=("payload",),
    detail_columns=("phase",),
    load_curve=LoadCurve("clients", "clients", ("rate",), step_column="phase"),
    time_series=TimeSeries(activity_metrics=(("load",),)),
    checks=(ThresholdCheck("rejections", "invalid", "rejected", 1, "{value:g}% were rejected."),),
)


def make_output(noise, capacity=3, large_payload=1.0, rejected=0, idle_tail=0):
    steps = [
        f"step {phase} {clients} {payload}"
        f" {min(clients, capacity) * factor * noise * (phase > 1) + 1e-9}"
        f" {rejected * (clients == 2)}"
        for phase, clients in enumerate([1, 1, 2, 3, 4, 5], 1)
        for payload, factor in ((1, 100), (2, 100), (3, 100), (64, 400 * large_payload))
    ]
    loads = [60 * noise] * 5 + [1] * idle_tail
    return "\n".join(["HAMMER", *steps, *(f"sample {n} {x}" for n, x in enumerate(loads))])


@pytest.fixture
def load_hammer(tmp_path, monkeypatch):
    monkeypatch.setitem(readers.TOOLS, "hammer", TOOL)

    def load(**changes):
        files = {}
        for run, noise in enumerate([1, 1.004, 0.996, 1.002], 1):
            files[f"a/{run}.txt"] = make_output(noise)
            files[f"b/{run}.txt"] = make_output(noise * 0.999, **changes)
        return load_study(tmp_path, files, ["{side}/{run}.txt"])

    return load


def test_sizes_are_pooled_below_the_knee_without_the_warm_up(load_hammer):
    study = load_hammer()
    rows = study.compare(metrics="rate")
    assert rows.clients.tolist() == [1, 2, 3] and study.knees.knee.tolist() == [3, 3]
    assert rows.baseline_mean.tolist() == pytest.approx(100 * 2**0.5 * np.arange(1, 4), rel=0.001)
    assert study.gate(5).status == 0


def test_one_slow_size_fails_the_gate(load_hammer):
    decision = load_hammer(large_payload=0.9).gate(5)
    assert decision.status == 1 and "at payload 64" in decision.reasons[0]


def test_an_early_knee_blocks_the_gate(load_hammer):
    study = load_hammer(capacity=1)
    assert study.gate(5).status == 3 and "early_knee" in set(study.diagnostics.code)


def test_the_threshold_invalidates_its_cell(load_hammer):
    study = load_hammer(rejected=7)
    assert study.compare(metrics="rate").verdict.tolist() == ["equivalent", "invalid", "equivalent"]
    assert study.gate(5).status == 3 and "7% were rejected" in study.gate(5).reasons[0]


def test_the_time_series_is_one_run_with_idle_ends(load_hammer):
    study = load_hammer(idle_tail=5)
    assert get_row(study.compare(), metric="load").verdict == "invalid"
    row = get_row(study.compare(trim="auto"), metric="load")
    assert (row.n, row.verdict) == (4, "equivalent")
