import numpy as np

from ... import plot
from ...figures.scaling import MODEL
from ...findings import Findings
from ...store import StoredTable
from ..blocks import Block, Page, Paragraph, Section
from .tables import grid, titled

__all__ = ["MODEL", "section"]


def section(page: Page, table: StoredTable) -> Section:
    result, found = page.result, Findings(page.result, table)
    rows = found.ordered(np.arange(table.rows), -found.weights)
    blocks: list[Block] = page.picture(plot.scaling, table=table.name)
    blocks.append(grid(page, found, rows, "formula", "points", "smape", "negative"))
    name = f"{table.name}_predictions"
    if name in result.tables and result.stored(name).rows > 0:
        predictions = Findings(result, result.stored(name))
        rows = predictions.ordered(np.arange(predictions.table.rows), predictions["rank"])
        blocks += [
            Paragraph("Predictions, the costliest first."),
            page.grid(predictions.table, rows),
        ]
    page.left_out.append("the models' terms and points")
    return titled("Models", "model", table, blocks)
