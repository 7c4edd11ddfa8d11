"""Write or check the report of each study. A study that fails does not stop the others."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue

from vmperf.config import bundled
from vmperf.config.settings import Settings, load_settings
from vmperf.errors import InputError, describe_error
from vmperf.report import output_directory as output
from vmperf.report.encoding import to_filesystem_name
from vmperf.report.names import assign_report_names
from vmperf.report.provenance import INDEX_FILE
from vmperf.report.signals import defer_signals, raise_on_signals

EXIT_DIFFERENT = 1
EXIT_FAILED = 2
# Each worker's kernel holds a study in memory, and takes seconds to import its libraries.
MAX_WORKERS = 2


def write_reports(study_paths: list[str], output_directory: Path) -> int:
    """Build the reports in worker threads, install them in order, and return the exit status."""
    output.validate_output_directory(output_directory)
    studies, status = _load_studies(study_paths, output_directory)
    if not studies:
        return status
    from vmperf.report.kernel import POLL_INTERVAL_SECONDS, KernelPool

    worker_count = min(len(studies), os.cpu_count() or 1, MAX_WORKERS)
    cancellation = threading.Event()
    idle_pools: SimpleQueue[KernelPool] = SimpleQueue()
    executor = ThreadPoolExecutor(worker_count)
    installed: list[str] = []

    def build_study(number: int, name: str) -> dict[str, bytes]:
        def print_step(step: str) -> None:
            _print_progress(f"[{number}/{len(studies)}] {name}: {step}")

        report = output_directory / to_filesystem_name(name)
        output.validate_report_directory(report, list(studies.values()))
        pool = idle_pools.get()
        try:
            return build_report(name, studies[name], pool, print_step)
        finally:
            idle_pools.put(pool)

    def install_study(name: str, settings: Settings) -> int:
        future = futures.pop(name)
        # On Windows, Ctrl-C does not interrupt a wait that has no timeout.
        while not future.done():
            wait([future], POLL_INTERVAL_SECONDS)
        report = output_directory / to_filesystem_name(name)
        output.install_report(report, settings, future.result())
        installed.append(name)
        return 0

    def stop_workers() -> None:
        with defer_signals():
            cancellation.set()
            executor.shutdown(cancel_futures=True)

    with raise_on_signals(), ExitStack() as cleanup:
        with defer_signals():
            for _ in range(worker_count):
                idle_pools.put(cleanup.enter_context(KernelPool(cancellation)))
            cleanup.callback(stop_workers)
        from vmperf.report.build import build_report  # loads while the kernels start

        futures = {
            name: executor.submit(build_study, number, name)
            for number, name in enumerate(studies, 1)
        }
        status = max(status, _process_studies(studies, install_study))
    if installed:
        print(output_directory / INDEX_FILE)
    return status


def check_reports(study_paths: list[str], output_directory: Path) -> int:
    """Print how each study differs from its report, and return the exit status."""
    from vmperf.report.check import find_differences

    def check_study(name: str, settings: Settings) -> int:
        _print_progress(f"{name}: checking")
        differences = find_differences(settings, output_directory / to_filesystem_name(name))
        print(*(f"{name}: {line}" for line in differences or ["up to date"]), sep="\n")
        return EXIT_DIFFERENT if differences else 0

    studies, status = _load_studies(study_paths, output_directory)
    return max(status, _process_studies(studies, check_study))


def _load_studies(paths: list[str], output_directory: Path) -> tuple[dict[str, Settings], int]:
    """Return the valid settings by the name of their report directory, and the exit status."""
    studies: dict[Path, Settings] = {}
    status = 0
    for path in paths or bundled.list_studies().values():
        try:
            settings = load_settings(path)
        except InputError as error:
            status = _print_error(str(error))
        else:
            studies.setdefault(settings.resolved_path, settings)
    return assign_report_names(list(studies.values()), output_directory), status


def _process_studies(studies: dict[str, Settings], action: Callable[[str, Settings], int]) -> int:
    status = 0
    for name, settings in studies.items():
        try:
            status = max(status, action(name, settings))
        except BrokenPipeError:
            raise
        except Exception as error:
            if os.environ.get("VMPERF_TRACEBACK") and not isinstance(error, InputError):
                raise
            status = _print_error(f"{name}: {describe_error(error)}")
    return status


def _print_error(message: str) -> int:
    sys.stderr.write(f"vmperf: {message}\n")
    return EXIT_FAILED


def _print_progress(line: str) -> None:
    if os.environ.get("VMPERF_PROGRESS") == "1" or sys.stderr.isatty():
        sys.stderr.write(f"{line}\n")  # one write, so that the workers' lines do not interleave
