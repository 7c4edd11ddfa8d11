"""Write small studies and notebooks, and run `vmperf report` in a subprocess."""

import os
import subprocess
import sys

import nbformat
import yaml

from vmperf.report import provenance
from vmperf.report.index import build_index

# Seconds per run. Their geometric means are 20 and 40, so the guest's overhead is 100%.
HOST, GUEST = (16, 20, 25), (32, 40, 50)
PARAMETERS = 'study = "response-time"'


def write_notebook(path, *cells, parameters=PARAMETERS):
    """Cells that start with `md:` are Markdown. The parameters cell follows the opening prose."""
    nodes = [
        nbformat.v4.new_markdown_cell(cell[3:])
        if cell.startswith("md:")
        else nbformat.v4.new_code_cell(cell)
        for cell in cells
    ]
    if parameters is not None:
        tagged = nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]})
        nodes.insert(int(bool(cells) and cells[0].startswith("md:")), tagged)
    kernel = {"name": "conda-env-of-a-colleague", "display_name": "theirs", "language": "python"}
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=nodes, metadata={"kernelspec": kernel}), path)


def write_study(directory, *cells, levels=("guest",), guest=GUEST, **settings):
    """A study of one table. With cells, they are its one notebook, `mine.ipynb`."""
    directory.mkdir(parents=True, exist_ok=True)
    rows = [
        f'"{level}",{run},{seconds}'
        for level, values in [("host", HOST), *((level, guest) for level in levels)]
        for run, seconds in enumerate(values, 1)
    ]
    table = "\n".join(["platform,run,duration (s)", *rows, ""])
    (directory / "times.csv").write_text(table, encoding="utf-8")
    if cells:
        write_notebook(directory / "mine.ipynb", *cells)
    keys = {
        "title": f"The {directory.name} study",
        "files": ["times.csv"],
        "factor": "platform",
        "baseline": "host",
        "notebooks": ["mine.ipynb"] if cells else [],
    }
    (directory / "study.yml").write_text(yaml.safe_dump(keys | settings))
    return directory


def make_command(*arguments):
    return [sys.executable, "-m", "vmperf", "report", *map(str, arguments)]


def make_environment(**changes):
    return {k: v for k, v in os.environ.items() if k != "VMPERF_PROGRESS"} | changes


def run_report(*arguments, cwd=None, **changes):
    return subprocess.run(
        make_command(*arguments),
        cwd=cwd,
        env=make_environment(**changes),
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


def read_files(directory):
    files = sorted(path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}


def replace_text(path, old, new):
    content = path.read_bytes()
    assert old.encode() in content
    path.write_bytes(content.replace(old.encode(), new.encode(), 1))


def update_hashes(report):
    """Record the current files of `report`, as if another version of vmperf had written them."""
    record = provenance.read_record(report)
    files = {name: (report / name).read_bytes() for name in record["files"]}
    content = provenance.add_record(files, record)[provenance.FILE_NAME]
    (report / provenance.FILE_NAME).write_bytes(content)
    (report.parent / "index.html").write_bytes(build_index(report.parent))
