"""Units as users write them: their spelling, direction, valid range and conversion."""

import math
import re
from fractions import Fraction
from functools import lru_cache

from vmperf.core.metrics import Metric

_TIME_SPELLINGS = {
    "ns": "nsec nano nanosec nanosecond",
    "us": "usec µs μs µsec μsec micro microsec microsecond",
    "ms": "msec milli millisec millisecond",
    "s": "sec second",
    "min": "min minute",
    "h": "hr hour",
    "day": "day",
}
_TIME_UNITS = {
    spelling: unit
    for unit, others in _TIME_SPELLINGS.items()
    for spelling in (unit, *others.split(), *(f"{other}s" for other in others.split()))
}
_SPELLINGS = _TIME_UNITS | {"percent": "%", "pct": "%", "iops": "IOPS"}
_SPELLINGS |= {unit: unit for unit in ("qps", "rps", "tps", "pps", "fps", "ops/s", "req/s")}
_SPELLINGS |= {x.lower(): x for x in ("kbit/s", "Mbit/s", "Gbit/s", "KiB/s", "MiB/s", "GiB/s")}
_LOWER_CASE_BIT_RATES = {"mbps": "Mbps", "gbps": "Gbps"}

_SECONDS = {
    **{"ns": Fraction(1, 10**9), "us": Fraction(1, 10**6), "ms": Fraction(1, 10**3)},
    **{"s": Fraction(1), "min": Fraction(60), "h": Fraction(3600), "day": Fraction(86400)},
}
_DECIMAL_PREFIXES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_BINARY_PREFIXES = {"": 1, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_EVENT_NAMES = (
    *("op", "ops", "operations", "req", "reqs", "requests", "responses", "queries", "events"),
    *("tx", "txn", "txns", "trans", "transactions", "msg", "msgs", "messages", "packets", "pkts"),
    *("calls", "items", "iterations", "frames", "io", "ios"),
)
# kB, MB and GB are absent: tools disagree on whether they step by 1000 or by 1024.
_AMOUNTS: dict[str, tuple[str, int]] = {
    "1": ("events", 1),
    **dict.fromkeys(("byte", "bytes", "Bytes"), ("bytes", 1)),
    **{f"{prefix}B": ("bytes", size) for prefix, size in _BINARY_PREFIXES.items()},
    **{
        prefix + spelling: (dimension, size)
        for dimension, names in (("events", _EVENT_NAMES), ("bits", ("bit", "bits")))
        for name in names
        for spelling in (name, name.title(), name.upper())
        for prefix, size in _DECIMAL_PREFIXES.items()
    },
    **{f"{prefix}b": ("bits", size) for prefix, size in _DECIMAL_PREFIXES.items()},
}
_RATE_ABBREVIATION = re.compile(r"(?i)([kmgt]i?)?(?:([bqrtpf]|io)ps|([rt])pm|flops|mips)")
_SIZE = r"(?:[kmgt]i?)?(?:b|bytes?|bits?)"


def compile_words(words: str) -> re.Pattern[str]:
    """Return a pattern for any of the alternatives in `words`, not adjacent to other letters."""
    return re.compile(rf"(?<![a-z])(?:{words})(?![a-z])", re.I)


_ERROR_WORDS = compile_words(
    "err(?:or)?s?|fail(?:s|ed|ures?)?|lost|loss(?:es)?|drop(?:s|ped)?|timeouts?"
    "|retr(?:ies|ans[a-z]*)?"
)
# A rate of `drop_table` or `zero-loss throughput` is work done, and one of `rx_drops` is not.
_ERROR_RATE_NAME = re.compile(
    r"(?!.*(?<![a-z])(?:no|zero|with(?:out)?|(?:through|good|t)put|bandwidth|bw|speed)(?![a-z]))"
    r".*(?<![a-z])(?:(?:err(?:or)?s|fail(?:s|ed|ures)|lost|losses|drop(?:s|ped)|timeouts|retries"
    r"|retrans[a-z]*|(?:error|failure|loss|drop|timeout|retry)[ _-]rate)(?![a-z])|^[a-z]+$)",
    re.I,
)
_TIME_WORDS = compile_words("(?:run|down|up)?time|duration|lat(?:ency)?|elapsed|rtt|delay|jitter")
_RATE_WORDS = compile_words("rate|throughput|tput|bandwidth|bw|speed")
_TIMESTAMP_WORDS = compile_words("timestamp|ts|epoch|unix|date|at$|^(?:start|end)(?:[ _]time)?$")
_TAIL_WORDS = compile_words(r"max(?:imum)?|worst|median|percentile|p\d\d+")
# More of these per second is not more work done.
_COST_WORDS = compile_words(
    "cost|price|usd|eur|alloc[a-z]*|faults?|miss(?:es)?|(?:vm)?exits?|interrupts?|switches"
)
# These also count inside a word, as in `rxdrop` or a lower-case `errorsPerSec`.
_ERROR_STEMS = re.compile(
    "error|fail|loss(?!less)|lost|drop|retr(?:y|ie[sd]|ans)|timeout|abort|discard|reject|deadlock",
    re.I,
)
_DURATION_WORDS = compile_words("duration|elapsed|run[ _]?time|total|wall")
_LATENCY_WORDS = compile_words("lat(?:ency)?|resp(?:onse)?|rtt")
_SIGNED_WORDS = compile_words("offset|delta|diff(?:erence)?|drift|skew|change|gain|overhead|slack")
# Times that are a part of a run, and so can be 0.
_PARTIAL_TIME_WORDS = compile_words(
    "down(?:time)?|pause[ds]?|(?:io)?wait[a-z]*|steal|stall[a-z]*|gc|delay|jitter|idle|sleep|queue"
    "[a-z]*|sys(?:tem)?|user|min(?:imum)?|sd|std(?:d?ev)?|dev(?:iation)?|err(?:or)?|think|blocked"
)
_SHARE_WORDS = compile_words("idle|steal|iowait|loss|lost|success|hits?|errors?|failed")
_USAGE_WORDS = compile_words("cpu|util[a-z]*|usage|busy|mem(?:ory)?")

_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?<![KMGT]i)(?<!(?<![A-Za-z])k)(?=[A-Z])")
_SEPARATOR = r"[ _.,:-]+"
_STATISTIC = rf"(?P<statistic>{_SEPARATOR}(?:avg|mean|median|m[ai][xn]|p\d+|\d+(?:th|p)?))?"
_RATIO_IN_NAME = re.compile(
    rf"(?i)(?:(?P<name>.+?)(?: in)?{_SEPARATOR})??(?P<amount>[^\W_]+)"
    rf"(?P<separator> ?/ ?|{_SEPARATOR}per{_SEPARATOR}|_)(?P<divisor>[^\W\d_]+){_STATISTIC}"
)
_UNIT_IN_NAME = re.compile(
    rf"(?i)(?:(?P<name>.+?)(?:[ _]in)?(?:{_SEPARATOR}|(?=%)))??(?P<unit>[^\W\d_]+|%){_STATISTIC}"
)


