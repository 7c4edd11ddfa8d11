"""`extract`, and the recipes of its manual page on real output."""

import re
import sys

import pytest
import yaml

import vmperf
from tests.readers.logs import capture_output, find_free_port, run_server, select_values
from tests.support import ROOT, SAMPLES, find_program
from vmperf.errors import InputError
from vmperf.readers import InputFile, extract, read_files
from vmperf.readers.source import ReadOptions

MANUAL = (ROOT / "docs" / "formats" / "extract.md").read_text()
WRK, STRESS_NG, NUMBER_LIST = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)
WRK_OUTPUT, WRK_ERRORS, STRESS_NG_OUTPUT = (
    (SAMPLES / "extract" / f"{name}.txt").read_text() for name in ("wrk", "wrk_errors", "stress-ng")
)
RATE = {"metric": "rate", "unit": "1/s", "pattern": r"^rate (?P<value>\S+)"}
TIME = {"metric": "time", "unit": "s", "pattern": r"^time (?P<value>\S+)"}


def read_texts(directory, rules, *texts, **options):
    """Read each text as a file that a pattern matches. `rules` is a list or a study file."""
    rules = yaml.safe_load(rules)["extract"] if isinstance(rules, str) else rules
    files = []
    for number, text in enumerate(texts, 1):
        (directory / f"run{number}.log").write_text(text)
        files.append(
            InputFile(str(directory / f"run{number}.log"), f"run{number}.log", False, True)
        )
    frame, diagnostics, _ = read_files(files, ReadOptions(extract=tuple(rules), **options))
    return frame, [(each.code, each.source) for each in diagnostics]


def write_study(directory, study_file, texts):
    for name, text in {"study.yml": study_file, **texts}.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)


def test_wrk_recipe(tmp_path):
    truncated = WRK_OUTPUT.split("6.95")[0]
    microseconds = WRK_OUTPUT.replace("1.35ms", "637.89us")
    frame, findings = read_texts(tmp_path, WRK, WRK_OUTPUT, WRK_ERRORS, truncated, microseconds)
    assert select_values(frame, metric="request_rate") == [1416.95] * 2
    assert select_values(frame, metric="latency", unit="us") == [1350, 637.89]
    assert select_values(frame, metric="latency_p99") == [3490] * 2
    assert findings == [("failed_run", "run2.log"), ("failed_run", "run3.log")]


def test_failed_run_among_appended_runs_loses_no_other(tmp_path):
    frame, findings = read_texts(tmp_path, WRK, WRK_OUTPUT + WRK_ERRORS + WRK_OUTPUT)
    assert frame["value"].tolist() == [1350, 3490, 1416.95] * 2
    assert frame["repeat"].tolist() == [1, 1, 1, 2, 2, 2]
    assert findings == [("failed_run", "run1.log")]


def test_stress_ng_recipe(tmp_path):
    unsuccessful = STRESS_NG_OUTPUT.replace("successful", "unsuccessful")
    truncated = STRESS_NG_OUTPUT.split("miscellaneous")[0]
    frame, findings = read_texts(tmp_path, STRESS_NG, STRESS_NG_OUTPUT, unsuccessful, truncated)
    assert frame[["stressor", "value"]].values.tolist() == [["cpu", 1089.14], ["switch", 169272.83]]
    assert findings == [("failed_run", "run2.log"), ("failed_run", "run3.log")]


def test_number_list_recipe_gates_a_study(tmp_path, command):
    texts = {"host.txt": "10.0\n10.1\n\n9.9\n10.0", "kvm.txt": " 20.0\r\n20.2\r\n19.8\r\n20.0\r\n"}
    write_study(tmp_path, NUMBER_LIST, texts)
    (row,) = vmperf.load(tmp_path).compare().to_dict("records")
    assert row["change"] == pytest.approx(100) and (row["n"], row["verdict"]) == (4, "worse")
    assert command("compare", tmp_path, "--max-overhead", 10)[0] == 1


def test_label_groups_are_conditions_beside_a_known_tool(tmp_path):
    netperf = (SAMPLES / "netperf" / "tcp_rr.txt").read_text()
    texts = {}
    for platform, digit in (("host", 1), ("kvm", 2)):
        for run in (1, 2, 3):
            texts[f"{platform}/cpu{run}.log"] = STRESS_NG_OUTPUT.replace("9.14", f"{run}.{digit}")
            texts[f"{platform}/net{run}.log"] = netperf.replace("8.62", f"{run}.{digit}0")
    patterns = '["{platform}/cpu{run}.log", "{platform}/net{run}.log"]'
    write_study(tmp_path, re.sub(r"files: .*", f"files: {patterns}", STRESS_NG), texts)
    comparison = vmperf.load(tmp_path).compare()
    assert sorted(comparison["metric"]) == ["bogo_rate", "bogo_rate", "transaction_rate"]
    assert set(comparison["stressor"].dropna()) == {"cpu", "switch"}
    assert set(comparison["n"]) == {3}


