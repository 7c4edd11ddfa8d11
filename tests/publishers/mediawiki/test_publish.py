"""Publishing to a real MediaWiki."""

import pytest

from tests.publishers.mediawiki.builders import make_png, write_report
from tests.publishers.mediawiki.servers import CLOSE_CONNECTION, run_proxy
from tests.report.fixtures import RELEASE_0_1
from vmperf import InputError
from vmperf.publishers.mediawiki import client, publish_report

OLD_IMAGES = [make_png("red"), make_png("blue")]
NEW_IMAGES = [make_png("green"), make_png("blue")]


@pytest.fixture
def updated_report(wiki, tmp_path, title, capsys):
    """A report whose number and first figure differ from those already on the page."""
    publish_report(write_report(tmp_path), wiki.url, title)
    capsys.readouterr()
    return write_report(tmp_path, "-7.25%", ["green", "blue"])


def publish_during(action, directory, wiki, title):
    """Publish, with `action` coming between vmperf's reading of the page and its edit."""

    def intercept(request):
        if "action=edit" in request:
            action()

    with run_proxy(wiki.url, intercept) as (url, _):
        publish_report(directory, url, title)


def test_republishing_uploads_only_the_changed_figure(wiki, admin, updated_report, title, capsys):
    with run_proxy(wiki.url) as (url, request_log):
        publish_report(updated_report, url, title)
    assert sum("\x89PNG" in request for request in request_log) == 1
    assert admin.render_page(title).td.text.strip() == "-7.25%"
    assert admin.download_images(title) == NEW_IMAGES
    assert capsys.readouterr().out.splitlines() == [
        f"Updated the page '{title}'.",
        f"Replaced {admin.list_files(title)[0]}",
        "Figures already up to date: 1.",
        f"{wiki.url}/index.php/{title.replace(' ', '_')}",
    ]


def test_figures_alone_can_change_in_quick_succession(wiki, admin, tmp_path, title):
    for color in "red", "green", "red", "white":
        publish_report(write_report(tmp_path, colors=[color]), wiki.url, title)
        assert admin.download_images(title) == [make_png(color)]
    assert len(admin.get_revisions(title)) == 1


def test_another_spelling_of_the_title_changes_nothing(wiki, admin, tmp_path, title, capsys):
    directory = write_report(tmp_path, change="cafe\N{COMBINING ACUTE ACCENT}", study="磁盘 -->")
    publish_report(directory, wiki.url, f"Help:{title}")
    before = admin.get_latest_changes()
    with run_proxy(wiki.url) as (url, request_log):
        publish_report(directory, url, f"help:{title.lower().replace(' ', '_')}")
    assert admin.get_latest_changes() == before
    assert not any("action=edit" in request for request in request_log)


def test_studies_share_a_page_and_pages_share_a_study(wiki, admin, tmp_path, title):
    for page, study, change, color in [
        (title, "a/b", "-1%", "red"),
        (title, "a-b", "-2%", "red"),
        (f"{title}/Copy", "a/b", "-3%", "blue"),
        (title, "a/b", "-4%", "green"),
    ]:
        publish_report(write_report(tmp_path, change, [color], study), wiki.url, page)
    assert [cell.text.strip() for cell in admin.render_page(title)("td")] == ["-4%", "-2%"]
    assert admin.download_images(title) == [make_png("green"), make_png("red")]
    assert admin.download_images(f"{title}/Copy") == [make_png("blue")]


def test_wiki_in_another_language(wiki, admin, updated_report, title):
    wiki.configure(wgLanguageCode="de")
    publish_report(updated_report, wiki.url, title)
    assert admin.download_images(title) == NEW_IMAGES


def test_more_figures_than_one_query_can_hold(wiki, tmp_path, title, capsys):
    publish_report(write_report(tmp_path, colors=["red"] * 51), wiki.url, title, dry_run=True)
    assert capsys.readouterr().out.count("Would upload") == 51


def test_dry_run_shows_the_changes_and_writes_nothing(wiki, admin, updated_report, title, capsys):
    before = admin.get_latest_changes()
    with run_proxy(wiki.url) as (url, request_log):
        publish_report(updated_report, url, title, dry_run=True)
    printed = capsys.readouterr().out
    assert f"Would replace {admin.list_files(title)[0]}\nWould update the page" in printed
    assert "\n-| -2.95%\n+| -7.25%\n" in printed
    assert admin.get_latest_changes() == before
    assert not any("PNG" in request for request in request_log)


def test_dry_run_needs_no_account(wiki, tmp_path, title, no_account, capsys):
    publish_report(write_report(tmp_path), wiki.url, title, dry_run=True)
    printed = capsys.readouterr().out
    assert printed.count("Would upload") == 2
    assert "permissions were not checked" in printed


