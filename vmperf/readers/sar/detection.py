"""Recognise sar's formats, and the programs whose output resembles them.

These functions run on every file, so each first looks for one character, which is far faster than
a word or a regular expression.
"""

import re

from vmperf.readers.sar import binary, sadf_json, sadf_rows, sadf_values
from vmperf.readers.sar.dates import BANNER
from vmperf.readers.source import Source

_TIMED_LINE = re.compile(
    r"\n[^\S\n]*(?:[^\d\s]+ )?\d\d?(?::\d\d:|\.\d\d(?:\.| [-+]\d{4})|[^ -~\s]+ ?\d\d)|\n\n\Z"
)
_CPU_HEADER = re.compile(r"%idle[^\S\n]*\n\s*\d\d?:\d\d:\d\d\s")
_OTHER_SYSTEM = re.compile(
    r"^[ \t]*(SunOS|AIX|HP-UX) \S+ .*\d\d/\d\d/\d\d(\d\d)?\s*$", re.MULTILINE
)
# The start of a header, or of the JSON, of each program that is confused with sar.
_OTHER_PROGRAM = re.compile(
    r"(?P<mpstat>%soft\s+%steal|\sCPU\s+(?:intr/s|HI/s|\d+/s)|\sNODE\s+%usr|\"cpu-load\")"
    r"|(?P<pidstat>\s(?:PID|TGID)\s+(?:TID|%usr|minflt|kB_rd|cswch|StkSize|threads|prio|usr-ms))"
    r"|(?P<iostat>avg-cpu|Device:?\s+(?:tps|r/s|rrqm/s)|\"disk_device\")"
    r"|(?P<vmstat>\sr\s+b\s+swpd\s)"
)
_SAR_HEADER = re.compile(r"CPU\s+%user|%steal\s+%irq|kbmemfree|IFACE|\sDEV\s|proc/s|runq-sz|\srtps")
# Every benchmark prints a phrase, and none of those programs does.
_PROSE = re.compile(r"^[A-Z][A-Za-z]{3,} [A-Za-z]+ [A-Za-z]", re.MULTILINE)
_HEAD_CHARACTERS = 1000


def has_report(text: str) -> bool:
    banner = "L" in text and "Linux" in text and BANNER.search(text)
    if banner and _TIMED_LINE.search(text, banner.end()):
        return True
    return "%" in text and "%idle" in text and bool(_CPU_HEADER.search(text))


def has_sadf_rows(text: str) -> bool:
    return ";" in text and sadf_rows.HEADER in text


def has_sadf_values(text: str) -> bool:
    last_tab = text.rfind("\t")
    return last_tab > 0 and bool(sadf_values.LINE.search(text, 0, last_tab + 1))


def has_sadf_json(text: str) -> bool:
    return "{" in text and bool(sadf_json.DOCUMENT.search(text))


def _find_other_system(text: str) -> re.Match[str] | None:
    is_named = ("X" in text and ("AIX " in text or "HP-UX " in text)) or (
        "O" in text and "SunOS " in text
    )
    return _OTHER_SYSTEM.search(text) if is_named else None


def _find_other_program(text: str) -> str | None:
    """Return the name of the program, if `text` is its output and nothing else."""
    if not text[:100].lstrip().startswith(("Linux", "procs -", "--procs-", '{"sysstat"')):
        return None
    match = _OTHER_PROGRAM.search(text, 0, _HEAD_CHARACTERS)
    if not match or has_sadf_json(text) or _SAR_HEADER.search(text) or _PROSE.search(text):
        return None
    return match.lastgroup


def detect_format(source: Source) -> bool:
    if _has_sar_report(source.head):
        return True
    if not (text := source.text):
        return source.data.startswith(binary.MAGIC)
    return (
        (text is not source.head and _has_sar_report(text))
        or has_sadf_rows(text)
        or has_sadf_values(text)
        or has_sadf_json(text)
        or bool(_find_other_system(text) or _find_other_program(text))
    )


def _has_sar_report(text: str) -> bool:
    """mpstat or pidstat within the log of a benchmark is not a failed run of sar."""
    if not has_report(text):
        return False
    start = max(text.find("Linux"), 0)
    is_other_program = _OTHER_PROGRAM.search(text, start, start + _HEAD_CHARACTERS)
    return not is_other_program or bool(_SAR_HEADER.search(text))


def reject_other_systems(source: Source) -> None:
    """Raise NoResultsError, with the name of the system, for a sar other than Linux's."""
    if match := _find_other_system(source.text):
        system = "Solaris (SunOS)" if match[1] == "SunOS" else match[1]
        raise source.make_no_results_error(
            f"sar output of {system}, whose columns differ. vmperf reads Linux sysstat only; "
            "keep that in a file of its own.",
            source.get_line_number(match.start()),
        )


def reject_other_programs(source: Source) -> None:
    """Raise NoResultsError, with the name of the program, for output that resembles sar's."""
    if _find_other_program(source.head) and (program := _find_other_program(source.text)):
        message = f"the output of {program}, for which vmperf has no reader."
        if not source.options.extract:  # among results it is skipped, and is no failed run
            source.report("unknown_file", "info", message)
            message = "to read it, declare `extract` in a study file."
        raise source.make_no_results_error(message)
