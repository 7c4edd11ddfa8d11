"""parse, compare and the gate, as the command line gives them."""

import csv
import io
import json
import subprocess
import sys

import pytest

import vmperf
from tests.builders import compare_values, make_netperf_output, write_files
from tests.support import CORPUS, DATA, needs_corpus
from vmperf.config import bundled

STEADY = [1000, 1004, 996, 1002, 998]


def write_levels(directory, other, baseline=STEADY):
    write_files(
        directory,
        {"native.txt": make_netperf_output(*baseline), "docker.txt": make_netperf_output(*other)},
    )
    return directory / "native.txt", directory / "docker.txt"


def scale_rates(ratio):
    return [rate * ratio for rate in STEADY]


def test_parse_prints_csv_and_warns_on_stderr(command, tmp_path):
    write_files(
        tmp_path, {"run.txt": make_netperf_output(2500), "README.md": "# Notes\n\nAbout netperf.\n"}
    )
    status, out, err = command("parse", tmp_path)
    found = {row["metric"]: float(row["value"]) for row in csv.DictReader(io.StringIO(out))}
    assert (status, found) == (0, {"transaction_rate": 2500, "round_trip": 400})
    assert "README.md" in err


def test_two_files_need_no_study(command, tmp_path):
    status, out, err = command("compare", *write_levels(tmp_path, scale_rates(0.5)))
    assert (status, err) == (0, "")
    assert (
        "docker against native" in out and "-50.0% [" in out and "+100.0%" in out and "worse" in out
    )
    assert "counts as a run" in " ".join(out.split())


@needs_corpus
def test_native_against_docker(command):
    files = [CORPUS / f"netperf/public/team5_{name}_rr.txt" for name in ("native", "docker")]
    lines = command("compare", *files)[1].splitlines()
    assert max(map(len, lines)) <= 100 and "n = 20 per level" in " ".join(lines)
    for test, change in (("TCP_RR", "-2.95%"), ("UDP_RR", "-2.83%")):
        line = next(line for line in lines if line.startswith(test))
        assert change in line and line.endswith("worse, within margin")


@needs_corpus
def test_ext4_against_xfs(command, monkeypatch):
    monkeypatch.chdir(CORPUS / "iozone/public/repeats")
    rows = {
        row["operation"]: row
        for row in json.loads(command("compare", "ext4", "xfs", "--format", "json")[1])
    }
    assert len(rows) == 13 and {(row["n"], row["n_baseline"]) for row in rows.values()} == {(5, 5)}
    write, freread = rows["write"], rows["freread"]
    interval = [write["change"], write["change_low"], write["change_high"]]
    assert interval == pytest.approx([17.418, 11.379, 23.784], abs=5e-4)
    assert (write["p_value"], write["verdict"]) == (pytest.approx(0.000347, abs=5e-7), "better")
    assert freread["change"] == pytest.approx(6.285, abs=5e-4)
    assert (freread["p_value"], freread["verdict"]) == (
        pytest.approx(0.0247, abs=5e-5),
        "inconclusive",
    )


@pytest.mark.parametrize("name", bundled.list_studies())
def test_every_bundled_study_fits_100_columns(command, name):
    status, out, _ = command("compare", name)
    assert status == 0 and max(map(len, out.splitlines())) <= 100


@pytest.mark.parametrize("format", ["text", "csv", "json", "markdown", "mediawiki"])
def test_every_format_is_what_render_gives_and_tells_the_origin(command, format):
    out = command("compare", DATA / "vapus", "--format", format)[1]
    assert out == vmperf.render(vmperf.load("vapus").compare(), format)
    assert "published" in out and "1.73" in out


def test_json_is_strict_and_keeps_full_precision(command, tmp_path):
    _, out, err = command("compare", *write_levels(tmp_path, [1], [3, 3.01]), "--format", "json")
    (row,) = json.loads(out, parse_constant=pytest.fail)
    assert row["change"] == pytest.approx(100 / (3 * 3.01) ** 0.5 - 100, rel=1e-12)
    assert (row["p_value"], row["runs_needed"], row["within_margin"]) == (None, None, False)
    assert "simultaneous" in err


def test_a_shared_note_is_shown_once():
    text = vmperf.render(compare_values({n: [1] for n in range(9)}, {n: [2] for n in range(9)}))
    assert text.count("need 2 runs") == 1


def test_a_table_with_a_factor_or_with_a_column_per_level(command, tmp_path):
    write_files(
        tmp_path,
        {
            "long.csv": "os;time (s)\nold;10\nold;40\nnew;5\nnew;20\n",
            "wide.csv": "old (s),new (s)\n10,5\n40,20\n",
        },
    )
    for arguments in (
        ["long.csv", "--factor", "OS", "--baseline", "old"],
        ["wide.csv", "--columns", "old,new"],
    ):
        (row,) = json.loads(
            command("compare", tmp_path / arguments[0], *arguments[1:], "--format", "json")[1]
        )
        assert (row["level"], row["n"], row["overhead"]) == ("new", 2, pytest.approx(-50))


def test_levels_whose_files_have_one_name_are_named_after_their_directories(command, tmp_path):
    write_files(
        tmp_path, {"kvm/out.txt": make_netperf_output(1), "xen/out.txt": make_netperf_output(2)}
    )
    assert (
        "xen against kvm"
        in command("compare", tmp_path / "kvm/out.txt", tmp_path / "xen/out.txt")[1]
    )


