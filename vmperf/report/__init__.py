"""Run a study's notebooks and write its report: pages, figures, tables and provenance."""

from pathlib import Path

from vmperf.report.study_lookup import find_study

__all__ = ["find_study", "run_reports"]


def run_reports(studies: list[str], output_directory: Path, check: bool = False) -> int:
    """Write the reports of `studies` (the bundled ones if empty) into `output_directory`.

    With `check`, write nothing and print how the studies differ from their reports.
    Returns the exit status: 0 for success, 1 for a difference, 2 if a study failed.
    """
    # A kernel imports this package too, and does not need the driver.
    from vmperf.report.driver import check_reports, write_reports

    return (check_reports if check else write_reports)(studies, Path(output_directory))
