"""The tables of `perf kvm stat report` and `perf kvm stat live`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from vmperf.readers.kvm.snapshots import Snapshot, is_repeat_separator
from vmperf.readers.sampling import TOTAL_ITEM, TRUNCATED_ROW
from vmperf.readers.source import Source

_NUMBER = r"\d{1,20}(?:\.\d+)?"
_HEADER = re.compile(r"(VM-EXIT|Access|Event name)\s+Samples\s+Samples?%")
# Mail can wrap a row at any space.
_ROW = re.compile(
    rf"^[ \t>]*([^\s>](?:.{{0,60}}?\S)??)[ \t]+(\d{{1,20}})\s+({_NUMBER})%[\s>]+"
    rf"(?:{_NUMBER}|-?nan)%[\s>]+(?:{_NUMBER}us[\s>]+){{0,2}}({_NUMBER})us[\s>]*\(",
    re.MULTILINE,
)
_TOTAL = re.compile(
    rf"Total Samples: ?(\d{{1,20}}),\s+Total\s+events\s+handled\s+time: ?({_NUMBER})us"
)
_TITLE = re.compile(r"Analyze events for")
_VCPU = re.compile(r"Analyze events for .*VCPU (\d+)")
_CLOCK = re.compile(r"(\d\d):(\d\d):(\d\d\.\d{6})\s+Analyze events for")
_LOST_EVENTS = re.compile(r"Lost events: *[1-9]|events and lost [1-9]")
_MAX_SCREEN_GAP_SECONDS = 60
_DAY_SECONDS = 86400


class _Row(NamedTuple):
    reason: str
    exits: int
    share: float
    mean_time: float


class _Report(NamedTuple):
    """`total` is the number of exits and their time, or None if that line is missing."""

    line: int
    preamble: str
    rows: list[_Row]
    total: tuple[int, float] | None


def detect_format(source: Source) -> bool:
    return source.contains("Samples", "S") and bool(_HEADER.search(source.text))


def parse_reports(source: Source) -> Iterator[Snapshot]:
    """Yield a snapshot per report. Successive `live` screens are added up to one."""
    groups: list[list[_Report]] = []
    for report in _find_reports(source):
        if groups and _is_next_screen(groups[-1][-1], report):
            groups[-1].append(report)
        else:
            groups.append([report])
    for reports in groups:
        if len(reports) > 1 and reports[-1].total is None:
            source.report(*TRUNCATED_ROW, reports.pop().line)
        if failure := _get_failure(reports):
            source.report_failed_run(failure, reports[0].line)
        else:
            yield _make_snapshot(source, reports)


def _find_reports(source: Source) -> Iterator[_Report]:
    text = source.text
    headers = list(_HEADER.finditer(text))
    if headers and (lost := _LOST_EVENTS.search(text)):
        message = "perf lost events, so the counts are too low. Record with a larger -m."
        source.report("lost_events", "invalid", message, source.get_line_number(lost.start()))
    position = 0
    for header, following in zip(headers, [*headers[1:], None], strict=False):
        end = following.start() if following else len(text)
        line = source.get_line_number(header.start())
        preamble = text[position : header.start()].rpartition("\n")[0]
        _report_orphan_totals(source, position, header.start())
        total = _TOTAL.search(text, header.end(), end)
        if total and _TITLE.search(text, header.end(), total.start()):
            total = None  # it belongs to a later table, whose header is missing
        title = _TITLE.search(text, header.end(), end)
        body_end = total.start() if total else title.start() if title else end
        matches = list(_ROW.finditer(text, header.end(), body_end))
        last = total or (matches or [header])[-1]
        position = text.find("\n", last.end(), end) + 1 or last.end()
        if header[1] == "Event name":
            source.report_failed_run(
                "perf's `Event name` table has no total. Run perf kvm stat report --stdio.", line
            )
        elif header[1] == "Access":
            message = "a table of MMIO or I/O port accesses was skipped: it has no exit reasons."
            source.report("not_exit_reasons", "info", message, line)
        else:
            rows = [_Row(x[1], int(x[2]), float(x[3]), float(x[4])) for x in matches]
            yield _Report(line, preamble, rows, total and (int(total[1]), float(total[2])))
    if headers:
        _report_orphan_totals(source, position, len(text))


def _report_orphan_totals(source: Source, start: int, end: int) -> None:
    for total in _TOTAL.finditer(source.text, start, end):
        message = "a perf kvm stat table has no header line. Give the complete output."
        source.report_failed_run(message, source.get_line_number(total.start()))


def _parse_clock(report: _Report) -> float | None:
    clock = _CLOCK.search(report.preamble)
    return clock and 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])


def _is_next_screen(previous: _Report, report: _Report) -> bool:
    start, end = _parse_clock(previous), _parse_clock(report)
    if start is None or end is None or previous.total is None:
        return False
    is_soon = 0 < (end - start) % _DAY_SECONDS <= _MAX_SCREEN_GAP_SECONDS
    return is_soon and is_repeat_separator(report.preamble)


def _get_failure(reports: list[_Report]) -> str | None:
    for report in reports:
        if report.total and sum(row.exits for row in report.rows) > report.total[0]:
            return "the rows of a perf kvm stat table add up to more than its total."
    if not any(report.total[0] if report.total else report.rows for report in reports):
        return "the perf kvm stat table has no exits: it is truncated, or no guest was running."
    return None


def _make_snapshot(source: Source, reports: list[_Report]) -> Snapshot:
    first = reports[0]
    vcpu = _VCPU.search(first.preamble)
    options = [f"--vcpu {vcpu[1]}"] if vcpu else []
    if len(reports) > 1:  # the number of screens is the duration
        options.append(f"live, {len(reports)} screens")
    snapshot = Snapshot(first.line, first.preamble, " ".join(options) or None)
    rows_by_reason = defaultdict(list)
    for report in reports:
        for row in report.rows:
            rows_by_reason[row.reason].append(row)
    total_exits = sum(report.total[0] for report in reports if report.total)
    if total_exits:
        snapshot.values[TOTAL_ITEM, "exits"] = total_exits
        total_time = sum(report.total[1] for report in reports if report.total)
        snapshot.values[TOTAL_ITEM, "exit_time_total"] = total_time
    is_complete = total_exits == sum(row.exits for report in reports for row in report.rows)
    if total_exits and not is_complete:
        message = "the rows add up to less than the total, so the other reasons are unknown."
        source.report("missing_reasons", "warning", message, first.line)
    for reason, rows in rows_by_reason.items():
        _, exits, share, mean_time = rows[0]
        if len(rows) > 1 or len(reports) > 1 or reason == "UNKNOWN":
            if not is_complete:
                continue  # a missing row may belong to this sum
            exits = sum(row.exits for row in rows)
            share = round(100 * exits / total_exits, 2)
            mean_time = sum(row.exits / max(exits, 1) * row.mean_time for row in rows)
        snapshot.values[reason, "exits"] = exits
        snapshot.values[reason, "exit_share"] = share
        snapshot.values[reason, "exit_time"] = mean_time
    return snapshot
