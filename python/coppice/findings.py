"""The tables of analyses, which begin with a node, the keys of a group and a metric."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .errors import UsageError, unknown
from .result import Result
from .store import Array, StoredTable
from .text import listed, quoted, with_unit
from .tree import Node


@dataclass(frozen=True)
class Analysis:
    """A step may give its table any name, so tables are known by their columns."""

    op: str
    marks: tuple[str, ...]
    example: str = ""
    """The keys of a step, as TOML."""
    more_tables: tuple[str, ...] = ()
    """The endings of the step's other tables."""

    def tables(self, result: Result) -> list[str]:
        """The one called after the op comes first."""
        names = [name for name in result.analyses if result.stored(name).has(*self.marks)]
        return sorted(names, key=lambda name: name != self.op)

    def find(self, result: Result, name: str | None) -> "Findings | None":
        names = self.tables(result)
        if name is not None and name not in names:
            raise unknown(f"table of {self.op},", name, names)
        return Findings(result, result.stored(name or names[0])) if names else None

    def require(self, result: Result, name: str | None) -> "Findings":
        findings = self.find(result, name)
        if findings is None:
            raise UsageError(
                f"the result has no table of the step {self.op}. Put one like this in a job, and "
                f"run `coppice run JOB.toml RESULT.h5 -o NEW.h5`:\n\n"
                f'[[step]]\nop = "{self.op}"\n{self.example}'
            )
        return findings


class Findings:
    def __init__(self, result: Result, table: StoredTable) -> None:
        self.result, self.table = result, table
        self.keys = result.metadata_keys(table)
        self.groups = result.table_groups(table, self.keys)
        self._reals: dict[str, Array] = {}

    def __getitem__(self, column: str) -> Array:
        if column not in self._reals:
            self._reals[column] = self.table.reals(column)
        return self._reals[column]

    @cached_property
    def paths(self) -> Array:
        """Of each row. A table that was made before the tree was reshaped has them as text."""
        if not self.table.has("node"):
            return self.table.texts("path")
        paths = self.result.call_tree.paths
        return np.array(paths, object)[self.table.codes("node", len(paths))]

    @cached_property
    def metrics(self) -> Array:
        return self.table.texts("metric")

    def rows_of_metric(self, name: str | None) -> tuple[str, Array]:
        """The default is the result's main metric, or else the table's first."""
        known = self.table.dictionary("metric")
        if not known:
            raise UsageError(f"the table {quoted(self.table.name)} is empty")
        if name is None:
            main = self.result.metric().name
            name = main if main in known else known[0]
        elif name not in known:
            name = self.result.metric(name).name
            if name not in known:
                raise UsageError(f"{quoted(self.table.name)} has only the metrics {listed(known)}")
        return name, np.flatnonzero(self.metrics == name)

    def rows_of_nodes(self, rows: Array, nodes: list[Node]) -> Array:
        """Those of some rows that belong to the named nodes."""
        tree, present, wanted = self.result.call_tree, set(self.paths[rows]), set()
        for node in nodes:
            if self.table.has("node") or not isinstance(node, str):
                found = {tree.paths[each] for each in tree.matches(node)} & present
            else:
                found = {node} & present or {p for p in present if p.endswith(f" > {node}")}
            if not found:
                raise UsageError(f"{quoted(self.table.name)} has no row for {quoted(str(node))}")
            wanted |= found
        return rows[[path in wanted for path in self.paths[rows]]]

    def rows_like(self, other: "Findings", row: int) -> Array:
        """The rows that have the node, group and metric of a row of another table."""
        rows = np.flatnonzero(self.paths == other.paths[row])
        group = other.groups.texts[other.groups.of_row[row]]
        is_alike = [self.groups.texts[level] == group for level in self.groups.of_row[rows]]
        return rows.compress((self.metrics[rows] == other.metrics[row]) & np.array(is_alike, bool))

    def labels(self, rows: Array, most: int = 48) -> list[str]:
        """Each row's node and group."""
        nodes = self.result.call_tree.short(self.paths[rows].tolist(), most)
        groups = [self.groups.label(level, 24) for level in self.groups.of_row[rows]]
        return [f"{a} ({b})" if self.keys else a for a, b in zip(nodes, groups, strict=True)]

    def axis_label(self, metric: str, column: str) -> str:
        """A column that holds several metrics may have no unit of its own."""
        known = self.result.metrics.get(metric)
        return with_unit(metric, known.unit if known else self.table.field(column).unit)

    @cached_property
    def weights(self) -> Array:
        """How much each row's node matters in the main metric."""
        weights, ids = self.result.measure().weights, self.result.call_tree.ids
        return np.append(weights, -1)[[ids.get(path, -1) for path in self.paths]]

    def ordered(self, rows: Array, key: Array) -> Array:
        """The main metric first, then the others; each by a key that all rows have."""
        codes = self.table.raw("metric")[rows]
        is_other = self.metrics[rows] != self.result.metric().name
        return np.asarray(rows[np.lexsort((key[rows], codes, is_other))])

    def worst_first(self, rows: Array, change: Array) -> Array:
        """By verdict; then causes before their ancestors, and greater changes before smaller."""
        order = ("regression", "improvement", "undecided", "new", "vanished")
        verdicts = self.table.texts("verdict")[rows]
        rank = np.select([verdicts == each for each in order], range(len(order)), len(order))
        size = np.nan_to_num(np.abs(change[rows]))
        return np.asarray(rows[np.lexsort((-size, self["is_cause"][rows] != 1, rank))])
