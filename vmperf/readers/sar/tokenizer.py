"""Split a report into dictionary-encoded tokens, and parse each distinct token once.

A report has millions of tokens but few distinct ones, and those have still fewer shapes (a shape is
a token with every digit as 0). So regular expressions run on shapes, and the rest on arrays.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vmperf.core.progress import track_progress
from vmperf.core.threads import map_in_threads

# A token's flags. Those of a line are the union of its tokens'.
NUMBER = 1
FRACTION = 2
DECIMAL_COMMA = 4
SIZE = 8  # has a --human suffix; its number is in bytes
CLOCK = 16
AM = 32
PM = 64
LINUX = 128
LABEL = 256  # ends in a colon
UNDEFINED = 512  # nan or inf
EVENT = 1024  # may start a comment or a restart
HUNDREDTHS = 2048
AVERAGE = 4096
DAY_FIRST = 8192  # occurs only in locales whose dates look like 31/12/2027
NO_SLASHES = 16384  # occurs only in locales whose dates have no slashes
_STARTS_LINE = 32768

_LEADING_HALF_DAY = re.compile(r"^(上午|下午|午前|午後|오전|오후) ?(\d\S+)", re.MULTILINE)
_WHITESPACE = "".join(map(chr, range(ord(" ") + 1)))
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
# sar prints at most two decimals and no thousands separators, so 1,234 is not its number.
# Nor is a signed integer of two or four digits, which is a time zone.
_NUMBER = re.compile(r"(?![-+](?:00){1,2}$)[-+]?0{1,24}(?:([.,])(00?))?([%sBkMGTP]?)")
_SUFFIX_BYTES = {"s": 512} | {suffix: 1024**power for power, suffix in enumerate("BkMGTP")}
_CLOCK = re.compile(r"00?(?::00:00|\.00\.00|[^ -~]+00[^ -~]+00[^ -~]+)")
_KEYWORD_FLAGS = {
    keyword: flags
    for flags, keywords in {
        AM: "AM am 上午 午前 오전",
        PM: "PM pm 下午 午後 오후",
        AM | DAY_FIRST: "πμ",
        PM | DAY_FIRST: "μμ",
        NUMBER: "N/A",
        NUMBER | UNDEFINED: "nan -nan inf -inf",
        EVENT: "COM LINUX",
        AVERAGE: "Average:",
        AVERAGE | DAY_FIRST: "Moyenne Moyenne: Media: Média: Medie: Medja: Rata-rata: Trung",
        AVERAGE | NO_SLASHES: "Gemideld: Průměr: Middel: Durchschn.: Meznombro: Batezbestekoa: "
        "Keskiarvo: Prosjek: Átlag: 平均値: 평균값: Орточо: Vidēji: Gj.snitt: Gemiddeld: Średnia: "
        "Среднее: Priemer: Просек: Genomsnitt: Ortalama: Середнє: 平均时间: 平均時間：",
    }.items()
    for keyword in keywords.split()
}


class Block(NamedTuple):
    """The distinct tokens of some lines, and each token's index among them."""

    dictionary: pa.StringArray
    codes: np.ndarray
    final_newline_count: int  # after the last token


class Tokens:
    """The tokens of the lines that are not blank.

    `codes` has each token's index into `flags`, `numbers` (NaN for other tokens) and `clocks`
    (seconds since midnight, or -1). Line i has `counts[i]` tokens from `starts[i]` on.
    """

    def __init__(self, blocks: list[Block]) -> None:
        self.is_terminated = blocks[-1].final_newline_count > 0
        merged = pa.concat_arrays([block.dictionary for block in blocks]).dictionary_encode()
        self._vocabulary = pc.ascii_ltrim(merged.dictionary, _WHITESPACE)
        self.flags, self.numbers, self.clocks = _parse_vocabulary(self._vocabulary)

        newline_counts = pc.count_substring(merged.dictionary, "\n").to_numpy()
        self.flags[newline_counts > 0] |= _STARTS_LINE

        offsets = np.cumsum([0, *(len(block.codes) for block in blocks)])
        self.codes = np.empty(offsets[-1], np.int32)
        outputs = np.split(self.codes, offsets[1:-1])
        dictionary_ends = np.cumsum([len(block.dictionary) for block in blocks[:-1]])
        mappings = np.split(merged.indices.to_numpy(), dictionary_ends)

        def remap_block(index: int) -> tuple[np.ndarray, ...]:
            """Write the block's codes. Return each line's start, flags and number in it."""
            codes = blocks[index].codes.astype(np.intp)
            mappings[index].take(codes, out=outputs[index], mode="clip")
            flags = self.flags[mappings[index]].take(codes)
            starts = (flags >= _STARTS_LINE).nonzero()[0]
            return (
                (starts + offsets[index]).astype(np.int32),
                np.bitwise_or.reduceat(flags, starts),
                newline_counts.take(outputs[index].take(starts)).cumsum(dtype=np.int32),
            )

        results = map_in_threads(remap_block, range(len(blocks)), len(self.codes))
        starts, line_flags, line_numbers = zip(*results, strict=True)
        line_count = 0
        for block, numbers in zip(blocks, line_numbers, strict=True):
            own_count = numbers[-1:].sum() + block.final_newline_count - 1
            numbers += line_count
            line_count += int(own_count)
        self.starts, self.line_flags = np.concatenate(starts), np.concatenate(line_flags)
        self.line_numbers = np.concatenate(line_numbers)
        self.counts = np.diff(self.starts, append=np.int32(len(self.codes)))

    def decode(self, codes: np.ndarray) -> list[str]:
        return [self._vocabulary[code].as_py() for code in codes.tolist()]

    def get_line_codes(self, index: int) -> np.ndarray:
        return self.codes[self.starts[index] :][: self.counts[index]]

    def get_line_tokens(self, index: int) -> list[str]:
        return self.decode(self.get_line_codes(index))

    def get_columns(self, lines: np.ndarray, start: int, width: int) -> np.ndarray:
        """Return a row per line with the codes of `width` tokens, from its token `start` on."""
        windows = np.lib.stride_tricks.sliding_window_view(self.codes, width)
        return windows[self.starts[lines] + start]


