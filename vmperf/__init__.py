"""What does virtualization cost here, and is that difference real?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vmperf.errors import DataWarning, InputError

if TYPE_CHECKING:
    import vmperf.analysis as analysis
    import vmperf.plot as plot
    from vmperf.explorer import explore_study
    from vmperf.formats.rendering import render
    from vmperf.readers import read
    from vmperf.study.from_file import load
    from vmperf.study.from_levels import compare
    from vmperf.study.from_recordings import load_recordings
    from vmperf.study.from_runs import derive_study
    from vmperf.study.model import Study

__version__ = "0.2.0"
__all__ = [
    "DataWarning",
    "InputError",
    "Study",
    "analysis",
    "compare",
    "derive_study",
    "explore_study",
    "load",
    "load_recordings",
    "plot",
    "read",
    "render",
]

# Imported on first use, so that `vmperf --help` does not wait for pandas.
_LAZY_EXPORTS = {
    "Study": "study.model",
    "compare": "study.from_levels",
    "derive_study": "study.from_runs",
    "explore_study": "explorer",
    "load": "study.from_file",
    "load_recordings": "study.from_recordings",
    "read": "readers",
    "render": "formats.rendering",
}


def __getattr__(name: str) -> Any:
    if name in ("analysis", "plot"):
        return import_module(f"vmperf.{name}")
    if name in _LAZY_EXPORTS:
        return getattr(import_module(f"vmperf.{_LAZY_EXPORTS[name]}"), name)
    raise AttributeError(f"module 'vmperf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
