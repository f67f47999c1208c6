"""`flashlane fit`."""

import warnings
from typing import Any

import click

from flashlane.cli._options import jobs_option, json_option, set_option
from flashlane.cli._output import headed_table, print_json, print_note, print_warning
from flashlane.cli._progress import progress_bar
from flashlane.core.simulation import DEFAULT_SEED
from flashlane.diagnostics import Diagnostic, printable

_WORST_SHOWN = 5


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--out", required=True, metavar="DEVICE.toml", help="The device file to write.")
@click.option(
    "--base",
    metavar="PRESET|FILE",
    help="Gives the keys that are not searched. Those written in a TOML file are held fixed.",
)
@set_option
@click.option("--capacity", metavar="SIZE", help="The drive's capacity, if no drive.toml gives it.")
@click.option(
    "--budget", type=click.IntRange(min=1), metavar="N", help="Drives to try.  [default: 360]"
)
@jobs_option
@click.option("--seed", type=int, default=DEFAULT_SEED, show_default=True, help="Seeds the fit.")
@click.option("--report", metavar="FILE.html", help="Plot measured against simulated figures.")
@json_option
def fit(folder: str, out: str, as_json: bool, **options: Any) -> None:
    """Fit a drive to measurements of a real one.

    DIR holds fio's JSON results, or points.csv with its fio job files. Only the rows marked fit
    are fitted, and those marked test check the result. A table of bandwidth against bytes written
    fits the SLC cache, and a drive.toml alone is fitted as a datasheet. Keys given with --set are
    held fixed.
    """
    from flashlane.fitting.fit import fit as fit_twin

    given = {name: value for name, value in options.items() if value is not None}
    with progress_bar() as progress, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print_warning(str(message))
        twin = fit_twin(folder, out, progress=progress, **given)
    for sentence in twin.method:
        print_note(Diagnostic("fit-method", sentence))
    if as_json:
        print_json(twin.to_dict())
        if twin.quality != "good":
            print_warning(twin.verdict)
        return
    errors = [
        [it["use"], it["figures"], str(it["points"]), f"{it['median']:.1%}", f"{it['worst']:.1%}"]
        for it in twin.errors
    ]
    worst = [
        [
            Diagnostic("point", f"{it['job']} {it['tenant']}"),
            it["metric"],
            it["use"],
            *(f"{it[name] or 0:,.6g}" for name in ("measured", "simulated")),
        ]
        for it in twin.worst(_WORST_SHOWN)
    ]
    blocks = [
        headed_table([["Rows", "figures", "points", "median error", "worst"], *errors], "<<>>>"),
        headed_table([["Worst points", "metric", "use", "measured", "simulated"], *worst], "<<<>>"),
        twin.verdict,
    ]
    click.echo("\n\n".join(blocks))
    click.echo(f"\nThe twin is in {printable(out)}", err=True)
