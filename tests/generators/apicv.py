"""Simulated iozone, sar and kvm_stat output for 1 to 12 guests, with APICv on and off.

python -m tests.generators.apicv [DIRECTORY]
"""

import random
from datetime import datetime, timedelta

from tests.generators import draw_normal, write_study

SEED = 1
GUESTS = range(1, 13)
RUNS = range(1, 6)
RUN_NOISE = 0.007  # shared by the guests of a run
GUEST_NOISE = 0.002
CPU_NOISE = 0.25  # points

# KiB/s of a lone guest without APICv, then the gain in % with 1 and with 12 guests.
# The gains of the six operations that Intel reports lie inside its ranges; the rest are made up.
OPERATIONS = {
    "write": (260_000, 0.5, 3.0),
    "rewrite": (350_000, 0.5, 3.0),
    "read": (380_000, 0.3, 2.0),
    "reread": (385_000, 0.3, 2.0),
    "random_read": (360_000, 0.4, 2.6),
    "random_write": (330_000, 0.2, 8.2),
    "fwrite": (210_000, 0.9, 4.0),
    "frewrite": (420_000, 0.6, 3.0),
    "fread": (2_900_000, 0.1, 1.3),
    "freread": (3_000_000, 0.0, 0.0),
    "pwrite": (285_000, 0.9, 3.3),
    "repwrite": (365_000, 0.5, 2.5),
    "pread": (385_000, 0.7, 9.0),
    "repread": (388_000, 0.5, 5.0),
}
# iozone leaves the three tests that were not selected blank, before fwrite.
WIDTHS = dict.fromkeys(OPERATIONS, 9) | {"fwrite": 38, "pread": 8}

IOZONE = """\
SIMULATED by vmperf's tests.generators.apicv, not measured: {cell}
\tIozone: Performance Test of File I/O
\t        Version $Revision: 3.489 $
\t\tCompiled for 64 bit mode.
\t\tBuild: linux-AMD64\x20

\tRun began: {start_time}

\tFile size set to 102400 kB
\tRecord Size 64 kB
\tO_DIRECT feature enabled
\tInclude fsync in write timing
\tCommand line used: iozone -s 100m -r 64k -i 0 -i 1 -i 2 -i 6 -i 7 -i 9 -i 10 -E -I -e
\tOutput is in kBytes/sec
\tTime Resolution = 0.000001 seconds.
\tProcessor cache size set to 1024 kBytes.
\tProcessor cache line size set to 32 bytes.
\tFile stride size set to 17 * record size.
{upper_header:<178}
              kB  reclen    write  rewrite    read    reread    read     write     read   rewrite\
      read   fwrite frewrite    fread  freread  pwrite repwrite   pread   repread
          102400      64{values}

iozone test complete.
"""
UPPER_HEADER = " " * 62 + "random    random     bkwd    record    stride"
SAR_COLUMNS = ("CPU", "%user", "%nice", "%system", "%iowait", "%steal", "%idle")
SAR_SAMPLES = 6
# Exits per second of a single guest, without and with APICv. The values are invented.
EXIT_RATES = {
    "APIC_ACCESS": (9000, 0),
    "APIC_WRITE": (0, 2400),
    "EOI_INDUCED": (0, 300),
    "EPT_MISCONFIG": (300, 300),
    "EXTERNAL_INTERRUPT": (4000, 1200),
    "HLT": (2500, 2500),
    "INTERRUPT_WINDOW": (500, 10),
    "MSR_WRITE": (700, 700),
}
EXIT_NOISE = 0.02


def get_true_gain(operation: str, vms: int) -> float:
    """The change in summed throughput with APICv, in %."""
    _, first, last = OPERATIONS[operation]
    return _interpolate(first, last, vms)


def get_true_cpu_change(vms: int) -> float:
    """The change in the host's %busy with APICv, in points."""
    return _interpolate(0.4, 4.8, vms)


def get_true_iowait_change(vms: int) -> float:
    """The change in the host's %iowait with APICv, in points."""
    return _interpolate(-0.3, -3.0, vms)


def get_true_exit_change() -> float:
    """The change in the total exit rate with APICv, in %."""
    off, on = map(sum, zip(*EXIT_RATES.values(), strict=True))
    return 100 * (on / off - 1)


