"""Locate the bundled studies and notebooks."""

from pathlib import Path

INTERACTIVE_NOTEBOOK = "explore"
_PACKAGE = Path(__file__).parents[1]


def list_studies() -> dict[str, Path]:
    return {
        file.parent.name: file.parent for file in sorted(_get_directory("data").glob("*/study.yml"))
    }


def list_notebooks() -> dict[str, Path]:
    """Return the notebooks that a report can run."""
    files = sorted(_get_directory("notebooks").glob("*.ipynb"))
    return {file.stem: file for file in files if file.stem != INTERACTIVE_NOTEBOOK}


def get_intel_gains_path() -> Path:
    return _get_directory("data") / "apicv-gains.csv"


def _get_directory(name: str) -> Path:
    """Return the directory inside the package for a wheel, or beside it for a checkout."""
    packaged = _PACKAGE / name
    return packaged if packaged.is_dir() else _PACKAGE.parent / name
