"""fio's job statistics in a form that is common to its JSON and text output."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from vmperf.readers.results import Values

OPERATIONS = ("read", "write", "trim", "mixed")
PERCENTILE_METRICS = {"50": "latency_p50", "90": "latency_p90", "99": "latency_p99"}
CLIENT_TOTAL = "All clients"
TRUNCATED = "this fio run failed or was cut off before the end of its statistics."


class Workload(NamedTuple):
    """What a job was asked to do. None is unknown, and `block_bytes` follows `OPERATIONS`."""

    pattern: str | None = None
    block_bytes: tuple[int | None, ...] = (None,) * len(OPERATIONS)
    iodepth: int | None = None
    engine: str | None = None
    options: str | None = None
    is_rate_limited: bool = False


@dataclass(slots=True)
class Job:
    """One entry of the output. `values` has the metrics of each operation that it performed."""

    name: str
    group: int
    workload: Workload
    worker_count: int | None
    runtime_ms: float = 0
    values: dict[str, Values] = field(default_factory=dict)
    failure: str | None = None
    is_pooled_with_others: bool = False
    has_total_percentiles: bool = False  # of `lat`, because those of `clat` are disabled


@dataclass(slots=True)
class Run:
    """One invocation of fio. Two runs with an equal `identity` are copies."""

    position: int
    version: str | None = None
    jobs: list[Job] = field(default_factory=list)
    failure: str | None = None
    identity: Hashable = None
    is_text: bool = False


def expand_block_sizes(sizes: list[int | None]) -> tuple[int | None, ...]:
    """Return a size per operation. The last of `sizes` also applies to later directions.

    >>> expand_block_sizes([4096, 8192])
    (4096, 8192, 8192, None)
    """
    read, write, trim = (sizes + sizes[-1:] * 2)[:3]
    return read, write, trim, read if read == write else None


def join_options(options: dict[str, str]) -> str:
    """Return `options` in the canonical spelling of the `options` column.

    >>> join_options({"size": "1024", "norandommap": ""})
    'norandommap size=1024'
    """
    return " ".join(f"{name}={value}".rstrip("=") for name, value in sorted(options.items()))
