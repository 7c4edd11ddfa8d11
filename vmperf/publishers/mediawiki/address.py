"""Resolve a wiki URL to its API, and restrict where credentials may be sent."""

import html
import os
import re
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urljoin, urlsplit

import requests

from vmperf import __version__
from vmperf.errors import InputError

USER_ENV, PASSWORD_ENV = "VMPERF_WIKI_USER", "VMPERF_WIKI_PASSWORD"
ALLOW_HTTP_ENV = "VMPERF_WIKI_ALLOW_HTTP"
CONNECT_TIMEOUT_SECONDS = 8

_SCRIPT = re.compile(r"(.*?/)(?:api|index)\.php(?:/|$)")
_API_LINK = re.compile(r'<link rel="EditURI"[^>]* href="(?:[a-z]*:?//[^/"]*)?(/[^"?]*)api\.php')
_API_RESPONSE = re.compile(r'\s*\{\s*"(batchcomplete|query|error|warnings)"')


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    path: str

    @property
    def server(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _get_default_port(self.scheme) else f"{host}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.server}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def parse_address(url: str) -> Address:
    """Parse `url`. Errors never quote it, since a mistyped URL may contain a password."""
    # Any @ counts: a password with / or # in it moves the @ out of the host part.
    if "@" in url or re.search(r"[?&][^=&]*(password|token)=", url, re.IGNORECASE):
        raise InputError(
            "The wiki's address must not hold credentials or an @. Give the address of api.php, "
            f"and set {USER_ENV} and {PASSWORD_ENV}."
        )
    try:
        parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
        host = parts.hostname or ""
        if parts.scheme in ("http", "https") and re.fullmatch(r"[\w.:-]+", host):
            host.encode("idna")
            port = parts.port or _get_default_port(parts.scheme)
            return Address(parts.scheme, host, port, parts.path or "/")
    except ValueError:
        pass
    raise InputError("The wiki's address must look like https://wiki.example.org/w/api.php.")


def validate_encryption(address: Address) -> None:
    """Raise InputError if the password would be sent to `address` unencrypted."""
    if (
        address.scheme == "http"
        and not address.is_loopback
        and os.environ.get(ALLOW_HTTP_ENV) != "1"
    ):
        raise InputError(
            f"The password would go to {address.origin} unencrypted. Use https, or set "
            f"{ALLOW_HTTP_ENV}=1 if you trust the network in between."
        )


def open_session(address: Address) -> requests.Session:
    """Return a session that follows only same-origin redirects of GET requests."""

    def validate_redirect(response: requests.Response, **_: object) -> None:
        if not response.is_redirect:
            return
        target = parse_address(urljoin(response.url, response.headers["location"]))
        if target.origin != address.origin or response.request.method != "GET":
            raise InputError(
                f"{address.origin} redirects to {target.origin}{target.path}, and vmperf does not "
                "send a password to another server. If that is your wiki, give its address."
            )

    session = requests.Session()
    session.headers["User-Agent"] = f"vmperf/{__version__} (mwclient)"
    session.hooks["response"].append(validate_redirect)
    session.max_redirects = 5
    # The environment's proxy and certificates apply, but not ~/.netrc.
    if address.scheme == "https" or not address.is_loopback:  # a proxy would see the password
        settings = session.merge_environment_settings(address.origin, {}, None, None, None)
        session.proxies, session.verify = settings["proxies"], settings["verify"]
    session.trust_env = False
    return session


def find_script_path(address: Address, session: requests.Session) -> str:
    """Return the directory of api.php, with leading and trailing slashes."""
    script = _SCRIPT.match(address.path)
    directory = script[1] if script else f"{address.path.rstrip('/')}/"
    for path in f"{directory}api.php?action=query&format=json", address.path:
        url = address.origin + path
        with session.get(url, timeout=CONNECT_TIMEOUT_SECONDS, stream=True) as response:
            prefix = _read_prefix(response)
        if _API_RESPONSE.match(prefix):
            return urlsplit(response.url).path.removesuffix("api.php")
        # Every page of a wiki links to its API, even "no such page" and "login required".
        if link := _API_LINK.search(prefix):
            return html.unescape(link[1])
        if response.status_code in (401, 429) or response.status_code >= 500:
            response.raise_for_status()
    raise InputError(
        f"Found no MediaWiki at {address.origin}{address.path} (HTTP {response.status_code}). "
        "Give the address of api.php, which the wiki's page Special:Version shows."
    )


def _read_prefix(response: requests.Response) -> str:
    """Return enough for an HTML head. A wrong address may lead to a download of any size."""
    prefix = b""
    for chunk in response.iter_content(2**14):
        prefix += chunk
        if len(prefix) > 2**18:
            break
    return prefix.decode(errors="replace")


def _get_default_port(scheme: str) -> int:
    return 443 if scheme == "https" else 80
