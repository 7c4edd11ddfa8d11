"""Workbooks that vApus 2.4's own export code wrote. Their README gives the expected values."""

import pytest

import vmperf
from tests.readers.workbooks import list_failed_runs, list_rows, read_result
from tests.support import CORPUS, needs_corpus

pytestmark = needs_corpus
EXPORTED = CORPUS / "vapus" / "exported"
SCENARIOS = [
    *("plain-en-US", "plain-nl-BE", "nolabel-en-US", "before-en-US", "cancel-en-US"),
    *("cancel-before-en-US", "gap-en-US", "twomon-long-en-US", "charts-en-US", "tiles-en-US"),
]
STEPS = [(1, 5, 80, 0), (2, 5, 80, 0), (3, 10, 160, 0), (4, 25, 400, 6)]


def read_export(tmp_path, name):
    return read_result(tmp_path, (EXPORTED / name).read_bytes())


def test_scenarios_cover_the_directory():
    expected = {f"{name}-{kind}" for name in SCENARIOS for kind in ("overview.xlsx", "rich.zip")}
    assert {path.name for path in EXPORTED.glob("*-*.*")} == expected


@pytest.mark.parametrize("kind, execution_count", [("overview.xlsx", 2), ("rich.zip", 1)])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_exported_workbook(tmp_path, scenario, kind, execution_count):
    frame, diagnostics = read_export(tmp_path, f"{scenario}-{kind}")
    is_cancelled, is_tiled = scenario.startswith("cancel"), scenario.startswith("tiles")
    is_chart = scenario.startswith("charts") and kind == "rich.zip"
    frame = frame.assign(test=frame["test"].astype(object).fillna(""))
    steps = (
        frame[frame["monitor"].isna()]
        .pivot(index=["test", "repeat", "step", "concurrency"], columns="metric", values="value")
        .reset_index()
    )
    series_count = 2 if is_tiled else execution_count
    expected = STEPS[: 3 if is_cancelled else 4] * series_count
    users = steps["concurrency"].to_numpy(float)
    assert list_rows(steps, "step", "concurrency", "errors") == [(*x[:2], x[3]) for x in expected]
    # Each user waits for about 1 s between requests.
    assert list(steps["throughput"]) == pytest.approx(users / (1.0245 + users / 1000), rel=0.04)
    if not is_chart:
        assert list(steps["requests"]) == [step[2] for step in expected]
        assert (steps["response_time"] - users).between(20, 29).all()
        assert (steps["wall_clock_rate"] / steps["throughput"]).between(0.85, 1).all()
    expected_failures = execution_count if is_cancelled else 0
    expected_failures += 8 * (is_tiled and kind == "overview.xlsx")
    assert len(list_failed_runs(diagnostics)) == expected_failures
    if scenario.startswith(("plain", "nolabel", "before", "twomon")):
        assert not diagnostics
        assert frame["monitor"].nunique() == (2 if scenario.startswith("twomon") else 1)


def test_zeros_of_the_second_test_are_attributed_to_the_export(tmp_path):
    _, diagnostics = read_export(tmp_path, "tiles-en-US-overview.xlsx")
    assert {each.labels["test"] for each in diagnostics} == {"[TS 1.2]"}
    [message] = {each.message for each in diagnostics}
    assert "cached table" in message and "zip" in message


def test_stalled_client_is_worse_at_every_step():
    study = vmperf.load(EXPORTED / "stalled-client")
    rows = study.compare().query("metric == 'wall_clock_rate'")
    assert list_rows(rows, "concurrency", "verdict") == [(x, "worse") for x in (5, 10, 25)]
    assert list(rows["overhead"]) == pytest.approx([90] * 3, abs=3)
    assert study.gate(10).status == 1
