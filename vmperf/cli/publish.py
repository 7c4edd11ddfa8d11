"""put a study's report on a MediaWiki page"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", type=Path, metavar="DIR/STUDY", help="a study's directory in a report")
    add("--wiki", required=True, metavar="URL", help="log in with VMPERF_WIKI_USER and _PASSWORD")
    add("--page", required=True, metavar="TITLE")
    add("--dry-run", action="store_true", help="say what would change, and change nothing")


def run_command(arguments: argparse.Namespace) -> None:
    from vmperf.publishers.mediawiki import publish_report

    publish_report(arguments.directory, arguments.wiki, arguments.page, arguments.dry_run)
