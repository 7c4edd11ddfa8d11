import re
import textwrap

import pandas as pd
import pytest

import vmperf
from tests.benchmarks import baselines_small_files, inputs_small_files
from tests.readers import damage
from tests.readers.logs import (
    capture_output,
    find_free_port,
    get_error_message,
    read_diagnostics,
    read_text,
    replace_text,
    run_server,
    select_values,
    write_output,
)
from tests.support import SAMPLES, find_program, read_with_warnings

SAMPLE_DIRECTORY = SAMPLES / "netperf"
REFUSED_PREFIXES = ("P0_brand", "P0_csv", "v0_", "failed_", "tcp_rr_fu")
READABLE_PATHS = [
    path
    for path in sorted(SAMPLE_DIRECTORY.glob("*.txt"))
    if not path.name.startswith(REFUSED_PREFIXES)
]
EXPECTED_CODES = {
    "appended_with_failure": ["failed_run"],
    "confidence_warning": ["confidence_not_reached"],
    "omni_banner_after_failure": ["failed_run"],
    "omni_csv_brand": ["stream_latency"],
    "udp_stream_iterations": ["confidence_not_reached", "last_iteration", "last_iteration"],
    "udp_stream_iterations_keyval": ["last_iteration"],
}
CONDITIONS = ["test", "request_bytes", "response_bytes", "message_bytes", "burst"]
RATE = "transaction_rate"
for_each_sample = pytest.mark.parametrize("path", READABLE_PATHS, ids=lambda path: path.stem)


def read_sample(name):
    return (SAMPLE_DIRECTORY / f"{name}.txt").read_text()


def read_banner(name):
    return read_sample(name).splitlines(keepends=True)[0]


def get_values(frame):
    return dict(zip(frame["metric"], frame["value"], strict=True))


def get_conditions(frame):
    (row,) = frame[CONDITIONS].drop_duplicates().values.tolist()
    return [None if pd.isna(label) else label for label in row]


def test_columns():
    frame = vmperf.read(SAMPLE_DIRECTORY / "tcp_rr_burst.txt")
    assert list(frame) == [
        "source",
        "tool",
        *CONDITIONS,
        "options",
        "repeat",
        "metric",
        "value",
        "unit",
    ]
    assert get_conditions(frame) == ["TCP_RR", 1, 1, None, 4]
    assert frame["unit"].tolist() == ["1/s", "us"]


@pytest.mark.parametrize(
    "name", ["P0_keyval_interim_udp_stream", "omni_csv_interim", "omni_human_latency", "udp_stream"]
)
def test_truncation_at_any_byte_keeps_only_complete_values(name, tmp_path):
    def read_values(content):
        rows = map(dict, damage.read_rows(tmp_path / "cut", content))
        return {(row["metric"], row["value"]) for row in rows}

    content = read_sample(name).encode()
    intact = read_values(content)
    for end in range(len(content) - 140, len(content)):
        assert read_values(content[:end]) <= intact


def test_unterminated_last_line(tmp_path):
    frame, warnings = read_text(tmp_path, read_sample("omni_csv_interim").rstrip())
    assert len(frame) == 5 and warnings == []
    frame, warnings = read_text(tmp_path, read_sample("omni_keyval").split("\nLOCAL_CPU")[0])
    assert "latency_p99" not in get_values(frame) and "P99_LATENCY is left out" in warnings[0]


def test_fewer_keys_than_the_previous_run_is_a_failed_run(tmp_path):
    text = read_sample("P0_keyval_interim_udp_stream")
    frame, warnings = read_text(tmp_path, text * 2 + text.split("PROTOCOL")[0])
    assert frame["repeat"].tolist() == [1, 1, 2, 2] and "cut off" in warnings[0]


def test_repeats_are_numbered_per_test_and_size(tmp_path):
    udp = replace_text(read_sample("tcp_rr"), "TCP", "UDP")
    text = read_sample("tcp_rr") + udp + read_sample("tcp_rr_v2") + read_sample("tcp_rr") + udp
    frame, _ = read_text(tmp_path, text)
    assert frame["repeat"].tolist() == [1, 1, 1, 1, 1, 1, 2, 2, 2, 2]


def test_banner_of_a_failed_run_does_not_label_the_next_run(tmp_path):
    failed = read_banner("udp_stream") + "send_data: data send error: Message too long (errno 90)\n"
    frame, warnings = read_text(tmp_path, failed + read_sample("tcp_rr"))
    assert set(frame["test"]) == {"TCP_RR"} and "Message too long" in warnings[0]


