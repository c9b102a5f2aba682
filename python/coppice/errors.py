"""Failures that the user can mend."""

import difflib
from collections.abc import Iterable

from .text import listed, quoted


class Error(Exception):
    """The message says what is wrong and what to do."""


class ResultError(Error):
    """A file is no result, is of a newer format, or is damaged."""


class UsageError(Error):
    """A request that the result cannot meet."""


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    """Names the nearest of the known names or, failing that, lists them."""
    names = list(dict.fromkeys(known))
    nearest = difflib.get_close_matches(name[:200], [each[:200] for each in names[:20_000]], n=1)
    if nearest:
        advice = f"did you mean {quoted(nearest[0])}?"
    else:
        advice = f"choose from {listed(names)}" if names else "the result has none"
    return UsageError(f"unknown {what} {quoted(name)}; {advice}")
