"""A comparison in sentences. They quote significant rows, never an inconclusive extreme."""

from collections.abc import Sequence

import pandas as pd

from vmperf.core.diagnostics import OMITTED_ROWS_NOTE
from vmperf.core.grouping import get_group_ids
from vmperf.core.schema import SIGNIFICANT_VERDICTS, FrameSchema
from vmperf.formats import numbers
from vmperf.formats.labels import (
    format_condition,
    format_metric_name,
    get_metric_columns,
    has_shared_metric_names,
    normalize_frame,
    select_identifying_labels,
)
from vmperf.formats.numbers import Row

_MAX_LOCATED_RANGES = 4  # with more sentences, a range over all conditions omits their names
_MAX_OVERALL_SENTENCES = 4
_UNTESTED_VERDICTS = ("too few runs", "no spread")
_VERDICT_PHRASES = {
    **{verdict: f"significantly {verdict}" for verdict in SIGNIFICANT_VERDICTS},
    "invalid": "invalid",
    "equivalent": "equivalent",
    "inconclusive": "inconclusive",
    "too few runs": "untested (too few runs)",
    "no spread": "untested (no variance)",
    "no baseline": "without a baseline",
    "not measured": "not measured",
}
_FLAG_VALUES = ("on", "off", "yes", "no", "true", "false", "none")


def summarize_changes(
    comparison: pd.DataFrame,
    measure: str = "change",
    overall: pd.DataFrame | None = None,
    max_sentences: int = 6,
) -> list[str]:
    """Describe a comparison, with a sentence per metric and level.

    Parameters: `comparison`; `measure`, `change` or `overhead`; `overall`, a result of
    `Study.compare_overall`, which is quoted where the rows do not all have one decided verdict.
    Beyond `max_sentences`, the levels share a sentence, and then further metrics are only counted.

    >>> import vmperf
    >>> summarize_changes(vmperf.load("vapus").compare())
    ['virtual against physical, throughput: inconclusive in both conditions.']
    """
    if comparison.empty:
        return []
    frame, schema = normalize_frame(comparison)
    frame["verdict"] = get_display_verdicts(frame)
    metric_columns = get_metric_columns(frame)
    groups = split_rows(frame, [*metric_columns, "baseline", "level"])
    if len(groups) > max_sentences:
        groups = split_rows(frame, [*metric_columns, "baseline"])
    omitted: list[pd.DataFrame] = []
    if len(groups) > max_sentences:
        groups.sort(key=lambda rows: not rows["verdict"].isin(SIGNIFICANT_VERDICTS).any())
        groups, omitted = groups[:max_sentences], groups[max_sentences:]
    # Metrics with the same finding share a sentence.
    metrics_by_finding: dict[tuple[str, str], list[str]] = {}
    names_tool = has_shared_metric_names(frame)
    level_order = {level: index for index, level in enumerate(schema.levels)}
    groups.sort(key=lambda rows: not rows["verdict"].isin(SIGNIFICANT_VERDICTS).any())
    groups.sort(key=lambda rows: bool(rows["overhead"].isna().all()))  # rates and times first
    for rows in sorted(groups, key=lambda rows: level_order.get(rows["level"].iloc[0], 0)):
        finding = _describe_verdicts(rows, schema, measure, len(groups) <= _MAX_LOCATED_RANGES)
        is_decided = any(
            rows["verdict"].eq(verdict).all() for verdict in (*SIGNIFICANT_VERDICTS, "equivalent")
        )
        if overall is not None and len(rows) > 1 and not is_decided:
            finding += _quote_overall(rows, overall, measure)
        metrics = metrics_by_finding.setdefault((_format_subject(rows, schema), finding), [])
        metrics.append(format_metric_name(rows.iloc[0].to_dict(), schema, names_tool))
    sentences = [
        f"{subject}, {_join_names(metrics)}: {finding}"
        for (subject, finding), metrics in metrics_by_finding.items()
    ]
    if omitted:
        counts = pd.concat(omitted)["verdict"].value_counts()
        tally = ", ".join(f"{count:,} {_get_phrase(str(x))}" for x, count in counts.items())
        sentences.append(
            f"The rows of {numbers.format_count(len(omitted), 'other metric')}: {tally}."
        )
    return sentences


def summarize_overall(overall: pd.DataFrame, measure: str = "change") -> list[str]:
    """Describe a result of `Study.compare_overall()`, with a sentence per level.

    >>> import vmperf
    >>> summarize_overall(vmperf.load("vapus").compare_overall())
    ['Overall, virtual against physical: throughput -0.78% [-18.09, 20.18], inconclusive.']
    """
    if (judged := select_judged_rows(overall)).empty:
        return []
    frame, schema = normalize_frame(judged)
    names_tool = has_shared_metric_names(frame)
    suffix = " gain" if schema.quantity.endswith("gain") else ""
    sentences = []
    for rows in split_rows(frame, ["level"])[:_MAX_OVERALL_SENTENCES]:
        clauses = (
            f"{format_metric_name(row, schema, names_tool)}{suffix} {_format_result(row, measure)}"
            for row in rows.to_dict("records")
        )
        sentences.append(f"Overall, {_format_subject(rows, schema)}: {'; '.join(clauses)}.")
    return sentences