def test_concurrent_tests_print_their_banners_first(tmp_path):
    table = read_sample("tcp_rr").removeprefix(read_banner("tcp_rr"))
    frame, warnings = read_text(tmp_path, read_banner("tcp_rr") * 3 + table * 3)
    assert select_values(frame, metric=RATE, test="TCP_RR") == [53538.62] * 3 and warnings == []
    mixed = replace_text(read_banner("tcp_rr"), "TCP", "UDP") + read_banner("tcp_rr") + table * 2
    assert "interleaved" in get_error_message(write_output(tmp_path, mixed))


def test_table_without_its_banner_has_no_test_or_burst(tmp_path):
    frame, warnings = read_text(
        tmp_path, read_sample("tcp_rr_burst").removeprefix(read_banner("tcp_rr_burst"))
    )
    assert get_values(frame) == {RATE: 19469.64, "round_trip": 256.81}  # as -v 2 prints it
    assert get_conditions(frame) == [None, 1, 1, None, None] and "does not name" in warnings[0]


@pytest.mark.parametrize("width", [60, 72, 80, 100, 110, 125, 129, 130])
def test_wrapped_banner_keeps_its_burst(width, tmp_path):
    line = read_banner("tcp_rr_burst")
    fixed_width = "\n".join(line[start : start + width] for start in range(0, len(line), width))
    for wrapped in (fixed_width, textwrap.fill(line, width) + "\n"):
        frame, warnings = read_text(
            tmp_path, replace_text(read_sample("tcp_rr_burst"), line, wrapped)
        )
        assert set(frame["burst"]) == {4} and warnings == []


def test_wrapped_csv_header(tmp_path):
    text = replace_text(read_sample("omni_csv_interim"), "50th Percentile ", "50th Percentile\n")
    assert get_values(read_text(tmp_path, text)[0])["latency_p50"] == 12


def test_columns_that_lost_their_alignment_are_refused(tmp_path):
    text = re.sub(" +", " ", read_sample("omni_human_latency"))
    assert "left out" in get_error_message(write_output(tmp_path, text))


def test_throughput_without_a_unit(tmp_path):
    frame, warnings = read_text(tmp_path, read_banner("tcp_rr") + "Throughput\n5000.00\n")
    assert get_values(frame)[RATE] == 5000 and "is read as transactions" in warnings[0]
    stream = read_banner("interim_D") + "Throughput\n9.41\n"
    assert "Add THROUGHPUT_UNITS" in get_error_message(write_output(tmp_path, stream))


def test_unit_is_not_assumed_if_latency_contradicts_it(tmp_path):
    text = read_banner("tcp_rr") + "Throughput,Mean Latency Microseconds\n147.45,16.20\n"
    frame, warnings = read_text(tmp_path, text)
    assert get_values(frame) == {"latency": 16.2} and "THROUGHPUT_UNITS" in warnings[0]


def read_codes(directory, text):
    return [diagnostic.code for diagnostic in read_diagnostics(directory, text)[1]]


@for_each_sample
def test_diagnostic_codes(path, tmp_path):
    assert read_codes(tmp_path, path.read_text()) == EXPECTED_CODES.get(path.stem, [])


@for_each_sample
def test_encodings_and_line_decorations(path, tmp_path):
    damage.check_encodings(path, tmp_path)
    damage.check_line_decorations(path, tmp_path)


