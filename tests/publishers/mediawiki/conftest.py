import itertools

import pytest

from tests.publishers.mediawiki.servers import BOT_PASSWORD, WikiUser, run_mediawiki
from tests.report.fixtures import bundled_report, latency_reports, sample_report

__all__ = ["bundled_report", "latency_reports", "sample_report"]
PAGE_NUMBERS = itertools.count(1)


@pytest.fixture(scope="session")
def mediawiki(tmp_path_factory):
    with run_mediawiki(tmp_path_factory.mktemp("mediawiki")) as server:
        yield server


@pytest.fixture
def wiki(mediawiki):
    yield mediawiki
    mediawiki.configure()


@pytest.fixture(scope="session")
def admin(mediawiki):
    """The owner of the bot password that vmperf uses."""
    return WikiUser(mediawiki.url, "Admin")


@pytest.fixture(scope="session")
def colleague(mediawiki):
    return WikiUser(mediawiki.url, "Colleague")


@pytest.fixture
def title():
    return f"Results {next(PAGE_NUMBERS)}"


@pytest.fixture(autouse=True)
def account(monkeypatch):
    monkeypatch.setenv("VMPERF_WIKI_USER", "Admin@vmperf")
    monkeypatch.setenv("VMPERF_WIKI_PASSWORD", BOT_PASSWORD)
    monkeypatch.delenv("VMPERF_WIKI_ALLOW_HTTP", raising=False)


@pytest.fixture
def no_account(account, monkeypatch):
    monkeypatch.delenv("VMPERF_WIKI_USER")
    monkeypatch.delenv("VMPERF_WIKI_PASSWORD")
