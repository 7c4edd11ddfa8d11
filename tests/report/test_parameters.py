"""The parameters that notebooks receive, and their validation."""

import pytest

from tests.report import builders
from vmperf import InputError
from vmperf.config.settings import load_settings
from vmperf.report.notebooks import load_notebooks


def get_injected_parameters(directory, cell, *more, **parameters):
    builders.write_study(directory, "1", parameters=parameters)
    builders.write_notebook(directory / "mine.ipynb", *more, parameters=cell)
    [notebook] = load_notebooks(load_settings(directory))
    return notebook.parameters


@pytest.mark.parametrize(
    ("cell", "value", "expected"),
    [
        ("x = 0.95", "0.90", 0.9),
        ("x = -1", "007", 7),
        ("x = 1", "1e-3", 0.001),
        ("x = ''", "0.90", "0.90"),
        ("x: int | None = None", "007", "007"),
        ("x = 'a=b'  # a comment", "off", "off"),
        ("x = True", "off", False),
        ("%matplotlib inline\nw, x = 'a', [0.5]", ["0.10", 2], [0.1, 2]),
        ("x = []", [["1.10", "b"]], [["1.10", "b"]]),
    ],
)
def test_text_becomes_a_number_only_where_the_default_is_one(tmp_path, cell, value, expected):
    assert repr(get_injected_parameters(tmp_path, cell, x=value)) == repr(
        {"study": ".", "x": expected}
    )


@pytest.mark.parametrize(
    ("cells", "parameters", "message"),
    [
        (["margin = 5"], {"margn": 3}, "has a parameter 'margn'. Did you mean 'margin'?"),
        (["x = 5"], {"x": "nan"}, "'x' must be a number, not 'nan'"),
        (["x = False"], {"x": "maybe"}, "'x' must be true or false"),
        (["study = 'a'"], {"study": "b"}, "'study' is set by vmperf"),
        (["study = 'a'\ndata = load(study)"], {}, "uses 'study' before .* Move line 2"),
        ([None, "study = 'response-time'"], {}, "sets 'study' outside its parameters cell"),
        (["x = ("], {}, "not valid Python"),
    ],
)
def test_invalid_parameters_are_rejected(tmp_path, cells, parameters, message):
    with pytest.raises(InputError, match=message):
        get_injected_parameters(tmp_path, *cells, **parameters)


def test_each_notebook_gets_what_it_declares_and_its_own_name(tmp_path):
    builders.write_study(tmp_path, notebooks=["a/x.ipynb", "b/X"], parameters={"one": 1, "two": 2})
    builders.write_notebook(tmp_path / "a" / "x.ipynb", parameters="one = 0")
    builders.write_notebook(tmp_path / "b" / "X.ipynb", parameters="one = two = 0")
    assert [(each.stem, each.parameters) for each in load_notebooks(load_settings(tmp_path))] == [
        ("x", {"study": "..", "one": 1}),
        ("X-2", {"study": "..", "one": 1, "two": 2}),
    ]


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\x89PNG\xff", b'{"nbformat": 4}'])
def test_invalid_notebook_file_is_rejected(tmp_path, content):
    builders.write_study(tmp_path, "1")
    (tmp_path / "mine.ipynb").write_bytes(content)
    with pytest.raises(InputError, match="mine.ipynb is not a notebook"):
        load_notebooks(load_settings(tmp_path))


def test_unknown_notebook_name_gets_a_suggestion(tmp_path):
    builders.write_study(tmp_path, "1", notebooks=["mien.ipynb"])
    with pytest.raises(InputError, match="no notebook 'mien.ipynb'. Did you mean 'mine.ipynb'"):
        load_notebooks(load_settings(tmp_path))
