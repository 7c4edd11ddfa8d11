import pytest
from hypothesis import given
from hypothesis import strategies as st

from vmperf import InputError
from vmperf.publishers.mediawiki.markers import replace_section

# Spelt out, because pages that were published with these must work for good.
BEGIN = "<!-- vmperf-begin v1 study=disks -->"
EDITOR_NOTICE = (
    "<!-- vmperf publish replaces everything up to its end marker. Write outside it. -->"
)
END = "<!-- vmperf-end v1 study=disks -->"
OTHER_BEGIN, OTHER_END = (item.replace("disks", "disks-2") for item in (BEGIN, END))
NEW = f"{BEGIN}\n{EDITOR_NOTICE}\nnew\n{END}"


def update_page(text, body="new"):
    return replace_section(text, "disks", body, "Results")


@pytest.mark.parametrize(
    "text",
    [
        "Our lab.",
        f"{OTHER_BEGIN}\ntheirs\n{OTHER_END}",
        f"Markers look like <nowiki>{BEGIN} and {END}</nowiki>.",
        f"<pre class=x>\n{BEGIN}\n</pre>",
        "<!-- vmperf goes below --> Made with vmperf.",
    ],
)
def test_page_without_the_studys_markers_is_appended_to(text):
    assert update_page(text) == f"{text}\n\n{NEW}"


def test_empty_page_gets_only_the_section():
    assert update_page("") == NEW


@pytest.mark.parametrize("before", ["", "Intro ", "<nowiki/>", "<!-- <nowiki> -->\n"])
def test_only_the_text_between_the_markers_changes(before):
    after = f" <nowiki>x</nowiki>\n\n{OTHER_BEGIN}theirs{OTHER_END}"
    assert update_page(f"{before}{BEGIN}old{END}{after}") == before + NEW + after


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([BEGIN, "x"], "line 1: the next marker is not the end marker of 'disks'"),
        (["x", END], "line 2: the end marker of 'disks' has no begin marker"),
        ([END, BEGIN], "line 1: the end marker"),
        ([BEGIN, BEGIN, END], "line 1: the next marker is not"),
        ([BEGIN, END, END], "line 3: the end marker"),
        ([BEGIN, END, BEGIN, END], "line 3: 'disks' is marked a second time"),
        ([BEGIN, OTHER_BEGIN, OTHER_END, END], "line 1: the next marker is not"),
        ([OTHER_BEGIN, BEGIN, END, OTHER_END], "not the end marker of 'disks-2'"),
        ([BEGIN[:-1], "x", END], "line 1: a vmperf marker is damaged"),
        ([BEGIN[1:], "x", END[1:]], "line 1: a vmperf marker is damaged"),
        ([BEGIN, "x", "<!-- vmperf-end -->"], "line 3: a vmperf marker is damaged"),
        ([BEGIN.upper(), END.upper()], "line 1: a vmperf marker is damaged"),
        (["<!-- hidden", BEGIN, END], "line 1: a vmperf marker is damaged"),
        ([BEGIN.replace("v1", "v2"), END.replace("v1", "v2")], "format 2.*Upgrade vmperf"),
        (["<!-- never closed"], "unclosed <!--"),
    ],
)
def test_invalid_markers_raise(lines, message):
    with pytest.raises(InputError, match=message):
        update_page("\n".join(lines))


@pytest.mark.parametrize("body", [END, "<!-- open", f"{END}\n{OTHER_BEGIN}"])
def test_report_that_would_corrupt_the_markers_is_rejected(body):
    with pytest.raises(InputError, match="could not be found again"):
        update_page("", body)


def test_study_name_cannot_end_the_comment_or_sign_it():
    first_line = replace_section("", "a --> ~~~~ é", "x", "Results").splitlines()[0]
    assert first_line == "<!-- vmperf-begin v1 study=a%20--%3E%20%7E%7E%7E%7E%20%C3%A9 -->"


@given(st.text(min_size=1))
def test_markers_round_trip_for_any_study_name(study):
    page = replace_section("Intro", study, "old numbers", "Results") + " Outro"
    expected = page.replace("old numbers", "new numbers")
    assert replace_section(page, study, "new numbers", "Results") == expected
