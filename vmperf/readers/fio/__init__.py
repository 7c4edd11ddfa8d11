"""fio: JSON, json+ and text output, with one result per job name, group and operation."""

import re

from vmperf.readers.fio.jobs import OPERATIONS, PERCENTILE_METRICS, TRUNCATED, Job, Run, Workload
from vmperf.readers.fio.runs import JSON_MARKER, parse_runs
from vmperf.readers.logs import record_fact
from vmperf.readers.results import Labels, ResultTable, Values, are_positive
from vmperf.readers.source import Source
from vmperf.readers.tool import Metric, ResultList, Tool, make_metric_lookup

CONDITIONS = ("job", "pattern", "operation", "block_bytes", "iodepth", "workers")
METRICS = {
    "throughput": Metric("KiB/s", "higher", headline=True, members="sum"),
    "operation_rate": Metric("ops/s", "higher", members="sum"),
    "latency": Metric("us", "lower", members="weighted"),
    "latency_p50": Metric("us", "lower", members="max"),
    "latency_p90": Metric("us", "lower", members="max"),
    "latency_p99": Metric("us", "lower", headline=True, members="max"),
}

_TEXT_LINE = re.compile(r": \(g(?:=\d+\): rw=|roupid=\d+, jobs=\d+\): err=)")
_TERSE_LINE = re.compile(r";fio-\d[^;\n]{0,40};[^;\n]{0,256};\d+;\d+;\d+;")
_LATENCY_METRICS = ("latency", *PERCENTILE_METRICS.values())
_SYNCHRONOUS_ENGINES = {"sync", "psync", "vsync", "pvsync", "pvsync2", "mmap"}
_ENGINES_WITHOUT_IO = {"cpuio", "exec"}
_MIN_PRECISE_IOPS = 100  # text and old JSON truncate the rate to an integer


def detect_format(source: Source) -> bool:
    """Return True if the text has fio's JSON, text or terse output."""
    return (
        source.contains(JSON_MARKER, "{")
        or (source.contains(": (g", "=") and bool(_TEXT_LINE.search(source.text)))
        or _has_terse_output(source)
    )


def _has_terse_output(source: Source) -> bool:
    return source.contains(";fio-", ";") and bool(_TERSE_LINE.search(source.text))


def read_results(source: Source) -> ResultList:
    """Return the columns `CONDITIONS`, `options`, `repeat`, `metric`, `value` and `unit`.

    >>> text = '''{"fio version": "fio-3.33", "jobs": [{"jobname": "a", "groupid": 0, "error": 0,
    ... "read": {"io_bytes": 8192, "bw": 8, "iops": 2.0, "runtime": 1000}}]}'''
    >>> columns = read_results(Source("run.json", text.encode()))
    >>> columns["metric"], columns["value"]
    (['throughput', 'operation_rate'], [8.0, 2.0])
    """
    runs = parse_runs(source)
    if not any(run.jobs for run in runs) and _has_terse_output(source):
        message = "fio's terse output is not supported. Use --output-format=json."
        raise source.make_no_results_error(message)
    table = ResultTable(source, CONDITIONS, METRICS)
    for run in runs:
        record_fact(source, "version", run.version)
        if run.failure or not run.jobs:
            table.report_failed_run(run.failure or TRUNCATED, run.position, {})
        elif not table.detect_duplicate(run.identity, run.position):
            _read_run(table, run)
    return table.results


