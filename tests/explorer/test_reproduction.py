"""The displayed Python and study.yml lines give the displayed numbers."""

import shutil

import pandas as pd
import pytest
import yaml

import vmperf
from tests.explorer.support import exclude_run, load_rate_study, run_python_code, select_row
from tests.support import DATA


def assert_reproducible(explorer, directory):
    pd.testing.assert_frame_equal(run_python_code(explorer), explorer.rows, check_exact=True)
    path = directory / "study.yml"
    replaced = yaml.safe_load(explorer.yaml_code)
    kept = {
        x: y for x, y in yaml.load(path.read_text(), yaml.BaseLoader).items() if x not in replaced
    }
    path.write_text(yaml.safe_dump(kept) + explorer.yaml_code, encoding="utf-8")
    actual = vmperf.load(directory).compare().loc[explorer.rows.index]
    pd.testing.assert_frame_equal(actual, explorer.rows, check_exact=True)


@pytest.mark.parametrize(
    ("name", "metric", "filters"),
    [
        ("disk-model", "throughput", {"vms": 2}),
        ("disk-model", "%system", {"item": "all"}),
        ("vapus-simulated", "response_time", {"concurrency": 20}),
        ("switch-dns", "query_rate", {"logging": "none"}),
        ("apicv-simulated", "exit_rate", {"vms": 4}),
    ],
)
def test_changed_view_of_a_bundled_study(name, metric, filters, tmp_path):
    directory = shutil.copytree(DATA / name, tmp_path / name)
    explorer = vmperf.explore_study(directory)
    explorer.metric.value, explorer.baseline.index, explorer.margin.value = metric, 1, 2.5
    for label, value in filters.items():
        explorer.filters[label].value = value
    select_row(explorer)
    exclude_run(explorer, 1, 'it\'s "off": #1, {x} \\ \xe9')
    assert len(explorer.study.settings.exclude) == 1
    assert_reproducible(explorer, directory)


def test_earlier_overrides_and_exclusions_are_included(tmp_path):
    load_rate_study(tmp_path, extra="exclude: [{where: {side: a, load: y, run: 1}, reason: old}]")
    study = vmperf.load(tmp_path, confidence=0.99).exclude_runs("new", side="b", load="y", run=2)
    explorer = vmperf.explore_study(study)
    select_row(explorer)
    exclude_run(explorer, 0)
    assert explorer.rows[["n_baseline", "n"]].to_numpy().tolist() == [[2, 3], [2, 2]]
    assert_reproducible(explorer, tmp_path)


@pytest.mark.parametrize("label", ["reason", "class", "self"])
def test_label_that_is_no_valid_keyword_argument(label, tmp_path):
    explorer = vmperf.explore_study(
        load_rate_study(tmp_path, None, f"{{side}}/{{{label}}}/{{run}}.txt")
    )
    explorer.filters[label].value = "y"
    select_row(explorer)
    exclude_run(explorer, 0)
    assert explorer.rows["n_baseline"].tolist() == [2]
    assert_reproducible(explorer, tmp_path)


def test_secondary_metric_leaves_no_setting_behind():
    explorer = vmperf.explore_study("dns")
    initial_rows = explorer.rows
    explorer.metric.index = len(explorer.metric.options) - 1
    assert "metrics:" in explorer.yaml_code
    explorer.metric.index = 0
    assert explorer.rows.equals(initial_rows) and yaml.safe_load(explorer.yaml_code) is None
    assert "vmperf.load('dns')" in explorer.python_code


def test_filtered_study_is_reproduced_from_its_variable():
    study = vmperf.load("response-time").where(load="idle", level="qemu-e1000")
    explorer = vmperf.explore_study(study)
    explorer.margin.value = 10
    assert len(explorer.rows) == 1 and run_python_code(explorer, study=study).equals(explorer.rows)
    assert "No study file" in explorer.yaml_code