def encode_blocks(readers: Sequence[Callable[[], str]]) -> list[Block]:
    """Tokenize the text that each of `readers` returns."""
    blocks = map_in_threads(lambda read: _encode_block(read()), readers)
    progress = track_progress(readers, "Reading sar", "block")
    return [block for block, _ in zip(blocks, progress, strict=True)]


def _normalize_text(text: str) -> str:
    """Remove ^C and the byte-order marks of joined files, and make each time one token."""
    if "^" in text:
        text = text.replace("^C", "")
    if not text.isascii():
        text = text.replace("\u202f", " ").replace("\ufeff", "")
        text = text.replace("시 ", "시").replace("분 ", "분")
        if "午" in text or "오" in text:
            text = _LEADING_HALF_DAY.sub(r"\2 \1", text)
    return text


def _encode_block(text: str) -> Block:
    """Tokenize whole lines. Each token keeps its leading whitespace, newlines included."""
    data = ("\n" + _normalize_text(text)).encode()
    in_token = np.frombuffer(data, np.uint8) > ord(" ")
    is_offset = np.empty(len(data) + 1, bool)
    is_offset[0], is_offset[-1] = True, in_token[-1]
    np.greater(in_token[:-1], in_token[1:], out=is_offset[1:-1])
    offsets = is_offset.nonzero()[0].astype(np.int32)
    # Offsets into the text copy nothing, which is several times as fast as ascii_split_whitespace.
    tokens = pa.StringArray.from_buffers(
        len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data)
    )
    encoded = tokens.dictionary_encode()
    codes = encoded.indices.to_numpy().astype(np.min_scalar_type(len(encoded.dictionary)))
    return Block(encoded.dictionary, codes, data.count(b"\n", offsets[-1]))


def _parse_vocabulary(vocabulary: pa.StringArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the flags, the number and the clock time of each token."""
    _, offsets, data = vocabulary.buffers()
    data = pa.py_buffer(data.to_pybytes().translate(_DIGITS_TO_ZERO))
    shapes = pa.StringArray.from_buffers(len(vocabulary), offsets, data).dictionary_encode()
    parsed = np.array([_parse_shape(shape) for shape in shapes.dictionary.to_pylist()])
    flags = parsed[:, 0].astype(np.uint16)[shapes.indices.to_numpy()]
    numbers = parsed[:, 1][shapes.indices.to_numpy()]

    is_number = ~np.isnan(numbers)
    texts = pc.ascii_rtrim(vocabulary.filter(is_number), "%" + "".join(_SUFFIX_BYTES))
    numbers[is_number] *= pc.replace_substring(texts, ",", ".").cast(pa.float64()).to_numpy()

    is_clock = flags == CLOCK
    texts = pc.replace_substring(vocabulary.filter(is_clock), ":", "")
    if not pc.all(pc.ascii_is_decimal(texts)).as_py():
        texts = pc.replace_substring_regex(texts, r"\D", "")
    hours, rest = np.divmod(texts.cast(pa.int32()).to_numpy(), 10000)
    minutes, seconds = np.divmod(rest, 100)
    is_valid = (hours < 24) & (minutes < 60) & (seconds <= 60)
    clocks = np.full(len(flags), -1, np.int32)
    clocks[is_clock] = np.where(is_valid, (hours * 60 + minutes) * 60 + seconds, -1)
    return flags, numbers, clocks


def _parse_shape(shape: str) -> tuple[int, float]:
    """Return the flags of a shape, and the multiplier of its number (NaN if it has none)."""
    if number := _NUMBER.fullmatch(shape):
        mark, decimals, suffix = number.groups("")
        flags = NUMBER | FRACTION * bool(mark) | DECIMAL_COMMA * (mark == ",")
        flags |= HUNDREDTHS * (len(decimals) == 2) | SIZE * (suffix in _SUFFIX_BYTES)
        return flags, _SUFFIX_BYTES.get(suffix, 1)
    if _CLOCK.fullmatch(shape):
        return CLOCK, np.nan
    flags = LINUX * shape.endswith("Linux") | LABEL * shape.endswith((":", "："))
    return _KEYWORD_FLAGS.get(shape, flags), np.nan
