"""The layout of a result file, as NumPy arrays. Nothing is read before it is asked for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from .errors import ResultError, unknown
from .text import decoded, printable, quoted

FORMAT_VERSION = 1

Array = NDArray[Any]
Spans = Sequence[slice]
"""Ranges of rows, which are read one after the other."""
ALL: Spans = (slice(None),)


@dataclass(frozen=True)
class Field:
    """A row of `_columns`."""

    name: str
    dataset: str
    type: str
    unit: str
    native: str
    alias: str
    scope: str
    combine: str
    weight: str
    additive: str
    statistic: str


def open_result(path: str) -> h5py.File:
    shown = printable(path)
    if not os.path.isfile(path):
        cause = "it is not a file" if os.path.exists(path) else "there is no such file"
        raise ResultError(f"cannot read {shown}: {cause}")
    advice = f"{shown} is not a coppice result; make one with `coppice aggregate`"
    try:
        with open(path, "rb"):
            if not h5py.is_hdf5(path):
                raise ResultError(advice)
        try:
            file = h5py.File(path, "r")
        except OSError:
            # Many parallel file systems refuse locks. They are tried first, as HDF5 will not
            # open one file both ways, and the user may well open it with h5py too.
            file = h5py.File(path, "r", locking=False)
    except OSError as error:
        raise ResultError(f"cannot read {shown}: {error}") from error
    version = file.attrs.get("format_version")
    if str(decoded(file.attrs.get("format"))) != "coppice" or not isinstance(version, np.integer):
        file.close()
        raise ResultError(advice)
    if version > FORMAT_VERSION:
        file.close()
        raise ResultError(
            f"{shown} has format {version}, which is newer than this package's "
            f"{FORMAT_VERSION}; upgrade coppice"
        )
    return file


class StoredTable:
    """A group of equal-length columns."""

    def __init__(self, group: h5py.Group) -> None:
        self._group = group
        self.name: str = group.name[1:]
        self._schema = self._read("_columns")
        described = set(self._schema.dtype.names or ())
        if "rows" not in group.attrs or not described >= {each.name for each in fields(Field)}:
            raise self.damaged("its description is incomplete")
        self.rows = int(group.attrs["rows"])
        self.columns = {decoded(name): at for at, name in enumerate(self._schema["name"].tolist())}

    def damaged(self, cause: str) -> ResultError:
        path = printable(self._group.file.filename)
        return ResultError(f"{path} is damaged, in table {quoted(self.name)}: {cause}")

    def has(self, *columns: str) -> bool:
        return all(column in self.columns for column in columns)

    def field(self, column: str) -> Field:
        if column not in self.columns:
            raise unknown(f"column of {self.name},", column, self.columns)
        row = self._schema[self.columns[column]]
        return Field(*(decoded(row[each.name]) for each in fields(Field)))

    @cached_property
    def fields(self) -> list[Field]:
        return [self.field(column) for column in self.columns]

    def _dataset(self, name: str) -> h5py.Dataset:
        if not self._group:
            raise ResultError("the result has been closed; load it again")
        if name not in self._group:
            raise self.damaged(f"it lacks {quoted(name)}")
        return self._group[name]

    def _read(self, name: str, spans: Spans = ALL) -> Array:
        try:
            dataset = self._dataset(name)
            pieces: list[Array] = [dataset[span] for span in spans or [slice(0, 0)]]
        except (OSError, KeyError, RuntimeError) as error:
            raise self.damaged(str(error)) from error
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def raw(self, column: str, spans: Spans = ALL) -> Array:
        """As stored: NaN, or -1 for codes and booleans, where a value is missing."""
        dataset = self.field(column).dataset
        if self._dataset(dataset).shape != (self.rows,):
            raise self.damaged(f"{quoted(column)} has the wrong length")
        return self._read(dataset, spans)

    def codes(self, column: str, limit: int, spans: Spans = ALL) -> Array:
        """Node ids, profile ids or codes of text, all below `limit`; -1 where missing."""
        codes = self.raw(column, spans)
        if len(codes) and not -1 <= codes.min() <= codes.max() < limit:
            raise self.damaged(f"{quoted(column)} refers to what is not there")
        return codes

    def masked(self, column: str, spans: Spans = ALL) -> tuple[Array, Array]:
        """Integers or booleans, and which of them are missing."""
        field, values = self.field(column), self.raw(column, spans)
        if field.type not in ("int", "uint"):
            return values, values < 0
        if f"_present/{field.dataset}" in self._group:
            return values, self._read(f"_present/{field.dataset}", spans) == 0
        return values, np.zeros(len(values), bool)

    def reals(self, column: str, spans: Spans = ALL) -> Array:
        """A column of numbers as doubles, with NaN where they are missing."""
        if self.field(column).type == "double":
            return self.raw(column, spans)
        values, missing = self.masked(column, spans)
        return np.where(missing, np.nan, values)

    def dictionary_size(self, column: str) -> int:
        return len(self._dataset(f"_dictionary/{self.field(column).dataset}"))

    def dictionary(self, column: str, spans: Spans = ALL) -> list[str]:
        entries = self._read(f"_dictionary/{self.field(column).dataset}", spans)
        return [decoded(entry) for entry in entries.tolist()]

    def kinds(self, column: str, spans: Spans = ALL) -> Array:
        """The declared type of each entry of the dictionary, as bytes."""
        name = f"_types/{self.field(column).dataset}"
        if name in self._group:
            return self._read(name, spans).astype("S")
        strings = np.full(self.dictionary_size(column), b"string")
        return np.concatenate([strings[span] for span in spans or [slice(0)]])

    def texts(self, column: str) -> Array:
        """A column of text as strings, empty where it is missing."""
        entries = self.dictionary(column)
        return np.array([*entries, ""], object)[self.codes(column, len(entries))]

    def spans_of(self, nodes: Sequence[int] | Array) -> Spans:
        """The rows of some nodes, in the order of the table."""
        if "_offsets" in self._group:
            ids, offsets = np.unique(np.asarray(nodes, int)), self._read("_offsets")
            starts, stops = offsets[ids], offsets[ids + 1]
        else:
            starts = np.flatnonzero(np.isin(self.raw("node"), nodes))
            stops = starts + 1
        return joined(starts, stops)


def joined(starts: Array, stops: Array) -> Spans:
    """Ascending ranges, with those that touch made one."""
    if len(starts) == 0:
        return []
    apart = starts[1:] != stops[:-1]
    starts, stops = starts[np.r_[True, apart]], stops[np.r_[apart, True]]
    return [slice(*span) for span in zip(starts.tolist(), stops.tolist(), strict=True)]
