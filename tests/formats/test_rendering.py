import io
import json
import re
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from junitparser import Error, Failure, JUnitXml

import vmperf
from tests.builders import compare_values, make_frame
from tests.core.test_schema import OPERATIONS, round_trip_csv
from tests.support import find_program
from vmperf import InputError, render
from vmperf.core.schema import attach_schema, read_schema
from vmperf.formats.selection import select_largest_changes
from vmperf.study.from_levels import build_study

TABLE_FORMATS = ["text", "markdown", "mediawiki", "html", "latex"]
MARKUP_LABELS = ["<a&b>", "</script>", r"\input{x}", "[1] 50% #_$^~|", "*--``''\"µ"]
BASELINE, DOUBLE = [100, 101, 102, 99], [200, 202, 204, 198]


def compare_cases(cases=("x", "y"), **settings):
    """Return a comparison in which level b doubles the rate under each case."""
    baseline, level = (dict.fromkeys(cases, values) for values in (BASELINE, DOUBLE))
    return compare_values(baseline, level, **settings)


def replace_schema(frame, **fields):
    return attach_schema(frame, replace(read_schema(frame), **fields))


def render_one_line(frame, *arguments, **options):
    return " ".join(render(frame, *arguments, **options).split())


def make_decision(status, reasons=()):
    return SimpleNamespace(status=status, summary="The summary.", reasons=reasons, limit=10.0)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_table_states_the_same_settings_after_pandas(operation):
    settings = {"origin": "simulated", "confidence": 0.9, "margin": 2.5, "correction": "fdr"}
    frame = replace_schema(compare_cases("xyz"), **settings)
    text = render_one_line(OPERATIONS[operation](frame))
    assert text.startswith("Simulated data: nothing here was measured. rate (1/s): b against a,")
    assert "(simulated data) case a b change [90% interval] overhead p" in text
    assert "(Benjamini-Hochberg FDR correction). The margin is 2.5%." in text
    assert not re.search("nan|checked|rank|lab\\b", text)


def test_concat_shows_the_origin_of_each_row():
    measured = compare_cases(["x"])
    text = render(pd.concat([measured, replace_schema(measured, origin="simulated")]))
    assert text.startswith("Simulated data is included")
    assert [line.split()[0] for line in text.splitlines()[3:6]] == [
        *("origin", "measured", "simulated")
    ]


def test_each_baseline_has_its_own_table():
    runs = make_frame(a=BASELINE, b=DOUBLE, c=DOUBLE)
    parts = [vmperf.compare(runs, factor="side", baseline=name) for name in "ab"]
    assert re.findall(r"each level against (\w)", render(pd.concat(parts))) == ["a", "b"]


def test_failed_runs_are_counted_on_both_sides():
    frame = compare_cases().assign(n=[2, 4], n_failed=[8, 0], n_baseline_failed=[0, 1])
    text = render_one_line(frame, columns=["verdict"])
    assert "x better 4 2 of 10 runs y better 4 of 5 runs 4" in text
    assert "the other runs failed" in text and "per level" not in text
    assert "n = 4 per level" in render(compare_cases())
    assert "n = 4 pairs" in render(compare_cases(paired=True))


def test_row_without_runs_is_omitted_unless_its_runs_failed():
    both = dict.fromkeys("xy", BASELINE)
    runs = make_frame(a=both, b=both, c=both, d={"x": DOUBLE})
    frame = vmperf.compare(runs, factor="side", baseline="a")
    assert "Not measured with (case y): d." in render(frame)
    text = render(frame.assign(n_failed=4 - frame["n"]))
    assert "0 of 4 runs" in text and "Not measured" not in text


@pytest.mark.parametrize(
    ("metric", "unit", "expected"),
    [
        ("rate", "1/s", ["Means are geometric.", "The margin is 5%."]),
        ("steal", "%", ["Means are arithmetic.", "The margin is 5 points."]),
        ("errors", "", ["Means are arithmetic.", "(Holm correction).$"]),
    ],
)
def test_explanation_follows_the_scale_of_the_metric(metric, unit, expected):
    frame = compare_values([10, 11, 12], [20, 21, 23], metric, unit)
    text = render_one_line(round_trip_csv(frame)) + "$"
    assert all(sentence in text for sentence in expected)


def test_invalid_verdict_is_explained():
    text = render_one_line(compare_cases().assign(verdict=["invalid", "better"]))
    assert " invalid y " in text and "An invalid row has no test" in text


def test_advice_gives_the_power_and_the_minimum_run_count():
    text = render_one_line(compare_values([100, 130], [110, 150]))
    assert re.search(r"80% power takes n = \d+ per level. Use at least 4 runs on each side", text)


