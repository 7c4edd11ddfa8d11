"""Translate network errors and the wiki's API errors into messages with a remedy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import requests
from mwclient import errors

from vmperf.errors import InputError
from vmperf.publishers.mediawiki.address import PASSWORD_ENV, USER_ENV

GRANTS_HINT = "Check the account's rights, and the bot password's grants at Special:BotPasswords."
UPLOADS_DISABLED = "uploads are disabled. Ask the wiki's administrator to set $wgEnableUploads."

_MALFORMED_RESPONSE_ERRORS = (AttributeError, LookupError, TypeError, ValueError)
_CONFLICT_HINT = "Their work is untouched. Look at the page, then publish again."
_DELETED_MESSAGE = "someone deleted the page meanwhile. Publish again to create it anew."
_PROTECTED_MESSAGE = (
    "it is protected. Use an account and a bot password that may edit protected pages."
)
_MESSAGES_BY_CODE = {
    "editconflict": f"someone edited the page meanwhile. {_CONFLICT_HINT}",
    "articleexists": f"someone created the page meanwhile. {_CONFLICT_HINT}",
    "missingtitle": _DELETED_MESSAGE,
    "pagedeleted": _DELETED_MESSAGE,
    "protectedpage": _PROTECTED_MESSAGE,
    "protectedtitle": _PROTECTED_MESSAGE,
    "cascadeprotected": _PROTECTED_MESSAGE,
    "uploaddisabled": UPLOADS_DISABLED,
    "readapidenied": f"the wiki is private. Set {USER_ENV} and {PASSWORD_ENV}.",
    "assertuserfailed": "the wiki ended the login session. Publish again.",
}


def describe_refusal(code: str, info: str) -> str:
    hint = f" {GRANTS_HINT}" if code in ("permissiondenied", "cantcreate", "noedit") else ""
    if code == "ratelimited":
        return f"{info}. Publish again later, or use an account with a higher limit."
    return (
        _MESSAGES_BY_CODE.get(code)
        or f"the wiki says: {_sanitize_server_text(info)} ({code}).{hint}"
    )


@contextmanager
def translate_errors(action: str, origin: str) -> Iterator[None]:
    """Re-raise errors as InputError, without the chained cause, which may hold the password."""
    try:
        yield
    except InputError:
        raise
    except (errors.MwClientError, OSError, *_MALFORMED_RESPONSE_ERRORS) as error:
        raise InputError(f"Cannot {action}: {_describe_cause(error, origin)}") from None


def _describe_cause(error: Exception, origin: str) -> str:
    match error:
        case errors.LoginError():
            return (
                f"the wiki says: {_sanitize_server_text(error.info)}. "
                f"Check {USER_ENV} and {PASSWORD_ENV}; they should "
                "be a bot password from Special:BotPasswords, with a name like Alice@vmperf."
            )
        case errors.APIError():
            return describe_refusal(error.code, error.info)
        case errors.MaximumRetriesExceeded():
            return "the wiki is busy or its database is down. Try again later."
        case requests.exceptions.SSLError():
            return (
                f"no secure connection to {origin}. Check that it speaks https; if its certificate "
                "is from your own authority, set REQUESTS_CA_BUNDLE."
            )
        case requests.exceptions.ProxyError():
            return f"the proxy did not connect to {origin}. Check HTTPS_PROXY and NO_PROXY."
        case requests.Timeout():
            return f"{origin} did not answer in time. Check that the wiki is up, and try again."
        case requests.HTTPError(response=requests.Response(status_code=status, reason=reason)):
            reason = _sanitize_server_text(reason)
            return f"{origin} answered HTTP {status} {reason}. Try it in a browser."
        case requests.TooManyRedirects():
            return f"{origin} redirects in a loop. Give the address of api.php."
        case OSError():
            return f"no connection to {origin}. Check the address, and that the wiki is up."
    return f"{origin} did not answer as MediaWiki does. Check the address and the server's log."


def _sanitize_server_text(text: object) -> str:
    """Return `text` on one line, with the password masked if the server echoed it."""
    message = str(text)
    if password := os.environ.get(PASSWORD_ENV):
        message = message.replace(password, "***")
    return " ".join(message.split())[:400].rstrip(".")
