"""`flashlane design`."""

from collections.abc import Sequence
from typing import Any

import click

import flashlane.design as calculators
from flashlane import Device
from flashlane.cli._options import device_option, json_option, set_option
from flashlane.cli._output import headed_table, print_diagnostics, print_json
from flashlane.core.amounts import format_bytes
from flashlane.core.device import load_device


@click.group()
def design() -> None:
    """Calculate the channels or the mapping table that a drive needs."""


@design.command()
@device_option
@set_option
@click.option("--read-bandwidth", metavar="RATE", help="A target, such as 250MB/s.")
@click.option("--write-bandwidth", metavar="RATE", help="A target, such as 240MB/s.")
@click.option("--pins", type=int, metavar="N", help="The pins left for all channels.")
@click.option("--cells", type=int, metavar="N", help="The logic cells left for all channels.")
@click.option("--cells-per-channel", type=int, metavar="N", help="What one channel's logic takes.")
@json_option
def channels(device_source: str, overrides: dict[str, str], as_json: bool, **goals: Any) -> None:
    """Find the chips, channels and pins that a bandwidth needs."""
    result = calculators.channels(_load(device_source, overrides), **goals)
    if as_json:
        print_json(result)
        return

    built = result["as_built"]
    costs = [f"{built['pins']:,} pins"]
    if built["cells"] is not None:
        costs.append(f"{built['cells']:,} cells")
    verdict = {None: "", True: " It fits.", False: " It does not fit."}[built["fits"]]
    click.echo(
        f"As built: {built['channels']} x {built['chips_per_channel']} chips on "
        f"{built['bus_width']}-bit channels, up to {format_bytes(built['peak_bytes_per_s'])}/s, "
        f"{' and '.join(costs)}.{verdict}\n"
    )
    busy = [
        {"commands": mix, "busy reading": f"{it['read']:.1%}", "busy writing": f"{it['write']:.1%}"}
        for mix, it in built["utilization"].items()
    ]
    _print_table(busy, text_columns=1)
    click.echo("\nThe fewest chips that keep every channel busy (pairs are read / write):\n")
    _print_table([_design_row(each) for each in result["designs"]], text_columns=2)


def _design_row(design: dict[str, Any]) -> dict[str, str]:
    return {
        "bus": f"{design['bus_width']}-bit",
        "commands": design["commands"],
        "one chip uses": "{read:.1%} / {write:6.1%}".format(**design["one_chip_utilization"]),
        "chips to fill": "{read} / {write:2}".format(**design["chips_to_fill"]),
        "channels x chips": f"{design['channels']:,} x {design['chips_per_channel']:2}",
        "peak": f"{format_bytes(design['peak_bytes_per_s'])}/s",
        "pins": f"{design['pins']:,}",
        "cells": f"{design['cells']:,}" if design["cells"] else "",
        "fits": {None: "", True: "yes", False: "no"}[design["fits"]],
    }


@design.command("map-size")
@device_option
@set_option
@json_option
def map_size(device_source: str, overrides: dict[str, str], as_json: bool) -> None:
    """Show the size of the page map under every allocation strategy."""
    result = calculators.map_size(_load(device_source, overrides))
    if as_json:
        print_json(result)
    else:
        _print_table([_map_row(each) for each in result["tables"]], text_columns=2)


def _map_row(size: dict[str, Any]) -> dict[str, str]:
    def increase(share: float | None) -> str:
        return f"+{share:.0%}" if share else "-"

    first, *others = size["strategies"]
    return {
        "dynamic levels": ", ".join(size["dynamic_levels"]) or "none",
        "strategies": f"{first} and {len(others)} more"
        if len(others) > 1
        else ", ".join([first, *others]),
        "entry bits": str(size["entry_bits"]),
        "more bits": increase(size["bit_increase"]),
        "table": format_bytes(size["bytes"]),
        "more bytes": increase(size["byte_increase"]),
    }


def _load(source: str, overrides: dict[str, str]) -> Device:
    drive = load_device(source, overrides)
    print_diagnostics(drive)
    return drive


def _print_table(rows: Sequence[dict[str, str]], text_columns: int) -> None:
    """Columns that are empty throughout are left out."""
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    cells = [[row[name] for name in columns] for row in rows]
    click.echo(headed_table([columns, *cells], ("<" * text_columns).ljust(len(columns), ">")))
