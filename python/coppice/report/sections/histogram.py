from ... import plot
from ...figures.histogram import HISTOGRAM
from ...store import StoredTable
from ..blocks import Page, Section
from .tables import titled

__all__ = ["HISTOGRAM", "section"]


def section(page: Page, table: StoredTable) -> Section:
    page.left_out.append("all but the greatest node")
    return titled("Histogram", "histogram", table, page.picture(plot.histogram, table=table.name))
