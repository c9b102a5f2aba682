import itertools
import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Text

from ..errors import UsageError, unknown
from ..findings import Analysis
from ..result import Result
from ..store import Array, StoredTable
from ..text import counted, number, quoted, shortened
from ..tree import SEPARATOR, Node, several
from . import canvas, options, subjects
from .options import Option

ROOFLINE = Analysis(
    "roofline",
    ("profile", "intensity", "gflops", "attainable", "fraction", "machine", "scale"),
    'machine = "machine.toml"',
    ("_ceilings",),
)
_LEVEL = "intensity_"
_INK, _PALE = "#222222", "#777777"
_ALONG = {
    "fontsize": 8,
    "va": "bottom",
    "rotation_mode": "anchor",
    "transform_rotates_text": True,
    "in_layout": False,
}
_BESIDE = {
    "textcoords": "offset points",
    "va": "center",
    "in_layout": False,
    "fontsize": 8,
    "color": "#444444",
    "arrowprops": {"arrowstyle": "-", "color": canvas.GREY, "lw": 0.5, "shrinkA": 0},
}
# How far the axis reaches from the ridge: a few odd kernels must not squeeze all others.
_REACH_LEFT, _REACH_RIGHT = 1e-5, 300


def roofline(
    result: Result,
    *,
    node: options.Nodes = (),
    by: options.By = (),
    machine: Annotated[str | None, Option("the machine (default: that of most points)")] = None,
    top: Annotated[int, Option("the most nodes to name", "N")] = 10,
    table: options.Table = None,
    ax: Axes | None = None,
) -> Axes:
    """Each kernel of each profile below the ceilings of its machine.

    A run on several machines is drawn with the rate of one. Those with most to gain are named.
    """
    options.check_range("top", top, 0, subjects.MOST_ROWS)
    found = ROOFLINE.require(result, table)
    stored = found.table
    places, paths = node_codes(result, stored)
    is_placed = (found["intensity"] > 0) & (found["gflops"] > 0)
    if not is_placed.any():
        raise UsageError(f"no row of {quoted(stored.name)} has flops, bytes and a time")
    machine, is_own = _machine(stored, machine, is_placed)
    is_wanted = is_own & _wanted(result, places, paths, several(node), is_placed & is_own)
    rows = np.flatnonzero(is_wanted & is_placed)
    if len(rows) == 0:
        raise UsageError(f"those nodes have no point on the machine {quoted(machine)}")
    ceilings, placed = _Ceilings(result, stored, machine, rows), len(rows)
    if (is_near := found["intensity"][rows] > ceilings.ridge * _REACH_LEFT).any():
        rows = rows[is_near]
    too_low, edge = placed - len(rows), ceilings.ridge * _REACH_RIGHT
    profiles = stored.codes("profile", result.profile_count)[rows]
    groups = result.groups(options.names(by))
    levels, left_out = subjects.some_levels(groups, profiles, 7)
    is_drawn = np.isin(groups.of_row[profiles], levels)
    rows, profiles = rows[is_drawn], profiles[is_drawn]

    # Bytes that were counted at several levels give a point for each.
    columns = [name for name in stored.columns if name.startswith(_LEVEL)]
    columns = [name for name in columns if (found[name][rows] > 0).any()] or ["intensity"]
    ys = found["gflops"][rows] / found["scale"][rows]
    across = [np.minimum(found[column][rows], edge) for column in columns]
    ax = canvas.prepare(ax, 5.6)
    handles: list[Any] = []
    for index, level in enumerate(levels):
        for order, xs in enumerate(across):
            own = (groups.of_row[profiles] == level) & (xs > 0)
            marker = canvas.MARKERS[(order if len(columns) > 1 else index) % len(canvas.MARKERS)]
            line = canvas.dots(ax, xs[own], ys[own], canvas.COLORS[index], marker, (True, True))
            handles += [line] if order == 0 and groups.key else []
    labels = groups.labels(levels) if groups.key else []
    if len(columns) > 1:
        for column, marker in zip(columns, canvas.MARKERS, strict=False):
            handles.append(Line2D([], [], color=_PALE, marker=marker, linestyle=""))
            labels.append(f"bytes at {shortened(column.removeprefix(_LEVEL), 20)}")
    canvas.value_axis(ax.xaxis, "Arithmetic intensity [FLOP/byte]", True)
    canvas.value_axis(ax.yaxis, "Performance [GFLOP/s]", True)
    if handles:
        canvas.legend(ax, handles, labels, groups.key)
    _draw_ceilings(ax, ceilings, np.concatenate([xs[xs > 0] for xs in across]), ys)

    lost, above = (is_wanted & ~is_placed).sum(), (found["above_roof"][rows] == 1).sum()
    too_high = (found["intensity"][rows] > edge).sum()
    notes = [
        left_out,
        "the rates are those of one machine" if (found["scale"][rows] != 1).any() else "",
        f"{above:,} above the roof" if above else "",
        f"{lost:,} without flops, bytes or time cannot be placed" if lost else "",
        f"{too_high:,} at the right edge lie further right" if too_high else "",
        f"{too_low:,} with next to no flops left out" if too_low else "",
    ]
    canvas.finish(ax, f"Roofline of {machine}: {counted(len(rows), 'point')}", notes)
    savings = np.nan_to_num(found["saving"][rows])
    named = _greatest_of_each(places[rows], savings)[:top]
    texts = result.call_tree.short([paths[code] for code in places[rows][named]], 28)
    _name_points(ax, texts, np.minimum(found["intensity"][rows][named], edge), ys[named])
    return ax


