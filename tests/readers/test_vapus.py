import pandas as pd
import pytest

import vmperf
from tests.readers import damage
from tests.readers import vapus_exports as exports
from tests.readers.vapus_exports import (
    HEADER,
    format_configuration,
    make_execution,
    make_general_workbook,
    make_monitor_workbook,
    make_steps,
)
from tests.readers.workbooks import (
    list_failed_runs,
    list_rows,
    make_workbook,
    make_zip,
    read_content,
    read_result,
)
from tests.support import CORPUS, SAMPLES, needs_corpus
from vmperf.errors import InputError, NoResultsError
from vmperf.readers import vapus
from vmperf.readers.source import Source

SAMPLE_DIRECTORY = SAMPLES / "vapus"
RUNS = (SAMPLE_DIRECTORY / "runs-1x.txt").read_text()
DISTRIBUTED = (SAMPLE_DIRECTORY / "distributed-2x.txt").read_text()
DETAILED = (SAMPLE_DIRECTORY / "detailed-2x.txt").read_text()
SHOP = "Stresstest_1__shop_Connection_1__web_"
FORUM = "Stresstest_2__my_forum_Connection_1__web_"


@pytest.fixture
def read_input(tmp_path):
    return lambda content: read_content(tmp_path, content)


def list_metric(frame, metric, *columns):
    return list_rows(frame[frame["metric"] == metric], *columns, "value")


def read_source(content):
    source = Source("input", content)
    vapus.read_results(source)
    return source


def test_runs_view():
    frame = vmperf.read(SAMPLE_DIRECTORY / "runs-1x.txt")
    assert list_metric(frame, "throughput", "step", "concurrency", "repeat") == [
        *[(1, 5, 1, 21.5), (1, 5, 2, 23.25), (2, 5, 1, 23.75), (2, 5, 2, 24)],
        *[(3, 15, 1, 70), (3, 15, 2, 71)],
    ]
    assert set(list_rows(frame.query("step == 3 and repeat == 1"), "metric", "value", "unit")) == {
        ("throughput", 70, "1/s"),
        ("goodput", 63, "1/s"),
        ("user_action_rate", 9.4, "1/s"),
        ("response_time", 107, "ms"),
        ("response_time_max", 1480, "ms"),
        ("delay", 106, "ms"),
        ("requests", 4500, "count"),
        ("errors", 450, "count"),
    }
    assert set(list_rows(frame, "tool", "test", "monitor")) == {("vapus", None, None)}


def test_distributed_tests_count_their_own_steps():
    frame = vmperf.read(SAMPLE_DIRECTORY / "distributed-2x.txt")
    assert list_metric(frame, "throughput", "test", "step", "concurrency") == [
        ("[TS 1.1]", 1, 5, 23.25),
        ("[TS 1.1]", 2, 15, 70.25),
        ("[TS 1.2]", 1, 15, 114.5),
        ("[TS 1.2]", 2, 45, 341.04),
    ]


def test_detailed_text():
    frame = vmperf.read(SAMPLE_DIRECTORY / "detailed-2x.txt")
    assert list_metric(frame, "response_time_p95", "test") == [("shop", 290), ("shop", 310)]
    assert list_metric(frame, "response_time_p99") == [(610,), (720,)]
    assert list_metric(frame, "delay") == [(106,), (107,)]


@needs_corpus
def test_transcribed_real_export():
    [path] = (CORPUS / "vapus" / "public").iterdir()
    frame = vmperf.read(path)
    printed = pd.read_csv(path, sep="\t", decimal=",")
    assert list_metric(frame, "throughput", "concurrency") == list_rows(
        printed, "Concurrency", "Throughput (responses / s)"
    )
    assert list_metric(frame, "goodput", "step")[-2] == (37, pytest.approx(187.4956, abs=1e-4))


def test_facts():
    source = read_source(RUNS.encode())
    bounds = [source.row_facts["vapus", f"@{x}_stall_ratio"][-1] for x in ("min", "max")]
    # The last row has 4500 requests at 71 per second, in 1 m, 5 s.
    assert bounds == pytest.approx([64.5 * 71 / 4500, 65.5 * 71 / 4500])
    assert source.facts == {"version": "1.x"}
    assert read_source(DETAILED.encode()).facts == {"version": "2.x"}


@pytest.mark.parametrize("text", [RUNS.replace("\t", ";"), RUNS.upper(), f"My notes\n\n{RUNS}\n\n"])
def test_resaved_export_is_detected(read_input, text):
    frame, notes = read_input(text)
    assert list_rows(frame, "tool", "value") == list_rows(read_input(RUNS)[0], "tool", "value")
    assert not notes


