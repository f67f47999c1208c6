"""`flashlane trace`."""

from collections.abc import Callable
from typing import Any

import click

from flashlane import _engine
from flashlane.cli._options import Command, json_option, set_option, trace_options
from flashlane.cli._output import (
    print_diagnostics,
    print_json,
    print_warning,
    table,
)
from flashlane.cli._progress import progress_bar
from flashlane.core.amounts import counted, format_bytes, format_duration
from flashlane.core.device import DEFAULT_PRESET, load_device
from flashlane.core.simulation import DEFAULT_SEED
from flashlane.io.convert import TARGETS, convert_workload, destination
from flashlane.io.workload import open_workload

_PAGE_BYTES = 8192


def _draw_options(command: Command) -> Command:
    seed = click.option(
        "--seed",
        type=click.IntRange(0, 2**64 - 1),
        default=DEFAULT_SEED,
        show_default=True,
        metavar="N",
        help="Seeds a generated workload.",
    )
    device = click.option(
        "--device",
        "device_source",
        default=DEFAULT_PRESET,
        show_default=True,
        metavar="PRESET|FILE",
        help="The drive that a generator spans, and that --out-of-range error checks against.",
    )
    return device(set_option(seed(command)))


@click.group()
def trace() -> None:
    """Describe a workload, or write it in another format."""


@trace.command()
@click.argument("source", metavar="WORKLOAD")
@json_option
@_draw_options
@trace_options
def info(
    source: str,
    as_json: bool,
    device_source: str,
    overrides: dict[str, str],
    seed: int,
    **options: str | None,
) -> None:
    """Print the statistics of a workload: a file, - (standard input) or a generator."""
    drive = load_device(device_source, overrides)
    with progress_bar() as progress:
        workload = open_workload(source, options, progress)
    print_diagnostics(workload)
    with progress_bar() as progress:
        stats = _engine.trace_stats(workload, drive, seed, progress)
    if as_json:
        print_json(stats)
    else:
        click.echo("\n".join(table(_rows(stats), "<<")))


@trace.command()
@click.argument("source", metavar="WORKLOAD")
@click.argument("out", metavar="OUT")
@click.option(
    "--to",
    "target",
    type=click.Choice(TARGETS, case_sensitive=False),
    help="The format to write. By default .parquet and .csv tell, and the rest is five-column.",
)
@_draw_options
@trace_options
def convert(
    source: str,
    out: str,
    target: str | None,
    device_source: str,
    overrides: dict[str, str],
    seed: int,
    **options: str | None,
) -> None:
    """Write a workload's requests to OUT, or to standard output for -.

    They are sorted, start at time 0, and have the trace options applied. A text file whose name
    ends in .gz, .bz2, .xz or .zst is compressed.
    """
    drive = load_device(device_source, overrides)
    with destination(out, target) as place:
        with progress_bar() as progress:
            workload = open_workload(source, options, progress)
        print_diagnostics(workload)
        with progress_bar() as progress:
            warning = convert_workload(workload, drive, seed, place, progress)
    if warning:
        print_warning(f"{out}: {warning}")


def _rows(stats: dict[str, Any]) -> list[tuple[str, str]]:
    def shown(key: str, text: Callable[[float], str]) -> str:
        return "-" if stats[key] is None else text(stats[key])

    def traffic(op: str) -> str:
        if not stats[f"{op}s"]:
            return "0"
        mean_kib, total = stats[f"mean_{op}_bytes"] / 1024, format_bytes(stats[f"{op}_bytes"])
        return f"{stats[f'{op}s']:,} of {mean_kib:,.1f} KiB on average, {total} in all"

    pages = stats["footprint_pages"]
    touched = counted(pages, "distinct page")
    about = "about " if stats["footprint_is_estimate"] else ""
    return [
        ("format", stats["format"]),
        ("workload class", stats["class"] or "-"),
        ("requests", f"{stats['requests']:,}"),
        ("read share", shown("read_share", "{:.1%}".format)),
        ("reads", traffic("read")),
        ("writes", traffic("write")),
        ("trims", f"{stats['trims']:,}"),
        *(
            (name, f"{stats[key]:,}")
            for name, key in [("flushes", "flushes"), ("FUA writes", "fua_writes")]
            if stats[key]
        ),
        *((op, f"{count:,}") for op, count in stats.get("zones", {}).items()),
        *(
            (f"tenant {name}", f"{tenant['requests']:,} requests")
            for name, tenant in stats.get("tenants", {}).items()
        ),
        ("duration", format_duration(stats["duration_s"])),
        ("inter-arrival time", shown("mean_gap_s", lambda it: f"{format_duration(it)} on average")),
        ("disks", f"{stats['disks']:,}"),
        (
            "highest address",
            f"byte {stats['highest_byte']:,} ({format_bytes(stats['highest_byte'])})",
        ),
        ("footprint", f"{about}{format_bytes(pages * _PAGE_BYTES)}, in {touched} of 8 KiB"),
        ("skew", shown("skew", "{:.1%} of accesses go to the hottest 20% of those pages".format)),
        ("sequential", shown("sequentiality", "{:.1%} of requests continue a recent one".format)),
    ]
