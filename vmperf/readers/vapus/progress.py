"""Mark the steps that did not finish, or whose results cannot be true."""

from collections import defaultdict

from vmperf.readers.vapus import names
from vmperf.readers.vapus.steps import Series, Step

_BREAK_ON_FIRST_FINISHED = "breakonfirstfinished"
_UNFINISHED = "the step is unfinished or was cancelled."
_CACHED_ZEROS = (
    "the overview has only zeros for this test, because vApus 2.4's overview export reuses a "
    "cached table for every test after the first. Use the rich Excel export (the zip)."
)


def mark_failed_steps(all_series: list[Series]) -> None:
    """Set `failure` on each step that gives no result."""
    executions: dict[int, list[Series]] = defaultdict(list)
    for series in all_series:
        if series.monitor is None:
            executions[series.table.execution].append(series)
    for tests in executions.values():
        finished_runs = {
            (step.number, step.run) for test in tests for step in test.steps if _is_complete(step)
        }
        for series in tests:
            if series is not tests[0] and _has_cached_zeros(series):
                for step in series.steps:
                    step.failure = _CACHED_ZEROS
                continue
            for step in _find_unfinished_steps(series, finished_runs):
                step.failure = _UNFINISHED
            for step in series.steps:
                if not step.failure and (cause := _describe_impossible_value(step)):
                    step.failure = f"the step's results cannot be true: {cause}."


def _is_complete(step: Step) -> bool:
    processed = step.values.get("requests")
    return processed is None or (processed > 0 and processed >= (step.planned_requests or 0))


def _has_cached_zeros(series: Series) -> bool:
    """Return True for a test in an overview that took time, yet has no planned request."""
    return (
        bool(series.table.titles)
        and all(step.values.get("requests") == step.planned_requests == 0 for step in series.steps)
        and any((step.duration_ms or 0) > 0 for step in series.steps)
    )


def _describe_impossible_value(step: Step) -> str | None:
    values = step.values
    if values.get("errors", 0) > values.get("requests", float("inf")):
        return "there are more errors than requests"
    if any(value < 0 for value in values.values()):
        return "a value is negative"
    if values.get("throughput") == 0:
        return "the throughput is 0"
    if step.duration_ms is None:
        return None
    if step.duration_ms <= 0:
        return "the measured time is not positive"
    # Both are rounded to whole milliseconds.
    if any(x > step.duration_ms + 1 for name, x in values.items() if "response_time" in name):
        return "a response time exceeds the measured time"
    return None


def _find_unfinished_steps(series: Series, finished_runs: set[tuple[int, int]]) -> list[Step]:
    """`finished_runs` has the step and run numbers that any test of this execution completed."""
    mode = names.parse_settings(series.configuration).get("run synchronization", "")
    is_break_stated = "".join(mode.lower().split()) == _BREAK_ON_FIRST_FINISHED
    may_break = is_break_stated or (not mode and series.configuration.startswith("[TS"))
    started = [step for step in series.steps if step.values.get("requests") != 0]
    # If the tile that ends the runs is in the file, it shows whether the last run was cancelled.
    has_fastest_tile = len(started) > 1 and all(
        (step.number, step.run) in finished_runs for step in started[:-1]
    )
    unfinished: list[Step] = []
    shortened: list[Step] = []
    for step in series.steps:
        is_last = bool(started) and step is started[-1]
        if step.values.get("requests") == 0 or (is_last and step.has_time_left):
            unfinished.append(step)
        elif not _is_complete(step):
            is_synchronized = (
                not is_last
                or (step.number, step.run) in finished_runs
                or (is_break_stated and not has_fastest_tile)
            )
            (shortened if may_break and is_synchronized else unfinished).append(step)
    if not is_break_stated:
        message = (
            "kept a step with fewer requests than planned, which run synchronization "
            "(BreakOnFirstFinished) causes."
        )
        series.table.report("shortened_step", "info", message, (x.line for x in shortened))
    return unfinished
