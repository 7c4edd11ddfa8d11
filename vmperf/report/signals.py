"""SIGINT, SIGTERM and SIGHUP stop a report, but never during a rename sequence or a cleanup."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

_TERMINATION_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def raise_on_signals() -> AbstractContextManager[None]:
    """Turn each termination signal into an exception, so that `finally` clauses run."""

    def raise_exception(number: int, frame: FrameType | None) -> None:
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    return _install_handler(raise_exception)


@contextmanager
def defer_signals() -> Iterator[None]:
    """Deliver a termination signal only after the block has ended."""
    pending: list[int] = []
    try:
        with _install_handler(lambda number, frame: pending.append(number)):
            yield
    finally:
        if pending:
            signal.raise_signal(pending[0])


@contextmanager
def _install_handler(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    is_main_thread = threading.current_thread() is threading.main_thread()
    # An ignored signal, such as SIGHUP under nohup, stays ignored.
    previous_handlers = {
        number: signal.signal(number, handler)
        for number in _TERMINATION_SIGNALS
        if is_main_thread and signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield
    finally:
        for number, previous_handler in previous_handlers.items():
            signal.signal(number, previous_handler)
