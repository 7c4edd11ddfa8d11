"""Parse one cell: `~21'000 qps`, `68,87`, `52-54`, `n/a`, `duration (s)`."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from vmperf.core import units
from vmperf.readers.workbook import FormattedNumber, UncalculatedFormula

NOTE_NAMES = ("note", "notes", "comment", "comments", "remark", "remarks")
_DIGITS = r"[-+]?(?:\d+(?:[.,' ]\d+)*\.?|[.,]\d+)(?:[eE][-+]?\d+)?"
_QUANTITY = re.compile(
    rf"(?P<approximation_sign>(?:~|≈|(?i:about|approx\.?|ca\.?|circa)) ?)?(?P<low>{_DIGITS})"
    rf"(?: ?(?:-|to) ?(?P<high>{_DIGITS})| ?(?:±|\+/?-) ?(?P<spread>{_DIGITS}))?"
    r"(?: ?(?P<unit>%|(?:[^\W\d_]|/|(?<= )1/)[^\d,;()]*))?",
)
PLAIN_NUMBER = re.compile(r"-?[0-9]++(?:\.[0-9]++)?+")
_ASCII_EQUIVALENTS = str.maketrans("’‘ʼ`´−–—‐‑∼µμ", "'''''-----~uu")
_MISSING = re.compile(r"(?i)|-+|[–—?]|n[/.]?a\.?|nan|null|none|#[A-Z/0]+[!?]?")
_FAILURE = re.compile(
    r"(?i)(?:(?:run|test|benchmark) )?(?:fail(?:ed|ure)?|err(?:or)?|crash(?:ed)?|abort(?:ed)?"
    r"|time[d]?[ _-]?out|(?:oom[ _-]?)?killed|oom|dnf|cancell?ed|interrupted|segfault|invalid"
    r"|missing|skipped|did not finish|not run|no (?:result|data)|[-+]?(?:inf(?:inity)?|∞))(?:\W.*)?"
)
_HEADING = re.compile(r"(.*[^\s:]) ?(?:\(([^()]*)\)|\[([^\[\]]*)\])")
_NUMBER_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?P<group>[{group}' ])\d{{3}}(?:(?P=group)\d{{3}})*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


class Quantity(NamedTuple):
    """The parts of a typed value. The digits are parsed once the column's decimal mark is known."""

    approximation_sign: str | None
    low: str
    high: str | None
    spread: str | None
    unit: str | None


@lru_cache(maxsize=1024)
def parse_quantity(text: str) -> Quantity | None:
    if not text.isascii():
        if any(unicodedata.category(character) == "No" for character in text):
            return None  # 70² has a footnote mark, which normalising would turn into a digit
        text = unicodedata.normalize("NFKC", text.translate(_ASCII_EQUIVALENTS))
    match = _QUANTITY.fullmatch(text)
    return Quantity(*match.groups()) if match else None


def parse_digits(digits: str) -> dict[str, float]:
    """Return the number for each decimal mark that fits: `1,234` fits both, `1,2,3` neither."""
    numbers = {}
    for mark, pattern in _NUMBER_BY_DECIMAL_MARK.items():
        if match := pattern.fullmatch(digits):
            ungrouped = digits.replace(match["group"], "") if match["group"] else digits
            numbers[mark] = float(ungrouped.replace(mark, "."))
    return numbers


def is_number(cell: Any) -> bool:
    """Return True for a number, also with a result unit, but not for a name such as `2 vCPU`."""
    if type(cell) is not str:
        return isinstance(cell, int | float | FormattedNumber | UncalculatedFormula)
    match = parse_quantity(cell)
    return bool(
        match and (not match.unit or units.is_result_unit(units.normalize_unit(match.unit)))
    )


def are_plain_numbers(column: Sequence[Any]) -> bool:
    """Return True if every cell is a text such as `-12.5`, as programs write them."""
    return set(map(type, column)) == {str} and all(map(PLAIN_NUMBER.fullmatch, column))


def is_missing(cell: Any) -> bool:
    return type(cell) is str and bool(_MISSING.fullmatch(cell))


def is_failure(cell: Any) -> bool:
    """Return True for a text such as `failed` or `timeout (60 s)`."""
    return type(cell) is str and bool(_FAILURE.fullmatch(cell))


def is_absent(cell: Any) -> bool:
    """Return True for a cell that stands for a missing or failed result."""
    return is_missing(cell) or is_failure(cell)


def get_unit(cell: Any) -> str:
    if isinstance(cell, FormattedNumber):
        if is_percentage(cell):
            return "%"
        literal = "".join(re.findall(r'"([^"]*)"', cell.number_format.partition(";")[0]))
        return (
            units.normalize_unit(literal)
            if units.is_result_unit(units.normalize_unit(literal))
            else ""
        )
    match = parse_quantity(cell) if type(cell) is str else None
    return units.normalize_unit(match.unit) if match and match.unit else ""


def is_percentage(cell: FormattedNumber) -> bool:
    """Return True if Excel displays the number times 100. A quoted % is only a literal."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", cell.number_format)


def get_numeric_value(cell: FormattedNumber) -> float:
    return float(Decimal(repr(cell.value)) * 100) if is_percentage(cell) else cell.value


def format_cell(cell: Any) -> str:
    """Return the text of a cell as a spreadsheet displays it."""
    if type(cell) is str:
        return cell
    if isinstance(cell, UncalculatedFormula):
        return cell.formula
    if isinstance(cell, FormattedNumber):
        decimals = re.fullmatch(r"0\.(0+)", cell.number_format)
        if decimals and round(cell.value, len(decimals[1])) == cell.value != int(cell.value):
            return f"{cell.value:.{len(decimals[1])}f}"
        return format_cell(get_numeric_value(cell)) + get_unit(cell)
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return f"{cell:.15g}" if type(cell) is float else str(cell)


def normalize_text(cell: Any) -> str:
    """Return a cell's text with ASCII brackets and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", format_cell(cell)).split())


@lru_cache(maxsize=1024, typed=True)
def parse_heading(cell: Any) -> tuple[str, str | None]:
    """Return the lower-case name, and the unit in brackets if there is one."""
    text = normalize_text(cell)
    if match := _HEADING.fullmatch(text):
        return match[1].lower(), units.normalize_unit(
            (match[2] or match[3] or "").removeprefix("in ")
        )
    return text.lower(), None
