"""A metric's samples and statistics, as figures need them."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .errors import UsageError
from .samples import Samples, read_samples
from .store import Array, Field
from .text import quoted, with_unit

if TYPE_CHECKING:
    from .result import Result

Nodes = Sequence[int] | Array

_FRACTIONS = {"min": 0.0, "p25": 0.25, "median": 0.5, "p75": 0.75, "max": 1.0}
DRAWABLE = ("count", "sum", "mean", *_FRACTIONS)
"""What bars and boxes consist of. Only these are worked out here where `stats` lacks them."""


class Measure:
    """A metric, with one value for each node and profile."""

    def __init__(self, result: "Result", metric: Field, over_ranks: str | None = None) -> None:
        self.result, self.metric = result, metric
        stored = result.stored("stats").fields if "stats" in result.tables else []
        described = [
            field
            for field in stored
            if field.statistic and field.name.startswith(f"{metric.name}_{field.statistic}")
            if field.native == metric.native
        ]
        self.over_ranks = over_ranks or (described[0].combine if described else "mean")
        self.stored = {
            each.statistic: each for each in described if each.combine == self.over_ranks
        }

    @property
    def label(self) -> str:
        ranks = "" if self.over_ranks == "mean" else f", {self.over_ranks} over ranks"
        return with_unit(self.metric.name + ranks, self.metric.unit)

    def samples(self, nodes: Nodes | None = None) -> Samples:
        result = self.result
        limits = len(result.call_tree), result.profile_count
        return read_samples(result.stored("perf"), self.metric, nodes, self.over_ranks, limits)

    def supplies(self, statistic: str, by: Sequence[str] = ()) -> bool:
        """Whether the table `stats` holds a statistic for just these groups."""
        return (
            statistic in self.stored
            and self.result.stored("stats").has("node")
            and self.result.stats_keys == list(by)
        )

    def statistics(
        self, names: Sequence[str], nodes: Nodes | None = None, by: Sequence[str] = ()
    ) -> dict[str, Array]:
        """For each name, a row for each node and a column for each level of `result.groups(by)`."""
        ids = np.arange(len(self.result.call_tree)) if nodes is None else np.asarray(nodes, int)
        groups = self.result.groups(by)
        if len(ids) * len(groups) > 50_000_000:
            raise UsageError(f"{quoted(groups.key)} has too many values for so many nodes")
        row_of = np.full(len(self.result.call_tree), -1)
        row_of[ids] = np.arange(len(ids))
        found = {name: self._read(name, row_of, by) for name in names if self.supplies(name, by)}
        if lacking := [name for name in names if name not in found]:
            if others := [name for name in lacking if name not in DRAWABLE]:
                flags = "".join(f" --by {quoted(key)}" for key in by)
                raise UsageError(
                    f"the result has no {quoted(others[0])} of {quoted(self.metric.name)}; add it "
                    f"with `coppice aggregate RESULT.h5 --stats {others[0]}{flags} -o NEW.h5`"
                )
            samples = self.samples(nodes)
            cells = row_of[samples.node] * len(groups) + groups.of_row[samples.profile]
            worked_out = _work_out(lacking, cells, samples.value, len(ids) * len(groups))
            found |= {name: each.reshape(-1, len(groups)) for name, each in worked_out.items()}
        return found

    def statistic(self, name: str, nodes: Nodes | None = None, by: Sequence[str] = ()) -> Array:
        return self.statistics([name], nodes, by)[name]

    def _read(self, name: str, row_of: Array, by: Sequence[str]) -> Array:
        stats, groups = self.result.stored("stats"), self.result.groups(by)
        rows = row_of[stats.codes("node", len(row_of))]
        columns = self.result.table_groups(stats, by).matching(groups)
        wanted = (rows >= 0) & (columns >= 0)
        matrix = np.full((row_of.max() + 1, len(groups)), 0.0 if name == "count" else np.nan)
        matrix[rows[wanted], columns[wanted]] = stats.reals(self.stored[name].name)[wanted]
        return matrix

    @cached_property
    def weights(self) -> Array:
        """How much each node matters, from its sum over all profiles; -1 without values.

        An inclusive node matters no less than those below it. A ratio or a size says nothing of
        that, so the main metric decides for it.
        """
        weights, tree = self._sums(), self.result.call_tree
        has_values = weights >= 0
        if self.metric.scope == "neither" and self.metric != self.result.metric():
            weights = np.maximum(self.result.measure().weights, 0)
        elif self.metric.scope == "inclusive":
            weights = tree.greatest_below(weights)
        return np.where(has_values, weights, -1)

    def _sums(self) -> Array:
        keys = self.result.stats_keys
        if self.supplies("sum", keys):
            stats, size = self.result.stored("stats"), len(self.result.call_tree)
            nodes, sums = stats.codes("node", size), stats.reals(self.stored["sum"].name)
            known = ~np.isnan(sums)
            totals = _work_out(["sum"], nodes[known], sums[known], size)["sum"]
        else:
            totals = self.statistic("sum")[:, 0]
        return np.nan_to_num(np.abs(totals), nan=-1)

    def greatest(self, count: int) -> list[int]:
        """The nodes that matter most, the greatest first."""
        order = np.argsort(-self.weights, kind="stable")[:count]
        if len(order) == 0 or self.weights[order[0]] < 0:
            raise UsageError(f"no node has a value of {quoted(self.metric.name)}")
        return [node for node in order.tolist() if self.weights[node] >= 0]


def _work_out(names: Sequence[str], cells: Array, values: Array, size: int) -> dict[str, Array]:
    counts = np.bincount(cells, minlength=size)
    sums = np.where(counts > 0, np.bincount(cells, values, minlength=size), np.nan)
    found = {"count": counts.astype(float), "sum": sums, "mean": sums / np.maximum(counts, 1)}
    if quantiles := [name for name in names if name in _FRACTIONS]:
        order = np.argsort(values)
        order = order[np.argsort(cells[order].astype(np.min_scalar_type(size)), kind="stable")]
        filled = counts > 0
        first, last = (np.cumsum(counts) - counts)[filled], counts[filled] - 1
        for name in quantiles:
            place = last * _FRACTIONS[name]
            low = values[order[first + np.floor(place).astype(int)]]
            high = values[order[first + np.ceil(place).astype(int)]]
            found[name] = np.full(size, np.nan)
            with np.errstate(invalid="ignore"):
                found[name][filled] = np.where(low == high, low, low + place % 1 * (high - low))
    return {name: found[name] for name in names}
