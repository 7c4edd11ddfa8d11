"""The Excel exports: an overview workbook, a rich workbook, or a zip of rich workbooks."""

import re
from dataclasses import dataclass, field

from vmperf.errors import format_list
from vmperf.readers.source import Source
from vmperf.readers.vapus import layout, monitors, names
from vmperf.readers.vapus.layout import Table
from vmperf.readers.vapus.monitors import Samples
from vmperf.readers.vapus.steps import Series, parse_series
from vmperf.readers.workbook import Archive, Row, Workbook, reject_hidden_rows

_HEAD_ROWS = 12
_VAPUS_MARKERS = re.compile(
    rb"(?i)>(?:measured time|(?:log entries|requests) processed|user action<|1\) )"
    rb"|errors vs throughput|response time vs "
)
_CHART_SHEET = re.compile(r"(?i)(?:errors|response time) vs (?:throughput|user actions)\s*")
_CHART_HEADERS = {"throughput": "Throughput (responses / s)"}
_PACKAGING_MEMBER = re.compile(r"\[Content_Types\]\.xml|_rels/.*|__MACOSX/.*|.*/|(?:.*/)?\.[^/]*")


@dataclass
class _ClassifiedWorkbook:
    """A workbook's sheets by type, detected from their first rows."""

    workbook: Workbook
    step_sheets: list[str] = field(default_factory=list)
    sample_sheets: list[str] = field(default_factory=list)
    chart_sheets: list[str] = field(default_factory=list)
    detail_sheets: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(
            self.step_sheets or self.sample_sheets or self.chart_sheets or self.detail_sheets
        )

    def qualify_sheet_name(self, sheet: str) -> str:
        member = self.workbook.archive.member
        return f"[{member}]{sheet}" if member else sheet

    def read_rows(self, name: str) -> list[Row]:
        sheet = self.workbook.read_sheet(name)
        reject_hidden_rows(self.workbook.archive.source, sheet, sheet.rows)
        return sheet.rows

    def read_table(self, sheet: str) -> Table:
        """Return a sheet whose first row is the header."""
        (_, header), *rows = self.read_rows(sheet)
        source = self.workbook.archive.source
        table = Table(source, self.qualify_sheet_name(sheet), list(map(str, header)), [], 0, rows)
        layout.pad_rows(table)
        return table


def detect_format(source: Source) -> bool:
    books = Archive(source).iterate_workbooks()
    return any(
        _VAPUS_MARKERS.search(book.read_part_prefixes()) and _classify_sheets(book)
        for book in books
    )


def read_results(source: Source) -> tuple[list[Series], list[Samples]]:
    """Return the steps, and the raw samples if there are no steps to average them into."""
    archive = Archive(source)
    books = {
        each.member: book
        for each in archive.iterate_workbooks()
        if (book := _classify_sheets(each))
    }
    if not archive.is_workbook:
        _report_unknown_members(archive, set(books))
    parsed_series = {member: _read_series(member, book) for member, book in books.items()}
    member_tests = _assign_tests(parsed_series)
    for member, group in parsed_series.items():
        for series in group:
            series.test = series.test or member_tests.get(member)
    all_series = [series for group in parsed_series.values() for series in group]
    results = [series for series in all_series if series.monitor is None]
    recordings = []
    for member, book in books.items():
        averaged_monitors = [series.monitor for series in parsed_series[member] if series.monitor]
        for sheet in book.sample_sheets:
            monitor = names.parse_monitor_name(sheet)
            # Sheet names are truncated at 31 characters.
            if any(name.startswith(monitor) for name in averaged_monitors):
                continue
            samples = monitors.read_samples(book.read_table(sheet), monitor)
            if not results:
                recordings.append(samples)
                continue
            tests = [each for each in results if member_tests.get(member) in (None, each.test)]
            all_series += _average_into_steps(source, monitors.sort_samples(samples), tests)
    return all_series, recordings


def _classify_sheets(archive: Archive) -> _ClassifiedWorkbook:
    book = _ClassifiedWorkbook(Workbook(archive))
    for name in book.workbook.sheet_names:
        rows = [row for _, row in book.workbook.read_sheet(name, _HEAD_ROWS).rows]
        keys = list(map(layout.get_header_keys, rows))
        if any(map(layout.is_step_header, keys)):
            book.step_sheets.append(name)
        elif rows and monitors.is_samples_header(rows[0]):
            book.sample_sheets.append(name)
        elif rows and keys[0] and _CHART_SHEET.fullmatch(name):
            book.chart_sheets.append(name)
        elif any(map(layout.is_detail_header, keys)):
            book.detail_sheets.append(name)
    return book


