"""`flashlane bench`."""

import click

from flashlane.cli._options import device_option, json_option, plugin_option, set_option
from flashlane.cli._output import headed_table, print_diagnostics, print_json, print_warning
from flashlane.cli._progress import progress_bar
from flashlane.core.amounts import format_bytes
from flashlane.core.device import load_device
from flashlane.core.simulation import DEFAULT_SEED

SCHEMA = 1
_SET_BY_BENCH = ("initial.state", "initial.fill")


@click.command()
@device_option
@set_option
@plugin_option
@json_option
def bench(device_source: str, overrides: dict[str, str], as_json: bool) -> None:
    """Print a drive's datasheet: throughput, IOPS and latency.

    Each figure comes from the state in which makers measure it: the steady state, or a fresh
    drive if it has an SLC cache.
    """
    from flashlane.fitting.datasheet import ENTRIES, datasheet
    from flashlane.fitting.runs import Runner

    drive = load_device(device_source, overrides)
    print_diagnostics(drive)
    for key in (it for it in _SET_BY_BENCH if it in overrides):
        print_warning(f"{key} has no effect, because each figure has a state of its own")
    readings = []
    with progress_bar() as progress:
        for reading in datasheet(drive, Runner(DEFAULT_SEED)):
            readings.append(reading)

            progress("measuring", len(readings), len(ENTRIES))
    if (least_bytes := min(it.capacity_bytes for it in readings)) < drive.capacity_bytes:
        print_warning(
            f"the random figures are those of a copy of {format_bytes(least_bytes)}, as this FTL "
            "is slow to age. A larger drive may merge more"
        )
    if as_json:
        figures = {it.entry.name: it.value for it in readings}
        print_json({"schema": SCHEMA, "capacity_bytes": drive.capacity_bytes, **figures})
        return
    rows = [
        [entry.title, _shown(entry.name, value), f"{entry.block_kib} KiB", str(entry.depth), state]
        for entry, value, state, _ in readings
    ]
    title = f"{drive.name}, {format_bytes(drive.capacity_bytes)}"
    header = [title, "result", "request size", "queue depth", "drive's state"]
    click.echo(headed_table([header, *rows], "<>>><"))


def _shown(name: str, value: float | None) -> str:
    if value is None:
        return "none completed"
    if name.endswith("_bytes_per_s"):
        return f"{value / 1e6:,.{0 if value >= 1e8 else 1}f} MB/s"
    return f"{value:,.0f} IOPS" if name.endswith("_iops") else f"{value:,.1f} us"
