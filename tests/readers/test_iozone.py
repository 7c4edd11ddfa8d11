import random
import re
import textwrap

import pytest

import vmperf
from tests.benchmarks import baselines_small_files, inputs_small_files
from tests.readers import damage
from tests.readers.logs import (
    capture_output,
    get_error_message,
    read_diagnostics,
    read_facts,
    read_text,
    replace_text,
    select_values,
    write_output,
)
from tests.support import SAMPLES, find_program

SAMPLE_DIRECTORY = SAMPLES / "iozone"
READABLE_PATHS = [
    path for path in sorted(SAMPLE_DIRECTORY.glob("*.txt")) if "failed" not in path.name
]
EXPECTED_CODES = {
    "apicv_subset_100m_64k": {"test_not_run"},
    "subset_pwritev_preadv": {"test_not_run"},
    "interrupted": {"failed_run"},
    "excerpt": {"iozone_excerpt"},
}
TESTS = {
    0: ["write", "rewrite"],
    1: ["read", "reread"],
    2: ["random_read", "random_write"],
    3: ["backward_read"],
    4: ["record_rewrite"],
    5: ["stride_read"],
    6: ["fwrite", "frewrite"],
    7: ["fread", "freread"],
}
DEFAULT_OPERATIONS = sum(TESTS.values(), [])
EXTENDED_OPERATIONS = ["pwrite", "repwrite", "pread", "repread"]
for_each_sample = pytest.mark.parametrize("path", READABLE_PATHS, ids=lambda path: path.stem)


def read_sample(name):
    return (SAMPLE_DIRECTORY / f"{name}.txt").read_text()


def get_values(frame):
    return dict(zip(frame["operation"], frame["value"], strict=True))


def test_columns():
    frame = vmperf.read(SAMPLE_DIRECTORY / "ops_O.txt")
    assert frame.iloc[0].drop("source").to_dict() == {
        "tool": "iozone",
        "operation": "write",
        "file_kib": 4096,
        "record_kib": 64,
        "workers": 1,
        "options": "none",
        "repeat": 1,
        "metric": "operation_rate",
        "value": 8533,
        "unit": "ops/s",
    }


@pytest.mark.parametrize(
    "name", ["v3257_glued", "apicv_subset_E_100m_64k", "v3430_subset_i0_i4_i7"]
)
def test_truncation_at_any_byte_keeps_only_complete_values(name, tmp_path):
    content = read_sample(name).encode()
    intact = damage.read_rows(tmp_path / "whole", content)
    start = content.index(b"\n", content.index(b"reclen"))
    for end in range(start, content.index(b"\n", start + 1)):
        for line_end in (b"", b"\n"):
            assert not damage.read_rows(tmp_path / "cut", content[:end] + line_end) - intact


# Widths, and the blanks of skipped tests, as the corpus's format page lists them.
VERSIONS = {
    "v3257_glued": ("8 8 9 9 8 8 8 8 8 9 9 8 9", "16 18 16 8 8 8 18 16"),
    "v3430_subset_i0_i4_i7": ("9 9 9 9 9 9 9 10 10 9 9 9 9", "16 18 16 8 8 8 18 16"),
    "single_all_tests": ("9 9 9 9 9 9 9 10 10 9 9 9 9", "18 18 18 9 10 10 18 17"),
    "v3508_apicv_subset_E": ("10 10 10 10 10 10 10 11 11 10 10 10 10", "18 18 18 9 10 10 18 17"),
}


