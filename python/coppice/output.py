"""Writes files whole or not at all."""

import os
from collections.abc import Sequence
from pathlib import Path

import h5py

from .errors import Error, UsageError
from .text import printable


def format_of(path: str | os.PathLike[str], formats: Sequence[str]) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in formats:
        endings = " or ".join(f".{each}" for each in formats)
        raise UsageError(f"the name of the output must end in {endings}")
    return suffix


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    target, shown = Path(os.path.realpath(path)), printable(os.fspath(path))
    temporary = target.with_name(f".coppice-{os.urandom(6).hex()}.tmp")
    try:
        if target.exists() and (not target.is_file() or h5py.is_hdf5(target)):
            raise Error(f"will not overwrite {shown}: it is a result, or not a file")
        try:
            temporary.write_bytes(content)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise Error(f"cannot write {shown}: {error.strerror or error}") from error
