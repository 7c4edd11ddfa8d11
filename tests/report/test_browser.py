"""Reports in headless Chromium, opened as files without a network."""

import csv
import io
import itertools
import re
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

import pytest
import yaml

from tests.builders import make_netperf_output, write_files
from tests.report.fixtures import build_once, write_report
from tests.support import find_program, skip_or_fail

LEVEL_TITLE = '"></script><img src=x onerror=alert(1)>'
# The guest's rate by size. The host's is 1,000 at every size. Sorted as text, both columns differ.
GUEST_RATES = {1: 950, 2: 12000, 3: 200, 4: 1080, 9: 1000.5, 10: 3000, 11: 880, 20: 500, 100: 1200}
FAILED_SIZE = 20

# In tables with verdicts: the label, change and verdict columns that are hidden or cut off.
FIND_UNREADABLE_COLUMNS = """() => [...document.querySelectorAll(".table th")].filter(header => {
  const isRequired = header.matches(".label, .verdict") || /change|gain/.test(header.textContent);
  const visibleRight = header.closest(".scroll").getBoundingClientRect().right + 1;
  const isVisible = header.offsetWidth && header.getBoundingClientRect().right <= visibleRight;
  return header.closest("tr").querySelector(".verdict") && isRequired && !isVisible;
}).map(header => [header.textContent, header.closest(".table").firstElementChild.textContent])"""
LIST_COLOR_PAIRS = """() => [...document.querySelectorAll("p, a, th, [data-verdict]")].map(text => {
  const getBackground = element => getComputedStyle(element).backgroundColor;
  let parent = text;
  while (getBackground(parent) == "rgba(0, 0, 0, 0)") parent = parent.parentElement;
  return [getComputedStyle(text).color, getBackground(parent)];
})"""


@pytest.fixture(scope="module")
def browser():
    chromium = find_program("chromium", "chromium-browser", "google-chrome")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        skip_or_fail("playwright is not installed")
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture(scope="module")
def sizes_report(tmp_path_factory):
    """The report directory of a simulated study with markup in its labels and a failed run."""

    def build(directory):
        files = {}
        for (size, rate), run in itertools.product(GUEST_RATES.items(), (1, 2, 3)):
            files[f"host/{size}/<b>{run}.txt"] = make_netperf_output(998 + run + size / 100)
            files[f"guest/{size}/<b>{run}.txt"] = make_netperf_output(rate + run - 2)
        files[f"guest/{FAILED_SIZE}/<b>4.txt"] = ""
        settings = {
            "files": ["{side}/{size}/<b>{run}.txt"],
            **{"factor": "side", "baseline": "host", "origin": "simulated"},
            **{"notebooks": ["significance"], "titles": {"guest": LEVEL_TITLE}},
        }
        write_files(directory / "sizes", files | {"study.yml": yaml.safe_dump(settings)})
        write_report(directory, "sizes")

    return build_once(tmp_path_factory, "sizes", build) / "out" / "sizes"


@pytest.fixture
def open_page(browser):
    """Return a function that opens a file. An error or a dialog there fails the test."""
    pages, errors = [], []

    def open_file(path, width=1200, height=800, **options):
        page = browser.new_page(
            viewport={"width": width, "height": height}, offline=True, **options
        )
        pages.append(page)
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            page.on(event, lambda error: errors.append(error))
        page.goto(path.as_uri())
        return page

    yield open_file
    for page in pages:
        page.close()
    assert errors == []


def find_comparison_table(page):
    return page.locator("#the-comparison ~ .table").first


def get_visible_sizes(table):
    return list(map(int, table.locator("tbody td.label:visible").all_inner_texts()))


def paste_clipboard(page):
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.locator("textarea").last.press("ControlOrMeta+v")
    return page.locator("textarea").last.input_value()


