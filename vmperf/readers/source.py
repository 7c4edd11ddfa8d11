"""One input file: its bytes, its text, and the diagnostics that readers report on it."""

import codecs
import gzip
import hashlib
import io
import os
import re
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any

import webencodings

from vmperf.core import limits
from vmperf.core.diagnostics import FAILED_RUN, Diagnostic, Severity
from vmperf.errors import InputError, NoResultsError

_ANSI_ESCAPE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_JSON_START = re.compile(r"[ \t]*+[{\[]")
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_BLOCK_BYTES = 2**16
_GZIP_MAGIC = b"\x1f\x8b"
# A text block is this long, plus the rest of its last line.
_TEXT_BLOCK_LENGTH = limits.MAX_LINE_CHARACTERS - _BLOCK_BYTES


@dataclass(frozen=True)
class ReadOptions:
    """What the user declares about the files. Readers validate `table` and `extract`."""

    tool: str | None = None
    dayfirst: bool | None = None
    encoding: str | None = None
    table: Mapping[str, Any] = field(default_factory=dict)
    extract: tuple[Mapping[str, Any], ...] = ()
    label_names: tuple[str, ...] = ()  # those that the study names, such as its factor
    history: str | None = None  # the one of them whose values are builds


DEFAULT_OPTIONS = ReadOptions()
RowFacts = dict[tuple[str, str], list[float]]


class Source:
    """A file as readers see it: decompressed, decoded, with `\\n` line ends.

    Readers add to `diagnostics` through `report` and `report_failed_run`. `facts` holds what
    should be equal between levels but defines no workload, such as the tool's `version`.
    `row_facts` has, by tool and one of `tool.ROW_FACTS`, a number or NaN for each of its rows.
    """

    def __init__(self, name: str, data: bytes, options: ReadOptions = DEFAULT_OPTIONS) -> None:
        self.name = name
        self.options = options
        self.diagnostics: list[Diagnostic] = []
        self.facts: dict[str, str] = {}
        self.row_facts: RowFacts = {}
        self.is_consumed = False  # a reader has accounted for all of `text`
        self._last_lookup = (0, 1)  # a position and its line number
        self.data = self._decompress(data) if data.startswith(_GZIP_MAGIC) else data
        # Binary files have no text; readers of binary formats look at `data`.
        text = self._decode(self.data)
        # `head` is all of `text`, or only its first lines in a LargeSource.
        self.text = self.head = "" if "\0" in text[:512] else text
        if len(self.text) > limits.MAX_LINE_CHARACTERS:
            self._check_line_lengths()

    @classmethod
    def open(
        cls, path: str, name: str | None = None, options: ReadOptions = DEFAULT_OPTIONS
    ) -> "Source":
        """Read the file at `path`. Diagnostics and errors call it `name`, by default its path."""
        name = name or path
        try:
            descriptor = os.open(path, _OPEN_FLAGS)
            try:
                size = os.fstat(descriptor).st_size
                if size > limits.MAX_LINE_CHARACTERS and (offsets := _split_file(path, size)):
                    return LargeSource(name, path, offsets, options)
                return cls(name, _read_bytes(descriptor, size, name), options)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise NoResultsError(f"{error.strerror}.", name) from None

    def copy_with_text(self, text: str) -> "Source":
        """Return a source with the same name and options, no diagnostics, and this `text`."""
        source = Source(self.name, b"", self.options)
        source.data, source.text, source.head = text.encode(errors="replace"), text, text
        return source

    def compute_sha256(self) -> str:
        """Return the hash of the unpacked bytes. Call it before `release_data`."""
        return hashlib.sha256(self.data).hexdigest()

    def split_text(self) -> list[Callable[[], str]]:
        """Return functions that each return a block of whole lines, and can run in threads."""
        text, offsets = self.text, [0]
        while offsets[-1] < len(text):
            offsets.append(text.find("\n", offsets[-1] + _TEXT_BLOCK_LENGTH) + 1 or len(text))
        return [partial(text.__getitem__, slice(*span)) for span in pairwise(offsets)]

    def release_data(self) -> None:
        """Free the bytes of a text file, except the start, by which readers know binary formats."""
        if self.head:
            self.data = self.data[:_BLOCK_BYTES]

    def contains(self, word: str, letter: str) -> bool:
        """Return whether `text` has `word`, and a `letter` that accompanies it but is rare.

        Every reader scans every file, and one character is found 20 times as fast as a word.
        """
        return letter in self.text and word in self.text

    def report(
        self, code: str, severity: Severity, message: str, line: int | None = None, /, **labels: Any
    ) -> None:
        """Record a finding. `labels` restrict it to some results: `operation="read"`."""
        self.diagnostics.append(Diagnostic(code, severity, message, self.name, line, labels))

    def report_failed_run(self, message: str, line: int | None = None, /, **labels: Any) -> None:
        """Record one failed, interrupted, truncated or impossible result. Each call is counted."""
        self.report(FAILED_RUN, "incomplete", message, line, **labels)

    def make_error(self, message: str, line: int | None = None) -> InputError:
        """Return the error for ambiguous content, which aborts the reading of all files."""
        location = f"{self.name}, line {line}" if line else self.name
        return InputError(f"{location}: {message}")

    def make_no_results_error(self, message: str, line: int | None = None) -> NoResultsError:
        """Return the error for a file without a usable result, which becomes a failed run."""
        return NoResultsError(message, self.name, line)

    def get_line_number(self, position: int) -> int:
        """Return the line number of `position` in `text`.

        It counts from the previous lookup, so that a pass over the file takes linear time.
        """
        start, line = self._last_lookup
        line += self.text.count("\n", start, position) - self.text.count("\n", position, start)
        self._last_lookup = (position, line)
        return line

    def _decode(self, data: bytes) -> str:
        """Return the text without carriage returns, ANSI escapes and no-break spaces."""
        text = webencodings.decode(data, _get_encoding(self.options.encoding))[0]
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        return (_ANSI_ESCAPE.sub("", text) if "\x1b" in text else text).replace("\xa0", " ")

    def _decompress(self, compressed: bytes) -> bytes:
        try:
            with gzip.open(io.BytesIO(compressed)) as file:
                # Seeking discards the data, so a file past the limit takes no memory.
                if file.seek(limits.MAX_FILE_BYTES + 1) > limits.MAX_FILE_BYTES:
                    raise _make_size_error(self.name)
            return gzip.decompress(compressed)
        except (EOFError, OSError, zlib.error) as error:
            raise self.make_no_results_error(
                f"the gzip data is damaged ({error}). Copy the file again."
            ) from None

    def _check_line_lengths(self) -> None:
        """Raise NoResultsError for a line past the limit, unless it is compact JSON."""
        text, limit = self.text, limits.MAX_LINE_CHARACTERS
        start = 0
        while len(text) - start > limit:
            end = text.rfind("\n", start, start + limit + 1)
            if end < 0 and not _JSON_START.match(text, start):
                raise self.make_no_results_error(
                    f"the line is longer than the limit of {limit:,} characters. "
                    "Give the tool's output as it was written.",
                    self.get_line_number(start),
                )
            start = (end if end >= 0 else text.find("\n", start)) + 1 or len(text)


