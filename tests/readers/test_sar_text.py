"""sar's text: layouts, dates, intervals and malformed lines."""

import numpy as np
import pytest

import vmperf
from tests.benchmarks import baselines_sar, inputs_sar
from tests.readers import damage
from tests.readers.sampling_support import (
    read_with_codes,
    write_text,
)
from tests.readers.sar_support import (
    CPU,
    SAR_SAMPLES,
    format_times,
    get_cells,
    load_sample,
    make_banner,
    make_cpu_table,
    read_text,
    select_rows,
)
from tests.support import read_with_warnings
from vmperf.readers.sar import TOOL
from vmperf.readers.source import Source

TABLE = make_cpu_table("10:00:00", "10:00:01", "10:00:02")
REPORT = make_banner() + TABLE


def test_columns_and_busy(tmp_path):
    frame, codes = read_text(tmp_path, make_banner() + make_cpu_table("10:00:00", "10:00:05"))
    assert not codes
    assert (frame.time.dtype, frame.interval_s.dtype) == ("datetime64[s]", "float32")
    assert dict(zip(frame.metric, frame.value, strict=True)) == {
        "%user": 10,
        "%nice": 0,
        "%system": 5,
        "%iowait": 2,
        "%steal": 3,
        "%idle": 80,
        "%busy": 15,
    }
    rest = frame[["section", "item", "repeat", "unit", "interval_s"]].drop_duplicates()
    assert rest.to_numpy().tolist() == [["cpu", "all", 1, "%", 5]]


def test_declarations():
    assert TOOL.get_metric("%busy", "%")[:4] == ("%", None, True, "points")
    assert TOOL.get_metric("%idle", "%")[:4] == ("%", None, False, "points")
    assert TOOL.get_metric("rkB/s", "KiB/s")[:4] == ("KiB/s", None, False, "difference")