def compute_luminance(color):
    """Return the relative luminance that WCAG 2 defines, for a color such as `rgb(1, 2, 3)`."""
    channels = [int(text) / 255 for text in re.findall(r"\d+", color)[:3]]
    linear = [x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("report", ["sample_report", "bundled_report"])
def test_pages_are_legible_offline_at_400_pixels(open_page, request, report):
    output = request.getfixturevalue(report) / "out"
    page = open_page(output / "index.html", width=400)
    requests, images = [], set()
    page.on("request", lambda item: requests.append(item.url))
    for path in sorted(output.rglob("*.html")):
        page.goto(path.as_uri())
        assert page.evaluate(FIND_UNREADABLE_COLUMNS) == [], path
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 400, path
        assert page.evaluate("document.scripts.length") == (path.name != "index.html"), path
        for url, width, alt in page.evaluate(
            "[...document.images].map(x => [x.src, x.width, x.alt])"
        ):
            svg = ElementTree.parse(unquote(urlparse(url).path)).getroot()
            styles = " ".join(text.get("style", "") for text in svg.iterfind(".//{*}text"))
            font_size = min(map(float, re.findall(r"([\d.]+)px", styles)))
            assert alt and font_size * width / float(svg.get("viewBox").split()[2]) >= 10, url
            images.add(url)
        for link in map(urlparse, page.evaluate("[...document.links].map(each => each.href)")):
            assert link.scheme != "file" or Path(unquote(link.path)).is_file(), link
    assert len(images) == len(list(output.rglob("*.svg"))) > 0
    assert [url for url in requests if not url.startswith(output.as_uri())] == []


@pytest.mark.parametrize(("table_index", "header"), [(0, "onerror"), (2, "onerror"), (2, "change")])
def test_numeric_columns_sort_by_value(open_page, sizes_report, table_index, header):
    table = open_page(sizes_report / "significance.html").locator(".table").nth(table_index)
    ascending = sorted(GUEST_RATES, key=GUEST_RATES.get)
    for expected in (ascending, ascending[::-1], sorted(GUEST_RATES)):
        table.get_by_role("button", name=header).press("Enter")
        assert get_visible_sizes(table) == expected


def test_filter_keeps_rows_with_every_term(open_page, sizes_report):
    table = find_comparison_table(open_page(sizes_report / "significance.html"))
    queries = {
        "WORSE": [1, 3, 11, 20],
        "11 worse": [11],
        "100": [100],
        "[(": [],
        "": [*GUEST_RATES],
    }
    for query, expected in queries.items():
        table.get_by_role("searchbox").fill(query)
        assert get_visible_sizes(table) == expected
        status = f"{len(expected)} of 9 rows" if query else "9 rows"
        assert table.locator(".filter output").inner_text() == status


@pytest.mark.parametrize("has_script", [True, False])
def test_row_opens_to_its_runs_and_files(open_page, sizes_report, has_script):
    page = open_page(sizes_report / "significance.html", java_script_enabled=has_script)
    table = find_comparison_table(page)
    if has_script:
        table.get_by_role("button", name="change").click()
    assert table.get_by_role("button", name="wikitext").is_visible() == has_script
    assert table.locator(".runs li:visible").count() == 0
    table.locator("tbody", has_text="-50.0%").get_by_role("checkbox").check()
    *runs, failure = table.locator(".runs li:visible").all_inner_texts()
    assert runs == [
        "host, run 1: 999.2 1/s (host/20/<b>1.txt)",
        "host, run 2: 1,000 1/s (host/20/<b>2.txt)",
        "host, run 3: 1,001 1/s (host/20/<b>3.txt)",
        *(f"{LEVEL_TITLE}, run {x}: {498 + x}.0 1/s (guest/20/<b>{x}.txt)" for x in (1, 2, 3)),
    ]
    assert failure.startswith(f"{LEVEL_TITLE}, failed: ") and "guest/20/<b>4.txt" in failure


def test_copied_table_is_complete_in_each_format(open_page, sizes_report):
    page = open_page(sizes_report / "significance.html")
    table = find_comparison_table(page)
    table.get_by_role("searchbox").fill("worse")
    texts = {}
    for name in ("wikitext", "Markdown", "CSV"):
        table.get_by_role("button", name=name).click()
        texts[name] = paste_clipboard(page)
        assert all(text in texts[name] for text in ("(simulated data)", "+1100.0", "(1) "))
    assert texts["wikitext"] in (sizes_report / "significance.wiki").read_text()
    assert texts["Markdown"] in (sizes_report / "significance.md").read_text()
    header, *rows = csv.reader(io.StringIO(texts["CSV"]))
    assert header[:3] == ["size", "host", LEVEL_TITLE]
    assert [int(row[0]) for row in rows[: rows.index([])]] == [*GUEST_RATES]


def test_figure_downloads_under_the_name_that_the_wikitext_embeds(open_page, sizes_report):
    page = open_page(sizes_report / "significance.html")
    with page.expect_download() as event:
        page.get_by_role("link", name="PNG").first.click()
    embedded = re.search(r"\[\[File:(.*?)\|", (sizes_report / "significance.wiki").read_text())
    assert event.value.suggested_filename == embedded[1] == "sizes-significance-changes.png"
    expected = (sizes_report / "figures" / "significance-changes.png").read_bytes()
    assert event.value.path().read_bytes() == expected


def test_header_stays_in_view_and_print_shows_every_row(open_page, sizes_report):
    page = open_page(sizes_report / "significance.html", width=700, height=200)
    table = find_comparison_table(page)
    box = table.locator(".scroll")
    assert box.evaluate("box => { box.scrollTop = 1000; return box.scrollTop }") > 50
    assert table.locator("th").first.bounding_box()["y"] == pytest.approx(box.bounding_box()["y"])
    page.emulate_media(media="print")
    assert box.evaluate("box => box.scrollHeight - box.clientHeight") == 0
    assert not table.locator(".controls").is_visible()


def test_narrow_screen_can_show_all_columns_without_the_script(open_page, sizes_report):
    page = open_page(sizes_report / "significance.html", width=400, java_script_enabled=False)
    table = find_comparison_table(page)
    assert table.locator("th:visible").count() < table.locator("th").count()
    table.get_by_label("All columns").check()
    assert table.locator("th:visible").count() == table.locator("th").count()


def test_narrow_screen_displays_the_whole_figure_first(open_page, sizes_report):
    page = open_page(sizes_report / "significance.html", width=400)
    figure = page.locator("figure").first
    thumbnail, image = (figure.locator(name).bounding_box() for name in (".thumbnail", "img"))
    assert thumbnail["x"] + thumbnail["width"] <= 400 < image["width"]
    assert thumbnail["y"] < image["y"]
    expected_height = thumbnail["width"] * image["height"] / image["width"]
    assert thumbnail["height"] == pytest.approx(expected_height, abs=1)
    page.set_viewport_size({"width": 1200, "height": 800})
    assert not figure.locator(".thumbnail").is_visible()


def test_each_verdict_has_its_own_symbol(open_page, sizes_report):
    verdicts = open_page(sizes_report / "significance.html").locator("[data-verdict]")
    script = "all => all.map(x => [x.dataset.verdict, getComputedStyle(x, '::before').content])"
    symbols = dict(verdicts.evaluate_all(script))
    assert {"better", "worse", "equivalent"} <= set(symbols)
    assert len(set(symbols.values())) == len(symbols)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(open_page, sizes_report, scheme):
    page = open_page(sizes_report / "significance.html", color_scheme=scheme)
    for pair in page.evaluate(LIST_COLOR_PAIRS):
        text, background = (compute_luminance(color) + 0.05 for color in pair)
        assert (text / background if scheme == "dark" else background / text) >= 4.5, pair


def test_contents_link_to_every_section(open_page, sizes_report):
    page = open_page(sizes_report / "significance.html")
    links = page.get_by_role("navigation", name="Contents").get_by_role("link")
    assert links.all_inner_texts() == page.locator("main h2").all_inner_texts()
    links.filter(has_text="Method").click()
    assert page.locator(":target").inner_text() == "Method"
