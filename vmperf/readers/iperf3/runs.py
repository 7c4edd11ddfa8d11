"""An iperf run in a form that is common to iperf3's JSON and text output and to iperf 2."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from vmperf.readers.results import Values

TRUNCATED = "this iperf run failed, was interrupted or was cut off before its summary."
BIDIRECTIONAL = ("bidir_forward", "bidir_reverse")
_MAX_DURATION_RATIO = 1.1  # plus 1 s, for queues to drain


@dataclass(slots=True)
class Run:
    """One invocation. `values` has the metrics of each direction, and None is unknown.

    `options` maps iperf3's option letters to their values. Equal `identity` marks a copy.
    """

    position: int
    failure: str | None = None
    version: str | None = None
    protocol: str | None = None
    stream_count: int | None = None
    message_bytes: int | None = None
    is_server: bool = False
    target_bits_per_second: float | None = None  # per stream; 0 is unlimited
    options: dict[str, float] = field(default_factory=dict)
    values: dict[str, Values] = field(default_factory=dict)
    identity: Hashable = None
    is_text: bool = False
    is_iperf2: bool = False
    elapsed_seconds: float = float("nan")  # only of iperf 2


def check_durations(run: Run, sender_seconds: float, receiver_seconds: float) -> None:
    """Fail `run` if the receiver divided its bytes by much more time than the transfer took."""
    if sender_seconds and receiver_seconds > _MAX_DURATION_RATIO * sender_seconds + 1:
        run.failure = (
            "the iperf receiver's interval is much longer than the sender's, so its rate is too "
            "low. The control connection stalled, or a clock jumped."
        )


def make_cpu_values(local_percent: float | None, remote_percent: float | None, run: Run) -> Values:
    """Return the CPU metrics. The local side wrote the file, and 0 means not measured."""
    if run.is_server:  # its remote figure is that of the previous run's client
        percents = {"process_cpu_server": local_percent}
    else:
        percents = {"process_cpu_client": local_percent, "process_cpu_server": remote_percent}
    return {name: percent for name, percent in percents.items() if percent}
