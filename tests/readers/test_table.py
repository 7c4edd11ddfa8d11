import pytest
from hypothesis import given
from hypothesis import strategies as st

import vmperf
from tests.readers import damage
from tests.readers.workbooks import list_rows, read_content
from tests.support import CORPUS, SAMPLES, needs_corpus, read_with_warnings
from vmperf.core.diagnostics import summarize_diagnostics
from vmperf.errors import InputError, NoResultsError
from vmperf.readers import table
from vmperf.readers.assemble import Part, assemble
from vmperf.readers.source import ReadOptions, Source

SAMPLE_DIRECTORY = SAMPLES / "table"


@pytest.fixture
def read_input(tmp_path):
    return lambda content: read_content(tmp_path, content)


def make_table(cells, header="rate (qps)", separator="\t"):
    return "".join(
        f"{a}{separator}{b}\n" for a, b in [("setup", header), *(("x", c) for c in cells)]
    )


def read_levels(text, *names):
    source = Source("levels.csv", text.encode(), ReadOptions(table={"level_columns": names}))
    frame = assemble([Part("", "table", table.read_results(source))])
    return frame, summarize_diagnostics(source.diagnostics)


def test_wide_form():
    frame, notes = read_with_warnings(SAMPLE_DIRECTORY / "wide.csv")
    assert list_rows(frame[-4:], "setup", "guests", "run", "metric", "value", "unit") == [
        ("off", 2, 1, "duration", 41.5, "s"),
        ("off", 2, 1, "rate", 850, "1/s"),
        ("off", 2, 2, "duration", 53, "s"),
        ("off", 2, 2, "rate", 875.25, "1/s"),
    ]
    assert list(frame["note"].notna()) == [False] * 7 + [True, True, False]
    assert "52-54" in frame["note"][8]
    assert len(notes) == 1 and "(52-54, ~850)" in notes[0]


def test_long_form_converts_to_the_first_unit():
    frame, notes = read_with_warnings(SAMPLE_DIRECTORY / "long.tsv")
    assert list_rows(frame, "setup", "metric", "value", "unit") == [
        ("host", "latency", 250.5, "us"),
        ("host", "query_rate", 44000, "qps"),
        ("guest", "latency", 1500, "us"),
        ("guest", "query_rate", 21000, "qps"),
    ]
    assert not notes and "note" not in frame


def test_semicolons_and_decimal_commas():
    frame, notes = read_with_warnings(SAMPLE_DIRECTORY / "excel-belgian.csv")
    assert list_rows(frame, "client", "run", "value", "note") == [
        ("Physical", 1, 68.87, None),
        ("Physical", 2, 1072.19, "warm cache"),
        ("Virtual", 1, 67.24, None),
        ("Virtual", 2, 71.4, None),
    ]
    assert len(notes) == 1 and "line 9: skipped a total" in notes[0]


@needs_corpus
@pytest.mark.parametrize(
    "name, rows, first, last",
    [("vapus", 8, 68.87, 340.31), ("switch-dns", 50, 21000, 50300), ("live-migration", 11, 70, 13)],
)
def test_published_tables(name, rows, first, last):
    frame, _ = read_with_warnings(CORPUS.parent / "published" / f"{name}.csv")
    assert (len(frame), frame["value"].iloc[0], frame["value"].iloc[-1]) == (rows, first, last)


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["~21'000 qps", "≈ 21’000", "ca. 21 000 QPS", "21\u202f000,5"], [21000] * 3 + [21000.5]),
        (["52-54", "52 – 54 qps", "52 to 54", "1,5-2,5", "70 ± 2"], [53, 53, 53, 2, 70]),
        (["1e-3", "1.5E+03", "-5", "−5", "+5", ".5", "１２"], [0.001, 1500, -5, -5, 5, 0.5, 12]),
        (["1,234", "68,87"], [1.234, 68.87]),
        (["1,234", "0,123"], [1.234, 0.123]),
        (["1,234", "68.87"], [1234, 68.87]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "68,87"], [1234, 68.87]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1.234", "900"], [1.234, 900]),
        (["1,234.5", "1.234,5", "1234,567"], [1234.5, 1234.5, 1234.567]),
    ],
)
def test_numbers(read_input, cells, expected):
    assert list(read_input(make_table(cells, "change (qps)"))[0]["value"]) == expected


