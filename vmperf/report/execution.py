"""Execute notebooks in a running kernel, and describe a failure in one message."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.parameterize import parameterize_notebook

from vmperf.errors import InputError
from vmperf.formats.markup.sanitizing import sanitize_line
from vmperf.report.encoding import from_filesystem_name
from vmperf.report.kernel import Kernel
from vmperf.report.notebooks import Notebook
from vmperf.report.parameters import is_injected

_ANSI_COLOR = re.compile(r"\x1b\[[\d;]*m")
_MAX_CAUSE_LENGTH = 1000
_OUTPUT_TIMEOUT_SECONDS = 600  # from a cell's end to its last output, which can lag under load


def execute_notebook(notebook: Notebook, kernel: Kernel) -> NotebookNode:
    """Return the notebook with its outputs. Raises InputError at the first cell that fails."""
    node = nbformat.from_dict(notebook.node | {"metadata": {"papermill": {}}})
    node = parameterize_notebook(
        node, notebook.parameters, kernel_name="python3", language="python"
    )
    if failure := kernel.run_coroutine(_execute_cells(node, kernel)):
        index, cause = failure
        # Cells are numbered as in the user's file, which has no injected cell.
        number = sum(not is_injected(cell) for cell in node.cells[: index + 1])
        first_line = sanitize_line(node.cells[index].source.strip().partition("\n")[0])[:60]
        raise InputError(f"notebook {notebook.label}, cell {number} (`{first_line}`): {cause}")
    return node


def call_in_kernel(kernel: Kernel, function: str, *arguments: str | bool | Path) -> None:
    """Call a function of `kernel_session` in the kernel, without binding a name there."""
    module = "__import__('importlib').import_module('vmperf.report.kernel_session')"
    values = [from_filesystem_name(x) if isinstance(x, Path) else x for x in arguments]
    cell = nbformat.v4.new_code_cell(f"{module}.{function}(*{values!a})")
    node = nbformat.v4.new_notebook(cells=[cell])
    if failure := kernel.run_coroutine(_execute_cells(node, kernel, store_history=False)):
        raise InputError(failure[1])


async def _execute_cells(
    node: NotebookNode, kernel: Kernel, store_history: bool = True
) -> tuple[int, str] | None:
    """Return the index of the first cell that fails and the cause, or None."""
    replies: dict[int, Mapping[str, Any]] = {}
    client = NotebookClient(
        node,
        km=kernel.manager,
        allow_errors=True,
        record_timing=False,
        iopub_timeout=_OUTPUT_TIMEOUT_SECONDS,
        raise_on_iopub_timeout=True,
        on_cell_executed=lambda cell, cell_index, execute_reply: replies.update(
            {cell_index: execute_reply["content"]}
        ),
    )
    client.kc = await kernel.connect()
    for index, cell in enumerate(node.cells):
        try:
            await client.async_execute_cell(cell, index, store_history=store_history)
        except DeadKernelError:
            return index, "the kernel died. It may have run out of memory."
        # A display error is only among the outputs; an unknown magic is only in the reply.
        errors = [output for output in cell.get("outputs", []) if output.output_type == "error"]
        if index in replies and replies[index]["status"] != "ok":
            errors.append(replies[index])
        if errors:
            return index, _format_cell_error(errors[0])
    return None


def _format_cell_error(error: Mapping[str, Any]) -> str:
    name = error.get("ename", "Aborted")
    if name == "SystemExit":
        return "it called exit(), so the cells after it did not run."
    message = sanitize_line(_ANSI_COLOR.sub("", error.get("evalue", "")))[:_MAX_CAUSE_LENGTH]
    return message if name in ("InputError", "NoResultsError") else f"{name}: {message}"
