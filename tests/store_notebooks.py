"""`make notebooks`: store the outputs that nbval compares, and redraw the README's figure."""

import sys

import nbformat
from nbclient import NotebookClient

import vmperf
from tests.support import ROOT
from vmperf.config import bundled

for name, path in bundled.list_notebooks().items():
    if sys.argv[1:] and name not in sys.argv[1:]:
        continue
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook, record_timing=False, resources={"metadata": {"path": path.parent}}
    ).execute()
    notebook.metadata.language_info = {"name": "python"}
    nbformat.write(notebook, path)
    print(f"stored {name}")

if not sys.argv[1:]:
    figure = vmperf.plot.changes(vmperf.load("response-time").compare(), overhead=True)
    figure.savefig(ROOT / "docs" / "overhead.png", dpi=100, metadata={"Software": None})
