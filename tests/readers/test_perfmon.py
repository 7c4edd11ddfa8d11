"""Performance Monitor logs. The samples and the texts made here are simulated."""

import numpy as np
import pytest

import vmperf
from tests.builders import load_study
from tests.readers import damage
from tests.readers.sampling_support import load_cases, parse_numbers, read_with_codes, write_text
from tests.support import SAMPLES
from vmperf.readers.perfmon import TOOL

PERFMON_SAMPLES = SAMPLES / "perfmon"
PROCESSOR_TIME = r"\\HOST\Processor(_Total)\% Processor Time"
HYPERVISOR = r"\\HOST\Hyper-V Hypervisor"


def make_log(paths, *rows, clocks=None):
    clocks = clocks or [f"10:00:{index:02d}" for index in range(len(rows))]
    lines = [["(PDH-CSV 4.0) (UTC)(0)", *paths]]
    lines += [[f"01/02/2027 {clock}.000", *row] for clock, row in zip(clocks, rows, strict=True)]
    return "".join(",".join(f'"{cell}"' for cell in line) + "\n" for line in lines)


def read_text(directory, text):
    return read_with_codes(write_text(directory, text))


def get_values(frame, metric="%busy", item="all", clock=None):
    rows = frame[(frame.metric == metric) & (frame["item"] == item)]
    if clock:
        rows = rows[rows.time.dt.strftime("%H:%M:%S.%f") == f"{clock}000"]
    return list(rows.value)


def summarize_busy(frame, decimals):
    return [len(get_values(frame)), round(np.mean(get_values(frame)), decimals)]


def count_counters(frame, path):
    """Return the number of samples, and of counters with a value plus those that are all blank."""
    header, *rows = [x.split(b'","')[1:] for x in path.read_bytes().splitlines()]
    blank_count = sum(all(row[x].strip(b' "') == b"" for row in rows) for x in range(len(header)))
    counters = frame[frame.metric != "%busy"].drop_duplicates(["section", "item", "metric"])
    return [frame.time.nunique(), len(counters) + blank_count]


READ_QUEUE = "Avg. Disk Read Queue Length"
# For each check of cases.csv, the actual values of the leading numbers of its `expected` cell.
CHECKS = {
    "Processor(_Total) % Processor Time, first row / 10:47:24.544": lambda x: (
        get_values(x[x.time <= "2025-11-20 10:47:24.544"], "% Processor Time")[-1:]
        + get_values(x, clock="10:47:09.529")
    ),
    "Processor(_Total) % Idle Time in that row": lambda x: get_values(
        x[x.section == "cpu"], "% Idle Time", clock="10:47:24.544"
    ),
    "%busy of all, count and plain mean (computed)": lambda x: summarize_busy(x, 3),
    "PhysicalDisk(0 C:) % Disk Time at 10:47:24.544": lambda x: get_values(
        x, "% Disk Time", "0 C:", "10:47:24.544"
    ),
    f"LogicalDisk(C:) {READ_QUEUE}, count and first value": lambda x: [
        len(get_values(x, READ_QUEUE, "C:")),
        get_values(x, READ_QUEUE, "C:")[0],
    ],
    "LogicalDisk(C:) Current Disk Queue Length, count": lambda x: [
        len(get_values(x, "Current Disk Queue Length", "C:"))
    ],
    "interval of the second row (computed)": lambda x: [x.interval_s.dropna().iloc[0]],
    "samples": lambda x: [x.time.nunique()],
    "Processor Information(0,0) % Idle Time, first / last": lambda x: get_values(
        x, "% Idle Time", "0,0"
    )[::4],
    "Procesador(_Total) % de tiempo de procesador, count and plain mean (computed)": lambda x: (
        summarize_busy(x, 3)
    ),
    "disk % de tiempo inactivo at 10:48:38.771": lambda x: get_values(
        x[(x.section == "disk") & (x.unit == "%")], "% de tiempo inactivo", clock="10:48:38.771"
    ),
    "Realtek interface, Total de bytes/s at 10:48:37.761": lambda x: get_values(
        x[x.unit == "B/s"],
        "Total de bytes/s",
        "Controladora Realtek PCIe GBE Family",
        "10:48:37.761",
    ),
    "processor time, count and plain mean (computed)": lambda x: summarize_busy(x, 5),
    "Promedio de segundos de disco/transferencia, first value": lambda x: get_values(
        x[x.unit == "s"], "Promedio de segundos de disco/transferencia"
    )[:1],
    "Idle process, processor time at 16:48:18.945": lambda x: (
        get_values(x, "% загруженности процессора", "Idle", "16:48:18.945") + get_values(x)
    ),
}