@pytest.mark.parametrize("user", ["colleague", "admin"])
def test_concurrent_edit_of_the_same_lines_wins(wiki, updated_report, title, request, user):
    editor = request.getfixturevalue(user)
    concurrent_text = editor.get_text(title).replace("-2.95%", "about -3%")
    with pytest.raises(InputError, match="someone edited the page meanwhile"):
        publish_during(
            lambda: editor.edit_page(title, concurrent_text), updated_report, wiki, title
        )
    assert editor.get_text(title) == concurrent_text
    assert editor.download_images(title) == OLD_IMAGES


@pytest.mark.parametrize("user", ["colleague", "admin"])
def test_concurrent_edit_elsewhere_is_merged(wiki, updated_report, title, request, user):
    editor = request.getfixturevalue(user)
    concurrent_text = f"Intro\n{editor.get_text(title)}"
    publish_during(lambda: editor.edit_page(title, concurrent_text), updated_report, wiki, title)
    assert editor.get_text(title) == concurrent_text.replace("-2.95%", "-7.25%")


def test_concurrently_created_page_is_preserved(wiki, admin, tmp_path, title):
    with pytest.raises(InputError, match="someone created the page meanwhile"):
        publish_during(lambda: admin.edit_page(title, "Mine"), write_report(tmp_path), wiki, title)
    assert admin.get_revisions(title) == ["Mine"]


def test_concurrently_deleted_page_is_recreated_only_on_retry(wiki, admin, updated_report, title):
    with pytest.raises(InputError, match="someone deleted the page meanwhile"):
        publish_during(
            lambda: admin.call_with_token("delete", title=title), updated_report, wiki, title
        )
    assert not admin.get_revisions(title)
    publish_report(updated_report, wiki.url, title)
    assert admin.download_images(title) == NEW_IMAGES


def test_concurrently_moved_page_stays_a_redirect(wiki, admin, updated_report, title):
    move = {"from": title, "to": f"Old {title}"}
    with pytest.raises(InputError, match="meanwhile"):
        publish_during(lambda: admin.call_with_token("move", **move), updated_report, wiki, title)
    with pytest.raises(InputError, match=f"'{title}' redirects to 'Old {title}'"):
        publish_report(updated_report, wiki.url, title)
    assert admin.get_revisions(title) == [f"#REDIRECT [[Old {title}]]"]
    assert admin.download_images(f"Old {title}") == OLD_IMAGES


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize("protected", ["page", "figure"])
def test_protection_aborts_publish(wiki, admin, updated_report, title, protected, dry_run):
    if protected == "page":
        admin.call_with_token("protect", title=title, protections="edit=sysop")
    else:
        admin.call_with_token(
            "protect", title=admin.list_files(title)[0], protections="upload=sysop"
        )
    before = admin.get_latest_changes()
    with pytest.raises(InputError, match="it is protected"):
        publish_report(updated_report, wiki.url, title, dry_run)
    assert admin.get_latest_changes() == before


@pytest.mark.parametrize(("bot", "prefix"), [("text-only", "New "), ("new-files-only", "")])
def test_missing_grant_aborts_publish(wiki, admin, updated_report, title, monkeypatch, bot, prefix):
    monkeypatch.setenv("VMPERF_WIKI_USER", f"Admin@{bot}")
    before = admin.get_latest_changes()
    with pytest.raises(InputError, match="Cannot upload File:.*grants at Special:BotPasswords"):
        publish_report(updated_report, wiki.url, prefix + title)
    assert admin.get_latest_changes() == before


def test_invalid_markers_abort_publish(wiki, admin, updated_report, title):
    admin.edit_page(title, admin.get_text(title).rpartition("\n")[0])
    before = admin.get_latest_changes()
    with pytest.raises(InputError, match=f"The page '{title}', line 1"):
        publish_report(updated_report, wiki.url, title)
    assert admin.get_latest_changes() == before


def test_rejected_figure_leaves_the_page_unchanged(wiki, admin, updated_report, title):
    write_report(updated_report.parent, "-7.25%", ["green", b"not a PNG"])
    before = admin.get_latest_changes()
    with pytest.raises(InputError, match="Cannot upload File:Vmperf-disks-overhead-plot1"):
        publish_report(updated_report, wiki.url, title)
    assert admin.get_latest_changes() == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"wgSpamRegex": ["/7.25/"]}, "spam"),
        ({"wgReadOnly": "Back at noon"}, "read-only"),
    ],
)
def test_refused_edit_leaves_the_old_figures(wiki, admin, updated_report, title, settings, message):
    with pytest.raises(InputError, match=f"Cannot save the page.*{message}"):
        publish_during(lambda: wiki.configure(**settings), updated_report, wiki, title)
    assert "-2.95%" in admin.get_text(title)
    assert admin.download_images(title) == OLD_IMAGES


def test_captcha_response_raises(wiki, admin, updated_report, title):
    captcha = 200, [], b'{"edit": {"result": "Failure", "captcha": {"type": "simple"}}}'
    with (
        run_proxy(wiki.url, lambda request: captcha if "action=edit" in request else None) as (
            url,
            _,
        ),
        pytest.raises(InputError, match="nothing was stored, because of: captcha"),
    ):
        publish_report(updated_report, url, title)
    assert admin.download_images(title) == OLD_IMAGES


