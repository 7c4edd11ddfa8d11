"""A gate's decision as blocks and as JUnit XML, for any frame with a column `gate`."""

from collections.abc import Sequence
from typing import Protocol
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from vmperf.core.labels import format_labels
from vmperf.core.schema import FrameSchema
from vmperf.errors import InputError
from vmperf.formats import numbers
from vmperf.formats.blocks import Block, Heading, Notes
from vmperf.formats.labels import normalize_frame
from vmperf.formats.markup.sanitizing import sanitize_line
from vmperf.formats.numbers import Row

_OUTCOMES = {0: "pass", 1: "fail", 3: "undecided"}
# CI systems show a skipped case as green, so an undecided row is an error.
_RESULT_TAGS = {"fail": "failure", "undecided": "error"}


class Decision(Protocol):
    """The exit status (0, 1 or 3), a sentence, its reasons, and the overhead limit in %."""

    @property
    def status(self) -> int: ...
    @property
    def summary(self) -> str: ...
    @property
    def reasons(self) -> Sequence[str]: ...
    @property
    def limit(self) -> float: ...


def build_decision_blocks(decision: Decision, max_reasons: int | None = None) -> list[Block]:
    """Return a heading with the outcome and the summary, and the list of reasons."""
    reasons = list(decision.reasons[:max_reasons])
    if remainder := len(decision.reasons) - len(reasons):
        reasons.append(f"and {remainder:,} more")
    return [Heading(f"{_OUTCOMES[decision.status].upper()}: {decision.summary}"), Notes(reasons)]


def format_junit(frame: pd.DataFrame, decision: Decision | None, name: str | None = None) -> str:
    """Return a test suite with a case per gated row.

    If no row has the decision's outcome, a further case has it, so that the suite cannot pass.
    """
    if decision is None or "gate" not in frame:
        raise InputError(
            "The format 'junit' needs a gate: pass --max-overhead, or `decision` and a frame with "
            "the column 'gate'."
        )
    frame, schema = normalize_frame(frame)
    suite = Element("testsuite")
    suite.set(
        "name", sanitize_line(name or "vmperf") + numbers.format_origin_suffix({schema.origin})
    )
    properties = SubElement(suite, "properties")
    settings = {x: getattr(schema, x) for x in ("origin", "confidence", "margin", "correction")}
    for key, value in (settings | {"limit": decision.limit, "status": decision.status}).items():
        SubElement(properties, "property", name=key, value=str(value))
    for row in frame[frame["gate"] != ""].to_dict("records"):
        details = _describe_result(row, schema, decision.limit)
        _add_case(suite, str(row["metric"]), _name_case(row, schema), row["gate"], details)
    outcome = _OUTCOMES[decision.status]
    explanation = [decision.summary, *decision.reasons]
    if decision.status and not (frame["gate"] == outcome).any():
        _add_case(suite, "gate", "decision", outcome, explanation)
    SubElement(suite, "system-out").text = _join_lines(
        [*explanation, schema.origin_notice, *schema.notes]
    )
    root = Element("testsuites")
    root.append(suite)
    for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
        for element in (root, suite):
            element.set(attribute, str(len(suite.findall(f".//{tag}"))))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _name_case(row: Row, schema: FrameSchema) -> str:
    """Return a name without titles or results, since CI systems track a case by its name."""
    level = f"{row['level']} against {row['baseline']}" if row["baseline"] != "" else row["level"]
    labels = {name: row[name] for name in ("tool", *schema.conditions) if name in row}
    return ", ".join(filter(None, [str(row["metric"]), str(level), format_labels(labels)]))


def _describe_result(row: Row, schema: FrameSchema, limit: float) -> list[str]:
    amounts = {
        "overhead": "overhead" in row and numbers.format_overhead(row),
        schema.quantity: "change_unit" in row and numbers.format_change(row),
        "verdict": row["verdict"],
        "limit": f"{limit:g}%",
    }
    summary = ", ".join(f"{name} {text}" for name, text in amounts.items() if text)
    return [summary, row.get("note", "")]


def _add_case(suite: Element, group: str, name: str, outcome: str, lines: list[str]) -> None:
    case = SubElement(suite, "testcase", classname=sanitize_line(group), name=sanitize_line(name))
    if outcome == "pass":
        SubElement(case, "system-out").text = _join_lines(lines)
    else:
        result = SubElement(case, _RESULT_TAGS[outcome], type=outcome)
        result.set("message", sanitize_line(lines[0]))
        result.text = _join_lines(lines)


def _join_lines(lines: list[str]) -> str:
    return "\n".join(sanitize_line(line) for line in lines if line)
