import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from ..result import Result
from ..store import Array
from . import canvas, options
from .spreads import Spreads

POINTS = 128


def violin(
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
    """The shape of the distribution at the greatest nodes, with median and quartiles."""
    spreads = Spreads(result.measure(metric, over_ranks), node, options.names(by), top, log)
    outlines, colors, quartiles, medians = [], [], [], []
    for each in spreads:
        values = np.log(each.values[each.values > 0]) if spreads.log else each.values
        if len(values) == 0:
            continue
        places, density = _density(values)
        places = np.exp(places) if spreads.log else places
        half = density * each.height * 0.6
        sides = np.r_[each.position - half, each.position + half[::-1]]
        outlines.append(np.c_[np.r_[places, places[::-1]], sides])
        colors.append(each.color)
        quartiles.append([(each.p25, each.position), (each.p75, each.position)])
        medians.append((each.median, each.position))

    ax = spreads.prepare(ax)
    faces = [canvas.paler(color) for color in colors]
    ax.add_collection(PolyCollection(outlines, facecolors=faces, edgecolors=colors, gid="violins"))
    ax.add_collection(LineCollection(quartiles, colors="black", linewidths=2, gid="quartiles"))
    ax.plot(*np.array(medians).T, "o", color="black", mfc="white", markersize=4, gid="medians")
    canvas.include(ax.xaxis, np.concatenate(outlines)[:, 0])
    return spreads.finish(ax)


def _density(values: Array) -> tuple[Array, Array]:
    """A smoothed histogram from the least to the greatest value, with a peak of 1."""
    least, extent = values.min(), np.ptp(values)
    if extent == 0:
        return np.array([least, least]), np.ones(2)
    steps = (values - least) / extent * (POINTS - 1)
    counts = np.bincount(np.rint(steps).astype(int), minlength=POINTS)
    bandwidth = max(0.6 * steps.std() * len(values) ** -0.2, 1)
    grid = np.arange(POINTS)
    density = np.exp(-0.5 * ((grid[:, None] - grid) / bandwidth) ** 2) @ counts
    return np.linspace(least, least + extent, POINTS), density / density.max()