def _read_series(member: str, book: _ClassifiedWorkbook) -> list[Series]:
    source = book.workbook.archive.source
    stem, monitor = names.split_member_name(member)
    by_sheet = {
        sheet: [
            series
            for table in layout.find_tables(
                source, book.qualify_sheet_name(sheet), book.read_rows(sheet)
            )
            for series in parse_series(
                table, book.sample_sheets[0] if book.sample_sheets else monitor
            )
        ]
        for sheet in book.step_sheets
    }
    parsed_series = [
        series for group in by_sheet.values() for series in group
    ] or _read_chart_series(book)
    if len({series.compute_fingerprint() for series in parsed_series if _is_unnamed(series)}) > 1:
        # A user combined several tests in one workbook.
        for sheet, group in by_sheet.items():
            for series in group:
                series.test = series.test or sheet
    for series in parsed_series:
        series.configuration = series.configuration or names.parse_member_test_name(stem)
    return parsed_series


def _is_unnamed(series: Series) -> bool:
    return series.test is None and series.monitor is None


def _read_chart_series(book: _ClassifiedWorkbook) -> list[Series]:
    """The sheets behind the charts repeat a few results, and are the fallback."""
    for sheet in book.chart_sheets:
        table = book.read_table(sheet)
        if "Throughput" not in table.header:
            continue
        result_columns = [
            index for index, name in enumerate(table.header) if not re.match(r"\d+\b", name)
        ]
        table.header = [
            _CHART_HEADERS.get(table.header[index].lower(), table.header[index])
            for index in result_columns
        ]
        table.rows = [(line, [row[index] for index in result_columns]) for line, row in table.rows]
        table.source.report(
            "chart_sheets_only",
            "warning",
            "the chart sheets give only throughput and errors, and do not show whether the last "
            "step finished. Export the sheet 'Results per concurrency' too.",
        )
        return parse_series(table)
    return []


def _assign_tests(parsed_series: dict[str, list[Series]]) -> dict[str, str]:
    """Return the test of each member in a zip of several tests, from the members' names."""
    stems = {member: names.split_member_name(member)[0] for member in parsed_series}
    unnamed = [member for member, group in parsed_series.items() if any(map(_is_unnamed, group))]
    if len({stems[member] for member in unnamed}) < len(unnamed):
        stems |= {member: member for member in unnamed}
    unassigned = [
        member for member, group in parsed_series.items() if any(not each.test for each in group)
    ]
    tests = {
        stems[member]: names.parse_member_test_name(stems[member])
        for member in unnamed or unassigned
    }
    if len(tests) < 2:
        return {}
    if len(set(tests.values())) < len(tests):
        tests = {stem: " ".join(stem.split()) for stem in tests}
    member_tests = {member: stems[member] for member in unassigned}
    for member, stem in stems.items():
        if prefixes := [each for each in tests if f"{stem} ".startswith(f"{each} ")]:
            member_tests[member] = tests[max(prefixes, key=len)]
    return member_tests


def _average_into_steps(source: Source, samples: Samples, tests: list[Series]) -> list[Series]:
    parsed_series = []
    for series in tests:
        steps = [
            step.copy_with_values(values)
            for step in series.steps
            if (values := monitors.average_samples(samples, step.start_time, step.duration_ms))
        ]
        if steps:
            parsed_series.append(
                Series(series.table, series.test, series.configuration, steps, samples.monitor)
            )
    if not parsed_series:
        message = f"skipped the samples of {samples.monitor}: none was taken during a step."
        source.report("unused_samples", "warning", message)
    return parsed_series


def _report_unknown_members(archive: Archive, known: set[str]) -> None:
    unknown = [
        name
        for name in archive.zip.namelist()
        if name not in known
        and not _PACKAGING_MEMBER.fullmatch(name)
        and not name.endswith(("Specialized.xlsx", "RunsOverTime.xlsx"))
    ]
    if unknown:
        message = (
            f"skipped {format_list(unknown)}: not a vApus workbook. Unpack the zip to read it."
        )
        archive.source.report("unknown_member", "warning", message)
