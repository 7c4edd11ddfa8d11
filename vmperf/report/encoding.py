"""A report's text and file names are UTF-8, whatever the locale."""

import os
from pathlib import Path


def encode_text(text: str) -> bytes:
    """Return `text` as UTF-8, escaping the surrogates that a non-UTF-8 file name decodes to."""
    return text.encode(errors="backslashreplace")


def to_filesystem_name(name: str) -> str:
    """Return the string that the filesystem encoding stores as the UTF-8 bytes of `name`."""
    return os.fsdecode(name.encode(errors="surrogateescape"))


def from_filesystem_name(name: str | Path, errors: str = "surrogateescape") -> str:
    """Return the bytes of the file name `name`, decoded as UTF-8."""
    return os.fsencode(name).decode(errors=errors)