@pytest.mark.parametrize(("path", "check", "expected"), load_cases(PERFMON_SAMPLES))
def test_corpus_case(path, check, expected):
    encoding = {"spanish": "cp1252", "russian": "cp1251"}.get(path.name.partition("_")[0])
    if "resaved" in path.name:
        with pytest.raises(vmperf.InputError, match="spreadsheet.*original"):
            read_with_codes(path, encoding=encoding)
        return
    frame, codes = read_with_codes(path, encoding=encoding)
    assert codes == ["localized_counters"] * bool(encoding)
    numbers = parse_numbers(expected.partition(" (")[0])
    if check == "bias":  # `time` stays on the file's own clock, with or without a bias
        clock = "16:48:18.945" if expected == "unknown" else "10:47:24.544"
        assert f"{clock}000" in set(frame.time.dt.strftime("%H:%M:%S.%f"))
    elif check == "samples / first time":
        assert f"{frame.time.nunique()} / {frame.time.min()}" == f"{expected}000"
    elif check == "samples / counters":
        assert count_counters(frame, path) == numbers
    else:
        assert CHECKS[check](frame) == numbers


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (r"\\H\Memory\Available MBytes", ("memory", "all", "Available MBytes", "MiB")),
        (r"\Memory\Pages/sec", ("memory", "all", "Pages/sec", "1/s")),
        (r"\\H\physicaldisk(0 C:)\Avg. Disk sec/Read", ("disk", "0 C:", "Avg. Disk sec/Read", "s")),
        (
            r"\\H\LogicalDisk(C:\mnt)\Disk Bytes/sec",
            ("filesystem", r"C:\mnt", "Disk Bytes/sec", "B/s"),
        ),
        (
            r"\\H\Network Interface(NIC (2) #2)\Current Bandwidth",
            ("network", "NIC (2) #2", "Current Bandwidth", "bit/s"),
        ),
        (r"\\H\Process(app)\% Processor Time", ("Process", "app", "% Processor Time", "%")),
        (r"\\H\Cache\Lifetime (s)", ("Cache", "all", "Lifetime (s)", "")),
        (
            r"\\H\Processor Information(0,_Total)\% Processor Time",
            ("cpu_information", "0,_Total", "% Processor Time", "%"),
        ),
        (
            r"\\H\Processor Information(0,1)\% Processor Utility",
            ("cpu_information", "0,1", "% Processor Utility", "%"),
        ),
    ],
)
def test_counter_without_busy(tmp_path, path, expected):
    frame, codes = read_text(tmp_path, make_log([path], [104]))
    assert frame[["section", "item", "metric", "unit"]].to_numpy().tolist() == [list(expected)]
    assert (list(frame.value), str(frame.time[0]), codes) == ([104], "2027-01-02 10:00:00", [])


