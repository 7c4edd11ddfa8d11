"""Publish a study's report on a MediaWiki page."""

from difflib import unified_diff
from pathlib import Path

from vmperf.errors import InputError, format_list
from vmperf.publishers.mediawiki import markers
from vmperf.publishers.mediawiki.client import Page, Wiki, connect
from vmperf.publishers.mediawiki.content import Figure, read_report

__all__ = ["publish_report"]


def publish_report(directory: Path, url: str, page: str, dry_run: bool = False) -> None:
    """Put the report of one study on a wiki page, and print what was done.

    Parameters
    ----------
    directory
        The study's directory in a report, ``DIR/STUDY``.
    url
        The wiki: the address of its ``api.php``, of its script path or of any page.
    page
        The page's title. Only the text between this study's markers changes.
    dry_run
        Make the checks and print the changes, but write nothing.

    The account comes from ``VMPERF_WIKI_USER`` and ``VMPERF_WIKI_PASSWORD``; a dry run can do
    without. Every failure is an `InputError`.
    """
    report = read_report(Path(directory))
    with connect(url, login_required=not dry_run) as wiki:
        target = wiki.read_page(page)
        body, figures = report.render_for_page(target.title)
        text = markers.replace_section(target.text, report.study, body, target.title)
        new, changed = wiki.find_outdated_figures(figures)
        if text != target.text:
            wiki.validate_edit(target, text)
        if dry_run:
            _print_changes(target, text, new, changed)
            if not wiki.logged_in:
                print("No account is set, so permissions were not checked.")
        else:
            _write_changes(wiki, target, text, new, changed, f"Update {report.study} with vmperf")
        print(f"Figures already up to date: {len(figures) - len(new) - len(changed)}.")
        print(target.url)


def _write_changes(
    wiki: Wiki, page: Page, text: str, new: list[Figure], changed: list[Figure], summary: str
) -> None:
    # Changed figures wait in the wiki's private stash until the text is saved, so that
    # a refused upload or edit leaves the old numbers beside the old figures.
    stashed = [(figure, wiki.stash_figure(figure)) for figure in changed]
    for figure in new:
        wiki.store_figure(figure, wiki.stash_figure(figure), summary)
        print(f"Uploaded {figure.title}")
    if text != page.text and wiki.save_page(page, text, summary):
        print(f"{'Updated' if page.revision else 'Created'} the page '{page.title}'.")
    else:
        print(f"The text of '{page.title}' is up to date.")
    for index, (figure, key) in enumerate(stashed):
        try:
            wiki.store_figure(figure, key, summary)
        except InputError as error:
            stale = format_list(figure.title for figure in changed[index:])
            raise InputError(
                f"{error} The page has the new text, but these figures are still the old ones "
                f"until you publish again: {stale}."
            ) from None
        print(f"Replaced {figure.title}")
    if new or changed:
        wiki.purge_page(page)


def _print_changes(page: Page, text: str, new: list[Figure], changed: list[Figure]) -> None:
    print("Dry run: nothing is written.")
    for verb, figures in ("upload", new), ("replace", changed):
        for figure in figures:
            print(f"Would {verb} {figure.title}")
    if text == page.text:
        print(f"The text of '{page.title}' is up to date.")
        return
    print(f"Would {'update' if page.revision else 'create'} the page '{page.title}':")
    before, after = page.text.splitlines(), text.splitlines()
    print("\n".join(unified_diff(before, after, "wiki", "report", n=1, lineterm="")))
