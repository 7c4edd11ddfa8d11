"""Whether a machine's time stamp counter is invariant, from Coreinfo, lscpu or /proc/cpuinfo."""

import re
from typing import NamedTuple

from vmperf.readers.source import Source

_REQUIRED_FLAGS = ("constant_tsc", "nonstop_tsc")
_LATER_FLAG = "lahf_lm"  # Linux lists the flags in a fixed order
_COREINFO = re.compile(r"^[ \t]*(?:Coreinfo v\d|(?:HTT|HYPERVISOR|TSC\S*)[ \t]+[*-]\s)", re.M)
_LINUX = re.compile(
    r"^[ \t]*(?:processor[ \t]*:[ \t]*\d+[ \t]*$|CPU\(s\)[ \t]*:|(?i:flags)[ \t]*:.*\bfpu\b"
    r"|Architecture[ \t]*:[ \t]*(?:x86_64|i\d86|aarch64|arm|ppc|s390|riscv))",
    re.M,
)
# Found by the first x86 flag, since lscpu translates the name. On a terminal it wraps the list.
_FLAGS = re.compile(r"^[^:\n]+:[ \t]*(fpu .*(?:\n[ \t]+[a-z0-9_ ]+$)*)(?=(\n\n|\n.*:)?)", re.M)
_UNWRAPPED_END = re.compile(r"^(?:flags[ \t]*|Flags): +fpu .*\n\Z", re.M)
_PROCESSOR = re.compile(r"^[ \t]*processor[ \t]*:", re.M)
_MODEL = re.compile(r"^[ \t]*model name[ \t]*:[ \t]*(.+)", re.M | re.I)
_WINDOWS_MODEL = re.compile(r"^[ \t]*(\S.*)\n+[ \t]*\w+ Family \d+ Model \d+", re.M)


class Clock(NamedTuple):
    """None means that the file does not show it. `evidence` is the reason for `invariant`."""

    invariant: bool | None
    cpu: str
    hypervisor: bool | None
    evidence: str


def detect_format(source: Source) -> bool:
    """Return True for the output of Coreinfo, lscpu or /proc/cpuinfo."""
    return bool(_COREINFO.search(source.text) or _LINUX.search(source.text))


def read_clock(source: Source) -> Clock:
    """Return the machine's `Clock`. Raises InputError if `source` has another format.

    >>> read_clock(Source("client.txt", b"TSC-INVARIANT   *   TSC runs at constant rate")).invariant
    True
    """
    if _COREINFO.search(source.text):
        return _parse_coreinfo(source.text)
    if _LINUX.search(source.text):
        return _parse_linux(source.text)
    raise source.make_error(
        "not the output of Coreinfo, lscpu or /proc/cpuinfo. "
        "Save it with `coreinfo -f > FILE` on Windows or `lscpu > FILE` on Linux."
    )


def _parse_coreinfo(text: str) -> Clock:
    def get_feature(name: str) -> bool | None:
        marks = re.findall(rf"^[ \t]*{name}[ \t]+([*-])(?:\s|$)", text, re.M)
        return "-" not in marks if marks else None

    invariant = get_feature("TSC-INVARIANT")
    evidence = {
        True: "TSC-INVARIANT is *",
        False: "TSC-INVARIANT is -",
        None: "no TSC-INVARIANT line",
    }
    return Clock(
        invariant,
        _find_cpu_name(_WINDOWS_MODEL, text),
        get_feature("HYPERVISOR"),
        evidence[invariant],
    )


def _parse_linux(text: str) -> Clock:
    cpu = _find_cpu_name(_MODEL, text)
    matches = _FLAGS.findall(text)
    if not matches:
        is_guest = True if "Hypervisor vendor:" in text else None
        return Clock(None, cpu, is_guest, "no x86 flags listed")
    flag_sets = [_parse_flags(flag_text) for flag_text, _ in matches]
    # The last list may be truncated, unless more follows or it extends past the required flags.
    is_complete = (
        matches[-1][1] or _LATER_FLAG in flag_sets[-1] or _UNWRAPPED_END.search(text[-4096:])
    )
    complete_sets = flag_sets if is_complete else flag_sets[:-1]
    is_guest = any("hypervisor" in flags for flags in flag_sets) or (
        False if complete_sets else None
    )
    if deficient_sets := [
        flags for flags in complete_sets if not flags.issuperset(_REQUIRED_FLAGS)
    ]:
        missing_flags = [
            name for name in _REQUIRED_FLAGS if any(name not in flags for flags in deficient_sets)
        ]
        share = f" on {len(deficient_sets)} of {len(flag_sets)} processors" * (
            len(deficient_sets) < len(complete_sets)
        )
        return Clock(False, cpu, is_guest, f"no {' or '.join(missing_flags)} flag{share}")
    if not flag_sets[-1].issuperset(_REQUIRED_FLAGS) or len(_PROCESSOR.findall(text)) > len(
        flag_sets
    ):
        return Clock(None, cpu, is_guest, "the flags are truncated")
    return Clock(True, cpu, is_guest, "constant_tsc and nonstop_tsc flags")


def _parse_flags(flag_text: str) -> set[str]:
    """Return the flags of both interpretations: lscpu wraps between words, or inside one."""
    return {*flag_text.split(), *"".join(map(str.strip, flag_text.split("\n"))).split()}


def _find_cpu_name(pattern: re.Pattern[str], text: str) -> str:
    return ", ".join(dict.fromkeys(" ".join(name.split()) for name in pattern.findall(text)))
