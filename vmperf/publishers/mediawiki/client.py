"""The MediaWiki API calls that publishing needs."""

import hashlib
import itertools
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import mwclient
from mwclient.errors import APIError

from vmperf.errors import InputError
from vmperf.publishers.mediawiki import address
from vmperf.publishers.mediawiki.address import PASSWORD_ENV, USER_ENV
from vmperf.publishers.mediawiki.content import Figure
from vmperf.publishers.mediawiki.errors import (
    GRANTS_HINT,
    UPLOADS_DISABLED,
    describe_refusal,
    translate_errors,
)

RESPONSE_TIMEOUT_SECONDS = 30  # a wiki renders the page before it answers an edit
MAX_TITLES_PER_QUERY = 25  # MediaWiki tests 50 permissions per query, and a file needs two
MIN_MEDIAWIKI_VERSION = (
    1,
    35,
)  # older ones ignore baserevid, and would overwrite a concurrent edit
RATE_LIMIT_TIMEOUT_SECONDS = 120  # per request; MediaWiki's default limits are per 60 seconds
RATE_LIMIT_RETRY_SECONDS = 5
FIGURE_DESCRIPTION = "Made by vmperf. Publishing the report again replaces this file."


@dataclass(frozen=True)
class Page:
    title: str  # as the wiki spells it
    url: str
    text: str
    revision: int | None  # None if the page does not exist
    read_at: str
    permission_error: str | None  # why this account cannot edit it


@contextmanager
def connect(url: str, login_required: bool) -> Iterator["Wiki"]:
    server_address = address.parse_address(url)
    user, password = os.environ.get(USER_ENV), os.environ.get(PASSWORD_ENV)
    if login_required or user or password:
        if not (user and password):
            raise InputError(
                f"Set {USER_ENV} and {PASSWORD_ENV} to a bot password from the wiki's page "
                f"Special:BotPasswords; {PASSWORD_ENV if user else USER_ENV} is not set."
            )
        address.validate_encryption(server_address)
    with address.open_session(server_address) as session:
        with translate_errors("reach the wiki", server_address.origin):
            site = mwclient.Site(
                server_address.server,
                path=address.find_script_path(server_address, session),
                scheme=server_address.scheme,
                pool=session,
                max_retries=0,
                connection_options={"timeout": address.CONNECT_TIMEOUT_SECONDS},
                do_init=False,
            )
        with translate_errors("log in" if user else "read the wiki", server_address.origin):
            site.get_token("login")  # Site.login would send the password even if this failed
            site.login(user, password)
        if site.version[:2] < MIN_MEDIAWIKI_VERSION:
            raise InputError(
                f"{server_address.origin} runs {site.site['generator']}, where vmperf cannot "
                "detect every concurrent edit. "
                "Upgrade to 1.35 or later, or paste the report's .wiki files."
            )
        site.requests["timeout"] = (address.CONNECT_TIMEOUT_SECONDS, RESPONSE_TIMEOUT_SECONDS)
        yield Wiki(site, server_address.origin, logged_in=bool(user))


