import pytest

from tests.support import SAMPLES
from vmperf import InputError
from vmperf.readers import clock
from vmperf.readers.source import Source

DIRECTORY = SAMPLES / "clock"
XEON = "Intel(R) Xeon(R) CPU E5-2650 v2 @ 2.60GHz"
BOTH_FLAGS = "constant_tsc and nonstop_tsc flags"
EXPECTED = {
    "host.lscpu.txt": (True, "AMD EPYC", True, BOTH_FLAGS),
    "terminal.lscpu.txt": (True, "AMD EPYC", True, BOTH_FLAGS),
    "guest.cpuinfo.txt": (
        False,
        "QEMU Virtual CPU version 2.5+",
        True,
        "no constant_tsc or nonstop_tsc flag",
    ),
    "made-up.coreinfo.txt": (True, XEON, False, "TSC-INVARIANT is *"),
}


def read_text(text):
    return clock.read_clock(Source("machine", text.encode()))


def make_processor(number, flags):
    return (
        f"processor\t: {number}\nmodel name\t: Xeon\nflags\t\t: fpu {flags}\nvmx flags\t: ept\n\n"
    )


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_samples(name, encoding):
    source = Source(name, (DIRECTORY / name).read_bytes().decode().encode(encoding))
    assert clock.detect_format(source)
    assert clock.read_clock(source) == EXPECTED[name]


@pytest.mark.parametrize("name", EXPECTED)
def test_truncated_file_gives_the_same_result_or_none(name):
    content = (DIRECTORY / name).read_bytes()
    invariant, _, hypervisor, _ = EXPECTED[name]
    for end in range(len(content)):
        if clock.detect_format(source := Source(name, content[:end])):
            result = clock.read_clock(source)
            assert result.invariant in (invariant, None), end
            assert result.hypervisor in (hypervisor, None), end


def test_coreinfo_dash_means_not_invariant():
    text = (DIRECTORY / "made-up.coreinfo.txt").read_text()
    assert read_text(text.replace("INVARIANT\t*", "INVARIANT\t-")).invariant is False
    assert read_text(text.replace("TSC-INVARIANT", "OTHER")).invariant is None
    assert read_text("TSC-INVARIANT   *       TSC runs at constant rate").invariant is True


def test_every_processor_needs_both_flags():
    text = make_processor(0, "constant_tsc nonstop_tsc") + make_processor(
        1, "constant_tsc nonstop_tsc_s3"
    )
    assert read_text(text) == (False, "Xeon", False, "no nonstop_tsc flag on 1 of 2 processors")


def test_flags_wrapped_inside_a_word():
    assert (
        read_text("Flags: fpu constant_tsc nonst  \n       op_tsc\nL1d: 32 KiB\n").invariant is True
    )


def test_other_architectures_are_unknown():
    result = read_text(
        "Architecture: aarch64\nCPU(s): 4\nModel name: Neoverse-N1\nFlags: fp asimd\n"
    )
    assert result == (None, "Neoverse-N1", None, "no x86 flags listed")


@pytest.mark.parametrize("text", ["", "Check for constant_tsc and TSC-INVARIANT.\n", "a,b\n1,2\n"])
def test_other_formats_are_rejected(text):
    assert not clock.detect_format(Source("machine", text.encode()))
    with pytest.raises(InputError, match="machine: not the output of Coreinfo, lscpu"):
        read_text(text)
