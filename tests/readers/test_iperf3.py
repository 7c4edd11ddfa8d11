"""iperf3 and iperf 2: traps beyond the cases, and fresh output of the real tools on loopback."""

import json
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import psutil
import pytest

from tests.readers.builders_benchmarks import make_iperf3_output
from tests.readers.logs import (
    capture_output,
    find_free_port,
    get_error_message,
    read_diagnostics,
    replace_text,
    run_server,
    select_values,
    write_output,
)
from tests.support import SAMPLES, find_program

REFUSED = "iperf3: error - unable to connect to server: Connection refused\n"


def read_sample(name):
    return (SAMPLES / "iperf3" / name).read_text()


def count_failed_runs(diagnostics):
    return sum(each.code == "failed_run" for each in diagnostics)


def test_duplicate_keys_of_old_bidir_give_both_directions(tmp_path):
    text = replace_text(read_sample("bidir.json"), "_bidir_reverse", "")
    frame, _ = read_diagnostics(tmp_path, replace_text(text, '"bidir":\t1,', ""))
    assert select_values(frame, metric="throughput") == pytest.approx([3540.371846, 2108.626756])
    assert select_values(frame, metric="retransmits", direction="bidir_reverse") == [19]


def test_bare_nan_loses_only_its_value(tmp_path):
    text = re.sub(r'(?<="host_total":\t)[\d.]+', "-nan", read_sample("udp_loss.json"))
    frame, diagnostics = read_diagnostics(tmp_path, f"warning: text before\n{text}and {{after}}\n")
    assert select_values(frame, metric="throughput") == pytest.approx([275.245250])
    assert "process_cpu_client" not in set(frame.metric) and not diagnostics


@pytest.mark.parametrize("indent", [None, 2])
def test_array_with_embedded_server_documents_has_one_run_each(indent, tmp_path):
    documents = [json.loads(make_iperf3_output(rate, "json")) for rate in (1000, 900)]
    embedded = {"server_output_json": json.loads(make_iperf3_output(500, "json"))}
    text = json.dumps([document | embedded for document in documents], indent=indent)
    frame, diagnostics = read_diagnostics(tmp_path, text)
    assert select_values(frame, metric="throughput") == [1000, 900] and not diagnostics


@pytest.mark.parametrize(
    "failure",
    [
        REFUSED,
        read_sample("interrupted.txt"),
        "".join(read_sample("interrupted.txt").partition("\n")[:0:-1]) + "iperf3: interrupt - x\n",
        '{"event":"error","data":"unable to connect to server"}\n{"event":"end","data":{}}\n',
        read_sample("json_stream_omit.jsonl").rpartition('{"event":"end"')[0],
        replace_text(read_sample("udp_loss.txt"), "29075/", "-29075/"),
        replace_text(read_sample("udp_loss.json"), "57.63728498052328", "157.6"),
        replace_text(read_sample("bidir.json"), '"duration":\t1,', '"duration":\t10,'),
        replace_text(read_sample("bidir.json"), "131072", "9" * 25),
        read_sample("iperf2_tcp_P2_then_udp.txt").partition("[  1] 0.5000")[0],
    ],
    ids=lambda text: str(len(text)),
)
@pytest.mark.parametrize("output_format", ["text", "json"])
def test_unusable_run_is_one_failed_run(failure, output_format, tmp_path):
    before, after = (make_iperf3_output(rate, output_format) for rate in (1000, 1100))
    frame, diagnostics = read_diagnostics(tmp_path, before + failure + after)
    assert select_values(frame, metric="throughput") == [1000, 1100]
    assert count_failed_runs(diagnostics) == 1


def test_json_without_version_is_read(tmp_path):
    text = replace_text(make_iperf3_output(1000, "json"), "iperf 3.12", "")
    assert select_values(read_diagnostics(tmp_path, text)[0], metric="throughput") == [1000]


def test_server_error_that_precedes_its_run_fails_only_that_run(tmp_path):
    text = read_sample("server_second_client_interrupted.txt")
    frame, diagnostics = read_diagnostics(tmp_path, text)
    assert select_values(frame, metric="throughput") == [10.5, 30.4]
    assert count_failed_runs(diagnostics) == 1


def test_refused_connection_is_quoted(tmp_path):
    assert "Connection refused" in get_error_message(write_output(tmp_path, REFUSED))


def test_client_and_server_logs_have_different_options(tmp_path):
    text = read_sample("udp_loss.txt") + read_sample("udp_loss_server_side.txt")
    frame, _ = read_diagnostics(tmp_path, text)
    assert frame[frame.metric == "throughput"].options.tolist() == ["none", "-s"]


@contextmanager
def start_server(program, *flags):
    """Yield the client's command for a server on loopback, once that accepts a test."""
    port = find_free_port()

    def is_listening():  # a probe connection would count as a failed test
        sockets = psutil.net_connections()
        return any(x.laddr.port == port and x.status in ("LISTEN", "NONE") for x in sockets)

    with run_server(
        [find_program(program), "-s", "-B", "127.0.0.1", "-p", port, *flags], is_listening
    ):
        yield [find_program(program), "-c", "127.0.0.1", "-p", str(port)]


