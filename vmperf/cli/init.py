"""propose a study.yml for a directory of results"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", nargs="?", type=Path, metavar="DIR")
    add("--factor", metavar="LABEL", help="the label whose values are compared, or a name for it")
    add("--baseline", metavar="LEVEL", help="the level that the others are compared with")
    add("--example", nargs="?", const="", metavar="NAME", help="copy a bundled study to edit")


def run_command(arguments: argparse.Namespace) -> None:
    from vmperf import scaffold

    if arguments.example is not None:
        name = arguments.example or "response-time"
        print(scaffold.copy_example(name, arguments.directory or Path(name)))
    else:
        directory = arguments.directory or Path()
        print(scaffold.propose_study(directory, arguments.factor, arguments.baseline))
