"""`flashlane reproduce`."""

from pathlib import Path

import click

from flashlane import InputError
from flashlane.cli._options import cluster_option, jobs_option, out_option
from flashlane.cli._output import print_note, print_warning, table
from flashlane.core.memory_cap import require_room_for_tables
from flashlane.diagnostics import Diagnostic, Setting, printable
from flashlane.papers import NAMES


@click.command()
@click.argument("paper", type=click.Choice([*NAMES, "all"], case_sensitive=False))
@out_option
@click.option(
    "--scale",
    type=click.Choice(["quick", "full"]),
    default="quick",
    show_default=True,
    help="Short workloads on shrunk drives, or the papers' sizes.",
)
@click.option("--traces", metavar="DIR", help="Real traces, which then give the verdicts.")
@jobs_option
@cluster_option
def reproduce(
    paper: str, out: str, scale: str, traces: str | None, jobs: int | None, cluster: str | None
) -> None:
    """Rerun a paper's experiments, and judge each of its claims.

    DIR gets claims.json, a report for each paper, and every study file as it was run. The same
    command resumes after a stop.
    """
    require_room_for_tables("a reproduction")

    from flashlane.papers import reproducing
    from flashlane.papers.authors import AUTHORS
    from flashlane.papers.findings import tally
    from flashlane.papers.studies import SCALES
    from flashlane.papers.traces import find_excerpts, find_traces

    if not out or traces == "":
        raise InputError(
            "no-folder-named", f"{'--traces' if out else '--out'} names no folder", "give one"
        )
    reproducing.check_folder(Path(out))
    found = find_traces(traces, print_warning) if traces else []
    if not found:
        problem = "the papers' traces are replaced by synthetic substitutes"
        print_note(Diagnostic("stand-ins-used", problem, Setting("traces"), " runs real ones"))
    names = NAMES if paper == "all" else [paper]
    findings = reproducing.reproduce(
        names,
        Path(out),
        SCALES[scale],
        found,
        excerpts=[] if found else find_excerpts(),
        jobs=jobs,
        cluster=cluster,
        note=print_note,
    )

    rows = [(it.claim.id, it.judgement.verdict, it.claim.text) for it in findings]
    click.echo("\n".join(table(rows, "<<<")))
    click.echo("\n" + tally(findings))
    if any(AUTHORS.name in it.alternatives for it in findings):
        click.echo(f"With {AUTHORS.title}: {tally(findings, AUTHORS.name)}")
    written = ["claims.json", "report.html", *(f"{name}/report.html" for name in names)]
    click.echo(f"\nIn {printable(out)}: {', '.join(written)}", err=True)
