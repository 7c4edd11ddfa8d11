"""The command line: a module per command, with `add_arguments(parser)` and `run_command`.

A command's docstring is its help. It imports pandas inside `run_command`, so that --help is fast.
"""

import argparse
import atexit
import gc
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from vmperf import __version__
from vmperf.errors import InputError, describe_error

_GC_THRESHOLD = 50_000
_EXIT_STATUSES = """exit status:
  0  success
  1  overhead is shown to exceed the limit, or --check found a difference
  2  invalid input or usage, or any other error
  3  the runs cannot tell whether the limit holds"""


def main(argv: Sequence[str] | None = None) -> int:
    # Nothing here gains from BLAS threads, and starting them is slow.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports create 200,000 objects and no garbage, which the default threshold rescans often.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)  # skips the collection at exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    arguments = _build_parser().parse_args(argv)
    try:
        status = arguments.run_command(arguments) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # Python's own status would be 1, which means a failed gate
        if os.environ.get("VMPERF_TRACEBACK") and not isinstance(error, InputError):
            raise
        print(f"vmperf: {describe_error(error)}", file=sys.stderr)
        return 2


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def _build_parser() -> argparse.ArgumentParser:
    parser = _ArgumentParser(
        prog="vmperf",
        description="What does virtualization cost here, and is that difference real?",
        epilog=_EXIT_STATUSES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"vmperf {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for entry in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{entry.name}")
        if hasattr(module, "run_command"):
            command = subparsers.add_parser(
                entry.name, help=module.__doc__, description=module.__doc__
            )
            command.set_defaults(run_command=module.run_command)
            module.add_arguments(command)
    return parser
