"""The rows that box and violin plots share: a sample for each node and group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ..measure import Measure
from ..store import Array
from ..tree import Node
from . import canvas, subjects


@dataclass(frozen=True)
class Spread:
    values: Array
    position: float
    height: float
    color: str
    p25: float
    median: float
    p75: float


class Spreads:
    """One node has a row for each group; several have a row each, which the groups share."""

    def __init__(
        self,
        measure: Measure,
        nodes: Node | Sequence[Node],
        keys: list[str],
        top: int,
        log: bool | None,
    ) -> None:
        self.measure, self.keys = measure, keys
        self.nodes, nodes_note = subjects.some_nodes(measure, nodes, top)
        self.samples = subjects.finite_samples(measure, self.nodes)
        self.groups = measure.result.groups(keys)
        self.rows_are_groups = bool(keys) and len(self.nodes) == 1
        most = 30 if self.rows_are_groups else 6
        self.levels, levels_note = subjects.some_levels(self.groups, self.samples.profile, most)
        self.log = canvas.wants_log(self.samples.value, log)
        lost = subjects.positive(self.samples)[1] if self.log else ""
        self.notes = [nodes_note, levels_note, lost]

    def __iter__(self) -> Iterator[Spread]:
        names = ("p25", "median", "p75")
        is_stored = all(self.measure.supplies(name, self.keys) for name in names)
        stored = self.measure.statistics(names, self.nodes, self.keys) if is_stored else {}
        shared = 1 if self.rows_are_groups else len(self.levels)
        for row, node in enumerate(self.nodes):
            samples = self.samples.at(node)
            level_of = self.groups.of_row[samples.profile]
            for place, level in enumerate(self.levels):
                values = samples.value[level_of == level]
                if len(values) == 0:
                    continue
                if is_stored:
                    quartiles = [stored[name][row, level] for name in names]
                else:
                    quartiles = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
                position = (
                    place if self.rows_are_groups else row + 0.8 * ((place + 0.5) / shared - 0.5)
                )
                yield Spread(
                    values, position, 0.68 / shared, canvas.COLORS[place % shared], *quartiles
                )

    def prepare(self, ax: Axes | None) -> Axes:
        lines = len(self.nodes) * len(self.levels)
        inches = 0.36 if self.rows_are_groups or len(self.levels) == 1 else 0.17
        ax = canvas.prepare(ax, max(1.3 + inches * lines, 2.6), 9)
        canvas.value_axis(ax.xaxis, self.measure.label, self.log)
        return ax

    def finish(self, ax: Axes) -> Axes:
        nodes = self.measure.result.call_tree.labels(self.nodes)
        groups = self.groups.labels(self.levels)
        canvas.label_rows(ax, groups if self.rows_are_groups else nodes)
        if self.rows_are_groups:
            canvas.name_axis(ax.yaxis, self.groups.key)
        elif self.keys:
            handles = [Patch(color=color, alpha=0.7) for color in canvas.COLORS[: len(groups)]]
            canvas.legend(ax, handles, groups, self.groups.key)
        title = f"Spread of {self.measure.metric.name} over the profiles"
        return canvas.finish(
            ax, title + (f", at {nodes[0]}" if len(nodes) == 1 else ""), self.notes
        )
