import csv
import html
import io
import re
import subprocess
import sys

import mistune
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from vmperf import InputError
from vmperf.formats.blocks import Answer, Heading, Image, Notes, Table, Text, Title
from vmperf.formats.markup import format_csv, write_blocks

TABLE = Table(
    "Changes",
    ["level", "change"],
    [["kvm_host", "-3.2% [-4.1, -2.0]"], ["仮想", "+1"]],
    [False, True],
    ["Few runs."],
)
LABELS = [
    *["<script>", "=1+1", "a|b", "{{x}}", "$x$", "../up", "仮想", "&lt;", "a\\|b", "*a*", "_a_"],
    *["[1, 2](x)", "[[a]]", "`a`", "~~~~", "# a", "1. a", "- a", "---", "> a", "''a''", "__TOC__"],
    *["http://example.org", "![a](b)", "a #", '"a"', "[1, 2]: a"],
]
to_html = mistune.create_markdown(escape=False, plugins=["table", "strikethrough", "math", "url"])


def make_blocks(label):
    table = Table(label, [label], [[label]], [False], [label])
    return [Title(label, label, label), Heading(label), Answer([label]), Text(label), table]


def assert_stays_text(label, format):
    output = write_blocks(make_blocks(label), format)
    page = BeautifulSoup(to_html(output) if format == "markdown" else output, "html.parser")
    elements = page.find_all(["h1", "h2", "p", "th", "td", "li"])
    assert [element.get_text() for element in elements] == [label] * 10
    assert not page.find(["script", "a", "em", "code", "img", "del", "span", "hr", "ol"])


@pytest.mark.parametrize("format", ["html", "markdown"])
@pytest.mark.parametrize("label", LABELS)
def test_labels_stay_text(label, format):
    assert_stays_text(label, format)


@given(st.text("ab1 .,-+*_`[]()<>&;#!~$=:/|", min_size=1).map(str.strip).filter(bool))
def test_any_punctuation_stays_text_in_markdown(label):
    assert_stays_text(label, "markdown")


@pytest.mark.parametrize("label", [*LABELS, "* a", ": a", "; a", "----", "a!!b", "ISBN 0123456789"])
def test_wikitext_has_no_markup_left_in_a_label(label):
    output = write_blocks([Text(label)], "mediawiki").strip()
    assert html.unescape(output) == label
    without_entities = re.sub(r"&#\d+;", "x", output)
    assert not re.search(r"[<>{}|&]|\[\[|~~|''|__|!!|://|ISBN |^[*#:;=]|^----", without_entities)


def test_text_table():
    assert write_blocks([TABLE], "text") == (
        "Changes\n"
        "level                 change\n"
        "kvm_host  -3.2% [-4.1, -2.0]\n"
        "仮想                      +1\n"
        "\n"
        "- Few runs.\n"
    )


def test_markdown_table():
    assert write_blocks([TABLE], "markdown") == (
        "Changes\n\n"
        "| level | change |\n"
        "| --- | ---: |\n"
        "| kvm_host | -3.2% [-4.1, -2.0] |\n"
        "| 仮想 | +1 |\n\n"
        "- Few runs.\n"
    )


def test_a_signed_number_cannot_start_a_wiki_row_or_caption():
    table = Table("", ["a", "b"], [["-3.2", "-3.2% [-4.1, -2.0]"], ["+1", "+1"]], [False, True])
    assert write_blocks([table], "mediawiki").splitlines() == [
        *['{| class="wikitable"', "|-", "! a", "! b", "|-", "| -3.2"],
        '| style="text-align:right; white-space:nowrap" | -3.2% [-4.1, -2.0]',
        *["|-", "| +1", '| style="text-align:right" | +1', "|}"],
    ]


@pytest.mark.parametrize(
    ("caption", "output"),
    [
        ("Means of runs.", "Means of runs."),
        ("left", "&#108;eft"),
        ("link=Main", "&#108;ink&#61;Main"),
        ("Within [1, 2]", "Within &#91;1, 2&#93;"),
    ],
)
def test_a_caption_is_no_option_of_a_wiki_image(caption, output):
    image = Image("a.png", "a.svg", "s-a.png", "Two bars", caption)
    expected = f"[[File:s-a.png|thumb|none|800px|alt=Two bars|{output}]]\n"
    assert write_blocks([image], "mediawiki") == expected


def test_notes_wrap_at_100_columns_and_keep_signs_with_their_numbers():
    lines = write_blocks([Notes(["qemu-kvm -3.2% " * 40, "仮" * 120])], "text").splitlines()
    assert 90 < max(len(line) + line.count("仮") for line in lines) <= 100
    assert sum(line.split().count("-3.2%") for line in lines) == 40
    assert "".join(lines).count("仮") == 120


@pytest.mark.parametrize("format", ["text", "markdown", "mediawiki", "html"])
def test_control_characters_are_escaped(format):
    output = write_blocks(make_blocks("a\x1b[2J\nb\u202e\udcff"), format)
    assert output.count("x1b") == 10
    assert output.replace("\n", "").isprintable()
    assert write_blocks([Notes([]), None, Text(""), Answer([])], format) == ""


def test_invalid_formats_and_tables_are_rejected():
    with pytest.raises(InputError, match="Did you mean 'mediawiki'"):
        write_blocks([], "mediwiki")
    with pytest.raises(ValueError, match="equally long"):
        Table("", ["a", "b"], [["1"]], [False, False])
    with pytest.raises(TypeError, match="Format numbers first"):
        Table("", ["a"], [[1.5]], [True])
    assert (
        write_blocks([Answer("One sentence."), Notes("One.")], "text")
        == "One sentence.\n\n- One.\n"
    )


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_csv_makes_formulas_inert_and_leaves_numbers(dtype):
    labels = pd.Series(["=1+1", "@a", "-a+1", " =a", "-3.5", 'a,"b"\r', None], dtype=dtype)
    frame = pd.DataFrame({"=name": labels, "value": -0.1 - 0.2})
    text = format_csv(frame)
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header == ["'=name", "value"]
    assert [row[0] for row in rows] == ["'=1+1", "'@a", "'-a+1", "' =a", "-3.5", 'a,"b"\r', ""]
    assert {row[1] for row in rows} == {"-0.30000000000000004"}
    assert "\r\n" not in text
    assert frame.iat[0, 0] == "=1+1"


def test_importing_needs_neither_pandas_nor_matplotlib():
    modules = {"pandas", "matplotlib", "IPython"}
    code = f"import sys, vmperf.formats.markup; print({modules} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
