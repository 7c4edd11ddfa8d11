from functools import cache

import pytest

import vmperf


@pytest.fixture(scope="session")
def load():
    """Load a bundled study once."""
    return cache(vmperf.load)
