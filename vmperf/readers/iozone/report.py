"""The report that -R prints. Its rates repeat the table; only its CPU blocks are new."""

import re

from vmperf.readers.iozone.table import OPERATIONS

_TITLES = (
    "writer,re-writer,reader,re-reader,random read,random write,backward read,record rewrite,"
    "stride read,fwrite,re-fwrite,fread,re-fread,pwrite,re-pwrite,pread,re-pread,"
    "pwritev,re-pwritev,preadv,re-preadv"
)
_OPERATION_BY_TITLE = dict(zip(_TITLES.split(","), OPERATIONS, strict=True))
_BLOCK = re.compile(
    r'"(?P<title>[\w -]{1,20}?) (?P<cpu>CPU utilization )?report[^"\n]*"\s*\n'
    r'(?P<records>[ \t"\d]+)\n(?P<rows>(?:[ \t]*"\d+".*\n?)*)'
)
_PERCENTAGE = re.compile(r"\d{1,9}\.\d\d")

# Operation, file size, record size, and the rate that the report gives for them.
Cell = tuple[str, int, int, str]


def parse_cpu_report(report: str) -> dict[Cell, float]:
    """Return CPU use in %. The rate in each key shows whether the cell is mislabelled.

    With -E and -i, iozone 3.489 reports pwrite's figures as pread's. A 0 is returned as printed.
    """
    rates: dict[tuple[str, int, int], str] = {}
    percentages = {}
    for block in _BLOCK.finditer(report):
        operation = _OPERATION_BY_TITLE.get(block["title"].lower(), "")
        records = block["records"].replace('"', " ").split()
        for row in block["rows"].splitlines():
            size, *cells = row.replace('"', " ").split()
            for record, cell in zip(records, cells, strict=False):
                key = (operation, int(size[:18]), int(record[:18]))
                if not block["cpu"]:
                    rates[key] = cell
                elif key in rates and _PERCENTAGE.fullmatch(cell):
                    percentages[*key, rates[key]] = float(cell)
    return percentages
