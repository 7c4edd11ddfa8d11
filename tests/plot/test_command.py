import pytest
from PIL import Image

from tests.support import DATA

RECORDING = ["--where", "disk=ide", "--where", "vms=1", "--where", "run=1"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["dns", "changes", "--overhead", "--where", "querylog=on"], "query log: on"),
        (["dns", "runs", "--metric", "latency", "--unit", "s"], "latency (s)"),
        (["vapus", "changes", "--title", "<b> & $x$"], "&lt;b&gt; &amp; $x$"),
        (["vapus", "runs"], "Published data"),
        (["switch-dns", "scaling", "--x", "vcpus", "--relative", "--where", "logging=none"], "(%)"),
        ([DATA / "disk-model/ide/1vm/run01/host.sar", "cores"], "host.sar"),
        (["disk-model", "timeline", *RECORDING], "time of all CPUs"),
        (["disk-model", "cores", *RECORDING, "--font-size", "13"], "13px"),
    ],
)
def test_every_kind_is_written_as_svg(command, tmp_path, arguments, expected):
    assert command("figure", *arguments, "-o", tmp_path / "a.svg")[0] == 0
    assert expected in (tmp_path / "a.svg").read_text("utf-8")


def test_png_has_the_given_size(command, tmp_path):
    assert command("figure", "dns", "runs", "--size", "3.4x3", "-o", tmp_path / "a.PNG")[0] == 0
    with Image.open(tmp_path / "a.PNG") as image:
        assert image.size == (1020, 900)


def test_pdf_is_reproducible_and_has_no_type_3_font(command, tmp_path):
    assert command("figure", "dns", "runs", "-o", tmp_path / "a.pdf")[0] == 0
    content = (tmp_path / "a.pdf").read_bytes()
    assert content.startswith(b"%PDF") and b"/Type3" not in content and b"Date" not in content


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dns", "runs", "-o", "a.gif"], "must end in one of .svg, .png, .pdf"),
        (["dns", "runs", "--size", "wide"], "expected WIDTHxHEIGHT"),
        (["dns", "runs", "--x", "vms"], "--x does not apply to the figure 'runs'"),
        (["dns", "changes", "--unit", "ms"], "do not convert to 'ms'"),
        (["dns", "cores"], "no time-series recording"),
        (["disk-model", "cores"], " ".join(RECORDING)),
    ],
)
def test_invalid_usage_exits_2_and_writes_nothing(command, tmp_path, arguments, message):
    status, _, error = command("figure", "-o", tmp_path / "a.svg", *arguments)
    assert status == 2 and message in error and not list(tmp_path.iterdir())
