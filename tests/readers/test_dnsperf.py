import re

import pytest

import vmperf
from tests.benchmarks import inputs_small_files
from tests.readers import damage
from tests.readers.logs import (
    capture_output,
    find_free_port,
    get_error_message,
    read_diagnostics,
    read_facts,
    read_text,
    replace_text,
    run_server,
    select_values,
    write_output,
)
from tests.support import SAMPLES, find_program, read_with_warnings

SAMPLE_DIRECTORY = SAMPLES / "dnsperf"
EXPECTED_VALUES = {
    "udp": [147823.792456, 623, 0, 0],
    "tcp_interim": [167057.652799, 459, 0, 0],
    "lost": [68.190388, 26113, 15, 0],
    "small_loss": [100343.893122, 412, 100 * 41 / 1003500, 0],
    "refused": [18191.740950, 44, 0, 50],
    "updates": [3472.222222, 330, 0, 0],
}
FAILURE_CAUSES = {
    "failed": "unable to open file",
    "interrupted": "interrupted",
    "no_answer": "answered",
}


def read_sample(name):
    return (SAMPLE_DIRECTORY / f"{name}.txt").read_text()


@pytest.mark.parametrize("name", EXPECTED_VALUES)
def test_values(name):
    frame, warnings = read_with_warnings(SAMPLE_DIRECTORY / f"{name}.txt")
    assert frame["metric"].tolist() == ["query_rate", "latency", "lost", "errors"]
    assert frame["unit"].tolist() == ["1/s", "us", "%", "%"]
    assert frame["value"].tolist() == EXPECTED_VALUES[name] and warnings == []


def test_nxdomain_is_not_an_error(tmp_path):
    codes = "NOERROR 20 (58.82%), SERVFAIL 3 (8.82%), NXDOMAIN 10 (29.41%), NOTIMP 1 (2.94%)"
    frame, _ = read_text(tmp_path, replace_text(read_sample("lost"), "NOERROR 34 (100.00%)", codes))
    assert select_values(frame, metric="errors") == [100 * 4 / 34]


def assert_one_failed_run(text, cause, directory):
    """`text` is an error alone, and exactly one failed run between two intact runs."""
    assert cause in get_error_message(write_output(directory, text))
    frame, (failure,) = read_diagnostics(directory, read_sample("udp") + text + read_sample("udp"))
    assert frame["value"].tolist() == EXPECTED_VALUES["udp"] * 2
    assert frame["repeat"].tolist() == [1] * 4 + [2] * 4
    assert (failure.code, failure.line) == ("failed_run", 24) and cause in failure.message


@pytest.mark.parametrize("name", FAILURE_CAUSES)
def test_failed_run_is_counted_once(name, tmp_path):
    assert_one_failed_run(read_sample(name), FAILURE_CAUSES[name], tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.498604", "0.000000", "run time"),
        ("0.026113", "0.626113", "longer than the run"),
        ("0.026113", "18446744073709.551615", "longer than the run"),
        ("0.026113", "-0.026113", "negative"),
        ("6 (15.00%)", "18446744073709551610 (15.00%)", "more than it sent"),
        ("34 (85.00%)", "44 (110.00%)", "more than it sent"),
        ("68.190388", "0.000000", "its rate"),
        ("68.190388", "-68.190388", "its rate"),
        ("68.190388", "inf", "its rate"),
    ],
)
def test_impossible_result_is_a_failed_run(old, new, cause, tmp_path):
    assert_one_failed_run(replace_text(read_sample("lost"), old, new), cause, tmp_path)


def test_connection_latency_does_not_replace_query_latency(tmp_path):
    text = re.sub(r".*0\.000459.*\n", "", read_sample("tcp_interim"))
    assert_one_failed_run(text, "cut off", tmp_path)


def test_options_omit_hosts_display_flags_and_secrets(tmp_path):
    flags = "-m tcp -y name:c2VjcmV0 -Dv -O suppress=timeouts"
    path = write_output(tmp_path, replace_text(read_sample("tcp_interim"), "-m tcp", flags))
    assert set(vmperf.read(path)["options"]) == {"-D -d queries -l 1 -m tcp -y"}
    assert read_facts(path) == {"version": "2.10.0"}