def test_retry_recovers_from_a_disconnect_after_the_edit(wiki, admin, updated_report, title):
    with (
        run_proxy(
            wiki.url, lambda request: CLOSE_CONNECTION if "filekey=" in request else None
        ) as (url, _),
        pytest.raises(InputError, match=f"still the old ones.*{admin.list_files(title)[0]}"),
    ):
        publish_report(updated_report, url, title)
    publish_report(updated_report, wiki.url, title)
    assert admin.download_images(title) == NEW_IMAGES
    assert len(admin.get_revisions(title)) == 2


@pytest.mark.parametrize(
    "invalid_title",
    ["", "A|B", "A#B", "A[1]", "Special:Version", "User:Admin/common.js", "mw:Results"],
)
def test_invalid_title_aborts_publish(wiki, admin, tmp_path, invalid_title):
    before = admin.get_latest_changes()
    with pytest.raises(InputError, match="is not a page title|Choose another title"):
        publish_report(write_report(tmp_path), wiki.url, invalid_title)
    assert admin.get_latest_changes() == before


def test_invalid_title_reason_is_plain_text(wiki, tmp_path):
    with pytest.raises(InputError) as caught:
        publish_report(write_report(tmp_path), wiki.url, "A[1]")
    assert str(caught.value) == (
        "Cannot publish to 'A[1]'. The requested page title contains invalid characters: \"[\". "
        "Choose another title."
    )


@pytest.mark.parametrize("dry_run", [False, True])
def test_oversized_page_aborts_before_any_upload(wiki, admin, tmp_path, title, dry_run):
    wiki.configure(wgMaxArticleSize=2)  # KiB
    before = admin.get_latest_changes()
    with pytest.raises(InputError, match=r"would have 2,\d+ bytes, and the wiki allows 2,048"):
        publish_report(write_report(tmp_path, "é" * 1000), wiki.url, title, dry_run)
    assert admin.get_latest_changes() == before
    publish_report(write_report(tmp_path, "e" * 1000), wiki.url, title, dry_run)


def test_upload_waits_until_the_rate_limit_expires(
    wiki, admin, tmp_path, title, monkeypatch, capsys
):
    monkeypatch.setattr(client, "RATE_LIMIT_RETRY_SECONDS", 0.5)
    wiki.configure(wgRateLimits={"upload": {"&can-bypass": False, "user": [1, 4]}})
    publish_report(write_report(tmp_path), wiki.url, title)
    assert "Rate limited; retrying for up to 120 seconds." in capsys.readouterr().out
    assert admin.download_images(title) == OLD_IMAGES


def test_rate_limited_edit_is_retried(wiki, admin, tmp_path, title, monkeypatch, capsys):
    wiki.configure(wgRateLimits={"edit": {"&can-bypass": False, "user": [1, 3600]}})
    monkeypatch.setattr(client.time, "sleep", lambda seconds: wiki.configure())  # lifts the limit
    for change in "-2.95%", "-7.25%":
        publish_report(write_report(tmp_path, change, colors=[]), wiki.url, title)
    assert "Rate limited" in capsys.readouterr().out
    assert "-7.25%" in admin.get_text(title)


def test_rate_limit_retries_time_out(wiki, admin, tmp_path, title, monkeypatch):
    monkeypatch.setattr(client, "RATE_LIMIT_RETRY_SECONDS", 0.2)
    monkeypatch.setattr(client, "RATE_LIMIT_TIMEOUT_SECONDS", 0.5)
    wiki.configure(wgRateLimits={"upload": {"&can-bypass": False, "user": [1, 3600]}})
    with pytest.raises(InputError, match="Cannot upload File:.*still applies after 0.5 seconds"):
        publish_report(write_report(tmp_path), wiki.url, title)
    assert not admin.get_revisions(title)


def test_page_and_report_of_release_0_1_are_published_and_updated(wiki, admin, latency_reports):
    title, stored_text = "Lab/Latency", (RELEASE_0_1 / "page.wiki").read_text(encoding="utf-8")
    admin.edit_page(title, stored_text)
    file_titles = admin.list_files(title)
    for report, revision_count in (
        (RELEASE_0_1 / "output" / "latency", 1),
        (latency_reports / "new" / "out" / "latency", 2),
    ):
        publish_report(report, wiki.url, title)
        assert len(admin.get_revisions(title)) == revision_count
        assert set(file_titles) <= set(admin.list_files(title))
        figures = sorted(path.read_bytes() for path in report.glob("figures/*.png"))
        assert sorted(admin.download_images(title)) == figures
    text = admin.get_text(title)
    assert text.startswith("Our introduction.\n\n<!-- vmperf-begin v1 study=latency -->")
    assert text.endswith("<!-- vmperf-end v1 study=latency -->\nOur conclusions.")
    assert text.count("vmperf-begin") == 1
    assert "+128.9%" in stored_text and "+128.9%" not in text
