"""A notebook that is taken from a report finds its study, or names the parameter to set."""

import shutil
import subprocess
import sys

import nbformat
import pytest

from tests.report import builders
from vmperf import InputError
from vmperf.config.settings import load_settings
from vmperf.report.notebooks import load_notebooks


def resolve_study(notebook_path):
    """Execute the code cells up to the lookup, and return the value of `study`."""
    namespace = {}
    for cell in nbformat.read(notebook_path, 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, namespace)
            if "find_study" in cell.source:
                return namespace["study"]
    pytest.fail(f"{notebook_path} has no lookup")


@pytest.fixture
def notebook(latency_reports):
    return latency_reports / "old" / "out" / "latency" / "overhead.ipynb"


@pytest.mark.parametrize(
    ("study", "working_directory"),
    [
        ("latency", "latency"),
        ("latency", "reports/latency"),
        ("latency", "latency/reports/latency"),
        ("studies/latency", "reports/latency"),
    ],
)
def test_study_is_found_in_common_layouts(
    latency_reports, notebook, tmp_path, monkeypatch, study, working_directory
):
    shutil.copytree(latency_reports / "old" / "latency", tmp_path / study)
    (tmp_path / working_directory).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(tmp_path / working_directory)
    assert resolve_study(notebook) == str(tmp_path / study)


def test_study_of_the_same_name_with_other_data_is_rejected(
    latency_reports, notebook, tmp_path, monkeypatch
):
    working_directory = tmp_path / "a" / "b" / "c"  # so that no other test's files are in range
    shutil.copytree(latency_reports / "new" / "latency", working_directory / "latency")
    monkeypatch.chdir(working_directory)
    with pytest.raises(InputError, match="Found no latency/study.yml.*Set the parameter 'study'"):
        resolve_study(notebook)


def test_bundled_notebooks_find_their_study_from_any_directory(
    bundled_report, tmp_path, monkeypatch
):
    (tmp_path / "a/b/c").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a/b/c")
    notebooks = {path.parent.name: path for path in bundled_report.glob("out/*/*.ipynb")}
    assert len(notebooks) >= 8
    for name, path in notebooks.items():
        assert load_settings(resolve_study(path)).name == name


@pytest.mark.parametrize("study", ["old", "new"])
def test_papermill_runs_the_notebook(latency_reports, notebook, tmp_path, study):
    """Any parameter replaces the injected cell. `study` overrides the lookup."""
    options = ["-p", "margin", "3"]
    if study == "new":
        options += ["-r", "study", latency_reports / "new" / "latency"]
    command = [sys.executable, "-m", "papermill", notebook, tmp_path / "out.ipynb", *options]
    result = subprocess.run(command, cwd=notebook.parent, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    outputs = str([cell.get("outputs") for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells])
    assert ("+128.9%" in outputs) == (study == "old")


def test_notebook_can_be_reused_in_another_study(sample_report, tmp_path):
    study = builders.write_study(tmp_path / "kvm", notebooks=["blocks.ipynb"])
    shutil.copy(sample_report / "out" / "sample" / "blocks.ipynb", study)
    [loaded] = load_notebooks(load_settings(study))
    assert loaded.parameters["study"] == "."
