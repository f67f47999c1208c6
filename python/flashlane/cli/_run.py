"""The options and the work of `flashlane run`, without Click."""

from flashlane.cli._option import Option
from flashlane.cli._options import (
    TRACE_FLAGS,
    device_option,
    json_option,
    plugin_option,
    set_option,
)
from flashlane.cli._output import print_diagnostics, print_json, print_result
from flashlane.cli._progress import progress_bar
from flashlane.core.device import load_device
from flashlane.core.simulation import DEFAULT_MAX_DRIVE_WRITES, DEFAULT_SEED, MODES, RunSettings
from flashlane.sim.outputs import Outputs
from flashlane.sim.run import run_workload

RUN_OPTIONS = [
    device_option,
    set_option,
    plugin_option,
    Option(
        "--mode",
        choices=MODES,
        default="timed",
        show_default=True,
        help="Keep the arrival times, or keep the drive's queue full.",
    ),
    Option("--duration", metavar="TIME", help="End at this simulated time, such as 2s."),
    Option("--alone", is_flag=True, help="Also run each tenant alone, for its slowdown."),
    Option("--steady-state", is_flag=True, help="Replay the workload until the drive settles."),
    Option(
        "--fast-forward",
        is_flag=True,
        help="As --steady-state, with most rounds played without a clock.",
    ),
    Option(
        "--max-drive-writes",
        type=float,
        default=DEFAULT_MAX_DRIVE_WRITES,
        show_default=True,
        metavar="N",
        help="Give up on steady state after writing the capacity this many times.",
    ),
    Option("--check", is_flag=True, help="Verify every read and every flash command. Slower."),
    Option(
        "--seed",
        default=DEFAULT_SEED,
        show_default=True,
        metavar="N",
        help="Seeds generated workloads and the drive's random choices.",
    ),
    json_option,
    Option("--requests", metavar="FILE", help="Write a row for each request: .csv or .parquet."),
    Option("--report", metavar="FILE.html", help="Chart latency, its parts, load and wear."),
    Option("--timeline", metavar="FILE.json", help="Write the flash commands, for Perfetto."),
    Option(
        "--timeline-window",
        metavar="START..END",
        help="The timeline's stretch of simulated time, such as 2s..2.5s. "
        "Either end may be left out.",
    ),
    *TRACE_FLAGS,
]


def run_and_print(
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
    **options: str | None,
) -> None:
    settings = RunSettings(
        mode, seed, check, steady_state, max_drive_writes, duration, alone, fast_forward
    )
    drive = load_device(device_source, overrides)
    print_diagnostics(drive)

    result = run_workload(
        drive,
        workload,
        settings,
        Outputs(requests, report, timeline, timeline_window),
        trace_options=options,
        on_open=print_diagnostics,
        progress=progress_bar,
    )
    print_diagnostics(result)
    if as_json:
        print_json(result.summary)
    else:
        from flashlane.cli._summary import format_summary

        print_result(format_summary(result.summary, workload, drive, settings))
