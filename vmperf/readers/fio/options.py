"""The options that fio's JSON lists as typed, in canonical form."""

import re
from functools import lru_cache
from typing import NamedTuple

from vmperf.readers.fio.jobs import Workload, expand_block_sizes, join_options

_ALIASES = {"readwrite": "rw", "blocksize": "bs", "io_limit": "io_size", "timeout": "runtime"}
_DEFAULTS = {"direct": "0", "buffered": "1", "invalidate": "1", "loops": "1", "ramp_time": "0"}
# Conditions, paths, seeds and reporting. Some versions do not list options without a value.
_NOT_WORKLOAD = re.compile(
    r"name|description|rw|bs|iodepth|numjobs|kb_base|unit_base|filename.*|directory|opendir"
    r"|hostname|host|port|uri|server|clientname|pool|rbdname|volume|brick|.*seed|(all)?randrepeat"
    r"|time_based|stonewall|wait_for.*|new_group|group_reporting|unified_rw_reporting|thread"
    r"|.*percentile(s|_list)|write_.*log|log_.*|per_job_logs|.*avgtime|significant_figures"
    r"|disk_util|unlink|exec_.*|http_.*|.*key.*|cpus_allowed.*|cpumask|numa_.*"
)
_RATE_LIMITS = ("rate", "rate_iops", "thinktime")
_SIZE = re.compile(r"(0x[\da-f]{1,16}|\d{1,18})(?:([kmgtp])(i?))?b?")
_DURATION = re.compile(r"(\d{1,12})(d|h|m|s|sec|ms|msec|us|usec|)")
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "usec": 1e-6}


class JobOptions(NamedTuple):
    """`max_bytes` is the most that one worker transfers unless it is `time_based`."""

    workload: Workload
    job_count: int | None = None
    runtime_ms: float | None = None
    is_time_based: bool = False
    max_bytes: int | None = None


@lru_cache(maxsize=256)
def parse_options(typed_options: tuple[tuple[str, str | int], ...]) -> JobOptions:
    """Return the meaning of (name, value) pairs, of which later ones take precedence.

    >>> parse_options((("bs", "64k"), ("size", "1m"), ("runtime", "1m"))).workload.options
    'ioengine=psync runtime=60 size=1048576'
    """
    options = {_ALIASES.get(name, name): str(value).strip() for name, value in typed_options}
    if not options:
        return JobOptions(Workload())
    is_decimal = options.get("kb_base") == "1000"
    pattern, _, offset_modifier = options.get("rw", "read").partition(":")
    has_size_range = "bsrange" in options or "bssplit" in options
    sizes = [
        None if has_size_range else _parse_size(size or "4096", is_decimal)
        for size in re.split("[,:]", options.get("bs", ""))
    ]
    size = _parse_size(options.get("size", ""), is_decimal)
    runtime = _parse_seconds(options.get("runtime", ""))
    engine = options.setdefault("ioengine", "psync")
    canonical = {name: x for name, x in options.items() if not _NOT_WORKLOAD.fullmatch(name)}
    for name, value in canonical.items():
        if name in ("size", "io_size", "filesize", "offset"):
            canonical[name] = str(_parse_size(value, is_decimal) or value)
        elif name in ("runtime", "ramp_time") and (seconds := _parse_seconds(value)):
            canonical[name] = f"{seconds:g}"
    if offset_modifier:
        canonical["rw_offset"] = offset_modifier
    if None in sizes and "bs" in options and not has_size_range:
        canonical["bs"] = options["bs"]  # an expression, which must not be pooled with another
    workload = Workload(
        "rw" if pattern == "readwrite" else pattern,
        expand_block_sizes(sizes),
        _parse_size(options.get("iodepth", "1"), is_decimal),
        engine,
        join_options({name: x for name, x in canonical.items() if _DEFAULTS.get(name) != x}),
        any(options.get(name, "0") != "0" for name in _RATE_LIMITS),
    )
    may_end_early = any(name.startswith(("exitall", "steadystate", "ss")) for name in options)
    loop_count = _parse_size(options.get("loops", "1"), is_decimal)
    is_size_limited = not options.keys() & {"io_size", "number_ios", "verify", "read_iolog"}
    return JobOptions(
        workload,
        _parse_size(options.get("numjobs", "1"), is_decimal),
        1000 * runtime if runtime and not may_end_early else None,
        options.get("time_based", "0") != "0",
        size * loop_count if size and loop_count and is_size_limited else None,
    )


def _parse_size(text: str, is_decimal: bool) -> int | None:
    if not (match := _SIZE.fullmatch(text.lower())):
        return None
    digits, prefix, binary_marker = match.groups()
    # Unless kb_base=1000, fio reverses the standard: `k` is 1024 and `Ki` is 1000.
    base = 1024 if is_decimal == bool(binary_marker) else 1000
    size = int(digits, 16 if "x" in digits else 10) * base ** " kmgtp".index(prefix or " ")
    return size if size < 2**63 else None


def _parse_seconds(text: str) -> float | None:
    match = _DURATION.fullmatch(text.lower())
    return int(match[1]) * _SECONDS.get(match[2], 1) if match else None
