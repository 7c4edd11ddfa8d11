"""Helpers for the tests of the readers of recordings: sar, perfmon and kvm."""

import csv
import re

import pytest

from tests.support import CORPUS, needs_corpus
from vmperf.readers import InputFile, read_files
from vmperf.readers.source import ReadOptions


def read_with_diagnostics(path, **options):
    """Return the measurements and the diagnostics of one file."""
    result = read_files([InputFile(str(path), path.name, is_explicit=True)], ReadOptions(**options))
    return result.measurements, result.diagnostics


def read_with_codes(path, **options):
    """Return the measurements and the distinct diagnostic codes, in order."""
    frame, diagnostics = read_with_diagnostics(path, **options)
    return frame, list(dict.fromkeys(each.code for each in diagnostics))


def write_text(directory, text):
    path = directory / "recording"
    path.write_text(text)
    return path


def load_cases(directory):
    """Return (path, check, expected) for each row of cases.csv. Public files need the corpus."""
    cases = []
    with (directory / "cases.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            kind, name = row["file"].split("/")
            is_own = kind == "generated"
            path = directory / name if is_own else CORPUS / directory.name / row["file"]
            marks = () if is_own else needs_corpus
            case_id = f"{name}: {row['check']}"
            cases.append(pytest.param(path, row["check"], row["expected"], id=case_id, marks=marks))
    return cases


def parse_numbers(text):
    """Return the numbers in an `expected` cell."""
    return [float(x) for x in re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e-\d+)?", text)]
