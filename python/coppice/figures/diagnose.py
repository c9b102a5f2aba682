import os
from typing import Annotated

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ..errors import UsageError
from ..findings import Analysis
from ..result import Result
from ..store import Array, StoredTable
from ..text import number, shortened
from . import canvas, options
from .options import Option

DIAGNOSE = Analysis(
    "diagnose",
    ("profile", "runtime_share", "user_at_most"),
    "",
    ("_families", "_callers", "_findings"),
)
COLORS = {
    "user": canvas.COLORS[4],
    "unknown": "#D0D0D0",
    "overhead": canvas.COLORS[7],
    "waiting": canvas.COLORS[1],
}
VTUNE = {"vtune_effective": "user", "vtune_overhead": "overhead", "vtune_spin": "waiting"}
BAR_INCHES = 5.6


def worst_first(table: StoredTable) -> Array:
    """The rows of the profiles that have a time, those with the least user code first."""
    total = table.reals("total")
    rows = np.flatnonzero(total > 0)
    return np.asarray(rows[np.argsort(table.reals("user")[rows] / total[rows], kind="stable")])


def diagnose(
    result: Result,
    *,
    top: Annotated[int, Option("the most profiles to show", "N")] = 12,
    table: options.Table = None,
    ax: Axes | None = None,
) -> Axes:
    """Each profile's time as your code, unknown, runtime overhead and waiting, by family.

    The profiles with the least of your code come first. A thin bar is VTune's own split.
    """
    options.check_range("top", top, 1, 60)
    found = DIAGNOSE.require(result, table)
    every = worst_first(found.table)
    if len(every) == 0:
        raise UsageError("no profile has a time to divide")
    rows, parts = every[:top], result.stored(found.table.name + "_families")
    profiles = found.table.raw("profile")[rows]
    owners, shares = parts.raw("profile"), parts.reals("share")
    families, classes = parts.texts("family"), parts.texts("class")
    ax = canvas.prepare(ax, 1.7 + 0.52 * len(rows), 9.5)
    for place, (row, profile) in enumerate(zip(rows, profiles, strict=True)):
        own, start = np.flatnonzero(owners == profile), 0.0
        for part in sorted(own, key=lambda at: (list(COLORS).index(str(classes[at])), -shares[at])):
            share = shares[part]
            ax.barh(place - 0.08, share, 0.56, start, color=COLORS[classes[part]], ec="white")
            for text in (f"{families[part]} {share:.0%}", families[part]):
                if canvas.fitted(text, share * BAR_INCHES - 0.04, 8) == canvas.literal(text):
                    middle = start + share / 2
                    style = {"ha": "center", "va": "center", "fontsize": 8}
                    ax.text(middle, place - 0.08, canvas.literal(text), **style)
                    break
            start += share
        start = 0.0
        for column, kind in VTUNE.items():
            if (share := found[column][row] / found["total"][row]) > 0:
                ax.barh(place + 0.3, share, 0.14, start, color=COLORS[kind], ec="white")
                start += share
    units = [{"sec": "s"}.get(unit, unit) for unit in found.table.texts("unit")[rows]]
    sizes = zip(_names(result, profiles), found["total"][rows], units, strict=True)
    canvas.label_rows(ax, [f"{name}\n{number(total)} {unit}" for name, total, unit in sizes])
    ax.set_xlim(0, 1)
    canvas.value_axis(ax.xaxis, "share of the profile's time")
    ax.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    labels = ["your code", *list(COLORS)[1:]]
    canvas.legend(ax, [Patch(color=color) for color in COLORS.values()], labels)
    has_vtune = (found["vtune_effective"][rows] > 0).any()
    notes = [
        f"the {len(rows)} of {len(every):,} profiles with the least of your code"
        * (len(every) > top),
        "thin bars: VTune's effective, overhead and spin time" if has_vtune else "",
    ]
    return canvas.finish(ax, "Where the time goes", notes)


def _names(result: Result, profiles: Array) -> list[str]:
    """The files, without the folder that they share."""
    table = result.stored("profiles")
    parts = zip(table.texts("path")[profiles], table.texts("member")[profiles], strict=True)
    paths = [f"{path}/{member}" if member else path for path, member in parts]
    shared = os.path.commonprefix(paths).rfind("/") + 1
    return [shortened(path[shared:], 34) for path in paths]
