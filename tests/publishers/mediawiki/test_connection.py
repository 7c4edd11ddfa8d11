"""Addresses, credentials, and servers that are not a working wiki."""

import json
import socket
import ssl
import subprocess
import time

import pytest

from tests.publishers.mediawiki.builders import write_report
from tests.publishers.mediawiki.servers import (
    BOT_PASSWORD,
    CLOSE_CONNECTION,
    find_free_port,
    run_proxy,
)
from tests.support import find_program
from vmperf import InputError
from vmperf.publishers.mediawiki import address, publish_report


@pytest.fixture
def directory(tmp_path):
    return write_report(tmp_path)


@pytest.mark.parametrize(
    "path",
    [
        "",
        "/",
        "/api.php",
        "/api.php/",
        "/api.php?action=help",
        "/index.php",
        "/index.php/Lab/Results#Disks",
        "/index.php?title=Main_Page&action=history",
    ],
)
def test_wiki_url_variants(wiki, directory, title, capsys, path):
    publish_report(directory, wiki.url + path, title, dry_run=True)
    assert "Would create" in capsys.readouterr().out


@pytest.mark.parametrize("path", ["/w", "/w/", "/w/index.php", "/wiki/Main_Page", "/wiki/No/such"])
def test_wiki_with_short_page_addresses(wiki, directory, title, capsys, path):
    wiki.configure(wgScriptPath="/w", wgArticlePath="/wiki/$1")

    def rewrite_path(path):
        return path.replace("/wiki/", "/index.php?title=").replace("/w/", "/")

    with run_proxy(wiki.url, route=rewrite_path) as (url, request_log):
        publish_report(directory, url + path, title, dry_run=True)
    assert "Would create" in capsys.readouterr().out
    assert request_log[-1].startswith("/w/api.php")


@pytest.mark.parametrize(
    "url",
    [
        "https://alice:hunter2@wiki.invalid/",
        "alice:hunter2@wiki.invalid",
        "https://alice:1/hunter2@wiki.invalid/",
        "https://alice:hunter2#@wiki.invalid/",
        "https://wiki.invalid/api.php?lgname=alice&lgpassword=hunter2",
        "https://alice:hunter2",
        "ftp://wiki.invalid/hunter2",
        "https://[hunter2",
        "https://hunter2..invalid",
        "",
    ],
)
def test_bad_address_is_refused_and_not_echoed(url):
    with pytest.raises(InputError, match="The wiki's address must") as caught:
        address.parse_address(url)
    assert "hunter2" not in str(caught.value)
    assert "alice" not in str(caught.value)


def test_address_without_a_scheme_means_https():
    assert address.parse_address("Wiki.invalid:8443/w").origin == "https://wiki.invalid:8443"


@pytest.mark.parametrize("host", ["wiki.invalid", "localhost.invalid", "127.0.0.1.invalid"])
def test_plain_http_requires_opt_in(monkeypatch, host):
    server_address = address.parse_address(f"http://{host}/")
    monkeypatch.setenv("VMPERF_WIKI_ALLOW_HTTP", "0")
    with pytest.raises(InputError, match="unencrypted.*VMPERF_WIKI_ALLOW_HTTP=1"):
        address.validate_encryption(server_address)
    monkeypatch.setenv("VMPERF_WIKI_ALLOW_HTTP", "1")
    address.validate_encryption(server_address)


@pytest.mark.parametrize("url", ["http://localhost", "http://[::1]:80", "https://wiki.invalid"])
def test_loopback_and_https_require_no_opt_in(url):
    address.validate_encryption(address.parse_address(url))


def test_nothing_is_sent_over_http_without_opt_in(directory, monkeypatch):
    monkeypatch.setattr(address.Address, "is_loopback", False)
    with run_proxy(None) as (url, request_log), pytest.raises(InputError, match="unencrypted"):
        publish_report(directory, url, "Results")
    assert not request_log


@pytest.mark.parametrize("trigger", ["api.php", "lgpassword"])
def test_password_does_not_follow_a_redirect(wiki, directory, trigger):
    with run_proxy(wiki.url) as (other_url, other_request_log):
        redirect = 307, [("Location", f"{other_url}/api.php")], b""
        with (
            run_proxy(wiki.url, lambda request: redirect if trigger in request else None) as (
                url,
                _,
            ),
            pytest.raises(InputError, match=f"redirects to {other_url}/api.php"),
        ):
            publish_report(directory, url, "Results")
    assert not other_request_log


