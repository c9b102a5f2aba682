from dataclasses import dataclass
from typing import Annotated

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from ..errors import UsageError
from ..levels import Levels
from ..measure import Measure
from ..result import Result
from ..store import Array
from ..text import quoted, shortened, with_unit
from . import canvas, options, subjects
from .options import Option
from .totals import Totals, profile_counts

MOST_BARS = 30
TOP_DOWN = ("retiring", "frontendbound", "backendbound", "badspeculation")


@dataclass(frozen=True)
class Stack:
    title: str
    axis: str
    parts: list[str]
    heights: Array
    """A row for each part, a column for each bar."""
    note: str = ""


def breakdown(
    result: Result,
    *,
    metric: Annotated[options.Names, Option("the metric; several are stacked", repeats=True)] = (),
    node: options.Node = None,
    by: options.By = (),
    depth: Annotated[int | None, Option("count deeper regions in their ancestors", "N")] = None,
    top: Annotated[int, Option("the most regions to tell apart", "N")] = 7,
    topdown: Annotated[bool, Option("stack the four top-down shares of one node", "")] = False,
    share: Annotated[bool, Option("scale each bar to 100%", "")] = False,
    over_ranks: options.OverRanks = None,
    ax: Axes | None = None,
) -> Axes:
    """Stacked bars of regions, or of top-down shares, over a metadata key.

    A region's part is its own amount in the mean profile, without the regions below it. The
    default key is that of the statistics, or else the one that matters most.
    """
    metrics = _top_down(result) if topdown else options.names(metric)
    measures = [result.measure(name, over_ranks) for name in metrics or [result.metric().name]]
    at = subjects.one_node(measures[0], node)
    keys = options.names(by) or result.stats_keys
    keys = keys or subjects.telling_keys(measures[0], at, MOST_BARS)[:1]
    groups = result.groups(keys)
    if len(measures) > 1:
        profiles = subjects.finite_samples(measures[0], [at]).profile
        levels, left_out = subjects.some_levels(groups, profiles, MOST_BARS)
        stack = _of_metrics(measures, at, keys, levels)
    else:
        root = None if node is None else at
        counts = profile_counts(measures[0], root, keys)
        levels, left_out = subjects.commonest(counts, MOST_BARS)
        stack = _of_regions(measures[0], root, keys, levels, counts[levels], depth, top)
    return _draw(ax, stack, groups, levels, share, left_out)


def _top_down(result: Result) -> list[str]:
    def key(native: str) -> str:
        return "".join(filter(str.isalpha, native.lower()))

    found = [
        next((name for name, each in result.metrics.items() if key(each.native).endswith(end)), "")
        for end in TOP_DOWN
    ]
    if not all(found):
        raise UsageError(
            "the profiles lack the four top-down metrics; record them with Caliper's "
            "topdown.toplevel, or name the metrics to stack"
        )
    return found


def _of_metrics(measures: list[Measure], node: int, keys: list[str], levels: list[int]) -> Stack:
    options.check_range("metric", len(measures), 1, len(canvas.COLORS))
    if len({each.metric.unit for each in measures}) > 1:
        raise UsageError("metrics of different units cannot be stacked")
    means = np.vstack([each.statistic("mean", [node], keys)[:, levels] for each in measures])
    return Stack(
        f"Means at {measures[0].result.call_tree.labels([node], 80)[0]}",
        with_unit("mean", measures[0].metric.unit),
        [shortened(each.metric.name, 40) for each in measures],
        np.where(np.isfinite(means), np.maximum(means, 0), 0),
        "negative means are not shown" if (means < 0).any() else "",
    )


def _of_regions(
    measure: Measure,
    root: int | None,
    keys: list[str],
    levels: list[int],
    profiles: Array,
    depth: int | None,
    top: int,
) -> Stack:
    options.check_range("top", top, 1, len(canvas.COLORS))
    options.check_range("depth", depth or 0, 0, 1_000_000)
    tree, totals = measure.result.call_tree, Totals(measure, keys, levels)
    nodes = np.array(range(len(tree)) if root is None else tree.subtree(root))
    depths = tree.depth[nodes] - tree.depth[nodes[0]]
    whole = totals.inclusive[nodes[depths == 0]].sum(axis=0) / profiles
    if not whole.any():
        raise UsageError(f"{quoted(tree.paths[nodes[0]])} has no positive value to divide")

    # Unless it is given, the depth is the greatest at which the named parts make up most of it.
    deepest = int(depths.max())
    for limit in [deepest, *range(min(deepest - 1, 8), 0, -1)] if depth is None else [depth]:
        shown = nodes[depths <= limit]
        below = np.where((depths[depths <= limit] < limit)[:, None], totals.below[shown], 0)
        own = np.maximum(totals.inclusive[shown] - below, 0) / profiles
        # Between amounts and shares, so that neither the tall bars nor the short ones decide alone.
        merit = (own / np.sqrt(np.where(whole > 0, whole, 1))).sum(axis=1)
        order = np.argsort(-merit, kind="stable")[: np.count_nonzero(merit)]
        if merit[order[:top]].sum() >= 0.6 * merit.sum():
            break
    named, rest = np.sort(order[:top]), order[top:]
    parts = [
        label + (" (self)" if has_children else "")
        for label, has_children in zip(
            tree.labels(shown[named], 36), below[named].any(1), strict=True
        )
    ]
    heights = own[named]
    if len(rest):
        parts, heights = [*parts, f"{len(rest):,} other"], np.vstack([heights, own[rest].sum(0)])
    where = "" if root is None else f" in {tree.labels([root], 60)[0]}"
    where += f" down to depth {limit}" if limit < deepest else ""
    exceeds = (own.sum(axis=0) > 1.01 * whole).any()
    note = "some regions exceed their parents, so a bar may exceed the whole run" if exceeds else ""
    return Stack(f"Regions{where}, mean of the profiles", measure.label, parts, heights, note)


def _draw(
    ax: Axes | None, stack: Stack, groups: Levels, levels: list[int], share: bool, left_out: str
) -> Axes:
    heights, sums = stack.heights, stack.heights.sum(axis=0)
    heights = heights / np.where(sums > 0, sums, 1) if share else heights
    ax = canvas.prepare(ax, 4.8, 9 + max(len(levels) - 16, 0) * 0.2)
    colors = [*canvas.FILLS]
    if stack.parts[-1].endswith(" other"):
        colors.insert(len(heights) - 1, "#C8C8C8")
    bars = [
        ax.bar(range(len(levels)), part, 0.75, top - part, color=color, ec="white", lw=0.4)
        for part, top, color in zip(heights, heights.cumsum(axis=0), colors, strict=False)
    ]
    ax.set_ylim(0, 1 if share else (sums.max() or 1) * 1.04)
    canvas.value_axis(
        ax.yaxis, f"share of {stack.axis.rsplit(' [', 1)[0]}" if share else stack.axis
    )
    if share:
        ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    canvas.label_columns(ax, groups.labels(levels) if groups.key else ["all profiles"], 5.2)
    canvas.name_axis(ax.xaxis, groups.key)
    canvas.legend(ax, bars[::-1], stack.parts[::-1])
    return canvas.finish(ax, stack.title, [left_out, stack.note])
