"""The parts from which every report is made.

    figure = Figure("iops", "Throughput", bars(rows, "design", IOPS), rows)
    page = Page("A study", lead="D wins.", sections=[Section("Speed", ["Some text.", figure])])
    write_page(page, "report.html")
    write_figures(page, "figures", "pdf")

All text is plain text: nothing that a caller passes is read as markup.
"""

from flashlane.report.kit.charts import Axis, bar_panels, bars, lines, with_whiskers
from flashlane.report.kit.export import write_figures
from flashlane.report.kit.grey import in_grey
from flashlane.report.kit.html import write_page
from flashlane.report.kit.page import (
    Block,
    Column,
    Details,
    Fact,
    Figure,
    Notice,
    Page,
    Section,
    Table,
)

__all__ = [
    "Axis",
    "Block",
    "Column",
    "Details",
    "Fact",
    "Figure",
    "Notice",
    "Page",
    "Section",
    "Table",
    "bar_panels",
    "bars",
    "in_grey",
    "lines",
    "with_whiskers",
    "write_figures",
    "write_page",
]
