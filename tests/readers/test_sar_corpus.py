"""Every row of the corpus's cases.csv."""

import re

import pytest

import vmperf
from tests.readers.sampling_support import (
    load_cases,
    read_with_codes,
)
from tests.readers.sar_support import SAR_SAMPLES, format_times, select_rows
from tests.support import find_program

TABLES = {"CPU": "cpu", "IFACE": "network", "DEV": "disk", "FS": "filesystem", "INTR": "interrupts"}
VALUE = re.compile(
    r"(?:(?P<table>[A-Z]+) (?P<item>\S+)|(?P<section>[a-z]+)) (?P<metric>\S+)(?: \(100 .*\))? "
    r"at (?P<time>\S+ [\d:]+)(?P<remark>.*)"
)
# The diagnostics that a file must give, and no others.
EXPECTED_CODES = {
    "sarstats_f23.txt": ["ambiguous_date"],
    "sarstats_f39.txt": ["ambiguous_date"],
    "replay_A_midnight.txt": ["ambiguous_date"],
    "live_human.txt": ["ambiguous_date"],
    "live_pretty.txt": ["ambiguous_date"],
    "live_x_minmax_12.7.6.txt": ["ambiguous_date"],
    "terminal_ctrl_c.txt": ["ambiguous_date"],
    "three_days_appended.txt": ["ambiguous_date"],
    "cut_mid_line.txt": ["truncated_row", "ambiguous_date"],
    "sysstat_9.1.6.bin": ["converted_binary", "unrecorded_columns"],
    "sysstat_11.6.5.bin": ["converted_binary", "unrecorded_columns"],
}
REFUSALS = {
    "ksar_solaris.txt": "Solaris \\(SunOS\\)",
    "ksar_aix.txt": "AIX",
    "sysstat_9.1.5.bin": "sadf cannot read a binary file of sysstat 9.1.5",
    # sadf gives it intervals of millions of years, and so rates of 0.
    "sysstat_ppc_11.7.2.bin": "no usable samples from a binary file of sysstat 11.5.5",
}


@pytest.mark.parametrize(("path", "check", "expected"), load_cases(SAR_SAMPLES))
def test_case(path, check, expected):
    if path.suffix == ".bin":
        find_program("sadf")
    if path.name in REFUSALS:
        with pytest.raises(vmperf.InputError, match=REFUSALS[path.name]):
            vmperf.read(path)
        return
    frame, codes = read_with_codes(path)
    assert codes == EXPECTED_CODES.get(path.name, [])
    for pattern, verify in CHECKS.items():
        if match := re.fullmatch(pattern, check):
            return verify(frame, path, match, expected)
    pytest.fail(f"no test covers the check '{check}'")


def check_value(frame, path, match, expected):
    metric = "%busy" if match["metric"] == "busy" else match["metric"]
    section = match["section"] or TABLES[match["table"]]
    rows = select_rows(frame, metric, match["item"] or "all", section)
    (number,) = rows.value[rows.time == match["time"]]
    assert (round(number, 4) if "4 decimals" in match["remark"] else number) == float(expected)


def check_sample_count(frame, path, match, expected):
    assert len(select_rows(frame, item=match[1])) == int(expected)


def check_average(frame, path, match, expected):
    """The line is in the file, and gives no sample."""
    rows = select_rows(frame, match[1])
    timed = re.findall(r"^\d\d:\d\d:\d\d.* all\W.* \d+[.,]\d\d\b", path.read_text(), re.MULTILINE)
    assert len(rows) == len(timed)
    assert float(expected) not in set(rows.value)


def check_restarts(frame, path, match, expected):
    """No interval spans a restart."""
    clocks = re.findall(r"^(\S+) .*LINUX RESTART", path.read_text(), re.MULTILINE)
    assert len(clocks) == int(expected)
    rows = select_rows(frame)
    ends = (rows.time - rows.time.dt.normalize()).dt.total_seconds()
    assert rows.interval_s.notna().all()
    for clock in clocks:
        hours, minutes, seconds = map(int, clock.split(":"))
        restart = 3600 * hours + 60 * minutes + seconds
        assert not ((ends - rows.interval_s < restart) & (restart < ends)).any()


def check_comment(frame, path, match, expected):
    """The comment gives no sample."""
    assert f"05:48:54 PM  COM {expected}" in path.read_text()
    assert "2027-01-04 17:48:54" not in format_times(frame)


def check_table_count(frame, path, match, expected):
    assert frame.section.nunique() == int(expected)


def check_magic(frame, path, match, expected):
    assert path.read_bytes()[:4].hex() == expected
    assert set(frame.tool) == {"sar"}


CHECKS = {
    VALUE.pattern: check_value,
    r"number of CPU (\S+) samples": check_sample_count,
    r"Average line, CPU all (\S+)": check_average,
    "number of LINUX RESTART lines": check_restarts,
    "text of the comment": check_comment,
    "number of header lines": check_table_count,
    "first four bytes, hex": check_magic,
}
