"""Rankings, knees, CPU activity and diagnostics in sentences."""

import pandas as pd

from vmperf.core.diagnostics import BLOCKING_SEVERITIES, EXCLUDED_RUN, FAILED_RUN
from vmperf.core.schema import FrameSchema, read_schema
from vmperf.errors import format_list
from vmperf.formats import numbers
from vmperf.formats.labels import format_condition
from vmperf.formats.numbers import Row, format_count
from vmperf.formats.summaries.changes import format_level, split_rows

_MAX_SENTENCES = 3
_MAX_QUOTED_DIAGNOSTICS = 2
_CPU_TITLES = {
    "busy": "CPU use",
    "hypervisor": "hypervisor time",
    "iowait": "iowait",
    "steal": "steal",
}


def summarize_diagnostics(diagnostics: pd.DataFrame) -> list[str]:
    """Quote the invalid and incomplete findings of `study.diagnostics`, and count the others.

    Returns no sentence if every diagnostic is informational.
    """
    is_failed = diagnostics["code"] == FAILED_RUN
    is_excluded = diagnostics["code"] == EXCLUDED_RUN
    others = diagnostics[~is_failed & ~is_excluded].drop_duplicates(["code", "message"])
    blocking = others[others["severity"].isin(BLOCKING_SEVERITIES)]
    quoted = blocking.sort_values("severity", ascending=False, kind="stable")  # invalid first
    quoted = quoted.drop_duplicates("code").head(_MAX_QUOTED_DIAGNOSTICS)
    sentences = [f"{x['severity'].capitalize()}: {x['message']}" for x in quoted.to_dict("records")]
    counts = {
        "failed run": is_failed.sum(),
        "exclusion": is_excluded.sum(),
        "other invalid or incomplete result": len(blocking) - len(quoted),
        "warning": (others["severity"] == "warning").sum(),
    }
    parts = [format_count(int(count), noun) for noun, count in counts.items() if count]
    return [*sentences, f"See the notes for {', '.join(parts)}."] if parts else sentences


def summarize_ranking(ranking: pd.DataFrame) -> list[str]:
    """Name the best levels of each metric in a result of `analysis.rank_levels`."""
    schema = read_schema(ranking)
    sentences = []
    for rows in split_rows(ranking, ["metric"])[:_MAX_SENTENCES]:
        best = rows[rows["rank"] == rows["rank"].min()].to_dict("records")
        names = format_list((_format_ranked_level(row, schema) for row in best), 3, "; ")
        metric = schema.get_title(best[0]["metric"])
        suffix = "" if len(best) == 1 else " The shared conditions do not separate these."
        sentences.append(f"Best mean {metric} on shared conditions: {names}.{suffix}")
    return sentences


def _format_ranked_level(row: Row, schema: FrameSchema) -> str:
    name, count = format_level(row["level"], schema), row["shared_conditions"]
    if pd.isna(count) or count == 0:
        return name
    change = numbers.format_amount(row["change_percent"])
    wins = f", better in {row['wins']} of their {count} shared conditions" if count > 1 else ""
    return f"{name} ({change} against {schema.get_title(schema.baseline)}{wins})"


def summarize_knees(knees: pd.DataFrame, schema: FrameSchema, load_unit: str) -> list[str]:
    """Describe `study.knees`, with a sentence per load curve. `schema` is `study.schema`."""
    labels = [name for name in schema.conditions if name in knees]
    sentences = []
    for curve in split_rows(knees, labels)[:_MAX_SENTENCES]:
        levels: dict[str, list[str]] = {}
        for row in curve.to_dict("records"):
            load = (
                f"not reached by {row['last_step']:g}"
                if pd.isna(row["knee"])
                else f"at {row['knee']:g}"
            )
            levels.setdefault(load, []).append(format_level(row[schema.factor], schema))
        parts = (f"{load} {load_unit} for {format_list(names)}" for load, names in levels.items())
        condition = format_condition(curve[labels].iloc[0].to_dict(), schema)
        limit = curve["compared_up_to"].iloc[0]
        sentences.append(
            f"The knee{f' ({condition})' if condition else ''} is {', and '.join(parts)}."
            + ("" if pd.isna(limit) else f" Steps up to {limit:g} {load_unit} are compared.")
        )
    return sentences


def summarize_offsets(offsets: pd.DataFrame) -> list[str]:
    """List the changes of a short comparison of one metric, in one sentence."""
    if offsets.empty:
        return []
    schema = read_schema(offsets)
    parts = []
    for row in offsets[offsets["change"].notna()].to_dict("records"):
        condition = format_condition({name: row[name] for name in schema.conditions}, schema)
        change = "invalid" if row["verdict"] == "invalid" else numbers.format_change(row)
        level = format_level(row["level"], schema)
        parts.append(f"{change} for {level}" + (f" ({condition})" if condition else ""))
    metric, baseline = (schema.get_title(offsets[name].iloc[0]) for name in ("metric", "baseline"))
    return (
        [f"Offset of the {metric} against {baseline}: {format_list(parts, 4, '; ')}."]
        if parts
        else []
    )


def summarize_cpu_activity(recordings: pd.DataFrame, hot_cores: pd.DataFrame) -> list[str]:
    """Describe the two frames of `analysis.summarize_recordings`."""
    ranges = []
    for kind, title in _CPU_TITLES.items():
        if f"{kind}_percent" in recordings and (values := recordings[f"{kind}_percent"]).count():
            low, high = f"{values.min():.1f}", f"{values.max():.1f}"
            ranges.append(f"{title} {low if low == high else f'{low} to {high}'}%")
    if not ranges:
        averages = "The total CPU use was not recorded."
    else:
        count = format_count(len(recordings), "recording")
        averages = f"Averaged over time, in {count}: {', '.join(ranges)}."
    return [averages, _summarize_hot_cores(recordings, hot_cores)]


def _summarize_hot_cores(recordings: pd.DataFrame, hot_cores: pd.DataFrame) -> str:
    if not hot_cores.empty:
        cores = (
            f"core {row['core']}{' of ' + row['recording'] if len(recordings) > 1 else ''} "
            f"({row['busy_percent']:.0f}% busy"
            + ("" if row["kind"] in ("busy", "other") else f", mostly {row['kind']} time,")
            + f" while the others average {row['other_cores_percent']:.0f}%)"
            for row in hot_cores.to_dict("records")
        )
        examples = format_list(cores, 3)
        return f"A hot core can limit throughput while the average looks idle: {examples}."
    checked_count = int(recordings["busiest_core_percent"].count())
    if not checked_count:
        return "Single cores were not recorded, so a hot core would not show."
    scope = "" if checked_count == len(recordings) else f" in the {checked_count} with single cores"
    return f"No core is saturated while the others are mostly idle{scope}."
