"""Seeded property tests on simulated studies: no damage makes the gate pass, for any tool."""

import random
import re
import shutil
from functools import partial

import pytest

import vmperf
from tests import builders
from tests.readers import builders_benchmarks as benchmarks
from tests.support import DATA, SAMPLES
from vmperf.readers import TOOLS

LIMIT = 10
SEEDS = range(12)
NOISE = [1.0, 1.011, 0.992, 1.004, 0.987]
DNSPERF = (DATA / "dns/host/querylog-off/run01.txt").read_text()
PERFMON = (SAMPLES / "perfmon/simulated_hot_core.csv").read_text()
EXTRACT = "extract: [{metric: rate, unit: 1/s, pattern: '^Requests/sec: +(?P<value>[\\d.]+)$'}]"


def make_dnsperf_output(rate):
    text = re.sub(r"(Queries per second: +)\S+", rf"\g<1>{rate * 100:.6f}", DNSPERF)
    text = re.sub(r"(Average Latency \(s\): +)\S+", rf"\g<1>{0.9 / rate:.6f}", text)
    return re.sub(r"(Run time \(s\): +)\S+", rf"\g<1>{416755 / rate / 100:.6f}", text)


def make_kvm_output(rate):
    count = round(1e8 / rate)
    return (
        "Analyze events for all VMs, all VCPUs:\n\n"
        "  VM-EXIT    Samples  Samples%     Time%    Min Time    Max Time         Avg time \n\n"
        f"      HLT {count:10}   100.00%   100.00%      0.43us     26.00us"
        "      1.00us ( +-   0.40% )\n\n"
        f"Total Samples:{count}, Total events handled time:{count}.00us.\n"
    )


# Output with a result that scales with `rate`. The key starts with the tool's name.
GATED = {
    "netperf": builders.make_netperf_output,
    "iozone": lambda rate: builders.make_iozone_output(round(100 * rate)),
    "dnsperf": make_dnsperf_output,
    "vapus": lambda rate: builders.make_vapus_output(
        [(5, rate / 10), (10, rate / 5)], None, round(3e4 / rate, 2)
    ),
    "fio": benchmarks.make_fio_output,
    "fio json": partial(benchmarks.make_fio_output, output_format="json", bin_count=3),
    "iperf3": benchmarks.make_iperf3_output,
    "iperf3 json": partial(benchmarks.make_iperf3_output, output_format="json"),
    "sysbench": benchmarks.make_sysbench_output,
    "kvm": make_kvm_output,
    "table": lambda rate: f"job,rate (qps)\nread,{rate:.2f}\nwrite,{rate / 2:.2f}\n",
    "extract": lambda rate: f"Running 10s test\nRequests/sec:  {rate:.2f}\nDone.\n",
}
# These have no overhead, so they are recorded beside netperf.
RECORDED = {
    "sar": lambda rate: builders.make_sar_output([rate / 20] * 3 + [rate % 50 + 20]),
    "perfmon": lambda rate: PERFMON.replace("GUEST1", f"GUEST{round(rate * 100)}"),
}
CASES = [*GATED, *RECORDED]


def make_files(case, slow_runs=()):
    """Two loads on two levels. `slow_runs` of the guest under load take twice as long."""
    files = {}
    for offset, cell in enumerate(["host/idle", "host/busy", "guest/idle", "guest/busy"]):
        for run, noise in enumerate(NOISE, 1):
            is_slow = cell == "guest/busy" and run in slow_runs
            rate = (1000 + offset * 1.3) * noise * (0.5 if is_slow else 1)
            files[f"{cell}/run{run}.txt"] = GATED.get(case, GATED["netperf"])(rate)
            if case in RECORDED:
                files[f"{cell}/run{run}.log"] = RECORDED[case](rate)
    return files


def get_status(command, directory, case, files, has_study_file):
    shutil.rmtree(directory, ignore_errors=True)
    extra = EXTRACT * (case == "extract")
    study_file = f'files: ["{{side}}/{{load}}/run{{run}}.*"]\nfactor: side\nbaseline: host\n{extra}'
    builders.write_files(directory, files | {"study.yml": study_file})
    # A level's directory under another spelling is found only through the study file.
    has_study_file |= any(name[0].isupper() and "/" in name for name in files)
    paths = [directory] if has_study_file or extra else [directory / "host", directory / "guest"]
    status, _, err = command("compare", *paths, "--max-overhead", LIMIT, "--format", "csv")
    assert "unexpected" not in err
    return status


def empty_file(files, name, generator):
    files[name] = generator.choice(["", "\n"])


def fail_file(files, name, generator):
    first_line = files[name].partition("\n")[0]
    files[name] = generator.choice(
        ["Killed\n", "bash: no such file\n", f"{first_line}\nTerminated\n"]
    )


def cut_file(files, name, generator):
    files[name] = files[name][: generator.randrange(len(files[name]) + 1)]


def add_copies(files, name, generator):
    original = generator.choice([name, re.sub(r"run\d", "run2", name).replace("guest", "host")])
    for run in range(6, 26):
        files[re.sub(r"run\d", f"run{run}", name)] = files.get(original, "")


def change_case(files, name, generator):
    label = generator.choice(name.split("/")[:2])
    files[name.replace(label, label.title())] = files.pop(name)


DAMAGES = [empty_file, fail_file, cut_file, add_copies, change_case]


def test_every_tool_is_covered():
    assert {case.split()[0] for case in CASES} == set(TOOLS)


@pytest.mark.parametrize("case", CASES)
def test_a_clean_study_passes_without_a_warning(command, tmp_path, case):
    readme = f"# Results\n\n{GATED['table'](5)}\nFor example:\n\n{GATED['netperf'](7)}"
    files = make_files(case) | {
        "README.md": readme,
        "host/README.md": readme,
        "guest/idle/README": "Five runs.",
    }
    assert get_status(command, tmp_path, case, files, has_study_file=False) == 0
    study = vmperf.load(tmp_path)
    assert study.gate(LIMIT).status == 0
    assert case.split()[0] in set(study.runs.tool)
    # Some simulated values, such as perfmon's, are constant.
    findings = study.diagnostics.query("severity != 'info' and code != 'no_spread'")
    assert findings.code.tolist() == []


@pytest.mark.parametrize("case", GATED)
def test_no_damage_makes_a_failing_study_pass(command, tmp_path, case):
    for seed in SEEDS:
        generator = random.Random(f"{case} {seed}")
        slow_runs = generator.choice([[5], [1], [2, 4], [4, 5], [1, 2, 3, 4, 5]])
        files = make_files(case, slow_runs)
        if seed == 0:
            assert get_status(command, tmp_path, case, files, True) in (1, 3)
        # Losing exactly the slow runs is the damage that could make the gate pass.
        for run in slow_runs:
            DAMAGES[seed % len(DAMAGES)](files, f"guest/busy/run{run}.txt", generator)
        if seed >= 2 * len(DAMAGES):
            generator.choice(DAMAGES)(files, generator.choice(sorted(files)), generator)
        assert get_status(command, tmp_path, case, files, seed % 2) != 0, seed


@pytest.mark.parametrize("case", CASES)
def test_a_passing_study_does_not_pass_with_a_failed_file(command, tmp_path, case):
    generator = random.Random(case)
    suffix = ".log" if case in RECORDED else ".txt"
    for has_study_file, damage in ((False, fail_file), (True, fail_file), (False, empty_file)):
        files = make_files(case)
        damage(files, generator.choice([x for x in files if x.endswith(suffix)]), generator)
        assert get_status(command, tmp_path, case, files, has_study_file) == 3
