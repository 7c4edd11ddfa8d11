"""The damage checks reject readers that refuse damaged files, hide a loss, or change a value."""

import re

import pytest

from tests.readers import damage
from tests.readers.logs import write_output
from vmperf.readers import TOOLS
from vmperf.readers.tool import Metric, Tool, make_columns

RUN = "invented benchmark\nwarming up\nrate 1234 end\n"


def make_reader(fault):
    def read_results(source):
        pattern = r"rate (\d+)" if fault == "accepts a truncated value" else r"rate (\d+) end"
        values = [float(text) for text in re.findall(pattern, source.text)]
        if fault == "refuses every damaged file" and source.text.replace(RUN, "").strip():
            raise source.make_no_results_error("damaged.")
        if fault != "hides the loss" and source.text.count("benchmark") > len(values):
            source.report_failed_run("cut off.")
        rows = [(repeat, "rate", value, "1/s") for repeat, value in enumerate(values, 1)]
        return make_columns(("repeat", "metric", "value", "unit"), rows)

    return Tool("invented", lambda x: "benchmark" in x.text, read_results, lambda *_: Metric("1/s"))


CHECKS = [damage.check_truncation, damage.check_deleted_and_duplicated_lines]


@pytest.mark.parametrize("check", CHECKS)
def test_correct_reader_passes(check, tmp_path, monkeypatch):
    monkeypatch.setitem(TOOLS, "invented", make_reader(None))
    check(write_output(tmp_path, RUN), tmp_path)


@pytest.mark.parametrize(
    ("check", "fault", "message"),
    [
        *((check, "refuses every damaged file", "an intact result") for check in CHECKS),
        *((check, "hides the loss", "not reported") for check in CHECKS),
        (damage.check_truncation, "accepts a truncated value", "a value changed"),
    ],
)
def test_faulty_reader_fails(check, fault, message, tmp_path, monkeypatch):
    monkeypatch.setitem(TOOLS, "invented", make_reader(fault))
    with pytest.raises(AssertionError, match=message):
        check(write_output(tmp_path, RUN), tmp_path)