def test_a_typed_table_with_vapus_words_is_not_vapus(read_input):
    rows = [
        ["client", "Concurrency", "Measured time (ms)", "Throughput (responses / s)"],
        ["a", 5, 6, 7],
    ]
    text = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    for content in (text, make_workbook({"Results per concurrency": rows})):
        assert set(read_input(content)[0]["tool"]) == {"table"}


@pytest.mark.parametrize(
    "old, new",
    [
        ("4500 / 4500\t0", "1200 / 4500\t0"),
        ("4500 / 4500\t0", "0 / --\t0"),
        ("10:16:05.310\t--", "10:16:05.310\t12 s"),
    ],
)
def test_unfinished_run_is_dropped(read_input, old, new):
    frame, notes = read_input(RUNS.replace(old, new))
    assert list_metric(frame, "throughput", "concurrency", "repeat")[-1] == (15, 1, 70)
    assert len(notes) == 1 and "line 7: the step is unfinished" in notes[0]


def test_synchronized_step_is_kept_and_cancelled_step_dropped(read_input):
    shortened = DISTRIBUTED.replace("3000\t3000", "2000\t3000").replace("9000\t9000", "7000\t9000")
    frame, notes = read_input(shortened)
    assert list_metric(frame, "requests") == [(1500,), (4500,), (2000,), (7000,)]
    assert "BreakOnFirstFinished" in notes[0]
    frame, notes = read_input(shortened.replace("4500\t4500", "3000\t4500"))
    assert list_metric(frame, "requests") == [(1500,), (2000,)]


def test_simplified_results_keep_the_counts(read_input):
    frame, notes = read_input(RUNS.replace("71\t9,47\t105\t1391\t106", "--\t--\t--\t--\t--"))
    assert set(frame.query("step == 3 and repeat == 2")["metric"]) == {"requests", "errors"}
    assert "line 7: some results are missing (--)" in notes[0]


def test_appended_executions_are_repeats_and_copies_count_once(read_input):
    frame, notes = read_input(RUNS + RUNS.replace("03-02", "03-03") + RUNS)
    assert list_metric(frame.query("step == 3"), "throughput", "repeat") == [
        (1, 70),
        (2, 71),
        (3, 70),
        (4, 71),
    ]
    assert "counts as a repeat" in notes[0] and "is a copy" in notes[1]


def test_duplicate_line_and_total_are_not_steps(read_input):
    total = "Total\t\t\t50\t9\t15000\t450\t233,5\t31\t659\t9213\t630\n"
    frame, notes = read_input(RUNS + RUNS.splitlines(keepends=True)[-1] + total)
    assert len(frame) == 6 * 8 and len(notes) == 2


@pytest.mark.parametrize(
    "text, message",
    [
        (RUNS.replace("2480", "2,480"), "line 2: '2,480' .* without digit grouping"),
        (RUNS.replace("21,5", "fast"), "line 2: 'fast' under 'Throughput"),
        (RUNS.replace("\t101\n", "\t101\t7\n"), "line 2: 13 cells under a header of 12"),
        (RUNS + RUNS.replace("\tRun\t", "\tId\t").replace(".120", ".100"), "line 9: a second view"),
        (
            DISTRIBUTED.replace("Tile stress test", "client").replace("\t15\t3000", "\t5\t3000"),
            "'client'",
        ),
    ],
)
def test_refusals(read_input, text, message):
    with pytest.raises(InputError, match=message):
        read_input(text)


def test_views_without_steps_are_rejected(read_input):
    sheets = exports.make_general_sheets(make_steps([1, 2, 3]))
    actions = sheets["Results per user action"]
    text = "".join("\t".join(map(str, row)) + "\n" for row in actions)
    for content in (text, make_workbook({"Average User Actions": actions})):
        with pytest.raises(NoResultsError, match="no vApus results per concurrency"):
            read_input(content)


def test_monitor_view():
    frame = vmperf.read(SAMPLE_DIRECTORY / "monitor-view.txt")
    assert list_rows(frame, "monitor", "step", "concurrency", "metric", "value", "unit") == [
        ("monitor", 1, 5, "% Processor Time", 12.125, "%"),
        ("monitor", 1, 5, "Avg. Disk Queue Length", 0.5, ""),
        ("monitor", 2, 15, "% Processor Time", 91.5, "%"),
        ("monitor", 2, 15, "Avg. Disk Queue Length", 2, ""),
    ]


