"""A study of time-series recordings that have no study file."""

import os
from pathlib import Path
from typing import Any

from vmperf.config.settings import Settings, find_study_file
from vmperf.core.files import PathLike
from vmperf.readers import list_input_files
from vmperf.study.deferred_files import SampleLoader
from vmperf.study.from_file import load
from vmperf.study.measurement_store import MeasurementStore
from vmperf.study.model import Study


def load_recordings(path: PathLike, **settings: Any) -> Study:
    """Load a study as `vmperf.load` does, or else one log or a directory of logs as one level.

    Parameters: `path`; keywords, which override the settings.

    >>> study = load_recordings("data/disk-model/ide/1vm/run01/host.sar")
    >>> len(list(study.iterate_recordings()))
    1
    """
    if find_study_file(path) or not os.path.exists(path):
        return load(path, **settings)
    path = Path(path).resolve()
    directory = path if path.is_dir() else path.parent
    files = [
        file._replace(name=os.path.relpath(file.path, directory)) for file in list_input_files(path)
    ]
    resolved = Settings(path=directory / f"{path.stem}.yml", title=path.name).override(settings)
    loader = SampleLoader(files, resolved)
    measurements, diagnostics, metadata = loader.read_files()
    return Study(resolved, MeasurementStore(measurements, loader), metadata, diagnostics)
