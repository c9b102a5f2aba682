import numpy as np

from ... import plot
from ...figures import timeline
from ...figures.timeline import CHANGEPOINTS
from ...findings import Findings
from ...store import Array, StoredTable
from ...text import counted
from ..blocks import Grid, Page, Paragraph, Section, changes
from .tables import grid, titled

__all__ = ["CHANGEPOINTS", "section"]
REGRESSION = "recent regression"


def current(found: Findings) -> Array:
    rows = np.flatnonzero(found["recent"] == 1)
    return timeline.worst_first(found, rows)


def verdicts(page: Page, found: Findings, rows: Array, *more: str) -> Grid:
    shown = grid(
        page, found, rows, "at", "changed", "before", "after", "latest", "p_overall", *more
    )
    change = found["relative_change"][rows[: len(shown.columns[0].texts)]]
    shown.columns.insert(1, changes("change", change))
    return shown


def section(page: Page, table: StoredTable) -> Section:
    found = Findings(page.result, table)
    rows = timeline.worst_first(found, np.arange(table.rows))
    shown = verdicts(page, found, rows, "recent", "is_cause", "verdict")
    shown.columns.insert(1, shown.columns.pop())
    blocks = [
        *page.picture(plot.timeline, table=table.name),
        Paragraph(f"{counted(table.rows, 'lasting shift')}, the recent ones first."),
        shown,
    ]
    return titled("History", "changepoints", table, blocks)
