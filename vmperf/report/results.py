"""A study's results, as the tables that a report offers for download."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from vmperf.formats.markup import format_csv
from vmperf.study.model import Study

DIAGNOSTICS_FILE = "diagnostics.csv"
# A larger sheet is slow to write and to open. The CSV files are never truncated.
MAX_SHEET_CELLS = 100_000


@dataclass(frozen=True)
class Results:
    comparison: pd.DataFrame
    runs: pd.DataFrame
    diagnostics: pd.DataFrame
    notes: list[str]
    inputs: dict[str, str]

    @classmethod
    def from_study(cls, study: Study) -> Self:
        inputs = dict(sorted(study.inputs.items()))
        return cls(study.compare(), study.runs, study.diagnostics, study.notes, inputs)

    def get_tables(self) -> dict[str, pd.DataFrame]:
        return {
            "comparison.csv": self.comparison,
            "runs.csv": self.runs,
            DIAGNOSTICS_FILE: self.diagnostics,
        }

    def export_summary(self) -> dict[str, Any]:
        """Return JSON values, so that the process that writes the report need not import pandas."""
        verdicts = self.comparison["verdict"].astype(str).value_counts().sort_index()
        tables = self.get_tables()
        return {
            "inputs": self.inputs,
            "notes": self.notes,
            "verdicts": verdicts.to_dict(),
            "csv": {name: format_csv(frame) for name, frame in tables.items()},
            "sheets": {name: _export_sheet(frame) for name, frame in tables.items()},
        }


def _export_sheet(frame: pd.DataFrame) -> dict[str, Any]:
    head = frame.head(MAX_SHEET_CELLS // len(frame.columns)).astype(object)
    rows = head.where(head.notna(), None).to_numpy().tolist()
    return {"header": [str(name) for name in frame.columns], "rows": rows, "row_count": len(frame)}
