"""The Python code and the study.yml lines that reproduce a view."""

import keyword
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from vmperf.config import bundled
from vmperf.config.settings import Settings, find_study_file, load_settings
from vmperf.errors import InputError
from vmperf.explorer.selection import Filters, Overrides
from vmperf.study.model import Study


def load_stored_settings(study: Study) -> Settings | None:
    """Return the settings in the study file, or None if no study file can produce `study`."""
    # `Study.where` has no key in a study file, and a derived study has no input files.
    if study.settings.path and study.inputs and not study.schema.selection:
        with suppress(InputError):
            return load_settings(study.settings.path)
    return None


def format_python(
    study: Study, stored: Settings | None, overrides: Overrides, filters: Filters
) -> str:
    """Return code that leaves the view's study in `view` and its comparison rows in `rows`."""
    lines = ["import vmperf", ""]
    if stored:
        arguments = _format_arguments(_diff_settings(study.settings, stored), _locate_study(stored))
        lines.append(f"view = vmperf.load({arguments})")
    else:
        lines.append("view = study  # the Study that was passed to explore_study")
    lines.append(f"view = view.with_settings({_format_arguments(overrides.settings)})")
    for each in overrides.exclusions:
        # Label names are case-insensitive, which avoids a collision with a parameter's name.
        labels = {x.upper() if x in ("self", "reason") else x: y for x, y in each.labels.items()}
        lines.append(f"view = view.exclude_runs({_format_arguments(labels, each.reason)})")
    lines.append("rows = view.compare()")
    for name, values in filters.items():
        predicate = f"isin({values!r})" if values else "isna()"
        lines.append(f"rows = rows[rows[{name!r}].{predicate}]")
    return "\n".join([*lines, "print(vmperf.render(rows))", ""])


def format_yaml(view: Study, stored: Settings | None) -> str:
    """Return the keys to set in the study file, so that its comparison has the view's rows."""
    if stored is None:
        return "# No study file gives this study: it was filtered, derived or built in Python.\n"
    if not (changes := _diff_settings(view.settings, stored)):
        return "# The study file already gives these numbers.\n"
    lines = ["# Add these keys to the study file, or replace them there.\n"]
    for key, value in changes.items():
        # None puts the innermost collections on one line, which must never be the top level.
        style = None if isinstance(value, list | dict) else False
        lines.append(
            yaml.safe_dump(
                {key: value}, sort_keys=False, allow_unicode=True, default_flow_style=style
            )
        )
    return "".join(lines)


def _diff_settings(settings: Settings, stored: Settings) -> dict[str, Any]:
    stored_values = stored.to_dict()
    changes = {key: x for key, x in settings.to_dict().items() if x != stored_values[key]}
    # Overriding `factor` resets `baseline`.
    return changes | ({"baseline": settings.baseline} if "factor" in changes else {})


def _locate_study(settings: Settings) -> str:
    """Return a bundled study's name, or else the absolute path of the study file."""
    name = settings.name
    is_bundled = name in bundled.list_studies() and find_study_file(name) == settings.path
    return name if is_bundled else str(settings.resolved_path)


def _format_arguments(keywords: Mapping[str, Any], *positional: str) -> str:
    arguments = list(map(repr, positional))
    for name, value in keywords.items():
        is_identifier = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
        is_valid = is_identifier and not keyword.iskeyword(name)
        arguments.append(f"{name}={value!r}" if is_valid else f"**{ {name: value}!r}")
    return ", ".join(arguments)