def test_runs_on_different_query_files_are_not_repeats(tmp_path):
    paths = ("cached/q", "uncached/q", "./cached/q")
    text = "".join(replace_text(read_sample("lost"), "-d queries", f"-d {path}") for path in paths)
    rates = read_text(tmp_path, text)[0].query("metric == 'query_rate'")
    assert [options.split()[1] for options in rates["options"]] == [*paths[:2], paths[0]]
    assert rates["repeat"].tolist() == [1, 1, 2]


def test_queryperf_and_resperf_are_named(tmp_path):
    assert "output of queryperf" in get_error_message(SAMPLE_DIRECTORY / "queryperf.txt")
    frame, (diagnostic,) = read_diagnostics(tmp_path, read_sample("after_resperf"))
    assert select_values(frame, metric="query_rate") == [4999.900002]
    assert diagnostic.code == "other_tool" and "output of resperf" in diagnostic.message


@pytest.mark.parametrize("name", ["udp", "tcp_interim", "lost"])
def test_damage(name, tmp_path):
    damage.check_truncation(SAMPLE_DIRECTORY / f"{name}.txt", tmp_path)
    damage.check_deleted_and_duplicated_lines(SAMPLE_DIRECTORY / f"{name}.txt", tmp_path)
    damage.check_encodings(SAMPLE_DIRECTORY / f"{name}.txt", tmp_path)
    damage.check_line_decorations(SAMPLE_DIRECTORY / f"{name}.txt", tmp_path)


def test_statistics_pasted_without_their_banners(tmp_path):
    blocks = [read_sample(name).split("limit)")[1] for name in ("tcp_interim", "udp")]
    frame, warnings = read_text(tmp_path, "".join(blocks))
    assert select_values(frame, metric="latency") == [459, 623] and warnings == []


def test_prose_about_dnsperf_is_not_detected(tmp_path):
    text = "The DNS Performance Testing Tool prints Queries per second: a rate.\n"
    assert "not the output of a known tool" in get_error_message(write_output(tmp_path, text))


def test_simulated_files(tmp_path):
    inputs_small_files.write_dnsperf(tmp_path, 2, run_count=3)
    assert vmperf.read(tmp_path).query("metric == 'lost'")["repeat"].tolist() == [1, 2, 3] * 2


NAMED = """
options {{
    directory "{directory}"; pid-file none; session-keyfile none;
    listen-on port {port} {{ 127.0.0.1; }}; listen-on-v6 {{ none; }};
    recursion no; dnssec-validation no; notify no;
}};
controls {{ }};
zone "example.test" {{ type primary; file "zone"; }};
"""
ZONE = "$TTL 60\n@ SOA ns root 1 60 60 60 60\n@ NS ns\nns A 127.0.0.1\nwww A 192.0.2.1\n"


@pytest.fixture(scope="module")
def dnsperf(tmp_path_factory):
    client, port, directory = (
        find_program("dnsperf"),
        find_free_port(),
        tmp_path_factory.mktemp("named"),
    )
    (directory / "named.conf").write_text(NAMED.format(directory=directory, port=port))
    (directory / "zone").write_text(ZONE)
    (directory / "queries").write_text("www.example.test A\n")

    def run_dnsperf(flags):
        arguments = ["-s", "127.0.0.1", "-p", port, "-d", directory / "queries"]
        return capture_output(client, *arguments, *flags.split())

    named = [find_program("named"), "-g", "-4", "-n", "1", "-c", directory / "named.conf"]
    with run_server(named, lambda: "NOERROR 1" in run_dnsperf("-n 1 -t 0.2")):
        yield run_dnsperf


@pytest.mark.parametrize("flags", ["-n 200", "-l 0.3 -S 0.1 -c 2", "-n 50 -m tcp", "-n 5 -v -D"])
def test_fresh_output(dnsperf, flags, tmp_path):
    text = dnsperf(flags)
    frame, warnings = read_text(tmp_path, text)

    def parse_field(label):
        return float(text.split(label)[1].split()[0])

    completed, seconds = parse_field("Queries completed:"), parse_field("Run time (s):")
    lost = 100 * parse_field("Queries lost:") / parse_field("Queries sent:")
    expected = [completed / seconds, parse_field("Average Latency (s):") * 1e6, lost, 0]
    assert frame["value"].tolist() == pytest.approx(expected, abs=0.006) and warnings == []
