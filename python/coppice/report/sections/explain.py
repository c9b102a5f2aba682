import numpy as np

from ...findings import Analysis, Findings
from ...store import StoredTable
from ..blocks import Page, Paragraph, Section
from .tables import grid, titled

EXPLAIN = Analysis("explain", ("metric", "key", "rank", "share", "eta_squared"))


def section(page: Page, table: StoredTable) -> Section:
    found = Findings(page.result, table)
    rows = found.ordered(np.flatnonzero(found["rank"] <= 3), -found.weights)
    page.omit(len(rows), table.rows, "rows (keys below the third)")
    intro = Paragraph("The share of a node's variation that each key accounts for by itself.")
    shown = grid(page, found, rows, "key", "rank", "share", "levels", "n", "p")
    return titled("What explains the variation", "explain", table, [intro, shown])