def test_sections_and_units():
    frame, _ = read_with_codes(SAR_SAMPLES / "replay_A_midnight.txt")
    actual = set(zip(frame.section, frame.metric, frame.unit, strict=True))
    assert actual >= {
        ("io", "tps", "1/s"),
        ("disk", "tps", "1/s"),
        ("io", "bread/s", "sectors/s"),
        ("disk", "await", "ms"),
        ("disk", "areq-sz", "KiB"),
        ("paging", "pgpgin/s", "KiB/s"),
        ("nfs", "retrans/s", "1/s"),
        ("tcp_errors", "retrans/s", "1/s"),
        ("network", "rxkB/s", "KiB/s"),
        ("network_errors", "rxerr/s", "1/s"),
        ("softnet", "total/s", "1/s"),
        ("cpu_frequency", "MHz", "MHz"),
        ("filesystem", "MBfsfree", "MiB"),
        ("queue", "ldavg-1", ""),
    }
    assert set(frame.unit[frame.section == "cpu"]) == {"%"}


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("frmpg/s bufpg/s", "-343.70 0.40", ("memory_pages", "all", "frmpg/s", -343.7)),
        ("kbmemfree kbavail", "1052453324123 7", ("memory", "all", "kbmemfree", 1052453324123)),
        ("kbmemfree kbavail kbnew", "1 2 3", ("memory", "all", "kbnew", 3)),
        ("kbmemfree kbavail", "1,5G 2,0M", ("memory", "all", "kbmemfree", 1.5 * 2**20)),
        ("IFACE rxpck/s rxkB/s", "eth0 1.00 512.0B", ("network", "eth0", "rxkB/s", 0.5)),
        ("DEV tps rd_sec/s", "dev8-0 1.00 2.0k", ("disk", "dev8-0", "rd_sec/s", 4)),
        ("MBfsfree MOUNTPOINT", "2.0G /my disk", ("filesystem", "/my disk", "MBfsfree", 2048)),
        ("CPU i000/s i001/s", "1 N/A 9.09", ("cpu_interrupts", "1", "i001/s", 9.09)),
        ("INTR CPU2 CPU3", "LOC 1.00 2.00", ("interrupts", "LOC", "CPU3", 2)),
        ("TEMP degC %temp DEVICE", "1 44.00 36.67 it8-isa", ("temperature", "1", "degC", 44)),
        ("BAT %cap cap/min status", "0 98% -0.50 ↓", ("battery", "0", "cap/min", -0.5)),
        (
            "BUS idvendor idprod maxpower manufact product",
            "1 46d 0e1 196 Acme USB to COM port",
            ("usb", "1:46d:0e1", "maxpower", 196),
        ),
    ],
)
def test_rows(tmp_path, header, row, expected):
    frame, codes = read_text(tmp_path, f"{make_banner()}\n10:00:00 {header}\n10:00:01 {row}\n")
    assert not codes
    assert list(expected) in frame[["section", "item", "metric", "value"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("date", "dayfirst", "expected"),
    [
        ("04/13/16", None, "2016-04-13"),
        ("13/04/16", None, "2016-04-13"),
        ("13/04/16", False, "2016-04-13"),
        ("04/04/16", None, "2016-04-04"),
        ("04/07/16", True, "2016-07-04"),
        ("04/07/16", False, "2016-04-07"),
        ("04.07.2016", None, "2016-07-04"),
        ("04-07-16", None, "2016-07-04"),
        ("2016-07-04", True, "2016-07-04"),
        ("2016. 07. 04.", None, "2016-07-04"),
        ("2016.13.07", None, "2016-07-13"),
        ("2016.07.13", True, "2016-07-13"),
        ("2016.04.07", True, "2016-07-04"),
        ("12/31/99", None, "1999-12-31"),
        ("31/01/2570", None, "2027-01-31"),
        ("Monday 04 July 2016", None, "2016-07-04"),
    ],
)
def test_dates(tmp_path, date, dayfirst, expected):
    frame, codes = read_text(tmp_path, make_banner(date) + TABLE, dayfirst=dayfirst)
    assert (format_times(frame)[0], codes) == (f"{expected} 10:00:01", [])


@pytest.mark.parametrize(
    ("rest", "month", "warns"),
    [
        (TABLE, 4, True),
        (TABLE + "It took 1,5 s\n", 4, True),
        (TABLE.replace(".", ","), 7, True),
        (TABLE.replace(".", ",") + "Average: all 1,00 0,00 5,00 2,00 3,00 89,00\n", 7, True),
        (TABLE + "Media: all 1.00 0.00 5.00 2.00 3.00 89.00\n", 7, False),
        (TABLE.replace(".", ",") + "Durchschn.: all 1,00 0,00 5,00 2,00 3,00 89,00\n", 4, True),
        (make_cpu_table("10:00:00 AM", "10:00:01 AM").replace(".", ","), 4, False),
        (make_cpu_table("10:00:00 AM IST", "10:00:01 AM IST"), 4, True),
        (TABLE + make_banner("13/07/2016") + TABLE, 7, False),
        (TABLE + make_banner("13/07/2016", host="other") + TABLE, 4, True),
    ],
)
def test_evidence_for_the_order_of_day_and_month(tmp_path, rest, month, warns):
    frame, codes = read_text(tmp_path, make_banner("04/07/2016") + rest)
    assert select_rows(frame).time.iloc[0].month == month
    assert codes == ["ambiguous_date"] * warns


@pytest.mark.parametrize(
    ("date", "expected_code"),
    [("2016.07.04", "ambiguous_date"), ("Isnin 04 Jul 2016", "ambiguous_clock")],
)
def test_ambiguous_locales(tmp_path, date, expected_code):
    frame, codes = read_text(tmp_path, make_banner(date) + TABLE)
    assert format_times(frame)[0] == "2016-07-04 10:00:01"
    assert codes == [expected_code]


def test_impossible_date(tmp_path):
    with pytest.raises(vmperf.InputError, match="line 1: cannot read the date '31/31/16'.*ISO"):
        read_text(tmp_path, make_banner("31/31/16") + TABLE)


def test_no_banner(tmp_path):
    frame, (code,) = read_text(tmp_path, TABLE)
    assert format_times(select_rows(frame)) == ["1970-01-01 10:00:01", "1970-01-01 10:00:02"]
    assert code == "missing_date"


@pytest.mark.parametrize(
    "form", ["01:00:0{} PM", "1:00:0{} pm", "01:00:0{} PM IST", "13.00.0{}", "下午 01時00分0{}秒"]
)
def test_clock_forms(tmp_path, form):
    frame, codes = read_text(
        tmp_path, make_banner() + make_cpu_table(form.format(0), form.format(2))
    )
    assert (format_times(select_rows(frame)), codes) == (["2027-01-14 13:00:02"], [])


def test_intervals_over_days_and_a_restart(tmp_path):
    text = make_banner() + make_cpu_table(
        "22:00:00", "23:59:00", "00:00:30", "11:00:30", "22:00:30"
    )
    text += "\n23:50:00 LINUX RESTART\n" + make_cpu_table("00:10:00", "00:20:00")
    frame, codes = read_text(tmp_path, text)
    rows = select_rows(frame)
    assert not codes
    assert list(rows.interval_s) == [7140, 90, 39600, 39600, 600]
    assert list(rows.time.dt.day) == [14, 15, 15, 15, 16]
    assert set(rows.repeat) == {1}


def test_table_that_first_appears_after_midnight(tmp_path):
    text = (
        make_banner()
        + make_cpu_table("23:59:58", "23:59:59")
        + "\n00:00:01 proc/s\n00:00:02 1.00\n"
    )
    assert format_times(select_rows(read_text(tmp_path, text)[0], "proc/s")) == [
        "2027-01-15 00:00:02"
    ]


def test_statistics_since_boot_have_no_interval(tmp_path):
    frame, _ = read_text(tmp_path, make_banner() + make_cpu_table("10:00:00", "10:00:00"))
    assert frame.interval_s.isna().all()


@pytest.mark.parametrize(
    ("clocks", "expected_code"),
    [
        (["01:40:00", "01:50:00", "03:00:00", "03:10:00"], "unknown_interval"),
        (["02:40:00", "02:50:00", "02:00:00", "02:10:00"], "unknown_interval"),
    ],
)
def test_daylight_saving_time(tmp_path, clocks, expected_code):
    frame, (code,) = read_text(tmp_path, make_banner() + make_cpu_table(*clocks))
    rows = select_rows(frame).sort_index()
    assert code == expected_code
    assert set(rows.time.dt.day) == {14}
    np.testing.assert_equal(rows.interval_s.to_numpy(), [600, np.nan, 600])


def test_time_that_goes_far_back_is_reported(tmp_path):
    _, (code,) = read_text(tmp_path, REPORT + make_cpu_table("08:00:00", "08:00:01"))
    assert code == "assumed_next_day"


def test_offline_cpu_of_old_versions(tmp_path):
    zeros = "10:00:02 1 0.00 0.00 0.00 0.00 0.00 0.00\n"
    full = "10:00:02 0 100.00 0.00 0.00 0.00 0.00 0.00\n"
    frame, (code,) = read_text(tmp_path, REPORT + zeros + full)
    assert code == "offline_cpu"
    assert set(frame["item"]) == {"all", "0"}
    assert list(select_rows(frame, "%busy", "0").value) == [100]


def test_repeats_count_the_recordings_of_each_section(tmp_path):
    later = make_cpu_table("11:00:00", "11:00:01") + "\n11:00:00 proc/s\n11:00:01 1.00\n"
    frame, codes = read_text(
        tmp_path, REPORT + make_banner() + later + make_banner(host="other") + TABLE
    )
    assert not codes
    assert list(select_rows(frame).repeat) == [1, 1, 2, 3, 3]
    assert list(select_rows(frame, "proc/s").repeat) == [1]


def test_samples_printed_twice_count_once(tmp_path):
    longer = make_banner() + make_cpu_table("10:00:00", "10:00:01", "10:00:02", "10:00:03")
    frame, codes = read_text(tmp_path, REPORT + longer + REPORT)
    assert (list(select_rows(frame, "%busy").repeat), codes) == ([1, 1, 1], [])


def test_both_cpu_layouts_of_one_recording(tmp_path):
    header = "CPU %usr %nice %sys %iowait %steal %irq %soft %guest %gnice %idle"
    row = "all 6.00 0.00 5.00 2.00 3.00 0.00 0.00 4.00 0.00 80.00"
    frame, codes = read_text(
        tmp_path, f"{REPORT}{make_banner()}\n10:00:00 {header}\n10:00:01 {row}\n"
    )
    assert (set(frame.repeat), codes) == ({1}, [])
    assert [len(select_rows(frame, name)) for name in ("%user", "%usr", "%busy")] == [2, 1, 2]


def test_other_values_at_the_same_time_are_another_recording(tmp_path):
    other = make_banner() + make_cpu_table("10:00:00", "10:00:01", user=20)
    frame, (code,) = read_text(tmp_path, REPORT + other + other)
    assert select_rows(frame)[["repeat", "value"]].to_numpy().tolist() == [
        [1, 80],
        [1, 80],
        [2, 70],
    ]
    assert code == "overlapping_recordings"


def test_many_guests_with_one_name(tmp_path):
    tables = [make_cpu_table("10:00:00", "10:00:01", user=user) for user in range(90)]
    frame, _ = read_text(tmp_path, "".join(make_banner() + table for table in tables))
    assert list(select_rows(frame, "%user").repeat) == list(range(1, 91))


@pytest.mark.parametrize(("niced_guests", "is_fact"), [("0.00", False), ("1.00", True)])
def test_layout_is_a_fact_only_if_it_changes_nice(niced_guests, is_fact):
    text = (
        f"{make_banner()}\n10:00:00 CPU %usr %nice %gnice\n10:00:01 all 1.00 1.00 {niced_guests}\n"
    )
    source = Source("report", text.encode())
    TOOL.read_results(source)
    assert ("options" in source.facts) == is_fact


@pytest.mark.parametrize(
    "row",
    [
        "10:00:01 all 10.00 0.00 5.00 2.00 80.00",
        "10:00:01 all 10.00 0.00 5.00 2.00 3.00 80.00 1.00",
        "10:00:01 all 10.00 0.00 5.00 2.00 3.0x 80.00",
        "10:00:01 all 10.00 0.00 5.00 2.00 3.0k 80.00",
        "10:00:01 all 1,000 0.00 5.00 2.00 3.00 80.00",
        "10:00:01 5.00 10.00 0.00 5.00 2.00 3.00 80.00",
    ],
)
def test_malformed_row_affects_no_other(tmp_path, row):
    lines = REPORT.split("\n")
    lines[3] = row
    frame, (code,) = read_text(tmp_path, "\n".join(lines))
    assert code == "malformed_row"
    assert (set(format_times(frame)), set(frame.interval_s)) == ({"2027-01-14 10:00:02"}, {1})


@pytest.mark.parametrize(
    ("ending", "expected_code"),
    [
        ("10:00:03 all 10.00 0.00 5.00 2.00 3.00 8", "truncated_row"),
        ("10:00:03 all 10.00 0.00 5.00 2.00 3.00 8\n", "truncated_row"),
        ("10:00:03 all 10.00 0.00 5.00 2.00 3.00 8" + REPORT, "truncated_row"),
        ("10:00:03 all 10.00 0.00 5.00 2.00 3.00 80.0\n0\n", "malformed_row"),
        ("0:0:03 all 10.00 0.00 5.00 2.00 3.00 80.00\n", "malformed_row"),
        ("10:00:03 all -nan -nan -nan -nan -nan -nan\n", "undefined_value"),
        ("Average: all 1 1 1 1 1 1\n10:00:03 all 1 1 1 1 1 1\n", "missing_header"),
        ("10:00:02 all 11.00 0.00 5.00 2.00 3.00 79.00\n", "conflicting_value"),
        ("\n10:00:02 CPU %a %b %c %d %e %f\n10:00:03 all 1 1 1 1 1 1\n", "unknown_table"),
    ],
)
def test_invalid_last_row_is_left_out(tmp_path, ending, expected_code):
    frame, (code,) = read_text(tmp_path, REPORT + ending)
    assert code == expected_code
    assert get_cells(frame) == get_cells(read_text(tmp_path, REPORT)[0])


def test_equal_findings_are_one_warning_with_a_count(tmp_path):
    text = REPORT + "10:00:03 all 1.00\n" * 50 + "10:00:04 all 10.00 0.00 5.00 2.00 3.00 80.00\n"
    _, (note,) = read_with_warnings(write_text(tmp_path, text))
    assert "50 times" in note
    assert "line 6" in note


@pytest.mark.parametrize("width", [*range(72, 82), 118, 120])
def test_wrapped_lines_give_no_wrong_value(tmp_path, width):
    intact = load_sample("live_de_DE.txt")
    lines = [line[start : start + width] for line in intact.split("\n") for start in (0, width)]
    wrapped = "\n".join(filter(None, lines)) + "\n" + REPORT
    frame, codes = read_text(tmp_path, wrapped)
    assert codes
    assert get_cells(frame).items() <= get_cells(read_text(tmp_path, intact + REPORT)[0]).items()


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\n", "\n\n"),
        lambda text: "    " + text.replace("\n", "\n    "),
        lambda text: text.replace("  ", "\t").replace(" \t", "\t"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: f"Linux 6.1 (Debian) on 4 cores\n09:00:00 start\n$ sar 1\n{text}Done in 3 s",
        lambda text: text.replace("\n17:48:51 ", "\nNote: 2 guests are up\n17:48:51 "),
    ],
)
def test_pasted_into_a_text_file(tmp_path, edit):
    text = load_sample("live_fr_FR.txt")
    frame, codes = read_text(tmp_path, edit(text))
    assert (get_cells(frame), codes) == (get_cells(read_text(tmp_path, text)[0]), [])


