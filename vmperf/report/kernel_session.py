"""The functions that a report calls in its kernels, before and between the notebooks."""

import contextlib
import gc
import json
import os
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display

import vmperf
from vmperf.core.report_context import ReportContext, get_report_context, set_report_context
from vmperf.formats.blocks import Notes, Picture
from vmperf.formats.display import display_image, register_block_formatter
from vmperf.formats.summaries.figures import build_alt_text
from vmperf.report.results import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_DISPLAY_ROWS = 1000

# Each reset of the shell runs a full collection, which can skip the modules imported so far.
gc.freeze()


def export_results(study: str, working_directory: str, destination: str) -> None:
    """Load `study` and write its results as JSON, so that only the kernel imports pandas."""
    set_report_context(None)
    with contextlib.chdir(working_directory):  # so that an error names `study` as it was typed
        loaded = vmperf.load(study)
        settings = loaded.settings
        summary = Results.from_study(loaded).export_summary()
        set_report_context(
            ReportContext(settings.origin, settings.origin_notice, settings.resolved_path, loaded)
        )
    Path(destination).write_text(json.dumps(summary, default=str))


def prepare_session(directory: str, origin: str, notice: str, is_bundled: bool) -> None:
    """Reset the kernel's namespace, and set the report context for the next notebook."""
    shell: Any = get_ipython()
    shell.reset(new_session=True)
    os.chdir(directory)
    warnings.showwarning = _show_warning
    warnings.simplefilter("always", vmperf.DataWarning)
    register_block_formatter()
    formatter = shell.display_formatter.ipython_display_formatter
    formatter.for_type_by_name("matplotlib.figure", "Figure", _show_figure)
    if is_bundled and (exported := get_report_context()):
        set_report_context(ReportContext(origin, notice, exported.study_file, exported.study))
    else:
        set_report_context(ReportContext(origin, notice))
    if not is_bundled:
        # As in Jupyter, modules beside the notebook take precedence over installed ones.
        installed = (index for index, path in enumerate(sys.path) if path.endswith("-packages"))
        sys.path.insert(next(installed, 0), "")
        pd.set_option("display.max_rows", _MAX_DISPLAY_ROWS, "display.max_columns", None)
        pd.set_option("display.max_colwidth", None)


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    """Display a DataWarning as a note. Other warnings contain paths, and are dropped."""
    if issubclass(category, vmperf.DataWarning):
        display(Notes([str(message)]))


def _show_figure(figure: "Figure") -> None:
    picture = Picture(str(figure.get_label()), build_alt_text(figure), "", figure)
    display_image(picture, bbox_inches="tight")
