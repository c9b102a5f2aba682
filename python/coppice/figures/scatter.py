from typing import Annotated

import numpy as np
from matplotlib.axes import Axes

from ..errors import UsageError, unknown
from ..measure import Measure
from ..result import Result
from ..store import Array
from ..text import counted, quoted
from . import canvas, options, subjects
from .options import Option


def scatter(
    result: Result,
    *,
    metric: options.Metric = None,
    x: Annotated[str | None, Option("a metric, or a metadata key with numbers")] = None,
    node: options.Node = None,
    by: options.By = (),
    log: options.Log = None,
    over_ranks: options.OverRanks = None,
    ax: Axes | None = None,
) -> Axes:
    """A point for each profile: one node's metric against another, or against metadata.

    By default that is the numeric key that matters most.
    """
    measure, keys = result.measure(metric, over_ranks), options.names(by)
    at = subjects.one_node(measure, node)
    samples = subjects.finite_samples(measure, [at])
    across, label, is_date = _across(measure, at, _default(measure, at) if x is None else x)
    xs, ys = across[samples.profile], samples.value
    x_log, y_log = not is_date and canvas.wants_log(xs, log), canvas.wants_log(ys, log)
    is_shown = np.isfinite(xs) & ((xs > 0) | (not x_log)) & ((ys > 0) | (not y_log))
    if not is_shown.any():
        raise UsageError(f"no profile has both {quoted(measure.metric.name)} and {quoted(label)}")
    xs, ys, profiles = xs[is_shown], ys[is_shown], samples.profile[is_shown]
    groups = result.groups(keys)
    levels, left_out = subjects.some_levels(groups, profiles, 7)

    ax = canvas.prepare(ax, 4.8)
    lines = []
    for level, color, marker in zip(levels, canvas.COLORS, canvas.MARKERS, strict=False):
        own = groups.of_row[profiles] == level
        lines.append(canvas.dots(ax, xs[own], ys[own], color, marker, (x_log, y_log)))
    canvas.value_axis(ax.xaxis, label, x_log)
    canvas.value_axis(ax.yaxis, measure.label, y_log)
    if is_date:
        canvas.date_axis(ax.xaxis, label)
    if keys:
        canvas.legend(ax, lines, groups.labels(levels), groups.key)
    lost = len(samples) - len(xs)
    title = f"{result.call_tree.labels([at], 80)[0]} in {counted(len(xs), 'profile')}"
    return canvas.finish(ax, title, [left_out, f"{lost:,} more cannot be placed" if lost else ""])


def _default(measure: Measure, node: int) -> str:
    choices = subjects.telling_keys(measure, node, 1000, numeric=True)
    choices += [name for name in measure.result.metrics if name != measure.metric.name]
    if not choices:
        raise UsageError("there is no second metric, and no metadata key with numbers that vary")
    return choices[0]


def _across(measure: Measure, node: int, name: str) -> tuple[Array, str, bool]:
    """A value for each profile, the axis's label, and whether the values are dates."""
    result = measure.result
    keys = result.stored("metadata").columns
    if name in keys and name not in result.metrics:
        numbers, is_date = subjects.positions(result.groups([name]))
        return numbers, name, is_date
    if not any(name in (each.name, each.native, each.alias) for each in result.metrics.values()):
        raise unknown("metric or metadata key", name, [*result.metrics, *keys])
    other = result.measure(name, measure.over_ranks)
    samples, values = other.samples([node]), np.full(result.profile_count, np.nan)
    values[samples.profile] = samples.value
    return values, other.label, False
