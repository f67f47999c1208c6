"""`flashlane run`."""

from contextlib import ExitStack

import click
from click.core import ParameterSource

from flashlane.cli._options import device_option, json_option, set_option, trace_options
from flashlane.cli._output import print_json, print_remarks, print_warning
from flashlane.cli._progress import progress_bar
from flashlane.core.device import load_device
from flashlane.core.simulation import (
    DEFAULT_MAX_DRIVE_WRITES,
    DEFAULT_SEED,
    MODES,
    RunSettings,
    simulate,
)
from flashlane.io.files import refuse_clashes
from flashlane.io.request_log import request_log
from flashlane.io.workload import open_workload
from flashlane.sim.outputs import Pictures


@click.command()
@click.argument("workload")
@device_option
@set_option
@click.option(
    "--mode",
    type=click.Choice(MODES),
    default="timed",
    show_default=True,
    help="Keep the arrival times, or keep the drive's queue full.",
)
@click.option("--steady-state", is_flag=True, help="Replay the workload until the drive settles.")
@click.option(
    "--max-drive-writes",
    type=float,
    default=DEFAULT_MAX_DRIVE_WRITES,
    show_default=True,
    metavar="N",
    help="Give up on steady state after writing the capacity this many times.",
)
@click.option("--check", is_flag=True, help="Verify every read and every flash command. Slower.")
@click.option(
    "--seed",
    default=DEFAULT_SEED,
    show_default=True,
    metavar="N",
    help="Seeds generated workloads and the drive's random choices.",
)
@json_option
@click.option("--requests", metavar="FILE", help="Write a row for each request: .csv or .parquet.")
@click.option("--report", metavar="FILE.html", help="Chart latency, its parts, load and wear.")
@click.option("--timeline", metavar="FILE.json", help="Write the flash commands, for Perfetto.")
@click.option(
    "--timeline-window",
    metavar="START..END",
    help="The timeline's stretch of simulated time, such as 2s..2.5s. Either end may be left out.",
)
@trace_options
def run(
    workload: str,
    device_source: str,
    overrides: dict[str, str],
    mode: str,
    steady_state: bool,
    max_drive_writes: float,
    check: bool,
    seed: int,
    as_json: bool,
    requests: str | None,
    report: str | None,
    timeline: str | None,
    timeline_window: str | None,
    **options: str | None,
) -> None:
    """Simulate a workload on a drive.

    WORKLOAD is a trace file, - for standard input, a generator such as
    synthetic:requests=100000,reads=30%,size=8KiB,gap=1ms, or a stand-in for a published workload
    such as like:tavakkol2016/fin1.
    """
    settings = RunSettings(mode, seed, check, steady_state, max_drive_writes)
    given = click.get_current_context().get_parameter_source
    if not steady_state and given("max_drive_writes") != ParameterSource.DEFAULT:
        print_warning("--max-drive-writes has no effect without --steady-state")
    drive = load_device(device_source, overrides)
    print_remarks(drive)

    refuse_clashes([requests, report, timeline], inputs=[workload, device_source])
    with ExitStack() as outputs:
        pictures = Pictures(outputs, report, timeline, timeline_window)
        requests_csv = None
        if requests is not None:
            requests_csv = outputs.enter_context(request_log(requests))
        with progress_bar() as progress:
            opened = open_workload(workload, options, progress)
        print_remarks(opened)
        with progress_bar() as progress:
            result = simulate(
                drive,
                opened,
                settings,
                requests_csv=requests_csv,
                profile=pictures.has_report,
                timeline_ns=pictures.timeline_ns,
                progress=progress,
            )
        pictures.draw(result, workload, opened, drive)

    print_remarks(result)
    if as_json:
        print_json(result.summary)
    else:
        from flashlane.cli._summary import format_summary

        click.echo(format_summary(result.summary, workload, drive, settings))
