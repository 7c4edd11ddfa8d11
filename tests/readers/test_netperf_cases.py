"""Every row of netperf's cases.csv. A row that is not in the tables here fails."""

import re

import pytest
from scipy import stats

from tests.readers.logs import get_error_message, load_cases, parse_numbers, select_values
from tests.support import read_with_warnings

RATE = "transaction_rate"
ALL_VALUES = slice(None)


def make_value_check(metric, index=0, **labels):
    """The case's first number is this metric's value; with a slice, its first numbers are."""

    def check(frame, expected, **_):
        actual = select_values(frame, metric=metric, **labels)[index]
        actual = actual if isinstance(actual, list) else [actual]
        assert (
            actual
            and actual == parse_numbers(expected)[: max(len(actual), expected.count(" / ") + 1)]
        )

    return check


def make_pair_check(*metrics):
    def check(frame, expected, **_):
        first = [select_values(frame, metric=metric)[:1] for metric in metrics]
        assert sum(first, []) == parse_numbers(expected)
        assert (first[-1] == []) == expected.endswith("no value")

    return check


def make_rounded_check(metric, index, expected_index, digits):
    def check(frame, expected, **_):
        assert (
            round(select_values(frame, metric=metric)[index], digits)
            == parse_numbers(expected)[expected_index]
        )

    return check


def make_absence_check(metric):
    def check(frame, expected, **_):
        assert expected == "no value" and select_values(frame, metric=metric) == []

    return check


def check_not_read(frame, expected, **_):
    """No metric has this value, and it must not appear under another."""
    assert not set(parse_numbers(expected)) & set(frame["value"])


def check_tag(frame, **_):
    """The tag is not read, and its comma must not shift the columns."""
    assert frame["value"].tolist() == [6819.44, 19.17]


def check_run_count(frame, expected, **_):
    assert frame["metric"].isin([RATE, "throughput"]).sum() == int(expected)


def check_sizes(frame, expected, **_):
    assert frame[["request_bytes", "response_bytes"]].iloc[0].tolist() == parse_numbers(expected)


def check_test_name(frame, expected, **_):
    assert set(frame["test"]) == {expected}


def check_count_and_mean(frame, expected, **_):
    rates = select_values(frame, metric=RATE, test="TCP_RR")
    assert [len(rates), sum(rates) / len(rates)] == pytest.approx(parse_numbers(expected), abs=1e-3)


def check_against_native(frame, expected, path, **_):
    native = select_values(
        read_with_warnings(path.with_name("team5_native_rr.txt"))[0], metric=RATE, test="TCP_RR"
    )
    docker = select_values(frame, metric=RATE, test="TCP_RR")
    welch = stats.ttest_ind(native, docker, equal_var=False).statistic
    actual = [sum(docker) / len(docker), 100 - 100 * sum(docker) / sum(native), welch]
    assert actual == pytest.approx(parse_numbers(expected)[:3], abs=1e-3)


def check_count_and_sum(frame, expected, **_):
    rates = select_values(frame, metric="throughput")
    assert [len(rates), round(sum(rates), 2)] == parse_numbers(expected)


def check_both_sums(frame, expected, **_):
    sums = [
        sum(select_values(frame, metric=metric)) for metric in ("send_throughput", "throughput")
    ]
    assert [round(each, 1) for each in sums] == parse_numbers(expected)


def check_interval_width(warnings, expected, path, **_):
    """The warning gives the line that has the width."""
    (warning,) = warnings
    line = int(re.search(r", line (\d+): .*confidence", warning)[1])
    assert expected.replace(" ", "") in path.read_text().splitlines()[line - 1]


def check_run_status(frame, warnings, **_):
    assert frame["repeat"].max() == 2
    assert len(warnings) == 1 and "establish control" in warnings[0]


BY_CHECK = {
    "rate": make_value_check(RATE),
    "rates": make_value_check(RATE, ALL_VALUES),
    "throughput": make_value_check("throughput"),
    "first throughput": make_value_check("throughput"),
    "first TCP_STREAM throughput": make_value_check("throughput", test="TCP_STREAM"),
    "first TCP_RR rate": make_value_check(RATE, test="TCP_RR"),
    "TCP_RR rate": make_value_check(RATE, test="TCP_RR"),
    "UDP_RR rate": make_value_check(RATE, test="UDP_RR"),
    "last UDP_RR rate": make_value_check(RATE, -1, test="UDP_RR"),
    "first TCP_RR mean latency": make_value_check("latency", test="TCP_RR"),
    "TCP_RR mean latency": make_value_check("latency", test="TCP_RR"),
    "99th percentile latency": make_value_check("latency_p99"),
    "native, TCP_RR runs 1 / 2 (first section)": make_value_check(RATE, slice(0, 2), test="TCP_RR"),
    "KVM vhost, TCP_RR runs 1 / 2 (second section)": make_value_check(
        RATE, slice(2, 4), test="TCP_RR"
    ),
    "throughput, message 1000 bytes": make_value_check(
        "throughput", ALL_VALUES, message_bytes=1000
    ),
    "throughput, message 30 bytes": make_value_check("throughput", ALL_VALUES, message_bytes=30),
    "first IPv6 run, throughput": make_value_check(RATE, 5),
    "received throughput (the result)": make_value_check("throughput"),
    "sent throughput": make_value_check("send_throughput"),
    "first run, throughput / 99th percentile": make_pair_check(RATE, "latency_p99"),
    "first result, sent / received": make_pair_check("send_throughput", "throughput"),
    "local / remote CPU": make_pair_check("cpu_local", "cpu_remote"),
    "50th / 99th percentile latency": make_pair_check("latency_p50", "latency_p99"),
    "round-trip latency": make_rounded_check("round_trip", 0, 0, 3),
    "run 1": make_rounded_check("throughput", 0, 1, 2),
    "run 2": make_rounded_check("throughput", 1, 1, 2),
    "run 6": make_rounded_check("throughput", 5, 1, 0),
    "local CPU": make_absence_check("cpu_local"),
    "transaction rate": make_absence_check(RATE),
    "elapsed": check_not_read,
    "messages sent / received": check_not_read,
    "TCP_RR maximum latency (the first number)": check_not_read,
    "tag": check_tag,
    "number of runs": check_run_count,
    "request / response size": check_sizes,
    "test type": check_test_name,
    "TCP_RR count and mean (computed)": check_count_and_mean,
    "TCP_RR against team5_native_rr.txt (computed)": check_against_native,
    "count and sum (computed)": check_count_and_sum,
    "sums, sent / received (computed)": check_both_sums,
    "throughput interval width": check_interval_width,
    "run status": check_run_status,
}
# Every case of these files is an error with this text.
EXPECTED_ERRORS = {
    "v0_rate_then_service_demand.txt": "without -P 0 and -v 0",
    "P0_brand.txt": "without -P 0",
    "P0_csv_no_header.txt": "unknown format",
    "failed_establish_control.txt": "establish control",
}


@pytest.mark.parametrize(("path", "check", "expected"), load_cases("netperf"))
def test_case(path, check, expected):
    if path.name in EXPECTED_ERRORS:
        assert EXPECTED_ERRORS[path.name] in get_error_message(path)
        return
    frame, warnings = read_with_warnings(path)
    BY_CHECK[check](frame=frame, warnings=warnings, expected=expected, path=path)
