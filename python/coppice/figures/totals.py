"""Amounts that add up over the call tree, for figures that divide a whole into parts."""

from collections.abc import Sequence

import numpy as np

from ..errors import UsageError
from ..measure import Measure
from ..store import Array
from ..text import quoted


class Totals:
    """Sums over the profiles of each group: a row for each node, a column for each group.

    Medians and means would not do, as each is of the profiles that have its node.
    """

    def __init__(self, measure: Measure, keys: Sequence[str], levels: Sequence[int]) -> None:
        metric, tree = measure.metric, measure.result.call_tree
        if metric.additive != "yes" or metric.scope == "neither":
            raise UsageError(
                f"{quoted(metric.name)} does not add up across nodes; choose a metric that does"
            )
        sums = measure.statistic("sum", None, keys)[:, levels]
        is_known = np.isfinite(sums)
        self.inclusive: Array = np.where(is_known, np.maximum(sums, 0), 0)
        self.below: Array = np.zeros_like(sums)
        """The sum of the children's inclusive amounts."""
        for nodes in reversed(tree.generations()):
            is_whole = is_known[nodes] & (metric.scope == "inclusive")
            self.inclusive[nodes] += np.where(is_whole, 0, self.below[nodes])
            if tree.parent[nodes[0]] >= 0:
                np.add.at(self.below, tree.parent[nodes], self.inclusive[nodes])
        if not self.inclusive.any():
            raise UsageError(f"no node has a finite, positive sum of {quoted(metric.name)}")


def profile_counts(measure: Measure, node: int | None, keys: Sequence[str]) -> Array:
    """For each group, its profiles that have the node or one below it; without a node, any."""
    groups = measure.result.groups(keys)
    nodes = None if node is None else measure.result.call_tree.subtree(node)
    has_it = np.zeros(len(groups.of_row), bool)
    has_it[measure.samples(nodes).profile] = True
    return np.bincount(groups.of_row[has_it], minlength=len(groups))