def test_footnotes_follow_their_table_with_their_text():
    rates = compare_cases().assign(note=["All. | First.", "All."])
    times = rates.assign(metric="other", note=["All. | First.", "All. | Second."])
    page = BeautifulSoup(render(pd.concat([rates, times]), "html"), "html.parser")
    tables = page.select("div.table")
    assert [[item.text for item in table.select("li")] for table in tables] == [
        ["(1) First."],
        ["(1) First.", "(2) Second."],
    ]
    assert [cell.text for cell in page.select("td:last-child")] == ["1", "", "1", "2"]
    assert page.text.count("All.") == 1


def test_titles_are_displayed_but_not_exported():
    titles = {"case": "load", "x": "idle host", "rate": "query rate", "b": "guest"}
    frame = replace_schema(compare_cases(), titles=titles)
    text = render_one_line(frame)
    assert "query rate (1/s): guest against a, n = 4 per level load a guest" in text
    assert "load: idle host" in render(frame.iloc[:1])
    assert "idle host" not in render(frame, "csv") + render(frame, "json")


def test_caption_names_a_selection_that_no_column_shows():
    frame = replace_schema(compare_cases(), selection={"run": (1, 2), "case": ("x", "y")})
    assert "b against a, run 1 or 2, n" in render(frame)


def test_overall_test_is_the_last_table():
    frame = compare_cases()
    overall = replace_schema(frame.iloc[:1], quantity="overall change", labels=())
    page = BeautifulSoup(render(frame, "html", overall=overall.drop(columns="case")), "html.parser")
    last = page.select("div.table")[-1]
    assert last.p.text.startswith("Overall rate (1/s): b against a")
    assert "overall change [95% interval]" in last.thead.text


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_caption_keeps_the_origin_and_the_unit(format):
    frame = replace_schema(compare_cases(), origin="simulated")
    text = render(frame, format, caption="Our result")
    assert "Our result (simulated data)" in text and "rate (1/s)" in text and "Holm" in text


def test_columns_are_shown_in_the_requested_order():
    frame = compare_cases().assign(ratio=2.0)
    lines = render(frame, columns=["verdict", "ratio", "change_only"]).splitlines()
    assert lines[1].split() == ["case", "verdict", "ratio", "change"]
    assert lines[2].split() == ["x", "better", "2.000", "+100.0%"]
    exported = pd.read_csv(io.StringIO(render(frame, "csv", columns=["ratio"])))
    assert {"case", "level", "ratio", "correction"} <= set(exported) and "mean" not in exported
    with pytest.raises(InputError, match="Did you mean 'overhead'"):
        render(frame, columns=["overhed"])


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_empty_selection_says_so(format):
    assert "has no rows" in render(compare_cases().iloc[:0], format, caption="Nothing")


@pytest.mark.parametrize(
    ("metric", "unit", "expected"),
    [("response", "s", "response (s)"), ("delay_ms", "ms", "delay_ms"), ("%busy", "%", "%busy")],
)
def test_unit_is_omitted_only_if_the_name_has_it_as_a_word(metric, unit, expected):
    assert render(compare_cases().assign(metric=metric, unit=unit)).startswith(f"{expected}: b")


def test_missing_column_is_named():
    with pytest.raises(InputError, match="lacks n"):
        render(compare_cases().drop(columns="n"))


def test_labels_stay_text_in_html():
    page = BeautifulSoup(render(compare_cases(MARKUP_LABELS), "html"), "html.parser")
    assert [cell.text for cell in page.select("td:first-child")] == MARKUP_LABELS


