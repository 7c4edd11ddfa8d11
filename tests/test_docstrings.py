"""Every public function has an example in its docstring, and every example gives what it shows."""

import doctest
import inspect
from importlib import import_module

import pytest

import vmperf
from tests.support import ROOT
from vmperf import analysis, plot

MODULE_NAMES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "vmperf").rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULE_NAMES)
def test_examples_run(name, monkeypatch, tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    result = doctest.testmod(import_module(name), optionflags=doctest.NORMALIZE_WHITESPACE)
    assert result.attempted and not result.failed


def test_public_functions_have_an_example():
    members = [getattr(each, name) for each in (vmperf, analysis, plot) for name in each.__all__]
    members += [value for name, value in vars(vmperf.Study).items() if not name.startswith("_")]
    functions = filter(inspect.isfunction, members)
    assert [each.__name__ for each in functions if ">>>" not in (each.__doc__ or "")] == []
