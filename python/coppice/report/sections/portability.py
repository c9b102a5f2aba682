import numpy as np

from ... import plot
from ...figures.portability import PORTABILITY, has_nodes
from ...findings import Findings
from ...store import StoredTable
from ..blocks import Block, Page, Paragraph, Section
from .tables import titled

__all__ = ["PORTABILITY", "section"]


def section(page: Page, table: StoredTable) -> Section:
    found = Findings(page.result, table)
    blocks: list[Block] = [*page.picture(plot.cascade, table=table.name)]
    if not np.isnan(found["convergence"]).all():
        blocks += page.picture(plot.navchart, table=table.name)
    rows = np.argsort(-found.weights, kind="stable") if has_nodes(found) else None
    filled = [name for name in table.columns if _has_values(table, name)]
    key = Paragraph(
        "PP is the harmonic mean of an application's efficiencies, and 0 if it lacks a result on "
        "some platform; pp_supported leaves those platforms out.",
        is_note=True,
    )
    return titled(
        "Portability", "portability", table, [*blocks, page.grid(table, rows, filled), key]
    )


def _has_values(table: StoredTable, column: str) -> bool:
    if table.field(column).type == "text":
        return table.dictionary_size(column) > 0
    return not np.isnan(table.reals(column)).all()
