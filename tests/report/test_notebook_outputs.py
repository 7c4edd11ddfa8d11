"""The CSV files behind a page's tables, and the notebooks that release 0.1 copied."""

import json

import nbformat
import pandas as pd
import pytest

from tests.report import builders
from tests.support import SAMPLES
from vmperf import InputError
from vmperf.config import bundled
from vmperf.config.settings import load_settings
from vmperf.report import run_reports
from vmperf.report.notebooks import load_notebooks

OLD_NOTEBOOKS = SAMPLES / "notebooks-0.1"


def write_old_copy(directory, name, edit=lambda cells: None, **settings):
    builders.write_study(directory, notebooks=[f"{name}.ipynb"], **settings)
    notebook = nbformat.read(OLD_NOTEBOOKS / f"{name}.json", 4)
    edit(notebook.cells)
    nbformat.write(notebook, directory / f"{name}.ipynb")
    return directory


def simulate_jupyter_session(cells):
    """Running every cell stores outputs and counts, and appends an empty cell."""
    for count, cell in enumerate((cell for cell in cells if cell.cell_type == "code"), 1):
        cell.execution_count = count
        cell.outputs = [nbformat.v4.new_output("stream", text="printed")]
        cell.metadata.scrolled = True
    cells.append(nbformat.v4.new_code_cell(""))


@pytest.mark.parametrize("name", sorted(path.stem for path in OLD_NOTEBOOKS.glob("*.json")))
@pytest.mark.parametrize("edit", [lambda cells: None, simulate_jupyter_session])
def test_unedited_old_copy_is_replaced_by_the_bundled_notebook(tmp_path, name, edit):
    [notebook] = load_notebooks(load_settings(write_old_copy(tmp_path, name, edit)))
    current = nbformat.read(bundled.list_notebooks()[name], 4)
    assert [cell.source for cell in notebook.node.cells] == [cell.source for cell in current.cells]
    assert notebook.parameters == {"study": "."}


def test_old_copy_keeps_the_values_in_its_parameters_cell(tmp_path):
    def set_pairs(cells):
        cells[1].source = cells[1].source.replace("pairs = None", 'pairs = [["guest", "host"]]')

    study = write_old_copy(tmp_path / "kvm", "tuning", set_pairs)
    assert run_reports([str(study)], tmp_path / "out") == 0
    page = (tmp_path / "out/kvm/tuning.md").read_text()
    assert "host against guest" in page and "copy of the notebook tuning of vmperf 0.1" in page
    assert run_reports([str(study)], tmp_path / "out", check=True) == 0


@pytest.mark.parametrize("index", [1, 3, 4])
def test_edited_old_copy_gets_the_upgrade_step(tmp_path, index):
    def append_line(cells):
        cells[index].source += "\nprint('mine')"

    with pytest.raises(InputError, match="overhead.ipynb: it is an edited copy.*--example NAME"):
        load_notebooks(load_settings(write_old_copy(tmp_path, "overhead", append_line)))


def test_each_table_has_a_csv_file_with_the_origin(tmp_path):
    cell = (
        "import vmperf\nfrom vmperf.blocks import show_table\n"
        "rows = vmperf.load(study).compare()\nshow_table(rows, 'rows')\nrows[['level', 'mean']]"
    )
    settings = {"origin": "simulated", "description": "On **one** host."}
    study = builders.write_study(tmp_path / "kvm", cell, guest=(30, 40, 50), **settings)
    assert run_reports([str(study)], tmp_path / "out") == 0
    report = tmp_path / "out/kvm"
    rows, displayed = (pd.read_csv(report / f"mine-{name}.csv") for name in ("rows", "table"))
    assert rows["mean"].tolist() == pytest.approx([60_000 ** (1 / 3)], rel=1e-12)
    assert displayed["mean"].tolist() == pytest.approx([60_000 ** (1 / 3)], rel=1e-6)
    assert {*rows["origin"], *displayed["origin"]} == {"simulated"}
    assert "mine-rows.csv" in json.loads((report / "provenance.json").read_bytes())["files"]
    assert "On <strong>one</strong> host." in (report / "mine.html").read_text()
