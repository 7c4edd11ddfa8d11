"""Runs to a comparison: a row per condition, metric and level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from vmperf.comparison import failures, verdicts
from vmperf.comparison.checks import check_runs
from vmperf.comparison.estimates import (
    INVALID_FLAGS,
    estimate_differences,
    get_side_of_margin,
    get_working_names,
)
from vmperf.comparison.findings import Finding, list_findings
from vmperf.comparison.parts import Parts, describe_hidden_parts, estimate_parts, link_parts
from vmperf.comparison.selection import (
    make_no_overlap_error,
    select_compared_runs,
    select_relevant_diagnostics,
)
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import EXCLUDED_RUN, NOTE_SEPARATOR, Diagnostic, make_notes
from vmperf.core.grouping import join_texts
from vmperf.core.labels import assign_columns, decode_categorical, decode_categoricals
from vmperf.core.matching import make_diagnostics, match_diagnostics
from vmperf.core.schema import COMPARISON_COLUMNS
from vmperf.errors import InputError
from vmperf.runs import Reduction
from vmperf.runs.layout import Layout

_RESERVED_NAMES = {*COMPARISON_COLUMNS, "runs", "times", "gate"}  # tables add the last three
# Their message names the cell, so it is used as it is on the cell's row.
_RUN_CHECK_CODES = ("outlier", "drift", "bimodal")


@dataclass(frozen=True)
class Comparison:
    """The tested `rows` with their working columns, and the diagnostics that bear on them."""

    rows: pd.DataFrame
    layout: Layout
    diagnostics: list[Diagnostic]
    findings: list[Finding]
    parts: list[Parts]

    def to_frame(self) -> pd.DataFrame:
        labels = ["tool"] * (self.rows["tool"].nunique() > 1)
        labels += [*self.layout.conditions, *self.layout.describe]
        frame = self.rows[[*get_working_names(labels), *COMPARISON_COLUMNS]]
        frame = frame.set_axis([*labels, *COMPARISON_COLUMNS], axis=1)
        return decode_categoricals(frame).infer_objects()

    def list_row_diagnostics(self) -> list[Diagnostic]:
        """Return the diagnostics that comparing adds to those of the reduction."""
        diagnostics = [each for each in self.diagnostics if each.code in _RUN_CHECK_CODES]
        labels = failures.get_side_labels(self.rows, self.layout).iloc[len(self.rows) :]
        columns = [*self.layout.cell, "metric"]
        for code, severity, message, rows in self.findings:
            diagnostics += make_diagnostics(labels.take(rows), columns, code, severity, message)
        return diagnostics


def compare_runs(reduction: Reduction, settings: Settings) -> Comparison:
    """Compare every level with the baseline."""
    return compare_with_baselines(reduction, settings, [reduction.layout])


def compare_with_baselines(
    reduction: Reduction, settings: Settings, layouts: Sequence[Layout]
) -> Comparison:
    """Compare the levels of each layout with its first, and correct all rows as one family."""
    layout = reduction.layout
    for name in _RESERVED_NAMES.intersection([*layout.conditions, *layout.describe]):
        raise InputError(
            f"The label '{name}' has the name of a column of the comparison. Rename it."
        )
    runs = select_compared_runs(reduction, settings)
    diagnostics = select_relevant_diagnostics(reduction, runs, settings)
    rows = pd.concat(
        [estimate_differences(runs, layout.row, each, settings) for each in layouts],
        ignore_index=True,
    )
    if settings.exclude:
        sides = failures.get_side_labels(rows, layout)
        is_excluded = reduction.exclusions.select_excluded_cells(sides).reshape(2, -1).any(axis=0)
        rows = rows.take(np.flatnonzero(~is_excluded)).reset_index(drop=True)
    tool = (runs if len(runs) else reduction.results)["tool"].iloc[0]
    rows = failures.add_failed_cells(rows, layout, diagnostics, tool)
    parts = [
        Parts(pd.concat([each.estimates for each in group]), group[0].labels)
        for group in zip(
            *(estimate_parts(reduction.parts, x, settings) for x in layouts), strict=True
        )
    ]
    diagnostics += check_runs(runs, layout, settings) if len(runs) else []
    result = judge_rows(rows, layout, settings, diagnostics, parts) if len(rows) else None
    if result is None or not any(
        result.rows[name].any() for name in ("has_both", "n_failed", "n_baseline_failed")
    ):
        raise make_no_overlap_error(runs, reduction)
    return result


def judge_rows(
    rows: pd.DataFrame,
    layout: Layout,
    settings: Settings,
    diagnostics: list[Diagnostic],
    parts: Sequence[Parts] = (),
    references: pd.DataFrame | None = None,
) -> Comparison:
    """Attach `diagnostics` to the estimates, then add tests, verdicts and notes.

    `references` has, for each row, another estimate that it also depends on.
    """
    sources = [rows] if references is None else [rows, references]
    attached = [each for each in diagnostics if _is_attached(each, layout)]
    sides = [failures.get_side_labels(each, layout) for each in sources if attached]
    matches = match_diagnostics(attached, pd.concat(sides) if sides else rows)
    failed = failures.count_failed_runs(attached, matches, 2 * len(sources) * len(rows))
    n_baseline_failed, n_failed = failed.reshape(len(sources), 2, -1).sum(axis=0)
    matches["row"] %= len(rows)
    is_invalid = np.any([rows[name].to_numpy(bool) for name in INVALID_FLAGS], axis=0)
    invalidates = np.array([each.severity == "invalid" for each in attached], dtype=bool)
    is_invalid[matches["row"][invalidates[matches["diagnostic"]]]] = True
    geometric, arithmetic = (
        get_side_of_margin(rows, settings.margin, name)
        for name in ("difference", "arithmetic_difference")
    )
    rows = assign_columns(
        rows,
        n_baseline_failed=n_baseline_failed,
        n_failed=n_failed,
        is_invalid=is_invalid,
        means_disagree=(geometric * arithmetic < 0) & ~is_invalid,
        error=np.where(is_invalid, np.nan, rows["error"]),
        safe_error=np.where(is_invalid, np.nan, rows["safe_error"]),
    )
    rows = verdicts.add_tests(rows, settings)
    linked = [link_parts(rows, each, layout) for each in parts]
    findings = [
        Finding("hidden_by_pooling", "warning", message, np.array([index]))
        for each in linked
        for index, message in describe_hidden_parts(rows, each, settings).items()
    ]
    if findings:
        rows.loc[[finding.rows[0] for finding in findings], "within_margin"] = False
    rows = verdicts.add_verdicts(rows, settings)
    findings += list_findings(rows, settings)
    rows["note"] = _join_notes(len(rows), attached, matches, findings)
    return Comparison(rows, layout, diagnostics, findings, linked)


def _is_attached(diagnostic: Diagnostic, layout: Layout) -> bool:
    """Other diagnostics are about the whole study, and appear once in its notes."""
    if diagnostic.severity == "invalid" or diagnostic.code == EXCLUDED_RUN:
        return True
    has_labels = any(name in diagnostic.labels for name in layout.cell[1:])
    return diagnostic.severity != "info" and has_labels


def _join_notes(
    row_count: int, diagnostics: list[Diagnostic], matches: pd.DataFrame, findings: list[Finding]
) -> ExtensionArray:
    notes = make_notes(each for each in diagnostics if each.code not in _RUN_CHECK_CODES)
    texts = [notes.get((each.code, each.message), each.message) for each in diagnostics]
    texts += [finding.message for finding in findings]
    rows = [matches["row"].to_numpy(), *(finding.rows for finding in findings)]
    codes = [matches["diagnostic"].to_numpy()]
    codes += [np.full(len(each.rows), i) for i, each in enumerate(findings, len(diagnostics))]
    noted = pd.Series(pd.Categorical(texts).take(np.concatenate(codes)))
    return decode_categorical(join_texts(np.concatenate(rows), noted, NOTE_SEPARATOR, row_count))
