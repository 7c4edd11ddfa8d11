"""Start a study: propose a study.yml for existing results, or copy an example."""

from vmperf.scaffold.example import copy_example
from vmperf.scaffold.proposal import propose_study

__all__ = ["copy_example", "propose_study"]