def _read_run(table: ResultTable, run: Run) -> None:
    clones: dict[tuple[str, int, Workload], list[Job]] = {}
    for job in run.jobs:
        clones.setdefault((job.name, job.group, job.workload), []).append(job)
    occurrences: dict[tuple[object, ...], int] = {}
    for (name, _, workload), jobs in clones.items():
        worker_counts = [job.worker_count or 0 for job in jobs]
        labels: Labels = {"job": name, "pattern": workload.pattern, "iodepth": workload.iodepth}
        # Different groups are different tests, even under one name.
        key = (*labels.values(), workload.block_bytes, sum(worker_counts))
        occurrences[key] = occurrences.get(key, 0) + 1
        if occurrences[key] > 1:
            labels["job"] = f"{name} #{occurrences[key]}"
        failure = next(filter(None, map(_validate_job, jobs)), None)
        if failure:
            table.report_failed_run(failure, run.position, labels)
            continue
        labels["workers"] = sum(worker_counts) if all(worker_counts) else None
        for operation, block_bytes in zip(OPERATIONS, workload.block_bytes, strict=True):
            if members := [job.values[operation] for job in jobs if operation in job.values]:
                table.add_result(
                    {**labels, "operation": operation, "block_bytes": block_bytes},
                    workload.options,
                    _combine_values(members),
                )
        _report_caveats(table, run, jobs, labels)


def _validate_job(job: Job) -> str | None:
    """Return why `job` is unusable, if it is. Restores the fraction of a truncated rate."""
    if job.failure:
        return job.failure
    if not job.values:
        has_no_io = job.workload.engine in _ENGINES_WITHOUT_IO
        is_setup = "create_only=1" in (job.workload.options or "")
        return None if has_no_io or is_setup else "this fio job transferred no data."
    for operation, values in job.values.items():
        rate = values["operation_rate"]
        block_bytes = job.workload.block_bytes[OPERATIONS.index(operation)]
        if rate < _MIN_PRECISE_IOPS and rate.is_integer():
            exact_rate = 1024 * values["throughput"] / block_bytes if block_bytes else rate
            if 0 < exact_rate - rate < 1:
                values["operation_rate"] = exact_rate
            elif not rate:
                del values["operation_rate"]
        if not are_positive([job.runtime_ms, *values.values()]):
            return "this fio job has no elapsed time or an impossible value."
        # Percentiles come from buckets, and old text output rounds them up to 1 ms.
        latencies_us = [values[name] for name in _LATENCY_METRICS if name in values]
        if max(latencies_us, default=0) > 1050 * job.runtime_ms + 1000:
            return "this fio job is shorter than its latency."
    return None


def _combine_values(members: list[Values]) -> Values:
    """Combine the metrics that all `members`, which ran at once, have."""
    if len(members) == 1:
        return members[0]
    weights = [member.get("operation_rate", member["throughput"]) for member in members]
    combined = {}
    for name, metric in METRICS.items():
        if all(name in member for member in members):
            values = [member[name] for member in members]
            if metric.members == "weighted":
                values = [x * y / sum(weights) for x, y in zip(values, weights, strict=True)]
            combined[name] = max(values) if metric.members == "max" else sum(values)
    return combined


def _report_caveats(table: ResultTable, run: Run, jobs: list[Job], labels: Labels) -> None:
    job, workload = jobs[0], jobs[0].workload
    if run.is_text:
        message = "fio's text output rounds rates by up to 0.5%. Use --output-format=json."
        table.report("rounded_values", "info", message, run.position, {})
    if workload.engine in _SYNCHRONOUS_ENGINES and (workload.iodepth or 1) > 1:
        message = "a synchronous ioengine runs at depth 1 whatever iodepth says. Use libaio."
        table.report("iodepth_ignored", "warning", message, run.position, labels)
    if workload.is_rate_limited:
        message = "fio's rate options cap the throughput, so only latency is comparable."
        table.report("rate_limited", "warning", message, run.position, labels)
    if job.is_pooled_with_others:
        message = (
            "group_reporting pooled several jobs under the first one's name and options. "
            "Separate them with stonewall or new_group."
        )
        table.report("pooled_jobs", "warning", message, run.position, labels)
    for name in PERCENTILE_METRICS.values() if job.has_total_percentiles else ():
        message = "these percentiles include the submission latency (lat_percentiles=1)."
        metric_labels = {**labels, "metric": name}
        table.report("total_percentiles", "warning", message, run.position, metric_labels)


TOOL = Tool(
    "fio",
    detect_format,
    read_results,
    make_metric_lookup(METRICS),
    conditions=CONDITIONS,
    self_describing_columns=("job", "pattern", "operation"),
    has_timestamp=True,
    signature=("{", JSON_MARKER),
)