@lru_cache(maxsize=1024)
def normalize_unit(unit: str) -> str:
    """Return one spelling for a unit. Case is kept where it matters, as in Mb and MB.

    >>> normalize_unit("Seconds"), normalize_unit("MB per sec"), normalize_unit("usec/op")
    ('s', 'MB/s', 'us/op')
    """
    unit = re.sub(r"(?i) ?/ ?|(?:^|[ _])per[ _]", "/", " ".join(unit.split()))
    if "/" in unit:
        unit = "/".join(_TIME_UNITS.get(part.lower(), part) or "1" for part in unit.split("/"))
    return _LOWER_CASE_BIT_RATES.get(unit) or _SPELLINGS.get(unit.lower(), unit)


def is_time(unit: str) -> bool:
    """Return True for a time, or a time per unit of work such as `us/op`."""
    amount, _, divisor = normalize_unit(unit).partition("/")
    return amount in _SECONDS and divisor not in _SECONDS


def is_rate(unit: str) -> bool:
    """Return True for an amount per time, such as `ops/ms`, `req/s/core` or `Gbps`."""
    amount, *divisors = normalize_unit(unit).split("/")
    if any(divisor in _SECONDS for divisor in divisors):
        return amount not in _SECONDS
    return bool(_RATE_ABBREVIATION.fullmatch(amount))


