from typing import Annotated

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..errors import UsageError, unknown
from ..findings import Analysis, Findings
from ..result import Result
from ..samples import starts_of_runs
from ..store import Array, StoredTable
from ..text import number
from ..tree import Node, several
from . import canvas, options
from .options import Option

SCALING = Analysis("scaling", ("metric", "over", "scale", "efficiency"), 'over = "jobsize"')
MODEL = Analysis(
    "model", ("metric", "formula", "constant", "smape"), "", ("_terms", "_points", "_predictions")
)
SHOWN = {"time": "mean", "speedup": "speedup", "efficiency": "efficiency"}
MOST_LINES = 7


def scaling(
    result: Result,
    *,
    metric: options.Metric = None,
    node: options.Nodes = (),
    show: Annotated[str, Option("what to draw", "|".join(SHOWN))] = "time",
    top: options.Top = 5,
    table: options.Table = None,
    ax: Axes | None = None,
) -> Axes:
    """Time, speed-up or efficiency over the scale, with the ideal and the fitted model.

    Needs the step scaling, the step model with one parameter, or both with the same groups. The
    default nodes are the costliest whose lines differ; with groups, only the first.
    """
    if show not in SHOWN:
        raise unknown("thing to show,", show, SHOWN)
    options.check_range("top", top, 1, MOST_LINES)
    found = _measurements(result, table, metric, show)
    metric, rows = found.rows_of_metric(metric)
    series, note = _series(found, rows, several(node), top)
    is_study = not isinstance(found, _ModelPoints)
    key = found.key if isinstance(found, _ModelPoints) else found.table.dictionary("over")[0]
    models = _models(result, found, key) if show == "time" else None

    ax = canvas.prepare(ax, 4.8, 9)
    handles, scales, has_model = [], [], False
    for rows, color, marker in zip(series, canvas.COLORS, canvas.MARKERS, strict=False):
        xs, ys = found["scale"][rows], found[SHOWN[show]][rows]
        ideals = {"time": found["ideal"][rows], "speedup": found["ideal_speedup"][rows]}
        ideal_color = color if show == "time" else "black"
        ax.plot(xs, ideals.get(show, np.ones(len(xs))), ":", color=ideal_color, lw=1.1, gid="ideal")
        curve = _fitted(models, found, rows) if models else None
        if curve is not None:
            ax.plot(*curve, "--", color=color, linewidth=1.3, gid="model")
            scales += [curve[0][[0, -1]]]
            has_model = True
        width = 1.3 if curve is None else 0.5
        handles += ax.plot(xs, ys, marker=marker, color=color, ms=5.5, lw=width, gid="measured")
        if show != "efficiency" and is_study:
            ends = ("min", "max") if show == "time" else ("speedup_low", "speedup_high")
            low, high = (
                np.where(np.isfinite(found[end][rows]), found[end][rows], ys) for end in ends
            )
            ax.vlines(xs, low, high, color=color, linewidth=1, alpha=0.45, gid="spread")
        scales.append(xs)

    values = found[SHOWN[show]][np.concatenate(series)]
    is_weak = (found["ideal_speedup"][np.concatenate(series)] == 1).all()
    log = show != "efficiency" and canvas.wants_log(values, not (values <= 0).any())
    log = log and not (is_weak and np.nanmax(values) < 10 * np.nanmin(values))
    label = found.axis_label(metric, "mean") if show == "time" else f"{show} of {metric}"
    canvas.value_axis(ax.yaxis, label, log)
    if not log and not (values < 0).any():
        ax.set_ylim(bottom=0)
    _scale_axis(ax, key, np.unique(np.concatenate(scales)))

    firsts = np.array([rows[0] for rows in series])
    labels = found.labels(firsts, 32)
    title = "Weak scaling" if is_weak else "Strong scaling" if is_study else "Models"
    if is_one_node := bool(found.keys) and len(set(found.paths[firsts])) == 1:
        labels = found.groups.labels(found.groups.of_row[firsts].tolist())
        title += f" of {result.call_tree.short([found.paths[firsts[0]]], 60)[0]}"
    for style, name in {":": "ideal" * is_study, "--": "model" * has_model}.items():
        if name:
            handles.append(Line2D([], [], linestyle=style, color="black", linewidth=1.2))
            labels.append(name)
    canvas.legend(ax, handles, labels, found.groups.key if is_one_node else "")
    return canvas.finish(ax, title, [note])


class _ModelPoints(Findings):
    """What a model of one parameter was fitted to, in the terms of the step scaling."""

    def __init__(self, result: Result, model: str) -> None:
        super().__init__(result, result.stored(f"{model}_points"))
        self.key = _parameters(self.table, "n")[0]

    def __getitem__(self, column: str) -> Array:
        if column in ("scale", "n", "mean"):
            return super().__getitem__(self.key if column == "scale" else column)
        return np.full(self.table.rows, np.nan)


