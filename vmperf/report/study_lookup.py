"""Let a notebook that was taken from a report find its study, without storing a machine's path."""

import glob
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import vmperf
from vmperf.config import bundled
from vmperf.errors import InputError
from vmperf.report.encoding import from_filesystem_name, to_filesystem_name
from vmperf.report.provenance import compute_fingerprint

if TYPE_CHECKING:
    from nbformat import NotebookNode

    from vmperf.config.settings import Settings

_MAX_PARENT_DIRECTORIES = 3
_STUDY_ASSIGNMENT = re.compile(r'^study = "[^\n]*?" *(#.*)?$\n?', re.MULTILINE)
_STUDY_PARAMETER = "study = None  # path of the study; None searches for the report's own"


def find_study(study_file: str, fingerprint: str) -> str:
    """Return the path of the study that a report was made from. Notebooks in reports call this.

    Parameters
    ----------
    study_file
        The end of the study file's path, such as ``kvm/study.yml``. It is looked for in the working
        directory and three parents, in their subdirectories, and among the bundled studies.
    fingerprint
        The fingerprint of the report's inputs. A study with other inputs is not returned.

    Examples
    --------
    >>> find_study("kvm/study.yml", "0123456789abcdef")
    Traceback (most recent call last):
    vmperf.errors.InputError: Found no kvm/study.yml with the report's input files. Set the \
parameter 'study' to the path of the study directory.
    """
    pattern = glob.escape(to_filesystem_name(study_file))
    roots = [Path.cwd(), *Path.cwd().parents[:_MAX_PARENT_DIRECTORIES]]
    roots += {directory.parent for directory in bundled.list_studies().values()}
    for root in roots:
        for name in glob.glob(pattern, root_dir=root) + glob.glob(f"*/{pattern}", root_dir=root):
            path = root / name
            with suppress(InputError):
                if compute_fingerprint(vmperf.load(path).inputs) == fingerprint:
                    return str(path.parent if path.name == "study.yml" else path)
    raise InputError(
        f"Found no {study_file} with the report's input files. "
        "Set the parameter 'study' to the path of the study directory."
    )


def insert_study_lookup(notebook: "NotebookNode", study: "Settings", fingerprint: str) -> None:
    """Replace the executed notebook's relative `study` path by a call of `find_study`.

    The call has its own cell, since papermill replaces the injected cell when given parameters.
    """
    from nbformat.v4 import new_code_cell

    cells = notebook.cells
    index = next(
        i for i, cell in enumerate(cells) if "injected-parameters" in cell.metadata.get("tags", ())
    )
    cells[index].source = _STUDY_ASSIGNMENT.sub("", cells[index].source)
    if not any(re.search(r"\bstudy\b", c.source) for c in cells if c.cell_type == "code"):
        return
    path = Path(study.path or "")
    study_file = f"{study.name}/{path.name}" if path.stem == "study" else path.name
    source = (
        "from vmperf.report import find_study\n\n"
        f"study = study or find_study({from_filesystem_name(study_file)!r}, {fingerprint!r})"
    )
    cells.insert(index + 1, new_code_cell(source))
    if index == 0:  # papermill injects at the top if there is no parameters cell
        cells.insert(0, new_code_cell(_STUDY_PARAMETER, metadata={"tags": ["parameters"]}))
    else:
        other_lines = _STUDY_ASSIGNMENT.sub("", cells[index - 1].source)
        cells[index - 1].source = f"{other_lines.rstrip()}\n{_STUDY_PARAMETER}".lstrip("\n")
