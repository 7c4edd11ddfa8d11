"""Small report directories, made without the report writer."""

import io

from PIL import Image

from vmperf.report.provenance import add_record


def make_png(color):
    buffer = io.BytesIO()
    Image.new("RGB", (40, 20), color).save(buffer, "PNG")
    return buffer.getvalue()


def write_files(directory, files, study="disks", notebooks=("overhead",)):
    """Write `files` with a provenance.json that lists them."""
    record = {"generator": "vmperf", "format": 1, "settings": {"title": study}, "inputs": {}}
    (directory / "figures").mkdir(parents=True, exist_ok=True)
    for name, content in add_record(
        files, record | {"study": study, "notebooks": notebooks}
    ).items():
        (directory / name).write_bytes(content)
    return directory


def write_report(parent, change="-2.95%", colors=("red", "blue"), study="disks"):
    """Write one page, with `change` in a table and a figure per color. Bytes replace a PNG."""
    files = {}
    lines = ["== Result ==", '{| class="wikitable"', f"| {change}", "|}"]
    for index, color in enumerate(colors):
        files[f"figures/overhead-plot{index}.png"] = (
            color if isinstance(color, bytes) else make_png(color)
        )
        lines.append(f"[[File:study-overhead-plot{index}.png|thumb|alt=Plot {index}]]")
    files["overhead.wiki"] = "\n".join([*lines, ""]).encode()
    return write_files(parent / "report", files, study)
