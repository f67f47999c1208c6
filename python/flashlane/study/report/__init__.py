"""The report of a study, and the same charts as figures for a paper.

`flashlane report --chart` names a chart by its file: `ranking`, `pareto`, `performance`,
`capacity`, `mapping-table`, `wear-trade-off`, `waiting`, `fairness`, `operation-mix`,
`latency-cdf`, `steady-state`, `wear`, `amplification` or `merges`.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from flashlane.core.memory_cap import require_room_for_figures, require_room_for_tables

FIGURE_FORMATS = ("pdf", "svg", "png")


def write_study_report(
    folder: str | os.PathLike[str],
    figures: str | None = None,
    plots: Sequence[str] = (),
    charts: Sequence[str] = (),
) -> Path:
    """Draws report.html from a sweep's stored runs. `figures` is a format for figures/ as well.

    Those figures are the `plots` and the named `charts`. Without either, they are the study's own
    plots, and without those, all charts.
    """
    require_room_for_tables("a report")
    if figures is not None:
        require_room_for_figures()

    from flashlane.study.results import load_results

    results = load_results(folder)

    # Importing the chart libraries takes half a second, which a wrong folder need not wait for.
    from flashlane.report.kit import write_figures, write_page
    from flashlane.study.report.page import paper_page, study_page

    path = results.folder / "report.html"
    write_page(study_page(results, plots), path)
    if figures is not None:
        page = paper_page(results, plots, charts)
        write_figures(page, results.folder / "figures", figures)
    return path
