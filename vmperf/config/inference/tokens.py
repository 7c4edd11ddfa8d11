"""The lexical elements of result paths: keywords, time stamps, extensions and copy suffixes."""

import re

RUN_WORDS = "run|rep|repeat|repetition|iter|iteration|trial|round|try|pass|take|attempt"
MEMBER_WORDS = "member|vm|guest|stream|client|worker|instance|container|node"
# A number after one of these is never a counter. Only a parameter word names the number's label.
PARAMETER_WORDS = (
    "(?:v?cpu|core|thread|queue|qd|depth|iodepth|bs|size|load|user|job|numjob|mtu|disk|nic"
    f"|case|config|scenario|workload|step)s?|(?:{MEMBER_WORDS})s"
)
# Before a number, these name either a parameter or a workload: disk_2 may be a second run.
WORKLOAD_WORDS = "cpu|disk|load|job|nic"
VERSION_WORDS = "v|ver|version|raid|ext|eth|numa|http|tls|usb|gen"
PLATFORM_WORDS = frozenset(
    {"host", "native", "bare", "metal", "baremetal", "physical", "base", "baseline", "old", "new"}
    | {"guest", "vm", "virtual", "container", "docker", "podman", "lxc", "kvm", "qemu", "xen"}
)

# In a template, a marker stands for text that is not part of any condition.
MARKERS = tuple("\1\2\3\4\5")
RUN_MARKER, MEMBER_MARKER, CHARACTER_MARKER, TEXT_MARKER, LEVEL_MARKER = MARKERS

# A period between digits is part of a version number, as in py3.10.
SEPARATOR = r"(?:[-_ :,+]|(?<!\d)\.|\.(?!\d))"
WORD_BOUNDARY = re.compile(f"((?:{SEPARATOR}|[/{''.join(MARKERS)}])+)")

_MONTH, _DAY, _YEAR = "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])", r"(?:19|20)\d\d"
_MONTH_NAME = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_TIME = r"[0-2]\d[-_.:h]?[0-5]\d(?:[-_.:m]?[0-5]\d(?:\.\d{3,9})?)?(?:Z|[-+][01]\d:?[03]0)?"
TIMESTAMP = re.compile(
    rf"(?<!\d)(?:(?:{_YEAR}[-_.]?{_MONTH}[-_.]?{_DAY}|{_DAY}[-._]{_DAY}[-._]{_YEAR}"
    rf"|(?:{_YEAR}[-_ ]?)?\d\d?[-_ ]?{_MONTH_NAME}[-_ ]?{_YEAR})(?:[-_T. ]?{_TIME})?"
    r"|[0-2]\d:[0-5]\d(?::[0-5]\d)?|[0-2]\d-[0-5]\d-[0-5]\d"
    r"|1[4-9]\d{8}(?:\d{3})?"  # Unix time
    r"|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})(?!\d)",  # a UUID identifies a run just as well
    re.IGNORECASE,
)

BACKUP_SUFFIX = re.compile(r"(?:\.(?:bak|old|orig|tmp)|~)$", re.IGNORECASE)
BACKUP_DIRECTORY = re.compile(r"(?<![^/])(?:old|bak|backups?|archived?|tmp|trash)/", re.IGNORECASE)
GENERIC_DIRECTORY = re.compile(
    r"(?:out|output|result|report|figure|plot|log)s?|raw|data|tmp", re.IGNORECASE
)
# File managers and browsers give a second file of the same name a suffix before its extension.
_SUFFIX = re.compile(
    r"((?:(?: - |[ _-])copy(?: ?\d+)?| ?\((?:copy ?)?\d*\))*)((?:\.[a-z]\w*)?(?:\.gz)?)$",
    re.IGNORECASE,
)


def split_suffix(path: str) -> tuple[str, str, str]:
    """Return the stem, the copy suffix and the extension of `path`.

    >>> split_suffix("kvm/run1 copy.txt.gz")
    ('kvm/run1', ' copy', '.txt.gz')
    """
    directory, separator, name = path.rpartition("/")
    stem, copy_suffix, extension, *_ = _SUFFIX.split(name, maxsplit=1)
    if copy_suffix[:1] in ("_", "-") and not stem[-1:].isdigit():  # zero_copy is a workload
        stem, copy_suffix = stem + copy_suffix, ""
    return directory + separator + stem, copy_suffix, extension


def split_words(text: str) -> list[str]:
    """Return the words of `text`, case-folded."""
    return [word for word in WORD_BOUNDARY.split(text.casefold())[::2] if word]


def get_signature(path: str, level: str = "") -> str:
    """Return `path` without its numbers and the name of its `level`: equal for repeats.

    >>> get_signature("idle/kvm_12.txt", "kvm")
    'idle_#_txt'
    """
    stem, _, extension = split_suffix(path.casefold())
    stem = stem.replace(level.casefold(), "") if level else stem
    return re.sub(r"\d+(?:_\d+)*", "#", "_".join(split_words(stem + extension)))
