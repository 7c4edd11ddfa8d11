"""What sar's reader leaves out or cannot know, and how it reports that."""

import os
import subprocess

import numpy as np
import pytest

import vmperf
from tests.readers.sampling_support import read_with_codes, read_with_diagnostics, write_text
from tests.readers.sar_support import (
    CPU,
    SAR_SAMPLES,
    format_times,
    load_sample,
    make_banner,
    make_cpu_table,
    read_text,
    select_rows,
)
from tests.support import find_program
from vmperf.core.diagnostics import BLOCKING_SEVERITIES
from vmperf.readers import list_input_files, read_files, source
from vmperf.readers.sar import TOOL
from vmperf.readers.source import Source

REPORT = make_banner() + make_cpu_table("10:00:00", "10:00:01", "10:00:02")
MPSTAT = (
    f"{make_banner()}\n10:00:00 CPU %usr %nice %sys %iowait %irq %soft %steal %guest %idle\n"
    f"10:00:01 all{' 10.00' * 9}\n"
)


def make_idle_report(idle_by_clock, average=None):
    """Return a report whose header is at the first clock time."""
    (start, _), *rows = idle_by_clock.items()
    rows += [("Average:", average)] if average else []
    lines = [f"{clock} all {100 - idle:.2f}{' 0.00' * 4} {idle:.2f}\n" for clock, idle in rows]
    return f"{make_banner()}\n{start} {CPU}\n{''.join(lines)}"