@dataclass(frozen=True)
class Wiki:
    site: mwclient.Site
    origin: str
    logged_in: bool

    def read_page(self, title: str) -> Page:
        # The API would read | as a list of titles, and drop what follows #.
        if not title.strip() or set(title) & set("|#\x1f"):
            raise InputError(f"'{title}' is not a page title: it is empty, or has | or # in it.")
        with translate_errors(f"read the page '{title}'", self.origin):
            response = self._query_titles(
                [title],
                "edit",
                prop="info|revisions",
                inprop="url",
                rvprop="ids|content",
                rvslots="main",
                redirects=1,
                curtimestamp=1,
            )
            for redirect in response["query"].get("redirects", []):
                raise InputError(
                    f"'{redirect['from']}' redirects to '{redirect['to']}'. "
                    "Give that title if the report belongs there."
                )
            (found,) = response["query"].get("pages", [{}])
            if found.get("contentmodel") != "wikitext":
                reason = found.get("invalidreason", {}).get(
                    "text", "It is not a wikitext page of this wiki."
                )
                raise InputError(f"Cannot publish to '{title}'. {reason} Choose another title.")
            revision = None if found.get("missing") else found["revisions"][0]
            return Page(
                title=found["title"],
                url=found["canonicalurl"],
                text=revision["slots"]["main"]["content"] if revision else "",
                revision=revision["revid"] if revision else None,
                read_at=response["curtimestamp"],
                permission_error=self._get_permission_error(found),
            )

    def validate_edit(self, page: Page, text: str) -> None:
        """Raise InputError if the wiki would refuse to save `text` as `page`."""
        if page.permission_error:
            raise InputError(f"Cannot edit the page '{page.title}': {page.permission_error}")
        size, max_size = len(text.encode()), self.site.site["maxarticlesize"]
        if size > max_size:
            raise InputError(
                f"The page '{page.title}' would have {size:,} bytes, and the wiki allows "
                f"{max_size:,} ($wgMaxArticleSize). Give each study its own page, or list fewer "
                "notebooks or metrics in the study file."
            )

    def find_outdated_figures(self, figures: list[Figure]) -> tuple[list[Figure], list[Figure]]:
        """Return the new and the changed figures. Raises InputError if one would be refused."""
        new, changed = [], []
        with translate_errors("look up the figures", self.origin):
            files = self._query_files(figures)
            for figure in figures:
                file = files[figure.name.lower()]
                # A file of this name in a shared repository is not this wiki's own.
                exists = file["imagerepository"] == "local"
                if exists and file["imageinfo"][0]["sha1"] == hashlib.sha1(figure.png).hexdigest():
                    continue
                if permission_error := self._get_upload_error(file, exists):
                    raise InputError(f"Cannot upload {figure.title}: {permission_error}")
                if exists:
                    changed.append(figure)
                else:
                    new.append(figure)
        return new, changed

    def stash_figure(self, figure: Figure) -> str:
        """Upload `figure` to the private stash, and return the key for `store_figure`."""
        with translate_errors(f"upload {figure.title}", self.origin):
            fields = {"filename": figure.name, "stash": 1, "ignorewarnings": 1}
            return self._post_write("upload", fields, {"file": (figure.name, figure.png)})[
                "filekey"
            ]

    def store_figure(self, figure: Figure, key: str, summary: str) -> None:
        with translate_errors(f"upload {figure.title}", self.origin):
            fields = {
                "filename": figure.name,
                "filekey": key,
                "comment": summary,
                "text": FIGURE_DESCRIPTION,
                "ignorewarnings": 1,
            }
            try:
                self._post_write("upload", fields)
            except APIError as error:
                if error.code == "fileexists-no-change":  # a concurrent run stored it
                    return
                if error.code != "backend-fail-alreadyexists":
                    raise
                time.sleep(1.1)  # archived versions are named by the second
                self._post_write("upload", fields)

    def save_page(self, page: Page, text: str, summary: str) -> bool:
        """Return True if a revision was added. A concurrent edit is merged, or is an error."""
        # With basetimestamp, as Page.edit sends it, the wiki would let this overwrite
        # a concurrent edit by the bot password's owner.
        base = {"baserevid": page.revision, "nocreate": 1} if page.revision else {"createonly": 1}
        with translate_errors(f"save the page '{page.title}'", self.origin):
            fields = {
                "title": page.title,
                "text": text,
                "summary": summary,
                "starttimestamp": page.read_at,
            }
            return "nochange" not in self._post_write("edit", fields | base)

    def purge_page(self, page: Page) -> None:
        """Regenerate the thumbnails now. If that fails, the wiki's job queue does it later."""
        with suppress(InputError), translate_errors("refresh the page", self.origin):
            # A plain purge keeps a page that was rendered in the same second.
            self.site.post("purge", titles=page.title, forcelinkupdate=1)

    def _query_titles(self, titles: list[str], actions: str, **fields: Any) -> dict[str, Any]:
        return self.site.post(
            "query",
            titles="|".join(titles),
            intestactions=actions,
            intestactionsdetail="full",
            errorformat="plaintext",
            formatversion=2,
            **fields,
        )

    def _query_files(self, figures: list[Figure]) -> dict[str, dict[str, Any]]:
        files = {}
        for start in range(0, len(figures), MAX_TITLES_PER_QUERY):
            titles = [figure.title for figure in figures[start : start + MAX_TITLES_PER_QUERY]]
            response = self._query_titles(
                titles, "edit|upload", prop="info|imageinfo", iiprop="sha1"
            )
            for file in response["query"]["pages"]:
                # The namespace comes back in the wiki's language.
                files[file["title"].partition(":")[2].lower()] = file
        return files

    def _get_permission_error(self, page: dict[str, Any]) -> str | None:
        if self.logged_in:
            for errors in page["actions"].values():
                for error in errors:
                    if error["code"] != "ratelimited":  # temporary, so the write waits for it
                        return describe_refusal(error["code"], error["text"])
        return None

    def _get_upload_error(self, file: dict[str, Any], exists: bool) -> str | None:
        if "uploadsenabled" not in self.site.site:
            return UPLOADS_DISABLED
        if self.logged_in and exists and "reupload" not in self.site.rights:
            return f"this account may not replace files. {GRANTS_HINT}"
        return self._get_permission_error(file)

    def _post_write(
        self, action: str, fields: Mapping[str, Any], files: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Return the result of a write request, retrying while the wiki answers `ratelimited`."""
        token = self.site.get_token("csrf")
        data = {**fields, "action": action, "format": "json", "assert": "user", "token": token}
        deadline = time.monotonic() + RATE_LIMIT_TIMEOUT_SECONDS
        for attempt in itertools.count():
            # Site.post cannot attach a file, and Site.upload cannot stash one.
            response = json.loads(self.site.raw_call("api", data, files))
            if response.get("error", {}).get("code") != "ratelimited":
                break
            if time.monotonic() >= deadline:
                raise APIError(
                    "ratelimited",
                    f"the rate limit still applies after {RATE_LIMIT_TIMEOUT_SECONDS} seconds",
                    None,
                )
            if attempt == 0:
                print(
                    f"Rate limited; retrying for up to {RATE_LIMIT_TIMEOUT_SECONDS} seconds.",
                    flush=True,
                )
            time.sleep(RATE_LIMIT_RETRY_SECONDS)
        self.site.handle_api_result(response)
        return _require_success(response[action])


def _require_success(result: dict[str, Any]) -> dict[str, Any]:
    """A CAPTCHA, a filter or a warning stops a write without an API error."""
    if result["result"] != "Success":
        details = ", ".join(sorted(set(result) - {"result"}))
        raise APIError(result["result"], f"nothing was stored, because of: {details}", None)
    return result
