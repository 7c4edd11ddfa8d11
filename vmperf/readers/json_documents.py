"""Find and decode the JSON documents in a log that may also hold text and truncated documents."""

import json
import re
from collections.abc import Hashable, Iterator
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar, cast

from vmperf.readers.source import Source

T = TypeVar("T")
_JSON_WHITESPACE = " \t\n"
# C's printf writes these for undefined values, and JSON has no spelling for them.
_NON_FINITE_NUMBER = re.compile(r'(?<="):\s*-?(?:nan|inf|infinity)\b', re.IGNORECASE)


class Segment(NamedTuple, Generic[T]):
    """A document at `start`, or None if it is damaged, and plain text in `text_start:end`."""

    start: int
    document: T | None
    text_start: int
    end: int


def decode_documents(
    source: Source, opening: re.Pattern[str], schema: type[T]
) -> Iterator[Segment[T]]:
    """Yield a segment from each match of `opening` to the next, decoded as a msgspec `schema`.

    A text with only one document needs no match, so its keys may be in any order.

    >>> source = Source("log", b'{"a": 1} ok {"a": ')
    >>> segments = decode_documents(source, re.compile('{"a"'), dict)
    >>> [segment.document for segment in segments]
    [{'a': 1}, None]
    """
    text = source.text
    # Most files hold one document, and decoding it costs no more than a search for a second.
    start, end = max(0, text.find("{")), text.rfind("}") + 1
    is_whole = not start and not text[end:].strip(_JSON_WHITESPACE)
    document = _decode(text if is_whole else text[start:end], schema)
    if document is not None and (is_whole or not opening.search(text, end)):
        source.is_consumed = is_whole
        yield Segment(start, document, end, len(text))
        return
    starts = [match.start() for match in opening.finditer(text)] or [start]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        document, length = _decode_prefix(text[start:end], schema)
        yield Segment(start, document, min(start + length, end), end)


def _decode_prefix(text: str, schema: type[T]) -> tuple[T | None, int]:
    """Return the document with which `text` starts, and its length."""
    length = text.rfind("}") + 1
    if (document := _decode(text[:length], schema)) is not None:
        return document, length
    text = _NON_FINITE_NUMBER.sub(":null", text)
    try:
        length = json.JSONDecoder().raw_decode(text)[1]  # msgspec rejects trailing text
    except (ValueError, RecursionError):
        return None, 0
    return _decode(text[:length], schema), length


def _decode(text: str, schema: type[T]) -> T | None:
    import msgspec

    try:
        document: T = _get_decoder(cast(Hashable, schema)).decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None
    return document


@cache
def _get_decoder(schema: Hashable) -> Any:
    import msgspec

    return msgspec.json.Decoder(schema, strict=False)  # scripts rewrite 1 as 1.0
