"""The output of `kvm_stat`: logs (`-l`, `-l -c`), single readings (`-1`) and screens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from vmperf.readers.kvm.snapshots import METRICS, Snapshot
from vmperf.readers.sampling import MALFORMED_ROW, TOTAL_ITEM, TRUNCATED_ROW, SampleTable
from vmperf.readers.source import Source

_EVENT = r"[A-Za-z]\w*(?:\([\w ]*\)?)?"
_EXIT_EVENT = re.compile(r"kvm_exit\((.+)\)")
_SCREEN_HEADER = re.compile(r"Event\s+Total\s+(?:%Total\s+)?Cur")
# Name, total, share of the parent event, and rate. A screen leaves a rate of 0 blank.
_SCREEN_ROW = re.compile(rf"({_EVENT})\s+(-?\d{{1,20}})(?:\s+\d+\.\d)?(?:\s+(-?\d{{1,20}}))?")
_LOG_ROW = re.compile(r"(?:(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)\s+)?([-\d\s]+)")
_DELIMITERS_TO_SPACES = str.maketrans(',;"', "   ")
_ROWS_PER_HEADER = 20
_MAX_COUNT = 2**53  # above it, an unsigned counter has wrapped


def detect_format(source: Source) -> bool:
    if not source.contains("kvm_exit", "k") and not source.contains("halt_", "h"):
        return False
    for line in map(str.strip, source.text.split("\n")):
        if "exit" in line:
            row = _SCREEN_ROW.fullmatch(line)
            if (row and _get_reason(row[1])) or _parse_log_header(line):
                return True
    return False


def _get_reason(event: str) -> str | None:
    """Return None for an event that does not count VM exits."""
    if event in ("kvm_exit", "exits"):
        return TOTAL_ITEM
    match = _EXIT_EVENT.fullmatch(event)
    return match[1] if match else None


def parse_screens(source: Source) -> Iterator[Snapshot]:
    """Yield a snapshot per screen or `-1` reading. A repeated event starts the next."""
    snapshots: list[Snapshot] = []
    events: set[str] = set()
    preamble: list[str] = []
    has_header = False
    lines = source.text.split("\n")
    for line, text in enumerate(map(str.strip, lines), 1):
        row = _SCREEN_ROW.fullmatch(text)
        if _SCREEN_HEADER.match(text):
            has_header = True
            events.clear()
            preamble.append(text)  # a screen's totals are cumulative, so screens are no repeats
        elif not row or not (row[3] or has_header):
            preamble.append(text)
        elif reason := _get_reason(row[1]):
            if line == len(lines):
                source.report(*TRUNCATED_ROW, line)
                break
            if text == lines[line - 2].strip():
                continue
            if not events or row[1] in events:
                snapshots.append(Snapshot(line, "\n".join(preamble)))
                events.clear()
            preamble.clear()
            events.add(row[1])
            total, rate = int(row[2]), int(row[3] or 0)
            if not 0 <= rate < _MAX_COUNT or not 0 <= total < _MAX_COUNT:
                _report_impossible_count(source, line)
                continue
            snapshots[-1].values[reason, "exit_rate"] = rate
            if has_header:
                snapshots[-1].values[reason, "exits"] = total
    for snapshot in snapshots:
        if any(snapshot.values.values()):
            yield snapshot
        else:
            source.report_failed_run("kvm_stat counted no exits.", snapshot.line)


def _report_impossible_count(source: Source, line: int) -> None:
    message = "a sample with a negative or wrapped count, as when a guest stops, was left out."
    source.report("impossible_value", "warning", message, line)


@dataclass
class _Log:
    line: int
    events: list[str]
    rows: list[tuple[int, str]] = field(default_factory=list)  # line number and text


def _parse_log_header(text: str) -> list[str] | None:
    events = text.translate(_DELIMITERS_TO_SPACES).strip().removeprefix("timestamp").split()
    is_header = any(map(_get_reason, events)) and all(re.fullmatch(_EVENT, x) for x in events)
    # Prose can name an event too, but most of its words have no underscore.
    return events if is_header and 2 * sum("_" in x for x in events) >= len(events) else None


def parse_logs(source: Source, first_repeat: int) -> list[SampleTable]:
    """Return a table of exit rates per recording."""
    logs: list[_Log] = []
    row_count = 0  # since the last header
    lines = [text.replace("^C", "").strip() for text in source.text.split("\n")]
    for line, text in enumerate(lines, 1):
        if "exit" in text and (events := _parse_log_header(text)):
            is_same = bool(logs) and logs[-1].events == events
            is_periodic = "timestamp" not in text and (
                row_count >= _ROWS_PER_HEADER or _has_regular_times(lines, line - 1)
            )
            if not is_same or not (is_periodic or lines[line - 2] == text):
                logs.append(_Log(line, events))
            row_count = 0
        elif logs and re.match(r'"?-?\d', text):
            logs[-1].rows.append((line, text))
            row_count += 1
    tables: list[SampleTable] = []
    for log in logs:
        if table := _read_log(source, log, first_repeat + len(tables), len(lines)):
            tables.append(table)
    return tables


def _has_regular_times(lines: list[str], header_index: int) -> bool:
    """Return True if the row after a header continues the cadence of the two rows before it."""
    neighbours = lines[max(header_index - 2, 0) : header_index + 2]
    try:
        del neighbours[-2]
        first, second, third = (np.datetime64(text[:19], "s") for text in neighbours)
    except (IndexError, ValueError):
        return False
    return bool(0 <= (third - second).astype(int) <= 2 * (second - first).astype(int) + 1)


def _read_log(source: Source, log: _Log, repeat: int, line_count: int) -> SampleTable | None:
    # With `-d -t` both totals are present, and the tracepoint comes last.
    columns = {reason: index for index, x in enumerate(log.events) if (reason := _get_reason(x))}
    is_last_column_used = len(log.events) - 1 in columns.values()
    times, rows = [], []
    previous_text = None
    for line, text in log.rows:
        try:
            time, counts = _parse_log_row(text, len(log.events))
            if line == line_count and is_last_column_used:
                raise ValueError(text)  # without a line end, the last count may be truncated
        except ValueError:
            source.report(*(TRUNCATED_ROW if line == log.rows[-1][0] else MALFORMED_ROW), line)
            continue
        if text == previous_text and not np.isnat(time) and counts.any():
            continue
        previous_text = text
        counts = counts[list(columns.values())]
        if ((counts < 0) | (counts >= _MAX_COUNT)).any():
            _report_impossible_count(source, line)
            counts[:] = np.nan
        times.append(time)
        rows.append(counts)
    values, timestamps = np.array(rows), np.array(times, "datetime64[s]")
    if not (values > 0).any():
        source.report_failed_run("the kvm_stat log has no readable samples with exits.", log.line)
        return None
    if np.isnat(timestamps).all():  # old versions print no time, and always sample each second
        timestamps = np.arange(1, len(rows) + 1).astype("datetime64[s]")
        interval = 1.0
    elif not (interval := _estimate_interval(source, timestamps, log.line)):
        message = "the kvm_stat log is too short to show its interval, so it gives no rate."
        source.report_failed_run(message, log.line)
        return None
    if TOTAL_ITEM not in columns:
        message = "the log has no total of exits. Include kvm_exit in the fields of -f."
        source.report("missing_total", "incomplete", message, log.line)
    labels = {
        "reason": list(columns),
        "metric": ["exit_rate"] * len(columns),
        "unit": [METRICS["exit_rate"].unit] * len(columns),
    }
    return SampleTable(repeat, timestamps, np.full(len(rows), interval), labels, values / interval)


def _parse_log_row(text: str, width: int) -> tuple[np.datetime64, np.ndarray]:
    if not (match := _LOG_ROW.fullmatch(text.translate(_DELIMITERS_TO_SPACES).strip())):
        raise ValueError(text)
    counts = np.array(match[2].split(), float)
    if len(counts) != width:
        raise ValueError(text)
    return np.datetime64(match[1] or "NaT", "s"), counts


def _estimate_interval(source: Source, times: np.ndarray, line: int) -> float:
    """Return the seconds that a row covers, or 0 if the times do not show it."""
    steps = np.diff(times) / np.timedelta64(1, "s")
    candidates, frequencies = np.unique(steps[steps >= 0], return_counts=True)
    if not len(candidates):
        return 0
    mode = candidates[frequencies.argmax()]
    # `-z` omits rows of zeros, which makes a step at least twice as long.
    is_regular = (abs(steps - mode) <= 1) & (steps >= 0) & (steps < max(2 * mode, 2))
    if not is_regular.all():
        message = (
            "the log has a gap, as -z leaves where no guest runs. Each row still covers one "
            "interval, and the mean is that of the rows."
        )
        source.report("sampling_gap", "warning", message, line)
    # Times are whole seconds, so with a fractional `-s` two steps alternate.
    regular = steps[is_regular]
    is_fractional = (regular == mode).mean() < 0.8 and (len(regular) >= 10 or 0 in regular)
    return float(regular.mean() if is_fractional or not mode else mode)
