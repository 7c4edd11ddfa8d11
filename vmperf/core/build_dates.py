"""Read the dates and time stamps that label builds."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from vmperf.errors import InputError

_TIME = (
    r"(?:(?:T|,? +|[-_]|(?<=\d{8}))(?P<hour>\d\d|\d(?=:))[-:._h]?(?P<minute>\d\d)"
    r"(?:[-:._]?(?P<second>\d\d(?:\.\d+)?))?(?:[-_ ]?(?P<half>[AP]M))?"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
# Such as a counter, a commit hash or the name of a time zone.
_SUFFIX = r"(?:[-_+. ](?:(?P<counter>\d+)(?:[-_+. ].*)?|.*[a-z].*))?"
_YEAR_FIRST = (
    r"(?P<year>(?:19|20)\d\d)(?P<gap>[-/._]?)(?P<month>0?[1-9]|1[0-2])(?P=gap)(?P<day>\d\d?)"
)
_YEAR_LAST = r"(?P<first>\d\d?)(?P<gap>[-/._])(?P<middle>\d\d?)(?P=gap)(?P<year>(?:19|20)?\d\d)"
_YEAR_LAST_COMPACT = r"(?P<first>\d\d?)(?P<middle>\d\d)(?P<year>20[0-4]\d)"
_PATTERNS = [
    re.compile(rf"[-_ a-z]*{date}{_TIME}{_SUFFIX}", re.I)
    for date in (_YEAR_FIRST, _YEAR_LAST, _YEAR_LAST_COMPACT)
]
_MONTH_NAME = re.compile(r"(?<![a-z])(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*", re.I)
# 1.2.10 is a version, and 202711 a build number.
_NOT_A_DATE = re.compile(r"\D*(\d{1,6}|(\d\.\d\d?|\d\d\.\d)\.\d\d([-_+.].*)?)")
# With two-digit years, the wrong reading takes days for years, and so spans far more time.
_MIN_SPAN_RATIO = 10
_LOOSE_DATE = re.compile(
    r"(?<!\d)(?:(\d\d?)\D(\d\d?)\D(?:20)?(\d\d)|(\d\d?)(\d\d)(?:20)?(\d\d))(?!\d)"
)
_DATE_WITHOUT_YEAR = re.compile(r"\D*(?:[0-2]\d|3[01])[-_](?:[0-2]\d|3[01])")
# Consecutive versions or build numbers, if taken for dates, lie a year apart.
_MIN_LOOSE_DATES = 5
_MAX_LOOSE_GAP = np.timedelta64(7, "D")


def parse_build_dates(texts: Sequence[str], dayfirst: bool | None) -> pd.DatetimeIndex | None:
    """Return `texts` as UTC times, or None unless all are dates or time stamps.

    Raises InputError if they can be read in two ways, and `dayfirst` does not decide.

    >>> parse_build_dates(["13/01/2027", "2027-01-14T02:00+01:00"], None).strftime("%d %H").tolist()
    ['13 00', '14 01']
    """
    orders = {None: ("dmy", "mdy"), True: ("dmy",), False: ("mdy",)}[dayfirst]
    readings = [x for order in orders if (x := _parse_dates(texts, order)) is not None]
    if readings and (year_first := _parse_dates(texts, "ymd")) is not None:
        span, other_span = _get_span(year_first), min(map(_get_span, readings))
        if _MIN_SPAN_RATIO * span < other_span:
            return year_first
        is_same_order = np.array_equal(year_first.argsort(), readings[0].argsort())
        if _MIN_SPAN_RATIO * other_span > span and not is_same_order and dayfirst is None:
            raise InputError(
                f"The date '{texts[0]}' can have the year first or last. If it is last, set "
                "`dayfirst`. Otherwise list the builds under `order`."
            )
    if len(readings) == 2 and not readings[0].equals(readings[1]):
        example = texts[int((readings[0] != readings[1]).argmax())]
        raise InputError(
            f"The date '{example}' can have the day or the month first. Set `dayfirst` to true or "
            "false (--dayfirst, --no-dayfirst)."
        )
    return readings[0] if readings else None


def may_be_unordered_dates(texts: Sequence[str]) -> bool:
    """Return True if `texts`, such as 6.1.27 or 060127, would be close dates in another order.

    Without a year, as in 12-31, their order is unknown.

    >>> may_be_unordered_dates(["010127", "020127", "030127", "301226", "311226"])
    True
    """
    if all(map(_DATE_WITHOUT_YEAR.fullmatch, texts)):
        return True
    matches = [match for text in texts if (match := _LOOSE_DATE.search(text))]
    if len(matches) < max(len(texts), _MIN_LOOSE_DATES):
        return False
    spellings = ["-".join(filter(None, match.groups())) for match in matches]
    for date_format in ("%d-%m-%y", "%m-%d-%y"):
        dates = pd.to_datetime(spellings, format=date_format, errors="coerce")
        if not dates.hasnans and not dates.is_monotonic_increasing:
            gaps = np.diff(dates.unique().sort_values().to_numpy())
            if np.median(gaps) <= _MAX_LOOSE_GAP:
                return True
    return False


def get_build_counter(text: str) -> int:
    """Return the number after a date, which orders the builds of one day, or else 0."""
    match = _match_date(text)
    return int(match["counter"] or 0) if match else 0


def _get_span(dates: pd.DatetimeIndex) -> float:
    return (dates.max() - dates.min()).total_seconds()


def _match_date(text: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(text) for pattern in _PATTERNS)), None)


def _parse_dates(texts: Sequence[str], order: str) -> pd.DatetimeIndex | None:
    """`order`, such as `dmy`, applies to the dates that do not start with a four-digit year."""
    rewritten = [_rewrite_date(text, order) for text in texts]
    if None in rewritten:
        return None
    dates = pd.to_datetime(list(map(str, rewritten)), format="mixed", utc=True, errors="coerce")
    return None if dates.hasnans else dates


def _rewrite_date(text: str, order: str) -> str | None:
    """Return `text` in a spelling that pandas reads in one way only, or None if it is no date."""
    if _NOT_A_DATE.fullmatch(text):
        return None
    match = _match_date(text)
    if match is None:
        has_day_and_year = len(re.findall(r"(?<![\d:])\d+(?![\d:])", text)) >= 2
        return text if _MONTH_NAME.search(text) and has_day_and_year else None
    parts = match.groupdict("")
    if "first" in parts:
        if order == "ymd" and len(parts["year"]) > 2:
            return None
        names = [{"d": "day", "m": "month", "y": "year"}[letter] for letter in order]
        parts |= dict(zip(names, (parts["first"], parts["middle"], parts["year"]), strict=True))
    date = f"{parts['year'].rjust(3, '0').rjust(4, '2')}-{parts['month']:0>2}-{parts['day']:0>2}"
    time = f"{parts['hour']:0>2}:{parts['minute']:0>2}:{parts['second']:0>2}"
    return f"{date} {time} {parts['half']} {parts['zone']}".strip()