@for_each_sample
def test_damage(path, tmp_path):
    if "failed_run" in EXPECTED_CODES.get(path.stem, []):
        path = write_output(
            tmp_path, re.sub(r"(?m)^establish.*\n|\A.*\nudp_.*\n", "", path.read_text())
        )
    # Keys that are cut between two lines look complete, so other tests cover their truncation.
    if "THROUGHPUT=" not in path.read_text():
        damage.check_truncation(path, tmp_path)
    # With two lines deleted, these become a prefix or a suffix of an equal result's keys.
    if path.stem not in ("paced", "udp_stream_iterations_keyval"):
        damage.check_deleted_and_duplicated_lines(path, tmp_path)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("tcp_rr", "53538.62", "0.00", "rate of 0"),
        ("tcp_rr", "53538.62", "-nan", "rate of 0"),
        ("tcp_rr", "53538.62", "-1.00", "rate of 0"),
        ("tcp_rr", "53538.62", "-53538.62", "negative"),
        ("tcp_rr", "53538.62", "18446744073709551616.00", "wrapped"),
        ("tcp_rr", " 1.00 ", " 0.00 ", "elapsed time"),
        ("tcp_stream_socket_8k", " 1.00 ", " 0.00 ", "elapsed time"),
        ("tcp_stream_socket_8k", "1066.57", "147573952589676.41", "wrapped"),
        ("udp_stream", " 1.00 ", " 0.00 ", "elapsed time"),
        ("omni_keyval", "=22.48", "=-22.48", "MEAN_LATENCY is negative"),
        ("omni_keyval", "=147", "=4294967295", "longer than the run"),
        ("omni_keyval", "=147", "=1500000\nELAPSED_TIME=1.00", "longer than the run"),
        ("omni_keyval", "=147", "=147\nELAPSED_TIME=0.20", "before the time set with -l"),
        ("omni_keyval", "UTIL=-1.00", "UTIL=188.40", "over 100%"),
        ("P0_keyval_interim_udp_stream", "=1749.55", "=17.55", "more than was sent"),
        ("tcp_rr_fu", "Usec", "Usec", "-f u"),
    ],
)
def test_impossible_result_is_one_failed_run(name, old, new, cause, tmp_path):
    text = read_sample("tcp_rr") + replace_text(read_sample(name), old, new) + read_sample("tcp_rr")
    frame, (failure,) = read_diagnostics(tmp_path, text)
    assert select_values(frame, metric=RATE) == [53538.62] * 2
    assert frame["repeat"].tolist() == [1, 1, 2, 2]
    assert failure.code == "failed_run" and cause in failure.message and "test" in failure.labels


def test_nan_latency_is_not_measured(tmp_path):
    frame, warnings = read_text(tmp_path, replace_text(read_sample("omni_keyval"), "=147", "=-nan"))
    assert "latency_p99" not in get_values(frame) and warnings == []


def test_interim_lines_without_a_result_are_a_failed_run(tmp_path):
    text = read_sample("P0_keyval_interim_udp_stream")
    unfinished = text.split("THROUGHPUT=")[0]
    assert read_codes(tmp_path, text + unfinished + text + unfinished) == ["failed_run"] * 2


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("16384  131072 100      200     1.00     51000.00", "failed_run"),
        ("51000.00,Trans/s", "failed_run"),
        ("51000.00", "unlabelled_numbers"),
    ],
)
def test_row_without_a_header_is_reported(row, code, tmp_path):
    frame, (diagnostic,) = read_diagnostics(tmp_path, f"1\n{read_sample('tcp_rr')}2\n{row}\n")
    assert select_values(frame, metric=RATE) == [53538.62]
    assert (diagnostic.code, diagnostic.line) == (code, 11)


def test_low_precision_is_reported(tmp_path):
    text = replace_text(read_sample("tcp_rr_fm"), "147.45", "0.03")
    assert read_codes(tmp_path, text) == ["low_precision"]


def test_values_of_the_last_iteration_are_reported(tmp_path):
    def get_reported_metrics(text):
        diagnostics = read_diagnostics(tmp_path, text)[1]
        return [each.labels["metric"] for each in diagnostics if each.code == "last_iteration"]

    assert get_reported_metrics(read_sample("udp_stream_iterations")) == [
        "throughput",
        "send_throughput",
    ]
    assert get_reported_metrics(read_sample("udp_stream_iterations_keyval")) == ["send_throughput"]
    assert get_reported_metrics(
        read_banner("confidence_warning") + "TRANSACTION_RATE=500.000\n"
    ) == [RATE]


def test_paced_test_has_no_derived_round_trip(tmp_path):
    assert get_values(vmperf.read(SAMPLE_DIRECTORY / "paced.txt"))["round_trip"] == 269.974
    frame, _ = read_text(tmp_path, replace_text(read_sample("tcp_rr"), ": demo", ": interval"))
    assert get_values(frame) == {RATE: 53538.62}


def test_omni_banner_without_a_direction():
    frame, _ = read_with_warnings(SAMPLE_DIRECTORY / "omni_banner_after_failure.txt")
    assert select_values(frame, metric=RATE) == [20000.10, 41000.50]
    assert frame["test"].unique().tolist() == ["TCP_RR", "OMNI"]


@pytest.mark.parametrize(
    ("old", "new", "options"),
    [
        (": demo", ": nodelay : demo", "nodelay"),
        ("131072", "87380 ", "none"),  # the default of an older kernel
        ("16384  131072 1", "16000  131072 1", "local send socket size 16000"),
        ("16384  131072\n", "16384  65536\n", "remote receive socket size 65536"),
    ],
)
def test_results_with_different_options_are_not_repeats(old, new, options, tmp_path):
    text = read_sample("tcp_rr") + replace_text(read_sample("tcp_rr"), old, new)
    rates = read_text(tmp_path, text)[0].query("metric == @RATE")
    assert rates["options"].tolist() == ["none", options]
    assert rates["repeat"].tolist() == [1, 2 if options == "none" else 1]


