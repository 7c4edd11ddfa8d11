"""Remove times, paths and random ids from an executed notebook, to make it reproducible."""

import copy
import re
from itertools import groupby

import nbformat
from nbformat import NotebookNode

from vmperf.formats.blocks import METADATA_KEY
from vmperf.report.encoding import encode_text

_MEMORY_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=[>;,])")
_STYLER_TABLE = re.compile(r'<table id="(T_[0-9a-f]{5})(?![0-9a-z])"')
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def normalize_notebook(notebook: NotebookNode) -> None:
    """Replace the metadata, cell ids and execution counts of `notebook` by fixed ones."""
    notebook.metadata = nbformat.from_dict(_METADATA)
    execution_count = 0
    for number, cell in enumerate(notebook.cells, 1):
        cell.id = f"cell-{number}"
        cell.metadata = NotebookNode(tags=cell.metadata.tags) if cell.metadata.get("tags") else {}
        if cell.cell_type != "code":
            continue
        if cell.execution_count is not None:
            cell.execution_count = execution_count = execution_count + 1
        cell.outputs = _merge_streams(cell.outputs)
        for index, output in enumerate(cell.outputs):
            if "execution_count" in output:
                output.execution_count = execution_count
            if "data" in output and METADATA_KEY not in output.metadata:
                _normalize_data(output.data, f"T_{number}_{index}")


def serialize_notebook(notebook: NotebookNode) -> bytes:
    """Return the .ipynb file, without the block metadata that only the pages need."""
    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("metadata", {}).pop(METADATA_KEY, None)
    return encode_text(nbformat.v4.writes(notebook) + "\n")


def _merge_streams(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Join stdout's chunks, whose sizes depend on timing. Drop stderr, which contains paths."""
    merged: list[NotebookNode] = []
    kept = (output for output in outputs if output.get("name") != "stderr")
    for is_stream, group in groupby(kept, lambda output: output.output_type == "stream"):
        if is_stream:
            text = _MEMORY_ADDRESS.sub("", "".join(output.text for output in group))
            merged.append(NotebookNode(output_type="stream", name="stdout", text=text))
        else:
            merged += group
    return merged


def _normalize_data(data: NotebookNode, table_id: str) -> None:
    data.pop("application/vnd.jupyter.widget-view+json", None)
    if "text/plain" in data:
        data["text/plain"] = _MEMORY_ADDRESS.sub("", data["text/plain"])
    if match := _STYLER_TABLE.search(data.get("text/html", "")):
        data["text/html"] = data["text/html"].replace(match[1], table_id)
