import numpy as np

from ... import plot
from ...figures.scaling import SCALING
from ...findings import Findings
from ...samples import starts_of_runs
from ...store import StoredTable
from ..blocks import Page, Paragraph, Section
from .tables import grid, titled

__all__ = ["SCALING", "section"]


def section(page: Page, table: StoredTable) -> Section:
    found = Findings(page.result, table)
    starts = starts_of_runs(found.paths, found.groups.of_row, found.metrics)
    lasts = np.append(starts[1:], table.rows)[: len(starts)] - 1
    rows = found.ordered(lasts, found["ideal"] - found["mean"])
    columns = ("base_scale", "scale", "n", "mean", "ideal", "speedup", "efficiency")
    blocks = [
        *page.picture(plot.scaling, table=table.name),
        Paragraph("Each node at its greatest scale, the furthest above its ideal first."),
        grid(page, found, rows, *columns),
    ]
    return titled("Scaling", "scaling", table, blocks)