def node_codes(result: Result, table: StoredTable) -> tuple[Array, list[str]]:
    """Each row's place in a list of paths."""
    paths = result.call_tree.paths if table.has("node") else table.dictionary("path")
    return table.codes("node" if table.has("node") else "path", len(paths)), paths


def of_kernels(places: Array, paths: list[str], among: Array) -> Array:
    """Marks the rows of the nodes that have none of some rows below them."""
    above: set[str] = set()
    for code in np.flatnonzero(np.bincount(places[among])):
        path = paths[code]
        while (path := path.rpartition(SEPARATOR)[0]) and path not in above:
            above.add(path)
    return np.asarray(np.array([path not in above for path in paths], bool)[places])


def _wanted(
    result: Result, places: Array, paths: list[str], nodes: list[Node], among: Array
) -> Array:
    if not nodes:
        return of_kernels(places, paths, among)
    named = {result.call_tree.paths[at] for at in result.call_tree.find_all(nodes)}
    return np.asarray(np.array([path in named for path in paths], bool)[places])


def _machine(table: StoredTable, name: str | None, is_placed: Array) -> tuple[str, Array]:
    names = table.dictionary("machine")
    codes = table.codes("machine", len(names))
    if name is None:
        name = names[int(np.bincount(codes[is_placed]).argmax())]
    if name not in names:
        raise unknown("machine", name, names)
    return name, codes == names.index(name)


def _greatest_of_each(places: Array, values: Array) -> Array:
    """For each node the row with its greatest value, the greatest first."""
    greatest = np.full(places.max() + 1, -np.inf)
    np.maximum.at(greatest, places, values)
    rows = np.flatnonzero(values == greatest[places])
    rows = rows[np.unique(places[rows], return_index=True)[1]]
    return np.asarray(rows[np.argsort(-values[rows], kind="stable")])


class _Ceilings:
    """Those of one machine, as labels and rates, for the precisions that some rows have."""

    def __init__(self, result: Result, points: StoredTable, machine: str, rows: Array) -> None:
        table = result.stored(points.name + "_ceilings")
        kinds, levels, names = (table.texts(name) for name in ("kind", "level", "ceiling"))
        is_own, rates = table.texts("machine") == machine, table.reals("rate")
        words = points.dictionary("precision")
        used = {words[code] for code in np.unique(points.codes("precision", len(words))[rows])}
        is_flat = is_own & (kinds == "compute")
        if "mixed" not in used and used <= set(levels[is_flat]):
            is_flat &= np.isin(levels, list(used))
        is_double_only = set(levels[is_flat]) == {"double"}
        self.flat = sorted(
            (
                (float(rates[row]), names[row] + ("" if is_double_only else f" ({levels[row]})"))
                for row in np.flatnonzero(is_flat)
            ),
            reverse=True,
        )
        sloped = np.flatnonzero(is_own & (kinds == "memory"))
        self.sloped = [(float(rates[row]), names[row]) for row in sloped]
        self.peak = self.flat[0][0]
        self.main_memory = float(rates[sloped][levels[sloped] == levels[sloped[-1]]].max())
        self.ridge = self.peak / self.main_memory


