"""Print the tables of docs/performance.md. Linux only."""

import argparse
import sys
import tempfile
import time
from fnmatch import fnmatchcase
from pathlib import Path

from tests.benchmarks import growth, memory, targets
from tests.benchmarks.measure import BenchmarkError, run_command

TABLES = {"targets": targets, "memory": memory, "growth": growth}
# Modules that print their own table, with their arguments.
SCRIPTS = {"explorer": [], "history": ["speed"]}


def print_row(cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_table(header, cases):
    """Run `cases` and print their rows. Return the number of cases that failed."""
    print_row(header)
    print_row(["---"] * len(header))
    failure_count = 0
    for name, run_case in cases.items():
        with tempfile.TemporaryDirectory() as directory:
            try:
                for row in run_case(Path(directory)):
                    print_row(row)
            except BenchmarkError as error:
                print(f"{name} failed: {error}", file=sys.stderr)
                failure_count += 1
    return failure_count


def main():
    names = [f"{table}/{case}" for table, module in TABLES.items() for case in module.CASES]
    names += SCRIPTS
    parser = argparse.ArgumentParser(
        "python -m tests.benchmarks", description=__doc__, epilog=f"Cases: {', '.join(names)}"
    )
    parser.add_argument(
        "patterns", nargs="*", metavar="NAME", help="a table, a case or a glob; by default all"
    )
    selected = set()
    for pattern in parser.parse_args().patterns or ["*"]:
        matches = {x for x in names if any(fnmatchcase(y, pattern) for y in (x, *x.split("/")))}
        if not matches:
            parser.error(f"no case matches '{pattern}'. --help lists them.")
        selected |= matches
    start, failure_count = time.perf_counter(), 0
    for table, module in TABLES.items():
        if cases := {x: case for x, case in module.CASES.items() if f"{table}/{x}" in selected}:
            print(f"\n<!-- {table} -->")
            failure_count += print_table(module.HEADER, cases)
    for name in sorted(selected.intersection(SCRIPTS)):
        print(f"\n<!-- {name} -->")
        try:
            module_name = f"tests.benchmarks.{name}"
            print(run_command("python", "-m", module_name, *SCRIPTS[name]).result.strip())
        except BenchmarkError as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            failure_count += 1
    print(f"\n{time.perf_counter() - start:.0f} s, {failure_count} failed", file=sys.stderr)
    return int(failure_count > 0)


sys.exit(main())
