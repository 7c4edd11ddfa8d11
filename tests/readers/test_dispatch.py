"""What applies to every file: detection, line prefixes, encodings, limits and unusable files."""

import itertools
import json

import pytest

import vmperf
from tests.builders import make_netperf_output, make_sar_output
from tests.readers import damage
from tests.readers.logs import get_error_message, read_diagnostics, read_text, write_output
from tests.support import CORPUS, SAMPLES, needs_corpus
from vmperf.core import limits
from vmperf.errors import NoResultsError
from vmperf.readers import InputFile, list_input_files, read_files
from vmperf.readers.source import Source

NETPERF = (SAMPLES / "netperf" / "tcp_rr.txt").read_text()
LOGS = ["netperf/udp_stream.txt", "iozone/cpu_u_R.txt", "dnsperf/udp.txt", "sar/live_human.txt"]
LINE_PREFIXES = [
    ": ",
    "# ",
    ">",
    "> > ",
    "out.log:",
    "web_1  | ",
    "[pod/bench-7f/main] ",
    "host7 (ext4): ",
    "{0:6}\t",
    "[{0:5}.250000] ",
    "10:00:{0:02} ",
    "Jan  6 10:00:{0:02} vm1 bench[812]: ",
]


@pytest.mark.parametrize("name", LOGS)
def test_shared_line_prefix_changes_nothing(name, tmp_path):
    content = (SAMPLES / name).read_bytes()
    expected = damage.read_outcome(tmp_path / "intact", content)
    for prefix in LINE_PREFIXES:
        lines = enumerate(content.decode().splitlines(keepends=True), 1)
        text = "".join(prefix.format(number) + line for number, line in lines)
        assert damage.read_outcome(tmp_path / "prefixed", text.encode()) == expected, prefix


def test_error_line_without_the_prefix_is_a_failed_run(tmp_path):
    error = (SAMPLES / "netperf" / "failed_establish_control.txt").read_text()
    text = "".join(f"vm1: {line}\n" for line in NETPERF.splitlines()) + error
    frame, (failure,) = read_diagnostics(tmp_path, text)
    assert frame["value"][0] == 53538.62 and (failure.code, failure.line) == ("failed_run", 9)


def test_commented_out_runs_do_not_become_results(tmp_path):
    old_runs = NETPERF.replace("53538.62", "11111.11") * 2
    text = "".join(f"# {line}\n" for line in old_runs.splitlines()) + NETPERF
    assert read_text(tmp_path, text)[0]["value"].tolist() == [53538.62, 1e6 / 53538.62]


def test_leading_column_of_a_format_is_not_a_prefix(tmp_path):
    content = (SAMPLES / "sar" / "sadf_p.tsv").read_bytes()
    assert len({line.split(b"\t")[0] for line in content.splitlines()}) == 1
    assert vmperf.read(SAMPLES / "sar" / "sadf_p.tsv")["time"].notna().all()


@pytest.mark.parametrize(
    "table",
    [
        "setup,run,time (s)\nhost,1,120.5\nguest,1,150.1\n",
        "setup;time (s)\nhost;120\nguest;150",
        "setup\ttime (s)\nhost\t120.5\nguest\t150.1\n",
        "| setup | time (s) |\n|---|---|\n| host | 120.5 |\n| guest | 150.1 |\n",
    ],
)
def test_table_inside_a_log_is_reported(table, tmp_path):
    frame, (diagnostic,) = read_diagnostics(tmp_path, f"{NETPERF}\n{table}")
    assert set(frame["tool"]) == {"netperf"}
    assert (diagnostic.code, diagnostic.line) == ("embedded_table", 10)


@pytest.mark.parametrize(
    "text",
    [
        "12.5\n12.9\n13.1\n",
        "1 4 12.50 13.2\n2 4 12.70 13.1\n",
        "Startup finished in 1.2s (kernel) + 11.3s (userspace) = 12.5s\n",
        (SAMPLES / "extract" / "wrk.txt").read_text(),
        (SAMPLES / "extract" / "stress-ng.txt").read_text(),
    ],
)
def test_unknown_file_points_to_extract(text, tmp_path):
    message = get_error_message(write_output(tmp_path, text))
    assert "unknown format" in message and "`extract`" in message and "-P 0" not in message


@needs_corpus
def test_corpus_files_are_not_attributed_to_another_tool():
    for tool in ("fio", "iozone", "iperf3", "kvm", "netperf", "perfmon", "sar", "sysbench"):
        paths = [path for path in (CORPUS / tool).glob("*/**/*") if path.is_file()]
        assert paths
        for path in paths:
            detected = {each.name for each in vmperf.readers.detect_tools(Source.open(str(path)))}
            assert tool in detected or detected <= {"table"}, path


