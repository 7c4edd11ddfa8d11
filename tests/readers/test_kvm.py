"""perf kvm stat and kvm_stat. The samples and the texts made here are simulated."""

import pytest

import vmperf
from tests.readers import damage
from tests.readers.sampling_support import (
    load_cases,
    parse_numbers,
    read_with_codes,
    read_with_diagnostics,
    write_text,
)
from tests.support import CORPUS, SAMPLES, needs_corpus
from vmperf.readers.kvm import TOOL
from vmperf.readers.source import Source

KVM_SAMPLES = SAMPLES / "kvm"
APICV_OFF = (KVM_SAMPLES / "simulated_perf_apicv_off.txt").read_text()
APICV_ON = (KVM_SAMPLES / "simulated_perf_apicv_on.txt").read_text()
LOG = (KVM_SAMPLES / "simulated_log_3s.txt").read_text()
HEADER = "VM-EXIT Samples Samples% Time% Min Time Max Time Avg time\n"


def get_values(frame, reason="all", metric="exits"):
    rows = frame[(frame.reason == reason) & (frame.metric == metric)]
    return list(rows.sort_values("repeat", kind="stable").value)


def read_text(directory, text):
    """Return the measurements, and the codes of the diagnostics above `info`."""
    frame, diagnostics = read_with_diagnostics(write_text(directory, text))
    return frame, [each.code for each in diagnostics if each.severity != "info"]


def make_report(rows, clock="", target="all VCPUs"):
    """Return a perf table of (reason, exits, mean time) rows."""
    total = sum(exits for _, exits, _ in rows)
    lines = [
        f"{reason:>20} {exits} {100 * exits / total:.2f}% 1.00% 0.10us 9.00us {time}us ( +- 1% )\n"
        for reason, exits, time in rows
    ]
    title = f"{clock}\n\nAnalyze events for all VMs, {target}:\n\n"
    footer = f"\nTotal Samples:{total}, Total events handled time:50.00us.\n"
    return title + HEADER + "".join(lines) + footer


def make_log(seconds, count=600):
    rows = [f"2027-01-06 06:00:{x:02d},{count},{index}\n" for index, x in enumerate(seconds)]
    return "timestamp,kvm_exit,kvm_fpu\n" + "".join(rows)


def get_rates(frame, reason="all"):
    return get_values(frame, reason, "exit_rate")


# For each check of cases.csv, the actual values of the leading numbers of its `expected` cell.
CHECKS = {
    "first table, all / IO_INSTRUCTION exits": lambda x: [
        get_values(x, reason)[0] for reason in ("all", "IO_INSTRUCTION")
    ],
    "first table, IO_INSTRUCTION share / mean time": lambda x: [
        get_values(x, "IO_INSTRUCTION", metric)[0] for metric in ("exit_share", "exit_time")
    ],
    "second table, all exits / HLT mean time": lambda x: [
        get_values(x)[1],
        get_values(x, "HLT", "exit_time")[1],
    ],
    "APIC_ACCESS": lambda x: set(get_values(x, "APIC_ACCESS")),
    "number of distinct reports": lambda x: [x.repeat.nunique()],
    "all exits, reports 1 / 2": get_values,
    "msr exits, reports 1 / 2": lambda x: get_values(x, "msr"),
    "report 2, total time": lambda x: get_values(x, metric="exit_time_total")[1:],
    "all exits, APICv off / on": get_values,
    "EXTERNAL_INTERRUPT exits, off / on": lambda x: get_values(x, "EXTERNAL_INTERRUPT"),
    "APIC_WRITE exits, off / on": lambda x: get_values(x, "APIC_WRITE"),
    "total time, off / on": lambda x: get_values(x, metric="exit_time_total"),
    "change in exits (computed)": lambda x: [
        round(100 - 100 * get_values(x)[1] / get_values(x)[0], 2)
    ],
    "all exits / rate": lambda x: get_values(x) + get_rates(x),
    "WFx exits / rate": lambda x: get_values(x, "WFx") + get_rates(x, "WFx"),
    "all / APIC_ACCESS exit rate": lambda x: get_rates(x) + get_rates(x, "APIC_ACCESS"),
    "APIC_WRITE exit rate": lambda x: get_rates(x, "APIC_WRITE"),
    "samples": lambda x: [len(get_rates(x))],
    "first sample, all exits": lambda x: [
        get_rates(x)[0] * x.interval_s[0],
        x.interval_s[0],
        get_rates(x)[0],
    ],
    "mean exit rate (computed)": lambda x: [round(sum(get_rates(x)) / len(get_rates(x)), 1)],
    "all exit rate at 06:01:20": lambda x: get_rates(x[x.time == "2027-01-06 06:01:20"]),
    "HLT exit rate, first row": lambda x: get_rates(x, "HLT")[:1],
}