def test_autotuned_socket_sizes_do_not_split_repeats(tmp_path):
    header = read_banner("interim_D") + "Local Send Socket Size Final,Throughput,Throughput Units\n"
    text = f"{header}3939840,941.20,10^6bits/s\n{header}2626560,940.10,10^6bits/s\n"
    assert read_text(tmp_path, text)[0]["repeat"].tolist() == [1, 2]


def test_log_with_prose_and_other_tools(tmp_path):
    others = [SAMPLES / "iozone" / "cpu_u_R.txt", SAMPLES / "dnsperf" / "tcp_interim.txt"]
    prose = "TCP STREAM TEST\nPROTOCOL=tcp\nThroughput\n12\nLocal runs, then remote ones\n"
    text = prose + read_sample("tcp_rr") + "".join(path.read_text() for path in others)
    frame, warnings = read_text(tmp_path, text + read_sample("udp_stream"))
    assert frame["tool"].value_counts().to_dict() == {"netperf": 4, "iozone": 8, "dnsperf": 4}
    assert warnings == []


def test_table_that_mentions_netperf_is_a_table(tmp_path):
    text = "test,Throughput (Mbit/s)\nnetperf TCP STREAM TEST from the guest,941.20\n"
    assert set(read_text(tmp_path, text)[0]["tool"]) == {"table"}


def test_prose_about_the_banner_is_not_detected(tmp_path):
    text = "It starts with <name> TEST from <host> (<address>).\n"
    assert "not the output of a known tool" in get_error_message(write_output(tmp_path, text))


def test_simulated_files_match_the_baseline_script(tmp_path):
    inputs_small_files.write_netperf(tmp_path, 12)
    columns = ["source", "request_bytes", "response_bytes", "value"]
    rates = vmperf.read(tmp_path).query("metric == 'transaction_rate'")
    baseline = baselines_small_files.read_netperf(tmp_path)
    assert rates[columns].values.tolist() == baseline[columns].values.tolist()


@pytest.fixture(scope="module")
def netperf():
    client, port = find_program("netperf"), find_free_port()
    loopback = ["-4", "-L", "127.0.0.1", "-p", port]

    def run_netperf(flags):
        # Transactions or bytes: enough for an elapsed time of at least 0.01 s.
        length = -5_000_000 if "STREAM" in flags or "MAERTS" in flags else -2_000
        if "UDP_STREAM" in flags:
            length = 1  # second: netserver would wait forever for a count of datagrams
        return capture_output(client, *loopback, "-H", "127.0.0.1", "-l", length, *flags.split())

    with run_server(
        [find_program("netserver"), "-D", *loopback], lambda: "Rate" in run_netperf("-t TCP_RR")
    ):
        yield run_netperf


