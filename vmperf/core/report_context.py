"""The report that this process is a kernel of. It is the only state that a report sets."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class ReportContext:
    """`study` is the `Study` read from `study_file`, which `vmperf.load` then reuses.

    Only bundled notebooks get it: they are known not to modify it.
    """

    origin: str  # measured, published or simulated
    notice: str  # empty if measured
    study_file: Path | None = None
    study: Any = None

    def is_notice_missing(self, texts: Iterable[str]) -> bool:
        """Return True if the data was not measured, and none of `texts` names its origin."""
        return bool(self.notice) and not any(self.origin in text.lower() for text in texts)


_context: ReportContext | None = None


def get_report_context() -> ReportContext | None:
    """Return the context, or None outside a report's kernel."""
    return _context


def set_report_context(context: ReportContext | None) -> None:
    global _context
    _context = context
