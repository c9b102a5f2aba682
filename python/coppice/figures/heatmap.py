from typing import Annotated

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes

from ..errors import UsageError
from ..measure import Measure
from ..result import Result
from ..store import Array
from ..text import number, shortened, with_unit
from . import canvas, options, subjects
from .options import Option

MOST_COLUMNS = 30


def heatmap(
    result: Result,
    *,
    metric: options.Metrics = (),
    node: options.Nodes = (),
    by: options.By = (),
    stat: Annotated[str, Option("the statistic")] = "median",
    top: options.Top = 30,
    log: options.Log = None,
    over_ranks: options.OverRanks = None,
    ax: Axes | None = None,
) -> Axes:
    """A statistic of the greatest nodes, for several metrics or for groups of profiles.

    By default the columns are the groups of the result's statistics, or else the metrics that
    have the unit and scope of the main one.
    """
    metrics = options.names(metric)
    keys = options.names(by) or (result.stats_keys if len(metrics) < 2 else [])
    if keys and len(metrics) > 1:
        raise UsageError("a heat map has a column for each metric or for each group, not both")
    measures = [result.measure(name, over_ranks) for name in metrics or _alike(result, bool(keys))]
    nodes, left_out = subjects.some_nodes(measures[0], node, top)
    units_differ = len({_unit(each, stat) for each in measures}) > 1
    if keys:
        groups = result.groups(keys)
        levels, note = subjects.some_levels(groups, None, MOST_COLUMNS)
        values, labels = measures[0].statistic(stat, nodes, keys)[:, levels], groups.labels(levels)
    else:
        options.check_range("metric", len(measures), 1, MOST_COLUMNS)
        values, note = np.hstack([each.statistic(stat, nodes) for each in measures]), ""
        labels = [
            with_unit(shortened(each.metric.name, 32), _unit(each, stat) if units_differ else "")
            for each in measures
        ]
    if not np.isfinite(values).any():
        raise UsageError(f"none of these nodes has a {stat}; choose others, or another metric")

    scale = with_unit(stat, _unit(measures[0], stat))
    shades = np.where(np.isfinite(values), values, np.nan)
    if units_differ:
        scale = "share of the column's greatest"
        greatest = np.nan_to_num(np.abs(shades)).max(axis=0)
        shades = shades / np.where(greatest > 0, greatest, 1)
    # A zero would look like a missing value.
    log = canvas.wants_log(shades, False if log is None and (shades <= 0).any() else log)
    rows = result.call_tree.labels(nodes)
    inches = min(
        max(max(0.85, 0.085 * max(map(len, labels)) + 0.1) * len(labels), 2.0),
        0.55 * max(len(labels), 13),
    )
    width = max(inches + 0.075 * max(map(len, rows)) + 1.6, 6)
    ax = canvas.prepare(ax, max(0.24 * len(nodes) + 1.9, 3.2), width)
    mesh = ax.pcolormesh(
        np.arange(len(labels) + 1) - 0.5,
        np.arange(len(nodes) + 1) - 0.5,
        shades,
        cmap=canvas.COLOR_MAP,
        norm=colors.LogNorm() if log else colors.Normalize(),
    )
    canvas.label_rows(ax, rows)
    canvas.label_columns(ax, labels, inches)
    canvas.name_axis(ax.xaxis, ", ".join(keys))
    ax.spines[:].set_visible(False)
    canvas.color_bar(ax, mesh, scale, log)
    if values.size <= 400 and len(labels) <= 12:
        _write_values(ax, values, mesh.norm(mesh.get_array()).filled(1).reshape(values.shape))
    subject = measures[0].metric.name if len(measures) == 1 else "each metric"
    return canvas.finish(ax, f"{stat.capitalize()} of {subject}", [left_out, note])


def _alike(result: Result, only_main: bool) -> list[str]:
    main = result.metric()
    others = [
        name
        for name, each in result.metrics.items()
        if each != main and (each.unit, each.scope) == (main.unit, main.scope)
    ]
    if result.measure().stored:
        others = [name for name in others[:100] if result.measure(name).stored]
    return [main.name, *others[: 0 if only_main else 7]]


def _unit(measure: Measure, stat: str) -> str:
    if stat in measure.stored:
        return measure.stored[stat].unit
    return "" if stat == "count" else measure.metric.unit


def _write_values(ax: Axes, values: Array, lightness: Array) -> None:
    for (row, column), value in np.ndenumerate(values):
        color = "black" if lightness[row, column] > 0.55 else "white"
        text = ax.text(column, row, number(value, 3), ha="center", va="center", color=color, size=8)
        text.set_in_layout(False)
