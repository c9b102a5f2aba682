"""The two figures of the step portability."""

import string
import textwrap
from dataclasses import dataclass
from typing import Annotated

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..errors import UsageError, unknown
from ..findings import Analysis, Findings
from ..result import Result
from ..store import Array
from ..text import quoted, shortened
from . import canvas, options
from .options import Option

PORTABILITY = Analysis(
    "portability",
    ("application", "pp", "pp_supported"),
    'application = "variant"\nplatform = "cluster"\nrepeats = "median"',
    ("_cascade",),
)
MOST_APPLICATIONS = 24
MOST_PLATFORMS = 52

Problem = Annotated[str | None, Option("the problem (default: the first)")]
Arch = Annotated[bool, Option("architectural efficiency, not application efficiency", "")]


@dataclass(frozen=True)
class Case:
    """One node and problem."""

    found: Findings
    rows: Array
    """One for each application shown, the most portable first."""
    prefix: str
    name: str
    notes: list[str]

    def __getitem__(self, column: str) -> Array:
        return np.asarray(self.found[column][self.rows])

    @property
    def applications(self) -> list[str]:
        return list(self.found.table.texts("application")[self.rows])

    def rows_in(self, other: Findings) -> Array:
        is_alike = other.table.texts("problem") == self.found.table.texts("problem")[self.rows[0]]
        if has_nodes(other):
            is_alike &= other.paths == self.found.paths[self.rows[0]]
        return np.flatnonzero(is_alike)


def has_nodes(found: Findings) -> bool:
    return found.table.has("node") or found.table.has("path")


def _case(found: Findings, node: options.Node, problem: str | None, arch: bool) -> Case:
    rows, names, notes = np.arange(found.table.rows), [], []
    if len(rows) == 0:
        raise UsageError(f"the table {quoted(found.table.name)} is empty")
    if has_nodes(found):
        rows = rows if node is None else found.rows_of_nodes(rows, [node])
        heaviest = rows[np.argmax(found.weights[rows])]
        rows = rows[found.paths[rows] == found.paths[heaviest]]
        names.append(shortened(found.paths[heaviest], 60))
    elif node is not None:
        raise UsageError("the results came from a CSV file, and have no nodes")
    problems = found.table.texts("problem")
    known = list(dict.fromkeys(problems[rows]))
    if problem is not None and problem not in known:
        raise unknown("problem", problem, known)
    if problem is None and len(known) > 1:
        notes.append(f"the first of {len(known):,} problems")
    rows = rows[problems[rows] == (problem or known[0])]
    names.append(problems[rows[0]])
    prefix = "arch_" if arch else ""
    rows = rows[~np.isnan(found[prefix + "pp"][rows])]
    if len(rows) == 0:
        raise UsageError("there is no architectural efficiency; give the step a peak or a roofline")
    rows = rows[np.lexsort([-found[prefix + name][rows] for name in ("pp_supported", "pp")])]
    if len(rows) > MOST_APPLICATIONS:
        notes.append(f"the best {MOST_APPLICATIONS} of {len(rows):,} applications")
    return Case(found, rows[:MOST_APPLICATIONS], prefix, ", ".join(filter(None, names)), notes)


def _style(index: int) -> tuple[str, str]:
    colors = canvas.COLORS[:7]
    return colors[index % len(colors)], canvas.MARKERS[index % len(canvas.MARKERS)]


