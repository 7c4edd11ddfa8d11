"""Small, made-up inputs in the tools' own formats."""

import warnings

import pandas as pd

import vmperf
from tests.support import DATA

_IOZONE = (DATA / "disk-model/ide/1vm/run01/vm1.iozone").read_text()


def make_netperf_output(*rates, request=128, flags=""):
    return "".join(
        "MIGRATED TCP REQUEST/RESPONSE TEST from 0.0.0.0 (0.0.0.0) port 0 AF_INET to 192.0.2.2 () "
        f"port 0 AF_INET{flags} : first burst 0\n"
        "Local /Remote\n"
        "Socket Size   Request  Resp.   Elapsed  Trans.\n"
        "Send   Recv   Size     Size    Time     Rate         \n"
        "bytes  Bytes  bytes    bytes   secs.    per sec   \n\n"
        f"16384  131072 {request:<8} 128     3.00     {rate:.2f}   \n"
        "16384  131072\n"
        for rate in rates
    )


def make_iozone_output(writes, version="3.489", options=""):
    """`writes` is a rate, or rates by (file, record) size. Rewrite is twice write."""
    writes = writes if isinstance(writes, dict) else {(1024, 64): writes}
    banner = _IOZONE[: _IOZONE.index("\tRun began")].replace("3.489", version)
    header = _IOZONE[_IOZONE.index("\tOutput is in") : _IOZONE.index("          102400")]
    rows = "".join(
        f"{file:16}{record:8}{rate:9}{2 * rate:9}{'':100}\n"
        for (file, record), rate in writes.items()
    )
    return (
        f"{banner}\tRun began: Mon Jan  4 21:00:00 2027\n\n"
        f"\tCommand line used: iozone -a -i 0 -E {options}\n{header}{rows}\niozone test complete.\n"
    )


def make_sar_output(busy, steal=0.0, seconds=None):
    """`busy` has a value per sample, or a list with one per core. Samples end at `seconds`."""
    cores = len(busy[0]) if isinstance(busy[0], list) else 0
    lines = [
        f"Linux 6.1.0 (made-up) \t2027-01-04 \t_x86_64_\t({cores or 1} CPU)\n",
        "10:00:00        CPU     %user     %nice   %system   %iowait    %steal     %idle",
    ]
    for second, sample in zip(seconds or range(1, len(busy) + 1), busy, strict=True):
        rows = {"all": sum(sample) / cores, **dict(enumerate(sample))} if cores else {"all": sample}
        for item, value in rows.items():
            numbers = "".join(f"{x:10.2f}" for x in (0, 0, value, 0, steal, 100 - value - steal))
            lines.append(f"10:{second // 60:02}:{second % 60:02}{item:>11}{numbers}")
    return "\n".join(lines) + "\n"


def make_vapus_output(throughputs, errors=None, response_time=100):
    """Steps as (users, throughput) pairs, with 1000 requests each, in a time that matches."""
    header = (
        "Started At\tTime Left (ms)\tMeasured Time (ms)\tConcurrency\tLog Entries Processed\t"
        "Log Entries\tErrors\tThroughput (responses / s)\tUser Actions / s\t"
        "Avg. Response Time (ms)\tMax. Response Time (ms)\tAvg. Delay (ms)\t\n"
    )
    return header + "".join(
        f"2015-03-02 10:{step:02}:00.120\t0\t{1e6 / rate:.0f}\t{users}\t1000\t1000\t"
        f"{(errors or {}).get(users, 0)}\t{rate:.2f}\t1\t{response_time}\t900\t900\n"
        for step, (users, rate) in enumerate(throughputs)
    )


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8")
    return directory


def load_study(directory, files, patterns, extra=""):
    """Load these files as a study whose factor is `side` and whose baseline is `a`."""
    listed = "".join(f'  - "{pattern}"\n' for pattern in patterns)
    write_files(
        directory, files | {"study.yml": f"files:\n{listed}factor: side\nbaseline: a\n{extra}"}
    )
    return vmperf.load(directory)


def make_frame(metric="rate", unit="1/s", **levels):
    """A labelled frame with each level's runs, as a list or as lists by condition."""
    return pd.DataFrame(
        {"side": side, "case": case, "run": run, "metric": metric, "value": value, "unit": unit}
        for side, cases in levels.items()
        for case, values in (cases.items() if isinstance(cases, dict) else [("only", cases)])
        for run, value in enumerate(values, 1)
    )


def compare_values(a, b, metric="rate", unit="1/s", **settings):
    return vmperf.compare(
        make_frame(metric, unit, a=a, b=b), factor="side", baseline="a", **settings
    )


def compare_with_warnings(*levels, **settings):
    """The comparison, and its DataWarnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", vmperf.DataWarning)
        result = vmperf.compare(*levels, **settings)
    return result, "\n".join(str(each.message) for each in caught)


def get_row(table, **labels):
    """The only row with these labels."""
    for name, value in labels.items():
        table = table[table[name] == value]
    assert len(table) == 1
    return table.iloc[0]
