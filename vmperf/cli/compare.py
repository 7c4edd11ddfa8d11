"""compare levels with a baseline"""

import argparse
from typing import Any

from vmperf.cli import options
from vmperf.errors import InputError
from vmperf.formats import FORMATS

_MIN_ROWS_FOR_OVERALL = 6  # of one level and metric
_FLAG = {"action": "store_true", "default": None}
_SETTING_OPTIONS: dict[str, dict[str, Any]] = {
    "--metric": options.NAME_LIST | {"dest": "metrics", "help": "in place of the headline metrics"},
    "--by": options.NAME_LIST | {"help": "further conditions, such as file_kib,record_kib"},
    "--describe": options.NAME_LIST | {"help": "labels that describe a level, and are not matched"},
    "--factor": {"metavar": "LABEL", "help": "the label whose values are compared"},
    "--baseline": {"metavar": "LEVEL", "help": "the level that the others are compared with"},
    "--margin": {"metavar": "PERCENT", "help": "changes that do not matter (default 5)"},
    "--confidence": {"metavar": "LEVEL", "help": "of intervals and verdicts (default 0.95)"},
    "--correction": {"metavar": "holm|fdr", "help": "for the number of rows (default holm)"},
    "--paired": _FLAG | {"help": "runs with the same number belong together"},
    "--simultaneous": _FLAG | {"help": "the results in a file ran at once"},
    "--trim": {"metavar": "SECONDS|auto", "help": "cut this, or what is idle, from time series"},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="+",
        metavar="PATH",
        help="a study, or a file or directory per level, baseline first",
    )
    add("--format", choices=FORMATS, default="text")
    for option, keywords in _SETTING_OPTIONS.items():
        add(option, **keywords)
    add("--columns", **options.NAME_LIST, help="a table's columns, one per level, baseline first")
    options.add_better_option(parser)
    options.add_where_option(parser)
    options.add_dayfirst_option(parser)
    question = parser.add_mutually_exclusive_group().add_argument
    question("--overall", action="store_true", help="test the change over all conditions")
    question("--pairs", action="store_true", help="compare every level with every other")
    question("--across", metavar="LABEL", help="test whether the change depends on this label")
    question(
        "--max-overhead",
        type=options.parse_percentage,
        metavar="PERCENT",
        help="exit 0 if overhead is shown to be under this, 1 if over, and else 3",
    )


def run_command(arguments: argparse.Namespace) -> int:
    from vmperf.formats.rendering import render
    from vmperf.study.from_levels import build_study

    names = [keywords.get("dest", option[2:]) for option, keywords in _SETTING_OPTIONS.items()]
    settings = {name: getattr(arguments, name) for name in (*names, "dayfirst")}
    if arguments.columns is not None:
        if len(arguments.paths) > 1 or len(arguments.columns) < 2:
            raise InputError("--columns takes one table and at least two of its columns: A,B.")
        settings["table"] = {"level_columns": arguments.columns}
        settings["factor"] = arguments.factor or "setup"
        settings["baseline"] = arguments.baseline or arguments.columns[0]
    study = build_study(arguments.paths, settings)
    if study.settings.factor is None:
        raise InputError(
            "The study has no factor to compare. Give --factor and --baseline."
            + " To compare its builds, use `vmperf history`." * bool(study.settings.history)
        )
    study = study.with_settings(better={**study.settings.better, **dict(arguments.better)})
    if arguments.where:
        study = study.where(**options.get_selection(arguments))
    decision = None if arguments.max_overhead is None else study.gate(arguments.max_overhead)
    overall = None
    if arguments.overall:
        rows = study.compare_overall()
    elif arguments.pairs:
        rows = study.compare_pairs()
    elif arguments.across:
        rows = study.compare_effects(arguments.across)
    else:
        rows = study.compare()
        row_count = rows.groupby(["metric", "level"], sort=False)["change"].count().max()
        if row_count >= _MIN_ROWS_FOR_OVERALL and arguments.format not in options.DATA_FORMATS:
            overall = study.compare_overall()
    if decision is not None:
        rows = rows.assign(gate=decision.outcomes)
    text = render(rows, arguments.format, decision, overall=overall)
    return options.print_result(text, arguments.format, study.notes, decision)