@pytest.mark.parametrize(
    ("path", "section", "item"),
    [
        (r"\\h\processor(_total)\% processor time", "cpu", "all"),
        (r"\\H\Processeur(0)\% temps processeur", "cpu", "0"),
        (r"\\H\Процессор(_Total)\% загруженности процессора", "cpu", "all"),
        (r"\\H\Processor Information(0,3)\% Processor Time", "cpu_information", "0,3"),
        (rf"{HYPERVISOR} Logical Processor(Hv LP 0)\% Total Run Time", "hypervisor_cpu", "Hv LP 0"),
        (
            rf"{HYPERVISOR} Virtual Processor(db:Hv VP 0)\% Total Run Time",
            "guest_cpu",
            "db:Hv VP 0",
        ),
        (rf"{HYPERVISOR} Root Virtual Processor(_Total)\% Total Run Time", "root_cpu", "all"),
    ],
)
def test_counter_that_busy_copies(tmp_path, path, section, item):
    frame, _ = read_text(tmp_path, make_log([path], [" "], ["4.0e+001"]))
    assert (get_values(frame, item=item), set(frame.section)) == ([40], {section})


def test_hypervisor_time_is_headline_in_any_case(tmp_path):
    path = rf"{HYPERVISOR} Logical Processor(_Total)\% Hypervisor Run Time".lower()
    frame, _ = read_text(tmp_path, make_log([path], [3]))
    assert TOOL.get_metric(frame.metric[0], frame.unit[0])[:4] == ("%", None, True, "points")


@pytest.mark.parametrize(
    ("path", "expected_codes"),
    [
        (r"\\HOST\Hyper-V Virtual Switch(LAN)\Bytes/sec", ["root_partition_only"]),
        (rf"{HYPERVISOR} Logical Processor(_Total)\% Total Run Time", []),
        (r"\\HOST\Hyper-V Virtual Machine Bus\Interrupts Sent/sec", []),
    ],
)
def test_hyperv_host_without_logical_processors(tmp_path, path, expected_codes):
    assert read_text(tmp_path, make_log([PROCESSOR_TIME, path], [1, 2]))[1] == expected_codes


def test_only_counter_names_need_an_encoding(tmp_path):
    path = tmp_path / "log.csv"
    path.write_bytes(make_log([PROCESSOR_TIME], [7]).replace("UTC", "été").encode("cp1252"))
    assert get_values(read_with_codes(path)[0]) == [7]
    path.write_bytes(make_log([r"\\H\Memoria\Páginas/s"], [7]).encode("cp1252"))
    with pytest.raises(vmperf.InputError, match="line 1: .*`encoding`"):
        read_with_codes(path)
    assert get_values(read_with_codes(path, encoding="cp1252")[0], "Páginas/s") == [7]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace('","', '"\t"').replace("CSV", "TSV"),
        lambda text: text.replace("\n", ",\n").replace(".000", ""),  # esxtop
        lambda text: f"PS> typeperf\n\n{text}Exiting, please wait...\n",
        lambda text: text.replace('"\n', '"," "\n').replace('Time"," "', 'Time","Our collector"'),
        lambda text: text.replace('"\n', '"," "\n').replace('Time"," "', 'Time","Two\nlines"'),
        str.rstrip,
    ],
)
def test_layouts(tmp_path, edit):
    frame, codes = read_text(tmp_path, edit(make_log([PROCESSOR_TIME], [10], [20])))
    assert (get_values(frame), len(frame), codes) == ([10, 20], 4, [])


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace('"', ""),
        lambda text: text.replace('"', "").replace(",", ";") + ";15\n",
        lambda text: text.replace(",", ";"),
    ],
)
def test_log_saved_by_a_spreadsheet_is_refused(tmp_path, edit):
    with pytest.raises(vmperf.InputError, match="spreadsheet"):
        read_text(tmp_path, edit(make_log([PROCESSOR_TIME], [10], [20])))


def test_binary_log_is_refused_with_the_conversion(tmp_path):
    (tmp_path / "host.blg").write_bytes(bytes(64))
    with pytest.raises(vmperf.InputError, match="relog"):
        read_with_codes(tmp_path / "host.blg")


