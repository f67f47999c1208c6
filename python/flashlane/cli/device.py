"""`flashlane device`."""

import click

from flashlane import _engine
from flashlane.cli._options import json_option, plugin_option, set_option
from flashlane.cli._output import headed_table, print_aside, print_diagnostics, print_json
from flashlane.core.amounts import format_bytes
from flashlane.core.device import load_device
from flashlane.core.geometry import LEVELS


@click.group()
def device() -> None:
    """List the presets, or print a drive in full."""


@device.command("list")
@json_option
def list_presets(as_json: bool) -> None:
    """List the built-in drives."""
    drives = [(load_device(name), description) for name, description in _engine.presets()]
    if as_json:
        print_json(
            [
                {"name": drive.name, "capacity_bytes": drive.capacity_bytes, "description": text}
                for drive, text in drives
            ]
        )
        return
    rows: list[tuple[str, ...]] = [
        ("preset", "capacity", "channels", "chips", "dies", "planes", "description")
    ]
    for drive, description in drives:
        geometry = drive.to_dict()["geometry"]
        levels = [str(geometry[level]) for level in LEVELS]
        rows.append((drive.name, format_bytes(drive.capacity_bytes), *levels, description))
    click.echo(headed_table(rows, "<>>>>><"))
    print_aside("\nChips are counted per channel, dies per chip, and planes per die.")


@device.command()
@click.argument("source", metavar="PRESET|FILE")
@set_option
@plugin_option
@json_option
def show(source: str, overrides: dict[str, str], as_json: bool) -> None:
    """Print every key of a drive, as TOML that loads again."""
    drive = load_device(source, overrides)
    print_diagnostics(drive)
    if as_json:
        print_json(drive.to_dict())
    else:
        click.echo(drive.to_toml(), nl=False)
