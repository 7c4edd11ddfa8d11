"""The registry of tools, and the choice of readers for one file."""

import pkgutil
import re
from collections.abc import Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path

from vmperf.core.diagnostics import FAILED_RUN
from vmperf.errors import InputError, NoResultsError
from vmperf.readers import extract
from vmperf.readers.logs import SHELL_ERROR
from vmperf.readers.prefixes import SAME_START, SAMPLE_CHARACTERS, find_line_prefixes
from vmperf.readers.source import Source
from vmperf.readers.tool import ColumnsByTool, Tool

UNKNOWN_FILE = "unknown_file"
EMPTY_FILE_MESSAGE = "the file is empty."
_EMBEDDED_TABLE = "embedded_table"

_MODULES = [
    import_module(f"{__package__}.{module.name}")
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
]
# A module or package in this directory registers itself by defining TOOL.
TOOLS: dict[str, Tool] = {each.TOOL.name: each.TOOL for each in _MODULES if hasattr(each, "TOOL")}

ToolsByLayout = dict[bytes, list[Tool]]
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_MAX_LAYOUT_BYTES = 4096
_MAX_LAYOUTS = 256
_MAX_TABLE_CANDIDATES = 3
_SIGNATURE_CHARACTERS = 2**11
_SIGNATURES = [(*tool.signature, tool) for tool in TOOLS.values() if tool.signature]
_MAX_SHELL_ERRORS = 1000
_SHELL_ERROR_WORDS = ("Killed", "Segmentation fault", "Aborted", "ssh: ", "command not found")
# Two consecutive lines, each with a numeric cell after the delimiter.
_TABLE_ROWS = (
    r"{0} *+-?\d[\d.]*+ *+(?:{0}.{{0,300}}+)?\n.{{0,300}}?{0} *+-?\d[\d.]*+ *+(?={0}|\n|\Z).*"
)


def detect_tools(source: Source) -> list[Tool]:
    """Return the tools whose output `source` holds: a log can hold several."""
    tools = [tool for tool in TOOLS.values() if not tool.is_generic and tool.detect_format(source)]
    if tools:
        return tools
    # Much tool output would pass for a table, so generic readers get only what no other detects.
    # What the user declares in `extract` precedes inference.
    for tool in (extract.TOOL, *TOOLS.values()):
        if tool.is_generic and tool.detect_format(source):
            return [tool]
    return []


def read_source(source: Source, tools_by_layout: ToolsByLayout | None = None) -> ColumnsByTool:
    """Return each tool's columns. If there are none, `source.diagnostics` has the cause.

    `tools_by_layout` starts empty, and is shared by the files that are read together. With it,
    small files that differ only in their digits, as repeated runs do, are scanned once.
    """
    if SAME_START.match(source.head) and (prefixes := find_line_prefixes(source.text)):
        source = _remove_line_prefix(source, prefixes)
    is_small = source.head and len(source.data) <= _MAX_LAYOUT_BYTES
    layout = source.data.translate(_DIGITS_TO_ZERO) if is_small else b""
    results: ColumnsByTool = {}
    if tools_by_layout and (tools := tools_by_layout.get(layout)):
        for tool in tools:
            results |= _run_reader(tool, source)
        return results
    if not source.data or (source.head.isspace() and source.text.isspace()):
        source.report_failed_run(EMPTY_FILE_MESSAGE)
        return {}
    tool_name = source.options.tool
    first_tool = None if tool_name else _match_signature(source.head)
    if first_tool and first_tool.detect_format(source):
        results = _run_reader(first_tool, source)
        if source.is_consumed:  # other tools' scans would cost more than the reading did
            return results
    else:
        first_tool = None
    tools = [TOOLS[tool_name.lower()]] if tool_name else detect_tools(source)
    for tool in tools:
        if tool is not first_tool:
            results |= _run_reader(tool, source)
    _report_shell_errors(source, tools, results)
    if not tools and not source.diagnostics:
        source.report(UNKNOWN_FILE, "info", _describe_unknown_file(source))
    elif results:
        _report_embedded_table(source, tools)
    if (
        tools_by_layout is not None
        and len(tools_by_layout) < _MAX_LAYOUTS
        and layout
        and results
        and not first_tool
        # A generic reader may depend on the digits, through the user's patterns.
        and not any(TOOLS[name].is_generic for name in results)
        and not any(x.code in (FAILED_RUN, _EMBEDDED_TABLE) for x in source.diagnostics)
    ):
        tools_by_layout[layout] = tools
    return results


