"""Wikitext as a real MediaWiki renders it."""

import pytest
from bs4 import BeautifulSoup

from tests.formats.test_markup import LABELS as MORE_LABELS
from tests.formats.test_markup import make_blocks
from tests.report.samples import LABELS, NOTICE, TITLE
from vmperf.formats.markup import write_blocks


@pytest.fixture
def render_page(admin):
    def parse_wikitext(text):
        options = {"pst": 1, "disabletoc": 1, "disableeditsection": 1}
        page = admin.call_api("parse", text=text, contentmodel="wikitext", **options)
        return BeautifulSoup(page["text"], "html.parser")

    return parse_wikitext


def get_texts(tags):
    return [tag.get_text().strip().replace("\xa0", " ") for tag in tags]


def test_labels_stay_text(render_page):
    for label in [*MORE_LABELS, "-3.2", "+3.2% [-4.1, +2.0]", "* a", ": a", "'a'", "a =", "a!!b"]:
        page = render_page(write_blocks(make_blocks(label), "mediawiki"))
        elements = page.find_all(["h1", "h2", "p", "caption", "th", "td", "li"])
        assert get_texts(elements) == [label] * 10
        assert not page.find(["a", "i", "dl", "ol", "hr", "pre"]), label


def test_report_page_renders(sample_report, render_page):
    page = render_page(
        (sample_report / "out" / "sample" / "blocks.wiki").read_text(encoding="utf-8")
    )
    assert get_texts(page.find_all(["h1", "h2"])) == [
        f"{TITLE}: With blocks",
        "Method",
        "Provenance",
    ]
    assert get_texts(page.find_all("b")) == [NOTICE]
    get_rows = [get_texts(row.find_all("td"))[:2] for row in page.table.find_all("tr")[1:]]
    assert get_rows == [[label, "-100.0% [-4.1, -2.0]"] for label in LABELS]
    assert get_texts(page.select(".thumbcaption, figcaption")) == ["All [1, 2]"] * 3
    assert get_texts(page.select("ol ul li")) == ["nested"]
    assert get_texts(page.find_all("pre")) == ["indented ~~~~ [[File:x.png]]"]
    assert page.find("a", string="the source")["href"] == "https://example.org/a_b"
