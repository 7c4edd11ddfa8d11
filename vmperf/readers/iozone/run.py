"""One invocation of iozone: its results, and whether it failed."""

import re
from typing import NamedTuple

from vmperf.readers.iozone import report, table
from vmperf.readers.iozone.command import UNKNOWN_COMMAND
from vmperf.readers.logs import append_quote
from vmperf.readers.source import Source

_WRAPPED = re.compile(
    r"(?P<header>(?:\n(?=.{0,40}(?:read|write|ad\b|te\b))[adefiprtvw ]++(?=\n))++)"
    r"(?P<rows>(?:\n[ \d]*+(?=\n))*+)"
)
_CHILDREN = re.compile(r" *(\d{1,9}) ([a-z -]*[a-z])\s*=\s*(\d{1,15}\.\d\d) ?([kK]B|ops)/sec")
_ERROR_LINE = re.compile(
    r"^[ \t]*+(?:iozone: |Can ?not |Unable |Error|Killed|Terminated|Segmentation fault"
    r"|.*(?: not supported|: No s(?:uch|pace)|: Invalid arg|: Permission den|: Input/output)).*",
    re.MULTILINE,
)
METRIC_BY_UNIT_INITIAL = {"k": "throughput", "o": "operation_rate", "m": "latency"}
_OPERATION_BY_WORKERS = {
    "initial writers": "write",
    "rewriters": "rewrite",
    "readers": "read",
    "re-readers": "reread",
    "reverse readers": "backward_read",
    "stride readers": "stride_read",
    "random readers": "random_read",
    "random writers": "random_write",
    "mixed workload": "mixed_workload",
    "pwrite writers": "pwrite",
    "pread readers": "pread",
    "fwriters": "fwrite",
    "freaders": "fread",
}
_RETESTS = {test[1] for test in table.TESTS if len(test) == 2} - {"random_write"}
_MAX_SIZE_KIB = 1e12
_MAX_VALUE = 2**31 - 2  # 2 TiB/s: beyond it are wrapped counters and unresolved times
_ROW_MISMATCH = "a row that does not fit the tests on iozone's command line is left out."


class Result(NamedTuple):
    """A row of the table or a block of throughput mode. `cpu` is by operation."""

    position: int
    file_kib: int | None
    record_kib: int | None
    workers: int
    metric: str
    operations: tuple[str, ...]
    values: list[float]
    cpu: dict[str, float]


