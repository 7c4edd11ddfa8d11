"""vmperf as users install it: in a clean environment, far from the checkout."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest

from tests.support import ROOT, find_program, skip_or_fail

PIP = sys.executable, "-m", "pip", "--disable-pip-version-check"
WHEEL_DIRECTORIES = {"vmperf": "vmperf", "notebooks": "vmperf/notebooks", "data": "vmperf/data"}


def run_program(*command, cwd):
    removed_prefixes = ("PYTHON", "JUPYTER", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(removed_prefixes)
    }
    process = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8"
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def tracked_files():
    if not (ROOT / ".git").exists():
        skip_or_fail("this is not a git checkout")
    names = run_program(find_program("git"), "ls-files", "-z", cwd=ROOT).split("\0")
    return [name for name in names if (ROOT / name).is_file()]


@pytest.fixture(scope="module")
def source(tracked_files, tmp_path_factory):
    """A repository of the tracked files as they are now, committed or not."""
    directory = tmp_path_factory.mktemp("source")
    probe = "download", "--no-deps", "--no-cache-dir", "--retries=0", "--timeout=10", "mwclient"
    if subprocess.run([*PIP, *probe], cwd=tmp_path_factory.mktemp("probe")).returncode:
        skip_or_fail("pip cannot reach a package index")
    for name in tracked_files:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, directory / name)
    git = "git", "-c", "user.name=Test", "-c", "user.email=test@example.org"
    run_program(*git, "init", cwd=directory)
    run_program(*git, "add", "--force", ".", cwd=directory)
    run_program(
        *git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot", cwd=directory
    )
    return directory


@pytest.fixture(scope="module")
def wheel(source):
    # Someone's own measurements, left in the checkout, must not ship.
    (source / "data" / "private").mkdir()
    (source / "data" / "private" / "study.yml").write_text("title: Not for the wheel\n")
    run_program(sys.executable, "-m", "build", "--wheel", cwd=source)
    (wheel_path,) = (source / "dist").glob("*.whl")
    return wheel_path


def test_the_wheel_has_every_module_notebook_and_study_and_nothing_else(
    wheel, source, tracked_files
):
    expected = {}
    for name in tracked_files:
        top, _, rest = name.partition("/")
        if top in WHEEL_DIRECTORIES:
            expected[f"{WHEEL_DIRECTORIES[top]}/{rest}"] = (source / name).read_bytes()
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
        assert set(names) == set(expected)
        assert [name for name in names if archive.read(name) != expected[name]] == []


@pytest.fixture(scope="module")
def install_package(tmp_path_factory):
    """Return a function that replaces vmperf in one new environment, and returns its command."""
    directory = tmp_path_factory.mktemp("environment")
    venv.create(directory, symlinks=True)
    pip = *PIP, "--python", directory / "bin" / "python"

    def install(package):
        run_program(*pip, "uninstall", "--yes", "vmperf", cwd=directory)
        # Quicker: only what gets imported is compiled.
        run_program(*pip, "install", "--no-compile", package, cwd=directory)
        return directory / "bin" / "vmperf"

    yield install
    shutil.rmtree(directory)  # pytest keeps its last directories, and this one is large


def test_an_installed_wheel_reports_on_every_bundled_study(
    install_package, wheel, source, tmp_path
):
    run_program(install_package(wheel), "report", "-o", "out", cwd=tmp_path)
    assert (tmp_path / "out" / "index.html").is_file()
    reported = {path.parent.name for path in tmp_path.glob("out/*/comparison.csv")}
    assert reported == {path.parent.name for path in source.glob("data/*/study.yml")} - {"private"}


def test_an_install_from_git_reports_on_a_copy_of_an_example(install_package, source, tmp_path):
    vmperf = install_package(f"git+{source.as_uri()}")
    run_program(vmperf, "init", "mine", "--example", "disk-model", cwd=tmp_path)
    run_program(vmperf, "report", "mine", "disk-model", cwd=tmp_path)
    copy, original = (tmp_path / "reports" / name for name in ("mine", "disk-model"))
    assert (copy / "comparison.csv").read_bytes() == (original / "comparison.csv").read_bytes()
    assert list(copy.glob("figures/*.png"))
