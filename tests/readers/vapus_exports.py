"""vApus's Excel exports, built from the description of their layout. The numbers are made up."""

from datetime import datetime, timedelta

from tests.readers.workbooks import make_workbook

HEADER = [
    *("Started At", "Measured Time", "Measured Time (ms)", "Concurrency"),
    *("Log Entries Processed", "Log Entries", "Errors", "Throughput (responses / s)"),
    *("User Actions / s", "Avg. Response Time (ms)", "Max. Response Time (ms)"),
    "95th Percentile of the Response Times (ms)",
    "99th Percentile of the Response Times (ms)",
    *("Avg. Top 5 Response Times (ms)", "Avg. Delay (ms)"),
]
START = datetime(2015, 3, 2, 10)
USERS = (5, 5, 10)


def format_timestamp(seconds):
    return (START + timedelta(seconds=seconds)).isoformat(" ", "milliseconds")


def make_steps(throughputs, start_seconds=0, processed=(600, 600, 600)):
    """Steps of 10 s that start 20 s apart, each with 600 planned requests and 6 errors."""
    return [
        [
            format_timestamp(start_seconds + 20 * index),
            "00:00:10.000",
            10000,
            users,
            processed_count,
            600,
            6,
            throughput,
        ]
        + [9.43, 106, 1480, 310, 720, 560, 1001]
        for index, (users, processed_count, throughput) in enumerate(
            zip(USERS, processed, throughputs, strict=True)
        )
    ]


def make_general_sheets(rows):
    return {
        "Response time vs throughput": [
            ["Concurrency", "1: Home", "2: Login", "Throughput", "Errors"],
            *([row[3], 55, 66, row[7], row[6]] for row in rows),
        ],
        "Errors vs throughput": [
            ["Concurrency", "Errors", "Throughput"],
            *([row[3], row[6], row[7]] for row in rows),
        ],
        "Results per concurrency": [HEADER, *rows],
        "Results per user action": [
            ["Concurrency", "User Action", *HEADER[9:], "Errors"],
            [5, "Log 1: shop User Action 2: Login", 66, 900, 200, 400, 300, 1000, 0],
        ],
        "User action composition": [["Log 1: shop User Action 2: Login"], [None, "GET /login"]],
    }


def make_general_workbook(throughputs, **options):
    return make_workbook(make_general_sheets(make_steps(throughputs, **options)))


def make_samples(values_by_second):
    return [
        ["Timestamp", "1) CPU (%)"],
        *([format_timestamp(second), value] for second, value in values_by_second.items()),
    ]


def make_monitor_workbook(averages=None, raw=None):
    sheets = {"Monitor 1  web": make_samples(raw or {0: 1})}
    if averages:
        rows = [[*row[:4], value] for row, value in zip(make_steps(USERS), averages, strict=True)]
        sheets["Metrics per concurrency"] = [[*HEADER[:4], "CPU (%)"], *rows]
    return make_workbook(sheets)


def format_configuration(test="Stresstest 1: shop", synchronization="None", delay="900 - 1100 ms"):
    return (
        f"{test}, Run Synchronization: {synchronization}, Connection 1: web, HTTP proxy, "
        f"Log 1: shop, Web rules, Concurrencies: 5, 5, 10, Runs: 2, Delay: {delay}, Shuffle: Yes, "
        "Action Distribution: No, Maximum Number of User Actions: N/A, Monitor Before: 0 minutes, "
        "Monitor After: 0 minutes"
    )


def make_execution(*tests):
    """The overview's rows for one database. A test is a configuration line and its steps."""
    rows = [["Description:"], ["Shop"], [], ["Tags:"], ["virtual"], []]
    for line, results in tests:
        rows += [[line], HEADER, *results, []]
    return [*rows, [], []]
