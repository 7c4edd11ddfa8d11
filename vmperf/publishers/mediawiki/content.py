"""Read the wikitext and the figures of a study's report directory."""

import hashlib
import html
import json
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from vmperf.errors import InputError, format_list
from vmperf.report import provenance

_EMBEDDED = re.compile(r"(?<=\[\[File:)[^|\]\n]+")
_HINT = "Run vmperf report again."


@dataclass(frozen=True)
class Figure:
    name: str  # on the wiki
    png: bytes

    @property
    def title(self) -> str:
        return f"File:{self.name}"


@dataclass(frozen=True)
class Report:
    study: str
    text: str  # embeds each image by the name of its file
    images: dict[str, bytes]

    def render_for_page(self, title: str) -> tuple[str, list[Figure]]:
        """Return the text and the figures, under names that no other page or study has."""
        figures = {
            file: Figure(_make_wiki_name(title, self.study, file), png)
            for file, png in self.images.items()
        }
        text = _EMBEDDED.sub(lambda match: figures[match[0]].name, self.text)
        return text, list(figures.values())


def read_report(directory: Path) -> Report:
    """Return the report in `directory`. Raises InputError unless all its files are as recorded."""
    record = _read_record(directory)
    files, integrity_errors = provenance.read_outputs(directory, record)
    if integrity_errors:
        raise InputError(
            f"{directory} is incomplete or was modified ({'; '.join(integrity_errors)}). {_HINT}"
        )
    images = {
        name.removeprefix("figures/"): content
        for name, content in files.items()
        if name.startswith("figures/") and name.endswith(".png")
    }
    try:
        text = "\n\n".join(
            _resolve_images(files[f"{stem}.wiki"].decode("utf-8-sig"), stem, images)
            for stem in record["notebooks"]
        )
    except (KeyError, ValueError) as error:
        raise InputError(f"{directory} has an invalid .wiki file: {error}. {_HINT}") from None
    return Report(record["study"], text, {name: images[name] for name in _EMBEDDED.findall(text)})


def _read_record(directory: Path) -> provenance.Record:
    path = directory / provenance.FILE_NAME
    if not path.is_file():
        studies = sorted(file.parent for file in directory.glob(f"*/{provenance.FILE_NAME}"))
        hint = (
            f"one of {format_list(studies)}" if studies else "DIR/STUDY from vmperf report -o DIR"
        )
        problem = "is not the report of one study" if directory.exists() else "does not exist"
        raise InputError(f"{directory} {problem}. Give {hint}.")
    record = provenance.read_record(directory)
    if not (record and record["study"] and record["notebooks"]):
        raise InputError(f"{path} does not name a study and its notebooks. {_HINT}")
    return record


def _resolve_images(wikitext: str, stem: str, file_names: Collection[str]) -> str:
    """Return `wikitext` with each embedded STUDY-FILE name replaced by the name of its file."""

    def find_file(reference: re.Match[str]) -> str:
        name = html.unescape(reference[0]).strip()
        if matches := [file for file in file_names if name.endswith(f"-{file}")]:
            return max(matches, key=lambda file: (file.startswith(f"{stem}-"), len(file)))
        raise ValueError(f"{stem}.wiki embeds {name}, which is not among the report's figures")

    return _EMBEDDED.sub(find_file, wikitext.replace("\r\n", "\n").strip())


def _make_wiki_name(title: str, study: str, file: str) -> str:
    """Return the file name on the wiki. Authors embed it by hand, so it must never change.

    The readable part has only characters that no wiki normalizes. The digest makes it unique.
    """
    identity = [unicodedata.normalize("NFC", part) for part in (title, study, file)]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]
    words = re.findall("[A-Za-z0-9]+", f"Vmperf {identity[1]} {Path(identity[2]).stem}")
    return f"{'-'.join(words)[:120]}-{digest}.png"
