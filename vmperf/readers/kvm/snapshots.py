"""Tables with a row per exit reason: a perf report, or a kvm_stat screen."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from vmperf.readers.sampling import TOTAL_ITEM, SampleTable
from vmperf.readers.source import Source
from vmperf.readers.tool import Metric

METRICS = {
    "exit_rate": Metric("1/s", "lower", headline=True, members="sum"),
    "exits": Metric("count", "lower", headline=True, members="sum"),
    "exit_share": Metric("%", scale="points", members="weighted"),
    "exit_time": Metric("us", "lower", members="weighted"),
    "exit_time_total": Metric("us", "lower", members="sum"),
}
# The reasons that APICv or AVIC add or remove, and others by which the vendor is recognised.
_VENDOR_REASONS = (
    (
        "APIC_ACCESS APIC_WRITE EOI_INDUCED EXTERNAL_INTERRUPT MSR_WRITE TPR_BELOW_THRESHOLD",
        "EPT_MISCONFIG EPT_VIOLATION IO_INSTRUCTION MSR_READ PREEMPTION_TIMER",
    ),
    ("avic_incomplete_ipi avic_unaccelerated_access interrupt msr vintr", "hlt npf"),
)
_IDLE_REASONS = {"HLT", "hlt", "WFx"}
# What the tools, a shell or a loop over runs print between two tables.
_REPEAT_SEPARATOR = re.compile(
    r"(?!```)[\W\d_]*(?:(?:run|iteration|repeat|trial)\b[\W\d_]*(?:of \d+\W*)?)?$"
    r"|.*(?:\bperf\b|kvm_stat|kvm statistics|Analyze events|Lost events|\d\d:\d\d:\d\d)"
    r"|.*(?:Warning:$|Processed \d+ events|Check IO/CPU overload)",
    re.IGNORECASE,
)


@dataclass
class Snapshot:
    """`values` is keyed by reason and metric. `preamble` is the text since the previous table."""

    line: int
    preamble: str
    options: str | None = None
    values: dict[tuple[str, str], float] = field(default_factory=dict)

    def get_reason_counts(self, metric: str = "exits") -> dict[str, float]:
        return {
            reason: value
            for (reason, name), value in self.values.items()
            if name == metric and reason != TOTAL_ITEM
        }


def is_repeat_separator(text: str) -> bool:
    """Return False if `text` has a remark, which may say what differs between two tables."""
    return all(_REPEAT_SEPARATOR.match(line.strip()) for line in text.split("\n"))


def make_snapshot_tables(
    source: Source, snapshots: Iterable[Snapshot], first_repeat: int
) -> list[SampleTable]:
    """Return a table without a time for each distinct snapshot."""
    distinct: dict[object, Snapshot] = {}
    for snapshot in snapshots:
        key = (snapshot.options, frozenset(snapshot.values.items()))
        if distinct.setdefault(key, snapshot) is not snapshot:
            message = "a table that repeats an earlier one counts once."
            source.report("duplicate_table", "info", message, snapshot.line)
    reasons = {reason for each in distinct.values() for reason in each.get_reason_counts()}
    tables = []
    seen_options = set()
    for repeat, snapshot in enumerate(distinct.values(), first_repeat):
        if snapshot.options in seen_options and not is_repeat_separator(snapshot.preamble):
            source.report(
                "tables_not_repeats",
                "invalid",
                "the text between two tables of exits suggests different setups, such as before "
                "and after. Give each table its own file.",
                snapshot.line,
            )
        seen_options.add(snapshot.options)
        _report_caveats(source, snapshot)
        _add_absent_reasons(snapshot, reasons)
        tables.append(_make_table(snapshot, repeat))
    return tables


def _report_caveats(source: Source, snapshot: Snapshot) -> None:
    reasons = {reason for reason, _ in snapshot.values}
    if TOTAL_ITEM not in reasons:
        message = "the table has no total of exits. Give the complete output."
        source.report("missing_total", "incomplete", message, snapshot.line)
    if (TOTAL_ITEM, "exits") in snapshot.values:
        message = "the table has no duration: `exits` compares only equal times or equal work."
        source.report("exits_without_duration", "info", message)
    if any((reason, "exit_time") in snapshot.values for reason in _IDLE_REASONS):
        message = "the time of HLT and WFx exits, also in the total, is mostly idle, not overhead."
        source.report("idle_exit_time", "info", message)


def _add_absent_reasons(snapshot: Snapshot, file_reasons: set[str]) -> None:
    """Both tools omit a reason without exits. It is 0 if the others add up to the total."""
    counts = snapshot.get_reason_counts()
    if not counts or sum(counts.values()) != snapshot.values.get((TOTAL_ITEM, "exits")):
        return
    reasons = set(file_reasons)
    for affected, others in _VENDOR_REASONS:
        if not counts.keys().isdisjoint(f"{affected} {others}".split()):
            reasons.update(affected.split())
    if "APIC_ACCESS" in reasons and "PENDING_INTERRUPT" not in reasons:  # its older name
        reasons.add("INTERRUPT_WINDOW")
    for metric in ("exits", "exit_rate", "exit_share"):
        if snapshot.get_reason_counts(metric):
            for reason in sorted(reasons - counts.keys()):
                snapshot.values[reason, metric] = 0


def _make_table(snapshot: Snapshot, repeat: int) -> SampleTable:
    labels: dict[str, list[str | None]] = {
        "reason": [reason for reason, _ in snapshot.values],
        "metric": [metric for _, metric in snapshot.values],
        "unit": [METRICS[metric].unit for _, metric in snapshot.values],
    }
    if snapshot.options:
        labels["options"] = [snapshot.options] * len(snapshot.values)
    values = np.array([list(snapshot.values.values())], float)
    return SampleTable(
        repeat, np.array(["NaT"], "datetime64[s]"), np.full(1, np.nan), labels, values
    )
