"""Split a log into iozone's runs, and pass each line to its run."""

import re

from vmperf.readers.iozone.command import UNKNOWN_COMMAND, parse_command
from vmperf.readers.iozone.run import METRIC_BY_UNIT_INITIAL, Run
from vmperf.readers.source import Source

_LINE = re.compile(
    r"""\n[ \t]*+(?:
    (?P<row>\d++[ \t]++\d[ \t\d]{0,400}+)
    |Version\ \$Revision:\ (?P<version>[\d.]+)
    |Run\ began:(?P<began>)
    |Command\ line\ used:(?P<command>.*(?:\n\ ?[-\d].*)*)
    |Selected\ test\ not\ available(?P<substituted>)
    |No\ retest\ option(?P<no_retest>)
    |[kK]B[ \t]++reclen(?P<header>.*)
    |Each\ \w+\ writes\ a\ (?P<sizes>.*)records
    |Children\ see\ throughput\ for(?P<children>.*)
    |CPU\ [uU]tilization:\ Wall.{0,80}utilization\ +(?P<cpu>\d{1,9}\.\d+)\ %
    |iozone\ test\ complete(?P<complete>)
    |Excel\ output\ is\ below:.*(?P<report>(?:\n[ \t]*+(?:".*|(?=\n)))*+)
    |(?:.{0,80}[:.]\ )?Output\ is\ in\ (?P<unit>[kK][bB]ytes/|op|micro)
    )""",
    re.VERBOSE,
)
_SIZES = re.compile(r"(\d{1,18}) [kK][bB]yte file in (?:(\d{1,18}) [kK][bB]yte)?")


def parse_runs(source: Source) -> list[Run]:
    """Return the runs in `source`, and report each that is failed or incomplete."""
    # With a line end in front, a match starts at the position of its line in `source.text`.
    text = "\n" + source.text
    runs: list[Run] = []
    run = None
    for match in _LINE.finditer(text):
        kind = match.lastgroup or ""
        content = match[kind]
        position, end = match.span()
        if kind == "row":
            if run and not run.is_complete and position >= run.wrapped_table_end:
                run.parse_row(text[position + 1 : end], text[end : end + 1], position)
                run.last_position = position
            continue
        if run is None or _starts_new_run(kind, run):
            if run:
                run.finish(position)
            runs.append(run := Run(source))
        run.last_position = position
        if kind == "version":
            run.version, run.has_banner = content, True
        elif kind == "began":
            run.has_banner = True
        elif kind == "command":
            run.command = parse_command(content)
        elif kind == "unit":
            # -N overrides -O, whichever comes first.
            if run.metric != "latency":
                run.metric = METRIC_BY_UNIT_INITIAL[content[0].lower()]
        elif kind == "header":
            run.parse_header(match)
        elif kind == "complete":
            run.is_complete = True
        elif kind == "children":
            run.parse_children(content, position)
        elif kind == "sizes" and (sizes := _SIZES.match(content)):
            run.file_kib, run.record_kib = int(sizes[1]), int(sizes[2] or 0) or None
        elif kind == "cpu":
            run.parse_cpu(content)
        elif kind == "report":
            run.parse_report(content, position)
        elif kind == "no_retest":
            run.has_no_retest = True
        elif kind == "substituted":
            run.is_substituted = True
            message = (
                "a requested test is not available in this build of iozone, which ran the write "
                "test instead."
            )
            run.report_warning("test_not_run", message, position)
    if run:
        run.finish(len(text))
    return runs


def _starts_new_run(kind: str, run: Run) -> bool:
    """A paste may start at any line of the preamble, and a failed run may end at any."""
    if kind == "version":
        return True
    if kind in ("began", "command", "no_retest", "substituted"):
        return run.has_output or run.command is not UNKNOWN_COMMAND
    if kind == "unit":
        return run.has_output
    return run.is_complete and kind in ("header", "sizes", "children")
