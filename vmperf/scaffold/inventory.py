"""Sort the files of a directory into results, failed runs and others."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import pandas as pd

from vmperf.config.inference import tokens
from vmperf.config.inference.layout import ResultFile
from vmperf.config.inference.signatures import SignatureIndex
from vmperf.config.patterns import COUNTER_LABELS, list_paths
from vmperf.config.settings import Settings
from vmperf.core.labels import NON_LABEL_COLUMNS
from vmperf.errors import InputError
from vmperf.readers.dispatch import TOOLS, read_source
from vmperf.readers.source import Source
from vmperf.readers.tool import CodedColumn, ColumnMapping
from vmperf.study.coverage import open_candidate


@dataclass
class Inventory:
    """Each kind of file is a tool's output, or the tables that have the same columns."""

    paths: list[str]
    files: list[ResultFile] = field(default_factory=list)  # failed runs included
    tools: dict[Hashable, str] = field(default_factory=dict)  # by kind
    columns: set[str] = field(default_factory=set)  # of all measurements
    table_labels: dict[Hashable, dict[str, dict[str, None]]] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)  # text files that no reader detects
    errors: dict[str, str] = field(default_factory=dict)  # by path, of files that are refused


def take_inventory(settings: Settings) -> Inventory:
    """Read every file in the study's directory. A file that cannot be read is only recorded."""
    inventory = Inventory([x for x in list_paths(settings.directory) if not x.endswith("/")])
    directories = {path.rpartition("/")[0] + "/" for path in inventory.paths}
    undetected = {}
    for path in inventory.paths:
        parent = tokens.BACKUP_DIRECTORY.sub("", path.rpartition("/")[0] + "/")
        is_archived = tokens.BACKUP_DIRECTORY.search(path) and parent in directories
        if is_archived or tokens.BACKUP_SUFFIX.search(path):
            continue
        source = open_candidate(settings, path)
        if source and not _add_results(inventory, source):
            undetected[path] = (not source.data.strip(), bool(source.text))
    good_files = [file for file in inventory.files if not file.is_failed]
    index = SignatureIndex(good_files if undetected else ())
    for path, (is_empty, is_text) in undetected.items():
        file = ResultFile(path, None, is_failed=True)
        if (kind := index.find_kind(file, is_strict=not is_empty)) is not None:
            inventory.files.append(file._replace(kind=kind))
            inventory.errors.pop(path, None)
        elif is_text and not is_empty and path not in inventory.errors:
            inventory.unknown.append(path)
    return inventory


def _add_results(inventory: Inventory, source: Source) -> bool:
    """Add `source` if it is a tool's output or a usable table, and return whether it is."""
    try:
        results = read_source(source)
    except InputError as error:
        inventory.errors[source.name] = str(error)
        return True
    failed_tools = [TOOLS[x.labels["tool"]] for x in source.diagnostics if "tool" in x.labels]
    tools = [TOOLS[name] for name in results] or [x for x in failed_tools if not x.is_generic]
    if not tools:
        if failed_tools:
            inventory.errors[source.name] = f"{source.name}: {source.diagnostics[-1].message}"
        return False
    tool, columns = tools[0], results.get(tools[0].name, {})
    kind: Hashable = tool.name
    if tool.is_generic:
        kind = (tool.name, frozenset(columns), frozenset(_get_distinct_values(columns, "metric")))
        labels = inventory.table_labels.setdefault(kind, defaultdict(dict))
        for name in (x for x in columns if x not in (*NON_LABEL_COLUMNS, *COUNTER_LABELS)):
            labels[name] |= _get_distinct_values(columns, name)
    inventory.tools[kind] = tool.name
    inventory.columns.update(*results.values())
    content_hash = source.compute_sha256()
    inventory.files.append(
        ResultFile(source.name, kind, (), not results, "run" in columns, content_hash)
    )
    return True


def _get_distinct_values(columns: ColumnMapping, name: str) -> dict[str, None]:
    column = columns[name]
    values = column.labels if isinstance(column, CodedColumn) else column
    return dict.fromkeys(str(value) for value in dict.fromkeys(values) if pd.notna(value))
