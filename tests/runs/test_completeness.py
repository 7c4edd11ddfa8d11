"""Failed, missing, duplicate and excluded runs, and what they do to the gate."""

import pandas as pd
import pytest

import vmperf
from tests.builders import (
    compare_with_warnings,
    get_row,
    load_study,
    make_frame,
    make_iozone_output,
    make_netperf_output,
    write_files,
)
from tests.runs.support import NETPERF_FAILURE, RUN_PATTERNS, get_notes
from vmperf.study.from_levels import build_study

RATES = {"a": [1000, 1004, 996, 1002, 998], "b": [1001, 1005, 995, 1003, 997]}
FILES = {
    f"{side}/run{run}.txt": make_netperf_output(rate)
    for side, rates in RATES.items()
    for run, rate in enumerate(rates, 1)
}


def omit(*names):
    return {name: text for name, text in FILES.items() if name not in names}


def test_a_clean_study_passes_without_diagnostics(tmp_path):
    study = load_study(tmp_path, FILES, RUN_PATTERNS)
    assert study.gate(5).status == 0 and study.diagnostics.empty


@pytest.mark.parametrize("content", ["", NETPERF_FAILURE, "Killed\n"])
@pytest.mark.parametrize(
    "where", ["{side: b, run: 3}", "{Level: B, run: 03}", "{source: b/run3.txt}"]
)
def test_a_failed_run_blocks_the_gate_until_it_is_excluded(tmp_path, content, where):
    files = FILES | {"b/run3.txt": content}
    study = load_study(tmp_path, files, RUN_PATTERNS)
    row = get_row(study.compare())
    assert (row.n, row.n_failed, row.verdict, study.gate(5).status) == (4, 1, "equivalent", 3)
    assert set(study.diagnostics.query("severity == 'incomplete'").source) == {"b/run3.txt"}
    assert tmp_path / "b/run3.txt" in study.get_sources(level="b")
    study = load_study(
        tmp_path, files, RUN_PATTERNS, f"exclude: [{{where: {where}, reason: a backup}}]"
    )
    row = get_row(study.compare())
    assert (row.n, row.n_failed, study.gate(5).status) == (4, 0, 0)
    assert "a backup" in row.note and "a backup" in get_notes(study)


def test_an_excluded_run_leaves_every_frame(tmp_path):
    whole = load_study(tmp_path, FILES | {"b/run3.txt": make_netperf_output(500)}, RUN_PATTERNS)
    study = whole.exclude_runs("a backup", side="b", run=3)
    assert (whole.gate(5).status, study.gate(5).status) == (3, 0)
    for frame in (study.runs, study.measurements):
        assert set(frame.query("side == 'b'").run) == {1, 2, 4, 5}
    assert study.where(run=[1, 2]).compare().n.tolist() == [2]


@pytest.mark.parametrize("pattern", ["{side}/run{run}.txt", "{side}/*.txt"])
def test_a_run_that_is_excluded_by_its_source_is_not_missing(tmp_path, pattern):
    study = load_study(tmp_path, FILES, [pattern]).exclude_runs("a backup", source="b/run3.txt")
    assert (get_row(study.compare()).n, study.gate(5).status) == (4, 0)


def test_pairing_survives_a_merge(tmp_path):
    study = load_study(tmp_path, FILES, RUN_PATTERNS, "paired: true")
    merged = study.runs.merge(pd.DataFrame({"side": ["a", "b"], "cores": [2, 4]}))
    assert vmperf.compare(merged).p_value.tolist() == study.compare().p_value.tolist()


def test_runs_that_files_number_can_be_excluded(tmp_path):
    files = FILES | {"b/run3.txt": make_netperf_output(500), "b/run4.txt": ""}
    study = load_study(tmp_path, files, ["{side}/*.txt"]).exclude_runs("x", side="b", run=[3, 4])
    assert (get_row(study.compare()).n, study.gate(5).status) == (3, 0)
    assert 500 not in set(study.measurements.value)


