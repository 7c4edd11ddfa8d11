"""The explorer's controls and panels, without a browser."""

import doctest
import subprocess
import sys
from xml.etree import ElementTree

import ipywidgets
import pytest
from scipy.stats import gmean

import vmperf
from tests.builders import load_study, make_netperf_output, write_files
from tests.explorer.support import (
    exclude_run,
    get_text,
    load_rate_study,
    read_table,
    run_python_code,
    select_row,
    undo_exclusion,
)
from tests.support import DATA, ROOT
from vmperf import explorer as package
from vmperf.config import bundled
from vmperf.formats.numbers import format_change


@pytest.mark.parametrize("name", bundled.list_studies())
def test_bundled_study_shows_its_comparison_and_each_row_maps_to_its_runs(name):
    study = vmperf.load(name)
    explorer = vmperf.explore_study(study)
    assert explorer.rows.equals(study.compare().query("metric == @explorer.metric.value"))
    assert get_text(explorer.origin) == study.settings.origin_notice
    assert explorer.results.figure.value
    for table in explorer.results.tables:
        for index, cells in enumerate(read_table(table)):
            table.buttons.index = index
            row = explorer.results.selected_row
            assert row["verdict"] in cells["verdict"]
            assert not format_change(row) or format_change(row) in cells.values()
            assert len(read_table(explorer.details.run_table)) == row["n"] + row["n_baseline"]
            assert explorer.details.file.value.is_relative_to(DATA / name)


@pytest.mark.parametrize("name", ["disk-model", "vapus-simulated"])
def test_every_metric_of_several_tools_has_rows_and_runs(name):
    explorer = vmperf.explore_study(name)
    for _, metric in explorer.metric.options:
        explorer.metric.value = metric
        assert set(explorer.rows["metric"]) == {metric}
        select_row(explorer)
        assert len(read_table(explorer.details.run_table)) == 2 * explorer.rows["n"].iloc[0]


def test_figure_and_table_follow_filter_baseline_and_margin(tmp_path):
    explorer = vmperf.explore_study(load_rate_study(tmp_path))
    figures = {explorer.results.figure.value}
    for control, value, expected_row in [
        (explorer.filters["load"], "y", ("10,020", "-49.9%", "worse")),
        (explorer.baseline, "b", ("10,020", "+99.6%", "better")),
        (explorer.margin, 99.9, ("10,020", "+99.6%", "better")),
    ]:
        control.value = value
        [cells] = read_table(explorer.results.tables[0])
        change = next(y for x, y in cells.items() if x.startswith("change")).split()[0]
        assert (cells["a"], change, cells["verdict"].split(",")[0]) == expected_row
        figures.add(explorer.results.figure.value)
    assert len(figures) == 4
    assert "margin is 99.9%" in get_text(explorer.results.notes)


def test_filters_do_not_narrow_the_correction():
    explorer = vmperf.explore_study("disk-model")
    expected = explorer.rows.query("vms == 2 and operation == 'write'")["p_adjusted"].item()
    explorer.filters["vms"].value, explorer.filters["operation"].value = 2, "write"
    assert explorer.rows["p_adjusted"].item() == expected > explorer.rows["p_value"].item()
    explorer.metric.value = "%busy"  # it has no operation, so only that filter is reset
    assert explorer.rows["vms"].tolist() == [2]


def test_pages_cover_every_row_once():
    explorer = vmperf.explore_study("disk-model")
    shown = []
    for index in range(len(explorer.page.options)):
        explorer.page.index = index
        shown += [(x["IDE"], x["operation"]) for x in read_table(explorer.results.tables[0])]
    assert len(set(shown)) == len(shown) == 3 * 14
    explorer.filters["vms"].value = 1
    assert explorer.page.index == 0


def test_page_keeps_the_levels_of_a_condition_together():
    explorer = vmperf.explore_study("switch-dns")
    conditions = explorer.rows[["logging", "clients"]]
    counts = [len(conditions.take(page).drop_duplicates()) for _, page in explorer.page.options]
    assert len(counts) > 1 and sum(counts) == len(conditions.drop_duplicates())


@pytest.mark.parametrize("cause", ["filters", "margin"])
def test_error_replaces_the_view_until_it_is_corrected(cause):
    explorer = vmperf.explore_study("disk-model")
    explorer.filters["vms"].value = 3
    select_row(explorer)
    control, invalid_value, message = {
        "filters": (explorer.filters["verdict"], "better", "No row has"),
        "margin": (explorer.margin, -1, "'margin' must be a percentage"),
    }[cause]
    valid_value, control.value = control.value, invalid_value
    assert message in get_text(explorer.message)
    assert not explorer.results.figure.value and not explorer.results.tables
    assert explorer.rows.empty and explorer.python_code == explorer.code.value == ""
    assert explorer.details.layout.display == "none"
    control.value = valid_value
    assert len(explorer.rows) == 14 and explorer.results.figure.value


