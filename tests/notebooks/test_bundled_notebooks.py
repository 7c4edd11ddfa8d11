"""The bundled notebooks, on their own studies and on studies that they were not written for."""

import itertools
import random
import re

import pytest

import vmperf
from tests.builders import (
    get_row,
    load_study,
    make_iozone_output,
    make_netperf_output,
    make_sar_output,
    make_vapus_output,
    write_files,
)
from tests.generators import apicv
from tests.notebook_runner import read_cells, run_notebook
from tests.plot.layout import assert_nothing_is_clipped_or_covered
from tests.support import SAMPLES
from vmperf import blocks
from vmperf.config import bundled

NOTEBOOKS = sorted(bundled.list_notebooks())
NOTEBOOKS_WITHOUT_BUILDS = [name for name in NOTEBOOKS if name != "history"]
COMPARING_NOTEBOOKS = ["overhead", "significance", "tuning", "apicv"]
LEVELS = ["metal", "kvm $x$", "xen"]


def write_mixed_study(directory, run_count, missing_cell):
    """Write a study of four tools, with other label names and three levels."""
    rng = random.Random(1)
    files = {}
    for (index, level), size, run in itertools.product(enumerate(LEVELS), (1, 2), range(run_count)):
        if (level, size) != missing_cell:
            path, speed = f"{level}/{size}/{run}", (1 - index / 5) * rng.uniform(0.98, 1.02)
            for member in range(size):
                files[f"{path}/g{member}.out"] = make_iozone_output(
                    int(90_000 * speed) + member + size
                )
            files[f"{path}/net.txt"] = make_netperf_output(5000 * speed)
            files[f"{path}/cpu.txt"] = make_sar_output([[30 * speed, 20], [40, 50 * speed]])
            files[f"{path}/web.txt"] = make_vapus_output(
                [(users, min(users, 30) * speed) for users in range(10, 70, 10)],
                response_time=int(900 / speed),
            )
    patterns = "".join(
        f"\n - '{{hypervisor}}/{{boxes}}/{{run}}/{name}'" for name in ("g{member}.out", "*.txt")
    )
    settings = f"factor: hypervisor\nbaseline: metal\nfiles:{patterns}"
    return write_files(directory, files | {"study.yml": settings})


def write_netperf_study(directory, get_output):
    """Write 3 runs of the sides a and b with 1 and 2 guests, from `get_output(side, vms, run)`."""
    cells = itertools.product("ab", (1, 2), (1, 2, 3))
    files = {"{}/{}/{}.txt".format(*cell): get_output(*cell) for cell in cells}
    settings = "files: ['{side}/{vms}/{run}.txt']\nfactor: side\nbaseline: a"
    return write_files(directory, files | {"study.yml": settings})


def make_rate_output(side, vms, run):
    return make_netperf_output({"a": 1000, "b": 500}[side] * vms + run)


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_stored_notebook_has_one_parameters_cell_and_was_run(notebook):
    cells = [cell for cell in read_cells(notebook) if cell.cell_type == "code"]
    assert ["parameters" in cell.metadata.get("tags", ()) for cell in cells].count(True) == 1
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))


@pytest.mark.parametrize("notebook", NOTEBOOKS_WITHOUT_BUILDS)
@pytest.mark.parametrize(
    ("run_count", "missing_cell"), [(1, None), (3, ("xen", 2)), (3, ("metal", 1))]
)
def test_notebook_runs_on_other_names_one_run_or_a_missing_cell(
    notebook, run_count, missing_cell, tmp_path
):
    text = run_notebook(notebook, write_mixed_study(tmp_path, run_count, missing_cell)).text
    assert all(level in text for level in LEVELS)
    assert not re.search(r"\b(nan|None|inf)\b|<NA>", text)
    if notebook != "activity":
        assert ("too few runs" if run_count == 1 else "worse") in text


