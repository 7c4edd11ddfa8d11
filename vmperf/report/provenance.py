"""provenance.json: the inputs of a report, and the files that it consists of, with their hashes."""

import hashlib
import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import vmperf
from vmperf.errors import format_list
from vmperf.report.encoding import encode_text, to_filesystem_name

FILE_NAME = "provenance.json"
FORMAT_VERSION = 1  # rises when a key changes its meaning; keys may be added
INDEX_FILE = "index.html"
GENERATOR_TAG = '<meta name="generator" content="vmperf">'
STAGING_PREFIX = ".vmperf-"

_LIBRARIES = ["pandas", "numpy", "scipy", "matplotlib", "papermill", "ipykernel", "openpyxl"]
_OUTPUT_NAME = re.compile(r"(figures/)?[^./\\:][^/\\:]*")

Record = dict[str, Any]


def get_versions() -> dict[str, str]:
    from importlib.metadata import version

    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"vmperf": vmperf.__version__, "Python": python} | {n: version(n) for n in _LIBRARIES}


def compute_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def matches_hash(content: bytes, expected_hash: str) -> bool:
    """Return True if `content` has `expected_hash`, also after git converted its LF to CRLF."""
    return compute_hash(content) == expected_hash or (
        compute_hash(content.replace(b"\r\n", b"\n")) == expected_hash
    )


def compute_fingerprint(inputs: Mapping[str, str]) -> str:
    """Return 16 digits of the hash of `sha256sum`'s output for `inputs`, sorted by name."""
    listing = "".join(f"{digest}  {name}\n" for name, digest in sorted(inputs.items()))
    return compute_hash(encode_text(listing))[:16]


def serialize_record(record: Record) -> bytes:
    return encode_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n")


def add_record(files: Mapping[str, bytes], record: Record) -> dict[str, bytes]:
    """Return `files` with provenance.json: `record`, and the name and hash of each file."""
    hashes = {name: compute_hash(files[name]) for name in sorted(files)}
    return {**files, FILE_NAME: serialize_record(record | {"files": [*hashes], "outputs": hashes})}


def has_output_hashes(record: Record) -> bool:
    """Return False for a report of release 0.1, which has no hashes and no diagnostics."""
    return "outputs" in record


def read_record(report: Path) -> Record | None:
    """Return the record in the directory `report`, or None if it has no valid one."""
    try:
        record = json.loads((report / FILE_NAME).read_bytes())
    except (OSError, ValueError):
        return None
    match record:
        case {
            "generator": "vmperf",
            "format": int(),
            "study": str(),
            "notebooks": list(),
            "settings": {"title": str()},
            "inputs": dict(),
            "files": list(files),
        } if isinstance(record.get("outputs", {}), dict) and all(
            isinstance(name, str) and _OUTPUT_NAME.fullmatch(name) for name in files
        ):
            return dict(record)
    return None


def read_outputs(report: Path, record: Record) -> tuple[dict[str, bytes], list[str]]:
    """Return the content of the files that `record` lists, and a line per integrity error."""
    paths = {name: report / to_filesystem_name(name) for name in record["files"]}
    files = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    errors = []
    if missing := [name for name in paths if name not in files]:
        errors.append(f"missing from the report: {format_list(missing, 10)}")
    if has_output_hashes(record):
        hashes = record["outputs"]
        if modified := [n for n in files if not matches_hash(files[n], hashes.get(n, ""))]:
            errors.append(f"SHA-256 differs from {FILE_NAME}: {format_list(modified, 10)}")
    elif any(report.glob(f"{STAGING_PREFIX}*/old-*")):
        errors.append("an interrupted run of release 0.1 replaced only some of the files")
    return files, errors
