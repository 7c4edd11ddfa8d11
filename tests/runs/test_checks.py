"""Thresholds, versions and options."""

import pytest

import vmperf
from tests.builders import (
    get_row,
    load_study,
    make_iozone_output,
    make_netperf_output,
    make_sar_output,
)
from tests.runs.support import GUEST_PATTERNS, get_notes, make_guest_files


def test_steal_is_noted_on_what_was_measured_with_it(tmp_path):
    assert get_notes(load_study(tmp_path, make_guest_files(), GUEST_PATTERNS)) == ""
    study = load_study(
        tmp_path,
        make_guest_files() | {"b/2/run1/host.sar": make_sar_output([5, 6], steal=12)},
        GUEST_PATTERNS,
    )
    note = get_row(study.compare(), operation="write").note
    assert "b/2/run1/host.sar: CPU steal averages up to 12.0%" in note


def test_lost_queries_are_noted(tmp_path):
    clean = (vmperf.load("dns").settings.directory / "host/querylog-off/run01.txt").read_text()
    lossy = clean.replace(
        "416755 (100.00%)\n  Queries lost:         0 (0.00%)",
        "408420 (98.00%)\n  Queries lost:         8335 (2.00%)",
    )
    study = load_study(tmp_path, {"a.txt": clean, "b.txt": lossy}, ["{side}.txt"])
    assert study.compare().note.str.contains("b.txt: Up to 2% of queries were lost").all()


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (
            make_iozone_output(5),
            make_iozone_output(6, version="3.471"),
            "iozone version (a: 3.489; b: 3.471)",
        ),
        (make_iozone_output(5), make_iozone_output(6, options="-I"), "iozone options"),
        (make_netperf_output(5), make_netperf_output(6, flags=" : nodelay"), "netperf options"),
    ],
    ids=["version", "iozone options", "netperf options"],
)
def test_different_versions_and_options_are_noted(tmp_path, a, b, message):
    assert message in get_notes(load_study(tmp_path, {"a.txt": a, "b.txt": b}, ["{side}.txt"]))