# Wiki pages embed these names, which are those of release 0.1 and `exits` and `wall-clock-rate`.
@pytest.mark.parametrize(
    ("study", "notebook", "figures", "expected"),
    [
        (
            "response-time",
            "overhead",
            "overhead runs",
            ["+119.7% [94.1, 148.5]", "-45.4% [-52.7, -37.1]"],
        ),
        ("vapus", "significance", "changes runs", ["-1.73% [-17.38, 16.87]", "0.694", "0.9245"]),
        (
            "switch-dns",
            "tuning",
            "ranking scaling-vcpus",
            ["-52.3%", "+109.5%", " 0.86 ", " 1.92 ", "no baseline"],
        ),
        ("live-migration", "tuning", "ranking", ["-43.4%", "-55.2%"]),
        (
            "disk-model",
            "apicv",
            "overall throughput gains cpu cpu-change",
            ["+11.7% [4.4, 19.4]", "+16.8% [8.8, 25.4]"],
        ),
        ("disk-model", "activity", "cpu-1 cpu-2 cores-1 cores-2", ["27.7 to 90.4%"]),
        (
            "vapus-simulated",
            "load_test",
            "changes throughput response-time wall-clock-rate errors monitors",
            ["at 65 users", "+21.7 ms", "over 90% CPU"],
        ),
    ],
)
def test_page_has_the_known_answers_and_figure_names(study, notebook, figures, expected):
    run = run_notebook(notebook, study)
    assert run.figure_names == figures.split()
    assert [text for text in expected if text not in run.text] == []
    for picture in run.get_blocks(blocks.Picture):
        assert_nothing_is_clipped_or_covered(picture.figure)


@pytest.mark.parametrize("notebook", NOTEBOOKS_WITHOUT_BUILDS)
def test_suggestions_in_the_last_cell_run(notebook):
    variables = run_notebook(notebook).variables
    suggestions = re.findall(r"\| `(.*?)`", read_cells(notebook)[-1].source)
    assert len(suggestions) >= 5
    for code in suggestions:
        scope = dict(variables)
        exec(code, scope)
        if code.startswith("data = "):
            assert not scope["data"].compare().equals(variables["data"].compare())
        elif code.startswith(("data.", "work.")):
            assert len(eval(code, scope))


def test_analyst_can_restrict_the_study_change_the_margin_and_exclude_a_run():
    edit = 'data = data.where(load="idle").exclude_runs("a backup ran", level="host", run=3)'
    run = run_notebook("overhead", edit=edit, margin=10, confidence=0.99)
    assert run.variables["comparison"]["n_baseline"].tolist() == [5, 5]
    assert "1 exclusion" in run.answer
    assert all(
        text in run.text for text in ("a backup ran", "99% interval", "within ±10%", "2(n - 1)")
    )


@pytest.mark.parametrize(
    ("notebook", "study", "message"),
    [
        ("activity", "dns", "no recording of sar or Performance Monitor"),
        ("load_test", "disk-model", "no load test"),
        ("load_test", "vapus", "no load test"),
        ("apicv", "switch-dns", "no label that counts guests"),
        ("apicv", "response-time", "no label that counts guests"),
    ],
)
def test_notebook_says_what_the_study_lacks(notebook, study, message):
    with pytest.raises(vmperf.InputError, match=message):
        run_notebook(notebook, study)


@pytest.mark.parametrize("notebook", COMPARING_NOTEBOOKS)
def test_failed_runs_are_in_the_answer(notebook, tmp_path):
    def get_output(side, vms, run):
        return "" if (side, vms) == ("b", 2) else make_rate_output(side, vms, run)

    run = run_notebook(notebook, write_netperf_study(tmp_path, get_output))
    assert "3 failed runs" in run.answer and "0 of 3 runs" in run.text


@pytest.mark.parametrize("notebook", ["overhead", "significance", "tuning"])
def test_page_is_written_when_every_run_of_the_level_failed(notebook, tmp_path):
    def get_output(side, vms, run):
        return "" if side == "b" else make_rate_output(side, vms, run)

    answer = run_notebook(notebook, write_netperf_study(tmp_path, get_output)).answer
    assert "6 failed runs" in answer and "Best" not in answer


@pytest.mark.parametrize("notebook", [*COMPARING_NOTEBOOKS, "load_test"])
def test_invalid_rows_are_in_the_answer_and_never_significant(notebook, tmp_path):
    files = {
        f"{side}/{run}.txt": make_vapus_output(
            [(users, users * speed + run / 10) for users in (10, 20, 30)],
            errors=dict.fromkeys((10, 20, 30), errors),
            response_time=100 + run,
        ).replace("Measured Time (ms)", "Other")  # without wall_clock_rate, which stays valid
        for side, speed, errors in [("a", 1, 0), ("b", 2, 500)]
        for run in (1, 2, 3)
    }
    load_study(tmp_path, files, ["{side}/{run}.txt"])
    answer = run_notebook(notebook, tmp_path).answer
    assert "invalid" in answer and "Invalid: More than 1% of requests failed" in answer
    assert "significantly" not in answer and not re.search(r"[-+]\d", answer)


