"""Runs and measurements that come back as frames or as vmperf's own CSV."""

import json
from functools import cache

import pandas as pd
import pytest

import vmperf
from tests.builders import get_row, load_study, make_frame, make_iozone_output, write_files
from tests.study.support import make_runs
from tests.support import DATA
from vmperf.config import bundled
from vmperf.study.from_levels import build_study

RESULT_COLUMNS = ["n_baseline", "n", "mean", "change", "change_low", "p_adjusted", "verdict"]
PATTERN = ["{side}/run{run}.txt"]
load = cache(vmperf.load)


def assert_same_results(actual, expected):
    pd.testing.assert_frame_equal(actual[RESULT_COLUMNS], expected[RESULT_COLUMNS], rtol=1e-9)
    assert actual.attrs["origin"] == expected.attrs["origin"]


def write_tables(study, directory):
    directory.mkdir()
    study.runs.to_csv(directory / "runs.csv", index=False)
    study.diagnostics.to_csv(directory / "diagnostics.csv", index=False)
    return directory / "runs.csv"


# Runs do not carry the key `history`, so they give a row for every build.
@pytest.mark.parametrize("name", sorted(set(bundled.list_studies()) - {"nightly-network"}))
def test_runs_give_the_studys_comparison(tmp_path, name):
    study = load(name)
    for runs in (study.runs, write_tables(study, tmp_path / "report")):
        assert_same_results(build_study([runs], {}).compare(), study.compare())


def test_runs_of_release_0_1_take_their_settings_from_options_or_provenance(tmp_path):
    study = load("live-migration")
    runs = study.runs
    path = tmp_path / "runs.csv"
    runs[[*runs.loc[:, :"sources"], "origin"]].to_csv(path, index=False)
    settings = {"factor": "setup", "baseline": "TCP", "describe": ["nics"]}
    assert_same_results(build_study([path], settings).compare(), study.compare())
    (tmp_path / "provenance.json").write_text(json.dumps({"settings": settings}))
    assert_same_results(build_study([path], {}).compare(), study.compare())


def test_runs_survive_merge_concat_and_reordering():
    study = load("vapus")
    runs = study.runs
    for changed in (
        runs.merge(pd.DataFrame({"client": ["physical", "virtual"], "cores": [8, 2]})),
        runs.merge(pd.DataFrame({"run": [1, 2], "temperature": [20.5, 21.0]})),
        pd.concat([runs[runs.run == 1], runs[runs.run == 2]]),
        runs[runs.columns[::-1]],
    ):
        changed.attrs = {}
        assert_same_results(vmperf.compare(changed), study.compare())


def test_concatenated_studies_are_not_pooled():
    runs = load("vapus").runs
    combined = pd.concat([runs.assign(year=2015), runs.assign(year=2016, run=runs.run + 2)])
    result = vmperf.compare(combined)
    assert len(result) == 4 and set(result.n) == {2}


def test_measurements_give_the_studys_comparison():
    study = load("dns")
    assert_same_results(vmperf.compare(study.measurements), study.compare())


@pytest.mark.parametrize(
    ("failed", "status"), [({}, 0), ({"b/run4.txt": ""}, 3), ({"c/run1.txt": ""}, 3)]
)
def test_failed_runs_still_block_the_gate(command, tmp_path, failed, status):
    study = load_study(
        tmp_path / "study", make_runs("a/run{}.txt", "b/run{}.txt") | failed, PATTERN
    )
    path = write_tables(study, tmp_path / "report")
    assert command("compare", path, "--max-overhead", 10)[0] == status
    assert build_study([path], {}).compare().n_failed.sum() == len(failed)
    path.with_name("diagnostics.csv").unlink()
    assert command("compare", path, "--max-overhead", 10)[0] == 3


def test_pooled_sizes_cannot_pass_the_gate(command, tmp_path):
    files = {
        f"{side}/run{run}.txt": make_iozone_output(
            {
                (64, 4): 9000 + run + 10 * ord(side) - 970,
                (128, 4): 8000 + run + 10 * ord(side) - 970,
            }
        )
        for side in "ab"
        for run in (1, 2, 3)
    }
    for by, status in (("[]", 3), ("[file_kib, record_kib]", 0)):
        study = load_study(tmp_path / "study", files, PATTERN, f"by: {by}")
        assert study.gate(10).status == 0
        path = write_tables(study, tmp_path / str(status))
        assert command("compare", path, "--max-overhead", 10)[0] == status
        assert_same_results(build_study([path], {}).compare(), study.compare())


@pytest.mark.parametrize(
    "directories",
    [("dns/host", "dns/qemu-virtio"), ("disk-model/ide/2vm", "disk-model/virtio/2vm")],
)
def test_the_output_of_parse_gives_the_comparison_of_its_files(command, tmp_path, directories):
    paths = [DATA / name for name in directories]
    write_files(
        tmp_path, {f"{n}.csv": command("parse", x)[1] for n, x in zip("ab", paths, strict=True)}
    )
    actual = build_study([tmp_path / "a.csv", tmp_path / "b.csv"], {}).compare()
    assert_same_results(actual, build_study(paths, {}).compare())


def test_runs_saved_by_a_spreadsheet_give_the_same_comparison(tmp_path):
    study = load("dns")
    study.runs.to_csv(tmp_path / "x.csv", sep=";", decimal=",", encoding="utf-8-sig")
    assert_same_results(build_study([tmp_path / "x.csv"], {}).compare(), study.compare())


def test_case_does_not_split_the_labels_of_a_frame():
    frame = make_frame(a={"idle": [1, 2]}, b={"Idle": [3, 4]})
    assert get_row(vmperf.compare(frame, factor="side", baseline="a")).n == 2
