"""Option types and output that several commands share."""

import argparse
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vmperf.formats.decision import Decision

DATA_FORMATS = ("csv", "json", "junit")


def split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


NAME_LIST: dict[str, Any] = {"type": split_names, "action": "extend", "metavar": "A,B"}


def split_assignment(text: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not '{text}'")
    return name, value


def parse_percentage(text: str) -> float:
    try:
        return float(text.removesuffix("%"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a percentage, not '{text}'") from None


def add_dayfirst_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dayfirst", action=argparse.BooleanOptionalAction, help="how to read 04/01/2027"
    )


def add_better_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--better",
        type=split_assignment,
        action="append",
        default=[],
        metavar="METRIC=DIRECTION",
        help="higher, lower or none; repeatable",
    )


def add_where_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--where",
        type=split_assignment,
        action="append",
        default=[],
        metavar="LABEL=VALUE[,VALUE]",
        help="use only the results with these label values; repeatable",
    )


def get_selection(arguments: argparse.Namespace) -> dict[str, list[str]]:
    """Return --where as keywords for `Study.where`."""
    selection: dict[str, list[str]] = {}
    for label, values in arguments.where:
        selection.setdefault(label, []).extend(split_names(values))
    return selection


def print_result(text: str, format: str, notes: Iterable[str], decision: "Decision | None") -> int:
    """Print `text`, and to standard error what it lacks. Return the exit status."""
    sys.stdout.write(text)
    sys.stdout.flush()
    if format in DATA_FORMATS:
        print_warnings(notes)
    if decision is None:
        return 0
    # On a terminal, the text above already opens with the decision.
    if format != "text" or not sys.stdout.isatty():
        print(decision.summary, *decision.reasons, sep="\n  ", file=sys.stderr)
    return decision.status


def print_warnings(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"vmperf: warning: {note}", file=sys.stderr)
