"""Simulated sar reports of any size.

The layout is that of sysstat 12; every number comes from a seeded generator.
"""

import datetime

import numpy as np

CPU_COLUMNS = "%usr %nice %sys %iowait %steal %irq %soft %guest %gnice %idle"
_CPU_WEIGHTS = np.array([8, 0.3, 3, 1, 0.5, 0.2, 0.6, 1, 0.05, 12])
_SAMPLES_PER_BLOCK = 500
_START = datetime.datetime(2027, 1, 14, 9)

# The other tables of `sar -A`: header, items, and the share of rates that are not 0.
_INTERFACES = ["lo", "eth0", "eth1", "virbr0"]
_TABLES = [
    ("proc/s cswch/s", None, 1),
    ("pswpin/s pswpout/s", None, 0),
    ("pgpgin/s pgpgout/s fault/s majflt/s pgfree/s pgscank/s pgscand/s pgsteal/s", None, 0.6),
    ("tps rtps wtps dtps bread/s bwrtn/s bdscd/s", None, 0.7),
    ("kbmemfree kbavail kbmemused %memused kbbuffers kbcached kbcommit %commit kbdirty", None, 1),
    ("kbswpfree kbswpused %swpused kbswpcad %swpcad", None, 0),
    ("kbhugfree kbhugused %hugused kbhugrsvd kbhugsurp", None, 0),
    ("dentunusd file-nr inode-nr pty-nr", None, 1),
    ("runq-sz plist-sz ldavg-1 ldavg-5 ldavg-15 blocked", None, 1),
    ("DEV tps rkB/s wkB/s dkB/s areq-sz aqu-sz await %util", ["sda", "sdb", "dm-0"], 0.6),
    ("IFACE rxpck/s txpck/s rxkB/s txkB/s rxcmp/s txcmp/s rxmcst/s %ifutil", _INTERFACES, 0.4),
    ("IFACE rxerr/s txerr/s coll/s rxdrop/s txdrop/s txcarr/s rxfram/s rxfifo/s", _INTERFACES, 0),
    ("call/s retrans/s read/s write/s access/s getatt/s", None, 0),
    ("scall/s badcall/s packet/s udp/s tcp/s hit/s miss/s sread/s swrite/s saccess/s", None, 0),
    ("totsck tcpsck udpsck rawsck ip-frag tcp-tw", None, 0.7),
    ("irec/s fwddgm/s idel/s orq/s asmrq/s asmok/s fragok/s fragcrt/s", None, 0.4),
    ("ihdrerr/s iadrerr/s iukwnpr/s idisc/s odisc/s onort/s asmf/s fragf/s", None, 0),
    ("imsg/s omsg/s iech/s iechr/s oech/s oechr/s itm/s itmr/s otm/s otmr/s iadrmk/s", None, 0.1),
    ("active/s passive/s iseg/s oseg/s", None, 1),
    ("atmptf/s estres/s retrans/s isegerr/s orsts/s", None, 0.2),
    ("idgm/s odgm/s noport/s idgmerr/s", None, 0.5),
    ("CPU total/s dropd/s squeezd/s rx_rps/s flw_lim/s", "cpus", 0.2),
    ("%sio-10 %sio-60 %sio-300 %sio %fio-10 %fio-60 %fio-300 %fio", None, 0.8),
]


def write_cpu(path, sample_count, core_count, is_live=True, is_12_hour=False, seed=0):
    """Write simulated `sar -u ALL -P ALL` at 1 s intervals: 120 bytes per core and sample."""
    _write_report(
        path,
        [(f"CPU {CPU_COLUMNS}", "cpus", 1)],
        sample_count,
        core_count,
        is_live,
        is_12_hour,
        seed,
    )


def write_cpu_megabytes(path, megabytes, core_count, is_live=True, is_12_hour=False):
    """Call `write_cpu` for a file of about `megabytes`."""
    write_cpu(
        path, get_sample_count(megabytes, core_count, is_live), core_count, is_live, is_12_hour
    )


def get_sample_count(megabytes, core_count, is_live=True):
    """Return the `sample_count` with which `write_cpu` writes about `megabytes`."""
    return int(megabytes * 1e6 / (120 * (core_count + 1 + is_live)))


