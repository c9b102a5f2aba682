from typing import Annotated

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ..errors import UsageError
from ..levels import Levels
from ..result import Result
from ..store import Array
from ..text import counted, shortened
from . import canvas, options, subjects
from .options import Option

MOST_LINES = 1000
MOST_TICKS = 24
INCHES_APART = 1.6


def parallel(
    result: Result,
    *,
    metric: options.Metric = None,
    node: options.Node = None,
    by: Annotated[options.Names, Option("a metadata key for an axis", "KEY", repeats=True)] = (),
    log: options.Log = None,
    over_ranks: options.OverRanks = None,
    ax: Axes | None = None,
) -> Axes:
    """Parallel coordinates: a line for each profile, through its metadata to a node's value.

    The default keys are the five that matter most. A key's values are evenly spaced, in order.
    """
    measure = result.measure(metric, over_ranks)
    at = subjects.one_node(measure, node)
    keys = options.names(by) or subjects.telling_keys(measure, at, 40)[:5][::-1]
    if not keys:
        raise UsageError("no metadata key divides these profiles into a few groups; name some")
    options.check_range("by", len(keys), 1, 12)
    samples, lost = subjects.finite_samples(measure, [at]), ""
    if log := canvas.wants_log(samples.value, log):
        samples, lost = subjects.positive(samples)
    total = len(samples)
    picks = np.linspace(0, total - 1, min(total, MOST_LINES)).round().astype(int)
    # Shuffled, or the greatest values would cover all others.
    picks = np.random.default_rng(0).permutation(picks)
    samples = samples.where(np.argsort(samples.value, kind="stable")[picks])
    axes = [result.groups([key]) for key in keys]

    ax = canvas.prepare(ax, 5.2, max(INCHES_APART * (len(keys) + 1.4), 6))
    lines = LineCollection(
        [],
        array=samples.value,
        cmap=canvas.COLOR_MAP,
        norm=colors.LogNorm() if log else colors.Normalize(),
        linewidths=1.2 if total < 100 else 0.6,
        alpha=0.8 if total < 100 else 0.45,
    )
    ax.add_collection(lines, autolim=False)
    # The colour bar is the last axis. It also widens a scale that has only one value.
    canvas.color_bar(ax, lines, measure.label, log, pad=0)
    heights = [_draw_axis(ax, x, groups, samples.profile) for x, groups in enumerate(axes)]
    heights.append(np.asarray(lines.norm(samples.value)))
    places = np.broadcast_arrays(np.arange(len(heights)), np.transpose(heights))
    lines.set_segments(np.stack(places, axis=-1))
    labels = [shortened(key, 22) for key in keys]
    ax.set_xticks(range(len(keys)), [canvas.literal(label) for label in labels])
    ax.set(xlim=(-0.85, len(keys)), ylim=(0, 1), yticks=[])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    thinned = f"{len(samples):,} are shown, evenly from the least value to the greatest"
    title = f"{result.call_tree.labels([at], 80)[0]} in {counted(total, 'profile')}"
    return canvas.finish(ax, title, [thinned if len(samples) < total else "", lost])


def _draw_axis(ax: Axes, x: int, groups: Levels, profiles: Array) -> Array:
    """Returns the height of each profile on it."""
    used, place = np.unique(groups.of_row[profiles], return_inverse=True)
    heights = np.linspace(0.03, 0.97, len(used)) if len(used) > 1 else np.array([0.5])
    ax.axvline(x, color="#444444", linewidth=0.9)
    backing = {"facecolor": "white", "alpha": 0.85, "edgecolor": "none", "pad": 1}
    for tick in np.unique(np.linspace(0, len(used) - 1, MOST_TICKS).round().astype(int)):
        label = canvas.literal(groups.label(used[tick], 19))
        ax.text(x - 0.03, heights[tick], label, ha="right", va="center", size=8, bbox=backing)
    return np.asarray(heights[place])