@pytest.mark.parametrize(
    ("other", "status", "reason"),
    [
        (scale_rates(0.97), 0, "overhead +3.09%"),
        (scale_rates(0.8), 1, "overhead +25.00%"),
        (scale_rates(0.909), 3, "overhead +10.01%"),
        ([700, 1300, 1000], 3, "upper bound"),
        ([1000], 3, "need 2 runs"),
    ],
)
def test_gate_status_and_reason(command, tmp_path, other, status, reason):
    actual, out, err = command("compare", *write_levels(tmp_path, other), "--max-overhead", "10%")
    assert actual == status and "docker" in out
    assert "docker, test TCP_RR" in err and reason in err


def test_the_gate_does_not_pass_a_missing_cell_or_a_study_without_overhead(command, tmp_path):
    native, docker = write_levels(tmp_path, scale_rates(1.01))
    native.write_text(native.read_text() + make_netperf_output(5, 6, request=9))
    status, _, err = command("compare", native, docker, "--max-overhead", 10)
    assert status == 3 and "request_bytes 9" in err
    status, _, err = command("compare", "disk-model", "--metric", "%busy", "--max-overhead", 10)
    assert status == 3 and "No row has an overhead" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("parse missing.txt", "missing.txt: no such file"),
        ("parse empty.txt", "empty.txt: the file is empty"),
        ("parse picture.png", "picture.png: a binary file"),
        ("parse good.txt --tool netprof", "Did you mean 'netperf'"),
        ("compare good.txt missing.txt", "missing.txt: no such file"),
        ("compare good.txt empty.txt", "empty.txt: the file is empty"),
        ("compare picture.png good.txt", "picture.png: a binary file"),
        ("compare good.txt", "One level cannot be compared"),
        ("compare good.txt ./good.txt", "is in two levels"),
        ("compare misspelt", "Did you mean 'factor'"),
        ("report misspelt", "Did you mean 'factor'"),
        ("report missing", "missing: no such file"),
        ("compare dns --margin x", "'margin' must be"),
        ("compare dns --max-overhead nan", "must be a percentage"),
        ("compare dns --where platform", "expected NAME=VALUE"),
        ("compare dns --where platfrom=host", "Did you mean 'platform'"),
        ("compare dns --better latency=small", "'better' cannot be"),
        ("compare dns --across platform", "There is no condition"),
        ("compare dns --pairs --max-overhead 5", "not allowed with"),
        ("compare dns --format xml", "invalid choice"),
        ("", "required"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(command, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(
        write_files(
            tmp_path,
            {
                "empty.txt": "",
                "good.txt": make_netperf_output(1),
                "misspelt/study.yml": "facter: x",
            },
        )
    )
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    status, out, err = command(*arguments.split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize("error", [ZeroDivisionError("division by zero"), MemoryError()])
def test_an_unexpected_exception_gives_one_message_and_status_2(command, monkeypatch, error):
    def fail(*arguments, **keywords):
        raise error

    monkeypatch.setattr(vmperf.Study, "compare", fail)
    status, out, err = command("compare", "vapus", "--max-overhead", 5)
    assert (status, out, len(err.splitlines())) == (2, "", 1)


def test_options_select_the_library_calls(command):
    study = vmperf.load("dns")
    for options, expected in {
        "--overall": study.compare_overall(),
        "--pairs --correction fdr": study.compare_pairs(correction="fdr"),
        "--across querylog": study.compare_effects("querylog"),
        "--where level=qemu-virtio --where querylog=on,off --better latency=none": study.where(
            level="qemu-virtio"
        ).compare(better={"latency": "none"}),
    }.items():
        out = command("compare", "dns", *options.split(), "--format", "csv")[1]
        assert out == vmperf.render(expected, "csv")


def test_a_table_of_many_rows_ends_with_the_overall_change(command):
    assert "+11.7% [4.4, 19.4]" in command("compare", "disk-model")[1].split("Overall thr")[1]
    assert "Overall" not in command("compare", "dns")[1]


def test_the_gate_column_marks_each_row(command, tmp_path):
    rates = {"fast": 1.0, "slow": 0.5, "borderline": 1 / 1.1}
    lines = [
        f"{setup},{job},{run},{value * (ratio if setup == 'vm' else 1)}"
        for setup in ("host", "vm")
        for job, ratio in rates.items()
        for run, value in enumerate(STEADY, 1)
    ]
    write_files(tmp_path, {"t.csv": "\n".join(["setup,job,run,rate (qps)", *lines])})
    options = [
        "--factor",
        "setup",
        "--baseline",
        "host",
        "--max-overhead",
        "10",
        "--format",
        "json",
    ]
    status, out, _ = command("compare", tmp_path / "t.csv", *options)
    assert (status, [row["gate"] for row in json.loads(out)]) == (1, ["pass", "fail", "undecided"])


def test_help_loads_no_heavy_library():
    program = [sys.executable, "-X", "importtime", "-m", "vmperf", "--help"]
    process = subprocess.run(program, capture_output=True, text=True, check=True)
    assert "compare" in process.stdout and "numpy" not in process.stderr


def test_comparing_two_files_imports_no_unused_library():
    files = [DATA / f"response-time/{name}/idle/run01.txt" for name in ("host", "qemu-virtio")]
    program = [sys.executable, "-X", "importtime", "-m", "vmperf", "compare", *files]
    process = subprocess.run(program, capture_output=True, text=True, check=True)
    modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert modules & {"pandas", "matplotlib", "scipy.stats", "wcwidth", "yaml"} == {"pandas"}


def test_a_closed_pipe_ends_quietly():
    line = f'"{sys.executable}" -m vmperf parse disk-model/ide | head -1'
    process = subprocess.run(line, shell=True, cwd=DATA, capture_output=True, text=True)
    assert process.stdout.startswith("source,tool,") and process.stderr == ""
