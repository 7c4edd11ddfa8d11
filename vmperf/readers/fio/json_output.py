"""fio's `json` and `json+` output. The decoder skips undeclared fields, such as histograms."""

import math

from msgspec import Struct, field

from vmperf.readers.fio.jobs import CLIENT_TOTAL, OPERATIONS, Job, Run
from vmperf.readers.fio.options import parse_options
from vmperf.readers.results import Values

_Options = dict[str, str | int]  # only a client's port is a number
_MIN_RUNTIME_SHARE = 0.98
_POOLED_RUNTIME_RATIO = 1.5


class Percentiles(Struct, frozen=True):
    latency_p50: float = field(default=0, name="50.000000")
    latency_p90: float = field(default=0, name="90.000000")
    latency_p99: float = field(default=0, name="99.000000")
    # The first versions with JSON print two decimals.
    short_p50: float = field(default=0, name="50.00")
    short_p90: float = field(default=0, name="90.00")
    short_p99: float = field(default=0, name="99.00")

    def get_values(self, units_per_us: int) -> Values:
        values = {
            "latency_p50": (self.latency_p50 or self.short_p50) / units_per_us,
            "latency_p90": (self.latency_p90 or self.short_p90) / units_per_us,
            "latency_p99": (self.latency_p99 or self.short_p99) / units_per_us,
        }
        return values if all(values.values()) else {name: x for name, x in values.items() if x}


class Latency(Struct, frozen=True):
    min: float = 0
    max: float = 0
    mean: float | None = 0
    percentile: Percentiles = Percentiles()


class Direction(Struct, frozen=True):
    io_bytes: int
    bw: float | None
    iops: float | None
    runtime: float
    bw_bytes: float | None = None
    lat_ns: Latency | None = None
    clat_ns: Latency = Latency()
    lat: Latency = Latency()  # in us, before fio 2.99
    clat: Latency = Latency()


class Entry(Struct):
    jobname: str
    groupid: int
    error: int
    job_start: int = 0
    job_runtime: float = 0
    options: _Options = field(default={}, name="job options")
    read: Direction | None = None
    write: Direction | None = None
    trim: Direction | None = None
    mixed: Direction | None = None
    hostname: str | None = None
    port: int | None = None

    def get_directions(self) -> dict[str, Direction]:
        """Return the blocks of the operations that transferred data."""
        blocks = zip(OPERATIONS, (self.read, self.write, self.trim, self.mixed), strict=True)
        return {name: block for name, block in blocks if block and block.io_bytes}

    def get_runtime_ms(self) -> float:
        return max((block.runtime for block in self.get_directions().values()), default=0)


class Document(Struct):
    version: str = field(name="fio version")
    timestamp: int = 0
    timestamp_ms: int = 0
    # With several clients, recent versions list the options of each.
    options: _Options | list[_Options] = field(default={}, name="global options")
    jobs: list[Entry] = []
    client_stats: list[Entry] = []

    def is_continuation(self, earlier: "Document") -> bool:
        """Return True if both are cumulative reports of one run, as `--status-interval` prints."""
        return _is_same_run(earlier, self)

    def fill_run(self, run: Run) -> None:
        """Set the version, jobs and identity of `run`."""
        global_options = self.options
        if isinstance(global_options, list):
            global_options = global_options[0] if global_options else {}
        clones: dict[tuple[object, ...], list[Entry]] = {}
        for entry in self.jobs or self.client_stats:
            if entry.jobname != CLIENT_TOTAL:
                key = (
                    entry.jobname,
                    entry.groupid,
                    entry.hostname,
                    entry.port,
                    *entry.options.items(),
                )
                clones.setdefault(key, []).append(entry)
        run.version = self.version.removeprefix("fio-")
        run.jobs = [
            job for entries in clones.values() for job in _make_jobs(entries, global_options)
        ]
        rates = [x["throughput"] for job in run.jobs for x in job.values.values()]
        run.identity = (_get_time_ms(self), *rates)


