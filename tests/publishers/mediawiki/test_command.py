"""From raw files to the page that readers see, through the command line."""

import csv
import io
import subprocess
import sys
import time
from statistics import geometric_mean

import pytest
from PIL import Image

from tests.publishers.mediawiki.servers import BOT_PASSWORD, find_free_port, run_proxy
from tests.support import DATA
from vmperf.config.settings import load_settings

LABELS = [
    "<script>alert(1)</script>",
    "a|b",
    "{{x}}",
    "~~~~",
    "-->",
    "<!--",
    "=1+1",
    "$x$",
    "../up",
    "[[File:x.png]]",
    "''it''",
    "&lt;",
    "__NOTOC__",
    "<!-- vmperf-end v1 study=labels -->",
    "虚拟机",
    "Гость",
]


def run_vmperf(*arguments, status=0):
    command = [sys.executable, "-m", "vmperf", *arguments]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == status, result.stdout + result.stderr
    assert BOT_PASSWORD not in result.stdout + result.stderr
    return result


def run_publish(report, url, title, *options, status=0):
    return run_vmperf("publish", report, "--wiki", url, "--page", title, *options, status=status)


def build_report(study):
    run_vmperf("report", study, "-o", study.parent / "out")
    return study.parent / "out" / study.name


@pytest.fixture
def report(latency_reports):
    return latency_reports / "old" / "out" / "latency"


def compute_mean_rate(study, platform, load):
    """The last number of netperf's result line, over all runs."""
    files = (study / platform / load).glob("run*.txt")
    return geometric_mean(float(file.read_text().splitlines()[6].split()[-1]) for file in files)


def get_expected_cells(study, platform, load):
    """Return the labels, the means and the change that the table must show."""
    host, guest = compute_mean_rate(study, "host", load), compute_mean_rate(study, platform, load)
    load_title = load_settings(study).titles.get(load, load)
    return [load_title, platform, f"{host:,.0f}", f"{guest:,.0f}", f"{guest / host - 1:+.1%}"]


def get_rows(page):
    """Return the first five cells of each row, without their confidence intervals."""
    return [[cell.text.strip().partition(" [")[0] for cell in row("td")][:5] for row in page("tr")]


def assert_shows_figures(editor, title, report):
    figures = sorted(file.read_bytes() for file in report.glob("figures/*.png"))
    assert sorted(editor.download_images(title)) == figures
    images = editor.render_page(title)("img")
    assert len(images) == len(figures) > 0
    for image in images:
        assert image["alt"]
        served = editor.session.get(editor.url + image["src"]).content
        assert Image.open(io.BytesIO(served)).width >= int(image["width"])


def test_rendered_page_has_the_numbers_and_figures(wiki, colleague, bundled_report, title):
    study, report = DATA / "response-time", bundled_report / "out" / "response-time"
    before = colleague.get_latest_changes()
    assert "Would create" in run_publish(report, wiki.url, title, "--dry-run").stdout
    assert colleague.get_latest_changes() == before

    assert "Created" in run_publish(report, wiki.url, title).stdout
    displayed_rows = get_rows(colleague.render_page(title))
    for platform in "qemu-virtio", "qemu-e1000":
        for load in "idle", "loaded-host", "loaded-both":
            expected = get_expected_cells(study, platform, load)
            assert expected[-1].startswith("-")
            assert expected in displayed_rows
    assert_shows_figures(colleague, title, report)

    before = colleague.get_latest_changes()
    assert "is up to date" in run_publish(report, wiki.url, title).stdout
    assert colleague.get_latest_changes() == before
    assert not any(BOT_PASSWORD.encode() in file.read_bytes() for file in report.rglob("*.*"))


def test_republishing_preserves_text_outside_the_markers(
    wiki, colleague, latency_reports, report, title
):
    run_publish(report, wiki.url, title)
    intro, outro = "Our '''lab''' notes.\n\n", "\n== Discussion ==\nAgreed.\n[[Category:Lab]]"
    colleague.edit_page(title, intro + colleague.get_text(title) + outro)

    study, updated_study = (latency_reports / name / "latency" for name in ("old", "new"))
    updated_output = latency_reports / "new" / "out" / "latency"
    run_publish(updated_output, wiki.url, title)

    text = colleague.get_text(title)
    assert text.startswith(f"{intro}<!-- vmperf-begin")
    assert text.endswith(f"study=latency -->{outro}")
    displayed_rows = get_rows(colleague.render_page(title))
    # With one guest level, the table has no platform column.
    means_and_changes = [row[1:4] for row in displayed_rows]
    assert get_expected_cells(updated_study, "qemu-virtio", "idle")[2:] in means_and_changes
    assert get_expected_cells(study, "qemu-virtio", "idle")[2:] not in means_and_changes
    assert_shows_figures(colleague, title, updated_output)

    # The wiki's cache counts in seconds, so some of these end in the second in which they began.
    for item in (report, updated_output) * 2:
        run_publish(item, wiki.url, title)
        assert_shows_figures(colleague, title, item)


def test_concurrent_edit_is_preserved(wiki, colleague, report, title):
    colleague.edit_page(title, "Results to come.")

    def intercept(request):
        if "action=edit" in request:
            colleague.edit_page(title, "Results are late.")

    with run_proxy(wiki.url, intercept) as (url, _):
        assert "edited the page meanwhile" in run_publish(report, url, title, status=2).stderr
    assert colleague.get_text(title) == "Results are late."


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("password", "Incorrect username or password"),
        ("uploads", "uploads are disabled"),
        ("server", "no connection"),
        ("address", "must not hold credentials"),
    ],
)
def test_failure_is_one_line_within_seconds(
    wiki, colleague, report, title, monkeypatch, failure, message
):
    url = wiki.url
    match failure:
        case "password":
            monkeypatch.setenv("VMPERF_WIKI_PASSWORD", f"{BOT_PASSWORD}0")
        case "uploads":
            wiki.configure(wgEnableUploads=False)
        case "server":
            url = f"http://127.0.0.1:{find_free_port()}"
        case "address":
            url = url.replace("//", f"//Admin:{BOT_PASSWORD}@")
    before, start = colleague.get_latest_changes(), time.monotonic()
    (line,) = run_publish(report, url, title, status=2).stderr.splitlines()
    assert time.monotonic() - start < 10
    assert message in line
    assert colleague.get_latest_changes() == before


def test_labels_stay_text(wiki, colleague, title, tmp_path):
    study = tmp_path / "labels"
    study.mkdir()
    with open(study / "times.csv", "w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["setup", "duration (s)"])
        for number, label in enumerate(LABELS):
            table.writerows([label, 100 - 3 * number + noise] for noise in (0, 0.5, 1))
    heading = " ".join(LABELS[:6])
    settings = f"title: '{heading}'\nfiles: [times.csv]\nfactor: setup\nbaseline: '{LABELS[0]}'\n"
    (study / "study.yml").write_text(settings + "notebooks: [overhead]\n", encoding="utf-8")
    report = build_report(study)
    run_publish(report, wiki.url, title)

    page = colleague.render_page(title)
    assert set(LABELS) <= {cell.text.strip() for cell in page(["td", "th"])}
    assert heading in page.h1.text
    assert LABELS[0] in " ".join(image["alt"] for image in page("img"))
    assert not page.select("script, i, a.new, a.external")
    assert_shows_figures(colleague, title, report)
    # A signature or a substitution would differ from the report on every publication.
    assert "The text of" in run_publish(report, wiki.url, title, "--dry-run").stdout
