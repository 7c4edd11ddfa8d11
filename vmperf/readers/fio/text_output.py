"""fio's `normal` output: job declarations and the statistics of each job."""

import re

from vmperf.readers.fio.jobs import (
    OPERATIONS,
    PERCENTILE_METRICS,
    TRUNCATED,
    Job,
    Workload,
    expand_block_sizes,
    join_options,
)

_NUMBER = r"-?(?:\d{1,18}(?:\.\d+)?|nan|inf)"
_SIZE = r"(\d{1,18}(?:\.\d+)?)([kKMGT]?i?B?)"
_SIZE_RANGE = re.compile(f"{_SIZE}-{_SIZE}")
_OPERATION = re.compile(rf"^[ \t]*+({'|'.join(OPERATIONS)}) ?: (?=IOPS=|io=)", re.MULTILINE)
_IOPS = re.compile(rf"(?:IOPS|iops)= *({_NUMBER})([kKM]?)")
_BANDWIDTH = re.compile(rf"(?:BW|bw)= *({_NUMBER}) ?([kKMGT]?i?)(B|bit)/s")
_ALTERNATIVE_BANDWIDTH = re.compile(rf" \(({_NUMBER})([kKMGT]?i?)(?:B|bit)/s\)")
_RUNTIME = re.compile(r"[/= ](\d{1,15})msec")
_MEAN_LATENCY = re.compile(rf"\blat \(([num])sec\): min=[^\n]{{0,60}}?avg= *({_NUMBER}),")
_PERCENTILE_BLOCK = re.compile(r"\b(c?lat) percentiles \(([num])sec\):((?:\s*+\|.*)+)")
_PERCENTILE = re.compile(r"(?<![\d.])(\d\d)\.0+th=\[ *(\d{1,18})\]")
_ISSUED = re.compile(r"issued.{0,12}total=(?:r=)?(\d+)(?:,|/w=|/)(\d+)")
_MICROSECONDS = {"n": 1e-3, "u": 1, "m": 1e3}
_ENTRY_END = "IO depths"


def parse_declaration(text: str) -> Workload:
    """Return the workload that follows `NAME: (g=0):`.

    >>> parse_declaration("rw=read, bs=4K-4K/8K-8K, ioengine=libaio, iodepth=8").block_bytes
    (4096, 8192, 8192, None)
    """
    fields = dict(re.findall(r"\b(rw|ioengine|iodepth)=([\w.-]{1,40})", text))
    ranges = [
        (_parse_bytes(*match.group(1, 2)), _parse_bytes(*match.group(3, 4)))
        for match in _SIZE_RANGE.finditer(text)
    ]
    options = {"ioengine": fields.get("ioengine", "")}
    if any(low != high for low, high in ranges):
        options["bsrange"] = ",".join(f"{low}-{high}" for low, high in ranges)
    depth = fields.get("iodepth", "")
    return Workload(
        fields.get("rw"),
        expand_block_sizes([low if low == high else None for low, high in ranges] or [None]),
        int(depth) if depth.isdecimal() and len(depth) < 10 else None,
        fields.get("ioengine"),
        join_options(options),
    )


def _parse_bytes(number: str, unit: str) -> int:
    # fio before 2.17 prints `4K`; later versions print `4KiB`, or `4kB` for 4000.
    return round(float(number) * _get_multiplier(unit, "i" in unit or not unit.endswith("B")))


def _get_multiplier(prefix: str, is_binary: bool) -> int:
    return (1024 if is_binary else 1000) ** ("KMGT".find(prefix[:1].upper() or " ") + 1)


def fill_job(job: Job, text: str) -> bool:
    """Set the values of `job` from the `text` between its heading and the next.

    Returns False if `text` also has the statistics of a job whose heading is lost.
    """
    statistics, end_marker, remainder = text.partition(_ENTRY_END)
    parts = _OPERATION.split(statistics)
    is_complete = bool(end_marker)
    for operation, block in zip(parts[1::2], parts[2::2], strict=True):
        # With unified_rw_reporting=both, fio 3.33 prints zero rates for `mixed`.
        if not (operation == "mixed" and block.startswith("IOPS=0, BW=0 ")):
            is_complete &= _fill_operation(job, operation, block)
    # cpuio counts its cycles as issued reads.
    issued = None if job.workload.engine == "cpuio" else _ISSUED.search(remainder)
    if issued and "mixed" not in job.values:
        counts = zip(OPERATIONS, issued.groups(), strict=False)
        is_complete &= all(name in job.values for name, count in counts if count != "0")
    if not is_complete:
        job.failure = job.failure or TRUNCATED
    return not has_statistics(remainder)


def has_statistics(text: str) -> bool:
    """Return True if `text` has the result line of an operation."""
    return bool(_OPERATION.search(text))


def _restore_carry(number: str, multiplier: int, estimate: float | None) -> float:
    """Early versions 3.x print 10.97 as 10.0, which only a second figure, `estimate`, reveals."""
    has_lost_carry = (
        number.endswith(".0") and 0.5 < (estimate or 0) / multiplier - float(number) < 1.5
    )
    return (float(number) + has_lost_carry) * multiplier


def _fill_operation(job: Job, operation: str, text: str) -> bool:
    result_line = text.partition("\n")[0]
    iops, bandwidth, runtime = (x.search(result_line) for x in (_IOPS, _BANDWIDTH, _RUNTIME))
    if not (iops and bandwidth and runtime):
        return False
    job.runtime_ms = max(job.runtime_ms, float(runtime[1]))
    is_binary = "i" in bandwidth[2] or result_line.startswith("io=")
    alternative = _ALTERNATIVE_BANDWIDTH.match(result_line, bandwidth.end())
    estimate = alternative and float(alternative[1]) * _get_multiplier(
        alternative[2], not is_binary
    )
    rate = _restore_carry(bandwidth[1], _get_multiplier(bandwidth[2], is_binary), estimate)
    byte_rate = rate / (1 if bandwidth[3] == "B" else 8)
    block_bytes = job.workload.block_bytes[OPERATIONS.index(operation)]
    estimate = block_bytes and byte_rate / block_bytes
    values = job.values[operation] = {
        "throughput": byte_rate / 1024,
        "operation_rate": _restore_carry(iops[1], _get_multiplier(iops[2], False), estimate),
    }
    if (latency := _MEAN_LATENCY.search(text)) and float(latency[2]):
        values["latency"] = float(latency[2]) * _MICROSECONDS[latency[1]]
    blocks = {kind: (unit, rows) for kind, unit, rows in reversed(_PERCENTILE_BLOCK.findall(text))}
    if blocks:
        job.has_total_percentiles |= "clat" not in blocks
        unit, rows = blocks.get("clat") or blocks["lat"]
        for rank, value in _PERCENTILE.findall(rows):
            if rank in PERCENTILE_METRICS and int(value):
                values[PERCENTILE_METRICS[rank]] = int(value) * _MICROSECONDS[unit]
    return True