def test_fresh_stress_ng_output(tmp_path):
    flags = f"--cpu 1 --cpu-ops 50 --metrics-brief --temp-path {tmp_path}"
    text = capture_output(find_program("stress-ng"), *flags.split())
    frame, findings = read_texts(tmp_path, STRESS_NG, text)
    row = next(line for line in text.splitlines() if "] cpu " in line)
    assert frame["value"].tolist() == [float(row.split()[8])] and findings == []


def test_fresh_wrk_output(tmp_path):
    wrk, port = find_program("wrk"), find_free_port()
    (tmp_path / "empty").mkdir()
    server = [
        sys.executable,
        "-m",
        "http.server",
        port,
        "-b",
        "127.0.0.1",
        "-d",
        tmp_path / "empty",
    ]
    outputs = []

    def run_wrk():
        url = f"http://127.0.0.1:{port}/"
        outputs.append(capture_output(wrk, "-t1", "-c1", "-d1s", "--latency", url))
        return "Requests/sec" in outputs[-1]

    with run_server(server, run_wrk):
        frame, findings = read_texts(tmp_path, WRK, outputs[-1])
    expected = float(outputs[-1].split("Requests/sec:")[1].split()[0])
    assert select_values(frame, metric="request_rate") == [expected] and findings == []


@pytest.mark.parametrize(
    "text",
    ["nothing\n", "rate 5\n", "rate 0\ntime 2\n", "rate 5\ntime -2\n", "rate nan\ntime 2\n", ""],
)
def test_missing_or_impossible_value_is_one_failed_run(text, tmp_path):
    frame, findings = read_texts(tmp_path, [RATE, TIME], "rate 5\ntime 2\n", text)
    assert frame["value"].tolist() == [5, 2] and findings == [("failed_run", "run2.log")]


def test_metrics_printed_in_separate_blocks(tmp_path):
    frame, findings = read_texts(tmp_path, [RATE, TIME], "rate 5\nrate 6\ntime 2\ntime 3\n")
    assert select_values(frame, repeat=2) == [6, 3] and findings == []


def test_alternative_patterns_count_a_number_once(tmp_path):
    alternative = RATE | {"pattern": r"^(?:rate|speed) (?P<value>\S+)"}
    frame, _ = read_texts(tmp_path, [RATE, alternative], "rate 5\nspeed 6\n")
    assert frame[["repeat", "value"]].values.tolist() == [[1, 5], [2, 6]]


def test_extract_precedes_table_inference_but_not_a_declared_table(tmp_path):
    table = "run,time (s)\n1,2.5\n2,2.6\n"
    rule = TIME | {"pattern": r"^(?P<size>\d+),(?P<value>[\d.]+)"}
    frame, _ = read_texts(tmp_path, [rule], table)
    assert frame[["tool", "size", "value"]].values.tolist()[1] == ["extract", 2, 2.6]
    frame, _ = read_texts(tmp_path, [RATE], "rate 5\n", table, table={"header_row": 1})
    assert frame["tool"].tolist() == ["extract", "table", "table"]


def test_format_that_a_reader_refuses_can_be_extracted(tmp_path):
    rule = RATE | {"pattern": r"per second: +(?P<value>[\d.]+) qps"}
    frame, findings = read_texts(tmp_path, [rule], (SAMPLES / "dnsperf/queryperf.txt").read_text())
    assert frame[["tool", "value"]].values.tolist() == [["extract", 30000]] and findings == []


@pytest.mark.parametrize(
    ("pattern", "text", "cause"),
    [
        (r"rate (?P<value>[\d.]+)", "rate 12,5", "part of the number"),
        (r"rate (?P<value>[\d.]+)", "rate 1.5e6", "part of the number"),
        (r"rate (?P<value>\d+)", "rate 12.5", "part of the number"),
        (r"rate.*(?P<value>[\d.]+)", "rate 12.5", "part of the number"),
        (r"(?P<value>[\d.]+) ops", "rate -12.5 ops", "part of the number"),
        (r"(?P<value>[\d.]+) ops", "rate 1,234.5 ops", "part of the number"),
        (r"rate (?P<value>\S+)", "rate 12,5", "not a number"),
        (r"rate (?P<value>\d+) (?P<unit>\w+)", "rate 12 ms", "does not convert"),
    ],
)
def test_ambiguous_value_is_an_error(pattern, text, cause, tmp_path):
    with pytest.raises(vmperf.InputError, match=f"run1.log, line 2: .*{cause}"):
        read_texts(tmp_path, [RATE | {"pattern": pattern}], f"start\n{text}\n")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"metric": "time"}, "'pattern' is missing"),
        (TIME | {"metric": None}, "'metric' is missing"),
        (TIME | {"units": "s"}, "Did you mean 'unit'"),
        (TIME | {"pattern": ["0-9"]}, "must be text"),
        (TIME | {"pattern": "(?P<value>"}, "not a valid regular expression"),
        (TIME | {"pattern": r"(\d+)"}, "no group named 'value'"),
        (TIME | {"pattern": r"(?P<tool>\w+) (?P<value>\d+)"}, "'tool' is reserved"),
        (TIME | {"pattern": "x" * 2001}, "limit of 2,000"),
        (TIME | {"metric": "rate"}, "already declared"),
    ],
)
def test_invalid_entry_is_an_error_even_if_no_file_needs_it(entry, cause, tmp_path):
    with pytest.raises(vmperf.InputError, match=f"^extract, entry 2: .*{cause}"):
        read_texts(tmp_path, [RATE, entry], (SAMPLES / "netperf" / "tcp_rr.txt").read_text())