@pytest.mark.parametrize("name", ["live_urqwb_iso_midnight.txt", "sadf_p.tsv", "sadf_j.json"])
def test_killed_recording_does_not_block_a_gate(tmp_path, name):
    text = load_sample(name)
    for end in range(len(text) // 2, len(text) // 2 + 120, 17):
        _, diagnostics = read_with_diagnostics(write_text(tmp_path, text[:end]))
        assert {each.severity for each in diagnostics} <= {"info"}


def test_malformed_row_within_a_recording_blocks_a_gate(tmp_path):
    text = REPORT.replace("10:00:01 all 10.00", "10:00:01 all")
    _, (diagnostic,) = read_with_diagnostics(write_text(tmp_path, text))
    assert (diagnostic.line, diagnostic.severity in BLOCKING_SEVERITIES) == (4, True)


@pytest.mark.parametrize("ending", ["", f"\n11:00:00 {CPU}\n", "\n11:00:00 LINUX RESTART\n"])
def test_recording_without_samples_is_a_failed_run(tmp_path, ending):
    frame, (diagnostic,) = read_with_diagnostics(
        write_text(tmp_path, REPORT + make_banner() + ending)
    )
    assert (diagnostic.code, diagnostic.line, len(select_rows(frame))) == ("failed_run", 6, 2)


@pytest.mark.parametrize(
    ("header", "valid", "impossible"),
    [
        (CPU, "all 0.00 0.00 0.00 0.00 0.00 100.10", "all 0.50 0.00 0.30 0.20 0.00 188.40"),
        (CPU, "all 100.00 0.00 0.00 0.00 0.00 0.00", "all 1.00 0.00 0.00 60.00 0.00 90.00"),
        (CPU, "all 100.00 0.00 0.00 0.00 0.00 0.00", "all 52.00 0.00 0.00 0.00 -2.00 50.00"),
        ("DEV tps await %util", "sda 1.00 900.00 110.27", "sda 1.00 1.00 429.00"),
        ("DEV tps await %util", "sda 1.00 900.00 1.00", "sda 1.00 4294967295.00 1.00"),
        ("IFACE rxpck/s rxkB/s", "eth0 9.00 48000000.00", "eth0 9.00 30023997515803.31"),
        ("proc/s cswch/s", "1.00 7000000.00", "1.00 7158278.83"),  # 2**32 in 600 s
        ("kbmemfree %commit", "5 250.00", "18446744073709551000 1.00"),
    ],
)
def test_impossible_sample_is_left_out(tmp_path, header, valid, impossible):
    text = f"{make_banner()}\n10:00:00 {header}\n10:10:00 {impossible}\n10:20:00 {valid}\n"
    frame, (diagnostic,) = read_with_diagnostics(write_text(tmp_path, text))
    assert (diagnostic.code, diagnostic.severity, diagnostic.line) == (
        "impossible_value",
        "warning",
        4,
    )
    assert (set(format_times(frame)), set(frame.interval_s)) == ({"2027-01-14 10:20:00"}, {600})
    assert frame.value.min() >= 0


def test_recording_with_only_impossible_samples_has_no_results(tmp_path):
    with pytest.raises(vmperf.InputError, match="share of time over 100%"):
        read_text(tmp_path, make_idle_report({"10:00:00": 0, "10:00:01": 188}))


@pytest.mark.parametrize(
    ("clocks", "expected"),
    [
        ("00:00 14:00 14:10 14:20", [np.nan, 600, 600]),
        ("00:00 14:00 14:10", [np.nan, 600]),
        ("08:50 09:00 09:10 14:00 14:10", [600, 600, np.nan, 600]),
        ("08:50 09:00 09:10 09:30 09:40", [600, 600, np.nan, 600]),
        ("00:00 09:00 09:10 09:20 11:00 15:00 15:10", [np.nan, 600, 600, np.nan, np.nan, 600]),
        ("17:30 17:40 17:50 18:00 19:00 20:00", [600, 600, 600, 3600, 3600]),
    ],
)
def test_interval_after_filtered_rows_is_unknown(tmp_path, clocks, expected):
    text = make_banner() + make_cpu_table(*(f"{clock}:01" for clock in clocks.split()))
    frame, codes = read_text(tmp_path, text)
    np.testing.assert_equal(select_rows(frame).interval_s.to_numpy(), expected)
    assert codes == ["unknown_interval"] * int(np.isnan(expected).any())


@pytest.mark.parametrize(("average", "interval"), [(27, 7), (55, np.nan)])
def test_long_interval_is_real_if_the_average_includes_it(tmp_path, average, interval):
    idle = {"10:00:00": 0, "10:00:01": 90, "10:00:02": 90, "10:00:09": 0, "10:00:10": 90}
    frame, _ = read_text(tmp_path, make_idle_report(idle, average))
    np.testing.assert_equal(select_rows(frame).interval_s.to_numpy(), [1, 1, interval, 1])


def test_long_interval_is_real_if_a_repeated_header_shows_its_start(tmp_path):
    frame, codes = read_text(tmp_path, REPORT + make_cpu_table("10:00:02", "10:00:30"))
    assert (list(select_rows(frame).interval_s), codes) == ([1, 1, 28], [])


@pytest.mark.parametrize("zone", ["+09", "-03", "-10", "+0545", "IST"])
def test_indian_locale_with_a_zone(tmp_path, zone):
    frame, codes = read_text(
        tmp_path, load_sample("live_en_IN_numeric_zone.txt").replace("+09", zone)
    )
    rows = select_rows(frame, "%user")
    assert (format_times(rows)[0], list(rows.value)) == ("2027-01-06 15:05:42", [70.71, 66.99])
    assert not codes


def test_decimal_commas_alone_do_not_settle_a_date():
    path = SAR_SAMPLES / "live_ka_GE_killed.txt"
    assert read_with_codes(path)[1] == ["ambiguous_date"]
    frame, codes = read_with_codes(path, dayfirst=False)
    assert (format_times(frame)[0], codes) == ("2027-01-06 15:05:42", [])


@pytest.mark.parametrize(
    ("date", "expected", "expected_codes"),
    [
        ("27/1/6", "2027-01-06", ["ambiguous_date"]),
        ("27/11/14", "2027-11-14", ["ambiguous_date"]),
        ("27/11/23", "2023-11-27", ["ambiguous_date"]),
        ("27/01/23", "2023-01-27", []),
        ("14/11/23", "2023-11-14", []),
    ],
)
def test_two_digit_year_that_may_come_first(tmp_path, date, expected, expected_codes):
    frame, codes = read_text(tmp_path, REPORT.replace("2027-01-14", date))
    assert (format_times(frame)[0][:10], codes) == (expected, expected_codes)


@pytest.mark.parametrize(
    "command",
    ["mpstat", "mpstat -A", "mpstat -I SUM", "mpstat -o JSON", "pidstat", "pidstat -r -t"]
    + ["iostat", "iostat -dxt", "iostat -o JSON", "vmstat", "vmstat -t -w"],
)
def test_other_programs_are_named(tmp_path, command):
    name, *arguments = command.split()
    environment = os.environ | {"LC_ALL": "C"}
    text = subprocess.check_output([find_program(name), *arguments], env=environment, text=True)
    with pytest.raises(vmperf.InputError, match=f"the output of {name},.*extract") as error:
        read_text(tmp_path, text)
    assert "sar" not in str(error.value)


@pytest.mark.parametrize("text", [f"Starting\n{MPSTAT}", f"{MPSTAT}MIGRATED TCP STREAM TEST\n"])
def test_mpstat_in_another_log_is_not_detected(text):
    assert not TOOL.detect_format(Source("log", text.encode()))


def test_mpstat_beside_results_is_not_a_failed_run(tmp_path):
    (tmp_path / "host.sar").write_text(REPORT)
    (tmp_path / "cores.txt").write_text(MPSTAT)
    (diagnostic,) = read_files(list_input_files(tmp_path)).diagnostics
    assert (diagnostic.severity, "mpstat" in diagnostic.message) == ("info", True)


def test_sar_after_mpstat_is_read(tmp_path):
    frame, codes = read_text(tmp_path, MPSTAT + REPORT)
    assert (list(select_rows(frame).value), codes) == ([80, 80], ["unknown_table"])


@pytest.mark.parametrize("block_characters", [1, 50, 2**21])
def test_values_and_line_numbers_do_not_depend_on_blocks(tmp_path, monkeypatch, block_characters):
    monkeypatch.setattr(source, "_TEXT_BLOCK_LENGTH", block_characters)
    idle_by_clock = {"10:00:00": None, "10:00:01": 90, "10:00:02": 150, "10:00:03": 70}
    text = "\n\n" + make_idle_report(idle_by_clock).replace("\n", " \n\t\n") + "\n \n"
    frame, diagnostics = read_with_diagnostics(write_text(tmp_path, text))
    assert select_rows(frame)["value"].tolist() == [90, 70]
    assert [each.line for each in diagnostics] == [text[: text.index("150.00")].count("\n") + 1]
