"""Which columns are labels and which are results: inferred, or declared by the `table` key."""

import pytest
import yaml

import vmperf
from tests.readers.workbooks import list_rows, make_workbook, read_result
from tests.support import SAMPLES
from vmperf.cli import main
from vmperf.errors import InputError, NoResultsError

REGRESSIONS = SAMPLES / "table_regressions"
LEVELS = "run,host,guest\n1,10.0,20.1\n2,10.1,20.0\n3,9.9,19.9\n"


def list_metrics(frame):
    return dict(list_rows(frame, "metric", "unit"))


def list_labels(frame):
    return [x for x in frame if x not in ("source", "tool", "repeat", "metric", "value", "unit")]


def make_table(name, cells):
    return "setup,{},t (s)\na,{},1.1\na,{},1.2\nb,{},1.3\nb,{},1.4\n".format(name, *cells)


def get_printed_declaration(tmp_path, content):
    with pytest.raises(InputError) as raised:
        read_result(tmp_path, content)
    message = str(raised.value)
    return message[message.index("\ntable:\n") :]


@pytest.mark.parametrize(
    "name, cells",
    [
        ("block (KB)", (4, 64, 4, 64)),
        ("block (KB)", (4, 64, 64, 64)),
        ("threads", (1, 2, 2, 48)),
        ("blockSize", (4, 64, 4, 8)),
        ("foo", (1, 2, 1, 2)),
        ("gigabytes", (10, 10, 55, 55)),
        ("delay_ms", (0, 50, 0, 50)),
        ("rtt_ms", (0, 50, 0, 50)),
        ("percentile (%)", (50, 99, 50, 99.9)),
    ],
)
def test_parameter_is_a_label(tmp_path, name, cells):
    frame, diagnostics = read_result(tmp_path, make_table(name, cells))
    assert list_labels(frame) == ["setup", name.lower()]
    assert list_metrics(frame) == {"t": "s"} and not diagnostics


@pytest.mark.parametrize(
    "name, cells, metric",
    [
        ("memory (MB)", (512, 515, 512, 530), ("memory", "MB")),
        ("memory (MB)", (512, 512, 640, 640), ("memory", "MB")),
        ("sent (MB)", (90, 20, 400, 55), ("sent", "MB")),
        ("errors (count)", (0, 2, 0, 2), ("errors", "count")),
        ("errors", (0, 0, 2, 0), ("errors", "count")),
        ("events_per_sec", (1000, 1000, 500, 500), ("events_per_sec", "events/s")),
        ("commit_ms", (5, 5, 9, 9), ("commit", "ms")),
        ("p99Us", (10, 11, 10, 11), ("p99", "us")),
        ("latency", ("5 ms", "6 ms", "7 ms", "8 ms"), ("latency", "ms")),
    ],
)
def test_result_is_a_metric(tmp_path, name, cells, metric):
    frame, diagnostics = read_result(tmp_path, make_table(name, cells))
    assert list_metrics(frame) == dict([metric, ("t", "s")])
    assert list_labels(frame) == ["setup"] and not diagnostics


@pytest.mark.parametrize(
    "name, cells",
    [
        ("score", (88.1, 87.3, 81.2, 80.9)),
        ("score", (100, 100, 40, 40)),
        ("foo", (1012, 999, 400, 405)),
        ("block_io", (10012, 10112, 5013, 5113)),
        ("delay", (5.12, 5.31, 9.77, 9.61)),
        ("retries", (0, 0, 2, 0)),
        ("restarts (count)", (0, 0, 2, 0)),
        ("delay (ms)", (0, 0.5, 0, 0.5)),
        ("memory", ("512 MB", "515 MB", "600 MB", "601 MB")),
    ],
)
def test_ambiguous_column_raises_and_the_printed_block_keeps_it_a_result(tmp_path, name, cells):
    content = make_table(name, cells)
    with pytest.raises(InputError, match="may be a parameter or a result") as raised:
        read_result(tmp_path, content)
    assert not isinstance(raised.value, NoResultsError)
    table = yaml.safe_load(get_printed_declaration(tmp_path, content))["table"]
    frame, _ = read_result(tmp_path, content, table=table)
    assert list_labels(frame) == ["setup"] and len(frame) == 8