def test_raw_samples_on_their_own(read_input):
    frame = vmperf.read(SAMPLE_DIRECTORY / "monitor-samples.txt")
    assert list_metric(frame, "CPU (%)", "time", "step")[1] == (
        pd.Timestamp("2015-03-02 10:10:01"),
        None,
        14,
    )
    frame, notes = read_input(make_monitor_workbook(raw={0: 5, 1: -1, 2: 7}))
    assert list_rows(frame, "monitor", "value") == [("Monitor 1: web", 5), ("Monitor 1: web", 7)]
    assert "line 3" in notes[0] and "invalid values of '1) CPU (%)'" in notes[0]


@pytest.mark.parametrize(
    "text",
    [
        ";CPU (%)\n2015-03-02 10:10:00;12,125\n2015-03-02 10:10:01;14\n",
        '"","CPU (%)"\n"2015-03-02 10:10:00","12,125"\n"2015-03-02 10:10:01","14"\n',
        "Timestamp,1) CPU (%)\n2015-03-02 10:10:00.120,12.125\n2015-03-02 10:10:01.120,14\n",
    ],
)
def test_raw_samples_that_were_saved_again(read_input, text):
    frame, notes = read_input(text)
    assert list_rows(frame, "tool", "metric", "value") == [
        ("vapus", "CPU (%)", 12.125),
        ("vapus", "CPU (%)", 14),
    ]
    assert not notes


def test_a_counter_with_a_results_name_is_not_that_result():
    assert vapus.TOOL.get_metric("throughput", "1/s").headline
    assert vapus.TOOL.get_metric("throughput", "").better is None


def test_rich_export_counts_each_number_once(read_input):
    frame, notes = read_input(
        make_zip(
            {
                "[Content_Types].xml": "<Types/>",
                f"{SHOP}General.xlsx": make_general_workbook([21.5, 22, 44]),
                f"{SHOP}Monitor_1__web.xlsx": make_monitor_workbook([10, 11, 20]),
                f"{SHOP}Specialized.xlsx": make_workbook(
                    {"1) concurrency 5 LE": [["Time (s)"], [0.1]]}
                ),
            }
        )
    )
    assert list_metric(frame, "throughput", "test", "step") == [
        (None, 1, 21.5),
        (None, 2, 22),
        (None, 3, 44),
    ]
    assert list_metric(frame, "CPU (%)", "monitor", "concurrency")[2] == ("Monitor 1: web", 10, 20)
    assert len(frame) == 3 * 12 and not notes


def test_the_viewers_workbook_has_an_id_first(read_input):
    header = ["Id", *(name.capitalize().replace("Log entries", "Requests") for name in HEADER)]
    rows = [[7, *row] for row in make_steps([21.5, 22, 44])]
    frame, notes = read_input(make_workbook({"Results per concurrency": [header, *rows]}))
    assert (
        list_metric(frame, "throughput", "concurrency") == [(5, 21.5), (5, 22), (10, 44)]
        and not notes
    )


@pytest.mark.parametrize(
    "first, second, kind, expected",
    [
        (SHOP, FORUM, "General", ["shop", "my forum"]),
        (
            "Stress_test_1_shop_Connection_1_web_",
            "Stress_test_2_caf%c3%a9_Connection_1_web_",
            "Stress_test",
            ["shop", "café"],
        ),
        (
            "%5bTS_1.1%5d__Connection_1_",
            "[TS_1.2]__Connection_1_",
            "General",
            ["[TS 1.1]", "[TS 1.2]"],
        ),
        (
            SHOP,
            SHOP.replace("t_1", "t_2"),
            "General",
            ["Stress test 1: shop", "Stress test 2: shop"],
        ),
        ("a/x_", "b/x_", "General", ["a/x", "b/x"]),
    ],
)
def test_tests_in_one_zip_are_not_pooled(read_input, first, second, kind, expected):
    members = {
        f"{first}{kind}.xlsx": make_general_workbook([1, 2, 3]),
        f"{second}{kind}.xlsx": make_general_workbook([4, 5, 6]),
        f"{first}Monitor_1__web.xlsx": make_monitor_workbook([10, 11, 12]),
        f"{second}Monitor_1__web.xlsx": make_monitor_workbook(raw={45: 20}),
    }
    frame = read_input(make_zip(members))[0].query("step == 3")
    first_test, second_test = expected
    assert list_metric(frame, "throughput", "test", "repeat") == [
        (first_test, 1, 3),
        (second_test, 1, 6),
    ]
    assert list_metric(frame, "CPU (%)", "test", "repeat") == [
        (first_test, 1, 12),
        (second_test, 1, 20),
    ]


