"""Explore a study interactively in JupyterLab. No other package imports this one."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from vmperf.core.files import PathLike
from vmperf.core.report_context import get_report_context
from vmperf.errors import InputError
from vmperf.study.from_file import load
from vmperf.study.model import Study

if TYPE_CHECKING:
    from vmperf.explorer.application import Explorer


def explore_study(study: Study | PathLike) -> "Explorer":
    """Return a widget that shows a study's comparison, down to its runs and raw files.

    Parameters
    ----------
    study : a `Study`, or what `vmperf.load` takes.

    Returns
    -------
    An ipywidgets box. Its `study`, `rows`, `python_code` and `yaml_code` follow the controls.

    Examples
    --------
    >>> import vmperf
    >>> vmperf.explore_study("vapus").rows.verdict.tolist()
    ['inconclusive', 'inconclusive']
    """
    if get_report_context():
        raise InputError(
            "`explore_study` is interactive, so a report cannot run it. Remove this notebook from "
            "'notebooks', and open it in JupyterLab."
        )
    if find_spec("ipywidgets") is None:
        raise ModuleNotFoundError(
            "`explore_study` needs ipywidgets. Install vmperf's `lab` extra (in a checkout: "
            "pip install -e '.[lab]'), then restart JupyterLab.",
            name="ipywidgets",
        )
    from vmperf.explorer.application import Explorer

    return Explorer(study if isinstance(study, Study) else load(study))