@pytest.mark.parametrize(
    "content",
    [
        "setup,score: no\nhost,10.0\nhost,10.1\nhost,9.9\nvm,20.1\nvm,20.0\nvm,19.9\n",
        ",setup,t (s),x\n0,host,10.0,7.1\n1,host,10.1,7.2\n2,vm,20.1,7.3\n3,vm,20.0,7.4\n",
        "setup,metric,value,unit,sd\nhost,t,10.0,s,.1\nhost,t,10.1,s,.2\nvm,t,20.1,s,.3\nvm,t,20,s,.4\n",
        make_workbook(
            {
                "Summary": [["setup", "mean (s)"], ["host", 9]],
                "Data": [
                    ["setup", "t (s)"],
                    ["host", 10],
                    ["host", 10.1],
                    ["vm", 20],
                    ["vm", 20.1],
                ],
            }
        ),
    ],
    ids=["no unit", "wide", "long", "sheets"],
)
def test_printed_block_works_in_a_study_file(tmp_path, content):
    block = get_printed_declaration(tmp_path, content)
    (tmp_path / "study.yml").write_text(f"files: [input]\nfactor: setup\nbaseline: host\n{block}")
    assert vmperf.load(tmp_path).compare()["change"].max() == pytest.approx(100, abs=1)


def test_factor_and_describe_are_labels(tmp_path):
    content = make_table("foo", (1012, 999, 400, 405))
    assert list_labels(read_result(tmp_path, content, label_names=["Foo"])[0]) == ["setup", "foo"]


def test_declared_metrics_ignore_unlisted_columns(tmp_path):
    content = "when,Setup,trial,disk,Lat,bw (MB/s),cpu (%)\nnoon,a,1,ide,5,7,50\n"
    table = {"metrics": {"lat": "msec", "bw": None}, "labels": "disk"}
    frame, _ = read_result(tmp_path, content, table=table, label_names=["setup"])
    assert list_labels(frame) == ["setup", "run", "disk"]
    assert list_rows(frame, "metric", "value", "unit") == [("lat", 5, "ms"), ("bw", 7, "MB/s")]


def test_declared_value_column_keeps_the_metric_column(tmp_path):
    content = "metric,reading,unit\na,1,s\nb,2,qps\n"
    frame, _ = read_result(tmp_path, content, table={"metrics": ["reading"]})
    assert list_metrics(frame) == {"a": "s", "b": "qps"}


@pytest.mark.parametrize(
    "content, table",
    [
        ("setup,t (s),x\na,5,1.23\n", {"ignore": ["x"]}),
        ("cores,4\nt (ms),9\n\nsetup,t (s)\na,5\n", {"header_row": "4"}),
        ("setup  t\na      5\n", {"metrics": {"t": "s"}, "labels": ["setup"]}),
        ("# setup t\na 5\n", {"metrics": {"t": "s"}, "labels": ["setup"]}),
        ("setup|t\na|5\n", {"metrics": {"t": "s"}, "labels": ("setup",), "header_row": 1}),
        (
            make_workbook({"x": [["t (s)"], [1]], "2024": [["setup", "t (s)"], ["a", 5]]}),
            {"sheet": 2024},
        ),
    ],
    ids=["ignore", "header_row", "spaces", "comment", "bars", "sheet"],
)
def test_declared_layouts(tmp_path, content, table):
    frame, diagnostics = read_result(tmp_path, content, table=table)
    assert list_rows(frame, *frame.columns[2:]) == [("a", 1, "t", 5, "s")] and not diagnostics


def test_table_without_a_header(tmp_path):
    table = {"header_row": 0, "metrics": {"column_2": "s"}, "labels": ["column_1"]}
    frame, _ = read_result(tmp_path, "a,5\nb,6\n", table=table)
    assert list_rows(frame, "column_1", "value", "unit") == [("a", 5, "s"), ("b", 6, "s")]


