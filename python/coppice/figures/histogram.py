from typing import Annotated

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from ..errors import UsageError
from ..findings import Analysis, Findings
from ..measure import Measure
from ..result import Result
from ..store import Array
from ..text import counted, quoted
from ..tree import Node
from . import canvas, options, subjects
from .options import Option

HISTOGRAM = Analysis("histogram", ("metric", "bin", "low", "high", "count"))
MOST_GROUPS = 6

Bars = dict[str, tuple[Array, Array]]
"""For each group, its counts and edges."""


def histogram(
    result: Result,
    *,
    metric: options.Metric = None,
    node: options.Node = None,
    by: options.By = (),
    bins: Annotated[int | None, Option("the number of bins", "N")] = None,
    log: options.Log = None,
    over_ranks: options.OverRanks = None,
    table: options.Table = None,
    ax: Axes | None = None,
) -> Axes:
    """How one node's values are distributed over the profiles.

    The default node is the greatest. The bins are those of the step histogram, if the result has
    them and no others are asked for.
    """
    keys, found = options.names(by), HISTOGRAM.find(result, table)
    fits = bins is None and not log and over_ranks is None
    fits = fits and found is not None and keys in ([], found.keys)
    if table is not None and not fits:
        raise UsageError(f"the table {quoted(table)} has its own bins, groups and scale")
    if found and fits and (table or _has_metric(found, metric)):
        metric, rows = found.rows_of_metric(metric)
        path, bars, notes = _stored(found, rows, node)
        keys, label, log = found.keys, found.axis_label(metric, "low"), False
    else:
        measure = result.measure(metric, over_ranks)
        at = subjects.one_node(measure, node)
        path, label = result.call_tree.paths[at], measure.label
        bars, log, notes = _binned(measure, at, keys, bins, log)

    ax = canvas.prepare(ax)
    steps = []
    for (counts, edges), color in zip(bars.values(), canvas.COLORS, strict=False):
        steps.append(ax.stairs(counts, edges, fill=True, color=color, alpha=0.25 if keys else 0.85))
        if not keys and len(counts) <= 60:
            ax.vlines(edges[1:-1], 0, np.minimum(counts[:-1], counts[1:]), color="white", lw=0.6)
        if keys:
            steps[-1] = ax.stairs(counts, edges, color=color, linewidth=1.4)
    canvas.value_axis(ax.xaxis, label, log)
    canvas.value_axis(ax.yaxis, "profiles")
    ax.yaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if keys:
        canvas.legend(ax, steps, list(bars), ", ".join(keys))
    total = counted(int(sum(counts.sum() for counts, _ in bars.values())), "profile")
    return canvas.finish(ax, f"{result.call_tree.short([path], 80)[0]} in {total}", notes)


def _has_metric(found: Findings, metric: str | None) -> bool:
    known = found.table.dictionary("metric")
    return bool(known) and (metric in (None, *known) or found.result.metric(metric).name in known)


def _stored(found: Findings, rows: Array, node: Node | None) -> tuple[str, Bars, list[str]]:
    if node is not None:
        rows = found.rows_of_nodes(rows, [found.result.call_tree.find(node)])
    rows = rows[np.isfinite(found["count"][rows])]
    if len(rows) == 0:
        raise UsageError("there are no values to draw; choose another node or metric")
    path = found.paths[rows[found.weights[rows].argmax()]]
    rows = rows[found.paths[rows] == path]
    level_of = found.groups.of_row[rows]
    levels, left_out = subjects.commonest(np.bincount(level_of, found["count"][rows]), MOST_GROUPS)
    bars = {}
    for label, level in zip(found.groups.labels(levels), levels, strict=True):
        own = rows[level_of == level]
        bars[label] = found["count"][own], np.append(found["low"][own], found["high"][own[-1]])
    return path, bars, [left_out]


def _binned(
    measure: Measure, node: int, keys: list[str], bins: int | None, log: bool | None
) -> tuple[Bars, bool, list[str]]:
    samples, lost = subjects.finite_samples(measure, [node]), ""
    if log := canvas.wants_log(samples.value, log):
        samples, lost = subjects.positive(samples)
    if bins is None:
        bins = int(np.clip(np.ceil(2 * len(samples) ** (1 / 3)), 5, 80))
    options.check_range("bins", bins, 1, 10_000)
    least, most = samples.value.min(), samples.value.max()
    if most - least <= abs(most) * 1e-9:
        least, most, bins = least - (abs(least) * 0.05 or 0.5), most + (abs(most) * 0.05 or 0.5), 1
    edges = np.geomspace(least, most, bins + 1) if log else np.linspace(least, most, bins + 1)
    groups = measure.result.groups(keys)
    levels, left_out = subjects.some_levels(groups, samples.profile, MOST_GROUPS)
    level_of = groups.of_row[samples.profile]
    counts = [np.histogram(samples.value[level_of == level], edges)[0] for level in levels]
    labels = groups.labels(levels)
    return (
        {label: (each, edges) for label, each in zip(labels, counts, strict=True)},
        log,
        [left_out, lost],
    )
