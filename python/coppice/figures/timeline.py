from typing import Annotated

import numpy as np
from matplotlib.axes import Axes

from ..errors import UsageError
from ..findings import Analysis, Findings
from ..result import Result
from ..store import Array
from ..text import percent, quoted, shortened
from ..tree import several
from . import canvas, options, subjects
from .options import Option

CHANGEPOINTS = Analysis("changepoints", ("metric", "order", "at_number", "before", "after"))
MOST_SERIES = 6
MOST_LABELS = 8


def timeline(
    result: Result,
    *,
    metric: options.Metric = None,
    node: options.Nodes = (),
    order: Annotated[str | None, Option("the metadata key with the date or number", "KEY")] = None,
    by: options.By = (),
    log: options.Log = None,
    over_ranks: options.OverRanks = None,
    table: options.Table = None,
    ax: Axes | None = None,
) -> Axes:
    """Each profile's value over time, with the change points and the levels between them.

    These come from the step changepoints, whose key and groups are then the default, and whose
    worst shift chooses the node.
    """
    tree, keys = result.call_tree, options.names(by)
    found, shifts, remark = _shifts(result, table, metric, order, keys)
    if found and len(shifts):
        metric, order = found.metrics[shifts[0]], found.table.dictionary("order")[0]
    keys = found.keys if found else keys
    measure, order = result.measure(metric, over_ranks), order or _date_key(result)
    worst = [tree.ids[found.paths[row]] for row in shifts[:1] if found]
    named = several(node) or worst or measure.greatest(1)
    nodes, left_out = subjects.some_nodes(measure, named, MOST_SERIES)
    options.check_range("node", len(nodes), 1, MOST_SERIES)

    times, is_date = subjects.positions(result.groups([order]))
    samples = subjects.finite_samples(measure, nodes)
    total, samples = len(samples), samples.where(np.isfinite(times[samples.profile]))
    if len(samples) == 0:
        raise UsageError(f"{quoted(order)} is a date or a number in none of these profiles")
    if log := canvas.wants_log(samples.value, log):
        samples = subjects.positive(samples)[0]
    groups = result.groups(keys)
    counts = np.bincount(groups.of_row[samples.profile], minlength=len(groups))
    shifts_of: dict[tuple[int, int], list[int]] = {}
    if found:
        level_of = found.groups.matching(groups)
        for row in shifts[np.isin(found.paths[shifts], [tree.paths[at] for at in nodes])]:
            shifts_of.setdefault((tree.ids[found.paths[row]], level_of[row]), []).append(row)
    for place, (_, level) in enumerate(shifts_of):  # Groups with shifts are shown before others.
        counts[level] += (len(shifts_of) - place) * total * (level >= 0 and counts[level] > 0)
    levels, note = subjects.commonest(counts, MOST_SERIES // len(nodes))
    series = [(at, level) for at in nodes for level in levels]

    ax = canvas.prepare(ax, 4.4, 9)
    handles = []
    marks: list[tuple[int, float, str]] = []
    for (at, level), color, marker in zip(series, canvas.COLORS, canvas.MARKERS, strict=False):
        own = samples.at(at)
        own = own.where(groups.of_row[own.profile] == level)
        xs = times[own.profile]
        handles.append(canvas.dots(ax, xs, own.value, color, marker, (False, log)))
        if found and len(xs) and (rows := sorted(shifts_of.get((at, level), []))):
            places = canvas.days(found["at_number"][rows]) if is_date else found["at_number"][rows]
            heights = [found["before"][rows[0]], *found["after"][rows]]
            edges = [xs.min(), *places, xs.max()]
            ax.step(edges, [*heights, heights[-1]], "k", where="post", lw=1.2, gid="levels")
            marks += [(row, x, color) for row, x in zip(rows, places, strict=True)]
    canvas.value_axis(ax.xaxis, order)
    canvas.value_axis(ax.yaxis, measure.label, log)
    if is_date:
        canvas.date_axis(ax.xaxis, order)
    if found:
        _label_shifts(ax, found, marks)

    names = tree.labels(nodes, 80 if len(nodes) == 1 else 32)
    if len(series) > 1:
        parts = [names if len(nodes) > 1 else [""], groups.labels(levels)]
        labels = [", ".join(filter(None, (a, b))) for a in parts[0] for b in parts[1]]
        canvas.legend(ax, handles, labels, groups.key)
    lost = f"{total - len(samples):,} values cannot be placed" if len(samples) < total else ""
    remark = remark or ("" if marks else "the result has no change point here")
    title = f"{names[0] if len(nodes) == 1 else 'Regions'} over {order}"
    return canvas.finish(ax, title, [remark, left_out, note.replace("commonest", "first"), lost])


def worst_first(found: Findings, rows: Array) -> Array:
    """Recent shifts come before older ones."""
    rows = found.worst_first(rows, found["after"] - found["before"])
    return rows.take(np.argsort(found["recent"][rows] != 1, kind="stable"))


def _shifts(
    result: Result, table: str | None, metric: str | None, order: str | None, keys: list[str]
) -> tuple[Findings | None, Array, str]:
    """The table and its rows for this figure, worst first; or why there are none."""
    found, none = CHANGEPOINTS.find(result, table), np.zeros(0, int)
    if found is None:
        return None, none, 'for change points, add a step with op = "changepoints" to the job'
    orders = found.table.dictionary("order")
    if keys not in ([], found.keys) or (order and orders and order not in orders):
        return None, none, "the change points are of other groups, or in another order"
    # Later steps may have taken away what the table is about.
    known = zip(found.paths, found.metrics, strict=True)
    is_here = [path in result.call_tree.ids and name in result.metrics for path, name in known]
    rows = worst_first(found, np.flatnonzero(is_here))
    if len(rows) and metric is None:
        main = result.metric().name
        metric = main if main in found.metrics[rows] else found.metrics[rows[0]]
    return found, rows[found.metrics[rows] == result.metric(metric).name], ""


def _label_shifts(ax: Axes, found: Findings, marks: list[tuple[int, float, str]]) -> None:
    """Above the data, each on a line of its own; of many, the greatest."""
    change, changed = found["relative_change"], found.table.texts("changed")
    marks = sorted(marks, key=lambda mark: -abs(float(np.nan_to_num(change[mark[0]]))))
    marks = sorted(marks[:MOST_LABELS], key=lambda mark: mark[1])
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array(ax.get_ylim()))
    top = low + (high - low) / (1 - 0.055 * len(marks))
    ax.set_ylim(scale.inverted().transform(np.array([low, top])))
    for line, (row, x, color) in enumerate(marks):
        y, is_left = 0.975 - 0.055 * line, x < np.mean(ax.get_xlim())
        ax.axvline(x, ymax=y + 0.02, color=color, linestyle=":", linewidth=1.3, gid="shift")
        text = "  ".join(filter(None, [percent(change[row]), shortened(changed[row], 44)]))
        ax.text(
            x,
            y,
            canvas.literal(f" {text} "),
            transform=ax.get_xaxis_transform(),
            ha="left" if is_left else "right",
            va="center",
            size=8.5,
            color=color,
            bbox={"facecolor": "white", "alpha": 0.8, "edgecolor": "none", "pad": 0},
        )


def _date_key(result: Result) -> str:
    metadata = result.stored("metadata")
    for key in sorted(metadata.columns, key=lambda key: key != "launchdate"):
        if (metadata.kinds(key, [slice(1)]) == b"date").any() or key.lower().endswith("date"):
            return key
    raise UsageError("no metadata key is a date; name the one that orders the runs with --order")
