"""The comments that mark which part of a wiki page belongs to a study.

They persist on users' wikis, so every later release must read format 1.
"""

import re
import unicodedata
from urllib.parse import quote

from vmperf.errors import InputError

FORMAT_VERSION = "1"
EDITOR_NOTICE = (
    "<!-- vmperf publish replaces everything up to its end marker. Write outside it. -->"
)

_MARKER = re.compile(
    r"<!--\s*vmperf-(?P<edge>begin|end)\s+v(?P<format>\d+)\s+study=(?P<study>[\w.%-]+)\s+-->"
)
_MARKER_FRAGMENT = r"<!--\s*vmperf\W?(?:begin|end)\b|vmperf-(?:begin|end)\s+v\d|\bv\d+\s+study="
_TOKEN = re.compile(
    # A page may show a marker as an example; inside these tags it is not a comment.
    r"(?P<quoted><(?P<tag>nowiki|pre|syntaxhighlight|source)\b[^<>]*(?<!/)>.*?</(?P=tag)\s*>)"
    r"|<!--.*?(?:-->|\Z)"
    r"|vmperf-(?:begin|end)\s+v\d+\s+study=\S+\s+-->",  # a marker that lost its opening
    re.DOTALL | re.IGNORECASE,
)


def replace_section(text: str, study: str, body: str, title: str) -> str:
    """Return `text` with `body` between the study's markers, which are appended if absent."""
    key = quote(unicodedata.normalize("NFC", study), safe="").replace("~", "%7E")
    # The wiki stores composed characters; anything else would never compare as unchanged.
    section = "\n".join(
        [
            f"<!-- vmperf-begin v{FORMAT_VERSION} study={key} -->",
            EDITOR_NOTICE,
            unicodedata.normalize("NFC", body.strip()),
            f"<!-- vmperf-end v{FORMAT_VERSION} study={key} -->",
        ]
    )
    if span := _find_sections(text, f"The page '{title}'").get(key):
        before, after = text[: span.start], text[span.stop :]
    else:
        before, after = f"{text}\n\n" if text else "", ""
    result = before + section + after
    try:
        found = _find_sections(result, title).get(key)
    except InputError:
        found = None
    if found != range(len(before), len(before) + len(section)):
        raise InputError(
            f"The markers could not be found again on '{title}'. Look in the page and in the "
            "report's .wiki files for an unclosed <!--, <nowiki> or <pre>, or a copied marker."
        )
    return result


def _find_sections(text: str, location: str) -> dict[str, range]:
    """Return the character range of each study's section, markers included."""

    def make_error(marker: re.Match[str], problem: str) -> InputError:
        line = text.count("\n", 0, marker.start()) + 1
        return InputError(
            f"{location}, line {line}: {problem}. Restore the markers from the page's history, "
            "or delete both and the text between them."
        )

    sections: dict[str, range] = {}
    begin = None
    for token in _TOKEN.finditer(text):
        if token["quoted"] or not re.search(_MARKER_FRAGMENT, token[0], re.IGNORECASE):
            continue
        marker = _MARKER.fullmatch(text, *token.span())
        if not marker:
            raise make_error(token, "a vmperf marker is damaged")
        study = marker["study"]
        if marker["format"] != FORMAT_VERSION:
            raise InputError(
                f"{location} has a marker of format {marker['format']}, and this vmperf knows only "
                f"format {FORMAT_VERSION}. Upgrade vmperf."
            )
        if begin:
            if (marker["edge"], study) != ("end", begin["study"]):
                break
            sections[study] = range(begin.start(), marker.end())
            begin = None
        elif marker["edge"] == "end":
            raise make_error(marker, f"the end marker of '{study}' has no begin marker")
        elif study in sections:
            raise make_error(marker, f"'{study}' is marked a second time")
        else:
            begin = marker
    if begin:
        raise make_error(begin, f"the next marker is not the end marker of '{begin['study']}'")
    return sections