@pytest.mark.parametrize(("path", "check", "expected"), load_cases(KVM_SAMPLES))
def test_corpus_case(path, check, expected):
    frame, codes = read_with_codes(path)
    if check == "kvm_userspace_exit(MMIO)":
        assert "MMIO" not in set(frame.reason)
        assert 264 not in set(frame.value)
        return
    numbers = parse_numbers(expected.partition(" (not")[0].partition(" (the row")[0])
    assert list(CHECKS[check](frame)) == numbers
    assert ("sampling_gap" in codes) == ("gap" in path.name)


@needs_corpus
@pytest.mark.parametrize(
    "name",
    ["apicv_off_on_wrapped.txt", "intel_live_before_after.md", "amd_report_printed_twice.md"],
)
def test_public_before_and_after_pastes_are_invalid_as_repeats(name):
    assert "tables_not_repeats" in read_with_codes(CORPUS / "kvm" / "public" / name)[1]


@needs_corpus
def test_public_apicv_tables_as_two_levels(tmp_path):
    text = (CORPUS / "kvm" / "public" / "apicv_off_on_wrapped.txt").read_text()
    for level, part in zip(("off", "on"), text.split("I tried"), strict=True):
        (tmp_path / level).write_text(part)
    study = tmp_path / "study.yml"
    study.write_text("files: '{apicv}'\nfactor: apicv\nbaseline: 'off'\n")
    rows = vmperf.load(study).compare()
    (change,) = rows.change[(rows.reason == "all") & (rows.metric == "exits")]
    assert round(change, 2) == -56.49


def test_gate_judges_the_total_and_reasons_are_differences(tmp_path, command):
    for level, reason, exits in (("off", "APIC_ACCESS", 900), ("on", "APIC_WRITE", 300)):
        (tmp_path / level).mkdir()
        for run in range(3):
            text = make_report([(reason, exits + run, 1), ("HLT", 100, 1)])
            (tmp_path / level / f"run{run}.txt").write_text(text)
    levels = {level: tmp_path / level for level in ("off", "on")}
    assert command("compare", *levels.values(), "--max-overhead", 5)[0] == 0
    assert command("compare", *reversed(levels.values()), "--max-overhead", 5)[0] == 1
    rows = vmperf.compare(*levels.values(), metrics=["exits"]).set_index("reason")
    assert rows.loc["APIC_WRITE", ["change", "verdict"]].tolist() == [301, "worse"]


def test_absent_reason_is_zero_only_if_the_rows_add_up(tmp_path):
    frame, codes = read_text(tmp_path, APICV_OFF)
    assert (get_values(frame, "APIC_WRITE"), get_values(frame), codes) == ([0], [500000], [])
    frame, codes = read_text(tmp_path, APICV_OFF.replace("MSR_WRITE      22000", "[...]"))
    assert (get_values(frame, "APIC_WRITE"), codes) == ([], ["missing_reasons"])


def test_table_without_a_total_is_incomplete(tmp_path):
    frame, codes = read_text(tmp_path, APICV_OFF.partition("Total Samples")[0])
    assert (get_values(frame), get_values(frame, "HLT"), codes) == ([], [75000], ["missing_total"])


@pytest.mark.parametrize(
    ("separator", "expected_codes"),
    [
        ("", []),
        ("=== run 2 ===\n", []),
        ("$ sudo perf kvm stat report\n[ perf record: Woken up 9 times ]\n", []),
        ("With APICv:\n", ["tables_not_repeats"]),
        ("pte_prefetch_num 16\n", ["tables_not_repeats"]),
    ],
)
def test_tables_are_repeats_unless_a_remark_separates_them(tmp_path, separator, expected_codes):
    frame, codes = read_text(tmp_path, APICV_OFF + separator + APICV_ON + APICV_ON)
    assert (get_values(frame), codes) == ([500000, 200000], expected_codes)


def test_successive_live_screens_are_one_run(tmp_path):
    text = make_report([("HLT", 30, 2.0)], "23:59:59.500000")
    text += make_report([("HLT", 10, 6.0), ("CPUID", 10, 1.0)], "00:00:00.500100")
    frame, codes = read_text(tmp_path, text + "00:00:01.500200\n\nAnalyze events for\n" + HEADER)
    assert (get_values(frame), set(frame.options), codes) == ([50], {"live, 2 screens"}, [])
    assert [get_values(frame, "HLT", x) for x in ("exit_share", "exit_time")] == [[80], [3]]


def test_vcpus_are_not_repeats(tmp_path):
    frame, _ = read_text(
        tmp_path, "".join(make_report([("HLT", 5, 1)], "", f"VCPU {x}") for x in "01")
    )
    assert set(frame.options) == {"--vcpu 0", "--vcpu 1"}


