"""`flashlane sweep`."""

import click

from flashlane import SimulationError
from flashlane.cli._options import cluster_option, jobs_option, out_option, plugin_option
from flashlane.cli._output import print_note, print_warning
from flashlane.cli._progress import progress_bar
from flashlane.diagnostics import printable


@click.command()
@click.argument("study", metavar="STUDY.toml")
@out_option
@jobs_option
@cluster_option
@plugin_option
@click.option("--no-report", is_flag=True, help="Skip report.html.")
def sweep(study: str, out: str, jobs: int | None, cluster: str | None, no_report: bool) -> None:
    """Run every design of a study, and rank them.

    Runs that DIR already holds are not repeated, so the same command resumes a sweep that was
    stopped, and runs only what is new in a study that has grown.
    """
    from flashlane.study.sweep import Sweep

    job = Sweep(study, out, jobs, cluster, note=print_note, warn=print_warning)
    with progress_bar() as progress:
        job.open_workloads(progress)
    job.tell_diagnostics()
    results = job.run(report=not no_report, progress=True)

    from flashlane.cli._ranking import format_ranking
    from flashlane.study.analysis import Analysis

    analysis = Analysis(results)
    for note in analysis.notes:
        print_note(note)
    click.echo(format_ranking(analysis))
    names = ["results.csv", "results.parquet", *([] if no_report else ["report.html"])]
    click.echo(f"\nIn {printable(out)}: {', '.join(names)}", err=True)
    if failed := results.table["error"].count():
        raise SimulationError(
            "runs-failed",
            f"{failed:,} of {results.table.height:,} runs failed",
            "the column `error` says why",
        )