def select_judged_rows(comparison: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that have a test, or that are invalid."""
    return comparison[comparison["p_value"].notna() | (comparison["verdict"] == "invalid")]


def has_omitted_rows(row: Row) -> bool:
    """Return True for an overall row that omits some of the rows that it pools."""
    return OMITTED_ROWS_NOTE in str(row.get("note"))


def get_display_verdicts(comparison: pd.DataFrame) -> pd.Series:
    """Return the verdicts, with `not measured` where it is the level that has no runs."""
    is_absent = (comparison["verdict"] == "no baseline") & (comparison["n"] == 0)
    return comparison["verdict"].mask(is_absent, "not measured")


def split_rows(frame: pd.DataFrame, columns: Sequence[str]) -> list[pd.DataFrame]:
    return [part for _, part in frame.groupby(get_group_ids(frame, columns))]


def format_level(level: object, schema: FrameSchema) -> str:
    """Return a level's title, after the factor's if it is only a number or a flag."""
    title = schema.get_title(level)
    is_ambiguous = title.casefold() in _FLAG_VALUES or title.replace(".", "").isdecimal()
    return f"{schema.get_title(schema.factor)} {title}" if is_ambiguous else title


def format_estimate(row: Row, measure: str) -> str:
    """Return the row's overhead or change with its interval. Without an overhead, the change."""
    if measure == "overhead" and pd.notna(row["overhead"]):
        return numbers.format_overhead(row)
    return numbers.format_change(row)


def _join_names(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _get_phrase(verdict: str) -> str:
    return _VERDICT_PHRASES.get(verdict, verdict)


def _format_result(row: Row, measure: str) -> str:
    if row["verdict"] == "invalid":
        return "invalid"
    return f"{_format_scoped_estimate(row, measure)}, {_get_phrase(row['verdict'])}"


def _format_scoped_estimate(row: Row, measure: str) -> str:
    scope = " without the conditions that lack a run" * has_omitted_rows(row)
    return format_estimate(row, measure) + scope


def _format_subject(rows: pd.DataFrame, schema: FrameSchema) -> str:
    level, baseline = rows["level"].iloc[0], rows["baseline"].iloc[0]
    count = rows["level"].nunique()
    if count > 1:
        return f"{count} levels against {format_level(baseline, schema)}"
    pair = f"{schema.get_title(level)} against {schema.get_title(baseline)}"
    is_ambiguous = any(format_level(x, schema) != schema.get_title(x) for x in (level, baseline))
    return f"{schema.get_title(schema.factor)} {pair}" if is_ambiguous else pair


def _describe_verdicts(
    rows: pd.DataFrame, schema: FrameSchema, measure: str, names_conditions: bool
) -> str:
    varying = select_identifying_labels(rows.to_dict("records"), [*schema.conditions, "level"])
    noun = "conditions" if rows["level"].nunique() == 1 else "rows"
    is_tested = rows["p_value"].notna().any()
    if rows["overhead"].isna().all():
        measure = "change"
    clauses: list[str] = []
    present = set(rows["verdict"])
    for verdict in (
        x for x in dict.fromkeys([*_VERDICT_PHRASES, *rows["verdict"]]) if x in present
    ):
        part = rows[rows["verdict"] == verdict]
        clause = _get_phrase(verdict)
        if verdict == "equivalent":
            clause += f" within ±{numbers.format_margin(schema.margin, part['change_unit'])}"
        if len(part) == len(rows) > 1:
            clause += f" in both {noun}" if len(rows) == 2 else f" in all {len(rows):,} {noun}"
        elif len(rows) > 1:
            clause += f" in {len(part):,}" + ("" if clauses else f" of {len(rows):,} {noun}")
        is_significant = verdict in SIGNIFICANT_VERDICTS
        is_negligible = is_significant and part["within_margin"].all()
        if is_negligible:
            clause += f" but within ±{numbers.format_margin(schema.margin, part['change_unit'])}"
        if (is_significant and not is_negligible) or (len(rows) == 1 and verdict != "invalid"):
            is_located = names_conditions or len(part) < len(rows)
            clause += _format_extent(part, schema, measure, varying if is_located else [])
        elif verdict in _UNTESTED_VERDICTS and not is_tested and part[measure].notna().any():
            unit = "%" if measure == "overhead" else part["change_unit"].iloc[0]
            median = numbers.format_amount(part[measure].median(), unit)
            clause += f", median {_get_measure_name(measure, schema)} {median}"
        clauses.append(clause)
    return f"{'; '.join(clauses)}."


def _get_measure_name(measure: str, schema: FrameSchema) -> str:
    return "overhead" if measure == "overhead" else schema.quantity.removeprefix("overall ")


def _format_extent(rows: pd.DataFrame, schema: FrameSchema, measure: str, labels: list[str]) -> str:
    rows = rows[rows[measure].notna()]
    if rows.empty:
        return ""

    def format_row(row: Row) -> str:
        level = [format_level(row["level"], schema)] if "level" in labels else []
        condition = format_condition({x: row[x] for x in labels if x != "level"}, schema)
        location = ", ".join(filter(None, [*level, condition]))
        return _format_scoped_estimate(row, measure) + (f" ({location})" if location else "")

    low, high = rows.sort_values(measure, kind="stable").take([0, -1]).to_dict("records")
    name = _get_measure_name(measure, schema)
    if len(rows) == 1:
        return f", {name} {format_row(low)}"
    return f", {name} from {format_row(low)} to {format_row(high)}"


def _quote_overall(rows: pd.DataFrame, overall: pd.DataFrame, measure: str) -> str:
    keys = [name for name in (*get_metric_columns(rows), "level") if name in overall]
    matches = select_judged_rows(overall).merge(rows[keys].drop_duplicates(), on=keys)
    if len(matches) != 1 or rows["level"].nunique() > 1:
        return ""
    row = matches.iloc[0].to_dict()
    name = measure if pd.notna(row[measure]) else "change"
    return f" Overall {name}: {_format_result(row, measure)}."
