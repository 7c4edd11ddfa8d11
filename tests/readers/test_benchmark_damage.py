"""The damage checks, and the simulated output of the builders, for fio, iperf3 and sysbench."""

import subprocess
import sys

import pytest

import vmperf
from tests.benchmarks import baselines_json
from tests.readers import damage
from tests.readers.builders_benchmarks import (
    make_fio_output,
    make_iperf3_output,
    make_sysbench_output,
)
from tests.readers.logs import read_diagnostics, select_values, write_output
from tests.support import ROOT, SAMPLES
from vmperf.readers.results import ResultTable

SAMPLE_NAMES = [
    "fio/numjobs3_note_first.json",
    "fio/stonewall_numjobs_fsync.txt",
    "fio/two_clients.txt",
    "iperf3/bidir.json",
    "iperf3/bidir_P2_server_output.txt",
    "iperf3/iperf2_tcp_P2_then_udp.txt",
    "iperf3/json_stream_omit.jsonl",
    "iperf3/tcp_P3_R_omit_fM.txt",
    "iperf3/udp_loss_server_side.txt",
    "sysbench/memory_appended.txt",
    "sysbench/v04_memory_fileio.txt",
]
BUILDERS = {
    "fio text": (make_fio_output, "operation_rate"),
    "fio json": (lambda rate: make_fio_output(rate, "json"), "operation_rate"),
    "iperf3 text": (make_iperf3_output, "throughput"),
    "iperf3 json": (lambda rate: make_iperf3_output(rate, "json"), "throughput"),
    "sysbench": (make_sysbench_output, "event_rate"),
}
each_builder = pytest.mark.parametrize(("make_output", "metric"), BUILDERS.values(), ids=BUILDERS)


@pytest.fixture
def keep_copies(monkeypatch):
    """The damage checks use copies of the sample as its intact neighbours."""
    monkeypatch.setattr(ResultTable, "detect_duplicate", lambda *arguments: False)


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_truncation_changes_no_value(name, tmp_path, keep_copies):
    damage.check_truncation(SAMPLES / name, tmp_path)


# fio's JSON without an option or `bw_bytes` is the valid output of another job or version.
@pytest.mark.parametrize("name", SAMPLE_NAMES[1:])
def test_deleted_and_duplicated_lines_change_no_value(name, tmp_path, keep_copies):
    damage.check_deleted_and_duplicated_lines(SAMPLES / name, tmp_path)


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_encodings_and_line_decorations_change_nothing(name, tmp_path):
    damage.check_encodings(SAMPLES / name, tmp_path)
    damage.check_line_decorations(SAMPLES / name, tmp_path)


@each_builder
def test_appended_runs_are_repeats(make_output, metric, tmp_path):
    frame, diagnostics = read_diagnostics(tmp_path, "".join(map(make_output, (1000, 900, 1100))))
    assert select_values(frame, metric=metric) == [1000, 900, 1100]
    assert frame.repeat.unique().tolist() == [1, 2, 3]
    assert {each.severity for each in diagnostics} <= {"info"}


@each_builder
def test_pasted_copy_counts_once(make_output, metric, tmp_path):
    text = "".join(map(make_output, (1000, 1000, 900, 1000)))
    frame, diagnostics = read_diagnostics(tmp_path, text)
    assert select_values(frame, metric=metric) == [1000, 900]
    assert [each.code for each in diagnostics if each.severity != "info"] == ["duplicate_run"] * 2


@each_builder
def test_truncated_run_between_intact_runs_is_one_failed_run(make_output, metric, tmp_path):
    truncated = make_output(900)
    text = make_output(1000) + truncated[: len(truncated) // 2] + make_output(1100)
    frame, diagnostics = read_diagnostics(tmp_path, text)
    assert select_values(frame, metric=metric) == [1000, 1100]
    assert [each.code for each in diagnostics if each.severity != "info"] == ["failed_run"]


@pytest.mark.parametrize("make_output", [make_fio_output, make_iperf3_output])
def test_final_document_cut_off_before_its_first_closing_brace_is_reported(make_output, tmp_path):
    text = make_output(1000, "json") + make_output(900, "json").partition("}")[0]
    frame, diagnostics = read_diagnostics(tmp_path, text)
    assert set(frame.repeat) == {1} and [each.code for each in diagnostics] == ["failed_run"]


def test_one_log_holds_every_tool_and_format(tmp_path):
    outputs = [make(1000 + index) for index, (make, _) in enumerate(BUILDERS.values())]
    frame, diagnostics = read_diagnostics(tmp_path, "".join(outputs[1:] + outputs[:1] + ["{}"]))
    assert select_values(frame, tool="fio", metric="operation_rate") == [1001, 1000]
    assert select_values(frame, tool="iperf3", metric="throughput") == [1002, 1003]
    assert select_values(frame, metric="event_rate") == [1004]
    assert {each.severity for each in diagnostics} == {"info"}


def test_text_output_does_not_import_msgspec(tmp_path):
    path = write_output(tmp_path, make_fio_output(1000) + make_iperf3_output(1000))
    code = "import sys, vmperf; vmperf.read(sys.argv[1]); print('msgspec' in sys.modules)"
    process = subprocess.run([sys.executable, "-c", code, path], capture_output=True, cwd=ROOT)
    assert process.stdout.strip() == b"False"


@pytest.mark.parametrize("tool", ["fio", "iperf3"])
def test_benchmark_baseline_takes_the_same_values(tool, tmp_path):
    getattr(baselines_json, f"write_{tool}")(tmp_path, 3)
    expected = getattr(baselines_json, f"read_{tool}_baseline")(tmp_path)
    frame = vmperf.read(tmp_path)
    assert frame.metric.tolist() == expected.metric.tolist()
    assert frame.value.tolist() == pytest.approx(expected.value.tolist())