def test_latex_compiles_and_fits_the_page(tmp_path):
    pdflatex, pdftotext = find_program("pdflatex"), find_program("pdftotext")
    gated = compare_cases(MARKUP_LABELS).assign(gate="fail")
    tables = [
        render(gated, "latex", make_decision(1, MARKUP_LABELS), caption=r"\end{table}"),
        render(compare_cases([f"case{n}" for n in range(90)]), "latex"),
        *(
            render(vmperf.load(name).compare(), "latex")
            for name in ("dns", "switch-dns", "live-migration")
        ),
    ]
    assert tables[-1].count(r"\begin{table}") == 2  # one per workload: long labels wrap
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text("\n".join([preamble, *tables, r"\end{document}"]), "utf-8")
    command = [pdflatex, "-interaction=nonstopmode", "-no-shell-escape", "a.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout
    assert "Overfull" not in result.stdout and "too large" not in result.stdout
    text = subprocess.check_output([pdftotext, tmp_path / "a.pdf", "-"], encoding="utf-8")
    assert all(label in text for label in [*MARKUP_LABELS[:3], r"\end{table}", "case89", "94.3%"])


@pytest.mark.parametrize(("format", "prefix"), [("text", ""), ("markdown", "## ")])
@pytest.mark.parametrize(("status", "outcome"), [(0, "PASS"), (1, "FAIL"), (3, "UNDECIDED")])
def test_decision_comes_first(format, prefix, status, outcome):
    frame = replace_schema(compare_cases(), origin="simulated").assign(gate=["undecided", ""])
    text = render(frame, format, make_decision(status, ["a level is missing"]))
    assert text.startswith(f"{prefix}{outcome}: The summary.\n\n- a level is missing\n\nSimulated")
    assert re.search(r"better\W+undecided", text)


def test_gate_column_is_exported():
    frame, decision = compare_cases().assign(gate=["pass", "fail"]), make_decision(1)
    assert [x["gate"] for x in json.loads(render(frame, "json", decision))] == ["pass", "fail"]
    text = render(frame, "csv", decision, columns=["change"])
    assert pd.read_csv(io.StringIO(text))["gate"].tolist() == ["pass", "fail"]


def test_markdown_of_a_large_gate_fits_a_comment_and_keeps_the_failures():
    frame = compare_cases([f"case{n}" for n in range(1000)]).assign(gate="pass")
    frame.loc[998:, "gate"] = ["undecided", "fail"]
    text = render(frame, "markdown", make_decision(1, ["reason " * 20] * 1000))
    assert len(text) < 65_536
    assert all(part in text for part in ("case998", "case999", "and 980 more", "100 of 1,000 rows"))


def parse_junit(frame, decision):
    (suite,) = JUnitXml.fromstring(render(frame, "junit", decision).encode())
    return suite


def test_junit_has_a_case_per_gated_row():
    frame = compare_cases([*MARKUP_LABELS[:3], "\x1b", "z"])
    gates = ["fail", "undecided", "pass", "pass", None]
    suite = parse_junit(frame.assign(gate=gates), make_decision(1))
    assert [case.name.split("case ")[1] for case in suite] == [*MARKUP_LABELS[:3], r"\x1b"]
    assert [[type(x) for x in case.result] for case in suite] == [[Failure], [Error], [], []]
    assert (suite.tests, suite.failures, suite.errors) == (4, 1, 1)
    assert next(iter(suite)).result[0].message.startswith("overhead -50.0%")
    assert {x.name: x.value for x in suite.properties()}["correction"] == "holm"


@pytest.mark.parametrize("gate", ["pass", ""])
@pytest.mark.parametrize("status", [0, 1, 3])
def test_junit_passes_only_with_status_0(status, gate):
    suite = parse_junit(compare_cases().assign(gate=gate), make_decision(status, ["no <runs>"]))
    results = [result for case in suite for result in case.result]
    assert [result.text for result in results] == ["The summary.\nno <runs>"] * (status != 0)
    assert suite.failures + suite.errors == len(results)


def test_junit_needs_a_decision():
    with pytest.raises(InputError, match="--max-overhead"):
        render(compare_cases(), "junit")


def test_largest_changes_rank_significant_rows_first_and_by_log_ratio():
    baseline = dict.fromkeys(["real", "noisy", "tenth", "double"], [100, 101] * 2)
    level = {"real": [80, 80.5], "noisy": [90, 110], "tenth": [1, 100], "double": [20, 2000]}
    frame = compare_values(baseline, {case: values * 2 for case, values in level.items()})
    assert select_largest_changes(frame, 2)["case"].tolist() == ["real", "tenth"]


def test_relative_change_shows_ratios_and_names_its_reference():
    runs = make_frame(a={"x": BASELINE, "y": BASELINE}, b={"x": BASELINE, "y": DOUBLE})
    study = build_study([runs], {"factor": "side", "baseline": "a"})
    frame = round_trip_csv(replace_schema(study.compare_effects("case"), relative_to="case x"))
    text = render_one_line(frame)
    assert text.startswith("rate (ratio): b against a, case y, n = 4 per level reference here rel")
    assert "1.000 2.000 +100.0%" in text and "its effect at case x (reference)" in text
    assert "Relative to case x." in vmperf.plot.changes(frame).texts[-1].get_text()


def test_a_narrow_table_keeps_the_p_that_decides_the_verdict():
    cases = [f"sequential-read-direct-aligned-{index}" for index in range(6)]
    baseline, level = [1000, 1020, 980, 1010, 990], [970, 990, 950, 980, 960]
    comparison = compare_values(dict.fromkeys(cases, baseline), dict.fromkeys(cases, level))
    row = comparison.iloc[0]
    assert row.p_value < 0.05 < row.p_adjusted
    text = render(comparison)
    assert f"{row.p_adjusted:.4f}" in text and f"{row.p_value:.4f}" not in text
