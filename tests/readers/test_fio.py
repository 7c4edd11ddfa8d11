"""fio: traps beyond the cases, and fresh output of the real tool."""

import json
import re
import signal
import subprocess
import time

import pytest

from tests.readers.builders_benchmarks import make_fio_output
from tests.readers.logs import (
    capture_output,
    get_error_message,
    read_diagnostics,
    replace_text,
    select_values,
    write_output,
)
from tests.support import SAMPLES, find_program

STATUS_REPORTS = (SAMPLES / "fio/status_interval.json").read_text()
CLONES_TEXT = (SAMPLES / "fio/stonewall_numjobs_fsync.txt").read_text()


def make_document(rate=1000, **options):
    document = json.loads(make_fio_output(rate, "json"))
    document["jobs"][0]["job options"].update(options)
    return document


def format_documents(*documents):
    return "".join(json.dumps(document, indent=2) + "\n" for document in documents)


def get_codes(diagnostics):
    return [each.code for each in diagnostics if each.severity != "info"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"bs": "1M"}, 2**20),
        ({"bs": "512"}, 512),
        ({"bs": "0x2000"}, 8192),
        ({"bs": "4KiB"}, 4000),
        ({"bs": "4KiB", "kb_base": "1000"}, 4096),
        ({"bs": "8k,32k"}, 8192),
        ({"bs": ",32k"}, 4096),
        ({"bsrange": "4k-8k"}, None),
        ({"bssplit": "4k/50:8k/50"}, None),
    ],
)
def test_block_size_follows_fio_suffix_rules(options, expected, tmp_path):
    frame, _ = read_diagnostics(tmp_path, format_documents(make_document(**options)))
    assert frame.block_bytes.dropna().unique().tolist() == ([expected] if expected else [])


def test_options_ignore_spelling_paths_and_seeds(tmp_path):
    documents = [
        make_document(1000),
        make_document(1001, size="16384k", runtime="30s", filename="/dev/vdb", randseed="7"),
        make_document(1002, direct="0", ioengine="libaio"),
    ]
    frame, _ = read_diagnostics(tmp_path, format_documents(*documents))
    assert frame[frame.metric == "throughput"].options.tolist() == [
        *["direct=1 ioengine=psync runtime=30 size=16777216"] * 2,
        "ioengine=libaio runtime=30 size=16777216",
    ]


def test_groups_with_one_name_are_different_tests(tmp_path):
    document = make_document(1000)
    document["jobs"].append({**make_document(500)["jobs"][0], "groupid": 1})
    frame, _ = read_diagnostics(tmp_path, format_documents(document))
    rows = frame[frame.metric == "operation_rate"]
    assert rows[["job", "repeat", "value"]].values.tolist() == [
        ["random", 1, 1000],
        ["random #2", 1, 500],
    ]


@pytest.mark.parametrize("field", ["job_start", "job_start|timestamp_ms", "job_start|timestamp.*?"])
def test_status_reports_of_older_versions_are_one_run(field, tmp_path):
    text = re.sub(rf' *"(?:{field})" : \d+,\n', "", STATUS_REPORTS)
    frame, diagnostics = read_diagnostics(tmp_path, text)
    assert select_values(frame, metric="operation_rate") == [15832.583708]
    assert not diagnostics


@pytest.mark.parametrize("interval_ms", [30_300, 2])
def test_runs_without_job_start_are_not_status_reports(interval_ms, tmp_path):
    """The second run follows the first, or ran beside it on another machine."""
    documents = [make_document(1000), make_document(1100)]
    documents[1]["timestamp_ms"] = documents[0]["timestamp_ms"] + interval_ms
    for index, document in enumerate(documents):
        del document["jobs"][0]["job_start"]
        document["jobs"][0]["read"]["runtime"] += index
        document["jobs"][0]["read"]["lat_ns"].update(min=1000, max=9_000_000)
    frame, _ = read_diagnostics(tmp_path, format_documents(*documents))
    assert select_values(frame, metric="operation_rate") == [1000, 1100]


@pytest.mark.parametrize("time_based", ['"time_based" : "",', ""])
def test_status_reports_without_the_final_one_are_a_failed_run(time_based, tmp_path):
    text = STATUS_REPORTS[: STATUS_REPORTS.rindex("\n{")]
    path = write_output(tmp_path, replace_text(text, '"time_based" : "",', time_based))
    assert "cut off" in get_error_message(path)


