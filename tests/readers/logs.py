"""Helpers for the tests of readers of benchmark logs."""

import csv
import re
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

import vmperf
from tests.support import CORPUS, SAMPLES, needs_corpus, read_with_warnings
from vmperf.readers import list_input_files, read_files

SERVER_TIMEOUT_SECONDS = 30


def _read_case_rows(directory):
    if not (directory / "cases.csv").exists():
        return []
    with open(directory / "cases.csv", newline="") as file:
        return list(csv.DictReader(file))


def load_cases(tool):
    """Return (path, check, expected) for each row of cases.csv in the samples and the corpus.

    Without the corpus, one skipped case stands for its rows.
    """
    sample_rows = _read_case_rows(SAMPLES / tool)
    corpus_rows = [row for row in _read_case_rows(CORPUS / tool) if row not in sample_rows]
    cases = [(SAMPLES / tool / row["file"].split("/")[-1], row) for row in sample_rows]
    cases += [(CORPUS / tool / row["file"], row) for row in corpus_rows]
    parameters = [
        pytest.param(path, row["check"], row["expected"], id=f"{path.name}: {row['check']}")
        for path, row in cases
    ]
    if not CORPUS.is_dir():
        parameters.append(pytest.param(None, None, None, id="corpus cases", marks=needs_corpus))
    return parameters


def parse_numbers(expected):
    """Return the numbers in a case's expected text, without the powers of ten in its units."""
    return [float(each) for each in re.findall(r"\d+(?:\.\d+)?", re.sub(r"10\^\d", "", expected))]


def select_values(frame, **labels):
    for column, label in labels.items():
        frame = frame[frame[column] == label]
    return frame["value"].tolist()


def get_error_message(path, **options):
    with pytest.raises(vmperf.InputError) as caught:
        vmperf.read(path, **options)
    return str(caught.value)


def write_output(directory, text):
    path = directory / "output.txt"
    path.write_text(text)
    return path


def read_text(directory, text):
    """Return the measurements in `text`, and the message of each warning."""
    return read_with_warnings(write_output(directory, text))


def read_diagnostics(directory, text):
    """Return the measurements in `text`, and its Diagnostic records."""
    result = read_files(list_input_files(write_output(directory, text)))
    return result.measurements, result.diagnostics


def replace_text(text, old, new):
    assert old in text
    return text.replace(old, new)


def read_facts(path):
    return read_files(list_input_files(path)).files[str(path)].facts


def capture_output(*command):
    """Return standard output and standard error together, as `> file 2>&1` gives them."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(list(map(str, command)), text=True, timeout=60, **pipes).stdout


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def run_server(command, is_ready):
    """Run a foreground server until the block ends. `is_ready()` is polled before it starts."""
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **pipes) as server:
        try:
            deadline = time.monotonic() + SERVER_TIMEOUT_SECONDS
            while not is_ready():
                assert server.poll() is None and time.monotonic() < deadline, "no server"
                time.sleep(0.1)
            yield
        finally:
            server.terminate()
