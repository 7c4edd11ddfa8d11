"""Places and checks that many tests share."""

import os
import shutil
import warnings
from pathlib import Path

import pytest

import vmperf

ROOT = Path(__file__).parent.parent
DATA = ROOT / "data"
SAMPLES = ROOT / "tests" / "samples"
# Other people's files, which may not be copied into this project.
CORPUS = ROOT.parent / "shared" / "corpus"

needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="the public corpus is not here")


def find_program(*names):
    """The path of the first of these programs that is installed. Skips if none is; fails in CI."""
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    for name in names:
        if path := shutil.which(name, path=search):
            return path
    skip_or_fail(f"{names[0]} is not installed")


def skip_or_fail(reason):
    if os.environ.get("VMPERF_TEST_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


def read_with_warnings(paths, **options):
    """The measurements, and the text of each DataWarning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("error")
        warnings.simplefilter("always", vmperf.DataWarning)
        frame = vmperf.read(paths, **options)
    return frame, [str(each.message) for each in caught]
