"""The `explore` notebook in JupyterLab, operated in headless Chromium."""

import json

import pytest
import yaml

from tests.builders import load_study, make_netperf_output
from tests.explorer.jupyterlab import TIMEOUT_SECONDS, run_notebook, run_server
from tests.support import ROOT, find_program, skip_or_fail
from vmperf.formats.numbers import format_change, format_p_value

MARKUP = "<img src=x onerror=alert(1)><script>$x$"


@pytest.fixture
def page():
    chromium = find_program("chromium", "chromium-browser", "google-chrome")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        skip_or_fail("playwright is not installed")
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=chromium, args=arguments)
        yield browser.new_page(viewport={"width": 1366, "height": 900})


@pytest.fixture
def explorer(page, tmp_path):
    """Side a has the rates 1010 to 1040, and side b half. Load y multiplies them by 10."""
    files = {
        f"{side}/{load}/{run}.txt": make_netperf_output(scale * share * (1000 + 10 * run))
        + MARKUP
        + "\n"
        for side, share in [("a", 1), ("b", 0.5)]
        for load, scale in [(MARKUP, 1), ("y", 10)]
        for run in (1, 2, 3, 4)
    }
    settings = f"origin: simulated\ntitle: '{MARKUP}'\ntitles: {{load: '{MARKUP}'}}"
    load_study(tmp_path / "study", files, ["{side}/{load}/{run}.txt"], settings)
    notebook = json.loads((ROOT / "notebooks/explore.ipynb").read_text())
    notebook["cells"][1]["source"] = "study = 'study'"
    (tmp_path / "explore.ipynb").write_text(json.dumps(notebook))
    with run_server(tmp_path) as url:
        yield run_notebook(page, url.format("explore.ipynb"))


def test_analyst_changes_the_view_excludes_a_run_and_reproduces_the_numbers(page, explorer):
    from playwright.sync_api import expect

    expect.set_options(timeout=1000 * TIMEOUT_SECONDS / 3)
    rows = explorer.locator(".vmperf-comparison tbody tr")
    figure, details = explorer.locator("img.vmperf-figure"), explorer.locator(".vmperf-details")
    expect(rows).to_contain_text(["-50.0%", "-50.0%"])
    expect(explorer).to_contain_text("weakens the correction")
    expect(figure).not_to_have_js_property("naturalWidth", 0)

    first_image = figure.get_attribute("src")
    explorer.get_by_label("Baseline").select_option(label="b")
    expect(rows).to_contain_text(["+100.0%", "+100.0%"])
    expect(figure).not_to_have_attribute("src", first_image)

    # A click on the last cell of a row, at its position on the screen.
    rows.last.locator("td").last.click(force=True)
    expect(details.locator(".vmperf-runs tbody tr").first).to_contain_text("5,050")
    explorer.get_by_label(MARKUP, exact=True).select_option(label=MARKUP)
    expect(rows).to_have_count(1)
    expect(details).to_be_hidden()
    rows.first.locator("td").first.click(force=True)
    expect(details.locator("pre")).to_contain_text("505.00")
    details.get_by_role("radio", name="b, 4,").check()
    expect(details.locator("pre")).to_contain_text("520.00")
    expect(details.locator("pre")).to_contain_text(MARKUP)

    details.get_by_label("Reason").fill(MARKUP)
    details.get_by_role("button", name="Exclude this run").click()
    # The geometric means are 1024.94 and, without the last run, 509.98.
    expect(rows).to_contain_text(["+101.0%"])
    expect(details).to_contain_text(f"Excluded: {MARKUP}")
    assert explorer.locator("script, img:not(.vmperf-figure), mjx-container").count() == 0

    explorer.locator(".vmperf-yaml").scroll_into_view_if_needed()
    expect(explorer.get_by_label("Baseline")).not_to_be_in_viewport()
    expect(explorer.locator(".vmperf-origin")).to_be_in_viewport()
    variables = {}
    exec(explorer.locator(".vmperf-python").inner_text(), variables)
    [row] = variables["rows"].to_dict("records")
    cells = rows.first.locator("td").all_inner_texts()
    assert {format_change(row), format_p_value(row["p_adjusted"])} <= set(cells)
    settings = yaml.safe_load(explorer.locator(".vmperf-yaml").inner_text())
    assert (settings["baseline"], settings["exclude"][0]["reason"]) == ("b", MARKUP)

    explorer.get_by_role("button", name="Undo").click()
    expect(rows).to_contain_text(["+100.0%"])

    explorer.get_by_label("Margin").fill("0")
    page.keyboard.press("Enter")
    expect(explorer.get_by_role("alert")).to_contain_text("'margin' must be a percentage")
    expect(figure).to_be_hidden()
    expect(rows).to_have_count(0)
    expect(explorer.locator(".vmperf-origin")).to_have_text(
        "Simulated data: nothing here was measured.", use_inner_text=True
    )
