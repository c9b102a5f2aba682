import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from ..findings import Analysis
from ..result import Result
from ..text import counted, number
from ..tree import several
from . import canvas, options, subjects

COMPARE = Analysis(
    "compare",
    ("metric", "mean_base", "mean_new", "ratio", "verdict"),
    "base = \"build == 'baseline'\"\nnew = \"build == 'candidate'\"",
)
STYLES = {
    "regression": (canvas.VERMILION, "D"),
    "improvement": (canvas.BLUE, "^"),
    "undecided": (canvas.COLORS[1], "s"),
    "unchanged": (canvas.GREY, "o"),
}


def compare(
    result: Result,
    *,
    metric: options.Metric = None,
    node: options.Nodes = (),
    top: options.Top = 25,
    table: options.Table = None,
    ax: Axes | None = None,
) -> Axes:
    """The change from base to new at each node, with its 95% interval, worst first.

    Needs the step compare. A hollow mark is a change that a region below accounts for.
    """
    options.check_range("top", top, 1, subjects.MOST_ROWS)
    found = COMPARE.require(result, table)
    metric, rows = found.rows_of_metric(metric)
    rows = found.rows_of_nodes(rows, several(node)) if several(node) else rows
    all_verdicts = found.table.texts("verdict")
    counts = {
        each: int((all_verdicts[rows] == each).sum()) for each in (*STYLES, "new", "vanished")
    }
    total, rows = len(rows), found.worst_first(rows, found["difference"])[:top]
    ratio, low, high = (found[name][rows] for name in ("ratio", "ratio_low", "ratio_high"))
    verdicts, ys = all_verdicts[rows], np.arange(len(rows))

    ax = canvas.prepare(ax, max(1.5 + 0.25 * len(rows), 2.8), 9)
    ax.axvline(1, color="black", linewidth=0.8)
    handles, labels = [], []
    for verdict, (color, marker) in STYLES.items():
        own = (verdicts == verdict) & np.isfinite(ratio)
        bound = own & np.isfinite(high - low)
        ax.hlines(
            ys[bound],
            low[bound],
            high[bound],
            color=color,
            linewidth=1.6,
            gid=f"{verdict} interval",
        )
        is_echo = found["is_cause"][rows] == 0
        for chosen, face, label in (
            (own & ~is_echo, color, verdict),
            (own & is_echo, "white", f"{verdict},\ncaused below"),
        ):
            if chosen.any():
                handles += ax.plot(
                    ratio[chosen], ys[chosen], marker, color=color, mfc=face, gid=label
                )
                labels.append(label)
    for y in ys[~np.isfinite(ratio)]:
        means = (number(found[name][rows[y]], 3) or "none" for name in ("mean_base", "mean_new"))
        text = f"{verdicts[y]}: {' to '.join(means)}"
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.text(
            0.01, y, text, transform=ax.get_yaxis_transform(), va="center", size=8, bbox=backing
        )

    known = np.append(ratio[np.isfinite(ratio)], 1)
    log = bool(known.min() > 0 and known.max() / known.min() > 8)
    canvas.value_axis(ax.xaxis, f"{metric}, new over base" if log else f"change of {metric}", log)
    if log:
        ax.set_xlim(known.min() / 2, known.max() * 2)
    else:
        # An interval may be vast where there are few runs; it must not flatten the others.
        reach = max(np.ptp(known), 0.05)
        ends = np.concatenate([known, low, high])
        ends = np.clip(ends[np.isfinite(ends)], known.min() - reach, known.max() + reach)
        ax.set_xlim(ends.min() - 0.06 * reach, ends.max() + 0.06 * reach)
        ax.xaxis.set_major_locator(ticker.MaxNLocator(7, steps=[1, 2, 5, 10]))
        ax.xaxis.set_major_formatter(
            lambda value, _: f"{round(100 * value - 100, 6):+,g}%".replace("+0%", "0").replace(
                "-0%", "0"
            )
        )
    canvas.label_rows(ax, found.labels(rows))
    if handles:
        canvas.legend(ax, handles, labels)
    title = ", ".join(
        counted(count, verdict)
        if verdict in ("regression", "improvement")
        else f"{count:,} {verdict}"
        for verdict, count in counts.items()
        if count
    )
    shown = f"the first {len(rows)} of {total:,} are shown" if len(rows) < total else ""
    return canvas.finish(ax, f"New against base: {title}", [shown])