def test_tests_in_one_workbook_are_not_pooled(read_input):
    complete, cancelled = make_steps([1, 2, 3]), make_steps([4, 5, 6], processed=(600, 600, 50))
    frame, _ = read_input(make_workbook({"a": [HEADER, *complete], "b": [HEADER, *cancelled]}))
    assert list_metric(frame, "throughput", "test") == [
        ("a", 1),
        ("a", 2),
        ("a", 3),
        ("b", 4),
        ("b", 5),
    ]
    frame, _ = read_input(
        make_workbook({"a": [HEADER, *complete], "b": [row[:9] for row in [HEADER, *complete]]})
    )
    assert list_metric(frame, "throughput", "test") == [(None, 1), (None, 2), (None, 3)]


def test_raw_samples_are_averaged_into_steps(read_input):
    raw = {-1: 99, 0: 10, 9: 20, 15: 99, 20: 30, 21: -1, 45: 50, 51: 99}
    frame, notes = read_input(
        make_zip(
            {
                "a.xlsx": make_general_workbook([1, 2, 3]),
                "a_web.xlsx": make_monitor_workbook(raw=raw),
            }
        )
    )
    assert list_metric(frame, "CPU (%)", "step") == [(1, 15), (2, 30), (3, 50)]
    assert "invalid" in notes[0]
    _, notes = read_input(
        make_zip(
            {
                "a.xlsx": make_general_workbook([1, 2, 3]),
                "a_web.xlsx": make_monitor_workbook(raw={3600: 1}),
            }
        )
    )
    assert "none was taken during a step" in notes[0]


def test_counters_of_a_cancelled_step_are_dropped(read_input):
    results = make_general_workbook([1, 2, 3], processed=(600, 600, 50))
    frame, notes = read_input(
        make_zip({"a.xlsx": results, "b.xlsx": make_monitor_workbook([7, 8, 9]), "notes.txt": "x"})
    )
    assert set(frame["step"]) == {1, 2} and list_metric(frame, "CPU (%)") == [(7,), (8,)]
    assert "skipped notes.txt" in notes[0] and "cancelled" in notes[1]


def test_chart_sheets_are_the_fallback(read_input):
    sheets = exports.make_general_sheets(make_steps([21.5, 22, 44]))
    del sheets["Results per concurrency"]
    frame, notes = read_input(make_workbook(sheets))
    assert list_metric(frame, "throughput", "concurrency") == [(5, 21.5), (5, 22), (10, 44)]
    assert len(frame) == 6 and "only throughput and errors" in notes[0]


def test_overview_of_several_executions(read_input):
    shop, forum = format_configuration(), format_configuration("Stresstest 2: forum, new")
    rows = make_execution((shop, make_steps([1, 2, 3])), (forum, make_steps([4, 5, 6])))
    rows += make_execution((shop, make_steps([7, 8, 9], start_seconds=3600)))
    machines = [*rows[:7], ["Monitor", "Monitor Source", "Machine Configuration"]]
    frame, notes = read_input(make_workbook({"Overview": rows, "Machine configurations": machines}))
    assert list_metric(frame.query("step == 3"), "throughput", "test", "repeat") == [
        ("shop", 1, 3),
        ("shop", 2, 9),
        ("forum, new", 1, 6),
    ]
    assert not notes


def test_overview_settings_are_options(read_input):
    rows = make_execution((format_configuration(), make_steps([1, 2, 3])))
    rows += make_execution((format_configuration(delay="0 ms"), make_steps([7, 8, 9], 3600)))
    frame, _ = read_input(make_workbook({"Overview": rows}))
    options = (
        "run synchronization None, delay {}, shuffle Yes, action distribution No, "
        "maximum number of user actions N/A"
    )
    assert list_metric(frame.query("step == 3"), "throughput", "options") == [
        (options.format("900 - 1100 ms"), 3),
        (options.format("0 ms"), 9),
    ]


def test_executions_on_different_connections_are_invalid(tmp_path):
    rows = make_execution((format_configuration(), make_steps([1, 2, 3])))
    other = format_configuration().replace("1: web", "1: vm")
    rows += make_execution((other, make_steps([7, 8, 9], 3600)))
    _, diagnostics = read_result(tmp_path, make_workbook({"Overview": rows}))
    assert [(x.code, x.severity) for x in diagnostics] == [("mixed_connections", "invalid")]