def test_job_that_ends_at_its_size_before_its_runtime_is_kept(tmp_path):
    document = make_document(runtime="600", size="120000k")
    del document["jobs"][0]["job options"]["time_based"]
    frame, diagnostics = read_diagnostics(tmp_path, format_documents(document))
    assert select_values(frame, metric="operation_rate") == [1000] and not diagnostics


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"iops" : 900', '"iops" : -900'),
        ('"iops" : 900', '"iops" : -nan'),
        ('"runtime" : 30000', '"runtime" : 0'),
        ('"mean" : 1111111.111111', '"mean" : 18446744073709551615'),
        ('"error" : 0', '"error" : 28'),
        ('"io_bytes" : 110592000', '"io_bytes" : 0'),
        ("{\n", "fio: terminating on signal 15\n{\n"),
    ],
)
def test_unusable_result_is_one_failed_run(old, new, tmp_path):
    outputs = [make_fio_output(rate, "json") for rate in (1000, 900, 1100)]
    assert old in outputs[1]
    outputs[1] = outputs[1].replace(old, new, 1 if old == "{\n" else -1)
    frame, diagnostics = read_diagnostics(tmp_path, "".join(outputs))
    assert select_values(frame, metric="operation_rate") == [1000, 1100]
    assert get_codes(diagnostics) == ["failed_run"]


def test_failed_clone_fails_its_result_but_no_other(tmp_path):
    text = replace_text(CLONES_TEXT, "err= 0: pid=4221", "err=28 (file:io_u.c): pid=4221")
    frame, diagnostics = read_diagnostics(tmp_path, text)
    assert set(frame.job) == {"synced"}
    assert [x.labels["job"] for x in diagnostics if x.code == "failed_run"] == ["cached"]


def test_truncated_text_keeps_complete_groups(tmp_path):
    frame, diagnostics = read_diagnostics(tmp_path, CLONES_TEXT[: CLONES_TEXT.index("  write:")])
    assert select_values(frame, metric="operation_rate") == [567000]
    assert get_codes(diagnostics) == ["failed_run"]


def test_truncated_rate_is_restored_from_throughput(tmp_path):
    text = replace_text(make_fio_output(1000), "IOPS=1000, BW=4000KiB/s", "IOPS=1, BW=7782B/s")
    frame, _ = read_diagnostics(tmp_path, text)
    assert select_values(frame, metric="operation_rate") == [7782 / 4096]


@pytest.mark.parametrize("options", [{"sort_keys": True}, {"separators": (",", ":")}])
def test_reformatted_json_is_read(options, tmp_path):
    frame, _ = read_diagnostics(tmp_path, json.dumps(make_document(), **options))
    assert select_values(frame, metric="throughput") == [4000]


def test_integers_rewritten_with_a_decimal_point_are_read(tmp_path):
    document = json.loads(make_fio_output(1000, "json"), parse_int=float)
    frame, _ = read_diagnostics(tmp_path, format_documents(document))
    assert select_values(frame, metric="throughput") == [4000]


def make_command(directory, *flags):
    common = [f"--directory={directory}", "--size=1m", "--time_based", "--runtime=200ms"]
    return [find_program("fio"), *common, "--name=job", *flags]


@pytest.mark.parametrize(
    ("flags", "operations", "block_bytes", "workers"),
    [
        ("--rw=randrw --bs=4k,8k --numjobs=2", ["read", "write"], [4096, 8192], 2),
        ("--rw=write --bs=64k --fsync=4 --numjobs=2 --group_reporting", ["write"], [65536], 2),
        ("--rw=randrw --unified_rw_reporting=1 --slat_percentiles=1", ["mixed"], [4096], 1),
        ("--kb_base=1000 --bs=8k --lat_percentiles=1 --clat_percentiles=0", ["read"], [8000], 1),
        ("--runtime=1500ms --status-interval=1 --rate_iops=500", ["read"], [4096], 1),
    ],
)
def test_fresh_text_and_json_agree(flags, operations, block_bytes, workers, tmp_path):
    command = make_command(tmp_path, "--output-format=normal,json+", *flags.split())
    output = capture_output(*command)
    frame, diagnostics = read_diagnostics(tmp_path, output)
    assert "failed_run" not in get_codes(diagnostics)
    rows = frame[frame.metric == "throughput"]
    assert (rows.operation.tolist(), rows.block_bytes.tolist()) == (operations, block_bytes)
    assert set(frame.workers) == {workers} and set(frame.repeat) == {1}
    jobs = json.JSONDecoder().raw_decode(output, output.rindex("\n{") + 1)[0]["jobs"]
    expected = [sum(job[name]["bw_bytes"] for job in jobs) / 1024 for name in operations]
    assert rows.value.tolist() == pytest.approx(expected)
    text_frame, _ = read_diagnostics(tmp_path, re.sub(r"(?ms)^\{.*?^\}", "", output))
    labels = ["job", "pattern", "operation", "block_bytes", "iodepth", "workers", "metric"]
    assert text_frame[labels].values.tolist() == frame[labels].values.tolist()
    # Text has three digits, and rounds percentiles up to a whole unit.
    assert text_frame.value.tolist() == pytest.approx(frame.value.tolist(), rel=0.006, abs=1)