@given(
    st.lists(st.integers(0, 10**10), min_size=1, max_size=4),
    st.sampled_from([",.", ".,", "'.", " ,"]),
)
@damage.seeded
def test_numbers_in_any_locale(hundredths, marks):
    cells = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in hundredths]
    result = table.read_results(Source("typed", make_table(cells, separator=";").encode()))
    assert list(result["value"]) == [each / 100 for each in hundredths]


@pytest.mark.parametrize(
    "text, message",
    [
        (
            make_table(["900", "1,234"]),
            "line 3: '1,234' .* could be 1.234 or 1234.* Type 1234 or 1,2340",
        ),
        (make_table(["1,234", "1.5", "2,5"]), "line 2: '1,234' .* could be"),
        (make_table(["21.000", "900"], separator=";"), "line 2: '21.000' .* could be 21 or 21000"),
        ("a (s)\tb (s)\n1,5\t21.000\n", "line 2: '21.000' .* could be"),
        *(
            (make_table(["5", cell]), "line 3: .* not a number")
            for cell in ("fast", "<1", "1,2,3", "12 34", "70²", "1:10", "1_000", "5 (3)")
        ),
        (make_table(["5", "54-52"]), "not a range"),
        (make_table(["5", "14-Dec"]), "is a date"),
        (make_table(["5", "21k"]), "line 3: a value in 'k' among values in 'qps'"),
        (make_table(["5 MB/s", "5 GB/s"], "rate (MB/s)"), "'GB/s' among values in 'MB/s'"),
        (make_table(["5 ms", "6"], "time"), "line 3: a value in 'no unit' among values in 'ms'"),
        ("metric,value,unit\nio,5,MB/s\nio,6,IOPS\n", "line 3: a value in 'IOPS'"),
        ("metric,value,unit\nio,5,s\n,6,s\n", "line 3: the value has no metric"),
        ("setup,rate (qps)\na,68,87\nb,70\n", "line 2: 3 cells under a header of 2.*Quote"),
        ("setup,rate (qps),note\na,68,87\nb,70\n", "line 2: the note '87'"),
        ("setup,run,a (s),b (s)\nx,1,2,3\nx,2,3\n", "line 3: 3 cells under a header of 4"),
        ('rate (qps),setup\n1,"a\n2,b\n3,c\n', "quote is not closed"),
        ("setup,time (s),time (ms)\na,1,2\n", "2 columns contain 'time'"),
        ("Setup,setup,time (s)\na,b,2\n", "two columns are named 'setup'"),
        ("setup,time (s)\nIdle\na,1\nb,2\nLoaded,\na,3\nb,4\n", "line 6: .* a heading"),
        ("setup,time (s)\na,1\nb,2\n\nsetup,rate (qps)\na,3\n", "line 5: 'rate .* not a number"),
        ("setup,time (µs)\na,1\n".encode("cp1252"), "line 1: .* Save the file as UTF-8"),
        ("setup,time (s)\nZürich,1\n".encode("cp1252"), "line 2: .* Save the file as UTF-8"),
    ],
)
def test_invalid_or_ambiguous_input_raises(read_input, text, message):
    with pytest.raises(InputError, match=message) as raised:
        read_input(text)
    assert not isinstance(raised.value, NoResultsError)