@pytest.mark.parametrize(
    "table, message",
    [
        ({"metric": {"t": "s"}}, "unknown key 'metric'. Did you mean 'metrics'"),
        ({"metrics": {"t": ["s"]}}, "maps a column to its unit"),
        ({"labels": {"setup": "x"}}, "'labels' must be a name or a list"),
        ({"header_row": "-1"}, "'header_row' must be a row number"),
        ({"header_row": True}, "'header_row' must be a row number"),
        ({"metrics": ["t"], "labels": ["T"]}, "listed twice"),
        ({"metrics": ["t"], "labels": ["setpu"]}, "no column 'setpu'. Did you mean 'setup'"),
        ({"metrics": ["t", "u"], "level_columns": ["a", "b"]}, "takes one entry"),
    ],
)
def test_invalid_declaration_raises(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        read_result(tmp_path, "setup,t (s)\na,1\n", table=table)


@pytest.mark.parametrize("content", ["value\n5\n6\n", "run,Value\n1,5\n2,6\n"])
def test_bare_value_column(tmp_path, content):
    frame, _ = read_result(tmp_path, content)
    assert list_rows(frame, "metric", "value") == [("value", 5), ("value", 6)]


def test_level_columns_in_a_study_file_the_library_and_the_command_line(tmp_path, capsys):
    path = tmp_path / "t.csv"
    path.write_text(LEVELS)
    (tmp_path / "study.yml").write_text(
        "files: [t.csv]\nfactor: setup\nbaseline: host\n"
        "table: {level_columns: [host, guest], metrics: {boot: s}}\n"
    )
    table = {"level_columns": ["host", "guest"], "metrics": {"boot": "s"}}
    for rows in (
        vmperf.load(tmp_path).compare(),
        vmperf.compare(path, factor="setup", baseline="host", table=table),
    ):
        assert list_rows(rows, "metric", "level", "n", "verdict") == [("boot", "guest", 3, "worse")]
    assert main(["compare", str(path), "--columns", "guest,host"]) == 0
    assert "-50.0%" in capsys.readouterr().out


@pytest.mark.parametrize(
    "name, cells, expected",
    [
        ("test", ("read", "write", "read"), ["test"]),
        ("threads", (1, 2, 3), ["threads"]),
        ("pct", (50, 90, 99), ["pct"]),
        ("nr", (1, 2, 3), []),
        ("date", ("2027-01-04", "2027-01-05", "2027-01-06"), []),
        ("native", (10.2, 10.1, 10.3), []),
    ],
)
def test_rows_of_level_columns_are_pooled_only_if_repeats(tmp_path, name, cells, expected):
    content = "{},a,b\n{},1,2\n{},3,4\n{},5,6\n".format(name, *cells)
    frame, _ = read_result(tmp_path, content, table={"level_columns": ["a", "b"]})
    assert list_labels(frame) == ["setup", *expected, "run"]


def test_unknown_sweep_beside_level_columns_raises(tmp_path):
    with pytest.raises(InputError, match=r"(?s)'x' may be a parameter.*labels:\s+- x"):
        read_result(tmp_path, "x,a,b\n1,1,2\n4,3,4\n16,5,6\n", table={"level_columns": ["a", "b"]})


def test_jmh_csv(tmp_path):
    content = (
        '"Benchmark","Mode","Threads","Samples","Score","Score Error (99.9%)","Unit","Param: len"\n'
        '"x.Encode","thrpt",1,5,99.5,1.25,"ops/ms",16\n'
        '"x.Encode","thrpt",1,5,50000,NaN,"ops/s",32\n'
        '"x.Encode","avgt",1,5,10.5,0.75,"us/op",16\n'
    )
    frame, diagnostics = read_result(tmp_path, content)
    assert list_rows(frame, "param: len", "metric", "value", "unit") == [
        (16, "x.encode thrpt", 99.5, "ops/ms"),
        (32, "x.encode thrpt", 50, "ops/ms"),
        (16, "x.encode avgt", 10.5, "us/op"),
    ]
    assert list_labels(frame) == ["threads", "param: len"] and not diagnostics


@pytest.mark.parametrize(
    "content, expected",
    [
        ("read (IOPS),read (MB/s)\n5,6\n", {"read (iops)": "IOPS", "read (mb/s)": "MB/s"}),
        ("read_iops,read_mbps\n5,6\n", {"read_iops": "IOPS", "read_mbps": "Mbps"}),
        ("test,score,unit\na,1,ops/ms\nb,2,s\n", {"score (rate)": "ops/ms", "score (time)": "s"}),
    ],
)
def test_units_distinguish_metrics_with_one_name(tmp_path, content, expected):
    assert list_metrics(read_result(tmp_path, content)[0]) == expected


def test_metric_names_of_a_long_table_give_units(tmp_path):
    frame, _ = read_result(tmp_path, "metric,value\nopsPerSec,5\np99_us,6\n")
    assert list_metrics(frame) == {"opspersec": "ops/s", "p99_us": "us"}


@pytest.mark.parametrize(
    "name, expected",
    [
        ("jmh_ms.csv", {"encode": "ops/ms", "decode": "ms/op"}),
        ("sysbench.csv", {"events_per_sec": "events/s", "total_time": "s"}),
        ("ungated.csv", {"time": "s", "score": "points", "errors": "count"}),
        ("disk.csv", {"rate": "IOPS"}),
    ],
)
def test_regression_inputs_keep_every_result(tmp_path, name, expected):
    content = (REGRESSIONS / name).read_text()
    frame, diagnostics = read_result(tmp_path, content)
    assert list_metrics(frame) == expected and not diagnostics
    values_per_row = 1 if "value" in content else len(expected)
    assert len(frame) == (len(content.splitlines()) - 1) * values_per_row


def test_hidden_rows_regression():
    with pytest.raises(InputError, match="row 2, 3, 4, 5.*Show those rows .* or delete"):
        vmperf.read(REGRESSIONS / "hidden.xlsx")


@pytest.mark.parametrize(
    "content",
    [
        (REGRESSIONS / "latency.csv").read_bytes(),
        (REGRESSIONS / "latency.xlsx").read_bytes(),
        "Read latency (us)\n%,host,vm\n50,100,200\n90,150,320\n99,300,700\n",
        "Read latency (us)\npct,host,vm\n%,-,-\n50,100,200\n90,150,320\n99,300,700\n",
        "Read latency [us];;\nPercentile;host;vm\n50;100;200\n90;150;320\n99;300;700\n",
    ],
    ids=["csv", "xlsx", "unpadded", "unit row", "semicolons"],
)
def test_title_is_not_the_header_and_ranks_are_not_values(tmp_path, content):
    frame, _ = read_result(tmp_path, content)
    assert list_rows(frame, frame.columns[2], "metric", "value", "unit") == [
        (rank, metric, value, "us")
        for rank, *values in [(50, 100, 200), (90, 150, 320), (99, 300, 700)]
        for metric, value in zip(("host", "vm"), values, strict=True)
    ]


@pytest.mark.parametrize(
    "rows, message",
    [
        ([["Latency (us)"], ["q", "host", "vm"], [50, 100, 200], [90, 150, 320]], "'q' may be"),
        ([["Latency (us)"], [0, 1, 2], [50, 100, 200], [90, 150, 320]], "header_row: 2"),
    ],
)
def test_ambiguous_table_below_a_title_raises(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_result(tmp_path, make_workbook({"Data": rows}))


@pytest.mark.parametrize(
    "times", [("2024-02-29T10:00:00", "2024-02-29T10:01:07"), (1709200800, 1709200867)]
)
@pytest.mark.parametrize(("second_run", "is_label"), [(2, False), (1, True)])
def test_timestamp_is_a_label_only_if_it_tells_rows_apart(tmp_path, times, second_run, is_label):
    content = f"timestamp,run,boot_ms\n{times[0]},1,500\n{times[1]},{second_run},510\n"
    frame, _ = read_result(tmp_path, content)
    assert list(frame["value"]) == [500, 510]
    assert ("timestamp" in frame) == is_label


def test_failure_counts_and_scattered_sizes_are_results(tmp_path):
    content = "run,boot_ms,rss_mb,failed_requests\n1,500,81.5,0\n2,510,80.25,0\n"
    frame, _ = read_result(tmp_path, content)
    units = dict(zip(frame["metric"], frame["unit"], strict=True))
    assert units == {"boot": "ms", "rss_mb": "MB", "failed_requests": "count"}