def _shared_labels(ceilings: list[tuple[float, str]], closest: float) -> list[tuple[float, str]]:
    """Ceilings closer together than a line of text share one, above the highest of them."""
    labels: list[tuple[float, str]] = []
    above = math.inf
    for rate, name in sorted(ceilings, reverse=True):
        text = f"{shortened(name, 32)} {number(rate)}"
        if above / rate < closest:
            labels[-1] = labels[-1][0], shortened(f"{labels[-1][1]}, {text}", 70)
        else:
            labels.append((rate, text))
        above = rate
    return labels


def _draw_ceilings(ax: Axes, ceilings: _Ceilings, xs: Array, ys: Array) -> None:
    peak, ridge = ceilings.peak, ceilings.ridge
    slowest, fastest = min(ceilings.sloped)[0], max(ceilings.sloped)[0]
    left = min(xs.min() / 3, peak / fastest / 10)
    # The names of the flat ceilings need room beside the ridge.
    right = max(xs.max() * 1.5, peak / slowest * 2, ridge * (ridge / left) ** 0.6)
    bottom, top = min(ys.min(), ceilings.flat[-1][0], peak / 50) / 2, max(peak, ys.max()) * 2
    ax.set(xlim=(left, right), ylim=(bottom, top))

    def draw(xs: Sequence[float], ys: Sequence[float], is_roof: bool) -> None:
        style = {"color": _INK, "lw": 1.6} if is_roof else {"color": _PALE, "lw": 0.9}
        ax.plot(xs, ys, gid="ceiling", zorder=1.5, **style)

    def name(text: str, at: tuple[float, float], **style: Any) -> None:
        ax.annotate(canvas.literal(text), at, fontsize=8, textcoords="offset points", **style)

    for rate, _ in ceilings.flat:
        draw([rate / fastest, right], [rate, rate], rate == peak)
    for rate, _ in ceilings.sloped:
        draw([left, peak / rate], [left * rate, peak], rate == ceilings.main_memory)
    # The ratios that a line of text spans, up and across.
    high, wide = (top / bottom) ** (1 / 32), (right / left) ** (1 / 42)
    for rate, text in _shared_labels(ceilings.flat, high):
        name(f"{text} GFLOP/s", (right, rate), xytext=(-2, 3), ha="right")
    for rate, text in _shared_labels(ceilings.sloped, math.exp(math.hypot(*np.log([high, wide])))):
        start = max(left * wide, bottom * high / rate)
        # The angle is that of the data, where a slope is a ray from the origin.
        lifted = rate * high**0.2
        label, angle = canvas.literal(f"{text} GB/s"), math.degrees(math.atan(lifted))
        ax.text(start, start * lifted, label, rotation=angle, **_ALONG)
    ax.plot([ridge, ridge], [bottom, peak], ":", color=_PALE, lw=0.9, zorder=1.5)
    name(f"ridge {number(ridge, 3)}", (ridge, bottom), xytext=(3, 3))


def _name_points(ax: Axes, texts: list[str], xs: Array, ys: Array) -> None:
    """Each beside its point where that hides no other text or point, or else not at all."""
    ax.figure.draw_without_rendering()
    taken = [text.get_window_extent() for text in ax.texts if text.get_rotation() == 0]
    slopes = [text.get_window_extent() for text in ax.texts if text.get_rotation() != 0]
    dots = np.concatenate([each.get_xydata() for each in ax.lines if each.get_gid() == "profiles"])
    dots = ax.transData.transform(dots if len(dots) < 500 else dots[:0])
    for text, x, y in zip(texts, xs, ys, strict=True):
        label = ax.annotate(canvas.literal(text), (x, y), (0, 0), **_BESIDE)
        for dx, dy in itertools.product((9, 30, -9), (0, -11, 11, -22, 22)):
            label.set(position=(dx, dy), ha="left" if dx > 0 else "right")
            label.get_window_extent()  # Places it; that extent includes the line to the point.
            box = Text.get_window_extent(label)
            hides = box.count_overlaps(taken + slopes * (dx < 0)) + box.padded(2).count_contains(
                dots
            )
            if not hides and ax.bbox.count_contains(box.corners()) == 4:
                taken.append(box)
                break
        else:
            label.remove()
