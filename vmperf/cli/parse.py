"""print raw results as CSV, a row per value"""

import argparse
import sys

from vmperf.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files, directories or globs")
    parser.add_argument("--tool", help="read the files as this tool's output")
    parser.add_argument("--encoding", help="of files that are not UTF-8 or UTF-16, such as cp1252")
    options.add_dayfirst_option(parser)


def run_command(arguments: argparse.Namespace) -> None:
    from vmperf.core.diagnostics import summarize_diagnostics
    from vmperf.formats.markup import iterate_csv_chunks
    from vmperf.readers import list_input_files, read_files
    from vmperf.readers.source import ReadOptions

    read_options = ReadOptions(arguments.tool, arguments.dayfirst, arguments.encoding)
    result = read_files(list_input_files(arguments.paths), read_options, with_metadata=False)
    options.print_warnings(summarize_diagnostics(result.diagnostics))
    sys.stdout.writelines(iterate_csv_chunks(result.measurements))