def read_codes(directory, files):
    for name, text in {"run1.txt": NETPERF, **files}.items():
        (directory / name).write_text(text)
    return [each.code for each in read_files(list_input_files(directory)).diagnostics]


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("run2.txt", "", "failed_run"),
        ("run2.txt", "bash: netperf: command not found\n", "failed_run"),
        ("other.md", NETPERF.splitlines()[0], "failed_run"),
        ("uname.txt", "Linux vm1 6.1.0\n", "unknown_file"),
        ("README.md", NETPERF.splitlines()[0], "documentation_file"),
        ("collect.sh", "", "documentation_file"),
    ],
)
def test_unusable_file_in_a_directory(name, text, code, tmp_path):
    assert read_codes(tmp_path, {name: text}) == [code]


def test_files_with_one_layout_keep_their_own_values_and_failures(tmp_path):
    for name, rate in (("a", "53538.62"), ("b", "00000.00"), ("c", "12345.67")):
        (tmp_path / name).write_text(NETPERF.replace("53538.62", rate))
    frame, diagnostics, _ = read_files(list_input_files(tmp_path))
    assert frame["value"].tolist()[::2] == [53538.62, 12345.67]
    assert [each.code for each in diagnostics] == ["failed_run"]


def test_unreadable_file_is_a_failed_run(tmp_path):
    (tmp_path / "broken_link.txt").symlink_to("missing")
    (tmp_path / "truncated.gz").write_bytes(b"\x1f\x8b\x08")
    assert read_codes(tmp_path, {}) == ["failed_run"] * 2


def test_unknown_file_that_a_pattern_matches_is_a_failed_run(tmp_path):
    unknown = InputFile(str(write_output(tmp_path, "Killed\n")), "a.log", is_expected=True)
    result = read_files([*list_input_files(SAMPLES / "netperf" / "tcp_rr.txt"), unknown])
    assert [each.code for each in result.diagnostics] == ["failed_run"] and "a.log" in result.files


@pytest.mark.parametrize("encoding", ["cp1252", "cp850", "latin-1"])
def test_encoding(encoding, tmp_path, command):
    path = tmp_path / "table.csv"
    path.write_text("setup,time (s)\nhôte,1.5\ninvité,2.5\n", encoding=encoding)
    assert vmperf.read(path, encoding=encoding)["setup"].tolist() == ["hôte", "invité"]
    status, output, _ = command("parse", path, "--encoding", encoding)
    assert status == 0 and "invité" in output


def test_byte_order_mark_overrides_encoding(tmp_path):
    path = tmp_path / "output.txt"
    path.write_text(NETPERF, encoding="utf-16")
    assert vmperf.read(path, encoding="cp1252")["value"][0] == 53538.62


@pytest.mark.parametrize("encoding", ["klingon", "zlib"])
def test_unknown_encoding_is_an_error(encoding, tmp_path):
    message = get_error_message(write_output(tmp_path, NETPERF), encoding=encoding)
    assert f"Unknown encoding '{encoding}'" in message


def test_line_limit_exempts_json():
    line = json.dumps({"padding": "x" * limits.MAX_LINE_CHARACTERS})
    assert Source("a", f"warning\n{line}\n{line}".encode()).text.endswith(line)
    with pytest.raises(NoResultsError, match="line 2: the line is longer"):
        Source("a", f"{line}\n{line[1:]}\n".encode())


def test_line_numbers_in_any_order():
    source = Source("a", b"a\nb\n\nc\n")
    for positions in itertools.permutations([(0, 1), (1, 1), (2, 2), (5, 4)]):
        assert all(source.get_line_number(position) == line for position, line in positions)


def test_many_failed_runs_make_one_warning(tmp_path):
    _, warnings = read_text(tmp_path, NETPERF + NETPERF.replace("53538.62", "0.00") * 42)
    assert len(warnings) == 1 and "42 times" in warnings[0]


@pytest.mark.parametrize("separator", ["", "10:00:09        all      0."])
def test_other_output_after_a_sar_report_is_read(separator, tmp_path):
    text = make_sar_output([10, 20]) + separator + "\n" + make_netperf_output(1234)
    frame = read_files(list_input_files(write_output(tmp_path, text))).measurements
    assert frame.query("metric in ('%busy', 'transaction_rate')").value.tolist() == [10, 20, 1234]


def test_many_results_give_the_frame_that_each_file_gives(tmp_path):
    """From 256 values on, the results of one tool are joined as arrays instead of lists."""
    for index in range(150):
        text = make_netperf_output(1000 + index, 2000 + index, request=1 + index % 3)
        (tmp_path / f"{index}.txt").write_text(text + make_sar_output([10]) * (index == 140))
    files = list_input_files(tmp_path)
    columns = ["source", "request_bytes", "options", "repeat", "metric", "value", "unit"]

    def list_rows(files):
        return read_files(files).measurements.query("tool == 'netperf'")[columns].values.tolist()

    assert list_rows(files) == [row for file in files for row in list_rows([file])]
