"""run the notebooks of studies and write a report"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "studies",
        nargs="*",
        metavar="STUDY",
        help="directories or study.yml files (default: the bundled studies)",
    )
    add(
        "-o", "--output", type=Path, default=Path("reports"), metavar="DIR", help="default: reports"
    )
    add("--check", action="store_true", help="write nothing; exit 1 if DIR is out of date")


def run_command(arguments: argparse.Namespace) -> int:
    from vmperf import report

    return report.run_reports(arguments.studies, arguments.output, arguments.check)
