"""Apply the `exclude` setting to results and to diagnostics."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from vmperf.config.settings import Settings
from vmperf.core.diagnostics import EXCLUDED_RUN, MISSING_MEMBER, Diagnostic
from vmperf.core.grouping import get_group_ids
from vmperf.core.labels import format_labels, normalize_label, resolve_name
from vmperf.core.matching import Selection, get_distinct_labels, is_selected, select_rows
from vmperf.errors import InputError
from vmperf.runs.checks import select_validity_evidence
from vmperf.runs.layout import Layout
from vmperf.runs.numbering import parse_run_number

_RESULT_IDENTITY = ("source", "tool", "repeat", "metric")


class Exclusions:
    """The entries of `exclude`, and what they have matched so far."""

    def __init__(
        self,
        settings: Settings,
        layout: Layout,
        rows: pd.DataFrame,
        diagnostics: Sequence[Diagnostic],
    ) -> None:
        self._layout = layout
        self._reasons = [entry["reason"] for entry in settings.exclude]
        self._matched: set[int] = set()
        self._dropped: list[pd.DataFrame] = []
        self._emptied_sources: set[str] = set()
        known = [name for name in rows.columns if not name.startswith("@")]
        known += [name for each in diagnostics for name in each.labels]
        names = {name: name for name in (*known, "run", "line")}
        names.setdefault("level", layout.factor)
        self._selections: list[Selection] = [
            {names[resolve_name(name, names, "label")]: x for name, x in entry["where"].items()}
            for entry in settings.exclude
        ]

    def drop_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        is_excluded = np.zeros(len(rows), bool)
        for index, selection in enumerate(self._selections):
            mask = select_rows(rows, selection)
            if mask.any():
                self._matched.add(index)
            if selection.keys() & {"metric", "unit"}:
                # The results stay, so the values that show whether they are valid must too.
                mask &= ~select_validity_evidence(rows)
            is_excluded |= mask
        if not is_excluded.any():
            return rows
        dropped, kept = rows[is_excluded], rows[~is_excluded]
        self._dropped.append(dropped)
        self._emptied_sources |= set(dropped["source"].unique()) - set(kept["source"].unique())
        return kept

    def drop_measurements(self, measurements: pd.DataFrame) -> pd.DataFrame:
        """Return `measurements` without those behind the rows that were dropped."""
        layout = self._layout
        names = dict.fromkeys([*_RESULT_IDENTITY, *layout.cell, *layout.pooled, *layout.describe])
        names.pop("options", None)
        names |= dict.fromkeys(x for x in ("run", "member") if x in measurements)
        for dropped in self._dropped:
            keys = [name for name in names if name != "run" or not measurements[name].hasnans]
            ids = get_group_ids(pd.concat([dropped[keys], measurements[keys]]), keys)
            measurements = measurements[~np.isin(ids[len(dropped) :], ids[: len(dropped)])]
        return measurements.reset_index(drop=True)

    def apply_to_diagnostics(self, diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
        """Replace the diagnostics about excluded runs by one per exclusion."""
        if not self._selections:
            return list(diagnostics)
        kept, removed = [], self.describe_dropped_runs()
        for each in diagnostics:
            labels = {**each.labels, "source": each.source, "line": each.line}
            matched = {i for i, x in enumerate(self._selections) if is_selected(labels, x, False)}
            self._matched |= matched
            if not matched and each.source not in self._emptied_sources:
                kept.append(each)
            else:
                removed.append(each)
        # Excluding one member accounts for its whole run, which is left out with it.
        keys = [*self._layout.setup, "run"]

        def identify_run(diagnostic: Diagnostic) -> tuple[str, ...]:
            return tuple(normalize_label(diagnostic.labels.get(name)) for name in keys)

        runs = {identify_run(each) for each in removed if "member" in each.labels}
        kept = [x for x in kept if x.code != MISSING_MEMBER or identify_run(x) not in runs]
        for selection, reason in zip(self._selections, self._reasons, strict=True):
            message = f"Excluded: {reason}"
            for values in product(*selection.values()):
                labels = dict(zip(selection, values, strict=True))
                kept.append(Diagnostic(EXCLUDED_RUN, "info", message, labels=labels))
        return kept

    def describe_dropped_runs(self) -> list[Diagnostic]:
        """Return a diagnostic for each run that has lost rows, which explains their absence."""
        diagnostics = []
        for dropped in self._dropped:
            for labels in get_distinct_labels(
                dropped, ["source", *self._layout.cell, "run", "member"]
            ):
                run = {"run": parse_run_number(labels.pop("source"))}
                diagnostics.append(Diagnostic(EXCLUDED_RUN, "info", "", labels=run | labels))
        return diagnostics

    def select_excluded_cells(self, cells: pd.DataFrame) -> np.ndarray:
        """Return a mask of the `cells` that an entry excludes as a whole."""
        masks = [select_rows(cells, selection) for selection in self._selections]
        return np.any(masks, axis=0) if masks else np.zeros(len(cells), bool)

    def require_matches(self) -> None:
        for index, selection in enumerate(self._selections):
            if index not in self._matched:
                labels = {name: " or ".join(values) for name, values in selection.items()}
                raise InputError(
                    f"'exclude' matches no run with {format_labels(labels)}. Correct or remove "
                    "that entry."
                )
