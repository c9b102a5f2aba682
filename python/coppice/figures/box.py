import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from ..result import Result
from . import canvas, options
from .spreads import Spreads


def box(
    result: Result,
    *,
    metric: options.Metric = None,
    node: options.Nodes = (),
    by: options.By = (),
    top: options.Top = 12,
    log: options.Log = None,
    over_ranks: options.OverRanks = None,
    ax: Axes | None = None,
) -> Axes:
    """Quartiles, whiskers and outliers of the greatest nodes.

    Whiskers end at the last values within 1.5 interquartile ranges of the box.
    """
    spreads = Spreads(result.measure(metric, over_ranks), node, options.names(by), top, log)
    boxes, colors, whiskers, medians = [], [], [], []
    outliers: list[tuple[float, float]] = []
    for each in spreads:
        y, low, high = (
            each.position,
            each.position - each.height / 2,
            each.position + each.height / 2,
        )
        reach = 1.5 * (each.p75 - each.p25)
        is_outside = (each.values < each.p25 - reach) | (each.values > each.p75 + reach)
        inside, outside = each.values[~is_outside], each.values[is_outside]
        boxes.append([(each.p25, low), (each.p75, low), (each.p75, high), (each.p25, high)])
        colors.append(each.color)
        medians.append([(each.median, low), (each.median, high)])
        whiskers.append([(inside.min(initial=each.p25), y), (inside.max(initial=each.p75), y)])
        outside = outside[outside > 0] if spreads.log else outside
        shown = canvas.distinguishable(200, np.log(outside) if spreads.log else outside)
        outliers += [(value, y) for value in outside[shown]]

    ax = spreads.prepare(ax)
    ax.add_collection(LineCollection(whiskers, colors=colors, linewidths=1.2, gid="whiskers"))
    faces = [canvas.paler(color) for color in colors]
    ax.add_collection(
        PolyCollection(boxes, facecolors=faces, edgecolors=colors, zorder=2, gid="boxes")
    )
    ax.add_collection(
        LineCollection(medians, colors="black", linewidths=1.4, zorder=3, gid="medians")
    )
    points = np.array(outliers).reshape(-1, 2).T
    ax.plot(*points, ".", color="#555555", markersize=3, alpha=0.6, gid="outliers")
    canvas.include(ax.xaxis, np.array(whiskers)[:, :, 0])
    return spreads.finish(ax)
