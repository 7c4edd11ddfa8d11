"""Simulated vApus results from a physical, a virtual and a remote client.

    python -m tests.generators.vapus [DIRECTORY]

Users think, send a request and wait: a closed queueing model with one bottleneck.
"""

import random
from datetime import datetime, timedelta

from tests.generators import draw_normal, write_study

SEED = 1
CLIENTS = ("physical", "virtual", "remote")
RUNS = range(1, 6)
CONCURRENCIES = (5, 5, *range(10, 101, 5))

THINK_MS = 1000
UNLOADED_MS = 120
QUEUEING_MS = 12  # what waiting adds by the time the server is full
CAPACITY = 54.0  # requests per second
KNEE = 65  # users, for every client
OFFSET_MS = {"physical": 0, "virtual": 0, "remote": 22}  # at every step
FIRST_FAILING = 90  # users
FIRST_OVERLOADED = 90  # users, from which the virtual client's CPU is above 90%
INVARIANT_CLOCK = {"physical": True, "virtual": True, "remote": False}

CPU_COUNTER = "Client CPU (%)"
MEMORY_COUNTER = "Client memory used (MB)"
REQUESTS_PER_USER = 150
REQUESTS_PER_ACTION = 7.5

RESULTS_HEADER = (
    "Started At\tTime Left (ms)\tMeasured Time (ms)\tConcurrency\tRun\t"
    "Log Entries Processed\tLog Entries\tErrors\t"
    "Throughput (responses / s)\tUser Actions / s\tAvg. Response Time (ms)\t"
    "Max. Response Time (ms)\tAvg. Delay (ms)\t"
)
MONITOR_HEADER = (
    f"Started At\tMeasured Time (ms)\tConcurrency\tRun\tAvg. {CPU_COUNTER}\tAvg. {MEMORY_COUNTER}\t"
)
COREINFO = """\
SIMULATED by vmperf's tests.generators.vapus: an extract in the layout of Coreinfo.

Simulated CPU of the {client} client
Intel64 Family 6 Model 62 Stepping 4, GenuineIntel
HTT       \t*\tHyperthreading enabled
HYPERVISOR\t{hypervisor}\tHypervisor is present
EM64T     \t*\tSupports 64-bit mode

RDTSCP    \t*\tSupports RDTSCP instruction
TSC       \t*\tSupports RDTSC instruction
TSC-INVARIANT\t{invariant}\tTSC runs at constant rate
"""


def compute_response_time(client: str, users: int) -> float:
    """In ms. Once the server is full, each further user only lengthens the queue."""
    demand = users * 1000 / (THINK_MS + UNLOADED_MS)
    unsaturated = UNLOADED_MS + QUEUEING_MS * min(demand / CAPACITY, 1)
    return max(unsaturated, users * 1000 / CAPACITY - THINK_MS) + OFFSET_MS[client]


def compute_throughput(client: str, users: int) -> float:
    return users * 1000 / (THINK_MS + compute_response_time(client, users))


def compute_cpu_usage(client: str, users: int) -> float:
    """In %. The virtual client has fewer cores."""
    return min(4 + users * (0.98 if client == "virtual" else 0.35), 94 + 0.04 * users)


def generate_files(seed: int = SEED) -> dict[str, str]:
    generator = random.Random(seed)
    start_time = datetime(2027, 1, 4, 8)
    contents = {}
    for run in RUNS:
        for client in CLIENTS:
            results, counters = _simulate_execution(generator, client, start_time)
            contents[f"{client}/run{run}/results.txt"] = results
            contents[f"{client}/run{run}/client-monitor.txt"] = counters
            start_time += timedelta(minutes=90)
    for client in CLIENTS:
        contents[f"machines/{client}.coreinfo.txt"] = COREINFO.format(
            client=client,
            hypervisor="-" if client == "physical" else "*",
            invariant="*" if INVARIANT_CLOCK[client] else "-",
        )
    return {name: text.replace("\n", "\r\n") for name, text in contents.items()}


def _simulate_execution(generator: random.Random, client: str, start: datetime) -> tuple[str, str]:
    results, counters = [RESULTS_HEADER], [MONITOR_HEADER]
    drift = draw_normal(generator, 0.004)  # shared by the steps of an execution
    for step, users in enumerate(CONCURRENCIES, 1):
        warmup_factor = 1.6 if step == 1 else 1
        response = (
            compute_response_time(client, users)
            * warmup_factor
            * (1 + drift + draw_normal(generator, 0.008))
        )
        delay = THINK_MS + draw_normal(generator, 2)
        throughput = users * 1000 / (response + delay)
        requests = users * REQUESTS_PER_USER
        failure_ratio = (
            max(users - FIRST_FAILING + 5, 0) * 0.002 * (1 + draw_normal(generator, 0.1))
        )
        duration_ms = round(REQUESTS_PER_USER * (response + delay) * 1.02)
        step_cells = (start.isoformat(" ", "milliseconds"), duration_ms, users, 1)
        results.append(
            _format_line(
                step_cells[0],
                0,
                *step_cells[1:],
                requests,
                requests,
                round(requests * failure_ratio),
                _format_decimal(throughput),
                _format_decimal(throughput / REQUESTS_PER_ACTION),
                round(response),
                round(response * (4 + 3 * generator.random())),
                round(delay),
            )
        )
        cpu = compute_cpu_usage(client, users) + draw_normal(generator, 0.3)
        memory = 1450 + 6 * users + draw_normal(generator, 12)
        counters.append(_format_line(*step_cells, _format_decimal(cpu), _format_decimal(memory)))
        start += timedelta(milliseconds=duration_ms + 16)
    return "\n".join([*results, ""]), "\n".join([*counters, ""])


def _format_line(*cells: object) -> str:
    return "\t".join(map(str, cells))


def _format_decimal(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".").replace(".", ",")


if __name__ == "__main__":
    write_study(generate_files(), "vapus-simulated")
