"""Parse the text that sar prints, live or replayed from a file."""

import numpy as np
import pandas as pd

from vmperf.core.threads import map_in_threads
from vmperf.readers.sampling import TOTAL_ITEM
from vmperf.readers.sar import findings, tokenizer
from vmperf.readers.sar.layouts import Layout, get_bytes_per_unit
from vmperf.readers.sar.lines import Lines, Rows
from vmperf.readers.sar.samples import Samples, Table
from vmperf.readers.sar.times import compute_times

# Their rows end in free text, which can be several tokens or none.
_FREE_TEXT_SECTIONS = ("usb", "fan", "temperature", "voltage", "battery", "filesystem")
_CHUNK_ROWS = 16_384  # their tokens stay in the CPU cache while each column is read


def classify_lines(samples: Samples) -> Lines | None:
    """Return the lines of `samples.source`, or None if all are blank."""
    blocks = tokenizer.encode_blocks(samples.source.split_text())
    is_blank = not any(len(block.codes) for block in blocks)
    return None if is_blank else Lines(samples, tokenizer.Tokens(blocks))


def parse_report(samples: Samples, lines: Lines) -> None:
    """Add the tables of `lines` to `samples`."""
    line_numbers = lines.tokens.line_numbers
    is_reading = lines.is_header.copy()  # lines whose time counts, even if their values are lost
    is_usable = lines.is_row & ~_find_wrapped_rows(samples, lines)

    rows = lines.is_row.nonzero()[0]
    rows = rows[lines.header_ids[rows].argsort(kind="stable")]
    bounds = lines.header_ids[rows].searchsorted(np.arange(len(lines.headers) + 1, dtype=np.int32))
    orphans = rows[: bounds[0]]
    samples.report(findings.MISSING_HEADER, line_numbers[orphans[lines.is_mostly_numeric(orphans)]])
    tables = []
    for header, start, end in zip(lines.headers, bounds[:-1], bounds[1:], strict=True):
        own = rows[start:end]
        if header.layout is None:
            samples.report(findings.UNKNOWN_TABLE, line_numbers[own])
            continue
        table = _parse_rows(samples, lines, header.layout, header.clock_width, own[is_usable[own]])
        is_reading[table.indexes] = True
        invalid = own[~is_reading[own]]
        # Ctrl-C or kill can truncate the last row, and a script then ends the line.
        is_final = lines.is_last[invalid] & is_usable[invalid] & _ends_recording(lines, invalid)
        samples.report(findings.TRUNCATED_ROW, line_numbers[invalid[is_final]])
        samples.report(findings.MALFORMED_ROW, line_numbers[invalid[~is_final]])
        is_reading[invalid] = lines.is_mostly_numeric(invalid)
        if len(table.indexes):
            tables.append(table)
    if not tables:
        return

    _report_empty_recordings(samples, lines)
    times, seconds = compute_times(samples, lines, is_reading, tables)
    first_recording = samples.add_recording("")
    for banner in lines.banners:
        samples.add_recording(banner.host)
    for (section, metrics, *_), rows, items, values in tables:
        location = line_numbers[rows], lines.recordings[rows] + first_recording
        samples.tables.append(
            Table(section, metrics, *location, times[rows], seconds[rows], items, values)
        )


def is_only_sar(lines: Lines) -> bool:
    """Return True if no line can be another program's output."""
    is_known = lines.is_header | lines.is_restart | (lines.first_flags & tokenizer.AVERAGE > 0)
    banners = lines.get_banner_indexes()
    is_known[banners] = lines.first_flags[banners] & tokenizer.LINUX > 0
    is_known[-1] |= lines.clocks[-1] >= 0  # a row that Ctrl-C truncated
    widths = [x.clock_width + x.layout.width if x.layout else 0 for x in lines.headers]
    is_known |= lines.is_row & (
        lines.tokens.counts == np.array([*widths, 0], np.int32)[lines.header_ids]
    )
    return bool(is_known.all() and lines.is_row.any())


def _ends_recording(lines: Lines, rows: np.ndarray) -> np.ndarray:
    """Return which of `rows` no other row of their recording follows."""
    if not len(rows):
        return np.empty(0, bool)
    all_rows = lines.is_row.nonzero()[0]
    following = all_rows.take(all_rows.searchsorted(rows) + 1, mode="clip")
    return (following == rows) | (lines.recordings[following] != lines.recordings[rows])


def _report_empty_recordings(samples: Samples, lines: Lines) -> None:
    starts = lines.get_banner_indexes()
    # iostat and mpstat print the same banner, above their own numbers.
    has_values = lines.is_row | (lines.is_untimed & (lines.flags & tokenizer.FRACTION > 0))
    empty = starts[~np.logical_or.reduceat(has_values, starts)]
    samples.report(findings.EMPTY_RECORDING, lines.tokens.line_numbers[empty])


def _find_wrapped_rows(samples: Samples, lines: Lines) -> np.ndarray:
    """Return which rows continue on the next line. Reports all numeric lines without a time."""
    is_in_table = (lines.is_row | lines.is_header)[:-1] & (lines.header_ids[:-1] >= 0)
    untimed = (is_in_table & lines.is_untimed[1:]).nonzero()[0] + 1
    untimed = untimed[lines.is_mostly_numeric(untimed)]
    samples.report(findings.MALFORMED_ROW, lines.tokens.line_numbers[untimed])
    is_wrapped = np.zeros(len(lines.header_ids), bool)
    is_shorter = lines.tokens.counts[untimed] < lines.tokens.counts[untimed - 1]
    is_wrapped[untimed - 1] = is_shorter | (lines.first_flags[untimed] & tokenizer.NUMBER > 0)
    return is_wrapped