def test_unknown_rows_are_added_and_names_can_have_spaces(tmp_path):
    text = make_report([("UNKNOWN", 30, 2.0), ("UNKNOWN", 10, 6.0), ("GP excp", 60, 1.0)])
    text = text.replace("             UNKNOWN", "unknown kvm exit code:65536 on VMX\n UNKNOWN")
    frame, codes = read_text(tmp_path, text)
    assert (get_values(frame, "UNKNOWN"), get_values(frame, "GP excp"), codes) == ([40], [60], [])
    assert get_values(frame, "UNKNOWN", "exit_time") == [3]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("0.10us 9.00us ", "").replace("Min Time Max Time ", ""),
        lambda text: text.replace("0.10us ", "0.10us\n"),
        lambda text: "In a mail:\n>> " + text.replace("0.10us ", "0.10us\n").replace("\n", "\n>> "),
        lambda text: text + text.replace("VM-EXIT", "MMIO Access").replace("HLT", "0xfee00380:W"),
    ],
)
def test_report_layouts(tmp_path, edit):
    frame, codes = read_text(tmp_path, edit(make_report([("HLT", 30, 2.5)])))
    assert (get_values(frame), get_values(frame, "HLT", "exit_time"), codes) == ([30], [2.5], [])


def test_lost_events_are_invalid(tmp_path):
    _, diagnostics = read_with_diagnostics(write_text(tmp_path, APICV_OFF + "Lost events: 12\n"))
    assert ("lost_events", "invalid") in [(each.code, each.severity) for each in diagnostics]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (make_report([]), "no exits"),
        (APICV_OFF.replace("Samples:500000", "Samples:400000"), "more than its total"),
        ("Event name Samples Sample% Time (ns)\nHLT 5 100.00% 900\n", "--stdio"),
        ("timestamp,kvm_exit,kvm_fpu\n", "no readable samples"),
        (make_log([1]), "too short"),
        ("kvm_exit 0 0\nkvm_exit(HLT) 0 0\n", "no exits"),
    ],
)
def test_failed_run_loses_no_other_result(tmp_path, text, message):
    with pytest.raises(vmperf.InputError, match=message):
        read_text(tmp_path, text)
    frame, codes = read_text(tmp_path, text + APICV_ON)
    assert (get_values(frame), codes) == ([200000], ["failed_run"])


@pytest.mark.parametrize(
    ("seconds", "rate"),
    [
        ([0, 3, 6, 10, 13], 200),
        ([0, 1, 3, 4, 5], 600),
        ([0, 0, 1, 1, 2], 1200),
        ([0, 2, 5, 7, 10, 12, 15, 17, 20, 22, 25], 240),
    ],
)
def test_log_interval(tmp_path, seconds, rate):
    assert set(get_rates(read_text(tmp_path, make_log(seconds))[0])) == {rate}


@pytest.mark.parametrize("delimiter", [";", "\t", ", ", '","'])
def test_csv_log_with_another_delimiter(tmp_path, delimiter):
    quote = '"' * ('"' in delimiter)
    lines = [quote + line.replace(",", delimiter) + quote for line in make_log([0, 2]).splitlines()]
    assert get_rates(read_text(tmp_path, "\n".join(lines))[0]) == [300, 300]


def test_appended_logs_are_separate_recordings(tmp_path):
    frame, codes = read_text(tmp_path, LOG + LOG.replace(" 06:0", " 07:0"))
    assert (list(frame[frame.reason == "all"].groupby("repeat").size()), codes) == ([23, 23], [])
    frame, _ = read_text(tmp_path, make_log([0, 1]) + make_log([2, 4]))
    assert get_rates(frame) == [600, 600, 300, 300]


def test_old_log_without_times_or_full_names(tmp_path):
    frame, codes = read_text(
        tmp_path, " kvm_entry  kvm_exit kvm_exit( kvm_exit(\n" + "9 70 5 6\n" * 2
    )
    assert (set(frame.reason), get_rates(frame), codes) == ({"all"}, [70, 70], [])
    assert frame.time.is_unique


def test_debugfs_total_and_negative_counts(tmp_path):
    frame, codes = read_text(tmp_path, "exits halt_exits\n70 5\n-9000 -5\n80 6\n")
    assert (get_rates(frame), codes) == ([70, 80], ["impossible_value"])
    assert list(read_text(tmp_path, "exits 900 40\nhalt_exits 9 4\n")[0].value) == [40]


def test_screen_with_a_blank_rate(tmp_path):
    text = "Event Total %Total CurAvg/s\nkvm_exit 90 50.0 4\n  kvm_exit(HLT) 7 7.8\nTotal 180 8\n"
    frame, _ = read_text(tmp_path, text)
    assert (get_values(frame, "HLT"), get_rates(frame, "HLT")) == ([7], [0])


@pytest.mark.parametrize(
    "text", ["We watch kvm_exit and halt_exits\n1 2 3 4 5\n", "Samples of VM-EXIT counts\n"]
)
def test_prose_is_not_detected(text):
    assert not TOOL.detect_format(Source("notes", text.encode()))


@pytest.mark.parametrize("path", sorted(KVM_SAMPLES.glob("simulated_*")), ids=lambda x: x.name)
def test_damage(tmp_path, path):
    damage.check_truncation(path, tmp_path, is_log=False)
    damage.check_deleted_and_duplicated_lines(path, tmp_path, is_log=False)
    damage.check_encodings(path, tmp_path)
    damage.check_line_decorations(path, tmp_path)