def _measurements(result: Result, table: str | None, metric: str | None, show: str) -> Findings:
    """The first table that has the metric; one of the step scaling, if there is any."""
    studies = {name: result.stored(name) for name in SCALING.tables(result)}
    points = {
        name: result.stored(f"{name}_points")
        for name in MODEL.tables(result)
        if show == "time" and f"{name}_points" in result.tables
        if len(_parameters(result.stored(f"{name}_points"), "n")) == 1
    }
    tables = studies | points
    if table is None and metric is not None:
        for name, stored in tables.items():
            known = stored.dictionary("metric")
            if table is None and (metric in known or result.metric(metric).name in known):
                table = name
    table = table or next(iter(tables), None)
    if table in MODEL.tables(result) and table not in points:
        raise UsageError("only a model of one parameter can be drawn, and only its time")
    return _ModelPoints(result, table) if table in points else SCALING.require(result, table)


def _series(found: Findings, rows: Array, nodes: list[Node], top: int) -> tuple[list[Array], str]:
    """The rows of each line, and a note on those left out."""
    rows = found.rows_of_nodes(rows, nodes) if nodes else rows
    rows = rows[np.isfinite(found["mean"][rows]) & (found["scale"][rows] > 0)]
    if len(rows) == 0:
        raise UsageError("these nodes have no value at any scale")
    starts = starts_of_runs(found.paths[rows], found.groups.of_row[rows])
    stops = np.append(starts[1:], len(rows))
    paths = found.paths[rows[starts]]
    costs = np.add.reduceat(found["n"][rows] * found["mean"][rows], starts)
    order = np.lexsort((-costs, stops - starts < 2))
    if found.keys and not nodes:
        order = order[paths[order] == paths[order[0]]]
    series: list[Array] = []
    for at in order[:200]:
        line = rows[starts[at] : stops[at]]
        if nodes or found.keys or not any(_hides(found, other, line) for other in series):
            series.append(line)
    series = sorted(
        series[: MOST_LINES if nodes or found.keys else top], key=lambda line: int(line[0])
    )
    what = "lines" if found.keys else "nodes"
    return series, f"{len(series)} of {len(order):,} {what}" if len(series) < len(order) else ""


def _hides(found: Findings, first: Array, second: Array) -> bool:
    """As a region does that consists of little but one other."""
    return len(first) == len(second) and np.allclose(
        found["mean"][first], found["mean"][second], 0.15, 0
    )


def _models(result: Result, found: Findings, key: str) -> tuple[Findings, Findings] | None:
    """The terms and predictions of a model that has the key as its only parameter."""
    for name in sorted(MODEL.tables(result), key=lambda name: f"{name}_points" != found.table.name):
        if {f"{name}_terms", f"{name}_predictions"} <= set(result.tables):
            terms = Findings(result, result.stored(f"{name}_terms"))
            predictions = Findings(result, result.stored(f"{name}_predictions"))
            if terms.keys == found.keys and _parameters(predictions.table, "point") == [key]:
                return terms, predictions
    return None


def _parameters(table: StoredTable, following: str) -> list[str]:
    columns = list(table.columns)
    return columns[columns.index("metric") + 1 : columns.index(following)]


def _fitted(
    models: tuple[Findings, Findings], found: Findings, rows: Array
) -> tuple[Array, Array] | None:
    """The model's curve, as far as it was measured or asked to predict."""
    terms, predictions = models
    own = terms.rows_like(found, rows[0])
    if len(own) == 0:
        return None
    asked = predictions[_parameters(predictions.table, "point")[0]][
        predictions.rows_like(found, rows[0])
    ]
    scales = np.append(found["scale"][rows], asked[asked > 0])
    xs = np.geomspace(scales.min(), scales.max(), 100)
    coefficient, power, log_power = (
        terms[name][own, None] for name in ("coefficient", "exponent", "log_exponent")
    )
    with np.errstate(all="ignore"):
        ys = (coefficient * xs**power * np.log2(xs) ** log_power).sum(axis=0)
    return xs, np.where((ys > 0) | (found["mean"][rows] <= 0).any(), ys, np.nan)


def _scale_axis(ax: Axes, key: str, scales: Array) -> None:
    """Marks the scales that were run, as far as their labels have room."""
    canvas.value_axis(ax.xaxis, key, log=True)
    room = np.log(scales[-1] / scales[0]) * max(len(number(each)) + 2 for each in scales) / 70
    ticks = [scales[0]]
    for scale in scales[1:]:
        if np.log(scale / ticks[-1]) >= room:
            ticks.append(scale)
    ax.set_xticks(ticks, [number(tick) for tick in ticks])
    ax.set_xticks([], minor=True)
