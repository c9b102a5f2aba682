import numpy as np

from ...findings import Analysis, Findings
from ...store import StoredTable
from ...text import counted
from ..blocks import Block, Page, Paragraph, Section
from .tables import grid, titled

OUTLIERS = Analysis("outliers", ("metric", "profile", "score", "lower_fence"), "", ("_profiles",))


def section(page: Page, table: StoredTable) -> Section:
    found = Findings(page.result, table)
    rows = found.ordered(np.arange(table.rows), -np.abs(found["score"]))
    blocks: list[Block] = [
        Paragraph(f"{counted(table.rows, 'outlier')}. A score reads as standard deviations."),
        grid(page, found, rows, "value", "median", "score", "profile", most=50),
    ]
    if table.rows and (name := f"{table.name}_profiles") in page.result.tables:
        ranking = page.grid(page.result.stored(name), most=20)
        blocks += [Paragraph("The profiles that stand out most often."), ranking]
    return titled("Outliers", "outliers", table, blocks)