class Run:
    """One invocation of iozone. A `parse_` method handles one kind of line."""

    command = UNKNOWN_COMMAND
    version: str | None = None
    metric: str | None = None
    layout: table.Layout | None = None
    file_kib: int | None = None
    record_kib: int | None = None
    last_position = 0  # where the latest line of this run starts
    wrapped_table_end = 0
    has_banner = has_output = has_report = is_complete = False
    is_substituted = has_no_retest = is_in_block = False

    def __init__(self, source: Source) -> None:
        self.source = source
        self.results: list[Result] = []
        # A message, a position and labels. Together they make one failed run.
        self.failures: list[tuple[str, int, dict[str, str]]] = []

    def report_warning(self, code: str, message: str, position: int) -> None:
        self.source.report(code, "warning", message, self.source.get_line_number(position))

    def add_damage(self, message: str, position: int) -> None:
        self.failures.append((f"{message} Give iozone's whole output, unedited.", position, {}))

    def parse_header(self, match: re.Match[str]) -> None:
        position = match.start()
        self.has_output = True
        if self.metric is None and self.command is not UNKNOWN_COMMAND:
            letters = self.command.letters
            initial = "m" if "N" in letters else "o" if "O" in letters else "k"
            self.metric = METRIC_BY_UNIT_INITIAL[initial]
        if self.metric is None:
            self.add_damage(
                "an iozone table has no unit, as the lines above it are missing: KiB/s, -O and "
                "-N look alike. It is left out.",
                position,
            )
            return
        wrapped = _WRAPPED.match(match.string, match.end())
        header = match["header"] + wrapped["header"] if wrapped else match["header"]
        self.layout = table.get_layout(header, self.command, self.version, self.is_substituted)
        if self.layout is None:
            self.add_damage("an iozone table with a damaged header is left out.", position)
            return
        if wrapped:
            self.wrapped_table_end = wrapped.end()
            for row in table.unwrap_rows(wrapped["rows"].split("\n"), self.layout, match[0][1:]):
                if row is None:
                    self.add_damage(_ROW_MISMATCH, position)
                else:
                    self.parse_row(row, "\n", position)
        for reason in self.layout.skip_reasons:
            message = f"a requested test has no results: iozone {reason}."
            self.report_warning("test_not_run", message, position)

    def parse_row(self, row: str, next_character: str, position: int) -> None:
        """`next_character` follows the row's digits and spaces."""
        if self.layout is None or self.metric is None:
            if not self.has_output and self.command is not UNKNOWN_COMMAND:
                self.add_damage("an iozone row without a header is left out.", position)
            return
        operations = self.layout.operations
        is_terminated = next_character == "\n" or row[-1] == " "
        cells = table.split_row(row.expandtabs().rstrip(), self.layout, is_terminated) or []
        numbers = list(map(float, cells))
        # Another program's numbers may follow a run that has no last line.
        is_foreign = not is_terminated and next_character in (".", ",", ":")
        if is_foreign or not self.has_valid_sizes(numbers) or len(numbers) > len(operations) + 2:
            self.add_damage(_ROW_MISMATCH, position)
            return
        file_kib, record_kib, *values = numbers
        if len(values) < len(operations):
            self.add_damage("an iozone row is cut short; its complete values are kept.", position)
            operations = operations[: len(values)]
        sizes = (int(file_kib), int(record_kib) or None, 1)
        self.add_result(Result(position, *sizes, self.metric, operations, values, {}))

    def has_valid_sizes(self, row: list[float]) -> bool:
        if len(row) < 2 or row[0] >= _MAX_SIZE_KIB:
            return False
        # A record size of 0 stands for the varying sizes of a telemetry file.
        return row[1] <= row[0] if row[1] else not self.command.letters.isdisjoint("XY")

    def parse_children(self, line: str, position: int) -> None:
        self.has_output = True
        self.is_in_block = False
        match = _CHILDREN.match(line)
        if not match or match[2] not in _OPERATION_BY_WORKERS:
            self.add_damage("a damaged iozone throughput block is left out.", position)
            return
        if self.file_kib is None:
            message = "an iozone throughput block lacks its sizes. Give iozone's whole output."
            self.report_warning("missing_sizes", message, position)
        worker_count, workers, value, unit = match.groups()
        metric = METRIC_BY_UNIT_INITIAL[unit[0].lower()]
        sizes = (self.file_kib, self.record_kib, int(worker_count))
        operations = (_OPERATION_BY_WORKERS[workers],)
        self.add_result(Result(position, *sizes, metric, operations, [float(value)], {}))
        self.is_in_block = True

    def parse_cpu(self, percentage: str) -> None:
        if self.is_in_block:
            result = self.results[-1]
            result.cpu.update(dict.fromkeys(result.operations, float(percentage)))
        self.is_in_block = False

    def parse_report(self, text: str, position: int) -> None:
        self.has_report = True
        if "CPU utilization" not in text and "+u" not in self.command.letters:
            return
        percentages = report.parse_cpu_report(text)
        for result in self.results:
            sizes = (result.file_kib or 0, result.record_kib or 0)
            for operation, value in zip(result.operations, result.values, strict=True):
                percentage = percentages.get((operation, *sizes, f"{value:.0f}"))
                if percentage:  # "Zero values should be ignored", says the report
                    result.cpu[operation] = percentage
                elif percentage is None and operation.startswith(("p", "rep")):
                    message = (
                        "CPU use is left out where iozone's report disagrees with its table, as it "
                        "does for pwrite and pread with -i."
                    )
                    self.report_warning("mislabelled_cpu_report", message, position)
                elif percentage is None:
                    message = "iozone's -R report is cut off or damaged, so CPU use is missing."
                    self.failures.append((message, position, {"metric": "cpu"}))

    def add_result(self, result: Result) -> None:
        if result.values and not 0 < min(result.values) <= max(result.values) <= _MAX_VALUE:
            valid = {
                operation: value
                for operation, value in zip(result.operations, result.values, strict=True)
                if self.validate_value(operation, value, result)
            }
            result = result._replace(operations=tuple(valid), values=list(valid.values()))
        self.results.append(result)

    def validate_value(self, operation: str, value: float, result: Result) -> bool:
        """Return whether `value` is a measurement, and record a failure if it is impossible."""
        has_no_retest = self.has_no_retest or "+n" in self.command.letters
        if value == 0 and has_no_retest and operation in _RETESTS:
            return False
        if value > _MAX_VALUE:
            message = (
                "an impossible iozone value is left out: a counter wrapped, or no time passed."
            )
        elif value == 0 and result.metric != "latency":
            message = (
                "a rate of 0 is left out: iozone skipped that test, or did under 1 per second."
            )
        else:
            return True
        self.failures.append((message, result.position, {"operation": operation}))
        return False

    def finish(self, end: int) -> None:
        """Report at most one failed run. `end` is the position at which the run's text ends."""
        is_invocation = self.has_banner or self.command is not UNKNOWN_COMMAND
        if not (is_invocation or self.has_output):
            return  # a stray line, such as prose about the unit
        has_values = any(result.values for result in self.results)
        if not self.is_complete:
            error = _ERROR_LINE.search(self.source.text, self.last_position, end)
            if is_invocation or error:
                outcome = "results may be missing" if has_values else "it has no results"
                message = f"an iozone run failed or was cut off before its end, so {outcome}."
                quoted = append_quote(message, error[0] if error else "")
                self.failures.insert(0, (quoted, self.last_position, {}))
            elif has_values and not self.failures:
                message = "an excerpt of iozone's output, without its command line and its end."
                self.report_warning("iozone_excerpt", message, self.results[0].position)
        elif self.layout and not self.has_report and self.command.letters >= {"+u", "R"}:
            self.parse_report("", self.last_position)
        if not has_values and not self.failures:
            self.add_damage("an iozone run has no results.", self.last_position)
        if self.failures:
            message, position, labels = self.failures[0]
            if any(other_labels != labels for *_, other_labels in self.failures):
                labels = {}
            self.source.report_failed_run(message, self.source.get_line_number(position), **labels)
