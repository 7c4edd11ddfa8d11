"""Studies that the tests of runs share."""

from tests.builders import (
    load_study,
    make_iozone_output,
    make_sar_output,
    make_vapus_output,
)

GUEST_PATTERNS = ["{side}/{vms}/run{run}/vm{member}.iozone", "{side}/{vms}/run{run}/host.sar"]


RUN_PATTERNS = ["{side}/run{run}.txt"]


USERS = range(10, 90, 10)


def get_values(study, metric, **labels):
    runs = study.where(metric=metric, **labels).runs
    return runs.value.tolist()


def get_notes(study):
    return "\n".join(study.notes)


def make_guest_files():
    files = {}
    for offset, side in enumerate("ab"):
        for run in (1, 2, 3):
            files[f"{side}/2/run{run}/host.sar"] = make_sar_output([10 * run + offset, 20])
            for guest in (1, 2):
                files[f"{side}/2/run{run}/vm{guest}.iozone"] = make_iozone_output(
                    1000 * guest + 10 * run + offset
                )
    return files


def load_stepped_study(directory, capacities, errors=None):
    files = {
        f"{side}/run{run}.txt": make_vapus_output(
            [
                (10, 3),
                *(
                    (users, min(users, capacity) * (1 + run / 1000 + (side == "b") / 900))
                    for users in USERS
                ),
            ],
            errors if side == "b" else None,
        )
        for side, capacity in zip("ab", capacities, strict=True)
        for run in (2, 1, 3)
    }
    return load_study(directory, files, RUN_PATTERNS, "metrics: [throughput]")


NETPERF_FAILURE = (
    "establish control: are you sure there is a netserver listening on x at port 12865?\n"
)
