"""study.yml, its patterns and its errors."""

import pytest

import vmperf
from tests.builders import get_row, load_study, make_netperf_output, write_files

FILES = {
    f"{side}/run{run}.txt": make_netperf_output(run + 10 * ord(side))
    for side in "ab"
    for run in (1, 2)
}
VALID_STUDY = 'files: ["{side}/run{run}.txt"]\nfactor: side\nbaseline: a\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VALID_STUDY + "basline: a", "Unknown key 'basline'. Did you mean 'baseline'?"),
        (VALID_STUDY.replace("baseline: a", "baseline: aa"), "no baseline 'aa'. Did you mean 'a'?"),
        (
            VALID_STUDY.replace("baseline: a", ""),
            "Name the baseline, one of the values of 'side': a, b",
        ),
        (VALID_STUDY.replace("factor: side", "factor: sied"), "Did you mean 'side'?"),
        (VALID_STUDY.replace("factor: side", ""), "'factor' is missing"),
        (VALID_STUDY.replace("}.txt", "}.text"), "matches no file. The nearest is 'a/run1.txt'"),
        (VALID_STUDY.replace("{run}", "{run"), "stray brace"),
        (VALID_STUDY.replace("{run}", "{value}"), "cannot be called 'value'"),
        (VALID_STUDY.replace('"', ""), "line 1 is not valid YAML"),
        (VALID_STUDY + "baseline: b", "line 4 gives 'baseline' a second time"),
        (VALID_STUDY + "margin: 0", "'margin' must be a percentage"),
        (VALID_STUDY + "margin: nan", "'margin' must be a percentage"),
        (VALID_STUDY + "confidence: 5", "'confidence' must be"),
        (VALID_STUDY + "paired: maybe", "'paired' cannot be 'maybe'"),
        (VALID_STUDY + "origin: simulted", "Did you mean 'simulated'?"),
        (VALID_STUDY + "members: 2", "no file pattern has {member}"),
        (VALID_STUDY + "order: {side: [b, c]}", "no side 'c'"),
        (VALID_STUDY + "metrics: [transaction]", "Did you mean 'transaction_rate'?"),
        (VALID_STUDY + "machines: {host: cpu.txt}", "cpu.txt: No such file"),
        ("", "key: value"),
    ],
)
def test_errors_name_their_cause(tmp_path, text, message):
    write_files(tmp_path, FILES | {"study.yml": text})
    with pytest.raises(vmperf.InputError) as error:
        vmperf.load(tmp_path).compare()
    assert message in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_type_it_gives_the_same_result(tmp_path, encoding):
    clean = vmperf.load(
        write_files(tmp_path, FILES | {"study.yml": VALID_STUDY + "margin: 2.5\nconfidence: 0.9"})
    )
    typed = "Files: './{side}\\run{Run}.txt'\r\n\r\nFactor: Side\r\nBaseline: A\r\n"
    typed += "margin: 2,5 %\r\nconfidence: 90%"
    (tmp_path / "study.yml").write_bytes(typed.encode(encoding))
    assert vmperf.load(tmp_path / "study.yml").compare().equals(clean.compare())


@pytest.mark.parametrize(
    ("baseline", "other"), [("off", "on"), ("3.10", "3.1"), ("no", "null"), ("01", "1")]
)
def test_labels_stay_as_typed(tmp_path, baseline, other):
    text = f'files: "{{v}}/x"\nfactor: v\nbaseline: {baseline}'
    write_files(
        tmp_path,
        {
            f"{baseline}/x": make_netperf_output(100),
            f"{other}/x": make_netperf_output(50),
            "study.yml": text,
        },
    )
    row = get_row(vmperf.load(tmp_path).compare())
    assert (row.baseline, row.level, row.change) == (baseline, other, pytest.approx(-50))


def test_whole_numbers_sort_as_numbers_and_order_puts_others_first(tmp_path):
    files = {
        f"{s}/{n}/{k}.txt": make_netperf_output(n + ord(s) * ord(k))
        for s in "ab"
        for n in (10, 9)
        for k in "xy"
    }
    result = load_study(
        tmp_path, files, ["{side}/{vms}/{kind}.txt"], "order: {kind: [y]}"
    ).compare()
    assert result[["vms", "kind"]].to_numpy().tolist() == [[9, "y"], [9, "x"], [10, "y"], [10, "x"]]


def test_listed_values_disambiguate_and_restrict_a_label(tmp_path):
    names = ["a_cpu_bound", "qemu_kvm_cpu_bound", "a_idle"]
    files = {f"{name}.txt": make_netperf_output(len(name)) for name in names}
    row = get_row(load_study(tmp_path, files, ["{side}_{load=net|cpu_bound}.txt"]).compare())
    assert (row.load, row.level) == ("cpu_bound", "qemu_kvm")


def test_ambiguous_split_is_an_error_unless_the_run_number_resolves_it(tmp_path):
    files = {"a_1.txt": make_netperf_output(1), "qemu_kvm_12.txt": make_netperf_output(2)}
    assert load_study(tmp_path, files, ["{side}_{run}.txt"]).runs.run.unique().tolist() == [1, 12]
    with pytest.raises(vmperf.InputError, match="two ways"):
        load_study(tmp_path, files, ["{side}_{load}.txt"])


def test_patterns_may_reach_outside_the_directory(tmp_path):
    write_files(tmp_path / "raw", FILES)
    assert (
        get_row(load_study(tmp_path / "study", {}, ["../raw/{side}/**/*{run}.txt"]).compare()).n
        == 2
    )


def test_a_label_cannot_shadow_a_column_of_the_tool(tmp_path):
    files = {
        f"{side}/{test}.txt": make_netperf_output(ord(side) * len(test))
        for side in "ab"
        for test in ("small", "big")
    }
    with pytest.raises(vmperf.InputError, match="already have a column 'test'"):
        load_study(tmp_path, files, ["{side}/{test}.txt"])


def test_where_selects_and_keywords_override():
    dns = vmperf.load("dns")
    part = dns.where(querylog="on", platform=["host", "qemu-e1000"], run=[1, 2, 3])
    assert set(part.measurements.querylog) == {"on"} and set(part.compare().n) == {3}
    assert len(dns.runs) > len(part.runs)
    by_log = dns.compare(factor="querylog", baseline="off", metrics=["query_rate"])
    assert by_log.platform.tolist() == ["host", "qemu-virtio", "qemu-e1000"]
    with pytest.raises(vmperf.InputError, match="Did you mean 'qemu-virtio'"):
        dns.where(platform="qemu-virto")
    with pytest.raises(vmperf.InputError, match="Did you mean 'margin'"):
        dns.compare(margn=3)


def test_a_directory_is_never_taken_for_the_bundled_study_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"dns/run1.txt": make_netperf_output(1)}))
    with pytest.raises(vmperf.InputError, match="no study.yml"):
        vmperf.load("dns")