def test_wall_clock_rate_needs_the_time_in_milliseconds(read_input):
    frame, _ = read_input(DISTRIBUTED)
    assert list_metric(frame, "wall_clock_rate")[:2] == [
        (pytest.approx(1500 / 64.87),),
        (pytest.approx(4500 / 65.12),),
    ]
    assert "wall_clock_rate" not in set(read_input(RUNS)[0]["metric"])


@pytest.mark.parametrize("error_count, status", [(0, 0), (60, 3)])
def test_failed_requests_block_a_gate_on_wall_clock_rate(tmp_path, error_count, status):
    for client, offset in (("physical", 0), ("virtual", 5)):
        rows = []
        for run in range(4):
            steps = make_steps([4.4, 4.5, 9 + run / 100], 3600 * (run + offset))
            for step in steps:
                step[2], step[6] = 10000 + 10 * run + offset, error_count
            rows += make_execution((format_configuration(), steps))
        (tmp_path / f"{client}.xlsx").write_bytes(make_workbook({"Overview": rows}))
    (tmp_path / "study.yml").write_text(
        'files: ["{client}.xlsx"]\nfactor: client\nbaseline: physical\nmetrics: [wall_clock_rate]\n'
    )
    assert vmperf.load(tmp_path).gate(5).status == status


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("4500\t9\t", "4500\t4501\t", "more errors than requests"),
        ("70.25", "-70.25", "negative"),
        ("70.25", "0", "throughput is 0"),
        ("65120", "0", "measured time is not positive"),
        ("1480", "99000", "exceeds the measured time"),
    ],
)
def test_impossible_step_is_a_failed_run(tmp_path, old, new, cause):
    frame, diagnostics = read_result(tmp_path, DISTRIBUTED.replace(old, new))
    assert list_metric(frame, "throughput") == [(23.25,), (114.5,), (341.04,)]
    assert list_failed_runs(diagnostics) == [(3, {"test": "[TS 1.1]", "concurrency": 15})]
    assert cause in diagnostics[0].message


def test_overview_with_monitors(read_input):
    rows = [
        [format_configuration(), *[None] * 15, "Monitor 1: web", None, None, "Monitor 2: db"],
        [*HEADER, None, "CPU (%)", "Errors", None, "CPU (%)"],
        [*[""] * 16, 1, 0, None, 2],
        *(
            [*row, None, 10 * row[7], 77, None, "--" if row[7] == 2 else 5]
            for row in make_steps([1, 2, 3])
        ),
        [*[""] * 16, 1, 0, None, 2],
    ]
    frame, notes = read_input(
        make_workbook({"Overview": rows, "1 Monitor 1  web": exports.make_samples({0: 99})})
    )
    assert list_metric(frame, "CPU (%)", "monitor", "step") == [
        *[("Monitor 1: web", step, 10 * step) for step in (1, 2, 3)],
        *[("Monitor 2: db", 1, 5), ("Monitor 2: db", 3, 5)],
    ]
    assert list_metric(frame, "errors") == [(6,)] * 3 and set(frame["test"]) == {"shop"}
    assert len(notes) == 1 and "invalid" in notes[0]


@pytest.mark.parametrize("synchronization, step_count", [("BreakOnFirstFinished", 3), ("None", 0)])
def test_overview_states_whether_short_steps_are_normal(read_input, synchronization, step_count):
    short = (
        format_configuration("[TS 1.1] ", synchronization),
        make_steps([1, 2, 3], processed=(500, 400, 300)),
    )
    complete = format_configuration("[TS 1.2] ", synchronization), make_steps([4, 5, 6])
    frame, notes = read_input(make_workbook({"Overview": make_execution(short, complete)}))
    assert len(list_metric(frame, "throughput")) == 3 + step_count
    assert len(notes) == (not step_count)


@pytest.mark.parametrize("sample", sorted(SAMPLE_DIRECTORY.iterdir()), ids=lambda path: path.name)
def test_damage(sample, tmp_path):
    damage.check_truncation(sample, tmp_path, is_log=False)
    damage.check_deleted_and_duplicated_lines(sample, tmp_path, is_log=False)
    damage.check_encodings(sample, tmp_path)


def test_unterminated_last_value_is_dropped(read_input):
    frame, notes = read_input(RUNS[:-2])
    assert len(frame) == 6 * 8 - 1 and "line 7: skipped the last value (Avg. Delay" in notes[0]
