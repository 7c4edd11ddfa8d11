"""The kernel's entry point: IPython's kernel, with a faster start and no loss of output."""

import gc
import sys

# Imports allocate many objects and little garbage, so collecting less often saves time.
gc.set_threshold(50_000)
# No debugger can attach to a report, and importing one is slow.
sys.modules["debugpy"] = None  # type: ignore[assignment]

import zmq  # noqa: E402
from ipykernel.iostream import OutStream  # noqa: E402
from ipykernel.kernelapp import IPKernelApp  # noqa: E402


class _OutputStream(OutStream):
    """Also forwards what subprocesses and C libraries write to file descriptor 1.

    ipykernel's own capture runs in a thread, and loses what arrives after the cell has ended.
    """

    def write(self, string: str) -> int | None:  # type: ignore[override]
        self._forward_captured_output()
        return super().write(string)

    def flush(self) -> None:
        self._forward_captured_output()
        super().flush()

    def fileno(self) -> int:
        return 1 if self.name == "stdout" else 2

    def _forward_captured_output(self) -> None:
        if self.name == "stdout" and (content := _captured_stdout.read()):
            super().write(content.decode(errors="replace"))


class KernelApplication(IPKernelApp):
    def init_iopub(self, context: zmq.Context) -> None:
        # At its high-water mark, 1,000 unread messages by default, the socket discards output.
        context.setsockopt(zmq.SNDHWM, 0)
        super().init_iopub(context)


if __name__ == "__main__":
    # The first argument is the file to which the parent process has redirected descriptor 1.
    with open(sys.argv[1], "rb", buffering=0) as _captured_stdout:
        KernelApplication.launch_instance(
            sys.argv[2:], capture_fd_output=False, outstream_class="__main__._OutputStream"
        )