@pytest.mark.parametrize(
    "text",
    [
        "SETUP , Duration (S) \n a , 1.5\n\n   \nb, 2\n,\n",
        "Times (s)\nExported,2024\n\nsetup,duration [sec],\na,1.5,\nb,2,",
        "Migration (live), by Ann\nsetup,duration (in seconds)\na,1.5\nb,2\n",
        "sep=;\nsetup;duration（s）\na;1,5\nb;2\n",
        "```csv\nsetup,duration (s)\na,1.5\nb,2\n```\n",
        "| setup | duration (s) |\n|:--|--:|\n| `a` | **1.5** |\n| b | 2 |\n",
        "setup | duration (s)\n--- | ---\na | 1,5\nb | 2\n",
        "setup,duration_s\na,1.5\nb,2\n",
        "setup,duration,unit\na,1.5,s\nb,2000,ms\n",
        "setup,metric,result,unit\na,duration,1.5,s\nb,duration,2,s\n",
        "setup,variable,value\na,duration (s),1.5\nb,duration (s),2\n",
        ",Unnamed: 0,setup,duration (s)\n0,0,a,1.5\n1,1,b,2\n",
        "setup,duration\n,(s)\na,1.5\nb,2\n",
        "setup,duration\na,1.5 s\nb,2000 ms\n",
        ',setup,duration (s)\n0,"a","1,5"\n1,"b","2"\n',
        "setup,duration (s)\na,1.5\nsetup,duration (s)\nb,2\n",
        "setup,duration (s),note\na,1.5\nb,2\n",
        "Setup,Metric,Value,Unit\na,Duration,1.5,seconds\nb,duration,2000,ms\n",
        "setup,metric,value\na,duration (s),1.5\nb,duration (s),2\n",
        "setup,metric,value (s)\na,duration,1.5\nb,duration,2\n",
        "setup,repeat,duration (s)\na,1,1.5\nb,1,2\n",
        "Zürich\nsetup,duration (s)\na,1.5\nb,2\n".encode("cp1252"),
    ],
)
def test_layouts(read_input, text):
    frame, notes = read_input(text)
    frame = frame.drop(columns=["source", "tool"])
    assert list_rows(frame, *frame) == [
        ("a", 1, "duration", 1.5, "s"),
        ("b", 1, "duration", 2, "s"),
    ]
    assert not notes


def test_a_single_column(read_input):
    frame, _ = read_input("duration (s)\n1,5\n2\n")
    assert list_rows(frame, "repeat", "value") == [(1, 1.5), (2, 2)]


def test_labels_are_composed_unicode(read_input):
    assert list(read_input("setup,t (s)\ncafe\u0301,1\n")[0]["setup"]) == ["caf\u00e9"]


def test_labels(read_input):
    frame, _ = read_input("kernel,vms,APICv,disk (model),t (s)\n3.10,01,on,ide,1\n3.1,,off,ide,2\n")
    assert list_rows(frame, "kernel", "vms", "apicv", "disk (model)") == [
        ("3.10", 1, "on", "ide"),
        ("3.1", None, "off", "ide"),
    ]


def test_levels_that_differ_in_case_or_spacing_are_one_level(read_input):
    frame, notes = read_input("setup,t (s)\n1 vCPU,1\n1vcpu,2\nother,3\n")
    assert list_rows(frame, "setup", "repeat") == [("1 vCPU", 1), ("1 vCPU", 2), ("other", 1)]
    assert "'1vcpu' as '1 vCPU'" in notes[0]


def test_reserved_label_names_are_prefixed(read_input):
    frame, notes = read_input("tool,time,source,t (s)\niperf,noon,blog,1\n")
    assert list_rows(frame, "tool", "table_tool", "table_time", "table_source") == [
        ("table", "iperf", "noon", "blog")
    ]
    assert len(notes) == 3


def test_integers_written_as_floats(read_input):
    frame, _ = read_input("version,vcpus,t (s)\n1.0,2.0,1\n2.0,,2\n")
    assert list_rows(frame, "version", "vcpus") == [("1.0", 2), ("2.0", None)]


def test_empty_first_label_warns(read_input):
    frame, notes = read_input("setup,t (s)\na,1\n,2\n")
    assert list_rows(frame, "setup") == [("a",), (None,)] and "the label above" in notes[0]


