"""Parsers for the values of settings. A ValueError's message continues the key's name."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from vmperf.errors import format_suggestion


def parse_text(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple):
        raise ValueError("must be a single value. Put text with {braces} or a colon in quotes.")
    return str(value).strip()


def parse_texts(value: Any) -> tuple[str, ...]:
    is_sequence = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return tuple(dict.fromkeys(map(parse_text, value if is_sequence else [value])))


def parse_names(value: Any) -> tuple[str, ...]:
    """A list, also when typed as `a, b`."""
    return parse_texts(
        [name for name in value.split(",") if name] if isinstance(value, str) else value
    )


def make_choice_parser(*choices: str) -> Callable[[Any], str]:
    def parse_value(value: Any) -> str:
        if parse_text(value).lower() not in choices:
            raise ValueError(f"cannot be '{value}'. {format_suggestion(value, choices)}")
        return parse_text(value).lower()

    return parse_value


def parse_flag(value: Any) -> bool:
    return make_choice_parser("true", "false", "yes", "no", "on", "off")(value) in (
        "true",
        "yes",
        "on",
    )


def make_number_parser(
    suffix: str, is_valid: Callable[[float], bool], expected: str
) -> Callable[[Any], float]:
    def parse_value(value: Any) -> float:
        text = parse_text(value).removesuffix(suffix).strip()
        is_number = re.fullmatch(r"\d*\.?\d+(e-?\d+)?|\d+,\d\d?", text)
        number = float(text.replace(",", ".")) if is_number else math.nan
        if not is_valid(number):
            raise ValueError(f"must be {expected}, not '{value}'.")
        return number

    return parse_value


def parse_confidence(value: Any) -> float:
    number = make_number_parser("%", lambda x: 0.5 < x < 1 or 50 < x < 100, "a level such as 0.95")(
        value
    )
    return number / 100 if number > 1 else number


def make_mapping_parser(parse_item: Callable[[Any], Any]) -> Callable[[Any], dict[str, Any]]:
    def parse_mapping(value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise ValueError("must be pairs of the form `name: value`.")
        return {parse_text(name): parse_item(item) for name, item in value.items()}

    return parse_mapping


def make_list_parser(parse_item: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    def parse_list(value: Any) -> tuple[Any, ...]:
        return tuple(map(parse_item, value if isinstance(value, list | tuple) else [value]))

    return parse_list


parse_raw_mapping = make_mapping_parser(lambda value: value)
_parse_seconds = make_number_parser("s", lambda x: x >= 0, "seconds, [start, end] or auto")


def parse_trim(value: Any) -> float | tuple[float, ...] | str:
    if isinstance(value, list | tuple):
        if len(value) != 2:
            raise ValueError(f"must have 2 numbers, [start, end], not {len(value)}.")
        return tuple(map(_parse_seconds, value))
    return "auto" if parse_text(value).lower() == "auto" else _parse_seconds(value)


def parse_exclusion(value: Any) -> dict[str, Any]:
    entry = {key.lower(): item for key, item in parse_raw_mapping(value).items()}
    if entry.keys() != {"where", "reason"} or not all(entry.values()):
        raise ValueError("must be a list of `{where: {label: value}, reason: text}`.")
    return {
        "where": make_mapping_parser(parse_texts)(entry["where"]),
        "reason": parse_text(entry["reason"]),
    }
