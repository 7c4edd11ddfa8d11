"""Read and validate notebook parameters, which papermill ignores silently if they are unused."""

import ast
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from nbformat import NotebookNode

from vmperf.config.settings import Settings
from vmperf.errors import InputError

_MAGIC = re.compile(r"^(\s*)[%!].*", re.MULTILINE)
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def is_injected(cell: NotebookNode) -> bool:
    return "injected-parameters" in cell.metadata.get("tags", [])


def read_defaults(notebook: NotebookNode) -> dict[str, Any]:
    """Return the default of each name in the parameters cell: None unless it is a literal."""
    cells = [cell for cell in notebook.cells if is_parameters_cell(cell)]
    if len(cells) > 1:
        raise InputError("several cells are tagged 'parameters'. Merge them into one.")
    return {
        name: _evaluate_literal(value)
        for cell in cells
        for name, value in _iterate_assignments(cell)
    }


def convert_parameters(study: Settings, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return the study's parameters that are in `defaults`, converted to the default's type."""
    return {
        name: _convert_like_default(defaults[name], value, name)
        for name, value in study.parameters.items()
        if name in defaults
    }


def validate_parameter_use(notebook: NotebookNode, names: Mapping[str, Any]) -> None:
    """Raise InputError if the notebook would use a default in place of an injected value."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in filter(is_parameters_cell, code):
        for node in ast.walk(parse_cell(cell)):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in names:
                raise InputError(
                    f"its parameters cell uses '{node.id}' before vmperf can set it. "
                    f"Move line {node.lineno} to the next cell."
                )
    for cell in (cell for cell in code if not is_parameters_cell(cell)):
        if any(
            name == "study" and _evaluate_literal(value)
            for name, value in _iterate_assignments(cell)
        ):
            raise InputError(
                "it sets 'study' outside its parameters cell, which would undo vmperf's choice. "
                "Set it only in one cell, and give that cell the tag 'parameters'."
            )


def is_parameters_cell(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and "parameters" in cell.metadata.get("tags", [])


def parse_cell(cell: NotebookNode) -> ast.Module:
    for source in (cell.source, _MAGIC.sub(r"\1pass", cell.source)):
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError) as error:
            cause = error
    if is_parameters_cell(cell):
        raise InputError(f"its parameters cell is not valid Python: {cause}.")
    return ast.Module([], [])  # the kernel reports the syntax error


def _iterate_assignments(cell: NotebookNode) -> Iterator[tuple[str, ast.expr | None]]:
    for statement in parse_cell(cell).body:
        if isinstance(statement, ast.AnnAssign):
            yield from _unpack_assignment(statement.target, statement.value)
        elif isinstance(statement, ast.Assign):
            for target in statement.targets:
                yield from _unpack_assignment(target, statement.value)


def _unpack_assignment(
    target: ast.expr, value: ast.expr | None
) -> Iterator[tuple[str, ast.expr | None]]:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        for pair in zip(target.elts, value.elts, strict=False):
            yield from _unpack_assignment(*pair)


def _evaluate_literal(value: ast.expr | None) -> Any:
    try:
        return value and ast.literal_eval(value)
    except (ValueError, TypeError):
        return None


def _convert_like_default(default: Any, value: Any, name: str) -> Any:
    if isinstance(default, list | tuple) and default and isinstance(value, list):
        is_homogeneous = len({type(each) for each in default}) == 1
        return (
            [_convert_like_default(default[0], each, name) for each in value]
            if is_homogeneous
            else value
        )
    if not isinstance(value, str) or not isinstance(default, int | float):
        return value
    if isinstance(default, bool):
        if value.lower() in _FLAGS:
            return _FLAGS[value.lower()]
        raise InputError(f"the parameter '{name}' must be true or false, not '{value}'.")
    if re.fullmatch(r"[-+]?\d+", value):
        return type(default)(value)
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value) and math.isfinite(
        float(value)
    ):
        return float(value)
    raise InputError(f"the parameter '{name}' must be a number, not '{value}'.")
