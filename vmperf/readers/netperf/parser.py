"""Find the results in a netperf log, each with its banner, whichever style printed it."""

import re
from collections.abc import Callable
from functools import lru_cache

from vmperf.readers.logs import append_quote
from vmperf.readers.netperf import classic, selected
from vmperf.readers.netperf.banner import NO_BANNER, Banner, parse_banner
from vmperf.readers.netperf.selected import DamagedResultError, Fields
from vmperf.readers.source import Source

NO_HEADER = (
    "numbers without a header or unit are left out, as their meaning is unknown. Run netperf "
    "without -P 0 and -v 0, or with -- -k THROUGHPUT,THROUGHPUT_UNITS,PROTOCOL,DIRECTION."
)
_DAMAGED = (
    "a netperf result is cut off or does not fit its header, so it is left out. "
    "Give the output as netperf wrote it."
)
_FAILED = "a netperf run failed or was cut off before its result, so it is left out."
_NOT_CONVERGED = (
    "netperf did not reach the confidence requested with -I. The result is kept, as one run; "
    "separate runs would show the spread."
)
UNIT = r"(?:Trans|10\^\dbits|[KMG]?Bytes|Usec)/s"
# A socket size and other sizes, then the elapsed time and a rate. UDP_STREAM has counts between.
CLASSIC_ROW = r"\d{4,}+[ \t]++(?:\d++[ \t]++){1,3}\d+\.\d\d[ \t]++(?:\d++[ \t]++){0,2}\d+\.\d"
_NUMBER = rf"(?:-?(?:\d++(?:\.\d++)?|nan)|{UNIT})"
_LINE = re.compile(
    rf"""[ \t]*+(?:
    (?P<units>bytes[ \t]+[bB]ytes[ \t].*secs)
    |(?P<title>Local\ ?/Remote|Socket\ +(?:Size|Socket|Message)|Recv\ +Send\ +Send|$)
    |(?P<round_trips>Send\ +Recv\ +Send\ +Recv\ +usec/Tran)
    |(?P<alignment>Alignment\ +Offset|Local\ +Remote\ +Local\ +Remote\ *(?:Xfered|Latency|$))
    |(?P<interim>Interim\ result:|NETPERF_\w+\[\d+\]=|[\d.]++,[^,]++,[\d.]++,\d{{9,}}\.\d{{3}}\s*$)
    |(?P<key>[A-Z][A-Z0-9_]++)=
    |(?P<confidence>!!!\ Confidence\ intervals)
    |(?P<no_server>establish\ control:)
    |(?P<row>{CLASSIC_ROW})
    |(?P<numbers>{_NUMBER}(?:[ \t,]++{_NUMBER})*+(?:[ \t]++[A-Z])?[ \t]*+$)
    |(?P<heading>,*+(?:{selected.FIRST_WORDS})\b)
    )""",
    re.VERBOSE,
)
_ERROR_LINE = re.compile(r"netperf: |errno|remote error|(?:send|recv)_\w+:|_(?:send|recv):")
_UNIT = re.compile(UNIT)
_REMOTE_SOCKETS = re.compile(r"\s*+(\d++)\s++(\d++)\s*+")
_MAX_BANNER_LINES = 4

# A line number, the banner, and fields named after netperf's output selectors or in lower case.
Result = tuple[int, Banner, Fields]