SIZES = "THROUGHPUT,THROUGHPUT_UNITS,REQUEST_SIZE,RESPONSE_SIZE"
EXCHANGE = ["TCP_RR", 1024, 200, None, 0]
# With a burst, netperf fails unless the test ends by the clock.
BURST = ["TCP_RR", 1, 1, None, 2]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-t TCP_RR -- -r 1K,200", EXCHANGE),
        ("-t TCP_RR -c -C -v 2 -- -r 1K,200", EXCHANGE),
        ("-t TCP_RR -- -r 1K,200 -o", EXCHANGE),
        ("-t TCP_RR -- -r 1K,200 -O", EXCHANGE),
        ("-t TCP_RR -- -r 1K,200 -k", EXCHANGE),
        ("-t TCP_RR -- -r 1K,200 -o all", EXCHANGE),
        ("-t TCP_RR -- -r 1K,200 -O all", EXCHANGE),
        ("-t TCP_RR -- -r 1K,200 -k all", EXCHANGE),
        ("-t TCP_RR -- -r 1K,200 -k THROUGHPUT,COMMAND_LINE", EXCHANGE),
        (f"-t TCP_RR -- -r 1K,200 -O P99_LATENCY,MAX_LATENCY;{SIZES}", EXCHANGE),
        (f"-t omni -P 0 -- -r 1K,200 -k {SIZES},PROTOCOL,DIRECTION,BURST_SIZE", EXCHANGE),
        ("-t TCP_RR -l 1 -- -b 2", BURST),
        (f"-t omni -l 1 -- -d rr -b 2 -o {SIZES},COMMAND_LINE", BURST),
        ("-t omni -- -d rr", ["OMNI_RR", 1, 1, None, None]),
        ("-t UDP_RR -- -r 64", ["UDP_RR", 64, 64, None, 0]),
        ("-t TCP_CRR -c -v 2", ["TCP_CRR", 1, 1, None, 0]),
        ("-t TCP_CC", ["TCP_CC", 1, 1, None, 0]),
        ("-t TCP_STREAM -c -v 2 -f B -- -m 100", ["TCP_STREAM", None, None, 100, None]),
        ("-t TCP_STREAM -- -m 100 -O all", ["TCP_STREAM", None, None, 100, None]),
        ("-t TCP_MAERTS -- -m ,100", ["TCP_MAERTS", None, None, 100, None]),
        ("-t TCP_MAERTS -- -m ,100 -o", ["TCP_MAERTS", None, None, 100, None]),
        ("-t UDP_STREAM -c -C -- -m 100", ["UDP_STREAM", None, None, 100, None]),
        ("-t UDP_STREAM -- -m 100 -k", ["UDP_STREAM", None, None, 100, None]),
    ],
)
def test_fresh_output_has_the_same_conditions_in_every_style(netperf, flags, expected, tmp_path):
    # Under load, UDP_STREAM can print a remote CPU utilisation above 100%, which is a failed run.
    outputs = (netperf(flags) for _ in range(5))
    text = next(
        x for x in outputs if "UDP_STREAM -c -C" not in flags or float(x.split()[-2]) <= 100
    )
    frame, diagnostics = read_diagnostics(tmp_path, text)
    assert {each.severity for each in diagnostics} <= {"info"}
    assert get_conditions(frame) == expected
    assert set(frame["repeat"]) == {1} and set(frame["options"]) == {"none"}
    rate = get_values(frame)[RATE if expected[1] else "throughput"]
    printed = rate * 1e6 / 8 if "-f B" in flags else rate
    assert any(float(word) == pytest.approx(printed) for word in re.findall(r"\d+\.\d+", text))


@pytest.mark.parametrize("test", ["TCP_RR", "TCP_STREAM", "TCP_MAERTS"])
def test_fresh_socket_sizes_are_the_same_options_in_every_style(netperf, test, tmp_path):
    flags = f"-t {test} -- -m 100,100 -s 7000,8000 -S 9000,10000"
    text = netperf(flags) + netperf(f"{flags} -k all") + netperf(f"{flags} -o all")
    (options,) = set(read_text(tmp_path, text)[0]["options"])
    # Linux doubles the requested sizes.
    expected = "local receive socket size 16000" if "MAERTS" in test else "send socket size 14000"
    assert expected in options


@pytest.mark.parametrize("unit", "kmBKM")
def test_fresh_bit_rates_agree_with_the_transactions(netperf, unit, tmp_path):
    text = netperf(f"-t TCP_RR -f {unit} -v 2 -- -r 6000,4000")
    values = get_values(read_text(tmp_path, text)[0])
    assert values["throughput"] == pytest.approx(values[RATE] * 10_000 * 8 / 1e6, rel=0.02)
    assert values["round_trip"] == pytest.approx(float(text.split()[-4]), abs=0.002, rel=1e-4)


def test_format_b_is_refused(tmp_path):
    text = replace_text(read_sample("interim_D"), "10^6bits", "10^0bits")
    assert "Use -f m" in get_error_message(write_output(tmp_path, text))


def test_service_demand_per_kib_becomes_per_transaction(tmp_path):
    # From netperf -c -f M on two cores, at 24200.771 transactions a second.
    keys = "REQUEST_SIZE=1\nRESPONSE_SIZE=1\nLOCAL_SD=13163.951\nSD_UNITS=usec/KB\n"
    frame, _ = read_text(tmp_path, read_banner("tcp_rr") + keys)
    busy_microseconds = 0.3111 * 2 * 1e6
    assert frame["value"].item() == pytest.approx(busy_microseconds / 24200.771, rel=1e-3)


@pytest.mark.parametrize(
    "flags",
    [
        "-t TCP_RR -P 0 -c -C",
        "-t UDP_STREAM -P 0 -- -m 100",
        "-t TCP_RR -P 0 -- -o THROUGHPUT,THROUGHPUT_UNITS",
    ],
)
def test_fresh_output_without_headers_is_refused(netperf, flags, tmp_path):
    assert "without -P 0" in get_error_message(write_output(tmp_path, netperf(flags) * 2))
