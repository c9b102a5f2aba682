import numpy as np

from ... import plot
from ...figures.compare import COMPARE
from ...findings import Findings
from ...store import Array, StoredTable
from ..blocks import Grid, Page, Section, changes
from .tables import grid, titled

__all__ = ["COMPARE", "section"]
REGRESSION = "regression"


def current(found: Findings) -> Array:
    return found.worst_first(np.arange(found.table.rows), found["ratio"] - 1)


def verdicts(page: Page, found: Findings, rows: Array, *more: str) -> Grid:
    shown = grid(page, found, rows, "mean_base", "mean_new", "n_base", "n_new", "q_verdict", *more)
    change = found["ratio"][rows[: len(shown.columns[0].texts)]] - 1
    shown.columns.insert(1, changes("change", change))
    return shown


def section(page: Page, table: StoredTable) -> Section:
    found = Findings(page.result, table)
    shown = verdicts(page, found, current(found), "verdict")
    shown.columns.insert(1, shown.columns.pop())
    return titled(
        "Comparison", "compare", table, [*page.picture(plot.compare, table=table.name), shown]
    )
