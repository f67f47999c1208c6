"""`flashlane report`."""

import click

from flashlane.diagnostics import printable
from flashlane.study.report import FIGURE_FORMATS, write_study_report


@click.command()
@click.argument("folder", metavar="DIR")
@click.option(
    "--figures",
    type=click.Choice(FIGURE_FORMATS),
    help="Also write each chart, table and its data to DIR/figures, for a paper.",
)
@click.option(
    "--plot",
    "plots",
    multiple=True,
    metavar="TEXT",
    help='Add a figure, such as "iops vs geometry.channels" or "tail of reads". Repeatable.',
)
def report(folder: str, figures: str | None, plots: tuple[str, ...]) -> None:
    """Redraw a sweep's report, without simulating.

    DIR is the --out folder of `flashlane sweep`.
    """
    path = write_study_report(folder, figures, plots)
    click.echo(f"Report: {printable(str(path))}")
    if figures:
        click.echo(f"Figures: {printable(str(path.with_name('figures')))}")
