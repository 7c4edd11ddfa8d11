"""Helpers for the tests of the sar reader."""

from tests.readers.sampling_support import (
    read_with_codes,
    write_text,
)
from tests.support import SAMPLES

SAR_SAMPLES = SAMPLES / "sar"
KEY = ["section", "item", "metric", "time", "repeat"]
CPU = "CPU %user %nice %system %iowait %steal %idle"


def make_banner(date="2027-01-14", host="vm"):
    return f"Linux 6.1.0 ({host}) \t{date} \t_x86_64_\t(2 CPU)\n"


def make_cpu_table(*clocks, user=10):
    """Return a header at the first time, and a row at each of the others."""
    rows = [f"{clock} all {user}.00 0.00 5.00 2.00 3.00 {90 - user}.00\n" for clock in clocks[1:]]
    return f"\n{clocks[0]} {CPU}\n" + "".join(rows)


def load_sample(name):
    return (SAR_SAMPLES / name).read_text()


def read_text(directory, text, **options):
    """Return the measurements and diagnostic codes of a file with this text."""
    frame, codes = read_with_codes(write_text(directory, text), **options)
    assert not frame[frame.tool == "sar"].duplicated(KEY).any()
    return frame, codes


def select_rows(frame, metric="%idle", item="all", section=None):
    rows = frame[(frame.metric == metric) & (frame["item"] == item)]
    return (rows[rows.section == section] if section else rows).sort_values(["repeat", "time"])


def format_times(rows):
    return list(rows.time.dt.strftime("%Y-%m-%d %H:%M:%S"))


def get_cells(frame):
    """Return each value and its unit, by section, item, metric and time."""
    keys = zip(frame.section, frame["item"], frame.metric, frame.time, strict=True)
    return dict(zip(keys, zip(frame.value, frame.unit, strict=True), strict=True))
