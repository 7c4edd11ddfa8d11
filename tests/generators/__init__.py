"""Seeded generators of the simulated studies in data/."""

import math
import random
import sys
from pathlib import Path

DATA = Path(__file__).parents[2] / "data"


def draw_normal(generator: random.Random, spread: float) -> float:
    """Built on `random()`, the only sequence that Python promises to keep between versions."""
    return spread * (math.fsum(generator.random() for _ in range(12)) - 6)


def write_study(files: dict[str, str], study: str) -> None:
    """Write into the directory named on the command line, or else into the bundled study."""
    directory = Path(sys.argv[1]) if sys.argv[1:] else DATA / study
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(text.encode())
