"""Recognise the notebooks that `vmperf init --example` copied in release 0.1.

They import `vmperf.pages`, which does not exist, so the bundled notebook runs in their place.
"""

import ast
import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from nbformat import NotebookNode

from vmperf.errors import InputError
from vmperf.report.parameters import is_parameters_cell, parse_cell

# `hash_cells` of every cell but the parameters cell.
_NAMES_BY_DIGEST = {
    "6346630dc8c2f4afce7369b9cd4a27b782674780d95229d6eac5dee6cb4296d1": "activity",
    "818bd1cdd68edc154be898af95657d1d8df8f31f9151410bdc50c2687b9b9db2": "apicv",
    "b05a6a2a49cb6e6b04d0613724a796332a6c87a22e3f322a54c4ea8cb062e6d3": "load_test",
    "681f5c011c121e7a8a8bc7351f5b27916f82a84d2284e0defbdcc6348880c42f": "overhead",
    "a59e9f367e71c4c312e2bcdf7eae5c9ed48db0b295f8051b4f71ae32068ca145": "significance",
    "e7e50813c043462ddf44d769657523ccde2efa0dde623bf082b520ef9f3058fc": "tuning",
}
_PAGES_IMPORT = re.compile(
    r"^\s*((from|import) vmperf\.pages\b|from vmperf import .*\bpages\b)", re.MULTILINE
)


class OldCopy(NamedTuple):
    name: str  # of the bundled notebook
    parameters: dict[str, Any]  # those that the user set in its parameters cell

    def format_note(self, label: str) -> str:
        return (
            f"{label} is a copy of the notebook {self.name} of vmperf 0.1, so the current one ran "
            f"in its place. To remove this note, list {self.name} under 'notebooks' in study.yml."
        )


def hash_cells(cells: Iterable[NotebookNode]) -> str:
    """Return the SHA-256 of the cells' types and sources. Outputs and metadata do not count."""
    content = json.dumps([[cell.cell_type, cell.source] for cell in cells])
    return hashlib.sha256(content.encode()).hexdigest()


def identify_old_copy(notebook: NotebookNode) -> OldCopy | None:
    """Return what `notebook` is a copy of, or None if it does not import `vmperf.pages`.

    Raises InputError if it does, and more than its parameter values was edited.
    """
    code = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    if not any(map(_PAGES_IMPORT.search, code)):
        return None
    # Jupyter appends an empty cell when the last one is run.
    cells = [cell for cell in notebook.cells if cell.source.strip()]
    name = _NAMES_BY_DIGEST.get(hash_cells(c for c in cells if not is_parameters_cell(c)))
    values = _read_literal_assignments(filter(is_parameters_cell, cells))
    if name is None or values is None:
        raise InputError(
            "it is an edited copy of a notebook of vmperf 0.1, and imports vmperf.pages, which was "
            "removed. Get the current notebook with `vmperf init NEW_DIRECTORY --example NAME` and "
            "repeat your edits in it, or list the bundled notebook's name under 'notebooks'."
        )
    return OldCopy(name, {key: x for key, x in values.items() if key != "study" and x is not None})


def _read_literal_assignments(cells: Iterable[NotebookNode]) -> dict[str, Any] | None:
    """Return the assigned values, or None if a statement is not `name = literal`."""
    values = {}
    for statement in (statement for cell in cells for statement in parse_cell(cell).body):
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                try:
                    values[name] = ast.literal_eval(value)
                except (ValueError, TypeError):
                    return None
            case _:
                return None
    return values
