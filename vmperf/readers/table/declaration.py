"""The `table` key of a study: validate it, match its names to a header, and print one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from vmperf.core import units
from vmperf.errors import InputError, format_suggestion
from vmperf.readers.table import cells

LEVEL_LABEL = "setup"


@dataclass(frozen=True)
class Declaration:
    """The validated `table` key. `metrics` maps a column to its unit, which may be empty.

    With `level_columns`, the one entry of `metrics` names the metric in those columns.
    """

    metrics: dict[str, str] = field(default_factory=dict)
    labels: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    level_columns: tuple[str, ...] = ()
    header_row: int | None = None
    sheet: tuple[str, ...] = ()

    @property
    def value_columns(self) -> tuple[str, ...]:
        return self.level_columns or tuple(self.metrics)


def parse_declaration(table: Mapping[str, Any]) -> Declaration:
    """Validate the `table` key, whose values are text from a study file or Python objects."""
    keys = [each.name for each in fields(Declaration)]
    for key in table.keys() - keys:
        raise InputError(f"table: unknown key '{key}'. {format_suggestion(key, keys)}")
    declaration = Declaration(
        metrics=_parse_metrics(table.get("metrics")),
        labels=_parse_names("labels", table.get("labels")),
        ignore=_parse_names("ignore", table.get("ignore")),
        level_columns=_parse_names("level_columns", table.get("level_columns")),
        header_row=_parse_header_row(table.get("header_row")),
        sheet=_parse_names("sheet", table.get("sheet")),
    )
    if declaration.level_columns and len(declaration.metrics) > 1:
        raise InputError(
            "table: with 'level_columns', 'metrics' takes one entry: the name and unit of the "
            "metric in those columns, as in {duration: s}."
        )
    names = [*declaration.value_columns, *declaration.labels, *declaration.ignore]
    headings = list(map(cells.parse_heading, names))
    for name, heading in zip(names, headings, strict=True):
        if headings.count(heading) > 1:
            raise InputError(f"table: the column '{name}' is listed twice. List it under one key.")
    return declaration


def match_columns(name: str, header: list[Any]) -> list[int]:
    """Return the indexes of the columns called `name`, in any case, with or without the unit."""
    expected = cells.parse_heading(name)
    headings = [
        cells.parse_heading(f"column_{number}" if cell == "" else cell)
        for number, cell in enumerate(header, 1)
    ]
    exact = [index for index, heading in enumerate(headings) if heading == expected]
    return exact or [index for index, (bare, _) in enumerate(headings) if (bare, None) == expected]


def format_declaration(table: Mapping[str, Any]) -> str:
    """Return a `table:` block for a study file, on lines of its own."""
    import yaml  # slow to import, and only errors need it

    block = {"table": {key: value for key, value in table.items() if value not in ([], {}, None)}}
    text = yaml.safe_dump(block, default_flow_style=False, sort_keys=False, allow_unicode=True)
    return f"\n\n{text}"


def _parse_names(key: str, value: Any) -> tuple[str, ...]:
    if value is None or (isinstance(value, str) and not value):
        return ()
    is_scalar = isinstance(value, str) or not hasattr(value, "__iter__")
    names = [value] if is_scalar else list(value)
    if isinstance(value, Mapping) or not all(map(_is_name, names)):
        raise InputError(f"table: '{key}' must be a name or a list of names, not {value!r}.")
    return tuple(str(name).strip() for name in names)


def _is_name(value: Any) -> bool:
    return isinstance(value, str | int | float) and bool(str(value).strip())


def _parse_metrics(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        return dict.fromkeys(_parse_names("metrics", value), "")
    for name, unit in value.items():
        if not isinstance(unit, str | None):
            raise InputError(
                f"table: 'metrics' maps a column to its unit, as in {{duration: s}}, but "
                f"'{name}' has {unit!r}."
            )
    names = _parse_names("metrics", list(value))
    return dict(zip(names, (units.normalize_unit(x or "") for x in value.values()), strict=True))


def _parse_header_row(value: Any) -> int | None:
    if value is None or value == "":
        return None
    if not (str(value).isascii() and str(value).isdigit()):
        raise InputError(
            f"table: 'header_row' must be a row number from 1, or 0 for no header, not {value!r}."
        )
    return int(value)
