"""`flashlane report`."""

import click

from flashlane.diagnostics import printable
from flashlane.study.report import FIGURE_FORMATS, write_study_report


@click.command()
@click.argument("folder", metavar="DIR")
@click.option(
    "--figures",
    type=click.Choice(FIGURE_FORMATS),
    help="Also write figures and their data to DIR/figures: those of --plot and --chart, or "
    "else the study's plots, or else every chart.",
)
@click.option(
    "--plot",
    "plots",
    multiple=True,
    metavar="TEXT",
    help='Add a figure, such as "iops vs geometry.channels" or "tail of reads". Repeatable.',
)
@click.option(
    "--chart",
    "charts",
    multiple=True,
    metavar="NAME",
    help="With --figures, write this chart or table, such as pareto, ranking or all. Repeatable.",
)
def report(
    folder: str, figures: str | None, plots: tuple[str, ...], charts: tuple[str, ...]
) -> None:
    """Redraw a sweep's report, without simulating.

    DIR is the --out folder of `flashlane sweep`.
    """
    if charts and not figures:
        raise click.UsageError("--chart needs --figures FORMAT")
    path = write_study_report(folder, figures, plots, charts)
    click.echo(f"Report: {printable(str(path))}")
    if figures:
        click.echo(f"Figures: {printable(str(path.with_name('figures')))}")
