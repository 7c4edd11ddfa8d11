"""The metrics of a netperf result, converted to vmperf's units and checked for plausibility."""

import math

from vmperf.core.diagnostics import FAILED_RUN, Severity
from vmperf.readers.netperf.banner import Banner
from vmperf.readers.netperf.selected import Fields
from vmperf.readers.netperf.workload import BITS_PER_UNIT, SERIAL_KINDS, TRANSACTIONS, Workload
from vmperf.readers.tool import Metric

_MEAN_TIME = Metric("us", "lower", members="weighted")
_PERCENTILE = Metric("us", "lower", members="max")
_CPU = Metric("%", scale="points", members="mean")
METRICS = {
    "throughput": Metric("Mbit/s", "higher", headline=True, members="sum"),
    "send_throughput": Metric("Mbit/s", "higher", members="sum"),
    "transaction_rate": Metric("1/s", "higher", headline=True, members="sum"),
    "round_trip": _MEAN_TIME,
    "latency": _MEAN_TIME,
    "latency_p50": _PERCENTILE,
    "latency_p90": _PERCENTILE,
    "latency_p99": _PERCENTILE._replace(headline=True),
    "cpu_local": _CPU,
    "cpu_remote": _CPU,
    "service_demand_local": _MEAN_TIME,
    "service_demand_remote": _MEAN_TIME,
}

_METRIC_BY_SELECTOR = {
    "MEAN_LATENCY": "latency",
    "P50_LATENCY": "latency_p50",
    "P90_LATENCY": "latency_p90",
    "P99_LATENCY": "latency_p99",
    "LOCAL_CPU_UTIL": "cpu_local",
    "REMOTE_CPU_UTIL": "cpu_remote",
    "LOCAL_SD": "service_demand_local",
    "REMOTE_SD": "service_demand_remote",
}
_ADD_UNITS = "Add THROUGHPUT_UNITS to the output selectors."
_REFUSED_UNITS = {
    "10^0bits/s": "a throughput from -f b is left out: netperf 2.7.0 prints bytes per second "
    "there, and calls them bits. Use -f m.",
    "Usec/s": "a result of -f u is left out: netperf 2.7.0 prints the time per byte there, not "
    "per transaction. Run netperf without -f.",
}
_LOW_PRECISION_THRESHOLD = 0.5  # below this, two decimals are out by more than 1%
# Far beyond one connection, and far below what a wrapped counter gives.
_MAX_MEGABITS_PER_SECOND = 1e7
_MAX_TRANSACTIONS_PER_SECOND = 1e9
_MAX_LATENCY_MICROSECONDS = 2**31 - 1
_MAX_CPU_PERCENT = 100.5
_MIN_ELAPSED_FRACTION = 0.9  # of the duration requested with -l


class FailedRunError(Exception):
    """The result has no measurement, or an impossible one. The argument is the message."""


def _make_impossible_error(cause: str) -> FailedRunError:
    return FailedRunError(f"an impossible netperf result is left out: {cause}.")


