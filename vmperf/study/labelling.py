"""Put the labels from files' paths on their measurements and diagnostics."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from vmperf.core.diagnostics import Diagnostic
from vmperf.core.grouping import count_distinct, get_first_rows, get_group_ids
from vmperf.core.labels import add_labels
from vmperf.errors import InputError
from vmperf.readers import TOOLS, ReadResult


class Labelling(NamedTuple):
    """The path labels of each source, and the diagnostics that replace the reader's."""

    labels: Mapping[str, Mapping[str, str]]
    diagnostics: list[Diagnostic]


def apply_labelling(result: ReadResult, labelling: Labelling) -> ReadResult:
    """Return `result` with each source's labels on its measurements and its diagnostics."""
    labels, measurements = labelling.labels, result.measurements
    _reject_detail_labels(measurements, labels)
    diagnostics = [each.add_labels(labels.get(each.source, {})) for each in labelling.diagnostics]
    if metrics := {source: each["metric"] for source, each in labels.items() if "metric" in each}:
        measurements, names = _rename_metrics(measurements, metrics)
        known = set(names.values())
        diagnostics = [_rename_diagnostic_metric(x, metrics, names, known) for x in diagnostics]
        labels = {
            source: {name: value for name, value in each.items() if name != "metric"}
            for source, each in labels.items()
        }
    return ReadResult(add_labels(measurements, labels), diagnostics, result.files)


def _reject_detail_labels(
    measurements: pd.DataFrame, labels: Mapping[str, Mapping[str, str]]
) -> None:
    """Raise InputError for a label named as a detail column, since its values would be pooled."""
    for tool in measurements["tool"].unique():
        for name in TOOLS[tool].detail_columns:
            if name in measurements and len({x[name] for x in labels.values() if name in x}) > 1:
                raise InputError(
                    f"{tool} files have their own column '{name}', so a pattern cannot use the "
                    f"label {{{name}}}. Give the label another name."
                )


def get_source_tools(measurements: pd.DataFrame) -> dict[str, str]:
    """Return each source's tool: the first, for a log of several."""
    rows = measurements[["source", "tool"]].take(
        get_first_rows(get_group_ids(measurements, ["source"]))
    )
    return dict(zip(rows["source"], rows["tool"], strict=True))


def unify_case(labels: Iterable[dict[str, str]]) -> list[Diagnostic]:
    """Replace values that differ only in case by their most frequent spelling, in place."""
    labels = list(labels)
    spellings: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for (name, value), count in Counter(item for each in labels for item in each.items()).items():
        spellings[name, value.casefold()][value] = count
    replacements = {
        (name, value): counts.most_common(1)[0][0]
        for (name, _), counts in spellings.items()
        for value, _ in counts.most_common()[1:]
    }
    for each in labels if replacements else ():
        each.update({name: replacements.get((name, x), x) for name, x in each.items()})
    return [
        Diagnostic(
            "label_case",
            "info",
            f"The {name} '{value}' is read as '{replacement}': they differ only in case.",
        )
        for (name, value), replacement in replacements.items()
    ]


def _rename_metrics(
    measurements: pd.DataFrame, metrics: Mapping[str, str]
) -> tuple[pd.DataFrame, dict[tuple[str, str], str]]:
    """Apply `{metric}`. In a file with several metrics, it is a prefix that keeps them apart."""
    ids = get_group_ids(measurements, ["source", "metric"])
    rows = measurements[["source", "tool", "metric"]].take(get_first_rows(ids))
    metric_counts = count_distinct(rows, get_group_ids(rows, ["source"]), ["metric"])
    names = {}
    for (source, tool, metric), count in zip(rows.to_numpy(), metric_counts, strict=True):
        if source in metrics and not TOOLS[tool].is_generic:
            raise InputError(
                f"{source}: {{metric}} cannot rename the metrics of {tool}. Rename the label."
            )
        name = metrics.get(source)
        names[source, metric] = f"{name}_{metric}" if name and count > 1 else name or metric
    return measurements.assign(metric=pd.Categorical(list(names.values())).take(ids)), names


def _rename_diagnostic_metric(
    diagnostic: Diagnostic,
    metrics: Mapping[str, str],
    names: Mapping[tuple[str, str], str],
    known: set[str],
) -> Diagnostic:
    if diagnostic.source not in metrics:
        return diagnostic
    labels = dict(diagnostic.labels)
    name = names.get((diagnostic.source, labels.pop("metric")), metrics[diagnostic.source])
    # Without a metric that exists, the diagnostic applies to all of them.
    return replace(diagnostic, labels=labels | ({"metric": name} if name in known else {}))
