"""Any other tool's text, read with the regular expressions in the study file's `extract`."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple

from vmperf.core import limits, units
from vmperf.core.labels import NON_LABEL_COLUMNS
from vmperf.errors import InputError, format_list, format_suggestion
from vmperf.readers.source import Source
from vmperf.readers.tool import DECIMAL_COUNT, IS_UNTERMINATED, Columns, Tool, make_columns

if TYPE_CHECKING:
    import regex

MAX_RULES = 100
MAX_PATTERN_CHARACTERS = 2_000
MAX_MATCHES = 100_000  # of one pattern in one file
# For one pattern on one file, plus the same again for each MiB of text.
MATCH_TIMEOUT_SECONDS = 2.0

_KEYS = ("metric", "unit", "pattern", "files")
_NUMBER_BEFORE = re.compile(r"\d[.,]?\Z|\d[eE][-+]?\Z|(?:^|[\s=:(])[-.]\Z")
_NUMBER_AFTER = re.compile(r"[.,]?\d|[eE][-+]?\d")
# All that a failed run of wrk or stress-ng leaves, among the results of others.
_FAILURE_WORDS = re.compile(r"unable to connect to|unsuccessful run completed")


class Rule(NamedTuple):
    """A validated entry of `extract`. `must_be_positive` holds for rates and times."""

    metric: str
    unit: str
    pattern: "regex.Pattern[str]"
    label_names: tuple[str, ...]
    must_be_positive: bool
    files: str

    def applies_to(self, path: str) -> bool:
        """Return whether the glob `files` is empty, or matches the last segments of `path`."""
        return not self.files or PurePosixPath(path).match(self.files)


class _Match(NamedTuple):
    position: int
    rule: Rule
    value: float
    text: str


def compile_rules(entries: Sequence[Mapping[str, Any]]) -> list[Rule]:
    """Validate the entries of `extract`. An InputError names the first that is invalid.

    >>> entry = {"metric": "boot", "unit": "sec", "pattern": r"^(?P<value>[\\d.]+)$"}
    >>> compile_rules([entry])[0][:2]
    ('boot', 's')
    """
    if len(entries) > MAX_RULES:
        raise InputError(f"extract: more than the limit of {MAX_RULES} entries.")
    rules: list[Rule] = []
    for number, entry in enumerate(entries, 1):
        try:
            rule = _compile_rule(*_get_entry_texts(entry))
            for other in rules:
                if other.metric == rule.metric and (other.unit != rule.unit or other == rule):
                    raise InputError(
                        f"the metric '{rule.metric}' is already declared. Entries for one metric "
                        "must have the same unit and different patterns."
                    )
        except InputError as error:
            raise InputError(f"extract, entry {number}: {error}") from None
        rules.append(rule)
    return rules


def _get_entry_texts(entry: Mapping[str, Any]) -> list[str]:
    for key in entry:
        if key not in _KEYS:
            raise InputError(f"unknown key '{key}'. {format_suggestion(key, _KEYS)}")
    texts = [entry.get(key) or "" for key in _KEYS]
    for key, text in zip(_KEYS, texts, strict=True):
        if not isinstance(text, str):
            raise InputError(f"'{key}' must be text. Put it in single quotes.")
        if key in ("metric", "pattern") and not text.strip():
            raise InputError(f"'{key}' is missing.")
        if key == "files" and text and not PurePosixPath(text).name:
            raise InputError("'files' has no file name. Give a glob such as wrk*.log.")
    return texts


@lru_cache(maxsize=MAX_RULES)
def _compile_rule(metric: str, unit: str, pattern: str, files: str) -> Rule:
    import regex  # unlike `re`, it has a timeout; imported here for start-up time

    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise InputError(f"'pattern' is past the limit of {MAX_PATTERN_CHARACTERS:,} characters.")
    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError) as error:
        raise InputError(f"'pattern' is not a valid regular expression: {error}.") from None
    if "value" not in compiled.groupindex:
        raise InputError(r"'pattern' has no group named 'value', such as (?P<value>[\d.]+).")
    label_names = tuple(name for name in compiled.groupindex if name not in ("value", "unit"))
    for name in label_names:
        if name in NON_LABEL_COLUMNS:
            raise InputError(f"the group name '{name}' is reserved. Give the label another name.")
    metric, unit = metric.strip(), units.normalize_unit(unit)
    properties = units.infer_metric(metric, unit)
    is_rate_or_time = properties.scale == "ratio" and properties.better is not None
    return Rule(metric, unit, compiled, label_names, is_rate_or_time, files)


def detect_format(source: Source) -> bool:
    """Claim any text if `extract` is declared. If `table` is too, only text with a match."""
    if not source.options.extract or not source.text:
        return False
    return not source.options.table or has_match(source)


def has_match(source: Source) -> bool:
    """Return whether any pattern of `extract` matches in `source`."""
    rules = compile_rules(source.options.extract)
    return any(_find_matches(source, rule) for rule in rules if rule.applies_to(source.name))


def read_results(source: Source) -> Columns:
    """Return a row per match, with a column per label group. Incomplete results are left out."""
    rules = compile_rules(source.options.extract)
    if not rules:
        raise InputError("The tool 'extract' needs the key `extract` in a study file.")
    if not (rules := [rule for rule in rules if rule.applies_to(source.name)]):
        raise source.make_no_results_error("no entry of `extract` has it in `files`.")
    label_names = list(dict.fromkeys(name for rule in rules for name in rule.label_names))
    matches_by_labels = _group_matches(source, rules, label_names)
    metrics = {each.rule.metric for matches in matches_by_labels.values() for each in matches}
    if missing := dict.fromkeys(rule.metric for rule in rules if rule.metric not in metrics):
        raise source.make_no_results_error(f"`extract` has no match for {format_list(missing)}.")
    for failure_match in islice(_FAILURE_WORDS.finditer(source.text), MAX_MATCHES):
        message = f'a run failed. The file says: "{failure_match[0]}"'
        source.report_failed_run(message, source.get_line_number(failure_match.start()))
    rows = []
    kept: list[_Match] = []
    for label_values, matches in matches_by_labels.items():
        labels = {
            name: x for name, x in zip(label_names, label_values, strict=True) if x is not None
        }
        metric_names = dict.fromkeys(match.rule.metric for match in matches)
        repeat = 0
        for result in _split_results(matches):
            if failure := _find_failure(result, metric_names):
                line = source.get_line_number(result[0].position)
                source.report_failed_run(failure, line, **labels)
                continue
            repeat += 1
            rows += [(*label_values, repeat, x.rule.metric, x.value, x.rule.unit) for x in result]
            kept += result
    source.row_facts[TOOL.name, DECIMAL_COUNT] = [len(x.text.partition(".")[2]) for x in kept]
    source.row_facts[TOOL.name, IS_UNTERMINATED] = [
        x.position + len(x.text) == len(source.text) for x in kept
    ]
    return make_columns((*label_names, "repeat", "metric", "value", "unit"), rows)


def _find_matches(source: Source, rule: Rule) -> list["regex.Match[str]"]:
    timeout = MATCH_TIMEOUT_SECONDS * (1 + len(source.text) // limits.MIB)
    try:
        matches = list(islice(rule.pattern.finditer(source.text, timeout=timeout), MAX_MATCHES + 1))
    except TimeoutError:
        raise source.make_error(
            f"the `extract` pattern of '{rule.metric}' exceeded its timeout of {timeout:g} s. "
            "Anchor it with ^, and avoid nested repetition such as (.*)+."
        ) from None
    if len(matches) > MAX_MATCHES:
        raise source.make_error(
            f"the `extract` pattern of '{rule.metric}' has more than the limit of {MAX_MATCHES:,} "
            "matches. Each match is a run, so match summaries rather than samples."
        )
    return matches


def _group_matches(
    source: Source, rules: list[Rule], label_names: list[str]
) -> dict[tuple[Any, ...], list[_Match]]:
    """Return the matches of all rules in file order, grouped by their label values."""
    groups = defaultdict(list)
    seen_values = set()
    for rule in rules:
        for match in _find_matches(source, rule):
            texts = match.groupdict()
            position = match.start("value")
            # Alternative patterns for a metric may both match one number.
            if texts["value"] is None or (position, rule.metric) in seen_values:
                continue
            seen_values.add((position, rule.metric))
            label_values = tuple(_parse_label(texts.get(name)) for name in label_names)
            value = _parse_value(source, rule, match)
            groups[label_values].append(_Match(position, rule, value, texts["value"]))
    return {key: sorted(group, key=lambda x: x.position) for key, group in groups.items()}


def _parse_label(text: str | None) -> int | str | None:
    text = (text or "").strip()
    is_integer = text.isdecimal() and len(text) < 19 and text == str(int(text))
    return int(text) if is_integer else text or None


def _parse_value(source: Source, rule: Rule, match: "regex.Match[str]") -> float:
    """Return the group `value` in the rule's unit. Part of a number, as 12 of 12,5, is an error."""
    start, end = match.span("value")

    def make_error(problem: str) -> InputError:
        message = f"the `extract` pattern of '{rule.metric}' captures {problem}"
        return source.make_error(message, source.get_line_number(start))

    before = source.text[max(0, start - 3) : start]
    # A comma that the pattern itself matches is a delimiter.
    has_digits_before = _NUMBER_BEFORE.search(before) and not (
        before.endswith(",") and match.start() < start
    )
    has_digits_after = _NUMBER_AFTER.match(source.text, end) and not (
        source.text[end] == "," and match.end() > end
    )
    if has_digits_before or has_digits_after:
        context = source.text[max(0, start - 8) : end + 8].strip()[:60]
        raise make_error(f"only part of the number in {context!r}. Make 'value' match all of it.")
    try:
        value = float(match["value"])
    except ValueError:
        raise make_error(
            f"{match['value'][:40]!r}, which is not a number such as 1234.5. "
            "Correct the pattern, or run the tool with LC_ALL=C."
        ) from None
    if "unit" not in rule.pattern.groupindex or not match["unit"]:
        return value
    factor = units.get_conversion_factor(units.normalize_unit(match["unit"]), rule.unit)
    if factor is None:
        raise make_error(
            f"the unit {match['unit'][:40]!r}, which does not convert to '{rule.unit}'."
        )
    return value * factor.numerator / factor.denominator


def _split_results(matches: list[_Match]) -> list[list[_Match]]:
    """Split matches into results, which have at most one value of each metric."""
    counts = Counter(match.rule.metric for match in matches)
    if len(set(counts.values())) == 1:
        by_metric = [[x for x in matches if x.rule.metric == metric] for metric in counts]
        return list(map(list, zip(*by_metric, strict=True)))
    # Some result lacks a metric. A new one starts where the order of the metrics starts again.
    ranks = {metric: rank for rank, metric in enumerate(counts)}
    results: list[list[_Match]] = []
    for match in matches:
        if not results or ranks[match.rule.metric] <= ranks[results[-1][-1].rule.metric]:
            results.append([])
        results[-1].append(match)
    return results


def _find_failure(result: list[_Match], metric_names: Mapping[str, None]) -> str | None:
    present = {match.rule.metric for match in result}
    if missing := [name for name in metric_names if name not in present]:
        return f"`extract` has no match for {format_list(missing)}."
    for _, rule, value, _ in result:
        if not math.isfinite(value) or (rule.must_be_positive and value <= 0):
            return f"a result is left out, as its {rule.metric} is 0, negative or not finite."
    return None


TOOL = Tool("extract", detect_format, read_results, units.infer_metric, is_generic=True)
