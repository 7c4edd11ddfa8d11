"""draw one figure of a study, as SVG, PNG or PDF"""

import argparse
import shlex
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vmperf.cli import options
from vmperf.errors import InputError, format_list

if TYPE_CHECKING:
    import pandas as pd

    from vmperf.study.model import Study

_SUFFIXES = (".svg", ".png", ".pdf")
# The options that only some kinds take.
_KIND_OPTIONS = {
    "changes": ("metric", "overhead"),
    "runs": ("metric", "relative"),
    "scaling": ("metric", "x", "relative"),
    "timeline": ("metric",),
    "cores": (),
    "history": ("metric",),
}


def _parse_size(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in text.lower().split("x", 1))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, not '{text}'") from None


def _parse_output_path(text: str) -> Path:
    if Path(text).suffix.lower() not in _SUFFIXES:
        raise argparse.ArgumentTypeError(f"'{text}' must end in one of {format_list(_SUFFIXES)}")
    return Path(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help="a study's directory or file, or a bundled study")
    add("kind", choices=_KIND_OPTIONS, metavar="KIND", help=", ".join(_KIND_OPTIONS))
    add("-o", "--output", required=True, type=_parse_output_path, metavar="FILE")
    options.add_where_option(parser)
    add("--metric", **options.NAME_LIST, help="in place of the headline metrics")
    add("--x", metavar="LABEL", help="the numeric label that `scaling` draws against")
    add("--overhead", action="store_true", help="`changes` draws overheads")
    add("--relative", action="store_true", help="`runs` and `scaling` draw against the baseline")
    add("--title", metavar="TEXT")
    add("--unit", metavar="UNIT", help="such as MiB/s or ms")
    add("--size", type=_parse_size, metavar="WIDTH[xHEIGHT]", help="in inches (default width 8)")
    add("--font-size", type=float, metavar="POINTS")


def run_command(arguments: argparse.Namespace) -> None:
    from vmperf import plot
    from vmperf.formats.images import save_figure
    from vmperf.study.from_file import load
    from vmperf.study.from_recordings import load_recordings

    kind = arguments.kind
    keywords: dict[str, Any] = {}
    for name in ("metric", "x", "overhead", "relative"):
        if value := getattr(arguments, name):
            if name not in _KIND_OPTIONS[kind]:
                raise InputError(f"--{name} does not apply to the figure '{kind}'.")
            keywords[name] = value
    takes_recording = kind in ("timeline", "cores")
    study = (load_recordings if takes_recording else load)(arguments.study)
    if arguments.where:
        study = study.where(**options.get_selection(arguments))
    if takes_recording:
        frame = _select_recording(study)
    elif kind == "history":
        frame = study.with_settings(metrics=arguments.metric).get_history()
    elif kind == "changes" or (kind == "scaling" and keywords.pop("relative", False)):
        if study.settings.factor is None:
            raise InputError("The study has no factor, so it has no changes to draw.")
        frame = study.compare(metrics=arguments.metric)
    else:
        frame = study.runs
        keywords.setdefault("metric", study.settings.metrics or None)
    keywords |= {name: getattr(arguments, name) for name in ("title", "unit", "size", "font_size")}
    save_figure(getattr(plot, kind)(frame, **keywords), arguments.output)
    options.print_warnings(study.notes)


def _select_recording(study: "Study") -> "pd.DataFrame":
    from vmperf.analysis.samples import NO_RECORDING_MESSAGE

    recordings = list(islice(study.iterate_recordings(), 2))
    if not recordings:
        raise InputError(NO_RECORDING_MESSAGE)
    if len(recordings) > 1:
        first = recordings[0].iloc[0]
        names = [study.schema.factor, *study.layout.labels, "run", "member"]
        names = [name for name in names if first.notna().get(name)] or ["source"]
        example = " ".join(f"--where {shlex.quote(f'{name}={first[name]}')}" for name in names)
        raise InputError(f"This figure takes one recording. Select one, as in: {example}")
    return recordings[0]