def _is_same_run(earlier: Document, later: Document) -> bool:
    names = [[entry.jobname for entry in each.jobs] for each in (earlier, later)]
    if not earlier.jobs or names[0] != names[1] or earlier == later:
        return False
    if later.timestamp_ms and later.timestamp_ms <= earlier.timestamp_ms:
        return False
    pairs = list(zip(earlier.jobs, later.jobs, strict=True))
    if starts := [(old.job_start, new.job_start) for old, new in pairs if old.job_start]:
        return all(old == new for old, new in starts)
    if not any(entry.get_directions() for entry in earlier.jobs):  # a report from the ramp time
        return not any(entry.error for entry in earlier.jobs)
    if not all(_extends_totals(old, new) for old, new in pairs):
        return False
    runtime_ms, earlier_runtime_ms = (
        sum({entry.groupid: entry.get_runtime_ms() for entry in each.jobs}.values())
        for each in (later, earlier)
    )
    if not earlier.timestamp:
        return runtime_ms > 1.01 * earlier_runtime_ms + 100
    # A new invocation spends all of its runtime after the earlier report.
    interval_ms = _get_time_ms(later) - _get_time_ms(earlier)
    resolution_ms = 0 if later.timestamp_ms else 1000
    is_growth = abs(interval_ms - runtime_ms + earlier_runtime_ms) < resolution_ms
    return is_growth or 0 <= interval_ms < runtime_ms - resolution_ms


def _extends_totals(earlier: Entry, later: Entry) -> bool:
    """Return True if the statistics of `later` can include those of `earlier`."""
    later_blocks = later.get_directions()
    for operation, old in earlier.get_directions().items():
        new = later_blocks.get(operation)
        if not new or not 0 < old.runtime <= new.runtime or new.io_bytes < old.io_bytes:
            return False
        old_latency, new_latency = old.lat_ns or old.lat, new.lat_ns or new.lat
        if new_latency.max < old_latency.max or 0 < old_latency.min < new_latency.min:
            return False
        # Machines that ran at once differ in bytes by more than their runtimes explain.
        runtime_growth = new.runtime / old.runtime - 1
        if runtime_growth < 0.01 and new.io_bytes / old.io_bytes - 1 > 10 * runtime_growth + 1e-4:
            return False
    return True


def _get_time_ms(document: Document) -> int:
    return document.timestamp_ms or 1000 * document.timestamp


def _make_jobs(entries: list[Entry], global_options: _Options) -> list[Job]:
    typed_options = (*global_options.items(), *entries[0].options.items())
    options = parse_options(typed_options)
    if entries[0].hostname and options.job_count:
        # A server's interim reports stay in `client_stats`, before its final one.
        is_grouped = entries[-1].job_runtime > _POOLED_RUNTIME_RATIO * entries[-1].get_runtime_ms()
        entries = entries[-1 if is_grouped else -options.job_count :]
    worker_count = options.job_count if len(entries) == 1 else 1
    jobs = []
    for entry in entries:
        job = Job(entry.jobname, entry.groupid, options.workload, worker_count)
        jobs.append(job)
        largest_bytes = 0
        for operation, block in entry.get_directions().items():
            job.values[operation] = _get_values(block, job)
            job.runtime_ms = max(job.runtime_ms, block.runtime)
            largest_bytes = max(largest_bytes, block.io_bytes)
        if entry.error:
            job.failure = f"this fio job ended with error {entry.error}."
        elif worker_count and job.values:
            phase_count = 1 + ("verify=" in (job.workload.options or ""))  # it reads afterwards
            own_runtime_ms = worker_count * phase_count * job.runtime_ms
            job.is_pooled_with_others = entry.job_runtime > _POOLED_RUNTIME_RATIO * own_runtime_ms
            # Many versions do not list `time_based`, but only it lets a job exceed its size.
            max_bytes = 1.05 * worker_count * (options.max_bytes or math.inf)
            exceeds_size = largest_bytes > max_bytes and not job.is_pooled_with_others
            is_short = job.runtime_ms < _MIN_RUNTIME_SHARE * (options.runtime_ms or 0)
            if is_short and (options.is_time_based or exceeds_size):
                job.failure = "this time-based fio job was cut off before the end of its runtime."
    return jobs


def _get_values(block: Direction, job: Job) -> Values:
    throughput = block.bw if block.bw_bytes is None else block.bw_bytes / 1024
    values = {
        "throughput": math.nan if throughput is None else throughput,
        "operation_rate": math.nan if block.iops is None else block.iops,
    }
    total, completion, units_per_us = (
        (block.lat_ns, block.clat_ns, 1000) if block.lat_ns else (block.lat, block.clat, 1)
    )
    if total.mean:
        values["latency"] = total.mean / units_per_us
    percentiles = completion.percentile.get_values(units_per_us)
    if not percentiles and (percentiles := total.percentile.get_values(units_per_us)):
        job.has_total_percentiles = True
    return values | percentiles
