"""Read study.yml with labels as typed: plain YAML turns `off` into False, `3.10` into 3.1."""

import re
from pathlib import Path
from typing import Any

import yaml

from vmperf.core import limits
from vmperf.errors import InputError

_ROUND_TRIP_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d*[1-9])?")


def read_keys(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > limits.MAX_STUDY_FILE_BYTES:
            raise InputError(f"larger than the limit of {limits.MAX_STUDY_FILE_BYTES:,} bytes.")
        root = yaml.compose(path.read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"line {line} is not valid YAML: {error.problem}. Indent with spaces, and put quotes "
            "around text that has a colon or starts with {, * or %."
        ) from None
    except yaml.YAMLError:
        raise InputError("not readable text. Save it as UTF-8.") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError("expected lines of the form `key: value`, such as `factor: platform`.")
    return _convert_node(root, typed=False, depth=0)


def _convert_node(node: yaml.Node, typed: bool, depth: int) -> Any:
    """Everything is text but notebook parameters, which may be numbers and flags."""
    if depth > 8:
        raise InputError(f"line {node.start_mark.line + 1} is nested too deeply.")
    if isinstance(node, yaml.SequenceNode):
        return [_convert_node(item, typed, depth + 1) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        pairs: dict[str, Any] = {}
        for key, item in node.value:
            name = str(key.value)
            if name in pairs:
                raise InputError(f"line {key.start_mark.line + 1} gives '{name}' a second time.")
            is_parameters = depth == 0 and name.lower() == "parameters"
            pairs[name] = _convert_node(item, typed or is_parameters, depth + 1)
        return pairs
    quoted = isinstance(node, yaml.ScalarNode) and node.style
    if not quoted and node.value in ("", "~"):
        return None
    if quoted or not typed:
        return node.value
    if _ROUND_TRIP_NUMBER.fullmatch(node.value):
        return float(node.value) if "." in node.value else int(node.value)
    return {"true": True, "false": False, "null": None}.get(node.value.lower(), node.value)
