"""`flashlane run`."""

import click
from click.core import ParameterSource

from flashlane._engine import Workload
from flashlane.cli._options import (
    check_option,
    device_option,
    json_option,
    plugin_option,
    report_option,
    requests_option,
    set_option,
    trace_options,
    warn_of_unused_plugins,
)
from flashlane.cli._output import print_diagnostics, print_json, print_result, print_warning
from flashlane.cli._progress import progress_bar
from flashlane.core.device import load_device
from flashlane.core.simulation import (
    DEFAULT_MAX_DRIVE_WRITES,
    DEFAULT_SEED,
    IDLE_MAX_DRIVE_WRITES,
    MODES,
    RunSettings,
)
from flashlane.sim.outputs import Outputs
from flashlane.sim.run import run_workload


@click.command()
@click.argument("workload")
@device_option
@set_option
@plugin_option
@click.option(
    "--mode",
    type=click.Choice(MODES),
    default="timed",
    show_default=True,
    help="timed keeps the workload's arrival times, for latency. saturated keeps the drive's "
    "queue full, for throughput.",
)
@click.option("--duration", metavar="TIME", help="End at this simulated time, such as 2s.")
@click.option("--alone", is_flag=True, help="Also run each tenant alone, for its slowdown.")
@click.option(
    "--steady-state", is_flag=True, help="Replay the workload until latency and WAF settle."
)
@click.option(
    "--fast-forward",
    is_flag=True,
    help="As --steady-state, but faster: most replays are not timed.",
)
@click.option(
    "--max-drive-writes",
    type=float,
    default=DEFAULT_MAX_DRIVE_WRITES,
    show_default=True,
    metavar="N",
    help="Give up on steady state after writing the capacity this many times.",
)
@check_option
@click.option(
    "--seed",
    default=DEFAULT_SEED,
    show_default=True,
    metavar="N",
    help="Seeds generated workloads and the drive's random choices.",
)
@json_option
@requests_option
@report_option
@click.option("--timeline", metavar="FILE.json", help="Write the flash commands, for Perfetto.")
@click.option(
    "--timeline-window",
    metavar="START..END",
    help="The timeline's stretch of simulated time, such as 2s..2.5s. Either end may be left out.",
)
@click.option(
    "--animation",
    metavar="FILE.html",
    help="Write a page that plays the run on a small drive, such as toy, step by step.",
)
@trace_options
def run(
    workload: str,
    device_source: str,
    overrides: dict[str, str],
    mode: str,
    duration: str | None,
    alone: bool,
    steady_state: bool,
    fast_forward: bool,
    max_drive_writes: float,
    check: bool,
    seed: int,
    as_json: bool,
    requests: str | None,
    report: str | None,
    timeline: str | None,
    timeline_window: str | None,
    animation: str | None,
    **options: str | None,
) -> None:
    """Simulate a workload on a drive.

    WORKLOAD is a trace file, - for standard input, a generator such as
    synthetic:requests=100000,reads=30%,size=8KiB,gap=1ms, or a substitute for a published workload
    such as like:tavakkol2016/fin1. A mix file, a fio job file or an MQSim workload.xml
    runs several tenants side by side.
    """
    source = click.get_current_context().get_parameter_source("max_drive_writes")
    if source != ParameterSource.DEFAULT and not (steady_state or fast_forward):
        print_warning(IDLE_MAX_DRIVE_WRITES)
    settings = RunSettings(
        mode, seed, check, steady_state, max_drive_writes, duration, alone, fast_forward
    )
    drive = load_device(device_source, overrides)
    print_diagnostics(drive)
    warn_of_unused_plugins(drive)
    opened: list[Workload] = []

    def on_open(it: Workload) -> None:
        opened.append(it)
        print_diagnostics(it)

    result = run_workload(
        drive,
        workload,
        settings,
        Outputs(requests, report, timeline, timeline_window, animation),
        trace_options=options,
        on_open=on_open,
        progress=progress_bar,
    )
    print_diagnostics(result)
    if as_json:
        print_json(result.summary)
    else:
        from flashlane.cli._summary import format_summary

        sized = drive._sized_for(opened[0])
        print_result(format_summary(result.summary, workload, sized, settings))
