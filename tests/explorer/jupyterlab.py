"""A JupyterLab server on the loopback interface, whose kernel is this test environment."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

from tests.builders import write_files
from tests.support import ROOT, skip_or_fail

PYTHON = ROOT / ".venv" / "jupyterlab" / "bin" / "python"
TIMEOUT_SECONDS = 90
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


@contextmanager
def run_server(directory):
    """Serve `directory`, and yield a URL template with a field for a notebook's name."""
    if not PYTHON.exists():
        skip_or_fail("JupyterLab is not installed: run `make .venv/has-jupyterlab`")
    state, token = directory / ".jupyter", secrets.token_hex()
    kernel = {
        "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": "Python 3",
        "language": "python",
        "env": {"PYTHONPATH": str(ROOT)},
    }
    files = {
        f"lab/user-settings/@jupyterlab/{name}.jupyterlab-settings": json.dumps(values)
        for name, values in _SETTINGS.items()
    }
    write_files(state, files | {"kernels/python3/kernel.json": json.dumps(kernel)})
    variables = ["JUPYTER_PATH", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"]
    environment = os.environ | dict.fromkeys([*variables, "IPYTHONDIR"], str(state))
    command = [PYTHON, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--port=0", "--LabApp.extension_manager=readonly"]
    with open(state / "server.log", "w") as log:
        server = subprocess.Popen(
            command,
            cwd=directory,
            env=environment | {"JUPYTER_TOKEN": token},
            stdout=log,
            stderr=log,
        )
    try:
        port = _wait_for_port(server, state)
        yield f"http://127.0.0.1:{port}/lab/tree/{{}}?reset&token={token}"
    finally:
        server.terminate()  # it shuts down its kernels
        server.wait(TIMEOUT_SECONDS)


def _wait_for_port(server, state):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if "is running at" in (state / "server.log").read_text():
            return json.loads((state / f"jpserver-{server.pid}.json").read_text())["port"]
        time.sleep(0.1)
    raise AssertionError(f"JupyterLab did not start:\n{(state / 'server.log').read_text()}")


def run_notebook(page, url):
    """Open a notebook, run all of its cells from the menu, and return the explorer's locator."""
    page.set_default_timeout(1000 * TIMEOUT_SECONDS)
    page.goto(url)
    page.get_by_text("Python 3 | Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    explorer = page.locator(".vmperf-explorer").first
    explorer.locator(".vmperf-selectable input").first.wait_for()
    return explorer
