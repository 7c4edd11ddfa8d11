"""Missing, failed and impossible results in tables."""

import pytest

import vmperf
from tests.builders import load_study
from tests.readers.workbooks import list_failed_runs, list_rows, read_result

HEADER = "setup,run,time (s),rate (1/s)\n"
VALID_ROWS = "host,1,10,100\nvm,1,11,90\n"


@pytest.mark.parametrize(
    "cells",
    [
        *(",", "n/a,-", "failed,failed", "FAILED", "timeout (60 s),", "OOM-killed,", "inf,inf"),
        *("0,100", "-1,100", "10,-1", "10,18446744073709551615", "1e999,100"),
    ],
)
@pytest.mark.parametrize("is_first", [False, True])
def test_failed_row_counts_once_with_its_labels(tmp_path, cells, is_first):
    row = f"VM,2,{cells}\n"
    content = HEADER + (row + VALID_ROWS if is_first else VALID_ROWS + row)
    frame, diagnostics = read_result(tmp_path, content)
    assert list(frame["value"]) == [10, 100, 11, 90]
    level = frame["setup"].iloc[-1]
    assert list_failed_runs(diagnostics) == [(2 if is_first else 4, {"setup": level, "run": 2})]


def test_missing_cell_fails_only_its_metric(tmp_path):
    frame, diagnostics = read_result(tmp_path, f"{HEADER}{VALID_ROWS}vm,2,12,\n")
    assert frame["value"].iloc[-1] == 12
    assert list_failed_runs(diagnostics) == [(4, {"setup": "vm", "run": 2, "metric": "rate"})]


@pytest.mark.parametrize(
    "content, labels",
    [
        ("setup,t (s)\nhost,1\nkvm,\n", {"setup": "kvm"}),
        ("setup,t_s\nhost,1\nkvm,crashed\n", {"setup": "kvm"}),
        ("setup,metric,value,unit\nhost,t,1,s\nkvm,t,error,\n", {"setup": "kvm", "metric": "t"}),
        ("setup,status,t (s)\nhost,ok,1\nkvm,FAILED,0.1\n", {"setup": "kvm"}),
        ("setup,t (s),exit_code\nhost,1,0\nkvm,0.1,137\n", {"setup": "kvm"}),
        ("setup,idle (%)\nhost,1\nkvm,188\n", {"setup": "kvm"}),
        ("setup,run,t (s)\nhost,1,1\nkvm,1", {}),
        ("setup,run,t (s)\nhost,1,1\nkvm failed to boot\n", {}),
        ("setup,run,t (s)\nhost,1,1\nkvm,,\n", {"setup": "kvm"}),
    ],
)
def test_failure_forms(tmp_path, content, labels):
    frame, diagnostics = read_result(tmp_path, content, label_names=["setup"] * ("run" in content))
    assert list_rows(frame, "setup", "value") == [("host", 1)]
    assert list_failed_runs(diagnostics) == [(3, labels)]


@pytest.mark.parametrize(
    "header, value",
    [("downtime (s)", 0), ("clock offset (ms)", -3), ("cpu (%)", 380), ("errors (1/s)", 0)],
)
def test_possible_extreme_values_are_kept(tmp_path, header, value):
    frame, diagnostics = read_result(tmp_path, f"setup,{header}\na,{value}\n")
    assert list(frame["value"]) == [value] and not diagnostics


def test_metric_that_no_level_has_is_not_a_failure(tmp_path):
    content = "setup,test,t (s),rate (1/s)\nhost,boot,1,\nvm,boot,2,\nhost,io,3,4\nvm,io,5,\n"
    _, diagnostics = read_result(tmp_path, content, label_names=["setup"])
    assert list_failed_runs(diagnostics) == [(5, {"setup": "vm", "test": "io", "metric": "rate"})]


def test_level_columns_may_differ_in_length_but_have_no_gaps(tmp_path):
    content = "a,b,c\n1,2,3\n1,,failed\n1,2,\n1,,\n"
    _, diagnostics = read_result(tmp_path, content, table={"level_columns": ["a", "b", "c"]})
    assert list_failed_runs(diagnostics) == [(3, {"run": 2, "setup": x}) for x in "bc"]


@pytest.mark.parametrize("last, failure_count", [("20", 1), ("20\n", 0), ("207", 0)])
def test_truncated_last_value(tmp_path, last, failure_count):
    frame, diagnostics = read_result(tmp_path, f"setup,t (ms)\na,1\nb,201\nb,205\nb,{last}")
    assert len(list_failed_runs(diagnostics)) == failure_count == 4 - len(frame)