def cascade(
    result: Result,
    *,
    node: options.Node = None,
    problem: Problem = None,
    arch: Arch = False,
    table: options.Table = None,
    ax: Axes | None = None,
) -> Axes:
    """Each application's efficiency from its best platform down, and its portability.

    Below, the platform at each rank; on the right, PP over the best k platforms and over all.
    """
    case = _case(PORTABILITY.require(result, table), node, problem, arch)
    steps = Findings(result, result.stored(case.found.table.name + "_cascade"))
    rows = case.rows_in(steps)
    platforms, owners = steps.table.texts("platform"), steps.table.texts("application")
    rank, known = steps[case.prefix + "rank"], sorted(set(platforms[rows]))
    if len(known) > MOST_PLATFORMS:
        raise UsageError(f"there are over {MOST_PLATFORMS} platforms; name some in the step")
    count = len(case.rows)
    ax = canvas.prepare(ax, 4.9 + 0.36 * count, 10.5)
    pp_ax, strip, bars = _panels(ax, 0.36 * count)
    labels, key = _platform_labels(known, 6.0 / len(known))
    palette = matplotlib.colormaps["tab20"].colors
    for index, application in enumerate(case.applications):
        own = rows[(owners[rows] == application) & (rank[rows] > 0)]
        own = own[np.argsort(rank[own])]
        color, marker = _style(index)
        # Later markers are smaller, so that equal values hide nothing.
        size = 9 - 5 * index / max(count - 1, 1)
        for axes, column in ((ax, "efficiency"), (pp_ax, "pp_best")):
            values = steps[case.prefix + column][own]
            axes.plot(rank[own], values, color=color, marker=marker, ms=size, mec="white", mew=0.5)
        strip.plot(0.25, index, marker, color=color, ms=7, clip_on=False)
        for row in own:
            place = known.index(platforms[row])
            fill = canvas.paler(palette[(2 * place + place // 10) % 20])
            strip.bar(rank[row], 0.9, 0.94, index - 0.45, color=fill)
            strip.text(rank[row], index, labels[place], ha="center", va="center", fontsize=7.5)
    _pp_bars(bars, case)
    highest = np.nanmax(np.append(steps[case.prefix + "efficiency"][rows], 1))
    for axes in (ax, pp_ax):
        axes.set(xlim=(0.5 if axes is pp_ax else 0, len(known) + 0.5), ylim=(0, highest * 1.06))
    ax.set_xticks(range(1, len(known) + 1, 1 + len(known) // 26))
    pp_ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    canvas.value_axis(ax.yaxis, f"{'architectural' if arch else 'application'} efficiency")
    canvas.value_axis(pp_ax.yaxis, "PP over the best k platforms")
    canvas.name_axis(ax.xaxis, "platforms, each application's best first")
    canvas.name_axis(pp_ax.xaxis, "k")
    strip.set(xlim=ax.get_xlim(), xticks=[], frame_on=False)
    strip.set_xlabel(canvas.literal("\n".join(textwrap.wrap(key, 110))), fontsize=8)
    canvas.label_rows(strip, [shortened(name, 22) for name in case.applications])
    return canvas.finish(ax, _title("Performance portability", case), case.notes)


def _title(start: str, case: Case) -> str:
    return f"{start}: {case.name}" if case.name else start


def _panels(ax: Axes, strip_inches: float) -> list[Axes]:
    """Shrinks the axes to the top left of their place, and gives the three others."""
    place = ax.get_subplotspec()
    if place is None:
        raise UsageError("a cascade needs axes from `subplots` or `add_subplot`")
    grid = place.subgridspec(2, 2, width_ratios=(2.6, 1), height_ratios=(3.4, strip_inches))
    ax.set_subplotspec(grid[0, 0])
    others = [ax.figure.add_subplot(grid[at]) for at in ((0, 1), (1, 0), (1, 1))]
    for other in others:
        other.spines[["top", "right"]].set_visible(False)
        other.tick_params(labelsize=9)
        other.set_axisbelow(True)
    return others


def _platform_labels(platforms: list[str], inches: float) -> tuple[list[str], str]:
    """The names, on up to two lines, if all fit; else letters, and their key."""
    lines = [
        textwrap.wrap(name, max(int(inches * 14), 1), break_long_words=False) for name in platforms
    ]
    if all(
        len(name) <= 2 and all(canvas.fitted(x, inches, 7.5) == canvas.literal(x) for x in name)
        for name in lines
    ):
        return [canvas.literal("\n".join(name)) for name in lines], ""
    letters = list(string.ascii_uppercase + string.ascii_lowercase)[: len(platforms)]
    names = (shortened(name, 30).replace(" ", "\xa0") for name in platforms)
    return letters, "    ".join(f"{a}:\xa0{b}" for a, b in zip(letters, names, strict=True))


def _pp_bars(ax: Axes, case: Case) -> None:
    overall, supported = case[case.prefix + "pp"], case[case.prefix + "pp_supported"]
    for index, (pp, partial) in enumerate(zip(overall, supported, strict=True)):
        color = _style(index)[0]
        ax.barh(index, partial, 0.62, color=color if pp > 0 else "white", ec=color)
        share = f"{case['supported'][index]:.0f} of {case['platforms'][index]:.0f}"
        text = f"{pp:.2f}" if pp > 0 else f"0 ({partial:.2f} on {share})"
        box = {"fc": "white", "ec": "none", "pad": 0}
        ax.text((partial if pp > 0 else 0) + 0.02, index, text, va="center", fontsize=8, bbox=box)
    ax.set(xlim=(0, max(1, supported.max()) * 1.2), ylim=(len(overall) - 0.5, -0.5))
    ax.set(xticks=[0, 0.5, 1], yticks=[])
    canvas.name_axis(ax.xaxis, "PP over all platforms")


def navchart(
    result: Result,
    *,
    node: options.Node = None,
    problem: Problem = None,
    arch: Arch = False,
    goal: Annotated[str | None, Option("the corner to aim for", "CONVERGENCE,PP")] = None,
    table: options.Table = None,
    ax: Axes | None = None,
) -> Axes:
    """Performance portability against the share of code that the platforms have in common."""
    case = _case(PORTABILITY.require(result, table), node, problem, arch)
    xs, ys = case["convergence"], case[case.prefix + "pp"]
    if np.isnan(xs).all():
        raise UsageError("there is no code divergence; give the step `coverage`")
    ax = canvas.prepare(ax, 6.2, 8.6)
    ax.set(xlim=(-0.04, 1.04), ylim=(-0.05, max(1, ys.max()) + 0.05))
    ax.axhspan(-0.025, 0.025, color=canvas.paler(canvas.paler(canvas.VERMILION)), lw=0)
    ax.text(0, 0, "fails on some platform", va="center", fontsize=8.5, color="#8A3C00")
    if goal is not None:
        x, y = _corner(goal)
        ax.fill_between([x, 1.04], y, ax.get_ylim()[1], color=canvas.COLORS[2], alpha=0.13, lw=0)
        ax.text(x + 0.01, y + 0.01, "goal", fontsize=8.5, color="#00664A")
    shown, handles, labels = np.flatnonzero(~np.isnan(xs)), [], []
    places = np.c_[xs, ys]
    for index in shown:
        # Equal points are drawn one inside the other.
        later = (np.abs(places[shown[shown > index]] - places[index]).max(axis=1) < 0.015).sum()
        color, marker = _style(index)
        style = {"color": color, "ms": 10 + 6 * min(later, 5), "mec": "white", "clip_on": False}
        handles += ax.plot(xs[index], ys[index], marker, **style)
        name = shortened(case.applications[index], 24)
        labels.append(f"{name}  ({xs[index]:.2f}, {ys[index]:.2f})")
    canvas.legend(ax, handles, labels, "(convergence, PP)")
    canvas.value_axis(ax.xaxis, "←  specialized        code convergence        one source  →")
    canvas.value_axis(ax.yaxis, f"PP, by {'architectural' if arch else 'application'} efficiency")
    lacking = len(xs) - len(shown)
    notes = [*case.notes, f"{lacking} without coverage not shown" if lacking else ""]
    return canvas.finish(ax, _title("Portability and shared code", case), notes)


def _corner(goal: str) -> tuple[float, float]:
    try:
        x, y = map(float, goal.split(","))
    except ValueError:
        x = y = -1
    if not (0 <= x <= 1 and 0 <= y <= 1):
        raise UsageError(f"'goal' is two numbers from 0 to 1, as in 0.7,0.8; not {quoted(goal)}")
    return x, y
