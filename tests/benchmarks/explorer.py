"""The explorer's redraw time on `apicv-simulated`: `python -m tests.benchmarks.explorer`.

A time covers the kernel's work from a control's change until every widget has its new content,
including the image. It is the median over several values, none of which is cached.
"""

import statistics
import time

import vmperf

TARGET_SECONDS = 0.5


def measure_redraws(clock=time.perf_counter):
    """Return the seconds per kind of change."""
    explorer = vmperf.explore_study("apicv-simulated")

    def measure_calls(function, values):
        durations = []
        for value in values:
            start = clock()
            function(value)
            durations.append(clock() - start)
            assert explorer.results.figure.value, explorer.message.value
        return statistics.median(durations)

    def measure_control(control, indexes):
        return measure_calls(lambda index: setattr(control, "index", index), indexes)

    def exclude_run(reason):
        explorer.details.reason.value = reason
        explorer.details.exclude_button.click()

    seconds = {
        "condition": measure_control(explorer.filters["vms"], [4, 8, 12, 2, 0]),
        "page": measure_control(explorer.page, [1, 2, 3, 4, 0]),
        "metric": measure_control(explorer.metric, [1, 0, 2, 4, 0]),
        "margin": measure_calls(lambda x: setattr(explorer.margin, "value", x), [1, 2, 3, 4, 5]),
        "baseline": measure_control(explorer.baseline, [1, 0, 1, 0, 1]),
    }
    explorer.baseline.index = 0
    secondary_indexes = range(len(explorer.metric.options))[-3:]
    seconds["secondary metric"] = measure_control(explorer.metric, secondary_indexes)
    explorer.metric.index = 0
    seconds["row"] = measure_control(explorer.results.tables[0].buttons, range(5))
    seconds["exclusion"] = measure_calls(exclude_run, "abc")
    return seconds


def print_redraw_times():
    print("\n| Change in the explorer | Seconds | Target |\n|---|---|---|")
    for name, seconds in measure_redraws().items():
        status = "met" if seconds < TARGET_SECONDS else "MISSED"
        print(f"| {name} | {seconds:.2f} | under {TARGET_SECONDS} s: {status} |")


if __name__ == "__main__":
    print_redraw_times()
