"""Reads the results of coppice into pandas, and draws figures and reports from them."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from .errors import Error, ResultError, UsageError
from .result import Result, load

if TYPE_CHECKING:
    from . import plot, report

__all__ = ["Error", "Result", "ResultError", "UsageError", "load", "plot", "report"]


def __getattr__(name: str) -> ModuleType:
    # Only those who draw pay for importing matplotlib.
    if name in ("plot", "report"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
