"""Operate an explorer through its widgets, and read what they display."""

from bs4 import BeautifulSoup

from tests.builders import load_study, make_netperf_output


def get_text(widget):
    return BeautifulSoup(widget.value, "html.parser").get_text()


def read_table(selectable):
    """Return a dict per row of a `SelectableTable`."""
    document = BeautifulSoup(selectable.table.value, "html.parser")
    header, *rows = ([x.text for x in row.select("th, td")] for row in document.select("tr"))
    return [dict(zip(header, row, strict=True)) for row in rows]


def select_row(explorer, index=0):
    explorer.results.tables[0].buttons.index = index


def exclude_run(explorer, index, reason="a backup ran"):
    explorer.details.run_table.buttons.index = index
    explorer.details.reason.value = reason
    explorer.details.exclude_button.click()


def undo_exclusion(explorer, index):
    explorer.exclusion_list.children[index].children[0].click()


def run_python_code(explorer, **variables):
    exec(explorer.python_code, variables)
    return variables["rows"]


def load_rate_study(directory, overrides=None, pattern="{side}/{load}/{run}.txt", extra=""):
    """Side a has the rates 1001 to 1003 and side b 501 to 503; load y multiplies them by 10."""
    files = {
        f"{side}/{load}/{run}.txt": make_netperf_output(scale * (rate + run))
        for side, rate in [("a", 1000), ("b", 500)]
        for load, scale in [("x", 1), ("y", 10)]
        for run in (1, 2, 3)
    }
    return load_study(directory, files | (overrides or {}), [pattern], extra)
