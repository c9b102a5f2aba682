import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ..errors import UsageError
from ..result import Result
from ..text import counted, quoted, shortened
from . import canvas, options
from .totals import Totals, profile_counts

WIDTH = 10
THINNEST = 1 / 1500
MOST_LEVELS = 40
MOST_LABELS = 300


def flame(
    result: Result,
    *,
    metric: options.Metric = None,
    node: options.Node = None,
    over_ranks: options.OverRanks = None,
    ax: Axes | None = None,
) -> Axes:
    """The call tree as a flame graph of the mean profile.

    A profile that lacks a node adds nothing to its width.
    """
    measure, tree = result.measure(metric, over_ranks), result.call_tree
    root = None if node is None else tree.find(node)
    nodes = range(len(tree)) if root is None else tree.subtree(root)
    totals, profiles = Totals(measure, (), [0]), int(profile_counts(measure, root, ())[0])
    amount, below = (each[:, 0] / max(profiles, 1) for each in (totals.inclusive, totals.below))
    top_depth = int(tree.depth[nodes[0]])
    whole = sum(amount[at] for at in nodes if tree.depth[at] == top_depth)
    if whole == 0:
        raise UsageError(f"{quoted(str(node))} has no positive {quoted(measure.metric.name)}")

    # For each node drawn: where its next child starts, and by how much its children shrink.
    room = {int(tree.parent[nodes[0]]): [0.0, 1.0]}
    frames: list[tuple[int, float, float, int]] = []
    for at, parent in zip(nodes, tree.parent[nodes.start : nodes.stop].tolist(), strict=True):
        if parent in room:
            left, scale = room[parent]
            width, level = amount[at] * scale, int(tree.depth[at]) - top_depth
            room[parent][0] += width
            if width >= whole * THINNEST and level < MOST_LEVELS:
                room[at] = [left, scale * min(1, amount[at] / (below[at] or amount[at]))]
                frames.append((at, left, width, level))

    levels = max((level for *_, level in frames), default=0) + 1
    ax = canvas.prepare(ax, max(1.3 + 0.26 * levels, 2.2), WIDTH)
    boxes = [[(x, y), (x + w, y), (x + w, y + 1), (x, y + 1)] for _, x, w, y in frames]
    shades = [canvas.paler(canvas.COLORS[sum(tree.names[at].encode()) % 6]) for at, *_ in frames]
    ax.add_collection(PolyCollection(boxes, facecolors=shades, edgecolors="white", linewidths=0.5))
    inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    for at, left, width, level in sorted(frames, key=lambda frame: -frame[2])[:MOST_LABELS]:
        name = canvas.fitted(shortened(tree.names[at], 200), width / whole * inches * 1.2 - 0.06, 8)
        if name:
            text = ax.text(left + width / 2, level + 0.5, name, ha="center", va="center", size=8)
            text.set_in_layout(False)
    ax.set(xlim=(0, whole), ylim=(0, levels), yticks=[])
    ax.spines["left"].set_visible(False)
    canvas.value_axis(ax.xaxis, measure.label)
    ax.grid(False)

    hidden = int(np.count_nonzero(amount[nodes.start : nodes.stop])) - len(frames)
    notes = [f"{counted(hidden, 'node')} too thin or deep to show" if hidden else ""]
    if any(scale < 0.99 for _, scale in room.values()):
        notes.append("children that exceed their parent are narrowed to fit")
    return canvas.finish(
        ax, f"{measure.metric.name}, mean of {counted(profiles, 'profile')}", notes
    )