def test_netrc_and_proxy_are_ignored_on_loopback(wiki, directory, title, monkeypatch):
    (directory / "netrc").write_text("machine 127.0.0.1 login alice password hunter2")
    monkeypatch.setenv("NETRC", str(directory / "netrc"))
    with run_proxy(None) as (proxy, proxy_request_log), run_proxy(wiki.url) as (url, request_log):
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        publish_report(directory, url, title)
    assert not proxy_request_log
    assert not any("Authorization" in request for request in request_log)
    assert sum(BOT_PASSWORD in request for request in request_log) == 1


@pytest.mark.parametrize("name", ["VMPERF_WIKI_USER", "VMPERF_WIKI_PASSWORD"])
def test_missing_variable_is_named(directory, monkeypatch, name):
    monkeypatch.delenv(name)
    with run_proxy(None) as (url, _), pytest.raises(InputError, match=f"{name} is not set"):
        publish_report(directory, url, "Results")


def test_password_that_the_server_echoes_is_not_shown(wiki, directory):
    echo = json.dumps({"login": {"result": "Failed", "reason": f"{BOT_PASSWORD} is wrong"}})

    def intercept(request):
        return (200, [], echo.encode()) if "lgpassword" in request else None

    with (
        run_proxy(wiki.url, intercept) as (url, _),
        pytest.raises(InputError, match=r"says: \*\*\* is wrong"),
    ):
        publish_report(directory, url, "Results")


def test_private_wiki(wiki, admin, directory, title, monkeypatch):
    wiki.configure(wgGroupPermissions={"*": {"read": False}})
    publish_report(directory, wiki.url, title)
    assert "-2.95%" in admin.get_text(title)
    monkeypatch.delenv("VMPERF_WIKI_USER")
    monkeypatch.delenv("VMPERF_WIKI_PASSWORD")
    with pytest.raises(InputError, match="the wiki is private"):
        publish_report(directory, wiki.url, title, dry_run=True)


def test_wiki_too_old_to_detect_conflicts(wiki, directory):
    def downgrade_version(body):
        return body.replace(b'"generator":"MediaWiki 1.', b'"generator":"MediaWiki 1.31.')

    with (
        run_proxy(wiki.url, lambda _: downgrade_version) as (url, _),
        pytest.raises(InputError, match="1.35 or"),
    ):
        publish_report(directory, url, "Results")


def test_unresponsive_server_times_out(directory, monkeypatch):
    monkeypatch.setattr(address, "CONNECT_TIMEOUT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        start = time.monotonic()
        with pytest.raises(InputError, match="did not answer in time"):
            publish_report(directory, f"http://127.0.0.1:{listener.getsockname()[1]}", "Results")
        assert time.monotonic() - start < 4


def test_closed_port(directory):
    with pytest.raises(InputError, match="no connection to http://127.0.0.1:"):
        publish_report(directory, f"http://127.0.0.1:{find_free_port()}", "Results")


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((200, [], b"<html>Welcome</html>"), "Found no MediaWiki"),
        ((200, [], b"[]"), "Found no MediaWiki"),
        ((404, [], b""), r"Found no MediaWiki.*\(HTTP 404\)"),
        ((200, [], b'{"query": 1}'), "did not answer as MediaWiki does"),
        ((200, [], b'{"error": "no"}'), "did not answer as MediaWiki does"),
        ((200, [], b'{"query": cut off'), "did not answer as MediaWiki does"),
        ((200, [], b'{"error": {"code": "x", "info": "No route"}}'), "says: No route"),
        ((401, [], b""), "HTTP 401 Unauthorized"),
        ((503, [], b""), "HTTP 503 Service Unavailable"),
        ((302, [("Location", "/again")], b""), "redirects in a loop"),
        (CLOSE_CONNECTION, "no connection"),
    ],
)
def test_invalid_server_response_raises(directory, response, message):
    with (
        run_proxy(None, lambda _: response) as (url, request_log),
        pytest.raises(InputError, match=message),
    ):
        publish_report(directory, url, "Results")
    assert not any(BOT_PASSWORD in request for request in request_log)


def test_https_to_a_server_without_it(wiki, directory):
    with pytest.raises(InputError, match="no secure connection"):
        publish_report(directory, wiki.url.replace("http", "https"), "Results")


def test_https_needs_a_trusted_certificate(wiki, admin, directory, title, tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=wiki -addext subjectAltName=IP:127.0.0.1"
    command = [find_program("openssl"), *options.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with run_proxy(wiki.url, tls=tls) as (url, request_log):
        with pytest.raises(InputError, match="no secure connection.*REQUESTS_CA_BUNDLE"):
            publish_report(directory, url, title)
        assert not request_log
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        publish_report(directory, url, title)
    assert "-2.95%" in admin.get_text(title)