class ResultConverter:
    """Converts one result. `findings` has the code, severity, message and metric of diagnostics."""

    __slots__ = ("banner", "workload", "fields", "unit", "values", "findings")

    def __init__(self, banner: Banner, workload: Workload, fields: Fields) -> None:
        self.banner, self.workload, self.fields, self.unit = banner, workload, fields, workload.unit
        self.values: dict[str, float] = {}
        self.findings: list[tuple[str, Severity, str, str | None]] = []

    def convert_values(self) -> dict[str, float]:
        """Return the values by metric. Raises FailedRunError."""
        fields, workload = self.fields, self.workload
        elapsed = self.parse_number("ELAPSED_TIME")
        if elapsed == 0:
            raise _make_impossible_error("its elapsed time is 0.00 s")
        if elapsed and elapsed < _MIN_ELAPSED_FRACTION * (workload.duration_seconds or 0):
            raise FailedRunError(
                "a netperf run ended before the time set with -l, so it is left out."
            )
        if workload.is_stream:
            self.convert_stream_rates()
        else:
            self.convert_transaction_rates()
        if not fields.keys().isdisjoint(_METRIC_BY_SELECTOR):
            self.convert_other_selectors()
        if "truncated" in fields:
            selector = fields["truncated"]
            message = f"a netperf result is cut off within its line, so {selector} is left out."
            self.findings = [x for x in self.findings if x[1] != "incomplete"]
            self.findings.append(
                (FAILED_RUN, "incomplete", message, _METRIC_BY_SELECTOR.get(selector))
            )
        if not self.values:
            raise FailedRunError(
                self.findings[0][2]
                if self.findings
                else "a netperf result has no measurement that vmperf reads. "
                "Add THROUGHPUT,THROUGHPUT_UNITS to the output selectors."
            )
        if workload.label_values[0] is None:
            message = (
                "the output does not name this netperf test, so `test` is empty. Keep the banner, "
                "or add PROTOCOL,DIRECTION to the output selectors."
            )
            self.findings.append(("unnamed_test", "warning", message, None))
        return self.values

    def parse_number(self, selector: str) -> float | None:
        """Return None if the value is absent or not measured, which netperf prints as -1 or nan."""
        text = self.fields.get(selector)
        if text is None:
            return None
        try:
            value = float(text)
        except ValueError:
            raise _make_impossible_error(f"{selector} is not a number") from None
        if 0 <= value < math.inf:
            return value
        if value == -1 or not math.isfinite(value):
            return None
        raise _make_impossible_error(f"{selector} is negative")

    def parse_rate(self, selector: str) -> float | None:
        if selector not in self.fields:
            return None
        if value := self.parse_number(selector):
            return value
        raise FailedRunError(
            "a netperf result with a rate of 0 or none is left out: the run failed, or the unit "
            "chosen with -f is too large."
        )

    def parse_latency(self, selector: str) -> float | None:
        latency = self.parse_number(selector)
        elapsed = self.parse_number("ELAPSED_TIME")
        # The elapsed time is rounded to 0.01 s.
        if latency and latency >= (
            1e6 * (elapsed + 0.01) if elapsed else _MAX_LATENCY_MICROSECONDS
        ):
            raise _make_impossible_error(f"{selector} is longer than the run")
        return latency

    def report_last_iteration(self, metric: str) -> None:
        """netperf averages only THROUGHPUT, CPU use and service demand over the iterations."""
        if self.banner.is_averaged:
            message = (
                f"netperf's {metric} is that of one iteration, the last of -i, and not their mean. "
                "Use separate runs instead of -i."
            )
            self.findings.append(("last_iteration", "warning", message, metric))

    def convert_transaction_rates(self) -> None:
        workload, values = self.workload, self.values
        throughput = self.parse_rate("THROUGHPUT")
        rate = self.parse_rate("TRANSACTION_RATE")
        if throughput and self.unit is None and rate is None:
            self.assume_transactions(throughput)
        is_mean = bool(throughput) and self.unit == TRANSACTIONS
        if is_mean:
            rate = throughput
        elif throughput and not (rate and abs(throughput - rate) < 0.01):
            self.add_bit_rate("throughput", throughput)
        if rate:
            if rate > _MAX_TRANSACTIONS_PER_SECOND:
                raise _make_impossible_error("its rate is that of a wrapped counter")
            if rate < 1 and workload.kind in SERIAL_KINDS:
                raise FailedRunError(
                    "a netperf result of less than one connection per second is left out: with -f, "
                    "netperf prints a bit rate under this heading. Run it without -f."
                )
            values["transaction_rate"] = rate
            if not is_mean:
                self.report_last_iteration("transaction_rate")
        # The rate of a paced test includes the waits between transactions.
        if rate and workload.burst is not None and not self.banner.may_be_paced:
            values["round_trip"] = (workload.burst + 1) * 1e6 / rate
        elif round_trip := self.parse_latency("RT_LATENCY"):
            values["round_trip"] = round_trip
            self.report_last_iteration("round_trip")

    def assume_transactions(self, rate: float) -> None:
        """Take the default unit of a request/response test, unless the latency contradicts it.

        Not for -k output, in which the line with the unit may have been cut off.
        """
        if not self.workload.kind or "keys" in self.fields:
            return
        latency = self.parse_latency("MEAN_LATENCY") or self.parse_latency("RT_LATENCY")
        if latency and not 0.5 < rate * latency / 1e6 / ((self.workload.burst or 0) + 1) < 2:
            return
        self.unit = TRANSACTIONS
        message = (
            "Throughput has no unit, and is read as transactions per second, as netperf prints it "
            f"for this test unless -f is given. {_ADD_UNITS}"
        )
        self.findings.append(("assumed_unit", "warning", message, None))

    def convert_stream_rates(self) -> None:
        kind = self.workload.kind
        sender, receiver = ("REMOTE", "LOCAL") if kind == "MAERTS" else ("LOCAL", "REMOTE")
        # The reverse direction of a stream is 0, which is no failure if the direction is unknown.
        parse_side = self.parse_rate if kind else self.parse_number
        throughput = self.parse_rate("THROUGHPUT")
        received = throughput or parse_side(f"{receiver}_RECV_THROUGHPUT")
        sent = parse_side(f"{sender}_SEND_THROUGHPUT")
        if "no control" in self.banner.options and self.banner.protocol == "UDP":
            # Without a control connection, netperf counts all that was sent as received.
            received, sent = None, sent or received
        if received and sent and received > 2 * sent and not self.banner.is_averaged:
            raise _make_impossible_error("it received far more than was sent")
        if received:
            self.add_bit_rate("throughput", received)
            # UDP_STREAM's classic table prints the receiver's own rate, not THROUGHPUT.
            if not throughput or self.fields.get("shape") == "datagram":
                self.report_last_iteration("throughput")
        if sent:
            self.add_bit_rate("send_throughput", sent)
            self.report_last_iteration("send_throughput")

    def add_bit_rate(self, metric: str, value: float) -> None:
        bits = BITS_PER_UNIT.get(self.unit or "")
        if bits is None:
            message = _REFUSED_UNITS.get(self.unit or "") or (
                f"a netperf throughput without a known unit is left out. {_ADD_UNITS}"
            )
            self.findings.append(("unknown_unit", "incomplete", message, None))
            return
        self.values[metric] = value if bits == 10**6 else value * bits / 1e6
        if self.values[metric] > _MAX_MEGABITS_PER_SECOND:
            raise _make_impossible_error("its rate is that of a wrapped counter")
        if value < _LOW_PRECISION_THRESHOLD:
            message = "netperf printed too few digits. Choose a smaller unit with -f."
            self.findings.append(("low_precision", "warning", message, metric))

    def convert_other_selectors(self) -> None:
        is_stream = self.workload.is_stream
        for selector, metric in _METRIC_BY_SELECTOR.items():
            is_latency = selector.endswith("_LATENCY")
            value = self.parse_latency(selector) if is_latency else self.parse_number(selector)
            if value is not None and selector.endswith("_SD") and not is_stream:
                value = self.convert_service_demand(value)
            if value is None:
                continue
            if selector.endswith("_UTIL") and value > _MAX_CPU_PERCENT:
                raise _make_impossible_error(f"{selector} is over 100%")
            self.values[metric] = value
            if is_latency and is_stream:
                message = (
                    "in a stream test, netperf's latency is the time in one send or receive call, "
                    "not a round trip. Use TCP_RR for that."
                )
                self.findings.append(("stream_latency", "info", message, metric))

    def convert_service_demand(self, demand: float) -> float | None:
        """Return it per transaction. With -f, a request/response test prints it per KiB."""
        unit = self.fields.get("SD_UNITS") or self.unit
        if unit in ("usec/Tran", TRANSACTIONS):
            return demand
        if unit and self.workload.transaction_bytes is not None:
            return demand * self.workload.transaction_bytes / 1024
        message = (
            "a service demand that may not be per transaction is left out. "
            "Add SD_UNITS,REQUEST_SIZE,RESPONSE_SIZE to the output selectors."
        )
        self.findings.append(("unknown_service_demand_unit", "warning", message, None))
        return None
