"""A study's settings, from study.yml or from keywords, checked in one place."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vmperf.config import bundled, parsers
from vmperf.core.schema import ORIGIN_NOTICES
from vmperf.errors import InputError, format_suggestion
from vmperf.readers.source import ReadOptions


@dataclass(frozen=True)
class Settings:
    """The keys of study.yml, and the path of that file when there is one."""

    path: Path | None = None
    title: str = ""
    origin: str = "measured"
    files: tuple[str, ...] = ()
    factor: str | None = None
    baseline: str | None = None
    members: str | None = None
    notebooks: tuple[str, ...] = ("overhead", "significance")
    by: tuple[str, ...] = ()
    describe: tuple[str, ...] = ()
    order: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    metrics: tuple[str, ...] = ()
    margin: float = 5.0
    confidence: float = 0.95
    paired: bool = False
    simultaneous: bool = False
    trim: float | tuple[float, ...] | str = 0.0
    better: Mapping[str, str] = field(default_factory=dict)
    dayfirst: bool | None = None
    machines: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    exclude: tuple[Mapping[str, Any], ...] = ()
    correction: str = "holm"
    description: str = ""
    titles: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    table: Mapping[str, Any] = field(default_factory=dict)
    extract: tuple[Mapping[str, Any], ...] = ()
    history: str | None = None

    @property
    def read_options(self) -> ReadOptions:
        label_names = tuple(filter(None, (self.factor, self.history, *self.describe)))
        return ReadOptions(
            None, self.dayfirst, self.encoding, self.table, self.extract, label_names, self.history
        )

    @property
    def directory(self) -> Path:
        return self.path.parent if self.path else Path()

    @property
    def resolved_path(self) -> Path:
        """The study's identity. Directories whose study files link to one file stay distinct."""
        return self.directory.resolve() / Path(self.path or "").name

    @property
    def name(self) -> str:
        """The directory's name, or the file's when a directory holds several studies."""
        if self.path and self.path.stem != "study":
            return self.path.stem
        return Path(os.path.abspath(self.directory)).name

    @property
    def origin_notice(self) -> str:
        return ORIGIN_NOTICES[self.origin]

    def to_dict(self) -> dict[str, Any]:
        return {key: _to_builtin(getattr(self, key)) for key in _PARSERS}

    def override(self, given: Mapping[str, Any]) -> "Settings":
        """A copy with these keys changed. None leaves a key as it is."""
        changes = {}
        for given_key, value in given.items():
            key = str(given_key).strip().lower()
            if key not in _PARSERS:
                raise InputError(
                    f"Unknown key '{given_key}'. {format_suggestion(given_key, _PARSERS)}"
                )
            if value is None:
                continue
            try:
                changes[key] = _PARSERS[key](value)
            except ValueError as error:
                raise InputError(f"'{key}' {error}") from None
        if self.factor and changes.get("factor", self.factor).lower() != self.factor.lower():
            changes.setdefault("baseline", None)
        return replace(self, **changes)


def find_study_file(given: str | os.PathLike[str]) -> Path | None:
    """The study file that a path or a bundled study's name stands for, if there is one."""
    path = Path(given).expanduser()
    if path.is_file():
        return path if path.suffix.lower() in (".yml", ".yaml") else None
    for name in ("study.yml", "study.yaml"):
        if (path / name).is_file():
            return path / name
    # A directory of the user's must never be mistaken for the bundled study of the same name.
    directory = None if path.exists() else bundled.list_studies().get(os.fspath(given))
    return directory / "study.yml" if directory else None


def load_settings(given: str | os.PathLike[str]) -> Settings:
    path = find_study_file(given)
    if path is None:
        raise _make_missing_study_error(Path(given).expanduser())
    from vmperf.config.study_file import read_keys

    try:
        keys = read_keys(path)
        settings = Settings(path).override(keys)
        if settings.history:
            settings = Settings(path, notebooks=("history",)).override(keys)
        if not settings.files:
            raise InputError("'files' is missing. List the patterns of the result files.")
        if not settings.factor and not settings.history and settings.notebooks != ("activity",):
            raise InputError("'factor' is missing. Name the label whose values are compared.")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return replace(settings, title=settings.title or settings.name)


def _make_missing_study_error(path: Path) -> InputError:
    if path.is_dir():
        return InputError(f"{path}: no study.yml in it. `vmperf init {path}` proposes one.")
    if path.exists():
        return InputError(f"{path}: not a study. Give a study.yml or its directory.")
    suggestion = format_suggestion(path, bundled.list_studies())
    return InputError(f"{path}: no such file, directory or bundled study. {suggestion}")


def _to_builtin(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _to_builtin(each) for key, each in value.items()}
    return [_to_builtin(each) for each in value] if isinstance(value, tuple | list) else value


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "title": parsers.parse_text,
    "origin": parsers.make_choice_parser(*ORIGIN_NOTICES),
    "files": parsers.parse_texts,
    "factor": parsers.parse_text,
    "baseline": parsers.parse_text,
    "members": parsers.parse_text,
    "notebooks": parsers.parse_names,
    "by": parsers.parse_names,
    "describe": parsers.parse_names,
    "order": parsers.make_mapping_parser(parsers.parse_names),
    "metrics": parsers.parse_names,
    "margin": parsers.make_number_parser(
        "%", lambda x: 0 < x < 100, "a percentage above 0 and under 100"
    ),
    "confidence": parsers.parse_confidence,
    "paired": parsers.parse_flag,
    "simultaneous": parsers.parse_flag,
    "trim": parsers.parse_trim,
    "better": parsers.make_mapping_parser(parsers.make_choice_parser("higher", "lower", "none")),
    "dayfirst": parsers.parse_flag,
    "machines": parsers.make_mapping_parser(parsers.parse_text),
    "parameters": parsers.parse_raw_mapping,
    "exclude": parsers.make_list_parser(parsers.parse_exclusion),
    "correction": parsers.make_choice_parser("holm", "fdr"),
    "description": parsers.parse_text,
    "titles": parsers.make_mapping_parser(parsers.parse_text),
    "encoding": parsers.parse_text,
    "table": parsers.parse_raw_mapping,
    "extract": parsers.make_list_parser(parsers.parse_raw_mapping),
    "history": parsers.parse_text,
}