def generate_files(seed: int = SEED) -> dict[str, str]:
    rng = random.Random(seed)
    exit_rng = random.Random(f"exits {seed}")  # separate, so that no other value depends on it
    start_time = datetime(2027, 1, 4, 9)
    contents = {}
    for run in RUNS:
        for vms in GUESTS:
            for apicv in ("off", "on"):
                directory = f"{apicv}/{vms}vm/run{run}"
                rates = _draw_rates(rng, apicv == "on", vms)
                for guest in range(1, vms + 1):
                    cell = f"APICv {apicv}, run {run}, guest {guest} of {vms}"
                    contents[f"{directory}/vm{guest}.iozone"] = _format_iozone(
                        rng, rates, start_time, cell
                    )
                contents[f"{directory}/host.sar"] = _format_sar(rng, apicv == "on", vms, start_time)
                contents[f"{directory}/simulated-exits.csv"] = _format_exits(
                    exit_rng, apicv == "on", vms, start_time
                )
                start_time += timedelta(minutes=2)
    return contents


def _interpolate(first: float, last: float, vms: int) -> float:
    return first + (last - first) * (vms - GUESTS[0]) / (GUESTS[-1] - GUESTS[0])


def _draw_rates(rng: random.Random, is_on: bool, vms: int) -> dict[str, float]:
    """What each guest gets in this run. The guests share a disk, so the sum levels off."""
    return {
        operation: single_rate
        / (1 + 0.16 * (vms - 1))
        * (1 + is_on * get_true_gain(operation, vms) / 100)
        * (1 + draw_normal(rng, RUN_NOISE))
        for operation, (single_rate, _, _) in OPERATIONS.items()
    }


def _format_iozone(
    rng: random.Random, rates: dict[str, float], start_time: datetime, cell: str
) -> str:
    values = "".join(
        f"{rate * (1 + draw_normal(rng, GUEST_NOISE)):{WIDTHS[operation]}.0f}"
        for operation, rate in rates.items()
    )
    return IOZONE.format(
        cell=cell, start_time=start_time.ctime(), upper_header=UPPER_HEADER, values=values
    )


def _format_sar(rng: random.Random, is_on: bool, vms: int, start_time: datetime) -> str:
    busy = _interpolate(9, 68, vms) + is_on * get_true_cpu_change(vms) + draw_normal(rng, CPU_NOISE)
    iowait = (
        _interpolate(3, 16, vms)
        + is_on * get_true_iowait_change(vms)
        + draw_normal(rng, CPU_NOISE / 2)
    )
    samples = []
    for _ in range(SAR_SAMPLES):
        user = round(0.7 * busy + draw_normal(rng, CPU_NOISE), 2)
        system = round(0.3 * busy + draw_normal(rng, CPU_NOISE), 2)
        iowait_sample = round(iowait + draw_normal(rng, CPU_NOISE), 2)
        samples.append((user, 0, system, iowait_sample, 0, 100 - user - system - iowait_sample))
    # Summed in hundredths, since a mean of floats may round either way.
    means = [
        sum(round(100 * v) for v in kind) / 100 / SAR_SAMPLES for kind in zip(*samples, strict=True)
    ]

    def format_line(start: str, cells: list[str] | tuple[str, ...]) -> str:
        return f"{start:<9}" + "".join(f"{cell:>10}" for cell in cells) + "\n"

    text = f"Linux 6.1.0-simulated (simulated) \t{start_time:%Y-%m-%d} \t_x86_64_\t(16 CPU)\n\n"
    text += format_line(f"{start_time:%H:%M:%S}", SAR_COLUMNS)
    for second, sample in enumerate(samples, 1):
        time = start_time + timedelta(seconds=second)
        text += format_line(f"{time:%H:%M:%S}", ["all", *(f"{value:.2f}" for value in sample)])
    return text + format_line("Average:", ["all", *(f"{value:.2f}" for value in means)])


def _format_exits(rng: random.Random, is_on: bool, vms: int, start_time: datetime) -> str:
    """The layout of `kvm_stat -l -c -s 1`. Exits grow with the guests' summed throughput."""
    scale = vms / (1 + 0.16 * (vms - 1)) * (1 + draw_normal(rng, EXIT_NOISE))
    lines = [",".join(["timestamp", "kvm_exit", *(f"kvm_exit({name})" for name in EXIT_RATES)])]
    for second in range(1, SAR_SAMPLES + 1):
        counts = [
            round(rates[is_on] * scale * (1 + draw_normal(rng, EXIT_NOISE)))
            for rates in EXIT_RATES.values()
        ]
        time = start_time + timedelta(seconds=second)
        lines.append(",".join(map(str, [time, sum(counts), *counts])))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    write_study(generate_files(), "apicv-simulated")
