"""The banner of a report, and the order of day and month in its date."""

import datetime
import re
from typing import NamedTuple

from vmperf.readers.sar.findings import LOCALE_HINT
from vmperf.readers.source import Source

# Version 7 stops after the date, which is then three numbers.
BANNER = re.compile(
    r"Linux[^\S\n]+(\S+)[^\S\n]+\((\S*)\)[^\S\n]+"
    r"(?:(.{6,80}?)[^\S\n]+(?:_\S+_[^\S\n]+)?\(\d+\sCPU\)"
    r"|((?:\d+[^\da-zA-Z\n]{1,3}){2}\d+[^ -~\s]?)(?:[^\S\n]+_\S+_)?[^\S\n]*$)",
    re.MULTILINE,
)

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = re.compile(rf"\b({'|'.join(_MONTHS)})", re.IGNORECASE)
_SLASHED = re.compile(r"(\d\d?)/(\d\d?)/(\d\d|\d{4})")
# Mongolian has the month second, Chechen the day.
_YEAR_FIRST = re.compile(r"\d{4}\.(\d\d)\.(\d\d)")
# Nepali has year, month and day, without leading zeros.
_NEPALI = re.compile(r"([12]\d|3[01])/([1-9]|1[0-2])/([12]\d|3[01]|[1-9])")
_KERNEL_RELEASE_YEARS = {"3": 2011, "4": 2015, "5": 2019, "6": 2022, "7": 2026}
_MALAY_DAYS = ("Ahad", "Isnin", "Selasa", "Rabu", "Khamis", "Jumaat", "Sabtu")
_EPOCH = datetime.date(1970, 1, 1)
_BUDDHIST_ERA_OFFSET = 543


class Banner(NamedTuple):
    line: int
    kernel: str
    host: str
    date: str


class LocaleHints(NamedTuple):
    """What the lines under a banner show of the locale."""

    has_am_pm: bool
    has_zone: bool
    has_decimal_commas: bool
    has_day_first_language: bool


def parse_banner(text: str, line: int) -> Banner | None:
    match = BANNER.search(text)
    return match and Banner(line, match[1], match[2], match[3] or match[4])


def compute_epoch_days(
    source: Source, banners: list[Banner], hints: list[LocaleHints]
) -> list[int]:
    """Return each banner's date in days since 1970. A date that may be misread is reported."""
    evident_orders: dict[tuple[str, int], set[bool]] = {}
    for banner in banners:
        date = _SLASHED.fullmatch(banner.date)
        # By host and length of the year, so that one locale does not decide for another.
        if date and (order := _get_evident_order(date)) is not None:
            evident_orders.setdefault((banner.host, len(date[3])), set()).add(order)
    days = []
    for banner, hint in zip(banners, hints, strict=True):
        field, is_certain = _infer_order(banner, hint, source.options.dayfirst, evident_orders)
        try:
            days.append((_parse_date(banner.date, field) - _EPOCH).days)
        except (ValueError, OverflowError):
            message = f"cannot read the date '{banner.date}'. {LOCALE_HINT}"
            raise source.make_error(message, banner.line) from None
        if not is_certain:
            source.report(
                "ambiguous_date",
                "warning",
                f"the date can be read in two ways, and was read {field} first. "
                "Set dayfirst to true or false, or run sar with S_TIME_FORMAT=ISO.",
                banner.line,
            )
        if banner.date.startswith(_MALAY_DAYS):
            source.report(
                "ambiguous_clock",
                "warning",
                "this locale has a 12-hour clock without AM or PM, so times may be 12 hours off. "
                f"{LOCALE_HINT}",
                banner.line,
            )
    return days


def _get_evident_order(date: re.Match[str]) -> bool | None:
    """Return whether the day is first, if a field above 12 shows it."""
    return True if int(date[1]) > 12 else False if int(date[2]) > 12 else None


def _infer_order(
    banner: Banner,
    hints: LocaleHints,
    dayfirst: bool | None,
    evident_orders: dict[tuple[str, int], set[bool]],
) -> tuple[str, bool]:
    """Return the field that comes first (`day`, `month` or `year`), and whether that is certain."""
    if dayfirst is None and not any(hints) and (date := _NEPALI.fullmatch(banner.date)):
        earliest = _KERNEL_RELEASE_YEARS.get(banner.kernel.partition(".")[0], 2013) - 2000
        if int(date[1]) >= max(earliest, 13):
            return "year" if int(date[3]) < earliest else "day", False
    date = _SLASHED.fullmatch(banner.date) or _YEAR_FIRST.fullmatch(banner.date)
    if not date:
        return "day", True
    candidates = [_get_evident_order(date), dayfirst]
    if date.re is _SLASHED:
        orders = evident_orders.get((banner.host, len(date[3])), set())
        has_full_year = len(date[3]) == 4
        candidates += [
            min(orders) if len(orders) == 1 else None,
            # Of glibc's locales with slashes and AM or PM, only en_US has a full year, and only
            # Indian ones have a zone.
            False if hints.has_am_pm and has_full_year and not hints.has_zone else None,
            True if hints.has_am_pm and hints.has_zone and not has_full_year else None,
            True if hints.has_day_first_language else None,
        ]
    for candidate in candidates:
        if candidate is not None:
            return "day" if candidate else "month", True
    # Georgian is the exception that has decimal commas and the month first.
    is_day_first = hints.has_decimal_commas and date.re is _SLASHED
    return "day" if is_day_first else "month", int(date[1]) == int(date[2])


def _parse_date(text: str, first_field: str) -> datetime.date:
    fields = re.findall(r"\d+", text)
    month_name = _MONTH.search(text)
    if month_name and len(fields) == 2:
        day, year = map(int, fields)
        month = _MONTHS.index(month_name[1].lower()) + 1
    elif len(fields) == 3 and (len(fields[0]) == 4 or first_field == "year"):
        year, month, day = map(int, fields)
        if first_field == "day" and _YEAR_FIRST.fullmatch(text):
            day, month = month, day
    else:
        day, month, year = map(int, fields)
        day, month = (day, month) if first_field == "day" else (month, day)
    if len(fields[-1]) not in (2, 4) and len(fields[0]) != 4 and first_field != "year":
        raise ValueError(text)
    if year < 100:
        year += 2000 if year < 69 else 1900
    return datetime.date(year - _BUDDHIST_ERA_OFFSET if year > 2500 else year, month, day)
