"""Which files a report may replace or remove."""

import errno
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from tests.report import builders
from tests.report.samples import TITLE
from vmperf import InputError
from vmperf.config.settings import load_settings
from vmperf.report import output_directory, run_reports
from vmperf.report.names import sanitize_name


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def report(sample_report, working_directory):
    shutil.copytree(sample_report, working_directory, dirs_exist_ok=True)
    return working_directory / "out" / "sample"


def reinstall_report(report, **extra_files):
    """Install the report's files anew, each with a line end added."""
    output_names = json.loads((report / "provenance.json").read_bytes())["files"]
    files = {
        name: (report / name).read_bytes() + b"\n" for name in [*output_names, "provenance.json"]
    }
    output_directory.install_report(report, load_settings("sample"), files | extra_files)


def test_obsolete_outputs_are_removed_and_user_files_kept(working_directory, report):
    user_files = ["sample/notes.txt", "sample/figures/sketch.png", "README", "old/index.html"]
    for name in user_files:
        (working_directory / "out" / name).parent.mkdir(exist_ok=True)
        (working_directory / "out" / name).write_text("mine")
    builders.write_study(working_directory / "sample", title=TITLE)
    assert run_reports(["sample"], Path("out")) == 0
    remaining = builders.read_files(working_directory / "out")
    output_names = [
        "comparison.csv",
        "runs.csv",
        "diagnostics.csv",
        "results.xlsx",
        "provenance.json",
    ]
    assert set(remaining) == {
        *user_files,
        "index.html",
        *(f"sample/{name}" for name in output_names),
    }
    assert {remaining[name] for name in user_files} == {b"mine"}


def test_conflicting_user_file_is_not_replaced(working_directory, report):
    (report / "new.html").write_text("mine")
    before = builders.read_files(working_directory)
    with pytest.raises(InputError, match="new.html was not written by vmperf"):
        reinstall_report(report, **{"new.html": b"ours"})
    assert builders.read_files(working_directory) == before


@pytest.mark.parametrize("output", ["site", "site/index.html", "site/index.html/below"])
def test_conflicting_index_or_file_is_rejected(working_directory, output):
    (working_directory / "site").mkdir()
    (working_directory / "site" / "index.html").write_text("mine")
    with pytest.raises(InputError, match="site/index.html (was not written|is not a directory)"):
        run_reports(["response-time"], Path(output))


def test_edited_list_of_files_cannot_remove_raw_data(working_directory, report):
    record = json.loads((report / "provenance.json").read_bytes())
    files = builders.read_files(report)
    record["files"].append("../../sample/times.csv")
    (report / "provenance.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="provenance.json was not written by vmperf"):
        output_directory.install_report(report, load_settings("sample"), files)
    assert (working_directory / "sample" / "times.csv").exists()


@pytest.mark.parametrize(
    ("method", "failing_call"), [("write_bytes", 5), ("replace", 1), ("replace", 7)]
)
def test_write_error_rolls_back(working_directory, report, monkeypatch, method, failing_call):
    before = builders.read_files(working_directory)
    original, recorded_calls = getattr(Path, method), []

    def fail_on_call(*arguments):
        recorded_calls.append(arguments)
        if len(recorded_calls) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")
        return original(*arguments)

    monkeypatch.setattr(Path, method, fail_on_call)
    with pytest.raises(OSError, match="No space"):
        reinstall_report(report)
    assert builders.read_files(working_directory) == before


def test_signal_is_deferred_until_all_renames_complete(report, monkeypatch):
    before = builders.read_files(report)
    original = Path.replace

    def replace_with_signal(*arguments):
        os.kill(os.getpid(), signal.SIGTERM)
        return original(*arguments)

    monkeypatch.setattr(Path, "replace", replace_with_signal)
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            reinstall_report(report)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    assert builders.read_files(report) == {name: data + b"\n" for name, data in before.items()}


@pytest.mark.parametrize("output", ["kvm", "kvm/reports"])
def test_report_inside_its_study_is_not_read_as_input(working_directory, output):
    study = builders.write_study(working_directory / "kvm", files=["**/*.csv"])
    input_files = builders.read_files(study)
    assert run_reports(["kvm"], Path(output)) == 0
    assert input_files.items() < builders.read_files(study).items()
    assert run_reports(["kvm"], Path(output), check=True) == 0


@pytest.mark.parametrize(
    ("output", "files", "cause"),
    [
        (".", "times.csv", "contains a study's own files"),
        ("kvm", "kvm/times.csv", "contains a study's own files"),
        ("raw", "../raw/kvm/times.csv", "contains a study's own files"),
        ("kvm/out", "**/*.*", "would match the report's index.html"),
    ],
)
def test_report_overlapping_raw_data_is_rejected(working_directory, capsys, output, files, cause):
    study = builders.write_study(working_directory / "kvm", files=[files])
    if "*" not in files:
        (study / files).parent.mkdir(parents=True, exist_ok=True)
        (study / "times.csv").rename(study / files)
    before = builders.read_files(working_directory)
    assert run_reports(["kvm"], Path(output)) == 2
    assert cause in capsys.readouterr().err
    assert builders.read_files(working_directory) == before


def test_studies_with_the_same_name_do_not_collide(working_directory, capsys):
    builders.write_study(working_directory / "old" / "kvm", title="Old", guest=(61, 62, 63))
    builders.write_study(working_directory / "new" / "kvm", title="New", guest=(71, 72, 73))
    assert run_reports(["old/kvm", "new/kvm", "./new/kvm/study.yml"], Path("out")) == 0
    assert sorted(os.listdir("out")) == ["index.html", "new-kvm", "old-kvm"]
    assert ",61.0," in Path("out/old-kvm/runs.csv").read_text()
    assert ",71.0," in Path("out/new-kvm/runs.csv").read_text()
    assert run_reports(["new/kvm"], Path("out"), check=True) == 0

    assert run_reports(["old/kvm"], Path("one-by-one")) == 0
    assert run_reports(["new/kvm"], Path("one-by-one")) == 2
    assert "is the report of another study, 'Old'" in capsys.readouterr().err
    assert ",61.0," in Path("one-by-one/kvm/runs.csv").read_text()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("../up", "up"),
        ("a|b: [c] {{d}} #e", "a-b-c-d-e"),
        ("load_test", "load_test"),
        ("x.php", "x-php"),
        ("हिन्दी 仮想", "हिन्दी-仮想"),
        ("仮" * 100, "仮" * 20),
        ("<>", "figure"),
    ],
)
def test_sanitize_name(name, expected):
    assert sanitize_name(name, "figure") == expected