def is_size(unit: str) -> bool:
    """Return True for bytes or bits, with any prefix."""
    return bool(re.fullmatch(_SIZE, unit, re.I))


@lru_cache(maxsize=1024)
def is_result_unit(unit: str) -> bool:
    """Return True for a time, a rate or a percentage."""
    return unit == "%" or is_time(unit) or is_rate(unit)


def is_error_count(name: str) -> bool:
    """Return True if `name` mentions errors, failures, losses, drops or retries."""
    return bool(_ERROR_WORDS.search(name))


def split_camel_case(name: str) -> str:
    """Return `name` with an underscore between camel-case words."""
    return _CAMEL_CASE_BOUNDARY.sub("_", name)


@lru_cache(maxsize=1024)
def split_name_and_unit(header: str) -> tuple[str, str] | None:
    """Return the metric name and unit of a header without brackets, or None if in doubt.

    >>> split_name_and_unit("lat_avg_ms"), split_name_and_unit("reqPerSec")
    (('lat_avg', 'ms'), ('reqPerSec', 'req/s'))
    """
    if len(header) > 200:
        return None
    words = split_camel_case(header)
    if (match := _RATIO_IN_NAME.fullmatch(words)) and (result := _parse_ratio(header, match)):
        return result
    if match := re.fullmatch(r"%[ _]?(\w[\w ]*)", header):
        return match[1], "%"
    # In `latency_ms_min` the last word is a statistic; in `p99_us` it is the unit.
    if not (match := _UNIT_IN_NAME.fullmatch(words)):
        return None
    name, unit = match["name"] or "", normalize_unit(match["unit"])
    if is_time(unit):
        is_abbreviation = len(match["unit"]) <= 2 and unit != "ms"  # vmstat's `us` is user time
        if (
            match["unit"].lower() in ("min", "h", "day", "hour", "minute", "micro", "nano")
            or (is_abbreviation and not name)
            or _TIMESTAMP_WORDS.search(name)
            or (not _TIME_WORDS.search(name) and _may_be_rate(name, match["unit"]))
        ):
            return None
    elif not is_rate(unit) and not (unit == "%" and name):
        return None
    return (name + (match["statistic"] or "") if name else header), unit


def _may_be_rate(name: str, suffix: str) -> bool:
    """Return True for `ops_ms` and `bw_s`, in which the time may be a divisor."""
    last_word = re.split(_SEPARATOR, name)[-1].lower()
    is_plural = len(last_word) > 2 and last_word.endswith("s") and last_word[-2] not in "suy"
    return (
        bool(_RATE_WORDS.search(name))
        or last_word in ("ops", "per")
        or (is_plural and suffix.lower() in ("s", "sec"))
    )


def _parse_ratio(header: str, match: re.Match[str]) -> tuple[str, str] | None:
    amount, divisor = match["amount"], match["divisor"]
    is_explicit = match["separator"] != "_"
    is_known_amount = is_size(amount) or (amount in _AMOUNTS and amount.lower() not in ("op", "io"))
    unit = normalize_unit(f"{amount}/{divisor}")
    if not is_explicit:  # `ops_s`, `mb_sec`, `ns_op`
        is_rate_suffix = is_known_amount and divisor.lower() in ("s", "sec")
        is_time_per_event = is_time(unit) and divisor.lower() in ("op", "req", "call", "iter")
        if not (is_rate_suffix or is_time_per_event) or _TIME_WORDS.search(match["name"] or ""):
            return None
    elif _TIME_WORDS.fullmatch(amount) and divisor.lower() in _TIME_UNITS:
        # `latency / ms` is a quantity over its unit, but `time per second` is neither.
        return (header.partition("/")[0].strip(), unit.partition("/")[2]) if "/" in header else None
    if not is_result_unit(unit):
        return None
    if match["name"] and ("/" in match["separator"] and is_known_amount or is_size(amount)):
        return match["name"] + (match["statistic"] or ""), unit
    return header, unit if is_known_amount or is_time(unit) else f"1/{unit.partition('/')[2]}"