class LargeSource(Source):
    """A text file that is read when its text is needed, so that blocks can be parsed and freed.

    `offsets` are those of the blocks, and of the end. `data` has only the first bytes.
    """

    def __init__(self, name: str, path: str, offsets: list[int], options: ReadOptions) -> None:
        self.name, self._path, self._spans = name, path, list(pairwise(offsets))
        super().__init__(name, self._read_span(0, _BLOCK_BYTES), options)
        self.head = self.head.rpartition("\n")[0].rstrip() or self.head
        del self.text

    @cached_property
    def text(self) -> str:  # type: ignore[override]
        return self._read_text(0, self._spans[-1][1])

    def compute_sha256(self) -> str:
        digest = hashlib.sha256()
        for span in self._spans:
            digest.update(self._read_span(*span))
        return digest.hexdigest()

    def split_text(self) -> list[Callable[[], str]]:
        return [partial(self._read_text, *span) for span in self._spans]

    def _read_text(self, start: int, end: int) -> str:
        return self._decode(self._read_span(start, end))

    def _read_span(self, start: int, end: int) -> bytes:
        with suppress(OSError), open(self._path, "rb") as file:
            file.seek(start)
            if len(data := file.read(end - start)) == end - start:
                return data
        raise self.make_error("shortened or removed while it was being read.")


def _split_file(path: str, size: int) -> list[int]:
    """Return the offsets for a LargeSource, or none unless each block can be decoded by itself."""
    offsets = [0]
    with open(path, "rb") as file:
        data = file.read(_BLOCK_BYTES)
        # UTF-16 and binary files have NUL bytes. A byte-order mark overrides `encoding`.
        has_marker = data.startswith((_GZIP_MAGIC, codecs.BOM_UTF8))
        if size > limits.MAX_FILE_BYTES or b"\0" in data or has_marker:
            return []
        while file.seek(offsets[-1] + _TEXT_BLOCK_LENGTH) + _BLOCK_BYTES < size:
            if not file.readline(_BLOCK_BYTES).endswith(b"\n"):  # it may be past the line limit
                return []
            offsets.append(file.tell())
    return [*offsets, size]


@cache
def _get_encoding(name: str | None) -> webencodings.Encoding:
    """Return the encoding of files without a byte-order mark. `name` is a Python codec."""
    name = name or "utf-8"
    try:
        b"text".decode(name, "replace")  # also rejects codecs that are not for text, such as zlib
    except (LookupError, ValueError):
        raise InputError(
            f"Unknown encoding '{name}'. Give a name such as cp1252, cp850 or shift_jis."
        ) from None
    return webencodings.Encoding(name, codecs.lookup(name))


def _read_bytes(descriptor: int, size: int, name: str) -> bytes:
    """Read to the end of the file. Bytes are counted against the limit, as a pipe has no size."""
    blocks: list[bytes] = []
    byte_count = 0
    while size <= limits.MAX_FILE_BYTES and byte_count <= limits.MAX_FILE_BYTES:
        blocks.append(block := os.read(descriptor, size if size > byte_count else _BLOCK_BYTES))
        byte_count += len(block)
        if not block or byte_count == size:
            return b"".join(blocks)
    raise _make_size_error(name)


def _make_size_error(name: str) -> NoResultsError:
    limit = limits.MAX_FILE_BYTES // limits.MIB
    message = f"larger than the limit of {limit} MiB after unpacking. Split the file."
    return NoResultsError(message, name)
