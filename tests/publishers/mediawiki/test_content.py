import re

import pytest

from tests.publishers.mediawiki.builders import make_png, write_files, write_report
from vmperf import InputError
from vmperf.publishers.mediawiki.content import read_report


def get_wiki_names(tmp_path, title, study):
    _, figures = read_report(write_report(tmp_path, study=study)).render_for_page(title)
    return [figure.name for figure in figures]


def test_wiki_file_names_are_stable(tmp_path):
    # printf '["Results", "disks", "overhead-plot0.png"]' | sha256sum
    assert (
        get_wiki_names(tmp_path, "Results", "disks")[0]
        == "Vmperf-disks-overhead-plot0-4d368a304ee2.png"
    )


def test_wiki_file_names_are_unique_after_normalization(tmp_path):
    parts = ["a", "A", "a/b", "a:b", "a-b", "a-b-a", "b", "磁盘", "网络", "x" * 300, "x" * 301]
    all_names = [
        name
        for title in parts
        for study in parts
        for name in get_wiki_names(tmp_path, title, study)
    ]
    assert len({name.lower() for name in all_names}) == 2 * len(parts) ** 2
    assert all(re.fullmatch(r"[A-Z][A-Za-z0-9-]{,200}\.png", name) for name in all_names)


@pytest.mark.parametrize("study", ["s", "z", "s-z"])
def test_pages_come_in_order_and_each_reference_finds_its_own_file(tmp_path, study):
    files = {}
    for notebook, color in ("z-a", "green"), ("a", "white"):
        files[f"{notebook}.wiki"] = f"{color} [[File:{study}-{notebook}-runs.png|x]]".encode()
        files[f"figures/{notebook}-runs.png"] = make_png(color)
    directory = write_files(tmp_path, files, study, ["z-a", "a"])
    text, (first, second) = read_report(directory).render_for_page("Results")
    assert text == f"green [[File:{first.name}|x]]\n\nwhite [[File:{second.name}|x]]"
    assert (first.png, second.png) == (make_png("green"), make_png("white"))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("provenance.json", None, "is not the report of one study"),
        ("provenance.json", b"{", "does not name a study"),
        ("provenance.json", b"[]", "does not name a study"),
        ("overhead.wiki", None, "missing from the report: overhead.wiki"),
        ("overhead.wiki", b"\xff", "SHA-256 differs from provenance.json: overhead.wiki"),
        ("figures/overhead-plot1.png", None, "missing from the report: figures/overhead-plot1.png"),
    ],
)
def test_corrupt_report_raises(tmp_path, file, content, message):
    directory = write_report(tmp_path)
    (directory / file).unlink()
    if content:
        (directory / file).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_report(directory)


@pytest.mark.parametrize(
    ("notebooks", "wikitext", "message"),
    [
        ([], b"", "does not name a study"),
        ("overhead", b"", "does not name a study"),
        (["../up"], b"", "invalid .wiki file: '../up.wiki'"),
        (["overhead"], b"\xff", "invalid .wiki file: 'utf-8' codec"),
        (["overhead"], b"[[File:s-x.png]]", "embeds s-x.png, which is not among"),
    ],
)
def test_inconsistent_report_raises(tmp_path, notebooks, wikitext, message):
    with pytest.raises(InputError, match=message):
        read_report(write_files(tmp_path, {"overhead.wiki": wikitext}, notebooks=notebooks))


def test_output_directory_suggests_its_studies(tmp_path):
    directory = write_report(tmp_path)
    with pytest.raises(InputError, match=re.escape(f"Give one of {directory}.")):
        read_report(tmp_path)


def test_missing_directory_raises(tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        read_report(tmp_path / "nowhere")
