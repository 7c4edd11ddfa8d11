"""The manual's commands and examples give what it shows, and its links resolve.

docs/reports.md and docs/wiki.md are run by the tests of reports and of publishing.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import vmperf
from tests.builders import get_row, write_files
from tests.support import DATA, ROOT
from vmperf import readers
from vmperf.config import settings

PAGES = [
    ROOT / "README.md",
    *sorted((ROOT / "docs").glob("**/*.md")),
    *sorted(DATA.glob("**/*.md")),
]
FILE = re.compile(r"`([\w/.-]+)`:\n\n```\w+\n(.*?)```", re.DOTALL)


def find_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def parametrize_pages(language):
    pages = [page for page in PAGES if find_blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


def enter_checkout(directory, page, monkeypatch):
    (directory / "data").symlink_to(DATA)
    monkeypatch.chdir(write_files(directory, dict(FILE.findall(page.read_text(encoding="utf-8")))))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@parametrize_pages("console")
def test_commands(page, tmp_path, monkeypatch):
    enter_checkout(tmp_path, page, monkeypatch)
    for block in find_blocks(page, "console"):
        command, _, expected = block.removeprefix("$ ").partition("\n")
        process = subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert (process.returncode, process.stdout) == (0, expected)


@parametrize_pages("pycon")
def test_examples(page, tmp_path, monkeypatch):
    enter_checkout(tmp_path, page, monkeypatch)
    # Markdown needs no <BLANKLINE>, and doctest does.
    text = "".join(find_blocks(page, "pycon")).replace("\n\n", "\n<BLANKLINE>\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples).failed == 0


def test_the_example_reader_gives_an_overhead(tmp_path, monkeypatch):
    module = {}
    exec(find_blocks(ROOT / "docs/contributing.md", "python")[0], module)
    monkeypatch.setitem(readers.TOOLS, "wrk", module["TOOL"])
    write_files(tmp_path, {"a": "Requests/sec:  200.00\n", "b": "Requests/sec:  100.00\n"})
    assert get_row(vmperf.compare(tmp_path / "a", tmp_path / "b")).overhead == pytest.approx(100)


def test_every_key_of_the_study_file_is_described():
    text = (ROOT / "docs/study.md").read_text(encoding="utf-8").partition("## Keys")[2]
    assert [key for key in settings.Settings().to_dict() if f"`{key}`" not in text] == []


def test_relative_links_resolve():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
                assert anchor in [
                    re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
                ], page.name
