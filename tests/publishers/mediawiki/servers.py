"""A throw-away MediaWiki on loopback, and a proxy that can intercept vmperf's requests."""

import json
import os
import re
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote_plus

import requests
from bs4 import BeautifulSoup

from tests.support import find_program, skip_or_fail

MEDIAWIKI = Path("/usr/share/mediawiki")
USER_PASSWORD = "a-long-throw-away-password"
BOT_PASSWORD = "0123456789abcdefghijklmnopqrstuv"  # MediaWiki wants 32 of 0-9a-w
BOTS = {
    "vmperf": "basic,editpage,createeditmovepage,uploadfile,uploadeditmovefile",
    "text-only": "basic,editpage,createeditmovepage",
    "new-files-only": "basic,editpage,createeditmovepage,uploadfile",
}
SETTINGS = """
$wgPingback = $wgUseInstantCommons = $wgEnableEmail = $wgUseImageMagick = $wgDBerrorLog = false;
$wgMainCacheType = CACHE_DB;  # rate limits need a cache
$wgDebugLogGroups = $wgRateLimits = $wgPasswordAttemptThrottle = [];
$wgPasswordConfig['pbkdf2']['cost'] = '1';  # or hashing would take most of each login
$wgJobRunRate = 0;
$wgEnableUploads = true;
$wgUploadDirectory = __DIR__ . '/images';
$wgUploadPath = '/img_auth.php';
$wgCacheDirectory = __DIR__ . '/cache';
foreach (json_decode(file_get_contents(__DIR__ . '/overrides.json'), true) as $name => $value) {
    $$name = is_array($value) ? array_replace_recursive($$name, $value) : $value;
}
"""


def create_session():
    session = requests.Session()
    session.trust_env = False
    return session


class WikiUser:
    """An API client that uses neither vmperf's code nor mwclient."""

    def __init__(self, url, name):
        self.url, self.session = url, create_session()
        token = self.call_api("query", meta="tokens", type="login")["tokens"]["logintoken"]
        login = self.call_api("login", lgname=name, lgpassword=USER_PASSWORD, lgtoken=token)
        assert login["result"] == "Success", login
        self.token = self.call_api("query", meta="tokens")["tokens"]["csrftoken"]

    def call_api(self, action, **fields):
        fields |= {"action": action, "format": "json", "formatversion": 2}
        response = self.session.post(f"{self.url}/api.php", fields, timeout=60).json()
        assert "error" not in response, response
        return response[action]

    def call_with_token(self, action, **fields):
        return self.call_api(action, token=self.token, **fields)

    def edit_page(self, title, text):
        assert self.call_with_token("edit", title=title, text=text)["result"] == "Success"

    def get_revisions(self, title):
        """The text of each revision, newest first."""
        fields = {"prop": "revisions", "rvprop": "content", "rvslots": "main", "rvlimit": 50}
        (page,) = self.call_api("query", titles=title, **fields)["pages"]
        return [item["slots"]["main"]["content"] for item in page.get("revisions", [])]

    def get_text(self, title):
        return self.get_revisions(title)[0]

    def render_page(self, title):
        page = self.session.get(f"{self.url}/index.php", params={"title": title}, timeout=60)
        page.raise_for_status()
        return BeautifulSoup(page.text, "html.parser").select_one(".mw-parser-output")

    def list_files(self, title):
        """The titles of the files that the page embeds, in order."""
        return re.findall(r"\[\[(File:[^|\]]+)", self.get_text(title))

    def download_images(self, title):
        """The bytes that the wiki serves for each of those files."""
        fields = {"prop": "imageinfo", "iiprop": "url"}
        pages = [
            self.call_api("query", titles=file, **fields)["pages"][0]
            for file in self.list_files(title)
        ]
        return [self.session.get(page["imageinfo"][0]["url"], timeout=60).content for page in pages]

    def get_latest_changes(self):
        """The latest edit and log entry, which stay the same as long as nothing is written."""
        return self.call_api("query", list="allrevisions|logevents", arvlimit=1, lelimit=1)


class MediaWiki:
    def __init__(self, directory, url):
        self.directory, self.url = directory, url

    def configure(self, **settings):
        (self.directory / "overrides.json").write_text(json.dumps(settings))


@contextmanager
def run_mediawiki(directory):
    php = find_program("php")
    if not MEDIAWIKI.is_dir():
        skip_or_fail("mediawiki is not installed")
    for name in "db", "images", "cache":
        (directory / name).mkdir()
    server = f"127.0.0.1:{find_free_port()}"
    wiki = MediaWiki(directory, f"http://{server}")
    wiki.configure()
    settings = directory / "LocalSettings.php"
    environment = os.environ | {"MW_CONFIG_FILE": str(settings)}

    def run_maintenance_script(script, *arguments):
        command = [php, MEDIAWIKI / "maintenance" / script, *arguments]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    run_maintenance_script(
        "install.php",
        *("--dbtype", "sqlite", "--dbpath", directory / "db", "--dbname", "wiki"),
        *("--confpath", directory, "--server", wiki.url, "--scriptpath", ""),
        *("--pass", USER_PASSWORD, "TestWiki", "Admin"),
    )
    settings.write_text(settings.read_text() + SETTINGS)
    run_maintenance_script("createAndPromote.php", "Colleague", USER_PASSWORD)
    for name, grants in BOTS.items():
        options = "--appid", name, "--grants", grants
        run_maintenance_script("createBotPassword.php", *options, "Admin", BOT_PASSWORD)
    with open(directory / "server.log", "w") as log:
        command = [php, "-S", server, "-t", MEDIAWIKI]
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    try:
        wait_until_listening(wiki.url)
        yield wiki
    finally:
        process.terminate()
        process.wait()


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until_listening(url):
    for _ in range(200):
        try:
            return create_session().get(f"{url}/api.php", timeout=60)
        except requests.ConnectionError:
            time.sleep(0.1)
    raise TimeoutError(f"nothing listens at {url}")


CLOSE_CONNECTION = object()


@contextmanager
def run_proxy(upstream, intercept=lambda request: None, route=lambda path: path, tls=None):
    """Yields its URL, and the list of requests so far, each as one text.

    `intercept(request)` may return (status, headers, body) or CLOSE_CONNECTION instead of
    forwarding, or a function that rewrites the body of the wiki's answer.
    """
    request_log = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request_log.append(
                unquote_plus(f"{self.path}\n{self.headers}\n{body.decode('latin-1')}")
            )
            response = intercept(request_log[-1])
            if response is CLOSE_CONNECTION:
                return
            if not isinstance(response, tuple):
                response = self.forward_request(body, response or bytes)
            status, headers, content = response
            self.send_response(status)
            for name, value in [*headers, ("Content-Length", len(content))]:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST

        def forward_request(self, body, rewrite):
            options = {"headers": dict(self.headers), "data": body, "allow_redirects": False}
            response = create_session().request(
                self.command, upstream + route(self.path), **options
            )
            forwarded_headers = ("set-cookie", "content-type", "location")
            headers = [
                pair
                for pair in response.raw.headers.items()
                if pair[0].lower() in forwarded_headers
            ]
            return response.status_code, headers, rewrite(response.content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", request_log
        finally:
            server.shutdown()