@pytest.mark.parametrize(
    ("labels", "cause"), [({"run": 9}, "matches no run with run 9"), ({"sid": "b"}, "mean 'side'")]
)
def test_an_exclusion_that_matches_nothing_is_an_error(tmp_path, labels, cause):
    with pytest.raises(vmperf.InputError, match=cause):
        load_study(tmp_path, FILES, RUN_PATTERNS).exclude_runs("typo", **labels)


def test_an_excluded_level_has_no_row_but_excluding_its_runs_one_by_one_proves_nothing(tmp_path):
    study = load_study(tmp_path, FILES | {"c/run1.txt": ""}, RUN_PATTERNS)
    assert study.gate(5).status == 3
    assert study.where(level="b").gate(5).status == 0
    assert study.exclude_runs("unsupported", side="c").compare().level.tolist() == ["b"]
    assert study.exclude_runs("unsupported", side="c").gate(5).status == 0
    assert study.exclude_runs("crashed", side="c", run=1).gate(5).status == 3


def test_a_baseline_with_only_failed_runs_keeps_its_row(tmp_path):
    files = FILES | {f"a/run{run}.txt": "" for run in range(1, 6)}
    study = load_study(tmp_path, files, RUN_PATTERNS)
    row = get_row(study.compare())
    assert (row.n_baseline, row.n_baseline_failed, row.n, study.gate(5).status) == (0, 5, 5, 3)


def test_a_cell_that_failed_on_both_sides_keeps_its_row(tmp_path):
    files = {f"1/{name}": text for name, text in FILES.items()} | {
        f"8/{name}": "" for name in FILES
    }
    study = load_study(tmp_path, files, ["{vms}/{side}/run{run}.txt"])
    row = get_row(study.compare(), vms=8)
    assert (row.n, row.n_failed, row.n_baseline_failed, study.gate(5).status) == (0, 5, 5, 3)
    assert "0 of 5 runs" in vmperf.render(study.compare())
    assert study.where(vms=1).gate(5).status == 0


def test_a_cell_without_baseline_blocks_the_gate(tmp_path):
    files = {f"1/{name}": text for name, text in FILES.items()}
    files |= {f"8/b/run{run}.txt": make_netperf_output(run) for run in (1, 2)}
    assert load_study(tmp_path, files, ["{vms}/{side}/run{run}.txt"]).gate(5).status == 3


@pytest.mark.parametrize(
    ("deleted", "extra", "status"),
    [
        ("b/run3.txt", "", 3),
        ("a/run1.txt", "", 3),
        ("b/run5.txt", "", 0),
        ("b/run5.txt", "paired: yes", 3),
    ],
)
def test_a_gap_in_the_run_numbers_is_a_missing_run(tmp_path, deleted, extra, status):
    study = load_study(tmp_path, omit(deleted), RUN_PATTERNS, extra)
    assert study.gate(5).status == status
    if status:
        assert study.exclude_runs("lost", side=deleted[0], run=deleted[5]).gate(5).status == 0


def test_interleaved_run_numbers_have_no_gaps(tmp_path):
    files = omit("a/run2.txt", "a/run4.txt", "b/run1.txt", "b/run3.txt", "b/run5.txt")
    assert load_study(tmp_path, files, RUN_PATTERNS).notes == []


def test_a_file_cut_between_two_results_is_incomplete(tmp_path):
    files = {
        name: text + make_netperf_output(500 + index % 3 + index / 10, request=9)
        for index, (name, text) in enumerate(FILES.items())
    }
    assert load_study(tmp_path, files, RUN_PATTERNS).gate(5).status == 0
    study = load_study(tmp_path, files | {"b/run5.txt": FILES["b/run5.txt"]}, RUN_PATTERNS)
    finding = get_row(study.diagnostics, code="missing_result")
    assert (finding.side, finding.run, finding.request_bytes, study.gate(5).status) == (
        "b",
        5,
        9,
        3,
    )


def test_a_copy_makes_only_the_copying_level_invalid(tmp_path):
    copies = {f"c/run{run}.txt": FILES[f"a/run{run}.txt"] for run in range(1, 6)}
    rows = load_study(tmp_path, FILES | copies, RUN_PATTERNS).compare()
    assert rows.verdict.tolist() == ["equivalent", "invalid"]


