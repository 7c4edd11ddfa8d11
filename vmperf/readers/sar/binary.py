"""Read binary sa files through the sadf that is installed."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from vmperf.readers.sar import sadf_rows
from vmperf.readers.sar.samples import Samples
from vmperf.readers.source import Source

MAGIC = (b"\x96\xd5", b"\xd5\x96")
_CONVERTIBLE_FORMATS = (0x2171, 0x2173)
_TIMEOUT_SECONDS = 600
_EXPORT_HINT = (
    "On the machine that wrote it, run: LC_ALL=C S_TIME_FORMAT=ISO sar -A -f FILE > FILE.txt"
)

# sadf prints 0 for the columns that a file is too old to have. From sysstat's CHANGES.
_FIRST_VERSIONS = {
    name: version
    for version, names in {
        (9, 1, 7): "kbactive kbinact blocked",
        (10, 1, 2): "%gnice kbdirty",
        (10, 1, 7): "%ifutil",
        (11, 1, 3): "kbanonpg kbslab kbkstack kbpgtbl kbvmused",
        (11, 5, 3): "kbavail",
        (12, 1, 1): "kbhugrsvd kbhugsurp",
        (12, 1, 2): "dtps bdscd/s dkB/s",
        (12, 6, 0): "blg_len",
        (12, 7, 8): "kbshmem",
    }.items()
    for name in names.split()
}


def parse_binary(samples: Samples) -> None:
    """Add the tables of `samples.source` to `samples`."""
    source = samples.source
    version = tuple(source.data[4:7])
    description = f"a binary file of sysstat {'.'.join(map(str, version))}"
    file_format = int.from_bytes(source.data[2:4], "little" if source.data[0] == 0x96 else "big")
    with tempfile.TemporaryDirectory() as directory:
        # A copy, since the file may have been compressed, and sadf reads only from files.
        path = Path(directory, "sa")
        path.write_bytes(source.data)
        export = _run_sadf(source, "-d", path, "--", "-A")
        if export.returncode and file_format in _CONVERTIBLE_FORMATS:
            export = _run_sadf(source, "-c", path)
            if not export.returncode:
                path.write_bytes(export.stdout)
                export = _run_sadf(source, "-d", path, "--", "-A")
                source.report(
                    "converted_binary",
                    "warning",
                    f"{description}, converted with sadf -c. That recomputes CPU all and "
                    f"kbmemused, which can differ from what its own sar prints. {_EXPORT_HINT}",
                )
    if export.returncode:
        messages = (
            export.stderr.decode(errors="replace").replace(str(path), source.name).splitlines()
        )
        reason = "; ".join(messages[-2:]) if export.returncode > 0 and messages else "it crashed"
        raise source.make_no_results_error(
            f"sadf cannot read {description} ({reason}). {_EXPORT_HINT}"
        )
    samples.has_line_numbers = False
    sadf_rows.parse_rows(samples, export.stdout.decode(errors="replace"))
    if not samples.tables:
        raise source.make_no_results_error(
            f"sadf printed no usable samples from {description}: it has none, or they are of a "
            f"version or machine that this sadf misreads. {_EXPORT_HINT}"
        )
    _drop_unrecorded_columns(samples, version)


def _run_sadf(source: Source, *arguments: str | Path) -> subprocess.CompletedProcess[bytes]:
    program = shutil.which("sadf")
    if program is None:
        raise source.make_no_results_error(
            f"a binary sysstat file, and sadf is not installed. Install sysstat. Or: {_EXPORT_HINT}"
        )
    try:
        return subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | {"LC_ALL": "C", "S_COLORS": "never"},
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise source.make_no_results_error(
            f"sadf failed on this binary file ({error}). {_EXPORT_HINT}"
        ) from None


def _drop_unrecorded_columns(samples: Samples, version: tuple[int, ...]) -> None:
    dropped: dict[str, None] = {}
    for table in samples.tables:
        for metric in table.metrics:
            if version < _FIRST_VERSIONS.get(metric, ()) and not table.get_column(metric).any():
                table.get_column(metric)[:] = np.nan
                dropped[metric] = None
    if dropped:
        samples.source.report(
            "unrecorded_columns",
            "info",
            f"{', '.join(dropped)} were left out: the file is too old to have them, and sadf "
            "prints 0 for them.",
        )
