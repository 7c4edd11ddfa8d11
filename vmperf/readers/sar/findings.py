"""What the sar reader reports about the lines of a file."""

from vmperf.core.diagnostics import FAILED_RUN
from vmperf.readers.sampling import MALFORMED_ROW, TRUNCATED_ROW, Finding

__all__ = ["MALFORMED_ROW", "TRUNCATED_ROW"]

LOCALE_HINT = "Run sar with LC_ALL=C S_TIME_FORMAT=ISO."
_UTC_HINT = "Run sar with TZ=UTC."

EMPTY_RECORDING = Finding(FAILED_RUN, "incomplete", "the sar recording has no samples.")
MISSING_HEADER = Finding(
    "missing_header",
    "incomplete",
    "a row without a header above it was left out. Keep the header lines.",
)
MALFORMED_SAMPLE = MALFORMED_ROW._replace(
    message="a sample that is not as sadf writes it was left out."
)
UNKNOWN_TABLE = Finding(
    "unknown_table",
    "warning",
    "a row of a table that is not known as sar's was left out. If it is sar's, run that with "
    "LC_ALL=C, and do not wrap or clip its lines.",
)
CONFLICTING_VALUE = Finding(
    "conflicting_value",
    "warning",
    "a second value for the same item and time was left out. Check for a missing header line, or "
    "a clock that was set back.",
)
OVERLAPPING_RECORDINGS = Finding(
    "overlapping_recordings",
    "warning",
    "two recordings of one host cover the same time with different values, and both count as "
    "runs. If they show the same period of one machine, remove one.",
)
UNDEFINED_VALUE = Finding(
    "undefined_value", "warning", "a value printed as nan or inf was left out."
)
IMPOSSIBLE_SAMPLE = Finding(
    "impossible_value",
    "warning",
    "a sample was left out that has a share of time over 100%, a wrapped counter or a negative "
    "value.",
)
OFFLINE_CPU = Finding("offline_cpu", "info", "a row of zeros, for an offline CPU, was left out.")
MISSING_BANNER = Finding(
    "missing_date",
    "warning",
    "there is no banner line with the date above this table, so its times are dated 1970-01-01. "
    "Keep sar's first line.",
)
CLOCK_SET_BACK = Finding(
    "unknown_interval",
    "warning",
    f"the clock was set back, so the interval of this sample is unknown. {_UTC_HINT}",
)
SKIPPED_HOUR = CLOCK_SET_BACK._replace(
    message="the clock skips an hour, as when daylight saving time starts, so the interval of "
    f"this sample is unknown. {_UTC_HINT}"
)
MISSING_ROWS = CLOCK_SET_BACK._replace(
    message="rows seem to be missing before this sample, so its interval is unknown. It is "
    "weighted like the others."
)
ASSUMED_NEXT_DAY = Finding(
    "assumed_next_day",
    "warning",
    "the time goes back by hours, which was read as a gap until the next day. If another "
    "recording starts here, restore its banner line.",
)
ASSUMED_CPUS = Finding(
    "assumed_cpus",
    "warning",
    "the columns under CPU* were read as all, CPU0, CPU1 and so on, which assumes that -P chose "
    "no others and no CPU was offline. Export with -u as well, or with sadf -j.",
)
UNKNOWN_CPUS = Finding(
    "unknown_cpus",
    "warning",
    "a row of interrupts was left out, since the CPUs of its columns are unknown. "
    "Export with sadf -j.",
)