@pytest.mark.parametrize("name", VERSIONS)
def test_every_subset_of_tests_with_unseparated_values(name, tmp_path):
    widths = dict(zip(DEFAULT_OPERATIONS, map(int, VERSIONS[name][0].split()), strict=True))
    blanks = list(map(int, VERSIONS[name][1].split()))
    preamble = read_sample(name)[: read_sample(name).index("freread")] + "freread\n"
    generator = random.Random(1)
    text, expected = "", []
    for subset in range(1, 256):
        tests = [number for number in TESTS if subset >> number & 1]
        row = f"{subset * 64:16}{64:8}"
        for number, operations in TESTS.items():
            if number not in tests:
                row += " " * blanks[number]
                continue
            for operation in operations:
                # 2**31 and above is impossible.
                digits = min(widths[operation] - generator.choice([0, 0, 1, 5]), 10)
                value = generator.randrange(10 ** (digits - 1), min(10**digits, 2 * 10**9))
                row += f"{value:{widths[operation]}}"
                expected.append([subset * 64, operation, value])
        flags = "".join(f" -i{generator.choice(['', ' '])}{number}" for number in tests)
        text += re.sub("used: .*", f"used: iozone{flags}", preamble) + row
        text += "\n\niozone test complete.\n"
    frame, warnings = read_text(tmp_path, text)
    assert warnings == []
    assert frame[["file_kib", "operation", "value"]].values.tolist() == expected


def test_value_that_overflows_its_column(tmp_path):
    text = replace_text(read_sample("apicv_subset_E_100m_64k"), "11136435", "128000000")
    values = get_values(read_text(tmp_path, text)[0])
    assert [values[name] for name in EXTENDED_OPERATIONS] == [
        9608899,
        13218210,
        128000000,
        12806345,
    ]


def test_ambiguous_overflow_is_refused(tmp_path):
    text = replace_text(read_sample("v3257_glued"), "2177959524655179", "21779595124655179")
    assert "does not fit" in get_error_message(write_output(tmp_path, text))


def test_blanks_that_contradict_the_command_line_are_not_mislabelled(tmp_path):
    text = replace_text(read_sample("appended_3_runs"), "-i 2", "-i 1")
    assert "does not fit" in get_error_message(write_output(tmp_path, text))


def test_paste_that_lost_its_spacing(tmp_path):
    text = re.sub(r"[ \t]+", " ", read_sample("v3430_subset_i0_i4_i7"))
    values = get_values(read_text(tmp_path, text)[0])
    assert (values["record_rewrite"], values["fread"]) == (40537136, 16380411)


@pytest.mark.parametrize("width", [72, 80, 100])
@pytest.mark.parametrize(
    ("name", "between_values"),
    [("auto_small", False), ("auto_small", True), ("apicv_subset_E_100m_64k", False)],
)
def test_wrapped_lines(name, between_values, width, tmp_path):
    def wrap_line(line):
        if between_values:
            return textwrap.wrap(line, width)
        return [line[start : start + width].rstrip() for start in range(0, len(line), width)]

    lines = read_sample(name).splitlines()
    header = next(index for index, line in enumerate(lines) if "reclen" in line)
    wrapped = [fragment for line in lines[header:] for fragment in wrap_line(line) or [""]]
    text = "\n".join(lines[:header] + wrapped) + "\n"
    intact = damage.read_rows(tmp_path / "whole", read_sample(name).encode())
    assert damage.read_rows(tmp_path / "wrapped", text.encode()) == intact


def test_table_without_its_preamble_has_no_unit(tmp_path):
    table = read_sample("ops_O").split("record size.\n")[1]
    assert "no unit" in get_error_message(write_output(tmp_path, table))
    frame, warnings = read_text(tmp_path, read_sample("single_all_tests") + table)
    assert len(frame) == 13 and "no unit" in warnings[0]


def test_the_command_line_gives_the_unit_when_the_notice_is_lost(tmp_path):
    text = read_sample("usec_N")
    frame, _ = read_text(tmp_path, text[text.index("\tCommand line") :])
    assert set(frame["unit"]) == {"us"}


def test_throughput_blocks_pasted_without_their_sizes(tmp_path):
    frame, warnings = read_text(tmp_path, read_sample("throughput_t2").split("kByte records")[1])
    assert select_values(frame, operation="write", workers=2) == [2314220]
    assert frame["file_kib"].isna().all() and "lacks its sizes" in warnings[0]


def test_report_alone_is_refused(tmp_path):
    report = read_sample("excel_R_b").split("Excel output is below:")[1]
    assert "text output" in get_error_message(write_output(tmp_path, report))


def test_killed_run_does_not_affect_the_next(tmp_path):
    killed = read_sample("ops_O").split("415659")[0] + "4156"
    frame, warnings = read_text(tmp_path, killed + read_sample("appended_3_runs"))
    assert 4156 not in frame["value"].tolist()
    assert select_values(frame, operation="random_read", unit="KiB/s") == [
        16333690,
        12958059,
        13476460,
    ]
    assert any("cut off" in warning for warning in warnings)