def _parse_rows(
    samples: Samples, lines: Lines, layout: Layout, clock_width: int, rows: np.ndarray
) -> Rows:
    """Return those of `rows` that match their header."""
    tokens = lines.tokens
    width = max(layout.value_indexes + layout.item_indexes) + 1
    widths = tokens.counts[rows] - clock_width
    rows = rows[
        widths >= width if layout.section in _FREE_TEXT_SECTIONS else widths == layout.width
    ]
    starts = tokens.starts[rows].astype(np.intp) + clock_width
    item_codes = tokens.codes[np.array(layout.item_indexes, int)[:, None] + starts]
    values, is_valid = _parse_values(tokens, layout, starts, lines.flags[rows])
    # A fraction where the item's name belongs shows a row of another table.
    is_valid &= ~(tokens.flags.take(item_codes) & tokenizer.FRACTION).any(axis=0)
    is_valid[_find_truncated_rows(lines, rows, starts + layout.value_indexes[-1])] = False
    is_undefined = is_valid & (lines.flags[rows] & tokenizer.UNDEFINED > 0)
    samples.report(findings.UNDEFINED_VALUE, tokens.line_numbers[rows[is_undefined]])
    if not is_valid.all():
        rows, item_codes = rows[is_valid], item_codes[:, is_valid]
        values = values.compress(is_valid, axis=1)

    items = _encode_items(samples, tokens, item_codes)
    if layout.section == "filesystem":  # a mount point can contain spaces
        name_start = clock_width + layout.item_indexes[0]
        for index in (tokens.counts[rows] > clock_width + width).nonzero()[0].tolist():
            name = " ".join(tokens.get_line_tokens(rows[index])[name_start:])
            items[index] = samples.get_item_code(name)
    return Rows(layout, rows, items, values)


def _parse_values(
    tokens: tokenizer.Tokens, layout: Layout, starts: np.ndarray, line_flags: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values in each metric's unit, and which rows have a number in every column."""
    values = np.empty((len(layout.metrics), len(starts)))
    has_size = line_flags & tokenizer.SIZE > 0
    is_valid = np.ones(len(starts), bool)

    def parse_chunk(first: int) -> None:
        chunk = slice(first, first + _CHUNK_ROWS)
        for metric, offset, output in zip(
            layout.metrics, layout.value_indexes, values[:, chunk], strict=True
        ):
            codes = tokens.codes[offset:].take(starts[chunk])
            numbers = tokens.numbers.take(codes, out=output, mode="clip")
            # A fraction of a kilobyte shows a row of another table, whose header is missing.
            is_fractional = metric.startswith("kb") and numbers != np.trunc(numbers)
            rows = (np.isnan(numbers) | has_size[chunk] | is_fractional).nonzero()[0]
            if not len(rows):
                continue
            flags = tokens.flags[codes[rows]]
            divisors = np.where(flags & tokenizer.SIZE, get_bytes_per_unit(metric), 1)
            numbers[rows] /= divisors
            is_invalid = (flags & tokenizer.NUMBER == 0) | np.isnan(divisors)
            if metric.startswith("kb"):
                is_invalid |= flags & (tokenizer.FRACTION | tokenizer.SIZE) == tokenizer.FRACTION
            is_valid[first + rows[is_invalid]] = False

    list(map_in_threads(parse_chunk, range(0, len(starts), _CHUNK_ROWS), len(starts)))
    return values, is_valid


def _find_truncated_rows(lines: Lines, rows: np.ndarray, last_tokens: np.ndarray) -> np.ndarray:
    """Return the indexes of final rows whose last number has fewer decimals than the row above."""
    tokens = lines.tokens
    indexes = lines.is_last[rows[1:]].nonzero()[0] + 1
    indexes = indexes[lines.recordings[rows[indexes]] == lines.recordings[rows[indexes - 1]]]
    indexes = indexes[~np.isnan(tokens.numbers[tokens.codes[last_tokens[indexes]]])]
    own, previous = (tokens.flags[tokens.codes[last_tokens[x]]] for x in (indexes, indexes - 1))
    suffix_flags = tokenizer.FRACTION | tokenizer.HUNDREDTHS | tokenizer.SIZE
    return indexes[previous & ~own & suffix_flags > 0]


def _encode_items(samples: Samples, tokens: tokenizer.Tokens, codes: np.ndarray) -> np.ndarray:
    """Number the items, which are named by no token, by one, or by the three of a USB device."""
    if not len(codes):
        return np.full(codes.shape[1], samples.get_item_code(TOTAL_ITEM), np.int32)
    ids = pd.factorize(codes[0], size_hint=64)[0]
    for column in codes[1:]:
        ids = pd.factorize(ids * len(tokens.flags) + column)[0]
    examples = np.empty(ids.max(initial=-1) + 1, np.intp)
    examples[ids] = np.arange(len(ids))
    names = [":".join(tokens.decode(name)) for name in codes.T[examples]]
    return np.array([samples.get_item_code(name) for name in names], np.int32)[ids]
