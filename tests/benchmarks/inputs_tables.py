"""Seeded typed tables and vApus exports of any size."""

import csv
import random
from pathlib import Path

from tests.readers import vapus_exports
from tests.readers.workbooks import make_workbook, make_zip


def write_table_csv(path, row_count):
    """Write `row_count` rows of four labels and two values."""
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(_generate_table_rows(row_count))


def write_table_xlsx(path, row_count):
    """Write the same table as a workbook."""
    Path(path).write_bytes(make_workbook({"Results": _generate_table_rows(row_count)}))


def write_vapus_text(path, row_count):
    """Write detailed results with `row_count` steps and decimal commas. Each gives ten values."""
    lines = ["\t".join(str(cell) for cell in vapus_exports.HEADER) + "\t"]
    for start, *cells in _make_steps(row_count, seconds=10):
        lines.append("\t".join([start, cells[0], *(str(c).replace(".", ",") for c in cells[1:])]))
    Path(path).write_bytes("\r\n".join([*lines, ""]).encode())


def _generate_table_rows(row_count):
    generator = random.Random(1)
    yield ["setup", "workload", "guests", "run", "duration (s)", "rate (1/s)"]
    for row in range(row_count):
        labels = [
            ("host", "guest")[row % 2],
            f"job {row // 40}",
            1 + row // 10 % 4,
            1 + row // 2 % 5,
        ]
        yield [
            *labels,
            round(50 + 10 * generator.random(), 3),
            round(2e4 + 900 * generator.random(), 1),
        ]


def _make_steps(count, seconds):
    generator = random.Random(1)
    return [
        [
            vapus_exports.format_timestamp(seconds * step),
            "00:00:10.000",
            1000 * seconds,
            5 * step + 5,
        ]
        + [
            9000,
            9000,
            0,
            round(70 + generator.random(), 2),
            9.43,
            100 + int(20 * generator.random()),
        ]
        + [1480, 310, 720, 560, 1001]
        for step in range(count)
    ]


def write_vapus_zip(path, sample_count):
    """Write a rich export of 20 steps, with `sample_count` one-second samples of ten counters."""
    generator = random.Random(2)
    steps = _make_steps(20, seconds=max(sample_count // 20, 1))
    header = ["Timestamp", *(f"{number}) CPU {number} (%)" for number in range(1, 11))]
    samples = [
        [vapus_exports.format_timestamp(second)]
        + [round(100 * generator.random(), 3) for _ in header[1:]]
        for second in range(sample_count)
    ]
    test = "Stresstest_1__shop_Connection_1__web"
    members = {
        f"{test}_General.xlsx": make_workbook(vapus_exports.make_general_sheets(steps)),
        f"{test}_Monitor_1__web.xlsx": make_workbook({"Monitor 1  web": [header, *samples]}),
    }
    Path(path).write_bytes(make_zip(members))
