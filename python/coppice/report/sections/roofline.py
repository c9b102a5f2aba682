import numpy as np

from ... import plot
from ...figures.roofline import ROOFLINE, node_codes, of_kernels
from ...store import StoredTable
from ...text import counted
from ..blocks import Block, Page, Paragraph, Section
from .tables import titled

__all__ = ["ROOFLINE", "section"]

MOST_MACHINES = 3


def section(page: Page, table: StoredTable) -> Section:
    result = page.result
    blocks: list[Block] = []
    machines = table.dictionary("machine")
    for machine in machines[:MOST_MACHINES]:
        blocks += page.picture(plot.roofline, table=table.name, machine=machine)
    page.omit(MOST_MACHINES, len(machines), "machines' figures")

    kernels = np.flatnonzero(of_kernels(*node_codes(result, table), np.arange(table.rows)))
    kernels = kernels[np.argsort(-table.reals("saving")[kernels], kind="stable")]
    names = ["node", "path", "intensity", "gflops", "bandwidth", "fraction", "bound", "roof"]
    blocks += [
        Paragraph("The kernels, first those that would save most time by reaching their roof."),
        page.grid(table, kernels, [*names, "next_ceiling", "saving", "profile"], 50),
    ]
    above = np.flatnonzero(table.reals("above_roof") == 1)
    if len(above):
        above = above[np.argsort(-table.reals("fraction")[above], kind="stable")]
        blocks += [
            Paragraph(f"Above the roof: {counted(len(above), 'point')}, with the likely causes."),
            page.grid(table, above, ["node", "path", "fraction", "roof", "note", "profile"], 20),
        ]
    blocks += [
        Paragraph("The ceilings, in GFLOP/s and GB/s."),
        page.grid(result.stored(table.name + "_ceilings")),
    ]
    return titled("Roofline", "roofline", table, blocks)
