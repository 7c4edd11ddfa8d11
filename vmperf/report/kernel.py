"""Start and stop kernels of this Python environment, ignoring the account's Jupyter setup."""

import asyncio
import json
import os
import sys
import tempfile
import threading
import time
from collections.abc import Coroutine, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty
from typing import Any, Self, TypeVar

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from vmperf.errors import InputError
from vmperf.report.signals import defer_signals

POLL_INTERVAL_SECONDS = 0.1
_START_TIMEOUT_SECONDS = 120
_MAX_SOCKET_PATH_BYTES = 90
_REPRODUCIBLE_ENVIRONMENT = {
    "TZ": "UTC",
    "LC_ALL": "C.UTF-8",
    "PYTHONUTF8": "1",
    "PYTHONHASHSEED": "0",
    "MATPLOTLIBRC": os.devnull,
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "COLUMNS": "100",
    "LINES": "24",
}
# Users' notebooks run one at a time, because those of two studies may write the same file.
_USER_NOTEBOOK_LOCK = threading.Lock()

_Result = TypeVar("_Result")


class Kernel:
    """A kernel process, which boots in the background until `connect` is called."""

    def __init__(self, parent_directory: Path, cancellation: threading.Event) -> None:
        self._directory = Path(tempfile.mkdtemp(dir=parent_directory, prefix=""))
        self._cancellation = cancellation
        self._client: Any = None
        # Windows defaults to the proactor event loop, on which pyzmq warns.
        self._runner = asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)
        socket = self._directory / "k"
        # Sockets in a private directory cannot race for ports, nor be opened by other accounts.
        use_ipc = os.name == "posix" and len(os.fsencode(socket)) <= _MAX_SOCKET_PATH_BYTES
        self.manager: Any = AsyncKernelManager(
            kernel_name="report-kernel",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[str(self._directory)]),
            connection_file=str(self._directory / "connection.json"),
            **({"transport": "ipc", "ip": str(socket)} if use_ipc else {}),
        )

    def start(self) -> None:
        command = [sys.executable, "-m", "vmperf.report.launcher", "stdout"]
        options = ["--HistoryManager.enabled=False", "--InteractiveShellApp.ignore_cwd=True"]
        specification = {"argv": [*command, "-f", "{connection_file}", *options]}
        directory = self._directory
        (directory / self.manager.kernel_name).mkdir()
        (directory / self.manager.kernel_name / "kernel.json").write_text(json.dumps(specification))
        with (directory / "stdout").open("ab") as stdout, (directory / "stderr").open("ab") as log:
            self._runner.run(
                self.manager.start_kernel(
                    cwd=str(directory), env=_make_environment(directory), stdout=stdout, stderr=log
                )
            )

    def run_coroutine(self, coroutine: Coroutine[Any, Any, _Result]) -> _Result:
        """Run `coroutine` on this kernel's event loop. Raises CancelledError on cancellation."""

        async def poll_task() -> _Result:
            task = asyncio.create_task(coroutine)
            while not self._cancellation.is_set():
                await asyncio.wait([task], timeout=POLL_INTERVAL_SECONDS)
                if task.done():
                    return task.result()
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            raise CancelledError

        return self._runner.run(poll_task())

    def is_alive(self) -> bool:
        return self._runner.run(self.manager.is_alive())

    async def connect(self) -> Any:
        """Return the kernel's client, once it receives output."""
        if self._client:
            return self._client
        self._client = self.manager.client()
        self._client.start_channels(stdin=False, hb=False)  # input() raises, and cannot block
        # The client's wait_for_ready would idle for 0.2 s after the reply.
        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        while await self.manager.is_alive() and time.monotonic() < deadline:
            self._client.kernel_info()
            with suppress(Empty):
                await self._client.get_iopub_msg(timeout=POLL_INTERVAL_SECONDS)
                return self._client
        await self.manager.shutdown_kernel(now=True)
        log = (self._directory / "stderr").read_text(errors="replace").strip()
        cause = log.rpartition("\n")[2] or "it wrote nothing to stderr"
        raise InputError(f"the Jupyter kernel did not start: {cause}")

    def stop(self, now: bool = True) -> None:
        """End the process and its children: by SIGKILL if `now`, else by a shutdown request."""
        if self.manager.has_kernel:
            self._runner.run(self.manager.shutdown_kernel(now=now))
        if self._client:
            self._client.stop_channels()
            self._client = None
        self._runner.close()


class KernelPool:
    """One thread's kernels: one that bundled notebooks share, and a new one per user notebook."""

    def __init__(self, cancellation: threading.Event) -> None:
        self._cancellation = cancellation
        self._cleanup = ExitStack()
        self._shared: Kernel | None = None
        self._spare: Kernel | None = None

    def __enter__(self) -> Self:
        temporary = tempfile.TemporaryDirectory(prefix="vmperf-", ignore_cleanup_errors=True)
        self.temporary_directory = Path(self._cleanup.enter_context(temporary))
        try:
            self._spare = self._take_kernel()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with defer_signals():
            self._cleanup.close()

    @contextmanager
    def acquire_kernel(self, shared: bool) -> Iterator[Kernel]:
        if shared:
            if not (self._shared and self._shared.is_alive()):
                self._shared = self._take_kernel()
            yield self._shared
            return
        kernel, has_completed = self._take_kernel(), False
        with _USER_NOTEBOOK_LOCK:
            try:
                yield kernel
                has_completed = True
            finally:
                # A notebook that ran to its end gets time to close its open files.
                kernel.stop(now=not has_completed)

    def _take_kernel(self) -> Kernel:
        kernel, self._spare = self._spare, None
        if kernel is None:
            with defer_signals():
                kernel = Kernel(self.temporary_directory, self._cancellation)
                self._cleanup.callback(kernel.stop)
                kernel.start()
        return kernel


def _make_environment(ipython_directory: Path) -> dict[str, str]:
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ, **_REPRODUCIBLE_ENVIRONMENT}
    environment["IPYTHONDIR"] = str(ipython_directory)
    for name in ("PYTHONSTARTUP", "PYTHONWARNINGS"):
        environment.pop(name, None)
    # The kernel starts in another directory, but must import the same vmperf.
    search_path = [path for path in environment.get("PYTHONPATH", "").split(os.pathsep) if path]
    if Path(__file__).parents[2] == Path.cwd():
        search_path.insert(0, ".")
    environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, search_path))
    return environment