def _report_shell_errors(source: Source, tools: list[Tool], results: ColumnsByTool) -> None:
    """A run that could not start, or crashed, leaves only the shell's message."""
    text = source.text
    if source.diagnostics and any(each.code == FAILED_RUN for each in source.diagnostics):
        return
    # A recording is normally ended by a signal, and a table's cells are its own reader's.
    if any(tool.time_series or tool.is_generic for tool in tools) and extract.TOOL not in tools:
        return
    if any(word in text for word in _SHELL_ERROR_WORDS):
        labels = {"tool": next(iter(results))} if len(results) == 1 else {}
        for match in islice(SHELL_ERROR.finditer(text), _MAX_SHELL_ERRORS):
            message = f'a command failed. The file says: "{match[1]}"'
            source.report_failed_run(message, source.get_line_number(match.start()), **labels)


def _match_signature(text: str) -> Tool | None:
    for start, marker, tool in _SIGNATURES:
        if text.startswith(start) and text.find(marker, 0, _SIGNATURE_CHARACTERS) > 0:
            return tool
    return None


def _run_reader(tool: Tool, source: Source) -> ColumnsByTool:
    """Return the columns under the tool's name. If there are none, a failed run is reported."""
    diagnostics = source.diagnostics
    start = len(diagnostics)
    results: ColumnsByTool = {}
    try:
        columns = tool.read_results(source)
        if not len(columns["value"]):
            raise source.make_no_results_error(f"no {tool.name} results in it.")
        results[tool.name] = columns
    except NoResultsError as error:
        if not any(each.code == FAILED_RUN for each in diagnostics[start:]):
            # A format that a reader refuses, such as mpstat's, can still be declared in `extract`.
            if not tool.is_generic and extract.has_match(source):
                del diagnostics[start:]
                return _run_reader(extract.TOOL, source)
            source.report_failed_run(error.message, error.line)
    if len(diagnostics) > start:
        diagnostics[start:] = [each.add_labels({"tool": tool.name}) for each in diagnostics[start:]]
    return results


def _describe_unknown_file(source: Source) -> str:
    if not source.text:
        return "a binary file, not results."
    names = ", ".join(name for name, tool in TOOLS.items() if not tool.is_generic)
    return (
        f"unknown format: not the output of a known tool ({names}) or a table. "
        "To read it, declare `extract` in a study file."
    )


def _remove_line_prefix(source: Source, prefixes: list[re.Pattern[str]]) -> Source:
    """Return `source` without the prefix that reads best, or unchanged if that reads better.

    Only the readers can tell a logger's time stamp from one that starts each row of a recording.
    """
    sample = source.text[:SAMPLE_CHARACTERS]
    scores = {prefix: _score_text(source, prefix.sub("", sample)) for prefix in prefixes}
    best_prefix = max(reversed(prefixes), key=scores.__getitem__)
    if not any(scores[best_prefix]) or scores[best_prefix] < _score_text(source, sample):
        return source
    stripped = source.copy_with_text(best_prefix.sub("", source.text))
    stripped.diagnostics, stripped.facts = source.diagnostics, source.facts
    stripped.row_facts = source.row_facts
    return stripped


def _score_text(source: Source, text: str) -> tuple[bool, int]:
    """Return whether a specific tool detects `text`, and the number of values read from it."""
    trial = source.copy_with_text(text)
    # Patterns in `extract` are written for the file as it is.
    tools = [tool for tool in detect_tools(trial) if tool is not extract.TOOL]
    try:
        results = [columns for tool in tools for columns in _run_reader(tool, trial).values()]
    except InputError:
        results = []
    value_count = sum(len(columns["value"]) for columns in results)
    return any(not tool.is_generic for tool in tools), value_count


def _report_embedded_table(source: Source, tools: list[Tool]) -> None:
    text = source.text
    for delimiter in ",;|\t":
        if delimiter not in text:
            continue
        # JSON has no tables, and these tools' own formats are tables.
        if text[0] == "{" or any(x.is_generic or x.time_series or x.load_curve for x in tools):
            return
        for start, end in islice(_find_table_spans(text, delimiter), _MAX_TABLE_CANDIDATES):
            candidate_tools = detect_tools(Source(source.name, text[start:end].encode()))
            if any(tool.is_generic for tool in candidate_tools):
                message = "a table inside a tool's log is not read. Give it a file of its own."
                source.report(_EMBEDDED_TABLE, "warning", message, source.get_line_number(start))
                return


def _find_table_spans(text: str, delimiter: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each pair of delimited numeric rows, with the header above them."""
    for rows in re.finditer(_TABLE_ROWS.format(re.escape(delimiter)), text):
        start = text.rfind("\n", 0, rows.start()) + 1
        for _ in range(2):  # Markdown has a rule between the header and the rows
            previous_start = text.rfind("\n", 0, max(start - 1, 0)) + 1
            if delimiter in text[previous_start:start]:
                start = previous_start
        yield start, rows.end()