def test_a_resaved_copy_is_invalid(tmp_path):
    copies = {f"b/run{run}.txt": FILES[f"a/run{run}.txt"] + "\n" for run in range(1, 6)}
    study = load_study(tmp_path, FILES | copies, RUN_PATTERNS)
    assert (get_row(study.compare()).verdict, study.gate(5).status) == ("invalid", 3)


def test_files_with_one_short_number_may_be_equal_by_chance(tmp_path):
    seconds = {"a": [12, 12, 13], "b": [12, 13, 13]}
    files = {
        f"{side}/run{run}.txt": f"name,time (s)\nboot,{value}\n"
        for side, values in seconds.items()
        for run, value in enumerate(values, 1)
    }
    row = get_row(load_study(tmp_path, files, RUN_PATTERNS).compare())
    assert (row.n_baseline, row.n, row.verdict) == (3, 3, "inconclusive")


def test_sources_open_from_any_directory(tmp_path, monkeypatch):
    load_study(tmp_path / "study", FILES, RUN_PATTERNS)
    monkeypatch.chdir(tmp_path)
    study = vmperf.load("study")
    monkeypatch.chdir(write_files(tmp_path / "elsewhere", {"x": ""}))
    [path] = study.get_sources(side="b", run=2, metric="transaction_rate")
    assert path.read_text() == FILES["b/run2.txt"]


def test_selecting_a_level_keeps_the_baseline_for_comparing(tmp_path):
    study = load_study(tmp_path, FILES | {"c/run1.txt": make_netperf_output(7)}, RUN_PATTERNS)
    assert set(study.where(level="b").runs.side) == {"a", "b"}
    assert set(study.where(side="b").runs.side) == {"b"}
    assert study.where(side="b").compare()[["level", "n_baseline"]].to_numpy().tolist() == [
        ["b", 5]
    ]


def test_a_study_displays_its_cells_and_diagnostics_as_text(tmp_path):
    files = {name.replace("b/", "<b>/"): text for name, text in FILES.items()}
    bundle = load_study(tmp_path, files | {"a/run2.txt": ""}, RUN_PATTERNS)._repr_mimebundle_()
    assert ["netperf", "4", "5"] in [line.split() for line in bundle["text/plain"].splitlines()]
    assert "a (baseline), &lt;b&gt;" in bundle["text/html"] and "a/run2.txt" in bundle["text/html"]


def test_a_copy_that_replaces_a_run_blocks_the_gate_and_an_extra_one_does_not(tmp_path):
    for name, status in (("b/run3.txt", 3), ("b/run5.txt", 3), ("b/run6.txt", 0)):
        study = load_study(tmp_path / name, FILES | {name: FILES["b/run2.txt"]}, RUN_PATTERNS)
        assert study.gate(5).status == status


def test_a_partial_copy_with_other_line_ends_is_invalid(tmp_path):
    copies = {f"b/run{n}.txt": FILES[f"a/run{n}.txt"].replace("\n", "\r\n") for n in range(1, 5)}
    rows = load_study(tmp_path, omit("b/run5.txt") | copies, RUN_PATTERNS).compare()
    assert get_row(rows).verdict == "invalid"


def test_a_selection_does_not_hide_a_copy(tmp_path):
    files = {f"idle/{name}": text for name, text in FILES.items()}
    for run in range(1, 6):
        files[f"net/a/run{run}.txt"] = make_netperf_output(1000.5 + run % 3 + run / 7)
        files[f"net/b/run{run}.txt"] = FILES[f"b/run{run}.txt"]
    study = load_study(tmp_path, files, ["{load}/{side}/run{run}.txt"])
    assert study.where(load="net").gate(5).status == 3


def test_equal_files_at_line_rate_are_not_copies(tmp_path):
    rates = {
        "a": [941.38, 941.41, 941.38, 941.40, 941.41],
        "b": [941.38, 941.39, 941.39, 941.41, 941.4],
    }
    files = {
        f"{side}/run{run}.txt": make_netperf_output(rate)
        for side, values in rates.items()
        for run, rate in enumerate(values, 1)
    }
    study = load_study(tmp_path, files, RUN_PATTERNS)
    row = get_row(study.compare())
    assert (row.n_baseline, row.n, study.gate(5).status) == (5, 5, 0)


