"""Keep index.html verifiable: its last line has its own hash, and that of the reports it lists."""

import re
from collections.abc import Mapping
from pathlib import Path

from vmperf.report import provenance
from vmperf.report.encoding import from_filesystem_name
from vmperf.report.provenance import INDEX_FILE, Record

_TRAILER = re.compile(rb"(.*)<!-- vmperf sha256 content=(\w+) reports=(\w+) -->\s*", re.DOTALL)


def build_index(output_directory: Path) -> bytes:
    """Return index.html for the reports that are in `output_directory`."""
    from vmperf.report.pages import render_index  # slow to import, and --check does not need it

    records = _read_records(output_directory)
    content = render_index(records)
    hashes = f"content={provenance.compute_hash(content)} reports={_hash_records(records)}"
    return content + f"<!-- vmperf sha256 {hashes} -->\n".encode()


def verify_index(output_directory: Path) -> list[str]:
    """Return a line if index.html is missing, was modified, or was built from other reports."""
    path = output_directory / INDEX_FILE
    if not path.is_file():
        return [f"missing from the report: ../{INDEX_FILE}"]
    records = _read_records(output_directory)
    if match := _TRAILER.fullmatch(path.read_bytes()):
        if not provenance.matches_hash(match[1], match[2].decode()):
            return [f"../{INDEX_FILE} differs from its recorded SHA-256"]
        is_current = match[3].decode() == _hash_records(records)
    else:
        is_current = not any(map(provenance.has_output_hashes, records.values()))
    return [] if is_current else [f"../{INDEX_FILE} was not built from the reports beside it"]


def _read_records(output_directory: Path) -> dict[str, Record]:
    paths = sorted((from_filesystem_name(p.name, "replace"), p) for p in output_directory.iterdir())
    return {name: record for name, path in paths if (record := provenance.read_record(path))}


def _hash_records(records: Mapping[str, Record]) -> str:
    return provenance.compute_hash(provenance.serialize_record(dict(records)))