def test_other_numbers_after_a_cut_run_are_not_rows(tmp_path):
    cut = read_sample("appended_3_runs").split("iozone test complete")[0]
    frame, _ = read_text(tmp_path, cut + "1 0 7 8 9 10\n131072 16384 1 1 1 1.00\n")
    assert frame["value"].tolist() == [3682869, 11099499, 16333690, 14673544]


def test_cpu_shares_the_repeat_of_its_rate(tmp_path):
    frame, _ = read_text(tmp_path, read_sample("cpu_u_R") * 2)
    assert select_values(frame, operation="reread", repeat=2) == [19636316, 71.95]


@for_each_sample
def test_diagnostic_codes(path, tmp_path):
    diagnostics = read_diagnostics(tmp_path, path.read_text())[1]
    assert {each.code for each in diagnostics} == EXPECTED_CODES.get(path.stem, set())


@for_each_sample
def test_encodings_and_line_decorations(path, tmp_path):
    damage.check_encodings(path, tmp_path)
    damage.check_line_decorations(path, tmp_path)


@pytest.mark.parametrize(
    "name",
    ["appended_3_runs", "auto_small", "cpu_u_R", "noretest", "throughput_t2", "usec_N"]
    + ["v3257_glued", "v3430_subset_i0_i4_i7", "v3508_preadv_E_all"],
)
def test_damage(name, tmp_path):
    damage.check_truncation(SAMPLE_DIRECTORY / f"{name}.txt", tmp_path)
    damage.check_deleted_and_duplicated_lines(SAMPLE_DIRECTORY / f"{name}.txt", tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "cause", "kept_count", "labels"),
    [
        ("8533", "   0", "rate of 0", 5, {"operation": "write"}),
        (" 8533", " 4294967295", "impossible", 5, {"operation": "write"}),
        (" 8533", "-8533", "cut short", 0, {}),
        (" -i 2", "", "does not fit", 0, {}),
        ("iozone test complete.", "iozone: interrupted", "iozone: interrupted", 6, {}),
    ],
)
def test_fault_is_one_failed_run(old, new, cause, kept_count, labels, tmp_path):
    intact = read_sample("single_all_tests")
    text = intact + replace_text(read_sample("ops_O"), old, new) + intact
    frame, (failure,) = read_diagnostics(tmp_path, text)
    assert len(select_values(frame, metric="throughput")) == 26
    assert len(select_values(frame, metric="operation_rate")) == kept_count
    assert failure.code == "failed_run" and cause in failure.message
    assert failure.labels == {"tool": "iozone", **labels}


def test_cut_row_of_an_interrupted_run_is_not_counted_again(tmp_path):
    assert len(read_diagnostics(tmp_path, read_sample("interrupted"))[1]) == 1


def test_excerpt_has_one_true_message(tmp_path):
    frame, (diagnostic,) = read_diagnostics(tmp_path, read_sample("excerpt") + "That was slow.\n")
    assert select_values(frame, operation="write", unit="KiB/s") == [120000]
    assert diagnostic.severity == "warning" and "slow" not in diagnostic.message


def test_options_omit_paths_sizes_and_output_flags(tmp_path):
    def read_options(command):
        text = replace_text(read_sample("single_all_tests"), "iozone -s 4m -r 64k", command)
        return read_text(tmp_path, text)[0]["options"][0]

    assert read_options("/opt/iozone -Ie -+p 30 -s1g -f /a -Rb a.xls -U /b") == "-+p 30 -I -U -e"
    assert read_options("iozone -U /c -+p 30 -e -I -r 4k -f b") == "-+p 30 -I -U -e"
    assert read_options("iozone -a") == "none"
    assert read_facts(SAMPLE_DIRECTORY / "v3257_glued.txt") == {"version": "3.257"}


