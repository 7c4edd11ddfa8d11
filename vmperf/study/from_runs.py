"""A study of values that were computed from another study's runs."""

from dataclasses import replace

import pandas as pd

from vmperf.core.diagnostics import Diagnostic
from vmperf.core.schema import get_schema_columns
from vmperf.errors import InputError
from vmperf.study.measurement_store import MeasurementStore
from vmperf.study.model import Study


def derive_study(study: Study, runs: pd.DataFrame, better: str | None = None) -> Study:
    """Return a study of `runs`, with the factor, the baseline and the test settings of `study`.

    Whatever makes a cell of `study` invalid, for any metric, also makes it invalid in the result.

    Parameters: `study`; `runs`, with the columns of `study.runs` and new metrics or values.
    Without `tool`, they are compared like a typed table. `better` is `higher`, `lower` or `none`.
    Raises InputError unless `runs` has the baseline and another level.

    >>> import vmperf
    >>> study = vmperf.load("vapus")
    >>> runs = study.runs.drop(columns="tool")
    >>> per_user = runs.assign(metric="rate per user", value=runs["value"] / runs["concurrency"])
    >>> derive_study(study, per_user).compare()["baseline_mean"].round(1).tolist()
    [4.7, 7.5]
    """
    factor = study.layout.factor
    present = set(runs[factor])
    levels = [level for level in study.layout.levels if level in present]
    if len(levels) < 2 or levels[0] != study.layout.levels[0]:
        raise InputError("It needs runs of the baseline and of another level.")
    metrics = tuple(runs["metric"].unique())
    settings = replace(
        study.settings,
        by=(),
        members=None,
        history=None,
        simultaneous=False,
        exclude=(),
        describe=tuple(name for name in study.layout.describe if name in runs),
        order={factor: tuple(levels)},
        metrics=metrics,
        better={},
    ).override({"better": better and dict.fromkeys(metrics, better)})
    measurements = runs.drop(columns=get_schema_columns(runs)).reset_index(drop=True)
    measurements = measurements.rename(columns={"sources": "source"}).assign(repeat=1)
    if "tool" not in measurements:
        measurements["tool"] = "table"
    measurements.attrs = {}
    labels = [name for name in (factor, *study.schema.conditions) if name in runs]
    diagnostics = [
        Diagnostic(
            row["code"],
            "invalid",
            row["message"],
            labels={name: row[name] for name in labels if pd.notna(row.get(name))},
        )
        for row in study.diagnostics.query("severity == 'invalid'").to_dict("records")
    ]
    return Study(settings, MeasurementStore(measurements), {}, diagnostics)
