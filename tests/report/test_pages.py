"""What is in a report's files."""

import csv
import hashlib
import json
import re
from xml.etree import ElementTree

import mistune
import nbformat
import pytest
from bs4 import BeautifulSoup

from tests.report.builders import GUEST, HOST, read_files
from tests.report.samples import LABELS, NOTICE, TITLE

FIGURES = ["blocks-up", "blocks-UP-2", "blocks-仮想", "plain-x-figure", "plain-x-cloud"]


@pytest.fixture
def report(sample_report):
    return sample_report / "out" / "sample"


def read_text(path):
    return path.read_text(encoding="utf-8")


def parse_page(path):
    to_html = mistune.create_markdown(escape=False, plugins=["table"])
    return BeautifulSoup(
        to_html(read_text(path)) if path.suffix == ".md" else read_text(path), "html.parser"
    )


def get_cells(table):
    return [
        [cell.get_text() for cell in row.find_all(["th", "td"])] for row in table.find_all("tr")
    ]


def test_files_and_provenance(sample_report, report):
    kinds = ["ipynb", "html", "md", "wiki"]
    expected = {
        *(f"{stem}.{kind}" for stem in ["blocks", "plain-x"] for kind in kinds),
        *(f"figures/{stem}.{kind}" for stem in FIGURES for kind in ["png", "svg"]),
        *["comparison.csv", "runs.csv", "diagnostics.csv", "results.xlsx"],
        *["blocks-table.csv", "plain-x-table.csv", "plain-x-table-2.csv"],
    }
    assert set(read_files(report)) == expected | {"provenance.json"}
    record = json.loads(read_text(report / "provenance.json"))
    assert (record["format"], record["study"]) == (1, "sample")
    assert record["notebooks"] == ["blocks", "plain-x"]
    assert set(record["files"]) == expected
    digest = hashlib.sha256((sample_report / "sample" / "times.csv").read_bytes()).hexdigest()
    assert record["inputs"] == {"times.csv": digest}
    assert hashlib.sha256(f"{digest}  times.csv\n".encode()).hexdigest()[:16] in read_text(
        report / "blocks.html"
    )


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_title_and_the_answer_come_first(report, suffix):
    soup = parse_page(report / f"blocks.{suffix}")
    assert [item.get_text() for item in soup.find_all(["h1", "p"])[:6]] == [
        *[TITLE, "Of blocks", NOTICE],
        "The overhead of <script>alert(1)</script> is +100.0%.",
        *["What this page is for.", "Shown before the title."],
    ]
    assert [item.get_text() for item in soup.find_all("h2")] == [
        "Method",
        "Provenance",
        "Downloads",
    ]
    rows = get_cells(soup.table)[1:]
    assert [row[:2] for row in rows] == [[label, "-100.0% [-4.1, -2.0]"] for label in LABELS]
    assert soup.img["alt"] == "Bars for a|b]]"


def test_index_has_the_answer_and_the_origin(sample_report):
    section = parse_page(sample_report / "out" / "index.html").section
    assert section.h2.get_text() == TITLE
    assert NOTICE in section.get_text()
    assert "The overhead of <script>alert(1)</script> is +100.0%." in section.get_text()


def test_markdown_cell_in_html(report):
    soup = parse_page(report / "blocks.html")
    paragraph = soup.find("h2", string="Method").find_next("p")
    assert [(tag.name, tag.get_text()) for tag in paragraph.find_all()] == [
        *[("em", "paired"), ("strong", "Holm's"), ("code", "p_value < 0.05")],
        *[("a", "the source"), ("sup", "2")],
    ]
    assert "$x_1 * y_2$ & more2. <script>alert(2)</script>" in paragraph.get_text()
    assert soup.select_one("ol ul li").get_text() == "nested"
    assert soup.main.find_all("details") == []
    assert "loaded.compare()" in soup.select_one("details:not([open])").get_text()


def test_markdown_cell_and_figures_in_wikitext(report):
    wikitext = read_text(report / "blocks.wiki")
    for expected in [
        "\n== Method ==\n",
        "A <em>paired</em> test with <strong>Holm's</strong> rule",
        "on <code>p_value &#60; 0.05</code>",
        "see [https://example.org/a_b the source]. It costs $x_1 * y_2$ &#38; more<sup>2</sup>.",
        "\n# first\n#* nested\n# second\n",
        '\n| a\n| style="text-align:right" | -3.2\n',
    ]:
        assert expected in wikitext
    assert "~~~" not in wikitext
    embedded = re.findall(r"\[\[File:(.*?)\|.*alt=Bars for a&#124;b", wikitext)
    assert embedded == [f"sample-{stem}.png" for stem in FIGURES[:3]]
    assert wikitext.count("[[File:") == 3


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_notebook_without_blocks(report, suffix):
    soup = parse_page(report / f"plain-x.{suffix}")
    assert soup.h1.get_text() == "With pandas"
    frame, styled = map(get_cells, soup.find_all("table"))
    assert frame[0] == ["metric", "platform", "value min", "value max"]
    assert sorted(frame[1:]) == sorted(
        [["duration", "host", "16.0", "25.0"], *(["duration", x, "32.0", "50.0"] for x in LABELS)]
    )
    assert [row[-1] for row in styled] == ["value", "16.0", "20.0"]
    assert soup.pre.get_text().strip() == "confidence 0.9 label '3.10'"
    assert soup.img["alt"] == "Durations; seconds against run"
    notes = [item.get_text() for item in soup.find_all("li")]
    assert notes[:3] == ["One result was cut off.", NOTICE, NOTICE]
    shown = (soup.main or soup).get_text()
    assert not re.search(r"for stderr|for programmers|Text\(|<Figure", shown)


def test_every_page_and_figure_shows_the_origin(report):
    for path in report.rglob("*"):
        if path.suffix in (".html", ".md", ".wiki", ".svg"):
            assert NOTICE in read_text(path), path.name


def test_csv_files(report):
    with (report / "comparison.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["level"] for row in rows] == [x.replace("=1", "'=1") for x in LABELS]
    assert [float(row["overhead"]) for row in rows] == pytest.approx([100] * len(LABELS))
    with (report / "runs.csv").open(encoding="utf-8") as file:
        runs = list(csv.DictReader(file))
    assert [float(run["value"]) for run in runs] == [*HOST, *GUEST * len(LABELS)]
    assert {row["origin"] for row in rows + runs} == {"simulated"}


def test_diagnostics_csv_is_written_when_empty(report):
    assert read_text(report / "diagnostics.csv") == "code,severity,message,source,line\n"


def test_figures_keep_labels_as_text_and_stay_small(report):
    svg = ElementTree.parse(report / "figures" / "blocks-up.svg")
    assert set(LABELS) <= {item.text for item in svg.iterfind(".//{*}text")}
    # As shapes, its 20,000 points would take 2 MB.
    assert (report / "figures" / "plain-x-cloud.svg").stat().st_size < 100_000


def test_notebooks_are_valid_and_contain_no_absolute_path(sample_report, report):
    for stem in "blocks", "plain-x":
        notebook = nbformat.read(report / f"{stem}.ipynb", 4)
        nbformat.validate(notebook)
        assert "find_study('sample/study.yml', " in notebook.cells[3].source
        counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
        assert counts.pop(2) is None  # the lookup did not run
        assert counts == list(range(1, len(counts) + 1))
    for name, content in read_files(sample_report / "out").items():
        assert bytes(sample_report.parent) not in content, name
        assert b"site-packages" not in content, name