@pytest.mark.parametrize(
    ("first_line", "name"),
    [("SunOS h 5.11 11.3 sun4v    05/26/2017", "Solaris"), ("AIX h 2 7 00F9    04/20/20", "AIX")],
)
def test_other_systems_are_refused_by_name(tmp_path, first_line, name):
    with pytest.raises(vmperf.InputError, match=f"line 2: sar output of {name}"):
        read_text(tmp_path, f"\n{first_line}\n\n08:00:00 %usr %sys %wio %idle\n08:20:00 0 0 0 99\n")


def test_no_samples(tmp_path):
    with pytest.raises(vmperf.InputError, match="no sar samples"):
        read_text(tmp_path, f"{make_banner()}\n10:00:00 {CPU}\n")


@pytest.mark.parametrize(
    "text",
    [
        "We ran sar -u on Linux 6.1 (Debian) at 10:00:00, and %idle fell.\n10:00:00 start\n",
        "AIX and SunOS have sar too; see sadf and sysstat.\n",
    ],
)
def test_not_recognised(text):
    assert not TOOL.detect_format(Source("notes", text.encode()))


@pytest.mark.parametrize(("live", "twelve_hours"), [(True, True), (False, False)])
def test_large_report_agrees_with_pandas(tmp_path, live, twelve_hours):
    path = tmp_path / "large"
    inputs_sar.write_cpu(path, 6000, 1, live, twelve_hours)
    frame = vmperf.read(path)
    key = ["time", "item", "metric"]
    actual = frame[frame.metric != "%busy"].astype({"item": str, "metric": str}).sort_values(key)
    expected = baselines_sar.read_sar_with_pandas(path).astype({"item": str}).sort_values(key)
    assert len(actual) == 6000 * 2 * 10
    for name in ("time", "value"):
        np.testing.assert_array_equal(actual[name], expected[name])


def test_polars_baseline_agrees_with_pandas(tmp_path):
    baselines_polars = pytest.importorskip("tests.benchmarks.baselines_polars")
    path = tmp_path / "report"
    inputs_sar.write_cpu(path, 20, 2)
    actual = baselines_polars.read_sar(path)
    expected = baselines_sar.read_sar_with_pandas(path)
    for name in ("time", "item", "metric", "value"):
        assert actual[name].to_list() == expected[name].tolist()


@pytest.mark.parametrize(
    "name",
    ["live_de_DE.txt", "live_human.txt", "live_ko_KR.txt", "replay_restart_comment.txt"]
    + ["sadf_d_de_DE.csv", "sadf_p.tsv", "sadf_j.json"],
)
def test_damage(tmp_path, name):
    damage.check_truncation(SAR_SAMPLES / name, tmp_path, is_log=False)
    damage.check_deleted_and_duplicated_lines(SAR_SAMPLES / name, tmp_path, is_log=False)
    damage.check_encodings(SAR_SAMPLES / name, tmp_path)