@pytest.mark.parametrize("output_format", ["normal", "json"])
def test_fresh_interrupted_run_is_a_failed_run(output_format, tmp_path):
    path = tmp_path / "output.txt"
    flags = ["--runtime=60", "--rate_iops=100", "--status-interval=1", f"--output={path}"]
    with subprocess.Popen(
        make_command(tmp_path, f"--output-format={output_format}", *flags)
    ) as fio:
        while fio.poll() is None and not (path.exists() and "iops" in path.read_text().lower()):
            time.sleep(0.1)
        fio.send_signal(signal.SIGINT)
    assert "interrupted" in get_error_message(path)


def test_fresh_terse_output_is_refused(tmp_path):
    path = write_output(tmp_path, capture_output(*make_command(tmp_path, "--minimal")))
    assert "--output-format=json" in get_error_message(path)


def test_repeated_declaration_is_a_truncated_run_only_if_no_worker_starts_for_it(tmp_path):
    text = make_fio_output(1000)
    declaration = text[: text.index("fio-3.33")]
    entry = text[text.index("random: (groupid") : text.index("Run status")]
    two_jobs = text.replace("1 process", "2 processes").replace(entry, entry + entry)
    for output, failure_count in ((text, 1), (two_jobs, 0)):
        diagnostics = read_diagnostics(tmp_path, declaration + output)[1]
        assert [each.code for each in diagnostics].count("failed_run") == failure_count


@pytest.mark.parametrize(
    ("rates", "mebibytes_per_second", "operation_rate"),
    [
        ("IOPS=2808, BW=10.0MiB/s (11.5MB/s)", 11, 2808),  # 10.97 MiB/s
        ("IOPS=2560, BW=10.0MiB/s (10.5MB/s)", 10, 2560),
        ("IOPS=12.0k, BW=50.7MiB/s (53.2MB/s)", 50.7, 13000),  # 12,980 IOPS
        ("IOPS=12.0k, BW=46.9MiB/s (49.2MB/s)", 46.9, 12000),
    ],
)
def test_text_rate_whose_rounding_lost_its_carry(
    rates, mebibytes_per_second, operation_rate, tmp_path
):
    text = re.sub(r"IOPS=.*?B/s\)", rates, make_fio_output(1000))
    frame, _ = read_diagnostics(tmp_path, text)
    assert list(frame["value"][:2]) == pytest.approx([1024 * mebibytes_per_second, operation_rate])


@pytest.mark.parametrize(("options", "is_pooled"), [({}, True), ({"verify": "crc32c"}, False)])
def test_verify_phase_is_not_a_pooled_job(options, is_pooled, tmp_path):
    document = make_document(**options)
    document["jobs"][0]["job_runtime"] *= 2
    _, diagnostics = read_diagnostics(tmp_path, json.dumps(document))
    assert ("pooled_jobs" in [each.code for each in diagnostics]) == is_pooled


def test_cpuio_job_in_text_is_no_failed_run(tmp_path):
    text = (SAMPLES / "fio/cpuio_then_read.txt").read_text()
    frame, diagnostics = read_diagnostics(tmp_path, text)
    assert set(frame["job"]) == {"b"} and get_codes(diagnostics) == []
    failed = text.replace("err= 0", "err= 5", 1)
    assert get_codes(read_diagnostics(tmp_path, failed)[1]) == ["failed_run"]


@pytest.mark.parametrize("output_format", ["normal", "json"])
@pytest.mark.parametrize(
    "flags", ["--create_only=1", "--ioengine=cpuio --cpuload=5 --runtime=200ms --time_based"]
)
def test_fresh_job_without_io_beside_a_measured_job(tmp_path, output_format, flags):
    options = f"--output-format={output_format} --directory={tmp_path} --size=4m"
    jobs = f"--name=setup {flags} --name=measured --stonewall"
    text = capture_output(find_program("fio"), *options.split(), *jobs.split())
    frame, diagnostics = read_diagnostics(tmp_path, text)
    assert set(frame["job"]) == {"measured"} and get_codes(diagnostics) == []