def test_tuning_ranks_on_shared_conditions():
    answer = run_notebook("tuning", "switch-dns").answer
    assert answer.startswith("Best mean query rate on shared conditions: simbo 3 vCPU")
    assert "better in 3 of their 4 shared conditions" in answer


def test_tuning_measures_an_option_that_the_recordings_lack(tmp_path):
    files = {f"{side}/host.sar": make_sar_output([ord(side) / 2]) for side in "ab"}
    for side, share in itertools.product("ab", (0.5, 1.5)):
        files[f"{side}/{share}.txt"] = make_netperf_output(ord(side) * share)
    load_study(tmp_path, files, ["{side}/{share}.txt", "{side}/host.sar"])
    run = run_notebook("tuning", tmp_path)
    assert run.variables["option_costs"]["share"]["change"].tolist() == pytest.approx([200, 200])
    assert "scaling-share" in run.figure_names


def test_apicv_shows_exits_by_reason_and_per_unit_of_work():
    run = run_notebook("apicv", "apicv-simulated")
    row = get_row(run.variables["per_work"].compare_overall())
    gains = [apicv.get_true_gain(*x) for x in itertools.product(apicv.OPERATIONS, apicv.GUESTS)]
    expected = (100 + apicv.get_true_exit_change()) / (1 + sum(gains) / len(gains) / 100) - 100
    assert row.change_low < expected < row.change_high and row.unit == "exits per KiB"
    assert "exits" in run.figure_names and "APIC_WRITE 0 " in run.text
    assert "0.52 9.30" in run.text  # Intel's range for pread
    assert all("simulated" in table.caption for table in run.get_blocks(blocks.Table))


def test_load_test_shows_a_stalled_client_in_the_wall_clock_rate(tmp_path):
    files = {
        f"{side}/{run}.txt": make_vapus_output(
            [(users, users + offset + run / 100) for users in (10, 20, 30)],
            response_time=100 + run,
        )
        for side, offset in [("a", 0), ("b", 0.04)]
        for run in (1, 2, 3)
    }
    for name in ("b/1.txt", "b/2.txt", "b/3.txt"):  # the measured time doubles
        files[name] = re.sub(r"(?<=120\t0\t)\d+", lambda x: str(2 * int(x[0])), files[name])
    load_study(tmp_path, files, ["{side}/{run}.txt"], "metrics: [throughput]")
    answer = run_notebook("load_test", tmp_path).answer
    assert "wall_clock_rate: significantly worse in all 3 conditions, change from -49.9" in answer


def test_load_test_that_ends_early_says_where(tmp_path):
    curve = [(users, min(users, 50)) for users in range(10, 100, 10)]
    files = {"a.txt": make_vapus_output(curve), "b.txt": make_vapus_output(curve[:3])}
    load_study(tmp_path, files, ["{side}.txt"])
    answer = run_notebook("load_test", tmp_path).answer
    assert "at 50 users for a, and not reached by 30 users for b" in answer


def test_activity_names_a_hot_core_in_a_single_file(tmp_path):
    write_files(tmp_path, {"hot.sar": make_sar_output([[3, 2, 99, 4]] * 20)})
    answer = run_notebook("activity", tmp_path / "hot.sar").answer
    assert "CPU use 27.0%" in answer and "core 2 (99% busy, mostly system" in answer


@pytest.mark.parametrize(
    ("file", "expected"),
    [("simulated_hot_core.csv", "core 0 ("), ("simulated_hyperv_host.csv", "core Hv LP 2 (")],
)
def test_activity_reads_performance_monitor_logs(file, expected):
    run = run_notebook("activity", SAMPLES / "perfmon" / file)
    assert expected in run.answer
    assert ("hypervisor time" in run.answer) == ("hyperv" in file)
    assert run.figure_names == ["cpu-1", "cores-1", "disk-1", "network-1"]