@pytest.mark.parametrize(
    ("flags", "protocol", "directions", "stream_count"),
    [
        ("-P 2 -R -f K -T title --timestamps", "TCP", ["reverse"], 2),
        ("-u -l 1000 -V --get-server-output", "UDP", ["forward"], 1),
        (
            "--bidir -u -l 1000 -P 2 --get-server-output",
            "UDP",
            ["bidir_forward", "bidir_reverse"],
            2,
        ),
        ("-J -l 1000 --bidir --get-server-output", "TCP", ["bidir_forward", "bidir_reverse"], 1),
        ("-J -u -l 1000 -R -P 3", "UDP", ["reverse"], 3),
    ],
)
def test_fresh_iperf3_output_meets_its_target(flags, protocol, directions, stream_count, tmp_path):
    with start_server("iperf3") as client:
        output = capture_output(*client, "-t", 1, "-b", "8M", *flags.split())
    frame, diagnostics = read_diagnostics(tmp_path, output)
    assert not count_failed_runs(diagnostics)
    rows = frame[frame.metric == "send_throughput"]
    assert rows[["protocol", "direction", "streams"]].values.tolist() == [
        [protocol, direction, stream_count] for direction in directions
    ]
    assert rows.value.tolist() == pytest.approx([8 * stream_count] * len(directions), rel=0.4)
    assert len(select_values(frame, metric="throughput")) == len(directions)
    assert ("lost" in set(frame.metric)) == (protocol == "UDP")


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("server_flags", ["--forceflush", "-J"])
def test_fresh_interrupted_run_fails_on_client_and_server(server_flags, tmp_path):
    server_log, client_log = tmp_path / "server.txt", tmp_path / "client.txt"
    client_log.touch()
    with start_server("iperf3", server_flags, "--logfile", server_log) as client:
        flags = ["-b", "8M", "-t", "30", "--forceflush", "--logfile", client_log]
        with subprocess.Popen([*client, *flags]) as process:
            wait_until(lambda: "bits/sec" in client_log.read_text())
            process.send_signal(signal.SIGINT)
        wait_until(lambda: "has terminated" in server_log.read_text())
    assert "interrupted" in get_error_message(client_log)
    assert "interrupted" in get_error_message(server_log)


@pytest.mark.parametrize(
    ("flags", "direction", "stream_count"),
    [
        ("-e -i 0.5 -P 2", "forward", 2),
        ("-R", "reverse", 1),
        ("-u -e -P 2", "forward", 2),
        ("-P 3 --sum-only", "forward", 3),
    ],
)
def test_fresh_iperf2_output_meets_its_target(flags, direction, stream_count, tmp_path):
    with start_server("iperf", *["-u"] * ("-u" in flags)) as client:
        output = capture_output(*client, "-t", 1.05, "-b", "8m", "-l", 1000, *flags.split())
    frame, _ = read_diagnostics(tmp_path, output)
    (row,) = frame[frame.metric == "throughput"].itertuples()
    assert (row.direction, row.streams) == (direction, stream_count)
    assert row.value == pytest.approx(8 * stream_count, rel=0.4)


def test_fresh_iperf2_full_duplex_is_refused(tmp_path):
    with start_server("iperf") as client:
        output = capture_output(*client, "-t", 0.25, "-b", "8m", "--full-duplex")
    assert "--bidir" in get_error_message(write_output(tmp_path, output))


@pytest.mark.parametrize(("seconds", "is_failed"), [(10.9, False), (15, True)])
@pytest.mark.parametrize("output_format", ["text", "json"])
def test_receiver_interval_far_beyond_the_senders_fails_the_run(
    output_format, seconds, is_failed, tmp_path
):
    text = make_iperf3_output(900, output_format, interval_count=10)
    if output_format == "json":
        document = json.loads(text)
        document["end"]["sum_received"]["seconds"] = seconds
        text = json.dumps(document) + "\n"
    else:
        text = re.sub(r"-\S+(?= .*receiver)", f"-{seconds:.2f}", text)
    frame, diagnostics = read_diagnostics(tmp_path, make_iperf3_output(800, output_format) + text)
    assert frame["repeat"].max() == 2 - is_failed
    assert any("receiver's interval" in each.message for each in diagnostics) == is_failed


def test_iperf2_server_log_has_a_run_per_group_of_connections(tmp_path):
    connection = "[  {}] local 192.0.2.1 port 5001 connected with 192.0.2.2 port {}\n".format
    row = "[{:>3}] {} sec  1.00 GBytes  {} Mbits/sec\n".format
    text = "Server listening on TCP port 5001\n"
    text += connection(4, 40001) + row(4, " 0.0-10.0", 940)
    text += connection(4, 40002) + row(4, " 0.0- 1.0", 930) + row(4, " 1.0- 2.0", 931)  # cut off
    text += connection(4, 40003) + connection(5, 40004)
    text += row(4, " 0.0-10.0", 450) + row(5, " 0.0-10.0", 460) + row("SUM", " 0.0-10.0", 910)
    frame, diagnostics = read_diagnostics(tmp_path, text)
    assert frame[["streams", "value"]].to_numpy().tolist() == [[1, 940], [2, 910]]
    assert [each.code for each in diagnostics if each.severity != "info"] == ["failed_run"]
