"""`flashlane serve`."""

import sys

import click

from flashlane.cli._options import (
    check_option,
    device_option,
    json_option,
    plugin_option,
    report_option,
    requests_option,
    set_option,
)
from flashlane.cli._output import print_diagnostics, print_json, print_result
from flashlane.cli._serving import ServerDisplay
from flashlane.core.device import load_device
from flashlane.core.simulation import DEFAULT_SEED, Result, RunSettings
from flashlane.diagnostics import InputError, Setting
from flashlane.sim.outputs import Outputs
from flashlane.sim.serving import WORKLOAD, Service, serve_drive

_MAX_SLOWDOWN = 1_000_000


@click.command()
@click.option("--socket", required=True, metavar="PATH", help="The Unix socket to create.")
@device_option
@set_option
@plugin_option
@click.option("--store", metavar="FILE", help="Keep the data in this file.  [default: temporary]")
@click.option(
    "--clock",
    type=click.Choice(["real", "none"]),
    default="real",
    show_default=True,
    help="Answer each request at its simulated time, or at once.",
)
@click.option("--slowdown", type=float, metavar="N", help="Make the drive N times slower.")
@check_option
@click.option(
    "--seed",
    default=DEFAULT_SEED,
    show_default=True,
    metavar="N",
    help="Seeds the drive's random choices.",
)
@json_option
@requests_option
@report_option
def serve(
    socket: str,
    device_source: str,
    overrides: dict[str, str],
    store: str | None,
    clock: str,
    slowdown: float | None,
    check: bool,
    seed: int,
    as_json: bool,
    requests: str | None,
    report: str | None,
) -> None:
    """Offer a drive to real software, as an NBD block device.

    Ctrl-C or SIGTERM ends the server, which then prints the result. The export hint3 gives its
    writes the hint 3, and so on.
    """
    if sys.platform != "linux":
        raise InputError("needs-linux", "the server runs only on Linux")
    service = Service(socket, store, _slowdown(clock, slowdown))
    settings = RunSettings(seed=seed, check=check)
    drive = load_device(device_source, overrides)
    print_diagnostics(drive)
    display = ServerDisplay(drive.name, socket)

    def show(result: Result) -> None:
        del result.warnings[: display.warnings_shown]
        print_diagnostics(result)
        if as_json:
            print_json(result.summary)
        else:
            from flashlane.cli._summary import format_summary

            print_result(format_summary(result.summary, WORKLOAD, drive, settings))

    serve_drive(drive, service, settings, Outputs(requests, report), display.watching, show)


def _slowdown(clock: str, slowdown: float | None) -> float | None:
    if slowdown is None:
        return 1.0 if clock == "real" else None
    if clock == "none":
        problem = Setting("slowdown"), " has no effect with ", Setting("clock", "none")
        raise InputError("conflicting-options", problem, "leave one of them out")
    if not 1 <= slowdown <= _MAX_SLOWDOWN:
        limits = f" is from 1 to {_MAX_SLOWDOWN:,}, not {slowdown:g}"
        raise InputError("bad-slowdown", (Setting("slowdown"), limits))
    return slowdown
