"""Find a study's notebooks, with the working directory and the parameters of each."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat

from vmperf.config import bundled
from vmperf.config.settings import Settings
from vmperf.errors import InputError, format_suggestion
from vmperf.report import parameters
from vmperf.report.names import make_unique_name, sanitize_name
from vmperf.report.notebook_upgrade import hash_cells, identify_old_copy


@dataclass(frozen=True)
class Notebook:
    label: str  # as the study names it
    stem: str  # of its files in the report
    node: nbformat.NotebookNode
    is_bundled: bool  # `node` has a bundled notebook's cells
    directory: Path  # in which it runs
    parameters: dict[str, Any]
    digest: str = ""  # of the cells in a user's file
    note: str = ""  # for its page


def load_notebooks(study: Settings) -> list[Notebook]:
    """Return the notebooks that `study` lists. Raises InputError for an unusable parameter."""
    notebooks: list[Notebook] = []
    declared_names: set[str] = set()
    for label in study.notebooks:
        notebooks.append(_load_notebook(label, study, [each.stem for each in notebooks]))
        declared_names.update(parameters.read_defaults(notebooks[-1].node))
    for name in study.parameters:
        if name == "study":
            raise InputError("the parameter 'study' is set by vmperf. Remove it from 'parameters'.")
        if name not in declared_names:
            suggestion = format_suggestion(name, sorted(declared_names - {"study"}))
            raise InputError(f"none of its notebooks has a parameter '{name}'. {suggestion}")
    return notebooks


def get_notebook_digests(notebooks: list[Notebook]) -> dict[str, str]:
    """Return the hash of the cell sources of each of the user's notebooks, by label."""
    return {notebook.label: notebook.digest for notebook in notebooks if notebook.digest}


def _load_notebook(label: str, study: Settings, used_stems: list[str]) -> Notebook:
    bundled_paths = bundled.list_notebooks()
    is_bundled = label in bundled_paths
    path = bundled_paths[label] if is_bundled else _find_user_notebook(label, study)
    node = _read_notebook(path, label)
    digest = "" if is_bundled else hash_cells(node.cells)
    values: dict[str, Any] = {}
    note = ""
    try:
        if not is_bundled and (old_copy := identify_old_copy(node)):
            values, note = old_copy.parameters, old_copy.format_note(label)
            node, is_bundled = _read_notebook(bundled_paths[old_copy.name], label), True
        # A user's notebook runs in its own directory, as it does in Jupyter.
        directory = (study.directory if is_bundled else path.parent).resolve()
        values = {"study": _get_relative_study_path(directory, study)} | values
        values |= parameters.convert_parameters(study, parameters.read_defaults(node))
        parameters.validate_parameter_use(node, values)
    except InputError as error:
        raise InputError(f"notebook {label}: {error}") from None
    stem = make_unique_name(sanitize_name(path.stem, "notebook"), used_stems)
    return Notebook(label, stem, node, is_bundled, directory, values, digest, note)


def _find_user_notebook(label: str, study: Settings) -> Path:
    for path in (study.directory / label, study.directory / f"{label}.ipynb"):
        if path.is_file():
            return path
    if label.removesuffix(".ipynb") == bundled.INTERACTIVE_NOTEBOOK:
        raise InputError(
            f"the notebook '{label}' is interactive, so a report cannot run it. Remove it from "
            "'notebooks', and call `vmperf.explore_study` in JupyterLab."
        )
    known = [
        *bundled.list_notebooks(),
        *sorted(path.name for path in study.directory.glob("*.ipynb")),
    ]
    raise InputError(f"there is no notebook '{label}'. {format_suggestion(label, known)}")


def _read_notebook(path: Path, label: str) -> nbformat.NotebookNode:
    content = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            node = nbformat.convert(nbformat.reader.reads(content.decode("utf-8-sig")), 4)
            cells = [_clear_cell(cell) for cell in node.cells if not parameters.is_injected(cell)]
            return nbformat.v4.new_notebook(cells=cells)
    except (ValueError, KeyError, TypeError, AttributeError, nbformat.ValidationError):
        raise InputError(f"{label} is not a notebook. Save it again from Jupyter.") from None


def _clear_cell(cell: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Return a copy of `cell` with its source, tags and attachments only."""
    cleared = getattr(nbformat.v4, f"new_{cell.cell_type}_cell")(cell.source)
    cleared.metadata.tags = list(cell.metadata.get("tags", []))
    if cell.get("attachments"):
        cleared.attachments = cell.attachments
    return cleared


def _get_relative_study_path(directory: Path, study: Settings) -> str:
    """The path is relative because the report's copy of the notebook contains it."""
    file = study.resolved_path
    target = file.parent if file.name == "study.yml" else file
    return Path(os.path.relpath(target, directory)).as_posix()
