"""Tell which tool a file without results belongs to, from the names of the files with results."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from vmperf.config.inference import tokens
from vmperf.config.inference.layout import ResultFile


class SignatureIndex:
    """The kinds of the files with results, by how they are named."""

    def __init__(self, files: Iterable[ResultFile]) -> None:
        self._kinds: dict[tuple[str, str], Counter[Hashable]] = defaultdict(Counter)
        for file in files:
            for key in _get_keys(file):
                self._kinds[key][file.kind] += 1

    def find_kind(self, file: ResultFile, is_strict: bool) -> Hashable | None:
        """Return the kind of the files that `file` is named like, or None.

        Unless `is_strict`, the extension and the presence of a number are enough.
        """
        keys = _get_keys(file)
        kinds = (self._kinds.get(key) for key in (keys[:-1] if is_strict else keys))
        return next((counts.most_common(1)[0][0] for counts in kinds if counts), None)


def _get_keys(file: ResultFile) -> list[tuple[str, str]]:
    """Return the keys of `file`, the most specific first."""
    level = file.group[0] if file.group else ""
    name = file.path.rpartition("/")[2]
    signature = tokens.get_signature(name)
    return [
        ("name", tokens.get_signature(file.path)),
        ("name", signature),
        ("name", tokens.get_signature(name, level)),
        ("extension", tokens.split_suffix(name)[2].casefold() + "#" * ("#" in signature)),
    ]
