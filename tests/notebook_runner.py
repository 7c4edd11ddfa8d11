"""Run a bundled notebook's cells in the test's own process, which is faster than a kernel."""

from dataclasses import dataclass
from unittest import mock

import nbformat

from vmperf import blocks
from vmperf.config import bundled
from vmperf.formats import markup


@dataclass
class NotebookRun:
    blocks: list
    variables: dict

    def get_blocks(self, kind):
        return [block for block in self.blocks if isinstance(block, kind)]

    @property
    def answer(self):
        [answer] = self.get_blocks(blocks.Answer)
        return " ".join(answer.sentences)

    @property
    def figure_names(self):
        return [picture.name for picture in self.get_blocks(blocks.Picture)]

    @property
    def text(self):
        shown = [block for block in self.blocks if not isinstance(block, blocks.Picture)]
        return " ".join(markup.write_blocks(shown, "text").split())


def read_cells(name):
    return nbformat.read(bundled.list_notebooks()[name], 4).cells


def run_notebook(name, study=None, edit="", **parameters):
    """`edit` is code to run after the cell that loads the study, as an analyst would add it."""
    displayed, variables = [], {}
    parameters |= {"study": str(study)} if study else {}
    with mock.patch("IPython.display.display", lambda *each: displayed.extend(each)):
        for cell in (cell for cell in read_cells(name) if cell.cell_type == "code"):
            exec(cell.source, variables)
            if "parameters" in cell.metadata.get("tags", ()):
                variables |= parameters
            if "data = vmperf.load" in cell.source:
                exec(edit, variables)
    return NotebookRun([each for each in displayed if isinstance(each, blocks.Block)], variables)