def test_runs_with_different_options_are_not_repeats(tmp_path):
    direct = replace_text(read_sample("appended_3_runs"), "-i 2", "-i 2 -I")
    frame, warnings = read_text(tmp_path, read_sample("appended_3_runs") + direct)
    writes = frame.query("operation == 'write'")
    assert writes["options"].tolist() == ["none"] * 3 + ["-I"] * 3
    assert writes["repeat"].tolist() == [1, 2, 3] * 2 and warnings == []


def test_prose_about_iozone_is_not_detected(tmp_path):
    text = "We ran Iozone: Performance Test of File I/O.\nChildren see the reclen. Writer report.\n"
    assert "not the output of a known tool" in get_error_message(write_output(tmp_path, text))


def test_simulated_files_match_the_baseline_script(tmp_path):
    inputs_small_files.write_iozone(tmp_path, 12)
    columns = ["source", "operation", "file_kib", "record_kib", "value"]
    baseline = baselines_small_files.read_iozone(tmp_path)
    assert vmperf.read(tmp_path)[columns].values.tolist() == baseline[columns].values.tolist()


@pytest.fixture
def iozone(tmp_path, monkeypatch):
    path = find_program("iozone")
    monkeypatch.chdir(tmp_path)
    return lambda flags: capture_output(path, *flags.split())


@pytest.mark.parametrize(
    ("flags", "operations", "unit"),
    [
        ("-a -g 128k", DEFAULT_OPERATIONS, "KiB/s"),
        ("-E -s 1m -r 64k", DEFAULT_OPERATIONS + EXTENDED_OPERATIONS, "KiB/s"),
        ("-B -E -s 1m -r 64k", DEFAULT_OPERATIONS[:9], "KiB/s"),
        ("-A -g 64k", DEFAULT_OPERATIONS[:4], "KiB/s"),
        (
            "-O -s 1m -r 4k -r 64k -i0 -i3 -i5 -i7",
            DEFAULT_OPERATIONS[:2] + DEFAULT_OPERATIONS[6:9:2] + DEFAULT_OPERATIONS[11:],
            "ops/s",
        ),
        ("-N -O -s 1m -r 4k -i 0 -i 4", [*DEFAULT_OPERATIONS[:2], "record_rewrite"], "us"),
        ("-+n -s 1m -r 64k -i 0 -i 2 -i 6", ["write", *TESTS[2], "fwrite"], "KiB/s"),
    ],
)
def test_fresh_tables_agree_with_their_own_report(iozone, flags, operations, unit, tmp_path):
    text = iozone(f"-R {flags}")
    frame, warnings = read_text(tmp_path, text)
    assert warnings == []
    assert frame["operation"].unique().tolist() == operations
    assert set(frame["unit"]) == {unit}
    # The report lists the same numbers test by test, and they never touch.
    reported = [
        float(word)
        for row in re.findall(r'^"\d+"(.*)', text, re.MULTILINE)
        for word in row.split()
        if word != "0"
    ]
    assert [
        value for name in operations for value in select_values(frame, operation=name) if value
    ] == reported


def test_fresh_cpu_is_never_that_of_another_test(iozone, tmp_path):
    text = iozone("-+u -R -E -s 4m -r 64k -i 0 -i 9 -i 10")
    frame, warnings = read_text(tmp_path, text)
    cpu = get_values(frame[frame["metric"] == "cpu"])
    assert cpu.get("write", 0) == float(re.search(r'"Writer CPU.*\n.*\n"4096"(.*)', text)[1])
    if re.search(r'"Pwrite report"\n.*\n"4096" +0 ', text):
        assert "pread" not in cpu and "disagrees" in warnings[0]


def test_fresh_throughput_mode(iozone, tmp_path):
    text = iozone("-t 2 -x -+n -s 1m -r 64k -i 0 -i 8")
    frame, warnings = read_text(tmp_path, text)
    assert warnings == []
    assert frame["operation"].tolist() == ["write", "mixed_workload"]
    assert frame["workers"].tolist() == [2, 2]
    printed = [line.split()[-2] for line in text.splitlines() if "Children" in line]
    assert frame["value"].tolist() == list(map(float, printed))


def test_fresh_failure_is_quoted(iozone, tmp_path):
    assert "not supported in throughput" in get_error_message(
        write_output(tmp_path, iozone("-N -t 2 -s 1m"))
    )