@pytest.mark.parametrize(
    "message",
    [
        "Killed",
        "Segmentation fault (core dumped)",
        "./run.sh: line 4:  8123 Killed                  netperf -H server",
        "run.sh: line 4: netperf: command not found",
        "ssh: connect to host 192.0.2.2 port 22: No route to host",
    ],
)
def test_a_shell_error_is_a_failed_run(command, tmp_path, message):
    write_files(tmp_path, FILES | {"b/last.log": f"{message}\n"})
    assert command("compare", tmp_path / "a", tmp_path / "b", "--max-overhead", 5)[0] == 3
    logs = {f"{side}.log": make_netperf_output(*rates) for side, rates in RATES.items()}
    logs["b.log"] += f"{message}\n" * 2
    assert get_row(load_study(tmp_path / "logs", logs, ["{side}.log"]).compare()).n_failed == 2


def test_another_tools_failure_does_not_block_a_selection(tmp_path):
    disk = {f"{name}.disk": make_iozone_output(9000 + n) for n, name in enumerate(FILES)}
    files = FILES | disk | {"b/run3.txt.disk": ""}
    study = load_study(tmp_path, files, [*RUN_PATTERNS, "{side}/run{run}.txt.disk"])
    assert study.gate(5).status == 3
    assert study.where(test="TCP_RR").gate(5).status == 0
    assert study.with_settings(metrics="transaction_rate").gate(5).status == 0


def test_a_study_s_frames_keep_its_failed_runs_and_copies(tmp_path):
    study = load_study(
        tmp_path, FILES | {"b/run2.txt": FILES["a/run1.txt"], "b/run6.txt": ""}, RUN_PATTERNS
    )
    for frame in (study.runs, study.compared_runs, study.measurements):
        row = get_row(compare_with_warnings(frame)[0])
        assert (row.verdict, row.n_failed) == ("invalid", 1)


def test_a_run_with_other_options_can_be_excluded_by_its_number(tmp_path):
    files = {name: make_iozone_output(9000 + 3 * n % 7 * 10 + n) for n, name in enumerate(FILES)}
    files["b/run3.txt"] = make_iozone_output(2000, options="-I")
    study = load_study(tmp_path, files, ["{side}/*.txt"])
    assert [x.gate(5).status for x in (study, study.exclude_runs("a trial", side="b", run=3))] == [
        3,
        0,
    ]


def test_changing_metrics_finds_the_results_that_a_run_lacks_for_those():
    frame = pd.concat([make_frame(name, a=[1, 2, 3], b=[4, 5, 6]) for name in ("rate", "other")])
    study = build_study([frame.iloc[:-1]], {"factor": "side", "baseline": "a", "metrics": "rate"})
    assert "missing_result" not in set(study.diagnostics.code)
    both = study.with_settings(metrics=["rate", "other"])
    assert "missing_result" in set(both.diagnostics.code)
    assert study.with_settings(metrics="other").reduction is study.reduction


@pytest.mark.parametrize(
    ("deleted_names", "codes"),
    [([], []), (["large"], ["missing_result"]), (["small", "large"], ["missing_run"])],
)
def test_missing_file_among_several_of_one_tool(tmp_path, deleted_names, codes):
    files = {
        f"{side}/{name}{run}.txt": make_netperf_output(
            1000 + size + 1.37 * run + (side == "b") / 4, request=size
        )
        for side in "ab"
        for name, size in (("small", 1), ("large", 64))
        for run in (1, 2, 3, 4)
        if not (side == "b" and run == 2 and name in deleted_names)
    }
    study = load_study(tmp_path, files, ["{side}/small{run}.txt", "{side}/large{run}.txt"])
    assert [each.code for each in study.reduction.diagnostics] == codes
    assert study.gate(10).status == (3 if codes else 0)