def test_impossible_values_are_left_out(tmp_path):
    paths = [PROCESSOR_TIME, r"\\HOST\Memory\Pages/sec", r"\\HOST\PhysicalDisk(0)\% Disk Time"]
    frame, codes = read_text(tmp_path, make_log(paths, [100.2, 1.8e19, 450], [188, 5, -1]))
    assert (list(frame.value), codes) == ([100.2, 5, 450, 100.2], ["impossible_value"])


@pytest.mark.parametrize(
    ("clocks", "expected"),
    [
        ("01:59:58 01:59:59 03:00:00 03:00:01", [1, np.nan, 1]),
        ("02:59:58 02:59:59 02:00:00 02:00:01", [1, np.nan, 1]),
        ("10:00:00 10:00:01 10:00:09 10:00:10", [1, 8, 1]),
    ],
)
def test_intervals(tmp_path, clocks, expected):
    frame, codes = read_text(
        tmp_path, make_log([PROCESSOR_TIME], *[[1]] * 4, clocks=clocks.split())
    )
    np.testing.assert_equal(frame.interval_s.to_numpy()[:4], [np.nan, *expected])
    assert codes == ["unknown_interval"] * int(np.isnan(expected).any())


def test_interrupted_and_empty_recordings_lose_no_other(tmp_path):
    first, second = make_log([PROCESSOR_TIME], [10], [25]), make_log([PROCESSOR_TIME], [30])
    frame, codes = read_text(tmp_path, first[:-3] + make_log([PROCESSOR_TIME], [" "]) + second)
    assert (get_values(frame), list(frame.repeat.unique())) == ([10, 30], [1, 2])
    assert codes == ["truncated_row", "failed_run"]


def test_malformed_row_is_reported(tmp_path):
    frame, codes = read_text(tmp_path, make_log([PROCESSOR_TIME], [10], [20, 5], [30]))
    assert (get_values(frame), codes) == ([10, 30], ["malformed_row"])
    assert frame.interval_s.max() == 1


def test_hosts_of_one_log_are_not_pooled(tmp_path):
    paths = [PROCESSOR_TIME, PROCESSOR_TIME.replace("HOST", "GUEST")]
    for level, offset in (("a", 0), ("b", 20)):
        (tmp_path / level).mkdir()
        for run in range(2):
            log = make_log(paths, [10 + run, 50 + offset + run])
            (tmp_path / level / f"run{run}.csv").write_text(log)
    study = tmp_path / "study.yml"
    study.write_text("files: '{setup}/run{run}.csv'\nfactor: setup\nbaseline: a\n")
    rows = vmperf.load(study).compare()
    assert (sorted(rows.change), set(rows.n)) == ([0, 20], {2})


@pytest.mark.parametrize("name", ["simulated_hot_core.csv", "simulated_hyperv_host.csv"])
def test_damage(tmp_path, name):
    path = PERFMON_SAMPLES / name
    damage.check_truncation(path, tmp_path, is_log=False)
    damage.check_deleted_and_duplicated_lines(path, tmp_path, is_log=False)
    damage.check_encodings(path, tmp_path)
    damage.check_line_decorations(path, tmp_path)


def test_path_label_named_host_is_rejected_rather_than_pooled(tmp_path):
    log = (PERFMON_SAMPLES / "simulated_hot_core.csv").read_text()
    computer = log.split("\\\\")[1].partition("\\")[0]
    files = {
        f"{side}/{name}/run{run}.csv": log.replace(computer, f"{name}{side}{run}")
        for side in "ab"
        for name in ("small", "large")
        for run in (1, 2)
    }
    with pytest.raises(vmperf.InputError, match="own column 'host'.*another name"):
        load_study(tmp_path, files, ["{side}/{host}/run{run}.csv"])
    runs = load_study(tmp_path, files, ["{side}/{machine}/run{run}.csv"]).runs
    assert set(runs["machine"]) == {"small", "large"}