def test_catastrophic_pattern_times_out(tmp_path, monkeypatch):
    monkeypatch.setattr(extract, "MATCH_TIMEOUT_SECONDS", 0.05)
    rule = RATE | {"pattern": r"^(?P<value>(?:\d|\d\d)+)$"}
    with pytest.raises(vmperf.InputError, match="exceeded its timeout"):
        read_texts(tmp_path, [rule], "1" * 100 + "x\n")


def test_match_count_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(extract, "MAX_MATCHES", 2)
    with pytest.raises(vmperf.InputError, match="limit of 2 "):
        read_texts(tmp_path, [RATE], "rate 5\n" * 3)


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({}, 0),
        ({"kvm/wrk2.log": WRK_ERRORS}, 3),
        ({"kvm/wrk2.log": STRESS_NG_OUTPUT}, 3),
        ({"kvm/cpu2.log": STRESS_NG_OUTPUT.split("miscellaneous")[0]}, 3),
        ({"kvm/other1.log": WRK_OUTPUT}, 3),
        ({f"{x}/cpu{y}.log": None for x in ("host", "kvm") for y in (1, 2, 3)}, 3),
    ],
)
def test_entries_apply_to_their_own_files(tmp_path, command, changes, status):
    texts = {}
    for index, (platform, run) in enumerate((x, y) for x in ("host", "kvm") for y in (1, 2, 3)):
        wrk = WRK_OUTPUT.replace("6.95", f"6.{index}5").replace("1.35ms", f"1.3{index}ms")
        texts[f"{platform}/wrk{run}.log"] = wrk.replace("3.49ms", f"3.4{index}ms")
        cpu = STRESS_NG_OUTPUT.replace("9.14", f"9.{index}4")
        texts[f"{platform}/cpu{run}.log"] = cpu.replace("2.83", f"2.{index}3")
    settings = yaml.safe_load(WRK) | {"files": ["{platform}/{kind=wrk|cpu|other}{run}.log"]}
    settings["extract"] = [
        entry | {"files": glob}
        for recipe, glob in ((WRK, "wrk*.log"), (STRESS_NG, "cpu*.log"))
        for entry in yaml.safe_load(recipe)["extract"]
    ]
    texts = {name: text for name, text in (texts | changes).items() if text}
    write_study(tmp_path, yaml.safe_dump(settings), texts)
    assert command("compare", tmp_path, "--max-overhead", 20)[0] == status


@pytest.mark.parametrize(
    ("glob", "path", "is_match"),
    [
        ("wrk*.log", "kvm/wrk1.log", True),
        ("wrk*.log", "wrk-study/kvm/cpu1.log", False),
        ("*wrk*", "wrk/cpu1.log", False),
        ("wrk/*.log", "kvm/wrk/run1.log", True),
        ("wrk/*.log", "kvm/oldwrk/run1.log", False),
    ],
)
def test_wildcard_in_files_stays_within_a_path_segment(glob, path, is_match):
    [rule] = extract.compile_rules([{"metric": "x", "pattern": "(?P<value>1)", "files": glob}])
    assert rule.applies_to(path) == is_match


def test_files_without_a_file_name_is_an_error():
    with pytest.raises(InputError, match="'files' has no file name"):
        extract.compile_rules([{"metric": "x", "pattern": "(?P<value>1)", "files": "."}])


@pytest.mark.parametrize(("deleted_run", "status"), [(None, 0), (2, 3), (4, 3)])
def test_missing_file_of_one_entry_is_a_missing_run(tmp_path, command, deleted_run, status):
    texts = {
        f"{side}/{name}{run}.log": f"{value + 1.37 * run + (side == 'b') / 2:.2f}\n"
        for side in "ab"
        for name, value in (("boot", 1000), ("halt", 2000))
        for run in (1, 2, 3, 4)
    }
    texts.pop(f"b/boot{deleted_run}.log", None)
    settings = {"factor": "side", "baseline": "a"}
    settings["files"] = ["{side}/boot{run}.log", "{side}/halt{run}.log"]
    settings["extract"] = [
        {"metric": name, "unit": "s", "pattern": r"(?P<value>\S+)", "files": f"{name}*"}
        for name in ("boot", "halt")
    ]
    write_study(tmp_path, yaml.safe_dump(settings), texts)
    assert command("compare", tmp_path, "--max-overhead", 10)[0] == status
    study = vmperf.load(tmp_path).where(metric="halt")
    assert study.gate(10).status == 0
