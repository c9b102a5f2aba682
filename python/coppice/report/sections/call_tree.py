import math
from typing import Any

import numpy as np

from ... import plot
from ...measure import Measure
from ...store import Array
from ...text import shortened
from ..blocks import Page, Paragraph, Section, Tree

MOST_NODES = 5000
MOST_METRICS = 12
MOST_VALUES = 150_000
STATISTICS = ("count", "median", "mean", "std", "min", "p25", "p75", "max")


def section(page: Page) -> Section:
    result, tree = page.result, page.result.call_tree
    if not result.metrics:
        return Section("Call tree", [Paragraph("The profiles have no metric on a call path.")])
    main = result.measure()
    nodes = _greatest_subtrees(main, page.most(MOST_NODES))
    page.omit(len(nodes), len(tree), "nodes (the least)")
    measures = _measures(page, main, len(nodes))
    page.omit(len(measures), len(result.metrics), "metrics")
    data = {
        "names": [shortened(tree.names[node], 200) for node in nodes.tolist()],
        "parents": np.where(
            tree.parent[nodes] < 0, -1, np.searchsorted(nodes, tree.parent[nodes])
        ).tolist(),
        "metrics": [
            _statistics(each, None if len(nodes) == len(tree) else nodes) for each in measures
        ],
    }
    key = Paragraph(
        "Statistics are over the profiles that have the node. The spread shows the range, the "
        "quartiles and the median, on a scale from 0 to the row's greatest value.",
        is_note=True,
    )
    flame = page.picture(plot.flame) if main.metric.additive == "yes" else []
    return Section("Call tree", [Tree(data), key, *flame])


def _greatest_subtrees(measure: Measure, most: int) -> Array:
    """No node is kept without its parent."""
    weights = measure.result.call_tree.greatest_below(measure.weights)
    return np.sort(np.argsort(-weights, kind="stable")[:most])


def _measures(page: Page, main: Measure, nodes: int) -> list[Measure]:
    """Without stored statistics each metric costs a sort, so a large result gets fewer."""
    result = page.result
    most = min(MOST_METRICS, page.most(MOST_VALUES) // (max(nodes, 1) * len(STATISTICS)))
    names = [name for name in result.metrics if name != main.metric.name][:200]
    others = [result.measure(name) for name in names]
    stored = [each for each in others if all(each.supplies(s) for s in STATISTICS if s != "std")]
    affordable = 8_000_000 // max(result.stored("perf").rows, 1)
    rest = [each for each in others if each not in stored][:affordable]
    return [main, *stored, *rest][: max(most, 1)]


def _statistics(measure: Measure, nodes: Array | None) -> dict[str, Any]:
    names = [name for name in STATISTICS if name != "std" or measure.supplies(name)]
    found = measure.statistics(names, nodes)
    return {
        "label": shortened(measure.label, 100),
        "columns": {
            name: [_rounded(value) for value in found[name][:, 0].tolist()] for name in names
        },
    }


def _rounded(value: float) -> float | str | None:
    """JSON has no infinity."""
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() and abs(value) < 1e12 else float(f"{value:.9g}")
