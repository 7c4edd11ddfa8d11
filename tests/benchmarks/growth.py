"""Each feature on an input and on ten times that input."""

from functools import partial

from tests.benchmarks.measure import measure_interleaved, run_command, run_function, run_report

HEADER = ("Work", "Input", "A tenth of it", "All of it", "Time", "Memory")
_MAX_GROWTH = 12
_MIN_MEGABYTES = 3  # below it, a process reuses memory that it already has


def call_library(name, setup=None):
    return partial(run_function, f"workloads.{name}", setup=setup and f"workloads.{setup}")


def call_command(name, *options):
    return lambda path: run_command(
        "vmperf", name, path, *options, working_directory=path.parent, captures_output=False
    )


WORKLOADS = {
    "read": ("`read`", call_library("read")),
    "load": ("`load`", call_library("load")),
    "load-compare": ("`load`, `compare`", call_library("load_and_compare")),
    "tests": (
        "`compare_overall`, `compare_pairs`, `compare_effects`, `gate`",
        call_library("run_study_analyses", "load"),
    ),
    "analysis": ("`analysis` on runs and a comparison", call_library("run_frame_analyses", "load")),
    "summarize": (
        "`analysis.summarize_recordings`",
        call_library("summarize_recordings", "load_recordings"),
    ),
    "plot": ("`plot.changes`, to SVG", call_library("draw_changes", "load_for_plotting")),
    "explore": ("`explore_study`", call_library("open_explorer", "load_for_explorer")),
    "change-points": ("`load`, `detect_change_points`", call_library("detect_change_points")),
    "parse": ("`vmperf parse`", call_command("parse")),
    "compare": ("`vmperf compare`", call_command("compare")),
    "history": ("`vmperf history`", call_command("history")),
    "figure": ("`vmperf figure changes`", call_command("figure", "changes", "-o", "figure.svg")),
    "timeline": ("`vmperf figure timeline`", call_command("figure", "timeline", "-o", "cpu.svg")),
    "report": ("`vmperf report`", lambda path: run_report(path.parent, path)),
}
_STUDY = "inputs_studies.write_study"
# By name: the description, the writer with its arguments at the larger size, and the workloads.
INPUTS = {
    "sar": ("60 MB of sar", ["inputs_sar.write_cpu_megabytes", 60, 16], "read"),
    "sar-all": ("30 MB of `sar -A`", ["inputs_sar.write_all", 30], "read parse"),
    "netperf": ("20,000 netperf files", [_STUDY, 20_000, "netperf"], "load-compare report"),
    "iozone": ("10,000 iozone files", [_STUDY, 10_000, "iozone"], "load-compare compare"),
    "dnsperf": ("10,000 dnsperf files", ["inputs_small_files.write_dnsperf", 10_000], "read"),
    "fio": ("10,000 fio `json+` files", [_STUDY, 10_000, "fio"], "load compare"),
    "fio-text": ("5,000 fio text files", [_STUDY, 5000, "fio-text"], "load"),
    "iperf3": ("10,000 iperf3 JSON files", [_STUDY, 10_000, "iperf3"], "load"),
    "iperf3-text": ("5,000 iperf3 text files", [_STUDY, 5000, "iperf3-text"], "load"),
    "sysbench": ("5,000 sysbench files", [_STUDY, 5000, "sysbench"], "load"),
    "extract": ("5,000 files for `extract`", [_STUDY, 5000, "extract"], "load compare"),
    "perfmon": (
        "a Performance Monitor log of 40,000 samples of 51 counters",
        ["inputs_studies.write_perfmon_study", 40_000],
        "read report",
    ),
    "kvm": ("a `kvm_stat` log of 86,400 samples", ["inputs_studies.write_kvm_log", 86_400], "read"),
    "csv": ("a CSV table of 200,000 rows", ["inputs_tables.write_table_csv", 200_000], "read"),
    "xlsx": ("an xlsx table of 20,000 rows", ["inputs_tables.write_table_xlsx", 20_000], "read"),
    "vapus": ("vApus text of 10,000 steps", ["inputs_tables.write_vapus_text", 10_000], "read"),
    "vapus-zip": (
        "a vApus zip, 10,000 rows",
        ["inputs_tables.write_vapus_zip", 10_000],
        "read",
    ),
    "table": (
        "a study of 4,000 comparison rows",
        ["inputs_studies.write_table_study", 20_000],
        "tests analysis plot figure explore report",
    ),
    "builds": (
        "a history of 1,000 builds of 10 series",
        ["inputs_studies.write_history_study", 1000],
        "change-points history report",
    ),
    "recording": (
        "10,000 s of sar from 64 cores",
        ["inputs_studies.write_single_recording", 10_000],
        "summarize timeline",
    ),
}


def format_growth(ratio):
    return f"{ratio:.1f}x" if ratio <= _MAX_GROWTH else f"**{ratio:.1f}x**"


def benchmark_growth(description, writer_call, workload_names, directory):
    writer, size, *options = writer_call
    paths = directory / "small", directory / "large"
    run_function(writer, paths[0], size // 10, *options)
    run_function(writer, paths[1], size, *options)
    for work, measure in map(WORKLOADS.get, workload_names.split()):
        contestants = [partial(measure, path) for path in paths]
        round_count = 1 if work.startswith("`vmperf") else 2
        small, large = measure_interleaved(*contestants, round_count=round_count)
        has_memory = small.megabytes >= _MIN_MEGABYTES
        memory = format_growth(large.megabytes / small.megabytes) if has_memory else ""
        yield work, description, small, large, format_growth(large.seconds / small.seconds), memory


CASES = {name: partial(benchmark_growth, *entry) for name, entry in INPUTS.items()}
