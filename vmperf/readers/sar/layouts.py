"""sar's tables: which section a header belongs to, and the unit of each column."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# Section: the column that names the item (or -), then the value columns of any version.
_TABLES = {
    "cpu": "CPU %user %usr %nice %system %sys %iowait %steal %irq %soft %guest %gnice %idle",
    "task": "- proc/s cswch/s",
    "interrupts": "INTR intr/s all",
    "cpu_interrupts": "CPU",
    "swapping": "- pswpin/s pswpout/s",
    "paging": "- pgpgin/s pgpgout/s fault/s majflt/s pgfree/s pgscank/s pgscand/s pgsteal/s "
    "%vmeff pgprom/s pgdem/s",
    "io": "- tps rtps wtps dtps bread/s bwrtn/s bdscd/s",
    "memory_pages": "- frmpg/s bufpg/s campg/s",
    "memory": "- kbmemfree kbavail kbmemused %memused kbbuffers kbcached kbcommit %commit "
    "kbactive kbinact kbdirty kbshmem kbanonpg kbslab kbkstack kbpgtbl kbvmused",
    "swap": "- kbswpfree kbswpused %swpused kbswpcad %swpcad",
    "hugepages": "- kbhugfree kbhugused %hugused kbhugrsvd kbhugsurp",
    "kernel": "- dentunusd file-nr inode-nr pty-nr file-sz inode-sz super-sz %super-sz dquot-sz "
    "%dquot-sz rtsig-sz %rtsig-sz",
    "queue": "- runq-sz plist-sz ldavg-1 ldavg-5 ldavg-15 blocked",
    "tty": "TTY rcvin/s xmtin/s txmtin/s framerr/s prtyerr/s brk/s ovrun/s",
    "disk": "DEV tps rkB/s wkB/s dkB/s areq-sz aqu-sz rd_sec/s wr_sec/s avgrq-sz avgqu-sz await "
    "svctm %util",
    "network": "IFACE rxpck/s txpck/s rxkB/s txkB/s rxbyt/s txbyt/s rxcmp/s txcmp/s rxmcst/s "
    "%ifutil",
    "network_errors": "IFACE rxerr/s txerr/s coll/s rxdrop/s txdrop/s txcarr/s rxfram/s rxfifo/s "
    "txfifo/s",
    "nfs": "- call/s retrans/s read/s write/s access/s getatt/s",
    "nfsd": "- scall/s badcall/s packet/s udp/s tcp/s hit/s miss/s sread/s swrite/s saccess/s "
    "sgetatt/s",
    "sockets": "- totsck tcpsck udpsck rawsck ip-frag tcp-tw",
    "ip": "- irec/s fwddgm/s idel/s orq/s asmrq/s asmok/s fragok/s fragcrt/s",
    "ip_errors": "- ihdrerr/s iadrerr/s iukwnpr/s idisc/s odisc/s onort/s asmf/s fragf/s",
    "icmp": "- imsg/s omsg/s iech/s iechr/s oech/s oechr/s itm/s itmr/s otm/s otmr/s iadrmk/s "
    "iadrmkr/s oadrmk/s oadrmkr/s",
    "icmp_errors": "- ierr/s oerr/s idstunr/s odstunr/s itmex/s otmex/s iparmpb/s oparmpb/s "
    "isrcq/s osrcq/s iredir/s oredir/s",
    "tcp": "- active/s passive/s iseg/s oseg/s",
    "tcp_errors": "- atmptf/s estres/s retrans/s retrseg/s isegerr/s orsts/s",
    "udp": "- idgm/s odgm/s noport/s idgmerr/s",
    "sockets6": "- tcp6sck udp6sck raw6sck ip6-frag",
    "ip6": "- irec6/s fwddgm6/s idel6/s orq6/s asmrq6/s asmok6/s imcpck6/s omcpck6/s fragok6/s "
    "fragcr6/s",
    "ip6_errors": "- ihdrer6/s iadrer6/s iukwnp6/s i2big6/s idisc6/s odisc6/s inort6/s onort6/s "
    "asmf6/s fragf6/s itrpck6/s",
    "icmp6": "- imsg6/s omsg6/s iech6/s iechr6/s oechr6/s igmbq6/s igmbr6/s ogmbr6/s igmbrd6/s "
    "ogmbrd6/s irtsol6/s ortsol6/s irtad6/s inbsol6/s onbsol6/s inbad6/s onbad6/s",
    "icmp6_errors": "- ierr6/s idtunr6/s odtunr6/s itmex6/s otmex6/s iprmpb6/s oprmpb6/s "
    "iredir6/s oredir6/s ipck2b6/s opck2b6/s",
    "udp6": "- idgm6/s odgm6/s noport6/s idgmer6/s",
    "softnet": "CPU total/s dropd/s squeezd/s rx_rps/s flw_lim/s blg_len",
    "fibre_channel": "FCHOST fch_rxf/s fch_txf/s fch_rxw/s fch_txw/s",
    "cpu_frequency": "CPU MHz wghMHz",
    "fan": "FAN rpm drpm",
    "temperature": "TEMP degC %temp",
    "voltage": "IN inV %in",
    "battery": "BAT %cap cap/min",
    "usb": "BUS maxpower",
    "filesystem": "FILESYSTEM MBfsfree MBfsused %fsused %ufsused Ifree Iused %Iused",
    "pressure_cpu": "- %scpu-10 %scpu-60 %scpu-300 %scpu",
    "pressure_io": "- %sio-10 %sio-60 %sio-300 %sio %fio-10 %fio-60 %fio-300 %fio",
    "pressure_memory": "- %smem-10 %smem-60 %smem-300 %smem %fmem-10 %fmem-60 %fmem-300 %fmem",
}
ITEM_COLUMNS = {section: table.split()[0] for section, table in _TABLES.items()}
VALUE_COLUMNS = {section: table.split()[1:] for section, table in _TABLES.items()}
_SECTIONS = {
    (ITEM_COLUMNS[section], name): section
    for section in VALUE_COLUMNS
    for name in VALUE_COLUMNS[section]
}

# Columns that name a row's item, and columns of text that only describe it.
_ITEM_COLUMN_ALIASES = {key: key for key in ITEM_COLUMNS.values()} | {"MOUNTPOINT": "FILESYSTEM"}
USB_ID_COLUMNS = ("idvendor", "idprod")
DESCRIPTION_COLUMNS = ("DEVICE", "manufact", "product", "status")
COLUMN_NAMES = frozenset(
    [*_ITEM_COLUMN_ALIASES, *USB_ID_COLUMNS, *DESCRIPTION_COLUMNS, *(name for _, name in _SECTIONS)]
) - {"-"}

_CPU_COLUMN = re.compile(r"CPU(\d+|\*)")
_INTERRUPT_COLUMN = re.compile(r"i\d+/s")

_UNITS = {
    name: unit
    for unit, names in {
        "KiB/s": "rkB/s wkB/s dkB/s rxkB/s txkB/s pgpgin/s pgpgout/s",
        "B/s": "rxbyt/s txbyt/s",
        "sectors/s": "rd_sec/s wr_sec/s bread/s bwrtn/s bdscd/s",
        "1/s": "tps rtps wtps dtps all",
        "KiB": "areq-sz",
        "MiB": "MBfsfree MBfsused",
        "sectors": "avgrq-sz",
        "ms": "await svctm",
        "MHz": "MHz wghMHz",
        "rpm": "rpm drpm",
        "degC": "degC",
        "V": "inV",
        "mA": "maxpower",
        "%/min": "cap/min",
    }.items()
    for name in names.split()
}
_BYTES_PER_UNIT = {"B": 1, "sectors": 512, "KiB": 2**10, "MiB": 2**20}


class Layout(NamedTuple):
    """A parsed header. Indexes count from the first column after the time."""

    section: str
    metrics: tuple[str, ...]
    value_indexes: tuple[int, ...]
    item_indexes: tuple[int, ...]
    width: int


def parse_layout(header: Sequence[str]) -> Layout | None:
    """Return None for a table that is not sar's."""
    keys = [index for index, name in enumerate(header) if name in _ITEM_COLUMN_ALIASES]
    item_indexes = (*keys, *(index for index, name in enumerate(header) if name in USB_ID_COLUMNS))
    value_indexes = tuple(
        index
        for index, name in enumerate(header)
        if index not in item_indexes and name not in DESCRIPTION_COLUMNS
    )
    metrics = tuple(header[index] for index in value_indexes)
    if not metrics or len(keys) > 1 or len(set(header)) < len(header) or _is_mpstat(metrics):
        return None
    key = _ITEM_COLUMN_ALIASES[header[keys[0]]] if keys else "-"
    section = get_section(key, metrics[0])
    # A new version may add a column or two, but other systems share only a name or two.
    unknown = [
        name for name in metrics if name not in COLUMN_NAMES and get_section(key, name) != section
    ]
    if section is None or 2 * len(unknown) > len(metrics):
        return None
    # Lines wrapped or clipped within the last name are also truncated within the last number.
    if header[-1] in unknown and any(
        name.startswith(header[-1]) for name in VALUE_COLUMNS[section]
    ):
        return None
    return Layout(section, metrics, value_indexes, item_indexes, len(header))


def get_section(key: str, metric: str) -> str | None:
    if key == "INTR" and _CPU_COLUMN.fullmatch(metric):
        return "interrupts"
    if key == "CPU" and _INTERRUPT_COLUMN.fullmatch(metric):
        return "cpu_interrupts"
    return _SECTIONS.get((key, metric))


def get_unit(metric: str) -> str:
    if metric in _UNITS:
        return _UNITS[metric]
    if metric.startswith("%"):
        return "%"
    if metric.startswith("kb"):
        return "KiB"
    return "1/s" if metric.endswith("/s") or _CPU_COLUMN.fullmatch(metric) else ""


def get_bytes_per_unit(metric: str) -> float:
    """Return NaN for a metric that is not a size."""
    return _BYTES_PER_UNIT.get(get_unit(metric).removesuffix("/s"), float("nan"))


def _is_mpstat(metrics: tuple[str, ...]) -> bool:
    # It has sar's banner and column names, in another order.
    return ("%soft", "%steal") in zip(metrics, metrics[1:], strict=False)
