"""The bundled studies, whose notebooks share a kernel, and the manual's examples."""

import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys

import nbformat
import numpy as np
import pytest
from bs4 import BeautifulSoup

from tests.report import builders
from tests.support import DATA, ROOT
from vmperf.report import run_reports

MANUAL = "".join(
    (ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("notebooks.md", "reports.md")
)


def get_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_index_lists_every_study_with_its_answer(bundled_report):
    index = BeautifulSoup((bundled_report / "out" / "index.html").read_bytes(), "html.parser")
    sections = {item.a["href"].split("/")[0]: item for item in index.find_all("section")}
    assert sorted(sections) == sorted(path.parent.name for path in DATA.glob("*/study.yml"))
    assert "+534.1% [473.7, 600.9]" in sections["response-time"].get_text()
    # A bare tally is what the index falls back on when a study gives no answer.
    assert all(re.search(r"[-+]\d+\.\d", item.get_text()) for item in sections.values())


def test_index_has_key_figures_and_measured_studies_first(bundled_report):
    index = BeautifulSoup((bundled_report / "out" / "index.html").read_bytes(), "html.parser")
    cards = index.find_all("section")
    notices = [card.select_one(".origin") for card in cards]
    origins = [notice.text.split()[0] if notice else "Measured" for notice in notices]
    assert origins == sorted(origins) and set(origins) == {"Measured", "Published", "Simulated"}
    assert all((bundled_report / "out" / card.img["src"]).is_file() for card in cards)
    assert "say nothing about KVM" in index.get_text()


def test_each_row_opens_to_the_runs_that_give_its_means(bundled_report):
    row_count = 0
    for name in ("dns/tuning", "switch-dns/tuning", "disk-model/apicv", "container/overhead"):
        page = BeautifulSoup((bundled_report / "out" / f"{name}.html").read_bytes(), "html.parser")
        for row in page.select("tbody:has(.runs):has(.optional.numeric)"):
            cells = (cell.text.replace(",", "") for cell in row.select(".optional.numeric"))
            numbers = [float(cell) for cell in cells if re.fullmatch(r"[\d.]+", cell)]
            values = {}
            for item in row.select("li"):
                level, value = re.match(r"(.*), run \w+: (\S+)", item.text).groups()
                values.setdefault(level, []).append(float(value.replace(",", "")))
            mean = statistics.fmean if "points" in row.text else statistics.geometric_mean
            for each in values.values():
                assert pytest.approx(mean(each), rel=2e-3) in numbers, (name, row.text)
            row_count += 1
    assert row_count > 100


def test_every_decimal_number_on_a_page_is_in_a_csv_file(bundled_report):
    pages = list(bundled_report.glob("out/*/*.html"))
    assert len(pages) > 10
    for path in pages:
        tables = " ".join(each.read_text() for each in path.parent.glob("*.csv"))
        values = np.unique(np.array(re.findall(r"\d+(?:\.\d+)?(?:e-?\d+)?", tables), float))
        text = BeautifulSoup(path.read_bytes(), "html.parser").main.get_text(" ")
        text = re.sub(r"median change \S+", "", text)  # of a CSV file's column
        for match in re.finditer(r"(?<![\w.])\d[\d,]*\.(\d+)(?![\d.]*\w)", text):
            distance = abs(values - float(match[0].replace(",", ""))).min()
            assert distance <= 0.5001 / 10 ** len(match[1]), (path, match[0])


def test_shared_kernel_changes_no_output(bundled_report, tmp_path):
    """Copies of the notebooks count as the user's, so each gets a kernel and reads the files."""
    study = shutil.copytree(DATA / "disk-model", tmp_path / "disk-model")
    settings = (study / "study.yml").read_text()
    for name in ("apicv", "activity"):
        shutil.copy(ROOT / "notebooks" / f"{name}.ipynb", study)
        settings = re.sub(rf"(notebooks:.*{name})", r"\1.ipynb", settings)
    (study / "study.yml").write_text(settings)
    assert run_reports([str(study)], tmp_path / "out") == 0
    separate, shared = (
        builders.read_files(root / "out/disk-model") for root in (tmp_path, bundled_report)
    )
    record = json.loads(separate.pop("provenance.json"))
    assert list(record["own_notebooks"]) == ["apicv.ipynb", "activity.ipynb"]
    del shared["provenance.json"]
    assert list(separate) == list(shared)
    assert [name for name in shared if separate[name] != shared[name]] == []


def test_shared_kernel_does_not_mix_similar_studies(tmp_path):
    """A study that starts with a user's notebook is not the one the shared kernel last read."""
    keys = {"title": "Same", "notebooks": ["mine.ipynb", "overhead"]}
    first = builders.write_study(tmp_path / "a", "1", **keys)
    second = builders.write_study(tmp_path / "b", "1", guest=(48, 60, 75), **keys)
    third = builders.write_study(tmp_path / "c", notebooks=["overhead"], title="Same")
    fourth = builders.write_study(
        tmp_path / "d", notebooks=["overhead"], title="Same", guest=(64, 80, 100)
    )
    (second / "study.yml").unlink()
    (second / "study.yml").symlink_to(first / "study.yml")
    assert (
        run_reports([str(item) for item in (third, fourth, first, second)], tmp_path / "out") == 0
    )
    for name, overhead in {"a": 100, "b": 200, "c": 100, "d": 300}.items():
        answer = json.loads((tmp_path / "out" / name / "provenance.json").read_bytes())["pages"][-1]
        assert f"+{overhead}.0%" in answer["answer"][0]


def test_only_user_notebooks_import_from_the_study_directory(tmp_path):
    study = builders.write_study(
        tmp_path / "kvm", "import helper", notebooks=["overhead", "mine.ipynb"]
    )
    (study / "helper.py").write_text("print('helped')")
    (study / "kiwisolver.py").write_text("raise ImportError('matplotlib wanted the installed one')")
    assert run_reports([str(study)], tmp_path / "out") == 0
    assert "helped" in (tmp_path / "out" / "kvm" / "mine.md").read_text()


def test_user_notebooks_get_a_new_kernel(tmp_path):
    cell = "import os, sys\nassert not hasattr(sys, 'used') and 'page' not in dir()\nsys.used = 1"
    study = builders.write_study(
        tmp_path / "kvm", cell, notebooks=["mine", "overhead", "mine.ipynb"]
    )
    assert run_reports([str(study)], tmp_path / "out") == 0


def test_bundled_reports_pass_check(bundled_report):
    assert run_reports([], bundled_report / "out", check=True) == 0


def test_manuals_notebook(tmp_path):
    parameters, cell = get_code_blocks("python")
    study = builders.write_study(tmp_path / "kvm", cell, parameters={"threshold": "0.90"})
    builders.write_notebook(study / "mine.ipynb", cell, parameters=parameters)
    assert run_reports([str(study)], tmp_path / "out") == 0
    assert "The largest overhead is +100.0%." in (tmp_path / "out" / "index.html").read_text()


@pytest.fixture
def run_shell(tmp_path):
    search_path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    return lambda line: subprocess.run(
        shlex.split(line),
        cwd=tmp_path,
        env=builders.make_environment(PATH=search_path),
        capture_output=True,
    )


def test_manuals_papermill_command(tmp_path, run_shell):
    for directory in ("notebooks", "data/response-time"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    [line] = [block for block in get_code_blocks("sh") if block.startswith("papermill")]
    assert run_shell(line).returncode == 0
    cells = nbformat.read(tmp_path / "overhead.ipynb", 4).cells
    assert "+534.1% [473.7, 600.9]" in str([cell.get("outputs") for cell in cells])


def test_manuals_ci_job(tmp_path, run_shell):
    builders.write_study(tmp_path / "my-study")
    lines = [line for line in get_code_blocks("sh")[-1].splitlines() if line.startswith("vmperf")]
    assert [run_shell(line).returncode for line in lines] == [0, 1]


def test_a_note_under_a_table_is_not_repeated_under_the_page(bundled_report):
    text = (bundled_report / "out/live-migration/tuning.md").read_text(encoding="utf-8")
    footnotes = re.findall(r"\(\d+\\?\) (.+)", text)
    assert footnotes and not [x for x in footnotes if x in text.partition("Notes on the study")[2]]