def test_failed_rows_are_counted_against_their_level_and_block_the_gate(tmp_path):
    rows = "".join(f"{setup},{10 + run / 100}\n" for setup in ("host", "vm") for run in range(4))
    (tmp_path / "study.yml").write_text("files: [t.csv]\nfactor: setup\nbaseline: host\n")
    (tmp_path / "t.csv").write_text(f"setup,t (s)\n{rows}")
    assert vmperf.load(tmp_path).gate(5).status == 0
    (tmp_path / "t.csv").write_text(f"setup,t (s)\n{rows}VM,failed\nvm,\nkvm,timeout\n")
    study = vmperf.load(tmp_path)
    assert list_rows(study.compare(), "level", "n", "n_failed") == [("vm", 4, 2), ("kvm", 0, 1)]
    assert study.gate(5).status == 3


@pytest.mark.parametrize(
    ("name", "success", "failure"),
    [
        ("ok", "1", "0"),
        ("is_valid", "True", "False"),
        ("failed", "0", "1"),
        ("timed_out", "false", "true"),
        ("error", "", "connection refused"),
        ("status", "COMPLETED", "FAILED_START"),
        ("status", "ok", "unreachable"),
    ],
)
def test_flag_or_message_fails_its_row(tmp_path, name, success, failure):
    content = f"round,{name},boot_ms\n1,{success},500\n2,{failure},3\n3,{success},510\n"
    frame, diagnostics = read_result(tmp_path, content)
    assert list(frame["value"]) == [500, 510]
    assert name not in frame
    assert list_failed_runs(diagnostics) == [(3, {"run": 2})]


def test_error_margin_is_not_a_failure(tmp_path):
    frame, diagnostics = read_result(tmp_path, "run,boot_ms,error\n1,500,±3\n2,510,±4\n")
    assert list(frame["value"]) == [500, 510]
    assert list_failed_runs(diagnostics) == []


@pytest.mark.parametrize(
    ("name", "success", "failure"),
    [
        *(("state", "ok", "failed"), ("timeout", "false", "true"), ("exit", "0", "137")),
        *(("passed", "Y", "N"), ("failed", "N", "Y"), ("success", "T", "F")),
        *(("timeout", "0", "1"), ("failed", "", "F")),
    ],
)
def test_other_spellings_of_a_status(tmp_path, name, success, failure):
    rows = [
        f"{side},{run},{1000 + run},{failure if (side, run) == ('b', 3) else success}\n"
        for side in "ab"
        for run in range(1, 6)
    ]
    files = {"r.csv": f"side,run,rate (1/s),{name}\n{''.join(rows)}"}
    comparison = load_study(tmp_path, files, ["r.csv"], "table: {metrics: {rate: 1/s}}").compare()
    assert comparison[["n_baseline", "n", "n_failed"]].values.tolist() == [[5, 4, 1]]


@pytest.mark.parametrize(
    ("name", "values"),
    [("state", ["valid", "expired"]), ("timeout", ["yes", "no"]), ("exit", ["HLT", "CPUID"])],
)
def test_a_label_with_the_name_of_a_status(tmp_path, name, values):
    rows = "".join(f"{side},{value},1000\n" for side in "ab" for value in values)
    study = load_study(tmp_path, {"r.csv": f"side,{name},rate (1/s)\n{rows}"}, ["r.csv"])
    assert study.compare()[name].tolist() == values


def test_a_second_different_header_is_an_error(tmp_path):
    content = "setup,run,read (MB/s)\na,1,100\na,2,101\n\nsetup,run,write (MB/s)\na,1,10\na,2,11\n"
    with pytest.raises(vmperf.InputError, match="line 5: a second header"):
        read_result(tmp_path, content)


def test_a_row_of_intervals_is_not_a_run(tmp_path):
    content = "run,time (s)\n1,10\n2,11\n3,12\nMean,11\n95% CI,2.5\n"
    assert list(read_result(tmp_path, content)[0]["value"]) == [10, 11, 12]


def test_a_last_value_of_0_is_not_a_truncated_integer(tmp_path):
    frame, diagnostics = read_result(tmp_path, "run,errors\n1,50\n2,51\n3,0")
    assert (list(frame["value"]), diagnostics) == ([50, 51, 0], [])
