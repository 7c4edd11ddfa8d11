"""Copy a bundled study and its notebooks, to edit."""

import json
import re
from pathlib import Path

from vmperf.config import bundled
from vmperf.config.settings import load_settings
from vmperf.errors import InputError, format_list, format_suggestion


def copy_example(name: str, directory: Path) -> str:
    """Copy the bundled study `name` into `directory`, and return the text to show to the user."""
    studies = bundled.list_studies()
    if name not in studies:
        raise InputError(f"There is no bundled study '{name}'. {format_suggestion(name, studies)}")
    source = studies[name]
    files = {p.relative_to(source): p.read_bytes() for p in source.rglob("*") if p.is_file()}
    notebooks = {f"{each}.ipynb": each for each in load_settings(source).notebooks}
    files |= {Path(file): _make_notebook_copy(each) for file, each in notebooks.items()}
    files[Path("study.yml")] = re.sub(
        rb"(?m)^notebooks:.*$",
        f"notebooks: [{', '.join(notebooks)}]".encode(),
        files[Path("study.yml")],
    )
    if existing := sorted(str(path) for path in files if (directory / path).exists()):
        raise InputError(
            f"{directory} already has {format_list(existing, 3)}. Choose another directory."
        )
    for path, content in files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        with open(directory / path, "xb") as file:
            file.write(content)
    return f"Copied {name} to {directory}. Edit it, then run: vmperf report {directory}"


def _make_notebook_copy(name: str) -> bytes:
    """Return a notebook that reads its own directory, without the outputs of another study."""
    notebook = json.loads(bundled.list_notebooks()[name].read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
        if "parameters" in cell["metadata"].get("tags", ()):
            cell["source"] = [re.sub(r'^study = ".*?"', 'study = "."', x) for x in cell["source"]]
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()
