"""A result file."""

import html
import math
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import ResultError, UsageError, unknown
from .levels import Levels, combined, levels_of
from .measure import Measure
from .store import Field, StoredTable, open_result
from .text import counted, decoded, listed, printable, quoted, shortened, with_unit
from .tree import CallTree, Node

if TYPE_CHECKING:
    import pandas as pd

_KEY_SUFFIX = " (metadata)"
_ENSEMBLE_TABLES = (
    "nodes",
    "profiles",
    "metadata",
    "rejected",
    "perf",
    "unattributed",
    "timeseries",
)


class Listing(str):
    """Text that a prompt or a notebook shows as it is."""

    def __repr__(self) -> str:
        return str(self)


class Result:
    """An open result. Tables are read when they are first used.

    A node is labelled by its path and a profile by its number. The file stays open, so a job that
    replaces it meanwhile changes nothing here.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self._file = open_result(self.path)
        self._stored: dict[str, StoredTable] = {}
        self._groups: dict[tuple[str, ...], Levels] = {}
        try:
            self.tables: list[str] = [name for name in self._file if name != "provenance"]
            facts = dict(self._file["provenance"].attrs)
        except (OSError, KeyError, RuntimeError) as error:
            raise ResultError(f"{printable(self.path)} is damaged: {error}") from error
        self.provenance: dict[str, Any] = {
            name: decoded(np.asarray(value).item()) for name, value in facts.items()
        }
        self.profile_count = self.stored("profiles").rows

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> "Result":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def perf(self) -> "pd.DataFrame":
        """Indexed by node and profile, and by rank, thread and step where profiles have them."""
        return self.table("perf")

    @cached_property
    def metadata(self) -> "pd.DataFrame":
        """Indexed by profile."""
        return self.table("metadata")

    @cached_property
    def stats(self) -> "pd.DataFrame":
        """Indexed by node, and by the keys of its groups."""
        return self.table("stats")

    @cached_property
    def nodes(self) -> "pd.DataFrame":
        """Indexed by node, in the order of the tree."""
        return self.table("nodes")

    @cached_property
    def profiles(self) -> "pd.DataFrame":
        """The file of each profile."""
        return self.table("profiles")

    def table(
        self,
        name: str,
        columns: str | Iterable[str] | None = None,
        nodes: Node | Iterable[Node] | None = None,
        *,
        text: bool = False,
    ) -> "pd.DataFrame":
        """Reads a table, or only some of its columns and nodes.

        With `text`, metadata stays as the profiles spell it instead of taking its declared type.
        """
        from .frames import read_frame  # Figures need no pandas, which is slow to import.

        table = self.stored(name)
        wanted = None if columns is None else [columns] if isinstance(columns, str) else [*columns]
        if wanted and name == "perf":
            wanted = [each if table.has(each) else self.metric(each).name for each in wanted]
        return read_frame(self, table, wanted, nodes, text)

    def samples(
        self,
        metric: str | None = None,
        nodes: Node | Iterable[Node] | None = None,
        over_ranks: str | None = None,
    ) -> "pd.Series":
        """One value for each node and profile: what the statistics are of."""
        import pandas as pd

        measure = self.measure(metric, over_ranks)
        samples = measure.samples(None if nodes is None else self.call_tree.find_all(nodes))
        index = pd.MultiIndex(
            [self.call_tree.paths, pd.RangeIndex(self.profile_count)],
            [samples.node, samples.profile],
            names=["node", "profile"],
            verify_integrity=False,
        )
        return pd.Series(samples.value, index, name=measure.metric.name)

    def tree(
        self, metric: str | None = None, stat: str = "median", depth: int | None = None
    ) -> Listing:
        """The call tree with one statistic, down to a depth; roots are at 0."""
        measure = self.measure(metric)
        values = measure.statistic(stat)[:, 0].tolist()
        lines = [
            ("-" if math.isnan(values[node]) else f"{values[node]:.6g}", name)
            for node, name in self.call_tree.outline(depth)
        ]
        width = max((len(value) for value, _ in lines), default=0)
        title = f"{printable(measure.label)}: {stat} of {counted(self.profile_count, 'profile')}"
        return Listing("\n".join([title, "", *(f"{v:>{width}}  {name}" for v, name in lines)]))

    def stored(self, name: str) -> StoredTable:
        """A table as NumPy arrays."""
        if name not in self.tables:
            raise unknown("table", name, self.tables)
        if name not in self._stored:
            if not self._file:
                raise ResultError("the result has been closed; load it again")
            try:
                self._stored[name] = StoredTable(self._file[name])
            except (OSError, KeyError, RuntimeError) as error:
                raise ResultError(f"{printable(self.path)} is damaged: {error}") from error
        return self._stored[name]

    @cached_property
    def call_tree(self) -> CallTree:
        return CallTree(self.stored("nodes"))

    @cached_property
    def metrics(self) -> dict[str, Field]:
        return {field.name: field for field in self.stored("perf").fields if field.scope}

    def metric(self, name: str | None = None) -> Field:
        """By its label, native name or alias; by default, the nearest thing to inclusive time."""
        if name is None:
            return self._main_metric
        for way in ("name", "native", "alias"):
            found = [field for field in self.metrics.values() if getattr(field, way) == name]
            if len(found) > 1 and name:
                names = listed([field.name for field in found])
                raise UsageError(f"several metrics are called {quoted(name)}; say which: {names}")
            if found and name:
                return found[0]
        raise unknown("metric", name, self.metrics)

    @cached_property
    def _main_metric(self) -> Field:
        if not self.metrics:
            raise UsageError("the profiles have no metric on a call path")
        first = next(iter(self.metrics.values()))
        return self.metrics.get(str(self.provenance.get("main_metric")), first)

    def measure(self, metric: str | None = None, over_ranks: str | None = None) -> Measure:
        return Measure(self, self.metric(metric), over_ranks)

    def groups(self, keys: Sequence[str]) -> Levels:
        """The profiles, grouped by metadata."""
        if tuple(keys) not in self._groups:
            metadata = self.stored("metadata")
            for key in keys:
                if not metadata.has(key):
                    raise unknown("metadata key", key, metadata.columns)
            self._groups[tuple(keys)] = self.table_groups(metadata, keys)
        return self._groups[tuple(keys)]

    def table_groups(self, table: StoredTable, keys: Sequence[str]) -> Levels:
        """The rows of a table, grouped by some of its columns of text."""
        names = [key + _KEY_SUFFIX if table.has(key + _KEY_SUFFIX) else key for key in keys]
        return combined([levels_of(table, name) for name in names], table.rows)

    def holds_statistics(self, table: StoredTable) -> bool:
        if not table.columns:
            return False
        last = table.field(next(reversed(table.columns)))
        return bool(last.statistic) and f"_{last.statistic}" in last.name

    def group_keys(self, table: StoredTable) -> list[str]:
        """The columns of text between a table's node and its metric: the keys of its groups."""
        keys = []
        for name in list(table.columns)[1:]:
            is_metric = name == "metric" and not self.holds_statistics(table)
            if is_metric or table.field(name).type != "text":
                break
            keys.append(name)
        return keys

    @cached_property
    def stats_keys(self) -> list[str]:
        return self.metadata_keys(self.stored("stats")) if "stats" in self.tables else []

    def metadata_keys(self, table: StoredTable) -> list[str]:
        """The keys of a table's groups, as the metadata calls them."""
        return [key.removesuffix(_KEY_SUFFIX) for key in self.group_keys(table)]

    @cached_property
    def analyses(self) -> list[str]:
        """The tables that steps have added."""
        return [name for name in self.tables if name not in _ENSEMBLE_TABLES]

    def summary(self) -> str:
        counts = {
            "profile": self.profile_count,
            "node": self.stored("nodes").rows,
            "metric": len(self.metrics),
            "metadata key": len(self.stored("metadata").columns),
        }
        return ", ".join(counted(count, noun) for noun, count in counts.items())

    def __repr__(self) -> str:
        return f"<coppice.Result {quoted(self.path)}: {self.summary()}>"

    def _repr_html_(self) -> str:
        metrics = [with_unit(field.name, field.unit) for field in self.metrics.values()]
        rows = {
            "Result": f"{shortened(self.path, 200)}: {self.summary()}",
            "Metrics": listed(metrics, 30),
            "Metadata": listed(list(self.stored("metadata").columns), 30),
            "Tables": ", ".join(
                f"{name} ({counted(self.stored(name).rows, 'row')})" for name in self.tables[:50]
            ),
        }
        cells = "".join(
            f'<tr><th>{name}</th><td style="text-align:left">{html.escape(text)}</td></tr>'
            for name, text in rows.items()
        )
        # The classes keep a notebook from reading a name with dollar signs as a formula.
        return f'<table class="tex2jax_ignore mathjax_ignore">{cells}</table>'


def load(path: str | os.PathLike[str]) -> Result:
    """Opens a result. Raises ResultError if the file is none, or is of a newer format."""
    return Result(path)
