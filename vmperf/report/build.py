"""Build all the files of one study's report, in memory."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from vmperf.config.settings import Settings
from vmperf.report import provenance
from vmperf.report.encoding import encode_text
from vmperf.report.execution import call_in_kernel, execute_notebook
from vmperf.report.kernel import Kernel, KernelPool
from vmperf.report.names import get_study_name
from vmperf.report.normalization import normalize_notebook, serialize_notebook
from vmperf.report.notebooks import Notebook, get_notebook_digests, load_notebooks
from vmperf.report.outputs import Page, build_page
from vmperf.report.pages import render_study_pages
from vmperf.report.study_lookup import insert_study_lookup


def build_report(
    name: str, study: Settings, pool: KernelPool, print_step: Callable[[str], None]
) -> dict[str, bytes]:
    """Return the content of each file, by its path in the report directory `name`."""
    notebooks = load_notebooks(study)
    files: dict[str, bytes] = {}
    pages: list[Page] = []
    print_step("reading and comparing")
    with ExitStack() as lease, ThreadPoolExecutor(1) as executor:
        # The first notebook's kernel also reads the study, which saves starting another.
        kernel = lease.enter_context(pool.acquire_kernel(not notebooks or notebooks[0].is_bundled))
        summary = _export_summary(study, kernel, pool.temporary_directory / "summary.json")
        workbook = executor.submit(_build_workbook, study, summary)
        for notebook in notebooks:
            print_step(f"notebook {notebook.label}")
            if pages:
                lease.close()
                kernel = lease.enter_context(pool.acquire_kernel(notebook.is_bundled))
            node = _run_notebook(notebook, study, kernel)
            insert_study_lookup(node, study, provenance.compute_fingerprint(summary["inputs"]))
            normalize_notebook(node)
            pages.append(build_page(node, notebook, name, study, summary["notes"], files))
            files[f"{notebook.stem}.ipynb"] = serialize_notebook(node)
    record = _build_record(name, study, notebooks, pages, summary)
    files |= {file: encode_text(text) for file, text in summary["csv"].items()}
    files |= {"results.xlsx": workbook.result()} | render_study_pages(pages, record, files)
    return provenance.add_record(files, record)


def _export_summary(study: Settings, kernel: Kernel, path: Path) -> dict[str, Any]:
    call_in_kernel(kernel, "export_results", Path(study.path or ""), Path.cwd(), path)
    return dict(json.loads(path.read_bytes()))


def _build_workbook(study: Settings, summary: dict[str, Any]) -> bytes:
    from vmperf.report.workbook import build_workbook  # imported while a notebook runs

    return build_workbook(study, summary)


def _run_notebook(notebook: Notebook, study: Settings, kernel: Kernel) -> NotebookNode:
    call_in_kernel(
        kernel,
        "prepare_session",
        notebook.directory,
        study.origin,
        study.origin_notice,
        notebook.is_bundled,
    )
    return execute_notebook(notebook, kernel)


def _build_record(
    name: str,
    study: Settings,
    notebooks: list[Notebook],
    pages: list[Page],
    summary: dict[str, Any],
) -> provenance.Record:
    return {
        "generator": "vmperf",
        "format": provenance.FORMAT_VERSION,
        "study": name,
        "name": get_study_name(study),
        "notebooks": [page.stem for page in pages],
        "pages": [
            {
                "stem": page.stem,
                "topic": page.topic,
                "answer": page.answer,
                "figure": page.key_figure and asdict(page.key_figure),
            }
            for page in pages
        ],
        "verdicts": summary["verdicts"],
        "notes": summary["notes"],
        "settings": study.to_dict(),
        "versions": provenance.get_versions(),
        "own_notebooks": get_notebook_digests(notebooks),
        "inputs": summary["inputs"],
    }
