import re

import pytest

from vmperf.cli import main

# What `make test-fast` leaves out.
SLOW_TESTS = re.compile(
    r"^notebooks/|^tests/(explorer|notebooks|publishers|report)/|fresh"
    r"|/test_(install|limits|manual|docstrings|calibration|fail_closed|deferred_files|layout)\.py"
    r"|damage|truncation|bundled_stud|^tests/history/test_output\.py"
)


@pytest.fixture
def command(capsys):
    """Run the command line in this process, for its status, output and errors."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def pytest_collection_modifyitems(items):
    # The longest module goes first, so that no worker waits for it at the end.
    items.sort(key=lambda item: "test_install.py" not in item.nodeid)
    for item in items:
        if SLOW_TESTS.search(item.nodeid):
            item.add_marker(pytest.mark.slow)
