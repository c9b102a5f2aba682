"""Stored tables as DataFrames."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .errors import UsageError
from .levels import WHOLE_KINDS
from .samples import AXES
from .store import ALL, Array, Spans, StoredTable, joined
from .text import quoted
from .tree import Node

if TYPE_CHECKING:
    from .result import Result

_LATEST_DATE = 9_000_000_000  # In seconds; pandas counts nanoseconds in 64 bits.
_MOST_DENSE_CELLS = 100_000_000
_TRUTH = {"true": True, "false": False, "1": True, "0": False}


def _categorical(entries: list[str], codes: Array) -> pd.Categorical:
    """Entries may repeat: with another declared type, or as the names of nodes."""
    place, distinct = pd.factorize(np.array(entries, object), sort=True)
    return pd.Categorical.from_codes(np.append(place, -1).astype("i4")[codes], distinct)


def _typed(entries: list[str], kinds: Array) -> Any:
    """The entries as the one type that they are declared to have; None if there is none."""
    declared = set(np.unique(kinds).tolist())
    whole = declared.intersection(WHOLE_KINDS)
    if declared == {b"bool"} and all(entry.lower() in _TRUTH for entry in entries):
        return pd.array([_TRUTH[entry.lower()] for entry in entries], "boolean")
    if not (whole or b"double" in declared) or declared - whole - {b"double", b"string"}:
        return None
    try:
        numbers = [(float if b"double" in declared else int)(entry) for entry in entries]
    except ValueError:
        return None
    # A string joins the numbers only if nothing of it is lost: "128" does, "007" does not.
    for at in np.flatnonzero(kinds == b"string"):
        if entries[at] not in (str(numbers[at]), str(numbers[at]).removesuffix(".0")):
            return None
    least, most = min(numbers), max(numbers)
    if b"double" in declared:
        is_exact = all(
            int(entries[at]) == numbers[at]
            for at in np.flatnonzero(np.isin(kinds, WHOLE_KINDS))
            if abs(numbers[at]) >= 2**53 and entries[at].lstrip("-").isdecimal()
        )
        return pd.Series(numbers).array if is_exact else None
    if whole == {b"date"} and max(most, -least) < _LATEST_DATE:
        return pd.to_datetime(np.array(numbers), unit="s", utc=True).array
    if least >= (0 if most >= 2**63 else -(2**63)) and most < 2**64:
        return pd.array(np.array(numbers, "u8" if most >= 2**63 else "i8"))
    return None


def _column(result: "Result", table: StoredTable, name: str, spans: Spans, text: bool) -> Any:
    kind = table.field(name).type
    if kind == "double":
        return table.raw(name, spans)
    if kind == "text":
        entries = table.dictionary(name)
        codes = table.codes(name, len(entries), spans)
        typed = None if text else _typed(entries, table.kinds(name))
        return _categorical(entries, codes) if typed is None else typed.take(codes, allow_fill=True)
    if kind == "node":
        paths = result.call_tree.paths
        return pd.Categorical.from_codes(table.codes(name, len(paths), spans), paths)
    values, missing = table.masked(name, spans)
    if kind == "bool":
        return pd.arrays.BooleanArray(values > 0, missing)
    return pd.arrays.IntegerArray(values.astype("i8") if kind == "profile" else values, missing)


def _sparse_if_rare(column: Any) -> Any:
    if not isinstance(column, np.ndarray) or np.isnan(column).mean() < 7 / 8:
        return column
    return pd.arrays.SparseArray(column)


def _index_columns(result: "Result", table: StoredTable) -> list[str]:
    if table.name in ("perf", "unattributed", "timeseries"):
        keys = [name for name in ("node", "loop", "profile", *AXES) if table.has(name)]
        return [name for name in keys if not table.field(name).scope]
    if table.name in ("nodes", "profiles", "metadata", "rejected"):
        return []
    first = [name for name in ("node", "path") if table.has(name)][:1]
    return first + result.group_keys(table) if result.holds_statistics(table) else first


def _level(
    result: "Result", table: StoredTable, name: str, spans: Spans, text: bool
) -> tuple[pd.Index, Array]:
    """Ids are codes already, so the index of a large table costs no hashing."""
    kind = table.field(name).type
    if kind in ("node", "profile"):
        is_node = kind == "node"
        labels = (
            pd.Index(result.call_tree.paths) if is_node else pd.RangeIndex(result.profile_count)
        )
        return labels, table.codes(name, len(labels), spans)
    column = _column(result, table, name, spans, text)
    if isinstance(column, pd.Categorical):
        return column.categories, column.codes
    codes, labels = pd.factorize(column, sort=True)
    return pd.Index(labels), codes


def _spans(result: "Result", table: StoredTable, nodes: Node | Iterable[Node] | None) -> Spans:
    if nodes is None:
        return ALL
    ids = result.call_tree.find_all(nodes)
    if table.name == "nodes":
        rows = np.unique(np.array(ids, int))
    elif table.has("node") and table.field("node").type == "node":
        return table.spans_of(ids)
    elif table.has("path") and table.name not in ("profiles", "metadata", "rejected"):
        paths = {result.call_tree.paths[node] for node in ids}
        rows = np.flatnonzero([path in paths for path in table.texts("path")])
    else:
        raise UsageError(f"the table {quoted(table.name)} has no nodes to choose from")
    return joined(rows, rows + 1)


def read_frame(
    result: "Result",
    table: StoredTable,
    columns: list[str] | None,
    nodes: Node | Iterable[Node] | None,
    text: bool,
) -> pd.DataFrame:
    spans, keys = _spans(result, table, nodes), _index_columns(result, table)
    names = [name for name in (table.columns if columns is None else columns) if name not in keys]
    data: dict[str, Any] = {}
    tree = result.call_tree
    if keys:
        levels = [_level(result, table, key, spans, text) for key in keys]
        labels, codes = zip(*levels, strict=True)
        index = pd.MultiIndex(labels, codes, names=keys, verify_integrity=False)
        index = index if len(keys) > 1 else index.get_level_values(0)
        if keys[0] == "node" and columns is None and not table.has("name"):
            data["name"] = _categorical(tree.names, codes[0])
    elif table.name == "nodes":
        data["id"] = np.concatenate([np.arange(table.rows)[span] for span in spans or [slice(0)]])
        index = pd.Index(tree.paths, name="node")[data["id"]]
    else:
        is_by_profile = table.name in ("profiles", "metadata")
        index = pd.RangeIndex(table.rows, name="profile" if is_by_profile else None)
    is_huge = len(index) * len(names) > _MOST_DENSE_CELLS
    for name in names:
        column = _column(result, table, name, spans, text)
        data[name] = _sparse_if_rare(column) if is_huge else column
    if table.name == "profiles" and "modified" in data:
        data["modified"] = pd.to_datetime(data["modified"], unit="ns", utc=True).array
    frame = pd.DataFrame(data, index=index, copy=False)
    units = {name: table.field(name).unit for name in names}
    frame.attrs["units"] = {name: unit for name, unit in units.items() if unit}
    return frame
