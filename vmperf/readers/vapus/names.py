"""The names of tests and monitors, and a test's settings."""

import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote_plus

_SETTINGS = (
    "run synchronization",
    "initial delay",
    "delay",
    "shuffle",
    "action distribution",
    "maximum number of user actions",
    "parallel connections",
)
_SETTING = re.compile(rf"(?i),\s*({'|'.join(_SETTINGS)}):\s*([^,]*)")
_AFTER_NAME = re.compile(r"(?i),\s*(?:run synchronization|concurrencies):|,?\s+connection \d+\b")
_CONNECTION = re.compile(r"(?i)\bconnection \d+(?:: ([^,]*))?")
_TEST = re.compile(r"(?i)stress ?test (\d+)(?::? +(.*))?")
_MONITOR = re.compile(r"(?i)(?:\d+ )?monitor (\d+)(?::? +(.*))?")
_MEMBER_KIND = re.compile(r"(?i) +(?:general|stress test|specialized|(monitor \d+.*))$")


def parse_test_name(text: str) -> str:
    """Return `Stress test 1: shop` from a line that may continue with the settings."""
    name = " ".join(_AFTER_NAME.split(text, maxsplit=1)[0].split())
    match = _TEST.fullmatch(name)
    return _format_item_name("Stress test", match) if match else name


def assign_test_labels(names: Iterable[tuple[int, str]]) -> dict[str, str]:
    """Map each test name to its label, or to itself if one execution has that label twice."""
    labels = {}
    names_by_label = defaultdict(set)
    for execution, name in names:
        match = _TEST.fullmatch(name)
        labels[name] = (match and match[2]) or name
        names_by_label[execution, labels[name]].add(name)
    return labels | {
        name: name for group in names_by_label.values() if len(group) > 1 for name in group
    }


def parse_monitor_name(text: str) -> str:
    """Return one spelling for the overview's title and for a sheet name, which lacks the colon."""
    name = " ".join(text.split())
    match = _MONITOR.fullmatch(name)
    return _format_item_name("Monitor", match) if match else name or "monitor"


def split_member_name(member: str) -> tuple[str, str]:
    """Return the test with its connection, and the monitor if any, from a zip member's name."""
    stem = unquote_plus(member).rpartition(".")[0].replace("_", " ")
    match = _MEMBER_KIND.search(stem)
    return (stem[: match.start()], match[1] or "") if match else (stem, "")


def parse_member_test_name(stem: str) -> str:
    name = stem.rpartition("/")[2]
    start = re.search(r"(?i)stress ?test \d|\[TS \d", name)
    return parse_test_name(name[start.start() if start else 0 :])


def parse_settings(configuration: str) -> dict[str, str]:
    """Return the settings that define the workload. Other values in the line contain commas."""
    return {name.lower(): value.strip() for name, value in _SETTING.findall(configuration)}


def format_options(configuration: str) -> str | None:
    """Return the workload settings for the column `options`, or None if the export has none."""
    settings = parse_settings(configuration)
    return ", ".join(f"{name} {settings[name]}" for name in _SETTINGS if name in settings) or None


def parse_connection_name(configuration: str) -> str:
    match = _CONNECTION.search(configuration)
    return (match[1] or match[0]).strip() if match else ""


def _format_item_name(kind: str, match: re.Match[str]) -> str:
    return f"{kind} {match[1]}: {match[2]}" if match[2] else f"{kind} {match[1]}"