@pytest.mark.parametrize(
    "header, metric, unit",
    [
        ("latency_p99_us", "latency_p99", "us"),
        ("Time in seconds", "time", "s"),
        ("read_iops", "read", "IOPS"),
        ("MB/s", "mb/s", "MB/s"),
    ],
)
def test_units_without_brackets(read_input, header, metric, unit):
    frame, _ = read_input(f"threads,{header}\n2,5\n")
    assert list_rows(frame, "threads", "metric", "value", "unit") == [(2, metric, 5, unit)]


@pytest.mark.parametrize(
    "text, message",
    [
        ("setup,ops_ms\na,1\n", "no column has a unit"),
        ("file,size,expected\na,3,20 ops/s\nb,4,nothing\nc,5,a refusal\n", "no column has a unit"),
        ("setup,time_s\n", "a header but no rows"),
        ("setup,latency_min\na,1\n", "no column has a unit"),
        ("rate,threads,unit\n5,2,qps\n", "no column has a unit"),
        (",CPU (%)\n2/03/2015 10:10,12\n2/03/2015 10:10,14\n", "look like samples"),
        ("Timestamp;1) CPU (%)\n2/03/2015 10:10;12\n", "as vApus saved it"),
        ("# hostname,interval,timestamp,tps\nvm,1,1799103807,5\nvm,1,1799103808,6\n", "sadf"),
    ],
)
def test_unsupported_tables_are_rejected(read_input, text, message):
    with pytest.raises(NoResultsError, match=message):
        read_input(text)


@pytest.mark.parametrize("index", [(3, 0, 2), (0, 1, 0)])
def test_row_numbers_of_a_sorted_or_joined_frame(read_input, index):
    frame, notes = read_input(",run,t (s)\n{},1,5\n{},2,6\n{},3,7\n".format(*index))
    assert "column_1" not in frame and "as row numbers" in notes[0]


def test_ambiguous_thousands_separator(read_input):
    with pytest.raises(InputError, match="'21.000' under 'rate .qps.' could be 21 or 21000"):
        read_input(make_table(["21.000", "950"]))
    assert "read as decimal" in read_input(make_table(["21.125", "950"]))[1][0]
    assert not read_input(make_table(["21.125", "22"]))[1]


def test_missing_cells_keep_their_repeat(read_input):
    frame, notes = read_input(make_table(["1", "", "n/a", "#DIV/0!", "NaN", "-", "7"]))
    assert list_rows(frame, "repeat", "value") == [(1, 1), (7, 7)]
    assert len(notes) == 1 and "5 times" in notes[0]


@pytest.mark.parametrize(
    "row",
    [
        "Total,,3",
        "a,Average,1.5",
        "a total,,3",
        "Mean of 2,,1.5",
        "a,avg.,1.5",
        "Max,,2",
        "Total,3,3",
        "Average,2,1.5",
        "a,SEM,0.5",
        "Source: x",
    ],
)
def test_summaries_are_not_runs(read_input, row):
    frame, notes = read_input(f"setup,run,t (s)\na,1,1\na,2,2\n{row}\n")
    assert list_rows(frame, "run", "value") == [(1, 1), (2, 2)]
    assert len(notes) == 1 and "line 4" in notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "load,run,t (s)\nlow,1,1\naverage,1,2\n",
        "power,t (s)\nbalanced,1\nmax,2\n",
        "statistic,t (s)\nmean,1\nmax,2\n",
        "case,t (s)\nnone,1\ntotal loss,2\n",
        "setup,metric,value,unit\na,boot,1,s\na,total,2,s\n",
    ],
)
def test_levels_named_like_statistics_are_kept(read_input, text):
    assert list(read_input(text)[0]["value"]) == [1, 2]