def write_all(path, megabytes, core_count=8, is_live=True, is_12_hour=False, seed=0):
    """Write simulated `sar -A` of about this size."""
    tables = [(f"CPU {CPU_COLUMNS}", "cpus", 1), *_TABLES]
    sample_bytes = sum(
        (12 + 10 * len(header.split())) * (len(_list_items(items, core_count)) + is_live)
        for header, items, _ in tables
    )
    _write_report(
        path, tables, int(megabytes * 1e6 / sample_bytes), core_count, is_live, is_12_hour, seed
    )


def _list_items(items, core_count):
    return ["all", *map(str, range(core_count))] if items == "cpus" else items or [None]


def _write_report(path, tables, sample_count, core_count, is_live, is_12_hour, seed):
    generator = np.random.default_rng(seed)
    date = _START.strftime("%m/%d/%Y" if is_12_hour else "%Y-%m-%d")
    time_format = "%I:%M:%S %p" if is_12_hour else "%H:%M:%S   "
    clocks = _encode_texts(
        [
            (_START + datetime.timedelta(seconds=x)).strftime(time_format)
            for x in range(sample_count + 1)
        ]
    )
    with open(path, "wb") as file:
        file.write(f"Linux 6.1.0 (simulated) \t{date} \t_x86_64_\t({core_count} CPU)\n".encode())
        for group in [tables] if is_live else [[table] for table in tables]:
            if not is_live:
                file.write(_format_headers(group[0][0], clocks[:1]).tobytes())
            for start in range(0, sample_count, _SAMPLES_PER_BLOCK):
                times = clocks[start : start + _SAMPLES_PER_BLOCK + 1]
                parts = []
                for header, items, nonzero_share in group:
                    parts += [_format_headers(header, times[:-1])] if is_live else []
                    parts += [
                        _format_rows(
                            generator,
                            header,
                            _list_items(items, core_count),
                            nonzero_share,
                            times[1:],
                        )
                    ]
                file.write(np.hstack(parts).tobytes())
            average = _encode_texts(["Average:   "])
            for header, items, nonzero_share in group:
                file.write(_format_headers(header, average).tobytes() if is_live else b"")
                file.write(
                    _format_rows(
                        generator, header, _list_items(items, core_count), nonzero_share, average
                    ).tobytes()
                )


def _encode_texts(texts):
    """Return equally long texts as rows of bytes."""
    return np.frombuffer("".join(texts).encode(), np.uint8).reshape(len(texts), -1)


def _format_headers(header, clocks):
    names = "".join(f"{name:>{8 if name == 'CPU' else 10}}" for name in header.split())
    before, after = (
        _encode_texts([text]).repeat(len(clocks), axis=0) for text in ("\n", names + "\n")
    )
    return np.hstack([before, clocks, after])


def _format_rows(generator, header, items, nonzero_share, clocks):
    """Return a row of bytes for each sample, holding the lines of all its items."""
    names = header.split()
    key = names.pop(0) if items[0] else ""
    count = len(clocks) * len(items)
    parts = [clocks.repeat(len(items), axis=0)]
    if key:
        labels = _encode_texts([f"{item:>{8 if key == 'CPU' else 10}}" for item in items])
        parts.append(np.tile(labels, (len(clocks), 1)))
    if "%idle" in names:
        parts += map(_format_numbers, np.rint(10000 * generator.dirichlet(_CPU_WEIGHTS, count)).T)
    else:
        for name in names:
            is_count = "/" not in name and name[0] != "%" and not name.startswith(("a", "ld"))
            max_exponent = 7 if name.startswith("kb") else 4 if name[0] == "%" or is_count else 6
            numbers = 10 ** generator.uniform(max_exponent - 4, max_exponent, count)
            parts.append(
                _format_numbers(numbers * (generator.random(count) < nonzero_share), is_count)
            )
    parts.append(np.full((count, 1), ord("\n"), np.uint8))
    return np.hstack(parts).reshape(len(clocks), -1)


def _format_numbers(numbers, is_count=False):
    """Format integers as `%10d` prints them, or hundredths as `%10.2f` does."""
    powers = 10 ** np.arange(9 if is_count else 8, -1, -1, dtype=np.int32)
    shifted = numbers.astype(np.int32)[:, None] // powers
    is_shown = (shifted > 0) | (powers <= (1 if is_count else 100))
    cells = np.where(is_shown, shifted % 10 + ord("0"), ord(" ")).astype(np.uint8)
    return cells if is_count else np.insert(cells, 7, ord("."), axis=1)
