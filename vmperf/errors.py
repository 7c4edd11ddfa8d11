"""Public exception and warning types, and helpers for their messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that cannot be interpreted. The message gives the location, the cause and the fix."""


class NoResultsError(InputError):
    """A file without a usable result: an error if named explicitly, a diagnostic if found.

    `message` omits the location, so that equal failures can be counted.
    """

    def __init__(self, message: str, source: str = "", line: int | None = None) -> None:
        location = f"{source}, line {line}" if line else source
        super().__init__(f"{location}: {message}" if location else message)
        self.message, self.line = message, line


class DataWarning(UserWarning):
    """Something was left out or assumed; the rest of the result stands."""


def describe_error(error: Exception) -> str:
    """Return the one-line message that the command line prints for `error`."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'output'}: {error.strerror or error}."
    if isinstance(error, MemoryError):
        return "not enough memory for this input. Split it."
    return f"unexpected {type(error).__name__}: {error}. Set VMPERF_TRACEBACK=1 for the traceback."


def format_suggestion(name: object, known: Iterable[object]) -> str:
    """Return a sentence that offers the nearest of the `known` names, or else lists them."""
    names = {str(each).lower(): str(each) for each in known}
    nearest = get_close_matches(str(name).lower(), names, n=1)
    if nearest:
        return f"Did you mean '{names[nearest[0]]}'?"
    return f"Choose from: {format_list(names.values(), 20)}." if names else "There are none."


def format_list(items: Iterable[object], max_items: int = 5, separator: str = ", ") -> str:
    """Join `items`, truncated after `max_items` so that a message stays readable."""
    texts = [str(item) for item in items]
    remainder = f" and {len(texts) - max_items} more" if len(texts) > max_items else ""
    return separator.join(texts[:max_items]) + remainder
