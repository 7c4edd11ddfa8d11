"""find when a history of builds changed, and gate its latest build"""

import argparse

from vmperf.cli import options
from vmperf.formats import FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help="a study with the key `history`")
    add("--format", choices=FORMATS, default="text")
    add("--metric", **options.NAME_LIST, help="in place of the headline metrics")
    add("--margin", metavar="PERCENT", help="changes that do not matter (default 5)")
    add("--confidence", metavar="LEVEL", help="of intervals and verdicts (default 0.95)")
    add("--series", choices=("value", "ratio"), help="only these; a ratio is to the baseline")
    options.add_better_option(parser)
    options.add_where_option(parser)
    options.add_dayfirst_option(parser)
    add(
        "--max-overhead",
        type=options.parse_percentage,
        metavar="PERCENT",
        help="exit 0 if the latest build's overhead is shown to be under this, 1 if over, else 3",
    )


def run_command(arguments: argparse.Namespace) -> int:
    from vmperf.formats.rendering import render
    from vmperf.study.from_file import load

    settings = {name: getattr(arguments, name) for name in ("margin", "confidence", "dayfirst")}
    study = load(arguments.study, metrics=arguments.metric, **settings)
    study = study.with_settings(better={**study.settings.better, **dict(arguments.better)})
    if arguments.where:
        study = study.where(**options.get_selection(arguments))
    change_points = study.detect_change_points()
    if arguments.series:
        change_points = change_points[change_points["series"] == arguments.series]
    if arguments.max_overhead is None:
        decision, text = None, render(change_points, arguments.format)
    else:
        decision = study.gate_latest_build(arguments.max_overhead, arguments.series)
        rows = study.compare_latest_build(arguments.series).assign(gate=decision.outcomes)
        text = render(rows, arguments.format, decision, change_points=change_points)
    return options.print_result(text, arguments.format, change_points.attrs["notes"], decision)