def test_rows_without_an_estimate_have_a_table_and_no_figure():
    explorer = vmperf.explore_study("switch-dns")
    explorer.filters["verdict"].value = "no baseline"
    assert explorer.results.tables and not explorer.results.figure.value
    assert "No figure" in get_text(explorer.results.figure_message)
    assert run_python_code(explorer).equals(explorer.rows)


def test_exclusion_needs_a_reason_and_each_can_be_undone(tmp_path):
    explorer = vmperf.explore_study(load_rate_study(tmp_path))
    select_row(explorer)
    exclude_run(explorer, 0, " ")
    assert "Enter a reason" in get_text(explorer.details.message)
    assert explorer.rows["n_baseline"].tolist() == [3, 3]
    exclude_run(explorer, 0)
    exclude_run(explorer, 4, "a reboot")
    assert explorer.rows["baseline_mean"].iloc[0] == pytest.approx(gmean([1002, 1003]))
    assert explorer.rows["mean"].iloc[0] == pytest.approx(gmean([501, 502]))
    assert "Excluded: a reboot" in get_text(explorer.details.diagnostics)
    undo_exclusion(explorer, 0)
    assert explorer.rows[["n_baseline", "n"]].to_numpy().tolist() == [[3, 2], [3, 3]]


def test_exclusion_of_the_last_run_can_be_undone(tmp_path):
    files = {"a.txt": make_netperf_output(10), "b.txt": make_netperf_output(20)}
    explorer = vmperf.explore_study(load_study(tmp_path, files, ["{side}.txt"]))
    select_row(explorer)
    exclude_run(explorer, 1)
    assert explorer.rows.empty and "vmperf-error" in explorer.message.value
    undo_exclusion(explorer, 0)
    assert explorer.rows["change"].item() == pytest.approx(100)


def test_redraws_do_not_accumulate_widgets(tmp_path, monkeypatch):
    explorer = vmperf.explore_study(load_rate_study(tmp_path))
    select_row(explorer)
    created = []
    monkeypatch.setattr(ipywidgets.Widget, "open", _record_calls(ipywidgets.Widget.open, created))
    explorer.margin.value = 6
    first_generation = list(created)
    explorer.margin.value = 7
    assert first_generation and not [widget for widget in first_generation if widget.comm]


def _record_calls(method, instances):
    def call_method(self):
        instances.append(self)
        method(self)

    return call_method


def test_control_character_in_a_label_leaves_the_figure_valid(tmp_path):
    files = {f"{side}.txt": make_netperf_output(10, 11) for side in ("a", "b\x01<")}
    explorer = vmperf.explore_study(load_study(tmp_path, files, ["{side}.txt"]))
    assert ElementTree.fromstring(explorer.results.figure.value).tag.endswith("svg")


def test_study_without_a_factor_is_refused():
    study = vmperf.load_recordings(DATA / "disk-model/ide/1vm/run01/host.sar")
    with pytest.raises(vmperf.InputError, match="no 'factor'"):
        vmperf.explore_study(study)


def test_derived_study_has_runs_and_no_raw_file(tmp_path):
    study = load_rate_study(tmp_path)
    explorer = vmperf.explore_study(vmperf.derive_study(study, study.runs))
    select_row(explorer)
    assert len(read_table(explorer.details.run_table)) == 6
    assert "no raw file" in get_text(explorer.details.raw_text)


def test_only_explore_study_needs_ipywidgets():
    code = (
        "import sys; sys.modules['ipywidgets'] = None\n"
        "from vmperf import *; import vmperf.cli.report, vmperf.blocks\n"
        "explore_study('vapus')"
    )
    process = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert "needs ipywidgets. Install vmperf's `lab` extra" in process.stderr.splitlines()[-1]


@pytest.mark.parametrize("is_copied", [False, True])
def test_report_refuses_the_explore_notebook(is_copied, tmp_path, command):
    directory = tmp_path / "study"
    load_rate_study(directory, extra="notebooks: [explore]")
    if is_copied:
        write_files(directory, {"explore.ipynb": (ROOT / "notebooks/explore.ipynb").read_text()})
    status, output, errors = command("report", directory, "-o", tmp_path / "out")
    assert status != 0 and "is interactive, so a report cannot run it" in output + errors


def test_docstring_example():
    result = doctest.testmod(package)
    assert result.attempted and not result.failed
