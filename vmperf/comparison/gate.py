"""Is every overhead under a limit? The gate fails closed: passing and failing need evidence."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from vmperf.comparison import Comparison, statistics
from vmperf.comparison.estimates import (
    compute_adjusted_p,
    get_cost_signs,
    get_working_names,
    get_worse_signs,
)
from vmperf.comparison.failures import get_side_labels
from vmperf.config.settings import Settings
from vmperf.core.diagnostics import BLOCKING_SEVERITIES, summarize_diagnostics
from vmperf.core.labels import format_labels
from vmperf.core.matching import match_diagnostics
from vmperf.errors import InputError

PASSED, EXCEEDED, UNDECIDED = 0, 1, 3
EXCLUDE_HINT = (
    "Repeat what is missing, or list it with a reason under `exclude` in a study file. "
    "--where restricts the gate to other conditions."
)


@dataclass(frozen=True)
class Decision:
    """The exit status for `limit`, a sentence, and the reasons.

    `outcomes` has `pass`, `fail`, `undecided` or '' for each row of the comparison.
    """

    status: int
    summary: str
    reasons: list[str]
    limit: float
    outcomes: list[str] = field(repr=False)


def validate_limit(limit: float) -> None:
    if not -100 < limit < np.inf:
        raise InputError(f"The overhead limit must be a percentage above -100, not {limit:g}.")


def evaluate_gate(comparison: Comparison, settings: Settings, limit: float) -> Decision:
    validate_limit(limit)
    rows = comparison.rows
    signs = get_cost_signs(rows)
    t = statistics.compute_critical_t(1 - settings.confidence, rows["safe_df"].to_numpy())
    with np.errstate(over="ignore"):
        upper = 100 * np.expm1(signs * rows["difference"].to_numpy() + t * rows["safe_error"])
    overhead = rows["overhead"].to_numpy()
    is_gated = ~np.isnan(signs)

    def describe_overhead(index: int) -> str:
        return f"overhead {overhead[index]:+.2f}%, upper bound {upper[index]:+.2f}%"

    failed: dict[int, list[str]] = defaultdict(list)
    undecided: dict[int, list[str]] = defaultdict(list)
    is_over = _select_exceeding(rows, settings, limit) & ~rows["means_disagree"].to_numpy()
    for index in np.flatnonzero(is_over).tolist():
        failed[index].append(describe_overhead(index))
    for index in np.flatnonzero(upper >= limit).tolist():
        undecided[index].append(describe_overhead(index))
    _gate_parts(comparison, settings, limit, failed, undecided)
    for finding in comparison.findings:
        if finding.severity in BLOCKING_SEVERITIES or finding.code == "means_disagree":
            for index in finding.rows:
                undecided[index].append(finding.message)
    for index in np.flatnonzero(rows["is_invalid"] | (is_gated & upper.isna())).tolist():
        undecided.setdefault(index, [rows["verdict"].iloc[index]])
    for index in np.flatnonzero(_select_worse_without_overhead(rows, settings.margin)).tolist():
        undecided[index].append(
            f"changes from {rows['baseline_mean'].iloc[index]:.4g} to "
            f"{rows['mean'].iloc[index]:.4g}, which is worse but has no overhead. To accept that, "
            "set `better` (--better METRIC=none)."
        )
    blocking = [each for each in comparison.diagnostics if each.severity in BLOCKING_SEVERITIES]
    matches = match_diagnostics(blocking, get_side_labels(rows, comparison.layout))
    outcomes = np.where(is_gated, "pass", "").astype(object)
    affected = matches["row"].to_numpy() % len(rows)
    outcomes[[*undecided, *affected[is_gated[affected]]]] = "undecided"
    outcomes[list(failed)] = "fail"

    def decide(status: int, summary: str, reasons: list[str]) -> Decision:
        return Decision(status, summary, reasons, limit, outcomes.tolist())

    if failed:
        return decide(EXCEEDED, f"Overhead exceeds {limit:g}%.", _name_rows(comparison, failed))
    # An invalid diagnostic without a row is about values that are not compared.
    matched = set(matches["diagnostic"])
    blocking = [x for i, x in enumerate(blocking) if x.severity == "incomplete" or i in matched]
    reasons = [*summarize_diagnostics(blocking), *_name_rows(comparison, undecided)]
    if not reasons and not is_gated.any():
        reasons.append("No row has an overhead, which takes a rate or a time with a direction.")
    if reasons:
        reasons += [EXCLUDE_HINT] * bool(blocking or not rows["has_both"].all())
        summary = f"The runs cannot tell whether overhead is under {limit:g}%."
        return decide(UNDECIDED, summary, reasons)
    closest = int(np.nanargmax(upper))
    return decide(
        PASSED,
        f"Overhead is under {limit:g}% in every row. The closest:",
        _name_rows(comparison, {closest: [describe_overhead(closest)]}),
    )


def _select_exceeding(estimates: pd.DataFrame, settings: Settings, limit: float) -> np.ndarray:
    cost = get_cost_signs(estimates) * estimates["difference"].to_numpy()
    t = (cost - np.log1p(limit / 100)) / estimates["safe_error"].to_numpy()
    return compute_adjusted_p(estimates, t, 1, settings.correction) < 1 - settings.confidence


def _gate_parts(
    comparison: Comparison,
    settings: Settings,
    limit: float,
    failed: dict[int, list[str]],
    undecided: dict[int, list[str]],
) -> None:
    """A pooled size fails its row if it is shown to exceed the limit, and blocks it if it may."""
    for parts in comparison.parts:
        estimates = parts.estimates
        row = estimates["row"].to_numpy()
        overhead = 100 * np.expm1(get_cost_signs(estimates) * estimates["difference"].to_numpy())
        is_valid = ~comparison.rows["is_invalid"].to_numpy()[row]
        is_over = _select_exceeding(estimates, settings, limit)
        for reasons, mask in ((failed, is_over & is_valid), (undecided, overhead >= limit)):
            for index, value, name in zip(
                row[mask], overhead[mask], parts.format_names(mask), strict=True
            ):
                reasons[index].append(f"overhead {value:+.2f}% at {name}")


def _select_worse_without_overhead(rows: pd.DataFrame, margin: float) -> np.ndarray:
    """Such as an error count: worse by test, or by an estimate that is large or has no test."""
    loss = get_worse_signs(rows) * rows["difference"]
    baseline = rows["baseline_mean"].abs()
    # Counts have no margin. Their noise is rarely as large as the baseline's count, plus one.
    count_tolerance = np.where(
        rows["better"] == "higher", baseline * margin / 100, baseline + (baseline > 0)
    )
    tolerance = np.where(rows["scale"] == "points", margin, count_tolerance)
    is_shown = (rows["verdict"] == "worse") | rows["error"].isna() | (loss > tolerance)
    return ((loss > 0) & is_shown & (rows["scale"] != "ratio")).to_numpy()


def _name_rows(comparison: Comparison, reasons: dict[int, list[str]]) -> list[str]:
    conditions = comparison.layout.conditions
    indexes = sorted(reasons)
    columns = ["level", "metric", *get_working_names(conditions)]
    lines = []
    records = comparison.rows[columns].take(indexes).to_numpy(dtype=object)
    for index, (level, metric, *values) in zip(indexes, records, strict=True):
        labels = format_labels(dict(zip(conditions, values, strict=True)))
        name = ", ".join(filter(None, [str(level), labels, metric]))
        lines.append(f"{name}: {'; '.join(reasons[index])}")
    return lines