@pytest.mark.parametrize(
    "text",
    [
        "# Results\n\nWe measured the duration (s), twice, on 2 hosts.\nIt took 5, 6 or 7 s.\n",
        "# Results\n\nType it like this:\n\n```\nsetup,duration (s)\na,1\nb,2\n```\n",
        "Type it like this:\n\n    setup,duration (s)\n    a,1\n    b,2\n",
        "# Results\n\n| setup | duration (s) |\n|---|---|\n| a | 1 |\n",
        "Hosts (two), guests (three)\nwere used, as planned\n",
        "title: Disks (IDE), again\norder: [1, 2, 4]\nnotebooks: [apicv]\nmargin: 5\n",
    ],
)
def test_prose_is_skipped_in_a_directory(tmp_path, text):
    (tmp_path / "a").write_text(text)
    (tmp_path / "b").write_text("setup,t (s)\nx,9\n")
    frame, notes = read_with_warnings(tmp_path)
    assert list(frame["value"]) == [9]
    assert len(notes) == 1 and "a: skipped" in notes[0]


def test_parse_output_is_refused(read_input):
    with pytest.raises(NoResultsError, match="output of `vmperf parse`"):
        read_input(vmperf.read(SAMPLE_DIRECTORY / "long.tsv").to_csv(index=False))


def test_a_column_per_level():
    text = "Title\nrun,Host (s),Guest (ms),other\n1,1.5,2000,9\n2,,3000,9\n3,2.5\nMean,2,2500,9\n"
    frame, notes = read_levels(text, "host", "GUEST (ms)")
    assert list_rows(frame, "setup", "run", "value") == [
        ("host", 1, 1.5),
        ("GUEST (ms)", 1, 2),
        ("GUEST (ms)", 2, 3),
        ("host", 3, 2.5),
    ]
    assert set(list_rows(frame, "repeat", "metric", "unit")) == {(1, "value", "s")}
    assert len(notes) == 2  # the mean, and the empty cell between the host's runs


def test_levels_without_units_or_with_numbers_for_names():
    frame, _ = read_levels("1;2\n68,87;70\n", "2", "1")
    assert list_rows(frame, "setup", "value", "unit") == [("2", 70, ""), ("1", 68.87, "")]
    frame, _ = read_levels("disk (ide),disk (virtio)\n1,2\n", "disk (ide)", "disk (virtio)")
    assert list_rows(frame, "value", "unit") == [(1, ""), (2, "")]


@pytest.mark.parametrize("last", ["Ratio,1,2", ",2,3"])
def test_level_columns_skip_unnumbered_rows(last):
    frame, notes = read_levels(f"trial,a,b\n1,1,2\n2,3,4\n{last}\n", "a", "b")
    assert list(frame["value"]) == [1, 2, 3, 4] and "line 4: skipped a total" in notes[0]


@pytest.mark.parametrize(
    "text, message",
    [
        ("host,gest\n1,2\n", "no column 'guest'. Did you mean 'gest'"),
        ("host,guest,Guest\n1,2,3\n", "does not identify one column"),
        ("host (s),guest (qps)\n1,2\n", "'qps' among values in 's'"),
        ("host,guest\n1,2\nAverage\n1,2\n", "line 4: .* a line of text between them"),
    ],
)
def test_levels_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_levels(text, "host", "guest")


@pytest.mark.parametrize("sample", sorted(SAMPLE_DIRECTORY.iterdir()), ids=lambda path: path.name)
def test_damage(sample, tmp_path):
    if sample.name != "long.tsv":  # its first row decides the unit of the others
        damage.check_deleted_and_duplicated_lines(sample, tmp_path, is_log=False)
    damage.check_encodings(sample, tmp_path)


@pytest.mark.parametrize("name", ["wide.csv", "long.tsv"])
def test_truncation_changes_at_most_the_last_value(name, tmp_path):
    content = (SAMPLE_DIRECTORY / name).read_bytes()
    intact = damage.read_rows(tmp_path / "whole", content)
    for end in range(0, len(content), 2):
        changed = damage.read_rows(tmp_path / "cut", content[:end]) - intact
        assert changed.total() <= (not content[:end].endswith(b"\n")), end