def _get_dimension(unit: str) -> tuple[str, Fraction]:
    """Return a name that convertible units share, and the size of `unit` in that dimension."""
    if unit in _SECONDS:
        return "time", _SECONDS[unit]
    if "/" in unit:
        amount, _, divisor = unit.rpartition("/")
        (dimension, size), (per_dimension, per_size) = map(_get_dimension, (amount, divisor))
        return f"{dimension}/{per_dimension}", size / per_size
    if (match := _RATE_ABBREVIATION.fullmatch(unit)) and (letter := match[2] or match[3]):
        amount = letter if letter in "bB" else "ops"
        return _get_dimension(f"{match[1] or ''}{amount}/{'s' if match[2] else 'min'}")
    dimension, multiple = _AMOUNTS.get(unit, (unit, 1))
    return dimension, Fraction(multiple)


@lru_cache(maxsize=1024)
def get_conversion_factor(unit: str, target: str) -> Fraction | None:
    """Return the factor that converts a value in `unit` to `target`, or None if not certain.

    >>> get_conversion_factor("ops/ms", "ops/s"), get_conversion_factor("GB/s", "MB/s")
    (Fraction(1000, 1), None)
    """
    if unit == target:
        return Fraction(1)
    (dimension, size), (target_dimension, target_size) = map(_get_dimension, (unit, target))
    return size / target_size if dimension == target_dimension else None


@lru_cache(maxsize=1024)
def get_valid_range(name: str, unit: str) -> tuple[float, float]:
    """Return the least and greatest value that the metric `name` can have, both inclusive."""
    name = split_camel_case(name)
    maximum = 2.0**63 - 2**10  # above it, a 64-bit counter has wrapped
    if _SIGNED_WORDS.search(name):
        return -maximum, maximum
    if unit == "%" and _SHARE_WORDS.search(name):
        return 0, 100
    if unit == "%":  # a process on several cores exceeds 100, and a gain can be negative
        return (0 if _USAGE_WORDS.search(name) else -maximum), maximum
    if is_time(unit):
        return (0 if _PARTIAL_TIME_WORDS.search(name) else math.ulp(0)), maximum
    if is_rate(unit) or is_size(unit) or unit == "count" or is_error_count(name):
        return 0, maximum
    return -math.inf, math.inf


def infer_metric(name: str, unit: str) -> Metric:
    """Return the direction and scale of a metric that a user named, from its name and unit."""
    if unit == "%":
        return Metric(unit, headline=True, scale="points")
    if is_time(unit):
        if _TAIL_WORDS.search(name):
            return Metric(unit, "lower", True, members="max")
        # A job's duration, if weighted by its rate, would hide a starved member.
        is_long = unit in ("s", "min", "h") or _DURATION_WORDS.search(name)
        is_duration = is_long and not _LATENCY_WORDS.search(name)
        return Metric(unit, "lower", True, members="mean" if is_duration else "weighted")
    has_error_word = is_error_count(f"{name} {unit}")
    if has_error_word and (
        not is_rate(unit) or is_error_count(unit) or _ERROR_RATE_NAME.match(name)
    ):
        return Metric(unit, "lower", headline=True, scale="difference", members="sum")
    if is_rate(unit):
        text = f"{name} {unit}"
        may_be_cost = has_error_word or _ERROR_STEMS.search(text) or _COST_WORDS.search(text)
        return Metric(unit, None if may_be_cost else "higher", headline=True, members="sum")
    return Metric(unit, headline=True)