class LogParser:
    """Each `parse_` method reads from the line at `index`, and returns the last index it used."""

    is_banner_new = False  # no result follows the latest banner yet
    last_claimed_banner = NO_BANNER
    interim_unit: str | None = None
    interim_index: int | None = None  # of the first interim line since the latest result
    table_end = -1  # lines of numbers up to this index belong to a table that has been handled

    def __init__(self, source: Source) -> None:
        self.source = source
        self.lines = source.text.split("\n")
        self.results: list[Result] = []
        self.pending_banners: list[tuple[int, Banner]] = []  # those without a result, by index

    def parse_results(self) -> list[Result]:
        """Return the results, and report each run that has none as failed."""
        last_index = -1
        for index, line in enumerate(self.lines):
            if index > last_index and (handler := _get_line_handler(line)):
                last_index = handler(self, index)
        self.report_unfinished_interim()
        for index, banner in self.pending_banners:
            nearby_lines = self.lines[max(0, index - 1) : index + 6]
            error_line = next(filter(_ERROR_LINE.search, nearby_lines), "")
            message = append_quote(_FAILED, error_line)
            self.source.report_failed_run(message, index + 1, **banner.get_labels())
        return self.results

    def report_unfinished_interim(self) -> None:
        """With -P 0, interim lines are all that an unfinished run leaves."""
        if self.interim_index is not None and not self.pending_banners:
            self.source.report_failed_run(_FAILED, self.interim_index + 1)
        self.interim_index = self.interim_unit = None

    def claim_banner(self, index: int) -> Banner:
        """Return the banner of the result at `index`. Concurrent tests print all banners first."""
        self.interim_index = self.interim_unit = None
        if not self.pending_banners:
            return NO_BANNER
        banner = self.pending_banners.pop()[1]
        if not self.is_banner_new and banner != self.last_claimed_banner:
            raise self.source.make_error(
                "the output of different netperf tests is interleaved, so this result cannot be "
                "matched to its banner. Send each netperf's output to its own file.",
                index + 1,
            )
        self.is_banner_new = False
        self.last_claimed_banner = banner
        return banner

    def add_result(self, index: int, fields: Fields) -> None:
        if self.interim_unit:
            fields.setdefault("THROUGHPUT_UNITS", self.interim_unit)
        self.results.append((index + 1, self.claim_banner(index), fields))

    def reject_result(self, message: str, index: int) -> None:
        self.source.report_failed_run(message, index + 1, **self.claim_banner(index).get_labels())

    def find_next_text(self, index: int) -> int:
        """Return the index of the next line that is not blank, or else of the last line."""
        lines = self.lines
        for next_index in range(index + 1, len(lines)):
            if lines[next_index].strip():
                return next_index
        return len(lines) - 1

    def parse_banner(self, index: int) -> int:
        text = self.lines[index]
        banner = _parse_banner(text) or NO_BANNER
        if not banner.has_burst_flag:
            # A paste may have wrapped the flags onto the next lines.
            for line in self.lines[index + 1 : index + _MAX_BANNER_LINES]:
                if " TEST" in line or (_LINE.match(line) and not _is_integer(line)):
                    break
                text += "\n" + line
                banner = _parse_banner(text) or banner
        if self.interim_index is not None:
            self.report_unfinished_interim()
        self.pending_banners.append((index, banner))
        self.is_banner_new = True
        self.table_end = -1
        return index

    def parse_classic_table(self, index: int) -> int:
        lines = self.lines
        line_above = lines[index - 1] or lines[index - 2] if index > 1 else ""
        if layout := classic.get_table_layout(line_above, lines[index]):
            fields = layout.fields.copy()
            end = index
            for pattern in layout.row_patterns:
                end = self.find_next_text(end)
                if not (match := pattern.fullmatch(lines[end])):
                    break
                fields.update(match.groupdict())
            else:
                self.add_result(end, fields)
                has_second_row = "REQUEST_SIZE" in fields and end + 1 < len(lines)
                if has_second_row and (match := _REMOTE_SOCKETS.fullmatch(lines[end + 1])):
                    fields["RSS_SIZE"], fields["remote_receive_socket"] = match.groups()
                    end += 1
                return end
        self.reject_result(_DAMAGED, index)
        self.table_end = index + 3
        return index

    def parse_round_trips(self, index: int) -> int:
        if self.results and self.results[-1][0] > index - 8:
            row = self.lines[self.find_next_text(index)]
            self.results[-1][2].update(classic.parse_round_trip_row(row))
        return index

    def parse_alignment(self, index: int) -> int:
        # The tables of -v 2 end with the maximum segment size.
        self.table_end = index + 8
        return index

    def parse_interim(self, index: int) -> int:
        line = self.lines[index]
        if "NETPERF_INTERIM_RESULT[0]" in line:
            self.report_unfinished_interim()
        if self.interim_index is None:
            self.interim_index = index
        if unit := _UNIT.search(line):
            self.interim_unit = unit[0]
        return index

    def parse_keys(self, index: int) -> int:
        printed: Fields = {}
        end = index
        for next_index in range(index, len(self.lines)):
            line = self.lines[next_index]
            match = _LINE.match(line)
            if match and (key := match["key"]):
                value = line[match.end() :].strip()
                # A result ends where a key occurs again. After a banner, a selector may be
                # listed twice, which repeats its value.
                if key in printed and (
                    not self.is_banner_new or key == next(iter(printed)) or value != printed[key]
                ):
                    break
                printed[key] = value
                end = next_index
            elif line.strip() or not self.is_banner_new:
                break
        fields = {key: text for key, text in printed.items() if selected.is_known_selector(key)}
        if selected.has_measurements(fields):
            keys = ",".join(printed) + ","
            try:
                self.check_key_list(keys, end)
                is_terminated = end < len(self.lines) - 1
                fields = selected.drop_truncated_value(fields, list(printed)[-1], is_terminated)
                self.add_result(index, fields | {"keys": keys})
            except DamagedResultError:
                self.reject_result(_DAMAGED, index)
        return end

    def check_key_list(self, keys: str, end: int) -> None:
        """Raise DamagedResultError if the keys stop within a name, or short of the last run's."""
        if end == len(self.lines) - 2 and re.fullmatch(r"[A-Z\d_]+", self.lines[-1]):
            raise DamagedResultError
        if self.results:
            _, previous_banner, previous_fields = self.results[-1]
            previous_keys = previous_fields.get("keys", "")
            banner = self.pending_banners[-1][1] if self.pending_banners else NO_BANNER
            if (
                banner == previous_banner
                and previous_keys != keys
                and previous_keys.startswith(keys)
            ):
                raise DamagedResultError

    def parse_selected_table(self, index: int) -> int:
        try:
            table = selected.parse_table(self.lines, index)
        except DamagedResultError:
            # Without a banner, other headings may be a line of the user's notes.
            if self.is_banner_new or ",Throughput Units" in self.lines[index]:
                self.reject_result(_DAMAGED, index)
                self.table_end = index + 4
            return index
        if not table:
            return index
        fields, end = table
        previous = self.results[-1][2] if self.results and not self.is_banner_new else {}
        if "style" in previous and not previous.keys() & fields:
            # A semicolon among the selectors of -O starts another table for the same result.
            previous.update(fields)
        elif self.is_banner_new or len(fields) > 1 or (self.pending_banners and self.results):
            self.add_result(end, fields | {"style": "table"})
        else:
            return index
        return end

    def parse_confidence(self, index: int) -> int:
        labels = self.pending_banners[-1][1].get_labels() if self.pending_banners else {}
        self.source.report("confidence_not_reached", "warning", _NOT_CONVERGED, index + 1, **labels)
        return index

    def parse_no_server(self, index: int) -> int:
        self.source.report_failed_run(append_quote(_FAILED, self.lines[index]), index + 1)
        return index

    def parse_headerless_row(self, index: int) -> int:
        if index > self.table_end:
            if self.is_banner_new:
                self.reject_result(NO_HEADER, index)
            else:
                self.interim_index = None
                self.source.report_failed_run(NO_HEADER, index + 1)
        next_line = "".join(self.lines[index + 1 : index + 2])
        has_second_row = _get_line_handler(next_line) is LogParser.parse_numbers
        return index + has_second_row

    def parse_numbers(self, index: int) -> int:
        """Integers are ignored, as they may be a loop counter or another tool's output."""
        line = self.lines[index]
        follows_table = bool(self.results) and self.results[-1][0] == index
        follows_table = follows_table and "style" in self.results[-1][2] and not _is_integer(line)
        if index <= self.table_end or not (follows_table or "." in line or "," in line):
            return index
        if self.is_banner_new:
            self.reject_result(NO_HEADER, index)
        elif follows_table or _UNIT.search(line):
            self.source.report_failed_run(NO_HEADER, index + 1)
        else:
            message = "a line of numbers without a header or unit, in a netperf log, is not read."
            self.source.report("unlabelled_numbers", "warning", message, index + 1)
        return index


def _is_integer(line: str) -> bool:
    return line.strip().isdecimal()


_HANDLERS = {
    "units": LogParser.parse_classic_table,
    "round_trips": LogParser.parse_round_trips,
    "alignment": LogParser.parse_alignment,
    "interim": LogParser.parse_interim,
    "key": LogParser.parse_keys,
    "confidence": LogParser.parse_confidence,
    "no_server": LogParser.parse_no_server,
    "row": LogParser.parse_headerless_row,
    "numbers": LogParser.parse_numbers,
    "heading": LogParser.parse_selected_table,
}
# Banners and headers are the same in thousands of files.
_parse_banner = lru_cache(maxsize=256)(parse_banner)


@lru_cache(maxsize=256)
def _get_line_handler(line: str) -> Callable[[LogParser, int], int] | None:
    if " TEST" in line and _parse_banner(line):
        return LogParser.parse_banner
    match = _LINE.match(line)
    return _HANDLERS.get(match.lastgroup or "") if match else None
